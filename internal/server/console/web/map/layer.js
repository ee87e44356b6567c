import { request, route } from "../api.js";
import { byId } from "../dom.js";
import { plural, reason } from "../format.js";
import { Poller } from "../poller.js";
import { gridOver } from "./grid.js";

/** @import { Density } from "./grid.js" */

const limit = 2000; // the most features that are drawn singly

/**
 * The objects or the fences of a collection, as far as they are in view, kept fresh by asking again.
 * @template F
 */
export class Layer {
  /** @type {Density | undefined} the counts of those that are too many to draw */
  density;
  /** Why the last survey failed; empty if it did not. */
  trouble = "";

  #map;
  #noun;
  #onChange;
  #poller;
  #toggle;
  #key = "";

  /**
   * @param {L.Map} map
   * @param {"object" | "fence"} noun
   * @param {number} interval between surveys, in ms
   * @param {(features?: F[]) => void} onChange gets no features after a failure
   */
  constructor(map, noun, interval, onChange) {
    this.#map = map;
    this.#noun = noun;
    this.#onChange = onChange;
    this.#poller = new Poller(interval, (signal) => this.#survey(signal), (error) => {
      this.trouble = reason(error);
      onChange();
    });
    this.#toggle = byId(`show-${noun}s`, HTMLInputElement);
    this.#toggle.onchange = () => this.follow(this.#key);
    map.on("moveend", () => this.refresh());
  }

  /** @param {string} key a collection; empty to stop */
  follow(key) {
    this.#key = key;
    this.#poller.stop();
    this.#show([], undefined, `${this.#noun}s`);
    this.refresh();
  }

  /** @returns {boolean} whether the user wants it on the map */
  get wanted() {
    return this.#toggle.checked;
  }

  /** Surveys the view now. */
  refresh() {
    if (this.#key && this.wanted) this.#poller.restart();
  }

  /** @param {AbortSignal} signal */
  async #survey(signal) {
    const grid = gridOver(this.#map);
    if (!grid) return;
    const { west, south, east, north, columns, rows } = grid;
    /** @type {Survey<F>} */
    const { features, cells, count } = await request(route`collections/${this.#key}/map/${this.#noun}s`, {
      query: { bbox: [west, south, east, north].join(), columns, rows, limit },
      signal,
    });
    this.#show(features, cells && { grid, cells }, `${plural(count, this.#noun)} in view`);
  }

  /**
   * @param {F[]} features
   * @param {Density | undefined} density
   * @param {string} caption
   */
  #show(features, density, caption) {
    this.density = density;
    this.trouble = "";
    byId(`${this.#noun}s-count`).textContent = caption;
    this.#onChange(features);
  }
}
