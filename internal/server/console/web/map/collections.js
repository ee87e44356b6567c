import { address } from "../address.js";
import { request, route } from "../api.js";
import { byId, el, render } from "../dom.js";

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

/** @type {(box: Box | undefined) => L.LatLngBounds | undefined} */
const boundsOf = (box) => box && L.latLngBounds([box[1], box[0]], [box[3], box[2]]);

/**
 * @param {Collection[]} collections
 * @param {string} key
 * @returns {L.LatLngBounds | undefined} around its objects
 */
export function objectExtent(collections, key) {
  return boundsOf(collections.find((collection) => collection.key === key)?.bbox);
}

/**
 * @param {string} key
 * @param {AbortSignal} [signal]
 * @returns {Promise<L.LatLngBounds | undefined>} around its fences
 */
export async function fenceExtent(key, signal) {
  if (!key) return undefined;
  /** @type {Survey<FenceFeature>} */
  const { bbox } = await request(route`collections/${key}/map/fences`, { query: { limit: 1, columns: 1, rows: 1 }, signal });
  return boundsOf(bbox);
}

/**
 * Says how to send a first position to this very server.
 * @param {Status["resp"]} resp
 */
export function showFirstCommand({ port, tls }) {
  const host = location.hostname.replace(/^\[|\]$/g, "");
  const options = [host !== "127.0.0.1" && host !== "localhost" && `-h ${host}`, `-p ${port}`, tls && "--tls"].filter(Boolean);
  render(byId("first-command"), `redis-cli ${options.join(" ")} SET fleet truck1 POINT 52.37 4.89`);
}
