"""Any model as one of Gymnasium's environments. This module needs the extra `gym`."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from .batch import Batch
from .batch_arrays import Array
from .errors import InvalidError
from .library import Model, Params
from .task import WHOLE, Groups, Parts, Space, Task
from .world import World

__all__ = ["Env", "VectorEnv"]

Info: TypeAlias = dict[str, Any]
Seeds: TypeAlias = int | Sequence[int | None] | None

_ONLY_WORLD = np.zeros(1, np.int64)


def _whole(parts: Parts) -> Any:
    return parts.get(WHOLE, parts)


def _one_of(parts: Parts, world: int) -> Any:
    return _whole({name: array[world] for name, array in parts.items()})


def _refuse_options(options: Info) -> None:
    if options:
        raise InvalidError(f"reset does not know the options {list(options)}")


class Env(gymnasium.Env[Any, Any]):
    """One world of a model, or a fork of a world, as an environment.

    `action` and `observation` are columns as a Batch takes them, or a dict of such. `reward` and
    `end` are expressions, read after each step. A number as a space means Discrete.
    """

    def __init__(
        self,
        model: Model | World,
        params: Params | None = None,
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
        self._task = Task(
            model,
            params,
            count=1,
            threads=1,
            action=action,
            action_space=action_space,
            observation=observation,
            reward=reward,
            end=end,
            observation_space=observation_space,
            max_episode_steps=max_episode_steps,
            ticks_per_step=ticks_per_step,
            render_mode=render_mode,
        )
        self.action_space = self._task.action_space
        self.observation_space = self._task.observation_space
        self._has_begun = False

    @property
    def world(self) -> World:
        """A fork of the present world. Assign to this to go on from another."""
        return self._task.batch[0]

    @world.setter
    def world(self, world: World) -> None:
        self._task.batch[0] = world

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Starts as a new world with that seed. Without one, the last episode's gives the next."""
        _refuse_options(options or {})
        super().reset(seed=seed)
        if seed is None and self._has_begun:
            self._task.start(_ONLY_WORLD, self._task.next_seeds(_ONLY_WORLD))
        else:
            first = int(self.np_random.integers(2**63)) if seed is None else seed
            self._task.start(_ONLY_WORLD, [first])
        self._has_begun = True
        return _one_of(self._task.observe(), 0), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if not self._has_begun:
            raise ResetNeeded("call reset before the first step")
        actions = self._task.take_actions(action, None)
        seen, reward, terminated, truncated = self._task.step_alone(actions)
        return _whole(seen), reward, terminated, truncated, {}

    def close(self) -> None:
        self._task.batch.close()


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Array]):
    """`num_envs` worlds that one call steps, each as an Env would. `task` is Env's keywords."""

    def __init__(
        self,
        model: Model | World,
        params: Params | None = None,
        *,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 0,
        **task: Any,
    ) -> None:
        self._mode = AutoresetMode(autoreset_mode)
        self._task = Task(model, params, num_envs, threads, **task)
        self.metadata = {"autoreset_mode": self._mode, "render_modes": []}
        self.num_envs = num_envs
        self.single_action_space = self._task.action_space
        self.single_observation_space = self._task.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self._has_begun = np.zeros(num_envs, bool)
        self._has_ended = np.zeros(num_envs, bool)

    @property
    def batch(self) -> Batch:
        """The worlds themselves."""
        return self._task.batch

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[Any, Info]:
        """World i gets `seed + i`, or `seed[i]`. The option `reset_mask` chooses the worlds."""
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        _refuse_options(options)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise InvalidError(f"reset_mask is an array of {self.num_envs} booleans")
        (worlds,) = mask.nonzero()
        self._task.start(worlds, self._choose_seeds(worlds, seed))
        self._has_begun[worlds], self._has_ended[worlds] = True, False
        return _whole(self._task.observe()), {}

    def _choose_seeds(self, worlds: Array, seed: Seeds) -> Any:
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            return [int(seed) + i for i in worlds.tolist()]
        first = self.np_random.integers(2**63, size=len(worlds), dtype=np.uint64)
        usual = np.where(self._has_begun[worlds], self._task.next_seeds(worlds), first)
        if seed is None:
            return usual
        if len(seed) != self.num_envs:
            raise InvalidError(f"{self.num_envs} worlds need as many seeds, not {len(seed)}")
        return [usual[at] if seed[i] is None else seed[i] for at, i in enumerate(worlds)]

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        if np.count_nonzero(self._has_begun) < self.num_envs:
            raise ResetNeeded("call reset before the first step")
        taken, info = self._task.take_actions(actions, self.num_envs), {}
        if not np.count_nonzero(self._has_ended):
            outcome = self._task.step(taken)
        elif self._mode is AutoresetMode.DISABLED:
            world = self._has_ended.argmax()
            raise ResetNeeded(f"the episode of world {world} has ended; reset it")
        else:
            outcome = self._task.step_or_start(taken, self._has_ended)

        np.logical_or(outcome.terminated, outcome.truncated, out=self._has_ended)
        if self._mode is AutoresetMode.SAME_STEP and self._has_ended.any():
            info = self._final_info(outcome.observation)
            self._start_anew(self._has_ended.nonzero()[0], outcome.observation)
            self._has_ended[:] = False
        return _whole(outcome.observation), *outcome[1:], info

    def _start_anew(self, worlds: Array, observation: Parts) -> None:
        self._task.start(worlds, self._task.next_seeds(worlds))
        for name, array in self._task.observe(worlds).items():
            observation[name][worlds] = array

    def _final_info(self, observation: Parts) -> Info:
        """The last observations of the episodes that have just ended, in Gymnasium's form."""
        kept = {name: array.copy() for name, array in observation.items()}
        final = np.full(self.num_envs, None, object)
        for world in self._has_ended.nonzero()[0].tolist():
            final[world] = kept[WHOLE][world] if WHOLE in kept else _one_of(kept, world)
        masks = {key: self._has_ended.copy() for key in ("_final_obs", "_final_info")}
        return {"final_obs": final, "final_info": {}, **masks}

    def close_extras(self, **_: Any) -> None:
        self._task.batch.close()
