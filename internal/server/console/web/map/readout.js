import { byId } from "../dom.js";
import { number, position } from "../format.js";
import { roundDown } from "./graticule.js";
import { metersPerPixel } from "./shapes.js";

const longestBar = 120; // pixels

/**
 * Keeps the scale bar and the coordinates up to date: the pointer's, or else the centre's.
 * @param {L.Map} map
 */
export function attachReadout(map) {
  const [scale, coordinates] = [byId("scale"), byId("position")];
  const showView = () => {
    const center = map.getCenter();
    const perPixel = metersPerPixel(map, center);
    const meters = roundDown(perPixel * longestBar);
    scale.style.width = `${Math.round(meters / perPixel)}px`;
    scale.textContent = meters < 1000 ? `${meters} m` : `${number(meters / 1000)} km`;
    coordinates.textContent = position(center);
  };
  map.on("move mouseout", showView);
  map.on("mousemove", (event) => (coordinates.textContent = position(event.latlng)));
  showView();
}
