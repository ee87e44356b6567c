// Requests to the HTTP API, with the credential of whoever has signed in.

const credentialKey = "latlng.authorization";

// How long an answer may take, in ms. A server that is stopped or cut off closes no connection, so only silence shows it.
const readTimeout = 10_000;
const writeTimeout = 30_000;
const streamTimeout = 35_000; // a quiet stream has a comment every 15 seconds

/** A request that was refused, or that got no answer. */
export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if there was no answer
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @type {(error: unknown, status: number) => boolean} */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

/**
 * @param {string | undefined} method
 * @returns {never}
 */
function unanswered(method) {
  throw new ApiError(method ? "The server does not answer. It may still carry this out." : "The server does not answer.", 0);
}

/**
 * @param {AbortSignal} own
 * @param {AbortSignal | undefined} callers
 * @returns {AbortSignal}
 */
const either = (own, callers) => (callers ? AbortSignal.any([own, callers]) : own);

/**
 * Keeps a credential for as long as the tab is open.
 * @param {string} user empty for a token
 * @param {string} secret
 */
export function setCredential(user, secret) {
  // A header holds bytes, and the server compares them as UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(user ? `${user}:${secret}` : secret));
  sessionStorage.setItem(credentialKey, user ? `Basic ${btoa(bytes)}` : `Bearer ${bytes}`);
}

/** Forgets the credential, and with it all that the page has shown. */
export function signOut() {
  sessionStorage.removeItem(credentialKey);
  location.reload();
}

/**
 * A template tag that makes each value one segment of a path.
 * @param {TemplateStringsArray} parts
 * @param {...string} names
 * @returns {string}
 */
export function route(parts, ...names) {
  // A browser resolves these even when they are escaped, which would send the request to another route.
  const dots = names.find((name) => name === "." || name === "..");
  if (dots) throw new Error(`A browser cannot ask for the name “${dots}”.`);
  return String.raw(parts, ...names.map(encodeURIComponent));
}

/**
 * @typedef {object} Options
 * @property {string} [method]
 * @property {Record<string, string | number>} [query] an empty value is left out
 * @property {object} [body]
 * @property {AbortSignal} [signal]
 * @property {number} [timeout] in ms, for the whole reply
 * @property {(text: string) => unknown} [parse] in place of JSON.parse
 */

/**
 * @param {string} path relative to the page, so that a proxy may serve both under a prefix
 * @param {Options} options
 * @returns {Promise<Response>} a successful one
 */
async function send(path, { method, query = {}, body, signal }) {
  const url = new URL(path, location.href);
  for (const [name, value] of Object.entries(query)) {
    if (value !== "") url.searchParams.set(name, String(value));
  }
  const headers = new Headers(body && { "Content-Type": "application/json" });
  const credential = sessionStorage.getItem(credentialKey);
  if (credential) headers.set("Authorization", credential);

  const response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) }).catch(() => unanswered(method));
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({})); // a proxy's error need not be JSON
  throw new ApiError(refusal.error ?? `The server answered ${response.status}.`, response.status);
}

/**
 * @template T
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<T>}
 */
export async function request(path, options = {}) {
  const { method, timeout = method ? writeTimeout : readTimeout, parse = JSON.parse } = options;
  const response = await send(path, { ...options, signal: either(AbortSignal.timeout(timeout), options.signal) });
  const text = await response.text().catch(() => unanswered(method));
  return /** @type {T} */ (response.status === 204 ? undefined : parse(text));
}

/**
 * Reads JSON so that its numbers keep every digit: a SIM's has 20, and JavaScript's own hold 15.
 * They are then no use for arithmetic, but JSON.stringify writes them as they came.
 * @template T
 * @param {string} text
 * @returns {T}
 */
export function parseExact(text) {
  return /** @type {T} */ (JSON.parse(text, (_, value, context) => (typeof value === "number" && context?.source ? (JSON.rawJSON?.(context.source) ?? value) : value)));
}

/**
 * Opens a stream of server-sent events. EventSource would not do, since it cannot send a credential.
 * @template T
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<AsyncGenerator<T>>} once the server is listening
 */
export async function openStream(path, options) {
  const silence = new AbortController();
  let timer = setTimeout(() => silence.abort(), readTimeout);
  const response = await send(path, { ...options, signal: either(silence.signal, options.signal) });
  return readEvents(/** @type {ReadableStream<BufferSource>} */ (response.body), () => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), streamTimeout);
  });
}

/**
 * @template T
 * @param {ReadableStream<BufferSource>} body in which each event is one line of JSON
 * @param {() => void} onHeard called whenever anything arrives
 * @returns {AsyncGenerator<T>}
 */
async function* readEvents(body, onHeard) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    onHeard();
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
    }
  }
}
