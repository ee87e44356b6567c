import { address } from "../address.js";
import { byId, el, render } from "../dom.js";
import { ago } from "../format.js";
import { redriveHook, testHook, togglePause } from "./actions.js";
import { plot } from "./chart.js";
import { backlog } from "./history.js";
import { Shortlist } from "./shortlist.js";
import { attemptCell, countColumns, table } from "./table.js";

/** @import { Child } from "../dom.js" */
/** @import { ActionButton } from "./actions.js" */
/** @import { QueueHistory } from "./history.js" */
/** @import { Column } from "./table.js" */

/** @type {(hook: HookQueue) => boolean} whether the last attempt that the server knows of failed */
const failing = ({ last_error, last_success_at }) =>
  last_error !== undefined && (!last_success_at || Date.parse(last_error.time) + last_error.duration_ms > Date.parse(last_success_at));

// One endpoint that is down can fail any number of hooks, which must not crowd out a pause that has been forgotten.
/** @type {Shortlist<HookQueue>} */
const shortlist = new Shortlist((hook) => (hook.paused ? 2 : Number(failing(hook))), "paused and failing hooks");

/**
 * @param {HookQueue} hook
 * @returns {Child[]}
 */
function stateCell(hook) {
  const { deleted, paused, paused_at, pause_reason, retrying, outage } = hook;
  const gone = deleted && el("span.badge", {}, "deleted");
  if (paused) return [gone, el("span.badge.violet", {}, "paused"), el("small", {}, [paused_at && ago(paused_at), pause_reason].filter(Boolean).join(": "))];
  if (deleted) return [gone];
  if (outage?.down) return [el("span.badge.bad", { title: outage.reason }, "endpoint down")];
  if (retrying > 0) return [el("span.badge.warn", {}, "retrying")];
  return [failing(hook) ? el("span.badge.bad", {}, "failing") : el("span.badge.good", {}, "active")];
}

/**
 * @param {HookQueue[]} hooks
 * @param {string} none what to say if there are none
 * @param {QueueHistory} history
 * @param {ActionButton} button
 */
export function showHooks(hooks, none, history, button) {
  /** @type {(hook: HookQueue) => HTMLElement} */
  const actions = (hook) => {
    const { number, deleted, paused } = hook;
    const subject = deleted ? `deleted ${hook.hook}` : hook.hook;
    return el(
      "div.actions",
      {},
      hook.dead_letter > 0 && button({ label: "Redrive", subject, id: `redrive ${number}`, action: () => redriveHook(hook) }),
      (paused || !deleted) && button({ label: paused ? "Resume" : "Pause", subject, id: `pause ${number}`, action: () => togglePause(hook) }),
      !deleted && button({ label: "Test", subject, action: () => testHook(hook.hook) }),
    );
  };
  /** @type {Column<HookQueue>[]} */
  const columns = [
    ["Hook", "text", ({ hook, endpoint }) => [el("a", { href: address("queue", hook) }, hook), el("small", {}, endpoint)]],
    ["State", "text", stateCell],
    ...countColumns,
    ["Backlog", "", ({ hook, dead_letter }) => plot(history.series(hook, backlog), dead_letter > 0 ? "bad" : "info")],
    ["Last error", "text", ({ last_error }) => attemptCell(last_error)],
    ["", "", actions],
  ];
  render(
    byId("hooks"),
    hooks.length === 0 ? el("p.empty", {}, none) : table(columns, shortlist.pick(hooks), ({ number }) => String(number)),
    shortlist.footer(hooks, () => showHooks(hooks, none, history, button)),
  );
}
