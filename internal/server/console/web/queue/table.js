import { el } from "../dom.js";
import { ago, number, outcome } from "../format.js";

/** @import { Child } from "../dom.js" */

/**
 * @template Row
 * @typedef {[title: string, kind: "text" | "number" | "", cell: (row: Row) => Child | Child[]]} Column
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {(row: Row) => string} key tells rows apart from one refresh to the next
 * @returns {HTMLElement}
 */
export function table(columns, rows, key) {
  const head = el("tr", {}, ...columns.map(([title, kind]) => el(`th.${kind}`, { scope: "col" }, title)));
  const body = rows.map((row) =>
    el("tr", { "data-key": key(row) }, ...columns.map(([title, kind, cell]) => el(`td.${kind}`, { "data-label": title }, ...[cell(row)].flat()))),
  );
  return el("table", {}, el("thead", {}, head), el("tbody", {}, ...body));
}

/** @type {Column<Counts>[]} */
export const countColumns = [
  ["Pending", "number", ({ pending }) => number(pending)],
  ["Leased", "number", ({ leased }) => number(leased)],
  ["Dead", "number", ({ dead_letter }) => (dead_letter > 0 ? el("b.bad", {}, number(dead_letter)) : "0")],
];

/**
 * @param {Attempt | undefined} attempt
 * @returns {Child[]} how it went, and when
 */
export function attemptCell(attempt) {
  return attempt ? [outcome(attempt), el("small", {}, ago(attempt.time))] : [];
}
