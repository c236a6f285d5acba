"""The part of a world that moves it on: its processors and hooks, and their outside calls."""

import dataclasses
import inspect
import json
from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeAlias, cast

from . import _engine
from .answers import Log
from .callbacks import added
from .components import listed, names_of
from .errors import ExistsError, InvalidError, NotFoundError, warn
from .fingerprints import parts_of
from .processors import (
    Processor,
    check_finished,
    check_function,
    is_same_processor,
    read_function,
    rule,
    timing,
)
from .results import Run
from .shifts import Shift, present_shift
from .state import ComponentTypes, Generators, State
from .stopping import check_stopped
from .waiting import call_hook, step_aside

if TYPE_CHECKING:
    from .world import World

Hook: TypeAlias = Callable[["World", int], object]
P = ParamSpec("P")


class HasProcess(Protocol):
    """A processor that is an object. It may also have `components` and `priority`."""

    @property
    def process(self) -> Callable[..., object]: ...


class Stepping(State):
    """Processors, hooks, and running them."""

    __slots__ = ("_history", "_hooks", "_log", "_shift")

    _history: int
    _hooks: tuple[tuple[str, Hook], ...]
    _log: Log | None  # once a Python processor has run
    _shift: Shift | None  # which takes its outside calls, while a Python processor runs

    @property
    def _functions(self) -> Mapping[str, Processor]:
        return self._attached.functions

    def _around_borrowed(self, handle: _engine.World) -> "Stepping":
        raise NotImplementedError

    # Processors

    def processors(self) -> list[dict[str, Any]]:
        """The name, priority and components of each, in running order."""
        processors: list[dict[str, Any]] = json.loads(self._handle.describe_processors())
        for each in processors:
            if each["name"] in self._functions and self._handle.has_python_processor(each["name"]):
                each["components"] = names_of(self._functions[each["name"]].required())
        return processors

    def add_processor(
        self,
        code: Callable[..., object] | HasProcess | str | Iterable[str],
        *,
        name: str | None = None,
        priority: int | None = None,
        with_: ComponentTypes = (),
        without: ComponentTypes = (),
        where: str | None = None,
        order: str | None = None,
        chunked: bool = False,
        interval: int | None = None,
        offset: int | None = None,
        replace: bool = False,
    ) -> None:
        """Adds statements in the expression language, a function, or a class or an object with a
        method `process`. The lowest priority runs first, and the default is 0.

        With an `order`, "random" or an expression, the entities run the statements in turn.
        A function may be async. Its parameters are annotated Read[...], Write[...], Entities,
        World, or as a dataframe of the components `with_`, which it returns changed. It is called
        once a tick with all the entities that match, or if `chunked` once for each chunk.
        It runs in every tick, or in those that, modulo `interval`, are `offset`.

        A function that is added again, or defined anew, replaces itself. Anything else takes a name
        that is in use only if it may `replace`. A loaded world knows its functions only by name:
        adding one again gives it the code. Either way, it keeps the priority and the interval that
        the call leaves out.
        """
        when = None
        if interval is not None or offset is not None:
            when = timing(1 if interval is None else interval, offset or 0)
        with_, without = listed(with_), listed(without)
        given: Any = code
        if hasattr(given, "process") and (inspect.isclass(given) or not callable(given)):
            owner: Any = given() if inspect.isclass(given) else given
            given, name = owner.process, name or type(owner).__name__
            if name in self._functions and inspect.isclass(code):  # its objects are all alike
                replace |= type(getattr(self._functions[name].function, "__self__", None)) is code
            with_ = (*listed(getattr(owner, "components", ())), *with_)
            priority = getattr(owner, "priority", None) if priority is None else priority
        if not callable(given):
            self._learn(with_ + without)
            written = rule(given, name, priority or 0, with_, without, where, order)
            self._add_rule(written | (when or {}), replace)
            return
        if order is not None:
            raise InvalidError("only statements can take turns; a function gets whole columns")
        name = name or getattr(given, "__name__", "<lambda>")
        if name == "<lambda>":
            raise InvalidError("this processor needs a name")
        processor = read_function(given, Stepping, with_, without, where, chunked)
        self._add_function(name, processor, priority, when, replace)

    def _schedule(self, name: str, add: Callable[[], object], replace: bool) -> None:
        try:
            add()
        except ExistsError as error:
            if not replace:
                raise ExistsError(f"{error}; replace=True puts this one in its place") from None
            self._handle.replace_processor(name, add)

    def _add_rule(self, written: dict[str, Any], replace: bool) -> None:
        name, payload = written["name"], {"processor": written}
        try:
            self._schedule(name, partial(self.apply, "add_processor", payload), replace)
        except ExistsError:
            draft = self._around_borrowed(self._handle.fork())
            draft._schedule(name, partial(draft.apply, "add_processor", payload), True)
            if draft.hash != self.hash:  # or else the world has these very statements
                raise

    def _schedule_of(self, name: str) -> tuple[int, dict[str, int]]:
        """The priority and the timing of that Python processor, or else the defaults."""
        if self._handle.has_python_processor(name):
            for each in self.processors():
                if each["name"] == name:
                    return each["priority"], timing(each.get("interval", 1), each.get("offset", 0))
        return 0, {}

    def _add_function(
        self,
        name: str,
        processor: Processor,
        priority: int | None,
        when: dict[str, int] | None,
        replace: bool,
    ) -> None:
        old_priority, old_when = self._schedule_of(name)
        priority = old_priority if priority is None else priority
        when = old_when if when is None else when
        processor = dataclasses.replace(processor, parts=parts_of(processor.function))

        def add() -> None:
            processor.select(self._handle)
            self._handle.add_processor(name, priority)
            if when:
                self._handle.set_interval(name, when["interval"], when["offset"])

        old, is_scheduled = self._functions.get(name), self._handle.has_python_processor(name)
        lacks_code = is_scheduled and not old
        if not (lacks_code and self._handle.is_snapshot()):
            self._learn(processor.required() + processor.without)
        if lacks_code and replace:
            self._handle.replace_processor(name, add)
        elif not lacks_code:
            if (
                old
                and is_scheduled
                and (replace or is_same_processor(old.function, processor.function))
            ):
                # Adding alone would only bind one that was loaded and has yet to run.
                self._handle.replace_processor(name, add)
            else:
                self._schedule(name, add, replace)
            earlier = old.as_of(self.tick - 1) if old else None
            earlier = earlier if earlier and earlier.since < self.tick else None
            processor = dataclasses.replace(processor, since=self.tick, earlier=earlier)
        elif (priority, when) != (old_priority, old_when):
            warn(f"{name} keeps its stored priority and interval; replace=True gives it these")
        self._attached = self._attached.with_function(name, processor)

    def _edits(self) -> list[str]:
        """A sentence for each Python processor whose helpers or globals have been edited."""
        return [
            f"{name} uses {', '.join(edited)}, which changed after it was added"
            for name, processor in self._functions.items()
            if self._handle.has_python_processor(name) and (edited := processor.edited())
        ]

    def _given_again(self) -> str:
        """The names of the Python processors that got their code after the world was loaded."""
        names = (name for name, processor in self._functions.items() if processor.since < 0)
        return ", ".join(filter(self._handle.has_python_processor, names))

    def remove_processor(self, name: str) -> None:
        self.apply("remove_processor", {"name": name})

    def _run_processor(self, name: str, borrowed: _engine.World | None = None) -> None:
        """Called by the engine, with a world of its own in a replay or a batch."""
        if name not in self._functions:
            raise NotFoundError(
                f"processor {name} is a Python function; add it to the world again, or open the "
                "world with code=, a world that has it"
            )
        world = self._around_borrowed(borrowed) if borrowed else self
        world._run_shift(name, self._functions[name])

    def _run_shift(self, name: str, processor: Processor) -> None:
        tick, replayed = self._handle.tick(), self._handle.replayed_answers()
        processor = processor if replayed is None else processor.as_of(tick)
        log = self._log = self._log or Log(tick)
        shift = Shift(name, tick, replayed, self._attached.script, log)
        # A fork that a processor steps, to look ahead, is stepped again in that one's replay.
        outer = present_shift.get()
        looks_ahead = outer and outer.is_open and replayed is None and not self._is_stored()
        self._shift = outer if looks_ahead else shift
        token = present_shift.set(self._shift)
        try:
            self._run_function(processor)
        except Exception as error:
            if any(log.paid.values()):
                error.add_note(
                    "the next try at this tick reuses the answers to its outside calls; "
                    "world.forget_answers() has it ask again"
                )
            raise
        finally:
            self._shift = None
            present_shift.reset(token)
            shift.close()
        check_stopped()
        if calls := shift.calls():
            self._handle.record_answers(calls)
            if self._history:
                log.ticks.setdefault(tick, {})[name] = calls

    def _run_function(self, processor: Processor) -> None:
        if not processor.chunked:
            processor.run(self)
            return
        self._generators = Generators()
        try:
            processor.run(self, self._generators.start_chunk)
        finally:
            del self._generators

    # Outside calls

    def call(self, function: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> Any:
        """In a processor, calls a function and records its answer with the tick. A replay gets the
        answer from the record, and calls nothing.

        The arguments and the answer must fit JSON, and the answer comes back as JSON has it. If the
        function raises, so does this, with a CallError.
        """
        return self._open_shift().caller().call(function, args, kwargs)

    def acall(
        self, function: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs
    ) -> Coroutine[Any, Any, Any]:
        """The same, to await. A function that is not async runs on another thread."""
        return self._open_shift().caller().acall(function, args, kwargs)

    def forget_answers(self) -> None:
        """Has a tick that failed make its outside calls anew when it is tried again."""
        if self._log:
            self._log.paid = {}

    def _open_shift(self) -> Shift:
        if shift := self._shift:
            return shift
        raise InvalidError(
            "only a processor makes outside calls, through the world that it is given; "
            "a hook or other code is not replayed, and can call the function itself"
        )

    def _is_stored(self) -> bool:
        return False

    # Hooks

    def add_hook(self, phase: str, hook: Hook, *, replace: bool = False) -> None:
        """Calls `hook(world, tick)`, which may be async, at each "pre_tick" or "post_tick". With
        `replace`, it takes the place of that phase's hooks of the same name. Forks carry no hooks.
        """
        if phase not in ("pre_tick", "post_tick") or not callable(hook):
            raise InvalidError('a hook is a function, and its phase is "pre_tick" or "post_tick"')
        check_function(hook, "hook")
        self._hooks = added(self._hooks, (phase, hook), replace, lambda old: old[0] == phase)

    def remove_hook(self, phase: str, hook: Hook) -> None:
        if (phase, hook) not in self._hooks:
            raise NotFoundError(f"the world has no such {phase} hook")
        self._hooks = tuple(each for each in self._hooks if each != (phase, hook))

    def _run_hooks(self, phase: str, tick: int) -> None:
        """Called by the engine."""
        if self._log:
            self._log.reach(tick, self._history)
        if self._watch:
            self._watch.reach(self, phase)
        for when, hook in self._hooks:
            if when == phase:
                call = partial(hook, cast("World", self), tick)
                check_finished(call_hook(self._handle, call), "hook")

    # Running

    def step(self) -> None:
        self._run(1)

    def run(self, steps: int, *, until: str | None = None) -> Run:
        """Takes so many steps, or fewer if the condition `until` holds after one.

        Other threads run meanwhile, and Ctrl-C or a Stopper undoes the tick under way. So does an
        exception in a Python processor or a pre-tick hook.
        """
        if steps < 0:
            raise InvalidError(f"cannot run {steps} steps")
        return Run(*self._run(steps, until))

    async def astep(self) -> None:
        """A step that leaves the event loop free. Async processors and all hooks run on that loop.
        Cancelling it undoes the tick."""
        await step_aside(self.step)

    async def arun(self, steps: int, *, until: str | None = None) -> Run:
        """A run, in the manner of `astep`."""
        return await step_aside(partial(self.run, steps, until=until))

    def _run(
        self,
        steps: int,
        until: str | None = None,
        every: int = 0,
        take_row: Callable[[_engine.World], None] | None = None,
    ) -> tuple[int, bool]:
        watch = self._watch_run(bool(self._hooks))
        calls_python = bool(self._attached.functions or self._hooks or watch)
        forgets = self._forgets()
        run = partial(self._handle.run, steps, until, self, calls_python, forgets, every, take_row)
        return watch.follow(self, run) if watch else run()

    def _forgets(self) -> bool:
        return self._history == 0 and not self._is_stored()
