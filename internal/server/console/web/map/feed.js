import { openStream, route } from "../api.js";
import { byId, el, render } from "../dom.js";
import { clock, plural } from "../format.js";
import { Poller } from "../poller.js";

/** @import { Color } from "./palette.js" */

const mostRows = 100;
const changes = "enter,exit,cross,dwell,roam";

/** @type {Record<string, Color>} */
const tones = { enter: "good", exit: "warn", cross: "violet", dwell: "info", roam: "info", del: "bad", drop: "bad" };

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
  #poller = new Poller(300, (signal) => this.#listen(signal), () => this.#showState("Reconnecting", "warn"));
  /** @type {HTMLElement[]} newest first */
  #rows = [];
  #due = false;

  /**
   * @param {(event: FenceEvent) => void} onEvent
   * @param {(id: string) => void} onPick
   */
  constructor(onEvent, onPick) {
    this.#onEvent = onEvent;
    this.#onPick = onPick;
    this.#all.onchange = () => this.#connect();
    document.addEventListener("visibilitychange", () => this.#connect());
    this.#hold.onclick = () => {
      this.#hold.ariaPressed = String(this.#hold.ariaPressed !== "true");
      this.#showRows();
    };
  }

  /** @param {string} key a collection; empty to stop */
  follow(key) {
    this.#key = key;
    this.#rows = [];
    this.#hold.ariaPressed = "false";
    this.#showRows();
    this.#showState(key && "Connecting", "");
    this.#connect();
  }

  /** A hidden tab gives up its stream, since a browser has only six connections to a server for all its tabs. */
  #connect() {
    if (this.#key && !document.hidden) this.#poller.restart();
    else this.#poller.stop();
  }

  /** @param {AbortSignal} signal */
  async #listen(signal) {
    /** @type {AsyncGenerator<FenceEvent | {skipped: number}>} */
    const events = await openStream(route`collections/${this.#key}/events`, { query: { detect: this.#all.checked ? "" : changes }, signal });
    this.#showState("Live", "good");
    for await (const event of events) {
      if ("skipped" in event) {
        this.#add(el("li.gap", {}, `${plural(event.skipped, "event")} too fast to show`));
      } else {
        this.#add(this.#row(event));
        this.#onEvent(event);
      }
    }
    this.#showState("Reconnecting", "warn");
  }

  /**
   * @param {FenceEvent} event
   * @returns {HTMLElement}
   */
  #row(event) {
    const { id, hook, zone, time } = event;
    const button = el(
      "button",
      { onclick: () => id !== undefined && this.#onPick(id) },
      el(`span.badge.${toneOf(event)}`, {}, event.expired ? "expired" : (event.detect ?? event.command)),
      el("b", {}, id ?? "whole collection"),
      el("time", {}, clock(time)),
      el("small", {}, zone ? `${hook} › ${zone.id}` : hook),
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
    const rows = this.#rows.length > 0 ? this.#rows : [el("li.empty", {}, "No events yet. They appear here as objects enter and leave fences.")];
    for (const old of [...this.#list.children]) {
      if (!rows.some((row) => row === old)) old.remove();
    }
    this.#list.prepend(...rows.filter((row) => !row.isConnected));
  }

  /**
   * @param {string} text
   * @param {string} tone
   */
  #showState(text, tone) {
    const state = byId("feed-state");
    state.className = `state ${tone}`;
    render(state, text);
  }
}
