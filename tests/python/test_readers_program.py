"""The tables and exports that the program leaves, over a data folder's life."""

import csv
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import lance
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from scene import FIELDS, Scene, duckdb_with


@pytest.fixture
def drifting(tickwood):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=3", "--backend", "iceberg")
    tickwood("run", "w", "--steps", 2)
    return tickwood


def load_table(data):
    catalog = SqlCatalog("tickwood", uri=f"sqlite:///{data}/iceberg.sqlite")
    [name] = catalog.list_tables("archetypes")
    return catalog.load_table(name)


def ticks_in(table):
    return sorted(table.scan().to_arrow()["tick"].to_pylist())


def three_of_each(last):
    return sorted([*range(-1, last + 1)] * 3)


def test_an_incremental_scan_gives_each_new_row_once(drifting):
    held = first = load_table(drifting.data)
    for tick in range(2, 11):
        drifting("step", "w")
        table = load_table(drifting.data)
        since = held.current_snapshot().snapshot_id
        new = table.incremental_append_scan(from_snapshot_id_exclusive=since).to_arrow()
        assert new["tick"].to_pylist() == [tick] * 3
        held = table
    assert ticks_in(table) == three_of_each(10)
    assert ticks_in(first) == three_of_each(1)
    assert sorted(table.incremental_append_scan().to_arrow()["tick"].to_pylist()) == ticks_in(table)

    snapshots = table.snapshots()
    operations = [snapshot.summary.operation.value for snapshot in snapshots]
    assert operations == ["append"] * 8 + ["replace"] + ["append"] * 2
    assert [snapshot.sequence_number for snapshot in snapshots] == [*range(1, 12)]
    totals = [int(snapshot.summary["total-records"]) for snapshot in snapshots]
    assert totals == [*range(9, 31, 3), 30, 33, 36]
    ids = [snapshot.snapshot_id for snapshot in snapshots]
    assert [snapshot.parent_snapshot_id for snapshot in snapshots] == [None, *ids[:-1]]

    def entries(snapshot_id):
        found = table.inspect.entries(snapshot_id).to_pylist()
        return [(each["status"], each["snapshot_id"], each["sequence_number"]) for each in found]

    assert entries(ids[8]) == [*((2, ids[8], n) for n in range(1, 9)), (1, ids[8], 9)]
    assert entries(ids[10]) == [(0, ids[8], 9), (0, ids[9], 10), (1, ids[10], 11)]
    file = table.inspect.entries().to_pylist()[0]["data_file"]
    footer = pq.read_metadata(file["file_path"].removeprefix("file://"))
    groups = [footer.row_group(group) for group in range(footer.num_row_groups)]
    assert dict(file["column_sizes"]) == {
        column + 1: sum(group.column(column).total_compressed_size for group in groups)
        for column in range(footer.num_columns)
    }


def age_versions(data):
    """Makes it seem that two hours have passed."""
    with closing(sqlite3.connect(data / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE store_versions SET milliseconds = milliseconds - 7200000")


def test_lance_versions_are_kept_for_an_hour_and_tagged_ones_for_good(tickwood):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=3")
    held = []
    for _ in range(9):
        tickwood("step", "w")
        [path] = tickwood.data.glob("*/*.lance")
        held.append(lance.dataset(path))
    for tick, dataset in enumerate(held):
        assert sorted(dataset.to_table()["tick"].to_pylist()) == three_of_each(tick)
    held[-1].tags.create("paper", 2)

    age_versions(tickwood.data)
    tickwood("flush")
    tickwood("verify")
    assert [version["version"] for version in lance.dataset(path).versions()] == [2, 10, 11]
    assert len(list(path.glob("data/*"))) == 2 + 2
    tagged = lance.dataset(path, version="paper").to_table()
    assert sorted(tagged["tick"].to_pylist()) == three_of_each(1)
    assert sorted(lance.dataset(path).to_table()["tick"].to_pylist()) == three_of_each(8)


TAKE_EVERY_TENTH = """
import sys, lance
table = lance.dataset(sys.argv[1])
rows = list(range(0, table.count_rows(), 10))
assert len(rows) == 12000
assert table.take(rows) == table.to_table().take(rows)
"""


def test_pylance_takes_rows_of_shared_pages_when_it_splits_its_reads(tickwood):
    """pylance 13.0.0 panics here. The setting makes 240 KB do what takes 16 MB without it."""
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=30000")
    tickwood("run", "w", "--steps", 3)
    [path] = tickwood.data.glob("*/*.lance")
    env = os.environ | {"LANCE_MAX_IOP_SIZE": "100000"}
    subprocess.run([sys.executable, "-c", TAKE_EVERY_TENTH, path], check=True, env=env)


def test_a_moved_folder_reads_after_a_flush(drifting):
    moved = shutil.move(drifting.data, drifting.folder / "moved")
    drifting("flush", "--data", moved)
    assert ticks_in(load_table(moved)) == three_of_each(1)
    drifting("verify", "--data", moved)


def test_a_commit_by_another_tool_is_reported_and_never_read(drifting):
    rows = drifting.rows("query", "w", "--tick", 1)
    table = load_table(drifting.data)
    table.append(table.scan().to_arrow())
    foreign = table.metadata_location.rpartition("/")[2]

    verified = drifting.run("verify", status=1)
    assert foreign in verified.stdout + verified.stderr
    assert drifting.rows("query", "w", "--tick", 1) == rows
    assert "another tool" in drifting.fails("step", "w")
    assert load_table(drifting.data).metadata_location == table.metadata_location


def test_views_join_back_ends_and_models_that_share_a_name(tickwood):
    models = {
        "lance": {"Order": {"x": "i32"}, "Worlds": {"select": "text"}},
        "iceberg": {"ORDER": {"X": "i32", "y": "u64"}},
    }
    for backend, components in models.items():
        model = {"name": backend, "components": components, "spawn": [{"with": list(components)}]}
        path = tickwood.write("model.json", model)
        tickwood("world", "create", backend, "--model", path, "--backend", backend)
        tickwood("step", backend)
    connection = duckdb_with(tickwood.data, tickwood("sql-views"))
    found = connection.sql('SELECT world, order__x, order__y FROM "order" WHERE tick = 0')
    assert sorted(found.fetchall()) == [("iceberg", 0, 0), ("lance", 0, None)]
    assert connection.sql("SELECT worlds__select FROM worlds__component").fetchall() == [("",)] * 2


def test_views_keep_one_model_apart_in_two_back_ends(tickwood):
    for backend in ["lance", "iceberg"]:
        tickwood(
            "world", "create", backend, "--model", "drift", "--set", "n=3", "--backend", backend
        )
        tickwood("step", backend)
    connection = duckdb_with(tickwood.data, tickwood("sql-views"))
    found = connection.sql("SELECT world, count(*) FROM position WHERE tick = 0 GROUP BY ALL")
    assert sorted(found.fetchall()) == [("iceberg", 3), ("lance", 3)]


def test_views_of_a_folder_with_no_ticks(tickwood):
    tickwood("world", "create", "w")
    connection = duckdb_with(tickwood.data, tickwood("sql-views"))
    assert connection.sql("SELECT world FROM worlds").fetchall() == [("w",)]


def test_an_empty_parquet_export_has_its_columns(drifting):
    drifting("export", "w", "out.parquet", "--with", "Position", "--where", "false")
    table = pq.read_table(drifting.folder / "out.parquet")
    assert len(table) == 0
    assert table.column_names == ["tick", "entity_id", "position__x", "position__y"]


def test_a_long_parquet_export_skips_by_tick(tickwood):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=50000")
    tickwood("run", "w", "--steps", 4)
    tickwood("export", "w", "out.parquet")
    file = pq.ParquetFile(tickwood.folder / "out.parquet")
    assert file.num_row_groups > 1
    for group in range(file.num_row_groups):
        ticks = file.read_row_group(group)["tick"].to_numpy()
        statistics = file.metadata.row_group(group).column(0).statistics
        assert (statistics.min, statistics.max) == (ticks.min(), ticks.max())
    table = file.read()
    assert table["entity_id"].to_pylist() == [*range(1, 50001)] * 4
    [last] = tickwood.rows("query", "w", "--tick", 3, "--where", "entity_id == 50000")
    assert table.slice(len(table) - 1).to_pylist() == [{"tick": 3} | last]


def test_a_csv_export_imports_with_every_value(tickwood):
    def declare(component, kind, nested):
        return f"{kind}[3]" if component == "Arrays" else f"{kind}[]" if nested else kind

    def rows_of(path):
        with path.open(newline="", encoding="utf-8") as file:
            return [row[2:] for row in csv.reader(file)]

    scene = Scene(tickwood.folder, "lance", 12)
    components = {
        component: {name: declare(component, kind, nested) for name, kind, nested in fields}
        for component, fields in FIELDS.items()
    }
    path = tickwood.write("model.json", {"name": "copy", "components": components})
    tickwood("world", "create", "copy", "--model", path)
    tickwood("import", "copy", "export.csv", "--ignore", "entity_id", "--ignore", "tick")
    tickwood("step", "copy")
    tickwood("export", "copy", "copy.csv")
    assert rows_of(tickwood.folder / "copy.csv") == rows_of(scene.folder / "export.csv")
