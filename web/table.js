// The tab that lists the chosen world's entities, a page at a time, through a `where` filter.
import { get, pathOf } from "./api.js";
import { html, note } from "./dom.js";
import { counted, formatColumn, formatCount, formatValue } from "./format.js";
import { bindExpression, definePanel, sideHeading } from "./panel.js";
import { momentKey, select, state, tickToRead, update } from "./state.js";

const PAGE = 50;

/** @type {string[]} the cursor of each page after the first, up to the one that is shown */
let cursors = [];
let listed = "";

/**
 * @param {string} label
 * @param {string[] | false} wanted the cursors after pressing it
 */
function turner(label, wanted) {
  const onclick = () => {
    if (wanted) cursors = wanted;
    update({});
  };
  return html("button", { "aria-disabled": !wanted, onclick }, label);
}

/**
 * @param {Row} row
 * @param {string[]} columns
 */
function entityRow(row, columns) {
  return html(
    "tr",
    {
      class: row.entity_id === state.entity ? "selected" : undefined,
      onclick: () => update({ entity: row.entity_id }),
    },
    html(
      "th",
      { scope: "row" },
      html(
        "button",
        { class: "link", onclick: () => select(row.entity_id) },
        String(row.entity_id),
      ),
    ),
    ...columns.map((column) =>
      html("td", {}, Object.hasOwn(row, column) && formatValue(row[column])),
    ),
  );
}

/** @param {World[]} worlds */
async function render(worlds) {
  const [world] = worlds;
  const { where } = state;
  const tick = tickToRead(world);
  const before = cursors;
  const [page, { count }] = await Promise.all([
    get(pathOf(world, "/components"), {
      where,
      limit: PAGE,
      ...(before.length > 0 ? { cursor: before.at(-1) } : { tick }),
    }),
    get(pathOf(world, "/count"), { where, tick }),
  ]);
  if (count === 0)
    return [note(where ? "No entity passes this filter." : "There are no entities at this tick.")];
  /** @type {Row[]} */
  const rows = page.rows;
  /** @type {string[]} */
  const columns = page.columns.filter((/** @type {string} */ name) =>
    rows.some((row) => name !== "entity_id" && Object.hasOwn(row, name)),
  );
  const first = before.length * PAGE;
  const headings = ["entity", ...columns].map((name) =>
    html("th", { scope: "col" }, formatColumn(name)),
  );
  return [
    sideHeading(worlds, 0),
    html(
      "div",
      { class: "pager" },
      html(
        "span",
        {},
        `${formatCount(first + 1)}–${formatCount(first + rows.length)} of ${counted(count, "entity", "entities")}`,
      ),
      turner("Previous", before.length > 0 && before.slice(0, -1)),
      turner("Next", !!page.next && [...before, page.next]),
    ),
    html(
      "div",
      { class: "sheet" },
      html(
        "table",
        {},
        html("thead", {}, html("tr", {}, ...headings)),
        html("tbody", {}, ...rows.map((row) => entityRow(row, columns))),
      ),
    ),
  ];
}

export function startTable() {
  bindExpression("where");
  const keyOf = () => {
    // A cursor belongs to one tick and one filter.
    const wanted = JSON.stringify([momentKey()[0], state.where]);
    if (wanted !== listed) cursors = [];
    listed = wanted;
    return [momentKey(), state.where, cursors, state.entity];
  };
  definePanel("table", keyOf, render);
}
