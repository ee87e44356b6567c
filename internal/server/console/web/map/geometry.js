// The little geometry that the map needs for itself.

/**
 * @param {GeoJSON.GeoJSON | null | undefined} shape
 * @returns {L.LatLng | undefined} its place, if it is a point
 */
export function placeOf(shape) {
  if (shape?.type === "Feature") return placeOf(shape.geometry);
  const [lng, lat] = shape?.type === "Point" ? shape.coordinates : [];
  return lat === undefined || lng === undefined ? undefined : L.latLng(lat, lng);
}

/**
 * Traces a circle or a sector as it lies on the globe, which Leaflet's own circles only approach.
 * @param {L.LatLng} center
 * @param {number} radius in metres
 * @param {[number, number]} [bearings]
 * @returns {L.LatLng[]}
 */
export function ringAround(center, radius, [first, last] = [0, 0]) {
  const sweep = (((last - first) % 360) + 360) % 360 || 360;
  const steps = 64;
  const rim = Array.from({ length: steps + 1 }, (_, i) => travel(center, first + (sweep * i) / steps, radius));
  return sweep < 360 ? [center, ...rim] : rim;
}

/**
 * @param {L.LatLng} from
 * @param {number} bearing in degrees
 * @param {number} meters
 * @returns {L.LatLng} the end of that path along a great circle
 */
function travel(from, bearing, meters) {
  const { sin, cos, asin, atan2 } = Math;
  const radians = Math.PI / 180;
  const [lat, course, arc] = [from.lat * radians, bearing * radians, meters / 6_371_000];
  const sine = Math.max(-1, Math.min(1, sin(lat) * cos(arc) + cos(lat) * sin(arc) * cos(course)));
  const turn = atan2(sin(course) * sin(arc) * cos(lat), cos(arc) - sin(lat) * sine);
  return L.latLng(asin(sine) / radians, from.lng + turn / radians);
}

/**
 * @param {L.Point[]} points
 * @param {boolean} closed whether the last leads back to the first
 * @returns {[L.Point, L.Point][]}
 */
export function edgesOf(points, closed) {
  return points.slice(0, closed ? undefined : -1).map((point, i) => [point, points[(i + 1) % points.length] ?? point]);
}

/** @type {(a: L.Point, b: L.Point, c: L.Point) => number} twice the triangle's area, with the sign of its turn */
const cross = (a, b, c) => (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);

/** @type {(ring: L.Point[]) => number} */
export const areaOf = (ring) => Math.abs(edgesOf(ring, true).reduce((sum, [a, b]) => sum + cross(ring[0] ?? a, a, b), 0)) / 2;

/**
 * @param {[L.Point, L.Point][]} edges of all a polygon's rings
 * @param {L.Point} point
 * @returns {boolean}
 */
export function encloses(edges, point) {
  return edges.filter(([a, b]) => a.y > point.y !== b.y > point.y && cross(a, b, point) > 0 === b.y > a.y).length % 2 === 1;
}

/**
 * @param {L.Point[]} ring
 * @returns {boolean}
 */
export function crossesItself(ring) {
  const edges = edgesOf(ring, true);
  return edges.some(([a, b]) => edges.some(([c, d]) => cross(a, b, c) * cross(a, b, d) < 0 && cross(c, d, a) * cross(c, d, b) < 0));
}
