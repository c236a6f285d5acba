// Saving files, and the one dialog that lists what can be saved. Any part of the page may offer a
// file there.
import { bindButton, tell } from "./actions.js";
import { request } from "./api.js";
import { find, html, show } from "./dom.js";
import { explain } from "./format.js";
import { shownWorlds, update } from "./state.js";

/**
 * A line of the dialog.
 * @typedef {object} Offer
 * @property {string} title such as "Table"
 * @property {string} format such as "CSV"
 * @property {string} detail what the file holds
 * @property {string} [obstacle] why it cannot be had now
 * @property {(signal: AbortSignal) => Promise<unknown>} save ends in a call of saveFile
 */

/** @typedef {(worlds: World[]) => Offer[]} Offerer */

const LONGEST_STEM = 120;
const SAVING_TIME = 60_000; // milliseconds for which the browser may still be reading a file

/**
 * A name that every file system takes, and that is neither hidden nor a path.
 * @param {string} stem
 * @param {string} extension
 */
function safeName(stem, extension) {
  const plain = stem.replace(/[^\w.-]+/g, "-").slice(0, LONGEST_STEM);
  return `${plain.replace(/^[.-]+|[.-]+$/g, "") || "tickwood"}.${extension}`;
}

/**
 * Hands a file to the browser to save.
 * @param {Blob} content
 * @param {string} stem any text, a world's own included
 * @param {string} extension without the dot
 */
export function saveFile(content, stem, extension) {
  const href = URL.createObjectURL(content);
  html("a", { href, download: safeName(stem, extension) }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_TIME);
}

/**
 * A route's whole reply. A plain link could not send the token, except in its address.
 * @param {string} path
 * @param {Row} query
 * @param {AbortSignal} [signal]
 */
export async function fetchFile(path, query, signal) {
  return (await request("GET", path, query, undefined, signal)).blob();
}

/** @type {Offerer[]} */
const offerers = [];

/** @param {Offerer} offerer asked each time that the dialog opens */
export function offerDownloads(offerer) {
  offerers.push(offerer);
}

/**
 * @param {Offer} offer
 * @param {AbortSignal} signal
 */
function offerLine({ title, format, detail, obstacle, save }, signal) {
  const status = html("span", { class: "note" }, obstacle || detail);
  const onclick = async () => {
    if (obstacle || button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    show(status, "Preparing… Closing this gives it up.");
    show(find("downloads-error"));
    try {
      await save(signal);
    } catch (error) {
      if (!signal.aborted) show(find("downloads-error"), explain(error));
    }
    button.ariaBusy = "false";
    show(status, detail);
  };
  const button = html(
    "button",
    { "aria-label": `${title} as ${format}`, "aria-disabled": !!obstacle, onclick },
    html("b", {}, title),
    html("kbd", {}, format),
    status,
  );
  return html("li", {}, button);
}

function openDownloads() {
  const dialog = find("downloads", HTMLDialogElement);
  const closing = new AbortController();
  update({ isPlaying: false });
  const offers = offerers.flatMap((offerer) => offerer(shownWorlds()));
  if (offers.length === 0) return tell("There is nothing to download yet.");
  find("download-list").replaceChildren(...offers.map((offer) => offerLine(offer, closing.signal)));
  show(find("downloads-error"));
  dialog.onclose = () => closing.abort();
  dialog.showModal();
}

export function startDownloads() {
  bindButton("download", openDownloads);
}
