// Importing a table into a world.
import { bindButton, tell, tellError, whyNot } from "./actions.js";
import { pathOf, post } from "./api.js";
import { find } from "./dom.js";
import { counted, sentence } from "./format.js";
import { shownWorlds, update } from "./state.js";
import { refreshShown } from "./sync.js";

const picker = find("import-file", HTMLInputElement);

async function importChosenFile() {
  const [file] = picker.files ?? [];
  picker.value = "";
  const { rows, notes = [] } = await post(pathOf(shownWorlds()[0], "/import"), file);
  await refreshShown();
  update({ tick: null });
  tell([`Imported ${counted(rows, "row")}.`, ...notes.map(sentence)].join(" "));
}

export function startImport() {
  bindButton("import", () => picker.click(), whyNot.import);
  picker.onchange = () => importChosenFile().catch(tellError);
}
