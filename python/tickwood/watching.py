"""Following a world's changes: telling its observers of those that stand, and putting its objects
back when a tick is undone."""

import collections
import inspect
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from .attached import Attached
from .callbacks import added
from .components import ComponentType, name_of
from .errors import BusyError, InvalidError, LimitError, NotFoundError
from .evolving import value_from

if TYPE_CHECKING:
    from .changing import Changing

T = TypeVar("T")

Values: TypeAlias = dict[str, tuple[Any, ...]]  # each component's fields
Note: TypeAlias = tuple[int, Values | None]  # an entity, and its last values if it was despawned

_MOST_ROUNDS = 10_000  # of observers that hear of what observers did


class Observer(NamedTuple):
    event: str
    function: Callable[..., object]
    components: tuple[ComponentType, ...]

    def is_alike(self, other: "Observer") -> bool:
        ours, theirs = ([name_of(c).lower() for c in each.components] for each in (self, other))
        return self.event == other.event and ours == theirs

    def values(self, world: "Changing", entity: int, last: Values | None) -> list[object] | None:
        """None if the entity lacks one of the components."""
        handle, values = world._handle, []
        for component in self.components:
            try:
                name = handle.layout(name_of(component))[0]
            except NotFoundError:  # a restore took the world back to before it knew that one
                return None
            if not (handle.has(entity, name) if last is None else name in last):
                return None
            fields = handle.get(entity, name) if last is None else last[name]
            values.append(value_from(handle, component, fields))
        return values

    def call(self, *arguments: object) -> None:
        result = self.function(*arguments)
        if inspect.iscoroutine(result) or inspect.isgenerator(result):
            result.close()
            raise InvalidError("an observer returned a coroutine or a generator: nothing runs it")


class Watch:
    """Belongs to one world. Forks start without."""

    def __init__(self) -> None:
        self.observers: tuple[Observer, ...] = ()
        self._notes: list[Note] = []
        self._due: collections.deque[tuple[Observer, tuple[object, ...]]] = collections.deque()
        self._is_running = self._is_telling = False
        # As the tick under way found them: the objects, the tick and the number of notes.
        self._before: tuple[Attached, int, int] | None = None

    def add(self, observer: Observer, replace: bool) -> None:
        if self._is_running and not self.observers:
            raise BusyError("cannot add a world's first observer during a run")
        self.observers = added(self.observers, observer, replace, observer.is_alike)

    def remove(self, event: str, function: Callable[..., object]) -> None:
        kept = tuple(each for each in self.observers if each[:2] != (event, function))
        if len(kept) == len(self.observers):
            raise NotFoundError(f"the world has no such observer of {event}")
        self.observers = kept

    # Changes and runs

    def hear(self, world: "Changing", change: Callable[[], T]) -> T:
        """Makes a change. Within a tick, it is told only once that tick stands."""
        if not self.observers:
            return change()
        result: T = world._handle.listen(self._notes, change)
        if self._before is None:
            self._tell(world)
        return result

    def follow(self, world: "Changing", run: Callable[[], T]) -> T:
        if self._is_running:
            return run()  # which the engine refuses
        self._is_running = True
        try:
            return self.hear(world, run)
        finally:
            self._is_running = False
            if self._before:
                self._undo(world, *self._before)

    def reach(self, world: "Changing", phase: str) -> None:
        """Before the hooks of each phase."""
        if phase == "pre_tick":
            self._before = world._attached.copied(), world._handle.tick(), len(self._notes)
            return
        self._before = None
        if self._notes or self._due:
            self._tell(world)

    def _undo(self, world: "Changing", attached: Attached, tick: int, note_count: int) -> None:
        self._before = None
        if world._handle.tick() == tick:
            del self._notes[note_count:]
            world._attached = world._attached.restored(attached)

    # Telling

    def _calls(self, world: "Changing") -> Iterator[tuple[Observer, tuple[object, ...]]]:
        """An entity that came and went is announced with the values that it left with."""
        gone = {entity: last for entity, last in self._notes if last is not None}
        for entity, last in self._notes:
            event = "spawn" if last is None else "despawn"
            for observer in self.observers:
                if observer.event == event:
                    values = observer.values(world, entity, gone.get(entity))
                    if values is not None:
                        yield observer, (entity, *values)

    def _take_notes(self, world: "Changing") -> None:
        """Ctrl-C leaves them, to be told after the next change."""
        try:
            calls = list(self._calls(world))
        except Exception:
            self._notes.clear()
            raise
        self._due += calls
        self._notes.clear()

    def _tell_due(self, world: "Changing") -> Exception | None:
        """One observer's exception robs no other of an event. The first is returned."""
        first = None
        while self._due:
            observer, arguments = self._due.popleft()
            try:
                if any(observer is each for each in self.observers):
                    observer.call(world, *arguments)
            except Exception as error:
                if first is None:
                    error.add_note(f"in an observer of the {observer.event} of {arguments[0]}")
                    first = error
        return first

    def _tell(self, world: "Changing") -> None:
        if self._is_telling:
            return
        self._is_telling, first = True, None
        try:
            for _ in range(_MOST_ROUNDS):
                self._take_notes(world)
                error = self._tell_due(world)
                first = first or error
                if not self._notes:
                    break
            else:
                self._notes.clear()
                raise LimitError(f"observers set each other off {_MOST_ROUNDS} times in a row")
        finally:
            self._is_telling = False
        if first:
            raise first
