"""What a notebook needs: rows as HTML, plots, and cells that can be run again."""

import gc
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import nbclient
import nbformat
import numpy as np
import pytest
from conftest import PATIENCE
from matplotlib.figure import Figure
from package import ENV, ROOT, tw
from traitlets.config import Config

mpl.use("Agg")

HOSTILE = "<script>$x^$</script>"


class Note(tw.Component):
    text: str = ""


def cells(thing):
    rows = re.findall(r"<tr>(.*?)</tr>", thing._repr_html_())
    return [re.findall(r"<t[dh]>(.*?)</t[dh]>", row) for row in rows]


def axes():
    return Figure().add_subplot()


# Showing


def test_rows_are_shown_escaped_and_few(tmp_path):
    with tw.Store(tmp_path) as store:
        world = store.create(HOSTILE)
        world.spawn(Note(HOSTILE))
        world.spawn_many(2000, Note("long " * 100))
        escaped = "&lt;script&gt;$x^$&lt;/script&gt;"
        assert cells(world)[:2] == [["entity_id", "note__text"], ["1", escaped]]
        assert "2,001 entities" in world._repr_html_()
        assert cells(world.query(Note))[-2:] == [["-1", "10", "long " * 11 + "long…"], ["…"] * 3]
        assert cells(store)[1][0] == escaped
        table = tw.Table({HOSTILE: np.arange(1000) / 3})
        assert [row[0] for row in cells(table)][::3] == [escaped, "0.666667", "…", "332.333"]
        for thing in world, world.query(), store, table:
            assert "<script" not in thing._repr_html_()
            assert len(thing._repr_html_()) < 2000
        world.despawn(1)
        small = store.create("small", "drift", {"n": 1})
        small.run(2)
        past = small.query(ticks=small.ticks)
        assert [row[0] for row in cells(past)] == ["tick", "0", "1"]
    assert repr(world) == "<StoredWorld, closed>"
    for thing in world, store, past:
        assert "is closed" in thing._repr_html_()


def test_a_slow_query_is_given_up(monkeypatch):
    monkeypatch.setattr("tickwood.showing._PATIENCE_SECONDS", 0.05)
    world = tw.World("flocking", {"n": 100_000})
    slow = world.query(where="count(Position within 40) < 0")
    assert "take too long" in slow._repr_html_()


def test_a_remote_world_shows_and_plots_as_a_local_one(server):
    client = tw.Client(server.url, server.token)
    remote, local = client.create("far", "predators"), tw.World("predators", history=2)
    remote.run(2)
    local.run(2)
    assert cells(remote) == cells(local)
    for options in {}, {"tick": 0}, {"ticks": range(2), "columns": "position.x"}:
        assert cells(remote.query("Wolf", **options)) == cells(local.query("Wolf", **options))
    far, near = remote.plot(ax=axes()), local.plot(ax=axes())
    assert np.array_equal(far.images[0].get_array(), near.images[0].get_array())
    assert np.array_equal(far.collections[0].get_offsets(), near.collections[0].get_offsets())
    assert np.array_equal(far.collections[0].get_facecolors(), near.collections[0].get_facecolors())
    client.remove("far")
    assert "no world" in remote._repr_html_()


# Plotting


@pytest.mark.parametrize("model", tw.models())
def test_every_model_has_a_picture(model):
    world = tw.World(model)
    ax = world.plot(ax=axes())
    assert ax.get_title() == f"{model} at the start"
    assert ax.has_data() == (world.entity_count > 0)


def test_a_picture_follows_the_view():
    world = tw.World("forestfire", {"width": 5, "height": 3, "density": 0})
    world.set(
        int(world.entities("Cell", where="cell.x == 4 and cell.y == 1")[0]), {"tree": {"value": 2}}
    )
    image = world.plot(ax=axes()).images[0].get_array()
    burning = mpl.colors.to_rgba(world.model()["view"]["palette"]["burning"])
    assert np.argwhere((image == burning).all(axis=2)).tolist() == [[1, 4]]

    world = tw.World("virus", {"n": 30})
    links, nodes = world.plot(ax=axes()).collections
    assert len(links.get_segments()) == world.count("Contact")
    infected = mpl.colors.to_rgba(world.model()["view"]["palette"]["infected"])
    assert (nodes.get_facecolors() == infected).all(axis=1).tolist() == [True] + [False] * 29

    world = tw.World("arena")
    discs = world.plot(ax=axes()).collections[-1]
    assert sorted(discs.get_widths()) == sorted(2 * world.read("Collider").radius)

    world = tw.World("drift", {"n": 3})
    world.add(1, Note(HOSTILE))
    ax = world.plot("velocity.vx", "position.y", "note.text", ax=axes())
    expected = np.stack(
        [world.read("Velocity", [1, 2, 3]).vx, world.read("Position", [1, 2, 3]).y], axis=1
    )
    assert np.array_equal(ax.collections[0].get_offsets(), expected)
    ax.figure.draw_without_rendering()
    with pytest.raises(tw.NotFoundError, match="no field z"):
        world.plot("position.z")
    with pytest.raises(tw.InvalidError, match="name two fields"):
        tw.World().plot()


def test_a_chart_has_the_median_and_the_spread_of_each_arm():
    episodes = {(1, 0): [1, 2, 3], (1, 1): [3, 8], (1, 2): [2, 4, 9], (5, 0): [0, 0, 1]}
    table = tw.Table.from_rows(
        [
            {"params__k": k, "params__same": 0, "seed": seed, "tick": tick, "y": y, "hash": 1}
            for (k, seed), values in episodes.items()
            for tick, y in enumerate(values)
        ]
    )
    ax = table.plot(ax=axes())
    lines = {line.get_label(): line.get_ydata().tolist() for line in ax.lines}
    assert lines == {"k = 1": [2, 4, 8], "k = 5": [0, 0, 1]}
    whole_range = ax.collections[0].get_paths()[0].vertices
    assert {y for x, y in whole_range if x == 2} == {3, 9}

    ends = tw.Table({name: column[table["tick"] == 1] for name, column in table.columns.items()})
    ax = ends.plot("y", ax=axes())
    assert (ax.get_xlabel(), ax.lines[0].get_xydata().tolist()) == ("k", [[1, 4], [5, 0]])
    with pytest.raises(tw.NotFoundError, match="no column z"):
        table.plot("z")
    with pytest.raises(tw.InvalidError, match="history"):
        tw.World("boids").metrics().plot()


# Running a cell again


def test_a_store_opens_again_in_its_process(tmp_path):
    store = tw.Store(tmp_path / "data")
    world = store.create("first", "drift", {"n": 2})
    (tmp_path / "link").symlink_to("data")
    store = tw.Store(tmp_path / "link")
    gc.collect()
    with tw.Store(tmp_path / "data") as inner:
        assert inner.world("first") is world
        world.spawn()
    assert tw.Store(tmp_path / "data", read_only=True).world("first").entity_count == 3
    with ThreadPoolExecutor() as other_thread, pytest.raises(tw.BusyError):
        other_thread.submit(tw.Store, tmp_path / "data").result()
    world.step()
    store.close()
    with pytest.raises(tw.ClosedError):
        world.step()

    store = tw.Store(tmp_path / "data")
    assert store.info("first").tick == 1
    shutil.rmtree(tmp_path / "data")
    with tw.Store(tmp_path / "data") as anew:
        assert anew.worlds() == []


def test_a_name_is_taken_over_only_on_request(tmp_path):
    with tw.Store(tmp_path) as store:
        old = store.create("first", "drift", {"n": 2})
        old.run(3)
        child = old.fork("child")
        with pytest.raises(tw.ExistsError, match=r"store\.world\('first'\).*replace=True"):
            store.create("first")
        for wrong in {"namespace": "not one"}, {"params": {"typo": 1}}, {"backend": "csv"}:
            with pytest.raises(tw.InvalidError):
                store.create("first", "drift", replace=True, **wrong)
        with pytest.raises(tw.ExistsError):
            old.fork("first", replace=True)
        assert store.world("first") is old
        child = old.fork("child", tick=1, replace=True)
        assert store.create("first", "drift", {"n": 5}, replace=True).entity_count == 5
        assert (child.past(0).entity_count, child.tick, len(store.worlds())) == (2, 2, 2)


def test_hooks_and_observers_are_replaced_only_on_request():
    world, heard = tw.World(), []

    def run_cell(name, word, replace=False):
        names = {"__name__": "__main__", "heard": heard}
        exec(f"def {name}(world, number): heard.append({word!r})", names)
        world.add_hook("post_tick", names[name], replace=replace)
        world.add_observer("spawn", names[name], replace=replace)
        heard.clear()
        world.spawn()
        world.step()
        return "".join(heard)

    assert run_cell("first", "a") == "a" * 2
    assert run_cell("second", "b", replace=True) == "ab" * 2
    assert run_cell("first", "c") == "abc" * 2
    assert run_cell("first", "d", replace=True) == "db" * 2
    with pytest.raises(tw.InvalidError, match="with def"):
        world.add_hook("post_tick", lambda world, tick: None, replace=True)


LAST_CELL = """
class Mine(Exception): pass
hook = lambda world, tick: print("twice")
fork = world.fork()
fork.add_hook("post_tick", hook)
import warnings
with warnings.catch_warnings(record=True) as caught:
    fork.add_hook("post_tick", hook)
print("replace=True" in str(caught[0].message))
fork.step()
def broken(params, seed): raise Mine(seed)
try:
    tw.sweep(broken, seeds=[4], steps=1, workers=2)
except Mine as error:
    print("caught", error)
print(len(deaths) == 200 + 10 * world.tick - world.count(Plant) > 0, world.tick)
alone = tw.sweep(meadow, {"rain": 2.0}, seeds=[4], steps=20, workers=1)
print(alone["hash"][-1] == table["hash"][-1], len(table))
"""


@pytest.mark.slow
def test_the_example_notebook_runs_each_cell_twice(tmp_path, monkeypatch):
    for name in "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR":
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("PYTHONPATH", ENV["PYTHONPATH"])
    notebook = nbformat.read(ROOT / "examples/python/meadow.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    sources = [cell.source for cell in code for _ in range(2)]
    notebook.cells = [nbformat.v4.new_code_cell(source) for source in [*sources, LAST_CELL]]
    over_ipc = Config({"KernelManager": {"transport": "ipc", "ip": "kernel"}})
    monkeypatch.chdir(tmp_path)
    nbclient.NotebookClient(notebook, config=over_ipc, timeout=int(PATIENCE)).execute()

    outputs = [output for cell in notebook.cells for output in cell.outputs]
    printed = "".join(output.get("text", "") for output in outputs)
    assert printed == "The history replays: True\n" * 2 + (
        "True\ntwice\ntwice\ncaught 4\nTrue 46\nTrue 300\n"
    )
    kinds = [kind for output in outputs for kind in output.get("data", ())]
    assert (kinds.count("image/png"), kinds.count("text/html")) == (6, 8)
