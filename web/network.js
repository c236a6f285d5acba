// Finds a network's links in a scene, and places its nodes if the model gives them no position.
// A network that is much like one already laid out starts from those places, so that its nodes
// stay put from tick to tick, and in a fork.
import { remembering } from "./remember.js";
import { arrange, settle } from "./springs.js";

const MOST_LAYOUTS = 3;
const ALIKE = 0.6; // the share of its links that a network must have in common with another

export const LINK_COLUMNS = ["twlink__source", "twlink__target"];

export const findLinks = remembering(
  /** @type {(ids: Column, sources: Column, targets: Column, ...directed: Column[]) => Links} */
  (ids, sources, targets, ...directed) => {
    /** @type {Map<number, number>} */
    const rowOf = new Map();
    for (let row = 0; row < ids.length; row++)
      if (Number.isNaN(sources[row])) rowOf.set(ids[row], row);
    const [ends, arrows] = /** @type {number[][]} */ ([[], []]);
    for (let row = 0; row < ids.length; row++) {
      const [from, to] = [rowOf.get(sources[row]), rowOf.get(targets[row])];
      if (from === undefined || to === undefined) continue;
      ends.push(from, to);
      arrows.push(Number(directed.some((has) => has[row])));
    }
    return {
      nodes: Uint32Array.from(rowOf.values()),
      ends: Uint32Array.from(ends),
      arrows: Uint8Array.from(arrows),
    };
  },
);

/**
 * @typedef {object} Layout
 * @property {string} world its id
 * @property {Links} links
 * @property {Map<number, number>} placeOf by each node's id, its index in `places`
 * @property {Set<number>} pairs each link, as pairOf gives it
 * @property {import("./springs.js").Places} places
 * @property {Column[]} columns x and y, by row
 */

/** @type {Layout[]} of the worlds that were shown last, the latest first */
let layouts = [];

/** @type {(a: number, b: number) => number} one number for two indexes, in either order */
const pairOf = (a, b) => Math.min(a, b) * 2 ** 26 + Math.max(a, b);

/**
 * @param {Layout} old
 * @param {number[]} nodes ids
 * @param {Uint32Array} ends indexes of nodes
 */
function compare(old, nodes, ends) {
  const before = nodes.map((id) => old.placeOf.get(id) ?? -1);
  const shared = new Set();
  let kept = 0;
  for (let i = 0; i < ends.length; i += 2) {
    const pair = pairOf(before[ends[i]], before[ends[i + 1]]);
    if (!old.pairs.has(pair)) continue;
    kept++;
    shared.add(pair);
  }
  const known = before.filter((index) => index >= 0).length;
  const hasSameNodes = known === nodes.length && known === old.placeOf.size;
  return {
    old,
    before,
    // A few links more are never reason enough to move everything.
    isAlike: 2 * known > nodes.length && kept + 8 >= ALIKE * (ends.length / 2),
    isSame: hasSameNodes && kept === ends.length / 2 && shared.size === old.pairs.size,
  };
}

/**
 * @param {string} world
 * @param {number[]} nodes ids
 * @param {Uint32Array} ends indexes of nodes
 */
async function place(world, nodes, ends) {
  const ownFirst = layouts.toSorted(
    (a, b) => Number(b.world === world) - Number(a.world === world),
  );
  const likes = ownFirst.map((old) => compare(old, nodes, ends));
  const like =
    likes.find((each) => each.isSame) ??
    likes.find((each) => each.isAlike && (each.old.world === world || ends.length > 100));
  if (!like) return arrange(nodes.length, ends);
  const [xs, ys] = [like.old.places.xs, like.old.places.ys].map((old) =>
    Float64Array.from(like.before, (index) => old[index] ?? NaN),
  );
  return like.isSame ? { xs, ys } : settle({ xs, ys }, ends);
}

/**
 * @param {string} world its id
 * @param {Column} ids
 * @param {Links} links
 * @returns {Promise<Column[]>} x and y, which are NaN for a link
 */
export async function layOut(world, ids, links) {
  const own = layouts.find((layout) => layout.world === world);
  if (own?.links === links) return own.columns;

  // In the order of their ids, since rows move about as components come and go.
  const rows = links.nodes.toSorted((a, b) => ids[a] - ids[b]);
  const indexOf = new Uint32Array(ids.length);
  rows.forEach((row, index) => (indexOf[row] = index));
  const nodes = Array.from(rows, (row) => ids[row]);
  const ends = links.ends.map((row) => indexOf[row]);
  const places = await place(world, nodes, ends);

  const columns = [places.xs, places.ys].map((values) => {
    const column = new Float64Array(ids.length).fill(NaN);
    rows.forEach((row, index) => (column[row] = values[index]));
    return column;
  });
  const placeOf = new Map(nodes.map((id, index) => [id, index]));
  const pairs = new Set();
  for (let i = 0; i < ends.length; i += 2) pairs.add(pairOf(ends[i], ends[i + 1]));
  const others = layouts.filter((layout) => layout.world !== world);
  layouts = [{ world, links, placeOf, pairs, places, columns }, ...others].slice(0, MOST_LAYOUTS);
  return columns;
}
