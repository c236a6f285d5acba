"""Disabled entities and intervals, as the program and the package show them."""

import json

import pytest
from package import tw

MODEL = {
    "components": {"TwDisabled": {}, "Unit": {"n": "i32"}},
    "spawn": [{"count": 3, "do": ["unit.n = index", "if index == 1 { add TwDisabled }"]}],
    "processors": [{"name": "grow", "interval": 2, "offset": 1, "do": "unit.n += 10"}],
}


def test_only_a_filter_passes_over_the_disabled(tickwood):
    tickwood.write("model.json", json.dumps(MODEL))
    tickwood("world", "create", "w", "--model", "model.json")
    tickwood("run", "w", "--steps", "4")
    for options, expected in [
        ([], [20, 1, 22]),
        (["--with", "Unit"], [20, 22]),
        (["--where", "unit.n > 0"], [20, 22]),
        (["--with", "TwDisabled"], [1]),
        (["--where", "TwDisabled or unit.n > 21"], [1, 22]),
    ]:
        lines = tickwood("query", "w", *options, "--format", "jsonl").splitlines()
        assert [json.loads(line)["unit__n"] for line in lines] == expected
        assert int(tickwood("query", "w", *options, "--count")) == len(expected)
    with tickwood.serve() as server:
        grow = server.json("GET", "/worlds/w/processors")[0]
    assert (grow["interval"], grow["offset"]) == (2, 1)


def test_python_processors_keep_intervals():
    world = tw.World(MODEL)
    assert (world.count(), world.count("Unit"), world.count("TwDisabled")) == (3, 2, 1)
    ticks = []

    def note(seen: tw.World) -> None:
        ticks.append(seen.tick)

    world.add_processor(note, interval=3, offset=2)
    world.add_processor("unit.n += 100", name="leap", interval=4)
    world.run(6)
    assert ticks == [2, 5]
    assert world.evaluate("sum(unit.n)") == 2 + 2 * (30 + 200)
    with pytest.raises(tw.InvalidError, match="an offset below it"):
        world.add_processor("despawn", name="never", offset=1)


def test_an_edge_list_finds_disabled_nodes_and_links():
    world = tw.World(MODEL | {"networks": {"Knows": {}}, "processors": []})
    edges = {"source": [0], "target": [1]}
    world.import_table(edges, network="Knows", key="unit.n", add_nodes=True)
    assert (world.count(), world.count("Knows")) == (4, 1)
    world.add_processor("if Knows { add TwDisabled }", name="cut")
    world.run(2)
    assert world.count("Knows") == 0
    world.import_table(edges, network="Knows", key="unit.n")
    assert (world.count(), world.count("Knows")) == (4, 0)


def test_a_rule_for_what_only_the_disabled_have_is_not_idle(tickwood):
    spawn = [{"count": 1, "with": ["Unit", "TwDisabled"]}, {"count": 1, "with": "Clock"}]
    components = {"TwDisabled": {}, "Unit": {"n": "i32"}, "Clock": {}}
    tickwood.write("model.json", json.dumps(MODEL | {"components": components, "spawn": spawn}))
    assert "warning" not in tickwood.run("world", "create", "w", "--model", "model.json").stderr
    tickwood.write("model.json", json.dumps(MODEL | {"components": components, "spawn": spawn[1:]}))
    assert (
        "runs on no entity" in tickwood.run("world", "create", "x", "--model", "model.json").stderr
    )
