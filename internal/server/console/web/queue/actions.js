// What an operator can do to the queue. Each action returns the sentence that reports it.

import { request, route } from "../api.js";
import { duration, outcome, plural } from "../format.js";

export const queuePath = "admin/webhook-queue";

/** @typedef {(label: string, subject: string, action: () => Promise<string | void>) => HTMLElement | false} ActionButton false if the user may not act */

/**
 * @template T
 * @param {string} path
 * @returns {Promise<T>}
 */
const post = (path) => request(queuePath + path, { method: "POST" });

/**
 * @param {string} hook empty for all
 * @returns {Promise<string | void>}
 */
export async function redriveDeadLetters(hook) {
  if (!hook && !confirm("Send the dead letters of every hook again?")) return undefined;
  /** @type {{count: number}} */
  const { count } = await post(hook ? route`/hooks/${hook}/redrive` : "/redrive");
  return `Sending ${plural(count, "dead letter")} again.`;
}

/**
 * @param {Job} job
 * @returns {Promise<string>}
 */
export async function redriveJob(job) {
  await post(route`/jobs/${job.job_id}/redrive`);
  return "Sending the job again.";
}

/**
 * @param {HookQueue} hook
 * @returns {Promise<string>}
 */
export async function togglePause({ hook, paused }) {
  await post(route`/hooks/${hook}/${paused ? "resume" : "pause"}`);
  return paused ? `Resumed “${hook}”.` : `Paused “${hook}”. Its jobs go on queueing.`;
}

/**
 * @param {string} hook
 * @returns {Promise<string>}
 */
export async function testHook(hook) {
  /** @type {Attempt & {delivered: boolean}} */
  const result = await post(route`/hooks/${hook}/test`);
  const how = `${outcome(result)} in ${duration(result.duration_ms)}`;
  if (!result.delivered) throw new Error(`The test of “${hook}” failed: ${how}.`);
  return `The test of “${hook}” was delivered: ${how}.`;
}
