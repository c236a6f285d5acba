"""What every change to a world goes through: classes with new fields, and observers."""

import contextlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

from . import _engine
from .attached import Attached
from .components import Component, ComponentType, Value, key_of, keys_of, listed, unpack
from .errors import InvalidError, MismatchError, ReadOnlyError
from .evolving import Conversion, disagrees, lags, readable, upgrade, without_new_fields
from .nesting import build, nest
from .watching import Observer, Watch

T = TypeVar("T")


class Changing:
    """The first of the classes that make up a World."""

    __slots__ = ("_attached", "_handle", "_watch")

    _handle: _engine.World
    _attached: Attached
    _watch: Watch | None

    def _value(self, component: ComponentType, fields: tuple[Any, ...]) -> Any:
        if not isinstance(component, str) and component._is_plain:
            return component(*fields)
        names = (field[0] for field in self._handle.layout(key_of(component))[2])
        nested = nest(zip(names, fields, strict=True))
        return nested if isinstance(component, str) else build(component, nested)

    def _watch_run(self, has_hooks: bool) -> Watch | None:
        """What must hear of the ticks of a run that is about to begin, if anything must."""
        if not (has_hooks or self._attached.functions or (self._watch and self._watch.observers)):
            return None
        self._watch = self._watch or Watch()
        return self._watch

    def _as_of_tick(self, values: tuple[Value, ...], new: bool = True) -> tuple[Value, ...]:
        """The code that replays a tick may see a class that has gained fields since."""
        if self._handle.replayed_answers() is None:
            return values
        return tuple(without_new_fields(self._handle, value, new) for value in values)

    def _change(self, values: Iterable[Value], change: Callable[..., T], *arguments: object) -> T:
        """For one that may spawn or despawn."""
        if self._watch:
            return self._watch.hear(self, partial(self._write_with, values, change, arguments))
        return self._write_with(values, change, arguments)

    def _write_with(
        self, values: Iterable[Value], change: Callable[..., T], arguments: tuple[object, ...]
    ) -> T:
        """If the values' classes have new fields, the world gains them first."""
        try:
            return change(*arguments)
        except MismatchError:
            if not (newer := self._disagreeing(component for component, _ in unpack(values))):
                raise
        with self._upgraded(newer, None):
            return change(*arguments)

    def _disagreeing(self, components: Iterable[ComponentType]) -> list[type[Component]]:
        return [c for c in components if not isinstance(c, str) and disagrees(self._handle, c)]

    @contextlib.contextmanager
    def _upgraded(
        self, classes: list[type[Component]], convert: Conversion | None
    ) -> Iterator[None]:
        """All or none, and none if the block fails."""
        before = self._handle.snapshot()
        try:
            for cls in classes:
                upgrade(self._handle, cls, convert)
            yield
        except BaseException:
            if self._handle.hash() != before.hash():
                self._handle.restore(before)
            raise

    def _learn(self, components: Iterable[ComponentType]) -> None:
        """For a caller that goes on by their names, and so may be given an earlier class."""
        self._define(each for each in components if not lags(self._handle, each))

    def _define(self, components: Iterable[ComponentType]) -> None:
        classes = [each for each in components if not isinstance(each, str)]
        self._write_with(classes, lambda: list(map(self._handle.define, keys_of(classes))), ())

    def _readable(self, components: ComponentType | Iterable[ComponentType]) -> tuple[object, ...]:
        """Keys for classes that may have more or fewer fields than the world."""
        return keys_of(readable(self._handle, listed(components)))

    def _check_live(self) -> None:
        if self._handle.is_snapshot():
            raise ReadOnlyError("a snapshot cannot be changed; fork it")

    # Observers

    def add_observer(
        self,
        event: str,
        observer: Callable[..., object],
        *components: ComponentType,
        replace: bool = False,
    ) -> None:
        """Calls `observer(world, entity, *values)` for each "spawn" or "despawn" of an entity with
        all of `components`, once the call or the tick that did it stands. Forks carry no observers.

        With `replace`, it takes the place of those of the same name, event and components.
        """
        if event not in ("spawn", "despawn") or not callable(observer):
            raise InvalidError('an observer is a function, and its event is "spawn" or "despawn"')
        if inspect.iscoroutinefunction(observer) or inspect.isgeneratorfunction(observer):
            raise InvalidError("an observer cannot be a coroutine or a generator")
        self._check_live()
        self._define(each for each in components if not disagrees(self._handle, each))
        self._readable(components)
        self._watch = self._watch or Watch()
        self._watch.add(Observer(event, observer, components), replace)

    def remove_observer(self, event: str, observer: Callable[..., object]) -> None:
        (self._watch or Watch()).remove(event, observer)
