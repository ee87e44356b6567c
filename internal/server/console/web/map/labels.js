import { color, labelFont } from "./palette.js";

/** @import { Color } from "./palette.js" */

const longest = 28; // characters

/** Writes names on one frame, leaving out any that would cover an earlier one. */
export class Labels {
  #context;
  #font;
  /** @type {L.Bounds[]} */
  #taken = [];

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {string} [font]
   */
  constructor(context, font = labelFont) {
    this.#font = font;
    this.#context = context;
  }

  /**
   * Keeps later names off a dot.
   * @param {L.Point} center
   * @param {number} radius
   */
  avoid(center, radius) {
    this.#taken.push(L.bounds(center.subtract([radius, radius]), center.add([radius, radius])));
  }

  /**
   * @param {string} name
   * @param {L.Point} at the middle of the text's baseline
   * @param {Color} ink
   * @returns {boolean} whether there was room
   */
  write(name, at, ink) {
    const context = this.#context;
    const text = name.length > longest ? `${name.slice(0, longest - 1)}…` : name;
    Object.assign(context, { font: this.#font, textAlign: "center", lineJoin: "round", lineWidth: 3 });
    const half = context.measureText(text).width / 2 + 2;
    const box = L.bounds([at.x - half, at.y - 11], [at.x + half, at.y + 3]);
    if (this.#taken.some((other) => other.overlaps(box))) return false;
    this.#taken.push(box);
    context.strokeStyle = color("ground");
    context.strokeText(text, at.x, at.y);
    context.fillStyle = color(ink);
    context.fillText(text, at.x, at.y);
    return true;
  }
}
