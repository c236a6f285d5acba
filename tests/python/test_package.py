"""Components, entities, dataframes, forks and the past, in memory."""

import copy
import dataclasses
import json
import math
import pickle
import subprocess
from dataclasses import astuple

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from package import ROOT, Frozen, Position, Velocity, python, scripted_drift, tw


class Unit(tw.Component):
    health: tw.i8 = 100
    name: str = "recruit"
    leader: tw.Entity = 0
    colour: tuple[tw.f32, tw.f32, tw.f32] = (0.5, 0.5, 0.5)
    followers: list[tw.Entity] = dataclasses.field(default_factory=list)
    awake: bool = True
    big: tw.u64 = 0


def test_every_kind_of_field_comes_back_and_has_its_default():
    world = tw.World()
    unit = Unit(-128, "zoë \0 🌲", 2**53 - 1, (1.0, math.inf, 0.25), [3, 4], False, 2**64 - 1)
    first, second = world.spawn(unit, Frozen), world.spawn(Unit)
    assert (world.get(first, Unit), world.get(second, Unit)) == (unit, Unit())
    world.set(first, {"unit": {"health": np.int64(5), "awake": np.True_}})
    assert world.get(first, "Unit") == vars(dataclasses.replace(unit, health=5, awake=True))
    world.remove(first, Frozen, Position)
    world.add(second, Position(y=2))
    assert not world.has(first, Frozen)
    assert world.entities(Unit, without=Position).tolist() == [first]
    assert world.count(any_of=[Position, Frozen]) == world.count(where="position.y == 2") == 1
    world.despawn(first)
    with pytest.raises(tw.NotFoundError, match=f"entity {first} is not alive"):
        world.get(first, Unit)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("health", 128), ("health", -129), ("health", 1.5), ("health", "1"), ("health", None),
        ("big", -1), ("big", 2**64), ("awake", 2), ("leader", -1), ("leader", 2**53),
        ("name", b"x"), ("name", "\ud800"), ("colour", (1, 2)), ("colour", (1e39, 0, 0)),
        ("followers", 3), ("followers", ["a"]),
    ],
)  # fmt: skip
def test_a_value_that_does_not_fit_is_refused_by_name(field, value):
    world = tw.World()
    entity = world.spawn(Unit, Position)
    before = world.hash
    with pytest.raises(tw.InvalidError, match=rf"Unit\.{field} is .*cannot hold"):
        world.set(entity, Position(1, 1), {"Unit": {field: value}})
    assert world.hash == before


def test_a_bad_declaration_fails_where_it_is_written():
    def declare(name, annotations, **defaults):
        return type(name, (tw.Component,), {"__annotations__": annotations} | defaults)

    with pytest.raises(tw.InvalidError, match=r"Bag\.items cannot be"):
        declare("Bag", {"items": dict})
    with pytest.raises(tw.InvalidError, match="300"):
        declare("Small", {"n": tw.u8}, n=300)
    with pytest.raises(tw.MismatchError, match="Position has the field z"):
        tw.World("drift").snapshot().get(1, declare("Position", {"z": float}))


def test_a_list_is_empty_by_default_wherever_it_stands():
    class Node(tw.Component):
        weight: float = 1.0
        links: list[tw.Entity]

    class Bag(tw.Component):
        items: list[int]
        spare: list[int] = []  # noqa: RUF012

    class Sack(Bag):
        size: tuple[tw.f32, tw.f32]
        name: str

    world = tw.World()
    entity = world.spawn(Node, Bag(), Sack([1], [2], (3, 4), "x"))
    assert (world.get(entity, Node), world.get(entity, Bag)) == (Node(1.0, []), Bag([], []))
    assert astuple(world.get(entity, Sack)) == ([1], [2], (3, 4), "x")
    assert astuple(Sack()) == ([], [], (0, 0), "")
    assert Node().links is not Node().links


def test_a_class_defined_again_brings_its_own_defaults():
    def declare(default):
        return type("P", (tw.Component,), {"__annotations__": {"x": tw.f32}, "x": default})

    old, new, world = declare(0.1), declare(2), tw.World()
    world.define(old, old)
    entities = [world.spawn(new), world.spawn(new()), *world.spawn_many(1, new), world.spawn()]
    world.add(entities[-1], new)
    world.set_resource(new)
    assert {*(world.get(entity, new) for entity in entities), world.resource(new)} == {new()}
    world.set(entities[0], old)
    world.set_resource(old)
    assert world.get(entities[0], new) == world.resource(new) == new()
    with pytest.warns(UserWarning, match="already has P with other defaults"):
        world.define(new)


@pytest.mark.parametrize("make", [dict, pa.table, pl.DataFrame, pd.DataFrame])
def test_spawning_from_a_dataframe(make):
    columns = {
        "position.x": [1.0, 2.0],
        "Unit__health": [7, None],
        "unit__name": ["a", None],
        "unit__colour": [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]],
        "unit__followers": [[2], []],
        "frozen": [False, True],
    }
    world = tw.World()
    world.define(Position, Unit, Frozen)
    a, b = world.spawn_many(make(columns), Velocity(vx=3), Position(y=9))
    assert world.get(a, Unit) == Unit(7, "a", colour=(1, 2, 3), followers=[2])
    assert world.get(b, Unit) == Unit(colour=(4, 5, 6))
    assert (world.get(b, Position), world.get(b, Velocity)) == (Position(2, 9), Velocity(3))
    assert world.entities(Frozen).tolist() == [b]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"unit__health": np.array([1, 300])}, r"row 2, column 1 \(unit__health\): .*300"),
        ({"unit__health": np.array([1, 0.5])}, r"row 2, column 1 \(unit__health\): .*0.5"),
        ({"unit__health": np.array([1, np.nan])}, r"(?i)row 2, column 1 \(unit__health\): .*nan"),
        ({"unit__name": ["a", 5]}, r"row 2, column 1 \(unit__name\): 5 is not text"),
        ({"unit__name": np.array([1, 2])}, r"column 1 \(unit__name\).*text"),
        ({"unit__leader": np.array([-1])}, r"row 1, column 1 \(unit__leader\): .*-1"),
        ({"unit__helth": [1]}, "did you mean unit__health"),
        ({"unit__big": [1], "unit__name": []}, "different lengths"),
    ],
)
def test_a_bad_dataframe_spawns_nothing(columns, message):
    world = tw.World()
    with pytest.raises(tw.InvalidError, match=message):
        world.spawn_many(columns, Unit)
    assert world.hash == tw.World().hash


def test_columns_are_read_and_written_in_any_order_across_chunks():
    world = tw.World("drift", {"n": 5000})
    chosen = np.random.default_rng(0).permutation(world.entities())[:3000]
    chosen[:2500].sort()
    world.write(chosen, {"position.x": chosen * 2})
    assert (world.read(Position, chosen).x == chosen * 2).all()
    assert world.evaluate("max(position.x)") == chosen.max() * 2
    with pytest.raises(tw.NotFoundError, match="9999 is not alive"):
        world.write([1, 9999], {"position.x": [0, 0]})


def test_each_dataframe_library_takes_a_query_after_the_world_has_gone():
    with tw.World("drift", {"n": 3000}, history=10) as world:
        world.run(6)
        rows = world.query(
            Position, without=Frozen, where="velocity.vx > 0", ticks=world.ticks[::2]
        )
        pasts = [world.past(tick) for tick in (0, 2, 4)]
        now = world.query(columns="position.x")
        world.despawn(1)
    expected = [x for w in pasts for x in w.read(Position).x[w.read(Velocity).vx > 0]]
    assert 4000 < len(expected) < 5000
    assert pa.table(rows)["position__x"].to_pylist() == expected
    assert pl.DataFrame(rows)["position__x"].to_list() == expected
    assert pd.DataFrame.from_arrow(rows)["position__x"].to_list() == expected
    assert [x for (x,) in duckdb.sql("SELECT position__x FROM rows").fetchall()] == expected
    assert [row["position__x"] for row in rows.rows()] == expected
    assert now.to_pandas().shape == now.to_polars().shape == (3000, 3)


def test_a_failed_export_leaves_the_old_file(tmp_path):
    world, path = tw.World("drift", {"n": 2}), tmp_path / "rows.csv"
    world.query(Position).export(path)
    with pytest.raises(tw.InvalidError, match="nonsense"):
        world.query(where="nonsense > 1").export(path)
    assert [len(each.read_text().splitlines()) for each in tmp_path.iterdir()] == [3]


def test_forks_of_the_past_have_the_same_future_unless_changed():
    world = tw.World("drift", {"n": 10}, seed=3, history=100)
    assert world.run(10) == tw.Run(10, reached=False)
    same, other = world.fork(tick=4, history=100), world.fork(tick=4, params={"dt": 1}, history=100)
    same.run(5), other.run(5)
    assert (same.hash, same.ticks, world.diff(same)) == (world.hash, range(10), None)
    assert astuple(world.diff(other))[:5] == (5, "field", 1, "Position", "x")
    assert world.diff(other, tick=4) is None
    assert world.metrics("mean_x")["mean_x"][4] == world.past(4).evaluate("mean(position.x)")
    assert [row["tick"] for row in world.trace(3).rows()] == list(range(10))
    with pytest.raises(tw.ReadOnlyError):
        world.past(4).step()
    world.restore(world.past(2))
    assert (world.tick, world.ticks) == (3, range(3))


@pytest.mark.parametrize("scripted", [False, True])
def test_an_episode_of_a_rollout_is_the_fork_with_its_seed(scripted):
    world = tw.World("wolfsheep")
    if scripted:
        world.add_processor(lambda: None, name="idle")
    table = world.rollout(
        [5, 2**64 - 1], 30, until="count(Wolf) > 50", every=4, params={"regrowth": 30}
    )
    for seed in (5, 2**64 - 1):
        fork = world.fork(seed=seed, params={"regrowth": 30})
        assert fork.run(30, until="count(Wolf) > 50").reached
        last = [row for row in table.rows() if row["seed"] == seed][-1]
        assert last == {"seed": seed, "tick": fork.tick - 1} | fork.measure()
    assert pa.table(table).to_pylist() == table.to_polars().to_dicts() == table.rows()


def test_a_model_file_and_its_contents_make_the_same_world():
    path = ROOT / "examples/models/drift.json"
    worlds = [
        tw.World(model, {"n": 7}) for model in (path, str(path), json.loads(path.read_text()))
    ]
    assert {(world.hash, world.entity_count) for world in worlds} == {(worlds[0].hash, 7)}
    with pytest.raises(tw.NotFoundError, match="schelling"):
        tw.World("scheling")
    with pytest.raises(tw.ReadOnlyError, match="set_params"):
        worlds[0].set_resource({"Params": {"n": -1}})


def test_worlds_pickle_with_their_functions():
    world = scripted_drift({"n": 50}, 4)
    world.run(3)
    copies = [pickle.loads(pickle.dumps(world)), copy.deepcopy(world)]
    assert pickle.loads(pickle.dumps(world.snapshot())).is_snapshot
    for each in (world, *copies):
        each.run(3)
    assert [each.hash for each in copies] == [world.hash] * 2


def test_a_plugin_runs_and_follows_its_world_to_another_process(tmp_path):
    plugin = tmp_path / "decay.so"
    source = ROOT / "examples/plugin/decay.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", plugin], check=True
    )
    assert tw.load_plugin(plugin) == tw.load_plugin(plugin) == ["decay"]
    with pytest.raises(tw.StorageError, match="cannot load"):
        tw.load_plugin(source)
    world = tw.World("decay", {"atoms": 500})
    (tmp_path / "world").write_bytes(pickle.dumps(world))
    world.run(20)
    assert 0 < world.entity_count < 500
    script = "import pickle; w = pickle.load(open('world', 'rb')); w.run(20); print(w.hash)"
    assert int(python("-c", script, cwd=tmp_path)) == world.hash
