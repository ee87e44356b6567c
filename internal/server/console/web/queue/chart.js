import { el } from "../dom.js";
import { duration, number } from "../format.js";

/** @import { Series } from "./history.js" */

/** @type {(series: Series) => number} */
const peak = (series) => Math.max(0, ...series.map(({ value }) => value));

/** @type {(series: Series) => number} */
const length = (series) => (series.at(-1)?.time ?? 0) - (series[0]?.time ?? 0);

/**
 * Draws a series from zero to a little over its peak, stretched to whatever size it is given.
 * @param {Series} series
 * @param {string} tone
 * @returns {HTMLElement}
 */
export function plot(series, tone) {
  const [start, width, height] = [series[0]?.time ?? 0, length(series) || 1, 1.15 * peak(series) || 1];
  /** @type {[x: string, y: string][][]} the stretches between gaps */
  const runs = [];
  for (const { time, value, afterGap } of series) {
    if (afterGap || runs.length === 0) runs.push([]);
    runs.at(-1)?.push([((time - start) / width).toFixed(4), (1 - value / height).toFixed(3)]);
  }
  return el(
    `svg.plot.${tone}`,
    { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" },
    ...runs.flatMap((run) => [
      el("polygon", { points: `${run[0]?.[0]},1 ${run.join(" ")} ${run.at(-1)?.[0]},1` }),
      el("polyline", { points: run.join(" ") }),
    ]),
  );
}

/**
 * Makes a card with a measure's value now, and its course.
 * @param {string} title
 * @param {string} note
 * @param {Series} series
 * @param {string} tone
 * @returns {HTMLElement}
 */
export function chart(title, note, series, tone) {
  return el(
    "section.card.chart",
    {},
    el("h3", {}, title),
    el("p", {}, el("strong", {}, number(series.at(-1)?.value ?? 0)), el("span", {}, note)),
    plot(series, tone),
    el("p.axis", {}, el("span", {}, `last ${duration(Math.max(1000, length(series)), 1)}`), el("span", {}, `peak ${number(peak(series))}`)),
  );
}
