// Buttons that act once for each press, and are busy until the action ends.

import { el } from "./dom.js";
import { attempt } from "./notice.js";

/** @typedef {() => Promise<string | void>} Action returns the sentence that reports it */

/** @type {Set<string>} the actions under way. A button may be drawn anew meanwhile, so it cannot hold this itself. */
const busy = new Set();

/**
 * Runs an action, unless it is running already.
 * @param {string} id the data-action of its buttons
 * @param {Action} action
 * @param {() => Promise<unknown>} [refresh] shows its effect, before the buttons can be pressed again
 */
export async function perform(id, action, refresh) {
  if (busy.has(id)) return;
  setBusy(id, true);
  await attempt(action);
  await refresh?.();
  setBusy(id, false);
}

/**
 * A busy button is not disabled, which would take the focus from it.
 * @param {string} id
 * @param {boolean} on
 */
function setBusy(id, on) {
  if (on) busy.add(id);
  else busy.delete(id);
  for (const button of document.querySelectorAll(`[data-action="${CSS.escape(id)}"]`)) {
    button.ariaBusy = button.ariaDisabled = on ? "true" : null;
  }
}

/**
 * @param {object} spec
 * @param {string} spec.label
 * @param {string} spec.subject what it acts on, for a screen reader
 * @param {string} [spec.id] needed where the label changes, or the subject has namesakes
 * @param {Action} spec.action
 * @param {() => Promise<unknown>} [spec.refresh]
 * @returns {HTMLElement}
 */
export function actionButton({ label, subject, id = `${label} ${subject}`, action, refresh }) {
  const state = busy.has(id) && "true";
  const attributes = { "aria-label": `${label} ${subject}`, "aria-busy": state, "aria-disabled": state, "data-key": id, "data-action": id };
  return el("button.small", { ...attributes, onclick: () => perform(id, action, refresh) }, label);
}

/** @type {(event: Event) => boolean} */
const onAction = ({ target }) => target instanceof Element && Boolean(target.closest("[data-action]"));

// An action can end between the two halves of a double click, or two repeats of a held key. The second
// would then undo it, or land on whatever has taken the button's place.
let acted = false;
addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && acted) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      acted = onAction(event);
    }
  },
  { capture: true },
);
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && onAction(event) && event.preventDefault());
