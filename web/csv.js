// Writing CSV, for files that join several replies and so cannot come from the server whole.
// Cells are written as the server writes them.
import { toJson } from "./api.js";

/**
 * Text is always quoted, which keeps it one cell in a spreadsheet that also splits at semicolons.
 * An apostrophe goes before whatever a spreadsheet would run as a formula.
 * @param {string} text
 */
const textCell = (text) => `"${text.replace(/^[=+\-@'\t\r]/, "'$&").replaceAll('"', '""')}"`;

/**
 * Numbers keep every digit, and what is missing is left empty.
 * @param {unknown} value
 */
function cell(value) {
  if (value === undefined || value === null || Number.isNaN(value)) return "";
  if (typeof value === "string") return textCell(value);
  return typeof value === "object" ? textCell(toJson(value)) : String(value);
}

/**
 * @param {string[]} keys the names of the first columns, which give way to a world's own names
 * @param {string[]} columns the names of the rest
 * @param {Iterable<unknown[]>} rows
 */
export function toCsv(keys, columns, rows) {
  /** @type {(key: string) => string} */
  const apart = (key) => (columns.includes(key) ? apart(`${key}_`) : key);
  const names = [...keys.map(apart), ...columns];
  const lines = [`${names.map((name) => (/^\w+$/.test(name) ? name : textCell(name))).join()}\n`];
  for (const row of rows) lines.push(`${row.map(cell).join()}\n`);
  return new Blob(lines, { type: "text/csv" });
}
