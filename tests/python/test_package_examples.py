"""The examples, run as a user would."""

import re

import pytest
from package import ROOT, python

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "examples/python"


def test_forking_finds_every_game_of_tictactoe():
    assert python(EXAMPLES / "tictactoe.py") == (
        "255168 games: X wins 131184, O wins 77904, 46080 draws\n5478 positions\n"
    )


def test_tree_search_never_loses():
    won, drew, lost = map(int, re.findall(r"\d+", python(EXAMPLES / "tree_search.py")))
    assert (won + drew, lost) == (20, 0)


def test_the_schelling_sweep_draws_a_plot(tmp_path):
    printed = python(EXAMPLES / "schelling_sweep.py", cwd=tmp_path)
    happy = [int(count) for count in re.findall(r"(\d+) are happy", printed)]
    assert happy[0] > 990 > happy[-1]
    assert (tmp_path / "schelling.png").read_bytes().startswith(b"\x89PNG")


def test_a_sample_of_failed_trajectories_is_labelled():
    summary, *labels = python(EXAMPLES / "trajectories.py").splitlines()
    assert summary == "100 ingested, 10 labelled"
    for label in labels:
        number, value, failed = re.match(r"run-(\d+): (\w+), (\d) of 4", label).groups()
        assert (int(number) % 4, value == "clean") == (0, failed == "0")


def test_agents_pay_only_for_what_is_new():
    *counts, shown = python(EXAMPLES / "agents.py").splitlines()
    assert counts == [
        "the run: 80 calls",
        "its replay: 0 calls",
        "a fork with another rumour: 3 calls",
    ]
    assert "was answered with 'it rained " in shown
