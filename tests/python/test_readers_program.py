"""The tables and exports that the program leaves, over a data folder's life."""

import csv
import shutil

import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable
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


def test_old_versions_are_pruned_and_recent_ones_still_read(drifting):
    for _ in range(4):
        drifting("step", "w")
    [folder] = (drifting.data / "archetypes").iterdir()
    versions = sorted(folder.glob("metadata/*.metadata.json"))
    assert len(list(folder.glob("metadata/*"))) == 3 * 3 + 1
    assert [ticks_in(StaticTable.from_metadata(str(path))) for path in versions] == [
        three_of_each(last) for last in (3, 4, 5)
    ]
    assert len(list(folder.glob("data/*"))) <= 3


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
