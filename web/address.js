// Keeps the view in the address's fragment, so that a link shows someone else the same thing.
// A token may arrive there too, since a browser never sends the fragment. It is taken out at once.
import { keepToken } from "./api.js";
import { DEFAULT_VIEW, state, update, watch } from "./state.js";

const KEYS = /** @type {(keyof typeof DEFAULT_VIEW)[]} */ (Object.keys(DEFAULT_VIEW));
const PAUSE = 400; // milliseconds between writes: browsers refuse to change the address faster

/** Made from the view alone, so it cannot hold a token. */
export function shareableLink() {
  const changed = KEYS.filter((key) => state[key] !== DEFAULT_VIEW[key]);
  const fragment = new URLSearchParams(changed.map((key) => [key, String(state[key])]));
  return location.origin + location.pathname + (changed.length > 0 ? `#${fragment}` : "");
}

/** The address as this module left it. Any other is the user's, and is about to be read. */
let written = "";

/** @param {"pushState" | "replaceState"} how */
function put(how) {
  history[how](null, "", shareableLink());
  written = location.href;
}

function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  const token = given.get("token");
  if (token) keepToken(token);
  /** @type {Row} */
  const view = { ...DEFAULT_VIEW };
  for (const key of KEYS) {
    const text = given.get(key);
    if (text === null) continue;
    if (DEFAULT_VIEW[key] !== null) view[key] = text;
    else if (/^-?\d{1,16}$/.test(text)) view[key] = Number(text);
  }
  update({ ...view, isPlaying: false, ...(token && { me: null, obstacle: "" }) });
  put("replaceState");
}

export function startAddress() {
  let timer = 0;
  const write = () => {
    timer = 0;
    if (location.href !== written || shareableLink() === written) return;
    // Back returns to the world before, not to each tick that was passed on the way.
    const before = new URLSearchParams(location.hash.slice(1)).get("world");
    put(before && before !== state.world ? "pushState" : "replaceState");
    timer = setTimeout(write, PAUSE);
  };
  read();
  addEventListener("hashchange", read);
  watch(() => timer || write());
}
