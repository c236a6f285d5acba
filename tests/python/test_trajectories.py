"""Files of trajectories, as programs write them."""

import json

import pytest
from serving import World

RUNS = [
    {"trajectory_id": "a", "tags": ["]}"], "metadata": {"seed": 2**64 - 1, "low": -(10**30)}},
    {"trajectory_id": "b", "metadata": {"seed": str(2**64 - 1)}},
]
LINES = [json.dumps(run) for run in RUNS]
LAYOUTS = {
    "lines": "\n".join(LINES),
    "a list": json.dumps(RUNS),
    "an indented list": json.dumps(RUNS, indent=2).replace("\n", "\r\n"),
    "indented records": "\n".join(json.dumps(run, indent=2) for run in RUNS),
    "joined files": "".join(f"\ufeff{line}" for line in LINES),
}


@pytest.fixture
def world(server):
    server.json("POST", "/worlds", {"name": "w"})
    return World(server, "w")


def kept(runs):
    return [(run["trajectory_id"], run["metadata"]) for run in runs]


def test_every_layout_gives_the_same_trajectories(server):
    for i, (layout, text) in enumerate(LAYOUTS.items()):
        server.json("POST", "/worlds", {"name": f"w{i}"})
        world = World(server, f"w{i}")
        world.post("trajectories", text.encode())
        world.post("step")
        assert kept(world.get("trajectories")) == kept(RUNS), layout


def test_the_command_line_keeps_numbers_and_text_apart(tickwood):
    tickwood(
        "world",
        "create",
        "w",
        "--model",
        tickwood.write("m.json", {"components": {"P": {"t": "text"}}}),
    )
    tickwood("trajectory", "ingest", "w", tickwood.write("runs.jsonl", LAYOUTS["lines"]))
    wrong = json.dumps({"components": {"P": {"t": 10**20 - 1}}})
    assert "expected text, not a number" in tickwood.fails("submit", "w", "spawn", wrong)
    tickwood("step", "w")
    assert kept(tickwood.json("trajectory", "list", "w")) == kept(RUNS)
    assert f"seed={2**64 - 1} low=-1000" in tickwood("trajectory", "show", "w", "a")
    tickwood("replay", "w")


def test_a_wrong_file_names_its_cause_and_adds_nothing(world):
    a, b = LINES
    cases = {
        f"{a}\n{b}\n\n{a}": 'line 4: the trajectory "a" is on line 1 too',
        f"[\n{a},\n5]": "line 3: expected an object, not a number",
        f"[{a},\n{b}": "the list from line 1 has no ] at its end",
        f"[{a}\n {b}]": "line 2, column 2: the list needs a comma",
        f"[{a},\n]": "line 2, column 1: JSON allows no comma after the last item",
        f"{a},\n{b}": "line 1: records need no comma",
        f"{a}\n{b[:-1]}\n{a}": "in the record from line 2: line 3, column 1",
        f"{a}\n  {{x: 1}}": "line 2, column 4 is not valid JSON",
        f'{a}\n{{\n"trajectory_id": {10**20}}}': "line 2: ingest_trajectory: ",
        "[]": "there is no trajectory",
    }
    for text, cause in cases.items():
        assert cause in world.post("trajectories", text.encode(), 400)["detail"], text
    world.post("step")
    assert world.get("trajectories") == []


def test_an_id_that_is_taken_refuses_the_whole_file(world):
    both = LAYOUTS["lines"].encode()
    world.post("trajectories", json.dumps({"tags": [], "trajectory_id": "b"}).encode())
    assert (
        'line 2: the trajectory "b" is already waiting'
        in world.post("trajectories", both, 409)["detail"]
    )
    world.post("step")
    assert (
        'line 2: there is already a trajectory "b"'
        in world.post("trajectories", both, 409)["detail"]
    )
    world.post("step")
    assert [run["trajectory_id"] for run in world.get("trajectories")] == ["b"]
