"""The entities of a processor as a dataframe, and the dataframe that it returns as changes.

The frame is what a query gives. What comes back is matched with it by `entity_id` and by the names
of the columns, and only the values that differ are written, so the rest stay shared with the past.
"""

import inspect
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from . import _engine
from .columns import Array, Entities, Field, Layout
from .errors import InvalidError
from .frames import Column, read_column, read_columns
from .queries import LocalQuery, select
from .tables import column_name

_KINDS = (
    "polars.DataFrame",
    "polars.LazyFrame",
    "pyarrow.Table",
    "pandas.DataFrame",
    "daft.DataFrame",
)
_ID = "entity_id"


def kind_of(cls: object) -> str | None:
    """Such as "polars.DataFrame", for one of those classes. No library is imported to find out."""
    if not inspect.isclass(cls):
        return None
    kind = f"{cls.__module__.partition('.')[0]}.{cls.__name__}"
    return kind if kind in _KINDS else None


def _some(names: Sequence[object]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(str, names[:5])) + more


def _columns_of(frame: Any) -> list[tuple[str, Any]]:
    """Each as its library has it, or else as a Column."""
    kind = kind_of(type(frame))
    if kind == "polars.LazyFrame":
        return _columns_of(frame.collect())
    if kind == "daft.DataFrame":
        return _columns_of(frame.to_arrow())
    if hasattr(frame, "get_columns"):
        return [(each.name, each) for each in frame.get_columns()]
    if hasattr(frame, "itercolumns"):
        return list(zip(frame.column_names, frame.itercolumns(), strict=True))
    if isinstance(frame, Mapping) or (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        return [(each.name, each) for each in read_columns(frame) or ()]
    hint = "; one that only reads is annotated -> None" if frame is None else ""
    raise InvalidError(f"it must return a dataframe, not {type(frame).__name__}{hint}")


def _as_column(name: str, values: Any) -> Column:
    if isinstance(values, Column):
        return values
    is_polars = type(values).__module__.startswith("polars")
    if is_polars and values.dtype.is_numeric() and not values.null_count():
        values = values.to_numpy()  # NumPy's own way of asking Polars is slow
    return read_column(name, values)


def _first_null(column: Column) -> int | None:
    if isinstance(column.values, list):
        return next((row for row, item in enumerate(column.values) if item is None), None)
    return None if column.nulls is None or not column.nulls.any() else int(column.nulls.argmax())


def _is_untouched(given: Any, returned: Any) -> bool:
    """A quick test by the library itself, which spares text and lists becoming objects."""
    if type(given) is not type(returned):
        return False
    of_one_type = getattr(given, "dtype", None) == getattr(returned, "dtype", None)
    return of_one_type and bool(given.equals(returned))


def _bits(array: Array) -> Array:
    """In which NaN equals itself, and -0.0 is not 0.0."""
    return array.view(f"u{array.itemsize}")


def _change_of(before: object, after: object) -> object:
    """None if there is none."""
    after = after.tolist() if isinstance(after, np.ndarray) else after
    return None if repr(before) == repr(after) else after


class GivenFrame:
    """The rows and columns that one call of a processor gets."""

    entities: Entities

    def __init__(
        self,
        snapshot: _engine.World,
        kind: str,
        with_: list[str],
        without: list[str],
        where: str | None,
    ) -> None:
        self._kind = kind
        layouts = [Layout(snapshot, name) for name in with_]
        self._fields = {
            column_name(layout.name.lower(), field.name.replace(".", "__")): (layout, field)
            for layout in layouts
            for field in layout.fields.values()
        }
        tick = snapshot.tick() - 1
        selection = select(with_, [], without, where=where, columns=with_)
        request = (*selection, snapshot.space(), 0, tick, tick, 1)
        query = LocalQuery(partial(snapshot.source, False), request)
        names = [_ID, *self._fields]
        if kind.startswith("polars"):
            table = query.to_polars()
            self._table = type(table)([table[name] for name in names])  # select() plans a query
        else:
            self._table = query.to_arrow().select(names)
        self.entities = np.asarray(_as_column(_ID, self._table[_ID]).values)
        self.entities.flags.writeable = False

    def frame(self) -> Any:
        if self._kind == "polars.DataFrame":
            return self._table.clone()
        if self._kind == "polars.LazyFrame":
            return self._table.lazy()
        if self._kind == "pandas.DataFrame":
            return self._table.to_pandas()
        if self._kind == "daft.DataFrame":
            import daft

            return daft.from_arrow(self._table)
        return self._table

    def write_back(self, handle: _engine.World, frame: object) -> None:
        """A failure leaves it half done, for the tick to undo."""
        returned = self._check_names(_columns_of(frame))
        entities, places = self._match_rows(_as_column(_ID, returned[_ID]))
        for name, (layout, field) in self._fields.items():
            is_float = field.dtype.kind == "f" and not field.shape
            if places is None and not is_float and _is_untouched(self._table[name], returned[name]):
                continue
            before = _as_column(name, self._table[name]).values
            if places is not None:
                before = [before[i] for i in places] if isinstance(before, list) else before[places]
            try:
                _write(handle, entities, layout, field, before, _as_column(name, returned[name]))
            except InvalidError as error:
                raise InvalidError(f"in the returned column {name}, {error}") from None

    def _check_names(self, columns: list[tuple[str, Any]]) -> dict[str, Any]:
        counts, expected = Counter(name for name, _ in columns), [_ID, *self._fields]
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise InvalidError(f"the returned frame repeats the column {_some(repeated)}")
        faults = []
        if unknown := [name for name in counts if name not in expected]:
            faults.append(f"has the unknown column {_some(unknown)}")
        if missing := [name for name in expected if name not in counts]:
            faults.append(f"lacks the column {_some(missing)}")
        if faults:
            raise InvalidError(
                f"the returned frame {' and '.join(faults)}; it must have those that it was "
                f"given: {_some(expected)}"
            )
        return dict(columns)

    def _match_rows(self, column: Column) -> tuple[Entities, Array | None]:
        """The returned ids, and where each was in the given frame, unless none has moved."""
        ids = np.asarray(column.values)
        if (row := _first_null(column)) is not None:
            raise InvalidError(f"the returned frame has no {_ID} in row {row}")
        if len(ids) and (ids.dtype.kind not in "iu" or ids.ndim != 1):
            raise InvalidError(f"the returned column {_ID} must hold integers, not {ids.dtype}")
        ids = np.ascontiguousarray(ids, np.int64)
        if np.array_equal(ids, self.entities):
            return ids, None
        given_order, order = np.argsort(self.entities), np.argsort(ids)
        if not np.array_equal(ids[order], self.entities[given_order]):
            raise InvalidError(f"the returned frame {self._wrong_rows(ids)}")
        places = np.empty_like(order)
        places[order] = given_order
        return ids, places

    def _wrong_rows(self, ids: Entities) -> str:
        distinct, counts = np.unique(ids, return_counts=True)
        if extra := np.setdiff1d(distinct, self.entities).tolist():
            return f"has a row for entity {_some(extra)}, which it was not given; use world.spawn"
        if repeated := distinct[counts > 1].tolist():
            return f"has more than one row for entity {_some(repeated)}"
        lost = np.setdiff1d(self.entities, distinct).tolist()
        return f"has lost the row of entity {_some(lost)}; use where= or world.despawn"


def _write(
    handle: _engine.World,
    entities: Entities,
    layout: Layout,
    field: Field,
    before: Array | list[Any],
    column: Column,
) -> None:
    """Writes the values of one field that differ from `before`."""
    if column.nulls is not None and not isinstance(before, list) and before.dtype.kind == "f":
        # To pandas NaN is missing, which is no fault where the field held NaN already.
        kept = column.nulls & np.isnan(before)
        column = Column(column.name, np.where(kept, before, column.values), column.nulls & ~kept)
    if (row := _first_null(column)) is not None:
        raise InvalidError(f"entity {entities[row]} has no value")
    after = column.values
    if isinstance(before, list) or isinstance(after, list) or after.ndim > 1:
        pairs = zip(Column(column.name, before).to_list(), column.to_list(), strict=True)
        changes = [_change_of(old, new) for old, new in pairs]
        handle.write_column(entities, layout.key, field.name, changes)
        return
    after = np.ascontiguousarray(layout.cast(field, after))
    differs = _bits(after) != _bits(before)
    if differs.all():
        handle.write_column(entities, layout.key, field.name, after)
    elif differs.any():
        handle.write_column(entities[differs], layout.key, field.name, after[differs])
