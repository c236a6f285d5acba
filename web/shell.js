// The frame around a world: signing in, empty states, the heading, the tabs and the theme.
import { bindButton, tell, whyNot } from "./actions.js";
import { shareableLink } from "./address.js";
import { forgetToken, hasToken, keepToken } from "./api.js";
import { find, html, show, showOptions } from "./dom.js";
import { formatTick, formatValue } from "./format.js";
import { findWorld, hasFreshRows, shownTick, shownWorlds, state, update, watch } from "./state.js";

/** @returns {string[]} a heading and a sentence, for when there is no world to show */
function explanation() {
  const { me, obstacle, world } = state;
  if (obstacle === "signed-out") {
    const advice = "Open the link that “tickwood view” prints, or paste a token here.";
    const cause = "That token is wrong, expired or revoked. The owner’s changes at each start.";
    return ["Sign in", hasToken() ? `${cause} ${advice}` : advice];
  }
  if (obstacle === "refused") {
    const held = `${me?.name ?? "It"} has ${me?.roles.join(", ") ?? "no role"}`;
    return [
      "This token may not read worlds",
      `That needs the viewer, explorer or admin role. ${held}.`,
    ];
  }
  if (!me) return [obstacle ? "No connection" : "Loading…", ""];
  if (world) {
    const cause = "It was removed, or lost with the server’s memory, or this token may not see it.";
    return [`There is no world “${formatValue(world)}”`, cause];
  }
  return [
    "No worlds yet",
    whyNot.create() || "Start one from a model, run it, then go back and ask what if.",
  ];
}

function showFrame() {
  const [world] = shownWorlds();
  const title = world ? `${world.name} · Tickwood` : "Tickwood";
  if (document.title !== title) document.title = title;
  find("workspace").hidden = !world;
  find("welcome").hidden = !!world;
  find("workspace").ariaBusy = String(!!world && !(world.world_id in state.models));
  const offline = "The server does not answer. This page will carry on when it is back.";
  show(find("trouble"), state.obstacle === "offline" ? offline : state.trouble);
  find("sign-in").hidden = state.obstacle !== "signed-out";
  find("sign-out").hidden = !state.me || !hasToken();
  find("first-world").hidden = state.worlds.length > 0 || !!state.obstacle || !!whyNot.create();
  show(find("me"), state.me && `${state.me.name} · ${state.me.roles.join(", ")}`);
  if (world) {
    showHeading(world);
  } else {
    const [heading, text] = explanation();
    show(find("explanation"), html("h1", {}, heading), html("p", {}, text));
  }
}

/** @param {World} world */
function showHeading(world) {
  const parent = findWorld(world.parent_id ?? "");
  const facts = [
    formatValue(world.model ?? "no model"),
    `seed ${world.seed}`,
    { memory: "history in memory", none: "no history" }[world.history],
    parent && `forked from ${parent.name} at ${formatTick(world.forked_at ?? -1)}`,
  ];
  show(find("world-name"), world.name);
  show(find("world-facts"), facts.filter(Boolean).join(" · "));
  const others = state.worlds.filter((other) => other !== world).map(({ name }) => [name, name]);
  const compared = shownWorlds()[1]?.name ?? "";
  showOptions(find("compare", HTMLSelectElement), [["", "nothing"], ...others], compared);
}

function startTabs() {
  const tabs = [...find("tabs").querySelectorAll("button")];
  tabs.forEach((tab, i) => {
    tab.onclick = () => update({ panel: tab.value });
    tab.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      const next = tabs[(i + step + tabs.length) % tabs.length];
      next.focus();
      next.click();
    };
  });
  watch(() => {
    if (!tabs.some((tab) => tab.value === state.panel)) update({ panel: tabs[0].value });
    find("details").dataset.panel = state.panel;
    for (const tab of tabs) {
      const isOpen = tab.value === state.panel;
      tab.ariaSelected = String(isOpen);
      tab.tabIndex = isOpen ? 0 : -1;
      find(`${tab.value}-panel`).hidden = !isOpen;
    }
  });
}

/** It follows the system's, until the user chooses the other. */
function startTheme() {
  const KEY = "tickwood-theme";
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const chosen = localStorage.getItem(KEY);
    update({ isDark: chosen ? chosen === "dark" : system.matches });
    document.documentElement.style.colorScheme = state.isDark ? "dark" : "light";
  };
  system.onchange = apply;
  find("theme").onclick = () => {
    if (state.isDark !== system.matches) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, state.isDark ? "light" : "dark");
    apply();
  };
  apply();
}

function startSigningIn() {
  const token = find("token", HTMLInputElement);
  find("sign-in").onsubmit = (event) => {
    event.preventDefault();
    keepToken(token.value.trim());
    token.value = "";
    update({ obstacle: "" });
  };
  find("sign-out").onclick = () => {
    forgetToken();
    location.reload();
  };
}

/** The link names the tick even at the present, which will have moved on when it is opened. */
async function copyLink() {
  const mustFollow = state.tick === null && shownWorlds().some(hasFreshRows);
  const link = shareableLink({ ...state, tick: mustFollow ? null : shownTick() });
  const what = mustFollow
    ? "link that follows the present, since the imported rows are in no tick yet"
    : `link to this view at ${formatTick(shownTick())}`;
  // The clipboard is only for pages on HTTPS or loopback.
  if (!navigator.clipboard) return void prompt(`Copy this ${what}. It holds no token.`, link);
  await navigator.clipboard.writeText(link);
  tell(`Copied a ${what}. It holds no token.`);
}

export function startShell() {
  const compare = find("compare", HTMLSelectElement);
  compare.onchange = () => update({ compare: compare.value });
  bindButton("share", copyLink);
  for (const button of document.querySelectorAll("dialog .close"))
    button.addEventListener("click", () => button.closest("dialog")?.close());
  startTheme();
  startTabs();
  startSigningIn();
  watch(showFrame);
}
