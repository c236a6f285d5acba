"""Worlds: running them, forking them and looking back."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeAlias

from . import _engine
from .attached import NOTHING, Attached
from .components import ComponentType, key_of, listed, names_of
from .encoding import to_json
from .episodes import Metrics, Plan, list_seeds, name_metrics
from .errors import InvalidError, NotFoundError, warn
from .library import Model, Params, plugin_of, read_model, require_plugin
from .processors import Processor, check_finished, check_function, read_parameters, rule, timing
from .queries import LocalQuery, Query, Selection, bounds, choose_ticks, select
from .results import Difference, Run, difference_at
from .state import ComponentTypes, Generators, State
from .tables import Table

Hook: TypeAlias = Callable[["World", int], object]


class World(State):
    """Entities and the processors that move them, in memory.

    `model` is a model's name, or a model file's path or its contents. `history` is how many
    past ticks to keep; a Store keeps them all. A world belongs to one thread at a time.
    """

    __slots__ = ("__weakref__", "_history", "_hooks")

    _history: int
    _hooks: tuple[tuple[str, Hook], ...]

    def __init__(
        self,
        model: Model | None = None,
        params: Params | None = None,
        *,
        seed: int = 0,
        history: int = 0,
        threads: int = 1,
    ) -> None:
        if model is None and params:
            model, params = {"params": params}, None
        self._handle = _engine.World(seed, *read_model(model), to_json(params) if params else None)
        self._handle.set_history(history)
        if threads != 1:
            self._handle.set_threads(threads)
        self._attached, self._watch, self._history, self._hooks = NOTHING, None, history, ()

    @classmethod
    def _around(cls, handle: _engine.World, attached: Attached, history: int = 0) -> Self:
        world = object.__new__(cls)
        world._handle = handle
        world._attached = attached
        world._watch = None
        world._history = history
        world._hooks = ()
        return world

    @property
    def _functions(self) -> Mapping[str, Processor]:
        return self._attached.functions

    def __repr__(self) -> str:
        if self._handle.is_closed():
            return f"<{type(self).__name__}, closed>"
        label = "Snapshot" if self.is_snapshot else type(self).__name__
        return f"<{label} at tick {self.tick}, {self.entity_count} entities>"

    def close(self) -> None:
        """Frees the world now. Its forks, snapshots, queries and arrays stay good."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_snapshot(self) -> bool:
        return self._handle.is_snapshot()

    def model(self) -> dict[str, Any]:
        """The present components, parameters and processors, as the contents of a model file."""
        model: dict[str, Any] = json.loads(self._handle.describe_model())
        return model

    # Processors and hooks

    def processors(self) -> list[dict[str, Any]]:
        """The name, priority and components of each, in running order."""
        processors: list[dict[str, Any]] = json.loads(self._handle.describe_processors())
        for each in processors:
            if each["name"] in self._functions and self._handle.has_python_processor(each["name"]):
                each["components"] = names_of(self._functions[each["name"]].required())
        return processors

    def add_processor(
        self,
        code: Callable[..., object] | str | Iterable[str],
        *,
        name: str | None = None,
        priority: int = 0,
        with_: ComponentTypes = (),
        without: ComponentTypes = (),
        where: str | None = None,
        order: str | None = None,
        chunked: bool = False,
        interval: int = 1,
        offset: int = 0,
    ) -> None:
        """Adds statements in the expression language, or a Python function. Lowest runs first.

        With an `order`, "random" or an expression, the entities run the statements in turn.
        A function's parameters are annotated Read[...], Write[...], Entities or World. It is
        called once a tick with all the entities that match, or if `chunked` once for each chunk.
        A loaded world knows its functions only by name: adding one again gives it the code.
        It runs in the ticks that, modulo `interval`, are `offset`.
        """
        when = timing(interval, offset)
        with_, without = listed(with_), listed(without)
        if not callable(code):
            self._learn(with_ + without)
            written = rule(code, name, priority, with_, without, where, order)
            self.apply("add_processor", {"processor": written | when})
            return
        if order is not None:
            raise InvalidError("only statements can take turns; a function gets whole columns")
        name = name or getattr(code, "__name__", "<lambda>")
        if name == "<lambda>":
            raise InvalidError("this processor needs a name")
        processor = Processor(code, read_parameters(code, World), with_, without, where, chunked)
        if name in self._functions or not self._handle.has_python_processor(name):
            for component in processor.required() + without:
                self._handle.define(key_of(component))
            processor.select(self._handle)
            self._handle.add_processor(name, priority)
            if when:
                self._handle.set_interval(name, interval, offset)
        self._attached = self._attached.with_function(name, processor)

    def remove_processor(self, name: str) -> None:
        self.apply("remove_processor", {"name": name})

    def add_hook(self, phase: str, hook: Hook) -> None:
        """Calls `hook(world, tick)` at each "pre_tick" or "post_tick". Forks carry no hooks."""
        if phase not in ("pre_tick", "post_tick") or not callable(hook):
            raise InvalidError('a hook is a function, and its phase is "pre_tick" or "post_tick"')
        check_function(hook, "hook")
        self._hooks = (*self._hooks, (phase, hook))

    def remove_hook(self, phase: str, hook: Hook) -> None:
        if (phase, hook) not in self._hooks:
            raise NotFoundError(f"the world has no such {phase} hook")
        self._hooks = tuple(each for each in self._hooks if each != (phase, hook))

    def _run_hooks(self, phase: str, tick: int) -> None:
        """Called by the engine."""
        if self._watch:
            self._watch.reach(self, phase)
        for when, hook in self._hooks:
            if when == phase:
                check_finished(hook(self, tick), "hook")

    def _run_processor(self, name: str, borrowed: _engine.World | None = None) -> None:
        """Called by the engine, with a world of its own in a replay."""
        if name not in self._functions:
            raise NotFoundError(f"processor {name} is a Python function; add it to the world again")
        world = World._around(borrowed, self._attached.copied()) if borrowed else self
        processor = self._functions[name]
        if not processor.chunked:
            processor.run(world, world._handle)
            return
        world._generators = Generators()
        try:
            processor.run(world, world._handle, world._generators.start_chunk)
        finally:
            del world._generators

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
        return self._history == 0

    def rollout(
        self,
        seeds: Iterable[int],
        steps: int,
        *,
        until: str | None = None,
        tick: int | None = None,
        params: Params | None = None,
        metrics: Metrics = (),
        every: int = 1,
        threads: int = 0,
    ) -> Table:
        """Runs a fork for each seed, on all cores, and gives a row per episode and tick."""
        plan = Plan(steps, until, name_metrics(metrics), every)
        start = self.fork(tick=tick, params=params)
        if not self._functions and not plan.has_functions:
            return plan.roll_out(start._handle.snapshot(), list_seeds(seeds), threads)
        episodes = ((seed, plan.play(start.fork(seed=seed))) for seed in list_seeds(seeds))
        return Table.from_rows([{"seed": seed} | row for seed, rows in episodes for row in rows])

    # Copies

    def fork(
        self,
        *,
        tick: int | None = None,
        seed: int | None = None,
        params: Params | None = None,
        history: int = 0,
    ) -> "World":
        """A world with the same future as the present or a past tick, made in constant time."""
        handle, attached = self._handle, self._attached
        if tick is not None:
            handle, attached = self.past(tick)._handle, attached.in_the_past()
            if history and self._history:
                past, handle = handle, self._handle.fork(None, self._history)
                handle.restore(past)
        fork = World._around(handle.fork(seed, history), attached.copied(), history)
        if params:
            fork.set_params(params)
            fork._warn_of(params)
        return fork

    def _warn_of(self, params: Params) -> None:
        """A parameter that only made the first entities does nothing to a world that exists."""
        if warning := self._handle.warn_of_params(to_json(params)).decode():
            warn(f"{warning}, as tw.World(model, params) and tw.sweep(model, params) do")

    def snapshot(self) -> "World":
        """The present, frozen. Any threads may read or fork it at once."""
        return World._around(self._handle.snapshot(), self._attached.copied())

    def restore(self, source: "World") -> None:
        """Takes on the state of a snapshot or of another world, and forgets later ticks."""
        self._handle.restore(source._handle)
        self._attached = self._attached.restored(source._attached)

    def __copy__(self) -> "World":
        return self.snapshot() if self.is_snapshot else self.fork(history=self._history)

    def __deepcopy__(self, _: object) -> "World":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        model = self._handle.model_name()
        functions = {
            n: p for n, p in self._functions.items() if self._handle.has_python_processor(n)
        }
        state = self._handle.save(), functions, self._history, self.is_snapshot
        objects = replace(self._attached, functions={})
        return _unpickle, (*state, model, plugin_of(model), objects)

    # The past

    def _kept(self) -> range:
        first, last = self._handle.history_range() or (0, -1)
        return range(first, last + 1)

    @property
    def ticks(self) -> range:
        """The past ticks that are kept, from 0 on. Tick -1 is the starting state."""
        kept = self._kept()
        return range(max(kept.start, 0), kept.stop)

    def past(self, tick: int) -> "World":
        """A snapshot of the world as that tick left it."""
        return World._around(self._handle.past(tick, self), self._attached.in_the_past())

    def _measure_each(
        self, ticks: range, metrics: tuple[str, ...]
    ) -> Iterator[tuple[int, dict[str, float]]]:
        return ((tick, self.past(tick).measure(*metrics)) for tick in ticks)

    def _history_source(self) -> Callable[[], object]:
        return partial(self._handle.fork(None, self._history).source, True)

    def query(
        self,
        *components: ComponentType,
        any_of: ComponentTypes = (),
        without: ComponentTypes = (),
        where: str | None = None,
        columns: ComponentTypes = (),
        tick: int | None = None,
        ticks: range | None = None,
    ) -> Query:
        """The entities with all of `components`: now, at a past tick, or over a range of them."""
        ticks = choose_ticks(tick, ticks)
        draft = World._around(self._handle.fork(), NOTHING)
        draft._learn((*components, *listed(any_of), *listed(without)))
        if ticks is not None:  # no past entity has a class that the world has yet to learn
            known = {name.lower() for name in self.model()["components"]}
            without = [
                k for k in listed(without) if isinstance(k, str) or k.__name__.lower() in known
            ]
        lists = names_of(components), names_of(any_of), names_of(without)
        return draft._query(self, select(*lists, where=where, columns=names_of(columns)), 0, ticks)

    def trace(
        self, entity: int, *, columns: ComponentTypes = (), ticks: range | None = None
    ) -> Query:
        """One entity at every kept tick, or at those given."""
        selection = select([], [], [], where=None, columns=names_of(columns))
        return self._query(self, selection, entity, self.ticks if ticks is None else ticks)

    def _query(
        self, past: "World", selection: Selection, entity: int, ticks: range | None
    ) -> Query:
        space = self._handle.space()
        if ticks is None:
            present = partial(self._handle.snapshot().source, False)
            return LocalQuery(present, (*selection, space, entity, self.tick - 1, self.tick - 1, 1))
        return LocalQuery(past._history_source(), (*selection, space, entity, *bounds(ticks)))

    def metrics(self, *metrics: str, ticks: range | None = None) -> Table:
        """What `measure` gives, at every kept tick or at those given."""
        ticks = self.ticks if ticks is None else ticks
        rows = [{"tick": tick} | values for tick, values in self._measure_each(ticks, metrics)]
        return Table.from_rows(rows, ["tick", *self.measure(*metrics)])

    def diff(self, other: "World", *, tick: int | None = None) -> Difference | None:
        """Compares two worlds at a past tick. Without one, finds the first tick that both have
        kept and that differs, or else compares their presents."""
        if tick is not None:
            return difference_at(tick, self.past(tick)._handle.compare(other.past(tick)._handle))
        ours, theirs = self._kept(), other._kept()
        shared = range(max(ours.start, theirs.start), min(ours.stop, theirs.stop))
        return (self._first_difference(other, shared) if shared else None) or difference_at(
            self.tick - 1, self._handle.compare(other._handle)
        )

    def _first_difference(self, other: "World", ticks: range) -> Difference | None:
        ours, theirs = self._history_source(), other._history_source()
        return difference_at(*_engine.diff(ours(), self, theirs(), other))


def _unpickle(
    state: bytes,
    functions: Mapping[str, Processor],
    history: int,
    is_snapshot: bool,
    model: str,
    plugin: Path | None,
    objects: Attached = NOTHING,
) -> World:
    require_plugin(model, plugin)
    world = World(history=history)
    world._handle.load(state)
    world._attached = replace(objects, functions=functions)
    return world.snapshot() if is_snapshot else world
