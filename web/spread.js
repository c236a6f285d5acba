// One metric of a study: each arm's median and spread over time, and how the arms differ at the end.
import { chartFrame } from "./chart.js";
import { html, note, svg } from "./dom.js";
import { counted, formatCount, formatNumber, formatTick, formatValue } from "./format.js";
import { medianInterval, summarise } from "./statistics.js";

/** @typedef {import("./study.js").Study} Study */
/** @typedef {import("./statistics.js").Summary} Summary */
/** @typedef {Summary & {tick: number}} Point */

const MOST_POINTS = 500;

/** @param {number} value */
const plain = (value) => (Number.isNaN(value) ? "–" : formatNumber(value, 7));
/** @param {number} value */
const signed = (value) => (value > 0 ? "+" : "") + plain(value);

/**
 * @param {Study} study
 * @param {number} side
 * @param {string} metric
 * @returns {Point[]}
 */
function pointsOf(study, side, metric) {
  const last = study.ticks.length - 1;
  const count = Math.min(last + 1, MOST_POINTS);
  return Array.from({ length: count }, (_, i) => {
    const row = Math.round((i * last) / (count - 1 || 1));
    return { tick: study.ticks[row], ...summarise(study.valuesAt(side, metric, row)) };
  });
}

/**
 * A tick at which no seed has a value leaves a gap.
 * @param {Point[]} points
 */
function unbrokenRuns(points) {
  /** @type {Point[][]} */
  const runs = [[]];
  for (const point of points) {
    if (point.count > 0) runs[runs.length - 1].push(point);
    else runs.push([]);
  }
  return runs.filter((run) => run.length > 0);
}

/**
 * @param {Point[][]} sides
 * @param {number} from the tick that the arms start at
 */
function drawing(sides, from) {
  const known = sides.flat().filter((point) => point.count > 0);
  const span = { first: from, last: sides[0][sides[0].length - 1].tick };
  const { place, around } = chartFrame(
    span,
    known.flatMap(({ least, most }) => [least, most]),
  );
  /** @type {(run: Point[], key: keyof Summary) => string} */
  const trace = (run, key) => run.map((point) => place(point.tick, point[key])).join("L");
  const runs = sides.map(unbrokenRuns);
  /** @type {(side: number, low: keyof Summary, high: keyof Summary) => SVGElement} */
  const band = (side, low, high) => {
    const outline = (/** @type {Point[]} */ run) =>
      `M${trace(run, high)}L${trace(run.toReversed(), low)}Z`;
    return svg("path", { class: `band side-${side}`, d: runs[side].map(outline).join("") });
  };
  const line = (/** @type {number} */ side) => {
    const pieces = runs[side].map((run) => `M${trace(run, "median")}h0`);
    return svg("path", { class: `line side-${side}`, d: pieces.join("") });
  };
  return around([
    ...[1, 0].flatMap((side) => [band(side, "least", "most"), band(side, "lower", "upper")]),
    ...[1, 0].map(line),
  ]);
}

/**
 * @param {string} name
 * @param {number[]} values
 * @param {(value: number) => string} format
 * @param {string} [kind]
 */
function endRow(name, values, format, kind) {
  const { least, median, most } = summarise(values);
  return html(
    "tr",
    { class: kind },
    html("th", { scope: "row" }, name),
    ...[least, median, most].map((value) => html("td", { title: String(value) }, format(value))),
  );
}

/** @param {number[]} differences B less A, a seed each */
function verdict(differences) {
  const pairs = differences.filter(Number.isFinite);
  if (pairs.length === 0) return "No seed has a value in both arms at the end.";
  const lower = pairs.filter((difference) => difference < 0).length;
  const higher = pairs.filter((difference) => difference > 0).length;
  const seeds = counted(pairs.length, "seed");
  if (lower + higher === 0) return `The arms end the same in ${seeds} of ${pairs.length}.`;
  const tally = `B ends lower in ${formatCount(lower)} and higher in ${formatCount(higher)} of ${seeds}.`;
  const interval = medianInterval(pairs);
  if (!interval) return `${tally} It takes 6 seeds to rule out luck.`;
  return `${tally} The median difference is ${interval.map(signed).join(" to ")}, with 95% confidence.`;
}

/**
 * @param {Study} study
 * @param {string} metric
 * @param {number} side
 */
function gaps(study, metric, side) {
  const { name, episodes } = study.arms[side];
  if (!episodes[0].has(metric)) return note(`Arm ${name} does not have this metric.`);
  const partial = episodes.filter((episode) => episode.get(metric)?.some(Number.isNaN)).length;
  const where = `In arm ${name} it has no value at some ticks of ${counted(partial, "seed")}`;
  return partial > 0 && note(`${where}. Those values are left out.`);
}

/**
 * @param {Study} study with at least one seed finished
 * @param {string} metric
 */
export function spreadOf(study, metric) {
  const last = study.ticks.length - 1;
  const [a, b] = study.arms.map((_, side) => study.valuesAt(side, metric, last));
  const differences = b.map((value, seed) => value - a[seed]);
  const sides = study.arms.map((_, side) => pointsOf(study, side, metric));
  const headings = [`At ${formatTick(study.ticks[last])}`, "lowest", "median", "highest"];
  return html(
    "section",
    { class: "spread", "aria-label": formatValue(metric) },
    html(
      "figure",
      { class: "chart" },
      html("figcaption", {}, html("span", {}, formatValue(metric))),
      ...drawing(sides, study.arms[0].start.tick),
    ),
    html(
      "table",
      { class: "fields" },
      html(
        "thead",
        {},
        html("tr", {}, ...headings.map((text) => html("th", { scope: "col" }, text))),
      ),
      html(
        "tbody",
        {},
        endRow("A", a, plain, "side-0"),
        endRow("B", b, plain, "side-1"),
        endRow("B − A, by seed", differences, signed),
      ),
    ),
    html("p", {}, verdict(differences)),
    ...study.arms.map((_, side) => gaps(study, metric, side)),
  );
}
