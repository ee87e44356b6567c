import { address } from "../address.js";
import { byId, el, render } from "../dom.js";
import { number } from "../format.js";
import { redriveDeadLetters, testHook, togglePause } from "./actions.js";
import { plot } from "./chart.js";
import { backlog, busiest } from "./history.js";
import { attemptCell, countColumns, table } from "./table.js";

/** @import { ActionButton } from "./actions.js" */
/** @import { QueueHistory } from "./history.js" */
/** @import { Column } from "./table.js" */

const mostRows = 50;

/**
 * @param {HookQueue} hook
 * @returns {HTMLElement}
 */
function state({ deleted, paused, pause_reason, retrying, outage }) {
  if (deleted) return el("span.badge", {}, "deleted");
  if (paused) return el("span.badge.violet", { title: pause_reason }, "paused");
  if (outage?.down) return el("span.badge.bad", { title: outage.reason }, "endpoint down");
  return retrying > 0 ? el("span.badge.warn", {}, "retrying") : el("span.badge.good", {}, "active");
}

/**
 * @param {HookQueue[]} hooks
 * @param {string} none what to say if there are none
 * @param {QueueHistory} history
 * @param {ActionButton} button
 */
export function showHooks(hooks, none, history, button) {
  /** @type {(hook: HookQueue) => HTMLElement} */
  const actions = (hook) =>
    el(
      "div.actions",
      {},
      hook.dead_letter > 0 && button("Redrive", hook.hook, () => redriveDeadLetters(hook.hook)),
      !hook.deleted && button(hook.paused ? "Resume" : "Pause", hook.hook, () => togglePause(hook)),
      !hook.deleted && button("Test", hook.hook, () => testHook(hook.hook)),
    );
  /** @type {Column<HookQueue>[]} */
  const columns = [
    ["Hook", "text", ({ hook, endpoint }) => [el("a", { href: address("queue", hook) }, hook), el("small", {}, endpoint)]],
    ["State", "", state],
    ...countColumns,
    ["Backlog", "", ({ hook, dead_letter }) => plot(history.series(hook, backlog), dead_letter > 0 ? "bad" : "info")],
    ["Last error", "text", ({ last_error }) => attemptCell(last_error)],
    ["", "", actions],
  ];
  render(
    byId("hooks"),
    hooks.length === 0 ? el("p.empty", {}, none) : table(columns, busiest(hooks, mostRows), ({ hook, deleted }) => `${deleted} ${hook}`),
    hooks.length > mostRows && el("p.more", {}, `The ${mostRows} with the most jobs, of ${number(hooks.length)}. Filter to find another.`),
  );
}
