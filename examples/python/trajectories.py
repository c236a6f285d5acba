"""Ingests agents' recorded runs, samples them, and labels the sample with a function of yours.

Usage: python trajectories.py [RUNS.jsonl]

Without a file, it makes up some runs.
"""

import json
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tickwood as tw

Trajectory = dict[str, Any]
Judge = Callable[[Trajectory], tuple[str, float, str]]  # a value, a score and a rationale


def label_sample(world: tw.World, technique: str, judge: Judge, size: int, **filters: str) -> None:
    """The sample depends only on the world's seed and tick, and on the technique."""
    candidates = world.trajectories(**filters)
    for index in world.rng(technique).permutation(len(candidates))[:size]:
        world.label(candidates[index]["trajectory_id"], technique, *judge(candidates[index]))


def tool_errors(trajectory: Trajectory) -> tuple[str, float, str]:
    """A judge can be any function, such as one that asks a language model."""
    calls = [turn for turn in trajectory["turns"] if turn.get("tool_name")]
    failed = sum(bool(turn.get("error")) for turn in calls)
    score = 1 - failed / max(len(calls), 1)
    return "clean" if failed == 0 else "flaky", score, f"{failed} of {len(calls)} calls failed"


def made_up_runs() -> Iterator[Trajectory]:
    rng = random.Random(1)
    for number in range(100):
        calls = [
            {"role": "tool", "tool_name": "search", "error": rng.random() < 0.2} for _ in range(4)
        ]
        yield {
            "trajectory_id": f"run-{number}",
            "outcome": "failure" if number % 4 == 0 else "success",
            "turns": [{"role": "user", "content": "Find the report.", "tokens": 5}, *calls],
        }


def main(path: str | None = None) -> None:
    world = tw.World(seed=1)
    world.ingest(map(json.loads, Path(path).read_bytes().splitlines()) if path else made_up_runs())
    label_sample(world, "tool_errors", tool_errors, 10, outcome="failure")

    labelled = world.trajectories(technique="tool_errors")
    print(f"{len(world.trajectories())} ingested, {len(labelled)} labelled")
    for trajectory in labelled:
        (label,) = trajectory["labels"]
        print(f"{trajectory['trajectory_id']}: {label['value']}, {label['rationale']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
