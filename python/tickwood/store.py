"""Durable history: a data folder, the same that the `tickwood` program reads and writes."""

import os
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

from . import _engine
from .errors import InvalidError
from .library import Model, Params
from .results import Difference, difference_at
from .world import World

_BACKENDS = {None: 0, "lance": 1, "iceberg": 2}
_REPLAY_SLICE_SECONDS = 0.2


class WorldInfo(NamedTuple):
    """What the catalog knows of a world. `name` and `parent_id` may be empty."""

    world_id: str
    name: str
    parent_id: str
    backend: str
    namespace: str
    forked_at: int
    first_tick: int
    last_tick: int
    tick: int
    entity_count: int
    hash: int


class _Folder:
    """What must be closed in order, even once the objects that users hold are gone."""

    def __init__(self, path: Path, read_only: bool) -> None:
        self.handle = _engine.Store(os.fsencode(path), read_only)
        self.recording: dict[str, _engine.World] = {}
        self.read_only = read_only
        self.process = os.getpid()

    def release(self, world_id: str, world: _engine.World) -> None:
        """Saves the edits made since the last tick, and closes the world."""
        if self.recording.get(world_id) is world and self.process == os.getpid():
            if not self.read_only:
                self.handle.save(world_id, world)
            world.close()
            del self.recording[world_id]

    def close(self) -> None:
        for world_id, world in list(self.recording.items()):
            self.release(world_id, world)
        self.handle.close()


class Store:
    """A data folder, which keeps every tick of its worlds in Lance or Iceberg tables.

    One process at a time may write it. Closing it, or a normal exit, makes everything durable.
    """

    def __init__(
        self, folder: str | os.PathLike[str] = "tickwood_data", *, read_only: bool = False
    ) -> None:
        self._folder = _Folder(Path(folder), read_only)
        self._handle = self._folder.handle
        self._open: weakref.WeakValueDictionary[str, StoredWorld] = weakref.WeakValueDictionary()
        self.path = Path(folder).resolve()
        weakref.finalize(self, self._folder.close)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def close(self) -> None:
        """Closes its worlds, seals their ticks into the tables, and lets go of the folder."""
        self._folder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def create(
        self,
        name: str | None = None,
        model: Model | None = None,
        params: Params | None = None,
        *,
        seed: int = 0,
        threads: int = 1,
        backend: str | None = None,
        namespace: str | None = None,
        record_every: int | None = None,
    ) -> "StoredWorld":
        """A new world whose ticks are recorded. `backend` is "lance" or "iceberg"."""
        world = World(model, params, seed=seed, threads=threads)
        return self.add(
            world, name, backend=backend, namespace=namespace, record_every=record_every
        )

    def add(
        self,
        world: World,
        name: str | None = None,
        *,
        backend: str | None = None,
        namespace: str | None = None,
        record_every: int | None = None,
    ) -> "StoredWorld":
        """A recorded fork of any world. Its history starts here."""
        if backend not in _BACKENDS:
            raise InvalidError(f'the backend is "lance" or "iceberg", not {backend!r}')
        if record_every is not None and record_every < 1:
            raise InvalidError("record_every must be at least 1")
        return self._record(
            world.fork(), name, None, namespace, _BACKENDS[backend], record_every or 0
        )

    def _record(self, world: World, *options: Any) -> "StoredWorld":
        return self._adopt(world, WorldInfo(*self._handle.add(world._handle, *options)))

    def _adopt(self, world: World, info: WorldInfo) -> "StoredWorld":
        stored = StoredWorld._around(world._handle, world._functions)
        stored.store, stored.world_id, stored.name = self, info.world_id, info.name
        stored._first_tick = info.first_tick
        self._folder.recording[info.world_id] = world._handle
        self._open[info.world_id] = stored
        weakref.finalize(stored, self._folder.release, info.world_id, world._handle)
        return stored

    def info(self, name: str) -> WorldInfo:
        """Of the world with that name or id."""
        return WorldInfo(*self._handle.find(name))

    def worlds(self) -> list[WorldInfo]:
        """Oldest first."""
        found: list[Any] = []
        self._handle.list_worlds(found)
        return [WorldInfo(*each) for each in found]

    def world(self, name: str) -> "StoredWorld":
        """The world with that name or id, to go on from where it was left.

        In a store that is only read, it is a snapshot, with all its history.
        """
        info = self.info(name)
        world = self._open.get(info.world_id)
        if world is not None and not world._handle.is_closed():
            return world
        load = self._handle.read if self._folder.read_only else self._handle.resume
        return self._adopt(World._around(load(info.world_id), {}), info)

    def remove(self, name: str) -> None:
        """Closes the world and frees its name. Its rows stay, and forks go on reading them."""
        world_id = self.info(name).world_id
        if world_id in self._folder.recording:
            self._folder.release(world_id, self._folder.recording[world_id])
        self._handle.remove(world_id)

    def sync(self) -> None:
        """Waits until every tick so far would survive a crash."""
        self._handle.sync()

    def flush(self) -> None:
        """Syncs, and seals all ticks into the tables, where other tools see them."""
        self._handle.flush()

    def verify(self) -> list[str]:
        """Checks every checksum, and returns the problems."""
        return list(dict.fromkeys(self._handle.verify().decode(errors="replace").split("\0")[:-1]))

    def sql_views(self) -> str:
        """Flushes, and returns SQL that gives DuckDB a view per component."""
        if not self._folder.read_only:
            self.flush()
        return self._handle.sql_views().decode()


class StoredWorld(World):
    """A world whose every tick goes to a Store, which is also what makes one."""

    __slots__ = ("_first_tick", "name", "store", "world_id")

    store: Store
    world_id: str
    name: str
    _first_tick: int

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
    ) -> World: ...
    @overload
    def fork(
        self,
        name: str,
        *,
        tick: int | None = None,
        seed: int | None = None,
        params: Params | None = None,
    ) -> "StoredWorld": ...
    def fork(self, name: str | None = None, **options: Any) -> World:
        """With a name the fork is stored too, and reads this world's ticks as its own."""
        fork = super().fork(**options)
        if name is None:
            return fork
        return self.store._record(fork, name, self.world_id, None, 0, 0)

    def replay(self, *, start: int | None = None) -> Difference | None:
        """Runs again from a stored tick, by default the first, and compares each that follows."""
        kept = self._kept()
        tick, length = kept.start if start is None else start, 16
        if start is not None and start not in kept:
            self.past(start)
        # In slices, since Python hears Ctrl-C only between them.
        while tick < kept.stop - 1:
            began, last = time.monotonic(), min(tick + length, kept.stop - 1)
            tick, found = self.store._handle.replay(self.world_id, tick, last, self)
            if found:
                return difference_at(tick, found)
            if time.monotonic() - began < _REPLAY_SLICE_SECONDS:
                length *= 2
        return None

    def past(self, tick: int) -> World:
        if self.is_snapshot:
            return World._around(self.store._handle.read(self.world_id, tick), self._functions)
        return super().past(tick)

    def _forgets(self) -> bool:
        return False

    def _kept(self) -> range:
        if not self.is_snapshot:
            self.store.sync()
        return range(self._first_tick, min(self.store.info(self.world_id).last_tick + 1, self.tick))

    def _history_source(self) -> Callable[[], object]:
        kept, world_id, store = self._kept(), self.world_id, self.store
        return lambda: store._handle.source(world_id, kept.start, kept.stop - 1)

    def _first_difference(self, other: World, ticks: range) -> Difference | None:
        if not isinstance(other, StoredWorld) or other.store is not self.store:
            return super()._first_difference(other, ticks)
        found = self.store._handle.diff(self.world_id, other.world_id, ticks[0], ticks[-1])
        return difference_at(*found)
