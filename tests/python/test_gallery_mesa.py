"""The gallery's models behave, over many seeds, as the examples that ship with Mesa do.

They are compared early in the run as well as at its end. Seeds are fixed, so the verdicts never
vary. The same comparison must tell Mesa's results from those of agents that act at once.
"""

import json
import sys
from collections import defaultdict

import numpy as np
import pytest
import yaml
from conftest import ROOT
from scipy import stats

sys.path.insert(0, str(ROOT / "bench/gallery"))
from mesa_examples import EXAMPLES, GALLERY, on_mesas_landscape

pytestmark = pytest.mark.slow

AT_ONCE = yaml.safe_load((ROOT / "tests/python/at_once.yaml").read_text())
SIGNIFICANCE = 2e-4  # there are about a hundred comparisons
OUR_SEEDS_FOR_EACH_OF_MESAS = 5

RIOT = {"width": 14, "height": 14, "vision": 2, "cop_vision": 2, "legitimacy": 0.5}
MEADOW = {"width": 12, "height": 12, "sheep": 60, "wolves": 10, "regrowth": 5}
CASES = {  # the parameters, the steps after which to compare, and Mesa's seeds
    "boltzmann": ({}, (1, 3, 20), 100),
    "virus": ({"n": 100, "outbreak": 5}, (1, 3, 20), 100),
    "segregation": ({"width": 14, "height": 12, "density": 0.9, "homophily": 0.6}, (1, 3, 10), 80),
    "predators": (MEADOW, (1, 3, 12), 80),
    "flocking": ({"n": 20, "width": 22, "height": 22, "match": 0.9}, (1, 3, 8), 100),
    "epstein": (RIOT | {"longest_term": 6}, (1, 3, 10), 80),
    "sugarscape": ({"n": 200}, (1, 3, 10), 24),
}


def in_mesa(name):
    params, steps, seeds = CASES[name]
    outcomes = defaultdict(list)
    for seed in range(seeds):
        example = EXAMPLES[name](seed, **params)
        for step in range(1, steps[-1] + 1):
            example.step()
            for metric, value in example.measure().items() if step in steps else ():
                outcomes[metric, step].append(value)
    return outcomes


def in_tickwood(tickwood, name, model):
    params, steps, seeds = CASES[name]
    seeds *= OUR_SEEDS_FOR_EACH_OF_MESAS
    options = [f"--set={key}={value}" for key, value in params.items()]
    options += [f"--seeds=1..{seeds}", f"--steps={steps[-1]}", "--every=1", "--threads=1"]
    outcomes = defaultdict(list)
    for row in tickwood.json("sweep", model, *options):
        for metric, value in row.items():
            outcomes[metric, row["tick"] + 1].append(value)
    return outcomes


def disagreements(ours, theirs):
    """The outcomes whose means or whose distributions differ, with both means."""
    found = {}
    for key, expected in theirs.items():
        shapes = stats.ks_2samp(ours[key], expected, method="asymp").pvalue
        varies = np.ptp(ours[key]) > 0 and np.ptp(expected) > 0
        means = stats.ttest_ind(ours[key], expected, equal_var=False).pvalue if varies else 1
        if not (shapes > SIGNIFICANCE and means > SIGNIFICANCE):
            found[key] = (np.mean(ours[key]), np.mean(expected))
    return found


def acting_at_once(name, path):
    model, changes = yaml.safe_load(path.read_text()), AT_ONCE[name]
    model["components"] |= changes.get("components", {})
    model["processors"] = [
        {"name": f"{old['name']}{i}"} | ({"do": new} if isinstance(new, str) else new)
        for old in model["processors"]
        for i, new in enumerate(changes["processors"].get(old["name"], [old]))
    ]
    return json.dumps(model)


@pytest.mark.optimised
@pytest.mark.parametrize("name", CASES)
def test_a_model_agrees_with_mesa_unless_its_agents_act_at_once(tickwood, name):
    path = GALLERY / f"{name}.yaml"
    if name == "sugarscape":
        path = on_mesas_landscape(path.read_text(), 50, tickwood.folder)
    theirs = in_mesa(name)
    assert disagreements(in_tickwood(tickwood, name, path), theirs) == {}
    tickwood.write("at_once.json", acting_at_once(name, path))
    assert disagreements(in_tickwood(tickwood, name, "at_once.json"), theirs) != {}
