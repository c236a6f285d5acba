"""Sweeps on this machine's cores."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import wait_until
from package import scripted_drift, start_python, tw


def test_any_row_can_be_repeated_alone(capsys):
    grid = {"regrowth": [10, 30], "sheep": 40}
    table = tw.sweep("wolfsheep", grid, seeds=[1, 2], steps=7, every=5, workers=2, progress=True)
    assert "4/4" in capsys.readouterr().err
    assert table["tick"].tolist() == [4, 6] * 4
    for row in table.rows():
        world = tw.World(
            "wolfsheep", {"regrowth": row["params__regrowth"], "sheep": 40}, seed=row["seed"]
        )
        world.run(row["tick"] + 1)
        assert row.items() >= (world.measure() | {"hash": world.hash}).items()


def test_processes_give_what_one_thread_gives_and_each_episode_can_be_stored(tmp_path):
    options = {"params": [{"n": 3}, {"n": 5}], "seeds": [7, 8], "steps": 4}
    alone = tw.sweep(scripted_drift, workers=1, **options)
    stored = tw.sweep(scripted_drift, workers=2, data=tmp_path, **options)
    assert stored["hash"].tolist() == alone["hash"].tolist()
    assert len(set(alone["hash"])) == len(list(tmp_path.iterdir())) == 4
    with tw.Store(stored["data"][3]) as store:
        assert store.world("episode").past(3).hash == alone["hash"][3]


SCRIPT = """
import time, tickwood as tw
def build(params, seed):
    time.sleep(1000 * (seed == 3))
    return tw.World("schelling", params, seed=seed)
tw.sweep(build, seeds=range(6), steps=3, workers=1, checkpoint="sweep.jsonl")
"""


def test_a_killed_sweep_resumes_without_repeating_an_episode(tmp_path):
    path, built = tmp_path / "sweep.jsonl", []

    def build(params, seed):
        built.append(seed)
        return tw.World("schelling", params, seed=seed)

    def resume(steps=3):
        return tw.sweep(build, seeds=range(6), steps=steps, workers=1, checkpoint=path)

    build.__qualname__ = "build"
    child = start_python("-c", SCRIPT, cwd=tmp_path)
    try:
        wait_until(lambda: path.exists() and path.read_text().count("\n") == 4, "three episodes")
        with pytest.raises(tw.BusyError):
            resume()
    finally:
        child.kill()
        child.communicate()
    path.write_bytes(path.read_bytes()[:-9])
    expected = tw.sweep("schelling", seeds=range(6), steps=3).rows()
    with pytest.warns(UserWarning, match="code has changed"):  # the script has another `build`
        assert resume().rows() == resume().rows() == expected
    assert built == [2, 3, 4, 5]
    with pytest.raises(tw.MismatchError):
        resume(steps=4)


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("precious")
    with pytest.raises(tw.MismatchError):
        tw.sweep("drift", seeds=[1], steps=1, checkpoint=path)
    assert path.read_text() == "precious"


def swept(params):
    table = tw.sweep("drift", params, seeds=[1], steps=1, workers=1)
    return table["params__n"].tolist(), table["hash"].tolist()


@pytest.mark.parametrize("make", [pd.Series, pd.Index, pl.Series, pa.array, np.array, set, iter])
def test_any_sequence_is_an_axis(make):
    assert swept({"n": make([3, 4])}) == swept({"n": [3, 4]})


@pytest.mark.parametrize(
    "make", [pd.DataFrame, lambda d: pd.DataFrame(d).set_index("n"), pl.DataFrame, pa.table]
)
def test_a_dataframe_is_a_design(make):
    assert swept(make({"n": [3, 4], "dt": [0.5, None]})) == swept([{"n": 3, "dt": 0.5}, {"n": 4}])


EPIDEMIC = {
    "params": {"n": 3, "bar": 0},
    "components": {"I": {}, "Clock": {"t": "i32"}},
    "spawn": [{"count": "n", "with": ["I", "Clock"]}],
    "processors": [
        {"name": "age", "do": "clock.t += 1"},
        {"name": "recover", "with": ["I"], "where": "clock.t > 2 + bar", "do": "remove I"},
    ],
}


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_parameter_that_only_spawn_rules_read_is_warned_of_once(server):
    local = tw.World(EPIDEMIC)
    remote = tw.Client(server.url, server.token).create("first", EPIDEMIC)
    for attempt in (
        lambda params: local.fork(params=params),
        lambda params: local.rollout([1, 2], 1, params=params),
        lambda params: tw.sweep(local, params, seeds=[1, 2], steps=1),
        lambda params: remote.fork(params=params),
        lambda params: remote.rollout([1, 2], 1, params=params),
    ):
        attempt({"bar": 1})
        with pytest.warns(UserWarning, match=r"\bn\b.*create a world") as caught:
            attempt({"n": 5})
        assert len(caught) == 1
    tw.sweep(EPIDEMIC, {"n": [5]}, seeds=[1], steps=1)


def test_the_last_row_agrees_with_the_condition():
    options = {"steps": 50, "until": "count(I) == 0", "metrics": "count(I)"}
    world, scripted = tw.World(EPIDEMIC), tw.World(EPIDEMIC)
    scripted.add_processor(lambda: None, name="idle")
    table = tw.sweep(EPIDEMIC, seeds=[0], **options)
    for each in (table, world.rollout([0], **options), scripted.rollout([0], **options)):
        assert (each["tick"][-1], each["count(I)"][-1]) == (2, 0)
    world.run(3)
    assert table["hash"][-1] == world.hash


def test_a_failure_names_its_episode():
    with pytest.raises(tw.InvalidError) as caught:
        tw.sweep("drift", {"n": [1, -1]}, seeds=[4], steps=1)
    assert "params {'n': -1} and seed 4" in caught.value.__notes__[0]


def spread(world):
    return world.read("Position").x.std()


def test_metrics_may_be_named_and_may_be_functions(tmp_path):
    common = {"seeds": [3, 4], "steps": 4, "every": 2}
    metrics = {
        "east": "mean_x",
        "west": "min(position.x)",
        "spread": spread,
        "at": lambda w: w.tick,
    }
    kept = tmp_path / "kept"
    table = tw.sweep("drift", {"n": [5, 9]}, metrics=metrics, checkpoint=kept, **common)
    assert list(table.columns) == ["params__n", "seed", "tick", *metrics, "hash"]
    assert (table["at"] == table["tick"] + 1).all()

    world = tw.World("drift", {"n": 9}, seed=4)
    rolled = world.rollout([4], 4, metrics=["mean_x", spread]).rows()[-1]
    renamed = world.rollout([4], 4, metrics={"a": "mean_y", "b": "mean_x", "c": "mean_y"}).rows()[
        -1
    ]
    world.run(4)
    last = table.rows()[-1]
    assert last["east"] == rolled["mean_x"] == renamed["b"] == world.measure()["mean_x"]
    assert last["spread"] == rolled["spread"] == spread(world)
    assert renamed["a"] == renamed["c"] == world.measure()["mean_y"]

    again = tw.sweep("drift", {"n": [5, 9]}, metrics=metrics, checkpoint=kept, **common)
    assert again.rows() == table.rows()
    with pytest.raises(tw.MismatchError):
        tw.sweep("drift", metrics=metrics | {"east": "mean_y"}, checkpoint=kept, **common)
    for wrong, words in [
        ([lambda world: 1], "name the metric"),
        ({"seed": "mean_x"}, "cannot be called seed"),
        ({"a": 1}, "an expression or a function"),
        ({"a": lambda world: [1]}, "a number or text, not list"),
    ]:
        with pytest.raises(tw.InvalidError, match=words):
            tw.sweep("drift", metrics=wrong, **common)
