/** Repeats a request while the tab is visible, one at a time, and less often the longer it takes. */
export class Poller {
  #interval;
  #task;
  #onError;
  #run = new AbortController();

  /**
   * @param {number} interval the least pause between runs, in ms
   * @param {(signal: AbortSignal) => Promise<void>} task
   * @param {(error: unknown) => void} onError
   */
  constructor(interval, task, onError) {
    this.#interval = interval;
    this.#task = task;
    this.#onError = onError;
  }

  /**
   * Runs the task now, in place of any run under way, and goes on repeating it.
   * @returns {Promise<unknown>} settles when the first run has ended, however it went
   */
  restart() {
    this.stop();
    this.#run = new AbortController();
    const first = this.#once(this.#run.signal);
    this.#repeat(first, this.#run.signal);
    return first;
  }

  /** Abandons any run under way, and starts no more. */
  stop() {
    this.#run.abort();
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<number>} how long it took, in ms; 0 if it failed
   */
  async #once(signal) {
    const start = performance.now();
    try {
      await this.#task(signal);
      return performance.now() - start;
    } catch (error) {
      if (!signal.aborted) this.#onError(error);
      return 0;
    }
  }

  /**
   * @param {Promise<number>} first
   * @param {AbortSignal} signal
   */
  async #repeat(first, signal) {
    let [before, took] = [0, await first];
    while (!signal.aborted) {
      // It takes two slow replies to slow it. One may only have waited out a stall, after which news is wanted most.
      const pause = Math.max(this.#interval, Math.min(4 * Math.min(before, took), 10 * this.#interval));
      await new Promise((resolve) => setTimeout(resolve, pause));
      if (!signal.aborted && !document.hidden) [before, took] = [took, await this.#once(signal)];
    }
  }
}
