"""DuckDB reads the tables with its own lance and iceberg extensions, and downloads nothing.

An extension fits one release of DuckDB, so that release runs in a process of its own.
"""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from scene import Scene, assert_same

DUCKDB = Path(__file__).resolve().parents[2] / "build-tools/duckdb"
QUERIES = """
import sys
from pathlib import Path
import duckdb, pyarrow as pa

out, script, *queries = sys.argv[1:]
connection = duckdb.connect(
    config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
)
for name in ("avro", "iceberg", "lance"):
    [path] = Path(duckdb.__file__).parents[1].glob(f"*_{name}/**/{name}.duckdb_extension")
    connection.load_extension(str(path))
connection.execute(Path(script).read_text())
for place, query in enumerate(queries):
    table = connection.sql(query).to_arrow_table()
    with pa.ipc.new_file(f"{out}/{place}.arrow", table.schema) as file:
        file.write(table)
"""


def ask(scene, queries):
    """Runs the script of `sql-views`, and gives each query's result."""
    command = [sys.executable, "-c", QUERIES, scene.folder, scene.folder / "views.sql", *queries]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(DUCKDB)})
    files = (scene.folder / f"{place}.arrow" for place in range(len(queries)))
    return [pa.ipc.open_file(file).read_all() for file in files]


@pytest.mark.parametrize("entities", [12, 4110])
@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_every_value_of_every_table_and_a_view(tmp_path, backend, entities):
    scene = Scene(tmp_path, backend, entities)
    form = "FROM '{}'" if backend == "lance" else "FROM iceberg_scan('{}')"
    view = "SELECT * EXCLUDE (world, world_id) FROM mass WHERE world = 'root'"
    mass, *tables = ask(scene, [view, *(form.format(path) for path in scene.paths())])

    assert len(tables) == len(scene.tables)
    for path, table in zip(scene.paths(), tables, strict=True):
        scene.assert_table(scene.components_of(path), table)
    history = scene.history("root").items()
    parts = [table.select(mass.column_names) for key, table in history if "Mass" in key]
    assert_same(mass, pa.concat_tables(parts))
