"""What a history costs in bytes and syncs, and the time to record it; in under a minute.

A folder's bytes are all of its files', the catalog included. The export is Tickwood's own, of every
tick, in Parquet with zstd; it has no inactive rows. Syncs are counted by strace, if that is there.
"""

import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from compare import baseline, milliseconds, record, row, size_of

BUILD = Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve()
RECORDER = BUILD / "bench/store/bench_store"
SYNCS = "fsync,fdatasync,syncfs"


class Folder:
    """A data folder, and room beside it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path / "data"

    def run(self, *arguments: object, under: tuple[str, ...] = ()) -> None:
        command = [*under, BUILD / "tickwood", *arguments, "--data", self.data]
        subprocess.run([str(part) for part in command], check=True, stdout=subprocess.DEVNULL)

    def write(self, name: str, text: str) -> Path:
        (self.path / name).write_text(text)
        return self.path / name

    def size(self) -> int:
        return size_of(str(self.data))


@contextmanager
def new_folder() -> Iterator[Folder]:
    with tempfile.TemporaryDirectory() as path:
        yield Folder(Path(path))


def compare_sizes(name: str, ours: int, other: int, what: str) -> None:
    row(name, f"{ours / 1e6:.2f} MB", f"{what}: {other / 1e6:.2f} MB", f"{ours / other:.2f}x")


def compare_with_export(name: str, folder: Folder) -> None:
    export = folder.path / "export.parquet"
    folder.run("export", "w", export)
    compare_sizes(f"lance, {name}", folder.size(), export.stat().st_size, "its export")


def compare_model(name: str, ticks: int, model: str, cells: str = "", **params: int) -> None:
    with new_folder() as folder:
        settings = [part for key, value in params.items() for part in ("--set", f"{key}={value}")]
        folder.run("world", "create", "w", "--model", model, *settings)
        if cells:
            folder.run("import", "w", folder.write("cells.csv", cells))
        folder.run("run", "w", "--steps", ticks)
        compare_with_export(f"{name}, {ticks:,} ticks", folder)


def soup(side: int) -> str:
    draws = random.Random(1)
    cells = itertools.product(range(side), repeat=2)
    return "x,y\n" + "".join(f"{x},{y}\n" for x, y in cells if draws.random() < 0.35)


def compare_compression() -> None:
    pentomino = Path(__file__).parents[2] / "examples/data/r-pentomino.csv"
    compare_model("wolfsheep", 500, "wolfsheep")
    large = {"width": 100, "height": 100, "sheep": 1000, "wolves": 500}
    compare_model("wolfsheep, 100 by 100", 200, "wolfsheep", "", **large)
    compare_model("life, a soup of 200 by 200", 200, "life", soup(200))
    compare_model("life, the R-pentomino", 1103, "life", pentomino.read_text())
    for model, name in (("labels", "one of 8 texts"), ("sentences", "texts with numbers")):
        with new_folder() as folder:
            command = [str(RECORDER), str(folder.data), "lance", model, "10000", "100"]
            subprocess.run(command, check=True, capture_output=True)
            compare_with_export(f"{name}, 10,000 entities, 100 ticks", folder)


def compare_steps() -> None:
    spawn = {"count": 200_000, "do": "position.x = random(); position.y = random()"}
    model = {"name": "still", "components": {"Position": {"x": "f64", "y": "f64"}}}
    name = "lance, 100 `step` commands on 200,000 still entities"
    with new_folder() as once, new_folder() as stepped:
        for folder in (once, stepped):
            path = folder.write("model.json", json.dumps(model | {"spawn": [spawn]}))
            folder.run("world", "create", "w", "--model", path)
        once.run("run", "w", "--steps", 100)
        for _ in range(100):
            stepped.run("step", "w")
        compare_sizes(name, stepped.size(), once.size(), "one run")
        stepped.run("gc")
        compare_sizes(f"{name}, after `gc`", stepped.size(), once.size(), "one run")


def count_syncs(backend: str) -> None:
    tags = [f"Tag{bit}" for bit in range(8)]
    sets = [[tag for bit, tag in enumerate(tags) if n >> bit & 1] for n in range(256)]
    components: dict[str, dict[str, str]] = {tag: {} for tag in tags}
    components["Body"] = {"x": "f64"}
    spawns = [{"count": 4, "with": ["Body", *chosen]} for chosen in sets]
    model = {"name": "many", "components": components, "spawn": spawns}
    with new_folder() as folder:
        path, log = folder.write("model.json", json.dumps(model)), folder.path / "syncs"
        folder.run("world", "create", "w", "--model", path, "--backend", backend)
        counts = []
        for _ in range(2):
            folder.run(
                "step", "w", under=("strace", "-f", "--seccomp-bpf", "-e", SYNCS, "-o", str(log))
            )
            counts.append(
                sum(
                    "sync" in line and "resumed" not in line
                    for line in log.read_text().splitlines()
                )
            )
        row(
            f"{backend}, one `step` with 256 archetypes",
            f"{counts[1]} syncs",
            f"the first: {counts[0]}",
            "",
        )


def compare_recording() -> None:
    theirs = baseline(1000, 100)
    for backend in ("lance", "iceberg"):
        ours = statistics.median(
            record(RECORDER, backend, "drift", 1000, 3000)["tick"] for _ in range(3)
        )
        daft = (
            [f"Daft: {milliseconds(theirs[0])}", f"{theirs[0] / ours:.1f}x as fast"]
            if theirs
            else []
        )
        row(f"{backend}, drift, 1,000 entities: time a tick", milliseconds(ours), *daft)


def main() -> None:
    row("a history's cost", "Tickwood", "beside", "ratio")
    print("|---|--:|--:|--:|")
    compare_compression()
    compare_steps()
    for backend in ("lance", "iceberg") if shutil.which("strace") else ():
        count_syncs(backend)
    compare_recording()


if __name__ == "__main__":
    main()
