"""Outside calls: recorded with the tick, and given back to replays, forks and second tries."""

import asyncio
import functools
import json
import math
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from package import BUILD, Position, tw
from package_agents import gamble, luck


class Said(tw.Component):
    text: str = ""


class Oracle:
    """Never gives an answer twice, and gives them in no order."""

    def __init__(self):
        self.count, self._random = 0, random.Random(1)

    async def ask(self, prompt):
        for _ in range(self._random.randrange(9)):
            await asyncio.sleep(0)
        return f"{prompt} é{self.now()}"

    def now(self):
        self.count += 1
        return self.count


def add_talk(world):
    oracle = Oracle()

    async def talk(said: tw.Write[Said], ids: tw.Entities, world):
        async def agent(entity):
            own = await world.acall(oracle.ask, f"{entity} {world.params['mood']}")
            common = await world.acall(oracle.ask, prompt="same")
            world.spawn(Position(entity, world.call(oracle.now)))  # in the order of arrival
            return own + common

        said.text = await asyncio.gather(*map(agent, ids))

    world.add_processor(talk, replace=True)
    return oracle


def talkers(**options):
    world = tw.World(params={"mood": 1}, **options)
    world.spawn_many(5, Said)
    return world


def hashes(world):
    return [world.past(tick).hash for tick in world.ticks]


@pytest.mark.parametrize("record_every", [1, 4])
def test_a_replay_calls_nothing_wherever_the_world_goes(tmp_path, record_every):
    with tw.Store(tmp_path / "data") as store:
        world = store.add(talkers(), "talk", record_every=record_every)
        oracle, live = add_talk(world), []
        world.add_hook("post_tick", lambda world, _: live.append(world.hash))
        world.run(6)
        assert (world.replay(), hashes(world), oracle.count) == (None, live, 90)
        calls = world.calls()
        assert len(calls) == 90
        asked_again = world.fork("again", tick=3)
        asked_again.step()
        assert world.diff(asked_again).tick == 4
        store.pack("talk", tmp_path / "pack")

    with tw.Store(tmp_path / "data") as store, tw.Store(tmp_path / "other") as other:
        if record_every > 1:
            with pytest.raises(tw.NotFoundError, match="code="):
                store.world("talk")
        code = tw.World()
        oracle = add_talk(code)
        for world in (store.world("talk", code=code), other.unpack(tmp_path / "pack", code=code)):
            assert (world.replay(), hashes(world), oracle.count) == (None, live, 0)
            assert world.calls() == calls
            child = world.fork("child", tick=1, calls="replay")
            child.run(4)
            assert (child.hash, child.replay(), child.calls()) == (live[-1], None, calls)
            assert oracle.count == 0
    with tw.Store(tmp_path / "data", read_only=True) as store:
        assert (hashes(store.world("talk", code=code)), oracle.count) == (live, 0)


def test_the_record_can_be_read_and_outlasts_thinning_and_troubles_no_command(tmp_path):
    def look(world):
        world.spawn(Position(world.call(math.hypot, world.tick * 3, np.float32(world.tick * 4))))

    with tw.Store(tmp_path) as store:
        world = store.create("kept")
        world.add_processor(look)
        world.run(6)
        store.thin("kept", keep_every=3)
        assert world.replay() is None
        assert [call["tick"] for call in world.calls()] == [2, 5]
        with pytest.raises(tw.NotFoundError):
            world.calls(tick=6)
        assert store.verify() == []
    with tw.Store(tmp_path, read_only=True) as store:
        asked = {"processor": "look", "function": "hypot", "args": [6, 8], "kwargs": {}}
        assert store.world("kept").calls(tick=2) == [
            {"tick": 2, **asked, "answer": 10.0, "error": None}
        ]
    command = [BUILD / "tickwood", "--data", tmp_path, "--json", "history", "kept"]
    assert json.loads(subprocess.run(command, check=True, capture_output=True).stdout) == []


def test_a_fork_asks_again_or_reuses_or_replays_a_memory_history():
    world = talkers(history=3)
    oracle = add_talk(world)
    world.run(5)
    assert {call["tick"] for call in world.calls()} == {2, 3, 4}
    assert world.fork(tick=3, history=5).calls() == world.calls(ticks=range(2, 4))

    def run_fork(steps=3, **options):
        oracle.count, fork = 0, world.fork(tick=1, **options)
        fork.fork().run(steps)
        fork.run(steps)
        return fork.hash == world.hash, oracle.count / 2

    assert run_fork() == run_fork(calls="ask") == (False, 45)
    assert run_fork(calls="replay") == run_fork(calls="reuse") == (True, 0)
    assert run_fork(4, calls="reuse") == (False, 15)
    assert run_fork(calls="reuse", params={"mood": 2}) == (False, 15)
    with pytest.raises(tw.NotFoundError, match=r"no answer to Oracle.ask\('1 2'\)"):
        run_fork(calls="replay", params={"mood": 2})
    with pytest.raises(tw.InvalidError, match="calls must be"):
        world.fork(calls="again")

    world.restore(world.past(2))
    oracle.count = 1000
    world.step()
    assert oracle.count == 1015
    assert world.calls(tick=3)[0]["answer"].endswith("é1001")


def test_in_a_fork_those_who_ask_the_same_keep_their_own_answers():
    async def talk(said: tw.Write[Said], world):
        said.text = await asyncio.gather(*(world.acall(oracle.ask, text) for text in said.text))

    world, oracle = talkers(history=1), Oracle()
    world.add_processor(talk)
    world.step()
    fork = world.fork(tick=-1, calls="reuse")
    fork.set(2, Said("new"))
    fork.step()
    assert (fork.read(Said).text == world.read(Said).text).tolist() == [1, 0, 1, 1, 1]


@pytest.mark.parametrize("tries", [1, 2])
def test_a_failure_in_the_parent_does_not_shuffle_the_answers_of_a_fork(tries):
    asked = []

    async def flaky():
        asked.append(None)
        if len(asked) == 1:
            raise ConnectionError
        return str(len(asked))

    async def talk(said: tw.Write[Said], world):
        async def agent():
            for _ in range(tries):
                try:
                    return await world.acall(flaky)
                except tw.CallError:
                    await asyncio.sleep(0)
            return "failed"

        said.text = await asyncio.gather(*(agent() for _ in said.text))

    world = talkers(history=2)
    world.add_processor(talk)
    world.step()
    fork = world.fork(tick=-1, calls="reuse")
    fork.add_processor(talk)
    fork.step()
    assert world.read(Said).text.tolist() == ["failed" if tries == 1 else "6", *"2345"]
    assert (fork.read(Said).text.tolist(), len(asked)) == (list("62345"), 6)


def test_equal_calls_go_to_the_same_tasks_when_those_come_in_another_order(tmp_path):
    async def look(world):
        async def agent(number):
            await world.acall(later, number)
            for _ in range(20 * delays.pop()):
                await asyncio.sleep(0)
            return await world.acall(luck)

        world.spawn(Position(*await asyncio.gather(agent(1), agent(2))))

    delays = [1, 9, 9, 1]
    assert len(replays(tmp_path, look, 1)[1]) == 4


def test_rollouts_and_sweeps_of_a_fork_reuse_as_it_does(tmp_path):
    with tw.Store(tmp_path) as store:
        world = store.create("gamble")
        world.spawn(Position)
        world.add_processor(gamble)
        world.run(3)
        fork, total = world.fork(tick=0, calls="reuse"), world.get(1, Position).x
        options = {"steps": 2, "metrics": {"x": "sum(position.x)"}, "every": 2}
        assert fork.rollout([1, 2], **options)["x"].tolist() == [total] * 2
        assert tw.sweep(fork, seeds=[1, 2], workers=2, **options)["x"].tolist() == [total] * 2


def replays(tmp_path, function, steps=2):
    """A world that has run the function and replayed it, and its calls."""
    with tw.Store(tmp_path) as store:
        world = store.create("world")
        world.add_processor(function)
        world.run(steps)
        assert world.replay() is None
        return world.fork(), world.calls()


def test_the_live_run_sees_what_a_replay_will(tmp_path):
    seen = []

    def odd(value):
        return (value, np.arange(2), 2**70, 0.1, -0.0, math.inf, "\0\ud800", {"b": 1, "a": None})

    def look(world):
        answer = world.call(functools.partial(odd, Position(1, 2)))
        seen.append(repr(answer))
        answer.clear()

    replays(tmp_path, look, 1)
    first = {"x": 1, "y": 2}
    expected = [first, [0, 1], 2**70, 0.1, -0.0, math.inf, "\0\ud800", {"b": 1, "a": None}]
    assert seen == [repr(expected)] * 2


def test_failures_timeouts_threads_and_looking_ahead_replay_too(tmp_path):
    made = []

    async def never():
        made.append("never")
        await asyncio.Event().wait()

    def refuse():
        made.append("refuse")
        raise ConnectionError("too many requests")

    def draw(number):
        made.append("draw")
        return luck()

    async def cope(world):
        with pytest.raises(tw.CallError, match="refuse raised ConnectionError: too many") as caught:
            await world.acall(refuse)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(world.acall(never), 0.01)
        loser = asyncio.ensure_future(world.acall(never))
        with ThreadPoolExecutor(3) as pool:
            drawn = list(pool.map(functools.partial(world.call, draw), range(6)))
        await asyncio.sleep(0)
        ahead = tw.World(history=1)
        ahead.spawn(Position)
        ahead.add_processor(gamble)
        await ahead.astep()
        world.spawn(Said(f"{caught.value.kind} {drawn} {loser.done()}"), ahead.get(1, Position))

    world, calls = replays(tmp_path, cope, 1)
    assert sorted(made) == ["draw"] * 6 + ["never"] * 2 + ["refuse"]
    assert world.get(1, Said).text.startswith("ConnectionError [")
    errors = [call["error"] for call in calls if call["error"]]
    assert errors == ["ConnectionError: too many requests", "cancelled", "cancelled"]


def test_an_answer_that_came_in_time_does_so_in_a_slow_replay(tmp_path):
    runs = []

    async def quick():
        return 7

    async def never():
        await asyncio.Event().wait()

    async def hurry(world):
        is_slow, answers = bool(runs), []
        runs.append(answers)
        async with asyncio.timeout(0 if is_slow else None):
            answers.append(await world.acall(quick))
        await asyncio.sleep(0)  # which that timeout must not reach
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0 if is_slow else 0.01):
                answers.append(await world.acall(quick))
                await world.acall(never)

    replays(tmp_path, hurry, 1)
    assert runs == [[7, 7], [7, 7]]


def test_a_long_line_of_forks_reuses():
    def draw(p: tw.Write[Position], world):
        p.x += world.call(luck)

    world = tw.World(history=2)
    world.spawn(Position)
    world.add_processor(draw)
    world.run(2)
    fork = world.fork(tick=0, calls="replay")
    for _ in range(1500):
        fork = fork.fork(calls="replay")
    fork.step()
    assert fork.hash == world.hash


def test_queries_run_the_ticks_that_were_left_out(tmp_path):
    duckdb = pytest.importorskip("duckdb")

    with tw.Store(tmp_path) as store:
        world, live = store.create("sparse", record_every=4), []
        world.spawn(Position)
        world.add_processor(gamble)
        world.add_hook("post_tick", lambda world, _: live.append(world.get(1, Position).x))
        world.run(8)
        rows = world.query(Position, ticks=world.ticks)
        assert [row["position__x"] for row in world.trace(1).rows()] == live
        assert rows.to_arrow()["position__x"].to_pylist() == live
        assert duckdb.sql("SELECT list(position__x ORDER BY tick) FROM rows").fetchall() == [
            (live,)
        ]
    with tw.Store(tmp_path) as store:
        world = store.world("sparse")
        with pytest.raises(tw.Error, match="code="):
            world.query(tick=1).rows()
        world.add_processor(lambda: 1 / 0, name="gamble")
        with pytest.raises(Exception, match=r"processor gamble: .*ZeroDivisionError"):
            world.query(tick=1).to_arrow()
    command = [BUILD / "tickwood", "--data", tmp_path, "query", "sparse", "--tick", "1"]
    refused = subprocess.run(command, check=False, capture_output=True, text=True)
    assert "processor gamble is a Python function" in refused.stderr


def test_a_replay_that_asks_something_else_fails_even_if_that_is_caught(tmp_path):
    def ask(world):
        try:
            world.call(abs, prompt[0])
        except tw.Error:
            return

    prompt = [-1]
    with tw.Store(tmp_path) as store:
        world = store.create("world")
        world.add_processor(ask)
        world.step()
        prompt[0] = -2
        with pytest.raises(tw.NotFoundError, match=r"no answer to abs\(-2\)") as caught:
            world.replay()
        assert "processor ask" in caught.value.__notes__[0]


def test_a_tick_that_is_tried_again_does_not_pay_twice(tmp_path):
    def fail():
        if failing:
            raise ZeroDivisionError

    with tw.Store(tmp_path) as store:
        world, failing = store.add(talkers(), "talk"), [True]
        oracle = add_talk(world)
        world.add_processor(fail, priority=1)
        for paid in (15, 15, 30):
            if paid == 30:
                world.forget_answers()
            with pytest.raises(ZeroDivisionError) as caught:
                world.step()
            assert oracle.count == paid
        assert "forget_answers" in caught.value.__notes__[0]
        failing.clear()
        world.run(2)
        assert (oracle.count, len(world.calls()), world.replay()) == (45, 30, None)


async def later(*_): ...


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda world: world.call(lambda: 1), "a lambda hides"),
        (lambda world: world.acall(later()), "give the function and then"),
        (lambda world: world.call(later), "later is async"),
        (lambda world: world.call(id, object()), "the arguments of id: a object"),
        (lambda world: world.call(bytes), "the answer of bytes: a bytes"),
        (lambda world: world.call(dict, [[1, 2]]), "keys are not all text"),
        (lambda world: world.fork().call(luck), "only a processor"),
    ],
)
def test_a_call_that_could_not_replay_is_refused(misuse, message):
    world = tw.World()
    world.add_processor(misuse, name="misuse")
    with pytest.raises(tw.InvalidError, match=message):
        world.step()
    assert world.tick == 0
