import { address } from "../address.js";
import { request, route } from "../api.js";
import { byId, el, render } from "../dom.js";
import { placeOf } from "./details.js";

const mostOptions = 1000;

/**
 * @param {AbortSignal} [signal]
 * @returns {Promise<Collection[]>}
 */
export async function listCollections(signal) {
  /** @type {{collections: Collection[]}} */
  const { collections } = await request("collections", { query: { include: "fenced" }, signal });
  return collections;
}

/**
 * Fills the menu of collections.
 * @param {Collection[]} collections
 * @param {string} current listed even if it has neither objects nor fences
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

/**
 * @param {Collection[]} collections
 * @param {string} key
 * @param {AbortSignal} [signal]
 * @returns {Promise<L.LatLngBounds | undefined>} around its objects, else around its fences
 */
export async function extentOf(collections, key, signal) {
  const bbox = collections.find((collection) => collection.key === key)?.bbox;
  if (bbox) return L.latLngBounds([bbox[1], bbox[0]], [bbox[3], bbox[2]]);
  if (!key) return undefined;
  /** @type {{features: FenceFeature[]}} */
  const { features } = await request(route`collections/${key}/map/fences`, { signal });
  const bounds = L.latLngBounds([]);
  for (const fence of features) {
    const radius = fence.properties.radius_m ?? 0;
    bounds.extend(placeOf(fence)?.toBounds(2 * radius) ?? L.geoJSON(fence).getBounds());
  }
  return bounds.isValid() ? bounds : undefined;
}
