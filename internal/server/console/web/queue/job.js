// The dialog that shows one job.

import { request, route } from "../api.js";
import { byId, el, facts } from "../dom.js";
import { clock, duration, outcome } from "../format.js";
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

/**
 * @param {Job} job
 * @param {ActionButton} button
 * @returns {HTMLElement | false} false unless the job has failed
 */
export function redriveButton(job, button) {
  const failed = job.status === "exhausted" || job.status === "error";
  return failed && button(job.status === "error" ? "Retry now" : "Redrive", job.job_id, () => {
    byId("job-dialog", HTMLDialogElement).close();
    return redriveJob(job);
  });
}

/**
 * @param {string} id
 * @param {ActionButton} button
 */
export async function openJob(id, button) {
  /** @type {Job} */
  const job = await request(queuePath + route`/jobs/${id}`);
  const dialog = byId("job-dialog", HTMLDialogElement);
  const { name, tone } = statuses[job.status];
  const close = el("button.small", { autofocus: true, onclick: () => dialog.close() }, "Close");
  const body = el(
    "div.job",
    {},
    el("div.heading", {}, el("h2", {}, "Job"), el(`span.badge.${tone}`, {}, name), el("div.actions", {}, redriveButton(job, button), close)),
    facts([
      ["Job id", el("span.mono", {}, job.job_id)],
      ["Event id", el("span.mono", {}, job.event_id)],
      ["Hook", job.hook],
      ["Endpoint", job.endpoint],
      ["Collection", job.key],
      ["Object", job.id],
      ["Queued", new Date(job.enqueued_at).toLocaleString()],
      ["Next retry", job.next_retry_at && new Date(job.next_retry_at).toLocaleString()],
    ]),
    el("h3", {}, "Payload"),
    // It is shown as it is sent, since a signature is of these very bytes.
    job.payload ? el("pre", {}, job.payload) : el("p.muted", {}, "The payload is no longer kept."),
    el("h3", {}, "Attempts"),
    job.attempts.length > 0 ? table(attemptColumns, job.attempts, ({ time }) => time) : el("p.muted", {}, "None yet."),
  );
  dialog.replaceChildren(body);
  dialog.showModal();
}
