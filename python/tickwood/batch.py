"""Batches: many worlds that one call steps, with actions in and observations out as arrays."""

import copy
import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _engine
from .attached import NOTHING, Attached
from .batch_arrays import (
    MOST_WORLDS,
    Array,
    Columns,
    Group,
    Layout,
    Worlds,
    as_columns,
    indexes_of,
    lay_out,
    seeds_of,
)
from .encoding import to_json
from .errors import InvalidError, LimitError
from .library import Model, Params, plugin_of, read_model, require_plugin, whole_model
from .world import World

Actions: TypeAlias = ArrayLike | Mapping[str, ArrayLike]


class _Runner(World):
    """The engine calls a world back to run a Python processor. This one has the code and the shared
    objects for all of a batch's worlds, each of which it borrows in turn."""

    def _around_borrowed(self, handle: _engine.World) -> World:
        self._borrowed = super()._around_borrowed(handle)
        return self._borrowed

    def _run_processor(self, name: str, borrowed: _engine.World | None = None) -> None:
        super()._run_processor(name, borrowed)
        world = self._borrowed
        if world._attached is not self._attached or world._hooks or world._watch:
            raise InvalidError(
                f"processor {name} gave its world a Python object, function, hook or observer, "
                "which one world of a batch cannot keep"
            )


class Batch:
    """`count` new worlds of a model, or forks of a world. Each runs as it would alone.

    Without `seeds`, a model's worlds have 0, 1, 2 and so on, and forks keep their parent's.
    `actions` is the columns that `step` writes, or several such groups by name, and `outputs` names
    the groups that it reads. A call that fails or is stopped leaves every world as it was.
    """

    actions: Layout | dict[str, Layout] | None
    outputs: dict[str, Layout]

    def __init__(
        self,
        model: Model | World,
        count: int | None = None,
        *,
        seeds: Iterable[int] | None = None,
        params: Params | None = None,
        actions: Group | Mapping[str, Group] | None = None,
        outputs: Mapping[str, Group] | None = None,
        threads: int = 0,
    ) -> None:
        listed = seeds_of(seeds)
        if count is None:
            count = 0 if listed is None else len(listed)
        self._count = operator.index(count)
        if self._count < 1 or not 0 <= threads < 2**31:
            raise InvalidError("a batch needs a `count` or `seeds`, and threads from 0 up")
        if self._count > MOST_WORLDS:
            raise LimitError(f"a batch has at most {MOST_WORLDS} worlds")
        if not isinstance(outputs or {}, Mapping):
            raise InvalidError('`outputs` gives each group a name, as in {"seen": ["cart.x"]}')

        if isinstance(model, World):
            _refuse_own_objects(model._attached)
            model, params = model.fork(params=params), None
            self._handle = _engine.Batch(
                model._handle, None, None, b"", None, self._count, listed, threads
            )
        else:
            name, file, path = read_model(model)
            text = to_json(params) if params else None
            self._handle = _engine.Batch(None, name, file, path, text, self._count, listed, threads)
            model = whole_model(file, path) if file else model

        self._runner = _Runner()
        if isinstance(model, World):
            self._use(model._attached)
        self._layouts: dict[Columns, Layout] = {}
        self.outputs = {name: self._output(group) for name, group in (outputs or {}).items()}
        self.actions = None
        if isinstance(actions, Mapping):
            self.actions = {name: self._action(group) for name, group in actions.items()}
        elif actions is not None:
            self.actions = self._action(actions)
        options = {"params": params, "actions": actions, "outputs": outputs, "threads": threads}
        self._recipe = model, None if listed is None else int(listed[0]), copy.deepcopy(options)

    def _action(self, group: Group) -> Layout:
        layout = lay_out(self._handle, as_columns(group), for_actions=True)
        world = self[0]
        names = {name.removeprefix("params.") for name in layout.names}
        world._warn_of({name: value for name, value in world.params.items() if name in names})
        return layout

    def _output(self, group: Group) -> Layout:
        columns = as_columns(group)
        if columns not in self._layouts:
            self._layouts[columns] = lay_out(self._handle, columns)
        return self._layouts[columns]

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return "<Batch, closed>" if self._handle.is_closed() else f"<Batch of {len(self)} worlds>"

    def close(self) -> None:
        """Frees the worlds and ends the threads now. Worlds that were taken out stay good."""
        self._handle.close()
        if isinstance(parent := self._recipe[0], World):
            parent.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Stepping

    def step(
        self, actions: Actions | None = None, worlds: Worlds = None, *, steps: int = 1
    ) -> dict[str, Array]:
        """Writes the actions, takes so many steps and reads the outputs, in all the worlds or in
        those chosen. Each array has one item for each of those, in the order chosen."""
        chosen, count = self._choose(worlds)
        arrays, outputs = {}, []
        for name, layout in self.outputs.items():
            arrays[name] = array = np.empty((count, *layout.shape), layout.dtype)
            outputs.append((layout.index, array))
        self._handle.step(chosen, self._pair(actions, count), steps, tuple(outputs), self._runner)
        return arrays

    def read(self, worlds: Worlds = None) -> dict[str, Array]:
        """The outputs, without a step."""
        return self.step(None, worlds, steps=0)

    def write(self, actions: Actions, worlds: Worlds = None) -> None:
        """The actions, without a step."""
        chosen, count = self._choose(worlds)
        self._handle.step(chosen, self._pair(actions, count), 0, (), None)

    def measure(self, columns: Group, worlds: Worlds = None) -> Array:
        """Reads columns that need not be among the outputs."""
        chosen, count = self._choose(worlds)
        output = self._output(columns).empty(count)
        self._handle.step(chosen, (), 0, (output,), None)
        return output[1]

    def _choose(self, worlds: Worlds) -> tuple[Array | None, int]:
        if worlds is None:
            return None, self._count
        chosen = indexes_of(worlds, self._count)
        return chosen, len(chosen)

    def _pair(self, given: Any, count: int) -> tuple[tuple[int, Array], ...]:
        declared = self.actions
        if given is None:
            return ()
        if isinstance(declared, Layout):
            return (declared.actions(given, count),)
        if declared is None:
            raise InvalidError("this batch was made without `actions`")
        if not isinstance(given, Mapping) or not given.keys() <= declared.keys():
            raise InvalidError(f"the actions are a dict, with any of the keys {list(declared)}")
        return tuple(declared[name].actions(array, count) for name, array in given.items())

    @property
    def ticks(self) -> Array:
        return self.measure("tick")

    @property
    def seeds(self) -> Array:
        return np.frombuffer(self._handle.seeds(), np.uint64).copy()

    @property
    def failed_world(self) -> int | None:
        """The world in which the last call failed, if it failed in one."""
        index = self._handle.failed_world()
        return None if index < 0 else index

    @property
    def why_slow(self) -> str | None:
        """Why the last call took the worlds one by one; None if it took them side by side."""
        return self._handle.why_slow()

    # Replacing worlds

    def reset(self, worlds: Worlds = None, seeds: Iterable[int] | None = None) -> None:
        """Starts the chosen worlds again, each with its item of `seeds` or the seed that it has."""
        self._handle.reset(self._choose(worlds)[0], seeds_of(seeds))

    def fork(
        self,
        parents: Worlds,
        into: Worlds,
        *,
        source: "Batch | None" = None,
        seeds: Iterable[int] | None = None,
    ) -> None:
        """Replaces each world of `into` by a fork of its parent, or of the one parent for all.
        The parents are worlds of `source`, or of this batch, as they were before the call."""
        source = self if source is None else source
        if not isinstance(source, Batch):
            raise InvalidError("`source` is another batch; to put a world in, use batch[i] = world")
        chosen, count = self._choose(into)
        if isinstance(parents, int | np.integer):
            parents = np.full(count, parents)
        attached = self._joined(source._runner._attached)
        other = None if source is self else source._handle
        self._handle.fork(other, source._choose(parents)[0], chosen, seeds_of(seeds))
        self._use(attached)

    def __getitem__(self, index: SupportsIndex) -> World:
        """A fork of one world. Changing it leaves the batch as it is."""
        return World._around(self._handle.get(self._place(index)), self._runner._attached)

    def __setitem__(self, index: SupportsIndex, world: World) -> None:
        """Puts a fork of the world in."""
        if not isinstance(world, World):
            raise InvalidError(f"a batch holds worlds, not {type(world).__name__}")
        attached = self._joined(world._attached)
        self._handle.set(self._place(index), world._handle)
        self._use(attached)

    def __iter__(self) -> Iterator[World]:
        return (self[i] for i in range(self._count))

    def _place(self, index: SupportsIndex) -> int:
        if not -self._count <= (place := operator.index(index)) < self._count:
            raise IndexError(f"there is no world {place} in a batch of {self._count}")
        return place % self._count

    # Python's side of the worlds, which they all share

    def _joined(self, theirs: Attached) -> Attached:
        ours = self._runner._attached
        if theirs is ours or theirs is NOTHING:
            return ours
        _refuse_own_objects(theirs)
        if theirs.functions and theirs.script is not ours.script:
            raise InvalidError("a batch's worlds must all reuse the same outside calls, or none")
        for name, processor in theirs.functions.items():
            if ours.functions.get(name, processor) != processor:
                raise InvalidError(f"the batch has another Python processor called {name}")
        for name, value in theirs.shared.items():
            if ours.shared.get(name, value) is not value:
                raise InvalidError(f"the batch has another resource of the class {name}")
        functions = {**ours.functions, **theirs.functions}
        return replace(ours, functions=functions, shared={**ours.shared, **theirs.shared})

    def _use(self, attached: Attached) -> None:
        if attached.functions:
            self._handle.use_one_thread()
        self._runner._attached = attached

    # Copies

    def __reduce__(self) -> tuple[Any, ...]:
        model, seed, options = self._recipe
        if isinstance(model, World):
            model = model.fork()
        plugin = plugin_of(model) if isinstance(model, str) else None
        states = [World._around(self._handle.get(i), NOTHING) for i in range(self._count)]
        return _rebuild, (model, plugin, seed, options, states, self._runner._attached)


def _refuse_own_objects(attached: Attached) -> None:
    if attached.own:
        raise InvalidError(
            f"the worlds of a batch cannot each have their own {', '.join(attached.own)}; keep it "
            "in a component, or set it with shared=True"
        )


def _rebuild(
    model: Model | World,
    plugin: Path | None,
    seed: int | None,
    options: dict[str, Any],
    states: list[World],
    attached: Attached,
) -> Batch:
    """The first world's seed decides the number of rows, so it is used again."""
    if isinstance(model, str):
        require_plugin(model, plugin)
    seeds = None if seed is None else [seed] * len(states)
    batch = Batch(model, len(states), seeds=seeds, **options)
    for i, state in enumerate(states):
        batch._handle.set(i, state._handle)
    batch._use(attached)
    return batch
