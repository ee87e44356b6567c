import { byId } from "../dom.js";
import { plural } from "../format.js";
import { circle } from "./dots.js";
import { color } from "./palette.js";

/** @import { Frame } from "./sheet.js" */

const snap = 10; // pixels from a corner within which a click is on it

/** A polygon that the user is drawing, by pointer or by keyboard. */
export class Drawing {
  active = false;

  #map;
  #onChange;
  #onFinish;
  /** @type {L.LatLng[]} */
  #corners = [];
  /** @type {L.LatLng | undefined} where the next corner would go */
  #next;

  /**
   * @param {L.Map} map
   * @param {() => void} onChange
   * @param {(area: GeoJSON.Polygon) => void} onFinish the drawing stays open until stop is called
   */
  constructor(map, onChange, onFinish) {
    this.#map = map;
    this.#onChange = onChange;
    this.#onFinish = onFinish;
    byId("draw").onclick = () => this.#begin();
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

  /** Starts with no corners. */
  #begin() {
    this.active = true;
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
    } else {
      this.#corners.push(L.latLng(place.lat, Math.max(-180, Math.min(180, place.lng))));
      this.#changed();
    }
  }

  /** Removes the last corner. */
  #undo() {
    this.#corners.pop();
    this.#changed();
  }

  /** Hands over the polygon, if there is one yet. */
  #finish() {
    if (this.#corners.length >= 3) this.#onFinish(/** @type {GeoJSON.Polygon} */ (L.polygon(this.#corners).toGeoJSON().geometry));
  }

  /** @param {L.LatLng} place */
  #aim(place) {
    this.#next = place;
    if (this.active) this.#onChange();
  }

  /** Brings the controls into line. */
  #changed() {
    const n = this.#corners.length;
    byId("stage").classList.toggle("drawing", this.active);
    byId("draw-bar").hidden = !this.active;
    byId("draw-undo", HTMLButtonElement).disabled = n === 0;
    byId("draw-finish", HTMLButtonElement).disabled = n < 3;
    byId("draw-hint").textContent =
      n < 3
        ? `${plural(n, "corner")}. Click to add one, or pan with the arrow keys and press Enter.`
        : `${plural(n, "corner")}. To finish, click the first one, or press Enter twice.`;
    this.#onChange();
  }

  /** @param {Frame} frame */
  paint({ context, project }) {
    if (!this.active) return;
    const corners = this.#corners.map(project);
    Object.assign(context, { strokeStyle: color("warn"), fillStyle: color("warn"), lineWidth: 2, lineJoin: "round" });
    context.beginPath();
    for (const { x, y } of this.#next ? [...corners, project(this.#next)] : corners) context.lineTo(x, y);
    context.stroke();
    context.globalAlpha = 0.15;
    context.fill();
    Object.assign(context, { globalAlpha: 1, fillStyle: color("surface") });
    for (const corner of corners) {
      circle(context, corner, 5);
      context.fill();
      context.stroke();
    }
  }
}
