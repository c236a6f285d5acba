"""A component's class that has changed since the world learnt it."""

import duckdb
import lance
import numpy as np
import pytest
from package import tw


def declare(name="Body", **fields):
    """Each field is its default, or its annotation and its default."""
    pairs = {k: v if isinstance(v, tuple) else (type(v), v) for k, v in fields.items()}
    annotations = {"__annotations__": {k: kind for k, (kind, _) in pairs.items()}}
    return type(name, (tw.Component,), annotations | {k: v for k, (_, v) in pairs.items()})


Old, New = declare(x=0.0), declare(age=7, x=0.0)


@pytest.mark.parametrize(("backend", "every"), [("lance", None), ("iceberg", None), ("lance", 4)])
def test_a_stored_world_reopens_with_a_field_added(tmp_path, backend, every):
    with tw.Store(tmp_path) as store:
        world = store.create("first", backend=backend, record_every=every)
        world.spawn(Old(1))
        world.add_processor("body.x += 1", name="move")
        world.run(2)
    with tw.Store(tmp_path) as store:
        world = store.world("first")
        assert world.get(1, New) == New(7, 3)
        world.define(New)
        world.step()
        world.add_processor("body.age += 1", name="age")
        world.step()
    with tw.Store(tmp_path) as store:
        world = store.world("first")
        assert (world.replay(), store.verify(), world.get(1, New)) == (None, [], New(8, 5))
        past = world.past(0)
        assert (past.get(1, New), past.get(1, Old), past.count(New)) == (New(7, 2), Old(2), 1)
        assert past.read(New).age.tolist() == [7]
        rows = world.query(New, ticks=world.ticks).to_arrow().to_pydict()
        assert (rows["body__x"], rows["body__age"]) == ([2, 3, 4, 5], [None, None, 7, 8])
        young = world.query(New, where="body.age == 7", ticks=world.ticks).rows()
        assert [row["tick"] for row in young] == [0, 1, 2]
        views = store.sql_views()
    if every is None:
        connection = duckdb.connect()
        for path in tmp_path.glob("archetypes/*.lance"):
            connection.register(str(path), lance.dataset(path).to_table())
        connection.execute(views)
        found = connection.sql("SELECT body__x, body__age FROM body ORDER BY tick").fetchall()
        assert found == [(1, None), (2, None), (3, None), (4, 7), (5, 8)]


@pytest.mark.parametrize("every", [None, 3])
def test_metrics_reach_back_to_before_a_field_was_added(tickwood, every):
    model = {"components": {"Body": {"x": "f64"}}, "metrics": {"far": "sum(body.x)"}}
    asked = "far", "max(body.age + body.x)"
    with tw.Store(tickwood.data) as store:
        for world in tw.World(model, history=9), store.create("first", model, record_every=every):
            world.spawn(Old(1))
            world.add_processor("body.x += 1", name="move")
            world.run(2)
            world.define(New)
            world.run(2)
            table = world.metrics(*asked)
            assert table["far"].tolist() == [2, 3, 4, 5]
            np.testing.assert_equal(table[asked[1]], [np.nan, np.nan, 11, 12])
            back = world.metrics(*asked, ticks=range(3, -1, -1))
            assert back["far"].tolist() == [5, 4, 3, 2]
            with pytest.raises(tw.InvalidError, match="typo"):
                world.metrics("max(body.typo)")
    printed = tickwood(
        "metrics", "first", "--expr", asked[0], "--expr", asked[1], "--format", "csv"
    )
    assert printed.split()[-4:] == ["0,2,", "1,3,", "2,4,11", "3,5,12"]


@pytest.mark.parametrize("every", [None, 4])
def test_code_that_now_sees_the_grown_class_replays_the_ticks_before(tmp_path, every):
    def breed(world):
        first = world.spawn(body(x=world.tick))
        world.remove(first, body)
        world.add(first, body(x=2))
        world.set(first, body(x=world.get(first, body).x + 1))
        world.spawn_many(2, body)
        world.set_resource(body)

    with tw.Store(tmp_path) as store:
        world, hashes = store.create("first", record_every=every), []
        world.add_processor(breed)
        world.add_hook("post_tick", lambda world, _: hashes.append(world.hash))
        for body in Old, New:
            world.define(body)
            world.run(3)
        assert world.replay() is None
        assert [world.past(tick).hash for tick in world.ticks] == hashes


@pytest.mark.parametrize(
    "write",
    [
        lambda world: world.spawn(New),
        lambda world: world.spawn_many(2, New),
        lambda world: world.import_table({"body__age": [1]}, New),
        lambda world: world.add(2, New),
        lambda world: world.set(2, New()),
        lambda world: world.set_resource(New()),
    ],
)
def test_writing_with_a_class_gives_a_live_world_its_new_field(write):
    world = tw.World(history=5)
    world.spawn_many(2, Old(1))
    world.add_processor("body.x += 1", name="move")
    world.step()
    earlier, before = world.fork(), world.hash
    world.add_observer("despawn", print, New)
    assert (world.has(1, New), len(world.query(New).rows()), world.hash) == (True, 2, before)
    write(world)
    world.step()
    assert world.get(1, "Body") == {"age": 7, "x": 3}
    world.restore(earlier)
    world.step()
    assert world.get(1, "Body") == {"x": 3}


def test_code_written_for_the_earlier_class_is_still_added():
    def move(body: tw.Write[Old]):
        body.x += 1

    world, heard = tw.World(), []
    world.define(New)
    world.add_processor(move)
    world.add_observer("spawn", lambda *arguments: heard.append(arguments[2]), Old)
    world.spawn(New(3, 1))
    world.step()
    assert (world.get(1, New), heard) == (New(3, 2), [Old(1)])
    with pytest.raises(tw.MismatchError, match="field age"):
        world.add_processor("despawn", name="end", with_=declare(x=0))


def test_a_write_that_fails_adds_no_field():
    world = tw.World()
    world.spawn(Old)
    before = world.hash
    with pytest.raises(tw.InvalidError, match="cannot hold"):
        world.spawn(New(age=0.5))
    world.import_table({"body__age": [1]}, New, dry_run=True)
    world.add_hook("pre_tick", lambda world, _: world.spawn(New))
    with pytest.raises(tw.BusyError, match="define it first"):
        world.step()
    assert world.hash == before


def test_a_loss_is_refused_by_name_or_made_on_request():
    world = tw.World()
    world.spawn(declare(hp=300, mana=2, x=0.5)())
    world.add_processor("body.x += 1", name="move")
    before = world.hash
    for cls, convert, words in (
        (declare(hp=0, x=0.0), None, r"field mana in the world.*convert=\{'mana': None\}"),
        (declare(hp=0.0, mana=0, x=0.0), None, r"Body\.hp is f64 here, but i64.*'hp': 'hp'"),
        (declare(hp=(tw.u8, 0), mana=0, x=0.0), {"hp": "hp"}, "holds 300"),
        (declare(x=0.0), {"hp": None}, "field mana"),
        (declare(hp=0, mana=0), {"x": None}, 'processor "move"'),
    ):
        with pytest.raises(tw.MismatchError, match=words):
            world.define(cls, convert=convert)
        assert world.hash == before
    final = declare(health=(tw.i16, 0), x=0.0, armour=5)
    for _ in range(2):
        world.define(final, convert={"hp": "health", "mana": None})
    world.step()
    assert world.get(1, final) == final(300, 1.5, 5)


def test_a_model_goes_on_as_before_unless_its_code_or_its_grid_owns_the_component():
    world, twin = tw.World("boltzmann"), tw.World("boltzmann")
    world.run(2)
    world.define(declare("Position", height=1.0, x=(tw.i32, 0), y=(tw.i32, 0)))
    world.run(5)
    twin.run(7)
    assert world.read("Wallet").coins.tolist() == twin.read("Wallet").coins.tolist()
    with pytest.raises(tw.MismatchError, match="C code of the model boids"):
        tw.World("boids").define(declare("Position", x=0.0, y=0.0, z=0.0))
    with pytest.raises(tw.ReadOnlyError, match="grid"):
        tw.World("diffusion").define(declare("heat", value=0.0, more=0.0))
