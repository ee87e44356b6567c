// The page's state is in the fragment of its address, so that it can be bookmarked: #map/fleet, #queue/depot.

/**
 * @param {"map" | "queue"} page
 * @param {string} name a collection or a hook; empty for none
 * @returns {string}
 */
export function address(page, name) {
  return name ? `#${page}/${encodeURIComponent(name)}` : `#${page}`;
}

/** @returns {{page: "map" | "queue", name: string}} */
export function currentAddress() {
  const [first, name = ""] = location.hash.slice(1).split("/");
  const page = first === "queue" ? "queue" : "map";
  try {
    return { page, name: decodeURIComponent(name) };
  } catch {
    return { page, name }; // typed by hand, with a bare %
  }
}
