import { scheme } from "./palette.js";

/**
 * What a painter needs to draw one frame.
 * @typedef {object} Frame
 * @property {CanvasRenderingContext2D} context
 * @property {L.Map} map
 * @property {(place: L.LatLngExpression) => L.Point} project to pixels of the canvas
 * @property {number} now
 * @property {() => void} again asks for another frame, to go on with an animation
 */

/** A canvas that covers the map's view, and is painted afresh whenever that changes. */
export class Sheet {
  #map;
  #paint;
  #canvas = L.DomUtil.create("canvas", "sheet leaflet-zoom-animated");
  #corner = L.latLng(0, 0); // the place at the top left of the last frame
  #zoom = 0; // of the last frame
  #due = false;
  #zooming = false;

  /**
   * @param {L.Map} map
   * @param {number} level its z-index among Leaflet's panes
   * @param {(frame: Frame) => void} paint
   */
  constructor(map, level, paint) {
    this.#map = map;
    this.#paint = paint;
    const pane = map.createPane(`sheet${level}`);
    pane.style.zIndex = String(level);
    pane.append(this.#canvas);
    map.on("move resize", () => this.redraw());
    map.on("zoomanim", (event) => this.#followZoom(event));
    map.on("zoomend", () => {
      this.#zooming = false;
      this.#draw();
    });
    scheme.addEventListener("change", () => this.redraw());
  }

  /** Asks for a new frame. */
  redraw() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      if (!this.#zooming) this.#draw();
    });
  }

  /** Paints a frame now. */
  #draw() {
    const map = this.#map;
    const canvas = this.#canvas;
    const size = map.getSize();
    const pixels = size.multiplyBy(devicePixelRatio).round();
    if (canvas.width !== pixels.x || canvas.height !== pixels.y) {
      Object.assign(canvas, { width: pixels.x, height: pixels.y });
      Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    }
    const offset = map.containerPointToLayerPoint([0, 0]);
    const origin = map.getPixelOrigin().add(offset);
    L.DomUtil.setTransform(canvas, offset, 1);
    this.#corner = map.unproject(origin);
    this.#zoom = map.getZoom();

    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    this.#paint({ context, map, project: (place) => map.project(place).subtract(origin), now: performance.now(), again: () => this.redraw() });
  }

  /**
   * Stretches the last frame in step with Leaflet's own layers.
   * @param {L.ZoomAnimEvent} event
   */
  #followZoom({ center, zoom }) {
    const map = this.#map;
    const middle = map.containerPointToLayerPoint(map.getSize().divideBy(2));
    const offset = map.project(this.#corner, zoom).subtract(map.project(center, zoom)).add(middle);
    this.#zooming = true;
    L.DomUtil.setTransform(this.#canvas, offset, map.getZoomScale(zoom, this.#zoom));
  }
}
