// The panel that describes the selected object or fence.

import { address } from "../address.js";
import { byId, el, facts, render } from "../dom.js";
import { number, position } from "../format.js";

/** @import { Child } from "../dom.js" */

/**
 * @param {GeoJSON.GeoJSON | null | undefined} shape
 * @returns {L.LatLng | undefined} its place, if it is a point
 */
export function placeOf(shape) {
  if (shape?.type === "Feature") return placeOf(shape.geometry);
  const [lng, lat] = shape?.type === "Point" ? shape.coordinates : [];
  return lat === undefined || lng === undefined ? undefined : L.latLng(lat, lng);
}

/**
 * @param {string} name
 * @param {string} kind
 * @param {() => void} onClose
 * @param {...Child} body
 */
function show(name, kind, onClose, ...body) {
  const close = el("button.small", { onclick: onClose }, "Close");
  const panel = byId("details");
  render(panel, el("div.heading", {}, el("h2", {}, name), el("span.badge", {}, kind), close), ...body);
  panel.hidden = false;
}

/**
 * @param {ObjectFeature} object
 * @param {boolean} current whether the latest survey had it
 * @param {() => void} onClose
 */
export function showObject(object, current, onClose) {
  const place = placeOf(object);
  /** @type {[string, string][]} */
  const fields = Object.entries(object.properties).map(([name, value]) => [name, typeof value === "string" && value ? value : JSON.stringify(value)]);
  show(
    object.id,
    object.geometry.type,
    onClose,
    facts([["Position", place && position(place)], ...fields]),
    fields.length === 0 && el("p.muted", {}, "It has no fields."),
    !current && el("p.muted", {}, "As last seen. It is not on the map now."),
  );
}

/**
 * @param {FenceFeature} fence
 * @param {() => void} onClose
 * @param {(() => void) | undefined} onDelete
 */
export function showFence({ properties: { fence, kind, zone, radius_m } }, onClose, onDelete) {
  show(
    zone ?? fence,
    zone === undefined ? kind : "zone",
    onClose,
    facts([[`Of the ${kind}`, zone !== undefined && fence], ["Radius", radius_m !== undefined && `${number(radius_m)} m`]]),
    el(
      "div.actions",
      {},
      kind === "hook" && el("a", { href: address("queue", fence) }, "See its deliveries"),
      onDelete && el("button.small", { onclick: onDelete }, `Delete ${zone === undefined ? kind : "zone"}`),
    ),
  );
}

/** Hides the panel. */
export function hideDetails() {
  byId("details").hidden = true;
}
