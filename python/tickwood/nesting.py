"""Dataclasses and enums as fields. The engine knows only leaves, with names such as `route.0.x`,
and labels; this goes between those and Python's own values."""

import dataclasses
import enum
import functools
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, get_args, get_origin, get_type_hints

_PLAIN = frozenset((bool, int, float, str))


def enum_of(annotation: Any) -> type[enum.Enum] | None:
    """The class of `Team`, or of `Annotated[Team, "u8"]`."""
    inner = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    return inner if isinstance(inner, enum.EnumType) else None  # type: ignore[return-value]


def labels_of(cls: type[enum.Enum]) -> dict[str, int]:
    """Members keep their values if all are integers, and are otherwise numbered from 0."""
    members = cls.__members__
    if all(isinstance(member.value, int) for member in members.values()):
        return {name: int(member.value) for name, member in members.items()}
    return {name: list(cls).index(member) for name, member in members.items()}


@functools.cache
def members_of(cls: type) -> dict[str, Any]:
    """The annotations of a dataclass's fields."""
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


def is_struct(annotation: Any) -> bool:
    return isinstance(annotation, type) and dataclasses.is_dataclass(annotation)


def items_of(annotation: Any) -> tuple[Any, ...]:
    """The annotations of a fixed tuple's items, if each has leaves of its own."""
    items = get_args(annotation) if get_origin(annotation) is tuple else ()
    return items if len(set(items)) == 1 and not is_plain(items[0]) else ()


def is_plain(annotation: Any) -> bool:
    """Whether the engine gives and takes its values as they are."""
    return not (is_struct(annotation) or enum_of(annotation) or items_of(annotation))


def label_of(value: Any) -> Any:
    """A member's name, or the number of several flags. Anything else stays as it is."""
    if not isinstance(value, enum.Enum):
        return value
    return value.name if value.name in type(value).__members__ else value.value


def for_engine(value: Any, annotation: Any = None) -> Any:
    """The same value with dictionaries for dataclasses, and labels for members of enums. A member
    that is also a number or a text may be meant as that, unless the annotation says otherwise."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, enum.Enum):
        is_label = enum_of(annotation) or not isinstance(value, int | float | str)
        return label_of(value) if is_label else value
    if isinstance(value, Mapping):
        return {name: for_engine(item) for name, item in value.items()}
    cls: type = type(value)
    if is_struct(cls):
        return {name: for_engine(getattr(value, name), a) for name, a in members_of(cls).items()}
    if isinstance(value, list | tuple) and not _PLAIN.issuperset(map(type, value)):
        item_annotation = next(iter(items_of(annotation)), None)
        return [for_engine(item, item_annotation) for item in value]
    return value


def nest(leaves: Iterable[tuple[str, Any]]) -> Any:
    """Dictionaries and lists within each other, from values by their dotted names."""
    groups: dict[str, list[tuple[str, Any]]] = {}
    for path, value in leaves:
        name, _, rest = path.partition(".")
        groups.setdefault(name, []).append((rest, value))
    members = {name: nest(group) if group[0][0] else group[0][1] for name, group in groups.items()}
    return list(members.values()) if "0" in members else members


def leaf_at(nested: Any, path: str) -> Any:
    for name in path.split("."):
        nested = nested[int(name) if name.isdigit() else name]
    return nested


def build(annotation: Any, value: Any) -> Any:
    """The reverse of `for_engine`. A number that is no member of its enum stays a number."""
    if is_struct(annotation):
        members = members_of(annotation)
        return annotation(**{name: build(members[name], item) for name, item in value.items()})
    if items := items_of(annotation):
        return tuple(map(build, items, value))
    if not (cls := enum_of(annotation)):
        return value
    if isinstance(value, str):
        return cls[value]
    return cls(value) if issubclass(cls, enum.Flag) else value
