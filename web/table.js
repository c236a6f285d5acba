// The tab that lists the chosen world's entities, a page at a time, through a `where` filter.
import { get, pathOf } from "./api.js";
import { find, html, note } from "./dom.js";
import { counted, formatColumn, formatCount, formatValue } from "./format.js";
import { definePanel, otherTick, sideHeading } from "./panel.js";
import { momentKey, select, shownTick, state, tickToRead, update, watch } from "./state.js";

const PAGE = 50;

let page = 0; // from 0; it stays while the ticks go by
let listed = "";

/**
 * @param {string} label
 * @param {number | false} wanted the page after pressing it
 */
function turner(label, wanted) {
  const onclick = () => {
    if (wanted !== false) page = wanted;
    update({});
  };
  return html("button", { "aria-disabled": wanted === false, onclick }, label);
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
  const read = (/** @type {number} */ index) =>
    get(pathOf(world, "/components"), { where, tick, limit: PAGE, offset: index * PAGE });
  let shown = page;
  const [wanted, { count }] = await Promise.all([
    read(shown),
    get(pathOf(world, "/count"), { where, tick }),
  ]);
  if (count === 0)
    return [
      otherTick(world),
      note(where ? "No entity passes this filter." : "There are no entities at this tick."),
    ];
  // The page may lie past the end for now. It is shown again if the entities return.
  const isPastEnd = shown * PAGE >= count;
  if (isPastEnd) shown = Math.ceil(count / PAGE) - 1;
  const reply = isPastEnd ? await read(shown) : wanted;
  /** @type {Row[]} */
  const rows = reply.rows;
  /** @type {string[]} */
  const columns = reply.columns.filter((/** @type {string} */ name) =>
    rows.some((row) => name !== "entity_id" && Object.hasOwn(row, name)),
  );
  const first = shown * PAGE;
  const headings = ["entity", ...columns].map((name) =>
    html("th", { scope: "col" }, formatColumn(name)),
  );
  return [
    sideHeading(worlds, 0),
    otherTick(world),
    html(
      "div",
      { class: "pager" },
      html(
        "span",
        {},
        `${formatCount(first + 1)}–${formatCount(first + rows.length)} of ${counted(count, "entity", "entities")}`,
      ),
      turner("Previous", shown > 0 && shown - 1),
      turner("Next", !!reply.next && shown + 1),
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

function bindFilter() {
  const box = find("where", HTMLInputElement);
  find("where-form").onsubmit = (event) => {
    event.preventDefault();
    update({ where: box.value.trim() });
  };
  box.oninput = () => box.value === "" && update({ where: "" });
  let boxed = "";
  watch(() => {
    if (state.where !== boxed) box.value = boxed = state.where; // or it would undo typing
  });
}

export function startTable() {
  bindFilter();
  const keyOf = () => {
    const wanted = JSON.stringify([state.world, state.where]);
    if (wanted !== listed) page = 0;
    listed = wanted;
    return [momentKey(), shownTick(), wanted, page, state.entity];
  };
  definePanel("table", keyOf, render);
}
