"""Processors and hooks written in Python, and all that such code can do wrong."""

import contextlib
import gc
import random
import signal
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import PATIENCE, wait_until
from package import Frozen, Position, Velocity, move, start_python, tw


class Note(tw.Component):
    text: str = ""
    level: tw.u8 = 0


def bare_drift(count, **options):
    world = tw.World("drift", {"n": count}, **options)
    world.remove_processor(world.processors()[0]["name"])
    return world


@pytest.mark.parametrize("count", [10, 5000])
def test_numpy_and_expressions_give_what_the_native_model_gives(count):
    native, worlds = tw.World("drift", {"n": count}), [bare_drift(count) for _ in range(3)]
    worlds[0].add_processor(move)
    worlds[1].add_processor(move, chunked=True)
    statements = ["position.x += velocity.vx * dt", "position.y += velocity.vy * dt"]
    worlds[2].add_processor(statements, name="move", without=Frozen)
    for world in (native, *worlds):
        world.run(5)
    assert [world.content_hash for world in worlds] == [native.content_hash] * 3
    assert worlds[0].processors() == [
        {"name": "move", "priority": 0, "components": ["Position", "Velocity"]}
    ]


def test_statements_with_an_order_take_turns():
    world = tw.World()
    for level in (2, 0, 1):
        world.spawn(Note("", level))
    world.add_processor("note.level = sum(note.level)", name="add", order="note.level")
    world.step()
    assert [world.get(entity, Note).level for entity in world.entities()] == [11, 3, 6]
    with pytest.raises(tw.InvalidError, match="only statements can take turns"):
        world.add_processor(lambda: None, name="idle", order="random")


def test_a_function_may_spawn_and_despawn_while_it_writes():
    def cull(note: tw.Write["Note"], ids: tw.Entities, world: tw.World):
        world.despawn(ids[0])
        world.add(ids[1], Frozen)
        world.spawn(Note("new"))
        note.text = [f"was {entity}" for entity in ids]
        note.level = ids

    world = tw.World()
    world.spawn_many(4, Note)
    world.spawn(Note("left alone", 9))
    world.add_processor(cull, where="note.level < 9")
    world.step()
    notes = {world.get(entity, Note) for entity in world.entities()}
    assert notes == {Note("new"), Note("left alone", 9), *(Note(f"was {n}", n) for n in (2, 3, 4))}


def test_reads_are_views_where_the_rows_lie_together():
    seen = []

    def look(v: tw.Read[Velocity]):
        seen.append(v.vx)

    world = bare_drift(5000)
    world.add_processor(look, chunked=True)
    world.run(2)
    assert [len(view) for view in seen] == [2048, 2048, 904] * 2
    assert all(map(np.shares_memory, seen[:3], seen[3:]))
    with pytest.raises(ValueError, match="WRITEABLE"):
        seen[0].flags.writeable = True


@pytest.mark.parametrize("count", [100, 5000])
def test_kept_arrays_neither_dangle_nor_write_into_any_world(count):
    kept = []

    def hoard(p: tw.Write[Position], v: tw.Read[Velocity]):
        p.x += 1
        kept.append((p, p.x[:], v, v.vx, v.vx.copy()))

    world = bare_drift(count, history=2)
    world.add_processor(hoard)
    world.step()
    columns, written, velocity, read, expected = kept[0]
    before, past = world.read(Position).x.copy(), world.past(0)
    written[:] = -1
    with pytest.raises(tw.ReadOnlyError, match="has returned"):
        columns.x = 0
    assert (world.read(Position).x == before).all()
    assert (past.read(Position).x == before).all()

    world.write(world.entities(), {"velocity.vx": np.zeros(count)})
    world.close(), past.close(), kept.clear()
    assert len(velocity.vy) == count
    del columns, velocity
    gc.collect()
    tw.World("drift", {"n": count}, seed=9).run(2)
    assert (read == expected).all()


@pytest.mark.parametrize("history", [0, 3])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_undoes_the_whole_tick(history, error):
    failing = [2]

    def fail(p: tw.Write[Position], world):
        p.y += 1
        world.spawn(Frozen)
        if world.tick in failing:
            raise error

    world = tw.World("drift", history=history)
    world.add_processor(fail, priority=99)
    twin = world.fork()
    with pytest.raises(error) as caught:
        world.run(5)
    assert caught.value.__notes__[0].startswith("tick 2 failed: processor fail")
    failing.clear()
    twin.run(2)
    assert world.hash == twin.hash
    assert world.run(3) == twin.run(3)
    assert world.hash == twin.hash


def test_hooks_see_each_tick_and_stay_behind_in_a_fork():
    calls = []

    def before(world, tick):
        calls.append(("pre", tick))
        world.set_resource(Note(level=tick))

    world = tw.World()
    world.add_hook("pre_tick", before)
    world.add_hook("post_tick", lambda _, tick: calls.append(("post", tick)))
    world.run(2)
    world.fork().step()
    world.remove_hook("pre_tick", before)
    world.step()
    assert calls == [("pre", 0), ("post", 1), ("pre", 1), ("post", 2), ("post", 3)]
    assert world.resource(Note).level == 1


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda world, note, v: world.close(), tw.BusyError),
        (lambda world, note, v: world.step(), tw.BusyError),
        (lambda world, note, v: world.restore(tw.World()), tw.BusyError),
        (lambda world, note, v: ThreadPoolExecutor().submit(world.spawn).result(), tw.BusyError),
        (lambda world, note, v: world.fork().step(), (RecursionError, tw.BusyError)),
        (lambda world, note, v: setattr(v, "vx", 1), tw.ReadOnlyError),
        (lambda world, note, v: v.vx.fill(1), ValueError),
        (lambda world, note, v: v.speed, AttributeError),
        (lambda world, note, v: setattr(note, "level", 256), tw.InvalidError),
        (lambda world, note, v: note.text.fill(5), tw.InvalidError),
        (lambda world, note, v: note.level.resize(99, refcheck=False), tw.InvalidError),
    ],
)
def test_misuse_inside_a_processor_is_an_exception(misuse, error):
    def processor(note: tw.Write[Note], v: tw.Read[Velocity], world):
        misuse(world, note, v)

    world = tw.World()
    world.spawn(Note, Velocity)
    world.add_processor(processor)
    before = world.hash
    with pytest.raises(error):
        world.step()
    assert world.hash == before


def test_a_function_that_could_not_work_is_refused_when_it_is_added():
    def later(p: tw.Write[Position]):
        yield

    def twice(a: tw.Write[Position], b: tw.Read[Position]): ...

    def vague(p): ...

    world = tw.World()
    for function, message in ((later, "generator"), (twice, "only once"), (vague, "parameter p")):
        with pytest.raises(tw.InvalidError, match=message):
            world.add_processor(function)
    with pytest.raises(tw.InvalidError, match="nonsense"):
        world.add_processor(move, where="nonsense > 1")
    assert world.processors() == []


@pytest.mark.parametrize("name", [None, "noise"])
def test_the_generator_goes_on_through_every_chunk_and_starts_afresh_when_asked_again(name):
    def scatter(p: tw.Write[Position], world):
        p.x, p.y = world.rng(name).random((len(p), 2)).T

    def twice(v: tw.Write[Velocity], world):
        v.vx, v.vy = (world.rng(name).random(len(v)) for _ in range(2))

    whole, chunked = bare_drift(10_000), bare_drift(10_000)
    for world in (whole, chunked):
        world.add_processor(scatter, chunked=world is chunked)
        world.add_processor(twice, chunked=world is chunked)
        world.step()
    assert len(set(chunked.read(Position).x)) == 10_000
    velocities = whole.read(Velocity)
    assert len(set(velocities.vx)) == 10_000
    assert velocities.vx.tolist() == velocities.vy.tolist()
    assert chunked.hash == whole.hash
    assert whole.rng("a").random() == whole.rng("a").random()


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_processor_that_returns_a_table_is_an_error(make):
    def moved(p: tw.Read[Position]):
        return make({"position__x": p.x + 1})

    world = bare_drift(3)
    world.add_processor(lambda world: world.spawn_many(2, Frozen), name="incidental")
    world.step()
    world.add_processor(moved)
    with pytest.raises(tw.InvalidError, match="returned a table"):
        world.step()
    assert (world.tick, world.count(Frozen)) == (1, 2)


def test_code_that_nothing_would_run_is_an_error():
    async def both(world, tick=0):
        yield

    def generator(world, tick=0):
        yield

    for function in (both, generator):
        hooked, processed = tw.World(), tw.World()
        with pytest.raises(tw.InvalidError, match="a hook cannot be"):
            hooked.add_hook("pre_tick", function)
        with pytest.raises(tw.InvalidError, match="a processor cannot be"):
            processed.add_processor(function)
        hooked.add_hook("pre_tick", lambda world, tick, hidden=function: hidden(world))
        processed.add_processor(lambda world, hidden=function: hidden(world), name="hidden")
        for world in (hooked, processed):
            with pytest.raises(tw.InvalidError, match="returned a generator"):
                world.step()


def test_a_world_in_a_cycle_with_its_processor_is_collected():
    def make():
        world = tw.World()
        world.add_processor(lambda: world.tick, name="look")
        world.step()
        return weakref.ref(world)

    reference = make()
    gc.collect()
    assert reference() is None


def test_use_after_close_is_an_error_and_leaves_other_worlds_alone():
    first = tw.World("drift")
    first.close()
    second = tw.World("drift")
    first.close()
    for use in (
        first.step,
        first.fork,
        first.query,
        lambda: first.tick,
        lambda: second.diff(first),
    ):
        with pytest.raises(tw.ClosedError, match="the world is closed"):
            use()
    assert second.run(1).ticks_completed == 1


@pytest.mark.parametrize("model", sorted(tw.models()))
def test_random_calls_with_wrong_arguments_never_crash(model):
    rng = random.Random(model)
    world = tw.World(model, history=2)
    layers = {name: ["value"] for name in world.model().get("layers", {})}
    components = world.model()["components"] | layers
    names = [*components, "Params", "TickwoodModel", "Walls", "Inputs", "TwLink"]
    odd = [None, -1, 0, 1, 2, 3, 2**63, 2**70, 0.5, "", "\0", b"x", [], [1, 2], {}, Note, Note("a")]
    fields = [{name: {field: value}} for name, fields in components.items()
              for field in fields for value in (-7, 2**31 - 1, float("nan"))]  # fmt: skip
    left_out = ("close", "run", "astep", "arun")
    methods = [name for name in dir(tw.World) if name[0] != "_" and name not in left_out]
    succeeded = 0
    for _ in range(3000):
        arguments = [
            rng.choice(rng.choice([odd, odd[2:6], names, fields])) for _ in range(rng.randrange(4))
        ]
        with contextlib.suppress(
            tw.Error, TypeError, ValueError, AttributeError, OverflowError, LookupError, OSError
        ):
            getattr(world, rng.choice(methods))(*arguments)
            succeeded += 1
    assert succeeded > 100


def test_a_native_run_lets_other_threads_work_but_not_on_its_world():
    world, stopper = tw.World("drift"), tw.Stopper()

    def run():
        with stopper:
            world.run(2**62)

    def is_busy():
        with contextlib.suppress(tw.BusyError):
            return world.tick < 0
        return True

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        try:
            wait_until(is_busy, "the run to begin")
            with pytest.raises(tw.BusyError):
                world.close()
        finally:
            stopper.stop()
        assert running.exception().code == "stopped"


@pytest.mark.parametrize(
    "endless",
    [
        "world.run(2**62)",
        "world.rollout(range(4), 2**62, every=2**62, threads=2)",
        "tw.sweep(world, seeds=range(4), steps=2**62, workers=2)",
    ],
)
def test_ctrl_c_stops_native_work_at_a_whole_tick(endless):
    child = start_python("-c", f"""
import signal, threading, tickwood as tw
signal.signal(signal.SIGINT, signal.default_int_handler)
world, twin = tw.World("drift"), tw.World("drift")
try:
    threading.Timer(0.1, print, ["running"], {{"flush": True}}).start()
    {endless}
except KeyboardInterrupt:
    twin.run(world.tick)
    print(world.hash == twin.hash)
""")  # fmt: skip
    try:
        assert child.stdout.readline() == "running\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=PATIENCE)[0] == "True\n"
    finally:
        child.kill()
