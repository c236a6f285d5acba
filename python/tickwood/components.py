"""Components as annotated classes."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Iterable, Iterator, Mapping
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
from .nesting import (
    enum_of,
    for_engine,
    is_plain,
    is_struct,
    items_of,
    label_of,
    labels_of,
    members_of,
)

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
    if origin is Annotated and isinstance(arguments[1], str) and not enum_of(annotation):
        return arguments[1]
    if origin is list and arguments:
        return f"{_kind(arguments[0], place)}[]"
    if origin is tuple and len(set(arguments)) == 1:
        return f"{_kind(arguments[0], place)}[{len(arguments)}]"
    if annotation not in _KINDS:
        raise InvalidError(
            f"{place} cannot be {annotation!r}: a field is bool, int, float, str, a sized type "
            "such as tw.f32, tw.Entity, or a list or a fixed tuple of one type; or a dataclass, "
            "an enum, or a fixed tuple of either"
        )
    return _KINDS[annotation]


def _default(field: "dataclasses.Field[Any]") -> Any:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def _zero(annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if cls := enum_of(annotation):
        labels = labels_of(cls)
        return cls[min(labels, key=lambda name: labels[name] != 0)]
    if is_struct(annotation):
        missing = (
            f.name for f in dataclasses.fields(annotation) if _default(f) is dataclasses.MISSING
        )
        return annotation(**{name: _zero(members_of(annotation)[name]) for name in missing})
    if origin is tuple:
        return tuple(map(_zero, arguments))
    return _zero(arguments[0]) if origin is Annotated else (origin or annotation)()


def _complete_defaults(cls: type, hints: Mapping[str, Any]) -> None:
    """A list is empty by default. A dataclass then wants a default for every later field too,
    and those get the engine's, which is zero."""
    inherited = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    needs_one = any(_default(field) is not dataclasses.MISSING for field in inherited)
    for name in inspect.get_annotations(cls):
        hint, given = hints[name], getattr(cls, name, dataclasses.MISSING)
        if hint in (ClassVar, dataclasses.KW_ONLY) or get_origin(hint) is ClassVar:
            continue
        field: Any = given
        if not isinstance(given, dataclasses.Field):
            field = dataclasses.field(default=given)
        default = _default(field)
        if default is dataclasses.MISSING and (needs_one or get_origin(hint) is list):
            if is_plain(hint):
                _kind(hint, f"{cls.__name__}.{name}")
            default = field.default = _zero(hint)
            setattr(cls, name, field)
        if isinstance(default, list) or is_struct(type(default)):
            field.default = dataclasses.MISSING
            field.default_factory = functools.partial(copy.deepcopy, default)
            setattr(cls, name, field)
        needs_one |= default is not dataclasses.MISSING


def _describe(default: Any, annotation: Any, place: str) -> dict[str, Any]:
    kind = _kind(annotation, place)
    if default is dataclasses.MISSING or default == []:
        return {"type": kind}
    if isinstance(default, tuple):
        if len(set(default)) != 1:
            raise InvalidError(f"the default of {place} must have the same value in every item")
        default = default[0]
    return {"type": kind, "default": default}


def _describe_leaves(default: Any, annotation: Any, place: str) -> Iterator[tuple[str, Any]]:
    """Each leaf's dotted name, after that of the class, and its declaration."""
    has_default = default is not dataclasses.MISSING
    if is_struct(annotation) and dataclasses.fields(annotation):
        for field in dataclasses.fields(annotation):
            own = getattr(default, field.name) if has_default else _default(field)
            yield from _describe_leaves(
                own, members_of(annotation)[field.name], f"{place}.{field.name}"
            )
    elif items := items_of(annotation):
        if has_default and len(default) != len(items):
            raise InvalidError(f"the default of {place} must have {len(items)} items")
        for i, item in enumerate(items):
            yield from _describe_leaves(
                default[i] if has_default else default, item, f"{place}.{i}"
            )
    elif cls := enum_of(annotation):
        kind = get_args(annotation)[1] if get_origin(annotation) is Annotated else "i32"
        initial = {"default": label_of(default)} if has_default else {}
        yield place.partition(".")[2], {"type": kind, "labels": labels_of(cls)} | initial
    else:
        yield place.partition(".")[2], _describe(default, annotation, place)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Component:
    """The base of components and resources. Each subclass is a frozen dataclass.

    class Position(tw.Component):
        x: float = 0.0
        y: float = 0.0

    One without fields is a tag. The class's name is the component's. For one that entities often
    gain and lose, write `class Stunned(tw.Component, sparse=True)`: then no row moves. A subclass
    is sparse if its base is.
    """

    _declaration: ClassVar[str]
    _defaults: ClassVar[dict[str, Any]]
    _is_plain: ClassVar[bool]
    _is_sparse: ClassVar[bool] = False

    def __init_subclass__(cls, *, sparse: bool | None = None) -> None:
        hints = get_type_hints(cls, include_extras=True)
        _complete_defaults(cls, hints)
        declared: Any = dataclasses.dataclass(frozen=True)(cls)
        defaults = {field.name: _default(field) for field in dataclasses.fields(declared)}
        fields: dict[str, Any] = {}
        for name, default in defaults.items():
            fields.update(_describe_leaves(default, hints[name], f"{cls.__name__}.{name}"))
        cls._is_plain = all(is_plain(hints[name]) for name in defaults)
        cls._defaults = {
            k: for_engine(v, hints[k]) for k, v in defaults.items() if v is not dataclasses.MISSING
        }
        if sparse is not None:
            cls._is_sparse = sparse
        storage = {"sparse": cls._is_sparse} if cls._is_sparse else {}
        cls._declaration = to_json({"name": cls.__name__, "fields": fields} | storage)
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


def unpack(values: Iterable[Value], new: bool = True) -> list[tuple[ComponentType, dict[str, Any]]]:
    """Each component among the values, with the fields that are given.

    For a `new` value a class gives its own defaults, since the world may have learnt others first.
    """
    pairs: list[tuple[ComponentType, dict[str, Any]]] = []
    for value in values:
        if isinstance(value, type):  # before Mapping, which is slow to rule out
            pairs.append((value, getattr(value, "_defaults", {}) if new else {}))
        elif isinstance(value, Component):
            pairs.append((type(value), value.__dict__ if value._is_plain else for_engine(value)))
        elif isinstance(value, Mapping):
            pairs += [(name, for_engine(dict(fields))) for name, fields in value.items()]
        else:
            pairs.append((value, {}))
    return pairs


def pack(values: Iterable[Value], new: bool = True) -> list[tuple[object, dict[str, Any]]]:
    """What the engine takes for values."""
    return [(key_of(component), fields) for component, fields in unpack(values, new)]
