// Keeps the view in the address's fragment, so that a link shows someone else the same thing.
// A token may arrive there too, since a browser never sends the fragment. It is taken out at once.
import { tell } from "./actions.js";
import { keepToken } from "./api.js";
import { formatTick } from "./format.js";
import {
  DEFAULT_VIEW,
  MOST_CHARTS,
  shownTick,
  shownWorlds,
  state,
  update,
  watch,
} from "./state.js";

const KEYS = /** @type {(keyof typeof DEFAULT_VIEW)[]} */ (Object.keys(DEFAULT_VIEW));
const PAUSE = 400; // milliseconds between writes: browsers refuse to change the address faster

/**
 * Made from the view alone, so it cannot hold a token. A list repeats its key.
 * @param {typeof DEFAULT_VIEW} view
 */
export function shareableLink(view = state) {
  const changed = KEYS.filter((key) => view[key] !== DEFAULT_VIEW[key]);
  const pairs = changed.flatMap((key) => [view[key]].flat().map((each) => [key, String(each)]));
  const fragment = pairs.length > 0 ? `#${new URLSearchParams(pairs)}` : "";
  return location.origin + location.pathname + fragment;
}

/** The tick that the address asked for, until it has been looked for. */
let askedTick = /** @type {number | null} */ (null);

function tellIfTickIsMissing() {
  if (askedTick === null || shownWorlds().length === 0) return;
  const [asked, shown] = [askedTick, shownTick()].map(formatTick);
  const tick = askedTick;
  askedTick = null;
  if (asked === shown) return;
  const isOver = () => state.tick !== tick || shownTick() === tick;
  tell(`The link is to ${asked}, which this world does not have. This is ${shown}.`, true, isOver);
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
    if (Array.isArray(DEFAULT_VIEW[key]))
      view[key] = [...new Set(given.getAll(key))].filter(Boolean);
    else if (DEFAULT_VIEW[key] !== null) view[key] = text;
    else if (/^-?\d{1,16}$/.test(text)) view[key] = Number(text);
  }
  view.chart = view.chart.slice(0, MOST_CHARTS);
  askedTick = view.tick;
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
  watch(tellIfTickIsMissing);
}
