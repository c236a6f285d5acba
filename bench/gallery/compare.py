"""Model files beside the examples that ship with Mesa, and beside the bundled models in C.

Takes the build folder, and perhaps a word of the rows to run. A time is the CPU time of one whole
episode on one thread: reading and compiling the model, making its agents, and every step. Mesa's
data collector is on, and Tickwood keeps every tick in memory and measures its metrics in each. The
start of the process and Python's imports are left out. Rounds alternate, and the table has medians.
The first metric at the end shows that both did the same work; tests/python/test_gallery_mesa.py
compares the distributions.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple, TypeAlias

import mesa
from mesa_examples import EXAMPLES, GALLERY, on_mesas_landscape

SECONDS_PER_SCENE = 3.0
MOST_ROUNDS = 15
OURS_PER_ROUND = 3


class Scene(NamedTuple):
    model: str
    size: str
    steps: int
    params: dict[str, Any]


class Episode(NamedTuple):
    seconds: float
    outcome: float


Side: TypeAlias = Callable[[int], list[Episode]]  # from the number of a round

# Mesa's defaults, and 25 times the agents and the room or more.
BESIDE_MESA = [
    Scene("boltzmann", "default", 100, {}),
    Scene("boltzmann", "large", 100, {"n": 2500, "width": 50, "height": 50}),
    Scene("virus", "default", 100, {}),
    Scene("virus", "large", 100, {"n": 2500, "outbreak": 25}),
    Scene("segregation", "default", 100, {}),
    Scene("segregation", "large", 100, {"width": 100, "height": 100}),
    Scene("predators", "default", 100, {}),
    Scene("predators", "large", 100, {"width": 100, "height": 100, "sheep": 2500, "wolves": 1250}),
    Scene("epstein", "default", 20, {}),
    Scene("epstein", "large", 20, {"width": 200, "height": 200}),
    Scene("sugarscape", "default", 100, {}),
    Scene("sugarscape", "large", 100, {"n": 5000, "side": 250}),
    Scene("flocking", "default", 100, {}),
    Scene("flocking", "large", 20, {"n": 2500, "width": 500, "height": 500}),
]

# The model files in this folder have the rules and the parameters of the bundled models.
TOWN = {"agents": 8000, "width": 100, "height": 100, "radius": 2, "needed": 8}
MEADOW = {"sheep": 1000, "wolves": 500, "width": 100, "height": 100, "regrowth": 10}
BESIDE_C = [
    Scene("boids", "small", 100, {}),
    Scene("boids", "large", 100, {"birds": 400, "width": 150, "height": 150, "sight": 15}),
    Scene("schelling", "small", 20, {}),
    Scene("schelling", "large", 20, TOWN),
    Scene("wolfsheep", "small", 100, {}),
    Scene("wolfsheep", "large", 100, MEADOW | {"sheep_birth": 0.4, "wolf_birth": 0.2}),
]


def in_tickwood(build: Path, model: str | Path, scene: Scene, round_: int) -> list[Episode]:
    arguments = (model, json.dumps(scene.params), scene.steps, round_ * OURS_PER_ROUND)
    program = build / "bench/gallery/gallery_episodes"
    output = subprocess.check_output([program, *map(str, (*arguments, OURS_PER_ROUND))])
    return [Episode(*map(float, line.split()[:2])) for line in output.splitlines()]


def in_mesa(scene: Scene, round_: int) -> list[Episode]:
    start = time.thread_time()
    example = EXAMPLES[scene.model](round_, **scene.params)
    for _ in range(scene.steps):
        example.step()
    return [Episode(time.thread_time() - start, next(iter(example.measure().values())))]


def print_row(scene: Scene, file: Side, other: Side) -> None:
    ours: list[Episode] = []
    theirs: list[Episode] = []
    deadline = time.monotonic() + SECONDS_PER_SCENE
    for round_ in range(MOST_ROUNDS):
        theirs += other(round_)
        ours += file(round_)
        if time.monotonic() > deadline:
            break
    mine, its = (1e3 * median(each.seconds for each in side) for side in (ours, theirs))
    outcomes = ", ".join(f"{fmean(e.outcome for e in side):.4g}" for side in (ours, theirs))
    times = f"{mine:,.2f} ms | {its:,.2f} ms | {its / mine:.3g}x"
    print(f"| {scene.model}, {scene.size} | {scene.steps} | {times} | {outcomes} |", flush=True)


def print_head(other: str) -> None:
    print(f"\n| model | steps | model file | {other} | speed-up | outcome in each |")
    print("|---|--:|--:|--:|--:|---|")


def main() -> None:
    build = Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve()
    word = sys.argv[2] if len(sys.argv) > 2 else ""

    def chosen(scenes: list[Scene]) -> list[Scene]:
        return [scene for scene in scenes if word in f"{scene.model}, {scene.size}"]

    print_head(f"Mesa {mesa.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        for scene in chosen(BESIDE_MESA):
            model: str | Path = scene.model
            if model == "sugarscape":
                text = (GALLERY / "sugarscape.yaml").read_text()
                model = on_mesas_landscape(text, scene.params.get("side", 50), Path(folder))
            print_row(scene, partial(in_tickwood, build, model, scene), partial(in_mesa, scene))
    print_head("C")
    for scene in chosen(BESIDE_C):
        path = Path(__file__).resolve().with_name(f"{scene.model}.yaml")
        in_c = partial(in_tickwood, build, scene.model, scene)
        print_row(scene, partial(in_tickwood, build, path, scene), in_c)


if __name__ == "__main__":
    main()
