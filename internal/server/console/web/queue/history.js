// The server keeps no history, so the page keeps what it has seen.

/** @typedef {{time: number, value: number, afterGap: boolean}[]} Series */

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

/** The queue's counts over the last quarter of an hour. */
export class QueueHistory {
  /** @type {{time: number, afterGap: boolean, counts: Map<string, Counts>}[]} by hook, with the whole queue under "" */
  #samples = [];
  #interrupted = false;

  /** Notes that samples are being missed, so that no line is drawn across them. */
  interrupt() {
    this.#interrupted = true;
  }

  /** @param {HookQueue[]} hooks */
  add(hooks) {
    const time = Date.now();
    const counts = new Map([["", total(hooks)]]);
    for (const hook of hooks) {
      // A deleted hook that still has jobs may share its name with a new one.
      if (backlog(hook) > 0) counts.set(hook.hook, total([hook, counts.get(hook.hook) ?? total([])]));
    }
    this.#samples = [...this.#samples.filter((sample) => sample.time > time - span), { time, afterGap: this.#interrupted, counts }];
    this.#interrupted = false;
  }

  /**
   * @param {string} hook empty for all
   * @param {(counts: Counts) => number} measure
   * @returns {Series}
   */
  series(hook, measure) {
    return this.#samples.map(({ time, afterGap, counts }) => ({ time, afterGap, value: measure(counts.get(hook) ?? total([])) }));
  }
}
