// The style sheet's colours, for what is painted on a canvas.

/** @typedef {"text" | "muted" | "surface" | "ground" | "water" | "border" | "grid" | "object" | "fence" | "good" | "warn" | "bad" | "info" | "violet"} Color */

/** Sends "change" when the user switches between light and dark. */
export const scheme = matchMedia("(prefers-color-scheme: dark)");

const style = getComputedStyle(document.documentElement);

/** @type {(name: Color) => string} */
export const color = (name) => style.getPropertyValue(name === "info" ? "--accent" : `--${name}`);

export const labelFont = `500 11px ${getComputedStyle(document.body).fontFamily}`;
