"""A task is a model with an action, an observation, a reward and an end. It plays episodes in a
batch, for both of the environments in gym.py."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces

from .batch import Batch
from .batch_arrays import Array, Columns, Group, Layout, as_columns
from .errors import InvalidError
from .library import Model, Params
from .world import World

Space: TypeAlias = spaces.Space[Any]
Groups: TypeAlias = Group | Mapping[str, Group]

# An action or an observation has parts by name. One that is no dict has a single part, called this.
WHOLE = ""
Parts: TypeAlias = dict[str, Array]

_ARRAY_SPACES = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


class Outcome(NamedTuple):
    """Each array has an item for each world that took the step."""

    observation: Parts
    reward: Array
    terminated: Array
    truncated: Array


@dataclass(frozen=True)
class _ActionPart:
    """Takes one part of the action from the shape of its space to that of its columns."""

    space: Space
    layout: Layout

    def take(self, given: Any, count: int | None) -> Array:
        """`count` is the number of worlds, or None for a lone action."""
        array, space = np.asarray(given), self.space
        shape = (*(() if count is None else (count,)), *(space.shape or ()))
        if array.shape != shape or array.dtype.kind not in "biuf":
            raise InvalidError(
                f"actions from {space} are numbers in the shape {shape}, "
                f"not {array.dtype} in {array.shape}"
            )
        if not _allows(space, array):
            raise InvalidError(f"an action for {', '.join(self.layout.names)} is not in {space}")
        return array.reshape(count or 1, *self.layout.shape)


def _allows(space: Space, actions: Array) -> bool:
    """A policy often strays outside a Box, so the model's rules decide what that does."""
    if isinstance(space, spaces.Box):
        return not np.isnan(actions).any()
    if actions.dtype.kind == "f" and (actions != np.floor(actions)).any():
        return False
    if isinstance(space, spaces.Discrete):
        return bool(space.start <= actions.min() and actions.max() < space.start + space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return bool(((space.start <= actions) & (actions < space.start + space.nvec)).all())
    return bool(((actions == 0) | (actions == 1)).all())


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


def _check_size(space: Space, layout: Layout) -> None:
    if math.prod(space.shape or ()) != math.prod(layout.shape):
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
        observation_space: Space | None = None,
        max_episode_steps: int | None = None,
        ticks_per_step: int = 1,
    ) -> None:
        if ticks_per_step < 1 or (max_episode_steps is not None and max_episode_steps < 1):
            raise InvalidError("ticks_per_step and max_episode_steps are at least 1")
        if isinstance(action_space, int | np.integer):
            action_space = spaces.Discrete(action_space)
        actions, seen = _name_parts(action), _name_parts(observation)
        action_spaces = _split_space(action_space, actions, "action")
        seen_spaces = {}
        if observation_space is not None:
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
            _check_size(action_spaces[name], layout)
            self._actions[name] = _ActionPart(action_spaces[name], layout)
        for name in seen:
            layout = self.batch.outputs[f"seen {name}"]
            _check_size(seen_spaces.setdefault(name, _widest_box(layout)), layout)

        self.action_space = action_space
        if observation_space is None:
            observation_space = seen_spaces[WHOLE] if WHOLE in seen else spaces.Dict(seen_spaces)
        self.observation_space = observation_space
        self._shapes = {name: space.shape or () for name, space in seen_spaces.items()}
        self._ticks_per_step = ticks_per_step
        self._last_tick = math.inf
        if max_episode_steps is not None:
            self._last_tick = int(self.batch.ticks[0]) + max_episode_steps * ticks_per_step
        self._seeds = np.zeros(count, np.uint64)  # of the episodes under way

    def _observation(self, outputs: Parts) -> Parts:
        return {
            name: outputs[f"seen {name}"].reshape(len(outputs["tick"]), *shape)
            for name, shape in self._shapes.items()
        }

    def observe(self, worlds: Array | None = None) -> Parts:
        return self._observation(self.batch.read(worlds))

    def start(self, worlds: Array, seeds: Array | list[int]) -> None:
        """Begins an episode in each of these worlds, as a new world with that seed."""
        self.batch.reset(worlds, seeds)
        self._seeds[worlds] = np.asarray(seeds, np.uint64)

    def next_seeds(self, worlds: Array) -> Array:
        """A step of Knuth's linear congruential generator, which visits every seed. A world's
        episodes thus follow from its first seed, whatever the other worlds do."""
        return self._seeds[worlds] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)

    def take_actions(self, given: Any, count: int | None) -> Parts:
        parts = {WHOLE: given} if WHOLE in self._actions else given
        if not isinstance(parts, Mapping) or parts.keys() != self._actions.keys():
            raise InvalidError(f"an action is a dict with the keys {list(self._actions)}")
        return {name: part.take(parts[name], count) for name, part in self._actions.items()}

    def step(self, actions: Parts, worlds: Array | None = None) -> Outcome:
        """`actions` are for all the worlds, and only those in `worlds` take the step."""
        if worlds is not None:
            actions = {name: array.take(worlds, axis=0) for name, array in actions.items()}
        outputs = self.batch.step(actions, worlds, steps=self._ticks_per_step)
        truncated = outputs["tick"] >= self._last_tick
        return Outcome(self._observation(outputs), outputs["reward"], outputs["end"], truncated)


def _widest_box(layout: Layout) -> Space:
    shape, kind = layout.shape or (1,), layout.dtype.type
    if layout.dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, shape, kind)
    if layout.dtype.kind == "b":
        return spaces.Box(0, 1, shape, kind)
    return spaces.Box(np.iinfo(kind).min, np.iinfo(kind).max, shape, kind)
