"""A component's fields as NumPy arrays.

NumPy cannot take an array back, so no array may be able to do harm later. One that is read either
lies in a snapshot that it keeps alive, or is a copy. One that is written is always a copy, which
goes into the world when the processor returns.
"""

from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _engine
from .errors import InvalidError, ReadOnlyError
from .nesting import label_of

Array: TypeAlias = NDArray[Any]

Entities: TypeAlias = NDArray[np.int64]
"""Entity ids. A processor's parameter of this type gets those of its rows."""

C = TypeVar("C")

_DTYPES = {"bool": np.dtype(bool), "entity": np.dtype(np.int64), "text": np.dtype(object)} | {
    f"{letter}{8 * size}": np.dtype(f"{letter}{size}")
    for letter, sizes in (("i", (1, 2, 4, 8)), ("u", (1, 2, 4, 8)), ("f", (4, 8)))
    for size in sizes
}


class Field(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int
    kind: str
    labels: dict[str, int]


def _as_number(labels: Mapping[str, int], value: Any) -> Any:
    """The number of a label, or of an enum's member, or those of several. Anything else stays."""
    if isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.dtype.kind in "OU"
    ):
        return [_as_number(labels, item) for item in value]
    label = label_of(value)
    if not isinstance(label, str):
        return label
    for name, number in labels.items():
        if name.lower() == label.lower():
            return number
    raise InvalidError(f"there is no label {label!r}; there are {', '.join(labels)}")


class Labelled(np.ndarray[Any, Any]):
    """The numbers of an enum field. Labels and members can be compared with it, and put in it."""

    labels: Mapping[str, int]

    def __array_finalize__(self, source: Any) -> None:
        self.labels = getattr(source, "labels", {})

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        def plain(value: Any) -> Any:
            return (
                np.asarray(value) if isinstance(value, Labelled) else _as_number(self.labels, value)
            )

        if "out" in options:
            options["out"] = tuple(map(plain, options["out"]))
        return getattr(ufunc, method)(*map(plain, inputs), **options)

    def __setitem__(self, rows: Any, values: Any) -> None:
        super().__setitem__(rows, _as_number(self.labels, values))


class Layout:
    """How a world lays out one component."""

    def __init__(self, handle: _engine.World, key: object) -> None:
        self.key = key
        self.name, self.size, fields = handle.layout(key)
        self.fields = {
            name: Field(
                name,
                _DTYPES["text" if length < 0 or kind == "char" else kind],
                (length,) if length > 0 and kind != "char" else (),
                offset,
                kind,
                labels,
            )
            for name, kind, length, offset, labels in fields
        }

    def has_struct(self, path: str) -> bool:
        return any(name.startswith(f"{path}.") for name in self.fields)

    def cast(self, field: Field, values: Any) -> Array:
        """The values in the field's own type. None is wrapped, cut short or made infinite."""
        array: Array = np.asarray(_as_number(field.labels, values) if field.labels else values)
        if array.dtype == field.dtype:
            return array
        place = f"{self.name}.{field.name} is {field.dtype}"
        if array.dtype.kind not in "biuf":
            raise InvalidError(f"{place}, which cannot hold values of type {array.dtype}")
        with np.errstate(all="ignore"):
            cast = array.astype(field.dtype)
        wrong = np.isinf(cast) & np.isfinite(array) if field.dtype.kind == "f" else cast != array
        if wrong.any():
            first = tuple(np.argwhere(wrong)[0])
            row = f"row {first[0]}: " if first else ""
            raise InvalidError(f"{row}{place}, which cannot hold {array[first]}")
        return cast


def as_entities(entities: Any) -> Entities:
    array = np.asarray(entities)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InvalidError("entities must be a flat sequence of integers")
    return np.require(array, np.int64, ["C", "A"])


class Nested:
    """A struct within a component, or an array of them: `body.position.x`, `ship.route[0].x`."""

    _whole: "Read[Any]"
    _path: str

    def __init__(self, whole: "Read[Any]", path: str) -> None:
        self.__dict__.update(_whole=whole, _path=path)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._whole, f"{self._path}.{name}")

    def __setattr__(self, name: str, values: Any) -> None:
        setattr(self._whole, f"{self._path}.{name}", values)

    def __getitem__(self, index: int) -> Any:
        try:
            return self.__getattr__(str(index))
        except AttributeError:
            raise IndexError(f"{self._path} has no item {index!r}") from None

    def __setitem__(self, index: int, values: Any) -> None:
        self.__setattr__(str(index), values)


class Read(Generic[C]):
    """The fields of a component as read-only arrays, a row per entity: `velocity.vx`."""

    _snapshot: _engine.World
    _entities: Entities
    _layout: Layout

    def __init__(self, snapshot: _engine.World, entities: Entities, layout: Layout) -> None:
        self.__dict__.update(_snapshot=snapshot, _entities=entities, _layout=layout)

    def __len__(self) -> int:
        return len(self._entities)

    def __dir__(self) -> list[str]:
        return list(self._layout.fields)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}[{self._layout.name}] of {len(self)} entities>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._layout.fields and self._layout.has_struct(name):
            return Nested(self, name)
        field = self._field(name)
        array = self._load(field)
        if field.labels:
            array = labelled = array.view(Labelled)
            labelled.labels = field.labels
        self.__dict__[name] = array
        return array

    def __setattr__(self, name: str, values: Any) -> None:
        kind = self._layout.name
        raise ReadOnlyError(f"{kind} is only read here; a processor can take tw.Write[{kind}]")

    def _field(self, name: str) -> Field:
        if name not in self._layout.fields:
            raise AttributeError(f"{self._layout.name} has no field {name!r}", name=name, obj=self)
        return self._layout.fields[name]

    def _copy(self, field: Field) -> Array:
        place = self._entities, self._layout.key, field.name
        if field.dtype.hasobject:
            objects = [None] * len(self)
            self._snapshot.read_column(*place, objects)
            return np.fromiter(objects, object, len(self))
        array = np.empty((len(self), *field.shape), field.dtype)
        self._snapshot.read_column(*place, array)
        return array

    def _load(self, field: Field) -> Array:
        block: Any = self._snapshot.view(self._entities, self._layout.key)
        if block is None or field.dtype.hasobject:
            array = self._copy(field)
            array.flags.writeable = False
            return array
        strides = (self._layout.size, field.dtype.itemsize)[: 1 + len(field.shape)]
        return np.ndarray((len(self), *field.shape), field.dtype, block, field.offset, strides)


class Write(Read[C]):
    """The same, to change: `position.x += velocity.vx`, or `position.x[fast] = 0`."""

    _is_over = False

    def __setattr__(self, name: str, values: Any) -> None:
        if self._is_over:
            raise ReadOnlyError(f"the processor that could write {self._layout.name} has returned")
        field = self._field(name)
        array = getattr(self, name)
        if values is array:
            return
        if field.dtype.hasobject and not isinstance(values, str):
            array[...] = np.fromiter(values, object)
        else:
            array[...] = values if field.dtype.hasobject else self._layout.cast(field, values)

    def _load(self, field: Field) -> Array:
        array = self._copy(field)
        array.flags.writeable = not self._is_over
        return array

    def _touched(self) -> list[tuple[str, Array]]:
        return [(name, array) for name, array in self.__dict__.items() if name[0] != "_"]

    def _store(self, world: _engine.World) -> None:
        for name, array in self._touched():
            column = array.tolist() if array.dtype.hasobject else array
            world.write_column(self._entities, self._layout.key, name, column)

    def _end(self) -> None:
        """Makes a late write an error, where it would otherwise be lost in silence."""
        self.__dict__["_is_over"] = True
        for _, array in self._touched():
            array.flags.writeable = False
