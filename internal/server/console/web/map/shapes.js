import { areaOf, edgesOf, encloses, ringAround } from "./geometry.js";
import { color, scheme } from "./palette.js";

/** @import { Labels } from "./labels.js" */
/** @import { Frame } from "./sheet.js" */

/**
 * How a feature is shown.
 * @typedef {object} Look
 * @property {string} key tells it from every other, and lasts while it moves
 * @property {string} name
 * @property {"object" | "fence"} ink
 * @property {number} [radius] in metres, if its point is the centre of a circle
 * @property {[number, number]} [bearings] if that circle is cut to a sector
 * @property {number} [buffer] in metres, by which it reaches beyond its outline
 */

/** @typedef {{paths: L.LatLng[][], closed: boolean}} Part a polygon's rings, the outer one first, or one line or point */

/**
 * @template F
 * @typedef {{feature: F, look: Look, layer: L.GeoJSON, bounds: L.LatLngBounds, parts: Part[]}} Shape
 */

const mostLabels = 80;
const reach = 5; // pixels from an outline within which the pointer is on it

/**
 * Lines and areas, on Leaflet's canvas. Those that have not changed are not drawn again.
 * @template {GeoJSON.Feature} F
 */
export class Shapes {
  #map;
  #describe;
  /** @type {Map<string, Shape<F>>} by the feature's JSON */
  #shown = new Map();
  /** @type {string | undefined} a key */
  #highlighted;

  /**
   * @param {L.Map} map
   * @param {(feature: F) => Look} describe
   */
  constructor(map, describe) {
    this.#map = map;
    this.#describe = describe;
    scheme.addEventListener("change", () => this.#shown.forEach(({ layer, look }) => layer.setStyle(this.#style(look))));
  }

  /** @param {F[]} features all that are now in view */
  replace(features) {
    const wanted = new Map(features.map((feature) => [JSON.stringify(feature), feature]));
    for (const [text, { layer }] of this.#shown) {
      if (wanted.delete(text)) continue;
      layer.remove();
      this.#shown.delete(text);
    }
    for (const [text, feature] of wanted) {
      const look = this.#describe(feature);
      const layer = layerOf(feature, look).setStyle(this.#style(look)).addTo(this.#map);
      this.#shown.set(text, { feature, look, layer, bounds: extentOf(layer, look), parts: partsOf(layer) });
    }
  }

  /** @param {F | undefined} feature the one to stand out, whenever it is in view */
  highlight(feature) {
    const before = this.#highlighted;
    this.#highlighted = feature && this.#describe(feature).key;
    for (const { layer, look } of this.#shown.values()) {
      if (look.key === before || look.key === this.#highlighted) layer.setStyle(this.#style(look));
      if (look.key === this.#highlighted) layer.bringToFront();
    }
  }

  /**
   * @param {F} feature which need not be in view
   * @returns {L.LatLngBounds}
   */
  boundsOf(feature) {
    const look = this.#describe(feature);
    return extentOf(layerOf(feature, look), look);
  }

  /**
   * Leaflet would name only the topmost shape, and only to a pointer.
   * @param {L.Point} pixel
   * @returns {{feature: F, name: string, size: number}[]} all that are there, each with its area in pixels
   */
  at(pixel) {
    const map = this.#map;
    const place = map.containerPointToLatLng(pixel);
    const point = map.project(place);
    const near = L.latLngBounds(map.unproject(point.subtract([reach, reach])), map.unproject(point.add([reach, reach])));
    return [...this.#shown.values()].flatMap(({ feature, look, bounds, parts }) => {
      if (!bounds.isValid() || !bounds.intersects(near)) return [];
      const buffer = (look.buffer ?? 0) / metersPerPixel(map, place);
      const size = parts.reduce((least, part) => Math.min(least, sizeAt(map, part, buffer, point)), Infinity);
      return size < Infinity ? { feature, name: look.name, size } : [];
    });
  }

  /**
   * Tints the reach of each buffer, as a stroke of twice its width.
   * @param {Frame} frame
   */
  paintBuffers({ context, map, project }) {
    Object.assign(context, { globalAlpha: 0.14, lineCap: "round", lineJoin: "round" });
    for (const { look, bounds, parts } of this.#shown.values()) {
      if (!look.buffer || look.radius || !bounds.isValid()) continue;
      Object.assign(context, { strokeStyle: color(look.ink), lineWidth: (2 * look.buffer) / metersPerPixel(map, bounds.getCenter()) });
      context.beginPath();
      for (const { paths, closed } of parts.filter((part) => part.paths.flat().length > 1)) {
        for (const path of paths) {
          path.map(project).forEach(({ x, y }, i) => (i === 0 ? context.moveTo(x, y) : context.lineTo(x, y)));
          if (closed) context.closePath();
        }
      }
      context.stroke();
    }
    context.globalAlpha = 1;
  }

  /**
   * Names the shapes that are large enough, above their northern edge.
   * @param {Frame} frame
   * @param {Labels} labels
   */
  label({ project }, labels) {
    if (this.#shown.size > mostLabels) return;
    for (const { look, bounds } of this.#shown.values()) {
      if (!bounds.isValid()) continue;
      const [left, right] = [project(bounds.getNorthWest()), project(bounds.getNorthEast())];
      if (right.x - left.x > 24) labels.write(look.name, L.point((left.x + right.x) / 2, left.y - 6), "text");
    }
  }

  /**
   * @param {Look} look
   * @returns {L.PathOptions}
   */
  #style({ key, ink }) {
    const chosen = key === this.#highlighted;
    return { color: color(chosen ? "text" : ink), weight: chosen ? 3 : 1.5, fillColor: color(ink), fillOpacity: chosen ? 0.25 : 0.08 };
  }
}

/** @type {(map: L.Map, place: L.LatLng) => number} */
export const metersPerPixel = (map, place) => map.distance(place, map.unproject(map.project(place).add([1, 0])));

/**
 * @param {GeoJSON.Feature} feature
 * @param {Look} look
 * @returns {L.GeoJSON} in which a point with a radius or a buffer is a circle
 */
function layerOf(feature, { radius = 0, buffer = 0, bearings }) {
  /** @type {(center: L.LatLng) => L.Layer} */
  const around = (center) =>
    radius + buffer > 0
      ? L.polygon(ringAround(center, radius + buffer, bearings), { smoothFactor: 0.2, interactive: false })
      : L.circleMarker(center, { radius: 4, interactive: false });
  return L.geoJSON(feature, { interactive: false, pointToLayer: (_, center) => around(center) });
}

/**
 * @param {L.GeoJSON} layer
 * @param {Look} look
 * @returns {L.LatLngBounds} with room for its buffer
 */
function extentOf(layer, { buffer }) {
  const bounds = layer.getBounds();
  if (!buffer || !bounds.isValid()) return bounds;
  return bounds.getSouthWest().toBounds(2 * buffer).extend(bounds.getNorthEast().toBounds(2 * buffer));
}

/**
 * @param {L.Layer} layer
 * @returns {Part[]}
 */
function partsOf(layer) {
  if (layer instanceof L.LayerGroup) return layer.getLayers().flatMap(partsOf);
  if (layer instanceof L.CircleMarker) return [{ paths: [[layer.getLatLng()]], closed: true }];
  if (!(layer instanceof L.Polyline)) return [];
  // Leaflet nests the places of a multiple geometry one level deeper than those of a single one.
  const places = /** @type {unknown[][]} */ (layer.getLatLngs());
  if (layer instanceof L.Polygon) {
    const polygons = /** @type {L.LatLng[][][]} */ (Array.isArray(places[0]?.[0]) ? places : [places]);
    return polygons.map((paths) => ({ paths, closed: true }));
  }
  const lines = /** @type {L.LatLng[][]} */ (Array.isArray(places[0]) ? places : [places]);
  return lines.map((line) => ({ paths: [line], closed: false }));
}

/**
 * @param {L.Map} map
 * @param {Part} part
 * @param {number} buffer in pixels
 * @param {L.Point} point as the map projects it
 * @returns {number} the part's area in pixels if the point is on it, and otherwise Infinity
 */
function sizeAt(map, { paths, closed }, buffer, point) {
  const rings = paths.map((path) => path.map((place) => map.project(place)));
  const edges = rings.flatMap((ring) => edgesOf(ring, closed));
  const hit = (closed && encloses(edges, point)) || edges.some(([a, b]) => L.LineUtil.pointToSegmentDistance(point, a, b) <= reach + buffer);
  if (!hit) return Infinity;
  const length = edges.reduce((sum, [a, b]) => sum + a.distanceTo(b), 0);
  return closed ? areaOf(rings[0] ?? []) + length * buffer : 2 * length * buffer;
}
