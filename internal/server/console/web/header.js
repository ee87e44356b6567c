import { signOut } from "./api.js";
import { byId, el, render } from "./dom.js";
import { clock, duration } from "./format.js";
import { session, updateSession } from "./session.js";

const refusals = {
  queue_full: "The webhook queue is full, so writes that raise a webhook are refused. Fix the receiver, or purge jobs.",
  disk_full: "The disk is full, so all writes but deletes are refused. Free some space.",
};

let answeredAt = 0; // when the latest status came

/**
 * Shows the node's part in its cluster, the version, who has signed in, and why writes are refused.
 * @param {Status} status
 */
export function showStatus({ version, user, replication, writes_refused = [] }) {
  answeredAt = Date.now();
  updateSession({ canWrite: user.role !== "read" });
  const banner = byId("refusing");
  const text = writes_refused.map((reason) => refusals[reason]).join(" ");
  banner.hidden = !text;
  // A screen reader announces an alert each time that it is written.
  if (banner.textContent !== text) render(banner, text);
  render(
    byId("server"),
    replication && el(replication.role === "leader" ? "span.badge.good" : "span.badge.warn", {}, describeRole(replication)),
    replication?.role === "follower" && el("span.detail", {}, replication.leader ? `leader ${replication.leader}` : "no leader"),
    el("span.detail", {}, version),
    user.signed_in && el("span.detail", {}, `${user.name} (${user.role})`),
    user.signed_in && el("button.small", { onclick: signOut }, "Sign out"),
  );
}

/**
 * @param {NonNullable<Status["replication"]>} replication
 * @returns {string}
 */
function describeRole({ role, lag_ms = 0 }) {
  return role === "leader" ? "Leader" : `Follower, ${duration(lag_ms)} behind`;
}

/** @param {string} text what keeps the console from the server; empty if nothing does */
export function showOutage(text) {
  const banner = byId("offline");
  banner.hidden = !text;
  render(banner, text && `${text} ${answeredAt ? `What you see is from ${clock(answeredAt)}. ` : ""}Trying again…`);
  updateSession({ reachable: !text });
  document.body.classList.toggle("stale", !session.reachable);
}
