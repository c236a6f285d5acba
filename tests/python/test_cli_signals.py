"""The first signal cancels the work in progress, and the second ends the program.

The work here has billions of pairs to go through, so a signal always finds it in progress."""

import re
import signal
import socket
import subprocess
import time

import pytest
from conftest import PATIENCE, ROOT, Terminal, wait_until
from serving import World, begin_request

pytestmark = pytest.mark.optimised

# With `sight` at 10, everyone is a neighbour of everyone.
CROWD = {
    "params": {"sight": 0.0},
    "components": {"P": {"x": "f64", "y": "f64", "age": "i32"}},
    "space": {"x": "p.x", "y": "p.y"},
    "spawn": [{"count": 60_000, "with": ["P"], "do": ["p.x = random()", "p.y = random()"]}],
    "processors": [
        {"name": "age", "do": ["p.age += 1"]},
        {"name": "look", "do": ["p.x = mean(sin(distance) within sight else p.x)"]},
    ],
}
ENDLESS = "mean(sin(distance) within 10 else 0) > 0"

STUCK = """
#include <stdio.h>
#include <tickwood/plugin.h>
#include <tickwood/tickwood.h>
#include <unistd.h>

static tw_status populate(tw_world *world) {
    fclose(fopen("stuck", "w"));
    for (;;) {
        pause();
    }
}

static const tw_native_model stuck = {.name = "stuck", .populate = populate};
TW_PLUGIN(&stuck);
"""


def make_crowd(program):
    program("world", "create", "w", "--model", program.write("m.json", CROWD), "--set", "sight=10")


def interrupt(program, number, *args):
    """What the command shows if the signal comes once its progress bar has."""
    terminal = Terminal(program, *args)
    terminal.read(until=rb"Working for|% ")
    terminal.process.send_signal(number)
    shown = terminal.read()
    assert terminal.process.returncode == -number, shown
    return shown


def requests_ended(server, route):
    return re.findall(rf"/worlds/w/{route} (\d+) ", server.log.read_text())


def test_a_signal_undoes_the_tick_and_ends_expressions_and_reports(cli):
    make_crowd(cli)
    cli("submit", "w", "spawn", '{"components": [{"P": {}}]}')
    before = cli.json("world", "inspect", "w")
    shown = interrupt(cli, signal.SIGINT, "run", "w", "--steps", 5)
    assert "Stopped after 0 ticks" in shown
    for number, *args in [
        (signal.SIGTERM, "query", "w", "--count", "--where", ENDLESS),
        (signal.SIGINT, "export", "w", "out.csv", "--tick", "start", "--where", ENDLESS),
        (signal.SIGTERM, "rollout", "w", "--seeds", "1..2", "--steps", 1),
    ]:
        assert "stopped" in interrupt(cli, number, *args)
    assert not list(cli.folder.glob("out.csv*"))
    assert cli.json("world", "inspect", "w") == before
    assert [command["status"] for command in cli.json("history", "w")] == ["pending"]


def test_an_import_that_waits_for_its_input_ends_too(cli):
    cli("world", "create", "w", "--model", "drift", "--set", "n=1")
    importer = cli.start("import", "w", "-", stdin=subprocess.PIPE)
    importer.stdin.write("position__x\n" + "1.000000\n" * 50_000)  # more than a pipe holds
    importer.stdin.flush()
    importer.send_signal(signal.SIGTERM)
    assert importer.wait(PATIENCE) == -signal.SIGTERM  # with its input still open
    importer.communicate()
    assert cli("query", "w", "--count") == "1\n"


def test_a_reader_that_has_paused_does_not_hold_a_signal_up(cli):
    cli("world", "create", "w", "--model", "drift", "--set", "n=10000")
    query = cli.start("query", "w")
    assert query.stdout.readline().startswith("entity_id")
    query.send_signal(signal.SIGTERM)
    assert query.wait(PATIENCE) == -signal.SIGTERM
    query.communicate()


def test_a_server_drops_the_work_of_a_client_that_has_gone(tickwood, server):
    make_crowd(tickwood)
    with begin_request(server, "GET", World(server, "w").path("count", where=ENDLESS)):
        time.sleep(0.3)
        assert requests_ended(server, "count") == []
    assert wait_until(lambda: requests_ended(server, "count"), "the request to end") == ["409"]


def test_a_signal_to_the_server_undoes_its_tick(tickwood, server):
    make_crowd(tickwood)
    before = tickwood.json("world", "inspect", "w")
    client = Terminal(tickwood, "run", "w", "--steps", 5)
    client.read(until=b"Working for")
    server.stop()
    assert "Stopped after 0 ticks" in client.read()
    assert tickwood.json("world", "inspect", "w") == before


def signal_twice(process, first, second):
    process.send_signal(first)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.4)
    process.send_signal(second)
    assert process.wait(PATIENCE) == -second


def test_a_second_signal_ends_what_cannot_be_cancelled(tickwood):
    source = tickwood.write("stuck.c", STUCK)
    plugin, sign = source.with_suffix(".so"), source.with_suffix("")
    subprocess.check_call(["cc", "-shared", "-fPIC", "-I", ROOT / "include", source, "-o", plugin])
    command = tickwood.start("world", "create", "w", "--model", "stuck", "--plugin", plugin)
    wait_until(sign.exists, "the model to begin")
    signal_twice(command, signal.SIGTERM, signal.SIGTERM)

    sign.unlink()
    server = tickwood.serve("--plugin", plugin)
    with begin_request(server, "POST", "/worlds", {"model": "stuck"}):
        wait_until(sign.exists, "the model to begin")
        signal_twice(server.process, signal.SIGTERM, signal.SIGINT)
    assert tickwood.json("world", "list") == []


def test_a_second_signal_ends_the_wait_for_a_silent_server(tickwood):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        client = tickwood.start(
            "step", "w", "--url", f"http://127.0.0.1:{listener.getsockname()[1]}"
        )
        with listener.accept()[0]:
            signal_twice(client, signal.SIGINT, signal.SIGINT)
