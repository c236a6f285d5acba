// Lays out a network by forces: all nodes repel each other, links pull, and so does the middle.
//
// Two things make that work at any size. A far cluster repels as one body (Barnes and Hut), so a
// round costs n log n. And the network is first merged down to a few nodes, and then split up again
// level by level, so that its large shape is settled before its details and is not left tangled.
// Nothing is random. A node ends up with about three square units to itself.
import { clamp, sleep } from "./state.js";

const FEWEST_TO_MERGE = 6; // nodes
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const LONGEST_TURN = 40; // milliseconds of work before the page gets to answer the user

/** @typedef {{xs: Float64Array, ys: Float64Array}} Places */

/** Nodes, halved again and again by place. A cluster is followed by the two that it splits into. */
class Clusters {
  #count = 0;

  /** @param {Places} places */
  constructor({ xs, ys }) {
    const room = () => new Float64Array(2 * xs.length);
    this.x = room();
    this.y = room();
    this.mass = room();
    /** The square of how far it reaches from its middle. */
    this.size = room();
    /** The cluster to go on with, when this one is taken whole. */
    this.next = new Uint32Array(2 * xs.length);
    this.order = Uint32Array.from(xs.keys());
    this.places = { xs, ys };
  }

  /** Sorts the nodes afresh. */
  rebuild() {
    this.#count = 0;
    this.#add(0, this.order.length);
  }

  /** @type {(from: number, to: number) => void} of `order` */
  #add(from, to) {
    const { order } = this;
    const { xs, ys } = this.places;
    const cluster = this.#count++;
    let [x, y, wide, high] = [0, 0, 0, 0];
    for (let i = from; i < to; i++) {
      x += xs[order[i]] / (to - from);
      y += ys[order[i]] / (to - from);
    }
    for (let i = from; i < to; i++) {
      wide = Math.max(wide, Math.abs(xs[order[i]] - x));
      high = Math.max(high, Math.abs(ys[order[i]] - y));
    }
    this.x[cluster] = x;
    this.y[cluster] = y;
    this.mass[cluster] = to - from;
    this.size[cluster] = wide * wide + high * high;

    const along = wide > high ? xs : ys;
    const middle = wide > high ? x : y;
    let split = from;
    for (let i = from; i < to; i++) {
      const node = order[i];
      if (along[node] >= middle) continue;
      order[i] = order[split];
      order[split++] = node;
    }
    if (split > from && split < to) {
      this.#add(from, split);
      this.#add(split, to);
    }
    this.next[cluster] = this.#count;
  }

  /** @param {Places} pushes gains how hard all the others push each node away */
  repel(pushes) {
    const { x, y, mass, size, next, order } = this;
    const { xs, ys } = this.places;
    for (const node of order) {
      let pushX = 0;
      let pushY = 0;
      for (let cluster = 0; cluster < next[0];) {
        const dx = xs[node] - x[cluster];
        const dy = ys[node] - y[cluster];
        const squared = dx * dx + dy * dy;
        if (squared < 3 * size[cluster]) {
          cluster++;
          continue;
        }
        const push = mass[cluster] / (squared + 0.01);
        pushX += dx * push;
        pushY += dy * push;
        cluster = next[cluster];
      }
      pushes.xs[node] += pushX;
      pushes.ys[node] += pushY;
    }
  }
}

/**
 * How hard links must pull to matter as much as the middle does: hard in a lattice, whose links are
 * short beside the whole, and gently in a tangle, which would otherwise shrink to a knot.
 * @param {Places} places
 * @param {Uint32Array} ends
 */
function stiffnessFor({ xs, ys }, ends) {
  let [spread, stretch] = [0, 1e-9];
  for (let node = 0; node < xs.length; node++) spread += xs[node] ** 2 + ys[node] ** 2;
  for (let i = 0; i < ends.length; i += 2)
    stretch += (xs[ends[i]] - xs[ends[i + 1]]) ** 2 + (ys[ends[i]] - ys[ends[i + 1]]) ** 2;
  const isInPieces = ends.length / 2 < xs.length - 1;
  return Math.min(spread / stretch, isInPieces ? 1.5 : 12);
}

/**
 * @param {Places} places
 * @param {Uint32Array} ends
 * @param {number} rounds
 * @param {number} stride the furthest that a node moves in the first round; it falls to nothing
 */
async function relax(places, ends, rounds, stride) {
  const { xs, ys } = places;
  const clusters = new Clusters(places);
  const pushes = { xs: xs.slice(), ys: ys.slice() };
  const degrees = new Uint32Array(xs.length);
  for (const node of ends) degrees[node]++;
  let rested = performance.now();
  for (let round = 0; round < rounds; round++) {
    for (let node = 0; node < xs.length; node++) {
      pushes.xs[node] = -xs[node];
      pushes.ys[node] = -ys[node];
    }
    clusters.rebuild();
    clusters.repel(pushes);
    const stiffness = stiffnessFor(places, ends);
    for (let i = 0; i < ends.length; i++) {
      pushes.xs[ends[i]] += stiffness * (xs[ends[i ^ 1]] - xs[ends[i]]);
      pushes.ys[ends[i]] += stiffness * (ys[ends[i ^ 1]] - ys[ends[i]]);
    }
    const furthest = stride * (1 - round / rounds);
    for (let node = 0; node < xs.length; node++) {
      const push = Math.sqrt(pushes.xs[node] ** 2 + pushes.ys[node] ** 2);
      const share = Math.min(1 / (1.5 + stiffness * degrees[node]), furthest / push);
      xs[node] += share * pushes.xs[node];
      ys[node] += share * pushes.ys[node];
    }
    if (performance.now() - rested < LONGEST_TURN) continue;
    await sleep(0);
    rested = performance.now();
  }
  return places;
}

/**
 * Merges each node with a neighbour, or failing that with any other that is left over.
 * @param {number} count
 * @param {Uint32Array} ends
 */
function merge(count, ends) {
  const parents = new Int32Array(count).fill(-1);
  let merged = 0;
  for (let i = 0; i < ends.length; i += 2) {
    if (parents[ends[i]] < 0 && parents[ends[i + 1]] < 0 && ends[i] !== ends[i + 1])
      parents[ends[i]] = parents[ends[i + 1]] = merged++;
  }
  // Such as the leaves of one hub, which pair off among themselves.
  const beside = new Int32Array(count).fill(-1);
  ends.forEach((node, i) => (beside[node] = ends[i ^ 1]));
  const waiting = new Map();
  for (let node = 0; node < count; node++) {
    if (parents[node] >= 0) continue;
    const key = parents[beside[node]] ?? -1;
    parents[node] = waiting.get(key) ?? merged++;
    if (!waiting.delete(key)) waiting.set(key, parents[node]);
  }
  const pairs = new Set();
  const coarse = [];
  for (let i = 0; i < ends.length; i += 2) {
    const [a, b] = [parents[ends[i]], parents[ends[i + 1]]];
    const pair = Math.min(a, b) * merged + Math.max(a, b);
    if (a !== b && !pairs.has(pair)) coarse.push(a, b);
    pairs.add(pair);
  }
  return { parents, count: merged, ends: Uint32Array.from(coarse) };
}

/** @type {(node: number, distance: number) => number[]} a step in a direction of the node's own */
const nudge = (node, distance) =>
  [Math.cos, Math.sin].map((of) => distance * of(node * GOLDEN_ANGLE));

/**
 * A layout from nothing.
 * @param {number} count of nodes
 * @param {Uint32Array} ends the two nodes of each link, one after the other
 * @returns {Promise<Places>}
 */
export async function arrange(count, ends) {
  const [xs, ys] = [new Float64Array(count), new Float64Array(count)];
  const coarse = count >= FEWEST_TO_MERGE && ends.length > 0 && merge(count, ends);
  if (coarse && coarse.count < 0.9 * count) {
    const rough = await arrange(coarse.count, coarse.ends);
    const growth = Math.sqrt(count / coarse.count);
    coarse.parents.forEach((parent, node) => {
      const [dx, dy] = nudge(node, 0.4);
      xs[node] = rough.xs[parent] * growth + dx;
      ys[node] = rough.ys[parent] * growth + dy;
    });
  } else {
    for (let node = 0; node < count; node++)
      [xs[node], ys[node]] = nudge(node, Math.sqrt(node + 0.5));
  }
  if (ends.length === 0) return { xs, ys };
  return relax({ xs, ys }, ends, clamp(Math.round(2e5 / count), 6, 150), 1 + Math.sqrt(count) / 8);
}

/**
 * Adapts a layout to a change, moving no node far. A new node starts beside a neighbour.
 * @param {Places} places NaN for a new node
 * @param {Uint32Array} ends
 */
export function settle({ xs, ys }, ends) {
  ends.forEach((node, i) => {
    if (!Number.isNaN(xs[node])) return;
    const [dx, dy] = nudge(node, 0.7);
    xs[node] = xs[ends[i ^ 1]] + dx;
    ys[node] = ys[ends[i ^ 1]] + dy;
  });
  for (let node = 0; node < xs.length; node++)
    if (Number.isNaN(xs[node])) [xs[node], ys[node]] = nudge(node, Math.sqrt(xs.length));
  const rounds = clamp(Math.round(1e4 / xs.length), 1, 8);
  return relax({ xs, ys }, ends, rounds, Math.sqrt(xs.length) / 25 / rounds);
}
