"""A table's metrics as matplotlib charts: a line for each arm, with the spread over its seeds."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .columns import Array
from .errors import InvalidError, NotFoundError

Columns: TypeAlias = Mapping[str, Array]

_PARAM = "params__"
_NOT_METRICS = ("tick", "seed", "hash", "entity_id")
_MOST_CHARTS = 24
_MOST_IN_LEGEND = 12
_CHARTS_ACROSS = 3


def literal(text: object) -> str:
    """Text that matplotlib does not take for a formula."""
    return str(text).replace("$", r"\$")


def new_figure(rows: int, columns: int, size: tuple[float, float]) -> list[Any]:
    """Its axes, row by row."""
    from matplotlib import pyplot

    _, axes = pyplot.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    return list(axes.flat)


def _spell(value: object) -> str:
    """A design's empty cell is NaN in the table."""
    return "default" if isinstance(value, float) and math.isnan(value) else str(value)


def _groups(columns: Columns, names: Sequence[str], rows: Array) -> dict[tuple[str, ...], Array]:
    """The rows that have each combination of values, in the order that they come."""
    found: dict[tuple[str, ...], list[int]] = {}
    cells = [map(_spell, columns[name][rows].tolist()) for name in names]
    for row, *key in zip(rows.tolist(), *cells, strict=True):
        found.setdefault(tuple(key), []).append(row)
    return {key: np.array(each) for key, each in found.items()}


def _quantiles(values: Array) -> Array:
    """The least, the quartiles and the greatest, over the first axis."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # where all are NaN
        measure = np.nanquantile if np.isnan(values).any() else np.quantile
        return np.asarray(measure(values, [0, 0.25, 0.5, 0.75, 1], axis=0))


def _over_ticks(ticks: Array, values: Array, episodes: Iterable[Array]) -> tuple[Array, Array]:
    """An episode that has ended keeps its last value, or the rest would speak for it."""
    episodes = [rows[np.argsort(ticks[rows], kind="stable")] for rows in episodes]
    every = np.unique(ticks[np.concatenate(episodes)])
    held = np.empty((len(episodes), len(every)))
    for line, rows in zip(held, episodes, strict=True):
        latest = np.searchsorted(ticks[rows], every, side="right") - 1
        line[:] = np.where(latest < 0, np.nan, values[rows][latest])
    return every, _quantiles(held)


def _draw_line(ax: Any, x: Array, spread: Array, label: str, marker: str) -> None:
    least, low, median, high, most = spread
    (line,) = ax.plot(x, median, label=literal(label), marker=marker)
    if not np.array_equal(least, most, equal_nan=True):
        if marker:
            ax.vlines(x, least, most, color=line.get_color(), linewidth=1, alpha=0.5)
            ax.vlines(x, low, high, color=line.get_color(), linewidth=4, alpha=0.5)
        else:
            ax.fill_between(x, least, most, color=line.get_color(), linewidth=0, alpha=0.1)
            ax.fill_between(x, low, high, color=line.get_color(), linewidth=0, alpha=0.25)


def _find(columns: Columns, name: str) -> str:
    for each in name, _PARAM + name:
        if each in columns:
            return each
    raise NotFoundError(f"the table has no column {name}, only {', '.join(columns)}")


def _choose_metrics(columns: Columns, wanted: Sequence[str]) -> list[str]:
    numeric = [name for name, values in columns.items() if values.dtype.kind in "biuf"]
    metrics = [_find(columns, name) for name in wanted] or [
        name for name in numeric if name not in _NOT_METRICS and not name.startswith(_PARAM)
    ]
    for name in metrics:
        if name not in numeric:
            raise InvalidError(f"the column {name} cannot be plotted: it holds more than numbers")
    if not metrics:
        raise InvalidError(
            "the table has no metrics to plot; ask for some when making it, as in "
            'world.metrics("mean(position.x)"), or with metrics= in a rollout or a sweep'
        )
    if len(metrics) > _MOST_CHARTS:
        raise InvalidError(f"name from 1 to {_MOST_CHARTS} metrics to plot, not {len(metrics)}")
    return metrics


class _Chart:
    """What lies along the bottom, and which rows make each line."""

    def __init__(self, columns: Columns, by: Sequence[str] | None) -> None:
        self._columns = columns
        if "tick" not in columns or not len(columns["tick"]):
            raise InvalidError("the table has no ticks to plot; has the world a history?")
        rows = np.arange(len(columns["tick"]))
        params = [name for name in columns if name.startswith(_PARAM)]
        varied = [name for name in params if len(_groups(columns, [name], rows)) > 1]
        self._episode = [*varied, *(["seed"] if "seed" in columns else [])]
        arms = varied if by is None else [_find(columns, name) for name in by]
        # With only the episodes' ends, a parameter takes the place of time.
        self._has_only_ends = len(_groups(columns, self._episode, rows)) == len(rows)
        spare = [name for name in varied if by is None or name not in arms]
        self.along = spare[0] if self._has_only_ends and spare else "tick"
        self._arm_names = [name for name in arms if name != self.along]
        self._arms = _groups(columns, self._arm_names, rows)
        self.has_spread = any(
            len(_groups(columns, [n for n in self._episode if n != self.along], rows)) > 1
            for rows in self._arms.values()
        )

    def _points(self, values: Array, rows: Array) -> tuple[Array, Array]:
        along = self._columns[self.along]
        if self.along == "tick" and self._has_only_ends:
            return np.median(along[rows], keepdims=True), _quantiles(values[rows, None])
        if self.along == "tick":
            return _over_ticks(along, values, _groups(self._columns, self._episode, rows).values())
        groups = _groups(self._columns, [self.along], rows)
        spread = np.array([_quantiles(values[each]) for each in groups.values()]).T
        if along.dtype.kind not in "iuf" or np.isnan(along).any():
            return np.array([literal(name) for (name,) in groups]), spread
        x = along[[each[0] for each in groups.values()]]
        return np.sort(x), spread[:, np.argsort(x)]

    def draw(self, ax: Any, metric: str, names_metric: bool) -> None:
        values = self._columns[metric].astype(float)
        for key, rows in self._arms.items():
            pairs = zip(self._arm_names, key, strict=True)
            words = [metric] if names_metric else []
            words += [f"{name.removeprefix(_PARAM)} = {value}" for name, value in pairs]
            x, spread = self._points(values, rows)
            marker = "o" if self.along != "tick" or len(x) == 1 else ""
            _draw_line(ax, x, spread, ", ".join(words), marker)
        ax.set_xlabel(literal(self.along.removeprefix(_PARAM)))
        if self._columns[self.along].dtype.kind in "iu":
            ax.locator_params(axis="x", integer=True)


def draw_table(columns: Columns, wanted: Sequence[str], by: Sequence[str] | None, ax: Any) -> Any:
    chart = _Chart(columns, by)
    metrics = _choose_metrics(columns, wanted)
    if ax is None:
        across = 2 if len(metrics) == 4 else min(len(metrics), _CHARTS_ACROSS)
        down = math.ceil(len(metrics) / across)
        axes = new_figure(down, across, (1.5 + 3.5 * across, 0.5 + 2.7 * down))
        while len(axes) > len(metrics):
            axes.pop().remove()
        if chart.has_spread:
            axes[0].figure.suptitle("median, middle half and range", fontsize="small")
    else:
        axes = [ax] * len(metrics)
    shares_axes = ax is not None and len(metrics) > 1
    for each, metric in zip(axes, metrics, strict=True):
        chart.draw(each, metric, shares_axes)
        if not shares_axes:
            each.set_ylabel(literal(metric))
    if 0 < len(axes[0].get_legend_handles_labels()[0]) <= _MOST_IN_LEGEND:
        axes[0].legend(fontsize="small")
    return axes[0] if ax is not None or len(axes) == 1 else axes
