"""The promises of docs/compatibility.md, against what is recorded in tests/compatibility/.

With TICKWOOD_RECORD=1, what is new is added to the record. Nothing is ever taken out of it.
"""

import json
import os
import pickle
import secrets
import shutil
import sqlite3
from contextlib import closing
from importlib import import_module

import pytest
import surface
from conftest import OPTIMISED_BUILD, ROOT
from package import tw

pytestmark = pytest.mark.optimised

RECORD = ROOT / "tests/compatibility"
RECORDING = os.environ.get("TICKWOOD_RECORD") == "1"
RELEASE = ".".join(tw.__version__.split(".")[:2])


def assert_as_recorded(name, lines):
    path, present = RECORD / name, set(lines)
    recorded = set(path.read_text().splitlines())
    if RECORDING:
        recorded |= present
        path.write_text("".join(f"{line}\n" for line in sorted(recorded)))
    assert not sorted(recorded - present), "these were promised, and are gone or changed"
    assert not sorted(present - recorded), "these are new: record them with TICKWOOD_RECORD=1"


def test_the_c_headers(tmp_path):
    """Private names are no promise, apart from those that the record has."""
    recorded = set((RECORD / "headers.txt").read_text().splitlines())
    lines = list(surface.c_interface(surface.c_declarations(), tmp_path))
    store_version = "constant TW_STORE_VERSION = "  # it rises, and earlier ones are still read
    (newest,) = (line.removeprefix(store_version) for line in lines if store_version in line)
    lines += [f"{store_version}{earlier}" for earlier in range(1, int(newest))]
    assert_as_recorded(
        "headers.txt", (line for line in lines if line in recorded or "tw_i_" not in line.lower())
    )


def test_the_exported_symbols():
    assert_as_recorded(
        "symbols.txt",
        (
            f"{library} {symbol}"
            for library in ("libtickwood.so", "libtickwood-full.so")
            for symbol in surface.exported_symbols(OPTIMISED_BUILD / library)
        ),
    )


def test_the_routes(server):
    assert_as_recorded("routes.txt", surface.routes(server.json("GET", "/openapi.json")))


def test_the_commands_and_flags(tickwood):
    assert_as_recorded("flags.txt", surface.flags(tickwood))


def test_the_python_package():
    in_gym = (f"gym.{line}" for line in surface.python_interface(import_module("tickwood.gym")))
    assert_as_recorded("python.txt", [*surface.python_interface(tw), *in_gym])


READINGS = [
    "query pond --tick 3",
    "query deeper",
    "query meadow --tick 2",
    "metrics meadow",
]


class Dice(tw.Component):
    shown: int = 0


def throw(sides):
    return secrets.randbelow(sides)


def gamble(dice: tw.Write[Dice], world: tw.World):
    dice.shown = [world.call(throw, 10**9) for _ in dice.shown]


def store_outside_calls(path):
    with tw.Store(path.with_name("scratch")) as store:
        world = store.create("casino")
        world.spawn_many(2, Dice)
        world.add_processor(gamble)
        world.run(3)
        store.pack("casino", path)
    shutil.rmtree(store.path)


def store_a_sample(program, folder):
    """What a user of this release might keep: a data folder, a token, and a pickled world."""
    frog = {"name": "Frog", "fields": {"x": "i32", "name": "text"}}
    program("world", "create", "pond")
    for kind, payload, *options in [
        ("define_component", frog),
        ("add_processor", {"processor": {"name": "hop", "do": "frog.x += floor(random(0, 9))"}}),
        ("spawn", {"components": [{"type": "Frog", "name": "Moss"}]}),
        ("update", {"entity_id": 1, "components": [{"Frog": {"x": 1000}}]}, "--tick", 6),
    ]:
        program("submit", "pond", kind, json.dumps(payload), *options)
    program("run", "pond", "--steps", 5)
    program("world", "fork", "pond", "--name", "deeper", "--tick", 2, "--seed", 5)
    program("step", "deeper")
    program("world", "create", "meadow", "--model", "drift", "--set", "n=3")
    program("run", "meadow", "--steps", 4)
    for model in ("boltzmann", "virus", "predators"):  # turns, a network, and a grid with a layer
        program("world", "create", model, "--model", model)
        program("run", model, "--steps", 4)
    token = program("token", "create", "sample", "--role", "viewer").strip()

    world = tw.World("wolfsheep", seed=3)
    world.run(2)
    folder.mkdir()
    (folder / "world.pickle").write_bytes(pickle.dumps(world))
    store_outside_calls(folder / "calls.pack")
    world.run(5)
    expected = {reading: program.rows(*reading.split()) for reading in READINGS}
    expected |= {"sample_token": token, "hash_after_5_more_ticks": world.hash}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    shutil.copytree(program.data, folder / "data", ignore=shutil.ignore_patterns("*.lock"))
    with closing(sqlite3.connect(folder / "data/catalog.sqlite")) as catalog:
        catalog.executescript(
            "UPDATE store_folder SET path = '/data'; VACUUM"
        )  # not this machine's


def test_this_release_has_a_sample(tickwood):
    if RECORDING and not (RECORD / RELEASE).exists():
        store_a_sample(tickwood, RECORD / RELEASE)
    assert (RECORD / RELEASE / "expected.json").exists()


@pytest.mark.parametrize("sample", sorted(RECORD.glob("[0-9]*")), ids=lambda path: path.name)
def test_what_a_release_stored_opens_and_runs_on(tickwood, sample):
    expected = json.loads((sample / "expected.json").read_text())
    shutil.copytree(sample / "data", tickwood.data)
    for reading in READINGS:
        assert tickwood.rows(*reading.split()) == expected[reading], reading
    tickwood("run", "pond", "--steps", 2)  # the waiting update comes due
    assert 1000 <= tickwood.rows("query", "pond")[0]["frog__x"] < 1009
    worlds = {world["name"] for world in tickwood.json("world", "list")}
    assert worlds >= {"pond", "deeper", "meadow"}
    for world in worlds:
        tickwood("replay", world)
    tickwood("verify")
    with tickwood.serve() as server:
        history = server.json("GET", "/worlds/pond/history", token=expected["sample_token"])
    assert [command["status"] for command in history] == ["applied"] * 4

    world = pickle.loads((sample / "world.pickle").read_bytes())
    world.run(5)
    assert world.hash == expected["hash_after_5_more_ticks"]


@pytest.mark.parametrize("pack", sorted(RECORD.glob("*/calls.pack")), ids=lambda p: p.parent.name)
def test_the_outside_calls_that_a_release_recorded_replay(tmp_path, pack):
    with tw.Store(tmp_path) as store:
        world = store.unpack(pack)
        world.add_processor(gamble)
        assert len(world.calls()) == 6
        assert world.replay() is None
