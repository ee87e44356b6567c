import { perform } from "../action.js";
import { request } from "../api.js";
import { byId, el, render } from "../dom.js";
import { ago, number, reason } from "../format.js";
import { Poller } from "../poller.js";
import { queuePath } from "./actions.js";
import { openJob, redriveButton } from "./job.js";
import { attemptCell, table } from "./table.js";

/** @import { ActionButton } from "./actions.js" */
/** @import { Column } from "./table.js" */

const pageSize = 20;

/** @type {Record<string, string>} */
const whenEmpty = {
  exhausted: "No dead letters: no job has run out of retries.",
  error: "No job is waiting for a retry.",
  pending: "No job is waiting for its first attempt.",
  success: "No recent deliveries.",
};

/** A page of the jobs that have one status: deliveries newest first, and the rest in the order that they were queued. */
export class JobList {
  #button;
  #hook = "";
  #status = byId("job-status", HTMLSelectElement);
  /** @type {number[]} the cursors that led to this page */
  #trail = [];
  #poller = new Poller(2000, (signal) => this.#load(signal), (error) => render(byId("jobs"), el("p.empty", {}, reason(error))));

  /** @param {ActionButton} button */
  constructor(button) {
    this.#button = button;
    this.#status.onchange = () => this.#turnTo([]);
  }

  /** @param {string} hook empty for all */
  show(hook) {
    this.#hook = hook;
    this.#turnTo([]);
  }

  /** @returns {Promise<unknown>} settles when the page has been loaded again */
  refresh() {
    return this.#poller.restart();
  }

  /** Stops asking the server. */
  hide() {
    this.#poller.stop();
  }

  /** @param {number[]} trail */
  #turnTo(trail) {
    this.#trail = trail;
    this.refresh();
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const trail = this.#trail;
    const status = this.#status.value;
    const order = status === "success" ? "newest" : "";
    const query = { status, order, hook: this.#hook, cursor: trail.at(-1) ?? 0, limit: pageSize };
    /** @type {{jobs: Job[], cursor: number}} */
    const { jobs, cursor } = await request(`${queuePath}/jobs`, { query, signal });
    /** @type {Column<Job>[]} */
    const columns = [
      ["Job", "text", (job) => el("button.link.mono", { "data-action": "open job", onclick: () => perform("open job", () => openJob(job, this.#button)) }, job.job_id)],
      ["Object", "text", ({ id, key, hook }) => [id ?? key, el("small", {}, hook)]],
      ["Queued", "number", ({ enqueued_at }) => ago(enqueued_at)],
      ["Failures", "number", ({ failures }) => number(failures)],
      ["Last attempt", "text", ({ attempts }) => attemptCell(attempts.at(-1))],
      ["", "", (job) => el("div.actions", {}, redriveButton(job, this.#button))],
    ];
    const pager = el(
      "div.more",
      {},
      `Page ${trail.length + 1}, ${order || "oldest"} first`,
      el("button.small", { disabled: trail.length === 0, onclick: () => this.#turnTo(trail.slice(0, -1)) }, "Previous"),
      el("button.small", { disabled: cursor === 0, onclick: () => this.#turnTo([...trail, cursor]) }, "Next"),
    );
    render(
      byId("jobs"),
      jobs.length > 0 ? table(columns, jobs, ({ job_id }) => job_id) : el("p.empty", {}, trail.length > 0 ? "No more jobs." : whenEmpty[status]),
      (cursor !== 0 || trail.length > 0) && pager,
    );
  }
}
