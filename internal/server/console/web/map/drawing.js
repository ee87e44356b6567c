import { byId, render } from "../dom.js";
import { distance, plural } from "../format.js";
import { circle } from "./dots.js";
import { crossesItself, ringAround } from "./geometry.js";
import { color } from "./palette.js";

/** @import { Frame } from "./sheet.js" */

/** @typedef {{area: GeoJSON.Polygon | GeoJSON.Point, radius_m?: number, warning: string}} Drawn */

const tools = /** @type {const} */ (["polygon", "rectangle", "circle"]);

const snap = 10; // pixels from a corner within which a click is on it
const byKeyboard = "or pan with the arrow keys and press Enter.";

/** A zone that the user is drawing, by pointer or by keyboard. A rectangle or a circle takes two points. */
export class Drawing {
  active = false;

  #map;
  #onChange;
  #onFinish;
  /** @type {(typeof tools)[number]} */
  #tool = "polygon";
  /** @type {L.LatLng[]} */
  #corners = [];
  /** @type {L.LatLng | undefined} where the next corner would go */
  #next;

  /**
   * @param {L.Map} map
   * @param {() => void} onChange
   * @param {(drawn: Drawn) => void} onFinish the drawing stays open until stop is called
   */
  constructor(map, onChange, onFinish) {
    this.#map = map;
    this.#onChange = onChange;
    this.#onFinish = onFinish;
    byId("draw").onclick = () => this.#begin("polygon");
    for (const tool of tools) byId(`draw-${tool}`).onclick = () => this.#begin(tool);
    byId("draw-undo").onclick = () => this.#undo();
    byId("draw-cancel").onclick = () => this.stop();
    byId("draw-finish").onclick = () => this.#finish();
    map.getContainer().addEventListener("mousemove", (event) => this.#aim(map.mouseEventToLatLng(event)));
    map.on("move", () => this.#aim(map.getCenter()));
    byId("stage").addEventListener("keydown", ({ key }) => {
      if (this.active && key === "Escape") this.stop();
      if (this.active && key === "Backspace") this.#undo();
    });
  }

  /** @param {(typeof tools)[number]} tool */
  #begin(tool) {
    this.active = true;
    this.#tool = tool;
    this.#corners = [];
    this.#map.doubleClickZoom.disable();
    this.#map.getContainer().focus();
    this.#changed();
  }

  /** Discards the drawing. */
  stop() {
    if (!this.active) return;
    this.active = false;
    this.#map.doubleClickZoom.enable();
    this.#changed();
    byId("draw").focus();
  }

  /** @param {L.LatLng} place a new corner, or the first or last one again, to finish */
  add(place) {
    const pixel = this.#map.project(place);
    if ([this.#corners[0], this.#corners.at(-1)].some((corner) => corner && this.#map.project(corner).distanceTo(pixel) < snap)) {
      this.#finish();
      return;
    }
    const polygon = this.#tool === "polygon";
    this.#corners = [...this.#corners.slice(0, polygon ? undefined : 1), L.latLng(place.lat, Math.max(-180, Math.min(180, place.lng)))];
    this.#changed();
    if (!polygon) this.#finish();
  }

  /** Removes the last corner. */
  #undo() {
    this.#corners.pop();
    this.#changed();
  }

  /** @returns {boolean} whether there are corners enough, and they enclose something */
  get #complete() {
    const [first, second] = this.#corners;
    if (!first || !second) return false;
    if (this.#tool === "rectangle") return first.lat !== second.lat && first.lng !== second.lng;
    return this.#tool === "circle" || this.#corners.length >= 3;
  }

  /** @returns {string} empty if there is nothing to warn of */
  get #warning() {
    const crossed = crossesItself(this.#corners.map(({ lat, lng }) => L.point(lng, lat)));
    return crossed ? "The zone crosses itself, so it may not cover what you mean it to." : "";
  }

  /**
   * @param {L.LatLng[]} corners
   * @returns {L.LatLng[]} the outline that the tool makes of them
   */
  #outline(corners) {
    const [a, b] = corners;
    if (this.#tool === "polygon" || !a || !b) return corners;
    return this.#tool === "circle" ? ringAround(a, a.distanceTo(b)) : [a, L.latLng(a.lat, b.lng), b, L.latLng(b.lat, a.lng), a];
  }

  /** Hands over the zone, if there is one yet. */
  #finish() {
    const [first, second] = this.#corners;
    if (!this.#complete || !first || !second) return;
    if (this.#tool === "circle") {
      this.#onFinish({ area: L.marker(first).toGeoJSON().geometry, radius_m: Math.ceil(first.distanceTo(second)), warning: "" });
    } else {
      this.#onFinish({ area: /** @type {GeoJSON.Polygon} */ (L.polygon(this.#outline(this.#corners)).toGeoJSON().geometry), warning: this.#warning });
    }
  }

  /** @param {L.LatLng} place */
  #aim(place) {
    this.#next = place;
    if (this.active) this.#onChange();
  }

  /** @returns {string} what to do next */
  #hint() {
    const n = this.#corners.length;
    if (this.#tool === "circle") return `Click ${n === 0 ? "the centre" : "the rim"}, ${byKeyboard}`;
    if (this.#tool === "rectangle") return `Click ${n === 0 ? "a corner" : "the opposite corner"}, ${byKeyboard}`;
    return `${plural(n, "corner")}. ${n < 3 ? `Click to add one, ${byKeyboard}` : "To finish, click the first one, or press Enter twice."}`;
  }

  /** Brings the controls into line. */
  #changed() {
    byId("stage").classList.toggle("drawing", this.active);
    byId("draw-bar").hidden = !this.active;
    for (const tool of tools) byId(`draw-${tool}`).ariaPressed = String(tool === this.#tool);
    byId("draw-undo", HTMLButtonElement).disabled = this.#corners.length === 0;
    byId("draw-finish", HTMLButtonElement).disabled = !this.#complete;
    render(byId("draw-hint"), this.#hint());
    render(byId("draw-warning"), this.#warning);
    this.#onChange();
  }

  /**
   * @param {Frame} frame
   * @param {import("./labels.js").Labels} labels
   */
  paint({ context, project }, labels) {
    if (!this.active) return;
    const places = this.#next ? [...this.#corners, this.#next] : this.#corners;
    Object.assign(context, { strokeStyle: color("warn"), fillStyle: color("warn"), lineWidth: 2, lineJoin: "round" });
    context.beginPath();
    for (const { x, y } of this.#outline(places).map(project)) context.lineTo(x, y);
    context.stroke();
    context.globalAlpha = 0.15;
    context.fill("evenodd");
    Object.assign(context, { globalAlpha: 1, fillStyle: color("surface") });
    for (const corner of this.#corners) {
      circle(context, project(corner), 5);
      context.fill();
      context.stroke();
    }
    const [center, rim] = places;
    if (this.#tool === "circle" && center && rim) labels.write(distance(Math.ceil(center.distanceTo(rim))), project(center).add([0, 20]), "text");
  }
}
