// The tab of charts: the user's own, the model's metrics, and the parameters.
import { toJson } from "./api.js";
import { chart } from "./chart.js";
import { find, html, note, show } from "./dom.js";
import { explain, formatValue } from "./format.js";
import { definePanel, problem } from "./panel.js";
import { readSeries, samplesOf } from "./samples.js";
import {
  hasFreshRows,
  historyKey,
  MOST_CHARTS,
  shownTick,
  shownWorlds,
  state,
  tickIn,
  update,
  watch,
} from "./state.js";
import { splitParam } from "./values.js";

/** @import { Series } from "./chart.js" */

const paramsOf = (/** @type {World} */ world) => state.models[world.world_id]?.params ?? {};
const metricsOf = (/** @type {World} */ world) =>
  Object.keys(state.models[world.world_id]?.metrics ?? {});

/**
 * A world that fails has no line, and a message that names it. The other keeps its own.
 * @param {World[]} worlds
 * @param {(world: World) => Promise<Series> | Series} read
 */
async function readEach(worlds, read) {
  const results = await Promise.allSettled(worlds.map(read));
  return {
    series: results.map((each) => (each.status === "fulfilled" ? each.value : { rows: [] })),
    problems: results.map(
      (each, side) =>
        each.status === "rejected" &&
        problem(each.reason, worlds.length > 1 ? worlds[side] : undefined),
    ),
  };
}

/** @param {World[]} worlds */
async function modelCharts(worlds) {
  const names = [...new Set(worlds.flatMap(metricsOf))];
  if (names.length === 0 && state.chart.length === 0)
    return [note("This model has no metrics. Type an aggregate above to chart it.")];
  const { series, problems } = await readEach(worlds, (world) =>
    metricsOf(world).length > 0 ? readSeries(world, "/metrics") : { rows: [] },
  );
  return [...problems, ...names.map((name) => chart(formatValue(name), name, series))];
}

/**
 * @param {World[]} worlds
 * @param {string} expr
 */
async function ownChart(worlds, expr) {
  const { series, problems } = await readEach(worlds, (world) =>
    readSeries(world, "/metrics", { expr }),
  );
  const row = series.find(({ shown }) => shown)?.shown ?? {};
  const key = Object.keys(row).find((name) => name !== "tick") ?? expr;
  const title = formatValue(expr);
  const onclick = () => update({ chart: state.chart.filter((other) => other !== expr) });
  const button = html("button", { class: "plain", "aria-label": `Remove ${title}`, onclick }, "×");
  return html("div", { class: "own" }, chart(title, key, series, { button }), ...problems);
}

/** @param {World[]} worlds */
function parameters(worlds) {
  const names = [...new Set(worlds.flatMap((world) => Object.keys(paramsOf(world))))];
  const rows = names.map((name) => {
    const values = worlds.map((world) => splitParam(paramsOf(world)[name]).value);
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

/** @param {World} world */
const leftOut = (world) =>
  hasFreshRows(world) &&
  note(`The rows just imported into ${world.name} are not in the charts until its next tick.`);

/** A mistake stays in the box, to be mended. A new chart comes right under the box. */
async function addChart() {
  const box = find("chart", HTMLInputElement);
  const expr = box.value.trim();
  if (!expr) return;
  if (state.chart.length >= MOST_CHARTS && !state.chart.includes(expr))
    throw new Error(`there is room for ${MOST_CHARTS} charts of your own; remove one first`);
  const tries = shownWorlds().map((world) =>
    samplesOf(world, "/metrics", { expr }).at(tickIn(world)),
  );
  await Promise.any(tries).catch(({ errors }) => Promise.reject(errors[0]));
  if (box.value.trim() === expr) box.value = "";
  update({ chart: [expr, ...state.chart.filter((other) => other !== expr)] });
}

export function startMetrics() {
  const [form, message] = [find("chart-form"), find("chart-error")];
  let revealed = ""; // the chart to scroll to, once it is drawn
  form.oninput = () => show(message);
  let setting = "";
  watch(() => {
    if (setting !== (setting = `${state.world} ${state.compare} ${state.obstacle}`)) show(message);
  });
  form.onsubmit = async (event) => {
    event.preventDefault();
    show(message);
    try {
      await addChart();
      [revealed] = state.chart;
    } catch (error) {
      show(message, explain(error));
      message.scrollIntoView({ block: "nearest" });
    }
  };

  /** @param {World[]} worlds */
  const render = async (worlds) => {
    const wanted = state.chart;
    const own = Promise.all(wanted.map((expr) => ownChart(worlds, expr)));
    const charts = (await Promise.all([own, modelCharts(worlds)])).flat();
    if (revealed && wanted[0] === revealed) {
      revealed = "";
      const reveal = () => document.querySelector(".own")?.scrollIntoView({ block: "nearest" });
      requestAnimationFrame(reveal);
    }
    return [...worlds.map(leftOut), ...charts, parameters(worlds)];
  };
  const modelKey = () =>
    toJson(shownWorlds().map((world) => [paramsOf(world), metricsOf(world), hasFreshRows(world)]));
  definePanel("metrics", () => [historyKey(), shownTick(), state.chart, modelKey()], render);
}
