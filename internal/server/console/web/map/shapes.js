import { el } from "../dom.js";
import { color, scheme } from "./palette.js";

/** @import { Labels } from "./labels.js" */
/** @import { Frame } from "./sheet.js" */

/**
 * How a feature is shown.
 * @typedef {object} Look
 * @property {string} name
 * @property {"object" | "fence"} ink
 * @property {number} [radius] in metres, if its point is the centre of a circle
 * @property {[number, number]} [bearings] if that circle is cut to a sector
 */

const mostLabels = 80;

/**
 * Lines and areas, on Leaflet's canvas. Those that have not changed are not drawn again.
 * @template {GeoJSON.Feature} F
 */
export class Shapes {
  #map;
  #describe;
  #onClick;
  /** @type {Map<string, {layer: L.GeoJSON, look: Look, bounds: L.LatLngBounds}>} by the feature's JSON */
  #shown = new Map();

  /**
   * @param {L.Map} map
   * @param {(feature: F) => Look} describe
   * @param {(feature: F) => void} onClick called before the map's own click
   */
  constructor(map, describe, onClick) {
    this.#map = map;
    this.#describe = describe;
    this.#onClick = onClick;
    scheme.addEventListener("change", () => this.#shown.forEach(({ layer, look }) => layer.setStyle(style(look))));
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
      const layer = L.geoJSON(feature, { style: style(look), pointToLayer: (_, center) => around(center, look) });
      // Leaflet would take a string for HTML.
      layer.bindTooltip(() => el("span", {}, look.name), { sticky: true });
      layer.on("click", () => this.#onClick(feature)).addTo(this.#map);
      this.#shown.set(text, { layer, look, bounds: layer.getBounds() });
    }
  }

  /**
   * Names the shapes that are large enough, above their northern edge.
   * @param {Frame} frame
   * @param {Labels} labels
   */
  label({ project }, labels) {
    if (this.#shown.size > mostLabels) return;
    for (const { look, bounds } of this.#shown.values()) {
      const [left, right] = [project(bounds.getNorthWest()), project(bounds.getNorthEast())];
      if (right.x - left.x > 24) labels.write(look.name, L.point((left.x + right.x) / 2, left.y - 6), "text");
    }
  }
}

/**
 * @param {Look} look
 * @returns {L.PathOptions}
 */
function style({ ink }) {
  return { color: color(ink), weight: 1.5, fillOpacity: 0.08 };
}

/**
 * Draws a circle or a sector as it lies on the globe, which Leaflet's own circles only approach.
 * @param {L.LatLng} center
 * @param {Look} look
 * @returns {L.Layer}
 */
function around(center, { radius, bearings }) {
  if (!radius) return L.circleMarker(center, { radius: 4 });
  const [first, last] = bearings ?? [0, 0];
  const sweep = (((last - first) % 360) + 360) % 360 || 360;
  const steps = 64;
  const rim = Array.from({ length: steps + 1 }, (_, i) => travel(center, first + (sweep * i) / steps, radius));
  return L.polygon(sweep < 360 ? [center, ...rim] : rim, { smoothFactor: 0.2 });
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
