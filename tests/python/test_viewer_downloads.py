"""The files that the viewer saves, checked against the command line's."""

import pytest
from playwright.sync_api import expect
from viewing import BALLS

pytest_plugins = ["viewing"]
pytestmark = [pytest.mark.optimised, pytest.mark.slow]

FORMULA = '=HYPERLINK("x";"y"),\n'


def test_charts_are_saved_at_every_tick_of_both_worlds(viewer, server, tickwood):
    metrics = {"furthest": "max(position.x)", "world": "mean(position.x where position.x > 1)"}
    body = {"name": "slow", "model": BALLS | {"metrics": metrics}, "params": {"speed": 0.1}}
    server.json("POST", "/worlds", body)
    server.json("POST", "/worlds/slow/run", {"num_steps": 1100})  # more than a chart samples
    server.json("POST", "/worlds/slow/fork", {"name": "fast", "tick": 4, "params": {"speed": 1e20}})
    label = {"entity_id": 1, "components": [{"type": "Label", "text": FORMULA}]}
    server.json("POST", "/worlds/fast/commands", {"type": "add_component", "payload": label})
    server.json("POST", "/worlds/fast/run", {"num_steps": 3})
    viewer.open("world=slow&compare=fast&tick=6&entity=1&chart=-max(position.x)")

    name, saved = viewer.download_rows("Metrics")
    assert name == "slow-fast-metrics.csv"
    assert saved == [
        {"world_": world} | row | {"'-max(position.x)": -row["furthest"]}
        for world in ("slow", "fast")
        for row in tickwood.rows("metrics", world)
    ]
    assert len(saved) == 1100 + 8
    assert saved[0]["world"] is None

    name, saved = viewer.download_rows("Entity")
    assert name == "slow-fast-entity-1.csv"
    assert [(row["world"], row["tick"], row["position__x"]) for row in saved] == [
        (world, row["tick"], row["position__x"])
        for world in ("slow", "fast")
        for row in tickwood.rows("trace", world, 1)
    ]
    assert [row["label__text"] for row in saved[-4:]] == [None] + [f"'{FORMULA}"] * 3


def test_the_table_and_a_pack_are_saved_and_a_pack_opened(viewer, server, tickwood, tmp_path):
    server.json("POST", "/worlds", {"name": "many", "model": BALLS, "params": {"n": 200}})
    server.json("POST", "/worlds/many/run", {"num_steps": 5})
    server.json("POST", "/worlds/many/import", b"position.y,label.text\n5000,@SUM(A1)\n")
    viewer.open("world=many&tick=2&where=position.y+>=+700")
    name, content = viewer.download("Table as CSV")
    tickwood("export", "many", "wanted.csv", "--tick", 2, "--where", "position.y >= 700")
    assert (name, content) == ("many-tick-2.csv", (tmp_path / "wanted.csv").read_bytes())
    assert content.count(b"\n") == 1 + 130

    viewer.press("Live")  # which has the imported row too
    _, saved = viewer.download_rows("Table")
    assert (len(saved), saved[-1]["label__text"]) == (131, "'@SUM(A1)")

    name, content = viewer.download("Run as pack")
    assert name == "many.twpack"
    for file, said in ((content[:-9], "pack"), (content, "Added many-2, up to tick 4.")):
        viewer.page.set_input_files("#pack-file", tickwood.write(name, file))
        viewer.says(".toast.error" if file != content else ".toast", said)
    viewer.says("#world-name", "many-2")
    assert tickwood.json("diff", "many", "many-2")["same"]

    server.json("POST", "/worlds", {"name": "brief", "model": BALLS, "history": "none"})
    viewer.open("world=brief&where=position.z")
    viewer.says("#world-name", "brief")
    viewer.press("Download")
    expect(viewer.page.get_by_role("button", name="Run as pack")).to_be_disabled()
    viewer.press("Table as CSV")
    viewer.says("#downloads-error", "position.z")
