"""Stopping long calls from another thread."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple, Self

from . import _engine
from .errors import StoppedError


class _Block(NamedTuple):
    """A `with` block of a Stopper."""

    flag: bytearray  # first, where the engine looks for it
    stopper: "Stopper"
    outer: "_Block | None"
    link: contextlib.ExitStack


_block: ContextVar[_Block | None] = ContextVar("tickwood_stopper", default=None)
_engine.watch(_block.get)


class Stopper:
    """Lets any thread stop the calls that are made inside `with stopper:`.

    Each then raises StoppedError, and a tick that was under way is undone. It stays stopped, and
    stops with any Stopper whose block it is inside.
    """

    def __init__(self) -> None:
        self._flag = bytearray(1)
        self._actions: list[Callable[[], object]] = []
        self._lock = threading.RLock()

    def stop(self) -> None:
        with self._lock:
            self._flag[0] = 1
            for action in self._actions:
                action()

    def __enter__(self) -> Self:
        link = contextlib.ExitStack()
        link.enter_context(on_stop(self.stop))
        _block.set(_Block(self._flag, self, _block.get(), link))
        return self

    def __exit__(self, *_: object) -> None:
        if block := _block.get():
            _block.set(block.outer)
            block.link.close()


def check_stopped() -> None:
    if (block := _block.get()) and block.flag[0]:
        raise StoppedError("stopped on request") from None


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """For code that has its own way of failing when it is stopped."""
    check_stopped()
    try:
        yield
    except Exception:
        check_stopped()
        raise


@contextlib.contextmanager
def on_stop(action: Callable[[], object]) -> Iterator[None]:
    """Has the present Stopper, if there is one, call `action` as well."""
    block = _block.get()
    if block is None:
        yield
        return
    stopper = block.stopper
    with stopper._lock:
        stopper._actions.append(action)
        if block.flag[0]:
            action()
    try:
        yield
    finally:
        with stopper._lock:
            stopper._actions.remove(action)
