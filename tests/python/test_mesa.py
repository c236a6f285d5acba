"""The bundled agent-based models end up, over many seeds, as their Mesa versions do.

The scenes are small, with every rule turned up until it shows in the outcomes. Seeds are fixed, so
the verdicts never vary. The same comparison must tell Mesa's results from ours under a wrong rule.
"""

import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import OPTIMISED_BUILD, ROOT
from scipy import stats

sys.path.insert(0, str(ROOT / "bench/abm"))
from episodes import Scene, in_mesa, in_tickwood

pytestmark = pytest.mark.slow

MESA_SEEDS = range(150)
OUR_SEEDS = range(300)
SIGNIFICANCE = 1e-3


def gaps(columns, period=None):
    """The x and y distances between all pairs."""
    places = np.array([columns["position__x"], columns["position__y"]])
    apart = np.abs(places[:, :, None] - places[:, None, :])
    return np.minimum(apart, period - apart) if period else apart


def flock(columns):
    distances = np.hypot(*gaps(columns, period=20))
    np.fill_diagonal(distances, np.inf)
    headings = np.array(columns["heading__x"]) + 1j * np.array(columns["heading__y"])
    return {
        "alignment": abs(headings.mean()),
        "agreement with the nearest": (headings / headings[distances.argmin(axis=0)]).real.mean(),
        "distance to the nearest": distances.min(axis=0).mean(),
        "pairs in sight": (distances < 4).sum(),
    }


def town(columns):
    groups = np.array(columns["resident__group"])
    adjacent = gaps(columns).max(axis=0) == 1
    alike = groups[:, None] == groups
    return {
        "happy": sum(columns["resident__happy"]),
        "pairs alike": (adjacent & alike).sum(),
        "pairs unlike": (adjacent & ~alike).sum(),
        "on the west edge": columns["position__x"].count(0),
    }


def meadow(columns):
    return {
        "sheep": len(columns["sheep"]),
        "wolves": len(columns["wolf"]),
        "energy": sum(columns["energy__value"]),
        "grass": columns["grass__countdown"].count(0),
        "waiting": sum(columns["grass__countdown"]),
    }


SKY = {"birds": 30, "width": 20, "height": 20, "sight": 4, "separation": 1.5}
MEADOW = {"sheep": 60, "wolves": 15, "width": 14, "height": 12, "regrowth": 6}
CASES = {
    "boids": (
        Scene("boids", 12, SKY | {"cohere": 0.2, "separate": 0.6, "match": 0.4}),
        flock,
        [{"cohere": 0.1}, {"separate": 0.2}, {"match": 0.2}, {"sight": 3}, {"speed": 0.5}],
    ),
    "schelling": (
        Scene("schelling", 5, {"agents": 120, "width": 15, "height": 12, "needed": 3}),
        town,
        [{"needed": 2}, {"needed": 4}, {"radius": 2}, {"width": 16}],
    ),
    "wolfsheep": (
        Scene("wolfsheep", 15, MEADOW | {"sheep_gain": 4, "wolf_gain": 6}),
        meadow,
        [
            {"regrowth": 7},
            {"sheep_gain": 3.5},
            {"wolf_gain": 5},
            {"sheep_birth": 0.15},
            {"wolf_birth": 0.15},
        ],
    ),
}


def outcomes(measure, episodes):
    rows = [measure(episode.columns) for episode in episodes]
    return {name: [row[name] for row in rows] for name in rows[0]}


def disagreements(ours, theirs):
    """The outcomes whose means or whose distributions differ, with their p-values."""
    found = {}
    for name in ours:
        means = stats.ttest_ind(ours[name], theirs[name], equal_var=False)
        shapes = stats.ks_2samp(ours[name], theirs[name], method="asymp")
        if not (means.pvalue > SIGNIFICANCE and shapes.pvalue > SIGNIFICANCE):
            found[name] = (means.pvalue, shapes.pvalue)
    return found


@pytest.mark.parametrize("model", CASES)
def test_outcomes_agree_with_mesa_unless_a_rule_is_wrong(model):
    scene, measure, mistakes = CASES[model]
    theirs = outcomes(measure, in_mesa(scene, MESA_SEEDS))

    def compared_with(change):
        changed = replace(scene, params=scene.params | change)
        ours = outcomes(measure, in_tickwood(OPTIMISED_BUILD, changed, OUR_SEEDS))
        return disagreements(ours, theirs)

    assert compared_with({}) == {}
    assert [mistake for mistake in mistakes if not compared_with(mistake)] == []
