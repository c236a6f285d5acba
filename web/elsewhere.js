// The dialog that lists what the page cannot do, each with the command that can.
import { find, html, show } from "./dom.js";
import { shownWorlds } from "./state.js";

/** @param {string} world */
const commandsFor = (world) => [
  ["Write every tick as Parquet or CSV", `export ${world} history.parquet`],
  ["Query all worlds in DuckDB", "sql-views"],
  ["Check that a run replays exactly", `replay ${world}`],
  ["Run until a condition holds", `run ${world} --steps 1000 --until CONDITION`],
  ["Try many sets of parameters", "sweep --help"],
  ["Import a network’s links", `import ${world} FILE --network NAME`],
  ["Send any command, such as a spawn", "submit --help"],
  ["Drop old ticks", `world thin ${world} --before 1000`],
  ["Make a token for someone", "token create NAME --role viewer"],
  ["Copy worlds to a bucket", "publish s3://BUCKET"],
  ["Read recorded runs of agents", `trajectory list ${world}`],
];

export function startElsewhere() {
  const dialog = find("elsewhere", HTMLDialogElement);
  find("more").onclick = () => {
    const rows = commandsFor(shownWorlds()[0]?.name ?? "WORLD").flatMap(([what, command]) => [
      html("dt", {}, what),
      html("dd", {}, html("code", {}, `tickwood ${command}`)),
    ]);
    show(find("elsewhere-list"), ...rows);
    dialog.showModal();
  };
}
