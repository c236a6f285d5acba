"""Nested structs, enums and character arrays: in model files, expressions, tables and Python."""

import dataclasses
import enum
import json
from typing import Annotated

import duckdb
import lance
import numpy as np
import pytest
from package import tw

POINT = {"fields": {"x": "f32", "y": {"type": "f32", "default": 2}}}
TEAM = {"type": "u8", "labels": ["red", "green", "blue"]}
SHIP = {
    "pose": {"fields": {"at": POINT, "moving": "bool"}},
    "route": POINT | {"length": 3},
    "next": "i32",
    "team": TEAM | {"default": "green"},
    "mood": {"labels": {"calm": -1, "none": 5}, "default": "calm"},
    "name": {"type": "char[8]", "default": "Argo"},
}
FLEET = {
    "name": "fleet",
    "params": {"winner": TEAM | {"default": "blue"}, "flag": {"type": "char[4]", "default": "abc"}},
    "components": {"Ship": SHIP},
    "spawn": [
        {
            "count": 4,
            "with": ["Ship"],
            "do": [
                "ship.next = index",
                "ship.route[index].x = 10 + index",
                'ship.team = if index < 3 then "red" else "blue"',
                'if index == 1 { ship.name = "Nave" }',
            ],
        }
    ],
    "processors": [{"name": "sail", "do": ["ship.pose.at.x += ship.route[ship.next].x"]}],
}


def fleet(**changes):
    return tw.World(FLEET | changes)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("sum(ship.pose.at.x)", 33),  # the last ship's index is out of range, and reads zero
        ("sum(ship__pose__at__y)", 8),
        ("sum(ship.route[1].x)", 11),
        ("max(len(ship.route))", 3),
        ('count(ship.team == "red")', 3),
        ('count("RED" != ship.team)', 1),
        ('count(ship.team in ("green", "blue"))', 1),
        ('count(ship.team >= "green")', 1),
        ("count(ship.team == winner)", 1),
        ("sum(ship.mood)", -4),
        ('count(ship.name == "Argo")', 3),
        ('count(contains(ship.name, "av"))', 1),
        ("sum(len(ship.name)) + len(flag)", 19),
        ("max(count(Ship by ship.name))", 3),
    ],
)
def test_expressions(text, value):
    world = fleet()
    world.step()
    assert world.evaluate(text) == value


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ('ship.team = "gren"', 'team has no label "gren".*green'),
        ('ship.next = int(ship.team == "rde")', 'has no label "rde"'),
        ("ship.team = ship.mood", "different labels"),
        ("ship.team = ship.name", "one of its labels"),
        ('ship.name = "Argonaut"', "at most 7 bytes"),
        ("ship.name[0] = 1", "expected text|only arrays"),
        ("ship.next = ship.pose", "pose is a struct"),
        ("ship.pose.at = 1", "pose.at is a struct"),
        ("ship.pose.at.z = 1", 'pose.at has no field "z"'),
        ("ship.route[3].x = 1", "numbered 0 to 2"),
        ("ship.route.x = 1", r"route\[0\]"),
    ],
)
def test_mistakes_in_rules_do_not_compile(statement, words):
    with pytest.raises(tw.InvalidError, match=words):
        fleet(processors=[{"name": "p", "do": [statement]}])


@pytest.mark.parametrize("order", [{}, {"order": "entity_id"}])
def test_rules_write_them_at_once_and_in_turns(order):
    rule = [
        "let before = ship.name",
        "let team = ship.team",
        'ship.name = "Hulk"',
        "ship.route[ship.next].y = len(before) + 1",
        'if team == "blue" {',
        '  spawn Ship(name = before, team = "green", pose.at.x = 7, route[2].y = 8)',
        "}",
    ]
    world = fleet(processors=[{"name": "p", "where": "tick == 0", "do": ["\n".join(rule)]} | order])
    world.run(2)
    assert [p["y"] for p in world.get(2, "Ship")["route"]] == [2, 5, 2]
    assert world.evaluate('count(ship.name == "Hulk")') == 4
    made = world.get(5, "Ship")
    assert (made["name"], made["team"], made["pose"]["at"]["x"]) == ("Argo", "green", 7)
    assert made["route"][2] == {"x": 0, "y": 8}


@pytest.mark.parametrize("order", [{}, {"order": "entity_id"}])
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('count(ship.team == "red" and self.ship.team == "red" within 5)', [2, 2, 2, 0]),
        ("count(ship.name == self.ship.name within 5)", [2, 0, 2, 2]),
        ("int(sum(ship.route[ship.next].x within 5))", [23, 22, 21, 33]),
        ("int(sum(self.ship.route[ship.next - 1].x within 5))", [10, 11, 12, 0]),
    ],
)
def test_neighbours(order, value, expected):
    space = {"x": "ship.pose.at.x", "y": "ship.pose.at.y"}
    world = fleet(space=space, processors=[{"name": "p", "do": [f"ship.mood = {value}"]} | order])
    world.step()
    assert world.read("Ship").mood.tolist() == expected


def test_turns_see_each_write_and_a_text_outlives_its_row():
    rename = ['ship.name = "Z"', 'ship.next = count(ship.name == "Z")']
    inherit = ["let name = entity(2).ship.name", "despawn entity(2)", "entity(1).ship.name = name"]
    world = fleet(processors=[{"name": "p", "order": "entity_id", "do": rename}])
    world.step()
    assert world.read("Ship").next.tolist() == [1, 2, 3, 4]
    world = fleet(processors=[{"name": "p", "order": "once", "do": inherit}])
    world.step()
    assert world.get(1, "Ship")["name"] == "Nave"


def test_a_text_that_does_not_fit_fails_the_tick():
    world = fleet(
        components={"Ship": SHIP | {"long": {"type": "text", "default": "Argonauts"}}},
        processors=[{"name": "p", "do": ["ship.name = ship.long"]}],
    )
    with pytest.raises(tw.InvalidError, match="holds 7 bytes"):
        world.step()


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("char", r"as char\[16\]"),
        ({"type": "f32", "labels": ["a"]}, "only a single integer"),
        ({"labels": [True]}, "put it in quotes"),
        ({"type": "u8", "labels": {"a": 256}}, "out of range"),
        (TEAM | {"default": "bleu"}, "blue"),
        ({"fields": {}}, "needs a field"),
        (POINT | {"length": 200}, "at most 256 fields"),
        ({"fields": {"x": "f33"}}, r"components\.C\.f\.x"),
    ],
)
def test_mistakes_in_declarations(field, words):
    with pytest.raises(tw.Error, match=words):
        tw.World({"name": "m", "components": {"C": {"f": field}}})


# Bytes that are not UTF-8, which a C program may leave in an array, show as private characters.
ODD = "a\uefe9\uef80é"


@pytest.mark.parametrize("backend", ["lance", "iceberg"])
def test_stored_exported_and_imported(tickwood, backend):
    tickwood(
        "world", "create", "w", "--model", tickwood.write("m.json", FLEET), "--backend", backend
    )
    change = {"name": ODD, "team": 7, "mood": "none", "pose": {"at": {"y": 5}}, "route.1.y": 6}
    payload = {"entity_id": 1, "components": [{"Ship": change}]}
    tickwood("submit", "w", "update", json.dumps(payload))
    tickwood("run", "w", "--steps", 3)
    tickwood("verify")

    first, *_, last = tickwood.rows("query", "w", "--tick", 1)
    assert (first["ship__name"], last["ship__name"]) == (ODD, "Argo")
    assert (str(first["ship__team"]), last["ship__team"]) == ("7", "blue")
    assert (first["ship__pose__at__y"], first["ship__route__1__y"]) == (5, 6)

    tickwood("flush")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        for path in tickwood.data.rglob("*.lance"):
            if (path / "_versions").is_dir():
                database.register(str(path), lance.dataset(path))
        database.execute(tickwood("sql-views"))
        found = database.sql(
            "SELECT ship__name, ship__team, ship__pose__at__x FROM ship"
            " WHERE tick = 1 ORDER BY entity_id"
        ).fetchall()
    assert found == [(ODD, "7", 20), ("Nave", "red", 22), ("Argo", "red", 24), ("Argo", "blue", 0)]

    model = tickwood.json("world", "model", "w")
    assert model["components"]["Ship"]["team"]["labels"] == {"red": 0, "green": 1, "blue": 2}
    assert tw.World(model).hash == fleet(metrics={}, view={}).hash

    live = fleet()
    live.set(1, {"Ship": change})
    live.run(3)
    for form in ("csv", "parquet"):
        path = tickwood.folder / f"ships.{form}"
        tickwood("export", "w", path, "--tick", 2)
        copy = fleet(spawn=[])
        copy.import_table(path)
        assert [copy.get(e, "Ship") for e in (1, 4)] == [live.get(e, "Ship") for e in (1, 4)]


def test_import_takes_labels_and_numbers(tmp_path):
    path = tmp_path / "ships.csv"
    path.write_text("team,mood,Ship.pose.at.x,name\n Blue ,none,1,Ark\n0,-1,2,\nNA,,3,x\n")
    world = fleet(spawn=[])
    world.import_table(path)
    ships = [world.get(entity, "Ship") for entity in (1, 2, 3)]
    assert [(s["team"], s["mood"], s["name"]) for s in ships] == [
        ("blue", "none", "Ark"),
        ("red", "calm", "Argo"),
        ("green", "calm", "x"),
    ]
    for cells, words in [("bleu,a", "blue"), ("256,a", "fits u8"), ("red,Argonaut", "7 bytes")]:
        path.write_text(f"team,name\n{cells}\n")
        with pytest.raises(tw.InvalidError, match=words):
            world.import_table(path)


class Team(enum.Enum):
    RED = "r"
    BLUE = "b"


class Rights(enum.Flag):
    READ = 1
    WRITE = 2


@dataclasses.dataclass
class Vec2:
    x: tw.f32 = 0.0
    y: tw.f32 = 1.0


class Unit(tw.Component):
    at: Vec2
    team: Team = Team.BLUE
    path: tuple[Vec2, Vec2] = (Vec2(1, 2), Vec2(3, 4))
    allies: tuple[Team, Team] = (Team.RED, Team.BLUE)
    rights: Annotated[Rights, "u8"] = Rights.READ | Rights.WRITE
    name: Annotated[str, "char[6]"] = "anon"


def test_python_classes():
    world = tw.World()
    unit = Unit(Vec2(5, 6), Team.RED, name="Ada")
    given, plain = world.spawn(unit), world.spawn(Unit)
    assert (world.get(given, Unit), world.get(plain, Unit)) == (unit, Unit(Vec2()))
    world.set(plain, {"Unit": {"at": {"x": 9}, "allies": ["blue", Team.BLUE]}})
    assert world.get(plain, Unit) == Unit(Vec2(9), allies=(Team.BLUE, Team.BLUE))
    for wrong, words in [
        ({"team": "rde"}, "RED"),
        ({"path": [{}]}, "2 items"),
        ({"at": 1}, "dict"),
    ]:
        with pytest.raises(tw.InvalidError, match=words):
            world.set(plain, {"Unit": wrong})

    def convert(unit: tw.Write[Unit]):
        assert (unit.team == "red").tolist() == (unit.team == Team.RED).tolist() == [True, False]
        unit.at.x += unit.path[1].y
        unit.team[unit.name == "Ada"] = Team.BLUE
        unit.allies[0] = np.array(["blue", "red"])
        unit.name = "same"

    world.add_processor(convert)
    world.step()
    assert world.get(given, Unit) == Unit(Vec2(9, 6), allies=(Team.BLUE, Team.BLUE), name="same")


def test_python_classes_over_rest(server):
    remote = tw.Client(server.url, server.token).create("empty")
    remote.define(Unit)
    remote.step()
    unit = Unit(Vec2(5, 6), Team.RED, name="Ada")
    remote.spawn(unit)
    remote.step()
    assert remote.get(1, Unit) == unit
