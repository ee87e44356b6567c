// Where there is too much to draw singly, the server counts by the cells of a grid over the view.

import { color } from "./palette.js";

/** @import { Frame } from "./sheet.js" */

/** @typedef {{west: number, south: number, east: number, north: number, columns: number, rows: number}} Grid */
/** @typedef {{grid: Grid, cells: number[]}} Density */

const cellSize = 10; // pixels
const mostCells = 512;
const shades = 8;
const leastFull = 50; // a cell with fewer never gets the strongest shade, which would make a thin scatter look dense

/**
 * Lays a grid over the view. Its lines stay put as the map pans, so that the counts do not shimmer.
 * @param {L.Map} map
 * @returns {Grid | undefined} nothing if the view is off the world
 */
export function gridOver(map) {
  const view = map.getBounds();
  const width = (cellSize * 360) / (256 * 2 ** map.getZoom());
  const height = width * Math.cos((Math.round(map.getCenter().lat / 5) * 5 * Math.PI) / 180);
  const west = Math.max(-180, Math.floor(view.getWest() / width) * width);
  const east = Math.min(180, Math.ceil(view.getEast() / width) * width);
  const south = Math.max(-90, Math.floor(view.getSouth() / height) * height);
  const north = Math.min(90, Math.ceil(view.getNorth() / height) * height);
  if (west >= east || south >= north) return undefined;
  /** @type {(cells: number) => number} */
  const whole = (cells) => Math.min(mostCells, Math.max(1, Math.round(cells)));
  return { west, south, east, north, columns: whole((east - west) / width), rows: whole((north - south) / height) };
}

/**
 * Paints each occupied cell, the stronger the more it holds.
 * @param {Frame} frame
 * @param {Density} density
 * @param {"object" | "fence"} kind fences tint whole cells, and objects are squares that show on top
 */
export function paintDensity({ context, project }, { grid, cells }, kind) {
  const { west, south, east, north, columns, rows } = grid;
  const most = cells.reduce((a, b) => Math.max(a, b), leastFull);
  const left = project([south, west]).x;
  const width = (project([south, east]).x - left) / columns;
  context.fillStyle = color(kind);
  for (let row = 0; row < rows; row++) {
    const bottom = project([south + ((north - south) * row) / rows, west]).y;
    const top = project([south + ((north - south) * (row + 1)) / rows, west]).y;
    for (let column = 0; column < columns; column++) {
      const count = cells[row * columns + column];
      if (!count) continue;
      const strength = Math.ceil(Math.sqrt(count / most) * shades) / shades;
      const inset = kind === "fence" ? 0.04 : 0.38 - 0.3 * strength;
      const height = bottom - top;
      context.globalAlpha = kind === "fence" ? 0.08 + 0.4 * strength : 0.5 + 0.5 * strength;
      context.fillRect(left + (column + inset) * width, top + inset * height, width * (1 - 2 * inset), height * (1 - 2 * inset));
    }
  }
  context.globalAlpha = 1;
}
