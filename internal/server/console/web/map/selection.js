import { actionButton } from "../action.js";
import { address } from "../address.js";
import { hasStatus, parseExact, request, route } from "../api.js";
import { byId, el, render } from "../dom.js";
import { reason } from "../format.js";
import { Poller } from "../poller.js";
import { session, watchSession } from "../session.js";
import { describeFence, describeObject, parseDefinition, parseObject } from "./details.js";

/** @import { Child } from "../dom.js" */

/** @typedef {{id: string, object?: ObjectFeature, fence?: undefined} | {fence: FenceFeature, id?: undefined, object?: undefined}} Pick an object or a fence */

const mostChoices = 30;

/** @type {(pick: Pick) => string} */
const nameOf = ({ id, fence }) => (fence ? (fence.properties.zone ?? fence.properties.fence) : id);

/** @type {(fence: FenceFeature) => string} */
const kindOf = ({ properties: { kind, zone } }) => (zone === undefined ? kind : "zone");

/** @type {(fence: FenceFeature) => string} the route of a fence, or of its zone */
const pathOf = ({ properties: { kind, fence, zone } }) => (zone === undefined ? route`${kind}s/${fence}` : route`${kind}s/${fence}/zones/${zone}`);

/**
 * @param {FenceFeature} fence
 * @param {AbortSignal} signal
 * @returns {Promise<FenceDefinition>} without its area, and with no zone but this one
 */
export async function loadFence(fence, signal) {
  const { kind, fence: name, zone, revision } = fence.properties;
  /** @type {FenceDefinition} */
  const definition = await request(route`${kind}s/${name}`, { query: { revision, omit: "shapes" }, parse: parseDefinition, signal });
  if (zone !== undefined) definition.geofence.zones = { type: "FeatureCollection", features: [await request(pathOf(fence), { parse: parseExact, signal })] };
  return definition;
}

/** The panel of the selected object or fence. It asks the server for that one, so it does not depend on what the map shows. */
export class Selection {
  #key = "";
  /** @type {Pick[]} */
  #choices = [];
  /** @type {Pick | undefined} */
  #pick;
  /** @type {{object?: ObjectFeature, definition?: FenceDefinition}} what the server last said of it */
  #known = {};
  #doubt = ""; // why that may no longer be so
  #onChange;
  #onClose;
  #poller = new Poller(1000, (signal) => this.#load(signal), (error) => this.#fail(error));

  /**
   * @param {(pick: Pick | undefined) => void} onChange
   * @param {() => void} onClose called when the user has closed the panel, or deleted its fence
   */
  constructor(onChange, onClose) {
    this.#onChange = onChange;
    this.#onClose = onClose;
    watchSession(() => this.#render());
  }

  /**
   * Selects the first of some things, and offers the others.
   * @param {string} key their collection
   * @param {Pick[]} choices none to close the panel
   */
  offer(key, choices) {
    [this.#key, this.#choices] = [key, choices];
    this.#choose(choices[0]);
  }

  /** @param {Pick | undefined} pick */
  #choose(pick) {
    [this.#pick, this.#known, this.#doubt] = [pick, {}, ""];
    if (pick) this.#poller.restart();
    else this.#poller.stop();
    this.#render();
    this.#onChange(pick);
  }

  /** Deselects, at the user's wish. */
  #close() {
    this.offer(this.#key, []);
    this.#onClose();
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const { id = "", fence } = this.#pick ?? {};
    this.#known = fence
      ? { definition: await loadFence(fence, signal) }
      : { object: await request(route`collections/${this.#key}/objects/${id}`, { parse: parseObject, signal }) };
    this.#doubt = "";
    this.#render();
  }

  /** @param {unknown} error */
  #fail(error) {
    // These cannot be put in a URL: a browser resolves the dots, and the server has replaced bytes that are not UTF-8.
    if (this.#pick?.object && /^\.\.?$|\uFFFD/.test(this.#pick.id)) {
      [this.#known, this.#doubt] = [{ object: this.#pick.object }, "As it was when selected. A browser cannot ask for this id."];
      this.#render();
      return;
    }
    const seen = this.#known.object || this.#known.definition ? "As last seen. " : "";
    if (hasStatus(error, 404)) this.#doubt = seen + (this.#pick?.fence ? "It has been deleted." : "It is no longer in the collection.");
    else if (hasStatus(error, 409)) this.#doubt = `${seen}It has been replaced by another of the same name.`;
    else this.#doubt = seen + reason(error);
    this.#render();
  }

  /** Shows the panel as it should now be. */
  #render() {
    const pick = this.#pick;
    byId("details").hidden = !pick;
    if (!pick) return;
    const { object, definition } = this.#known;
    const kind = pick.fence ? kindOf(pick.fence) : ((object ?? pick.object)?.geometry?.type ?? "object");
    render(
      byId("selected"),
      el("div.heading", {}, el("h2", {}, nameOf(pick)), el("span.badge", {}, kind), el("button.small", { onclick: () => this.#close() }, "Close")),
      this.#choices.length > 1 && this.#chooser(),
      el("p.warning", { role: "status" }, this.#doubt),
      ...(object ? describeObject(object) : []),
      ...(pick.fence && definition ? [describeFence(pick.fence, definition), !this.#doubt && this.#actions(pick.fence, definition)] : []),
    );
  }

  /** @returns {HTMLElement} */
  #chooser() {
    /** @type {(pick: Pick) => HTMLElement} */
    const button = (pick) => {
      const of = pick.fence?.properties.zone === undefined ? "" : `${pick.fence.properties.fence} › `;
      return el("button.small", { "aria-pressed": String(pick === this.#pick), onclick: () => this.#choose(pick) }, of + nameOf(pick));
    };
    const more = this.#choices.length - mostChoices;
    return el(
      "div.choices",
      { role: "group", "aria-label": "All that are here" },
      ...this.#choices.slice(0, mostChoices).map(button),
      more > 0 && el("span.muted", {}, `and ${more} more`),
    );
  }

  /**
   * @param {FenceFeature} fence
   * @param {FenceDefinition} definition
   * @returns {Child}
   */
  #actions(fence, { geofence }) {
    const { kind, fence: name } = fence.properties;
    // A zone that lives in a collection is deleted there.
    const deletable = session.canWrite && !geofence.zones_from;
    return el(
      "div.actions",
      {},
      kind === "hook" && el("a", { href: address("queue", name) }, "See its deliveries"),
      deletable && actionButton({ label: `Delete ${kindOf(fence)}`, subject: nameOf({ fence }), action: () => this.#remove(fence) }),
    );
  }

  /**
   * @param {FenceFeature} feature
   * @returns {Promise<string | void>}
   */
  async #remove(feature) {
    const { fence, kind, zone, revision } = feature.properties;
    const what = zone === undefined ? `the ${kind} “${fence}”` : `the zone “${zone}” of “${fence}”`;
    if (!confirm(`Delete ${what}?`)) return undefined;
    await request(pathOf(feature), { method: "DELETE", query: { revision } }).catch((error) => {
      throw hasStatus(error, 409) ? new Error(`Nothing was deleted: ${reason(error)}.`) : error;
    });
    if (this.#pick?.fence === feature) this.#close();
    return `Deleted ${what}.`;
  }
}
