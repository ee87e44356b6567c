import { address } from "../address.js";
import { ApiError, request, route } from "../api.js";
import { byId, render } from "../dom.js";
import { reason } from "../format.js";
import { attempt } from "../notice.js";
import { Poller } from "../poller.js";
import { extentOf, likeliest, listCollections, showCollections } from "./collections.js";
import { hideDetails, showFence, showObject } from "./details.js";
import { Drawing } from "./drawing.js";
import { Feed } from "./feed.js";
import { openHookForm } from "./hookform.js";
import { attachReadout } from "./readout.js";
import { Scene } from "./scene.js";

/** @import { Pick } from "./scene.js" */

const closestFit = 15; // the zoom at which a lone point is shown

/**
 * @param {Status["tiles"]} tiles
 * @returns {L.Map}
 */
function createMap(tiles) {
  // Leaflet's own controls write HTML, so the page has its own.
  const map = L.map("map", {
    zoomControl: false,
    attributionControl: false,
    preferCanvas: true,
    trackResize: false,
    minZoom: 1,
    maxZoom: 19,
    zoomSnap: tiles ? 1 : 0.25, // tiles blur between their own levels
  });
  map.setView([20, 0], 2);
  if (tiles) L.tileLayer(tiles.url, { noWrap: true, maxZoom: 19, bounds: [[-90, -180], [90, 180]] }).addTo(map);
  render(byId("attribution"), tiles?.attribution);
  byId("zoom-in").onclick = () => map.zoomIn();
  byId("zoom-out").onclick = () => map.zoomOut();
  new ResizeObserver(() => map.getContainer().clientWidth > 0 && map.invalidateSize()).observe(map.getContainer());
  attachReadout(map);
  return map;
}

/** The map of one collection, with its events. */
export class MapPage {
  #map;
  #scene;
  #drawing;
  #feed;
  #canWrite;
  #key = "";
  #fitted = ""; // the collection that the view was last fitted to
  /** @type {Pick} */
  #selection = {};
  #collections = new Poller(3000, (signal) => this.#loadCollections(signal), (error) => render(byId("map-note"), reason(error)));

  /** @param {Status} status */
  constructor({ tiles, user }) {
    const map = (this.#map = createMap(tiles));
    this.#canWrite = user.role !== "read";
    this.#scene = new Scene(map, Boolean(tiles), (objects) => this.#track(objects), (frame) => this.#drawing.paint(frame));
    this.#drawing = new Drawing(map, () => this.#scene.redraw(), (area) => openHookForm(area, this.#key, (key) => this.#created(key)));
    this.#feed = new Feed((event) => this.#scene.ripple(event), (id) => attempt(() => this.#find(id)));

    map.on("click", ({ latlng, containerPoint }) => this.#press(latlng, containerPoint));
    map.getContainer().addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      this.#press(map.getCenter(), map.getSize().divideBy(2));
    });
    byId("draw").hidden = !this.#canWrite;
    byId("fit").onclick = () => attempt(async () => this.#fit(await listCollections()));
    byId("find").onsubmit = (event) => {
      event.preventDefault();
      attempt(() => this.#find(byId("find-id", HTMLInputElement).value));
    };
  }

  /** @param {string} key a collection; empty for the last one shown, or else the likeliest */
  show(key) {
    this.#map.invalidateSize();
    this.#follow(key || this.#key);
    this.#collections.restart();
  }

  /** Stops asking the server for anything. */
  hide() {
    this.#collections.stop();
    this.#scene.follow("");
    this.#feed.follow("");
  }

  /** @param {string} key */
  #follow(key) {
    this.#key = key;
    history.replaceState(null, "", address("map", key));
    this.#select({});
    this.#scene.follow(key);
    this.#feed.follow(key);
  }

  /** @param {AbortSignal} signal */
  async #loadCollections(signal) {
    const collections = await listCollections(signal);
    const key = this.#key || likeliest(collections);
    if (key !== this.#key) this.#follow(key);
    showCollections(collections, this.#key);
    if (this.#fitted !== this.#key) await this.#fit(collections, signal);
  }

  /**
   * @param {Collection[]} collections
   * @param {AbortSignal} [signal]
   */
  async #fit(collections, signal) {
    const bounds = await extentOf(collections, this.#key, signal);
    if (!bounds) return;
    this.#fitted = this.#key;
    const padding = this.#map.getSize().multiplyBy(0.12);
    this.#map.fitBounds(bounds, { padding, maxZoom: closestFit, animate: false });
  }

  /**
   * @param {L.LatLng} place
   * @param {L.Point} pixel
   */
  #press(place, pixel) {
    const pick = this.#scene.pick(pixel);
    if (this.#drawing.active) this.#drawing.add(place);
    else this.#select(pick);
  }

  /** @param {Pick} pick */
  #select(pick) {
    const { object, fence } = (this.#selection = pick);
    const close = () => this.#deselect();
    if (object) showObject(object, true, close);
    else if (fence) showFence(fence, close, this.#canWrite ? () => attempt(() => this.#remove(fence)) : undefined);
    else hideDetails();
    this.#scene.selected = object?.id;
    this.#scene.redraw();
  }

  /** Closes the panel, and moves the focus off it. */
  #deselect() {
    this.#select({});
    this.#map.getContainer().focus();
  }

  /** @param {ObjectFeature[]} objects the latest survey, which may have news of the selected one */
  #track(objects) {
    const { object } = this.#selection;
    if (!object) return;
    const fresh = objects.find(({ id }) => id === object.id);
    this.#selection = { object: fresh ?? object };
    showObject(fresh ?? object, Boolean(fresh), () => this.#deselect());
  }

  /** @param {string} id of the object to select and bring into view */
  async #find(id) {
    /** @type {ObjectFeature} */
    const object = await request(route`collections/${this.#key}/objects/${id}`).catch((error) => {
      throw error instanceof ApiError && error.status === 404 ? new Error(`There is no object “${id}” in this collection.`) : error;
    });
    const bounds = L.geoJSON(object).getBounds();
    if (!bounds.isValid()) throw new Error(`The object “${id}” has no position.`);
    this.#select({ object });
    this.#map.fitBounds(bounds, { maxZoom: this.#scene.aggregated ? 18 : this.#map.getZoom() });
  }

  /** @param {string} key the collection of a new hook */
  #created(key) {
    this.#drawing.stop();
    if (key === this.#key) this.#scene.refreshFences();
    else location.assign(address("map", key));
  }

  /**
   * @param {FenceFeature} feature
   * @returns {Promise<string | void>}
   */
  async #remove({ properties: { fence, kind, zone } }) {
    const what = zone === undefined ? `the ${kind} “${fence}”` : `the zone “${zone}” of “${fence}”`;
    if (!confirm(`Delete ${what}?`)) return undefined;
    await request(zone === undefined ? route`${kind}s/${fence}` : route`${kind}s/${fence}/zones/${zone}`, { method: "DELETE" });
    this.#deselect();
    this.#scene.refreshFences();
    return `Deleted ${what}.`;
  }
}
