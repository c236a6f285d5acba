"""Tables coming into a world. Files, dataframes and dictionaries all go to the engine's importer,
which has the rules for names, blanks, indexes and references."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _engine
from .columns import Array, Entities, Field, Layout
from .errors import InvalidError, NotFoundError, warn
from .frames import Column, read_columns, to_arrays

Names: TypeAlias = str | Iterable[str]

_ENTITY_BITS = 53
_PIECE_BYTES = 1 << 20
_OF_THE_SOURCE = ("entity_id", "tick")  # the columns that say where a query's row came from


class Options(NamedTuple):
    """The importer's, in the order that the engine takes them."""

    map: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    with_: tuple[str, ...] = ()
    dry_run: bool = False
    decimal: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int = 0
    no_header: bool = False
    keep_last_row: bool = False


def choose(map: Mapping[str, str] | None, ignore: Names) -> Options:
    pairs = tuple(f"{header}={column}" for header, column in (map or {}).items())
    return Options(pairs, (ignore,) if isinstance(ignore, str) else tuple(ignore))


def _length(table: Any, columns: list[Column]) -> int:
    return len(columns[0].values) if columns else len(table)


def _report(imported: object) -> dict[str, Any]:
    return dict(json.loads(_engine.import_report(imported)))


def _read(
    handle: _engine.World, source: object, options: Options, length: int, will_overwrite: bool
) -> object:
    """A finished import, from an Arrow stream's capsule or a list of columns."""
    faults: dict[str, str] = {}
    if isinstance(source, list):
        source, faults = to_arrays(source, length)
    imported = handle.read_table(source, options, will_overwrite)
    for header in _report(imported)["columns"] if faults else ():
        if header in faults:
            raise InvalidError(faults[header])
    return imported


def import_table(handle: _engine.World, table: Any, options: Options) -> dict[str, Any]:
    if isinstance(table, str | os.PathLike):
        with Path(table).open("rb") as file:
            imported = handle.read_table(lambda: file.read(_PIECE_BYTES), options, False)
    elif (columns := read_columns(table)) is None:
        imported = _read(handle, table.__arrow_c_stream__(), options, 0, False)
    else:
        imported = _read(handle, columns, options, _length(table, columns), False)
    if not options.dry_run:
        handle.apply_import(imported)
    return _report(imported)


def _match_plainly(handle: _engine.World, column: Column) -> tuple[Layout, Field, Array] | None:
    """The field of a column that needs none of the importer's rules: it has the field's full
    name, and in every row a number that fits."""
    component, _, name = column.name.replace(".", "__").partition("__")
    array = column.values
    if isinstance(array, list) or column.nulls is not None:
        return None
    try:
        layout = Layout(handle, component)
        field = {each.lower(): field for each, field in layout.fields.items()}.get(name.lower())
        if field is None or field.dtype.hasobject or layout.name in ("Params", "TickwoodModel"):
            return None
        if array.size != len(array) * math.prod(field.shape):
            return None
        array = np.ascontiguousarray(layout.cast(field, array))
        if field.is_reference and (array >> _ENTITY_BITS).any():
            return None
        return layout, field, array
    except (InvalidError, NotFoundError):
        return None


class Frame:
    """A table that has been matched with a world's fields and tags, to write over entities."""

    length: int
    components: set[str]
    """Those whose fields it has."""
    unused: list[str]
    """Which of `entity_id` and `tick` it has."""

    def __init__(self, handle: _engine.World, table: Any, options: Options) -> None:
        self._handle = handle
        self._imported: object = None
        columns = read_columns(table)
        source = table.__arrow_c_stream__() if columns is None else columns
        names = _engine.column_names(source) if columns is None else [c.name for c in columns]
        chosen = {*options.ignore, *(each.rpartition("=")[0] for each in options.map)}
        self.unused = [name for name in _OF_THE_SOURCE if name in names and name not in chosen]
        self.length = 0 if columns is None else _length(table, columns)
        if columns is None or chosen or not self._take_plainly(columns):
            self._import(source, options._replace(ignore=(*options.ignore, *self.unused)))

    def _take_plainly(self, columns: list[Column]) -> bool:
        self._plain: dict[tuple[str, str], Array] = {}
        for column in columns:
            if column.name not in self.unused:
                match = _match_plainly(self._handle, column)
                if match is None or (match[0].name, match[1].name) in self._plain:
                    return False
                self._plain[match[0].name, match[1].name] = match[2]
        self.components = {component for component, _ in self._plain}
        return True

    def _import(self, source: object, options: Options) -> None:
        self._imported = _read(self._handle, source, options, self.length, True)
        report = _report(self._imported)
        self.length = report["rows"]
        self.components = {n for n in report["components"] if Layout(self._handle, n).fields}
        if report["passed_over"]:
            warn(
                f"passed over {report['passed_over']} as labels of rows; "
                "name them in map= to read them, or in ignore="
            )
        if report["skipped_rows"]:
            warn(f"left out {report['skipped_rows']} rows whose is_active is false")

    def write(self, entities: Entities) -> None:
        if len(entities) != self.length:
            raise InvalidError(f"there are {len(entities)} entities and {self.length} rows")
        if self._imported is not None:
            self._handle.overwrite(self._imported, entities)
            return
        for (component, field), array in self._plain.items():
            self._handle.write_column(entities, component, field, array)
