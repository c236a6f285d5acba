"""The agent-based models beside Mesa, and how the arena scales. Takes the build folder.

The sizes and step counts are those of JuliaDynamics/ABMFrameworksComparison. A time is the CPU time
of one whole episode on one thread with no history, from creating the model to its last step; the
start of the process and Python's imports are left out. Each round runs one seed in Mesa and then
five in Tickwood, and the table has the medians. The outcome, averaged over the episodes, shows that
both did the same work; tests/python/test_mesa.py compares the distributions.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

import mesa
from episodes import Episode, Scene, in_mesa, in_tickwood
from mesa_models import Columns

SECONDS_PER_SCENE = 4.0
MOST_ROUNDS = 15
OURS_PER_ROUND = 5

SCENES = {
    "boids, small": Scene("boids", 100, {}),
    "boids, large": Scene("boids", 100, {"birds": 400, "width": 150, "height": 150, "sight": 15}),
    "schelling, small": Scene("schelling", 20, {}),
    "schelling, large": Scene(
        "schelling", 20, {"agents": 8000, "width": 100, "height": 100, "radius": 2, "needed": 8}
    ),
    "wolfsheep, small": Scene("wolfsheep", 100, {}),
    "wolfsheep, large": Scene(
        "wolfsheep",
        100,
        {
            "sheep": 1000,
            "wolves": 500,
            "width": 100,
            "height": 100,
            "regrowth": 10,
            "sheep_birth": 0.4,
            "wolf_birth": 0.2,
        },
    ),
}


def alignment(columns: Columns) -> float:
    return abs(complex(fmean(columns["heading__x"]), fmean(columns["heading__y"])))


OUTCOMES: dict[str, tuple[str, Callable[[Columns], float]]] = {
    "boids": ("alignment", alignment),
    "schelling": ("happy", lambda columns: sum(columns["resident__happy"])),
    "wolfsheep": ("animals", lambda columns: len(columns["energy__value"])),
}


def compare(build: Path, title: str, scene: Scene) -> str:
    ours: list[Episode] = []
    theirs: list[Episode] = []
    deadline = time.monotonic() + SECONDS_PER_SCENE
    for i in range(MOST_ROUNDS):
        theirs += in_mesa(scene, range(i, i + 1))
        ours += in_tickwood(build, scene, range(i * OURS_PER_ROUND, (i + 1) * OURS_PER_ROUND))
        if i > 0 and time.monotonic() > deadline:
            break
    name, outcome = OUTCOMES[scene.model]
    fast, slow = (1e3 * median(e.seconds for e in side) for side in (ours, theirs))
    a, b = (fmean(outcome(e.columns) for e in side) for side in (ours, theirs))
    times = f"{fast:.2f} ms | {slow:.0f} ms | {slow / fast:.0f}x"
    return f"| {title} | {times} | {name} {a:.4g}, {b:.4g} |"


def arena(build: Path, entities: int) -> str:
    command = [str(build / "bench/abm/abm_arena"), str(entities)]
    nanoseconds = median(float(subprocess.check_output(command)) for _ in range(5))
    return f"| arena, {entities:,} entities | {nanoseconds:.1f} ns per entity and tick | | | |"


def main() -> None:
    build = Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve()
    print(f"| model | Tickwood | Mesa {mesa.__version__} | speed-up | outcome in each |")
    print("|---|--:|--:|--:|---|")
    for title, scene in SCENES.items():
        print(compare(build, title, scene), flush=True)
    for entities in 1_000, 10_000, 100_000:
        print(arena(build, entities), flush=True)


if __name__ == "__main__":
    main()
