"""Fixtures that drive the real program.

    tickwood   the program on an empty scratch data folder, in process
    server     `tickwood serve` on that folder, on a free loopback port
    cli        the program twice: once in process, once as a client of a server
    s3         a bucket in memory, which the program and the Python package are pointed at

The program is $TICKWOOD_BUILD/tickwood. A test marked `optimised` takes it from
$TICKWOOD_OPTIMISED_BUILD instead, if that is set.
"""

import http.client
import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from fake_s3 import FakeS3

pytest.register_assert_rewrite("viewing")

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TICKWOOD_BUILD", "build")
OPTIMISED_BUILD = ROOT / os.environ.get("TICKWOOD_OPTIMISED_BUILD", BUILD)
PATIENCE = 120  # seconds; only a hang should ever reach it
SANITIZER_STATUS = 99  # a sanitizer's default, 1, would pass for a refusal

# A test reaches only the buckets that it has set up, whatever this machine has keys for.
for variable in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[variable]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# Daft reports to nobody, and runs in the process, whichever test imports it first.
os.environ |= {"DO_NOT_TRACK": "true", "SCARF_NO_ANALYTICS": "true", "DAFT_ANALYTICS_ENABLED": "0"}
os.environ["DAFT_RUNNER"] = "native"


def wait_until(condition, what):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


class Program:
    """Runs commands from `folder`, with the data folder at `data`."""

    def __init__(self, path, folder, data=None):
        self.path = path
        self.folder = folder
        self.data = data or folder / "data"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("TICKWOOD_")}
        self.env["TICKWOOD_DATA"] = str(self.data)
        for sanitizer in ("ASAN", "UBSAN", "TSAN"):
            self.env[f"{sanitizer}_OPTIONS"] = f"exitcode={SANITIZER_STATUS}"
        self.children = []

    def start(self, *args, **options):
        """A running subprocess.Popen, killed at the end of the test if it is still there."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = pipes | {"cwd": self.folder, "env": self.env, "encoding": "utf-8"} | options
        self.children.append(subprocess.Popen([self.path, *map(str, args)], **options))
        return self.children[-1]

    def run(self, *args, status=0, stdin=""):
        """A subprocess.CompletedProcess, whose exit status must be `status` unless that is None."""
        child = self.start(*args, stdin=subprocess.PIPE)
        stdout, stderr = child.communicate(stdin, timeout=PATIENCE)
        assert status in (None, child.returncode), (
            f"{args} exited with {child.returncode}\n{stdout[-2000:]}{stderr}"
        )
        return subprocess.CompletedProcess(args, child.returncode, stdout, stderr)

    def __call__(self, *args, **options):
        """What the command prints."""
        return self.run(*args, **options).stdout

    def json(self, *args, **options):
        """The route's reply."""
        return json.loads(self(*args, "--json", **options))

    def rows(self, *args):
        """The rows of `query`, `trace`, `metrics` or the like, as dictionaries."""
        return [json.loads(line) for line in self(*args, "--format", "jsonl").splitlines()]

    def fails(self, *args, status=1, **options):
        """The message of a command that must fail."""
        return self.run(*args, status=status, **options).stderr

    def write(self, name, content):
        """Makes a file from text, bytes or a JSON value, and returns its path."""
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def serve(self, *args):
        """A Server on this data folder, given more options of `serve`. Use it in a `with`."""
        return Server(self, args)

    def close(self):
        for child in self.children:
            if child.returncode is None:
                child.kill()
                child.communicate()


class Terminal:
    """Runs a command with standard output and standard error on a pseudo-terminal."""

    def __init__(self, program, *args):
        self.screen, end = pty.openpty()
        env = program.env | {"TERM": "xterm"}
        self.process = program.start(*args, stdout=end, stderr=end, env=env)
        os.close(end)
        self.shown = b""

    def read(self, until=None):
        """Reads until the pattern shows, or else to the end."""
        while not (until and re.search(until, self.shown)):
            assert select.select([self.screen], [], [], PATIENCE)[0], self.shown
            try:
                self.shown += os.read(self.screen, 65536)
            except OSError:  # the other end has closed
                os.close(self.screen)
                self.process.wait(PATIENCE)
                assert not until, self.shown
                break
        return self.shown.decode(errors="replace")


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class Server:
    """A running `tickwood serve`. `token` is its owner's; `log` is a file with all it printed."""

    def __init__(self, program, args):
        self.program = program
        self.args = args
        self.log = program.folder / f"server-{len(program.children)}.log"
        self.start()

    def start(self):
        """Starts it, or starts it again after stop() or kill(), on a new port."""
        with self.log.open("w") as log:
            self.process = self.program.start(
                "serve", "--port", 0, *self.args, stdout=log, stderr=log
            )
        self.port = int(wait_until(self._announced_port, "the server to listen"))
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = json.loads((self.program.data / "server.json").read_text())["token"]

    def _announced_port(self):
        assert self.process.poll() is None, self.log.read_text()
        found = re.search(r"http://127\.0\.0\.1:(\d+)\s", self.log.read_text())
        return found and found[1]

    def request(self, method, path, body=None, token=True, headers=None):
        """A Reply. `body` is bytes or a JSON value; `token` is True for the owner's, or None."""
        token = self.token if token is True else token
        sent = {"Authorization": f"Bearer {token}"} if token else {}
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
            sent["Content-Type"] = "application/json"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, body, sent | (headers or {}))
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def json(self, method, path, body=None, status=200, **options):
        """The JSON of a reply that must have that status."""
        reply = self.request(method, path, body, **options)
        assert reply.status == status, f"{method} {path}: {reply.status} {reply.body[:2000]}"
        return reply.json()

    def stop(self):
        """Ends it with SIGTERM. It must exit cleanly, which under ASan means with no leak."""
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            status = self.process.wait(PATIENCE)
            assert status == 0, self.log.read_text(errors="replace")[-8000:]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


@pytest.fixture
def tickwood(request, tmp_path):
    build = OPTIMISED_BUILD if request.node.get_closest_marker("optimised") else BUILD
    program = Program(build / "tickwood", tmp_path)
    yield program
    program.close()


@pytest.fixture
def s3(tickwood, monkeypatch):
    """Name it before `server` or `cli`, so that the server starts with its variables."""
    fake = FakeS3()
    tickwood.env |= fake.env
    for name, value in fake.env.items():
        monkeypatch.setenv(name, value)
    yield fake
    fake.close()


@pytest.fixture
def server(tickwood):
    with tickwood.serve() as running:
        yield running


@pytest.fixture(params=["in_process", "over_http"])
def cli(request, tickwood):
    if request.param == "over_http":
        request.getfixturevalue("server")  # the program finds it through the data folder
    return tickwood
