"""A world whose ticks go to a store, and whose past is read from there."""

import dataclasses
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, overload

from . import _engine
from .answers import TickRecord
from .errors import Error, InvalidError, NotFoundError
from .library import Params
from .results import Difference, WorldInfo, difference_at
from .world import World

if TYPE_CHECKING:
    from .store import Store

_REPLAY_SLICE_SECONDS = 0.2


def _read_record(store: "Store", world_id: str, tick: int) -> TickRecord | None:
    found: list[tuple[str, bytes]] = []
    try:
        store._handle.answers(world_id, tick, found)
    except NotFoundError:
        store.info(world_id)  # the world must be there, but the tick may have been dropped
        return None
    return {processor: calls.decode() for processor, calls in found}


class StoredWorld(World):
    """A world whose every tick goes to a Store, which is also what makes one."""

    __slots__ = ("name", "store", "world_id")

    store: "Store"
    world_id: str
    name: str

    def __init__(self) -> None:
        raise TypeError("a Store makes these: see Store.create, Store.add and Store.world")

    def close(self) -> None:
        self.store._folder.release(self.world_id, self._handle)

    def save(self) -> None:
        """Makes the ticks so far durable, and the edits since the last of them."""
        self.store._handle.save(self.world_id, self._handle)

    @overload
    def fork(
        self,
        *,
        tick: int | None = None,
        seed: int | None = None,
        params: Params | None = None,
        history: int = 0,
        calls: str | None = None,
    ) -> World: ...
    @overload
    def fork(
        self,
        name: str,
        *,
        tick: int | None = None,
        seed: int | None = None,
        params: Params | None = None,
        backend: str | None = None,
        namespace: str | None = None,
        record_every: int | None = None,
        calls: str | None = None,
        replace: bool = False,
    ) -> "StoredWorld": ...
    def fork(self, name: str | None = None, **options: Any) -> World:
        """With a name the fork is stored too, by default in the same way as this world, whose
        ticks it reads as its own."""
        if name is None:
            return super().fork(**options)
        keys = "backend", "namespace", "record_every", "replace"
        storage = [options.pop(key, None) for key in keys]
        return self.store._record(super().fork(**options), name, self.world_id, *storage)

    def info(self) -> WorldInfo:
        """As of the latest tick, or the latest `save`."""
        if not self.is_snapshot:
            self.store.sync()
        return self.store.info(self.world_id)

    def replay(self, *, from_: int | None = None, to: int | None = None) -> Difference | None:
        """Runs again from a stored tick, by default the first, and compares each that follows."""
        kept = self._kept()
        for given in (from_, to):
            if given is not None and (given not in kept or self.info().dropped_ticks):
                self.past(given)
        tick, length = kept.start if from_ is None else from_, 16
        end = kept.stop - 1 if to is None else to
        if end < tick and to is not None:
            raise InvalidError(f"cannot replay from tick {tick} back to {to}")
        # In slices, since Python hears Ctrl-C only between them.
        while tick < end:
            began, last = time.monotonic(), min(tick + length, end)
            reached, found = self.store._handle.replay(self.world_id, tick, last, self)
            if difference := difference_at(reached, found):
                return self._explain(difference)
            tick = last
            if time.monotonic() - began < _REPLAY_SLICE_SECONDS:
                length *= 2
        return None

    def _explain(self, difference: Difference) -> Difference:
        """Adds what the store does not keep, and so may be the cause."""
        then = World._around(self._handle, self._attached.in_the_past(difference.tick))
        causes = then._edits()
        objects = {**self._attached.own, **self._attached.shared}
        if names := " and ".join(type(each).__name__ for each in objects.values()):
            causes.append(f"the replay used the resource {names} as it is now, not as it was then")
        if names := then._given_again():
            causes.append(
                f"the code of {names} was given after reopening; if other code ran then, close "
                "the world, open it again and add that first"
            )
        return dataclasses.replace(
            difference, description="; ".join([difference.description, *causes])
        )

    def _read_past(self, tick: int) -> _engine.World:
        if self.is_snapshot:
            return self.store._handle.read(self.world_id, tick, self)
        return super()._read_past(tick)

    def _measure_each(
        self, ticks: range, metrics: tuple[str, ...]
    ) -> Iterator[tuple[int, dict[str, float]]]:
        """Each tick is read in the columns that the one before it needed."""
        source, given = self._history_source()(), None
        for tick, past in self._each_past(source, ticks):
            values, needed = self._measure_past(past, metrics)
            if needed != given:
                if given is not None:  # the model changed, so this tick lacks some
                    values, _ = self._measure_past(self.past(tick)._handle, metrics)
                _engine.narrow(source, needed)
                given = needed
            yield tick, values

    def _each_past(self, source: object, ticks: range) -> Iterator[tuple[int, _engine.World]]:
        """Each tick is reached from the one before. A dropped one gives way to the next."""
        seen = None
        end = ticks.stop - 1 if ticks.step > 0 else ticks.start
        for tick in ticks:
            if seen is not None and ticks.step > 0 and tick <= seen:
                continue
            found = _engine.read_kept(source, tick, end, self)
            if found and found.tick() - 1 != seen:
                seen = found.tick() - 1
                yield seen, found
        if ticks and seen is None:
            self.past(ticks[0])  # which says that it was dropped

    def _is_stored(self) -> bool:
        return True

    def _record_reader(self) -> Callable[[int], TickRecord | None]:
        return partial(_read_record, self.store, self.world_id)

    def _kept(self) -> range:
        info = self.info()
        return range(info.first_tick, min(info.last_tick + 1, self.tick))

    def _history_source(self) -> Callable[[], object]:
        kept, world_id, store = self._kept(), self.world_id, self.store
        code = World._around(self._handle, self._attached)
        return lambda: store._handle.source(world_id, kept.start, kept.stop - 1, code)

    def _first_difference(self, other: World, ticks: range) -> Difference | None:
        if not isinstance(other, StoredWorld) or other.store._folder is not self.store._folder:
            return super()._first_difference(other, ticks)
        try:
            found = self.store._handle.diff(self.world_id, other.world_id, ticks[0], ticks[-1])
        except Error as error:
            if error.code != "unsupported":
                raise
            return super()._first_difference(other, ticks)  # which can run each side's functions
        return difference_at(*found)
