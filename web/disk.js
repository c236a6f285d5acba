// The dialog that lists what each world takes on disk, removes worlds, and gives their space back.
import { bindButton, governs, needs, whyNot } from "./actions.js";
import { get, hasStatus, pathOf, post, request } from "./api.js";
import { actionButton, ask } from "./ask.js";
import { html, note, show } from "./dom.js";
import { counted, formatCount, formatNumber, formatValue } from "./format.js";
import { findWorld, openWorld, state, update } from "./state.js";
import { refreshList } from "./sync.js";

/**
 * @typedef {object} Usage a world's line of GET /space
 * @property {string} world_id
 * @property {string} name
 * @property {boolean} removed
 * @property {number} ticks
 * @property {number} bytes
 * @property {number} shared_bytes
 */

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${formatNumber(bytes / 1000 ** power, 3)} ${units[power]}`;
}

/**
 * Removes a world at once, and takes it out of the view.
 * @param {World} world
 */
export async function removeWorld(world) {
  await request("DELETE", pathOf(world));
  const isIt = (/** @type {string} */ name) => [world.name, world.world_id].includes(name);
  const worlds = state.worlds.filter((other) => other.world_id !== world.world_id);
  if (isIt(state.compare)) update({ compare: "" });
  if (isIt(state.world)) openWorld(state.compare || (worlds.at(-1)?.name ?? ""));
  update({ worlds });
  await refreshList();
}

/**
 * @param {World} world
 * @param {() => Promise<void>} after
 */
function confirmRemoval(world, after) {
  const forks = state.worlds.filter((other) => other.parent_id === world.world_id).length;
  const facts = [
    `It has ${counted(world.entity_count, "entity", "entities")} and has run ${counted(world.tick, "tick")}.`,
    world.running && "Its run stops.",
    forks > 0 &&
      `Its ${counted(forks, "fork stays", "forks stay")}, with the past that they share.`,
    "This cannot be undone.",
  ];
  ask({
    title: `Remove ${world.name}?`,
    kind: "grave",
    body: [html("p", {}, facts.filter(Boolean).join(" "))],
    verb: `Remove ${world.name}`,
    submit: () => removeWorld(world).then(after),
  });
}

/**
 * @param {string} name
 * @param {Usage | undefined} usage
 * @param {import("./dom.js").Child} last
 */
function row(name, usage, last) {
  const cells = usage
    ? [formatCount(usage.ticks), formatBytes(usage.bytes), formatBytes(usage.shared_bytes)]
    : ["–", "–", "–"];
  return html(
    "tr",
    { class: usage?.removed ? "note" : undefined },
    html("th", { scope: "row" }, formatValue(name)),
    ...[...cells, last].map((cell) => html("td", {}, cell)),
  );
}

/**
 * @param {Usage[]} usages
 * @param {() => Promise<void>} refresh
 */
function table(usages, refresh) {
  const live = state.worlds.map((world) => {
    const remove = actionButton(
      "Remove",
      () => confirmRemoval(findWorld(world.world_id) ?? world, refresh),
      () => (governs(world) ? "" : needs("Removing a world", "admin")),
      { class: "link", "aria-label": `Remove ${world.name}` },
    );
    return row(
      world.name,
      usages.find((usage) => usage.world_id === world.world_id),
      remove,
    );
  });
  const removed = usages.filter((usage) => usage.removed);
  const titles = ["World", "Stored ticks", "On disk", "Shared", ""];
  return html(
    "table",
    { class: "usage" },
    html(
      "thead",
      {},
      html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title))),
    ),
    html("tbody", {}, ...live, ...removed.map((usage) => row(usage.name, usage, "removed"))),
  );
}

async function manage() {
  const body = html("div", { class: "disk" });
  const collect = async () => {
    if (body.ariaBusy) return;
    body.ariaBusy = "true";
    try {
      const { freed_bytes: freed } = await post("/gc");
      await refresh(`gc gave back ${formatBytes(freed)}. `);
    } finally {
      body.ariaBusy = null;
    }
  };
  const refresh = async (news = "") => {
    const space = await get("/space").catch((error) => {
      if (!hasStatus(error, 403)) throw error;
    });
    const advice = space
      ? "A removed world keeps its space until gc, which now would give back about " +
        `${formatBytes(space.gc.freed_bytes)}. What is shared stays for as long as a fork reads it.`
      : "Sizes need the viewer or admin role, and a token that is not confined to a world.";
    show(
      body,
      table(space?.worlds ?? [], () => refresh()),
      note(html("b", { role: "status" }, news), advice),
    );
  };
  await refresh();
  ask({
    title: "Worlds on disk",
    body: [body],
    aside: actionButton("Run gc", collect, whyNot.collect),
  });
}

export function startDisk() {
  bindButton("manage", manage, () => (state.me ? "" : "Sign in first."));
}
