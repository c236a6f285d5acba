"""Rows of entities, at one tick or over many."""

import io
import json
import os
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from . import _engine
from .errors import InvalidError
from .files import whole_file
from .showing import Row, as_html, first_of, read_first_rows, show
from .tables import Tabular

Writer = Callable[[bytes], object]


def bounds(ticks: range) -> tuple[int, int, int]:
    """The first tick, the last, and the step."""
    if not isinstance(ticks, range) or ticks.step < 0:
        raise InvalidError(f"ticks must be a range that rises, not {ticks!r}")
    if not ticks:
        raise InvalidError("the range of ticks is empty; has the world a history, and has it run?")
    return ticks[0], ticks[-1], ticks.step


def choose_ticks(tick: int | None, ticks: range | None) -> range | None:
    if tick is not None and ticks is not None:
        raise InvalidError("give `tick` or `ticks`, not both")
    return ticks if tick is None else range(tick, tick + 1)


class Selection(NamedTuple):
    """Which entities and columns. Lists of names are separated by commas."""

    types: str | None
    any: str | None
    without: str | None
    where: str | None
    columns: str | None


class Query(Tabular):
    """The columns `tick`, `entity_id` and such as `position__x`, by tick and then by entity.

    Rows are made when they are read, a batch at a time, and can be read more than once.
    """

    @abstractmethod
    def _write(self, format: str, write: Writer) -> None: ...

    def _bytes(self, format: str) -> bytes:
        file = io.BytesIO()
        self._write(format, file.write)
        return file.getvalue()

    def _first_rows(self) -> list[Row]:
        return read_first_rows(self._write)

    def _repr_html_(self) -> str:
        def describe() -> str:
            rows = first_of(self._first_rows())
            return as_html("The first rows" if None in rows else f"{len(rows)} rows", rows)

        return show("Query", describe)

    def rows(self) -> list[dict[str, Any]]:
        """A dictionary for each row, as in JSON: NaN and the infinities are text."""
        rows: list[dict[str, Any]] = json.loads(self._bytes("json"))
        return rows

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes a .parquet, .csv, .jsonl or .json file, whole or not at all."""
        with whole_file(path) as file:
            self._write(Path(path).suffix.removeprefix("."), file.write)


class LocalQuery(Query):
    def __init__(self, open_source: Callable[[], object], request: tuple[Any, ...]) -> None:
        self._open_source = open_source
        self._request = request

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _engine.arrow_stream(self._open_source(), self._request)

    def _write(self, format: str, write: Writer) -> None:
        _engine.export(self._open_source(), self._request, format, write)


def select(*lists: list[str], where: str | None, columns: list[str]) -> Selection:
    """From the names that an entity has all of, any of, and none of."""
    types, any_of, without = (",".join(names) or None for names in lists)
    return Selection(types, any_of, without, where, ",".join(columns) or None)
