"""Ctrl-C and Stoppers. The work here would take hours, so only a failure to stop it times out."""

import asyncio
import contextlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE, wait_until
from package import python, start_python, tw

pytestmark = pytest.mark.optimised

CROWD = {
    "components": {"P": {"x": "f64", "y": "f64", "n": "f64"}},
    "space": {"x": "p.x", "y": "p.y", "width": 1, "height": 1},
    "spawn": [{"count": 1_000_000, "with": "P", "do": "p.x = random()"}],
}
ENDLESS = "sum(p.x * p.x within 0.03)"  # over 60,000 neighbours, for each of a million

WORK = {
    "tick": "world.step()",
    "threaded tick": "threaded.step()",
    "expression": "world.evaluate(f'max({ENDLESS})')",
    "metric": "world.measure(f'max({ENDLESS})')",
    "filter": "world.count(where=f'{ENDLESS} > 0')",
    "report": "world.query(where=f'{ENDLESS} > 0').rows()",
    "stream": "world.query(where=f'{ENDLESS} > 0', columns='p.x').to_polars()",
    "rollout": "world.rollout([1], 5, threads=1)",
    "threaded rollout": "world.rollout(range(4), 5, threads=2)",
    "sweep": "tw.sweep(world, seeds=range(4), steps=5, workers=1)",
    "threaded sweep": "tw.sweep(world, seeds=range(4), steps=5, workers=2)",
}

SETTING = f"""
import polars, tickwood as tw
ENDLESS = {ENDLESS!r}
world, threaded = worlds = [tw.World({CROWD!r}, threads=n) for n in (1, 2)]
for each in worlds:
    each.add_processor("p.n += 1", name="first")
    each.add_processor(f"p.n += {{ENDLESS}}", name="endless", priority=1)
before = world.hash
def is_untouched():
    return all(each.hash == before for each in worlds)
"""


@contextlib.contextmanager
def stopped_soon():
    with pytest.raises(tw.StoppedError), tw.Stopper() as stopper:
        threading.Timer(0.1, stopper.stop).start()
        yield


@pytest.fixture(scope="module")
def setting():
    names = {}
    exec(SETTING, names)
    return names


@pytest.mark.parametrize("work", WORK)
def test_a_stopper_ends_the_work_and_undoes_the_tick(setting, work):
    with stopped_soon():
        exec(WORK[work], setting)
    assert setting["is_untouched"]()


def test_ctrl_c_ends_the_work_and_undoes_the_tick():
    child = start_python("-c", SETTING + f"""
import signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
for name, work in {WORK!r}.items():
    try:
        threading.Timer(0.1, print, [name], {{"flush": True}}).start()
        exec(work)
    except KeyboardInterrupt:
        print(is_untouched(), flush=True)
""")  # fmt: skip
    watchdog = threading.Timer(PATIENCE, child.kill)
    watchdog.start()
    try:
        for name in WORK:
            assert child.stdout.readline() == f"{name}\n"
            child.send_signal(signal.SIGINT)
            assert child.stdout.readline() == "True\n", name
    finally:
        watchdog.cancel()
        child.kill()
        child.communicate()


def test_a_stopper_stays_stopped_and_reaches_only_into_its_blocks():
    world, outer = tw.World("drift"), tw.Stopper()
    outer.stop()
    world.step()
    with outer:
        with pytest.raises(tw.StoppedError), tw.Stopper():
            world.step()
        with pytest.raises(tw.StoppedError):
            asyncio.run(asyncio.to_thread(world.step))
        with ThreadPoolExecutor(1) as pool:
            pool.submit(world.step).result()
    world.step()
    assert world.tick == 3


def test_a_store_closes_whole_under_a_stopper(tmp_path):
    with tw.Stopper() as stopper, tw.Store(tmp_path) as store:
        world = store.create("first", "drift", {"n": 5})
        world.add_hook("post_tick", lambda _, tick: tick == 3 and stopper.stop())
        with pytest.raises(tw.StoppedError):
            world.run(10)
    with tw.Store(tmp_path) as store:
        assert (store.info("first").tick, store.verify()) == (3, [])


def test_a_handler_of_the_programs_own_runs_between_ticks():
    script = """
import os, signal, threading, tickwood as tw
world = tw.World("boids")
def handle(*_):
    twin = tw.World("boids")
    twin.run(world.tick)
    print(world.hash == twin.hash)
    raise SystemExit
signal.signal(signal.SIGINT, handle)
threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
world.run(2**62)
"""
    assert python("-c", script) == "True\n"


def test_a_sweep_ends_its_processes_even_in_endless_python_code(tmp_path):
    script = tmp_path / "endless.py"
    script.write_text("""
import multiprocessing, pathlib, threading, time, tickwood as tw
begun = pathlib.Path("begun")
def build(params, seed):
    begun.touch()
    time.sleep(10**6)
def stop_once_begun():
    while not begun.exists():
        time.sleep(0.02)
    stopper.stop()
if __name__ == "__main__":
    with tw.Stopper() as stopper:
        threading.Thread(target=stop_once_begun).start()
        try:
            tw.sweep(build, seeds=range(20), steps=1, workers=2)
        except tw.StoppedError:
            print(multiprocessing.active_children())
""")
    assert python(script, cwd=tmp_path) == "[]\n"


def test_a_stopper_ends_a_request_and_the_server_undoes_its_tick(server):
    world = tw.Client(server.url, server.token, timeout=PATIENCE).create(
        "crowd", CROWD, history="none"
    )
    with stopped_soon():
        world.count(where=f"{ENDLESS} > 0")
    with stopped_soon():
        list(world.events())
    world.add_processor(f"p.n += {ENDLESS}", name="endless")
    before = world.hash
    with stopped_soon():
        world.run(5)
    wait_until(lambda: server.json("GET", "/worlds/crowd/run")["status"] != "running", "the end")
    assert (world.tick, world.hash) == (0, before)
