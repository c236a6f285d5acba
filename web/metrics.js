// The tab of charts: the model's metrics, one of the user's own, and the parameters.
import { toJson } from "./api.js";
import { chart } from "./chart.js";
import { html, note } from "./dom.js";
import { formatValue } from "./format.js";
import { bindExpression, definePanel, problem } from "./panel.js";
import { readSeries } from "./samples.js";
import { historyKey, shownTick, shownWorlds, state } from "./state.js";

const paramsOf = (/** @type {World} */ world) => state.models[world.world_id]?.params ?? {};
const metricsOf = (/** @type {World} */ world) =>
  Object.keys(state.models[world.world_id]?.metrics ?? {});

/** @param {World[]} worlds */
async function modelCharts(worlds) {
  const names = [...new Set(worlds.flatMap(metricsOf))];
  if (names.length === 0)
    return [note("This model has no metrics. Type an aggregate below to chart it.")];
  const series = await Promise.all(
    worlds.map((world) =>
      metricsOf(world).length > 0 ? readSeries(world, "/metrics") : { rows: [] },
    ),
  );
  return names.map((name) => chart(formatValue(name), name, series));
}

/** @param {World[]} worlds */
async function ownChart(worlds) {
  const expr = state.chart;
  if (!expr) return null;
  const series = await Promise.all(worlds.map((world) => readSeries(world, "/metrics", { expr })));
  const key = Object.keys(series[0].shown ?? {}).find((name) => name !== "tick") ?? expr;
  return chart(formatValue(expr), key, series);
}

/** @param {World[]} worlds */
function parameters(worlds) {
  const names = [...new Set(worlds.flatMap((world) => Object.keys(paramsOf(world))))];
  const rows = names.map((name) => {
    const values = worlds.map((world) => paramsOf(world)[name]);
    return html(
      "tr",
      { class: toJson(values[0]) === toJson(values.at(-1)) ? undefined : "differs" },
      html("th", { scope: "row" }, name),
      ...values.map((value, side) => html("td", { class: `side-${side}` }, formatValue(value))),
    );
  });
  return (
    rows.length > 0 &&
    html(
      "table",
      { class: "fields" },
      html("caption", {}, "Parameters now"),
      html("tbody", {}, ...rows),
    )
  );
}

export function startMetrics() {
  bindExpression("chart");
  definePanel(
    "metrics",
    () => [historyKey(), shownTick(), state.chart, toJson(shownWorlds().map(paramsOf))],
    async (worlds) => [
      await ownChart(worlds).catch(problem),
      ...(await modelCharts(worlds)),
      parameters(worlds),
    ],
  );
}
