// What an operator can do to the queue. Each action returns the sentence that reports it.

import { request, route } from "../api.js";
import { duration, outcome, plural } from "../format.js";

/** @import { actionButton } from "../action.js" */

export const queuePath = "admin/webhook-queue";

/** @typedef {(spec: Parameters<typeof actionButton>[0]) => HTMLElement | false} ActionButton false if the user may not act */

// The server ends a test at its hook's own timeout, which may be long.
const testTimeout = 600_000; // ms

/**
 * @template T
 * @param {string} path
 * @param {import("../api.js").Options} [options]
 * @returns {Promise<T>}
 */
const post = (path, options) => request(queuePath + path, { method: "POST", ...options });

/**
 * @param {HookQueue} hook a row of the table, apart from any others of its name
 * @returns {Promise<string>}
 */
export async function redriveHook({ hook, number, paused }) {
  /** @type {{count: number}} */
  const { count } = await post(route`/hooks/${hook}/redrive`, { query: { number } });
  const letters = plural(count, "dead letter");
  return paused ? `Queued ${letters} again. “${hook}” is paused, so nothing is sent until you resume it.` : `Sending ${letters} again.`;
}

/**
 * @param {HookQueue[]} hooks
 * @returns {Promise<string | void>}
 */
export async function redriveAll(hooks) {
  if (!confirm("Send the dead letters of every hook again?")) return undefined;
  /** @type {{count: number}} */
  const { count } = await post("/redrive");
  const letters = plural(count, "dead letter");
  const waiting = hooks.some(({ paused, dead_letter }) => paused && dead_letter > 0);
  return waiting ? `Queued ${letters} again. Those of a paused hook wait until you resume it.` : `Sending ${letters} again.`;
}

/**
 * @param {Job} job
 * @returns {Promise<string>}
 */
export async function redriveJob({ job_id, hook, paused }) {
  await post(route`/jobs/${job_id}/redrive`);
  return paused ? `Queued the job again. “${hook}” is paused, so nothing is sent until you resume it.` : "Sending the job again.";
}

/**
 * @param {HookQueue} hook
 * @returns {Promise<string>}
 */
export async function togglePause({ hook, number, deleted, paused }) {
  // A pause holds for every hook of a name, so resuming the live one undoes all of it.
  await post(route`/hooks/${hook}/${paused ? "resume" : "pause"}`, { query: { number: deleted ? number : "" } });
  return paused ? `Resumed “${hook}”.` : `Paused “${hook}”. Its jobs go on queueing.`;
}

/**
 * @param {string} hook
 * @returns {Promise<string>}
 */
export async function testHook(hook) {
  /** @type {Attempt & {delivered: boolean}} */
  const result = await post(route`/hooks/${hook}/test`, { timeout: testTimeout });
  const how = `${outcome(result)} in ${duration(result.duration_ms)}`;
  if (!result.delivered) throw new Error(`The test of “${hook}” failed: ${how}.${result.reply ? ` The receiver replied: ${result.reply}` : ""}`);
  return `The test of “${hook}” was delivered: ${how}.`;
}
