// Short messages that say how an action went.

import { byId, el } from "./dom.js";
import { reason } from "./format.js";

/**
 * @param {string} text
 * @param {"good" | "bad"} tone
 */
export function notify(text, tone = "good") {
  const close = tone === "bad" && el("button.small", { onclick: () => notice.remove() }, "Dismiss");
  const notice = el(`p.${tone}`, {}, el("span", {}, text), close);
  byId("notices").append(notice);
  setTimeout(() => notice.remove(), tone === "good" ? 5000 : 20_000);
}

/**
 * Runs an action, and shows what it returns or why it failed.
 * @param {() => Promise<string | void>} action
 */
export async function attempt(action) {
  try {
    const text = await action();
    if (text) notify(text);
  } catch (error) {
    notify(reason(error), "bad");
  }
}
