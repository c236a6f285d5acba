"""Tables coming in: files, dataframes and dictionaries follow one set of rules."""

import array
import datetime
import math
import warnings
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from package import Frozen, python, tw

pytestmark = [pytest.mark.optimised, pytest.mark.filterwarnings("error::UserWarning")]


class Person(tw.Component):
    id: int = 0
    age: tw.u8 = 30
    height: float = 1.5
    name: str = "nobody"


class Wolf(tw.Component):
    prey: tw.Entity = 0


class Sheep(tw.Component):
    wool: tuple[tw.f32, tw.f32] = (1.0, 1.0)
    lambs: list[tw.Entity]


def new_world():
    world = tw.World()
    world.define(Person, Wolf, Sheep, Frozen)
    return world


def people(world):
    return [world.get(entity, Person) for entity in sorted(world.entities(Person))]


def spawned(table, *values, **options):
    world = new_world()
    world.spawn_many(table, *values, **options)
    return people(world)


def relation(columns):
    return duckdb.from_arrow(pa.table(columns))


LIBRARIES = [dict, pd.DataFrame, pl.DataFrame, pa.table, relation]


@pytest.mark.parametrize("make", LIBRARIES)
def test_a_table_gives_the_world_that_its_file_gives(make, tmp_path):
    columns = {
        "Age": [7, None, 9],
        "PERSON HEIGHT": [None, 2.0, 0.5],
        "Who": ["Zoë", "b", None],
        "frozen": [True, None, False],
        "note": ["x", "y", "z"],
    }
    options = {"map": {"Who": "person.name"}, "ignore": "note"}
    pl.DataFrame(columns).write_csv(tmp_path / "people.csv")
    pl.DataFrame(columns).write_parquet(tmp_path / "people.parquet")
    worlds = [new_world() for _ in range(4)]
    tables = make(columns), tmp_path / "people.csv", str(tmp_path / "people.parquet")
    for world, table in zip(worlds, tables, strict=False):
        report = world.import_table(table, **options)
        assert (report["rows"], report["blank_cells"], report["ignored"]) == (3, 4, ["note"])
    worlds[3].spawn_many(make(columns), **options)
    expected = [Person(age=7, name="Zoë"), Person(height=2, name="b"), Person(age=9, height=0.5)]
    for world in worlds:
        assert (people(world), world.entities(Frozen).tolist()) == (expected, [1])


def test_the_options_of_a_file(tmp_path):
    path = tmp_path / "people.txt"
    path.write_bytes("Иван 1,5\nTotal 2\n".encode("cp1251"))
    options = {"map": {"column1": "name", "column2": "height"}, "delimiter": " ", "no_header": True}
    options |= {"encoding": "cp1251", "decimal": ",", "keep_last_row": True}
    world = tw.World()
    before = world.hash
    assert world.import_table(path, Person, Frozen, dry_run=True, **options)["rows"] == 2
    assert world.hash == before
    world.import_table(path, Person, Frozen, **options)
    assert people(world) == [Person(name="Иван"), Person(name="Total", height=2)]
    assert world.count(Frozen) == 2


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table])
@pytest.mark.parametrize("ids", [[1, 2, 3], [5, 3, 9]])
def test_an_index_that_names_a_field_is_read(ids, convert):
    frame = pd.DataFrame({"person__id": ids, "age": [4, 5, 6], "name": list("abc")})
    for index in ("person__id", ["person__id", "name"]):
        assert spawned(convert(frame.set_index(index))) == spawned(frame)
    assert spawned(frame.set_index("person__id", drop=False)) == spawned(frame)
    assert [person.id for person in spawned(frame)] == ids


def test_labels_of_rows_are_passed_over_but_not_in_silence():
    frame = pd.DataFrame({"age": [4, 5, 6]})
    expected = [Person(age=4), Person(age=6)]
    frame = frame[frame.age != 5]
    assert spawned(frame) == expected
    for labelled, name in (
        (frame.rename_axis("AgentID"), "AgentID"),
        (frame.reset_index(names="Unnamed: 0"), "Unnamed: 0"),
        (frame.set_axis(pd.date_range("2024-01-01", periods=2, name="day")), "day"),
        (frame.set_axis(["ann", "bo"]), "__index_level_0__"),
        (frame.rename_axis("age"), "__index_level_0__"),
    ):
        with pytest.warns(UserWarning, match=name) as caught:
            assert spawned(labelled) == expected
        assert caught[0].filename == __file__
        assert spawned(labelled, ignore=name) == expected
        assert new_world().import_table(labelled)["passed_over"] == [name]
    mapped = spawned(frame.rename_axis("AgentID"), map={"AgentID": "person.id"})
    assert [person.id for person in mapped] == [0, 2]


@pytest.mark.parametrize("field", ["age", "height"])
@pytest.mark.parametrize(
    "column",
    [
        [7, None],
        [7, pd.NA],
        [7, np.ma.masked],
        np.ma.array([7, 99], mask=[False, True]),
        np.array([7, None]),
        pd.Series([7, np.nan]),
        pd.Series([7, None], dtype="Int64"),
        pd.Series([7, None], dtype="int64[pyarrow]"),
        pd.Series([7, None], dtype="category"),
        pl.Series([7, None]),
        pa.array([7, None]),
        pa.chunked_array([[7], [None]], pa.int8()),
    ],
    ids=lambda column: type(column).__name__,
)
def test_a_missing_value_is_the_default_or_the_value_given_or_left_alone(field, column):
    table, seven = {f"person__{field}": column}, Person(**{field: 7})
    assert spawned(table) == [seven, Person()]
    assert spawned(table, Person(**{field: 1})) == [seven, Person(**{field: 1})]
    world = new_world()
    world.write(world.spawn_many(2, Person(**{field: 2})), table)
    assert people(world) == [seven, Person(**{field: 2})]


def test_nan_is_a_float_and_is_missing_only_where_it_cannot_be_held():
    nan = np.array([1, np.nan])
    world = new_world()
    world.import_table({"person__age": nan, "person__height": nan, "name": ["a", math.nan]})
    _, person = people(world)
    assert (person.age, math.isnan(person.height), person.name) == (30, True, "nobody")
    for column in (nan, nan.tolist(), pl.Series(nan)):
        with pytest.raises(tw.InvalidError, match="row 2"):
            spawned({"person__age": column})
        with pytest.raises(tw.InvalidError, match="row 2"):
            world.write([1, 2], {"age": column})


@pytest.mark.parametrize("make", LIBRARIES)
def test_an_unknown_component_is_not_found_and_an_unknown_field_is_invalid(make):
    world = new_world()
    entities = world.spawn_many(1, Person)
    for call in (world.spawn_many, lambda table: world.write(entities, table)):
        for header in ("ghost__x", "Ghost.x", "ghost", "person_agee"):
            with pytest.raises(tw.NotFoundError, match=header):
                call(make({"age": [1], header: [1]}))
        for header in ("person__x", "Person.x", "person", "frozen__x"):
            with pytest.raises(tw.InvalidError, match=header):
                call(make({"age": [1], header: [1]}))
    assert people(world) == [Person()]


@pytest.mark.parametrize(
    ("text", "options", "advice"),
    [
        ("age,--map\n1,2\n", {}, 'use map={"--map": COLUMN} or ignore="--map"'),
        ("age,Age\n1,2\n", {}, 'use map={"column2": COLUMN} or ignore="column2"'),
        ("age\n1\n", {"ignore": "nope"}, "ignore=: there is no"),
        ("age\n1\n", {"map": {"age": "nope"}}, "map=: the world has no"),
        ("0,1\n1,2\n", {}, 'use no_header=True and map={"column1": COLUMN}'),
        ("entity_id,prey\n1,2\n1,3\n", {}, 'use ignore="entity_id"'),
        ("age;height\n1;1,500\n", {}, 'decimal="." or decimal=","'),
        ("name\nZoë\n", {"encoding": "ascii"}, "with encoding="),
    ],
)
def test_advice_names_pythons_arguments(text, options, advice, tmp_path):
    (tmp_path / "people.csv").write_text(text, "utf-8")
    with pytest.raises(tw.InvalidError) as caught:
        new_world().import_table(tmp_path / "people.csv", **options)
    assert advice in str(caught.value)


@pytest.mark.parametrize(
    "column",
    [
        np.array(["2024-03-05"], "datetime64[ns]"),
        np.array([5], "timedelta64[ns]"),
        [np.timedelta64(5, "ns")],
        [datetime.date(2024, 3, 5)],
        pd.Series(pd.to_datetime(["2024-03-05"], utc=True)),
        pl.Series([datetime.datetime(2024, 3, 5)]),
        pa.array([5], pa.duration("ns")),
        np.array([1j]),
    ],
    ids=lambda column: type(column).__name__,
)
def test_dates_and_durations_are_refused_unless_ignored(column):
    table = {"person__age": [1], "person__id": column}
    with pytest.raises(tw.InvalidError, match=r"row 1, column 2 \(person__id\): no field can hold"):
        spawned(table)
    assert spawned(table, ignore="person__id") == [Person(age=1)]


def test_numbers_arrive_exactly():
    ids = [2**63 - 1, 1.0, -(2**63), Decimal(2**53 + 1), True]
    assert [person.id for person in spawned({"id": ids})] == ids
    assert spawned({"id": np.array([258], ">i4"), "height": np.float16([0.5])}) == [
        Person(id=258, height=0.5)
    ]
    for beyond in (2**63, -(2**63) - 1, 10**400, 1.5):
        with pytest.raises(tw.InvalidError, match="row 2, column 1"):
            spawned({"id": [1, beyond]})


def test_the_shortcut_for_plain_columns_gives_what_the_importer_gives():
    rng = np.random.default_rng(0)
    numbers = [0, 1, -1, 255, 256, 0.5, 0.1, 2.0**53, 2.0**63, 1e39, np.inf, np.nan]

    def outcome(header, column):
        world = new_world()
        try:
            world.spawn_many({header: column})
        except tw.InvalidError:
            return None
        return world.hash

    accepted = 0
    for _ in range(400):
        header = rng.choice(
            ["person__id", "person__age", "person__height", "wolf__prey", "sheep__wool"]
        )
        drawn = rng.choice(numbers, (1, 2) if header == "sheep__wool" else 1)
        with np.errstate(all="ignore"):
            column = drawn.astype(rng.choice(["?", "i1", "u1", "i8", "u8", "f4", "f8"]))
        expected = outcome(header.partition("__")[2], column)
        assert outcome(str(header), column) == expected, (header, column)
        assert outcome(str(header), column.tolist()) == expected, (header, column)
        accepted += expected is not None
    assert 200 < accepted < 380
    names = ["", None, "'=é"]
    assert outcome("person__name", names) == outcome("name", names) is not None


def test_any_sequence_is_a_list_and_an_array_of_no_dimensions_is_a_number():
    assert spawned({"person__age": [np.array(4), 5]}) == [Person(age=4), Person(age=5)]
    rows = [array.array("i", [1, 2]), pd.Series([3, 4])]
    for make, column in (
        (dict, rows),
        (pa.table, [b"\1\2", b"\3\4"]),
        (pl.DataFrame, [b"\1\2", b"\3\4"]),
    ):
        world = new_world()
        entities = world.spawn_many(make({"sheep__lambs": column}))
        assert [world.get(each, Sheep).lambs for each in entities] == [[1, 2], [3, 4]]


def test_a_component_that_is_a_resource_too_is_read_under_its_full_name():
    world = new_world()
    world.set_resource(Person)
    world.spawn_many({"person__age": [4], "frozen": [True]})
    assert people(world) == [Person(age=4)]
    with pytest.raises(tw.InvalidError):
        tw.World("drift").spawn_many({"params__dt": [1.0]})


def test_arrays_and_lists():
    world = new_world()
    wool = np.ma.array([[2, 3], [4, 5]], mask=[[False, False], [True, True]])
    a, b = world.spawn_many({"wool": wool, "lambs": [None, np.array([1, 2])]})
    (c,) = world.spawn_many({"wool": np.array([[6, 7]])})
    assert [world.get(each, Sheep) for each in (a, b, c)] == [
        Sheep((2, 3)), Sheep(lambs=[1, 2]), Sheep((6, 7))
    ]  # fmt: skip
    with pytest.raises(tw.InvalidError, match=r"row 2, column 1 \(lambs\)"):
        world.spawn_many({"lambs": [[1, 2], [3, "four"]]})


@pytest.mark.parametrize("convert", [lambda rows: rows, pl.DataFrame, tw.Query.to_pandas])
def test_a_query_is_copied_with_each_rows_own_components_and_its_references(convert):
    source, copy = new_world(), new_world()
    source.spawn(Wolf(prey=source.spawn(Sheep)), Frozen)
    copy.spawn_many(10)
    copy.import_table(convert(source.query()))
    (wolf,), (sheep,) = copy.entities(Wolf), copy.entities(Sheep)
    assert (copy.entity_count, copy.get(wolf, Wolf).prey) == (12, sheep)
    assert copy.entities(Frozen).tolist() == [wolf]
    with pytest.warns(UserWarning, match="import_table"):
        assert copy.count(Wolf, Sheep) + 2 == len(copy.spawn_many(convert(source.query())))
    assert copy.count(Wolf, Sheep) == 2


@pytest.mark.parametrize("form", ["frame", "to_csv", "to_parquet"])
def test_another_programs_ids_can_be_mapped_to_keep_its_references(form, tmp_path):
    def agents(first):
        index = pd.MultiIndex.from_product([[4], [first, 9]], names=["Step", "AgentID"])
        frame = pd.DataFrame({"wool": [(1, 2), (3, 4)], "lambs": [(9,), (first, 9)]}, index)
        if form == "frame":
            return frame
        getattr(frame, form)(tmp_path / "agents")
        return tmp_path / "agents"

    world, options = new_world(), {"map": {"AgentID": "entity_id"}, "ignore": "Step"}
    with pytest.raises(tw.InvalidError, match=r'\(AgentID\): an id cannot be 0, .* "lambs"'):
        world.import_table(agents(0), **options)
    with pytest.raises(tw.InvalidError, match="two rows have 9 in the column that is mapped"):
        world.import_table(agents(9), **options)
    world.import_table(agents(7), **options)
    flock = [world.get(entity, Sheep) for entity in world.entities()]
    assert flock == [Sheep((1, 2), [2]), Sheep((3, 4), [1, 2])]


def test_ids_matter_only_where_references_are_changed():
    assert new_world().import_table({"entity_id": [0, 1], "age": [5, 6]})["rows"] == 2
    with pytest.raises(tw.InvalidError, match="entity_id"):
        spawned({"who": [7], "prey": [7]}, map={"who": "entity_id"})


def test_only_a_tuple_is_read_as_a_list():
    world = new_world()
    world.import_table({"lambs": ["()", "(5,)"]})
    assert [world.get(entity, Sheep).lambs for entity in (1, 2)] == [[], [5]]
    for text in ("(5)", "(,)", "(1, 2"):
        with pytest.raises(tw.InvalidError, match="expected a list"):
            world.import_table({"lambs": [text]})


def test_series_are_not_paired_against_their_indexes():
    ids, ages = pd.Series([1, 2]), pd.Series([50, 40])
    with pytest.raises(tw.InvalidError, match="person__id and person__age have different indexes"):
        spawned({"person__id": ids, "person__age": ages.sort_values()})
    for column in (ages, ages.set_axis([8, 9])):
        assert spawned({"id": ids, "age": column}) == [Person(1, 50), Person(2, 40)]


def test_nan_does_not_round_the_whole_numbers_beside_it():
    world = new_world()
    world.import_table({"id": [math.nan, 2**60]})
    assert people(world) == [Person(), Person(id=2**60)]
    with pytest.raises(tw.InvalidError, match=r"row 2, column 1 \(id\): \d+ would be rounded"):
        world.import_table({"id": [math.nan, 2**53 + 1]})


def test_a_query_of_many_ticks_can_be_written_back():
    world = tw.World("drift", {"n": 2}, history=5)
    world.run(2)
    rows = world.query("Position", ticks=world.ticks)
    with warnings.catch_warnings(action="ignore"):
        entities = world.spawn_many(rows)
    world.write(entities[::-1], rows)
    expected = [row["position__x"] for row in rows.rows()]
    assert world.read("Position", entities[::-1]).x.tolist() == expected


NAMES = ["skipped", "Al", None, "a name that no view holds in itself", ""]
PAIRS = [[9, 9], [1, 2], None, [3, 4], [5, 6]]
TENTHS = [Decimal(9), Decimal("-0.1"), None, Decimal("123.4"), Decimal(0)]
LAYOUTS = [
    *(("name", pa.array(NAMES, kind)) for kind in (pa.large_string(), pa.string_view())),
    ("name", pa.array(NAMES).dictionary_encode()),
    ("name", pa.array(NAMES).dictionary_encode(null_encoding="encode")),
    *(
        ("wool", pa.array(PAIRS, kind(pa.int16())))
        for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    ),
    ("wool", pa.array(PAIRS, pa.list_(pa.uint8(), 2))),
    *(
        ("height", pa.array(TENTHS, kind(8, 3)))
        for kind in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)
    ),
    ("height", pa.array([Decimal(n * 100) for n in (9, -1, 0, 7, 25)], pa.decimal128(5, -2))),
    ("height", pa.array([9, 0.25, -1, 2, 3], pa.float64())),
    ("height", pa.array([True, False, None, True, False])),
]


def test_every_arrow_layout_is_read_from_its_own_offset():
    for field, column in LAYOUTS:
        kind = Sheep if field == "wool" else Person
        plain = {"name": str, "height": float, "wool": tuple}[field]
        default = getattr(kind(), field)
        expected = [default if value is None else plain(value) for value in column.to_pylist()[1:]]
        world = new_world()
        world.import_table(pa.table({field: pa.chunked_array([column[1:3], column[3:]])}))
        values = [getattr(world.get(entity, kind), field) for entity in range(1, 5)]
        assert values == expected, column.type


def test_a_stream_that_fails_half_way_adds_nothing():
    batch, world = pa.record_batch({"age": [1]}), new_world()

    def batches():
        yield batch
        raise OSError("the cable is out")

    with pytest.raises(tw.Error, match="the cable is out"):
        world.import_table(pa.RecordBatchReader.from_batches(batch.schema, batches()))
    assert world.entity_count == 0


def test_no_table_needs_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas, polars, tickwood as tw
world = tw.World({"components": {"P": {"x": {"type": "f64", "default": 5}}}})
for make in dict, pandas.DataFrame, polars.DataFrame:
    world.spawn_many(make({"x": [1.0, None]}))
world.import_table(world.query())
print(world.read("P").x.tolist())
"""
    assert python("-c", script) == f"{[1.0, 5.0] * 6}\n"


def test_a_server_takes_the_same_tables(server, tmp_path):
    remote, local = tw.Client(server.url, server.token).create("people"), new_world()
    remote.define(Person)
    remote.step()
    frame = pd.DataFrame({"id": [1, 2], "name": ["Иван", None]}).set_index("id")
    frame.to_csv(tmp_path / "people.csv", encoding="cp1251")
    for world in (remote, local):
        world.import_table(frame)
        world.import_table(tmp_path / "people.csv", encoding="cp1251")
    expected = [Person(1, name="Иван"), Person(2)] * 2
    assert [remote.get(entity, Person) for entity in range(1, 5)] == people(local) == expected
