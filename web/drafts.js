// Models that are being written. The browser keeps each under a key of its own, so that two tabs
// never overwrite each other's.

/** @typedef {{id: string, name: string, text: string, editedAt: number}} Draft */

const PREFIX = "tickwood-draft:";

/** @param {string} id */
export const isDraft = (id) => id.startsWith(PREFIX);

export const newDraftId = () => `${PREFIX}${Date.now()}-${Math.random().toString(36).slice(2)}`;

/**
 * Other programs may have used this origin, so what it holds is checked.
 * @param {string | null} stored
 * @returns {Draft | undefined}
 */
export function parseDraft(stored) {
  try {
    const draft = JSON.parse(stored ?? "");
    const isWhole = [draft.id, draft.name, draft.text].every((each) => typeof each === "string");
    return isWhole ? draft : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} id */
export const readDraft = (id) => parseDraft(localStorage.getItem(id));

/** The latest first. */
export function listDrafts() {
  const drafts = Object.keys(localStorage)
    .filter(isDraft)
    .flatMap((id) => readDraft(id) ?? []);
  return drafts.sort((a, b) => b.editedAt - a.editedAt);
}

/**
 * @param {Draft} draft
 * @returns {boolean} false if the browser has no room for it
 */
export function keepDraft(draft) {
  try {
    localStorage.setItem(draft.id, JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}

/** @param {Draft} draft */
export const discardDraft = (draft) => localStorage.removeItem(draft.id);

const MOST_BYTES = 16 << 20;

/**
 * A model file's text, from UTF-8, or UTF-16 with its mark.
 * @param {File} file
 */
export async function readModelFile(file) {
  if (file.size > MOST_BYTES) throw new Error("a model file may have at most 16 MiB");
  /** @type {string} */
  const text = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
  const unreadable = text.split("\n").findIndex((line) => /[\0\uFFFD]/.test(line));
  if (unreadable >= 0)
    throw new Error(`line ${unreadable + 1} of ${file.name} is not UTF-8: save the file as that`);
  return { name: file.name.replace(/\.(ya?ml|json)$/i, ""), text };
}
