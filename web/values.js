// Boxes in which a field or a parameter of any kind is typed. Digits go to the server as they were
// typed, so nothing is rounded here, and it alone decides what fits.
import { html } from "./dom.js";
import { formatValue } from "./format.js";

/**
 * @typedef {object} ValueBox
 * @property {string} name
 * @property {HTMLLabelElement} label holds the control
 * @property {() => boolean} isChanged
 * @property {() => unknown} read
 */

/**
 * What is not JSON goes as text, for the server to take or to refuse by name.
 * @param {string} text
 */
export function parseTyped(text) {
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepDigits = (_, value, { source = "" } = {}) =>
    typeof value === "number" ? JSON.rawJSON(source) : value;
  try {
    return JSON.parse(text.trim().replace(/^(-?)\./, "$10."), keepDigits) ?? text;
  } catch {
    return text;
  }
}

/**
 * A value with all its digits.
 * @param {unknown} value
 * @returns {string}
 */
function spell(value) {
  if (!Array.isArray(value)) return Object.is(value, -0) ? "-0.0" : String(value);
  const items = value.map((item) => (typeof item === "string" ? `"${item}"` : spell(item)));
  return `[${items.join(", ")}]`;
}

/** @param {string} type */
const isText = (type) => type === "text" || type.startsWith("char[");

/**
 * A field's declaration in its long form, with the value that it has when none is given.
 * @param {string | Row} declared
 */
export function longForm(declared) {
  const {
    type = "i32",
    labels,
    default: given,
  } = /** @type {Row} */ (typeof declared === "string" ? { type: declared } : declared);
  const [, kind, length] = type.match(/^(\w*)(?:\[(\d*)\])?$/) ?? [];
  const names = Array.isArray(labels) ? labels : Object.keys(labels ?? {});
  const item = given ?? names[0] ?? (isText(type) ? "" : kind === "bool" ? false : 0);
  const isOne = length === undefined || isText(type) || Array.isArray(item);
  return { type, names, value: isOne ? item : Array(Number(length)).fill(item) };
}

/**
 * A parameter is declared by its value alone, or in a field's long form.
 * @param {unknown} param
 * @returns {{value: unknown, declared?: Row}}
 */
export function splitParam(param) {
  const isLong = typeof param === "object" && param !== null && !Array.isArray(param);
  return isLong ? { value: longForm(param).value, declared: param } : { value: param };
}

/**
 * @param {unknown} value
 * @param {string[]} labels an enum's
 */
function controlFor(value, labels) {
  const text = spell(value);
  const choices = typeof value === "boolean" ? ["false", "true"] : labels;
  if (choices.length > 0 && !Array.isArray(value)) {
    const options = [...new Set([...choices, text])];
    return html("select", {}, ...options.map((each) => html("option", { value: each }, each)));
  }
  // A box of one line would drop the line ends.
  return html(/[\r\n]/.test(text) ? "textarea" : "input", {
    spellcheck: false,
    autocomplete: "off",
  });
}

/**
 * @param {string} name
 * @param {unknown} value
 * @param {string | Row} [declared] without it, the value tells its kind
 * @returns {ValueBox}
 */
export function valueBox(name, value, declared) {
  const { type, names } = declared ? longForm(declared) : { type: "", names: [] };
  const goesAsText = type ? isText(type) || names.length > 0 : typeof value === "string";
  const control = controlFor(value, names);
  control.name = name;
  control.value = spell(value);
  const first = control.value;
  const isChanged = () => control.value !== first;
  control.oninput = () => control.classList.toggle("changed", isChanged());
  const kind = names.length === 0 && type && html("small", {}, type);
  const label = html(
    "label",
    { class: first.length > 16 || first.includes("\n") ? "whole" : undefined },
    html("span", {}, formatValue(name), " ", kind),
    control,
  );
  const read = () =>
    goesAsText && !Array.isArray(value) ? control.value : parseTyped(control.value);
  return { name, label, isChanged, read };
}

/** @param {ValueBox[]} boxes */
export const readChanged = (boxes) =>
  Object.fromEntries(boxes.filter((box) => box.isChanged()).map((box) => [box.name, box.read()]));

/**
 * Shows a box for each parameter.
 * @param {Element} parent
 * @param {Record<string, unknown>} params as a model declares them
 * @returns {() => Row} reads those that the user has changed
 */
export function offerParams(parent, params) {
  const boxes = Object.entries(params).map(([name, param]) => {
    const { value, declared } = splitParam(param);
    return valueBox(name, value, declared);
  });
  parent.replaceChildren(...boxes.map((box) => box.label));
  return () => readChanged(boxes);
}
