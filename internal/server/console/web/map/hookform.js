// The form that turns a drawn zone into a hook.

import { request } from "../api.js";
import { byId } from "../dom.js";
import { reason } from "../format.js";
import { notify } from "../notice.js";

/** @type {(name: string) => HTMLInputElement} */
const field = (name) => byId(`zone-${name}`, HTMLInputElement);

/**
 * @param {GeoJSON.Polygon} area
 * @param {string} collection the one to suggest
 * @param {(collection: string) => void} onCreated
 */
export function openHookForm(area, collection, onCreated) {
  const dialog = byId("zone-dialog", HTMLDialogElement);
  const form = byId("zone-form", HTMLFormElement);
  const error = byId("zone-error");
  field("collection").value = collection;
  error.textContent = "";
  byId("zone-back").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    const hook = {
      name: field("name").value,
      collection: field("collection").value,
      endpoint: field("endpoint").value,
      hold: field("hold").value.trim() || undefined,
      batch: field("batch").valueAsNumber || undefined,
      geofence: { area, detect: new FormData(form).getAll("detect") },
    };
    try {
      if (hook.geofence.detect.length === 0) throw new Error("Choose at least one kind of event to detect.");
      if (await exists(hook.name)) throw new Error(`There is already a hook named “${hook.name}”.`);
      await request("hooks", { method: "POST", body: hook });
    } catch (refusal) {
      error.textContent = reason(refusal);
      return;
    }
    field("name").value = "";
    dialog.close();
    notify(`Created the hook “${hook.name}”.`);
    onCreated(hook.collection);
  };
  dialog.showModal();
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
