import { byId, el, render } from "../dom.js";
import { clock, dateTime, position } from "../format.js";
import { circle } from "./dots.js";
import { color } from "./palette.js";

/** @import { Labels } from "./labels.js" */
/** @import { Frame } from "./sheet.js" */

/** @typedef {{time: number, place: L.LatLng}} Fix */

/** The selected object's track on the map, and the slider that moves a marker from fix to fix. */
export class Track {
  /** @type {number | undefined} the time to keep the marker at while the track changes; none for its end */
  moment;

  #onChange;
  #slider = byId("track-slider", HTMLInputElement);
  /** @type {Fix[]} */
  #fixes = [];

  /**
   * @param {L.Map} map
   * @param {() => void} onChange
   */
  constructor(map, onChange) {
    this.#onChange = onChange;
    this.#slider.oninput = () => {
      const fix = this.#fixes[this.#slider.valueAsNumber];
      this.moment = fix === this.#fixes.at(-1) ? undefined : fix?.time;
      if (fix) map.panInside(fix.place, { padding: [40, 40], animate: false });
      this.#changed();
    };
    byId("track-fit").onclick = () => map.fitBounds(L.latLngBounds(this.#fixes.map(({ place }) => place)), { padding: [50, 50], maxZoom: 17 });
  }

  /** @param {TrackFeature} [track] none to clear it */
  show(track) {
    const line = track?.geometry;
    const places = !line ? [] : line.type === "Point" ? [line.coordinates] : line.coordinates;
    this.#fixes = places.map(([lng = 0, lat = 0], i) => ({ time: Date.parse(track?.properties.times[i] ?? ""), place: L.latLng(lat, lng) }));
    this.#slider.max = String(Math.max(0, places.length - 1));
    this.#slider.valueAsNumber = Math.max(0, this.#fixes.findLastIndex(({ time }) => time <= (this.moment ?? Infinity)));
    byId("track-controls").hidden = places.length === 0;
    this.#changed();
  }

  /** Names the fix that the slider is at. */
  #changed() {
    const fix = this.#fixes[this.#slider.valueAsNumber];
    this.#slider.ariaValueText = fix ? dateTime(fix.time) : null;
    render(byId("track-fix"), fix && dateTime(fix.time), fix && el("small", {}, position(fix.place)));
    this.#onChange();
  }

  /**
   * Paints the whole track faintly, and strongly as far as the marker.
   * @param {Frame} frame
   * @param {Labels} labels
   */
  paint({ context, project }, labels) {
    const reached = this.#fixes.slice(0, this.#slider.valueAsNumber + 1);
    const fix = reached.at(-1);
    if (!fix) return;
    Object.assign(context, { strokeStyle: color("violet"), lineWidth: 3, lineJoin: "round", lineCap: "round" });
    for (const fixes of [this.#fixes, reached]) {
      context.globalAlpha = fixes === reached ? 1 : 0.3;
      context.beginPath();
      fixes.forEach(({ place }, i) => {
        const { x, y } = project(place);
        // A step across 180° is left out, or it would run the other way round the world.
        if (Math.abs(place.lng - (fixes[i - 1]?.place.lng ?? Infinity)) > 180) context.moveTo(x, y);
        else context.lineTo(x, y);
      });
      context.stroke();
    }
    const at = project(fix.place);
    context.fillStyle = color("surface");
    circle(context, at, 6);
    context.fill();
    context.stroke();
    labels.write(clock(fix.time), at.add([0, 22]), "violet");
  }
}
