// The dialog that shows one job.

import { hasStatus, request, route } from "../api.js";
import { byId, el, facts, render } from "../dom.js";
import { clock, dateTime, duration, outcome, reason } from "../format.js";
import { Poller } from "../poller.js";
import { queuePath, redriveJob } from "./actions.js";
import { table } from "./table.js";

/** @import { ActionButton } from "./actions.js" */
/** @import { Column } from "./table.js" */

const statuses = {
  pending: { name: "pending", tone: "info" },
  error: { name: "retrying", tone: "warn" },
  exhausted: { name: "dead letter", tone: "bad" },
  success: { name: "delivered", tone: "good" },
};

/** @type {Column<Attempt>[]} */
const attemptColumns = [
  ["Time", "", ({ time }) => clock(time)],
  ["Took", "number", ({ duration_ms }) => duration(duration_ms)],
  ["Outcome", "text", (attempt) => [outcome(attempt), attempt.reply && el("small.mono", {}, attempt.reply)]],
];

const dialog = byId("job-dialog", HTMLDialogElement);

/**
 * @param {Job} job
 * @param {ActionButton} button
 * @returns {HTMLElement | false} false unless the job has failed
 */
export function redriveButton(job, button) {
  const action = () => {
    dialog.close();
    return redriveJob(job);
  };
  const failed = job.status === "exhausted" || job.status === "error";
  return failed && button({ label: job.status === "error" ? "Retry now" : "Redrive", subject: job.job_id, action });
}

/**
 * Shows a job, and keeps it up to date until the dialog is closed.
 * @param {Job} job as a listing gave it, without its payload
 * @param {ActionButton} button
 */
export async function openJob(job, button) {
  /** @type {(signal: AbortSignal) => Promise<void>} */
  const load = async (signal) => {
    job = await request(queuePath + route`/jobs/${job.job_id}`, { signal });
    showJob(job, "", button);
  };
  const poller = new Poller(2000, load, (error) => {
    showJob(job, `As last seen. ${hasStatus(error, 404) ? "The job is no longer in the queue." : reason(error)}`, button);
  });
  await poller.restart();
  dialog.addEventListener("close", () => poller.stop(), { once: true });
  dialog.showModal();
}

/**
 * @param {Job} job
 * @param {string} doubt why it may no longer be so; empty if it is fresh
 * @param {ActionButton} button
 */
function showJob(job, doubt, button) {
  const { name, tone } = statuses[job.status];
  const close = el("button.small", { autofocus: true, onclick: () => dialog.close() }, "Close");
  const body = el(
    "div.job",
    {},
    el("div.heading", {}, el("h2", {}, "Job"), el(`span.badge.${doubt ? "" : tone}`, {}, name), el("div.actions", {}, !doubt && redriveButton(job, button), close)),
    el("p.error", {}, doubt),
    facts([
      ["Job id", el("span.mono", {}, job.job_id)],
      ["Event id", el("span.mono", {}, job.event_id)],
      ["Hook", job.paused ? `${job.hook} (paused)` : job.hook],
      ["Endpoint", job.endpoint],
      ["Collection", job.key],
      ["Object", job.id],
      ["Queued", dateTime(job.enqueued_at)],
      ["Next retry", job.next_retry_at && dateTime(job.next_retry_at)],
    ]),
    el("h3", {}, "Payload"),
    // It is shown as it is sent, since a signature is of these very bytes.
    job.payload ? el("pre", {}, job.payload) : el("p.muted", {}, doubt ? "Not available." : "The payload is no longer kept."),
    el("h3", {}, "Attempts"),
    job.attempts.length > 0 ? table(attemptColumns, job.attempts, ({ time }) => time) : el("p.muted", {}, "None yet."),
  );
  render(dialog, body);
}
