"""Runs a model in Tickwood or in Mesa, and gives the same record of either."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from mesa_models import MODELS, Columns


@dataclass(frozen=True)
class Scene:
    model: str
    steps: int
    params: dict[str, float]


@dataclass(frozen=True)
class Episode:
    seconds: float  # of CPU time, to set the model up and run it
    columns: Columns  # the final state


def in_tickwood(build: Path, scene: Scene, seeds: range) -> list[Episode]:
    settings = " ".join(f"{name}={value}" for name, value in scene.params.items())
    arguments = [scene.model, settings, str(scene.steps), str(seeds.start), str(len(seeds))]
    output = subprocess.check_output([build / "bench/abm/abm_episodes", *arguments])
    records = [json.loads(line) for line in output.splitlines()]
    return [Episode(record.pop("seconds"), record) for record in records]


def in_mesa(scene: Scene, seeds: range) -> list[Episode]:
    episodes = []
    for seed in seeds:
        start = time.thread_time()
        model = MODELS[scene.model](seed, **scene.params)
        for _ in range(scene.steps):
            model.step()
        episodes.append(Episode(time.thread_time() - start, model.columns()))
    return episodes
