import { byId, el, render } from "../dom.js";
import { Dots } from "./dots.js";
import { toneOf } from "./feed.js";
import { placeOf } from "./geometry.js";
import { paintDensity } from "./grid.js";
import { Labels } from "./labels.js";
import { Layer } from "./layer.js";
import { Shapes } from "./shapes.js";
import { Sheet } from "./sheet.js";

/** @import { Pick } from "./selection.js" */
/** @import { Look } from "./shapes.js" */
/** @import { Frame } from "./sheet.js" */

/** @type {(object: ObjectFeature) => number | undefined} */
const radiusOf = ({ properties: { type, radius } }) => (type === "Circle" && typeof radius === "number" ? radius : undefined);

/** @type {(object: ObjectFeature) => Look} */
const objectLook = (object) => ({ key: object.id, name: object.id, ink: "object", radius: radiusOf(object) });

/** @type {(fence: FenceFeature) => Look} */
const fenceLook = ({ properties: p }) => ({
  key: `${p.revision} ${p.zone}`,
  name: p.zone ?? p.fence,
  ink: "fence",
  radius: p.radius_m,
  bearings: p.bearings,
  buffer: p.buffer_m,
});

/** All that the map shows of a collection: counts and buffers below, then shapes, then dots and names. */
export class Scene {
  /** @type {string | undefined} the id of the object to mark */
  #selected;
  #map;
  #dots = new Dots();
  #tooltip = L.tooltip({ direction: "right", offset: [10, 0] });
  #objectShapes;
  #fenceShapes;
  #below;
  #above;
  /** @type {Layer<ObjectFeature>} */
  #objects;
  /** @type {Layer<FenceFeature>} */
  #fences;

  /**
   * @param {L.Map} map
   * @param {(frame: Frame, labels: Labels) => void} paintOnTop
   */
  constructor(map, paintOnTop) {
    this.#map = map;
    this.#objectShapes = new Shapes(map, objectLook);
    this.#fenceShapes = new Shapes(map, fenceLook);
    this.#below = new Sheet(map, 350, (frame) => {
      this.#fenceShapes.paintBuffers(frame);
      if (this.#fences.density) paintDensity(frame, this.#fences.density, "fence");
      if (this.#objects.density) paintDensity(frame, this.#objects.density, "object");
    });
    this.#above = new Sheet(map, 450, (frame) => {
      const labels = new Labels(frame.context);
      this.#fenceShapes.label(frame, labels);
      this.#dots.paint(frame, labels, this.#selected);
      paintOnTop(frame, labels);
    });
    this.#objects = new Layer(map, "object", 900, (objects) => {
      if (objects) this.#showObjects(objects);
      this.#changed();
    });
    this.#fences = new Layer(map, "fence", 4000, (fences) => {
      if (fences) this.#fenceShapes.replace(fences);
      this.#changed();
    });
    map.on("mousemove", ({ latlng, containerPoint }) => this.#hover(latlng, this.#shapesAt(containerPoint)[0]?.name));
    map.on("mouseout movestart", () => this.#tooltip.remove());
  }

  /** @param {string} key a collection; empty to stop */
  follow(key) {
    this.#objects.follow(key);
    this.#fences.follow(key);
  }

  /** @returns {boolean} whether the view holds too many objects to draw each */
  get aggregated() {
    return Boolean(this.#objects.density);
  }

  /** @returns {{objects: boolean, fences: boolean}} the layers that are switched on */
  get layers() {
    return { objects: this.#objects.wanted, fences: this.#fences.wanted };
  }

  /** Shows a change to the fences without waiting for the next survey. */
  refreshFences() {
    this.#fences.refresh();
  }

  /** Repaints what lies on top. */
  redraw() {
    this.#above.redraw();
  }

  /** @param {FenceEvent} event */
  ripple(event) {
    const place = placeOf(event.object);
    if (!place) return;
    this.#dots.ripple(place, toneOf(event));
    this.redraw();
  }

  /** @param {Pick | undefined} pick the one to stand out */
  highlight(pick) {
    this.#selected = pick?.id;
    this.#objectShapes.highlight(pick?.object);
    this.#fenceShapes.highlight(pick?.fence);
    this.redraw();
  }

  /**
   * @param {Pick[]} picks
   * @returns {L.LatLngBounds} not valid if none has a position
   */
  boundsOf(picks) {
    const bounds = L.latLngBounds([]);
    for (const { object, fence } of picks) {
      if (object) bounds.extend(this.#objectShapes.boundsOf(object));
      if (fence) bounds.extend(this.#fenceShapes.boundsOf(fence));
    }
    return bounds;
  }

  /**
   * @param {L.Point} pixel
   * @returns {Pick[]} all that is there: dots, nearest first, and then shapes, smallest first
   */
  pick(pixel) {
    return [...this.#dots.at(this.#map, pixel).map((object) => ({ id: object.id, object })), ...this.#shapesAt(pixel).map(({ pick }) => pick)];
  }

  /**
   * @param {L.Point} pixel
   * @returns {{pick: Pick, name: string, size: number}[]} smallest first
   */
  #shapesAt(pixel) {
    return [
      ...this.#objectShapes.at(pixel).map(({ feature, ...rest }) => ({ pick: { id: feature.id, object: feature }, ...rest })),
      ...this.#fenceShapes.at(pixel).map(({ feature, ...rest }) => ({ pick: { fence: feature }, ...rest })),
    ].sort((a, b) => a.size - b.size);
  }

  /**
   * @param {L.LatLng} place
   * @param {string | undefined} name of the shape that a click there would select
   */
  #hover(place, name) {
    this.#map.getContainer().classList.toggle("over-shape", name !== undefined);
    if (name === undefined) this.#tooltip.remove();
    else this.#tooltip.setLatLng(place).setContent(el("span", {}, name)).addTo(this.#map); // Leaflet would take a string for HTML
  }

  /** @param {ObjectFeature[]} objects */
  #showObjects(objects) {
    /** @type {[ObjectFeature, L.LatLng][]} */
    const points = [];
    const shapes = [];
    for (const object of objects) {
      const place = placeOf(object);
      if (place && !radiusOf(object)) points.push([object, place]);
      else shapes.push(object);
    }
    this.#dots.replace(points);
    this.#objectShapes.replace(shapes);
  }

  /** Repaints, and says what the map is not showing. */
  #changed() {
    const aggregated = this.#objects.density || this.#fences.density;
    render(byId("map-note"), this.#objects.trouble || this.#fences.trouble || (aggregated && "Counted by cell. Zoom in for detail."));
    this.#below.redraw();
    this.#above.redraw();
  }
}
