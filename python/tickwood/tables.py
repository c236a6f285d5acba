"""Results that dataframe libraries can take."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .charts import draw_table
from .columns import Array
from .showing import MOST_ROWS, as_html
from .stopping import stoppable

Rows: TypeAlias = list[dict[str, Any]]

_SEPARATOR = "__"


def column_name(component: str, field: str) -> str:
    return f"{component}{_SEPARATOR}{field}"


def split_column_name(name: str) -> tuple[str, str]:
    """The component and the field of `position__x` or `Position.x`."""
    component, _, field = name.replace(".", _SEPARATOR).partition(_SEPARATOR)
    return component, field


class Tabular(ABC):
    """Rows that pyarrow, Polars, pandas and DuckDB read through the Arrow C stream interface."""

    @abstractmethod
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

    @abstractmethod
    def rows(self) -> list[dict[str, Any]]:
        """A dictionary for each row."""

    def to_arrow(self) -> Any:
        """A pyarrow.Table."""
        import pyarrow

        with stoppable():
            return pyarrow.table(self)

    def to_pandas(self) -> Any:
        """A pandas.DataFrame. It needs pyarrow."""
        return self.to_arrow().to_pandas()

    def to_polars(self) -> Any:
        """A polars.DataFrame."""
        import polars

        with stoppable():
            return polars.DataFrame(self)


def _column(name: str, values: list[Any]) -> Array:
    if name in ("seed", "hash"):
        return np.array(values, np.uint64)
    if all(isinstance(value, int | float) for value in values):
        return np.array(values)
    return np.fromiter(values, object, len(values))


class Table(Tabular):
    """Metrics in memory, as a NumPy array per column: `table["tick"]`."""

    def __init__(self, columns: Mapping[str, Array]) -> None:
        self.columns = dict(columns)

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, Any]], names: Iterable[str] = ()) -> "Table":
        """A value that is missing or None becomes NaN."""
        names = names or dict.fromkeys(name for row in rows for name in row)
        cells = {
            name: [np.nan if row.get(name) is None else row[name] for row in rows] for name in names
        }
        return cls({name: _column(name, values) for name, values in cells.items()})

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        def rows(part: slice) -> Rows:
            return Table({name: array[part] for name, array in self.columns.items()}).rows()

        half = MOST_ROWS // 2
        is_long = len(self) > MOST_ROWS
        shown = [*rows(slice(half)), None, *rows(slice(-half, None))] if is_long else self.rows()
        return as_html(f"{len(self):,} rows", shown, self.columns)

    def plot(self, *metrics: str, by: str | Iterable[str] | None = None, ax: Any = None) -> Any:
        """Draws a matplotlib chart for each metric, or all in `ax`, and returns the axes.

        There is a line for each combination of the parameters, or of the columns in `by`. It is the
        median over the seeds, amid their middle half and their range.
        """
        arms = None if by is None else [by] if isinstance(by, str) else list(by)
        return draw_table(self.columns, metrics, arms, ax)

    def _plain_columns(self) -> dict[str, Any]:
        return {
            name: array.tolist() if array.dtype.hasobject else array
            for name, array in self.columns.items()
        }

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import pyarrow

        return pyarrow.table(self._plain_columns()).__arrow_c_stream__(requested_schema)

    def rows(self) -> list[dict[str, Any]]:
        cells = zip(*(array.tolist() for array in self.columns.values()), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in cells]

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self._plain_columns())

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(self._plain_columns())
