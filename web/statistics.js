// What many seeds' values come to. Values that are missing are left out, and counted.

/**
 * @typedef {object} Summary
 * @property {number} count of the values that there are; with none, the rest is NaN
 * @property {number} least
 * @property {number} lower quartile
 * @property {number} median
 * @property {number} upper quartile
 * @property {number} most
 */

/** @param {number[]} values */
const sortFinite = (values) => Float64Array.from(values.filter(Number.isFinite)).sort();

/**
 * Interpolates between the nearest two, as NumPy, R and DuckDB's quantile_cont do.
 * @param {Float64Array} sorted
 * @param {number} share
 */
function quantile(sorted, share) {
  if (sorted.length === 0) return NaN;
  const place = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

/**
 * @param {number[]} values
 * @returns {Summary}
 */
export function summarise(values) {
  const sorted = sortFinite(values);
  const [least, lower, median, upper, most] = [0, 0.25, 0.5, 0.75, 1].map((share) =>
    quantile(sorted, share),
  );
  return { count: sorted.length, least, lower, median, upper, most };
}

/**
 * The sign test's interval, which holds the true median at least 95 times in 100 whatever the
 * distribution. Each value is below that median as a tossed coin is heads, so as many are dropped
 * from each end as leaves a chance of at most 2.5% that so few heads come up.
 * @param {number[]} values
 * @returns {[number, number] | null} null for fewer than six values
 */
export function medianInterval(values) {
  const sorted = sortFinite(values);
  const count = sorted.length;
  let dropped = -1;
  let logChance = -count * Math.LN2; // of exactly dropped + 1 heads
  for (let chance = Math.exp(logChance); chance <= 0.025; chance += Math.exp(logChance)) {
    dropped++;
    logChance += Math.log((count - dropped) / (dropped + 1));
  }
  return dropped < 0 ? null : [sorted[dropped], sorted[count - 1 - dropped]];
}
