"""Writing a dataframe's columns into entities."""

import importlib.util
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _engine
from .columns import Array, Entities, Field, Layout
from .errors import InvalidError
from .tables import Table

Column = Array | list[Any]

_IGNORED = {"entity_id", "tick", "__index_level_0__"}


def _from_arrow(column: Any) -> Column:
    array = None if column.null_count else column.to_numpy(zero_copy_only=False)
    values: Column = column.to_pylist() if array is None or array.dtype.hasobject else array
    return values


def _from_values(values: Any) -> Column:
    """Lists stay lists, since NumPy would round large integers that it found beside floats."""
    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise InvalidError(f"a column must be a sequence, not {values!r}")
    if not hasattr(values, "__array__"):
        return list(values)
    array = np.asarray(values)
    return array if array.dtype.kind in "biuf" else list(array.tolist())


def _read(frame: Any) -> dict[str, Column]:
    if isinstance(frame, Table):
        frame = frame.columns
    if isinstance(frame, Mapping):
        return {name: _from_values(values) for name, values in frame.items()}
    if hasattr(frame, "__arrow_c_stream__") and importlib.util.find_spec("pyarrow"):
        import pyarrow

        table = pyarrow.table(frame)
        return {name: _from_arrow(table[name]) for name in table.column_names}
    if hasattr(frame, "columns"):
        return {name: _from_values(frame[name]) for name in frame.columns}
    raise TypeError(f"expected a dataframe or a mapping of columns, not {type(frame).__name__}")


class Frame:
    """A dataframe whose columns have been matched with a world's fields and tags."""

    def __init__(self, handle: _engine.World, frame: Any) -> None:
        columns = _read(frame)
        lengths = {len(column) for column in columns.values()}
        if len(lengths) > 1:
            raise InvalidError(f"the columns have different lengths: {sorted(lengths)}")
        self.length = lengths.pop() if lengths else 0
        self.handle = handle
        self.fields: list[tuple[Layout, Field, Column]] = []
        self.tags: list[tuple[Layout, Column]] = []
        for name, column in columns.items():
            if name not in _IGNORED:
                self._match(str(name), column)

    def _match(self, name: str, column: Column) -> None:
        component, _, field_name = name.replace(".", "__").partition("__")
        layout = Layout(self.handle, component)
        fields = {each.lower(): field for each, field in layout.fields.items()}
        if layout.name in ("Params", "TickwoodModel"):
            raise InvalidError(f"the column {name} names no component")
        if not fields and not field_name:
            self.tags.append((layout, column))
        elif field_name.lower() in fields:
            self.fields.append((layout, fields[field_name.lower()], column))
        else:
            raise InvalidError(f"the column {name} names no field: {layout.name} has {[*fields]}")

    def components(self) -> set[str]:
        return {layout.name for layout, _, _ in self.fields}

    def write(self, entities: Entities) -> None:
        if len(entities) != self.length:
            raise InvalidError(f"there are {len(entities)} entities and {self.length} rows")
        for layout, field, column in self.fields:
            if isinstance(column, list) or field.dtype.hasobject:
                column = list(column)
            else:
                column = np.ascontiguousarray(layout.cast(field, column))
            self.handle.write_column(entities, layout.key, field.name, column)
        for layout, column in self.tags:
            self._tag(entities, layout, column)

    def _tag(self, entities: Entities, tag: Layout, column: Column) -> None:
        for row, (entity, wanted) in enumerate(zip(entities.tolist(), column, strict=True)):
            if wanted not in (True, False, None):
                raise InvalidError(f"row {row}: {tag.name} is true or false, not {wanted!r}")
            if wanted:
                self.handle.add(entity, [(tag.key, {})])
            elif wanted is not None:
                self.handle.remove(entity, tag.key)
