import { byId, el, render } from "../dom.js";
import { ago, duration, plural } from "../format.js";
import { Shortlist } from "./shortlist.js";
import { attemptCell, countColumns, table } from "./table.js";

/** @import { Child } from "../dom.js" */
/** @import { Column } from "./table.js" */

const tones = { healthy: "good", failing: "bad", stalled: "warn" };

/** @type {Shortlist<EndpointQueue>} */
const shortlist = new Shortlist(({ health }) => Number(health === "failing" || health === "stalled"), "failing endpoints");

/**
 * @param {EndpointQueue} endpoint
 * @returns {Child[]} how it is, and its latest outage
 */
function healthCell({ health, outage, last_error }) {
  if (outage?.down) return [el("span.badge.bad", {}, "down"), el("small", {}, `since ${ago(outage.since)}: ${outage.reason}`)];
  if (health === "unknown") {
    // A restart forgets how an endpoint was, but a job that failed before it keeps its error.
    return [last_error ? el("span.badge.warn", {}, "failed earlier") : el("span.badge", {}, "unknown"), el("small", {}, "no attempt since the server started")];
  }
  return [
    el(`span.badge.${tones[health]}`, {}, health),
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
      : table(columns, shortlist.pick(endpoints), ({ lane, endpoint }) => `${lane} ${endpoint}`),
    shortlist.footer(endpoints, () => showEndpoints(endpoints)),
  );
}
