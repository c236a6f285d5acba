"""`tickwood sweep`."""

import csv
import io
import json
import signal

import pytest
from serving import wait_until

WALK = """\
params: {n: 3, pace: 1.0, label: a, drift: [0.0, 0.0]}
components:
  P: {x: f64}
spawn: {count: n, do: p.x = random()}
processors:
  - name: walk
    do: p.x += pace * random() + drift[1]
metrics: {far: max(p.x), walkers: count(P)}
"""


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def sweep(tickwood):
    tickwood.write("walk.yaml", WALK)
    return lambda *more: table(tickwood("sweep", "walk.yaml", "--format", "csv", *more))


def test_an_episode_is_a_world_made_with_its_parameters_and_seed(tickwood, sweep):
    options = ["--vary", "n=2,5", "--vary", "pace=0.1..0.3:0.1", "--seeds", "7..8", "--steps", "5"]
    rows = sweep(*options, "--every", "3")
    assert not tickwood.data.exists()
    assert [tuple(row.values())[:4] for row in rows] == [
        (n, pace, seed, tick)
        for n in "25"
        for pace in ("0.1", "0.2", "0.3")
        for seed in "78"
        for tick in "24"
    ]
    assert all(row["walkers"] == row["params__n"] for row in rows)
    assert sweep(*options, "--every", "3", "--threads", "1") == rows
    assert sweep(*options) == rows[1::2]

    settings = ["--set", "n=5", "--set", "pace=0.3", "--seed", "8"]
    tickwood("world", "create", "w", "--model", "walk.yaml", *settings)
    tickwood("run", "w", "--steps", "5")
    assert tickwood.json("world", "list")[0]["hash"] == rows[-1]["hash"]
    assert tickwood.json("metrics", "w")["rows"][-1]["far"] == float(rows[-1]["far"])


def test_metrics_conditions_and_values_of_every_kind(tickwood, sweep):
    metrics = ["--expr", "top=far", "--expr", "count(P)==3", "--expr", "none=mean(p.x where false)"]
    values = ["--vary", "label==x,a..b", "--vary", "drift=[[0,10],[0,20]]", "--set", "pace=0"]
    common = ["--seeds", str(2**64 - 1), "--steps", "99", "--until", "max(p.x) > 35"]
    rows = sweep(*metrics, *values, *common)
    assert [row["params__label"] for row in rows] == ["'=x", "'=x", "a..b", "a..b"]
    assert [row["tick"] for row in rows] == ["3", "1", "3", "1"]
    assert all(40 < float(row["top"]) < 41 for row in rows)
    assert {(row["count(P)==3"], row["none"]) for row in rows} == {("1", "")}

    tickwood("sweep", "walk.yaml", *metrics, *values, *common, "--out", "all.jsonl")
    lines = [json.loads(line) for line in (tickwood.folder / "all.jsonl").read_text().splitlines()]
    assert lines == tickwood.json("sweep", "walk.yaml", *metrics, *values, *common)
    assert (lines[1]["params__drift"], lines[1]["seed"]) == ([0, 20], 2**64 - 1)


def test_a_design_is_read_as_an_import_is(tickwood, sweep):
    tickwood.write("design.csv", "N;Pace;note\r\n2;0,5;x\r\n4;;y\r\n".encode("utf-16"))
    common = ["--seeds", "1,2", "--steps", "2"]
    rows = sweep("--design", "design.csv", "--ignore", "note", *common)
    assert rows[:2] == sweep("--set", "n=2", "--set", "pace=0.5", *common)
    assert rows[2:] == sweep("--set", "n=4", "--set", "pace=1", *common)

    tickwood.write("seeded.csv", "seed,params__n\n2,4\n1,2\n")
    own = sweep("--design", "seeded.csv", "--vary", "pace=0.5,1", "--steps", "2")
    assert [row["seed"] for row in own] == ["2", "2", "1", "1"]
    assert (own[1], own[2]) == (rows[3], rows[0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--vary", "pase=1,2"], 'did you mean "pace"'),
        (["--vary", "n=1,2.5"], "--vary n=1,2.5: parameter n"),
        (["--vary", "pace=0.1..0.5"], "needs a step"),
        (["--vary", "pace=3..1"], "going upwards"),
        (["--vary", "n=1..2000", "--vary", "pace=1..2000"], "at most 1000000 episodes"),
        (["--vary", "n=1,2", "--set", "N=3"], "n is given twice"),
        (["--expr", "tick=far"], "two columns would be called tick"),
        (["--expr", "max(p.z)"], 'no field "z"'),
        (["--design", "walk.yaml"], "walk.yaml: "),
        (["--vary", "n=1,-1"], "seed 1 with n=-1: "),
        (["--checkpoint", "walk.yaml"], "is not the checkpoint"),
    ],
)
def test_a_wrong_sweep_is_refused_and_leaves_nothing(tickwood, sweep, options, words):
    common = ["--seeds", "1", "--steps", "1", "--out", "out.csv"]
    assert words in tickwood.fails("sweep", "walk.yaml", *common, *options)
    assert not (tickwood.folder / "out.csv").exists()
    assert (tickwood.folder / "walk.yaml").read_text() == WALK


def test_a_kept_checkpoint_serves_a_larger_sweep_even_if_it_is_damaged(tickwood, sweep):
    common = ["--steps", "3", "--checkpoint", "kept"]
    sweep("--vary", "n=1,2", "--seeds", "1..2", "--threads", "1", *common)
    kept = tickwood.folder / "kept"
    header, first, second, third, last = kept.read_text().splitlines(keepends=True)
    kept.write_text(header + first + second.replace("[[2,", "[[9,") + third + last[:-9])
    larger = ["--vary", "n=1..3", "--seeds", "1..2"]
    assert sweep(*larger, *common) == sweep(*larger, "--steps", "3")
    assert len(kept.read_text().splitlines()) == 5 + 4  # two again, and two new
    tickwood.write("walk.yaml", WALK.replace("pace *", "2 * pace *"))
    assert "is not the checkpoint" in tickwood.fails("sweep", "walk.yaml", *larger, *common)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_goes_on_from_where_it_was(tickwood, sweep, number):
    common = ["--seeds", "1..2", "--steps", str(10**12), "--until", "max(p.x) > 5"]
    options = ["sweep", "walk.yaml", *common, "--threads", "1", "--out", "out.csv"]
    checkpoint = tickwood.folder / "out.csv.checkpoint"
    process = tickwood.start(*options, "--vary", "pace=1,0")
    try:
        wait_until(lambda: checkpoint.exists() and checkpoint.read_text().count("\n") == 3, "two")
        assert "another sweep is writing" in tickwood.fails(*options, "--vary", "pace=1,0")
    finally:
        process.send_signal(number)
        _, error = process.communicate()
    assert number == signal.SIGKILL or "stopped after 2 of 4 episodes" in error
    assert "2 of 4 episodes are already" in tickwood.run(*options, "--vary", "pace=1,2").stderr
    assert table((tickwood.folder / "out.csv").read_text()) == sweep(*common, "--vary", "pace=1,2")
    assert [path.name for path in tickwood.folder.glob("out.csv*")] == ["out.csv"]
