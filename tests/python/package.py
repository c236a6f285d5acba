"""The Python package as the optimised build has it, and what its tests share."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("TICKWOOD_OPTIMISED_BUILD", os.environ.get("TICKWOOD_BUILD", "build"))
ENV = os.environ | {
    "PYTHONPATH": os.pathsep.join(map(str, [BUILD / "python", ROOT / "tests/python"]))
}

sys.path.insert(0, str(BUILD / "python"))
tw = importlib.import_module("tickwood")


class Position(tw.Component):
    x: float = 0.0
    y: float = 0.0


class Velocity(tw.Component):
    vx: float = 0.0
    vy: float = 0.0


class Frozen(tw.Component):
    pass


def move(p: tw.Write[Position], v: tw.Read[Velocity], world):
    p.x += v.vx * world.params["dt"]
    p.y += v.vy * world.params["dt"]


def jitter(p: tw.Write[Position], world):
    p.x += world.rng().normal(size=len(p))


def scripted_drift(params, seed):
    world = tw.World("drift", params, seed=seed)
    world.add_processor(jitter, priority=99)
    return world


def start_python(*args, **options):
    return subprocess.Popen(
        [sys.executable, *map(str, args)], env=ENV, stdout=subprocess.PIPE, text=True, **options
    )


def python(*args, **options):
    """What a script prints. It must succeed."""
    child = start_python(*args, **options)
    printed = child.communicate(timeout=600)[0]
    assert child.returncode == 0, printed
    return printed
