import { perform } from "../action.js";
import { address } from "../address.js";
import { byId, render } from "../dom.js";
import { reason } from "../format.js";
import { attempt } from "../notice.js";
import { Poller } from "../poller.js";
import { session, watchSession } from "../session.js";
import { attachBaseMap, credit } from "./basemap.js";
import { fenceExtent, likeliest, listCollections, objectExtent, showCollections, showFirstCommand } from "./collections.js";
import { Drawing } from "./drawing.js";
import { Feed } from "./feed.js";
import { findByName, findObject } from "./find.js";
import { closeHookForm, openHookForm } from "./hookform.js";
import { Past } from "./past.js";
import { attachReadout } from "./readout.js";
import { Scene } from "./scene.js";
import { Selection } from "./selection.js";
import { Track } from "./track.js";

/** @import { Pick } from "./selection.js" */

const closestFit = 15; // the zoom beyond which fitting does not go
const regionFit = 8; // a zoom at which the base map has coasts and cities around a point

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
  else attachBaseMap(map);
  render(byId("attribution"), tiles ? tiles.attribution : credit);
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
  #selection;
  #loneFit; // the zoom at which a collection opens if one point is all there is to see
  #key = "";
  #fitted = ""; // the collection that the view was last fitted to
  #collections = new Poller(3000, (signal) => this.#loadCollections(signal), (error) => render(byId("map-note"), reason(error)));

  /** @param {Status} status */
  constructor({ tiles, resp }) {
    const map = (this.#map = createMap(tiles));
    this.#loneFit = tiles ? closestFit : regionFit;
    const track = new Track(map, () => this.#scene.redraw());
    // The view stays on the fence, where the visit was, though the visitor may now be far away.
    const past = new Past(track, async (id) => this.#selection.offer(this.#key, [await findObject(this.#key, id)]));
    this.#scene = new Scene(map, (frame, labels) => {
      track.paint(frame, labels);
      this.#drawing.paint(frame, labels);
    });
    this.#drawing = new Drawing(map, () => this.#scene.redraw(), (drawn) => openHookForm(drawn, this.#key, (key) => this.#created(key)));
    this.#feed = new Feed((event) => this.#scene.ripple(event), (id) => attempt(() => this.#visit(id)));
    this.#selection = new Selection(
      (pick) => {
        this.#scene.highlight(pick);
        past.follow(this.#key, pick);
      },
      () => {
        this.#scene.refreshFences();
        map.getContainer().focus();
      },
    );

    map.on("click", ({ latlng, containerPoint }) => this.#press(latlng, containerPoint));
    map.getContainer().addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      this.#press(map.getCenter(), map.getSize().divideBy(2));
    });
    byId("fit").onclick = () => perform("fit", () => this.#fitAll());
    byId("find").onsubmit = (event) => {
      event.preventDefault();
      perform("find", () => this.#find(byId("find-id", HTMLInputElement).value));
    };
    showFirstCommand(resp);
    watchSession(() => this.#applyRole());
    this.#applyRole();
  }

  /** @param {string} key a collection; empty for the last one shown, or else the likeliest */
  show(key) {
    this.#map.invalidateSize();
    this.#follow(key || this.#key);
    this.#collections.restart();
  }

  /** Stops asking the server for all but events, which would otherwise be missed. */
  hide() {
    this.#collections.stop();
    this.#scene.follow("");
    this.#selection.offer(this.#key, []);
  }

  /** @param {string} key */
  #follow(key) {
    this.#key = key;
    history.replaceState(null, "", address("map", key));
    this.#selection.offer(key, []);
    this.#scene.follow(key);
    this.#feed.follow(key);
  }

  /** @param {AbortSignal} signal */
  async #loadCollections(signal) {
    const collections = await listCollections(signal);
    const key = this.#key || likeliest(collections);
    if (key !== this.#key) this.#follow(key);
    showCollections(collections, this.#key);
    if (this.#fitted !== key) await this.#openView(objectExtent(collections, key), signal);
  }

  /**
   * The view opens on the objects, if there are any, since one far-flung fence would shrink them to a speck.
   * @param {L.LatLngBounds | undefined} objects
   * @param {AbortSignal} signal
   */
  async #openView(objects, signal) {
    const spread = objects && !objects.getSouthWest().equals(objects.getNorthEast());
    const fences = spread ? undefined : await fenceExtent(this.#key, signal);
    this.#fit(objects ?? fences, spread || fences ? closestFit : this.#loneFit);
  }

  /** Offers drawing only while the role allows it. */
  #applyRole() {
    byId("draw").hidden = !session.canWrite;
    if (session.canWrite) return;
    closeHookForm();
    this.#drawing.stop();
  }

  /** Brings into view all of the layers that are switched on. */
  async #fitAll() {
    const { objects, fences } = this.#scene.layers;
    const extents = [objects && objectExtent(await listCollections(), this.#key), fences && (await fenceExtent(this.#key))];
    const bounds = L.latLngBounds([]);
    for (const extent of extents) {
      if (extent) bounds.extend(extent);
    }
    this.#fit(bounds);
  }

  /**
   * @param {L.LatLngBounds | undefined} bounds
   * @param {number} maxZoom
   */
  #fit(bounds, maxZoom = closestFit) {
    if (!bounds?.isValid()) return;
    this.#fitted = this.#key;
    const padding = this.#map.getSize().multiplyBy(0.12);
    this.#map.fitBounds(bounds, { padding, maxZoom, animate: false });
  }

  /**
   * @param {L.LatLng} place
   * @param {L.Point} pixel
   */
  #press(place, pixel) {
    if (this.#drawing.active) this.#drawing.add(place);
    else this.#selection.offer(this.#key, this.#scene.pick(pixel));
  }

  /** @param {string} name of an object, a fence or a zone */
  async #find(name) {
    const picks = await findByName(this.#key, name);
    if (picks.length === 0) throw new Error(`There is no object, fence or zone “${name}” on this collection's map.`);
    this.#reveal(picks);
  }

  /** @param {string} id of an object that an event names, which may since have gone */
  async #visit(id) {
    this.#reveal([await findObject(this.#key, id)]);
  }

  /** @param {Pick[]} picks to offer, and bring into view */
  #reveal(picks) {
    this.#selection.offer(this.#key, picks);
    const bounds = this.#scene.boundsOf(picks);
    if (picks.some(({ fence }) => fence)) this.#fit(bounds);
    else if (bounds.isValid()) this.#map.fitBounds(bounds, { maxZoom: this.#scene.aggregated ? 18 : this.#map.getZoom() });
  }

  /** @param {string} key the collection of a new hook */
  #created(key) {
    this.#drawing.stop();
    if (key === this.#key) this.#scene.refreshFences();
    else location.assign(address("map", key));
  }
}
