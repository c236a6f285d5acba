"""tw.Batch: its worlds are as they would be alone, and misuse is refused."""

import asyncio
import copy
import pickle
import threading

import numpy as np
import pytest
from package import ROOT, python, scripted_drift, tw

CART = ["cart.x", "cart.speed", "cart.angle", "cart.spin"]

# A walker with a step of -1 leaves, and one with a step of 9 is tagged, which moves its row.
WALKERS = {
    "params": {"n": 3, "wind": 0},
    "resources": {"Score": {"points": "u8", "note": "text"}},
    "components": {"Walker": {"x": "i32", "step": "i8", "load": "f32[2]"}, "Fast": {}},
    "spawn": {"count": "n", "do": "walker.x = 10 * index"},
    "processors": {
        "name": "walk",
        "do": [
            "walker.x += walker.step + wind",
            "if walker.step == -1 then despawn",
            "if walker.step == 9 then add Fast",
        ],
    },
    "metrics": {"far": "max(walker.x)"},
}


class Count(tw.Component):
    value: tw.i32 = 0


def carts(count=4, **options):
    outputs = {"seen": CART, "fell": "fallen > 0"}
    return tw.Batch("cartpole", count, actions="cart.push", outputs=outputs, **options)


def hashes(worlds):
    return [world.hash for world in worlds]


def counting(function):
    world = tw.World()
    world.spawn(Count())
    world.add_processor(function, name="count")
    return world


def test_every_model_starts_and_steps_as_it_does_alone():
    small = {"width": 12, "height": 12, "agents": 50, "birds": 20, "vision": 2, "cop_vision": 2}
    for name, model in tw.models().items():
        params = {key: value for key, value in small.items() if key in model["params"]}
        batch = tw.Batch(name, 2, params=params)
        batch.reset([1], [2**64 - 1])
        batch.step(steps=2)
        alone = [tw.World(name, params, seed=seed) for seed in (0, 2**64 - 1)]
        for world in alone:
            world.run(2)
        assert hashes(batch) == hashes(alone), name


def test_a_model_file_brings_its_data(tmp_path):
    (tmp_path / "people.csv").write_text("age\n3\n5\n")
    model = tmp_path / "town.yaml"
    model.write_text(
        "components: {Person: {age: i32, luck: f64}}\n"
        "spawn:\n"
        "  - {file: people.csv, with: Person}\n"
        "  - {each: has(Person), do: person.luck = random()}\n"
    )
    batch = tw.Batch(model, seeds=[4, 5])
    assert hashes(batch) == [tw.World(model, seed=seed).hash for seed in (4, 5)]
    expected = tw.World(model, seed=6).hash
    (tmp_path / "people.csv").unlink()
    for each in (batch, pickle.loads(pickle.dumps(batch))):
        each.reset([0], [6])
        assert each[0].hash == expected
    model.write_text("components: {P: {x: f64}}\nspawn:\n  - {do: p.y = 1}\n")
    with pytest.raises(tw.InvalidError, match="line 3"):
        tw.Batch(model, 2)


def test_actions_and_outputs_are_those_of_worlds_alone():
    batch = carts(seeds=[7, 8, 9, 10])
    alone = [tw.World("cartpole", seed=seed) for seed in batch.seeds]
    rng = np.random.default_rng(1)
    for worlds in (None, [3, 0], np.array([True, False, True, True]), slice(1, 3), [], 2):
        chosen = np.atleast_1d(np.arange(4)[slice(None) if worlds is None else worlds])
        pushes = rng.integers(0, 2, len(chosen))
        seen = batch.step(pushes, worlds, steps=2)["seen"]
        for i, push, row in zip(chosen, pushes, seen, strict=True):
            alone[i].set(1, {"Cart": {"push": int(push)}})
            alone[i].run(2)
            assert row.tolist() == list(alone[i].get(1, "Cart").values())[:4]
    assert hashes(batch) == hashes(alone)
    assert batch.ticks.tolist() == [world.tick for world in alone]
    assert batch.measure("seed", [1, 1, 0]).tolist() == [8, 8, 7]


def test_rows_go_by_entity_whatever_their_archetypes():
    batch = tw.Batch(WALKERS, 2, actions={"step": "walker.step", "air": ["wind", "score.points"]})
    batch.step({"step": [[9, 1, 1], [1, 9, 1]]})
    batch.step({"air": [[100, 1], [200, 2]]})
    batch.step({"step": [[1, 2, 3], [4, 5, 6]], "air": [[0, 1], [0, 2]]})
    assert batch.measure("walker.x").tolist() == [[119, 114, 125], [206, 233, 228]]
    fast = tw.Columns(
        ["entity_id", "walker.x * 2", "far", "score.points"], where="has(Fast)", rows=2
    )
    assert batch.measure(fast).tolist() == [
        [[1, 238, 125, 1], [0] * 4],
        [[2, 466, 233, 2], [0] * 4],
    ]
    assert batch.measure("walker.load").shape == (2, 3, 2)
    assert batch.measure(["walker.step", "score.points"]).dtype == np.int16
    assert batch.measure(tw.Columns("walker.x", rows=4, fill=np.nan)).dtype == np.float64


@pytest.mark.parametrize("n", [1, 3, 2100])
def test_an_expression_may_have_a_value_for_each_entity(n):
    batch = tw.Batch("cartpole", 3, params={"n": n})
    x = batch.measure("cart.x")
    assert np.array_equal(batch.measure("cart.x * force"), x * 10)
    assert np.array_equal(batch.measure("cart.x > 0"), x > 0)
    assert (batch.why_slow is None) == (n < 64)
    behind = batch.measure("cart.x - pick(cart.x == min(cart.x) else self).cart.x", [0])
    assert np.array_equal(behind[0], x[0] - x[0].min())
    ahead = batch.measure(tw.Columns("-cart.x", where="cart.x > 0", rows=n)).reshape(3, n)
    for found, places in zip(ahead, x.reshape(3, n), strict=True):
        assert np.array_equal(-found[found != 0], places[places > 0])


def test_layers_are_read_and_written_as_grids():
    batch = tw.Batch("diffusion", 2, params={"width": 5, "height": 3}, actions="heat")
    heat = np.arange(30).reshape(2, 3, 5)
    batch.write(heat)
    assert batch[1].evaluate("sum(cell.x == 4 and cell.y == 1 ? heat : 0)") == heat[1, 1, 4]
    assert np.array_equal(batch.measure(["heat", "heat * 2"]), np.stack([heat, heat * 2], axis=-1))
    with pytest.raises(tw.InvalidError, match="cannot become"):
        tw.Batch("diffusion", 1, params={"width": 5, "height": 3}, actions="width").write(6)


def test_a_grid_whose_size_is_drawn_is_refused():
    model = {"grid": {"width": "random_int(3, 30)", "height": 4}, "layers": {"heat": "f64"}}
    with pytest.raises(tw.InvalidError, match="same size for every seed"):
        tw.Batch(model, 4)


def test_a_world_that_does_not_suit_the_columns_is_named():
    batch = carts()
    batch[2] = tw.World("drift", {"n": 1})
    for columns in ("cart.x", "gravity", "fallen", "cart.x * force"):
        with pytest.raises(tw.Error, match="world 2"):
            batch.measure(columns)
    plates = tw.Batch("diffusion", 2, params={"width": 5, "height": 3})
    plates[1] = tw.World("diffusion", {"width": 3, "height": 5})
    with pytest.raises(tw.MismatchError, match="5 by 3"):
        plates.measure("heat")


def test_an_action_that_can_do_nothing_gets_a_warning():
    with pytest.warns(UserWarning, match="n"):
        tw.Batch("cartpole", 1, actions=["n", "force"])


def test_forks_take_their_parents_as_they_were():
    for model in ("cartpole", "boltzmann"):
        batch = tw.Batch(model, 4)
        before = list(batch)
        batch.fork([1, 2, 0, 0], None)
        assert hashes(batch) == hashes(before[i] for i in (1, 2, 0, 0))
        other = tw.Batch(before[3], 3)
        other.fork(0, [2, 0], source=batch, seeds=[5, 6])
        assert hashes(other) == hashes([before[1].fork(seed=6), before[3], before[1].fork(seed=5)])
        other.reset([0])
        batch.close()
        assert other[0].hash == before[3].fork(seed=6).hash


def test_a_failure_changes_no_world():
    batch = tw.Batch(WALKERS, 3, actions="walker.step", outputs={"x": "walker.x"})
    before = hashes(batch)
    with pytest.raises(tw.MismatchError, match=r"world 1: walker\.x has 3 rows"):
        batch.step([[1, 1, 1], [1, -1, 1], [-1, 1, 1]], steps=2)
    assert batch.failed_world == 1
    assert hashes(batch) == before
    with pytest.raises(tw.InvalidError, match="world 0: the action 128 does not fit"):
        batch.step([[1, 1, 1], [1, 128, 1]], [2, 0])
    assert hashes(batch) == before

    risky = {"components": {"P": {}}, "spawn": {"count": "chance(0.5) ? 1 : -1", "with": "P"}}
    good = [seed for seed in range(20) if _starts(risky, seed)]
    bad = min(set(range(20)) - set(good))
    batch = tw.Batch(risky, seeds=good[:2])
    with pytest.raises(tw.InvalidError, match="world 1"):
        batch.reset(None, [good[2], bad])
    assert batch.seeds.tolist() == good[:2]


def _starts(model, seed):
    try:
        return tw.World(model, seed=seed).entity_count == 1
    except tw.InvalidError:
        return False


def test_python_processors_run_and_are_undone():
    def count(counts: tw.Write[Count], world: tw.World):
        counts.value += world.seed
        if counts.value[0] > 100:
            raise KeyError("too many")

    batch = tw.Batch(counting(count), seeds=[1, 30], outputs={"n": "count.value"}, threads=2)
    assert batch.step(steps=2)["n"].tolist() == [2, 60]
    with pytest.raises(KeyError) as caught:
        batch.step(steps=2)
    assert "world 1" in caught.value.__notes__[-1]
    assert "partly" not in caught.value.__notes__[-1]
    assert batch.read()["n"].tolist() == [2, 60]
    world = batch[0]
    world.step()
    assert world.get(1, Count).value == 3

    async def ask(counts: tw.Write[Count], world: tw.World):
        await asyncio.sleep(0)
        counts.value += await world.acall(len, "four")

    with pytest.raises(tw.InvalidError, match="another Python processor called count"):
        batch[0] = counting(ask)
    plain = tw.Batch(tw.World({"components": {"Count": {"value": "i32"}}}), 50, threads=2)
    plain.fork(0, None, source=tw.Batch(counting(ask), 1))
    plain.step()
    assert plain.measure(tw.Columns("count.value", rows=1)).sum() == 200


def test_objects_that_a_world_would_lose_are_refused():
    world = tw.World()
    world.set_resource(np.random.default_rng())
    with pytest.raises(tw.InvalidError, match="Generator"):
        tw.Batch(world, 2)
    with pytest.raises(tw.InvalidError, match="Generator"):
        carts()[0] = world

    def hoard(world: tw.World):
        world.set_resource(np.random.default_rng())

    with pytest.raises(tw.InvalidError, match="cannot keep"):
        tw.Batch(counting(hoard), 2).step()


def test_a_batch_in_use_admits_nobody():
    refused = []

    def intrude():
        indirect = lambda: batch[0], lambda: other.fork(0, 0, source=batch)
        for use in (batch.step, batch.reset, batch.close, *indirect):
            with pytest.raises(tw.BusyError):
                use()
            refused.append(use)

    def meddle(world: tw.World):
        kept.append(world)
        intrude()
        thread = threading.Thread(target=intrude)
        thread.start()
        thread.join()

    kept, other = [], carts()
    batch = tw.Batch(counting(meddle), 1)
    batch.step()
    assert len(refused) == 10
    with pytest.raises(tw.ClosedError):
        kept[0].step()


def test_copies_go_their_own_way():
    for batch in (carts(seeds=[3, 4, 5, 6]), tw.Batch(scripted_drift({"n": 3}, 1), 2)):
        batch.step()
        before = hashes(batch)
        for twin in (copy.copy(batch), copy.deepcopy(batch), pickle.loads(pickle.dumps(batch))):
            assert hashes(twin) == before
            assert twin.step().keys() == batch.outputs.keys()
            twin.reset()
            assert twin.ticks.max() == 0
        assert hashes(batch) == before
        batch.reset()
        assert hashes(twin) == hashes(batch)


def test_worlds_that_were_loaded_lie_side_by_side_too():
    alone = tw.World("cartpole")
    loaded = pickle.loads(pickle.dumps(alone))
    given, copied, forked = carts(), pickle.loads(pickle.dumps(carts())), tw.Batch(loaded, 4)
    given[0] = loaded
    alone.step()
    for batch in (given, copied, forked):
        batch.step()
        assert batch.why_slow is None
        assert batch[0].hash == alone.hash


def test_actions_may_come_in_any_form():
    batch = carts()
    odd = np.frombuffer(b"\0" + np.array([1, 0, 0, 1], "i8").tobytes(), "i8", offset=1)
    forms = [np.array([1, 0, 0, 1], kind) for kind in ("?", "u1", "f2", ">i4", "f8", "u8")]
    forms.append(np.array([1, 0, 0, 1], np.dtype("i4").newbyteorder("<")))
    for form in (*forms, odd, np.array([1, 5, 0, 5, 0, 5, 1])[::2], [[1], [0], [0], [1]]):
        batch.write(0)
        batch.write(form)
        assert batch.measure("cart.push").tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda b: b.step([0, 1]), "shape"),
        (lambda b: b.step([[0, 1, 0, 1]]), "shape"),
        (lambda b: b.step(["a"] * 4), "numbers"),
        (lambda b: b.step([2**70] * 4), "numbers"),
        (lambda b: b.step([1j] * 4), "numbers"),
        (lambda b: b.step(np.ma.array([1] * 4, mask=[0, 1, 0, 0])), "masked"),
        (lambda b: b.step([2**60 + 1, 0.0, 0, 0]), "would be rounded"),
        (lambda b: b.step([2**63 + 1, -1, 0, 0]), "would be rounded"),
        (lambda b: b.step(2**31), "does not fit"),
        (lambda b: b.step(np.nan), "does not fit"),
        (lambda b: b.step(steps=-1), "-1 steps"),
        (lambda b: b.step(0, [1, 1]), "twice"),
        (lambda b: b.step(0, [-1]), "no world -1"),
        (lambda b: b.step(0, [2**32]), "no world 4294967296"),
        (lambda b: b.step(0, [0.0]), "indexes"),
        (lambda b: b.step(0, [True]), "mask"),
        (lambda b: b.step(0, range(10**12)), "no world"),
        (lambda b: b.reset([0, 1], [1]), "one seed for each"),
        (lambda b: b.reset([0], np.array([-1])), "seed"),
        (lambda b: b.reset([0], range(10**12)), "seeds"),
        (lambda b: b.fork([0, 1], [2]), "2 parents for 1"),
        (lambda b: b.fork([0], [1], source=b[0]), "another batch"),
        (lambda b: b.measure("cart.y"), "cart.y"),
        (lambda b: b.measure([]), "at least one"),
        (lambda b: b.measure(3), "names"),
        (lambda b: b.measure(tw.Columns("cart.x", dtype=int)), "cannot hold"),
        (lambda b: b.measure(tw.Columns("cart.x", dtype=object)), "object"),
        (lambda b: b.measure(tw.Columns("tick", rows=2)), "only the fields"),
        (lambda b: b.measure(tw.Columns("cart.x", where="cart.x > 9")), "how many rows"),
        (lambda b: b.__setitem__(0, "world"), "holds worlds"),
        (lambda _: tw.Batch("cartpole"), "count"),
        (lambda _: tw.Batch("cartpole", 3, seeds=[1]), "one seed for each"),
        (lambda _: tw.Batch("cartpole", 1, actions="fallen"), "cannot be an action"),
        (lambda _: tw.Batch("cartpole", 1, actions=["dt", "dt"]), "twice"),
        (lambda _: tw.Batch("cartpole", 1, outputs=["cart.x"]), "a name"),
        (lambda _: tw.Batch("cartpole", 1).step(0), "without `actions`"),
        (lambda _: tw.Batch("cartpole", 1, actions={"a": "dt"}).step({"b": 1}), "keys"),
    ],
)
def test_misuse_is_refused(misuse, words):
    batch = carts()
    before = hashes(batch)
    with pytest.raises(tw.InvalidError, match=words):
        misuse(batch)
    assert hashes(batch) == before


def test_limits_and_the_end_of_a_batch():
    for options in ({"count": 10**12}, {"count": 1, "threads": 1000}):
        with pytest.raises(tw.LimitError):
            tw.Batch("cartpole", **options)
    with carts() as batch:
        world = batch[-1]
        with pytest.raises(IndexError):
            batch[4]
    for use in (batch.step, batch.reset, lambda: batch.seeds, lambda: copy.copy(batch)):
        with pytest.raises(tw.ClosedError):
            use()
    world.step()
    assert world.seed == 3


def test_stops_forked_processes_and_exit():
    script = """if True:
        import os, signal, threading, time, warnings
        import tickwood as tw
        warnings.simplefilter("ignore", DeprecationWarning)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGUSR1, lambda *_: 1 / 0)

        def stopped(batch, stop, error):
            before = [world.hash for world in batch]
            try:
                threading.Timer(0.02, stop).start()
                batch.step(steps=10**15)
            except error:
                assert [world.hash for world in batch] == before

        for model in ("cartpole", "boltzmann"):
            batch = tw.Batch(model, 6, threads=2)
            stopped(batch, lambda: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt)
            stopped(batch, lambda: os.kill(os.getpid(), signal.SIGUSR1), ZeroDivisionError)
            with tw.Stopper() as stopper:
                stopped(batch, stopper.stop, tw.StoppedError)

        world = tw.World("drift", {"n": 200000}, threads=2)
        world.step()
        child = os.fork()
        batch.step(steps=20)
        world.step()
        os.write(1, f"{batch[5].hash}{world.hash} ".encode())
        if child == 0:
            batch.close()
            world.close()
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        threading.Thread(target=batch.step, kwargs={"steps": 10**15}, daemon=True).start()

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.12)  # so that the thread asks for the GIL while Python exits

        slow = Slow()
        time.sleep(0.02)
    """
    one, other = python("-c", script).split()
    assert one == other


@pytest.mark.slow
def test_the_beam_search_keeps_the_pole_up():
    assert "200 of 200" in python(ROOT / "examples/python/beam_search.py")


def test_a_child_that_a_signal_handler_forks_does_not_wait_for_its_parents_threads():
    script = """if True:
        import os, signal, warnings
        import tickwood as tw
        warnings.simplefilter("ignore", DeprecationWarning)

        def fork(*_):
            if child := os.fork():
                print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
                raise TimeoutError

        signal.signal(signal.SIGALRM, fork)
        for model in ("cartpole", "boltzmann"):
            batch = tw.Batch(model, 1024, threads=2)
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            try:
                batch.step(steps=10**15)
            except TimeoutError:
                print(batch.ticks.max(), flush=True)
    """
    assert python("-c", script).split() == ["1", "0", "1", "0"]
