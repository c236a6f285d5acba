"""The arrays that go into a batch and come out of it: their columns, shapes and types."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _engine
from .episodes import list_seeds
from .errors import InvalidError

Array: TypeAlias = NDArray[Any]

Worlds: TypeAlias = ArrayLike | slice | range | None
"""Some of a batch's worlds: their indexes, a mask, a slice, or None for all."""

MOST_WORLDS = 1 << 24

_DTYPES = {
    "bool": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8",
    "u8": "u1", "u16": "u2", "u32": "u4", "u64": "u8", "f32": "f4", "f64": "f8",
}  # fmt: skip
_NUMBERS = frozenset(np.dtype(code) for code in _DTYPES.values())


@dataclass(frozen=True)
class Columns:
    """A group of a batch's columns, with more said than their names.

    `where` chooses the entities. With `rows`, a world may have any number of them up to that, and
    the rows left over hold `fill`. `dtype` is an output's type.
    """

    names: str | Sequence[str]
    _: KW_ONLY
    where: str | None = None
    rows: int | None = None
    fill: float = 0
    dtype: DTypeLike | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.names, str):
            names = tuple(self.names) if isinstance(self.names, list | tuple) else (self.names,)
            if not all(isinstance(name, str) for name in names):
                raise InvalidError(f"columns are a name or a list of names, not {self.names!r}")
            object.__setattr__(self, "names", names)
        if self.rows is not None and not 0 < self.rows < 2**31:
            raise InvalidError(f"a world cannot have {self.rows} rows")


Group: TypeAlias = str | Sequence[str] | Columns


def as_columns(group: Group) -> Columns:
    return group if isinstance(group, Columns) else Columns(group)


@dataclass(frozen=True, slots=True)
class Layout:
    """What a batch made of some columns. `shape` is that of one world's part of the array."""

    names: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    index: int

    def empty(self, count: int) -> tuple[int, Array]:
        return self.index, np.empty((count, *self.shape), self.dtype)

    def actions(self, given: ArrayLike, count: int) -> tuple[int, Array]:
        array = numbers_of(given)
        shape = (count, *self.shape)
        if array.shape == shape or _without_last_ones(array.shape) == _without_last_ones(shape):
            return self.index, array
        if array.ndim == 0:
            return self.index, np.full(shape, array)
        raise InvalidError(
            f"the actions for {', '.join(self.names)} need the shape {shape}, not {array.shape}"
        )


def numbers_of(actions: ArrayLike) -> Array:
    """An array that the engine can read."""
    if hasattr(actions, "mask") and np.ma.is_masked(actions):
        raise InvalidError("a masked action has no value; choose the worlds with `worlds`")
    array = np.asarray(actions, order="C")
    if array.dtype not in _NUMBERS:
        if array.dtype.kind not in "iuf" or array.itemsize > 8:
            raise InvalidError(f"actions are numbers of up to 64 bits, not {array.dtype}")
        array = array.astype(f"{array.dtype.kind}8")
    if isinstance(actions, list | tuple) and array.dtype.kind == "f":
        _refuse_rounding(actions, array)
    return array


def _refuse_rounding(listed: Sequence[Any], floats: Array) -> None:
    """NumPy makes floats of a list whose numbers have no other type in common."""
    large = np.abs(floats) >= np.float64(2**53)
    for number in np.array(listed, object)[large] if large.any() else ():
        if isinstance(number, int | np.integer) and int(number) != float(number):
            raise InvalidError(
                f"the action {number} would be rounded, since the others make its array one of "
                "floats; give its column a group of its own"
            )


def _without_last_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    while shape and shape[-1] == 1:
        shape = shape[:-1]
    return shape


def lay_out(handle: _engine.Batch, columns: Columns, *, for_actions: bool = False) -> Layout:
    is_alone = isinstance(columns.names, str)
    names = (columns.names,) if isinstance(columns.names, str) else tuple(columns.names)
    index, rows, count, width, kind = handle.define(
        names, columns.where, columns.rows or 0, columns.fill
    )
    shape: tuple[int, ...] = ()
    if width:
        shape = (rows // width, width)
    elif rows > 1 or columns.rows:
        shape = (rows,)
    if count > 1 or not is_alone:
        shape += (count,)
    dtype = np.dtype(_DTYPES[kind] if columns.dtype is None else columns.dtype)
    if dtype not in _NUMBERS:
        raise InvalidError(f"a batch cannot give an array of {dtype}")
    layout = Layout(names, shape, dtype, index)
    # A call for no world checks the rest.
    nothing, empty = np.empty(0, np.int64), (layout.empty(0),)
    handle.step(nothing, empty if for_actions else (), 0, () if for_actions else empty, None)
    return layout


def indexes_of(worlds: Worlds, count: int) -> NDArray[np.int64]:
    """The engine checks that they are in range."""
    if worlds is None or isinstance(worlds, slice):
        worlds = range(count)[worlds or slice(None)]
    if isinstance(worlds, range):
        worlds = worlds[: count + 1]  # enough to show that a longer one is wrong
        return np.arange(worlds.start, worlds.stop, worlds.step, dtype=np.int64)
    array = np.asarray(worlds)
    if array.dtype.kind == "b":
        if array.shape != (count,):
            raise InvalidError(f"a mask needs the shape ({count},), not {array.shape}")
        array = array.nonzero()[0]
    elif array.ndim > 1 or (array.dtype.kind not in "iu" and array.size > 0):
        raise InvalidError("worlds are chosen by a list of indexes, a mask or a slice")
    return np.ascontiguousarray(array, np.int64)


def seeds_of(seeds: Iterable[int] | None) -> NDArray[np.uint64] | None:
    if seeds is None:
        return None
    if isinstance(seeds, np.ndarray) and seeds.ndim == 1 and seeds.dtype.kind in "iu":
        if seeds.dtype.kind == "i" and seeds.min(initial=0) < 0:
            raise InvalidError("each seed is from 0 to 2**64 - 1")
        return seeds.astype(np.uint64)
    if isinstance(seeds, range) and seeds[MOST_WORLDS:]:
        raise InvalidError(
            f"there are more seeds than the {MOST_WORLDS} worlds that a batch may have"
        )
    if isinstance(seeds, Sequence) and not seeds:
        return np.empty(0, np.uint64)
    return np.array(list_seeds(seeds), np.uint64)
