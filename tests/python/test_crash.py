"""The real program, killed at random moments or out of room, carries on as if it had not been."""

import random
import resource
import signal
import time

import lance
import pytest
from conftest import wait_until

KILLS = 8


def create(tickwood, name, backend, entities):
    options = ["--model", "drift", "--set", f"n={entities}", "--seed", 7, "--backend", backend]
    tickwood("world", "create", name, *options)


def tick_of(tickwood, name):
    return tickwood.json("world", "inspect", name)["tick"]


def assert_as_if_uninterrupted(tickwood, backend, entities):
    """Runs `w` on a little, and compares each of its ticks with those of a fresh run."""
    tickwood("run", "w", "--steps", 3)
    ticks = tick_of(tickwood, "w")
    create(tickwood, "steady", backend, entities)
    tickwood("run", "steady", "--steps", ticks)
    tickwood("diff", "w", "steady")
    tickwood("verify")
    middle = ["--tick", ticks // 2]
    assert tickwood.rows("query", "w", *middle) == tickwood.rows("query", "steady", *middle)
    if backend == "lance":
        (table,) = (tickwood.data / "archetypes").iterdir()
        counts = lance.dataset(table).to_table(columns=["tick"])["tick"].value_counts()
        assert len(counts) == ticks + 1
        assert set(counts.field("counts").to_pylist()) == {2 * entities}


@pytest.mark.optimised
@pytest.mark.parametrize("backend", ["lance", "iceberg"])
@pytest.mark.parametrize("entities", [5, 5000])  # through the journal, and straight to the table
def test_kill_at_random_moments(tickwood, backend, entities):
    moments = random.Random(entities)
    create(tickwood, "w", backend, entities)
    acknowledged = 0
    for kill in range(KILLS):
        child = tickwood.start("run", "w", "--steps", 10**9)
        lock = tickwood.data / "tickwood.lock"
        wait_until(lambda: f"process {child.pid}" in lock.read_text(), "the run")  # noqa: B023
        time.sleep(moments.uniform(0, 0.08))
        child.kill()
        child.communicate()
        assert child.returncode == -signal.SIGKILL
        if kill % 2:  # otherwise the next run is killed in or near its recovery
            assert tick_of(tickwood, "w") >= acknowledged
            acknowledged = tickwood.json("run", "w", "--steps", 5)["final_tick"]
    assert_as_if_uninterrupted(tickwood, backend, entities)


@pytest.mark.optimised
@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_no_room_stops_the_run_and_it_goes_on_later(tickwood, backend):
    create(tickwood, "w", backend, 5000)
    tickwood("run", "w", "--steps", 10)
    # Python ignores SIGXFSZ, and so will the child: a write past the limit then simply fails.
    child = tickwood.start("run", "w", "--steps", 10**9, restore_signals=False)
    resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))
    message = child.communicate(timeout=120)[1]
    assert child.returncode == 1
    assert "File too large" in message
    assert f'the last durable tick of world "w" is {tick_of(tickwood, "w") - 1}' in message
    assert_as_if_uninterrupted(tickwood, backend, 5000)


def test_a_table_rewritten_by_another_tool_is_reported(tickwood):
    create(tickwood, "w", "lance", 10)
    tickwood("run", "w", "--steps", 3)
    before = tickwood.rows("query", "w", "--tick", 1)
    (table,) = (tickwood.data / "archetypes").iterdir()
    lance.dataset(table).delete("tick = 1")

    found = tickwood.run("verify", status=1)
    assert table.name in found.stdout
    assert "another tool" in found.stdout
    assert tickwood.rows("query", "w", "--tick", 1) == before
    assert "another tool" in tickwood.fails("step", "w")
    assert lance.dataset(table).count_rows("tick = 1") == 0
