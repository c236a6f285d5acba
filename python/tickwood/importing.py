"""Tables coming into a world. Files, dataframes and dictionaries all go to the engine's importer,
which has the rules for names, blanks, indexes and references."""

import contextlib
import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _engine
from .columns import Entities, Layout
from .errors import InvalidError, NotFoundError, warn
from .frames import Column, Values, read_columns, to_arrays
from .tables import split_column_name

Names: TypeAlias = str | Iterable[str]

_ENTITY_BITS = 53
_PIECE_BYTES = 1 << 20
_OF_THE_MODEL = ("Params", "TickwoodModel", "TickwoodLayers", "TickwoodFiles")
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
    network: str | None = None
    key: str | None = None
    add_nodes: bool = False


_NO_OPTIONS = Options()


def choose(map: Mapping[str, str] | None, ignore: Names) -> Options:
    if not map and ignore == ():
        return _NO_OPTIONS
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


def _as_field(layout: Layout, name: str, column: Column) -> tuple[str, Values] | None:
    """The field's own name, and values that `write_column` takes for it, if there are such."""
    fields, values = layout.fields, column.values
    field = fields.get(name) or {k.lower(): v for k, v in fields.items()}.get(name.lower())
    if field is None:
        return None
    if isinstance(values, list):
        return (field.name, values) if column.is_plain or _engine.is_plain(values) else None
    if field.dtype.hasobject or values.size != len(values) * math.prod(field.shape):
        return None
    array = np.ascontiguousarray(layout.cast(field, values))
    return None if field.kind == "entity" and (array >> _ENTITY_BITS).any() else (field.name, array)


def _match_plainly(
    handle: _engine.World, columns: Iterable[Column]
) -> dict[tuple[str, str], Values] | None:
    """A shortcut for columns that need none of the importer's rules: plain numbers or text
    under their fields' full names. It gives them by component and field, or None if any is not."""
    matched: dict[tuple[str, str], Values] = {}
    layouts: dict[str, Layout] = {}
    for column in columns:
        component, name = split_column_name(column.name)
        if column.nulls is not None:
            return None
        try:
            layout = layouts[component] = layouts.get(component) or Layout(handle, component)
            found = _as_field(layout, name, column)
        except (InvalidError, NotFoundError):
            return None  # the importer will say what is wrong
        if not found or (layout.name, found[0]) in matched or layout.name in _OF_THE_MODEL:
            return None
        matched[layout.name, found[0]] = found[1]
    return matched


class Frame:
    """A table that has been matched with a world's fields and tags, to write over entities."""

    length: int
    components: set[str]
    """Those whose fields it has."""
    unused: list[str]
    """Which of `entity_id` and `tick` it has."""

    def __init__(self, handle: _engine.World, table: Any, options: Options) -> None:
        self._handle = handle
        columns = read_columns(table)
        source = table.__arrow_c_stream__() if columns is None else columns
        names = _engine.column_names(source) if columns is None else [c.name for c in columns]
        chosen = [*options.ignore, *[each.rpartition("=")[0] for each in options.map]]
        self.unused = [name for name in _OF_THE_SOURCE if name in names and name not in chosen]
        self.length = 0 if columns is None else _length(table, columns)
        self._plain = None
        if columns is not None and not chosen:
            self._plain = _match_plainly(handle, [c for c in columns if c.name not in self.unused])
        self._source, self._options = source, options
        if self._plain is None:
            self._import()
        else:
            self.components = {component for component, _ in self._plain}

    def _import(self) -> None:
        options = self._options._replace(ignore=(*self._options.ignore, *self.unused))
        self._imported = _read(self._handle, self._source, options, self.length, True)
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
        if self._plain is not None:
            with contextlib.suppress(InvalidError):  # the importer will read it, or say why not
                for (component, field), values in self._plain.items():
                    self._handle.write_column(entities, component, field, values)
                return
            self._import()
        self._handle.overwrite(self._imported, entities)
