// The legend under the picture: a key for each colour and mark that the panes have.
import { palette } from "./colours.js";
import { html } from "./dom.js";

/** @type {(keys: Key[]) => Key[]} layers that share a colour need only one key for it */
function distinct(keys) {
  const nameOf = (/** @type {Key} */ { label, inks, ends }) => JSON.stringify([label, inks, ends]);
  return [...Map.groupBy(keys, nameOf).values()].map(([key]) => key);
}

/**
 * @param {Scene} scene
 * @param {Colouring[]} colourings of its groups
 */
export function keysOf({ bounds, links }, colourings) {
  if (!bounds) return [];
  const keys = colourings.flatMap((colouring) => colouring.keys);
  if (links?.ends.length) keys.push({ shape: "line", label: "link", inks: [palette().link] });
  return distinct(keys);
}

/** @typedef {{name: string, side: number, keys: Key[]}} Legend */

/**
 * One legend for both panes, unless they are coloured by different things.
 * @param {{name: string, scale: unknown, keys: Key[]}[]} panes
 * @returns {Legend[]}
 */
export function legendsOf(panes) {
  if (panes.some((pane) => pane.scale !== panes[0].scale))
    return panes.map(({ name, keys }, side) => ({ name, side, keys }));
  return [{ name: "", side: 0, keys: distinct(panes.flatMap((pane) => pane.keys)) }];
}

/** @param {Key} key */
function keyElement({ shape, label, inks, ends }) {
  const background = ends ? `linear-gradient(to right, ${inks.join()})` : inks[0];
  const swatch = html("i", { class: ends ? "ramp" : shape, style: { background } });
  if (!ends) return html("span", { class: "key" }, swatch, html("span", {}, label));
  const [low, high] = ends.map((end) => html("span", {}, end));
  return html("span", { class: "key" }, label && html("b", {}, label), low, swatch, high);
}

/** @param {Legend} legend */
export const legendElements = ({ name, side, keys }) => [
  name && keys.length > 0 && html("b", { class: `side-${side}` }, name),
  ...keys.map(keyElement),
];
