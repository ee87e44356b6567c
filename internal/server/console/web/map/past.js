import { actionButton } from "../action.js";
import { hasStatus, request, route } from "../api.js";
import { byId, el, render } from "../dom.js";
import { clock, dateTime, distance, duration, number, reason } from "../format.js";
import { attempt } from "../notice.js";
import { Poller } from "../poller.js";
import { loadFence } from "./selection.js";

/** @import { Child } from "../dom.js" */
/** @import { Pick } from "./selection.js" */
/** @import { Track } from "./track.js" */

/** @typedef {{from?: string, to?: string}} Period */

const mostFixes = 2000; // the server thins a longer track
const hour = 3_600_000; // ms

/** @type {(time: number) => string} as a datetime-local field has it */
const localTime = (time) => new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 16);

/** The part of the panel that reads the collection's history: an object's track, or who was in a fence. */
export class Past {
  #track;
  #onVisit;
  #key = "";
  /** @type {Pick | undefined} */
  #pick;
  #span = byId("period", HTMLSelectElement);
  #from = byId("period-from", HTMLInputElement);
  #to = byId("period-to", HTMLInputElement);
  #poller = new Poller(5000, (signal) => this.#load(signal), (error) => this.#fail(error));
  #reading = new AbortController(); // ends when the selection or the period changes

  /**
   * @param {Track} track
   * @param {(id: string) => Promise<void>} onVisit selects the visitor
   */
  constructor(track, onVisit) {
    this.#track = track;
    this.#onVisit = onVisit;
    this.#span.onchange = () => {
      byId("period-ends").hidden = Boolean(this.#span.value);
      if (!this.#span.value && !this.#from.value) [this.#from.value, this.#to.value] = [localTime(Date.now() - hour), localTime(Date.now())];
      this.#reload();
    };
    this.#from.onchange = this.#to.onchange = () => this.#reload();
  }

  /**
   * @param {string} key a collection
   * @param {Pick | undefined} pick
   */
  follow(key, pick) {
    [this.#key, this.#pick, this.#track.moment] = [key, pick, undefined];
    byId("past").hidden = true;
    render(byId("past-title"), pick?.fence ? "Who was here" : "Track");
    this.#reload();
  }

  /** Discards what is shown, which is of another selection or period. */
  #reload() {
    this.#reading.abort();
    this.#reading = new AbortController();
    this.#track.show();
    this.#say(el("p.muted", {}, "Loading…"));
    if (this.#pick) this.#poller.restart();
    else this.#poller.stop();
  }

  /** @returns {Period} */
  #period() {
    if (this.#span.value) return { from: new Date(Date.now() - Number(this.#span.value) * hour).toISOString() };
    /** @type {(field: HTMLInputElement, extra: number) => string | undefined} */
    const read = ({ value }, extra) => (value ? new Date(Date.parse(value) + extra).toISOString() : undefined);
    return { from: read(this.#from, 0), to: read(this.#to, 59_999) }; // the last minute is included whole
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const { id = "", fence } = this.#pick ?? {};
    /** @type {{retention_s: number}} */
    const { retention_s } = await request(route`collections/${this.#key}/history`, { signal });
    byId("past").hidden = retention_s === 0;
    if (retention_s === 0) {
      this.#track.show();
    } else if (fence) {
      this.#poller.stop(); // a replay can be costly, so only the user repeats it
      await this.#loadVisits(fence, this.#period(), [], "0");
    } else {
      await this.#loadTrack(id, signal);
    }
  }

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   */
  async #loadTrack(id, signal) {
    const { from = "", to = "" } = this.#period();
    /** @type {TrackFeature} */
    const track = await request(route`collections/${this.#key}/objects/${id}/track`, { query: { from, to, max_points: mostFixes }, signal });
    const { fixes, distance_m, times } = track.properties;
    const thinned = times.length < fixes ? ` ${number(times.length)} are drawn; a shorter period shows them all.` : "";
    this.#say(el("p.muted", {}, fixes === 0 ? "No fixes in this period." : `${number(fixes)} ${fixes === 1 ? "fix" : "fixes"}, ${distance(Math.round(distance_m))}.${thinned}`));
    this.#track.show(track);
  }

  /**
   * @param {FenceFeature} fence
   * @param {Period} period
   * @param {Visit[]} earlier those of the pages before
   * @param {string} cursor
   */
  async #loadVisits(fence, period, earlier, cursor) {
    const { signal } = this.#reading;
    const again = () => actionButton({ label: "Refresh", subject: "visits", action: () => this.#loadVisits(fence, this.#period(), [], "0") });
    try {
      // A zone is replayed alone, since its fence may have a million others.
      const { geofence } = await loadFence(fence, signal);
      const what = geofence.zones ? { geofence: { ...geofence, zones_from: undefined } } : { hook: fence.properties.fence };
      /** @type {{visits: Visit[], cursor: string}} */
      const page = await request(route`collections/${this.#key}/replay`, { method: "POST", body: { ...period, ...what, cursor }, signal });
      const visits = [...earlier, ...page.visits];
      const more = page.cursor !== "0" && actionButton({ label: "Show more", subject: "visits", action: () => this.#loadVisits(fence, period, visits, page.cursor) });
      const { match, where, dwell_s } = geofence;
      this.#say(
        visits.length === 0 ? el("p.muted", {}, "No visits in this period.") : el("ol.visits", {}, ...visits.map((visit) => this.#row(visit))),
        Boolean(match ?? where ?? dwell_s) && el("p.muted", {}, "Only visits that meet the rules above are listed."),
        el("div.actions", {}, el("span.muted", {}, `As of ${clock(Date.now())}`), more, again()),
      );
    } catch (error) {
      if (!signal.aborted) this.#fail(error, el("div.actions", {}, again()));
    }
  }

  /**
   * @param {Visit} visit
   * @returns {HTMLElement}
   */
  #row({ id, entered, left, duration: seconds, under_way }) {
    const open = async () => {
      await this.#onVisit(id);
      this.#track.moment = Date.parse(entered);
    };
    const sameDay = left && new Date(left).toDateString() === new Date(entered).toDateString();
    const until = left ? ` to ${sameDay ? clock(left) : dateTime(left)}` : ", and had not left";
    const lasted = ` ${duration(1000 * seconds)}${under_way ? ", from before this period" : ""}`;
    return el("li", {}, el("button.link", { onclick: () => attempt(open) }, id), lasted, el("small", {}, dateTime(entered) + until));
  }

  /**
   * @param {unknown} error
   * @param {Child} [retry] needed unless the poller tries again
   */
  #fail(error, retry) {
    this.#track.show();
    this.#say(hasStatus(error, 404) ? el("p.muted", {}, "Nothing is kept of it.") : el("p.error", {}, reason(error)), retry);
  }

  /** @param {...Child} result */
  #say(...result) {
    render(byId("past-result"), ...result);
  }
}
