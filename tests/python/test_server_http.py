"""The transport: who may reach it, its limits, and what it tells an operator."""

import http.client
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PATIENCE
from serving import MODEL, World, begin_request, make_token, spawn


def test_a_page_on_another_origin_cannot_drive_it(tickwood):
    with tickwood.serve("--no-auth") as server:

        def create(**headers):
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            return server.request("POST", "/worlds", token=None, headers=named).status

        assert create(Origin="https://elsewhere.example") == 403
        assert create(Origin="null") == 403
        assert create(Origin="http://127.0.0.1:1") == 403
        assert create(Sec_Fetch_Site="cross-site") == 403
        assert create(Host="rebound.example", Origin="http://rebound.example") == 403
        assert create(Host="127.0.0.1.rebound.example") == 403
        assert server.json("GET", "/worlds", token=None) == []
        assert create() == create(Host="localhost:80") == create(Host="[::1]:80") == 200
        assert create(Origin=server.url, Sec_Fetch_Site="same-origin") == 200
        server.json("GET", "/worlds", status=401, token="wrong")


def test_a_proxy_is_known_by_name(tickwood):
    assert "loopback" in tickwood.fails(
        "serve", "--port", 0, "--no-auth", "--allow-host", "sim.example", status=None
    )
    with tickwood.serve("--allow-host", "sim.example") as server:
        proxied = {"Host": "sim.example", "Origin": "https://sim.example"}
        server.json("POST", "/worlds", headers=proxied)
        server.json("POST", "/worlds", status=403, headers=proxied | {"Host": "other.example"})


def test_the_log_and_the_metrics_count_requests_and_keep_secrets(server):
    world = World.create(server)
    token = make_token(server, "ann", "viewer")
    world.run(4)
    world.using(token).get("state", tick=1)
    server.json("DELETE", f"/tokens/{token}", status=404)
    assert server.request("PUT", "/worlds").headers["Allow"] == "POST, GET"
    assert server.request("GET", "/me", token=None).headers["WWW-Authenticate"] == "Bearer"

    text = server.request("GET", "/metrics").body.decode()
    values = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
    assert (values["tickwood_ticks_total"], values["tickwood_entities"]) == ("4", "3")
    assert values['tickwood_requests_total{method="GET",route="/me",status="401"}'] == "1"
    assert values['tickwood_request_seconds_bucket{le="+Inf"}'] == "7"
    assert (server.program.data / "server.json").stat().st_mode & 0o777 == 0o600

    server.stop()
    log = server.log.read_text()
    assert len(re.findall(r"^\S+Z \S+ [A-Z]+ /\S* \d{3} \d+B \d+us$", log, re.MULTILINE)) == 8
    assert " ann GET /worlds/w/state 200 " in log
    assert token not in log and server.token not in log


def test_limits_refuse_and_name_themselves(tickwood):
    limits = ["--max-body", 2000, "--max-import", 100, "--max-waiting", 2, "--max-page", 2]
    with tickwood.serve(*limits, "--max-memory", 64 << 20) as server:
        world = World.create(server)
        world.post("commands", json.dumps(spawn()).encode().ljust(2000))
        assert "2000" in world.post("commands", b" " * 2001, 413)["detail"]
        assert "100" in world.post("import", b"position__x" + b"\n1" * 50, 413)["detail"]
        assert "2 commands" in world.submit(spawn(), spawn(), status=429)["detail"]
        assert "2 rows" in world.get("components", limit=3, status=400)["detail"]
        assert len(world.get("components")["rows"]) == 2

        chunked = http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
        authorization = {"Authorization": f"Bearer {server.token}"}
        chunked.request("POST", world.path("commands"), [b" " * 1500] * 2, authorization)
        assert chunked.getresponse().status == 413
        chunked.close()
        with begin_request(server, "POST", world.path("import"), length=1 << 40) as unsent:
            assert b" 413 " in unsent.recv(100)

        for model in ("drift", MODEL):
            huge = {"name": "huge", "model": model, "params": {"n": 10**9}}
            assert server.request("POST", "/worlds", huge).status in (400, 507)
            huge["params"]["n"] = 10**7
            assert str(64 << 20) in server.json("POST", "/worlds", huge, 507)["detail"]
        assert server.json("GET", "/status")["memory_used"] < 16 << 20
        assert world.run(2)["commands_applied"] == 1


def test_a_silent_connection_is_dropped(tickwood):
    with (
        tickwood.serve("--timeout", "1s") as server,
        begin_request(server, "POST", "/worlds", length=10) as silent,
    ):
        assert silent.recv(1) == b""


def test_a_connection_too_many_is_refused_and_the_others_go_on(tickwood):
    with tickwood.serve("--max-connections", 2, "--timeout", "10m") as server:
        waiting = [begin_request(server, "POST", "/worlds", length=2) for _ in range(2)]
        with pytest.raises(ConnectionError):
            server.request("GET", "/healthz")
        for connection in waiting:
            with connection:
                connection.sendall(b"{}")
                assert b" 200 " in connection.recv(100)


def test_large_bodies_pass_through_files_and_leave_none(server):
    world = World.create(server, params={"n": 0}, history="none")
    rows = b"name__text\n" + (b"n" * 999 + b"\n") * 6000
    assert world.post("import", rows)["rows"] == 6000
    assert world.raw("export", now="true").count(b"n" * 999) == 6000
    assert not list(server.program.data.glob(".*"))


@pytest.mark.slow
def test_schemathesis_finds_no_fault_or_mismatch(server):
    for name, history in (("w", "durable"), ("m", "memory")):
        world = World.create(server, name, history=history)
        world.post("trajectories", b'{"trajectory_id": "t", "turns": []}')
        world.run(3)
    # Requests that fit the document may rightly be refused, as for an expression of nonsense.
    options = """--checks all --exclude-checks positive_data_acceptance
        --phases coverage,fuzzing --max-examples 15 --seed 1 --generation-database none
        --exclude-path-regex /events$ --suppress-health-check all --warnings off"""
    program = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    hooks = Path(__file__).with_name("schemathesis_hooks.py")
    result = subprocess.run(
        [*program, "--header", f"Authorization: Bearer {server.token}", *options.split()],
        env=server.program.env | {"SCHEMATHESIS_HOOKS": str(hooks), "no_proxy": "*"},
        cwd=server.program.folder,
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
        check=False,
    )
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr
    answered = set(
        re.findall(r'route="(\S+)",status="200"', server.request("GET", "/metrics").body.decode())
    )
    assert len(answered) > 30, sorted(answered)
