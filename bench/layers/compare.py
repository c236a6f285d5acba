"""The gallery's forest fire and diffusion, beside the same rules in NumPy.

Takes the build folder, and perhaps a word of the rows to run. A time is the CPU time of one tick
and its metrics on one thread, taken from an episode less one of a single tick. All sides start
from the same cells, must end with the same metrics, and keep the same number of past ticks. Rounds
alternate, and the table has medians.

NumPy runs in two ways. The plain one is whole-array code on slices. The tuned one works on flat
arrays that it made beforehand, with no temporaries, and with the rule reduced by hand.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import tickwood
from numpy.typing import NDArray

ROUNDS = 5
SEED = 1

Metrics: TypeAlias = list[float]
Cells: TypeAlias = NDArray[Any]
Step: TypeAlias = Callable[[Cells, Cells], Metrics]  # from the old cells into the new


def plain_fire(start: Cells) -> Step:
    def step(old: Cells, new: Cells) -> Metrics:
        burning = old == 2
        is_near = np.zeros_like(burning)
        is_near[1:] |= burning[:-1]
        is_near[:-1] |= burning[1:]
        is_near[:, 1:] |= burning[:, :-1]
        is_near[:, :-1] |= burning[:, 1:]
        np.add(old, burning | (old == 1) & is_near, out=new)
        return [int(np.count_nonzero(new == state)) for state in (1, 2, 3)]

    return step


def plain_diffusion(start: Cells) -> Step:
    def step(old: Cells, new: Cells) -> Metrics:
        padded = np.pad(old, 1, mode="wrap")
        total = padded[:-2, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:] + padded[2:, 1:-1]
        np.add(old, 0.2 * (total - 4 * old), out=new)
        return [new.sum(), new.max()]

    return step


def tuned_fire(start: Cells) -> Step:
    side = len(start)
    padded = np.zeros((side + 2) * side, bool)  # flat, since NumPy is slow on short rows
    burning = padded[side:-side]
    green, catches, beside = (np.zeros(side * side, bool) for _ in range(3))

    def step(old: Cells, new: Cells) -> Metrics:
        old, new = old.ravel(), new.ravel()
        np.equal(old, 2, out=burning)
        np.equal(old, 1, out=green)
        np.logical_or(padded[: -2 * side], padded[2 * side :], out=catches)
        np.logical_or(padded[side - 1 : -side - 1], padded[side + 1 : -side + 1], out=beside)
        beside[::side] = burning[1::side]
        beside[side - 1 :: side] = burning[side - 2 :: side]
        np.logical_or(catches, beside, out=catches)
        np.logical_and(catches, green, out=catches)
        np.logical_or(catches, burning, out=catches)
        np.add(old, catches.view(np.uint8), out=new)
        return [int(np.count_nonzero(np.equal(new, state, out=green))) for state in (1, 2, 3)]

    return step


def tuned_diffusion(start: Cells) -> Step:
    side = len(start)
    total = np.zeros_like(start)
    flat = total.ravel()

    def step(old: Cells, new: Cells) -> Metrics:
        cells = old.ravel()
        np.add(cells[:-2], cells[2:], out=flat[1:-1])
        np.add(old[:, -1], old[:, 1], out=total[:, 0])
        np.add(old[:, -2], old[:, 0], out=total[:, -1])
        flat[side:] += cells[:-side]
        total[0] += old[-1]
        flat[:-side] += cells[side:]
        total[-1] += old[0]
        np.multiply(total, 0.2, out=total)
        np.multiply(old, 1 - 4 * 0.2, out=new)
        np.add(new, total, out=new)
        return [new.sum(), new.max()]

    return step


class Scene(NamedTuple):
    model: str
    layer: str
    side: int
    steps: int
    in_numpy: tuple[Callable[[Cells], Step], ...]

    @property
    def params(self) -> dict[str, int]:
        return {"width": self.side, "height": self.side}


SCENES = [
    Scene("forestfire", "tree", 300, 400, (plain_fire, tuned_fire)),
    Scene("diffusion", "heat", 500, 100, (plain_diffusion, tuned_diffusion)),
]


def in_tickwood(build: Path, scene: Scene, steps: int, kept: int) -> tuple[float, Metrics]:
    """The second of two episodes, so that the process has had its memory before, as Python has."""
    arguments = (scene.model, json.dumps(scene.params), steps, SEED - 1, 2, kept)
    program = build / "bench/gallery/gallery_episodes"
    output = subprocess.check_output([program, *map(str, arguments)])
    seconds, *metrics = map(float, output.splitlines()[-1].split())
    return seconds, metrics


def in_numpy(
    make: Callable[[Cells], Step], start: Cells, steps: int, kept: int
) -> tuple[float, Metrics]:
    began = time.thread_time()
    ring = np.empty((max(kept, 1) + 1, *start.shape), start.dtype)
    ring[0] = start
    step = make(start)
    for tick in range(steps):
        metrics = step(ring[tick % len(ring)], ring[(tick + 1) % len(ring)])
    del ring
    return time.thread_time() - began, metrics


def print_row(build: Path, scene: Scene, kept: int) -> None:
    cells = tickwood.World(scene.model, scene.params, seed=SEED).read(scene.layer).value
    start = np.array(cells).reshape(scene.side, scene.side)
    sides = [
        partial(in_tickwood, build, scene),
        *(partial(in_numpy, make, start) for make in scene.in_numpy),
    ]
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(ROUNDS):
        outcomes = []
        for side, kept_times in zip(sides, times, strict=True):
            seconds, metrics = side(scene.steps + 1, kept)
            kept_times.append(seconds - side(1, kept)[0])
            outcomes.append(metrics)
            np.testing.assert_allclose(metrics, outcomes[0], rtol=1e-12)
    mine, *others = (1e6 * median(each) / scene.steps for each in times)
    name = f"{scene.model}, {scene.side} by {scene.side}"
    beside = " | ".join(f"{its:.1f} us | {its / mine:.2f}x" for its in others)
    print(f"| {name} | {kept} | {mine:.1f} us | {beside} |", flush=True)


def main() -> None:
    build = Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve()
    np.empty(30 << 20, np.uint8)  # once glibc has freed this, it keeps NumPy's temporaries mapped
    print(f"NumPy {np.__version__}\n")
    print("| model | ticks kept | model file | plain NumPy | speed-up | tuned NumPy | speed-up |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for scene in SCENES:
        if len(sys.argv) < 3 or sys.argv[2] in scene.model:
            for kept in (0, 8, scene.steps):
                print_row(build, scene, kept)


if __name__ == "__main__":
    main()
