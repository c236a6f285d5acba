// The REST routes, called with the user's token.

/** A refusal, with the server's sentence. The status is 0 if there was no answer. */
export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status
   * @param {Row} reply the whole refusal, with its `code` and perhaps a place
   */
  constructor(message, status, reply = {}) {
    super(message);
    this.status = status;
    this.reply = reply;
  }
}

/**
 * @param {unknown} error
 * @param {number} status
 */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

// The token lasts as long as the tab. Other programs reuse a port, and so an origin, later on.
const TOKEN = "tickwood-token";
export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN);
/** @param {string} token */
export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

/**
 * Integers that a double would round become BigInts.
 * @param {string} text
 */
export function fromJson(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepExact = (_, value, { source = "" } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value;
  return JSON.parse(text, /(?<![.\d])\d{16}/.test(text) ? keepExact : undefined);
}

/** @param {unknown} value */
export function toJson(value) {
  return JSON.stringify(value, (_, v) => (typeof v === "bigint" ? JSON.rawJSON(String(v)) : v));
}

let mishaps = 0;
/** How many reads have failed for a cause that may pass, such as no connection or no memory. */
export const mishapCount = () => mishaps;

/**
 * @param {string} method
 * @param {string} path
 * @param {Row} query null, undefined and "" are left out, and a list repeats its key
 * @param {BodyInit} [body]
 * @param {AbortSignal} [signal] going away stops the server's work too
 */
export async function request(method, path, query = {}, body, signal) {
  // Relative, so that a reverse proxy may put the server under a prefix.
  const url = new URL(`..${path}`, location.href);
  url.search = Object.entries(query)
    .filter(([, value]) => (value ?? "") !== "")
    .flatMap(([key, value]) => [value].flat().map((each) => `${key}=${encodeURIComponent(each)}`))
    .join("&");
  const token = sessionStorage.getItem(TOKEN);
  const headers = token ? { Authorization: `Bearer ${encodeURIComponent(token)}` } : undefined;
  const reply = await fetch(url, { method, headers, body, signal }).catch(() => {
    signal?.throwIfAborted();
    if (method === "GET") mishaps++;
    throw new ApiError("the server does not answer", 0);
  });
  if (reply.ok) return reply;
  if (method === "GET" && (reply.status >= 500 || [409, 429].includes(reply.status))) mishaps++;
  const refusal = await reply.json().catch(() => ({}));
  const message = refusal.detail ?? `the server answered ${reply.status}`;
  throw new ApiError(message, reply.status, refusal);
}

/**
 * @param {string} path
 * @param {Row} query
 */
export async function get(path, query = {}) {
  return fromJson(await (await request("GET", path, query)).text());
}

/**
 * @param {string} path
 * @param {Row | Blob} body a Blob goes as it is
 * @param {Row} query
 * @param {AbortSignal} [signal]
 */
export async function post(path, body = {}, query = {}, signal) {
  const content = body instanceof Blob ? body : toJson(body);
  const reply = await request("POST", path, query, content, signal);
  return fromJson(await reply.text());
}

/** @param {World} world */
export const pathOf = (world, route = "") => `/worlds/${world.world_id}${route}`;
