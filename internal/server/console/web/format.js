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
export const ago = (time) => `${duration(Math.max(1000, Date.now() - Date.parse(time)), 1)} ago`;

/** @type {(place: L.LatLng) => string} */
export const position = ({ lat, lng }) => `${lat.toFixed(5)}, ${lng.toFixed(5)}`;

/** @type {(error: unknown) => string} */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(attempt: Attempt) => string} */
export const outcome = (attempt) => (attempt.status_code ? `HTTP ${attempt.status_code}` : (attempt.error ?? "no reply"));

/** @type {[ms: number, name: string][]} */
const units = [[86_400_000, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]];

/**
 * @param {number} ms
 * @param {number} [most] how many units to use, from the largest that fits. With one, 119 minutes are "1 h".
 * @returns {string}
 */
export function duration(ms, most = 2) {
  const parts = [];
  let rest = ms;
  for (const [size, unit] of units.filter(([least]) => ms >= least).slice(0, most)) {
    if (rest >= size) parts.push(`${Math.floor(rest / size)} ${unit}`);
    rest %= size;
  }
  return parts.join(" ") || `${Math.floor(ms)} ms`;
}
