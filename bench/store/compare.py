"""Recorded ticks: the drift model with every tick stored, beside Daft and pylance.

Tickwood is timed over one run, from the first step until the store has been synced, sealed and
closed. Its bytes are the whole data folder's, catalog and starting state included, over the ticks
run. The baseline does the same arithmetic with Daft's native runner and appends each tick to a
Lance table with pylance, with no sync; its figure is the median tick. The disk's rate is that of
plain 16 MiB appends, each synced. All of it is written under $TMPDIR.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

os.environ |= {"DAFT_ANALYTICS_ENABLED": "0", "DO_NOT_TRACK": "1", "SCARF_NO_ANALYTICS": "true"}
os.environ |= {"DAFT_RUNNER": "native", "DAFT_PROGRESS_BAR": "0", "LANCE_LOG": "error"}

ROW_BYTES = 40  # a handle, a position and a velocity
SIZES = [(1_000, 10_000, 100), (100_000, 300, 20), (1_000_000, 40, 5)]  # entities, ticks, theirs


def size_of(folder: str) -> int:
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def record(program: Path, backend: str, model: str, entities: int, ticks: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(program), folder, backend, model, str(entities), str(ticks)]
        result: dict[str, float] = json.loads(subprocess.check_output(command))
        return result | {"tick": result["seconds"] / ticks, "bytes": size_of(folder) / ticks}


def baseline(entities: int, ticks: int) -> tuple[float, float] | None:
    """Seconds and bytes a tick, or None if the packages are not installed."""
    try:
        import daft
        import lance
        import numpy as np
        import pyarrow as pa
    except ImportError:
        return None
    random = np.random.default_rng(0)
    fields = ["position__x", "position__y", "velocity__vx", "velocity__vy"]
    table = pa.table(
        {name: [str(uuid.uuid4())] * entities for name in ("world_id", "run_id")}
        | {"entity_id": np.arange(1, entities + 1), "tick": np.full(entities, -1)}
        | {"is_active": np.full(entities, True)}
        | {name: random.uniform(-1, 1, entities) for name in fields}
    )
    step = {
        "tick": daft.col("tick") + 1,
        "position__x": daft.col("position__x") + daft.col("velocity__vx") * 0.1,
        "position__y": daft.col("position__y") + daft.col("velocity__vy") * 0.1,
    }
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for tick in range(ticks):
            start = time.perf_counter()
            table = daft.from_arrow(table).with_columns(step).to_arrow()
            lance.write_dataset(table, folder, mode="append" if tick else "create")
            times.append(time.perf_counter() - start)
        return statistics.median(times), size_of(folder) / ticks


def disk_rate() -> float:
    block, count = os.urandom(16 << 20), 16
    with tempfile.TemporaryFile(buffering=0) as file:
        start = time.perf_counter()
        for _ in range(count):
            file.write(block)
            os.fsync(file.fileno())
        return len(block) * count / (time.perf_counter() - start)


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms"


def compare_drift(program: Path) -> None:
    rate = disk_rate()
    for entities, ticks, their_ticks in SIZES:
        theirs = baseline(entities, their_ticks)
        for backend, length in (("lance", ticks), ("iceberg", ticks // 8)):
            ours = record(program, backend, "drift", entities, length)
            name = f"{backend}, {entities:,} entities"
            speed, size = [milliseconds(ours["tick"])], [f"{ours['bytes'] / 1e3:,.1f} KB"]
            if theirs:
                speed += [milliseconds(theirs[0]), f"{theirs[0] / ours['tick']:.1f}x as fast"]
                size += [f"{theirs[1] / 1e3:,.1f} KB", f"{ours['bytes'] / theirs[1]:.0%}"]
            row(f"{name}: time a tick", *speed)
            row(f"{name}: bytes a tick", *size)
            written = ours["bytes"] / ours["tick"]
            disk = f"the disk: {rate / 1e6:.0f} MB/s"
            row(f"{name}: rate", f"{written / 1e6:.0f} MB/s", disk, f"{written / rate:.0%}")


def compare_sparse(program: Path) -> None:
    entities = 100 * 2048
    size, full = record(program, "lance", "sparse", entities, 500)["bytes"], entities * ROW_BYTES
    name = "lance, 1% of the chunks change: bytes a tick"
    row(name, f"{size / 1e3:,.1f} KB", f"full rows: {full / 1e3:,.1f} KB", f"{size / full:.1%}")


def compare_lengths(program: Path) -> None:
    short, middle, long = (record(program, "lance", "drift", 5, 10**n) for n in (3, 4, 5))
    name = "lance, 5 entities, 100,000 ticks"
    row(f"{name}: time a tick", milliseconds(long["tick"]), "", "")
    for key, what in (("open", "open the store"), ("read", "read one tick")):
        before = f"at 1,000: {milliseconds(short[key])}"
        row(f"{name}: {what}", milliseconds(long[key]), before, f"{long[key] / short[key]:.2f}x")
    peak, earlier = long["peak_kb"] / 1e3, middle["peak_kb"] / 1e3
    before = f"at 10,000: {earlier:.1f} MB"
    row(f"{name}: peak memory", f"{peak:.1f} MB", before, f"{peak / earlier:.2f}x")


def main() -> None:
    program = Path(sys.argv[1]) / "bench/store/bench_store"
    row("recorded ticks", "Tickwood", "Daft and pylance, or as stated", "ratio")
    print("|---|--:|--:|--:|")
    compare_drift(program)
    compare_sparse(program)
    compare_lengths(program)


if __name__ == "__main__":
    main()
