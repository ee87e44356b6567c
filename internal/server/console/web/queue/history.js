// The server keeps no history, so the page keeps what it has seen.

/** @typedef {{time: number, value: number}[]} Series */

const span = 15 * 60_000; // ms

/**
 * @param {Counts[]} parts
 * @returns {Counts}
 */
export function total(parts) {
  const sum = { pending: 0, retrying: 0, leased: 0, dead_letter: 0, oldest_pending_age_ms: 0 };
  for (const part of parts) {
    sum.pending += part.pending;
    sum.retrying += part.retrying;
    sum.leased += part.leased;
    sum.dead_letter += part.dead_letter;
    sum.oldest_pending_age_ms = Math.max(sum.oldest_pending_age_ms, part.oldest_pending_age_ms);
  }
  return sum;
}

/** @type {(counts: Counts) => number} */
export const backlog = ({ pending, leased, dead_letter }) => pending + leased + dead_letter;

/**
 * @template {Counts} T
 * @param {T[]} rows
 * @param {number} limit
 * @returns {T[]} those with the most jobs, in their own order so that they do not jump about
 */
export function busiest(rows, limit) {
  const kept = new Set(rows.toSorted((a, b) => backlog(b) - backlog(a)).slice(0, limit));
  return rows.filter((row) => kept.has(row));
}

/** The queue's counts over the last quarter of an hour. */
export class QueueHistory {
  /** @type {{time: number, counts: Map<string, Counts>}[]} by hook, with the whole queue under "" */
  #samples = [];

  /** @param {HookQueue[]} hooks */
  add(hooks) {
    const time = Date.now();
    const counts = new Map([["", total(hooks)]]);
    for (const hook of hooks) {
      // A deleted hook that still has jobs may share its name with a new one.
      if (backlog(hook) > 0) counts.set(hook.hook, total([hook, counts.get(hook.hook) ?? total([])]));
    }
    this.#samples = [...this.#samples.filter((sample) => sample.time > time - span), { time, counts }];
  }

  /**
   * @param {string} hook empty for all
   * @param {(counts: Counts) => number} measure
   * @returns {Series}
   */
  series(hook, measure) {
    return this.#samples.map(({ time, counts }) => ({ time, value: measure(counts.get(hook) ?? total([])) }));
  }
}
