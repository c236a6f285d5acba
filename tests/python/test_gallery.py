"""The gallery's model files start by name, and are worlds like any other."""

import pytest
from conftest import ROOT

FILES = {path.stem: path for path in sorted((ROOT / "models/gallery").glob("*.yaml"))}
SMALL = {
    "diffusion": ["--set=width=20", "--set=height=12", "--set=hot_spots=0.1"],
    "epstein": ["--set=width=16", "--set=height=16", "--set=legitimacy=0.4"],
    "forestfire": ["--set=width=20", "--set=height=12"],
    "segregation": ["--set=homophily=0.7"],
    "sugarscape": ["--set=side=20", "--set=n=40"],
    "virus": ["--set=n=50", "--set=outbreak=5"],
}


def hashes(tickwood):
    return {world["name"]: world["hash"] for world in tickwood.json("world", "list")}


@pytest.mark.parametrize("name", FILES)
def test_a_model_forks_and_replays(tickwood, name):
    options = ["--seed", "5", *SMALL.get(name, [])]
    tickwood("world", "create", "w", "--model", name, *options)
    start = hashes(tickwood)["w"]
    tickwood("run", "w", "--steps", "8")
    assert "Replayed 8 ticks" in tickwood("replay", "w")
    tickwood("world", "fork", "w", "--name", "same", "--tick", "2")
    tickwood("run", "same", "--steps", "5", "--threads", "2")
    tickwood.write("mine.yaml", tickwood("models", name))
    tickwood("world", "create", "mine", "--model", "mine.yaml", *options)
    assert hashes(tickwood) == {"w": (end := hashes(tickwood)["same"]), "same": end, "mine": start}
    assert start != end
    assert (tickwood.folder / "mine.yaml").read_text() == FILES[name].read_text()


def test_the_gallery_is_listed_and_suggested(tickwood):
    listed = {model["name"]: model for model in tickwood.json("models")}
    assert {name for name, model in listed.items() if "source" in model} == FILES.keys()
    assert listed["boltzmann"]["metrics"] == ["gini"]
    assert '"boltzmann"?' in tickwood.fails("world", "create", "w", "--model", "boltzman")
    assert "written in C" in tickwood.fails("models", "boids")


@pytest.mark.parametrize("served", [False, True])
def test_an_error_in_yaml_gives_the_line_of_the_file(tickwood, request, served):
    if served:
        request.getfixturevalue("server")
    text = FILES["boltzmann"].read_text()
    for right, wrong in [
        ("other.wallet.coins", "other.wallet.coin"),
        ("pick(Wallet", "pick(Walet"),
        ("order: random", "order: randum"),
        ("gini(wallet.coins)", "gini(wallet.coin)"),
        ("height: height", "height: hight"),
    ]:
        line = text[: text.index(right)].count("\n") + 1
        tickwood.write("m.yml", text.replace(right, wrong))
        assert f"m.yml:{line}: " in tickwood.fails("world", "create", "w", "--model", "m.yml")


@pytest.mark.parametrize("history", ["none", "memory", "durable"])
def test_an_endless_loop_changes_nothing_in_the_tick_that_adds_it(tickwood, server, history):
    tickwood("world", "create", "w", "--model", "drift", "--history", history)
    tickwood("run", "w", "--steps", "3")
    before = hashes(tickwood)
    rule = '{"processor": {"name": "spin", "priority": 99, "do": "position.x = 1; while true {}"}}'
    tickwood("submit", "w", "add_processor", rule)
    assert "tick 3 failed: processor spin" in tickwood.fails("run", "w", "--steps", "50")
    assert hashes(tickwood) == before
