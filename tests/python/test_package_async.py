"""Async processors and hooks, from plain steps and from awaited ones."""

import asyncio
import signal
import threading

import pytest
from conftest import PATIENCE
from package import Position, python, start_python, tw
from package_agents import wander


def awaited(world, steps=1):
    asyncio.run(world.arun(steps))


def plain(world, steps=1):
    world.run(steps)


def plain_in_a_loop(world, steps=1):
    async def notebook():
        world.run(steps)

    asyncio.run(notebook())


each_way = pytest.mark.parametrize("run", [plain, awaited, plain_in_a_loop])


def with_processor(function, count=1, **options):
    world = tw.World(**options)
    world.spawn_many(count, Position)
    world.add_processor(function)
    return world


@each_way
def test_many_calls_are_in_flight_at_once_and_may_use_the_world(run):
    loops, heard = set(), []

    async def think(p: tw.Write[Position], ids: tw.Entities, world):
        everyone = asyncio.Barrier(len(ids))

        async def one(entity):
            await everyone.wait()
            return world.get(entity, Position).x + entity

        loops.add(asyncio.get_running_loop())
        p.x = await asyncio.wait_for(asyncio.gather(*map(one, ids.tolist())), PATIENCE)
        await asyncio.to_thread(world.spawn)

    async def hook(world, tick):
        await asyncio.sleep(0)
        heard.append((tick, world.entity_count))

    world = with_processor(think, 200)
    world.add_hook("pre_tick", hook)
    world.add_hook("post_tick", lambda world, tick: hook(world, tick))
    run(world, 2)
    assert world.read(Position).x.tolist() == list(range(2, 402, 2))
    assert heard == [(0, 200), (1, 201), (1, 201), (2, 202)]
    assert len(loops) == 1


def test_the_loop_of_plain_steps_lasts_across_ticks_worlds_and_threads():
    queue, got = asyncio.Queue(), []

    async def use_a_client():
        asyncio.get_running_loop().call_soon(queue.put_nowait, len(got))
        got.append(await queue.get())  # which binds it to this loop

    world = with_processor(use_a_client)
    world.step()
    world.fork().step()
    asyncio.run(asyncio.to_thread(world.step))
    assert got == [0, 1, 2]


def test_an_awaited_step_uses_the_callers_loop_and_leaves_it_free():
    async def main():
        asked, answers, threads = asyncio.Queue(), asyncio.Queue(), []

        async def ask(p: tw.Write[Position]):
            asked.put_nowait(None)
            p.x = await answers.get()

        world = with_processor(ask)
        world.add_hook("post_tick", lambda *_: threads.append(threading.current_thread()))
        worlds = [world, *(world.fork() for _ in range(39))]
        steps = asyncio.gather(*(each.astep() for each in worlds))
        for _ in worlds:
            await asked.get()
        for stranger in (world.spawn, world.step, world.close):
            with pytest.raises(tw.BusyError):
                stranger()
        with pytest.raises(tw.BusyError):
            await world.astep()
        for _ in worlds:
            answers.put_nowait(7)
        await steps
        assert {each.get(1, Position).x for each in worlds} == {7}
        assert threads == [threading.current_thread()]
        assert asyncio.get_running_loop().get_task_factory() is None
        with pytest.raises(RuntimeError) as caught:
            world.step()
        assert "await world.astep()" in caught.value.__notes__[0]

    asyncio.run(asyncio.wait_for(main(), PATIENCE))


class Hanging:
    """Changes the world, and waits for ever in tasks that nothing else would cancel."""

    def __init__(self, then):
        self.then, self.tidied = then, 0

    async def wait(self):
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.02)
            self.tidied += 1

    async def process(self, p: tw.Write[Position], world):
        p.x += 1
        world.spawn(Position)
        tasks = [asyncio.create_task(self.wait()) for _ in range(3)]
        await asyncio.sleep(0)
        self.then()
        await asyncio.wait(tasks)


@each_way
@pytest.mark.parametrize("error", [tw.StoppedError, ZeroDivisionError, SystemExit])
def test_a_stopper_or_an_exception_undoes_the_tick_and_cancels_its_tasks(run, error):
    def end():
        if error is not tw.StoppedError:
            raise error
        stopper.stop()

    hanging, stopper = Hanging(end), tw.Stopper()
    world = with_processor(hanging)
    before = world.hash
    with stopper, pytest.raises(error):
        run(world)
    assert (world.hash, hanging.tidied) == (before, 3)


def test_a_timeout_undoes_the_tick_and_cancels_its_tasks():
    async def main():
        loop = asyncio.get_running_loop()
        hanging = Hanging(lambda: timeout.reschedule(loop.time()))
        world = with_processor(hanging, history=2)
        before = world.hash
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                await world.astep()
        assert (world.hash, hanging.tidied) == (before, 3)

        native = tw.World("drift")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(native.arun(2**62), 0.01)
        tick = native.tick
        assert await native.arun(9, until="count(Position) > 0") == tw.Run(1, True)
        assert native.tick == tick + 1

    asyncio.run(main())


def test_what_outlives_a_failed_tick_cannot_change_its_world():
    may_go, went, errors = threading.Event(), threading.Event(), []

    def straggle(world):
        may_go.wait(PATIENCE)
        try:
            world.spawn()
        except tw.BusyError as error:
            errors.append(str(error))
        went.set()

    async def fail(world):
        await asyncio.wait_for(asyncio.to_thread(straggle, world), 0.05)

    world = with_processor(fail)
    with pytest.raises(TimeoutError):
        world.step()
    may_go.set()
    assert went.wait(PATIENCE)
    assert "a tick that failed" in errors[0]
    assert world.entity_count == 1


@each_way
def test_a_coroutine_may_step_other_worlds_but_not_its_own(run):
    async def look_ahead(p: tw.Write[Position], world):
        with pytest.raises(tw.BusyError):
            world.step()
        with pytest.raises(tw.BusyError):
            await world.astep()
        first, second = with_processor(wander), with_processor(wander)
        first.step()
        await second.astep()
        assert first.hash == second.hash
        p.x = first.tick + second.tick

    async def endless(world):
        await world.fork().astep()

    world = with_processor(look_ahead)
    run(world)
    assert world.get(1, Position).x == 2
    with pytest.raises(tw.LimitError, match="deep"):
        run(with_processor(endless))


def test_rollouts_sweeps_and_the_past_run_coroutines(tmp_path):
    async def main():
        with tw.Store(tmp_path) as store:
            world = store.add(with_processor(wander, 3), "kept", record_every=4)
            twin = world.fork(history=9)
            await world.arun(6)
            twin.run(6)
            assert [world.past(t).hash for t in range(6)] == [twin.past(t).hash for t in range(6)]
            assert world.replay() is None
            return twin

    world, options = asyncio.run(main()), {"steps": 2, "metrics": "sum(position.x)"}
    rolled = world.rollout([1, 2], **options)["sum(position.x)"][1::2]
    swept = tw.sweep(world, seeds=[1, 2], workers=1, **options)["sum(position.x)"]
    assert rolled.tolist() == swept.tolist()
    assert len(set(swept)) == 2


@pytest.mark.parametrize("step", ["world.step()", "asyncio.run(world.astep())"])
def test_ctrl_c_undoes_the_tick_and_cancels_it(step):
    child = start_python("-c", f"""
import asyncio, signal, tickwood as tw
signal.signal(signal.SIGINT, signal.default_int_handler)
async def hang(world):
    world.spawn()
    try:
        print("waiting", flush=True)
        await asyncio.Event().wait()
    finally:
        print("cancelled")
world = tw.World()
world.add_processor(hang)
try:
    {step}
except KeyboardInterrupt:
    print(world.tick, world.entity_count)
""")  # fmt: skip
    try:
        assert child.stdout.readline() == "waiting\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=PATIENCE)[0] == "cancelled\n0 0\n"
    finally:
        child.kill()


def test_a_forked_child_has_a_loop_and_exit_ends_an_abandoned_run(tmp_path):
    printed = python("-c", f"""
import asyncio, os, tickwood as tw
async def rest(tick):
    if tick == 3:
        reached.set()
        await asyncio.Event().wait()
store = tw.Store({str(tmp_path)!r})
world = store.create("left")
world.add_processor(rest)
world.step()
fork = world.fork()
if os.fork() == 0:
    fork.step()
    os._exit(fork.tick)
print(os.waitstatus_to_exitcode(os.wait()[1]))
loop, reached = asyncio.new_event_loop(), asyncio.Event()
running = loop.create_task(world.arun(9))
loop.run_until_complete(reached.wait())
""")  # fmt: skip
    assert printed == "2\n"
    with tw.Store(tmp_path) as store:
        assert store.world("left").tick == 3


def test_a_coroutine_may_block_on_a_thread_that_steps(monkeypatch):
    monkeypatch.setattr("tickwood.waiting._BLOCKED_SECONDS", 0.05)
    inner = with_processor(wander)

    async def block():
        thread = threading.Thread(target=inner.run, args=(3,), daemon=True)
        thread.start()
        thread.join(PATIENCE)

    with_processor(block).step()
    assert inner.tick == 3


def test_children_that_are_forked_in_a_tick_do_not_hang():
    printed = python("-W", "ignore", "-c", """
import asyncio, os, tickwood as tw
def world_of(processor):
    world = tw.World()
    world.add_processor(processor)
    return world
async def rest(): pass
def child_steps():
    if os.fork() == 0:
        world_of(rest).step()
        os._exit(5)
    print(os.waitstatus_to_exitcode(os.wait()[1]))
async def child_returns():
    if os.fork():
        print(os.waitstatus_to_exitcode(os.wait()[1]))
asyncio.run(world_of(child_steps).astep())
world_of(child_returns).step()
""")  # fmt: skip
    assert printed == "5\n1\n"


def test_a_failure_cancels_its_own_tasks_and_not_those_of_another_world():
    async def main():
        waiting = asyncio.Event()
        patient, failing = Hanging(waiting.set), Hanging(lambda: 1 / 0)
        step = asyncio.create_task(with_processor(patient).astep())
        await waiting.wait()
        with pytest.raises(ZeroDivisionError):
            await with_processor(failing).astep()
        assert (failing.tidied, patient.tidied, step.done()) == (3, 0, False)

    asyncio.run(main())
