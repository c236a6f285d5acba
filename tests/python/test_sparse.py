"""Declaring a component sparse changes no value, whichever way a user reads or writes it."""

import csv
import json
import pickle

import lance
import numpy as np
import pyarrow.parquet as pq
import pytest
from package import Position, tw
from pyiceberg.table import StaticTable
from scene import duckdb_with

SPARSE = ["Stunned", "Marked", "Note"]
TICKS = 8

# Draws belong to an entity, and sums are of integers, so nothing here depends on a query's order.
MODEL = {
    "components": {
        "Position": {"x": "f64", "y": "f64"},
        "Unit": {"team": "i32", "rival": "entity", "score": "i64"},
        "Heavy": {},
        "Stunned": {"left": {"type": "i32", "default": 3}, "by": "entity"},
        "Marked": {},
        "Note": {"text": {"type": "text", "default": "hit"}, "marks": "i16[2]"},
    },
    "space": {"x": "position.x", "y": "position.y"},
    "spawn": [
        {"count": 5, "with": ["Position", "Unit", "Marked"], "do": "position.x = index"},
        {"count": 300, "do": ["position.x = index % 20", "unit.team = index % 3"]},
        {"count": 40, "do": ["position.y = index", "unit.team = 1", "stunned.left = 1 + index"]},
        {"count": 9, "with": ["Position", "Unit", "Marked"], "do": "position.y = -index"},
        {"count": 30, "with": ["Heavy", "Marked"], "do": "unit.score = index"},
        {"count": 2, "do": "note.marks[1] = index + 1"},
    ],
    "processors": [
        {"name": "aim", "do": "unit.rival = argmax(unit.score where Stunned by unit.team)"},
        {"name": "walk", "without": "Stunned", "do": "position.x += random(0, 1)"},
        {
            "name": "stun",
            "where": "Unit and not Stunned and random(0, 1) < 0.2",
            "do": ["add Stunned(left = 2 + unit.team, by = unit.rival)", "add Note"],
        },
        {
            "name": "recover",
            "do": [
                "stunned.left -= 1",
                "if Heavy or Marked { stunned.left -= 1 }",
                "if stunned.left <= 0 { remove Stunned; add Marked }",
            ],
        },
        {
            "name": "score",
            "do": [
                "if Stunned or Marked { unit.score += 1 + unit.rival.stunned.left }",
                "if unit.rival.Marked { unit.score += 10 }",
            ],
        },
        {"name": "crowd", "with": "Position", "do": "unit.score += count(Stunned within 2)"},
        {"name": "fade", "with": "Marked", "where": "random(0, 1) < 0.3", "do": "remove Marked"},
        {"name": "fall", "with": ["Marked", "Note"], "where": "chance(0.2)", "do": "despawn"},
    ],
    "metrics": {
        "stunned": "count(Stunned)",
        "left": "sum(stunned.left where not Marked)",
        "either": "count(Marked or Heavy)",
    },
}


def create_twins(tickwood, *options):
    for name, model in (("plain", MODEL), ("sparse", MODEL | {"sparse": SPARSE})):
        path = tickwood.write(f"{name}.json", model)
        tickwood("world", "create", name, "--model", path, "--namespace", name, *options)
        tickwood("run", name, "--steps", TICKS)


def same(read):
    """What `read` gives for both worlds."""
    plain, sparse = read("plain"), read("sparse")
    assert sparse == plain
    assert plain
    return plain


def test_the_command_line_reads_the_same(tickwood):
    create_twins(tickwood)
    for reading in [
        "query",
        "query --tick 3 --with Position,Stunned",
        "query --without Marked --any Stunned,Heavy",
        "query --columns stunned__left,marked,position__x --where Note",
        "trace 330",
        "metrics",
    ]:
        command, *options = reading.split()
        same(lambda world, c=command, o=options: tickwood.rows(c, world, *o))

    def exported(world):
        tickwood("export", world, f"{world}.parquet", "--with", "Position", "--from", 2)
        tickwood("export", world, f"{world}.csv", "--from", TICKS - 1)
        table = pq.read_table(tickwood.folder / f"{world}.parquet")
        return table.to_pylist(), (tickwood.folder / f"{world}.csv").read_text()

    rows, _ = same(exported)
    assert {row["stunned__left"] is None for row in rows} == {True, False}
    assert {row["marked"] for row in rows} == {True, False}

    def imported(world):
        tickwood("import", world, f"{world}.csv")
        tickwood("step", world)
        return len(tickwood.rows("query", world, "--with", "Stunned", "--without", "Marked"))

    with (tickwood.folder / "sparse.csv").open() as file:
        assert any(row["stunned__left"] for row in csv.DictReader(file))
    same(imported)
    tickwood("replay", "sparse")
    tickwood("verify")


@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_other_tools_read_the_same(tickwood, backend):
    create_twins(tickwood, "--backend", backend)
    tickwood("world", "fork", "sparse", "--name", "again", "--tick", 3)
    tickwood("run", "again", "--steps", TICKS - 4)
    connection = duckdb_with(tickwood.data, tickwood("sql-views"))

    def joined(world):
        return connection.execute(
            """SELECT tick, entity_id, position__x, stunned__left, marked.world IS NULL
               FROM position JOIN stunned USING (world, tick, entity_id)
               LEFT JOIN marked USING (world, tick, entity_id) WHERE world = ? ORDER BY ALL""",
            [world],
        ).fetchall()

    assert same(joined) == joined("again")

    paths = sorted((tickwood.data / "sparse").glob("sparse_s*"))
    assert len(paths) == len(SPARSE)
    assert len(list((tickwood.data / "sparse").glob("a_*"))) == 3
    tables = [
        lance.dataset(path).to_table()
        if backend == "lance"
        else StaticTable.from_metadata(str(path)).scan().to_arrow()
        for path in paths
    ]
    [stunned] = [table.to_pylist() for table in tables if "stunned__left" in table.column_names]

    def members(tick, is_active):
        chosen = (row for row in stunned if row["tick"] == tick and row["is_active"] == is_active)
        return {row["entity_id"] for row in chosen}

    assert members(2, False) == members(1, True) - members(2, True) != set()


def test_the_routes_and_commands_give_the_same(tickwood):
    create_twins(tickwood)
    with tickwood.serve() as server:

        def reply(world, path):
            found = server.json("GET", f"/worlds/{world}/{path}")
            return {key: found[key] for key in found.keys() - {"world_id", "hash", "next"}}

        for path in ["state", "entities/330", "count?types=Stunned", "components?types=Heavy"]:
            same(lambda world, path=path: reply(world, path))

        def drawn(world):
            path = f"/worlds/{world}/columns?columns=stunned__left,marked&types=Unit"
            body = server.request("GET", path).body
            start = 4 + int.from_bytes(body[:4], "little")
            head = json.loads(body[4:start])
            kinds = {"f32": "<f4", "f64": "<f8"}
            arrays = [
                np.frombuffer(body, kinds[c["type"]], head["count"], start + c["offset"])
                for c in head["columns"]
            ]
            return sorted(np.nan_to_num(np.stack(arrays, 1), nan=-99).tolist())

        same(drawn)

        def commanded(world):
            wet = {"name": "Wet", "fields": {"litres": "f64"}, "sparse": world == "sparse"}
            commands = [
                ("define_component", wet),
                ("add_component", {"entity_id": 385, "components": [{"Wet": {}}, {"Heavy": {}}]}),
                ("update", {"entity_id": 385, "components": [{"Wet": {"litres": 2}}]}),
                ("remove_component", {"entity_id": 385, "component_types": ["Note"]}),
            ]
            for kind, payload in commands:
                tickwood("submit", world, kind, json.dumps(payload))
            tickwood("step", world)
            return reply(world, "entities/385")["components"]

        assert same(commanded) == {"Heavy": {}, "Wet": {"litres": 2}}
        written = server.json("GET", "/worlds/sparse/model")
        assert written.pop("sparse") == ["Marked", "Note", "Stunned", "Wet"]
        assert written == server.json("GET", "/worlds/plain/model")


def test_a_wrong_list_of_sparse_components_is_refused(tickwood):
    for sparse, words in [
        (["Marked", "Stuned"], 'sparse[1]: there is no component "Stuned"; did you mean "Stunned"'),
        ({"Marked": True}, "sparse: expected a component's name, not an object"),
    ]:
        path = tickwood.write("wrong.json", MODEL | {"sparse": sparse})
        assert words in tickwood.fails("world", "create", "w", "--model", path)


def play(sparse):
    """A session with the package, and all that it saw."""

    class Burning(tw.Component, sparse=sparse):
        heat: tw.f32 = 2.0
        cause: str = "spark"

    class Wet(tw.Component, sparse=sparse):
        pass

    calls = []

    def burn(fire: tw.Write[Burning], p: tw.Write[Position]):
        calls.append(len(p))
        p.y += fire.heat
        fire.heat *= 0.5

    world = tw.World(history=4)
    ids = world.spawn_many({"position__x": np.arange(5000.0)}, Position)
    for entity in np.random.default_rng(1).permutation(ids)[:3000].tolist():
        world.add(entity, Burning(heat=entity), *[Wet] * (entity % 10 == 0))
    world.spawn_many({"burning__heat": [7.0, 8.0]}, Burning, Wet)
    world.add_processor(burn, without=Wet, chunked=True)
    world.add_processor("if burning.heat < 100 { remove Burning }", name="cool")
    world.run(2)
    burning = np.sort(world.entities(Burning, without=Wet))
    world.write(burning[:2], {"burning__heat": [500.0, 600.0], "burning__cause": ["a", "b"]})
    world.remove(int(burning[2]), Burning)
    fork = world.fork()
    fork.step()
    view = world.read(Burning)
    assert max(calls) <= 2048
    assert len(calls) <= 6
    return (
        fork.query().rows(),
        world.query(Burning, ticks=range(2)).rows(),
        sorted(zip(world.entities(Burning).tolist(), view.heat.tolist(), view.cause, strict=True)),
        world.read(Burning, burning[:2]).heat.tolist(),
        world.count(Position, any_of=[Burning, Wet], where="position.x > 10"),
    )


def test_the_package_gives_the_same():
    assert play(sparse=True) == play(sparse=False)


def test_a_class_must_agree_with_the_world_and_a_pickle_keeps_the_storage():
    class Wet(tw.Component, sparse=True):
        pass

    world = tw.World()
    entity = world.spawn(Wet)
    copy = pickle.loads(pickle.dumps(world))
    assert copy.has(entity, Wet)
    assert copy.hash == world.hash
    with pytest.raises(tw.MismatchError, match="Wet has another storage"):
        copy.has(entity, type("Wet", (tw.Component,), {}))
