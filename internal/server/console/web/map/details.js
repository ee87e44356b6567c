// What the panel says of an object or a fence.

import { address } from "../address.js";
import { el, facts } from "../dom.js";
import { ago, dateTime, distance, number, position } from "../format.js";
import { placeOf } from "./geometry.js";

/** @import { Child } from "../dom.js" */

/**
 * Reads an object so that its fields' numbers keep every digit: a SIM's has 20, and JavaScript's own hold 15.
 * @param {string} text
 * @returns {ObjectFeature}
 */
export function parseObject(text) {
  const exact = JSON.parse(text, (_, value, context) => (typeof value === "number" && context?.source ? (JSON.rawJSON?.(context.source) ?? value) : value));
  return { ...JSON.parse(text), properties: /** @type {ObjectFeature} */ (exact).properties };
}

/**
 * @param {ObjectFeature} object from parseObject
 * @returns {Child[]}
 */
export function describeObject(object) {
  const { at, properties } = object;
  const place = placeOf(object);
  /** @type {[string, string][]} */
  const fields = Object.entries(properties).map(([name, value]) => [name, typeof value === "string" && value ? value : JSON.stringify(value)]);
  const reported = at && `${dateTime(at)} (${Date.parse(at) > Date.now() + 60_000 ? "in the future" : ago(at)})`;
  return [facts([["Position", place && position(place)], ["Device time", reported], ...fields]), fields.length === 0 && el("p.muted", {}, "It has no fields.")];
}

/**
 * @param {Condition} condition
 * @returns {string}
 */
function describeCondition({ field, min, max, op, value, in: choices, expression, script }) {
  if (choices) return `${field} is one of ${choices.join(", ")}`;
  return expression ?? script ?? (op ? `${field} ${op} ${value}` : `${field} from ${min} to ${max}`);
}

/** @type {(meters: number | undefined, field: string | undefined, whose: string) => Child} */
const metersOrField = (meters, field, whose) => (field ? `${whose} “${field}”` : meters !== undefined && distance(meters));

/** @type {(seconds: number | undefined) => Child} */
const after = (seconds) => seconds !== undefined && `after ${number(seconds)} s`;

/**
 * @param {FenceFeature} feature
 * @param {FenceDefinition} definition
 * @returns {HTMLElement}
 */
export function describeFence({ properties: { fence, kind, zone, radius_m, buffer_m } }, { endpoint, failover, expires_at, geofence: g }) {
  const grown = buffer_m === undefined && (g.buffer_m || g.buffer_property);
  return facts([
    [`Of the ${kind}`, zone !== undefined && fence],
    ["Zones from", g.zones_from && el("a", { href: address("map", g.zones_from) }, g.zones_from)],
    ["Endpoint", endpoint],
    ["Failover", failover?.join(", ")],
    ["Detects", g.detect?.join(", ") ?? "every kind of event"],
    ["Objects", g.mode === "within" && "wholly within it"],
    ["Ids", g.match?.join(", ")],
    ["Where", g.where?.map(describeCondition).join("; ")],
    ["Radius", radius_m !== undefined && distance(radius_m) + (grown ? ", with its buffer" : "")],
    ["Buffer", metersOrField(buffer_m ?? g.buffer_m, g.buffer_property, `${buffer_m === undefined ? "" : `${distance(buffer_m)}, `}the zone's`)],
    ["Margin", metersOrField(g.margin_m, g.margin_field, "the object's")],
    ["Dwell", after(g.dwell_s)],
    ["Silent", after(g.silent_s)],
    ["Expires", expires_at && dateTime(expires_at)],
  ]);
}
