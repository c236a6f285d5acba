// The frame that every chart has, and a line chart of one value with a line for each shown world.
import { html, svg } from "./dom.js";
import { formatCount, formatNumber, formatTick, formatValue } from "./format.js";
import { clamp, scrubTo, shownTick, tickRange } from "./state.js";

/** @typedef {{rows: Row[], shown?: Row}} Series a world's samples, and its row at the shown tick */

const SIZE = 1000; // of the drawing, which is stretched to fit
const DIGITS = [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]; // an axis has as few as tell its ends apart
const NOISE = 1e-12; // a smaller share is rounding, as in a sum that is conserved, and is drawn flat

/**
 * A chart's scales, and the parts that go under its caption.
 * @param {{first: number, last: number}} span of ticks
 * @param {number[]} values all finite
 */
export function chartFrame({ first, last }, values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const digits = DIGITS.find((count) => least.toPrecision(count) !== most.toPrecision(count));
  const varies = most - least > NOISE * Math.abs(most) || most - least >= 1;
  const limits = values.length === 0 ? [] : varies ? [most, least] : [most];
  const xOf = (/** @type {number} */ tick) => (SIZE * (tick - first)) / (last - first || 1);
  const yOf = (/** @type {number} */ value) =>
    SIZE * (varies ? (most - value) / (most - least) : 0.5);
  return {
    xOf,
    /** @type {(tick: number, value: number) => string} a point of a path */
    place: (tick, value) => `${xOf(tick).toFixed(1)} ${yOf(value).toFixed(1)}`,
    /** @type {(paths: SVGElement[], onclick?: (event: MouseEvent) => void) => Element[]} */
    around: (paths, onclick) => [
      html(
        "div",
        { class: "limits" },
        ...limits.map((limit) => html("span", {}, formatNumber(limit, (varies && digits) || 6))),
      ),
      svg(
        "svg",
        {
          viewBox: `0 0 ${SIZE} ${SIZE}`,
          preserveAspectRatio: "none",
          "aria-hidden": true,
          onclick,
        },
        svg("path", { class: "rule", d: `M0 0H${SIZE}M0 ${SIZE / 2}H${SIZE}M0 ${SIZE}H${SIZE}` }),
        ...paths,
      ),
      html(
        "div",
        { class: "span" },
        html("span", {}, formatTick(first)),
        last > first && html("span", {}, formatCount(last)),
      ),
    ],
  };
}

/**
 * Bools plot as 0 and 1. What is missing or not finite leaves a gap.
 * @param {unknown} value
 */
const toNumber = (value) => (value === null || typeof value === "object" ? NaN : Number(value));

/**
 * A world's value at the shown tick, or at the nearest that it has, which is then named.
 * @param {Row | undefined} row
 * @param {string} key
 * @param {number} side
 */
function reading(row, key, side) {
  const isElsewhere = row?.[key] !== undefined && row.tick !== shownTick();
  const when = isElsewhere && html("small", {}, ` at ${formatTick(row.tick)}`);
  return html("b", { class: `side-${side}` }, formatValue(row?.[key]), when);
}

/**
 * @param {string} title
 * @param {string} key of the value in each row
 * @param {Series[]} series one a world
 * @param {object} extras
 * @param {{first: number, last: number}} [extras.span] the ticks, if not all of the timeline's
 * @param {HTMLElement} [extras.button] for the end of the caption
 */
export function chart(title, key, series, { span = tickRange(), button } = {}) {
  const { first, last } = span;
  const values = series
    .flatMap(({ rows }) => rows.map((row) => toNumber(row[key])))
    .filter(Number.isFinite);
  const { xOf, place, around } = chartFrame(span, values);

  const lines = series.map(({ rows }, side) => {
    let isDown = false;
    const steps = rows.map((row) => {
      const value = toNumber(row[key]);
      const wasDown = isDown;
      isDown = Number.isFinite(value);
      if (!isDown) return "";
      return wasDown ? `L${place(row.tick, value)}` : `M${place(row.tick, value)}h0`;
    });
    return svg("path", { class: `line side-${side}`, d: steps.join("") });
  });
  const onclick = (/** @type {MouseEvent} */ event) => {
    const { left, width } = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
    scrubTo(Math.round(first + clamp((event.x - left) / width, 0, 1) * (last - first)));
  };
  const hasCursor = first <= shownTick() && shownTick() <= last;
  const paths = [
    svg("path", { class: "cursor", d: hasCursor ? `M${xOf(shownTick())} 0V${SIZE}` : "" }),
    ...lines.reverse(), // the first world lies on top of the past that a fork shares with it
  ];
  return html(
    "figure",
    { class: "chart", "aria-label": title },
    html(
      "figcaption",
      {},
      html("span", {}, title),
      ...series.map(({ shown }, side) => reading(shown, key, side)),
      button,
    ),
    ...around(paths, onclick),
  );
}
