// Coasts, borders and large cities, for a map that has no tiles. ../../mkbasemap makes the files, and describes them.

import { reason } from "../format.js";
import { notify } from "../notice.js";
import { circle } from "./dots.js";
import { paintGraticule } from "./graticule.js";
import { Labels } from "./labels.js";
import { color, labelFont } from "./palette.js";
import { Sheet } from "./sheet.js";

/** @import { Frame } from "./sheet.js" */

/** @typedef {{points: Float64Array, box: L.Bounds}} Line x and y in turn, in pixels at zoom 0 */
/** @typedef {[name: string, lat: number, lng: number, rank: number]} City */

export const credit = "Made with Natural Earth";

const stepsPerDegree = 200;
const finest = 2.5; // pixels; a point nearer than this to the last is skipped, and so is a line of half this size
const mostCities = 70;

// The lines are true to about a kilometre, which at street level would put a quay in the sea. So they fade out.
const [fadeFrom, fadeTo] = [10.5, 12.5]; // zooms

/**
 * @param {string} name
 * @returns {Promise<Response>}
 */
async function download(name) {
  const response = await fetch(new URL(`../basemap/${name}`, import.meta.url));
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response;
}

/**
 * @param {string} name
 * @returns {Promise<Line[]>}
 */
async function loadLines(name) {
  const bytes = new Uint8Array(await (await download(name)).arrayBuffer());
  let at = 0;
  const varint = () => {
    let n = 0;
    for (let shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
      byte = bytes[at++] ?? 0;
      n |= (byte & 0x7f) << shift;
    }
    return (n >>> 1) ^ -(n & 1);
  };
  const lines = [];
  while (at < bytes.length) {
    const [points, box] = [new Float64Array(2 * varint()), L.bounds([])];
    for (let i = 0, lng = 0, lat = 0; i < points.length; i += 2) {
      lng += varint();
      lat += varint();
      const point = L.CRS.EPSG3857.latLngToPoint(L.latLng(lat / stepsPerDegree, lng / stepsPerDegree), 0);
      [points[i], points[i + 1]] = [point.x, point.y];
      box.extend(point);
    }
    lines.push({ points, box });
  }
  return lines;
}

/**
 * Makes the lines that are in view the current path, with no more detail than can be seen.
 * @param {Frame} frame
 * @param {Line[]} lines
 */
function trace({ context, map, project }, lines) {
  const scale = 2 ** map.getZoom();
  const shift = project([0, 0]).subtract(map.project([0, 0]));
  const size = map.getSize();
  const view = L.bounds(shift.divideBy(-scale), size.subtract(shift).divideBy(scale));
  context.beginPath();
  for (const { points, box } of lines) {
    const { x: width, y: height } = box.getSize();
    if ((width + height) * scale < finest / 2 || !box.intersects(view)) continue;
    let [lastX, lastY, lastSides] = [NaN, NaN, 0];
    let [skippedX, skippedY] = [NaN, NaN];
    for (let i = 0; i < points.length; i += 2) {
      const x = (points[i] ?? 0) * scale + shift.x;
      const y = (points[i + 1] ?? 0) * scale + shift.y;
      // Of a stretch that stays beyond the same edges of the view, only the ends matter.
      const sides = (x < 0 ? 1 : x > size.x ? 2 : 0) | (y < 0 ? 4 : y > size.y ? 8 : 0);
      if (sides === lastSides && (sides !== 0 || Math.abs(x - lastX) + Math.abs(y - lastY) < finest) && i + 2 < points.length) {
        skippedX = x;
        skippedY = y;
        continue;
      }
      if (lastSides !== 0) context.lineTo(skippedX, skippedY);
      if (i === 0) context.moveTo(x, y);
      else context.lineTo(x, y);
      lastX = skippedX = x;
      lastY = skippedY = y;
      lastSides = sides;
    }
  }
}

/**
 * @param {Frame} frame
 * @param {Line[]} land
 * @param {Line[]} borders
 */
function paintLand(frame, land, borders) {
  const { context, map, project } = frame;
  const strength = Math.min(1, (fadeTo - map.getZoom()) / (fadeTo - fadeFrom));
  if (land.length === 0 || strength <= 0) return;
  const [left, right] = [Math.max(0, project([0, -180]).x), Math.min(map.getSize().x, project([0, 180]).x)];
  const [top, bottom] = [Math.max(0, project([90, 0]).y), Math.min(map.getSize().y, project([-90, 0]).y)];
  Object.assign(context, { globalAlpha: strength, fillStyle: color("water") });
  context.fillRect(left, top, right - left, bottom - top);
  Object.assign(context, { globalAlpha: 1, fillStyle: color("ground") });
  trace(frame, land);
  context.fill();
  Object.assign(context, { globalAlpha: strength, strokeStyle: color("border"), lineWidth: 1 });
  trace(frame, borders);
  context.stroke();
  context.globalAlpha = 1;
}

/**
 * @param {Frame} frame
 * @param {City[]} cities the most prominent first
 */
function paintCities({ context, map, project }, cities) {
  const [view, labels] = [map.getBounds(), new Labels(context, `italic ${labelFont}`)];
  const shown = cities.filter(([, lat, lng, rank]) => rank <= 1.5 * (map.getZoom() - 1.5) && view.contains([lat, lng]));
  context.globalAlpha = 0.65;
  for (const [name, lat, lng] of shown.slice(0, mostCities)) {
    const at = project([lat, lng]);
    if (!labels.write(name, at.subtract([0, 6]), "muted")) continue;
    circle(context, at, 1.75);
    context.fill();
  }
}

/**
 * Puts the base map beneath all else. It has a sheet of its own, so that only a move repaints it.
 * @param {L.Map} map
 */
export async function attachBaseMap(map) {
  /** @type {[land: Line[], borders: Line[], cities: City[]]} */
  let [land, borders, cities] = [[], [], []];
  const sheet = new Sheet(map, 250, (frame) => {
    paintLand(frame, land, borders);
    paintGraticule(frame);
    paintCities(frame, cities);
  });
  sheet.redraw();
  try {
    [land, borders, cities] = await Promise.all([loadLines("land.bin"), loadLines("borders.bin"), download("cities.json").then((r) => r.json())]);
    sheet.redraw();
  } catch (error) {
    notify(`The base map did not load: ${reason(error)}`, "bad");
  }
}
