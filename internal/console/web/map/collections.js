import { address } from "../address.js";
import { request } from "../api.js";
import { byId, el, render } from "../dom.js";

const mostOptions = 1000;

/**
 * @param {AbortSignal} [signal]
 * @returns {Promise<Collection[]>}
 */
export async function listCollections(signal) {
  /** @type {{collections: Collection[]}} */
  const { collections } = await request("collections", { signal });
  return collections;
}

/**
 * Fills the menu of collections.
 * @param {Collection[]} collections
 * @param {string} current listed even if it has no objects, since it may have fences
 */
export function showCollections(collections, current) {
  const keys = collections.slice(0, mostOptions).map(({ key }) => key);
  if (current && !keys.includes(current)) keys.unshift(current);
  const menu = byId("collection", HTMLSelectElement);
  render(menu, ...keys.map((key) => el("option", { value: key, "data-key": key }, key)), keys.length === 0 && el("option", { value: "" }, "None yet"));
  if (menu.value !== current) menu.value = current;
  menu.onchange = () => location.assign(address("map", menu.value));
  byId("map-empty").hidden = keys.length > 0;
}

/**
 * @param {Collection[]} collections
 * @returns {string} the key of the largest that has positions, else of the first; empty if there is none
 */
export function likeliest(collections) {
  const placed = collections.filter(({ bbox }) => bbox).sort((a, b) => b.objects - a.objects);
  return (placed[0] ?? collections[0])?.key ?? "";
}
