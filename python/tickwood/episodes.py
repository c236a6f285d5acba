"""Running a world while measuring it: what rollouts and sweeps have in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from . import _engine
from .errors import InvalidError
from .tables import Rows, Table

if TYPE_CHECKING:
    from .world import World


@dataclass(frozen=True)
class Plan:
    """How long an episode runs, and what is measured after every so many steps and its last."""

    steps: int
    until: str | None
    metrics: tuple[str, ...]
    every: int

    def __post_init__(self) -> None:
        if self.steps < 1 or self.every < 1:
            raise InvalidError("`steps` and `every` must be at least 1")

    def play(self, world: "World", hashed: bool = False) -> Rows:
        """Plays on the world itself, with its hooks, its Python processors and its store."""
        rows: Rows = []

        def take_row(measured: _engine.World) -> None:
            row = {"tick": measured.tick() - 1} | measured.measure(*self.metrics)
            rows.append(row | {"hash": world.hash} if hashed else row)

        world._run(self.steps, self.until, self.every, take_row)
        return rows

    def roll_out(self, start: _engine.World, seeds: list[int], threads: int) -> Table:
        """Plays on the engine's own threads, so `start`, a snapshot, may have no Python code."""
        names = start.measure(*self.metrics)
        chosen = np.array(seeds, np.uint64)
        episodes = start.rollout(chosen, self.steps, self.until, self.metrics, self.every, threads)
        ticks = [np.frombuffer(each, np.int64) for each, _ in episodes]
        values = np.frombuffer(b"".join(each for _, each in episodes))
        return Table(
            {
                "seed": np.repeat(chosen, [len(each) for each in ticks]),
                "tick": np.concatenate(ticks),
            }
            | {name: values[i :: len(names)].copy() for i, name in enumerate(names)}
        )


def list_seeds(seeds: Iterable[int]) -> list[int]:
    listed = [seed.__index__() for seed in seeds]
    if not listed or min(listed) < 0 or max(listed) >= 2**64:
        raise InvalidError("there must be at least one seed, and each from 0 to 2**64 - 1")
    return listed


def list_metrics(metrics: str | Iterable[str]) -> tuple[str, ...]:
    return (metrics,) if isinstance(metrics, str) else tuple(metrics)
