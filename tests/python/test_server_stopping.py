"""Stopping what takes too long, and withdrawing commands."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE, wait_until
from serving import World, begin_request, command, make_token, message, spawn, under_way

# Each count looks at every pair of 8,000 entities, so these take far longer than a test waits.
SLOW = " + ".join(f"count(chance(0.5) within {1000 + i})" for i in range(200))
CROWDED = {
    "components": {"Position": {"x": "f64", "y": "f64"}, "Mark": {"seen": "f64"}},
    "space": {"x": "position.x", "y": "position.y"},
    "spawn": [{"count": 8000, "with": ["Position", "Mark"], "do": "position.x = random()"}],
    "processors": [
        {"name": "first", "do": "mark.seen += 1"},
        {"name": "slow", "do": f"mark.seen += {SLOW}"},
    ],
}
READS = {
    "count": {"where": f"{SLOW} > position.x"},
    "export": {"where": f"{SLOW} > position.x", "now": "true"},
    "metrics": {"expr": f"sum(position.x + {SLOW})"},
}


@pytest.fixture
def pool():
    with ThreadPoolExecutor(1) as executor:
        yield executor


def crowded(server, **more):
    return World.create(server, model=CROWDED, **more)


def explorer_in(server, world):
    return world.using(make_token(server, "agent", "explorer", world=world.name))


@pytest.mark.parametrize("history", ["durable", "memory", "none"])
def test_stop_undoes_the_tick_in_progress(server, pool, history):
    world = crowded(server, history=history)
    world.submit(spawn(5))
    before = world.get()
    run = under_way(server, lambda: pool.submit(world.run, 3, threads=2))
    assert world.get("count")["count"] == 8000
    assert world.post("stop")["stopped"]
    assert (run.result()["status"], run.result()["ticks_completed"]) == ("stopped", 0)
    assert (world.get(), world.pending()) == (before, 1)

    world.submit(command("remove_processor", {"name": "slow"}))
    assert world.post("step")["commands_applied"] == 2
    assert world.components(1)["Mark"]["seen"] == 1


def test_revoking_and_removing_do_not_wait_for_a_tick(server, pool):
    world = crowded(server)
    fork = explorer_in(server, world).fork("mine")
    run = under_way(server, lambda: pool.submit(fork.run, 1))
    server.json("DELETE", "/tokens/agent")
    assert run.result()["status"] == "stopped"
    under_way(server, lambda: world.run(1, background=True))
    world.remove()
    assert server.json("GET", "/worlds") == []


def test_shutting_down_undoes_the_tick_in_progress(server, pool):
    world = crowded(server)
    world.submit(spawn(5))
    before = world.get()
    run = under_way(server, lambda: pool.submit(world.run, 1))
    server.process.send_signal(signal.SIGTERM)
    assert run.result()["status"] == "stopped"
    assert server.process.wait(PATIENCE) == 0
    server.start()
    assert (world.get(), world.pending()) == (before, 1)


def test_work_ends_when_its_client_goes_away(server):
    world = crowded(server)
    under_way(server, lambda: begin_request(server, "POST", world.path("step"))).close()
    wait_until(lambda: world.get("run")["status"] == "stopped", "the tick to miss its client")
    path = world.path("count", **READS["count"])
    under_way(server, lambda: begin_request(server, "GET", path)).close()
    wait_until(lambda: "/count 409" in server.log.read_text(), "the query to miss its client")
    assert world.get()["tick"] == 0


def test_stop_all_ends_queries_reports_and_rollouts(tickwood, server, pool):
    world = crowded(server)
    works = [lambda route=route: world.get(route, 409, **READS[route]) for route in READS]
    works.append(lambda: world.post("rollout", {"seeds": [1, 2], "num_steps": 1}, 409))
    for work in works:
        reply = under_way(server, lambda work=work: pool.submit(work))
        assert not world.post("stop")["stopped"] and not reply.done()
        tickwood("stop", "w", "--all")
        assert reply.result()["code"] == "stopped"
    assert world.get("count", where="position.x >= 0")["count"] == 8000


def test_stop_all_spares_commands_on_their_way_in(server, pool):
    world = World.create(server, params={"n": 1})
    batch = [spawn(x) for x in range(2000)]
    sent = pool.submit(lambda: [world.submit(*batch) for _ in range(3)])
    while not sent.done():
        world.post("stop", {"all": True})
    assert sum(map(len, sent.result())) == world.pending() == 6000


def test_a_confined_token_has_a_time_limit(tickwood):
    with tickwood.serve("--max-confined-time", "1s") as server, ThreadPoolExecutor(4) as pool:
        world = explorer_in(server, crowded(server))
        fork = world.fork("mine")
        before = fork.get()
        replies = [pool.submit(world.get, route, 400, **READS[route]) for route in READS]
        replies.append(pool.submit(fork.run, 5, 400))
        for reply in replies:
            assert reply.result()["code"] == "limit" and "may take 1 s" in reply.result()["detail"]
        assert fork.get() == before


@pytest.mark.parametrize("history", ["durable", "memory"])
def test_a_command_that_fails_its_tick_can_be_withdrawn(server, history):
    heap = CROWDED | {"spawn": [{"count": 66_000, "with": ["Position", "Mark"]}], "processors": []}
    world = World.create(server, model=heap, history=history)
    greedy = {"name": "greedy", "do": "mark.seen = count(within 1)"}
    first, bad, _ = world.submit(
        spawn(1), command("add_processor", {"processor": greedy}), spawn(2)
    )
    for _ in range(2):
        assert "processor greedy" in world.post("step", status=409)["detail"]
    assert world.withdraw(bad)["status"] == "withdrawn"
    assert world.withdraw(bad) == world.get(f"commands/{bad}")
    assert world.post("step")["commands_applied"] == 2
    assert [c["status"] for c in world.get("history")] == ["applied", "withdrawn", "applied"]
    assert "has had its tick" in world.withdraw(first, 409)["detail"]
    assert world.post("replay")["ok"]
    lines = [line for line in server.json("GET", "/audit") if line["action"] == "withdraw_command"]
    assert [(line["actor"], line["name"]) for line in lines] == [("owner", bad)]


def test_the_rest_keep_their_order_and_a_restart_keeps_the_withdrawals(server):
    world = World.create(server, params={"n": 0})
    priorities = [(i * 37) % 41 for i in range(41)]
    spawns = [spawn(p, priority=p) for p in priorities]
    by_priority = dict(zip(priorities, world.submit(*spawns), strict=True))
    twin = World.create(server, "twin", params={"n": 0})
    twins = dict(zip(priorities, twin.submit(*spawns), strict=True))
    for priority in priorities[::2]:
        twin.withdraw(twins[priority])
    twin.run(1)

    for priority in priorities[::4]:
        world.withdraw(by_priority[priority])
    server.kill()
    server.start()
    for priority in priorities[2::4]:  # now from a world that is not loaded
        world.withdraw(by_priority[priority])
    assert world.pending() == 20
    world.run(1)
    for each in (world, twin):
        assert [row["position__x"] for row in each.get("components")["rows"]] == sorted(
            priorities[1::2]
        )
    assert world.post("replay")["ok"]


def test_only_its_sender_or_whoever_steps_the_world_may_withdraw_a_command(tickwood, server):
    world = World.create(server)
    ann = world.using(make_token(server, "ann", "player", commands_per_tick=1))
    bob = world.using(make_token(server, "bob", "player"))
    eve = world.using(make_token(server, "eve", "player", "viewer"))
    [hers] = ann.submit(message())
    bob.withdraw(hers, 404)
    eve.withdraw(hers, 403)
    ann.submit(message(), status=429)
    ann.withdraw(hers)
    [next_] = ann.submit(message())
    assert tickwood.json("withdraw", "w", next_)["status"] == "withdrawn"
    assert world.pending() == 0
    assert server.json("GET", "/me", token=ann.token)["spent_today"] == 6


def test_a_withdrawn_definition_is_forgotten(server):
    world = World.create(server)
    [definition] = world.submit(command("define_component", {"name": "Mass", "fields": {}}))
    world.withdraw(definition)
    world.submit(command("spawn", {"components": ["Mass"]}), status=400)
