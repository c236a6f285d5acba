"""Runs tests/readers/program, and turns what its live worlds held into Arrow tables."""

import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import duckdb
import lance
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("TICKWOOD_BUILD", "build")
PROGRAM = BUILD / "tests/readers/readers_scene"

NUMBERS = {"bool": "?", "entity": "i8"} | {
    f"{letter}{8 * size}": f"{letter}{size}"
    for letter, sizes in (("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)), ("f", (4, 8)))
    for size in sizes
}
KINDS = ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "entity"]

# For each component, its fields as (name, kind, whether a row has several items).
FIELDS = {
    "Arrays": [(kind, kind, True) for kind in KINDS],
    "Frozen": [],
    "Lists": [(kind, kind, True) for kind in KINDS],
    "Mass": [("value", "f64", False), ("grade", "i16", False)],
    "Scalars": [(kind, kind, False) for kind in [*KINDS, "text"]],
}

# For each world, whose rows hold each of its ticks.
LINEAGE = {
    "root": dict.fromkeys(range(-1, 4), "root"),
    "grandchild": {-1: "root", 0: "root", 1: "child"} | dict.fromkeys((2, 3, 4), "grandchild"),
    "it's idle": {-1: "root", 0: "root"},
}


def make_column(cells, kind, nested):
    if kind == "text":
        return pa.array([bytes.fromhex(cell).decode() for cell in cells])
    dtype = np.dtype(NUMBERS[kind])
    items = pa.array(np.frombuffer(bytes.fromhex("".join(cells)), dtype))
    if not nested:
        return items
    ends = np.cumsum([0, *(len(cell) // 2 // dtype.itemsize for cell in cells)])
    return pa.ListArray.from_arrays(pa.array(ends, pa.int32()), items)


def make_table(rows):
    columns = {key: [row[key] for row in rows] for key in ("world_id", "tick", "entity_id")}
    for component in rows[0]["components"]:
        cells = zip(*(row["components"][component].split(",") for row in rows), strict=True)
        for (name, kind, nested), column in zip(FIELDS[component], cells, strict=False):
            columns[f"{component.lower()}__{name}"] = make_column(column, kind, nested)
    return pa.table(columns)


class Scene:
    """`tables` has the active rows of each archetype, by its components joined with commas."""

    def __init__(self, folder, backend, entities):
        subprocess.run([PROGRAM, folder, backend, str(entities)], check=True, timeout=600)
        self.folder = folder
        self.backend = backend
        self.data = folder / "data"
        self.ids = {}
        rows = defaultdict(list)
        for line in (folder / "truth.jsonl").read_text().splitlines():
            row = json.loads(line)
            self.ids[row["world"]] = row["world_id"]
            rows[",".join(row["components"])].append(row)
        self.tables = {components: make_table(found) for components, found in rows.items()}

    def paths(self):
        return sorted((self.data / "archetypes").iterdir())

    def components_of(self, path):
        if self.backend == "lance":
            return lance.dataset(path).schema.metadata[b"tickwood.components"].decode()
        metadata = json.loads(max(path.glob("metadata/*.json")).read_text())
        return metadata["properties"]["tickwood.components"]

    def departures(self, components):
        """(world_id, tick, entity_id) of each entity that a tick took out of the archetype."""
        last = {"root": 3, "child": 3, "grandchild": 4}
        last = {self.ids[name]: tick for name, tick in last.items()}
        present = keys_of(self.tables[components])
        following = {(world, tick + 1, entity) for world, tick, entity in present}
        return {key for key in following - present if key[1] <= last[key[0]]}

    def history(self, world):
        """Like `tables`, for the ticks that one world reads as its own, without `world_id`."""
        wanted = {(self.ids[owner], tick) for tick, owner in LINEAGE[world].items()}
        return {
            components: table.filter(
                [key in wanted for key in zip(*lists(table, "world_id", "tick"), strict=True)]
            ).drop_columns("world_id")
            for components, table in self.tables.items()
        }

    def assert_table(self, components, found):
        """`found` is all that a reader saw in the archetype's table."""
        active = found.filter(pc.field("is_active"))
        assert_same(active.drop_columns(["run_id", "is_active"]), self.tables[components])
        inactive = found.filter(~pc.field("is_active"))
        assert keys_of(inactive) == self.departures(components)
        assert len(keys_of(inactive)) == len(inactive)
        assert {len(run) for run in pc.unique(found["run_id"]).to_pylist()} == {36}


def store_every_encoding(folder, rows=4500):
    """Stores columns that Lance compresses in each of its ways, and gives their rows."""
    draws = np.random.default_rng(1)

    def texts(kinds, repeats):
        return [
            f"né {n * n % 9973:x} " * repeats + str(n) for n in draws.integers(kinds, size=rows)
        ]

    columns = {
        "few": ("text", texts(9, 2)),
        "some": ("text", texts(300, 9)),
        "all": ("text", texts(10**9, 1)),
        "long": ("text", texts(10**9, 80)),
        "flag": ("bool", draws.random(rows) < 0.01),
        "count": ("i64", draws.integers(-9, 2**20, size=rows)),
        "wide": ("f32[40]", draws.integers(99, size=(rows, 40)).tolist()),
    }
    fields = {name: kind for name, (kind, _) in columns.items()}
    (folder / "model.json").write_text(json.dumps({"name": "m", "components": {"A": fields}}))
    table = pa.table({f"a__{name}": values for name, (_, values) in columns.items()})
    pq.write_table(table, folder / "rows.parquet")
    for command in ("world create w --model model.json", "import w rows.parquet", "step w"):
        program = [BUILD / "tickwood", *command.split(), "--data", "data"]
        subprocess.run(program, cwd=folder, check=True, capture_output=True)
    return table.append_column("entity_id", pa.array(range(1, rows + 1)))


def duckdb_with(data, views):
    """A connection that has run the script of `sql-views`, and may download nothing."""
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    for path in data.resolve().glob("*/*.lance"):
        connection.register(str(path), lance.dataset(path))
    connection.execute(views)
    return connection


def lists(table, *names):
    return [table[name].to_pylist() for name in names]


def keys_of(table):
    return set(zip(*lists(table, "world_id", "tick", "entity_id"), strict=True))


def in_order(table):
    keys = [key for key in ("world", "world_id", "tick", "entity_id") if key in table.column_names]
    return table.sort_by([(key, "ascending") for key in keys])


def assert_same_column(name, found, expected):
    assert found.is_null().equals(expected.is_null()), name
    found, expected = found.drop_null(), expected.drop_null()
    if pa.types.is_list(expected.type):
        lengths = [pc.list_value_length(column).cast("int64") for column in (found, expected)]
        assert lengths[0].equals(lengths[1]), name
        found, expected = found.flatten(), expected.flatten()
    found = found.cast(expected.type)
    if pa.types.is_floating(expected.type):  # by their bits, for NaN and -0
        bits = f"uint{expected.type.bit_width}"
        found, expected = found.view(bits), expected.view(bits)
    assert found.equals(expected), name


def assert_same(found, expected):
    """The same columns and rows in any order, whichever types hold the values."""
    assert sorted(found.column_names) == sorted(expected.column_names)
    assert len(found) == len(expected)
    found, expected = in_order(found), in_order(expected)
    for name in expected.column_names:
        assert_same_column(name, found[name].combine_chunks(), expected[name].combine_chunks())
