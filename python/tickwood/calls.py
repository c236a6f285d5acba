"""Outside calls: a processor asks a function, and a replay gets the answer from the record.

Calls that are in flight together end in any order, so an answer is found by its question: the
function's name and its arguments. Equal questions are told apart by a label in two halves. A replay
goes by the first, a digest of all that the task had asked before, whatever other tasks were doing.
A fork may have asked other things, so it goes by the second: the call's position in the program.
"""

import asyncio
import contextlib
import functools
import hashlib
import heapq
import inspect
import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn

from .answers import Entry, encode
from .errors import CallError, Error, InvalidError, NotFoundError, StoppedError

_SETTLING_ROUNDS = 16  # of the loop, for a task to make the call that is to be answered next
_LATE_SECONDS = 5.0  # how much later than in the recorded run a call may be cancelled

_last_label: ContextVar[tuple[object, str]] = ContextVar("tickwood_label", default=(None, "-"))


@dataclass
class _Call:
    """One that has not ended."""

    function: Callable[[], object]
    name: str
    question: str
    label: str
    began: float
    known: tuple[int, Entry] | None  # its place in the record, and its outcome there
    task: "asyncio.Task[Any] | None" = None

    def __str__(self) -> str:
        _, args, kwargs = json.loads(self.question)
        shown = ", ".join([*map(repr, args), *(f"{key}={v!r}" for key, v in kwargs.items())])
        return f"{self.name}({shown:.200})"


def _check_callable(function: object) -> None:
    if not callable(function):
        if inspect.iscoroutine(function):
            function.close()
        raise InvalidError("give the function and then its arguments: world.call(ask, prompt)")


def _name_of(function: Callable[..., object]) -> str:
    name: str = getattr(function, "__qualname__", type(function).__qualname__)
    if name.endswith("<lambda>"):
        raise InvalidError(
            "a call is recorded by its function's name and its arguments, which a lambda hides; "
            "write world.call(ask, prompt)"
        )
    return name.rpartition("<locals>.")[2]


def _digest(count: int, history: str) -> str:
    return hashlib.blake2b(f"{count} {history}".encode(), digest_size=6).hexdigest()


class _Turn(asyncio.Future[None]):
    """A task that is cancelled while it waits for this hears so only once the turn has come."""

    def cancel(self, msg: object = None) -> bool:
        return False


def _cancel_again(task: "asyncio.Task[Any]", requests: int) -> None:
    if not task.done() and task.cancelling() >= requests:  # or else its timeout has been left
        task.uncancel()
        task.cancel()


class _Order:
    """Gives recorded answers to the tasks of a loop in the order in which they first came, so that
    what the tasks do next, such as spawning, happens in the same order too."""

    def __init__(self) -> None:
        self._waiting: list[tuple[int, _Turn]] = []
        self._next = self._idle_rounds = 0

    async def wait(self, place: int) -> None:
        """The answer once came in time, so it does again, however slow this machine is: a
        cancellation is put off until the task next waits."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._release_one)
        turn = _Turn()
        heapq.heappush(self._waiting, (place, turn))
        try:
            await turn
        except asyncio.CancelledError:
            if task := asyncio.current_task():
                loop.call_soon(_cancel_again, task, task.cancelling())

    def _release_one(self) -> None:
        self._idle_rounds += 1
        if self._waiting[0][0] <= self._next or self._idle_rounds > _SETTLING_ROUNDS:
            place, turn = heapq.heappop(self._waiting)
            self._next, self._idle_rounds = max(self._next, place + 1), 0
            turn.set_result(None)
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._release_one)


class Caller:
    """Makes the calls of one processor in one tick. Any threads and tasks may share it.

    It takes what it can from `known`, and if `is_strict` calls nothing. New answers go to `paid`.
    """

    def __init__(self, known: Iterable[Entry], is_strict: bool, paid: list[Entry]) -> None:
        self.fault: Error | None = None  # fails the tick, even if the processor catches it
        self._is_strict, self._paid = is_strict, paid
        self._known: dict[str, dict[str, tuple[int, Entry]]] = {}
        for place, entry in enumerate(known):
            self._known.setdefault(entry.question, {})[self._key(entry.label)] = place, entry
        self._token = object()
        self._repeats: Counter[str] = Counter()
        self._open: dict[str, _Call] = {}
        self.ended: list[Entry] = []
        self._orders: dict[asyncio.AbstractEventLoop, _Order] = {}
        self._lock = threading.RLock()

    def call(self, function: Callable[..., object], args: Any, kwargs: Any) -> Any:
        call = self._begin(function, args, kwargs)
        if known := self._outcome(call):
            return self._end(call, known[1].kind, known[1].value)
        with self._outside(call):
            answer = call.function()
        if inspect.isawaitable(answer):
            if inspect.iscoroutine(answer):
                answer.close()
            self._fail(InvalidError(f"{call.name} is async: write await world.acall(...)"))
        return self._answer(call, answer)

    def acall(
        self, function: Callable[..., object], args: Any, kwargs: Any
    ) -> Coroutine[Any, Any, Any]:
        """The call is labelled now, in the order of the program, and made when it is awaited."""
        return self._await(self._begin(function, args, kwargs))

    def close(self) -> None:
        """Cancels the calls that are still in flight."""
        with self._lock:
            for call in list(self._open.values()):
                self._give_up(call)
                if call.task:
                    with contextlib.suppress(RuntimeError):  # its loop is closed
                        call.task.get_loop().call_soon_threadsafe(_cancel_once, call.task)

    def _fail(self, error: Error) -> NoReturn:
        self.fault = self.fault or error
        raise error

    def _key(self, label: str) -> str:
        return label.split("-")[0 if self._is_strict else 1]

    def _is_usable(self, entry: Entry) -> bool:
        """By an equal call that has another label."""
        return self._is_strict or entry.kind == "answer"

    def _extend(self, history: str) -> str:
        """A digest that differs each time that the history is the same."""
        self._repeats[history] += 1
        return _digest(self._repeats[history], history)

    def _outcome(self, call: _Call) -> tuple[int, Entry] | None:
        """The recorded one, unless the call is to be made. A fork repeats a failure only if the
        task went on to ask the same, so that its second try gets its own answer and no other's."""
        if not call.known or self._is_strict or call.known[1].kind == "answer":
            return call.known
        second_try = _digest(1, self._key(call.known[1].label))
        return call.known if second_try in self._known[call.question] else None

    def _begin(self, function: Callable[..., object], args: Any, kwargs: Any) -> _Call:
        _check_callable(function)
        bound = functools.partial(function, *args, **kwargs)  # which takes a partial apart
        name = _name_of(bound.func)
        asked = [name, bound.args, bound.keywords]
        question = encode(asked, f"the arguments of {name}", sort_keys=True)
        token, last = _last_label.get()
        asked_before, position = (last if token is self._token else "-").split("-")
        with self._lock:
            label = f"{self._extend(asked_before + question)}-{self._extend(position)}"
            call = _Call(bound, name, question, label, time.monotonic(), None)
            if known := self._known.get(question):
                key = self._key(label)
                if key not in known:
                    key = next((k for k, (_, e) in known.items() if self._is_usable(e)), key)
                call.known = known.pop(key, None)
            elif self._is_strict:
                self._fail(NotFoundError(f"the record of this tick has no answer to {call}"))
            self._open[label] = call
        _last_label.set((self._token, label))
        return call

    async def _await(self, call: _Call) -> Any:
        if call.label not in self._open:
            raise InvalidError(f"the processor returned before it awaited {call}")
        call.task = asyncio.current_task()
        try:
            known = self._outcome(call)
            return await (self._recall(call, *known) if known else self._ask(call))
        except asyncio.CancelledError:
            self._give_up(call)
            raise

    async def _recall(self, call: _Call, place: int, entry: Entry) -> Any:
        if entry.kind == "unanswered":  # so whatever cancelled it then should do so again
            await asyncio.sleep(float(entry.value) + _LATE_SECONDS)
        else:
            await self._orders.setdefault(asyncio.get_running_loop(), _Order()).wait(place)
        return self._end(call, entry.kind, entry.value)

    async def _ask(self, call: _Call) -> Any:
        with self._outside(call):
            if inspect.iscoroutinefunction(call.function):
                answer: object = call.function()
            else:
                answer = await asyncio.to_thread(call.function)
            if inspect.isawaitable(answer):
                answer = await answer
        return self._answer(call, answer)

    @contextlib.contextmanager
    def _outside(self, call: _Call) -> Iterator[None]:
        """Around the function itself. A replay skips it, so its own calls leave no label."""
        label = _last_label.get()
        try:
            yield
        except StoppedError:
            raise
        except Exception as error:
            _last_label.set(label)
            self._end(call, "error", encode([type(error).__name__, str(error)], "an error"), error)
        _last_label.set(label)

    def _answer(self, call: _Call, answer: object) -> Any:
        try:
            value = encode(answer, f"the answer of {call.name}")
        except InvalidError as error:
            self._fail(error)
        self._paid.append(Entry(call.question, call.label, "answer", value))
        return self._end(call, "answer", value)

    def _note(self, call: _Call, kind: str, value: str) -> None:
        with self._lock:
            if self._open.pop(call.label, None):
                self.ended.append(Entry(call.question, call.label, kind, value))

    def _give_up(self, call: _Call) -> None:
        self._note(call, "unanswered", f"{time.monotonic() - call.began:.3f}")

    def _end(self, call: _Call, kind: str, value: str, cause: Exception | None = None) -> Any:
        """The live run gets what a replay will: the outcome as the record has it."""
        self._note(call, kind, value)
        if kind == "unanswered":
            raise NotFoundError(f"{call} had no answer when the recorded tick went on without it")
        if kind == "error":
            error_kind, message = json.loads(value)
            error = CallError(f"{call.name} raised {error_kind}: {message}")
            error.kind = error_kind
            raise error from cause
        return json.loads(value)


def _cancel_once(task: "asyncio.Task[Any]") -> None:
    if not task.cancelling():
        task.cancel()
