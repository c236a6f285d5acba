// The tab that lists the commands sent to the shown worlds, newest first.
import { waitingChanges, withdrawButton } from "./changes.js";
import { html, note } from "./dom.js";
import { explain, formatTick, formatValue } from "./format.js";
import { definePanel, sideHeading } from "./panel.js";
import { scrubTo, shownTick, shownWorlds, state } from "./state.js";
import { MOST_COMMANDS } from "./sync.js";

const commandsOf = (/** @type {World} */ world) => state.commands[world.world_id] ?? [];

/**
 * @param {Command} command
 * @param {Node} [withdraw] a button, if it waits
 */
function entry({ type, payload, actor, tick, status, applied_tick: applied, error }, withdraw) {
  const unapplied = status === "pending" ? `waits for ${formatTick(tick)}` : status;
  const when =
    applied === null
      ? unapplied
      : html("button", { class: "link", onclick: () => scrubTo(applied) }, formatTick(applied));
  return html(
    "li",
    { class: applied === shownTick() ? "selected" : undefined },
    html("header", {}, html("b", {}, type), html("span", {}, `by ${formatValue(actor)}`), when),
    html("code", {}, formatValue(payload)),
    withdraw && html("p", {}, withdraw),
    error && html("p", { class: "problem" }, explain(error)),
  );
}

/** @param {World} world */
function list(world) {
  const commands = commandsOf(world);
  if (commands.length === 0)
    return [
      note(
        "No commands have been sent to this world. Those that are will be marked on the timeline.",
      ),
    ];
  const buttons = new Map(
    waitingChanges(commands).flatMap((change) =>
      change.map((command) => [command, withdrawButton(world, change)]),
    ),
  );
  const entries = commands.map((command) => entry(command, buttons.get(command)));
  return [
    html("ol", { class: "commands" }, ...entries.reverse()),
    commands.length === MOST_COMMANDS && note(`These are the latest ${MOST_COMMANDS}.`),
  ];
}

export function startCommands() {
  const summary = (/** @type {World} */ world) => [
    world.name,
    commandsOf(world).map(({ id, status }) => id + status),
  ];
  definePanel(
    "commands",
    () => [shownTick(), shownWorlds().map(summary), state.me],
    async (worlds) => worlds.flatMap((world, side) => [sideHeading(worlds, side), ...list(world)]),
  );
}
