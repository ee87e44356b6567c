import { hasStatus, request, route } from "../api.js";

/** @import { Pick } from "./selection.js" */

/**
 * @param {string} key a collection
 * @param {string} id
 * @returns {Promise<Pick>} with no object if there is none now
 */
export async function findObject(key, id) {
  try {
    return { id, object: await request(route`collections/${key}/objects/${id}`) };
  } catch (error) {
    if (hasStatus(error, 404)) return { id };
    throw error;
  }
}

/**
 * @param {string} key a collection
 * @param {string} name as it was typed or pasted
 * @returns {Promise<Pick[]>} the object, zones and fence that have the name; else an object of which only a track is left
 */
export async function findByName(key, name) {
  if (!key) return [];
  /** @type {[Pick, Survey<FenceFeature>]} */
  const [found, { features }] = await Promise.all([findObject(key, name), request(route`collections/${key}/map/fences/${name}`)]);
  const picks = [...(found.object ? [found] : []), ...features.map((fence) => ({ fence }))];
  if (picks.length > 0) return picks;
  const trimmed = name.trim();
  if (trimmed && trimmed !== name) return findByName(key, trimmed);
  return request(route`collections/${key}/objects/${name}/track`, { query: { limit: 1 } }).then(() => [found], () => []);
}
