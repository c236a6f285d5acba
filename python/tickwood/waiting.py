"""Coroutines in a tick, and ticks in a coroutine.

The engine cannot pause in the middle of a tick. So the thread that steps a world is never an event
loop's: it hands each coroutine to a loop, lends it the world, and waits. That is a *visit*.
A plain step uses a loop of our own, on a thread that lasts. An awaited one moves the stepping to a
new thread, and uses the caller's loop.
"""

import asyncio
import contextlib
import math
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Coroutine
from contextvars import ContextVar, copy_context
from types import CoroutineType
from typing import Any, TypeVar

from . import _engine
from .errors import BusyError, LimitError, StoppedError
from .stopping import Stopper, check_stopped, on_stop

T = TypeVar("T")

_GRACE_SECONDS = 3.0  # for cancelled tasks to tidy up, before they are left behind
_BLOCKED_SECONDS = 3.0  # for a loop of our own to begin a visit, before another loop is asked
_POLL_SECONDS = 0.1
_MOST_NESTED = 32  # each takes a thread


class _Here(threading.local):
    callers_loop: asyncio.AbstractEventLoop | None = None  # if this thread steps for a coroutine
    depth = 0  # which of our own loops it may wait for: not its own, nor one that waits for it


_here = _Here()
_own_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by depth
_blocked_loops: set[asyncio.AbstractEventLoop] = set()
_visits: ContextVar[tuple["_Visit", ...]] = ContextVar("tickwood_visits", default=())


def _forget_loops() -> None:
    """Their threads are not in a forked child."""
    _own_loops.clear()
    _here.callers_loop = None


os.register_at_fork(after_in_child=_forget_loops)


def _serve(loop: asyncio.AbstractEventLoop, depth: int) -> None:
    _here.depth = depth
    asyncio.set_event_loop(loop)
    while True:
        with contextlib.suppress(KeyboardInterrupt, SystemExit):  # the task that raised it has it
            loop.run_forever()


def _own_loop() -> asyncio.AbstractEventLoop:
    depth = _here.depth
    while _own_loops.get(depth) in _blocked_loops:
        depth += 1
    if depth not in _own_loops:
        loop = asyncio.new_event_loop()
        thread = threading.Thread(None, _serve, "tickwood-loop", (loop, depth + 1), daemon=True)
        thread.start()
        _own_loops.setdefault(depth, loop)
    return _own_loops[depth]


def _is_guest(handle: _engine.World) -> bool:
    """Asked by the engine at each use of a world that has been lent."""
    visits = [each for each in _visits.get() if each.handle is handle]
    if any(each.has_failed for each in visits):
        raise BusyError("this task was started by a tick that failed, and may not use its world")
    return any(each.is_open for each in visits)


class _TaskNoter:
    """A loop's task factory while it has visits. It tells them of the tasks that they start."""

    def __init__(self, inner: Any) -> None:
        self.inner, self.users = inner, 0

    def __call__(self, loop: Any, coroutine: Any, **options: Any) -> "asyncio.Task[Any]":
        task: asyncio.Task[Any] = (
            self.inner(loop, coroutine, **options)
            if self.inner
            else asyncio.Task(coroutine, loop=loop, **options)
        )
        for visit in _visits.get():
            if visit.is_open and visit.loop is loop:
                visit.tasks.add(task)
        return task

    @classmethod
    def install(cls, loop: asyncio.AbstractEventLoop) -> "_TaskNoter":
        present = loop.get_task_factory()
        noter = present if isinstance(present, cls) else cls(present)
        noter.users += 1
        loop.set_task_factory(noter)
        return noter

    def remove(self, loop: asyncio.AbstractEventLoop) -> None:
        self.users -= 1
        if self.users == 0 and loop.get_task_factory() is self:
            loop.set_task_factory(self.inner)


class _Visit:
    """One coroutine's run on a loop, during which it and its tasks may use the world."""

    def __init__(self, handle: _engine.World, coroutine: Coroutine[Any, Any, object]) -> None:
        self.handle = handle
        self.loop = _here.callers_loop or _own_loop()
        self.is_open, self.has_failed = True, False
        self.tasks: weakref.WeakSet[asyncio.Task[Any]] = weakref.WeakSet()
        self._coroutine = coroutine
        self._task: asyncio.Task[None] | None = None
        self._result: object = None
        self._error: BaseException | None = asyncio.CancelledError()  # unless it gets to run
        self._is_done = False
        self._starting = threading.Lock()  # so that only one loop does
        self._process = os.getpid()
        self._wakes: queue.SimpleQueue[None] = queue.SimpleQueue()

    # On the thread that steps

    def run(self) -> object:
        try:
            self.handle.lend(_is_guest, self._wait)
            if self._error:
                raise self._error
            return self._result
        finally:
            self._error = self._result = None  # a task that lives on keeps this visit

    def _wait(self) -> None:
        try:
            patience = self._invite()
            with on_stop(self._wake):
                while not self._is_done:
                    if self.loop.is_closed():
                        raise StoppedError("the event loop was closed")
                    self._doze()
                    check_stopped()
                    if time.monotonic() > patience and self._leave_blocked_loop():
                        patience = self._invite()
        except BaseException as error:
            self._give_up()
            self._error = error
            raise
        finally:
            self.has_failed = self._error is not None or not self._is_done
            self.is_open = False

    def _invite(self) -> float:
        """Gives the time by which the loop should have begun."""
        context = copy_context()
        context.run(_visits.set, (*_visits.get(), self))
        self.loop.call_soon_threadsafe(self._start, self.loop, context=context)
        return math.inf if _here.callers_loop else time.monotonic() + _BLOCKED_SECONDS

    def _leave_blocked_loop(self) -> bool:
        """Another visit's code is holding the loop, perhaps until this very thread is done."""
        with self._starting:
            if self._task:
                return False
            _blocked_loops.add(self.loop)
            self.loop.call_soon_threadsafe(_blocked_loops.discard, self.loop)
            self.loop = _own_loop()
            return True

    def _doze(self) -> None:
        with contextlib.suppress(queue.Empty):
            self._wakes.get(timeout=_POLL_SECONDS)

    def _wake(self) -> None:
        self._wakes.put(None)

    def _give_up(self) -> None:
        with contextlib.suppress(RuntimeError):  # the loop is closed
            self.loop.call_soon_threadsafe(self._cancel)
        deadline = time.monotonic() + _GRACE_SECONDS
        while not self._is_done and self.loop.is_running() and time.monotonic() < deadline:
            self._doze()

    # On the loop

    def _start(self, loop: asyncio.AbstractEventLoop) -> None:
        with self._starting:
            if loop is self.loop and not self._task:
                self._task = loop.create_task(self._attend())
                self._task.add_done_callback(self._end)

    async def _attend(self) -> None:
        noter = _TaskNoter.install(self.loop)
        try:
            self._result = await self._coroutine
            self._error = None
        except GeneratorExit:
            raise
        except BaseException as error:
            self._error = error
            if unfinished := self._cancel_tasks():
                await asyncio.wait(unfinished, timeout=_GRACE_SECONDS)
        finally:
            noter.remove(self.loop)

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()
        self._cancel_tasks()

    def _cancel_tasks(self) -> "list[asyncio.Task[Any]]":
        unfinished = [task for task in self.tasks if not task.done() and task is not self._task]
        for task in unfinished:
            if not task.cancelling():  # a second time would interrupt its tidying up
                task.cancel()
        return unfinished

    def _end(self, _: object) -> None:
        if self._process != os.getpid():  # the thread that steps is not in this one
            os.write(2, b"tickwood: a child of os.fork cannot return from an async processor\n")
            os._exit(1)
        self._coroutine.close()
        self._is_done = True
        self._wake()


def _is_in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def finish(handle: _engine.World, result: object) -> object:
    """What a processor or a hook returned; or if that is a coroutine, what it comes to."""
    if not isinstance(result, CoroutineType):
        return result
    if sum(each.is_open for each in _visits.get()) >= _MOST_NESTED:
        result.close()
        raise LimitError(f"async processors and hooks may step other worlds {_MOST_NESTED} deep")
    try:
        return _Visit(handle, result).run()
    except RuntimeError as error:
        if not _here.callers_loop and _is_in_a_loop():
            error.add_note(
                "a plain step runs coroutines on a loop of its own; if they use objects that "
                "belong to this one, call `await world.astep()` or `await world.arun(steps)`"
            )
        raise


def call_hook(handle: _engine.World, hook: Callable[[], object]) -> object:
    """In an awaited step even a plain hook runs on the loop, whose objects it may be using."""

    async def on_the_loop() -> object:
        result = hook()
        return await result if isinstance(result, CoroutineType) else result

    return finish(handle, on_the_loop() if _here.callers_loop else hook())


def _stop_and_join(stopper: Stopper, thread: threading.Thread) -> None:
    stopper.stop()
    thread.join(2 * _GRACE_SECONDS)


async def step_aside(work: Callable[[], T]) -> T:
    """Does `work` on a new thread, whose visits come to this loop. Cancelling it stops the work,
    and waits until the world is at rest."""
    loop, stopper = asyncio.get_running_loop(), Stopper()
    done: asyncio.Future[None] = loop.create_future()
    results: list[T] = []
    errors: list[BaseException] = []

    def main() -> None:
        _here.callers_loop = loop
        try:
            with stopper:
                results.append(work())
        except BaseException as error:
            errors.append(error)
        at_exit.detach()
        with contextlib.suppress(RuntimeError):  # the loop is closed
            loop.call_soon_threadsafe(done.set_result, None)

    # A pool would make many worlds wait for each other. Finalizers run newest first at exit, so
    # this one ends the work before a store closes.
    thread = threading.Thread(None, copy_context().run, "tickwood-step", (main,), daemon=True)
    at_exit = weakref.finalize(thread, _stop_and_join, stopper, thread)
    thread.start()
    try:
        await asyncio.wait([done])
    except asyncio.CancelledError:
        stopper.stop()
        while not done.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([done])
        raise
    if errors:
        raise errors.pop()
    return results[0]
