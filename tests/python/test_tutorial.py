"""The commands in the tutorial and the manual of models work, and print what the pages say."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PATIENCE, ROOT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    """Each block of code in that language, with the output that follows it or else ""."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return [(code, shown) for kind, code, shown in BLOCK.findall(text) if kind == language]


def words(text):
    return [line.split() for line in text.strip().splitlines()]


def follow(tickwood, page):
    """Runs a page's shell blocks as a reader would. Returns how many outputs it compared."""
    for folder in ("examples", "include"):
        (tickwood.folder / folder).symlink_to(ROOT / folder)
    path = [str(tickwood.path.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    steps = blocks(page, "sh")
    for script, shown in steps:
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=tickwood.folder,
            env=tickwood.env | {"PATH": os.pathsep.join(path), "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
            timeout=5 * PATIENCE,
            check=False,
        )
        assert done.returncode == 0, script + done.stderr
        assert not shown or words(done.stdout) == words(shown), script + done.stdout
    return sum(bool(shown) for _, shown in steps)


@pytest.mark.optimised
def test_the_tutorial_prints_what_it_shows(tickwood):
    assert follow(tickwood, "tutorial.md") >= 6


def test_a_plug_in_is_built_and_loaded_as_documented(tickwood):
    follow(tickwood, "models.md")
    assert 0 < int(tickwood("query", "sample", "--count")) < 100
    assert '"decay" is not loaded' in tickwood.fails("step", "sample")
    tickwood("--plugin", "decay.so", "replay", "sample")
    with tickwood.serve("--plugin", "decay.so"):
        tickwood("submit", "sample", "custom", '{"action": "refill"}')
        tickwood("step", "sample")
        assert int(tickwood("query", "sample", "--count")) == 5000


def test_the_documented_model_file_runs(tickwood):
    [(text, _)] = blocks("models.md", "json")
    tickwood("world", "create", "w", "--model", tickwood.write("herd.json", text))
    tickwood("run", "w", "--steps", 10)
    last = tickwood.rows("metrics", "w")[-1]
    assert 0 < last["asleep"] < 1000
    assert set(json.loads(text)["metrics"]) < set(last)
