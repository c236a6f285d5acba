"""Metrics, traces and views over a stored history, which read as little of it as they can."""

import json

import pytest
from package import tw
from scene import duckdb_with

pytestmark = pytest.mark.optimised

# Some of these read fields that they do not name: coordinates, cells, layers and links.
QUESTIONS = {
    "boltzmann": [
        "sum(count(Wallet within 1) * wallet.coins)",
        "count(Wallet at cell_at(2, 3))",
        "sum(here.x * wallet.coins)",
    ],
    "diffusion": ["sum(heat * cell.x)", "sum(sum(heat within 1) * heat)", "cell_at(50, 40).heat"],
    "epstein": [],
    "flocking": ["sum(count(Heading within 10) * heading.x)"],
    "forestfire": [],
    "predators": [],
    "segregation": [],
    "sugarscape": ["sum(sugar * spice)"],
    "virus": [],
    "wolfsheep": [],
}


@pytest.mark.parametrize("model", QUESTIONS)
def test_stored_metrics_are_those_of_whole_ticks(server, model):
    for history in ("durable", "memory"):
        server.json("POST", "/worlds", {"name": history, "model": model, "history": history})
        server.json("POST", f"/worlds/{history}/run", {"num_steps": 4})
    server.json("POST", "/flush")
    client = tw.Client(server.url, server.token)
    own = server.json("GET", "/worlds/memory/metrics")["columns"][1:]
    for question in own + QUESTIONS[model]:
        stored, whole = (
            client.request("GET", f"/worlds/{name}/metrics", expr=question)["rows"]
            for name in ("durable", "memory")
        )
        assert stored == whole


def test_long_series_print_alike_in_every_format(cli):
    cli("world", "create", "w", "--model", "drift", "--set", "n=2", "--record-every", 500)
    cli("run", "w", "--steps", 15000)
    rows = cli.rows("trace", "w", 1)
    assert [row["tick"] for row in rows] == list(range(15000))
    assert cli.json("trace", "w", 1)["rows"] == rows
    lines = cli("trace", "w", 1, "--format", "csv").splitlines()
    assert dict(zip(lines[0].split(","), json.loads(f"[{lines[-1]}]"), strict=True)) == rows[-1]
    largest = cli.rows("metrics", "w", "--expr", "max(position.x where entity_id == 1)")
    assert [list(row.values())[1] for row in largest] == [row["position__x"] for row in rows]


def test_ranges_pass_over_dropped_ticks(cli):
    cli("world", "create", "w", "--model", "drift", "--set", "n=2")
    cli("run", "w", "--steps", 32)
    cli("world", "thin", "w", "--keep-every", 10)
    for command in (("metrics", "w"), ("trace", "w", 1)):
        assert [row["tick"] for row in cli.rows(*command)] == [9, 19, 29, 31]
        assert [row["tick"] for row in cli.rows(*command, "--every", 15)] == [9, 19, 31]
        assert "was dropped" in cli.fails(*command, "--from", 10, "--to", 18)


def test_views_grow_with_the_worlds_and_follow_each_lineage(tmp_path):
    sizes, expected = [], {}
    with tw.Store(tmp_path) as store:
        worlds = [store.create("w0", "drift", {"n": 1}, backend="iceberg")]
        worlds[0].run(3)
        for i in range(1, 41):
            parent = worlds[-1 if i % 4 else -2]
            tick = parent.tick - (3 if i % 5 == 0 else 1)
            worlds.append(parent.fork(f"w{i}", tick=tick, params={"dt": i}))
            worlds[-1].run(0 if i == 40 else 2)
            if i % 20 == 0:
                sizes.append(len(store.sql_views()))
        for i, world in enumerate(worlds):
            if i % 3 == 2:
                store.remove(world.name)
            else:
                rows = world.query("Position", ticks=range(-1, world.tick)).rows()
                expected[world.name] = [(row["tick"], row["position__x"]) for row in rows]
        views = store.sql_views()
    assert sizes[1] < 2 * sizes[0]
    sql = "SELECT world, list((tick, position__x) ORDER BY tick) FROM position GROUP BY world"
    assert dict(duckdb_with(tmp_path, views).execute(sql).fetchall()) == expected
