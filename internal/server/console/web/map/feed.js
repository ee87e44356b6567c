import { openStream, route } from "../api.js";
import { byId, el, render } from "../dom.js";
import { clock, duration, plural } from "../format.js";
import { Poller } from "../poller.js";
import { session, watchSession } from "../session.js";

/** @import { Color } from "./palette.js" */

const mostRows = 100;
const changes = "enter,exit,cross,dwell,roam,silent,back";

/** @type {Record<string, Color>} */
const tones = { enter: "good", exit: "warn", cross: "violet", dwell: "info", roam: "info", silent: "bad", back: "good", del: "bad", drop: "bad" };

/** @type {(event: FenceEvent) => Color} */
export const toneOf = (event) => tones[event.detect ?? event.command] ?? "muted";

/** The latest events of a collection's hooks and channels. */
export class Feed {
  #onEvent;
  #onPick;
  #key = "";
  #list = byId("feed");
  #all = byId("feed-all", HTMLInputElement);
  #hold = byId("feed-hold");
  #poller = new Poller(300, (signal) => this.#listen(signal), () => this.#lose("the server could not be reached"));
  #listening = false;
  /** @type {{since: number, why: string} | undefined} the spell without a stream that is under way */
  #gap;
  /** @type {HTMLElement[]} newest first */
  #rows = [];
  #due = false;
  #since = 0; // when it first listened to this collection; 0 until then

  /**
   * @param {(event: FenceEvent) => void} onEvent
   * @param {(id: string) => void} onPick
   */
  constructor(onEvent, onPick) {
    this.#onEvent = onEvent;
    this.#onPick = onPick;
    this.#all.onchange = () => this.#reconnect("the filter changed");
    document.addEventListener("visibilitychange", () => this.#reconnect("the tab was hidden"));
    watchSession(() => this.#showState());
    this.#showRows();
    this.#hold.onclick = () => {
      this.#hold.ariaPressed = String(this.#hold.ariaPressed !== "true");
      this.#showRows();
    };
  }

  /** @param {string} key a collection. The list is kept if it is the same one. */
  follow(key) {
    if (key === this.#key) return;
    this.#key = key;
    [this.#rows, this.#since, this.#listening, this.#gap] = [[], 0, false, undefined];
    this.#hold.ariaPressed = "false";
    this.#showRows();
    this.#reconnect("the tab was hidden");
  }

  /**
   * A hidden tab gives up its stream, since a browser has only six connections to a server for all its tabs.
   * @param {string} why events may be missed
   */
  #reconnect(why) {
    if (document.hidden) this.#gap ??= { since: Date.now(), why };
    this.#lose(why);
    if (this.#key && !document.hidden) this.#poller.restart();
    else this.#poller.stop();
  }

  /** @param {string} why the stream has ended */
  #lose(why) {
    if (this.#listening) this.#gap ??= { since: Date.now(), why };
    this.#listening = false;
    this.#showState();
  }

  /** @param {AbortSignal} signal */
  async #listen(signal) {
    /** @type {AsyncGenerator<FenceEvent | {skipped: number}>} */
    const events = await openStream(route`collections/${this.#key}/events`, { query: { detect: this.#all.checked ? "" : changes }, signal });
    if (this.#gap) {
      const { since, why } = this.#gap;
      this.#add(el("li.gap", {}, `Any events from ${clock(since)} to ${clock(Date.now())} are missing: ${why}.`));
    }
    [this.#listening, this.#gap] = [true, undefined];
    this.#since ||= Date.now();
    this.#showRows();
    this.#showState();
    for await (const event of events) {
      if ("skipped" in event) {
        this.#add(el("li.gap", {}, `${plural(event.skipped, "event")} too fast to show`));
      } else {
        this.#add(this.#row(event));
        this.#onEvent(event);
      }
    }
    this.#lose("the server closed the stream");
  }

  /**
   * @param {FenceEvent} event
   * @returns {HTMLElement}
   */
  #row(event) {
    const { id, hook, zone, time } = event;
    const lasted = event.duration !== undefined && event.detect !== "enter" ? `, after ${duration(1000 * event.duration)}` : "";
    const button = el(
      "button",
      { onclick: () => id !== undefined && this.#onPick(id) },
      el(`span.badge.${toneOf(event)}`, {}, event.expired ? "expired" : (event.detect ?? event.command)),
      el("b", {}, id ?? "whole collection"),
      el("time", {}, clock(time)),
      el("small", {}, (zone ? `${hook} › ${zone.id}` : hook) + lasted),
    );
    return el("li", {}, button);
  }

  /** @param {HTMLElement} row */
  #add(row) {
    this.#rows = [row, ...this.#rows.slice(0, mostRows - 1)];
    if (this.#due) return;
    this.#due = true;
    setTimeout(() => {
      this.#due = false;
      this.#showRows();
    }, 150);
  }

  /** Adds the new rows and drops the old, without touching the rest, one of which may have the focus. */
  #showRows() {
    if (this.#hold.ariaPressed === "true") return;
    const none = this.#since ? `No events since ${clock(this.#since)}, when this list began. ` : "";
    const rows = this.#rows.length > 0 ? this.#rows : [el("li.empty", {}, `${none}Events appear here as objects enter and leave fences.`)];
    for (const old of [...this.#list.children]) {
      if (!rows.some((row) => row === old)) old.remove();
    }
    this.#list.prepend(...rows.filter((row) => !row.isConnected));
  }

  /** An open stream alone is no sign of life: that of a stopped server stays open too. */
  #showState() {
    const live = this.#listening && session.reachable;
    const troubled = !session.reachable || this.#gap;
    const state = byId("feed-state");
    state.className = `state ${live ? "good" : troubled ? "warn" : ""}`;
    render(state, this.#key && (live ? "Live" : troubled ? "Reconnecting" : "Connecting"));
  }
}
