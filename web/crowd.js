// The order in which a scene's entities are drawn. The rarer a kind, the later and the larger, so
// that a few wolves are never lost among the sheep. A kind is those of a layer that share a colour.
import { remembering } from "./remember.js";

const BAND = 8; // neighbouring shades of a ramp that count as one kind
const SMALLEST_CROWD = 1000;
const MOST_RARE = 500;

const countShades = remembering(
  /** @type {(rows: Uint32Array, shades: Uint16Array, inks: number) => Uint32Array} */
  (rows, shades, inks) => {
    const counts = new Uint32Array(inks);
    for (let i = 0; i < rows.length; i++) counts[shades[rows[i]]]++;
    return counts;
  },
);

/** @type {(counts: Uint32Array, band: number) => Uint32Array} by kind, from counts by shade */
function countKinds(counts, band) {
  const sums = new Uint32Array(Math.ceil(counts.length / band));
  counts.forEach((count, shade) => (sums[Math.floor(shade / band)] += count));
  return sums;
}

/** The rows of each kind that has fewer than `limit`, and last all the others. */
const setApart = remembering(
  /** @type {(rows: Uint32Array, shades: Uint16Array, counts: Uint32Array, band: number, limit: number) => Uint32Array[]} */
  (rows, shades, counts, band, limit) => {
    const sums = countKinds(counts, band);
    const few = [...sums.keys()].filter((kind) => sums[kind] > 0 && sums[kind] < limit);
    if (few.length === 0) return [rows];
    const sizes = few.map((kind) => sums[kind]);
    sizes.push(sizes.reduce((left, size) => left - size, rows.length));
    const parts = sizes.map((size) => new Uint32Array(size));
    const partOf = counts.map((_, shade) => {
      const part = few.indexOf(Math.floor(shade / band));
      return part < 0 ? few.length : part;
    });
    const filled = new Uint32Array(parts.length);
    for (let i = 0; i < rows.length; i++) {
      const part = partOf[shades[rows[i]]];
      parts[part][filled[part]++] = rows[i];
    }
    return parts;
  },
);

/**
 * How a batch falls into kinds. Where most have no value on a ramp, all that do are one kind.
 * @param {Batch} batch
 */
function censusOf(batch) {
  const { inks, shades, hasKinds } = batch.colouring;
  const counts = countShades(batch.rows, shades, inks.length);
  const isMostlyGrey = 2 * counts[inks.length - 1] > batch.rows.length;
  const band = hasKinds ? 1 : isMostlyGrey ? inks.length - 1 : BAND;
  return { batch, counts, band, commonest: Math.max(...countKinds(counts, band)) };
}

/** @type {(count: number, total: number) => Batch["rarity"]} */
function rarityOf(count, total) {
  if (total < SMALLEST_CROWD || count > total / 20) return "common";
  return count <= Math.min(total / 100, MOST_RARE) ? "rare" : "scarce";
}

/**
 * @param {Scene} scene
 * @param {Colouring[]} colourings of its groups
 * @returns {Batch[]} from the bottom up
 */
export function batchesOf({ groups, look }, colourings) {
  const isBareGrid = look.colourIsOfCells && groups.length === 1;
  /** @type {Batch[]} */
  const all = groups.map((group, i) => {
    const isField = Boolean(group.layer.ground) || (isBareGrid && group.layer.shape === "cell");
    return { ...group, colouring: colourings[i], isField, rarity: "common" };
  });
  const censuses = all
    .filter(({ layer, isField, colouring }) => !isField || (!layer.ground && colouring.hasKinds))
    .map(censusOf);
  const commonest = Math.max(...censuses.map((census) => census.commonest));
  const total = censuses.reduce((sum, { batch }) => sum + batch.rows.length, 0);

  const [many, few] = /** @type {Batch[][]} */ ([all.filter(({ isField }) => isField), []]);
  for (const { batch, counts, band } of censuses) {
    // Kinds of about the same number stay mixed, or the picture would overstate one of them.
    const limit = commonest / (band === BAND ? 16 : 4);
    const parts = setApart(batch.rows, batch.colouring.shades, counts, band, limit);
    if (!batch.isField) many.push({ ...batch, rows: parts[parts.length - 1] });
    for (const rows of parts.slice(0, -1)) {
      const rarity = band === BAND ? "common" : rarityOf(rows.length, total);
      few.push({ ...batch, rows, isField: false, rarity });
    }
  }
  few.sort((a, b) => b.rows.length - a.rows.length);
  return [...many, ...few].filter(({ rows }) => rows.length > 0);
}
