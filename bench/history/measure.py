"""Reading a long history, beside running it again.

Each row is the whole `tickwood` command, with its output discarded: the best wall time of three,
and its peak resident memory. The worlds have 10 entities, so the cost is that of going from tick to
tick. Through a server, the memory is the server's peak so far. The last rows pack one of the
worlds, and write the DuckDB views of a line of forks.
"""

import argparse
import http.client
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

REPEATS = 3
DEPTHS = (100, 1000)
WORLDS = {
    "drift": "--model drift",
    "boltzmann": "--model boltzmann",
    "iceberg": "--model drift --backend iceberg",
    "every-2000": "--model drift --record-every 2000",
}
READS = {
    "metrics": "metrics {} --format csv",
    "trace": "trace {} 3 --format csv",
    "export to Parquet": "export {} - --format parquet",
    "export to CSV": "export {} - --format csv",
}


class Folder:
    def __init__(self, program: Path, path: Path) -> None:
        self.path = path
        self.command = [str(program), "--data", str(path)]

    def run(self, words: str) -> tuple[float, float]:
        """Seconds and megabytes. GNU time measures the second, as a child of this process would
        start with its memory."""
        began = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", *self.command, *words.split()],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            check=True,
        )
        return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1000

    def best(self, words: str) -> tuple[float, float]:
        return min(self.run(words) for _ in range(REPEATS))

    @contextmanager
    def served(self) -> Iterator[int]:
        """The id of a server's process. Other commands go through it meanwhile."""
        serve = [*self.command, "serve", "--port", "0", "--quiet"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(serve, stdout=quiet, stderr=quiet) as server:
            try:
                while not (self.path / "server.json").exists() and server.poll() is None:
                    time.sleep(0.02)
                yield server.pid
            finally:
                server.terminate()


def peak_megabytes(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def compare_with_replay(folder: Folder, world: str, server: int | None = None) -> None:
    label = world + (", served" if server else "")
    replay = 0.0
    for name, words in ({"replay": "replay {}"} | READS).items():
        seconds, megabytes = folder.best(words.format(world))
        replay = replay or seconds
        megabytes = peak_megabytes(server) if server else megabytes
        print(f"| {label} | {name} | {seconds:.3f} | {seconds / replay:.2f} | {megabytes:.0f} |")


def measure_reads(folder: Folder, ticks: int, word: str) -> None:
    print(f"| {ticks:,} ticks of | command | seconds | against replay | peak MB |")
    print("|---|---|--:|--:|--:|")
    chosen = [world for world in WORLDS if word in world]
    for world in chosen:
        folder.run(f"world create {world} {WORLDS[world]} --set n=10")
        folder.run(f"run {world} --steps {ticks}")
        compare_with_replay(folder, world)
    with folder.served() as server:
        compare_with_replay(folder, chosen[0], server)

    pack = folder.path.with_name("pack")
    print(f"\n| {chosen[0]} | seconds | peak MB | bytes |\n|---|--:|--:|--:|")
    for name, words in (
        ("pack", f"world pack {chosen[0]} {pack}"),
        ("unpack", f"world unpack {pack} --name copy"),
    ):
        seconds, megabytes = folder.run(words)
        print(f"| {name} | {seconds:.3f} | {megabytes:.0f} | {pack.stat().st_size:,} |")


def add_forks(folder: Folder, depths: range) -> None:
    address = json.loads((folder.path / "server.json").read_bytes())
    headers = {"Authorization": f"Bearer {address['token']}"}
    with closing(http.client.HTTPConnection(address["url"].removeprefix("http://"))) as link:
        for depth in depths:
            for path, body in (("step", "{}"), ("fork", json.dumps({"name": f"f{depth + 1}"}))):
                link.request("POST", f"/worlds/f{depth}/{path}", body, headers)
                reply = link.getresponse()
                text = reply.read()
                assert reply.status == http.HTTPStatus.OK, text


def measure_views(folder: Folder) -> None:
    print("\n| sql-views at a fork depth of | seconds | bytes |\n|--:|--:|--:|")
    folder.run("world create f0 --model drift --set n=10")
    with folder.served():
        for done, depth in zip((0, *DEPTHS), DEPTHS, strict=False):
            add_forks(folder, range(done, depth))
            size = len(subprocess.check_output([*folder.command, "sql-views"]))
            print(f"| {depth:,} | {folder.best('sql-views')[0]:.3f} | {size:,} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "word", nargs="?", default="", help="only the worlds with this in their name"
    )
    parser.add_argument("--ticks", type=int, default=50_000)
    options = parser.parse_intermixed_args()
    os.environ.pop("TICKWOOD_URL", None)
    with tempfile.TemporaryDirectory() as scratch:
        program = options.build / "tickwood"
        measure_reads(Folder(program, Path(scratch, "long")), options.ticks, options.word)
        if not options.word:
            measure_views(Folder(program, Path(scratch, "deep")))


if __name__ == "__main__":
    main()
