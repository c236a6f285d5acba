"""Running a world while measuring it: what rollouts and sweeps have in common."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _engine
from .encoding import plain
from .errors import InvalidError
from .tables import Rows, Table

if TYPE_CHECKING:
    from .world import World

Metric: TypeAlias = str | Callable[["World"], Any]
"""The name of one of the model's metrics, an expression, or a function of a snapshot."""

Metrics: TypeAlias = Metric | Iterable[Metric] | Mapping[str, Metric]

_OWN_COLUMNS = ("seed", "tick", "hash", "data")


def _value_of(name: str, function: Callable[["World"], Any], snapshot: "World") -> Any:
    value = plain(function(snapshot))
    if value is not None and not isinstance(value, int | float | str):
        raise InvalidError(
            f"the metric {name} must give a number or text, not {type(value).__name__}"
        )
    return value


def expressions_of(metrics: Mapping[str, Metric]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for each in metrics.values() if isinstance(each, str)))


def row_of(
    metrics: Mapping[str, Metric], values: Mapping[str, Any], take_snapshot: Callable[[], "World"]
) -> dict[str, Any]:
    """Each metric under its name, given the values of those that are expressions."""
    snapshot: Any = take_snapshot() if any(map(callable, metrics.values())) else None
    return {
        name: values[metric] if isinstance(metric, str) else _value_of(name, metric, snapshot)
        for name, metric in metrics.items()
    }


@dataclass(frozen=True)
class Plan:
    """How long an episode runs, and what is measured after every so many steps and its last."""

    steps: int
    until: str | None
    metrics: dict[str, Metric]  # by their columns' names; if empty, the model's
    every: int

    def __post_init__(self) -> None:
        if self.steps < 1 or self.every < 1:
            raise InvalidError("`steps` and `every` must be at least 1")

    @property
    def expressions(self) -> tuple[str, ...]:
        return expressions_of(self.metrics)

    @property
    def has_functions(self) -> bool:
        return any(map(callable, self.metrics.values()))

    def describe(self) -> dict[str, Any]:
        """What a checkpoint knows the plan by."""
        metrics = [
            name if metric == name else [name, metric if isinstance(metric, str) else None]
            for name, metric in self.metrics.items()
        ]
        return vars(self) | {"metrics": metrics}

    def _measure(self, world: "World", measured: _engine.World) -> dict[str, Any]:
        if not self.metrics:
            return measured.measure()[0]
        values = measured.measure(*self.expressions)[0] if self.expressions else {}
        return row_of(
            self.metrics,
            values,
            lambda: world._around(measured.snapshot(), world._attached.copied()),
        )

    def play(self, world: "World", hashed: bool = False) -> Rows:
        """Plays on the world itself, with its hooks, its Python processors and its store."""
        rows: Rows = []

        def take_row(measured: _engine.World) -> None:
            row = {"tick": measured.tick() - 1} | self._measure(world, measured)
            rows.append(row | {"hash": world.hash} if hashed else row)

        world._run(self.steps, self.until, self.every, take_row)
        return rows

    def roll_out(self, start: _engine.World, seeds: list[int], threads: int) -> Table:
        """Plays on the engine's own threads, so `start`, a snapshot, may have no Python code,
        and nor may the metrics."""
        names = list(start.measure(*self.expressions)[0])
        columns = self.metrics or {name: name for name in names}
        chosen = np.array(seeds, np.uint64)
        episodes = start.rollout(
            chosen, self.steps, self.until, self.expressions, self.every, threads
        )
        ticks = [np.frombuffer(each, np.int64) for each, _ in episodes]
        values = np.frombuffer(b"".join(each for _, each in episodes))
        return Table(
            {
                "seed": np.repeat(chosen, [len(each) for each in ticks]),
                "tick": np.concatenate(ticks),
            }
            | {
                name: values[names.index(str(metric)) :: len(names)].copy()
                for name, metric in columns.items()
            }
        )


def list_seeds(seeds: Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        raise InvalidError(f"`seeds` lists them, as in range({seeds!r}) or [{seeds!r}]")
    listed = [operator.index(seed) for seed in seeds]
    if not listed or min(listed) < 0 or max(listed) >= 2**64:
        raise InvalidError("there must be at least one seed, and each from 0 to 2**64 - 1")
    return listed


def name_metrics(metrics: Metrics) -> dict[str, Metric]:
    """Unless a mapping names them, an expression is named by its text and a function as it is."""
    named: dict[str, Metric] = {}
    if isinstance(metrics, Mapping):
        named.update(metrics)
    else:
        for metric in [metrics] if isinstance(metrics, str) or callable(metrics) else metrics:
            name = metric if isinstance(metric, str) else getattr(metric, "__name__", "<unnamed>")
            if callable(metric) and (name.startswith("<") or name in named):
                raise InvalidError(f"name the metric {name}, as in metrics={{'mine': function}}")
            named[name] = metric
    for name, metric in named.items():
        if not isinstance(name, str) or not (isinstance(metric, str) or callable(metric)):
            raise InvalidError(f"the metric {name!r} must be an expression or a function")
        if metric != name and (name in _OWN_COLUMNS or name.startswith("params__")):
            raise InvalidError(f"a metric cannot be called {name}, which is a column of the table")
    return named
