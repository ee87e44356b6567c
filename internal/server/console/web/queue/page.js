import { actionButton } from "../action.js";
import { address } from "../address.js";
import { request } from "../api.js";
import { byId, el, render } from "../dom.js";
import { duration, number, plural, reason } from "../format.js";
import { Poller } from "../poller.js";
import { session, watchSession } from "../session.js";
import { queuePath, redriveAll } from "./actions.js";
import { chart } from "./chart.js";
import { showEndpoints } from "./endpoints.js";
import { QueueHistory, total } from "./history.js";
import { showHooks } from "./hooks.js";
import { JobList } from "./jobs.js";

/** @import { ActionButton } from "./actions.js" */

/** The webhook queue: of all hooks, or of one. It counts jobs even while it is hidden, for its charts. */
export class QueuePage {
  #visible = false;
  #hook = "";
  /** @type {HookQueue[] | undefined} */
  #hooks;
  #history = new QueueHistory();
  #filter = byId("hook-filter", HTMLInputElement);
  #poller = new Poller(2000, (signal) => this.#load(signal), (error) => {
    this.#history.interrupt();
    this.#showError(reason(error));
  });

  /** @type {ActionButton} */
  #button = (spec) => session.canWrite && actionButton({ ...spec, refresh: () => this.#refresh() });

  #jobs = new JobList(this.#button);

  constructor() {
    watchSession(() => this.#refresh());
    document.addEventListener("visibilitychange", () => this.#history.interrupt());
    this.#filter.oninput = () => this.#render();
    this.#poller.restart();
  }

  /** @param {string} hook empty for all */
  show(hook) {
    this.#visible = true;
    this.#hook = hook;
    this.#filter.hidden = Boolean(hook);
    render(byId("queue-title"), hook && el("a", { href: address("queue", "") }, "Queue"), hook ? ` › ${hook}` : "Webhook queue");
    this.#render();
    this.#poller.restart();
    this.#jobs.show(hook);
  }

  /** Stops asking for all but the counts. */
  hide() {
    this.#visible = false;
    this.#jobs.hide();
  }

  /** @returns {Promise<unknown>} settles when the page shows the queue as it is now */
  #refresh() {
    return Promise.all([this.#poller.restart(), this.#visible && this.#jobs.refresh()]);
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    /** @type {{hooks: HookQueue[]}} */
    const { hooks } = await request(`${queuePath}/hooks`, { signal });
    this.#hooks = hooks;
    this.#history.add(hooks);
    const dead = total(hooks).dead_letter;
    Object.assign(byId("nav-dead"), { hidden: dead === 0, textContent: number(dead), title: plural(dead, "dead letter") });
    if (!this.#visible) return;
    this.#render();
    /** @type {{endpoints: EndpointQueue[]}} */
    const { endpoints } = await request(`${queuePath}/endpoints`, { signal });
    const used = new Set(this.#chosen().map(({ endpoint }) => endpoint));
    showEndpoints(endpoints.filter(({ endpoint }) => !this.#hook || used.has(endpoint)));
    this.#showError("");
  }

  /** @returns {HookQueue[]} the hooks that the page is about */
  #chosen() {
    return (this.#hooks ?? []).filter(({ hook }) => !this.#hook || hook === this.#hook);
  }

  /** Shows the counts and the hooks. */
  #render() {
    if (!this.#hooks) return;
    const [hook, history, hooks] = [this.#hook, this.#history, this.#chosen()];
    const now = total(hooks);
    const waiting = now.pending > 0 ? `${number(now.retrying)} retrying, oldest ${duration(now.oldest_pending_age_ms)}` : "nothing is waiting";
    render(
      byId("queue-charts"),
      chart("Pending", waiting, history.series(hook, ({ pending }) => pending), "warn"),
      chart("Leased", "being sent now", history.series(hook, ({ leased }) => leased), "info"),
      chart("Dead letters", "out of retries", history.series(hook, ({ dead_letter }) => dead_letter), "bad"),
    );
    render(byId("queue-actions"), !hook && now.dead_letter > 0 && this.#button({ label: "Redrive all", subject: "dead letters", action: () => redriveAll(hooks) }));

    const part = hook ? "" : this.#filter.value.trim().toLowerCase();
    const none = hook || part ? "No hook has that name." : "No hooks yet. Draw a zone on the map to create one.";
    showHooks(hooks.filter((row) => row.hook.toLowerCase().includes(part)), none, history, this.#button);
  }

  /** @param {string} text empty if all is well */
  #showError(text) {
    const banner = byId("queue-error");
    banner.hidden = !text;
    render(banner, text && `The queue cannot be read now: ${text}`);
    if (text && !this.#hooks) {
      for (const id of ["hooks", "endpoints"]) render(byId(id), el("p.empty", {}, "Not available."));
    }
  }
}
