"""A world's resources: one value of a component, or one object of any other class."""

import contextlib
from collections.abc import Mapping
from typing import Any, TypeGuard, TypeVar, overload

from . import _engine
from .changing import Changing
from .components import Component, key_of, pack
from .errors import InvalidError, MismatchError, NotFoundError
from .evolving import value_from

T = TypeVar("T")


def _is_object(handle: _engine.World, value: object) -> bool:
    """Whether it is none of the ways to write a component's value."""
    if isinstance(value, Component | type) or type(value) in (str, dict):
        return False
    if not isinstance(value, str | Mapping):
        return True
    given = {value: {}} if isinstance(value, str) else value
    try:
        known = [handle.layout(name) for name in given]
    except (NotFoundError, TypeError, ValueError):
        return True
    return not (known and all(isinstance(fields, Mapping) for fields in given.values()))


def _is_class_of_objects(wanted: object) -> TypeGuard[type]:
    return isinstance(wanted, type) and not issubclass(wanted, Component)


class Resources(Changing):
    __slots__ = ()

    @overload
    def resource(self, component: type[T]) -> T: ...
    @overload
    def resource(self, component: str) -> dict[str, Any]: ...
    def resource(self, component: Any) -> object:
        """A copy of the world's one value of a component; or its object of any other class."""
        if _is_class_of_objects(component):
            is_snapshot, name = self._handle.is_snapshot(), self._attached.find(component)
            if name in self._attached.shared:
                return self._attached.shared[name]
            return (self._attached.copied() if is_snapshot else self._attached).own[name]
        try:
            return self._value(component, self._handle.resource(key_of(component)))
        except MismatchError:
            fields = self._handle.resource(*self._readable(component))
            return value_from(self._handle, component, fields)

    def set_resource(self, *values: Any, shared: bool = False) -> None:
        """A component's value is state: it is forked, hashed and stored.

        Any other object is found by its class, and is neither hashed nor stored. Each fork and
        snapshot gets a deep copy of it, unless it is `shared`.
        """
        self._check_live()
        attached, components = self._attached, []
        for value in values:
            if shared and isinstance(value, Component | type):
                raise InvalidError("only an object can be shared, and not a component or a class")
            if shared or _is_object(self._handle, value):
                attached = attached.with_object(value, shared)
            else:
                components.append(value)

        def change() -> None:
            packed = []
            for value in components:
                is_new = isinstance(value, type) and not self._handle.has_resource(
                    *self._readable(value)
                )
                packed += pack(self._as_of_tick((value,), is_new), is_new)
            self._handle.set_resource(*packed)

        before, self._attached = self._attached, attached
        try:
            if len(components) < len(values) and not shared:
                attached.copied()  # now, rather than in a later fork
            if components:
                self._write_with(components, change, ())
        except BaseException:
            self._attached = before
            raise

    def remove_resource(self, component: type | str) -> None:
        if not _is_class_of_objects(component):
            wanted: Any = component
            self._handle.remove_resource(*self._readable(wanted))
            return
        self._check_live()
        with contextlib.suppress(NotFoundError):
            self._attached = self._attached.without(self._attached.find(component))
