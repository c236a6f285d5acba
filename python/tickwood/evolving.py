"""A class whose fields are not those that a world has for its component.

One that only adds fields loses nothing. Writing with it brings the world up to it, and reading with
it gives the defaults for what the world lacks. Any other change must be asked for by name.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from . import _engine
from .components import Component, ComponentType, Value, key_of, name_of, unpack
from .errors import InvalidError, MismatchError, NotFoundError
from .library import models
from .nesting import build, nest

Conversion: TypeAlias = Mapping[str, str | None]
"""For each of the world's fields that changes, its name in the class, or None to drop it."""


def _empty_world() -> _engine.World:
    return _engine.World(0, None, None, b"", None)


def _forms(handle: _engine.World, key: object) -> dict[str, tuple[str, int, dict[str, int]]]:
    """The kind, the length and the labels of each field."""
    return {name: (kind, size, labels) for name, kind, size, _, labels in handle.layout(key)[2]}


def _spell(kind: str, length: int, labels: Mapping[str, int]) -> str:
    form = kind if length == 0 else f"{kind}[{length if length > 0 else ''}]"
    return f"{form} with the labels {dict(labels)}" if labels else form


def disagrees(handle: _engine.World, component: ComponentType) -> bool:
    try:
        handle.layout(key_of(component))
    except MismatchError:
        return True
    except NotFoundError:
        pass
    return False


def lags(handle: _engine.World, component: ComponentType) -> bool:
    """Whether it is an earlier form of the world's component, which has gained fields since."""
    if not disagrees(handle, component) or not _is_same_sort(handle, component):
        return False
    declared, known = _forms(_empty_world(), key_of(component)), _forms(handle, name_of(component))
    return declared.items() < known.items()


def _check_only_adds(handle: _engine.World, cls: ComponentType, but: Conversion) -> None:
    """`but` has the fields that may change, and the structs that hold them."""
    name, declared = name_of(cls), _forms(_empty_world(), key_of(cls))
    for field, (kind, length, labels) in _forms(handle, name).items():
        if any(f"{field}.".startswith(f"{each}.") for each in but):
            continue
        if field not in declared:
            raise MismatchError(
                f"{name} has the field {field} in the world, but not here. To drop its values, "
                f"call world.define({name}, convert={{{field!r}: None}}); to keep them under "
                "another name, give that in place of None"
            )
        new_kind, new_length, new_labels = declared[field]
        keeps_labels = labels.items() <= new_labels.items() and bool(labels) == bool(new_labels)
        if (kind, length) != (new_kind, new_length) or not keeps_labels:
            raise MismatchError(
                f"{name}.{field} is {_spell(*declared[field])} here, but "
                f"{_spell(kind, length, labels)} in the world. To convert its values, call "
                f"world.define({name}, convert={{{field!r}: {field!r}}})"
            )


def _is_same_sort(handle: _engine.World, cls: ComponentType) -> bool:
    """Whether the names agree in case too, and the storage does."""
    name = name_of(cls)
    is_sparse = _empty_world().is_sparse(key_of(cls))
    return handle.layout(name)[0] == name and handle.is_sparse(name) == is_sparse


def readable(handle: _engine.World, components: Iterable[ComponentType]) -> list[ComponentType]:
    """With its name in place of each class that only adds fields, or only lacks some."""
    found: list[ComponentType] = []
    for component in components:
        try:
            handle.layout(key_of(component))
        except MismatchError:
            kept = _forms(handle, name_of(component)).keys()
            declared = _forms(_empty_world(), key_of(component)).keys()
            if _is_same_sort(handle, component) and kept <= declared:
                _check_only_adds(handle, component, {})
            elif not lags(handle, component):
                raise
            found.append(name_of(component))
        else:
            found.append(component)
    return found


def without_new_fields(handle: _engine.World, value: Value, new: bool) -> Value:
    """What a value of a class that only adds fields would have been before it did."""
    if not isinstance(value, Component | type):
        return value
    [(cls, fields)] = unpack([value], new)
    if readable(handle, [cls]) == [cls]:
        return value
    known = {re.split(r"[.\[]", leaf)[0] for leaf in _forms(handle, name_of(cls))}
    return {name_of(cls): {name: each for name, each in fields.items() if name in known}}


def value_from(handle: _engine.World, component: ComponentType, fields: tuple[Any, ...]) -> Any:
    """From fields as the world has them, each going to its namesake in the class."""
    names = (field[0] for field in handle.layout(name_of(component))[2])
    leaves = dict(zip(names, fields, strict=True))
    if isinstance(component, str):
        return nest(leaves.items())
    if disagrees(handle, component):
        scratch, key = _empty_world(), key_of(component)
        declared = _forms(scratch, key)
        entity = scratch.spawn((key, {name: leaves[name] for name in leaves.keys() & declared}))
        leaves = dict(zip(declared, scratch.get(entity, key), strict=True))
    return build(component, nest(leaves.items()))


def _check_not_native(handle: _engine.World, name: str) -> None:
    model = models().get(handle.model_name(), {"source": ""})
    if "source" not in model and name in model["components"]:
        raise MismatchError(
            f"{name} belongs to the C code of the model {model['name']}, which needs its fields "
            "as they are; put the new ones in a component of their own"
        )


def _check_model_holds(handle: _engine.World, name: str) -> None:
    """A rule, a metric or a view that has lost a field would fail only later."""
    model = json.loads(handle.describe_model())
    draft = handle.fork()
    try:
        draft.measure()
        for rule in model["processors"]:
            if not rule.get("native"):
                draft.apply("remove_processor", json.dumps({"name": rule["name"]}))
                draft.apply("add_processor", json.dumps({"processor": rule}))
    except (InvalidError, NotFoundError) as error:
        raise MismatchError(f"the model needs {name} as it is: {error}") from None


def upgrade(handle: _engine.World, cls: type[Component], convert: Conversion | None) -> None:
    """After a failure, the caller restores the world."""
    name = cls.__name__
    if handle.layout(name)[0] != name or (convert is None and not _is_same_sort(handle, cls)):
        handle.layout(key_of(cls))  # which says how they differ
    _check_only_adds(handle, cls, convert or {})
    _check_not_native(handle, name)
    handle.upgrade(key_of(cls), tuple((name, old, new) for old, new in (convert or {}).items()))
    if convert:
        _check_model_holds(handle, name)
