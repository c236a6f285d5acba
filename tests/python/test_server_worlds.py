"""Worlds over HTTP: their histories, reading them, and running them beside other work."""

import json
import math
import signal
import struct
from array import array
from concurrent.futures import ThreadPoolExecutor

import lance
import pytest
from conftest import PATIENCE, wait_until
from serving import FOREVER, World, begin_request, command, spawn


def x_of(world, entity=1, **query):
    return world.components(entity, **query)["Position"]["x"]


def test_a_refused_world_leaves_no_trace(server):
    World.create(server)
    for body, status, words in [
        ({"name": "w"}, 409, "already exists"),
        ({"name": "../up"}, 400, "../up"),
        ({"name": "a", "namespace": "../up"}, 400, "../up"),
        ({"name": "a", "model": "/etc/hosts"}, 404, "/etc/hosts"),
        ({"name": "a", "model": "drift", "params": {"m": 1}}, 400, '"m"'),
        ({"name": "a", "histroy": "none"}, 400, 'did you mean "history"'),
        ({"name": "a", "seed": -1}, 400, "seed"),
        ({"name": "a", "history": "memory", "backend": "lance"}, 400, "durable"),
        ({"name": World(server, "w").get()["world_id"]}, 400, "looks like an id"),
        (b'{"name": "a",', 400, "line 1"),
        (b"[" * 65 + b"]" * 65, 400, "64"),
    ]:
        assert words in server.json("POST", "/worlds", body, status)["detail"]
    assert [w["name"] for w in server.json("GET", "/worlds")] == ["w"]
    assert not (server.program.folder / "up").exists()
    World.create(server, "a")


def test_a_removed_id_never_means_another_world(server):
    stale = World(server, World.create(server).get()["world_id"])
    stale.remove()
    fresh = World.create(server)
    stale.remove(status=404)
    assert fresh.get()["entity_count"] == 3


@pytest.mark.parametrize("parent", ["durable", "memory"])
@pytest.mark.parametrize("child", ["durable", "memory", "none"])
def test_a_fork_has_its_parents_future_and_what_it_can_of_its_past(server, parent, child):
    world = World.create(server, history=parent)
    assert x_of(world, tick="start") == 0
    world.run(6)
    fork = world.fork("f", tick=2, history=child)
    assert x_of(fork, tick=2) == 3
    fork.run(3)
    described = fork.get()
    assert (described["hash"], described["forked_at"]) == (world.get()["hash"], 2)

    first = 5 if child == "none" else 2 if (parent, child) == ("memory", "durable") else -1
    assert (described["first_tick"], described["last_tick"]) == (first, 5)
    assert world.get("diff/f")["ticks_compared"] == 6 - first
    world.remove()
    rows = fork.get("entities/1/trace", **{"from": first})["rows"]
    assert [row["position__x"] for row in rows] == list(range(first + 1, 7))
    assert "no tick 6" in fork.get("state", tick=6, status=404)["detail"]
    if child != "none":
        assert fork.post("replay")["ticks_checked"] == 5 - first
    if child == "durable":
        server.kill()
        server.start()
        assert fork.get() == described


def test_a_history_in_memory_keeps_the_newest_ticks(tickwood):
    with tickwood.serve("--max-memory-ticks", 4) as server:
        world = World.create(server)
        world.run(3)
        fork = world.fork("f", history="memory")
        fork.run(4)
        assert (fork.get()["first_tick"], x_of(fork, tick=0)) == (-1, 1)
        fork.run(16)
        assert (fork.get()["first_tick"], x_of(fork, tick=18)) == (18, 19)
        fork.get("state", tick=0, status=404)


def test_filters_pages_and_columns_agree(server):
    world = World.create(server, params={"n": 25})
    frozen = [command("add_component", {"entity_id": e, "components": ["Frozen"]}) for e in (9, 2)]
    world.submit(*frozen, spawn(-1))
    world.run(2)
    assert world.get("state")["archetype_counts"] == {
        "Frozen,Position,Velocity": 2,
        "Position": 1,
        "Position,Velocity": 23,
    }
    everything = world.get("components")
    assert everything["columns"] == ["entity_id", "frozen", "position__x", "velocity__vx"]
    assert [row["entity_id"] for row in everything["rows"]] == list(range(1, 27))
    exported = world.raw("export", now="true", format="jsonl").splitlines()
    assert json.loads(exported[1]) == {"tick": 1} | everything["rows"][1]

    for query, ids in [
        ({"types": "Frozen,position"}, [2, 9]),
        ({"any": "Frozen,Name"}, [2, 9]),
        ({"without": "Velocity"}, [26]),
        ({"where": "position.x < 150", "without": "Frozen"}, [1, 26]),
        ({"types": "Frozen", "tick": "start"}, []),
    ]:
        assert [row["entity_id"] for row in world.get("components", **query)["rows"]] == ids
        assert world.get("count", **query)["count"] == len(ids)
    assert "Position" in world.get("count", types="Positoin", status=404)["detail"]

    for precision, code in (("f64", "d"), ("f32", "f")):
        body = world.raw("columns", columns="velocity.vx,Frozen,position__x", precision=precision)
        start = 4 + struct.unpack_from("<I", body)[0]
        header = json.loads(body[4:start])
        assert start % 8 == 0 and [c["type"] for c in header["columns"]][1:] == [precision] * 3
        ids, speeds, tags, xs = (
            array(kind, body[start + column["offset"] :])[: header["count"]]
            for kind, column in zip("d" + code * 3, header["columns"], strict=True)
        )
        assert sorted(zip(ids, xs, tags, map(math.isnan, speeds), strict=True)) == [
            (row["entity_id"], row["position__x"], "frozen" in row, "velocity__vx" not in row)
            for row in everything["rows"]
        ]


@pytest.mark.parametrize("history", ["durable", "none"])
def test_pages_show_one_tick_while_the_world_moves_on(server, history):
    world = World.create(server, params={"n": 25}, history=history)
    world.run(1)
    expected, page = world.get("components")["rows"], world.get("components", limit=10)
    rows, second = page["rows"], page["next"]
    while page["next"]:
        world.run(1)
        page = world.get("components", limit=10, cursor=page["next"])
        rows += page["rows"]
    assert rows == expected
    if history == "durable":
        assert world.get("components", cursor=second)["rows"] == expected[10:]
    else:
        world.get("components", cursor=second, status=409)


def test_metrics_and_rollouts(server):
    world = World.create(server)
    world.run(5)
    assert world.get("metrics", every=4)["rows"] == [
        {"tick": 0, "count": 3, "mean_x": 101},
        {"tick": 4, "count": 3, "mean_x": 105},
    ]
    table = world.raw("metrics", expr=["-max(position.x)", "mean_x"], to=0, format="csv")
    assert table == b"tick,'-max(position.x),mean_x\n0,-201,101\n"

    rollout = {"seeds": {"from": 7, "to": 8}, "num_steps": 2, "tick": 1, "params": {"dt": 2}}
    futures = world.post("rollout", rollout)
    assert futures["rows"][-1] == {"seed": 8, "tick": 3, "count": 3, "mean_x": 106}
    fork = world.fork("f", tick=1, seed=8, params={"dt": 2})
    profile = fork.run(2, profile=True)["profile"]
    assert fork.get()["hash"] == futures["episodes"][1]["hash"]
    assert [(p["name"], p["calls"]) for p in profile] == [("move", 2)]
    assert fork.get("processors")[0]["seconds"] == profile[0]["seconds"] > 0


def test_reads_see_whole_ticks_and_a_run_starves_nobody(server):
    world = World.create(server, params={"n": 10_000}, history="none")
    other = World.create(server, "other")
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(world.run, FOREVER, threads=2)
        world.await_progress()
        for _ in range(10):
            page = world.get("components", where="position.x % 250000 < 100", limit=5)
            assert len(page["rows"]) == 4
            for row in page["rows"]:
                assert row["position__x"] == 100 * (row["entity_id"] - 1) + page["tick"] + 1
        assert world.post("step", status=409)["code"] == "busy"
        assert other.run(3)["final_tick"] == 3
        assert world.post("import", b"position__x\n-1\n")["entity_count"] == 10_001
        [sent] = world.submit(spawn())
        wait_until(lambda: world.get(f"commands/{sent}")["status"] == "applied", "the spawn")
        assert world.get("run")["status"] == "running"
        assert world.post("stop")["stopped"]
    assert run.result()["status"] == "stopped"
    assert run.result()["final_tick"] == world.get()["tick"] == x_of(world)
    assert not world.post("stop")["stopped"]


def test_steps_sent_at_once_take_turns(server):
    world = World.create(server)
    with ThreadPoolExecutor(6) as pool:
        ticks = sorted(pool.map(lambda _: world.post("step")["final_tick"], range(30)))
    assert ticks == list(range(1, 31))


def test_removing_a_world_ends_its_run(server):
    world = World.create(server)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(world.run, FOREVER)
        world.await_progress()
        world.remove()
    assert run.result()["status"] == "stopped"


def test_events_come_one_a_tick(server):
    world = World.create(server)
    with begin_request(server, "GET", world.path("events")) as connection:
        lines = connection.makefile()
        events = (json.loads(line[5:]) for line in lines if line.startswith("data:"))
        assert next(events)["tick"] == -1
        world.submit(spawn(tick=1))
        world.run(3)
        seen = [next(events) for _ in range(3)]
    assert [(e["tick"], e["entity_count"], e["commands_applied"]) for e in seen] == [
        (0, 3, 0),
        (1, 4, 1),
        (2, 4, 0),
    ]


def test_slow_and_vanished_clients_hold_nothing_up(server):
    world = World.create(server, params={"n": 30_000}, history="memory")
    world.run(10)
    with (
        begin_request(server, "GET", world.path("events")),
        begin_request(server, "GET", world.path("export", format="jsonl")),
        begin_request(server, "POST", world.path("import"), length=1000),
    ):
        with begin_request(server, "POST", world.path("run"), {"num_steps": FOREVER}):
            world.await_progress()
        wait_until(lambda: world.get("run")["status"] == "stopped", "the run to miss its client")
        world.remove()
        server.stop()


def test_sigterm_ends_the_run_at_a_whole_tick_and_seals(tickwood, server):
    world = World.create(server)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(world.run, FOREVER)
        world.await_progress()
        server.process.send_signal(signal.SIGTERM)
    assert run.result()["status"] == "stopped"
    assert server.process.wait(PATIENCE) == 0
    assert not (tickwood.data / "server.json").exists()
    [table] = tickwood.data.glob("archetypes/*.lance")
    assert lance.dataset(table).count_rows() == 3 * (run.result()["final_tick"] + 1)


def test_every_json_spells_what_is_not_finite_alike(server):
    world = World.create(server, params={"n": 0})
    words = ["NaN", "Infinity", "-Infinity"]
    world.submit(*map(spawn, words))
    world.run(1)
    lines = world.raw("export", format="jsonl").splitlines()
    traces = [world.get(f"entities/{entity}/trace")["rows"][0] for entity in (1, 2, 3)]
    pages = world.get("components")["rows"]
    for rows in (pages, traces, world.get("export", format="json"), map(json.loads, lines)):
        assert [row["position__x"] for row in rows] == words
