"""A task is a model with an action, an observation, a reward and an end. It plays episodes in a
batch, for both of the environments in gym.py."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces

from .batch import Batch
from .batch_arrays import Array, Columns, Group, Layout, as_columns, numbers_of
from .errors import InvalidError
from .library import Model, Params
from .world import World

Space: TypeAlias = spaces.Space[Any]
Groups: TypeAlias = Group | Mapping[str, Group]

# An action or an observation has parts by name. One that is no dict has a single part, called this.
WHOLE = ""
Parts: TypeAlias = dict[str, Array]

# Arrays as the engine takes them, each with the index of its group.
Paired: TypeAlias = Sequence[tuple[int, Array]]

# Knuth's linear congruential generator, which visits every seed.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)

_ARRAY_SPACES = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


class Outcome(NamedTuple):
    """Each array has an item for each world that took the step."""

    observation: Parts
    reward: Array
    terminated: Array
    truncated: Array


class _ActionPart:
    """Checks one part of the action against its space."""

    def __init__(self, space: Space, layout: Layout) -> None:
        self._space, self._layout, self._shape = space, layout, space.shape or ()
        self._is_box = isinstance(space, spaces.Box)
        self._range: tuple[Any, Any] = 0, 2
        if isinstance(space, spaces.Discrete):
            self._range = int(space.start), int(space.start) + int(space.n)
        elif isinstance(space, spaces.MultiDiscrete):
            self._range = space.start, space.start.astype(np.int64) + space.nvec

    def take(self, given: Any, count: int | None) -> tuple[int, Array]:
        """`count` is the number of worlds, or None for a lone action."""
        array = numbers_of(given)
        shape = self._shape if count is None else (count, *self._shape)
        if array.shape != shape:
            raise InvalidError(
                f"actions from {self._space} need the shape {shape}, not {array.shape}"
            )
        if not self._allows(array):
            names = ", ".join(self._layout.names)
            raise InvalidError(f"an action for {names} is not in {self._space}")
        return self._layout.index, array

    def _allows(self, actions: Array) -> bool:
        """A policy often strays outside a Box, so the model's rules decide what that does."""
        if self._is_box:
            return not np.count_nonzero(np.isnan(actions))
        if actions.dtype.kind == "f" and np.count_nonzero(actions != np.floor(actions)):
            return False
        start, end = self._range
        if actions.ndim == 0:
            return bool(start <= actions.item() < end)  # many times quicker than NumPy
        return not np.count_nonzero((actions < start) | (actions >= end))


def _as_space(space: Space | int) -> Space:
    return spaces.Discrete(space) if isinstance(space, int | np.integer) else space


def _name_parts(groups: Groups) -> dict[str, Group]:
    return dict(groups) if isinstance(groups, Mapping) else {WHOLE: groups}


def _split_space(space: Space, parts: Mapping[str, Group], what: str) -> dict[str, Space]:
    split = dict(space.spaces) if isinstance(space, spaces.Dict) else {WHOLE: space}
    if split.keys() != parts.keys():
        wanted = "no Dict" if WHOLE in parts else f"a Dict with the keys {list(parts)}"
        raise InvalidError(f"the {what} needs a space that is {wanted}, not {space}")
    for each in split.values():
        if not isinstance(each, _ARRAY_SPACES):
            raise InvalidError(
                f"an {what}'s space is a Box, Discrete, MultiDiscrete or MultiBinary, not {each!r}"
            )
    return split


def _check_shape(space: Space, layout: Layout) -> None:
    """A space may join the columns' axes or split them. To swap them would scramble the values."""
    shapes = space.shape or (), layout.shape
    theirs, ours = (set(accumulate(shape, operator.mul, initial=1)) for shape in shapes)
    if math.prod(shapes[0]) != math.prod(shapes[1]) or not (theirs <= ours or ours <= theirs):
        raise InvalidError(
            f"{', '.join(layout.names)} has the shape {layout.shape}, which does not fit {space}"
        )


class Task:
    """The arguments are those of gym.Env, and a number of worlds."""

    def __init__(
        self,
        model: Model | World,
        params: Params | None,
        count: int,
        threads: int,
        *,
        action: Groups,
        action_space: Space | int,
        observation: Groups,
        reward: str | float,
        end: str = "false",
        observation_space: Space | int | None = None,
        max_episode_steps: int | None = None,
        ticks_per_step: int = 1,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise InvalidError("there are no render modes; env.unwrapped.world.plot() draws it")
        ticks_per_step = operator.index(ticks_per_step)
        if ticks_per_step < 1 or (max_episode_steps is not None and max_episode_steps < 1):
            raise InvalidError("ticks_per_step and max_episode_steps are at least 1")
        action_space = _as_space(action_space)
        actions, seen = _name_parts(action), _name_parts(observation)
        action_spaces = _split_space(action_space, actions, "action")
        seen_spaces = {}
        if observation_space is not None:
            observation_space = _as_space(observation_space)
            seen_spaces = _split_space(observation_space, seen, "observation")

        outputs: dict[str, Group] = {
            "reward": Columns(str(reward), dtype=np.float64),
            "end": Columns(end, dtype=np.bool_),
            "tick": "tick",
        }
        for name, group in seen.items():
            columns = as_columns(group)
            dtype = seen_spaces[name].dtype if seen_spaces else columns.dtype or np.float32
            outputs[f"seen {name}"] = replace(columns, dtype=dtype)
        self.batch = Batch(
            model, count, params=params, actions=actions, outputs=outputs, threads=threads
        )
        for name in ("reward", "end"):
            if self.batch.outputs[name].shape:
                raise InvalidError(
                    f"the {name} has a value for each of several entities; make one of them with "
                    "an aggregate, such as sum(...) or count(...) > 0"
                )

        assert isinstance(self.batch.actions, dict)
        self._actions = {}
        for name, layout in self.batch.actions.items():
            _check_shape(action_spaces[name], layout)
            self._actions[name] = _ActionPart(action_spaces[name], layout)
        self._seen = {}  # each part's layout, in the shape of its space
        for name in seen:
            layout = self.batch.outputs[f"seen {name}"]
            _check_shape(seen_spaces.setdefault(name, _widest_box(layout)), layout)
            self._seen[name] = replace(layout, shape=seen_spaces[name].shape or ())
        self._outputs = [self.batch.outputs[name] for name in ("reward", "end", "tick")]
        self._outputs += self._seen.values()
        self._lone_outputs = [layout.empty(1) for layout in self._outputs]

        self.action_space = action_space
        if observation_space is None:
            observation_space = seen_spaces[WHOLE] if WHOLE in seen else spaces.Dict(seen_spaces)
        self.observation_space = observation_space
        self._ticks_per_step = ticks_per_step
        self._last_tick = 2**63 - 1
        if max_episode_steps is not None:
            self._last_tick = int(self.batch.ticks[0]) + max_episode_steps * ticks_per_step
        self._seeds = np.zeros(count, np.uint64)  # of the episodes under way

    def _run(self, worlds: Array | None, actions: Paired, steps: int, outputs: Paired) -> None:
        """As Batch.step, for arrays that are checked and made already."""
        self.batch._handle.step(worlds, tuple(actions), steps, tuple(outputs), self.batch._runner)

    # Episodes

    def observe(self, worlds: Array | None = None) -> Parts:
        count = len(self.batch if worlds is None else worlds)
        seen = {name: layout.empty(count) for name, layout in self._seen.items()}
        self._run(worlds, (), 0, list(seen.values()))
        return {name: array for name, (_, array) in seen.items()}

    def start(self, worlds: Array, seeds: Array | list[int]) -> None:
        """Begins an episode in each of these worlds, as a new world with that seed."""
        self.batch.reset(worlds, seeds)
        self._seeds[worlds] = np.asarray(seeds, np.uint64)

    def next_seeds(self, worlds: Array) -> Array:
        """A world's episodes follow from its first seed, whatever the other worlds do."""
        return self._seeds[worlds] * _MULTIPLIER + _INCREMENT

    # Steps

    def take_actions(self, given: Any, count: int | None) -> Paired:
        if WHOLE in self._actions:
            return (self._actions[WHOLE].take(given, count),)
        if not isinstance(given, Mapping) or given.keys() != self._actions.keys():
            raise InvalidError(f"an action is a dict with the keys {list(self._actions)}")
        return [part.take(given[name], count) for name, part in self._actions.items()]

    def step_alone(self, actions: Paired) -> tuple[Parts, float, bool, bool]:
        """For a batch of one. New arrays would cost more than its tick, so it keeps them."""
        self._run(None, actions, self._ticks_per_step, self._lone_outputs)
        (_, reward), (_, end), (_, tick), *seen = self._lone_outputs
        observation = {name: seen[i][1][0].copy() for i, name in enumerate(self._seen)}
        return observation, reward.item(), end.item(), tick.item() >= self._last_tick

    def step(self, actions: Paired) -> Outcome:
        outputs = [layout.empty(len(self.batch)) for layout in self._outputs]
        self._run(None, actions, self._ticks_per_step, outputs)
        return self._outcome([array for _, array in outputs])

    def step_or_start(self, actions: Paired, has_ended: Array) -> Outcome:
        """A world whose episode has ended begins its next, and has zeros for the rest of its
        outcome. The others step last, so after a failure this can be called again."""
        (ended,), (running,) = has_ended.nonzero(), (~has_ended).nonzero()
        seeds = self.next_seeds(ended)
        self.batch.reset(ended, seeds)

        # The arrays have the running worlds first, until they are put in order.
        count, split = len(has_ended), len(running)
        outputs = [(out.index, np.zeros((count, *out.shape), out.dtype)) for out in self._outputs]
        _reward, _end, _tick, *seen = outputs
        self._run(ended, (), 0, [(i, array[split:]) for i, array in seen])
        actions = [(i, array.take(running, axis=0)) for i, array in actions]
        self._run(running, actions, self._ticks_per_step, [(i, a[:split]) for i, a in outputs])
        self._seeds[ended] = seeds
        places = np.empty(count, np.intp)
        places[np.concatenate((running, ended))] = np.arange(count)
        return self._outcome([array.take(places, axis=0) for _, array in outputs])

    def _outcome(self, outputs: list[Array]) -> Outcome:
        reward, end, tick, *seen = outputs
        return Outcome(
            dict(zip(self._seen, seen, strict=True)), reward, end, tick >= self._last_tick
        )


def _widest_box(layout: Layout) -> Space:
    shape, kind = layout.shape or (1,), layout.dtype.type
    if layout.dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, shape, kind)
    if layout.dtype.kind == "b":
        return spaces.Box(0, 1, shape, kind)
    return spaces.Box(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind)
