"""Models as Gymnasium's environments, against Gymnasium's own checker, CartPole and vectors."""

import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from package import ROOT, python, tw
from tickwood.gym import Env, VectorEnv

FIELDS = ["x", "speed", "angle", "spin"]
CARTPOLE = {
    "model": "cartpole",
    "action": "cart.push",
    "action_space": 2,
    "observation": [f"cart.{field}" for field in FIELDS],
    "reward": 1,
    "end": "fallen > 0",
}

# Three walkers, with a dict for an action and another for an observation.
WALKERS = {
    "model": {
        "params": {"wind": 0.0},
        "components": {"Walker": {"x": "f64", "stride": "i32"}},
        "spawn": [{"count": 3, "do": "walker.x = random(0, 1)"}],
        "processors": [{"name": "walk", "do": "walker.x += walker.stride + wind + random(0, 1)"}],
    },
    "action": {"strides": "walker.stride", "wind": "wind"},
    "action_space": spaces.Dict(
        strides=spaces.MultiDiscrete([3, 3, 3], start=[-1, -1, -1]), wind=spaces.Box(-1, 1, (1,))
    ),
    "observation": {"places": "walker.x", "ahead": "count(walker.x > 2)"},
    "observation_space": spaces.Dict(places=spaces.Box(-99, 99, (3,)), ahead=spaces.Discrete(4)),
    "reward": "sum(walker.x)",
    "end": "max(walker.x) > 5",
    "ticks_per_step": 2,
}

# A layer as a picture, from a model whose agents take turns.
MEADOW = {
    "model": "predators",
    "action": "regrowth",
    "action_space": spaces.Discrete(20, start=10),
    "observation": {"ground": "bare", "sheep": "sheep"},
    "reward": "sheep",
    "end": "wolves == 0",
}

TASKS = {"cartpole": CARTPOLE, "walkers": WALKERS, "meadow": MEADOW}


@pytest.mark.parametrize("name", TASKS)
def test_gymnasiums_checker_passes(name):
    spec = gymnasium.envs.registration.EnvSpec("Ours-v0", "tickwood.gym:Env", kwargs=TASKS[name])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*Box observation space m..imum value is -?infinity")
        check_env(gymnasium.make(spec).unwrapped)


def test_cartpole_follows_gymnasiums_trajectories():
    wide = spaces.Box(-np.inf, np.inf, (4,), np.float64)
    ours, theirs = Env(**CARTPOLE, observation_space=wide), gymnasium.make("CartPole-v1").unwrapped
    random, steps = np.random.default_rng(0), 0
    for seed in range(40):
        theirs.reset(seed=seed)
        theirs.state, _ = ours.reset(seed=seed)
        assert np.abs(theirs.state).max() < 0.05
        has_ended = False
        while not has_ended:
            action = int(random.integers(2))
            seen, *outcome, _ = ours.step(action)
            assert outcome == list(theirs.step(action)[1:4])
            np.testing.assert_allclose(seen, theirs.state, rtol=0, atol=1e-11)
            has_ended, steps = outcome[1], steps + 1
    assert steps > 700


def test_an_episode_is_the_world_of_its_seed_and_can_be_rewound():
    env, alone = Env(**CARTPOLE), tw.World("cartpole", seed=7)
    env.reset(seed=7)
    assert env.world.hash == alone.hash
    env.step(1)
    alone.set(1, {"Cart": {"push": 1}})
    alone.step()
    assert env.world.hash == alone.hash

    first = env.step(0)
    env.world = alone
    assert data_equivalence(env.step(0), first, exact=True)


def test_episodes_from_a_world_count_their_steps_from_its_tick():
    start = tw.World("cartpole")
    start.run(3)
    env = Env(**CARTPOLE | {"model": start}, max_episode_steps=2)
    for _ in range(2):
        env.reset()
        assert [env.step(i)[3] for i in range(2)] == [False, True]
    assert (start.tick, env.world.tick) == (3, 5)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("name", ["cartpole", "walkers"])
def test_a_vector_gives_what_gymnasiums_own_vector_of_single_ones_does(name, mode):
    task = TASKS[name] | {"max_episode_steps": 12}
    ours = VectorEnv(**task, num_envs=5, autoreset_mode=mode)
    theirs = SyncVectorEnv([lambda: Env(**task)] * 5, autoreset_mode=mode)
    assert ours.observation_space == theirs.observation_space
    assert data_equivalence(ours.reset(seed=3), theirs.reset(seed=3), exact=True)
    ours.action_space.seed(0)
    terminations = 0
    for _ in range(60):
        actions = ours.action_space.sample()
        outcome = ours.step(actions)
        assert data_equivalence(outcome, theirs.step(actions), exact=True)
        assert outcome[0] in ours.observation_space
        ended, terminations = outcome[2] | outcome[3], terminations + outcome[2].sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            with pytest.raises(ResetNeeded):
                ours.step(actions)
            both = (each.reset(options={"reset_mask": ended}) for each in (ours, theirs))
            assert data_equivalence(*both, exact=True)
    assert terminations > 0


def test_make_vec_takes_it_and_wrappers_count_its_episodes():
    spec = gymnasium.envs.registration.EnvSpec(
        "Ours-v0", vector_entry_point="tickwood.gym:VectorEnv", max_episode_steps=4, kwargs=CARTPOLE
    )
    worlds = gymnasium.wrappers.vector.RecordEpisodeStatistics(gymnasium.make_vec(spec, 3))
    worlds.reset()
    assert len(set(worlds.unwrapped.batch.seeds)) == 3
    for step in range(9):
        worlds.step(np.full(3, step % 2))
    assert list(worlds.return_queue) == [4] * 6


@pytest.mark.parametrize("action", [2, -1, 0.5, "left", None, [0, 1], float("nan"), np.ma.masked])
def test_an_action_outside_its_space_changes_nothing(action):
    env = Env(**CARTPOLE)
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.reset(seed=1)
    with pytest.raises(tw.InvalidError, match=r"Discrete\(2\)|are numbers|masked"):
        env.step(action)
    assert env.world.hash == tw.World("cartpole", seed=1).hash


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reward": "walker.x"}, "the reward has a value for each of several entities"),
        ({"end": "walker.x > 1"}, "has a value for each"),
        ({"action_space": 3}, "a Dict with the keys"),
        ({"action": "walker.stride", "action_space": 3}, r"shape \(3,\), which does not fit"),
        ({"action": "wind", "action_space": spaces.Text(4)}, "space is a Box, Discrete"),
        ({"observation": {"places": "walker.y", "ahead": "0"}}, "walker.y"),
        ({"render_mode": "human"}, "no render modes"),
        ({"ticks_per_step": 0}, "at least 1"),
    ],
)
def test_a_task_that_does_not_fit_its_model_is_refused_at_once(change, message):
    with pytest.raises(tw.Error, match=message):
        Env(**WALKERS | change)


def test_a_space_may_join_or_split_axes_but_not_swap_them():
    def plate(shape):
        task = {"action": "heat", "observation": ["heat", "heat * 2"], "reward": 0}
        seen, given = spaces.Box(0, 9999, shape), spaces.Box(0, 1, (15,))
        size = {"width": 5, "height": 3}
        return Env("diffusion", size, **task, action_space=given, observation_space=seen)

    whole = plate((3, 5, 2)).reset(seed=0)[0]
    for shape in ((30,), (15, 2), (1, 3, 5, 2, 1)):
        assert data_equivalence(plate(shape).reset(seed=0)[0], whole.reshape(shape), exact=True)
    for shape in ((5, 3, 2), (2, 3, 5), (2, 15)):
        with pytest.raises(tw.InvalidError, match=r"shape \(3, 5, 2\), which does not fit"):
            plate(shape)


def test_seeds_may_be_left_out_and_a_number_is_a_discrete_space():
    task = CARTPOLE | {"observation": "cart.angle > 0", "observation_space": 2, "render_mode": None}
    ours, theirs = VectorEnv(**task, num_envs=3), SyncVectorEnv([lambda: Env(**task)] * 3)
    assert ours.single_observation_space == spaces.Discrete(2)
    for seed in (5, [None, 2**64 - 1, None]):
        assert data_equivalence(ours.reset(seed=seed), theirs.reset(seed=seed), exact=True)
        assert ours.batch.seeds.tolist() == [env.world.seed for env in theirs.envs]


def test_a_step_that_fails_as_episodes_begin_can_be_taken_again():
    """An action of 2 hides the dot from the observation."""
    model = {
        "components": {"Dot": {"x": "i32", "way": "i32"}},
        "spawn": {"with": "Dot"},
        "processors": {"name": "move", "do": "dot.x += dot.way"},
    }
    seen = tw.Columns("dot.x", where="dot.way < 2")
    task = {"action": "dot.way", "action_space": 3, "reward": "dot.x", "end": "dot.x == 1"}
    ours, twin = (VectorEnv(model, num_envs=2, observation=seen, **task) for _ in range(2))
    for each in (ours, twin):
        each.reset(seed=0)
        assert each.step([1, 0])[2].tolist() == [True, False]
    with pytest.raises(tw.MismatchError, match="world 1"):
        ours.step([0, 2])
    assert data_equivalence(ours.step([0, 1]), twin.step([0, 1]), exact=True)
    assert [world.hash for world in ours.batch] == [world.hash for world in twin.batch]


def test_the_example_learns_to_balance():
    lines = python(ROOT / "examples/python/balance.py").splitlines()
    first, last = (int(line.split()[-2]) for line in (lines[0], lines[-2]))
    assert first < 100
    assert last > 450
    assert lines[-1] == "on Gymnasium's CartPole: 500 of 500"
