import { color, labelFont } from "./palette.js";

/** @import { Frame } from "./sheet.js" */

const leastSpacing = 110; // pixels

/**
 * @param {number} limit
 * @returns {number} the greatest of 1, 2 or 5 times a power of ten that is not over limit
 */
export function roundDown(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * ([5, 2].find((factor) => factor * power <= limit) ?? 1);
}

/**
 * Paints meridians and parallels, which give a map without tiles its bearings.
 * @param {Frame} frame
 */
export function paintGraticule({ context, map, project }) {
  const view = map.getBounds();
  const size = map.getSize();
  const perPixel = 360 / (256 * 2 ** map.getZoom());
  const step = Math.min(30, roundDown(2.5 * leastSpacing * perPixel));
  const digits = Math.max(0, -Math.floor(Math.log10(step)));
  /** @type {(low: number, high: number) => number[]} */
  const lines = (low, high) => {
    const first = Math.ceil(low / step);
    return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
  };
  /** @type {(degrees: number, positive: string, negative: string) => string} */
  const label = (degrees, positive, negative) => `${Math.abs(degrees).toFixed(digits)}°${degrees > 0 ? positive : degrees < 0 ? negative : ""}`;

  const [ink, text] = [color("grid"), color("muted")];
  context.font = labelFont;
  for (const lng of lines(Math.max(-180, view.getWest()), Math.min(180, view.getEast()))) {
    const x = Math.round(project([0, lng]).x);
    context.fillStyle = ink;
    context.fillRect(x, 0, 1, size.y);
    context.fillStyle = text;
    if (step / perPixel > 50) context.fillText(label(lng, "E", "W"), x + 5, size.y - 33);
  }
  for (const lat of lines(Math.max(-85, view.getSouth()), Math.min(85, view.getNorth()))) {
    const y = Math.round(project([lat, 0]).y);
    context.fillStyle = ink;
    context.fillRect(0, y, size.x, 1);
    context.fillStyle = text;
    if (y < size.y - 50) context.fillText(label(lat, "N", "S"), 6, y - 5);
  }
}
