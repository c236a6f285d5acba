// The tab that shows each processor's share of the time, in the order in which they run.
import { get, pathOf } from "./api.js";
import { html, note } from "./dom.js";
import { formatSeconds, formatValue } from "./format.js";
import { definePanel, sideHeading } from "./panel.js";
import { historyKey } from "./state.js";

/**
 * @param {World} world
 * @param {number} side
 */
async function list(world, side) {
  /** @type {{name: string, components: string[], calls?: number, seconds?: number}[]} */
  const processors = await get(pathOf(world, "/processors"));
  if (processors.length === 0) return [note("This world has no processors.")];
  const total = processors.reduce((sum, { seconds }) => sum + (seconds ?? 0), 0);
  const items = processors.map(({ name, components, calls, seconds }) => {
    const share = `${Math.round((100 * (seconds ?? 0)) / (total || 1))}%`;
    return html(
      "li",
      {},
      html(
        "header",
        {},
        html("b", {}, formatValue(name)),
        html("span", {}, components.join(", ")),
        !!calls && `${formatSeconds((seconds ?? 0) / calls)} · ${share}`,
      ),
      html("div", { class: "bar" }, html("i", { style: { width: share } })),
    );
  });
  return [
    html("ol", { class: `processors side-${side}` }, ...items),
    note(
      total > 0
        ? "Time per call, in the latest profiled run."
        : "Step or run the world from here to time its processors.",
    ),
  ];
}

export function startProcessors() {
  definePanel("processors", historyKey, async (worlds) => {
    const lists = await Promise.all(worlds.map(list));
    return lists.flatMap((items, side) => [sideHeading(worlds, side), ...items]);
  });
}
