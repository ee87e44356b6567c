import { byId, render } from "../dom.js";
import { placeOf } from "./details.js";
import { Dots } from "./dots.js";
import { toneOf } from "./feed.js";
import { paintGraticule } from "./graticule.js";
import { paintDensity } from "./grid.js";
import { Labels } from "./labels.js";
import { Layer } from "./layer.js";
import { Shapes } from "./shapes.js";
import { Sheet } from "./sheet.js";

/** @import { Look } from "./shapes.js" */
/** @import { Frame } from "./sheet.js" */

/** @typedef {{object?: ObjectFeature, fence?: FenceFeature}} Pick at most one is set */

/** @type {(object: ObjectFeature) => number | undefined} */
const radiusOf = ({ properties: { type, radius } }) => (type === "Circle" && typeof radius === "number" ? radius : undefined);

/** @type {(object: ObjectFeature) => Look} */
const objectLook = (object) => ({ name: object.id, ink: "object", radius: radiusOf(object) });

/** @type {(fence: FenceFeature) => Look} */
const fenceLook = ({ properties: p }) => ({ name: p.zone ?? p.fence, ink: "fence", radius: p.radius_m, bearings: p.bearings });

/** All that the map shows of a collection: counts and the graticule below, then shapes, then dots and names. */
export class Scene {
  /** @type {string | undefined} the id of the object to mark */
  selected;

  #map;
  #dots = new Dots();
  /** @type {Pick} the shape under the click that is being handled */
  #clicked = {};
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
   * @param {boolean} tiled
   * @param {(objects: ObjectFeature[]) => void} onObjects told of each survey
   * @param {(frame: Frame) => void} paintOnTop
   */
  constructor(map, tiled, onObjects, paintOnTop) {
    this.#map = map;
    this.#objectShapes = new Shapes(map, objectLook, (object) => (this.#clicked = { object }));
    this.#fenceShapes = new Shapes(map, fenceLook, (fence) => (this.#clicked = { fence }));
    this.#below = new Sheet(map, 350, (frame) => {
      if (!tiled) paintGraticule(frame);
      if (this.#fences.density) paintDensity(frame, this.#fences.density, "fence");
      if (this.#objects.density) paintDensity(frame, this.#objects.density, "object");
    });
    this.#above = new Sheet(map, 450, (frame) => {
      const labels = new Labels(frame.context);
      this.#fenceShapes.label(frame, labels);
      this.#dots.paint(frame, labels, this.selected);
      paintOnTop(frame);
    });
    this.#objects = new Layer(map, "object", 900, (objects) => {
      if (objects) {
        this.#showObjects(objects);
        onObjects(objects);
      }
      this.#changed();
    });
    this.#fences = new Layer(map, "fence", 4000, (fences) => {
      if (fences) this.#fenceShapes.replace(fences);
      this.#changed();
    });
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

  /**
   * Says what a click was on. Call it once for each.
   * @param {L.Point} pixel
   * @returns {Pick}
   */
  pick(pixel) {
    const object = this.#dots.at(this.#map, pixel);
    const shape = this.#clicked;
    this.#clicked = {};
    return object ? { object } : shape;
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
