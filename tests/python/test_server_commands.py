"""The broker: effects, order, batches, quotas, retries, and what survives a crash."""

import http.client
import itertools
import json
import random
import re
import resource
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from conftest import BUILD, Program, wait_until
from serving import FOREVER, MODEL, World, command, make_token, message, spawn

UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
MIDNIGHT = 1_800_057_600_000  # milliseconds


class Clocked(Program):
    """The server on a clock that the test sets."""

    def set_clock(self, milliseconds):
        self.write("clock.new", str(milliseconds)).replace(self.folder / "clock")


@pytest.fixture
def clocked(tmp_path):
    program = Clocked(BUILD / "tests/service/clocked_server", tmp_path)
    program.set_clock(MIDNIGHT - 90_000)
    with program.serve() as server:
        yield server
    program.close()


def crash(server):
    server.kill()
    server.start()


@pytest.mark.parametrize("history", ["durable", "memory"])
def test_commands_have_their_effects(server, history):
    world = World.create(server, history=history)
    heat = {"name": "heat", "priority": 5, "do": ["heat.degrees += dt"]}
    ids = world.submit(
        spawn(7),
        command("despawn", {"entity_id": 3}),
        command("despawn", {"entity_id": 999}),
        command("update", {"entity_id": 1, "components": [{"type": "Position", "x": -5}]}),
        command("define_component", {"name": "Heat", "fields": {"degrees": "f64"}}),
        command("remove_component", {"entity_id": 2, "component_types": ["Velocity"]}),
        command("remove_processor", {"name": "move"}),
        command("set_params", {"params": {"dt": 0.5}}),
    )
    world.submit(
        command("add_component", {"entity_id": 2, "components": [{"Heat": {"degrees": 20}}]}),
        command("add_processor", {"processor": heat}),
    )
    assert all(UUID7.fullmatch(id_) for id_ in ids)
    assert world.get(f"commands/{ids[0]}")["status"] == "pending"
    assert (world.pending(), world.get()["entity_count"]) == (10, 3)

    stepped = world.post("step")
    assert (stepped["commands_applied"], stepped["commands_failed"]) == (9, 1)
    born = world.get(f"commands/{ids[0]}")
    assert (born["status"], born["applied_tick"], born["actor"]) == ("applied", 0, "owner")
    assert world.components(born["result"]["entity_id"]) == {"Position": {"x": 7}}
    failed = world.get(f"commands/{ids[2]}")
    assert failed["status"] == "failed" and "999" in failed["error"]
    world.get("entities/3", status=404)
    assert world.components(1)["Position"] == {"x": -5}
    assert world.components(2) == {"Heat": {"degrees": 20.5}, "Position": {"x": 100}}
    assert [p["name"] for p in world.get("processors")] == ["heat"]
    assert [c["id"] for c in world.get("history")][:8] == ids
    assert world.pending() == 0 and world.post("replay")["ok"]


def test_order_is_by_tick_then_priority_then_arrival(server):
    world = World.create(server, params={"n": 0})
    world.run(2)
    dice = random.Random(1)
    sent = [(dice.randrange(5), dice.randrange(-2, 3), arrival) for arrival in range(120)]
    for part in (sent[:50], sent[50:]):
        world.submit(*(spawn(x, tick=tick, priority=priority) for tick, priority, x in part))
        crash(server)

    assert world.post("step")["commands_applied"] == sum(tick <= 2 for tick, *_ in sent)
    crash(server)
    world.run(2)
    arrivals = [row["position__x"] for row in world.get("components")["rows"]]
    assert arrivals == [arrival for *_, arrival in sorted(sent)]
    in_tick_3 = world.get("history", **{"from": 3, "to": 3})
    assert [c["tick"] for c in in_tick_3] == [3] * sum(tick == 3 for tick, *_ in sent)
    assert [c["payload"] for c in world.get("history", limit=1)] == [spawn(119)["payload"]]


def test_a_batch_is_queued_and_charged_whole_or_not_at_all(server):
    world = World.create(server)
    token = make_token(server, "ann", "player", daily_cost=45, commands_per_tick=4)
    ann = world.using(token)
    misspelt = command("spawn", {"components": [{"Position": {"z": 1}}]})
    for last, status, words in [
        ([misspelt], 400, "item 3"),
        ([command("spwan", {})], 400, 'did you mean "spawn"'),
        ([command("set_params", {"params": {}})], 403, "set_params"),
        ([spawn()] * 3, 429, "45 in cost"),
        ([message()] * 3, 429, "4 commands per world per tick"),
    ]:
        assert words in ann.submit(spawn(), spawn(), *last, status=status)["detail"]
        assert (world.pending(), world.get("history")) == (0, [])
        assert server.json("GET", "/me", token=token)["spent_today"] == 0
    assert len(ann.submit(*[spawn()] * 4)) == 4


def test_the_500th_command_is_taken_and_the_501st_is_not(server):
    world, other = World.create(server), World.create(server, "other")
    ann = world.using(make_token(server, "ann", "player"))
    ann.submit(*[message()] * 499)
    ann.post("commands", message())
    refusal = server.request("POST", ann.path("commands"), message(), ann.token)
    assert (refusal.status, refusal.headers["Retry-After"]) == (429, "1")

    world.using(make_token(server, "bob", "player")).submit(message())
    other.using(ann.token).submit(message())
    world.submit(*[message()] * 501)
    ann.submit(*[message(tick=1)] * 499)
    other.run(1)
    crash(server)
    ann.submit(message(), status=429)

    world.run(1)
    ann.submit(message(tick=0))
    ann.submit(message(tick=0), status=429)
    ann.submit(message(tick=2))


def test_the_budget_to_its_last_unit_and_past_midnight(clocked):
    world = World.create(clocked)
    token = make_token(clocked, "ann", "maintainer", "player", commands_per_tick=20_000)
    ann = world.using(token)
    ann.submit(*[spawn()] * 19_998)
    ann.post("import", b"position__x\n" + b"1\n" * 799)
    crash(clocked)
    assert clocked.json("GET", "/me", token=token)["spent_today"] == 199_997

    ann.submit(command("despawn", {"entity_id": 1}), status=429)
    ann.submit(message())
    refusal = clocked.request("POST", ann.path("commands"), message(), token)
    assert (refusal.status, refusal.headers["Retry-After"]) == (429, "90")
    clocked.program.set_clock(MIDNIGHT - 1)
    ann.submit(message(), status=429)

    clocked.program.set_clock(MIDNIGHT)
    ann.submit(message())
    crash(clocked)
    assert clocked.json("GET", "/me", token=token)["spent_today"] == 3


def test_tokens_and_keys_expire(clocked):
    world = World.create(clocked)
    ann = world.using(make_token(clocked, "ann", "viewer", expires_in=90))
    key = {"Idempotency-Key": "k"}
    first = world.post("commands", spawn(), headers=key)
    clocked.program.set_clock(MIDNIGHT - 1)
    ann.get()
    clocked.program.set_clock(MIDNIGHT)
    assert "expired" in ann.get(status=401)["detail"]
    assert world.post("commands", spawn(), headers=key) == first
    clocked.program.set_clock(MIDNIGHT + 86_400_000)
    assert world.post("commands", spawn(), headers=key) != first


def test_a_tokens_forks_go_when_it_expires(clocked):
    world = World.create(clocked, "w")
    for name, seconds in (("late", 91), ("early", 90)):
        token = make_token(clocked, name, "explorer", world="w", expires_in=seconds)
        world.using(token).post("fork", {"name": name})
    for time, left in ((-1, ["w", "late", "early"]), (0, ["w", "late"]), (1000, ["w"])):
        clocked.program.set_clock(MIDNIGHT + time)
        assert [each["name"] for each in clocked.json("GET", "/worlds")] == left


def test_clients_at_once_cannot_overspend(server):
    world = World.create(server)
    token = make_token(server, "ann", "player", daily_cost=300)
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(
            lambda _: server.request("POST", world.path("commands"), spawn(), token), range(60)
        )
        assert sorted(reply.status for reply in replies) == [200] * 30 + [429] * 30
    assert world.pending() == 30


def test_a_retry_with_its_key_does_nothing_twice(server):
    requests = [
        ("/worlds", {"name": "w", "model": MODEL}),
        ("/worlds/w/commands", spawn()),
        ("/worlds/w/commands/batch", {"commands": [spawn(), spawn()]}),
        ("/worlds/w/import", b"position__x\n1\n"),
        ("/worlds/w/step", None),
        ("/worlds/w/run", {"num_steps": 3}),
        ("/worlds/w/fork", {}),
    ]

    def send(path, body, status=200, **options):
        return server.json("POST", path, body, status, headers={"Idempotency-Key": path}, **options)

    first = [send(*request) for request in requests]
    new_token = "/tokens", {"name": "ann", "roles": ["player"]}
    token = send(*new_token)["token"]
    assert send(*new_token)["token"] == token
    crash(server)
    assert [send(*request) for request in requests] == first
    send(*new_token, status=409)
    assert [(w["tick"], w["entity_count"]) for w in server.json("GET", "/worlds")] == [(4, 7)] * 2

    assert send("/worlds/w/commands", spawn(1), status=409)["code"] == "mismatch"
    assert send("/worlds/w/import", b"position__x\n2\n", status=409)["code"] == "mismatch"
    own = [send("/worlds/w/commands", spawn(), token=token) for _ in range(2)]
    assert own[0] == own[1] != first[1]
    assert server.json("GET", "/me", token=token)["spent_today"] == 10
    for file in [server.log, *server.program.data.glob("*")]:
        assert not file.is_file() or token.encode() not in file.read_bytes()


def test_a_run_that_a_crash_cut_short_is_not_run_again(server):
    world, key = World.create(server), {"Idempotency-Key": "k"}
    world.post("run", {"until": "nonsense("}, 400, headers=key)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(world.post, "run", {"num_steps": FOREVER}, headers=key)
        world.await_progress()
        assert world.post("run", {"num_steps": FOREVER}, 409, headers=key)["code"] == "busy"
        crash(server)
    assert world.post("run", {"num_steps": FOREVER}, 409, headers=key)["code"] == "stopped"


def test_nothing_acknowledged_is_lost_or_doubled_by_kill_9_under_load(server):
    world = World.create(server, params={"n": 0})
    token = make_token(server, "ann", "player", commands_per_tick=10**6)
    numbers, acknowledged, ticks = itertools.count(step=3), {}, [0]

    def until_killed(work):
        with suppress(OSError, http.client.HTTPException):
            while True:
                work()

    def submit():
        first = next(numbers)
        ids = world.using(token).submit(*(spawn(first + i) for i in range(3)))
        acknowledged.update(zip(ids, itertools.count(first)))

    def step():
        ticks.append(world.run(2)["final_tick"])

    for round_ in range(1, 5):
        jobs = (submit, submit, submit, step)
        threads = [threading.Thread(target=until_killed, args=[job]) for job in jobs]
        for thread in threads:
            thread.start()
        wait_until(lambda n=round_: len(acknowledged) > 90 * n and len(ticks) > 5 * n, "load")
        server.kill()
        for thread in threads:
            thread.join()
        server.start()
        assert world.get()["tick"] >= ticks[-1]

    world.run(3)  # the last commands may be due after two ticks that the crash undid
    assert world.pending() == 0
    rows = world.get("components", limit=10_000)["rows"]
    values = {row["entity_id"]: row["position__x"] for row in rows}
    log = {c["id"]: c for c in world.get("history", limit=10_000)}
    assert len(set(values.values())) == len(values) == len(log) and len(log) % 3 == 0
    for id_, x in acknowledged.items():
        assert values[log[id_]["result"]["entity_id"]] == x
    assert server.json("GET", "/me", token=token)["spent_today"] == 10 * len(log)
    assert world.post("replay")["ok"] and server.json("POST", "/verify")["ok"]


def test_what_cannot_be_written_is_refused_and_costs_nothing(server):
    world = World.create(server)
    boss = world.using(make_token(server, "boss", "admin"))
    [waiting] = boss.submit(spawn(5))
    before = world.get()

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    for path, body in [
        ("/worlds", {"name": "new"}),
        ("/worlds/w/fork", {"name": "new"}),
        ("/worlds/w/commands", spawn()),
        ("/worlds/w/import", b"position__x\n1\n"),
        ("/tokens", {"name": "new", "roles": ["admin"]}),
    ]:
        assert server.request("POST", path, body, boss.token).status in (500, 507), path
    assert (server.json("GET", "/worlds"), world.pending()) == ([before], 1)
    assert server.request("POST", world.path("step")).status in (500, 507)

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    world.run(1)
    crash(server)
    assert [(t["name"], t["spent_today"]) for t in server.json("GET", "/tokens")] == [("boss", 10)]
    assert [(c["id"], c["status"]) for c in world.get("history")] == [(waiting, "applied")]
    assert world.get()["entity_count"] == 4 and world.post("replay")["ok"]


def test_a_world_that_is_gone_leaves_no_queue(server):
    for name, history in [("kept", "durable"), ("removed", "memory"), ("lost", "none")]:
        world = World.create(server, name, history=history)
        world.submit(spawn(), spawn(tick=9))
        world.run(1)
    assert World(server, "kept").post("fork", {"name": "f"})["commands_left_behind"] == 1
    assert World(server, "f").pending() == 0
    World(server, "kept").remove()
    World(server, "removed").remove()
    crash(server)
    assert World.create(server, "kept").get("history") == []
    audit = [(line["actor"], line["action"], line["name"]) for line in server.json("GET", "/audit")]
    assert audit[1:3] == [("owner", "fork_world", "f"), ("owner", "remove_world", "kept")]
    server.stop()
    [catalog] = server.program.data.glob("catalog*[!lm]")
    with closing(sqlite3.connect(catalog)) as db:
        rows = db.execute(
            "SELECT applied_tick, error FROM service_commands LEFT JOIN service_outcomes "
            "USING (number)"
        ).fetchall()
    assert rows == [(0, None), (None, "the world was removed")]


def test_trajectories_are_ingested_labelled_and_filtered(server):
    server.json("POST", "/worlds", {"name": "w"})
    world = World(server, "w")
    judge = world.using(make_token(server, "judge", "operator"))
    turns = [{"role": "user", "content": "hi", "tokens": 2}, {"role": "assistant", "tokens": 5}]
    lines = [json.dumps({"trajectory_id": f"run/{i}", "turns": turns}) for i in range(3)]
    assert "line 3," in judge.post("trajectories", f"{lines[0]}\n\n{{".encode(), 400)["detail"]
    assert len(judge.post("trajectories", "\r\n".join(lines).encode("utf-8-sig"))) == 3
    for i in range(2):
        label = {"technique": "rubric", "value": "fair", "score": 0.25 + i / 2}
        judge.post(f"trajectories/run%2F{i}/labels", label)
    judge.post("trajectories/run%2F0/labels", label | {"score": 2}, 400)
    world.post("step")

    def listed(**query):
        return [found["trajectory_id"] for found in world.get("trajectories", **query)]

    assert listed() == ["run/0", "run/1", "run/2"]
    assert listed(technique="rubric", min_score=0.5) == ["run/1"]
    assert listed(after=1, limit=1) == ["run/1"]
    one = world.get("trajectories/run%2F0")
    assert (one["total_tokens"], len(one["turns"])) == (7, 2)
    assert one["labels"][0]["labelled_by"] == "judge"


def test_a_player_cannot_jam_the_queue_with_commands_for_later(tickwood):
    with tickwood.serve("--max-waiting", 40, "--max-memory", 32 << 20) as server:
        world, other = World.create(server), World.create(server, "other")
        token = make_token(server, "ann", "player")
        player = world.using(token)
        sent = player.submit(*[spawn(i, tick=FOREVER + i, priority=-i) for i in range(36)])
        assert "next tick" in player.submit(spawn(tick=FOREVER), status=429)["detail"]
        assert [
            (c["id"], c["tick"], c["priority"], c["actor"], c["payload"])
            for c in world.get("history")
        ] == [(sent[i], FOREVER + i, -i, "ann", spawn(i)["payload"]) for i in range(36)]
        player.submit(*[spawn()] * 4)
        assert world.run(1)["commands_applied"] == 4

        large = command("message", {"content": "x" * 1_500_000})
        player = other.using(token)
        player.submit(large | {"tick": FOREVER})
        assert str(2 << 20) in player.submit(large | {"tick": FOREVER}, status=429)["detail"]
        for _ in range(2):
            player.submit(large)
            assert str(4 << 20) in player.submit(large, status=429)["detail"]
            assert other.run(1)["commands_applied"] == 1


def test_each_command_of_a_large_batch_gets_its_own_outcome(server):
    world = World.create(server)
    missing = command("despawn", {"entity_id": 9999})
    sent = world.submit(*[missing if i % 3 == 2 else spawn() for i in range(291)])
    world.run(1)
    history = world.get("history", limit=1000)
    assert [(c["id"], c["applied_tick"]) for c in history] == [(each, 0) for each in sent]
    assert [c["status"] for c in history] == ["applied", "applied", "failed"] * 97
    assert [c["result"]["entity_id"] for c in history if c["result"]] == list(range(4, 198))
