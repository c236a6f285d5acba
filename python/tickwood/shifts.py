"""A shift is one Python processor's work in one tick. This says where its answers come from."""

import threading
from contextvars import ContextVar

from .answers import Log, Script, read_entries, write_entries
from .calls import Caller
from .errors import InvalidError


class Shift:
    """It never uses the world, so that any thread may make a call. Most shifts make none."""

    __slots__ = ("_caller", "_lock", "_log", "_name", "_replayed", "_script", "_tick", "is_open")

    def __init__(
        self, name: str, tick: int, replayed: bytes | None, script: Script | None, log: Log
    ) -> None:
        self.is_open = True
        self._name, self._tick = name, tick
        self._replayed, self._script, self._log = replayed, script, log
        self._caller: Caller | None = None
        self._lock = threading.Lock()

    def caller(self) -> Caller:
        with self._lock:
            if not self.is_open:
                raise InvalidError(f"processor {self._name} has returned, and can make no call")
            self._caller = self._caller or self._new_caller()
            return self._caller

    def _new_caller(self) -> Caller:
        if self._replayed is not None:
            return Caller(read_entries(self._replayed.decode()), True, [])
        paid = self._log.paid.setdefault(self._name, [])
        if not self._script:
            return Caller(paid, False, paid)
        scripted = read_entries(self._script.record_of(self._tick).get(self._name, ""))
        return Caller(scripted + paid, self._script.is_strict, paid)

    def close(self) -> None:
        with self._lock:
            self.is_open = False
        if self._caller:
            self._caller.close()

    def calls(self) -> str | None:
        """For the record, once it is closed. Raises what the processor may have swallowed."""
        if self._caller and self._caller.fault:
            raise self._caller.fault
        return write_entries(self._caller.ended) if self._caller else None


present_shift: ContextVar[Shift | None] = ContextVar("tickwood_shift", default=None)
