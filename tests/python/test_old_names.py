"""A model of release 0.1 runs as it did, though it uses later words of the language as names."""

import json
from pathlib import Path

import pytest
from package import tw

# By word, the sum of the hashes that release 0.1 gave for `models(word)` after three ticks.
RECORDED = json.loads((Path(__file__).parents[1] / "compatibility/names-0.1.json").read_text())


def model(*rules, made="", components=None, **keys):
    return {
        "name": "old",
        "components": {"P": {"x": "f64", "y": "f64", "a": "i32"}, **(components or {})},
        "space": {"x": "p.x", "y": "p.y"},
        "spawn": [{"count": 6, "do": ["p.x = index; p.y = random(); p.a = index", made]}],
        "processors": [{"name": f"rule{i}", "do": rule} for i, rule in enumerate(rules)],
        **keys,
    }


def models(w):
    """The word as a parameter and a metric, two kinds of local, and a component and its field."""
    yield model(
        f"p.a += sum({w}) + count({w} in (2) within {w}) + sum({w} by {w}) + count({w} not in (1))",
        f"p.x += max({w} - 1) + min({w}, {w}) + mean({w} where {w} > 1 and {w} < 3 else {w})",
        params={w: 2},
        metrics={w: f"sum({w}) + {w}"},
    )
    yield model(
        f"let {w} = p.a\n{w} += 1\nif {w} > 2 then {w} = 0 else {w} *= 2\np.a = {w}\n"
        f"{w} = count({w} > p.a within 2)\np.a += sum({w} within 3)\n{w}\n= 3\np.y += {w}"
    )
    yield model(f"let {w} = nearest(within 2)\np.a += {w}.p.a\nadd P to {w}\ndespawn {w}")
    name = w.capitalize()
    for more in ({}, {w: "i32[2]"}):
        yield model(
            f"{w}.x += count() + count({w}) + count({name} within 2) + sum({w}.x by {w}.y)\n"
            f"{w}__y = self.{w}.x + nearest({w} within 3).{w}.x\n"
            + (f"{w}.{w}[0] += 3" if more else ""),
            f"if {w} then remove {w} else add {w}",
            made=f"if index < 3 then add {name}(x = 1)",
            components={name: {"x": "i32", "y": "i32", **more}},
        )


def hash_after_three_ticks(file):
    with tw.World(file) as world:
        world.run(3)
        return world.hash


@pytest.mark.parametrize("word", RECORDED)
def test_a_later_word_is_still_a_name(word):
    assert f"{sum(map(hash_after_three_ticks, models(word))):x}" == RECORDED[word]
