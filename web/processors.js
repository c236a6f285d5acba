// The tab of the model at the shown tick: its parameters, and its rules in the order in which they
// run, each with its share of the time.
import { get, pathOf } from "./api.js";
import { actionButton } from "./ask.js";
import { isAtPresent, whyNotChange } from "./changes.js";
import { html, note } from "./dom.js";
import { formatSeconds, formatTick, formatValue } from "./format.js";
import { editParams, editRule, removeRule, textOf } from "./model-forms.js";
import { definePanel, sideHeading } from "./panel.js";
import { historyKey, momentKey, state, tickIn, tickToRead } from "./state.js";
import { splitParam } from "./values.js";

/** @typedef {{name: string, components: string[], calls: number, seconds: number}} Timing */

/** @type {(keyof Rule)[]} what a rule shows above its statements, unless it has the default */
const CLAUSES = ["priority", "without", "where", "order", "interval", "offset"];

/**
 * @param {World} world
 * @param {Model["params"]} params
 */
function paramsPart(world, params) {
  const rows = Object.entries(params).map(([name, param]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, formatValue(name)),
      html("td", {}, formatValue(splitParam(param).value)),
    ),
  );
  const button = actionButton(
    "Change",
    () => editParams(world),
    () => whyNotChange("set_params", world),
    { class: "small", "aria-label": `Change the parameters of ${world.name}` },
  );
  return html(
    "section",
    {},
    html("header", { class: "titled" }, html("b", {}, "Parameters"), rows.length > 0 && button),
    rows.length > 0
      ? html("table", { class: "fields" }, html("tbody", {}, ...rows))
      : note("This world has none."),
  );
}

/**
 * @param {World} world
 * @param {Rule} rule
 * @param {Timing | undefined} timing
 * @param {number} total the seconds of all rules
 */
function ruleItem(world, rule, timing, total) {
  const { components = [], calls = 0, seconds = 0 } = timing ?? {};
  const share = `${Math.round((100 * seconds) / (total || 1))}%`;
  const name = formatValue(rule.name);
  const clauses = CLAUSES.filter((key) => rule[key]).map((key) => `${key} ${textOf(rule, key)}`);
  const statements = textOf(rule, "do").trimEnd().split(/\r?\n/);
  /** @type {(verb: string, act: () => unknown) => HTMLElement} */
  const button = (verb, act) =>
    actionButton(verb, act, () => whyNotChange("add_processor", world), {
      class: "link",
      "aria-label": `${verb} the rule ${name} of ${world.name}`,
    });
  return html(
    "li",
    {},
    html(
      "header",
      {},
      html("b", {}, name),
      html("span", {}, components.join(", ")),
      !rule.native && button("Edit", () => editRule(world, rule.name)),
      button("Remove", () => removeRule(world, rule)),
    ),
    note(
      [...(rule.native ? ["compiled into the program"] : []), ...clauses]
        .map(printable)
        .join(" · "),
    ),
    !rule.native && html("pre", {}, ...statements.map((line) => html("span", {}, printable(line)))),
    calls > 0 &&
      html(
        "div",
        { class: "timing" },
        html("div", { class: "bar" }, html("i", { style: { width: share } })),
        `${formatSeconds(seconds / calls)} · ${share}`,
      ),
  );
}

/** @param {string} text */
const printable = (text) => formatValue(text.replace(/[\t\r\n]/g, " "));

/**
 * @param {World} world
 * @param {number} side
 */
async function parts(world, side) {
  const [tick, isPast] = [tickToRead(world), !isAtPresent(world)];
  const past = `As at ${formatTick(tickIn(world))}. Only the present can be changed.`;
  /** @type {[Model, Timing[]]} */
  const [{ params, processors }, timings] = await Promise.all([
    get(pathOf(world, "/model"), { tick }),
    get(pathOf(world, "/processors"), { tick }),
  ]);
  const total = timings.reduce((sum, { seconds }) => sum + seconds, 0);
  const items = processors.map((rule) =>
    ruleItem(
      world,
      rule,
      timings.find(({ name }) => name === rule.name),
      total,
    ),
  );
  const add = actionButton(
    "Add",
    () => editRule(world),
    () => whyNotChange("add_processor", world),
    { class: "small", "aria-label": `Add a rule to ${world.name}` },
  );
  const timed =
    total > 0
      ? "Times are per call, in the latest profiled run."
      : "Step or run the world from here to time them.";
  return [
    note(isPast && past),
    paramsPart(world, params),
    html(
      "section",
      {},
      html("header", { class: "titled" }, html("b", {}, "Rules"), add),
      html("ol", { class: `processors side-${side}` }, ...items),
      note(items.length > 0 ? timed : "This world has none."),
    ),
  ];
}

export function startProcessors() {
  definePanel(
    "processors",
    () => [momentKey(), historyKey(), state.me],
    async (worlds) => {
      const lists = await Promise.all(worlds.map(parts));
      return lists.flatMap((items, side) => [sideHeading(worlds, side), ...items]);
    },
  );
}
