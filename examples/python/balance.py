"""Learns to balance the pole of the model `cartpole`, by the cross-entropy method.

A policy is four weights, and pushes right if the weighted sum of what it sees is positive. Each
generation tries 1,024 policies at once, one in each world, and draws the next around the best.
"""

import gymnasium
import numpy as np
from numpy.typing import NDArray
from tickwood.gym import VectorEnv

POLICIES, BEST, LONGEST = 1024, 64, 500


def score(worlds: VectorEnv, policies: NDArray[np.float64], seed: int) -> NDArray[np.float64]:
    """The reward of each policy's first episode."""
    seen, _ = worlds.reset(seed=seed)
    rewards, is_running = np.zeros(POLICIES), np.ones(POLICIES, bool)
    while is_running.any():
        seen, reward, fell, timed_out, _ = worlds.step((policies * seen).sum(axis=1) > 0)
        rewards += reward * is_running
        is_running &= ~(fell | timed_out)
    return rewards


def learn() -> NDArray[np.float64]:
    worlds = VectorEnv(
        "cartpole",
        num_envs=POLICIES,
        action="cart.push",
        action_space=2,
        observation=["cart.x", "cart.speed", "cart.angle", "cart.spin"],
        reward=1,
        end="fallen > 0",
        max_episode_steps=LONGEST,
    )
    random = np.random.default_rng(1)
    middle, spread = np.zeros(4), np.ones(4)
    for generation in range(5):
        policies = random.normal(middle, spread, (POLICIES, 4))
        rewards = score(worlds, policies, seed=generation * POLICIES)
        best = policies[np.argsort(rewards, kind="stable")[-BEST:]]
        middle, spread = best.mean(axis=0), best.std(axis=0)
        print(f"generation {generation}: the pole stays up for {rewards.mean():.0f} steps")
    return middle


def try_on_gymnasium(policy: NDArray[np.float64]) -> None:
    """What was learnt here must work on the original too."""
    original = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("CartPole-v1"))
    for seed in range(10):
        seen, _ = original.reset(seed=seed)
        fell = timed_out = False
        while not (fell or timed_out):
            seen, _, fell, timed_out, _ = original.step(int(policy @ seen > 0))
    print(f"on Gymnasium's CartPole: {np.mean(original.return_queue):.0f} of {LONGEST}")


if __name__ == "__main__":
    try_on_gymnasium(learn())
