// What the panel says of an object or a fence.

import { address } from "../address.js";
import { parseExact } from "../api.js";
import { el, facts } from "../dom.js";
import { ago, dateTime, distance, number, position } from "../format.js";
import { placeOf } from "./geometry.js";

/** @import { Child } from "../dom.js" */

/** @type {(text: string) => ObjectFeature} with its fields exact */
export const parseObject = (text) => ({ ...JSON.parse(text), properties: /** @type {ObjectFeature} */ (parseExact(text)).properties });

/**
 * @param {string} text
 * @returns {FenceDefinition} with its conditions exact
 */
export function parseDefinition(text) {
  const definition = JSON.parse(text);
  definition.geofence.where = /** @type {FenceDefinition} */ (parseExact(text)).geofence.where;
  return definition;
}

/** @type {(value: unknown) => string} */
const spell = (value) => (typeof value === "string" && value ? value : JSON.stringify(value));

/** @type {(properties: GeoJSON.GeoJsonProperties | undefined) => [string, string][]} */
const listed = (properties) => Object.entries(properties ?? {}).map(([name, value]) => [name, spell(value)]);

/**
 * @param {ObjectFeature} object from parseObject
 * @returns {Child[]}
 */
export function describeObject(object) {
  const { at, text, geometry, properties } = object;
  const place = placeOf(object);
  const fields = listed(properties);
  const reported = at && `${dateTime(at)} (${Date.parse(at) > Date.now() + 60_000 ? "in the future" : ago(at)})`;
  const height = geometry?.type === "Point" ? geometry.coordinates[2]?.toString() : undefined;
  return [
    facts([["Position", place && position(place)], ["Height", height], ["Text", text], ["Device time", reported], ...fields]),
    fields.length === 0 && el("p.muted", {}, "It has no fields."),
  ];
}

/**
 * @param {Condition} condition
 * @returns {string}
 */
function describeCondition({ field, min, max, op, value, in: choices, expression, script }) {
  if (choices) return `${field} is one of ${choices.map(spell).join(", ")}`;
  return expression ?? script ?? (op ? `${field} ${op} ${spell(value)}` : `${field} from ${spell(min)} to ${spell(max)}`);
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
    ...listed(g.zones?.features[0]?.properties),
  ]);
}
