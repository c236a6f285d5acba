"""Components as annotated classes."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import (
    Annotated,
    Any,
    ClassVar,
    TypeAlias,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

from . import _engine
from .encoding import to_json
from .errors import InvalidError

i8: TypeAlias = Annotated[int, "i8"]
i16: TypeAlias = Annotated[int, "i16"]
i32: TypeAlias = Annotated[int, "i32"]
i64: TypeAlias = Annotated[int, "i64"]
u8: TypeAlias = Annotated[int, "u8"]
u16: TypeAlias = Annotated[int, "u16"]
u32: TypeAlias = Annotated[int, "u32"]
u64: TypeAlias = Annotated[int, "u64"]
f32: TypeAlias = Annotated[float, "f32"]
f64: TypeAlias = Annotated[float, "f64"]
Entity: TypeAlias = Annotated[int, "entity"]

_KINDS = {bool: "bool", int: "i64", float: "f64", str: "text"}

_declare = functools.cache(_engine.declare)


def _kind(annotation: Any, place: str) -> str:
    """A field's type as a model file writes it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated and isinstance(arguments[1], str):
        return arguments[1]
    if origin is list and arguments:
        return f"{_kind(arguments[0], place)}[]"
    if origin is tuple and len(set(arguments)) == 1:
        return f"{_kind(arguments[0], place)}[{len(arguments)}]"
    if annotation not in _KINDS:
        raise InvalidError(
            f"{place} cannot be {annotation!r}: a field is bool, int, float, str, a sized type "
            "such as tw.f32, tw.Entity, or a list or a fixed tuple of one type"
        )
    return _KINDS[annotation]


def _describe(field: "dataclasses.Field[Any]", annotation: Any, place: str) -> dict[str, Any]:
    kind = _kind(annotation, place)
    default: Any = field.default
    if field.default_factory is not dataclasses.MISSING:
        default = field.default_factory()
    if default is dataclasses.MISSING or default == []:
        return {"type": kind}
    if isinstance(default, tuple):
        if len(set(default)) != 1:
            raise InvalidError(f"the default of {place} must have the same value in every item")
        default = default[0]
    return {"type": kind, "default": default}


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Component:
    """The base of components and resources. Each subclass is a frozen dataclass.

    class Position(tw.Component):
        x: float = 0.0
        y: float = 0.0

    One without fields is a tag. The class's name is the component's.
    """

    _declaration: ClassVar[str]

    def __init_subclass__(cls) -> None:
        declared: Any = dataclasses.dataclass(frozen=True)(cls)
        hints = get_type_hints(cls, include_extras=True)
        fields = {
            field.name: _describe(field, hints[field.name], f"{cls.__name__}.{field.name}")
            for field in dataclasses.fields(declared)
        }
        cls._declaration = to_json({"name": cls.__name__, "fields": fields})
        _declare(cls._declaration)


ComponentType: TypeAlias = type[Component] | str
"""A component's class, or its name."""

Value: TypeAlias = Component | ComponentType | Mapping[str, Mapping[str, Any]]
"""An instance, a class or a name for the defaults, or {"Position": {"x": 1}} for some fields."""


def key_of(component: ComponentType) -> object:
    """What the engine takes for a type."""
    if isinstance(component, str):
        return component
    try:
        return _declare(component._declaration)
    except AttributeError:
        raise TypeError(
            f"expected a subclass of tw.Component or a name, not {component!r}"
        ) from None


def listed(components: ComponentType | Iterable[ComponentType]) -> tuple[ComponentType, ...]:
    return (components,) if isinstance(components, str | type) else tuple(components)


def keys_of(components: ComponentType | Iterable[ComponentType]) -> tuple[object, ...]:
    return tuple(map(key_of, listed(components))) if components else ()


def name_of(component: ComponentType) -> str:
    return component if isinstance(component, str) else component.__name__


def names_of(components: ComponentType | Iterable[ComponentType]) -> list[str]:
    return [name_of(component) for component in listed(components)]


def unpack(values: Iterable[Value]) -> list[tuple[ComponentType, dict[str, Any]]]:
    """Each component among the values, with the fields that are given."""
    pairs: list[tuple[ComponentType, dict[str, Any]]] = []
    for value in values:
        if isinstance(value, Component):
            pairs.append((type(value), value.__dict__))
        elif isinstance(value, Mapping):
            pairs += [(name, dict(fields)) for name, fields in value.items()]
        else:
            pairs.append((value, {}))
    return pairs


def pack(values: Iterable[Value]) -> list[tuple[object, dict[str, Any]]]:
    """What the engine takes for values."""
    return [(key_of(component), fields) for component, fields in unpack(values)]
