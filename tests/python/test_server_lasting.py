"""A server under pressure: short of memory, short of disk, and killed."""

import json
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import wait_until
from serving import FOREVER, World, begin_request, command, make_token, spawn

CROWD = {"n": 20_000}  # about a megabyte


def gauge(server, name):
    text = server.request("GET", "/metrics").body.decode()
    return int(re.search(rf"^tickwood_{name} (\d+)$", text, re.M)[1])


def fill_memory(server):
    """Makes worlds that cannot be unloaded, until not even a small one fits."""
    made = []
    for entities in (100_000, 10_000, 1000):
        body = {"model": "drift", "params": {"n": entities}, "history": "none"}
        while (reply := server.request("POST", "/worlds", body)).status == 200:
            made.append(World(server, reply.json()["world_id"]))
        assert reply.status == 507
    return made


def unload_all(server):
    body = {"model": "drift", "params": {"n": 10**7}}
    server.json("POST", "/worlds", body, status=507)
    assert gauge(server, "worlds_loaded") == 0


def long_name(letter):
    return command("spawn", {"components": [{"Name": {"text": letter * 200_000}}]})


@pytest.mark.parametrize("history", ["durable", "memory"])
def test_a_shortage_of_memory_fails_the_tick_and_no_command(tickwood, history):
    with tickwood.serve("--max-memory", "32M") as server:
        world = World.create(server, history=history)
        ids = world.submit(*map(long_name, "abcdefghijklmnopqrst"))
        before = world.get()
        fillers = fill_memory(server)
        assert world.post("step", status=507)["code"] == "no_memory"
        assert (world.get(), world.pending()) == (before, 20)
        assert [(c["id"], c["status"]) for c in world.get("history")] == [
            (id_, "pending") for id_ in ids
        ]
        for filler in fillers:
            filler.remove()
        assert world.post("step")["commands_applied"] == 20
        assert world.get()["entity_count"] == 23 and world.post("replay")["ok"]


def test_more_stored_worlds_than_fit_are_all_served(tickwood):
    with tickwood.serve("--max-memory", "8M") as server:
        worlds = [World.create(server, f"w{i}", params=CROWD) for i in range(16)]
        twin = World.create(server, "twin", params=CROWD, history="none")
        twin.submit(spawn(7))
        twin.run(1)

        def use(world):
            assert world.get("count")["count"] == CROWD["n"]
            world.submit(spawn(7))
            assert world.post("step")["commands_applied"] == 1
            assert world.get("count", tick="start")["count"] == CROWD["n"]

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(use, worlds))
        assert gauge(server, "worlds_loaded") < 8
        assert {world.get("state")["hash"] for world in worlds} == {twin.get()["hash"]}


def test_forks_give_back_their_share_of_a_familys_memory(tickwood):
    with tickwood.serve("--max-memory", "8M") as server:
        root = World.create(server, params=CROWD)
        forks = [root.fork(f"f{i}", params={"dt": i}) for i in range(24)]
        for fork in forks:
            fork.run(1)
        assert [fork.components(1)["Position"]["x"] for fork in forks] == list(range(24))


def test_a_world_comes_back_as_it_left(tickwood):
    with tickwood.serve("--max-memory", "8M") as server:
        world = World.create(server, seed=5, record_every=3, backend="iceberg")
        player = world.using(make_token(server, "ann", "player", commands_per_tick=1))
        world.run(4, profile=True)
        world.post("import", b"position__x\n1\n")
        world.submit(command("define_component", {"name": "Mass", "fields": {"kg": "f64"}}))
        player.submit(spawn(9))
        page = world.get("components", limit=2)
        routes = ("", "state", "model", "processors", "run", "history", "commands/pending")
        before = [world.get(route) for route in routes]

        with begin_request(server, "GET", world.path("events")) as connection:
            lines = (line for line in connection.makefile("rb") if line.startswith(b"data:"))
            assert json.loads(next(lines)[5:])["tick"] == 3
            for route, reply in zip(routes, before, strict=True):
                unload_all(server)
                assert world.get(route) == reply
            unload_all(server)
            rest = world.get("components", limit=2, cursor=page["next"])
            assert [row["entity_id"] for row in rest["rows"]] == [3, 4]
            unload_all(server)
            player.submit(spawn(9), status=429)
            unload_all(server)
            world.submit(command("spawn", {"components": [{"Mass": {"kg": 2}}]}))
            unload_all(server)
            assert world.post("step")["commands_applied"] == 3
            event = json.loads(next(lines)[5:])
            assert (event["tick"], event["entity_count"], event["commands_applied"]) == (4, 6, 3)
        assert world.post("replay")["ok"]


@pytest.mark.optimised
def test_many_small_worlds_take_no_threads_or_descriptors(server):
    def handles():
        return [
            len(list(Path(f"/proc/{server.process.pid}/{x}").iterdir())) for x in ("task", "fd")
        ]

    root = World.create(server)
    root.run(1)
    for _ in range(1100):
        root.post("fork")
    assert (gauge(server, "worlds"), gauge(server, "worlds_loaded")) == (1101, 1024)
    wait_until(lambda: max(handles()) < 40, "the last connections to close")


def limit_files(server, size):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("history", ["memory", "none"])
def test_a_tick_whose_outcomes_cannot_be_logged_is_undone(server, history):
    world = World.create(server, history=history)
    world.submit(spawn(5))
    before = world.get()
    limit_files(server, 0)
    assert world.post("step", status=507)["code"] == "disk_full"
    assert (world.get(), world.pending()) == (before, 1)
    limit_files(server, resource.RLIM_INFINITY)
    assert world.post("step")["commands_applied"] == 1
    assert [c["status"] for c in world.get("history")] == ["applied"]


def test_a_full_disk_gives_the_true_count_of_kept_ticks(server):
    world = World.create(server, params={"n": 300})
    other = World.create(server, "other", history="memory")
    limit_files(server, 16 << 20)
    refusal = world.run(FOREVER, status=507)
    kept = int(re.search(r"the disk has (\d+) of them", refusal["detail"])[1])
    run = world.get("run")
    assert run["durable_tick"] == world.get()["durable_tick"] == kept - 1
    assert kept < run["ticks_completed"]
    assert world.post("fork", {"name": "late"}, status=507)["code"] == "disk_full"
    assert other.run(3)["status"] == "completed"
    durable = world.get()["durable_tick"]  # the fork's retry may have written more
    server.kill()
    server.start()
    assert world.get()["last_tick"] == durable >= kept - 1


def test_the_tick_that_a_reply_calls_durable_outlives_a_kill(server):
    world = World.create(server)
    assert world.get()["durable_tick"] == -1
    assert world.run(3)["durable_tick"] == 2
    assert World.create(server, "brief", history="memory").run(1)["durable_tick"] is None

    world.run(FOREVER, background=True)
    wait_until(lambda: world.get("run")["durable_tick"] > 2, "the run to become durable")
    seen = [world.get("state") for _ in range(20)]
    server.kill()
    server.start()
    assert world.get()["last_tick"] >= max(state["durable_tick"] for state in seen)


def test_a_world_that_cannot_be_written_stops_no_other(tickwood):
    with tickwood.serve("--max-memory", "16M") as server:
        blocked = tickwood.data / "blocked"
        blocked.write_text("a file, where the tables' folder should go")
        sick = World.create(server, "sick", params=CROWD, namespace="blocked")
        well = World.create(server, "well", params=CROWD)
        sick.submit(spawn(5))
        assert "ran 1 tick and the disk has 0" in sick.post("step", status=500)["detail"]
        for tick in range(2):
            server.json("POST", "/worlds", {"model": "drift", "params": {"n": 10**7}}, 507)
            assert gauge(server, "worlds_loaded") == 1  # the store lacks the tick that sick has
            assert well.post("step")["durable_tick"] == tick
        assert well.fork("twin").post("step")["durable_tick"] == 2
        assert (sick.get("count")["count"], sick.get()["durable_tick"]) == (CROWD["n"] + 1, -1)

        blocked.unlink()
        assert sick.post("step")["durable_tick"] == 1
        assert [(c["status"], c["applied_tick"]) for c in sick.get("history")] == [("applied", 0)]


@pytest.mark.parametrize("padding", [0, 40], ids=["in memory", "spooled"])
def test_idle_worlds_make_way_for_an_import(tickwood, padding):
    with tickwood.serve("--max-memory", "16M") as server:
        world = World.create(server, params={"n": 0})
        World.create(server, "idle", params={"n": 300_000})
        rows = b"position__x,velocity__vx\n" + b"1.%s0,2\n" % (b"0" * padding) * 150_000
        for _ in range(2):
            reply = world.post("import", rows, headers={"Idempotency-Key": "once"})
            assert reply["entity_count"] == 150_000
        assert gauge(server, "worlds_loaded") == 1


def test_an_explorers_forks_push_no_idle_world_out(tickwood):
    with tickwood.serve("--max-memory", "16M") as server:
        world = World.create(server, params=CROWD)
        for i in range(12):
            World.create(server, f"w{i}")
        token = make_token(server, "agent", "explorer", world="w")
        for seed in range(100):
            fork = server.request("POST", world.path("fork"), {"name": f"f{seed}"}, token)
            step = server.request("POST", f"/worlds/f{seed}/step", None, token)
            if 507 in (fork.status, step.status):
                break
        refusal = (fork if fork.status == 507 else step).json()["detail"]
        assert f"confined tokens get none past {12 << 20}" in refusal
        assert gauge(server, "memory_bytes") > 8 << 20
        assert gauge(server, "worlds_loaded") == gauge(server, "worlds")
