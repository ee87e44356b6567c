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

  /** Runs the task now, in place of any run under way, and goes on repeating it. */
  restart() {
    this.stop();
    this.#run = new AbortController();
    this.#loop(this.#run.signal);
  }

  /** Abandons any run under way, and starts no more. */
  stop() {
    this.#run.abort();
  }

  /** @param {AbortSignal} signal */
  async #loop(signal) {
    for (let first = true; !signal.aborted; first = false) {
      const start = performance.now();
      try {
        if (first || !document.hidden) await this.#task(signal);
      } catch (error) {
        if (!signal.aborted) this.#onError(error);
      }
      const pause = Math.max(this.#interval, Math.min(4 * (performance.now() - start), 10 * this.#interval));
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}
