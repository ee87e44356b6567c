// The form that turns a drawn zone into a hook.

import { perform } from "../action.js";
import { request } from "../api.js";
import { byId } from "../dom.js";
import { reason } from "../format.js";

/** @import { Drawn } from "./drawing.js" */

const dialog = byId("zone-dialog", HTMLDialogElement);

/** @type {(name: string) => HTMLInputElement} */
const field = (name) => byId(`zone-${name}`, HTMLInputElement);

/**
 * @param {Drawn} drawn
 * @param {string} collection the one to suggest
 * @param {(collection: string) => void} onCreated
 */
export function openHookForm({ area, radius_m, warning }, collection, onCreated) {
  const form = byId("zone-form", HTMLFormElement);
  const error = byId("zone-error");
  field("collection").value = collection;
  error.textContent = "";
  byId("zone-warning").textContent = warning;
  byId("zone-back").onclick = () => dialog.close();
  const create = async () => {
    const typed = field("collection").value;
    const hook = {
      name: field("name").value.trim(),
      collection: typed === collection ? typed : typed.trim(), // the one on the map may really have spaces
      endpoint: field("endpoint").value.trim(),
      hold: field("hold").value.trim() || undefined,
      batch: field("batch").valueAsNumber || undefined,
      geofence: { area, radius_m, detect: new FormData(form).getAll("detect") },
    };
    try {
      if (!hook.name || !hook.collection) throw new Error("A name needs more than spaces.");
      if (hook.geofence.detect.length === 0) throw new Error("Choose at least one kind of event to detect.");
      if (await exists(hook.name)) throw new Error(`There is already a hook named “${hook.name}”.`);
      await request("hooks", { method: "POST", body: hook });
    } catch (refusal) {
      error.textContent = reason(refusal);
      return undefined;
    }
    field("name").value = "";
    dialog.close();
    onCreated(hook.collection);
    return `Created the hook “${hook.name}”.`;
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    perform("create", create);
  };
  dialog.showModal();
}

/** Closes the form, if it is open. */
export function closeHookForm() {
  dialog.close();
}

/**
 * Posting a hook would replace one of the same name without a word.
 * @param {string} name
 * @returns {Promise<boolean>}
 */
async function exists(name) {
  /** @type {{hooks: unknown[]}} */
  const { hooks } = await request("hooks", { query: { match: name.replace(/[*?[\]\\]/g, "\\$&") } });
  return hooks.length > 0;
}
