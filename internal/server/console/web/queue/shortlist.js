import { el } from "../dom.js";
import { number } from "../format.js";
import { backlog } from "./history.js";

const step = 50; // rows

/**
 * Cuts a long table down to the rows that matter most, until the user asks for more.
 * @template {Counts} Row
 */
export class Shortlist {
  #limit = step;
  #urgency;
  #urgentName;

  /**
   * @param {(row: Row) => number} urgency how much a row needs an operator, however few jobs it has
   * @param {string} urgentName what such rows are called
   */
  constructor(urgency, urgentName) {
    this.#urgency = urgency;
    this.#urgentName = urgentName;
  }

  /**
   * @param {Row[]} rows
   * @returns {Row[]} in their own order, so that they do not jump about
   */
  pick(rows) {
    const ranked = rows.toSorted((a, b) => this.#urgency(b) - this.#urgency(a) || backlog(b) - backlog(a));
    const kept = new Set(ranked.slice(0, this.#limit));
    return rows.filter((row) => kept.has(row));
  }

  /**
   * @param {Row[]} rows
   * @param {() => void} redraw
   * @returns {HTMLElement | false} false if all are shown
   */
  footer(rows, redraw) {
    const more = () => {
      this.#limit += step;
      redraw();
    };
    const text = `${number(this.#limit)} of ${number(rows.length)}: ${this.#urgentName} before the rest, then by backlog.`;
    return rows.length > this.#limit && el("div.more", {}, text, el("button.small", { onclick: more }, "Show more"));
  }
}
