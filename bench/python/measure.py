"""Forks a second from Python, and recorded ticks from Python beside Daft and pylance.

A rate is the median of five rounds. The peer of a fork is copy.deepcopy of the same values in
NumPy arrays. A recorded tick is the drift model in Lance tables, timed over one run from the first
step until the store is synced, sealed and closed: with its native processor, and with a NumPy
or a Polars function in its place. The baseline is that of bench/store, which does not sync.
"""

import copy
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import tickwood as tw
from store.compare import baseline, milliseconds, row

SIZES = [(1_000, 3_000, 50), (100_000, 100, 10), (1_000_000, 15, 3)]  # entities, ticks, theirs


class Position(tw.Component):
    x: float
    y: float


class Velocity(tw.Component):
    vx: float
    vy: float


def move(p: tw.Write[Position], v: tw.Read[Velocity]) -> None:
    p.x += v.vx * 0.1
    p.y += v.vy * 0.1


def move_frame(df: pl.DataFrame) -> pl.DataFrame:
    x, y = (pl.col(f"position__{axis}") + pl.col(f"velocity__v{axis}") * 0.1 for axis in "xy")
    return df.with_columns(x, y)


PROCESSORS: dict[str, dict[str, Any]] = {
    "native": {},
    "NumPy": {"code": move},
    "NumPy, chunked": {"code": move, "chunked": True},
    "Polars frame": {"code": move_frame, "with_": (Position, Velocity)},
}


def rate(action: Callable[[], object]) -> float:
    count = max(1, int(0.1 / (timeit.timeit(action, number=5) / 5)))
    return count / statistics.median(timeit.repeat(action, number=count, repeat=5))


def compare_forks(entities: int) -> None:
    world = tw.World("drift", {"n": entities})
    arrays = {name: np.ones((entities, 2)) for name in ("position", "velocity")}
    theirs = rate(lambda: copy.deepcopy(arrays))
    for name, ours in (
        ("fork and drop", rate(world.fork)),
        ("fork, write once and drop", rate(lambda: world.fork().set(1, Position(1, 2)))),
    ):
        cells = f"{ours:,.0f} a second", f"deepcopy: {theirs:,.0f}", f"{ours / theirs:,.1f}x"
        row(f"{name}, {entities:,} entities", *cells)


def recorded_tick(entities: int, ticks: int, processor: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with tw.Store(folder) as store:
            world = store.create("drift", "drift", {"n": entities})
            if processor:
                world.remove_processor(world.processors()[0]["name"])
                world.add_processor(**processor)
            start = time.perf_counter()
            world.run(ticks)
        return (time.perf_counter() - start) / ticks


def compare_ticks(entities: int, ticks: int, their_ticks: int) -> None:
    theirs = baseline(entities, their_ticks)
    for name, processor in PROCESSORS.items():
        ours = recorded_tick(entities, ticks, processor)
        peer = [f"Daft: {milliseconds(theirs[0])}", f"{theirs[0] / ours:.1f}x"] if theirs else []
        row(f"recorded tick, {entities:,} entities, {name}", milliseconds(ours), *peer)


def main() -> None:
    row("from Python", "Tickwood", "peer", "times as fast")
    print("|---|--:|--:|--:|")
    for entities in (10, 1_000_000):
        compare_forks(entities)
    for size in SIZES:
        compare_ticks(*size)


if __name__ == "__main__":
    main()
