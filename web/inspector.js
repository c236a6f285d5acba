// The tab of the selected entity: its components at the shown tick, and one field over time.
import { get, hasStatus, pathOf, toJson } from "./api.js";
import { html, note } from "./dom.js";
import { editButton, leavesOf } from "./entity-form.js";
import { formatTick, formatValue } from "./format.js";
import { plotLife } from "./life.js";
import { columnOf, labelsOf, lookOf, numericColumns } from "./looks.js";
import { definePanel, otherTick, problem } from "./panel.js";
import { historyKey, momentKey, shownTick, state, tickIn, tickToRead, update } from "./state.js";

/** @typedef {Record<string, Row>} Components */

/**
 * @param {World} world
 * @param {number} entity
 * @returns {Promise<Components | null>} null if it is not alive
 */
async function readEntity(world, entity) {
  try {
    const { components } = await get(pathOf(world, `/entities/${entity}`), {
      tick: tickToRead(world),
    });
    const declared = state.models[world.world_id]?.components ?? {};
    return Object.fromEntries(
      Object.entries(components).map(([name, value]) => [
        name,
        leavesOf(value, declared[name] ?? {}),
      ]),
    );
  } catch (error) {
    if (hasStatus(error, 404)) return null;
    throw error;
  }
}

/**
 * @param {string} name
 * @param {(Row | undefined)[]} sides the component in each world
 * @param {Map<string, boolean>} plottable
 * @param {string} plotted
 */
function componentTable(name, sides, plottable, plotted) {
  const rows = Object.keys(Object.assign({}, ...sides)).map((field) => {
    const column = columnOf(name, field);
    const values = sides.map((fields) => fields?.[field]);
    const button = {
      class: "link",
      title: "Plot over time",
      "aria-pressed": column === plotted,
      onclick: () => update({ plot: column }),
    };
    return html(
      "tr",
      { class: toJson(values[0]) === toJson(values.at(-1)) ? undefined : "differs" },
      html("th", { scope: "row" }, plottable.has(column) ? html("button", button, field) : field),
      ...values.map((value, side) =>
        html(
          "td",
          { class: `side-${side}`, title: toJson(value)?.slice(0, 200) },
          formatValue(value),
        ),
      ),
    );
  });
  if (rows.length === 0 && sides.includes(undefined)) {
    const cells = sides.map((has, side) =>
      html("td", { class: `side-${side}` }, has ? "yes" : "no"),
    );
    rows.push(html("tr", { class: "differs" }, html("th", { scope: "row" }, "has it"), ...cells));
  }
  return html("table", { class: "fields" }, html("caption", {}, name), html("tbody", {}, ...rows));
}

/** @param {World[]} worlds */
async function render(worlds) {
  const { entity } = state;
  if (entity === null)
    return [note("Click an entity in the picture or in the table to see its components.")];
  const model = state.models[worlds[0].world_id];
  const plottable = new Map(
    worlds
      .flatMap((world) => state.models[world.world_id] ?? [])
      .flatMap((each) => [...numericColumns(each)].filter(([name]) => !labelsOf(each, name))),
  );
  plottable.delete("entity_id");
  const sides = await Promise.all(worlds.map((world) => readEntity(world, entity)));
  /** @type {Components} */
  const all = Object.assign({}, ...sides);
  const columns = Object.entries(all).flatMap(([name, fields]) =>
    Object.keys(fields).map((field) => columnOf(name, field)),
  );
  const wishes = [state.plot, lookOf(model, state).x, ...columns];
  const isAbsent = columns.length === 0; // then its past is still worth plotting
  const plotted =
    wishes.find((column) => plottable.has(column) && (isAbsent || columns.includes(column))) ?? "";
  return [
    html(
      "header",
      { class: "titled" },
      html("h2", {}, `Entity ${entity}`),
      ...sides.map((isAlive, side) => isAlive && editButton(worlds, side, entity)),
    ),
    ...worlds.map(otherTick),
    plotted && (await plotLife(worlds, entity, plotted).catch(problem)),
    ...Object.keys(all).map((name) =>
      componentTable(
        name,
        sides.map((side) => side?.[name]),
        plottable,
        plotted,
      ),
    ),
    ...worlds.map(
      (world, side) =>
        !sides[side] && note(`It is not alive in ${world.name} at ${formatTick(tickIn(world))}.`),
    ),
  ];
}

export function startInspector() {
  definePanel(
    "entity",
    () => [momentKey(), shownTick(), historyKey(), state.entity, state.plot, state.me],
    render,
  );
}
