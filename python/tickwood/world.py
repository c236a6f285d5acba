"""Worlds: making them, forking them and looking back. state.py and stepping.py have the rest."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from . import _engine
from .answers import Script, TickRecord, describe
from .attached import NOTHING, Attached
from .components import ComponentType, listed, names_of
from .encoding import to_json
from .episodes import Metrics, Plan, expressions_of, list_seeds, name_metrics, row_of
from .errors import InvalidError, NotFoundError, warn
from .library import Model, Params, plugin_of, read_model, require_plugin
from .processors import Processor
from .queries import LocalQuery, Query, Selection, bounds, choose_ticks, select
from .results import Difference, difference_at
from .state import ComponentTypes
from .stepping import Stepping
from .tables import Rows, Table


class World(Stepping):
    """Entities and the processors that move them, in memory.

    `model` is a model's name, or a model file's path or its contents. `history` is how many
    past ticks to keep; a Store keeps them all. A world belongs to one thread at a time.
    """

    __slots__ = ("__weakref__",)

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
        self._log = self._shift = None

    @classmethod
    def _around(cls, handle: _engine.World, attached: Attached, history: int = 0) -> Self:
        world = object.__new__(cls)
        world._handle = handle
        world._attached = attached
        world._watch = world._log = world._shift = None
        world._history = history
        world._hooks = ()
        return world

    def _around_borrowed(self, handle: _engine.World) -> "World":
        return World._around(handle, self._attached.copied())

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
        calls: str | None = None,
    ) -> "World":
        """A world with the same future as the present or a past tick, made in constant time.

        Its outside `calls` "ask" again; "reuse" this world's answers where it asked the same in
        the same tick; or "replay" them, and call nothing. By default it does as this world does.
        """
        handle, attached = self._handle, self._attached
        if tick is not None:
            handle, attached = self.past(tick)._handle, attached.in_the_past(tick)
            if history and self._history:
                past, handle = handle, self._handle.fork(None, self._history)
                handle.restore(past)
        fork = World._around(handle.fork(seed, history), attached.copied(), history)
        if tick is not None and tick < self.tick - 1:
            for edit in fork._edits():
                warn(f"{edit}, so this fork may not do what the world did")
        if history and self._log:
            fork._log = self._log.before(fork.tick)
        if calls is not None:
            fork._attached = replace(fork._attached, script=self._script(calls, fork.tick))
        if params:
            fork.set_params(params)
            fork._warn_of(params)
        return fork

    def _script(self, calls: str, first: int) -> Script | None:
        if calls not in ("ask", "reuse", "replay"):
            raise InvalidError(f'calls must be "ask", "reuse" or "replay", not {calls!r}')
        if calls == "ask":
            return None
        ticks, script = range(first, self.tick), self._attached.script
        later = script.rest(self.tick) if script else None
        return Script(calls == "replay", ticks, self._record_reader(), later)

    def _warn_of(self, params: Params) -> None:
        """A parameter that only made the first entities does nothing to a world that exists."""
        if warning := self._handle.warn_of_params(to_json(params)).decode():
            warn(f"{warning}, as tw.World(model, params) and tw.sweep(model, params) do")

    def snapshot(self) -> "World":
        """The present, frozen. Any threads may read or fork it at once."""
        return World._around(self._handle.snapshot(), self._attached.copied())

    def restore(self, source: "World") -> None:
        """Takes on the state of a snapshot or of another world, and forgets later ticks."""
        tick = self.tick
        self._handle.restore(source._handle)
        self._log = self._log.before(min(tick, self.tick)) if self._log else None
        self._attached = self._attached.restored(source._attached)

    def __copy__(self) -> "World":
        return self.snapshot() if self.is_snapshot else self.fork(history=self._history)

    def __deepcopy__(self, _: object) -> "World":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        model = self._handle.model_name()
        functions = {
            name: replace(processor, earlier=None)
            for name, processor in self._functions.items()
            if self._handle.has_python_processor(name)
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
        try:
            return World._around(self._read_past(tick), self._attached.in_the_past(tick))
        except NotFoundError as error:
            if tick == self.tick:
                error.args = (
                    f"{error}; world.tick is the next to run, and snapshot() the present",
                )
            raise

    def _read_past(self, tick: int) -> _engine.World:
        return self._handle.past(tick, self)

    def calls(self, *, tick: int | None = None, ticks: range | None = None) -> Rows:
        """The outside calls of every kept tick, or of those given. Each has its tick, processor,
        function, args and kwargs, and an answer or an error."""
        chosen, kept, read = choose_ticks(tick, ticks), self._kept(), self._record_reader()
        for end in (chosen[0], chosen[-1]) if chosen else ():
            if end not in kept:
                self.past(end)  # which says why not
        chosen = self.ticks if chosen is None else chosen
        return [call for each in chosen for call in describe(each, read(each) or {})]

    def _record_reader(self) -> Callable[[int], TickRecord | None]:
        return dict(self._log.ticks if self._log else {}).get

    def _measure_each(
        self, ticks: range, metrics: tuple[str, ...]
    ) -> Iterator[tuple[int, dict[str, float]]]:
        return ((tick, self._measure_past(self.past(tick)._handle, metrics)[0]) for tick in ticks)

    def _measure_past(
        self, past: _engine.World, metrics: tuple[str, ...]
    ) -> tuple[dict[str, float], str | None]:
        """The values, and the columns that they were read from, or None for any."""
        try:
            return past.measure(*metrics)
        except InvalidError:  # it may name what the world gained later
            return self._handle.measure_past(past, metrics), None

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

    def metrics(self, *metrics: Metrics, ticks: range | None = None) -> Table:
        """The model's metrics, or any that a rollout takes, at every kept tick or those given."""
        ticks = self.ticks if ticks is None else ticks
        given: Any = metrics[0] if len(metrics) == 1 else metrics
        named = name_metrics(given)
        expressions = expressions_of(named)
        rows = [
            {"tick": tick} | (row_of(named, values, partial(self.past, tick)) if named else values)
            for tick, values in self._measure_each(ticks, expressions)
        ]
        present = self.measure(*expressions)  # which checks them, even if there are no ticks
        return Table.from_rows(rows, ["tick", *(named or present)])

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
