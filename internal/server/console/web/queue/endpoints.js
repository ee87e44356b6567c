import { byId, el, render } from "../dom.js";
import { ago, duration, number, plural } from "../format.js";
import { busiest } from "./history.js";
import { attemptCell, countColumns, table } from "./table.js";

/** @import { Child } from "../dom.js" */
/** @import { Column } from "./table.js" */

const mostRows = 50;
const tones = { unknown: "", healthy: "good", failing: "bad", stalled: "warn" };

/**
 * @param {EndpointQueue} endpoint
 * @returns {Child[]} how it is, and its latest outage
 */
function healthCell({ health, outage }) {
  if (outage?.down) return [el("span.badge.bad", {}, "down"), el("small", {}, `since ${ago(outage.since)}: ${outage.reason}`)];
  return [
    el(`span.badge.${tones[health]}`, {}, health === "unknown" ? "untried" : health),
    outage?.recovered_at && el("small", { title: outage.reason }, `recovered ${ago(outage.recovered_at)}, after ${duration(Date.parse(outage.recovered_at) - Date.parse(outage.since))} down`),
  ];
}

/** @type {Column<EndpointQueue>[]} */
const columns = [
  ["Endpoint", "text", ({ endpoint, hooks, lane }) => [endpoint, el("small", {}, `${plural(hooks, "hook")}, ${lane} lane`)]],
  ["Health", "text", healthCell],
  ...countColumns,
  ["Last success", "number", ({ last_success_at }) => (last_success_at ? ago(last_success_at) : "none")],
  ["Last error", "text", ({ last_error }) => attemptCell(last_error)],
];

/** @param {EndpointQueue[]} endpoints */
export function showEndpoints(endpoints) {
  render(
    byId("endpoints"),
    endpoints.length === 0
      ? el("p.empty", {}, "An endpoint is listed once a hook has it.")
      : table(columns, busiest(endpoints, mostRows), ({ lane, endpoint }) => `${lane} ${endpoint}`),
    endpoints.length > mostRows && el("p.more", {}, `The ${mostRows} with the most jobs, of ${number(endpoints.length)}.`),
  );
}
