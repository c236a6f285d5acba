#!/usr/bin/env python
"""More stored worlds than fit in a server's memory, under load: load.py BUILD [options].

Several clients create the worlds, and then for the given time they step, fork, send commands to and
read them at random. Each writes down every command and tick that the server acknowledged. The
server is then killed and started again, and all of those are looked for.

It fails if anything is lost, if a reply is neither 200 nor 507 (a refusal, which changes nothing),
or if either server's resident memory passes --max-memory. It needs Linux's /proc.
"""

import argparse
import http.client
import json
import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SMALL_ENTITIES = 20
LARGE_SHARE = 0.01  # of the requests
MOST_LARGE_TICKS = 10  # of each large world, which bounds the disk that a load takes
SPAWN = {"type": "spawn", "payload": {"components": [{"Position": {"x": 1}}]}}


class Server:
    def __init__(self, program: Path, folder: Path, mebibytes: int) -> None:
        command = [program, "serve", "--data", folder, "--max-memory", f"{mebibytes}M"]
        self.process = subprocess.Popen(
            [*map(str, command), "--port", "0", "--quiet", "--json"], stdout=subprocess.PIPE
        )
        if not (self.process.stdout and self.process.stdout.readline()):
            raise SystemExit("the server did not start")
        address = json.loads((folder / "server.json").read_text())
        self.host: str = address["url"].removeprefix("http://")
        self.token: str = address["token"]

    def resident(self, measure: str) -> float:
        """In MiB: VmRSS now, or VmHWM at its peak. The latter is 0 where the kernel has none."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        found = re.search(rf"{measure}:\s*(\d+)", status)
        return int(found[1]) / 1024 if found else 0

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()


@dataclass
class World:
    """What the server has acknowledged of one world."""

    name: str
    is_large: bool
    entities: int
    tick: int  # the next to run
    counts: dict[int, int] = field(default_factory=dict)  # of entities, by tick
    hashes: dict[int, str] = field(default_factory=dict)  # by tick, of those that were read
    applied: dict[str, int] = field(default_factory=dict)  # each command's tick, by its id
    waiting: list[str] = field(default_factory=list)


class Client:
    """One connection. Only it changes its own worlds, so it knows what each must hold."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.random = random.Random(number)
        self.small: list[World] = []
        self.large: list[World] = []
        self.large_at_first = 0  # forks may double them
        self.names = 0
        self.replies: Counter[tuple[str, int]] = Counter()
        self.problems: list[str] = []

    def connect(self, server: Server) -> None:
        self.connection = http.client.HTTPConnection(server.host, timeout=600)
        self.headers = {"Authorization": f"Bearer {server.token}"}

    def call(self, kind: str, path: str, body: Any = None) -> Any:
        """The reply, or None if it is not 200."""
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        self.connection.request(method, path, data, self.headers)
        reply = self.connection.getresponse()
        content = reply.read()
        self.replies[kind, reply.status] += 1
        if reply.status == 200:
            return json.loads(content)
        if reply.status != 507 or kind == "check":
            self.problems.append(f"{method} {path}: {reply.status} {content.decode()}")
        return None

    def expect(self, world: World, what: str, found: object, wanted: object) -> None:
        if found != wanted:
            self.problems.append(f"{world.name}: {what}: {found!s:.200}, not {wanted!s:.200}")

    def add_world(self, kind: str, path: str, body: dict[str, Any], like: World) -> None:
        self.names += 1
        name = f"w{self.number}-{self.names}"
        if reply := self.call(kind, path, {"name": name, "seed": self.names, **body}):
            world = World(name, like.is_large, like.entities, like.tick)
            (self.large if like.is_large else self.small).append(world)
            self.expect(world, "entities", reply["entity_count"], like.entities)

    def create(self, entities: int, is_large: bool) -> None:
        body = {"model": "drift", "params": {"n": entities}}
        self.add_world("create", "/worlds", body, World("", is_large, entities, 0))

    def create_small(self, _: World) -> None:
        self.create(SMALL_ENTITIES, is_large=False)

    def fork(self, world: World) -> None:
        if not world.is_large or len(self.large) < 2 * self.large_at_first:
            self.add_world("fork", f"/worlds/{world.name}/fork", {}, world)

    def submit(self, world: World) -> None:
        batch = {"commands": [SPAWN] * self.random.randint(1, 4)}
        world.waiting += self.call("commands", f"/worlds/{world.name}/commands/batch", batch) or []

    def step(self, world: World) -> None:
        if world.is_large and world.tick >= MOST_LARGE_TICKS:
            return
        if reply := self.call("step", f"/worlds/{world.name}/step", {}):
            outcome = reply["final_tick"], reply["commands_applied"]
            self.expect(world, "tick and commands", outcome, (world.tick + 1, len(world.waiting)))
            world.entities += len(world.waiting)
            world.counts[world.tick] = world.entities
            world.applied |= dict.fromkeys(world.waiting, world.tick)
            world.waiting = []
            world.tick += 1

    def read(self, world: World) -> None:
        if reply := self.call("read", f"/worlds/{world.name}/count"):
            self.expect(world, "entities", reply["count"], world.entities)

    def read_past(self, world: World) -> None:
        if world.counts:
            self.read_tick("read past", world, self.random.choice(list(world.counts)))

    def read_tick(self, kind: str, world: World, tick: int) -> None:
        if state := self.call(kind, f"/worlds/{world.name}/state?tick={tick}"):
            wanted = world.counts[tick], world.hashes.setdefault(tick, state["hash"])
            self.expect(world, f"tick {tick}", (state["entity_count"], state["hash"]), wanted)

    def populate(self, options: argparse.Namespace) -> None:
        for _ in range(self.number, options.large, options.clients):
            self.create(options.large_entities, is_large=True)
        for _ in range(self.number, options.worlds, options.clients):
            self.create(SMALL_ENTITIES, is_large=False)
        self.large_at_first = len(self.large)
        if any(status != 200 for _, status in self.replies):
            self.problems.append("not all of the first worlds could be made")

    def work(self, seconds: float) -> None:
        actions = [self.step, self.submit, self.read, self.read_past, self.fork, self.create_small]
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self.small:
            is_large = self.large and self.random.random() < LARGE_SHARE
            world = self.random.choice(self.large if is_large else self.small)
            self.random.choices(actions, [30, 25, 28, 15, 1, 1])[0](world)

    def check(self) -> None:
        for world in self.small + self.large:
            path = f"/worlds/{world.name}"
            if now := self.call("check", path):
                found = now["tick"], now["entity_count"]
                self.expect(world, "tick and entities", found, (world.tick, world.entities))
            for tick in world.counts:
                self.read_tick("check", world, tick)
            log = self.call("check", f"{path}/history?limit=10000") or []
            wanted: dict[str, object] = dict.fromkeys(world.waiting, ("pending", None))
            wanted |= {key: ("applied", tick) for key, tick in world.applied.items()}
            logged = {row["id"]: (row["status"], row["applied_tick"]) for row in log}
            self.expect(world, "commands", logged, wanted)
        if self.number == 0 and (verified := self.call("check", "/verify", {})):
            self.problems += verified["problems"]


def together(server: Server, clients: list[Client], work: Callable[[Client], None]) -> float:
    """Has every client do the work, and gives the server's peak resident memory so far."""
    peak = 0.0
    for client in clients:
        client.connect(server)
    with ThreadPoolExecutor(len(clients)) as pool:
        jobs = [pool.submit(work, client) for client in clients]
        while not all(job.done() for job in jobs):
            peak = max(peak, server.resident("VmRSS"))
            time.sleep(0.02)
    for job in jobs:
        job.result()
    return max(peak, server.resident("VmHWM"))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path)
    parser.add_argument("--minutes", type=float, default=10, help="after the worlds are made")
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--worlds", type=int, default=10_000, help="small ones, to begin with")
    parser.add_argument("--large", type=int, default=48, help="large ones, to begin with")
    parser.add_argument("--large-entities", type=int, default=200_000)
    parser.add_argument("--max-memory", type=int, default=256, metavar="MIB")
    return parser.parse_args()


def report(clients: list[Client], peaks: dict[str, float], limit: int) -> list[str]:
    """Prints the figures, and gives the problems."""
    worlds = [world for client in clients for world in client.small + client.large]
    ticks = sum(len(world.counts) for world in worlds)
    commands = sum(len(world.applied) + len(world.waiting) for world in worlds)
    large = sum(world.is_large for world in worlds)
    print(f"Acknowledged: {len(worlds):,} worlds ({large} large), ", end="")
    print(f"{ticks:,} ticks and {commands:,} commands.\n")
    print("| request | status | replies |\n|---|--:|--:|")
    replies = sum((client.replies for client in clients), Counter[tuple[str, int]]())
    for (kind, status), count in sorted(replies.items()):
        print(f"| {kind} | {status} | {count:,} |")
    print("\n| by the end of | peak resident MiB | limit |\n|---|--:|--:|")
    for phase, peak in peaks.items():
        print(f"| {phase} | {peak:.1f} | {limit} |")
    passed = [f"the limit was passed in {phase}" for phase, peak in peaks.items() if peak > limit]
    return passed + [problem for client in clients for problem in client.problems]


def main() -> None:
    options = parse_options()
    clients = [Client(number) for number in range(options.clients)]
    phases: list[dict[str, Callable[[Client], None]]] = [
        {
            "making the worlds": lambda client: client.populate(options),
            "the load": lambda client: client.work(options.minutes * 60),
        },
        {"the check, after a kill and a restart": Client.check},
    ]
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        for life in phases:
            server = Server(options.build / "tickwood", Path(folder), options.max_memory)
            try:
                for phase, work in life.items():
                    began = time.monotonic()
                    peaks[phase] = together(server, clients, work)
                    print(f"{time.monotonic() - began:.0f} s: {phase}", flush=True)
            finally:
                server.kill()
    if problems := report(clients, peaks, options.max_memory):
        raise SystemExit("\n".join([f"\nFAILED, with {len(problems):,} problems:", *problems[:20]]))
    print("\nNothing was lost, and the server stayed within its limit.")


if __name__ == "__main__":
    main()
