import { color } from "./palette.js";

/** @import { Labels } from "./labels.js" */
/** @import { Color } from "./palette.js" */
/** @import { Frame } from "./sheet.js" */

/** @typedef {{feature: ObjectFeature, from: L.LatLng, to: L.LatLng}} Dot */

const glideTime = 1000; // ms, about the time between surveys
const rippleTime = 1400;
const mostRipples = 40;
const mostLabels = 60;
const reach = 16; // pixels from a dot within which a click picks it

const calm = matchMedia("(prefers-reduced-motion: reduce)");

/** The objects that are points. Each glides to its new position, and ripples when it raises an event. */
export class Dots {
  /** @type {Map<string, Dot>} */
  #dots = new Map();
  #movedAt = -Infinity;
  /** @type {{place: L.LatLng, ink: Color, start: number}[]} */
  #ripples = [];

  /** @param {[ObjectFeature, L.LatLng][]} points all that are now in view */
  replace(points) {
    const now = performance.now();
    /** @type {Map<string, Dot>} */
    const dots = new Map();
    let moved = false;
    for (const [feature, to] of points) {
      const old = this.#dots.get(feature.id);
      const from = old && !calm.matches && Math.abs(old.to.lng - to.lng) < 180 ? this.#place(old, now) : to;
      moved ||= !from.equals(to);
      dots.set(feature.id, { feature, from, to });
    }
    this.#dots = dots;
    if (moved) this.#movedAt = now;
  }

  /**
   * @param {L.LatLng} place
   * @param {Color} ink
   */
  ripple(place, ink) {
    if (calm.matches) return;
    this.#ripples = [...this.#ripples.slice(1 - mostRipples), { place, ink, start: performance.now() }];
  }

  /**
   * @param {L.Map} map
   * @param {L.Point} pixel
   * @returns {ObjectFeature[]} those within reach, nearest first
   */
  at(map, pixel) {
    const now = performance.now();
    return [...this.#dots.values()]
      .map((dot) => ({ dot, away: map.latLngToContainerPoint(this.#place(dot, now)).distanceTo(pixel) }))
      .filter(({ away }) => away < reach)
      .sort((a, b) => a.away - b.away)
      .map(({ dot }) => dot.feature);
  }

  /**
   * @param {Dot} dot
   * @param {number} now
   * @returns {L.LatLng}
   */
  #place({ from, to }, now) {
    const done = (now - this.#movedAt) / glideTime;
    return done >= 1 ? to : L.latLng(from.lat + (to.lat - from.lat) * done, from.lng + (to.lng - from.lng) * done);
  }

  /**
   * @param {Frame} frame
   * @param {Labels} labels
   * @param {string | undefined} selected an id
   */
  paint(frame, labels, selected) {
    const { context, project, now } = frame;
    const radius = this.#dots.size > 400 ? 3 : 5;
    this.#paintRipples(frame);
    Object.assign(context, { fillStyle: color("object"), strokeStyle: color("surface"), lineWidth: 1.5 });
    for (const dot of this.#dots.values()) {
      circle(context, project(this.#place(dot, now)), radius);
      context.fill();
      if (radius > 3) context.stroke();
    }
    const chosen = selected === undefined ? undefined : this.#dots.get(selected);
    if (chosen) {
      const at = project(this.#place(chosen, now));
      Object.assign(context, { strokeStyle: color("text"), lineWidth: 2 });
      circle(context, at, radius + 4);
      context.stroke();
      labels.write(chosen.feature.id, at.subtract([0, 15]), "text");
    }
    if (this.#dots.size <= mostLabels) {
      const places = [...this.#dots].map(([id, dot]) => ({ id, at: project(this.#place(dot, now)) }));
      for (const { at } of places) labels.avoid(at, radius);
      for (const { id, at } of places) labels.write(id, at.subtract([0, 10]), "muted");
    }
    if (now < this.#movedAt + glideTime || this.#ripples.length > 0) frame.again();
  }

  /** @param {Frame} frame */
  #paintRipples({ context, project, now }) {
    this.#ripples = this.#ripples.filter(({ start }) => now < start + rippleTime);
    for (const { place, ink, start } of this.#ripples) {
      const done = (now - start) / rippleTime;
      Object.assign(context, { strokeStyle: color(ink), lineWidth: 2.5, globalAlpha: 1 - done });
      circle(context, project(place), 6 + 20 * Math.sqrt(done));
      context.stroke();
    }
    context.globalAlpha = 1;
  }
}

/**
 * Makes a circle the current path.
 * @param {CanvasRenderingContext2D} context
 * @param {L.Point} center
 * @param {number} radius
 */
export function circle(context, center, radius) {
  context.beginPath();
  context.arc(center.x, center.y, radius, 0, 2 * Math.PI);
}
