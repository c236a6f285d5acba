"""Each role against each route and each command, and what an explorer can and cannot do."""

import re
from contextlib import ExitStack

import pytest
from conftest import ROOT, wait_until
from serving import FOREVER, World, begin_request, command, make_token, message, spawn

ROLES = ["viewer", "player", "coder", "operator", "maintainer", "explorer", "admin"]
EVERYONE = set(ROLES)
PUBLIC = EVERYONE | {None}
READERS = {"viewer", "explorer", "admin"}
ADMIN = {"admin"}
W = "/worlds/{world}"
MESSAGE = b'{"type": "message", "payload": {"content": "hi"}}'
TURNS = b'{"trajectory_id": "ROLE", "turns": [{"role": "user", "content": "hi"}]}'

# Method, path as in /openapi.json, who may, and a body in which ROLE stands for the role.
ROUTES = [
    ("GET", "/", PUBLIC),
    ("GET", "/healthz", PUBLIC),
    ("GET", "/openapi.json", PUBLIC),
    ("GET", "/ui/", PUBLIC),
    ("GET", "/ui/{file}", PUBLIC),
    ("GET", "/me", EVERYONE),
    ("GET", "/metrics", {"viewer", "admin"}),
    ("GET", "/status", READERS),
    ("GET", "/models", READERS),
    ("GET", "/worlds", READERS),
    ("POST", "/worlds", ADMIN),
    ("POST", "/unpack", ADMIN, (ROOT / "tests/store/fixtures/v1.twpack").read_bytes()),
    ("POST", "/flush", ADMIN),
    ("POST", "/verify", ADMIN),
    ("GET", "/space", {"viewer", "admin"}),
    ("POST", "/gc", ADMIN),
    ("GET", "/buckets", ADMIN),
    ("POST", "/publish", ADMIN, b'{"url": "s3://runs"}'),
    ("POST", "/published-worlds", ADMIN, b'{"url": "s3://runs"}'),
    ("POST", "/fetch", ADMIN, b'{"url": "s3://runs", "world": "w", "name": "fetched"}'),
    ("GET", "/sql-views", ADMIN),
    ("GET", "/audit", ADMIN),
    ("GET", "/tokens", ADMIN),
    ("POST", "/tokens", ADMIN, b'{"name": "spare", "roles": ["viewer"]}'),
    ("DELETE", "/tokens/{name}", ADMIN),
    *[
        ("GET", W + route, READERS)
        for route in (
            *("", "/model", "/processors", "/run", "/events", "/state", "/components", "/count"),
            *("/columns", "/entities/{entity}", "/entities/{entity}/trace", "/metrics", "/export"),
            *("/diff/{other}", "/commands", "/history", "/commands/pending", "/commands/{command}"),
            *("/trajectories", "/trajectories/{trajectory}", "/pack", "/ticks"),
        )
    ],
    ("POST", W + "/replay", READERS),
    ("POST", W + "/fork", {"explorer", "admin"}),
    ("POST", W + "/step", ADMIN),
    ("POST", W + "/run", ADMIN),
    ("POST", W + "/stop", ADMIN),
    ("POST", W + "/thin", ADMIN, b'{"before": 0}'),
    ("POST", W + "/rollout", ADMIN, b'{"seeds": [1], "num_steps": 1}'),
    ("POST", W + "/commands", {"player", "admin"}, MESSAGE),
    ("POST", W + "/commands/batch", {"player", "admin"}, b'{"commands": [%s]}' % MESSAGE),
    ("POST", W + "/import", {"maintainer", "admin"}, b"position__x\n1\n"),
    ("POST", W + "/import/columns", {"maintainer", "admin"}, b"position__x\n1\n"),
    ("POST", W + "/trajectories", {"operator", "admin"}, TURNS),
    (
        "POST",
        W + "/trajectories/{trajectory}/labels",
        {"operator", "admin"},
        b'{"technique": "ROLE", "value": "good"}',
    ),
    ("DELETE", W + "/commands/{command}", ADMIN),
    ("DELETE", W, ADMIN),
]

# Type, payload, cost, and the roles besides admin.
COMMANDS = [
    ("spawn", {"components": []}, 10, {"player", "maintainer"}),
    ("despawn", {"entity_id": 1}, 5, {"player", "maintainer"}),
    ("update", {"entity_id": 1, "components": []}, 8, {"player", "coder", "maintainer"}),
    ("add_component", {"entity_id": 1, "components": []}, 8, {"coder", "maintainer"}),
    ("remove_component", {"entity_id": 1, "component_types": []}, 5, {"coder", "maintainer"}),
    ("define_component", {"name": "Mass", "fields": {"kg": "f64"}}, 15, {"coder", "maintainer"}),
    ("add_processor", {"processor": {"name": "p", "do": ["despawn"]}}, 15, {"maintainer"}),
    ("remove_processor", {"name": "movement"}, 5, {"maintainer"}),
    ("set_params", {"params": {"dt": 1}}, 8, {"maintainer"}),
    ("message", {"content": "hello"}, 3, {"player"}),
    ("custom", {"action": "fire"}, 10, {"player"}),
    ("ingest_trajectory", {"trajectory_id": "t", "turns": []}, 10, {"operator"}),
    ("label_trajectory", {"trajectory_id": "t", "technique": "a", "value": "b"}, 8, {"operator"}),
]


def token_for_each_role(server):
    confinement = {"explorer": {"world": "w"}}
    return {role: make_token(server, role, role, **confinement.get(role, {})) for role in ROLES}


def status_of(server, method, path, body, token):
    if token and path.endswith("/events"):
        with begin_request(server, method, path, token=token) as connection:
            return int(connection.makefile().readline().split()[1])
    return server.request(method, path, body, token).status


def test_each_role_against_each_route(s3, server):
    world = World.create(server)
    world.post("trajectories", TURNS)
    world.run(2)
    [owners_command] = world.submit(message(tick=1000))
    tokens = token_for_each_role(server)
    names = {"world": "w", "other": "w", "entity": 1, "file": "index.html", "name": "spare"}
    names |= {"command": owners_command, "trajectory": "ROLE"}

    paths = server.json("GET", "/openapi.json")["paths"]
    described = {(method.upper(), path) for path in paths for method in paths[path]}
    assert {route[:2] for route in ROUTES} == described

    for method, pattern, allowed, *body in ROUTES:
        done = server.request("GET", "/ui/").status if pattern.startswith("/ui/") else 200
        for role in [None, *ROLES]:
            # Only a command's sender and those who read can tell that it exists.
            refused = 404 if pattern.endswith("{command}") and role not in READERS else 403
            sent = body[0].replace(b"ROLE", str(role).encode()) if body else None
            status = status_of(server, method, pattern.format(**names), sent, tokens.get(role))
            expected = done if role in allowed else refused if role else 401
            assert status == expected, (role, method, pattern)


def test_the_reference_lists_each_route(server):
    page = (ROOT / "docs/rest.md").read_text()
    for path in server.json("GET", "/openapi.json")["paths"]:
        assert re.search("`" + re.sub(r"\{\w+\}", "[A-Z2]+", path) + "`", page), path


def test_each_role_against_each_command(server):
    server.json("POST", "/worlds", {"name": "w", "model": "arena"})
    page = (ROOT / "docs/roles.md").read_text()
    for role, token in token_for_each_role(server).items():
        world, spent = World(server, "w", token), 0
        for kind, payload, cost, roles in COMMANDS:
            assert re.search(rf"\| `{kind}` \| {cost} \|", page)
            may = role in roles | ADMIN
            reply = world.post("commands", command(kind, payload), 200 if may else 403)
            if may:
                spent += cost
                assert world.get(f"commands/{reply['id']}")["actor"] == role
            assert server.json("GET", "/me", token=token)["spent_today"] == spent


def test_roles_add_up_and_a_name_does_not_inherit(server):
    world = World.create(server)
    both = world.using(make_token(server, "ann", "viewer", "player"))
    [sent] = both.submit(spawn())
    assert both.pending() == 1
    server.json("DELETE", "/tokens/ann")
    both.get(status=401)
    world.using(make_token(server, "ann", "player")).get(f"commands/{sent}", status=404)
    assert world.run(1)["commands_applied"] == 1


def test_a_confined_admin_stays_in_its_world(server):
    world, other = World.create(server), World.create(server, "other")
    token = make_token(server, "boss", "admin", world="w")
    assert world.using(token).run(2)["final_tick"] == 2
    assert [w["name"] for w in server.json("GET", "/status", token=token)["worlds"]] == ["w"]
    other.using(token).get(status=403)
    other.using(token).submit(spawn(), status=403)
    world.using(token).get("diff/other", status=403)
    for method, path, allowed, *_ in ROUTES:
        if "{world}" not in path and "explorer" not in allowed:
            server.json(method, path.format(name="boss"), status=403, token=token)
    world.using(token).post("rollout", {"seeds": [1, 2], "num_steps": 5})
    me = server.json("GET", "/me", token=token)
    assert (me["spent_today"], me["entity_ticks_today"]) == (200, 3 * (2 + 10))


@pytest.fixture
def main(server):
    world = World.create(server, "main")
    world.run(5)
    return world


def explorer(main, name="agent", **limits):
    return main.using(make_token(main.server, name, "explorer", world="main", **limits))


def test_an_explorer_plays_out_counterfactuals(server, main):
    before = main.get(), main.get("history"), main.get("model")
    agent = explorer(main)

    same, fast = agent.fork("same", tick=1), agent.fork("fast", tick=1, params={"dt": 10})
    assert same.get()["history"] == "memory"
    same.run(3)
    assert same.get()["hash"] == main.get()["hash"]
    fast.submit(spawn(7), command("despawn", {"entity_id": 2}), message())
    fast.post("import", b"position__x\n-1\n")
    assert fast.run(100, until="max(position.x) > 240")["ticks_completed"] == 4
    assert fast.components(1)["Position"] == {"x": 42}
    assert fast.components(1, tick=0)["Position"] == {"x": 1}
    assert agent.get("diff/fast")["difference"]["tick"] == 1
    assert fast.post("replay")["ok"]

    deeper = fast.fork("deeper", tick=3)
    fast.remove()
    assert deeper.components(1, tick=2)["Position"] == {"x": 12}
    deeper.post("fork", {"history": "durable"}, status=403)
    deeper.post("rollout", {"seeds": [1], "num_steps": 1}, status=403)
    assert (main.get(), main.get("history"), main.get("model")) == before

    rival = explorer(main, "rival")
    assert [w["name"] for w in server.json("GET", "/worlds", token=rival.token)] == ["main"]
    deeper.using(rival.token).get(status=403)
    deeper.using(rival.token).remove(status=403)

    kept = World(server, "deeper").fork("kept", history="durable")
    deeper.run(FOREVER, background=True)
    server.json("DELETE", "/tokens/agent")
    assert [w["name"] for w in server.json("GET", "/worlds")] == ["main", "kept"]
    assert kept.run(1)["final_tick"] == 5


def test_an_explorer_has_limits_and_the_main_world_runs_on(server, main):
    main.run(FOREVER, background=True)
    agent = explorer(main, max_forks=2, max_memory=16 << 20, daily_entity_ticks=30)
    first, second = agent.fork("first"), agent.fork("second")
    assert "2 forks" in agent.post("fork", status=429)["detail"]
    second.remove()
    agent.fork("third")

    assert "30 entity ticks" in first.run(FOREVER, status=429)["detail"]
    assert first.get("run")["ticks_completed"] == 10
    rows = b"position__x,velocity__vx\n" + b"1,1\n" * 1_000_000
    assert str(16 << 20) in first.post("import", rows, status=507)["detail"]
    assert first.get()["entity_count"] == 3
    first.submit(command("message", {"content": "x" * 20_000}), status=400)
    first.post("commands", b" " * (2 << 20), status=413)
    main.await_progress()
    assert main.get("run")["status"] == "running"


def test_an_explorer_cannot_take_all_the_threads(server, main):
    agent = explorer(main)
    forks = [agent.fork(f"f{i}") for i in range(9)]
    for fork in forks[:8]:
        fork.run(FOREVER, background=True, threads=256)
    forks[8].run(1, status=429)
    assert main.run(3)["ticks_completed"] == 3
    assert forks[0].post("stop")["stopped"]
    wait_until(lambda: server.request("GET", "/me", token=agent.token).status == 200, "room")
    forks[8].run(1)


def test_an_explorer_cannot_take_the_memory_that_the_main_world_needs(tickwood):
    with tickwood.serve("--max-memory", 48 << 20) as server:
        main = World.create(server, "main", params={"n": 50_000})
        main.run(2)
        agent = explorer(main, max_memory=1 << 30, max_forks=1000)

        def is_done(path, body):
            status = server.request("POST", path, body, agent.token).status
            assert status in (200, 507)
            return status == 200

        forks = 0
        while is_done("/worlds/main/fork", {"name": f"f{forks}"}) and is_done(
            f"/worlds/f{forks}/step", None
        ):
            forks += 1
        assert forks > 5
        assert "to spare" in agent.get("state", tick=0, status=507)["detail"]
        assert main.run(2)["ticks_completed"] == 2
        assert main.get("state", tick=0)["entity_count"] == 50_000


def test_an_explorer_cannot_take_all_the_connections(server, main):
    agent = explorer(main)
    agent.fork("mine")

    def status():
        return server.request("GET", "/me", token=agent.token).status

    with ExitStack() as unfinished:

        def is_refused_after_one_more():
            unfinished.enter_context(
                begin_request(server, "POST", "/worlds/mine/import", token=agent.token, length=9)
            )
            return status() == 429

        assert any(is_refused_after_one_more() for _ in range(100))
        assert "16 connections" in agent.get(status=429)["detail"]
        assert main.run(1)["ticks_completed"] == 1
    wait_until(lambda: status() == 200, "room")


def test_an_explorers_reads_leave_the_main_world_its_memory(tickwood):
    with tickwood.serve("--max-memory", 48 << 20) as server:
        main = World.create(server, "main", params={"n": 50_000}, history="none")
        limit = server.json("GET", "/status")["memory_limit"]
        agent = explorer(main)
        main.run(1)
        before = server.json("GET", "/status")["memory_used"]
        kept = agent.get("components", limit=1)["next"]
        # The matches, and room for a copy of the two columns that the cursor holds on to.
        assert server.json("GET", "/status")["memory_used"] - before >= 50_000 * (8 + 16)
        main.run(1)
        assert agent.get("components", limit=1, cursor=kept)["tick"] == 0

        count = 0
        while server.json("GET", "/status")["memory_used"] < limit * 3 // 4:
            count += 1
            World.create(server, f"ballast{count}", params={"n": 50_000}, history="none")
        assert agent.get("count")["count"] == 50_000
        agent.get("count", where="position.x > mean(position.x)", status=507)
        agent.get("components", limit=1, status=507)
        assert main.get("count", where="position.x > mean(position.x)")["count"] == 25_000
