// The order in which a scene's entities are drawn. The rarer a kind, the later, so that a few
// wolves are never under the sheep. A kind is a layer, or those of a layer that share a colour.
import { shadeOf } from "./scale.js";

const BAND = 8; // neighbouring shades of a ramp that count as one kind
const SMALLEST_CROWD = 1000;
const MOST_RARE = 500;

/**
 * The rows of each of a group's kinds that passes a test, and last all the others.
 * @param {Uint32Array} rows
 * @param {Colouring} colouring
 * @param {Uint32Array} counts by kind
 * @param {(count: number) => boolean} isFew
 */
function setApart(rows, colouring, counts, isFew) {
  const few = [...counts.keys()].filter((kind) => counts[kind] > 0 && isFew(counts[kind]));
  if (few.length === 0) return [rows];
  const apart = few.map((kind) => counts[kind]);
  const parts = [...apart, apart.reduce((left, count) => left - count, rows.length)].map(
    (count) => new Uint32Array(count),
  );
  const partOf = counts.map(() => few.length);
  few.forEach((kind, part) => (partOf[kind] = part));
  const filled = new Uint32Array(parts.length);
  for (let i = 0; i < rows.length; i++) {
    const part = partOf[kindOf(colouring, rows[i])];
    parts[part][filled[part]++] = rows[i];
  }
  return parts;
}

/** @type {(colouring: Colouring, row: number) => number} */
const kindOf = (colouring, row) =>
  colouring.hasKinds ? shadeOf(colouring, row) : (shadeOf(colouring, row) / BAND) | 0;

/** @type {(rows: Uint32Array, colouring: Colouring) => Uint32Array} */
function countKinds(rows, colouring) {
  const counts = new Uint32Array(colouring.inks.length);
  for (let i = 0; i < rows.length; i++) counts[kindOf(colouring, rows[i])]++;
  return counts;
}

/**
 * @param {Scene} scene
 * @param {Colouring[]} colourings of its groups
 * @returns {Batch[]} from the bottom up
 */
export function batchesOf({ groups, look }, colourings) {
  const all = groups.map((group, i) => ({ ...group, colouring: colourings[i], isRare: false }));
  const isField = (/** @type {Batch} */ { layer, colouring }) =>
    layer.ground || (look.colourIsOfCells && layer.shape === "cell" && !colouring.hasKinds);
  const crowd = all.filter((batch) => !isField(batch));
  const counts = crowd.map(({ rows, colouring }) => countKinds(rows, colouring));
  const commonest = Math.max(...counts.flatMap((each) => [...each]));
  const total = crowd.reduce((sum, { rows }) => sum + rows.length, 0);

  // Kinds of about the same number stay mixed, or the picture would overstate one of them.
  const parts = crowd.map((batch, i) =>
    setApart(batch.rows, batch.colouring, counts[i], (count) => 4 * count < commonest).map(
      (rows) => ({ ...batch, rows }),
    ),
  );
  const few = parts.flatMap((each) => each.slice(0, -1));
  for (const batch of few) {
    const isScarce =
      total >= SMALLEST_CROWD && batch.rows.length <= Math.min(total / 100, MOST_RARE);
    batch.isRare = isScarce && batch.colouring.hasKinds;
  }
  return [
    ...all.filter(isField),
    ...parts.flatMap((each) => each.slice(-1)),
    ...few.sort((a, b) => b.rows.length - a.rows.length),
  ].filter(({ rows }) => rows.length > 0);
}
