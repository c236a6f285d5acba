"""DuckDB reads the tables with its own lance and iceberg extensions."""

import pyarrow as pa
import pytest
from duck import ask
from scene import Scene, assert_same, store_every_encoding


def test_every_encoding_of_lance(tmp_path):
    truth = store_every_encoding(tmp_path)
    [path] = tmp_path.glob("data/*/*.lance")
    columns = ", ".join(truth.column_names)
    [found] = ask("", [f"SELECT {columns} FROM '{path}' WHERE tick = 0"])
    assert_same(found, truth)


@pytest.mark.parametrize("entities", [12, 4110])
@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_every_value_of_every_table_and_a_view(tmp_path, backend, entities):
    scene = Scene(tmp_path, backend, entities)
    form = "FROM '{}'" if backend == "lance" else "FROM iceberg_scan('{}')"
    view = "SELECT * EXCLUDE (world, world_id) FROM mass WHERE world = 'root'"
    script = (scene.folder / "views.sql").read_text()
    mass, *tables = ask(script, [view, *(form.format(path) for path in scene.paths())])

    assert len(tables) == len(scene.tables)
    for path, table in zip(scene.paths(), tables, strict=True):
        scene.assert_table(scene.components_of(path), table)
    history = scene.history("root").items()
    parts = [table.select(mass.column_names) for key, table in history if "Mass" in key]
    assert_same(mass, pa.concat_tables(parts))
