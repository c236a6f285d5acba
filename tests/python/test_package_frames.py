"""Processors that take a dataframe and return one, classes as processors, and replacing them."""

import dataclasses
import enum
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from package import Frozen, Position, Velocity, tw

MOVING = (Position, Velocity)


def movers(count=6, **options):
    """In two archetypes, with ids that were used before, beside one entity that does not move."""
    world = tw.World(**options)
    world.despawn(world.spawn(Position))
    for i in range(count):
        world.spawn(Position(i, -i), Velocity(i + 1, 0.5), *[Frozen] * (i % 2))
    world.spawn(Position(9, 9))
    return world


def moved(count=6):
    world = movers(count)
    world.add_processor(["position.x += velocity.vx", "position.y += velocity.vy"], name="move")
    world.run(2)
    return world.query().rows()


def by_polars(df: pl.DataFrame):
    x, y = pl.col("position__x"), pl.col("position__y")
    return df.with_columns(x + pl.col("velocity__vx"), y + pl.col("velocity__vy"))


def by_lazy_polars(df: pl.LazyFrame):
    assert isinstance(df, pl.LazyFrame)
    return by_polars(df).sort("velocity__vx", descending=True)


def by_arrow(df: pa.Table):
    x, y = (pc.add(df[f"position__{a}"], df[f"velocity__v{a}"]) for a in "xy")
    rest = df.drop_columns(["position__x", "position__y"])
    return rest.append_column("position__y", y).append_column("position__x", x)


def by_pandas(df: pd.DataFrame):
    df["position__x"] += df["velocity__vx"]
    df.loc[:, "position__y"] += df["velocity__vy"]
    return df.sample(frac=1, random_state=1).set_index("entity_id")


@pytest.mark.parametrize("function", [by_polars, by_lazy_polars, by_arrow, by_pandas])
def test_each_kind_of_frame_moves_the_right_entities(function):
    world = movers()
    world.add_processor(function, with_=MOVING)
    world.step()
    world = pickle.loads(pickle.dumps(world))
    world.step()
    assert world.query().rows() == moved()


def test_a_class_with_an_async_method_over_daft():
    import daft

    seen = []

    class Movement:
        components = (Position, Velocity)
        priority = 10

        async def process(self, df: daft.DataFrame, **kwargs) -> daft.DataFrame:
            seen.append(kwargs)
            x, y = (daft.col(f"position__{a}") + daft.col(f"velocity__v{a}") for a in "xy")
            return df.with_columns({"position__x": x, "position__y": y}).sort("position__y")

    world = movers()
    world.add_processor(Movement)
    world.run(2)
    assert world.query().rows() == moved()
    assert seen == [{"world": world, "tick": 0}, {"world": world, "tick": 1}]
    assert world.processors() == [
        {"name": "Movement", "priority": 10, "components": ["Position", "Velocity"]}
    ]


def test_a_frame_has_the_rows_that_columns_would_and_comes_with_resources():
    @dataclasses.dataclass
    class Config:
        label: str

    class TwDisabled(tw.Component):
        pass

    seen = {}

    def look(df: pl.DataFrame, ids: tw.Entities, config: Config, tick: int) -> None:
        assert ids.tolist() == df["entity_id"].to_list()
        seen[config.label, tick] = df.columns, sorted(ids)

    def columns(ids: tw.Entities):
        seen["columns"] = sorted(ids)

    world = movers(12)
    world.set_resource(Config("frame"))
    world.add(world.entities(Velocity, Frozen)[-1], TwDisabled)
    for function in (look, columns):
        world.add_processor(function, with_=(Position, Frozen), where="position.x > 1")
    world.add_processor(look, name="nobody", with_=Velocity, without=Position, priority=1)
    world.step()
    ids = seen.pop("columns")
    assert len(ids) == 4
    assert seen == {("frame", 0): (["entity_id", "position__x", "position__y"], ids)}


class Team(enum.Enum):
    RED = 0
    BLUE = 1


@dataclasses.dataclass(frozen=True)
class Point:
    x: tw.f32 = 0.5


class Unit(tw.Component, sparse=True):
    Name: str = "a"
    level: tw.u8 = 1
    awake: bool = False
    team: Team = Team.RED
    home: Point = Point()
    aim: tuple[tw.f32, tw.f32] = (0.1, 0.1)
    friend: tw.Entity = 0
    odd: float = math.nan
    seen: list[tw.Entity]


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.Table, pd.DataFrame])
def test_every_kind_of_field_goes_out_and_back(kind):
    changes = {}

    def change(df: kind):
        table = pa.table(df) if kind is not pd.DataFrame else pa.table(df.to_dict("list"))
        rows = [row | changes.get(row["entity_id"], {}) for row in table.to_pylist()]
        table = pa.Table.from_pylist(rows[::-1], table.schema)
        convert = {pl.DataFrame: pl.DataFrame, pa.Table: pa.table, pd.DataFrame: pa.Table.to_pandas}
        return convert[kind](table) if changes else df

    world = tw.World()
    first, second = world.spawn(Unit(seen=[1])), world.spawn(Unit(odd=0.0, seen=[2, 1]))
    world.add_processor(change, with_=Unit)
    before, untouched = world.content_hash, repr(world.get(first, Unit))
    world.step()
    assert world.content_hash == before
    new = {"Name": "é", "level": 255, "awake": True, "team": "blue", "home__x": 2.0}
    new |= {"aim": [1.0, 2.0], "friend": first, "odd": -0.0, "seen": []}
    changes[second] = {f"unit__{name}": value for name, value in new.items()}
    world.step()
    expected = Unit("é", 255, True, Team.BLUE, Point(2.0), (1.0, 2.0), first, -0.0, [])
    assert repr(world.get(second, Unit)) == repr(expected)
    assert repr(world.get(first, Unit)) == untouched


def test_only_what_changed_is_written():
    def nudge(df: pl.DataFrame, world):
        world.set(2, Position(x=-1))
        is_first = pl.col("entity_id") == 1
        return df.with_columns(pl.col("position__x") + is_first).reverse()

    world = tw.World()
    ids = world.spawn_many(5000, Position(y=math.nan), Velocity(vx=math.nan))
    world.add_processor(nudge, with_=MOVING)
    views = lambda: (world.read(Position, ids[-9:]).x, world.read(Velocity, ids[:9]).vx)  # noqa: E731
    before = views()
    world.step()
    assert all(map(np.shares_memory, before, views()))
    assert world.read(Position).x[:3].tolist() == [1, -1, 0]


def setting(name, value):
    return lambda df: df.with_columns(pl.lit(value).alias(name))


def as_pandas_with_nan(df):
    return df.to_pandas().assign(position__x=math.nan)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (setting("position__z", 1), "has the unknown column position__z"),
        (lambda df: df.drop("position__y"), "lacks the column position__y"),
        (lambda df: df.drop("entity_id"), "lacks the column entity_id"),
        (lambda df: df.to_arrow().append_column("position__x", [[1, 2]]), "repeats the column"),
        (lambda df: df.head(1), "lost the row of entity 2"),
        (lambda df: df.clear(), "lost the row of entity 1, 2"),
        (lambda df: pl.concat([df, df.tail(1)]), "more than one row for entity 2"),
        (lambda df: df.with_columns(pl.col("entity_id") + 1), "entity 3, which it was not given"),
        (setting("entity_id", None), "no entity_id in row 0"),
        (setting("entity_id", 1.0), "entity_id must hold integers"),
        (lambda df: df.with_columns(position__x=pl.Series([1, None])), "x, entity 2 has no value"),
        (as_pandas_with_nan, "position__x, entity 1 has no value"),
        (setting("unit__level", 256), "column unit__level, .*cannot hold 256"),
        (setting("unit__level", 0.5), "column unit__level, .*cannot hold 0.5"),
        (setting("position__y", "far"), "column position__y, "),
        (setting("unit__Name", 3), "column unit__Name, "),
        (setting("unit__team", "green"), "column unit__team, "),
        (setting("unit__friend", -1), "column unit__friend, "),
        (setting("unit__aim", [1.0]), "column unit__aim, "),
        (setting("unit__aim", 1.0), "column unit__aim, "),
        (setting("unit__aim", [1.0, None]), "column unit__aim, "),
        (setting("unit__seen", [None]), "column unit__seen, "),
        (lambda df: None, "must return a dataframe, not NoneType"),
        (lambda df: df["position__x"], "must return a dataframe, not Series"),
    ],
)
def test_a_wrong_frame_fails_the_tick_by_name(spoil, message):
    def wrong(df: pl.DataFrame):
        return spoil(df.with_columns(position__x=7.0))

    world = tw.World()
    world.spawn_many(2, Position, Unit(odd=0))
    world.add_processor(wrong, with_=(Position, Unit))
    before = world.hash
    with pytest.raises(tw.InvalidError, match=message) as caught:
        world.step()
    assert "processor wrong" in caught.value.__notes__[0]
    assert world.hash == before


def test_a_frame_processor_that_could_not_work_is_refused():
    def mixed(df: pl.DataFrame, p: tw.Write[Position]): ...

    world = tw.World()
    with pytest.raises(tw.InvalidError, match="which components"):
        world.add_processor(by_polars)
    for function, chunked in ((mixed, False), (by_polars, True)):
        with pytest.raises(tw.InvalidError, match="takes only one"):
            world.add_processor(function, with_=MOVING, chunked=chunked)
    assert world.processors() == []


# Replacing


def cell(amount):
    """What a notebook's cell defines."""
    names = {"tw": tw, "Position": Position, "__name__": "notebook"}
    exec(f"def push(p: tw.Write[Position]): p.x += {amount}", names)
    exec(f"class Lift:\n def process(self, p: tw.Write[Position]): p.y += {amount}", names)
    return names["push"], names["Lift"]


def test_a_processor_defined_anew_replaces_itself_and_the_past_keeps_its_code(tmp_path):
    with tw.Store(tmp_path) as store:
        world = store.create("pushed", record_every=4)
        entity = world.spawn(Position)
        for amount in (1, 500, 10):
            push, lift = cell(amount)
            for again in (push, push, lift(), lift):
                world.add_processor(again)
            world.add_processor("position.x *= 1", name="last")
            world.run(0 if amount == 500 else 3)
        assert [each["name"] for each in world.processors()] == ["push", "Lift", "last"]
        assert world.get(entity, Position) == Position(33, 33)
        assert [world.past(t).get(entity, Position).x for t in range(6)] == [1, 2, 3, 13, 23, 33]
        assert world.replay() is None
        fork = world.fork(tick=0)
        fork.step()
        assert fork.get(entity, Position) == Position(2, 2)


def test_another_processor_takes_a_name_only_if_it_may_replace():
    def adder(amount):
        def add(p: tw.Write[Position]):
            p.x += amount

        return add

    class Scale:
        def __init__(self, by):
            self.by = by

        def process(self, p: tw.Write[Position]):
            p.x *= self.by

    world = tw.World()
    entity = world.spawn(Position)
    world.add_processor(adder(1))
    world.add_processor(Scale(2))
    expected = 0
    for other, name, result in (
        (adder(2), "add", lambda x: (x + 2) * 2),
        (Scale(3), "Scale", lambda x: (x + 2) * 3),
        ("position.x += 5", "add", lambda x: (x + 5) * 3),
        ("position.x += 6", "add", lambda x: (x + 6) * 3),
        (adder(7), "add", lambda x: (x + 7) * 3),
    ):
        with pytest.raises(tw.ExistsError, match="replace=True"):
            world.add_processor(other, name=name)
        world.add_processor(other, name=name, replace=True)
        world.step()
        expected = result(expected)
        assert world.get(entity, Position).x == expected

    before = world.hash
    with pytest.raises(tw.InvalidError, match="nonsense"):
        world.add_processor("position.x = nonsense", name="add", replace=True)
    assert world.hash == before
    world.add_processor(adder(1), priority=1, replace=True)
    assert [each["name"] for each in world.processors()] == ["Scale", "add"]
