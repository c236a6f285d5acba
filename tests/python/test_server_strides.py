"""A run without history publishes only some of its ticks, and nobody can tell but by the clock."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import wait_until
from serving import FOREVER, MODEL, World, command, spawn, under_way

FATAL_TICK = 57  # in the middle of a stride

# Until the fatal tick these count neighbours among nobody.
STUCK = " + ".join(f"count(chance(0.5) and tick >= {FATAL_TICK} within {9 + i})" for i in range(60))
FAILING = f"count(tick >= {FATAL_TICK} within 9)"


def crowd(size, ending):
    return {
        "components": {"Position": {"x": "f64", "y": "f64"}, "Mark": {"age": "i32", "seen": "f64"}},
        "space": {"x": "position.x", "y": "position.y"},
        "spawn": [{"count": size, "with": ["Position", "Mark"]}],
        "processors": [
            {"name": "age", "do": "mark.age += 1"},
            {"name": "end", "where": f"tick >= {FATAL_TICK}", "do": f"mark.seen += {ending}"},
        ],
    }


def assert_whole(world, size):
    """Returns the tick that was read."""
    [row] = world.get("metrics", expr=["min(mark.age)", "max(mark.age)", "count(Mark)"])["rows"]
    assert list(row.values()) == [row["tick"], row["tick"] + 1, row["tick"] + 1, size]
    return row["tick"]


def test_strides_give_the_same_world_as_single_ticks(server):
    model = {
        **MODEL,
        "processors": [*MODEL["processors"], {"name": "jitter", "do": "position.x += random()"}],
    }
    hashes = set()
    for history in ["none", "memory"]:
        world = World.create(server, history, model=model, history=history)
        [sent] = world.submit(spawn(7, tick=130))
        run = world.run(300)
        assert (run["ticks_completed"], run["commands_applied"]) == (300, 1)
        assert world.get(f"commands/{sent}")["applied_tick"] == 130
        assert world.run(FOREVER, until="tick >= 777")["status"] == "until"
        hashes.add((world.get()["tick"], world.get()["hash"]))
    assert len(hashes) == 1


def test_readers_see_whole_ticks_that_never_go_back(server):
    world = World.create(server, model=crowd(5000, "1"), history="none")
    world.run(FOREVER, background=True, threads=2)

    def read(_):
        ticks = []
        while len(set(ticks)) < 8:
            ticks += [assert_whole(world, 5000), world.get()["tick"] - 1]
            ticks.append(world.get("run")["final_tick"] - 1)
        return ticks

    wait_until(lambda: world.get("run")["ticks_completed"] > 100, "strides to grow long")
    with ThreadPoolExecutor(3) as pool:
        for ticks in pool.map(read, range(3)):
            assert ticks == sorted(ticks)
    [sent] = world.submit(spawn())
    wait_until(lambda: world.get(f"commands/{sent}")["status"] == "applied", "the spawn")
    assert world.post("stop")["stopped"]


@pytest.mark.optimised
def test_a_tick_that_fails_in_a_stride_changes_nothing(server):
    world = World.create(server, model=crowd(66_000, FAILING), history="none")
    error = world.run(100, status=409)["detail"]
    assert f"tick {FATAL_TICK} failed: " in error
    assert f"the {FATAL_TICK} ticks before it stand" in error
    assert assert_whole(world, 66_000) == FATAL_TICK - 1


@pytest.mark.optimised
def test_a_stuck_tick_holds_up_no_reader_and_is_undone_by_a_stop(server):
    world = World.create(server, model=crowd(8000, STUCK), history="none")
    world.run(100, background=True)

    def progress():
        return world.get("run")["ticks_completed"]

    wait_until(lambda: under_way(server, progress) == progress(), "work without progress")
    assert assert_whole(world, 8000) < FATAL_TICK
    assert world.get("run")["status"] == "running"
    assert world.post("stop")["stopped"]
    assert assert_whole(world, 8000) == FATAL_TICK - 1

    world.submit(command("remove_processor", {"name": "end"}))
    assert world.run(20)["commands_applied"] == 1
    assert assert_whole(world, 8000) == FATAL_TICK + 19
