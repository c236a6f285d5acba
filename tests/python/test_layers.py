"""Layers beside NumPy, matrix files from real tools, and where those files are read."""

import shutil
from pathlib import Path

import mesa
import numpy as np
import pandas as pd
import pytest
from tickwood import Client, InvalidError, NotFoundError, World

VALLEY = """\
grid: {width: 4, height: 3, wrap: true}
layers:
  hills: {type: f64, file: maps/hills.txt}
processors:
  - {name: wear, do: hills = mean(hills within 1)}
metrics: {top: max(hills)}
"""
HILLS = np.arange(12).reshape(3, 4) ** 2 / 8


def layer(world, name, height):
    return world.read(name).value.reshape(height, -1)


def valley_in(folder, model=VALLEY):
    (folder / "maps").mkdir(parents=True)
    np.savetxt(folder / "maps/hills.txt", HILLS)
    (folder / "valley.yaml").write_text(model)
    return folder / "valley.yaml"


def test_diffusion_has_numpys_bits():
    world = World("diffusion", {"width": 97, "height": 53, "hot_spots": 0.05}, threads=2)
    heat = layer(world, "heat", 53)
    for _ in range(20):
        above, left, right, below = (
            np.roll(heat, *way) for way in ((1, 0), (1, 1), (-1, 1), (-1, 0))
        )
        heat = heat + 0.2 * (above + left + right + below - 4 * heat)
    world.run(20)
    np.testing.assert_array_equal(layer(world, "heat", 53), heat)
    assert world.measure() == pytest.approx({"total": heat.sum(), "hottest": heat.max()}, rel=1e-13)


def test_a_fire_burns_as_in_numpy():
    world = World("forestfire", {"width": 97, "height": 53}, history=30)
    trees = layer(world, "tree", 53)
    world.run(30)
    for tick in range(30):
        fire = np.pad(trees == 2, 1)
        is_near = fire[:-2, 1:-1] | fire[2:, 1:-1] | fire[1:-1, :-2] | fire[1:-1, 2:]
        trees = np.where(trees == 2, 3, np.where((trees == 1) & is_near, 2, trees))
        np.testing.assert_array_equal(layer(world.past(tick), "tree", 53), trees)
    assert list(world.measure().values()) == [(trees == state).sum() for state in (1, 2, 3)]
    assert (trees == 3).sum() > 300


@pytest.mark.parametrize(
    "save",
    [
        lambda path: np.savetxt(path, HILLS, delimiter=",", header="heights, in m", fmt="%g"),
        lambda path: np.savetxt(path, HILLS, delimiter="\t", newline="\r\n", encoding="utf-16"),
        lambda path: pd.DataFrame(HILLS).to_csv(path, encoding="utf-8-sig"),
        lambda path: pd.DataFrame(HILLS, columns=list("abcé")).to_csv(
            path, sep=";", decimal=",", index=False, encoding="cp1252"
        ),
    ],
)
def test_a_matrix_as_tools_save_it(tmp_path, save):
    model = valley_in(tmp_path)
    save(tmp_path / "maps/hills.txt")
    np.testing.assert_array_equal(layer(World(model), "hills", 3), HILLS)


def test_mesas_sugar_map_loads():
    path = Path(mesa.__file__).parent / "examples/advanced/sugarscape_g1mt/sugar-map.txt"
    layers = {"sugar": {"type": "u8", "file": str(path)}}
    world = World({"grid": {"width": 50, "height": 50}, "layers": layers})
    np.testing.assert_array_equal(layer(world, "sugar", 50), np.genfromtxt(path))


def test_a_bad_file_is_named_with_its_line(tmp_path):
    model = valley_in(tmp_path)
    hills = tmp_path / "maps/hills.txt"
    hills.write_text("1 2 3 4\n5 six 7 8\n1 2 3 4\n")
    with pytest.raises(InvalidError, match=r"line 3: .*hills.txt: line 2, column 2"):
        World(model)
    with hills.open("wb") as file:
        np.save(file, HILLS)
    with pytest.raises(InvalidError, match="is not a text file"):
        World(model)
    hills.unlink()
    with pytest.raises(NotFoundError, match=r"line 3: .*cannot read .*maps/hills.txt"):
        World(model)


def test_a_stored_world_needs_its_file_no_more(tickwood):
    model = valley_in(tickwood.folder / "study")
    tickwood("world", "create", "valley", "--model", model)
    shutil.rmtree(model.parent)
    cells = tickwood.rows("query", "valley", "--where", "hills > 10")
    assert [(row["cell__x"], row["cell__y"], row["hills__value"]) for row in cells] == [
        (x, 2, HILLS[2, x]) for x in (1, 2, 3)
    ]
    tickwood.write("again.json", tickwood("world", "model", "valley"))
    tickwood("world", "create", "again", "--model", "again.json")
    for name in ("valley", "again"):
        tickwood("run", name, "--steps", "4")
    tickwood("replay", "valley")
    assert tickwood.rows("metrics", "valley") == tickwood.rows("metrics", "again")
    assert tickwood.rows("query", "valley") == tickwood.rows("query", "again")


def test_a_server_reads_no_file(tickwood):
    model = valley_in(tickwood.folder)
    with tickwood.serve() as server:
        for path in ("maps/hills.txt", str(tickwood.folder / "maps/hills.txt")):
            layers = {"hills": {"type": "f64", "file": path}}
            body = {"name": "w", "model": {"grid": {"width": 4, "height": 3}, "layers": layers}}
            reply = server.request("POST", "/worlds", body)
            assert reply.status == 400
            assert b"is not among the model's" in reply.body
        Client(server.url, server.token).create("valley", model)
        assert tickwood.rows("query", "valley")[-1]["hills__value"] == HILLS.max()
