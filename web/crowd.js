// The order in which a scene's entities are drawn. The rarer a kind, the later, so that a few
// wolves are never under the sheep. A kind is a layer, or those of a layer that share a colour.
import { remembering } from "./remember.js";

const BAND_BITS = 3; // eight neighbouring shades of a ramp count as one kind
const SMALLEST_CROWD = 1000;
const MOST_RARE = 500;

/** A row's kind is its shade without the lowest `bits`. */
const countKinds = remembering(
  /** @type {(rows: Uint32Array, shades: Uint16Array, bits: number, most: number) => Uint32Array} */
  (rows, shades, bits, most) => {
    const counts = new Uint32Array(most);
    for (let i = 0; i < rows.length; i++) counts[shades[rows[i]] >> bits]++;
    return counts;
  },
);

/** The rows of each kind that has fewer than `limit`, and last all the others. */
const setApart = remembering(
  /** @type {(rows: Uint32Array, shades: Uint16Array, bits: number, counts: Uint32Array, limit: number) => Uint32Array[]} */
  (rows, shades, bits, counts, limit) => {
    const few = [...counts.keys()].filter((kind) => counts[kind] > 0 && counts[kind] < limit);
    if (few.length === 0) return [rows];
    const sizes = few.map((kind) => counts[kind]);
    sizes.push(sizes.reduce((left, size) => left - size, rows.length));
    const parts = sizes.map((size) => new Uint32Array(size));
    const partOf = counts.map(() => few.length);
    few.forEach((kind, part) => (partOf[kind] = part));
    const filled = new Uint32Array(parts.length);
    for (let i = 0; i < rows.length; i++) {
      const part = partOf[shades[rows[i]] >> bits];
      parts[part][filled[part]++] = rows[i];
    }
    return parts;
  },
);

/** @param {Colouring} colouring */
const bitsOf = ({ hasKinds }) => (hasKinds ? 0 : BAND_BITS);

/**
 * @param {Scene} scene
 * @param {Colouring[]} colourings of its groups
 * @returns {Batch[]} from the bottom up
 */
export function batchesOf({ groups, look }, colourings) {
  const all = groups.map((group, i) => {
    const isField =
      Boolean(group.layer.ground) ||
      (look.colourIsOfCells && groups.length === 1 && group.layer.shape === "cell");
    return { ...group, colouring: colourings[i], isField, isRare: false };
  });
  const crowd = all.filter(
    ({ layer, isField, colouring }) => !isField || (!layer.ground && colouring.hasKinds),
  );
  const counts = crowd.map(({ rows, colouring }) =>
    countKinds(rows, colouring.shades, bitsOf(colouring), colouring.inks.length),
  );
  const commonest = Math.max(...counts.flatMap((each) => [...each]));
  const total = crowd.reduce((sum, { rows }) => sum + rows.length, 0);

  // Kinds of about the same number stay mixed, or the picture would overstate one of them.
  const parts = crowd.map((batch, i) => {
    const { rows, colouring } = batch;
    const limit = commonest / (colouring.hasKinds ? 4 : 16);
    const split = setApart(rows, colouring.shades, bitsOf(colouring), counts[i], limit);
    return split.map((part) => ({ ...batch, rows: part, isField: false }));
  });
  const few = parts.flatMap((each) => each.slice(0, -1));
  for (const batch of few) {
    const isScarce =
      total >= SMALLEST_CROWD && batch.rows.length <= Math.min(total / 100, MOST_RARE);
    batch.isRare = isScarce && batch.colouring.hasKinds;
  }
  return [
    ...all.filter(({ isField }) => isField),
    ...parts.flatMap((each, i) => (crowd[i].isField ? [] : each.slice(-1))),
    ...few.sort((a, b) => b.rows.length - a.rows.length),
  ].filter(({ rows }) => rows.length > 0);
}
