// Numbers, times and errors as people read them.

const numbers = new Intl.NumberFormat("en");
const clocks = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const calendars = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });

/** @type {(n: number) => string} */
export const number = (n) => numbers.format(n);

/** @type {(n: number, noun: string) => string} */
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @type {(time: string | number) => string} */
export const clock = (time) => clocks.format(new Date(time));

/** @type {(time: string | number) => string} */
export const dateTime = (time) => calendars.format(new Date(time));

/** @type {(meters: number) => string} */
export const distance = (meters) => (meters < 10_000 ? `${number(Math.round(meters * 10) / 10)} m` : `${number(Math.round(meters / 100) / 10)} km`);

/** @type {(time: string) => string} */
export const ago = (time) => `${duration(Math.max(1000, Date.now() - Date.parse(time)))} ago`;

/** @type {(place: L.LatLng) => string} */
export const position = ({ lat, lng }) => `${lat.toFixed(5)}, ${lng.toFixed(5)}`;

/** @type {(error: unknown) => string} */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(attempt: Attempt) => string} */
export const outcome = (attempt) => (attempt.status_code ? `HTTP ${attempt.status_code}` : (attempt.error ?? "no reply"));

/**
 * @param {number} ms
 * @returns {string} in the largest unit that fits
 */
export function duration(ms) {
  /** @type {[number, string][]} */
  const units = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]];
  const [size, unit] = units.find(([least]) => ms >= least) ?? [1, "ms"];
  return `${Math.floor(ms / size)} ${unit}`;
}
