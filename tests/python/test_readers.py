"""Other tools read the tables, the views and the exports, and find what the live worlds held."""

import csv
import json

import daft
import duckdb
import lance
import lancedb
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import StaticTable
from scene import FIELDS, LINEAGE, Scene, assert_same, duckdb_with, in_order, store_every_encoding

COMPONENTS = "tickwood.components"
# Small ticks are packed from the journal. Large ones have three chunks, and in Lance the middle
# one, which never changes, is shared between ticks.
ENTITIES = {"small": 12, "large": 4110}
WIDEST = "Arrays,Lists,Scalars"


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    made = {}

    def get(backend, size):
        if (backend, size) not in made:
            made[backend, size] = Scene(tmp_path_factory.mktemp(backend), backend, ENTITIES[size])
        return made[backend, size]

    return get


@pytest.fixture(params=ENTITIES)
def in_lance(scenes, request):
    return scenes("lance", request.param)


@pytest.fixture(params=ENTITIES)
def in_iceberg(scenes, request):
    return scenes("iceberg", request.param)


@pytest.fixture(params=["lance", "iceberg"])
def in_either(scenes, request):
    return scenes(request.param, "small")


def assert_all_tables(scene, found):
    assert sorted(found) == sorted(scene.tables)
    for components, table in found.items():
        scene.assert_table(components, table)


# ---- Lance ----


def lance_tables(scene):
    datasets = map(lance.dataset, scene.paths())
    return {each.schema.metadata[COMPONENTS.encode()].decode(): each for each in datasets}


def test_pylance(in_lance):
    tables = lance_tables(in_lance)
    assert_all_tables(in_lance, {key: table.to_table() for key, table in tables.items()})
    for table in tables.values():
        table.validate()


def test_pylance_filters_and_takes(in_lance):
    table = lance_tables(in_lance)[WIDEST]
    whole = table.to_table()
    truth = in_lance.tables[WIDEST]
    found = table.to_table(filter="tick = 2 and is_active").drop_columns(["run_id", "is_active"])
    assert_same(found, truth.filter(pc.field("tick") == 2))
    rows = list(range(0, len(whole), 7))
    assert table.take(rows)["lists__i16"] == whole.take(rows)["lists__i16"]


def test_pylance_reads_every_encoding(tmp_path):
    truth = store_every_encoding(tmp_path)
    [path] = tmp_path.glob("data/*/*.lance")
    table = lance.dataset(path)
    assert_same(table.to_table(truth.column_names, filter="tick = 0"), truth)
    rows = list(range(0, len(truth), 97))
    assert_same(table.take(rows, truth.column_names), truth.take(rows))


def test_lancedb(in_lance):
    database = lancedb.connect(in_lance.data / "archetypes")
    tables = [database.open_table(name) for name in database.list_tables().tables]
    found = {each.schema.metadata[COMPONENTS.encode()].decode(): each.to_arrow() for each in tables}
    assert_all_tables(in_lance, found)


def test_daft_on_lance(in_lance):
    tables = lance_tables(in_lance).items()
    assert_all_tables(in_lance, {key: daft.read_lance(each.uri).to_arrow() for key, each in tables})


# ---- Iceberg ----


def by_components(tables):
    return {table.properties[COMPONENTS]: table for table in tables}


def iceberg_tables(scene):
    return by_components(StaticTable.from_metadata(str(path)) for path in scene.paths())


def open_catalog(scene):
    return SqlCatalog("tickwood", uri=f"sqlite:///{scene.data}/iceberg.sqlite")


def test_pyiceberg_from_the_folder(in_iceberg):
    tables = iceberg_tables(in_iceberg).items()
    assert_all_tables(in_iceberg, {key: table.scan().to_arrow() for key, table in tables})


def test_pyiceberg_through_the_catalog(in_iceberg):
    catalog = open_catalog(in_iceberg)
    assert catalog.list_namespaces() == [("archetypes",)]
    tables = by_components(map(catalog.load_table, catalog.list_tables("archetypes"))).items()
    assert_all_tables(in_iceberg, {key: table.scan().to_arrow() for key, table in tables})


def test_daft_on_iceberg(in_iceberg):
    tables = iceberg_tables(in_iceberg).items()
    assert_all_tables(in_iceberg, {key: daft.read_iceberg(each).to_arrow() for key, each in tables})


@pytest.mark.filterwarnings("ignore:Iceberg scan planning")
def test_polars_on_iceberg(in_iceberg):
    tables = iceberg_tables(in_iceberg).items()
    found = {key: polars.scan_iceberg(table).collect() for key, table in tables}
    oldest = polars.CompatLevel.oldest()
    assert_all_tables(in_iceberg, {k: v.to_arrow(compat_level=oldest) for k, v in found.items()})


def test_iceberg_types(scenes):
    schema = iceberg_tables(scenes("iceberg", "small"))["Scalars"].schema()
    types = [str(field.field_type) for field in schema.fields]
    assert types[:5] == ["string", "string", "long", "long", "boolean"]
    assert types[5:10] == ["boolean", "int", "int", "int", "long"]
    assert types[10:] == [
        "int",
        "int",
        "long",
        "decimal(20, 0)",
        "float",
        "double",
        "long",
        "string",
    ]


def test_statistics_on_tick_are_exact_and_prune(in_iceberg):
    table = iceberg_tables(in_iceberg)[WIDEST]
    for entry in table.inspect.files().to_pylist():
        file = pq.ParquetFile(entry["file_path"].removeprefix("file://"))
        bounds = entry["readable_metrics"]["tick"]
        ticks = file.read(["tick"])["tick"].to_pylist()
        assert (bounds["lower_bound"], bounds["upper_bound"]) == (min(ticks), max(ticks))
        assert entry["record_count"] == len(ticks)
        for group in range(file.num_row_groups):
            ticks = file.read_row_group(group, ["tick"])["tick"].to_pylist()
            statistics = file.metadata.row_group(group).column(3).statistics
            assert (statistics.min, statistics.max) == (min(ticks), max(ticks))
    assert not list(table.scan("tick > 4").plan_files())
    found = table.scan("tick = 2 and is_active = true").to_arrow()
    truth = in_iceberg.tables[WIDEST].filter(pc.field("tick") == 2)
    assert_same(found.drop_columns(["run_id", "is_active"]), truth)


# ---- DuckDB ----


def connect(scene):
    return duckdb_with(scene.data, (scene.folder / "views.sql").read_text())


def expected_view(scene, component):
    columns = [f"{component.lower()}__{name}" for name, _, _ in FIELDS[component]]
    return pa.concat_tables(
        table.select(["tick", "entity_id", *columns]).append_column(
            "world", pa.repeat(world, len(table))
        )
        for world in LINEAGE
        for components, table in scene.history(world).items()
        if component in components
    )


def assert_views(scene):
    connection = connect(scene)
    for component in FIELDS:
        found = connection.sql(f"SELECT * EXCLUDE (world_id) FROM {component}").to_arrow_table()
        assert_same(found, expected_view(scene, component))


def test_views_of_lance(in_lance):
    assert_views(in_lance)


def test_views_of_iceberg(in_iceberg):
    assert_views(in_iceberg)


def test_views_name_the_worlds_and_keep_the_types(in_either):
    connection = connect(in_either)
    ids = in_either.ids
    assert connection.sql("SELECT * EXCLUDE (world_id) FROM worlds").fetchall() == [
        ("root", None, None, 3),
        ("grandchild", ids["child"], 2, 4),
        ("it's idle", ids["root"], 0, 0),
    ]
    found = connection.sql("SELECT DISTINCT world_id FROM mass WHERE world = 'grandchild'")
    assert found.fetchall() == [(ids["grandchild"],)]
    types = connection.sql("SELECT lists__bool, lists__u8, lists__u64 FROM lists").types
    assert types == ["BOOLEAN[]", "UTINYINT[]", "UBIGINT[]"]


@pytest.mark.parametrize("backend", ["lance", "iceberg"])
@pytest.mark.parametrize("name", ['it\'s a "b" [c] * tick=7 ż', "50%25 #1"])
def test_awkward_folder_names(tmp_path, backend, name):
    (tmp_path / name).mkdir()
    scene = Scene(tmp_path / name, backend, ENTITIES["small"])
    assert_views(scene)
    if backend == "iceberg":
        scene.assert_table(WIDEST, iceberg_tables(scene)[WIDEST].scan().to_arrow())


# ---- Exports ----


def expected_export(scene):
    tables = [
        table.append_column("frozen", pa.repeat("Frozen" in components, len(table)))
        for components, table in scene.history("grandchild").items()
    ]
    whole = pa.concat_tables(tables, promote_options="default")
    return in_order(whole.filter(pc.field("tick") >= 0))


def assert_export(found, scene):
    assert found.column_names[:2] == ["tick", "entity_id"]
    keys = found.select([0, 1])
    assert keys.equals(in_order(keys))
    assert_same(found, expected_export(scene))


def from_rows(rows, scene):
    """A table from rows of JSON values."""

    def number(value):
        if isinstance(value, list):
            return [number(item) for item in value]
        return float(value) if value in ("NaN", "Infinity", "-Infinity") else value

    schema = expected_export(scene).schema
    assert {name for row in rows for name in row} == set(schema.names)
    rows = [{"frozen": False} | {name: number(row[name]) for name in row} for row in rows]
    return pa.Table.from_pylist(rows, schema)


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def item_type(column_type):
    return column_type.value_type if pa.types.is_list(column_type) else column_type


def test_parquet_export(in_lance):
    path = in_lance.folder / "export.parquet"
    found = pq.read_table(path)
    assert_export(found, in_lance)
    for field in expected_export(in_lance).schema:
        assert item_type(found[field.name].type) == item_type(field.type)
    assert_export(duckdb.read_parquet(str(path)).to_arrow_table(), in_lance)


def test_json_exports(in_either):
    lines = (in_either.folder / "export.jsonl").read_bytes().splitlines()
    rows = [strict_json(line) for line in lines]
    assert_export(from_rows(rows, in_either), in_either)
    assert strict_json((in_either.folder / "export.json").read_bytes()) == rows


def test_csv_export(in_either):
    def value(name, cell):
        if name != "scalars__text":
            return json.loads(cell)
        assert not cell.startswith(tuple("=+-@\t\r"))
        return cell.removeprefix("'")

    with (in_either.folder / "export.csv").open(newline="", encoding="utf-8") as file:
        rows = [
            {
                name: value(name, cell)
                for name, cell in row.items()
                if cell or (name == "scalars__text" and row["scalars__bool"])
            }
            for row in csv.DictReader(file, strict=True)
        ]
    assert_export(from_rows(rows, in_either), in_either)
