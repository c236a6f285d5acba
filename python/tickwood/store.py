"""Durable history: a data folder, the same that the `tickwood` program reads and writes."""

import contextlib
import dataclasses
import os
import threading
import weakref
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Self

from . import _engine
from .attached import NOTHING
from .buckets import BucketInfo, Published
from .disk import Collected, Footprint, check_thinning
from .encoding import to_json
from .errors import BusyError, ClosedError, Error, ExistsError, InvalidError, warn
from .files import whole_file
from .library import Model, Params
from .results import WorldInfo
from .showing import as_html, first_of, show
from .stored_world import StoredWorld
from .world import World

_BACKENDS = {None: 0, "lance": 1, "iceberg": 2}
_ONCE, _AND_FOLLOW, _NO_MORE = range(3)
_PRESENT = 2**63 - 1


def _info(found: tuple[Any, ...]) -> WorldInfo:
    world_id, name, parent_id, backend, namespace, forked_at, *counts = found
    parent = parent_id or None
    forked_at = forked_at if parent else None
    return WorldInfo(world_id, name or world_id, parent, backend, namespace, forked_at, *counts)


def _backend_number(backend: str | None) -> int:
    if backend not in _BACKENDS:
        raise InvalidError(f'the backend is "lance" or "iceberg", not {backend!r}')
    return _BACKENDS[backend]


def _lender(code: World | None) -> World:
    """An empty world with the Python side of `code`, for the engine to call back."""
    if code is not None and not isinstance(code, World):
        raise InvalidError(f"`code` is a world that has the processors, not {type(code).__name__}")
    lender = World()
    lender._attached = NOTHING.completed_by(code._attached) if code is not None else NOTHING
    return lender


def published_worlds(url: str) -> list[WorldInfo]:
    """The worlds that a store has published to s3://bucket/prefix, oldest first."""
    found: list[Any] = []
    _engine.list_published(url, found)
    return [_info(each) for each in found]


def _identify(path: Path) -> tuple[object, ...] | None:
    """Tells a data folder from one that took its place: an open store keeps the number in use. It
    differs on each thread, since one would close the folder under another."""
    try:
        lock = (path / "tickwood.lock").stat()
    except OSError:
        return None
    return os.getpid(), threading.current_thread(), lock.st_dev, lock.st_ino


class _Folder:
    """What must be closed in order, even once the objects that users hold are gone."""

    def __init__(self, path: str | os.PathLike[str], read_only: bool) -> None:
        self.handle = _engine.Store(os.fsencode(path), read_only)
        self.recording: dict[str, _engine.World] = {}
        self.read_only = read_only
        self.process = os.getpid()
        self.is_closed = False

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
        try:
            problem = self._await_buckets()
        finally:
            self._let_go()
        if problem:
            warn(f"{problem}; it catches up when the folder is next opened")

    def _let_go(self) -> None:
        try:
            self.is_closed = True
            self.handle.close()
        except BusyError:
            self.is_closed = False
            raise

    def _await_buckets(self) -> str | None:
        try:
            if not self.read_only and self.process == os.getpid():
                with contextlib.suppress(ClosedError):
                    self.handle.publish(None, _ONCE)
        except Error as error:
            return str(error)
        return None


class Store:
    """A data folder, which keeps every tick of its worlds in Lance or Iceberg tables.

    One process at a time may write it. Closing it, or a normal exit, makes everything durable.
    Opening it again on the same thread gives the same folder and the same worlds.
    """

    _writers: ClassVar[weakref.WeakValueDictionary[object, "Store"]] = weakref.WeakValueDictionary()

    _folder: _Folder
    _open: weakref.WeakValueDictionary[str, StoredWorld]

    def __init__(
        self, folder: str | os.PathLike[str] = "tickwood_data", *, read_only: bool = False
    ) -> None:
        self.path = Path(folder).resolve()
        opener = None if read_only else self._writers.get(_identify(self.path))
        # Kept, since the folder closes when its opener is collected.
        self._opener: Store | None = opener if opener and not opener._folder.is_closed else None
        if self._opener:
            self._folder, self._open = self._opener._folder, self._opener._open
        else:
            self._folder = _Folder(os.fspath(folder) or ".", read_only)
            self._open = weakref.WeakValueDictionary()
            weakref.finalize(self, self._folder.close)
            if not read_only and (identity := _identify(self.path)):
                self._writers[identity] = self
        self._handle = self._folder.handle

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def _repr_html_(self) -> str:
        def describe() -> str:
            if not self._folder.read_only:
                self.sync()
            worlds = self.worlds()
            names = "name", "tick", "entity_count", "forked_at", "backend", "world_id"
            return as_html(
                f"{self.path}: {len(worlds)} worlds",
                first_of(map(dataclasses.asdict, worlds)),
                names,
            )

        return show(repr(self), describe)

    def close(self) -> None:
        """Closes its worlds, seals their ticks into the tables, and lets go of the folder."""
        self._folder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A folder that was open before the block stays open."""
        if self._opener is None:
            self.close()
        elif not self._folder.is_closed:
            for world_id, world in list(self._folder.recording.items()):
                self._handle.save(world_id, world)
            self.flush()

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
        replace: bool = False,
    ) -> StoredWorld:
        """A new world whose ticks are recorded. `backend` is "lance" or "iceberg".

        With `replace`, a world that has the name is removed first.
        """
        world = World(model, params, seed=seed, threads=threads).fork()
        return self._record(world, name, None, backend, namespace, record_every, replace)

    def add(
        self,
        world: World,
        name: str | None = None,
        *,
        backend: str | None = None,
        namespace: str | None = None,
        record_every: int | None = None,
        replace: bool = False,
    ) -> StoredWorld:
        """A recorded fork of any world. Its history starts here."""
        return self._record(world.fork(), name, None, backend, namespace, record_every, replace)

    def _record(
        self,
        world: World,
        name: str | None,
        parent_id: str | None,
        backend: str | None,
        namespace: str | None,
        record_every: int | None,
        replace: bool | None,
    ) -> StoredWorld:
        if record_every is not None and record_every < 1:
            raise InvalidError("record_every must be at least 1")
        # The program lists worlds from such notes, without loading them.
        note = to_json({"model": world._handle.model_name(), "seed": str(world.seed)})
        options = name, parent_id, namespace, note, _backend_number(backend), record_every or 0
        try:
            added = self._handle.add(world._handle, *options)
        except ExistsError as error:  # only once all else has been found right
            if name is None or self.info(name).world_id == parent_id:
                raise
            if not replace:
                raise ExistsError(
                    f"{error}: store.world({name!r}) goes on with it, and replace=True removes it "
                    "with its history"
                ) from None
            self.remove(name)
            added = self._handle.add(world._handle, *options)
        return self._adopt(world, _info(added))

    def _adopt(self, world: World, info: WorldInfo) -> StoredWorld:
        stored = StoredWorld._around(world._handle, world._attached)
        stored.store, stored.world_id, stored.name = self, info.world_id, info.name
        self._folder.recording[info.world_id] = world._handle
        self._open[info.world_id] = stored
        weakref.finalize(stored, self._folder.release, info.world_id, world._handle)
        return stored

    def info(self, name: str) -> WorldInfo:
        """Of the world with that name or id."""
        return _info(self._handle.find(name))

    def worlds(self) -> list[WorldInfo]:
        """Oldest first."""
        found: list[Any] = []
        self._handle.list_worlds(found)
        return [_info(each) for each in found]

    def world(self, name: str, *, code: World | None = None) -> StoredWorld:
        """The world with that name or id, to go on from where it was left.

        It gets the Python processors and the objects of `code`, which it needs already to open if
        `record_every` left out its last tick. In a store that is only read, it is a snapshot of
        what is durable now, with its history.
        """
        info, lender = self.info(name), _lender(code)
        world = self._open.get(info.world_id)
        read_only = self._folder.read_only
        if world and not world._handle.is_closed() and (not read_only or world.hash == info.hash):
            if code is not None:
                world._attached = world._attached.completed_by(lender._attached)
            return world
        if read_only:
            handle = self._handle.read(info.world_id, _PRESENT, lender)
        else:
            handle = self._handle.resume(info.world_id, lender)
        return self._adopt(World._around(handle, lender._attached), info)

    def _open_added(self, added: tuple[Any, ...], code: World | None) -> StoredWorld:
        try:
            return self.world(_info(added).world_id, code=code)
        except Exception as error:
            error.add_note(f"the store now has the world {_info(added).name}, but did not open it")
            raise

    def remove(self, name: str) -> None:
        """Closes the world and frees its name. Its rows stay until `gc`, and forks read on."""
        world_id = self.info(name).world_id
        if world_id in self._folder.recording and not self._folder.read_only:
            self._folder.release(world_id, self._folder.recording[world_id])
        self._handle.remove(world_id)

    def pack(self, name: str, path: str | os.PathLike[str]) -> None:
        """Writes a world and its history as one file, whole or not at all."""
        world_id = self.info(name).world_id
        if world_id in self._folder.recording and not self._folder.read_only:
            self._handle.save(world_id, self._folder.recording[world_id])
        with whole_file(path) as file:
            self._handle.pack(world_id, file.fileno())

    def unpack(
        self,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        backend: str | None = None,
        namespace: str | None = None,
        code: World | None = None,
    ) -> StoredWorld:
        """Adds the world of a pack, or else nothing. It keeps its id, unless that is in use."""
        with Path(path).open("rb") as file:
            added = self._handle.unpack(file.fileno(), name, namespace, _backend_number(backend))
        return self._open_added(added, code)

    def sync(self) -> None:
        """Waits until every tick so far would survive a crash."""
        self._handle.sync()

    def flush(self) -> None:
        """Syncs, and seals all ticks into the tables, where other tools see them."""
        self._handle.flush()
        for bucket in self.buckets():
            if bucket.followed and bucket.problem:
                warn(f"{bucket.url} is behind: {bucket.problem}")

    def publish(self, url: str, *, follow: bool = False, stop: bool = False) -> Published:
        """Flushes, and brings the copy at s3://bucket/prefix up to date.

        With `follow` that is done again after each seal, from now on, until a call with `stop`.
        The keys and the endpoint come from the AWS variables of the environment.
        """
        if follow and stop:
            raise InvalidError("give follow or stop, not both")
        how = _AND_FOLLOW if follow else _NO_MORE if stop else _ONCE
        return Published(*self._handle.publish(url or "", how))

    def buckets(self) -> list[BucketInfo]:
        """The places that were published to, and how each is doing."""
        found: list[tuple[bytes, int, int, bytes, int]] = []
        self._handle.list_buckets(found)
        return [
            BucketInfo(
                url.decode(errors="replace"),
                bool(followed),
                bool(behind),
                problem.decode(errors="replace") or None,
                datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None,
            )
            for url, followed, behind, problem, milliseconds in found
        ]

    def fetch(
        self,
        url: str,
        world: str,
        name: str | None = None,
        *,
        backend: str | None = None,
        namespace: str | None = None,
        code: World | None = None,
    ) -> StoredWorld:
        """Adds a world that was published to s3://bucket/prefix, with its history."""
        fetched = self._handle.fetch(url, world, name, namespace, _backend_number(backend))
        return self._open_added(fetched, code)

    def space(self) -> list[Footprint]:
        """What each world takes on the disk, oldest first. Removed ones are among them."""
        found: list[Any] = []
        self._handle.space(found)
        return [Footprint(*each) for each in found]

    def gc(self, *, dry_run: bool = False) -> Collected:
        """Deletes what no world needs, and merges small files."""
        return Collected(*self._handle.gc(dry_run))

    def thin(
        self,
        name: str,
        *,
        before: int | None = None,
        keep_every: int | None = None,
        dry_run: bool = False,
    ) -> Collected:
        """Drops, for good, the ticks before `before`, or all but -1, k - 1, 2k - 1 and so on.

        With both, only the earlier ticks are thinned. The last tick stays, and so does any that
        another world reads.
        """
        check_thinning(before, keep_every)
        end = _PRESENT if before is None else min(before, _PRESENT)
        return Collected(*self._handle.thin(name, end, keep_every or 0, dry_run))

    def verify(self) -> list[str]:
        """Checks every checksum, and returns the problems."""
        return list(dict.fromkeys(self._handle.verify().decode(errors="replace").split("\0")[:-1]))

    def sql_views(self) -> str:
        """Flushes, and returns SQL that gives DuckDB a view per component."""
        if not self._folder.read_only:
            self.flush()
        return self._handle.sql_views().decode()
