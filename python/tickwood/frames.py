"""Dataframes and dictionaries of columns, turned into the Arrow arrays that the importer reads.

Only what is particular to Python is settled here: where each library keeps its columns, its index
and its missing values. What a name or a value means is left to the importer.
"""

import itertools
import json
import math
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _engine
from .columns import Array
from .errors import InvalidError
from .tables import Rows, Table

_NUMBERS = "biuf"  # NumPy's kinds
_NULL_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
_FORMATS = dict(zip(("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), "cCsSiIlL", strict=True))


Values: TypeAlias = Array | list[Any]
"""An array of numbers, or else a list in which a missing value is None."""


class Column(NamedTuple):
    name: str
    values: Values
    nulls: Array | None = None
    """Where an array's values are missing, if any are."""
    is_index: bool = False
    is_plain: bool = False
    """Whether a list is known to hold only None and Python's own numbers and text."""

    def to_list(self) -> list[Any]:
        if isinstance(self.values, list):
            return self.values
        return list(
            np.ma.array(self.values, mask=False if self.nulls is None else self.nulls).tolist()
        )


def is_table(value: object) -> bool:
    if isinstance(value, Mapping):
        return bool(value) and all(
            isinstance(each, list) or getattr(each, "shape", ()) for each in value.values()
        )
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "columns")


# Reading each library's columns


def _null_count(values: Any) -> int | None:
    """Of a column of pyarrow or Polars; None for any other."""
    count: Any = getattr(values, "null_count", None)
    return count() if callable(count) else count  # type: ignore[no-any-return]


def _holds_plain_numbers(values: Any) -> bool:
    sample = np.asarray(values[:1])
    return _null_count(values) == 0 and sample.ndim == 1 and sample.dtype.kind in _NUMBERS


def _from_pandas(name: str, values: Any) -> Column:
    nulls = np.asarray(values.isna())
    dtype = getattr(values.dtype, "numpy_dtype", values.dtype)
    if not isinstance(dtype, np.dtype) or dtype.kind not in _NUMBERS:
        pairs = zip(values.tolist(), nulls.tolist(), strict=True)
        return Column(name, [None if is_null else item for item, is_null in pairs])
    if nulls.any():
        return Column(name, values.to_numpy(dtype, na_value=dtype.type()), nulls)
    return Column(name, values.to_numpy(dtype))


def _from_numpy(name: str, array: Array) -> Column:
    if array.dtype.kind in "mM":
        return Column(name, list(array))  # as a list they would turn into integers
    if array.dtype.kind not in _NUMBERS:
        return Column(name, array.tolist())
    mask: Any = getattr(array, "mask", None)
    if mask is None or not mask.any():
        return Column(name, np.asarray(array))
    if array.ndim == 1:
        return Column(name, np.asarray(array), mask)
    rows = zip(array.tolist(), mask, strict=True)
    return Column(name, [None if hidden.all() else row for row, hidden in rows])


def _from_sequence(name: str, items: list[Any]) -> Column:
    kinds = set(map(type, items))
    if nulls := {kind for kind in kinds if kind.__name__ in _NULL_TYPES} - {type(None)}:
        items = [None if type(item) in nulls else item for item in items]
    return Column(name, items)


def read_column(name: str, values: Any) -> Column:
    if type(values) is np.ndarray and values.ndim and values.dtype.kind in _NUMBERS:
        return Column(name, values)
    if _engine.is_plain(values):
        return Column(name, values if isinstance(values, list) else list(values), is_plain=True)
    is_scalar = not hasattr(values, "__len__") or getattr(values, "ndim", None) == 0
    if is_scalar or isinstance(values, str | Mapping):
        raise InvalidError(f"the column {name} must be a sequence, not {values!r}")
    if hasattr(values, "isna"):
        return _from_pandas(name, values)
    if _null_count(values) is not None and not _holds_plain_numbers(values):
        return Column(name, (getattr(values, "to_pylist", None) or values.to_list)())
    if hasattr(values, "__array__"):
        return _from_numpy(name, np.asanyarray(values))
    return _from_sequence(name, list(values))


def _read_pandas(frame: Any) -> list[Column]:
    """An index is a column too, unless it only numbers the rows or repeats a column."""
    columns = [read_column(str(name), values) for name, values in frame.items()]
    for level, name in enumerate(frame.index.names):
        labels = frame.index.get_level_values(level)
        is_taken = name is not None and name in frame.columns
        if is_taken and labels.tolist() == frame[name].tolist():
            continue
        if name is not None or labels.dtype.kind not in "iu":
            header = f"__index_level_{level}__" if name is None or is_taken else str(name)
            columns.append(read_column(header, labels)._replace(is_index=True))
    return columns


def _check_labels(table: Mapping[Any, Any]) -> None:
    """pandas pairs the rows of Series by label, and we by place, so the two must not disagree."""
    indexes = [(name, values.index) for name, values in table.items() if hasattr(values, "iloc")]
    for (first, labels), (second, others) in itertools.combinations(indexes, 2):
        if not labels.equals(others) and not set(labels).isdisjoint(others):
            raise InvalidError(
                f"the columns {first} and {second} have different indexes; pair their rows by "
                "label with pandas.DataFrame(columns), or by place with to_numpy()"
            )


def _named_columns(table: Any) -> Iterable[tuple[Any, Any]] | None:
    """None for a table that is best read as the Arrow stream that it offers."""
    if isinstance(table, Mapping):
        _check_labels(table)
        return table.items()
    if isinstance(table, Table):
        return table.columns.items()
    if isinstance(table, np.ndarray) and table.dtype.names:
        return [(name, table[name]) for name in table.dtype.names]
    if hasattr(table, "__arrow_c_stream__"):
        return None
    if hasattr(table, "columns"):
        return [(name, table[name]) for name in getattr(table, "column_names", table.columns)]
    raise TypeError(f"expected a dataframe or a mapping of columns, not {type(table).__name__}")


def _plain_arrow_columns(table: Any) -> Iterable[tuple[str, Any]] | None:
    """Those of a table of pyarrow or Polars, if NumPy can see them all as they lie, or if one
    holds bytes, which Python takes as lists of numbers."""
    if hasattr(table, "get_columns"):
        pairs = [(each.name, each) for each in table.get_columns()]
    elif hasattr(table, "itercolumns") and not table.schema.metadata:
        pairs = list(zip(table.column_names, table.itercolumns(), strict=True))
    else:
        return None
    if any("binary" in str(getattr(c, "type", None) or c.dtype).lower() for _, c in pairs):
        return pairs
    return pairs if pairs and all(_holds_plain_numbers(each) for _, each in pairs) else None


def read_columns(table: Any) -> list[Column] | None:
    """None if the table should be read through its own Arrow stream."""
    if hasattr(table, "iloc") and hasattr(table, "columns"):
        return _read_pandas(table)
    pairs = _named_columns(table)
    if pairs is None and (pairs := _plain_arrow_columns(table)) is None:
        return None
    columns = [read_column(str(name), values) for name, values in pairs]
    lengths = {len(column.values) for column in columns}
    if len(lengths) > 1:
        raise InvalidError(f"the columns have different lengths: {sorted(lengths)}")
    return columns


def rows_of(table: Any) -> Rows:
    """A dictionary for each row, without its missing values."""
    columns = read_columns(table)
    if columns is not None:
        cells = {c.name: c.to_list() for c in columns if not c.name.startswith("__index_level_")}
        rows = [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]
    elif hasattr(table, "to_dicts"):
        rows = table.to_dicts()
    else:
        import pyarrow

        rows = pyarrow.table(table).to_pylist()
    return [{name: cell for name, cell in row.items() if cell is not None} for row in rows]


# Laying them out as Arrow does

Node: TypeAlias = tuple[str, str, int, int, tuple[bytes | None, ...], tuple["Node", ...]]
"""An Arrow array: its name, format, length, count of nulls, buffers and children."""


class Arrays(NamedTuple):
    """What the engine takes in place of a stream."""

    root: Node
    metadata: bytes


class _UnreadableError(Exception):
    def __init__(self, row: int, reason: str) -> None:
        self.row, self.reason = row, reason


def _bits(flags: Array) -> bytes:
    return np.packbits(flags, bitorder="little").tobytes()


def _offsets(items: Sequence[Any]) -> Array:
    return np.array([0, *map(len, items)], np.int64).cumsum()


def _node(name: str, format: str, nulls: Array, *buffers: bytes, child: Node | None = None) -> Node:
    count = int(np.count_nonzero(nulls))
    validity = _bits(~nulls) if count else None
    return name, format, len(nulls), count, (validity, *buffers), (child,) if child else ()


def _null_node(name: str, length: int) -> Node:
    return name, "n", length, length, (), ()


def _array_node(name: str, array: Array, nulls: Array | None) -> Node:
    nulls = np.zeros(len(array), bool) if nulls is None else nulls
    if array.ndim > 1:
        items = _array_node("item", array.ravel(), None)
        return _node(name, f"+w:{math.prod(array.shape[1:])}", nulls, child=items)
    if array.dtype.kind == "b":
        return _node(name, "b", nulls, _bits(array))
    code = "f8" if array.dtype.kind == "f" else array.dtype.str[1:]
    return _node(name, _FORMATS.get(code, "g"), nulls, array.astype(code, copy=False).tobytes())


def _sort_of(kind: type) -> str | None:
    if issubclass(kind, str):
        return "text"
    if hasattr(kind, "__len__") and not issubclass(kind, Mapping | np.void):
        return "a list"
    is_odd = issubclass(kind, np.timedelta64 | np.datetime64 | np.complexfloating | np.flexible)
    return "a number" if hasattr(kind, "__float__") and not is_odd else None


def _numbers(items: list[Any]) -> Array:
    """Left alone, NumPy would round large integers that it found beside floats or each other."""
    kinds = set(map(type, items))
    if all(issubclass(kind, bool | np.bool_) for kind in kinds):
        return np.array(items, bool)
    try:
        array = np.array(items, float)
    except OverflowError:
        row = next(row for row, item in enumerate(items) if abs(item) > 1.7e308)
        raise _UnreadableError(row, "no field holds so large a number") from None
    are_floats = all(issubclass(kind, float | np.floating | bool) for kind in kinds)
    if are_floats or np.abs(array).max() < 2**53:
        return array
    if not np.isfinite(array).all():
        for row in np.flatnonzero(np.isfinite(array) & (np.abs(array) >= 2**53)).tolist():
            if int(items[row]) != int(array[row]):
                reason = "would be rounded beside NaN or infinity; write None for a missing value"
                raise _UnreadableError(row, f"{items[row]} {reason}")
        return array
    whole = [int(item) for item in items]
    if whole == items and min(whole) >= -(2**63) and max(whole) < 2**63:
        return np.array(whole, np.int64)
    if whole == items and min(whole) >= 0 and max(whole) < 2**64:
        return np.array(whole, np.uint64)
    array[[item < -(2**63) for item in whole] & (array == -(2.0**63))] -= 2048  # stays out of range
    return array


def _text_node(name: str, items: list[str], nulls: Array) -> Node:
    if (joined := "".join(items)).isascii():
        return _node(name, "U", nulls, _offsets(items).tobytes(), joined.encode())
    try:
        encoded = list(map(str.encode, items))
    except UnicodeEncodeError as error:
        raise _UnreadableError(items.index(error.object), "the text is not Unicode") from None
    return _node(name, "U", nulls, _offsets(encoded).tobytes(), b"".join(encoded))


def _lists_node(name: str, lists: list[Any], nulls: Array) -> Node:
    offsets = _offsets(lists)
    try:
        child = _list_node("item", [item for each in lists for item in each])
    except _UnreadableError as error:
        error.row = int(np.searchsorted(offsets, error.row, "right")) - 1
        raise
    return _node(name, "+L", nulls, offsets.tobytes(), child=child)


def _list_node(name: str, items: list[Any]) -> Node:
    """An Arrow column has one type, so the first value says what the others must be."""
    kinds = set(map(type, items))
    if np.ndarray in kinds:  # one with no dimensions is a number
        items = [item[()] if type(item) is np.ndarray else item for item in items]
        kinds = set(map(type, items))
    sorts = {kind: "null" if kind.__name__ in _NULL_TYPES else _sort_of(kind) for kind in kinds}
    nulls = np.zeros(len(items), bool)
    if null_kinds := {kind for kind, sort in sorts.items() if sort == "null"}:
        nulls |= np.fromiter(map(null_kinds.__contains__, map(type, items)), bool)
    if {"text", "a list"} & {*sorts.values()} and "a number" in sorts.values():
        nulls |= [isinstance(item, float) and math.isnan(item) for item in items]  # from pandas
    if nulls.all():
        return _null_node(name, len(items))
    sort = sorts[type(items[int(nulls.argmin())])]
    if sort is None or {*sorts.values()} - {sort, "null"}:
        for row in np.flatnonzero(~nulls).tolist():
            if sorts[type(items[row])] is None:
                raise _UnreadableError(row, f"no field can hold a {type(items[row]).__name__}")
            if sorts[type(items[row])] != sort:
                raise _UnreadableError(row, f"{items[row]!r:.60} is not {sort}, as those above are")
    blank: Any = {"text": "", "a list": (), "a number": False}[str(sort)]
    filled = items.copy()
    for row in np.flatnonzero(nulls).tolist():
        filled[row] = blank
    if sort == "text":
        return _text_node(name, filled, nulls)
    if sort == "a list":
        return _lists_node(name, filled, nulls)
    return _array_node(name, _numbers(filled), nulls)


def to_arrays(columns: list[Column], length: int) -> tuple[Arrays, dict[str, str]]:
    """A column that has no Arrow form goes as nulls. The second result says why, by its name,
    which matters only if the importer finds a use for that column."""
    children, faults = [], {}
    for place, (name, values, nulls, *_) in enumerate(columns, 1):
        try:
            if isinstance(values, list):
                node = _list_node(name, values)
            else:
                node = _array_node(name, values, nulls)
        except _UnreadableError as error:
            faults[name.strip()] = f"row {error.row + 1}, column {place} ({name}): {error.reason}"
            node = _null_node(name, length)
        children.append(node)
    notes = json.dumps({"index_columns": [each.name for each in columns if each.is_index]}).encode()
    metadata = struct.pack("=ii6si", 1, 6, b"pandas", len(notes)) + notes
    return Arrays(("", "+s", length, 0, (None,), tuple(children)), metadata), faults
