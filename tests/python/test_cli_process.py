"""The program as a process: finding a server, signals, pipes and terminals."""

import re
import signal
import socket
import subprocess
import time

import pytest
from conftest import PATIENCE, ROOT, Program, Terminal, wait_until

FOR_EVER = 10**9


@pytest.fixture
def dust(cli):
    cli("world", "create", "w", "--model", "drift", "--set", "n=10")
    return cli


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_run_shows_progress_and_a_signal_keeps_its_whole_ticks(dust, number):
    terminal = Terminal(dust, "run", "w", "--steps", FOR_EVER)
    terminal.read(until=rb"\] +0% +\d+ of 1000000000 ticks, .* left")
    terminal.process.send_signal(number)
    ticks = int(re.search(r"\x1b\[KStopped after (\d+) tick", terminal.read())[1])
    assert terminal.process.returncode == -number
    world = dust.json("world", "inspect", "w")
    assert (world["tick"], world["running"]) == (ticks, False)
    assert dust("query", "w", "--tick", ticks - 1, "--count") == "10\n"


def test_an_interrupted_import_adds_nothing(dust):
    importer = dust.start("import", "w", "-", stdin=subprocess.PIPE)
    importer.stdin.write("position__x\n" + "1.000000\n" * 50_000)  # more than a pipe holds
    importer.stdin.flush()
    importer.send_signal(signal.SIGINT)
    importer.communicate(timeout=PATIENCE)
    assert importer.returncode == -signal.SIGINT
    assert dust("query", "w", "--count") == "10\n"


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(cli):
    cli("world", "create", "w", "--model", "drift", "--set", "n=10000")
    query = cli.start("query", "w")
    assert query.stdout.readline().startswith("entity_id")
    query.stdout.close()
    assert (query.stderr.read(), query.wait(PATIENCE)) == ("", -signal.SIGPIPE)

    with open("/dev/full", "w") as full:  # noqa: PTH123
        listing = cli.start("world", "list", stdout=full)
    assert "No space left" in listing.communicate(timeout=PATIENCE)[1]
    assert listing.returncode == 1


@pytest.mark.optimised
def test_a_pager_may_pause_for_longer_than_the_server_waits(tickwood):
    with tickwood.serve("--timeout", 1):
        tickwood("world", "create", "w", "--model", "drift", "--set", "n=200000")
        query = tickwood.start("query", "w", "--format", "csv")
        assert query.stdout.readline().startswith("entity_id")
        time.sleep(2.5)
        assert (len(query.stdout.readlines()), query.wait(PATIENCE)) == (200_000, 0)


def test_a_terminal_gets_charts_and_no_raw_text(tickwood):
    model = {
        "components": {"Note": {"text": "text", "age": "f64"}},
        "processors": [{"name": "age", "do": ["note.age += 1"]}],
        "metrics": {"oldest": "max(note.age)"},
    }
    tickwood("world", "create", "w", "--model", tickwood.write("model.json", model))
    tickwood("import", "w", "-", stdin="note__text,note__age\n\x1b]0;title\x07,0\n")
    tickwood("run", "w", "--steps", 20)
    shown = Terminal(tickwood, "query", "w", "--format", "csv").read()
    assert r"\u001b]0;title\u0007" in shown
    assert "\x1b" not in shown
    assert "is a terminal" in Terminal(tickwood, "export", "w", "-", "--format", "csv").read()

    chart = tickwood("metrics", "w", "--chart")
    title, *lines, axis = chart.strip("\n").split("\n")
    assert (title.strip(), axis.split()) == ("oldest", ["tick", "0", "19"])
    assert (lines[0].split()[0], lines[-1].split()[0]) == ("20", "1")
    starts = [re.search("[\u2801-\u28ff]", line).start() for line in lines]
    assert starts == sorted(set(starts), reverse=True)  # it rises to the right
    assert Terminal(tickwood, "metrics", "w").read().replace("\r", "").endswith(chart)
    assert "|" not in tickwood("metrics", "w")


def test_only_creating_makes_a_data_folder(tickwood):
    assert "drift" in tickwood("models")
    assert tickwood.json("world", "list") == []
    assert "there is no world 'w', nor a data folder" in tickwood.fails("step", "w")
    assert "there is no data folder" in tickwood.fails("verify")
    assert not list(tickwood.folder.iterdir())

    del tickwood.env["TICKWOOD_DATA"]
    tickwood("world", "create", "a")
    tickwood("--data", "elsewhere", "world", "create", "b")
    assert {path.name for path in tickwood.folder.iterdir()} == {"tickwood_data", "elsewhere"}


def test_some_things_need_a_server(tickwood):
    fleeting = ["world", "create", "w", "--model", "drift", "--set", "n=1", "--history", "memory"]
    assert "serve" in tickwood.fails(*fleeting)
    with tickwood.serve():
        tickwood(*fleeting)
        tickwood("run", "w", "--steps", FOR_EVER, "--background")
        assert "w is running." in tickwood("status")
        assert "Stopped w" in tickwood("stop", "w")
        assert "--plugin to `tickwood serve`" in tickwood.fails("models", "--plugin", "a", status=2)


def test_a_second_process_is_told_who_holds_the_folder(tickwood):
    tickwood("world", "create", "w")
    holder = Terminal(tickwood, "run", "w", "--steps", FOR_EVER)
    holder.read(until=b"ticks")
    message = tickwood.fails("step", "w")
    assert str(holder.process.pid) in message
    assert "tickwood serve" in message


def test_a_server_is_named_by_option_or_by_variable(tickwood, server):
    tickwood("world", "create", "served")
    stranger = Program(tickwood.path, tickwood.folder, tickwood.folder / "none")
    assert "give --token" in stranger.fails("status", "--url", server.url)
    assert "served" in stranger("status", "--url", f"{server.url}/", "--token", server.token)
    assert "character" in stranger.fails("status", "--url", server.url, "--token", "a\r\nX: y")
    assert "not an address" in stranger.fails("status", "--url", f"file://{tickwood.folder}")
    stranger.env |= {"TICKWOOD_URL": server.url, "TICKWOOD_TOKEN": server.token}
    assert server.url in stranger("status")
    del stranger.env["TICKWOOD_TOKEN"]
    assert "no server" in stranger("status", "--data", "none")

    server.kill()  # it leaves its address behind
    assert "served" in tickwood("status")


def test_the_owners_token_goes_only_to_its_own_server(tickwood, server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        tickwood.env["http_proxy"] = url
        assert server.url in tickwood("status")
        for answer, words in [
            (b"HTTP/1.1 502 Bad\r\nContent-Length: 2\r\n\r\nno", "status 502"),
            (b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nno", "not Tickwood's JSON"),
            (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}", "no whole reply"),
        ]:
            client = tickwood.start("status", "--url", url)
            with listener.accept()[0] as connection:
                request = connection.recv(65536)
                connection.sendall(answer)
            assert request.startswith(b"GET /status ")
            assert b"Authorization" not in request
            assert words in client.communicate(timeout=PATIENCE)[1]
            assert client.returncode == 1


def test_a_list_of_trajectories_is_not_cut_at_a_page(tickwood):
    with tickwood.serve("--max-page", 2):
        tickwood("world", "create", "w")
        lines = "".join(f'{{"trajectory_id": "{name}", "turns": []}}\n' for name in "abcde")
        tickwood("trajectory", "ingest", "w", tickwood.write("runs.jsonl", lines))
        tickwood("step", "w")
        listed = tickwood.rows("trajectory", "list", "w")
    assert "".join(row["trajectory_id"] for row in listed) == "abcde"


def test_serve_takes_its_limits(tickwood):
    with tickwood.serve("--no-auth", "--max-import", "1K", "--max-memory", "64M") as server:
        assert server.json("GET", "/status", token=None)["memory_limit"] == 64 << 20
        tickwood("world", "create", "w", "--model", "life")
        rows = "cell__x\n" + "1\n" * 500_000
        assert "limit" in tickwood.fails("import", "w", tickwood.write("big.csv", rows))
        wait_until(lambda: "/status" in server.log.read_text(), "a line in the log")


@pytest.mark.optimised
def test_a_large_upload_arrives_whole(tickwood, server):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=0")
    rows = "".join(f"{row}.{'0' * 100}\n" for row in range(50_000))  # more than is held in memory
    tickwood("import", "w", "-", stdin=f"position__x\n{rows}")
    assert [row["position__x"] for row in tickwood.rows("query", "w")] == list(range(50_000))


def test_a_server_takes_its_address_out_of_a_folder_that_was_renamed(tickwood, server):
    moved = tickwood.data.rename(tickwood.folder / "moved")
    tickwood.data.mkdir()
    other = tickwood.write("data/server.json", "another server's")
    server.process.terminate()
    server.process.wait(PATIENCE)
    assert ((moved / "server.json").exists(), other.exists()) == (False, True)


@pytest.mark.optimised
def test_the_demo_runs(tickwood):
    shown = subprocess.check_output([ROOT / "tools/demo", tickwood.path], text=True)
    assert "$ tickwood world fork planets --name hasty --tick 500 --set dt=0.02\n" in shown
    assert "first differ at tick 500:\n  resource Params.dt" in shown
    assert "differ at tick 501:\n  entity 1, Position.x" in shown
    assert "Replayed 1000 ticks" in shown
