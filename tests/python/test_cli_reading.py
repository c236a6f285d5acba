"""Reading a data folder needs no writing, and a disk that fills is reported truly."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import PATIENCE, Program, Terminal

READERS = [
    "status",
    "models",
    "world list",
    "world inspect w",
    "world model w",
    "query w --tick 1",
    "query w --count",
    "trace w 1",
    "metrics w",
    "history w",
    "replay w",
    "diff w w",
    "export w - --format csv",
    "rollout w --seeds 1 --steps 2",
    "trajectory list w",
    "token list",
    "audit",
    "verify",
]


@pytest.fixture
def stored(tickwood):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=10")
    tickwood("submit", "w", "spawn", '{"components": [{"Position": {}}]}')
    tickwood("run", "w", "--steps", 3)
    return tickwood


def contents(folder):
    """Each path with its time of change, which for a folder shows files that came and went."""
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def read_all(program):
    return {line: program(*line.split()) for line in READERS}


def test_what_a_token_spends_on_a_rollout_is_kept(stored):
    token = stored("token", "create", "planner", "--role", "admin").strip()
    stored("rollout", "w", "--seeds", 1, "--steps", 2, "--token", token)
    assert [row["spent_today"] for row in stored.rows("token", "list")] == [200]


@pytest.fixture
def on_small_disk(tickwood):
    """Moves the data folder to a disk of its own, which only the program that it gives can see."""
    if not shutil.which("unshare") or subprocess.call(["unshare", "-rm", "true"]):
        pytest.skip("this user may not make a mount namespace")

    def move(size, then="true"):
        (tickwood.data.rename(tickwood.folder / "original").parent / "data").mkdir()
        script = f"mount -t tmpfs -o size={size} disk data && cp -r original/. data && {then}"
        serve = 'echo ready && while read -r line; do eval "$line" 2>&1; echo "status $?"; done'
        shell = Program("unshare", tickwood.folder).start(
            "-rm", "sh", "-c", f"{script} && {serve}", stdin=subprocess.PIPE
        )
        tickwood.children.append(shell)
        assert shell.stdout.readline() == "ready\n", shell.stderr.read()

        def run(line, status=0):
            print(line.replace("tickwood", str(tickwood.path)), file=shell.stdin, flush=True)
            printed = ""
            while not re.fullmatch(r"status \d+\n|", last := shell.stdout.readline()):
                printed += last
            assert last == f"status {status}\n", f"{line}: {printed}"
            return printed

        return run

    return move


FILL = "! cat /dev/zero > data/filler 2> /dev/null"


@pytest.mark.optimised
@pytest.mark.parametrize("spoil", ["mount -o remount,bind,ro data", FILL], ids=["fixed", "full"])
def test_a_folder_reads_on_a_disk_that_takes_no_writes(stored, on_small_disk, spoil):
    expected = read_all(stored)
    views = stored("sql-views")
    run = on_small_disk("4m", then=spoil)
    assert {line: run(f"tickwood {line}") for line in READERS} == expected
    warning, rest = run("tickwood sql-views").split("\n", 1)
    assert ("unsealed ticks are left out" in warning, rest) == (True, views)
    assert re.search("(?i)read.?only|full|no space", run("tickwood step w", status=1))


def test_reading_changes_nothing(stored):
    before = contents(stored.data)
    read_all(stored)
    assert contents(stored.data) == before


def test_reading_an_empty_folder_makes_no_store(tickwood):
    tickwood.data.mkdir()
    assert tickwood.json("world", "list") == []
    assert str(tickwood.data) in tickwood.fails("query", "w")
    assert not list(tickwood.data.iterdir())


@pytest.mark.optimised
@pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")
def test_another_user_reads_and_leaves_nothing(stored):
    expected = stored("query", "w", "--tick", 1)
    with tempfile.TemporaryDirectory() as place:  # pytest's own folders are closed to others
        data = shutil.copytree(stored.data, Path(place), dirs_exist_ok=True)
        data.chmod(0o777)
        before = contents(data)
        with stored.path.open("rb") as program:  # and so may the way to the program be
            number = program.fileno()
            nobody = Program(Path(f"/proc/self/fd/{number}"), data, data)
            reader = nobody.start("query", "w", "--tick", 1, user=65534, pass_fds=[number])
        assert reader.communicate(timeout=PATIENCE) == (expected, "")
        assert contents(data) == before


def test_a_folder_reads_beside_a_running_command(stored):
    expected = stored("query", "w", "--tick", 1)
    writer = Terminal(stored, "run", "w", "--steps", 10**9)
    writer.read(until=b"ticks")
    assert stored("query", "w", "--tick", 1) == expected
    assert stored("query", "w", "--count") == "11\n"
    seen = stored.json("world", "list")[0]["tick"]
    writer.process.send_signal(signal.SIGKILL)
    writer.read()
    assert stored.json("world", "list")[0]["tick"] >= seen >= 3  # it had shown only what is durable


@pytest.mark.optimised
def test_a_run_that_fills_the_disk_says_how_many_ticks_it_kept(tickwood, on_small_disk):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=100")
    run = on_small_disk("8m")
    message = run("tickwood run w --steps 1000000", status=1)
    kept = int(re.search(r"the disk has (\d+) of them", message)[1])
    assert kept > 0
    assert f'"tick":{kept},' in run("tickwood world inspect w --json")
    assert run(f"tickwood query w --tick {kept - 1} --count") == "100\n"


@pytest.mark.optimised
def test_a_server_on_a_full_disk_still_gives_a_long_reply(tickwood, on_small_disk):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=100000")
    export = "tickwood query w --format csv | cksum"
    run = on_small_disk("24m")
    expected = run(export)
    assert int(expected.split()[1]) > 7 << 20
    run("tickwood serve --port 0 > log 2>&1 & until [ -e data/server.json ]; do sleep 0.1; done")
    try:
        run(f"{FILL} && truncate -s -6M data/filler")  # room for only the start of it
        assert run(export) == expected
    finally:
        run("kill $! && wait $!")
    assert "/export 200" in (tickwood.folder / "log").read_text()
