"""DuckDB with its extensions, which tools/install puts in a folder of their own.

It is another release than the one in .venv, so it runs in another process. It downloads nothing.
"""

import subprocess
import sys
from pathlib import Path

import pyarrow as pa

FOLDER = Path(__file__).resolve().parents[2] / "build-tools/duckdb"
EXTENSIONS = ("httpfs", "avro", "iceberg", "lance")


def ask(setup, queries):
    """Runs the statements of `setup`, and gives an Arrow table for each query."""
    done = subprocess.run(
        [sys.executable, __file__, setup, *queries], stdout=subprocess.PIPE, check=True
    )
    answers = pa.BufferReader(done.stdout)
    return [pa.ipc.open_stream(answers).read_all() for _ in queries]


def answer(setup, *queries):
    sys.path.insert(0, str(FOLDER))
    import duckdb

    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    for name in EXTENSIONS:
        [path] = FOLDER.glob(f"*/extensions/*/{name}.duckdb_extension")
        connection.execute(f"LOAD '{path}'; SET enable_progress_bar = false")
    connection.execute(setup)
    for query in queries:
        table = connection.sql(query).to_arrow_table()
        with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as stream:
            stream.write_table(table)


if __name__ == "__main__":
    answer(*sys.argv[1:])
