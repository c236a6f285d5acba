"""The program's default limits, each reached and then passed."""

import json
from contextlib import ExitStack

import pytest
from serving import World, begin_request, command, make_token, message, spawn


def padded(body, size):
    return json.dumps(body).encode().ljust(size)


def test_a_body_may_have_16_mib(server):
    world = World.create(server)
    world.post("commands", padded(spawn(), 16 << 20))
    assert "16777216" in world.post("commands", padded(spawn(), (16 << 20) + 1), 413)["detail"]
    assert world.pending() == 1


def test_a_reply_may_have_10_000_rows_or_32_drawn_columns(server):
    world = World.create(server, params={"n": 10_001}, history="none")
    assert len(world.get("components", limit=10_000)["rows"]) == 10_000
    assert "10000 rows" in world.get("components", 400, limit=10_001)["detail"]
    assert len(world.raw("columns", columns=",".join(["position.x"] * 32))) > 33 * 8 * 10_001
    assert "32 columns" in world.get("columns", 400, columns="Frozen," * 32 + "Name")["detail"]


def test_a_history_in_memory_has_1000_ticks_and_the_one_before(server):
    world = World.create(server, history="memory")
    world.run(1000)
    assert world.get()["first_tick"] == -1
    world.run(1)
    assert world.get()["first_tick"] == 0


def test_names_and_keys_may_be_so_long(server):
    World.create(server, "n" * 64)
    assert "64" in server.json("POST", "/worlds", {"name": "n" * 65}, 400)["detail"]
    server.json("POST", "/worlds", {}, headers={"Idempotency-Key": "k" * 255})
    refusal = server.json("POST", "/worlds", {}, 400, headers={"Idempotency-Key": "k" * 256})
    assert "255" in refusal["detail"]
    assert len(server.json("GET", "/worlds")) == 2


def test_an_address_with_its_headers_may_have_90_kib(server):
    world = World.create(server)
    assert world.get("count", where="true" + " " * ((64 << 10) - 4))["count"] == 3
    assert server.request("GET", "/healthz", headers={"Padding": "p" * (89 << 10)}).status == 200
    assert server.request("GET", "/healthz", headers={"Padding": "p" * (97 << 10)}).status == 431


def test_256_connections_are_served_at_once(server):
    with ExitStack() as stack:
        waiting = [
            stack.enter_context(begin_request(server, "POST", "/flush", length=2))
            for _ in range(256)
        ]
        with pytest.raises(ConnectionError):
            server.request("GET", "/healthz")
        waiting[-1].sendall(b"{}")
        assert b" 200 " in waiting[-1].recv(100)


def test_a_token_may_send_500_commands_a_tick_and_spend_200_000_a_day(server):
    world = World.create(server, history="none")
    player = world.using(make_token(server, "ann", "player"))
    player.submit(*[spawn()] * 500)
    assert "500 commands" in player.submit(message(), status=429)["detail"]
    for tick in range(1, 40):
        player.submit(*[spawn(tick=tick)] * 500)
    assert "200000" in player.submit(message(tick=40), status=429)["detail"]
    assert world.pending() == 20_000


def test_a_confined_token_has_100_forks_and_small_requests(server):
    main = World.create(server, "main")
    agent = main.using(make_token(server, "agent", "explorer", world="main"))
    forks = [agent.fork(f"f{i}") for i in range(100)]
    assert "100 forks" in agent.post("fork", status=429)["detail"]

    def letter(size):
        return command("message", {"content": "x" * (size - len('{"content":""}'))})

    fork = forks[0]
    fork.post("commands", padded(spawn(), 1 << 20))
    assert "1048576" in fork.post("commands", padded(spawn(), (1 << 20) + 1), 413)["detail"]
    fork.submit(letter(16 << 10))
    assert "16384" in fork.submit(letter((16 << 10) + 1), status=400)["detail"]
    assert fork.pending() == 2


@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_a_data_folder_may_have_a_path_of_480_bytes(tickwood, tmp_path, backend):
    parent = tmp_path.resolve() / ("p" * 200)
    longest = parent / ("d" * (479 - len(bytes(parent))))
    tickwood("world", "create", "w", "--model", "drift", "--backend", backend, "--data", longest)
    tickwood("run", "w", "--steps", 2, "--data", longest)
    assert tickwood("query", "w", "--tick", 0, "--count", "--data", longest).strip() == "1000"
    assert "480 bytes" in tickwood.fails("world", "create", "w", "--data", f"{longest}d")
    assert list(parent.iterdir()) == [longest]
