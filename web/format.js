// Values as people read them.
import { toJson } from "./api.js";
import { html } from "./dom.js";

const grouped = new Intl.NumberFormat("en");

/** @param {number} count */
export const formatCount = (count) => grouped.format(count);

/**
 * @param {number} count
 * @param {string} one
 */
export function counted(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

/** @param {number} tick */
export const formatTick = (tick) => (tick < 0 ? "the start" : `tick ${formatCount(tick)}`);

/**
 * Whole numbers in full, and others rounded to a few digits.
 * @param {number} value
 */
export function formatNumber(value, digits = 6) {
  if (Number.isSafeInteger(value)) return String(value);
  const rounded = Number(value.toPrecision(digits));
  const isPlain = Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e9;
  return isPlain ? String(rounded) : rounded.toExponential();
}

/**
 * Any value of a field. Characters that would hide, or reorder the line, are spelt out.
 * @param {unknown} value
 * @returns {string}
 */
export function formatValue(value) {
  if (value === undefined || value === null) return "–";
  if (typeof value === "number") return formatNumber(value);
  const text = typeof value === "string" ? value : toJson(value);
  return (text.length > 2000 ? `${text.slice(0, 2000)}…` : text).replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** @param {string} column such as position__x */
export const formatColumn = (column) => column.replaceAll("__", ".");

/** @param {number} seconds */
export function formatSeconds(seconds) {
  const [factor, unit] = seconds < 1e-3 ? [1e6, "µs"] : seconds < 1 ? [1e3, "ms"] : [1, "s"];
  return `${formatNumber(seconds * factor, 3)} ${unit}`;
}

/** An error in an expression goes on with the line that it is in, and a caret under the place. */
const EXCERPT = /\n(.*)\n( *\^)/;

/** @param {unknown} cause */
const messageOf = (cause) => String(cause instanceof Error ? cause.message : cause);

/**
 * A message of the server's as one line. They start in lower case and have no full stop.
 * @param {unknown} cause an error, or its text
 */
export function sentence(cause) {
  return formatValue(
    messageOf(cause)
      .replace(EXCERPT, "")
      .replace(/\s*\n\s*/g, " "),
  )
    .replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1))
    .replace(/[^.?]$/, "$&.");
}

/**
 * An error as the command line shows it: the sentence, and under it the place if it has one.
 * @param {unknown} cause an error, or its text
 */
export function explain(cause) {
  const [, line, caret] = messageOf(cause).match(EXCERPT) ?? [];
  const excerpt = caret && html("samp", { class: "excerpt" }, `${formatValue(line)}\n${caret}`);
  return html("span", {}, sentence(cause), excerpt);
}
