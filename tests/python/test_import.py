"""Tables that real libraries wrote, imported through the command line and REST."""

import datetime
import io
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

FIELDS = {
    "name": {"type": "text", "default": "nobody"},
    "age": {"type": "i32", "default": 18},
    "w": "f64",
    "id": "u64",
    "calm": "bool",
    "xy": "f32[2]",
    "marks": "i16[]",
}
MODEL = {"components": {"P": FIELDS, "Sick": {}, "Ties": {"boss": "entity", "pals": "entity[]"}}}

PEOPLE = {
    "name": ["Zoë", None, "", "'=a name that is longer than twelve bytes"],
    "P.age": [30, None, -4, 0],
    "p__w": [1.234, 0.1, None, -1e300],
    "calm": [True, None, False, True],
    "xy": [[1.5, 2.0], None, [0.0, -1.0], [3.0, 4.0]],
    "marks": [[1, 2, 3], [], None, [-7]],
    "Sick": [False, True, None, False],
}
ARRIVED = {
    "p__name": ["Zoë", "nobody", "", PEOPLE["name"][3]],
    "p__age": [30, 18, -4, 0],
    "p__w": [1.234, 0.1, 0, -1e300],
    "p__calm": [True, False, False, True],
    "p__xy": [[1.5, 2], [0, 0], [0, -1], [3, 4]],
    "p__marks": [[1, 2, 3], [], [], [-7]],
}


def write_with_duckdb(path):
    connection = duckdb.connect()
    connection.register("people", pa.table(PEOPLE))
    connection.sql("SELECT * FROM people").write_parquet(str(path))


WRITERS = {
    "pyarrow": lambda path: pq.write_table(pa.table(PEOPLE), path),
    "polars": lambda path: pl.DataFrame(PEOPLE).write_parquet(path),
    "duckdb": write_with_duckdb,
    "pandas": lambda path: pd.DataFrame(PEOPLE).to_parquet(path),
}


def parquet(table):
    if isinstance(table, pd.DataFrame):
        return table.to_parquet()
    file = io.BytesIO()
    pq.write_table(pa.table(table), file)
    return file.getvalue()


class World:
    """A new world on a server, and its import route."""

    def __init__(self, server, name="w"):
        self.server = server
        self.path = f"/worlds/{name}"
        server.json("POST", "/worlds", {"name": name, "model": MODEL})

    def add(self, body, query="", status=200):
        return self.server.json("POST", f"{self.path}/import?{query}", body, status=status)

    def refuses(self, body, query=""):
        before = self.column("entity_id")
        message = self.add(body, query, status=400)["detail"]
        assert self.column("entity_id") == before
        return message

    def column(self, name):
        rows = self.server.json("GET", f"{self.path}/components")["rows"]
        return [row.get(name) for row in sorted(rows, key=lambda row: row["entity_id"])]


def test_parquet_from_each_library_at_its_defaults(tickwood):
    model = tickwood.write("m.json", MODEL)
    for name, write in WRITERS.items():
        write(tickwood.folder / name)
        tickwood("world", "create", name, "--model", model)
        assert "7 blank cells took the default" in tickwood("import", name, name)
        rows = sorted(tickwood.rows("query", name), key=lambda row: row["entity_id"])
        assert {key: [row[key] for row in rows] for key in ARRIVED} == ARRIVED, name

    with tickwood.serve() as server:
        for name in WRITERS:
            world = World(server, f"rest-{name}")
            report = world.add((tickwood.folder / name).read_bytes())
            assert (report["format"], report["rows"], report["blank_cells"]) == ("parquet", 4, 7)
            assert {key: world.column(key) for key in ARRIVED} == ARRIVED, name
            [sick] = server.json("GET", f"{world.path}/components?types=Sick")["rows"]
            assert sick["entity_id"] == 2


def test_our_own_parquet_comes_back_with_its_components_and_references(cli):
    model = cli.write("m.json", MODEL)
    for name in ("from", "to"):
        cli("world", "create", name, "--model", model)
    table = f'entity_id,name,id,sick,boss,pals\n1,Al,{2**64 - 1},yes,,\n2,,,,1,"[2,1]"\n'
    cli("import", "from", cli.write("t.csv", table))
    cli("import", "to", cli.write("first.csv", "age\n1\n"))
    cli("export", "from", "out.parquet")
    assert "Read it as an export" in cli("import", "to", "out.parquet")
    [al] = cli.rows("query", "to", "--with", "Sick")
    [ties] = cli.rows("query", "to", "--with", "Ties")
    assert (al["p__name"], al["p__id"]) == ("Al", 2**64 - 1)
    assert ties["ties__boss"] == al["entity_id"] != 1
    assert ties["ties__pals"] == [ties["entity_id"], al["entity_id"]]
    assert "p__name" not in ties

    cli("run", "from", "--steps", 2)
    cli("export", "from", "ticks.parquet")
    assert "row 3, column 1 (tick): the file holds ticks" in cli.fails(
        "import", "to", "ticks.parquet"
    )


def test_an_index_is_imported_if_it_names_a_field_and_otherwise_passed_over(server):
    world = World(server)
    ages = pd.DataFrame({"age": [5, 6, 7]})
    world.add(parquet(ages.set_axis(pd.RangeIndex(9, 2, -3, name="p__id"))))
    world.add(parquet(ages.set_axis(pd.Index([1, 5, 2], name="id"))))
    assert world.column("p__id") == [9, 6, 3, 1, 5, 2]

    def passed_over(frame, query="dry_run=true"):
        return world.add(parquet(frame), query)["passed_over"]

    steps = pd.MultiIndex.from_tuples([(0, 1), (0, 2), (1, 1)], names=["Step", "AgentID"])
    assert passed_over(ages) == []
    assert passed_over(ages.iloc[[2, 0, 1]]) == ["__index_level_0__"]
    assert passed_over(ages.rename_axis("AgentID")) == ["AgentID"]
    assert passed_over(ages.set_axis(steps)) == ["Step", "AgentID"]
    assert passed_over(pd.read_csv(io.StringIO(ages.to_csv()))) == ["Unnamed: 0"]
    assert passed_over(ages.rename_axis("AgentID"), "map=AgentID%3Did") == []
    assert world.column("p__id")[6:] == [0, 1, 2]

    filtered = pa.table(ages.rename_axis("id")).slice(1)
    assert "another number of rows" in world.refuses(parquet(filtered))
    assert "column 2: the world has no column" in world.refuses(parquet(ages.assign(AgentID=1)))


def test_a_value_arrives_as_it_was_meant(server):
    world = World(server)
    cases = [
        ("age", [1.0, np.nan, -(2.0**31)], [1, 18, -(2**31)]),
        ("age", [Decimal("12.00"), Decimal("-300.00"), Decimal("0.00")], [12, -300, 0]),
        ("age", [" 12 ", "NA", "1 000"], [12, 18, 1000]),
        ("age", [True, False, None], [1, 0, 18]),
        ("age", [None, None], [18, 18]),
        ("w", [Decimal("-0.001"), Decimal("1234.567"), Decimal("0.100")], [-0.001, 1234.567, 0.1]),
        ("w", [Decimal(10**60), Decimal(-(2**64))], [1e60, -(2.0**64)]),
        ("w", np.array([0.5, -6e-8, 65504], np.float16), [0.5, -(2.0**-24), 65504]),
        ("w", np.array([-128, 127], np.int8), [-128, 127]),
        ("id", np.array([2**64 - 1], np.uint64), [2**64 - 1]),
        ("calm", [0, 1], [False, True]),
        ("name", pa.array(["b", "a", None]).dictionary_encode(), ["b", "a", "nobody"]),
        ("name", [np.nan], ["nobody"]),
        ("marks", ["[1, 2]"], [[1, 2]]),
    ]
    for name, values, expected in cases:
        world.add(parquet({name: values}))
        assert world.column(f"p__{name}")[-len(expected) :] == expected


def test_any_other_value_is_refused_with_its_cause_and_place(server):
    world = World(server)
    day = datetime.datetime(2024, 3, 5)
    cases = [
        ("age", [1, 1.5], 2, "1.5 is not a whole number"),
        ("age", [1, 2**31], 2, "2147483648 is out of range for i32"),
        ("age", [Decimal("1.00"), Decimal("1.25")], 2, "1.25 is not a whole number"),
        ("age", [0, np.inf], 2, "inf is out of range"),
        ("id", [0, -1], 2, "-1 is out of range for u64"),
        ("boss", [0, 2**53], 2, "out of range for entity"),
        ("calm", [1, 2], 2, '"2" is not true or false'),
        ("w", ["1.234", "2,5"], 2, 'has the decimal mark ","'),
        ("w", [day, day], 1, "not a date or a time"),
        ("w", [day.date()] * 2, 1, "not a date or a time"),
        ("w", [day - day] * 2, 1, "not a duration"),
        ("w", pd.period_range("2024-01", periods=2, freq="M"), 1, "such as a period"),
        ("w", [{"x": 1}] * 2, 1, "not a structure"),
        ("name", [1, 2], 1, "expected text, not a number"),
        ("name", [b"a", b"b"], 1, "not binary data"),
        ("xy", [[1, 2], [3]], 2, "expected 2 items, not 1"),
        ("xy", [[1, 2], [3, 1e39]], 2, "item 1: 1e+39 is out of range for f32"),
        ("marks", [[1], [2, None]], 2, "item 1: a list may not have a missing item"),
        ("marks", [1, 2], 1, "expected a list, not a number"),
    ]
    for name, values, row, cause in cases:
        file = parquet(pd.DataFrame({"sick": [True, False], name: values}))
        message = world.refuses(file)
        assert message.startswith(f"row {row}, column 2 ({name}): ") and cause in message
        assert world.add(file, f"ignore={name}&dry_run=true")["rows"] == 2

    file = parquet({"age": [1]})
    assert "--delimiter is for CSV files" in world.refuses(file, "delimiter=tab")
    assert "Parquet" in world.refuses(file[:-3])


def test_rows_keep_their_order_over_many_batches(tickwood):
    count = 20_000
    ids = np.arange(count) + 100
    active = ids % 1000 != 0
    columns = {"entity_id": ids, "is_active": active, "id": ids, "boss": ids - 1, "w": ids / 2}
    pq.write_table(pa.table(columns), tickwood.folder / "t", row_group_size=7000)
    tickwood("world", "create", "w", "--model", tickwood.write("m.json", MODEL))
    said = tickwood("import", "w", "t")
    assert "Skipped 20 rows whose is_active is false." in said
    assert "Cleared 21 references" in said
    tickwood("export", "w", "out.parquet")
    rows = pq.read_table(tickwood.folder / "out.parquet").to_pandas().set_index("entity_id")
    assert rows.p__id.tolist() == ids[active].tolist() == (rows.p__w * 2).tolist()
    led = rows[rows.ties__boss != 0]
    assert rows.p__id[led.ties__boss].tolist() == (led.p__id - 1).tolist()


def test_the_options_for_csv_and_the_plain_report(cli):
    cli("world", "create", "w", "--model", cli.write("m.json", MODEL))
    np.savetxt(cli.folder / "numpy.txt", [[31, 2.5]], header="age w")
    cli("import", "w", "numpy.txt", "--delimiter", "space")
    bare = cli.write("bare.txt", "Staff\nAl\t3\nAverage\t4\n")
    options = "--no-header --header-row 2 --delimiter tab --map column1=name --map column2=age"
    assert "--keep-last-row" in cli.fails("import", "w", bare, *options.split())
    said = cli("import", "w", bare, *options.split(), "--keep-last-row")
    assert said.splitlines()[1:] == ["Passed over 1 row above the table."]
    assert [(row["p__name"], row["p__age"]) for row in cli.rows("query", "w")] == [
        ("nobody", 31),
        ("Al", 3),
        ("Average", 4),
    ]
    russian = cli.write("ru.csv", "name\nАнна\n".encode("cp1251"))
    assert "read as Windows-1252" in cli("import", "w", russian, "--dry-run")
