"""Rules that run once, tie-breakers, whole arrays, metrics by name, and advice on mistakes."""

import re

import pytest
from package import tw

pytestmark = pytest.mark.optimised

PEOPLE = {"count": 12, "do": "p.id = index; p.score = index % 3; p.traits[1] = index % 4"}


def model(*processors, spawn=(PEOPLE,), **more):
    fields = {"id": "i64", "score": "f64", "traits": "i32[3]", "pair": "i32[2]", "best": "entity"}
    return {
        "components": {"P": fields, "Sick": {}},
        "resources": {"Log": {"n": "i64", "sum": "i64"}},
        "spawn": list(spawn),
        "processors": [{"name": f"rule{i}"} | rule for i, rule in enumerate(processors)],
    } | more


def after(steps, *processors, **parts):
    world = tw.World(model(*processors, **parts), seed=3)
    if steps:
        world.run(steps)
    return world


def once(text, **keys):
    return {"order": "once", "do": text, **keys}


def column(world, field):
    return [row[f"p__{field}"] for row in world.query("P").rows()]


@pytest.mark.parametrize("spawn", [[], [PEOPLE]])
def test_a_rule_runs_once_however_many_entities_there_are(spawn):
    rules = once("log.n += 1"), once("log.sum += tick", where="tick % 2 == 1")
    world = after(4, *rules, spawn=spawn)
    assert (world.evaluate("log.n"), world.evaluate("log.sum")) == (4, 1 + 3)
    again = tw.World(model(*rules, spawn=spawn), seed=3, threads=2)
    again.run(2)
    fork = again.fork()
    fork.run(2)
    assert fork.hash == world.hash


def test_what_runs_once_reads_and_writes_live():
    text = """
        for i in range(3) { spawn P(id = 100 + i, score = random()), Sick; log.sum += count(Sick) }
        for e in each(p.id < 6) { despawn e; log.n += 1 }
        for e in shuffled(Sick) { e.p.id += count(P) }
        add Sick to pick(p.id == 7)
        send "done"
    """
    world = after(1, once(text))
    assert (world.evaluate("log.n"), world.evaluate("log.sum")) == (6, 1 + 2 + 3)
    assert sorted(column(world, "id")) == [*range(6, 12), 109, 110, 111]
    assert world.evaluate("count(Sick) == 4 and distinct(p.score where p.id > 100) == 3")


def test_setting_up_once_makes_no_entity_and_may_write_cells():
    text = "log.n = 5; for c in cells() { c.heat = c.x }; random_cell().heat += 100"
    parts = {"grid": {"width": 3, "height": 2}, "layers": {"heat": "i32"}}
    world = after(2, once("cell_at(0, 0).heat += sum(heat)"), spawn=[once(text)], **parts)
    assert world.evaluate("count() == 0 and log.n == 5")
    assert world.evaluate("sum(heat)") == 106 * 4


def test_a_spawn_on_a_grid_is_seen_at_once():
    grid = {"x": "p.id", "y": "p.y", "width": 3, "height": 1, "capacity": 1}
    parts = {"components": {"P": {"id": "i32", "y": "i32"}}, "grid": grid}
    text = "let c = random_cell(); while c != none { spawn P(id = c.x); c = random_cell() }"
    assert sorted(column(after(0, spawn=[once(text)], **parts), "id")) == [0, 1, 2]


@pytest.mark.parametrize(
    ("keys", "total"),
    [
        ({"do": "log.n += 1", "with": "P"}, 12),
        ({"do": "log.n += 1", "without": "Sick"}, 12),
        ({"do": "log.n += 1", "where": "not Sick"}, 12),
        ({"do": "log.n += 1", "order": "-p.id"}, 12),
        ({"do": "log.n += self.p.id"}, 66),
        ({"do": "log.n += int(alive(self))"}, 12),
        ({"do": "log.n += 1; despawn"}, 12),
    ],
)
def test_turns_that_name_their_entities_write_resources(keys, total):
    assert after(1, {"order": "random"} | keys).evaluate("log.n") == total


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"order": "entity_id", "do": "log.n = count(p.id > 1)"}, 'give it "order: once"'),
        ({"order": "random", "where": "tick > 1", "do": "log.n = pick()"}, "order: once"),
        ({"do": "log.n += 1"}, "once, to run it once in a tick"),
        (once("log.n = self"), "no entity of its own"),
        (once("p.id = 1"), "no entity of its own"),
        (once("despawn"), "no entity of its own"),
        (once("log.n = pick(p.id > self.p.id)"), 'has no "self"'),
        (once("log.n = 1", **{"with": "P"}), 'takes no "with"'),
        ({"order": None, "do": "p.id = 1"}, '"order" is empty; write random'),
        ({"order": "Random", "do": "p.id = 1"}, 'unknown order "Random"; write random'),
        ({"order": "Once", "do": "log.n = 1"}, 'unknown order "Once"'),
        ({"do": "p.best = pick(p.id == p.id)"}, 'put "self." before one'),
        ({"do": "p.best = pick(abs(p.score - p.score) < 1)"}, "the same field"),
        ({"do": "for e in each(p.traits != p.traits) {}"}, "the same field"),
        ({"order": "random", "do": "if p.score != p.score then despawn"}, "or use is_nan()"),
        ({"do": "if p.traits == p.pair then despawn"}, "a field of as many"),
        ({"do": "if p.traits == 1 then despawn"}, "traits holds many values"),
        ({"do": "p.id = distinct(p.id else 1)"}, 'takes no "else"'),
        ({"do": "zebra = 1"}, "to make a local, write let zebra = ..."),
        ({"do": "let zebra = 1; zebr = 1"}, 'did you mean "zebra"? To make a local'),
        ({"do": "p.id = 1", "every": 2}, 'no key "every" here, only name, description, '),
    ],
)
def test_mistakes_in_processors_get_advice(rule, message):
    with pytest.raises(tw.InvalidError, match=re.escape(message)):
        after(0, rule)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"do": "log.n = 1"}, "order: once"),
        ({"each": "true", "do": "log.n = 1"}, 'name a component in "each"'),
        ({"order": "random", "do": "p.id = 1"}, "the order must be once"),
        ({"order": None, "do": "p.id = 1"}, '"order" is empty'),
        (once("log.n = 1", each="P"), 'takes no "each"'),
        (once("log.n = 1", count=2), 'no key "count"'),
    ],
)
def test_mistakes_in_spawn_lists_get_advice(item, message):
    with pytest.raises(tw.InvalidError, match=re.escape(message)):
        after(0, spawn=[item])


def test_a_plain_rule_may_compare_a_field_with_itself():
    world = after(1, {"do": "if p.score == p.score then p.id = count(p.id >= p.id)"})
    assert column(world, "id") == [12] * 12


@pytest.mark.parametrize(
    ("call", "chosen"),
    [
        ("argmax(p.score, p.id)", [11] * 12),
        ("argmin(p.score, -p.id)", [9] * 12),
        ("argmax(p.score, 0)", [2] * 12),
        ("argmax(0, p.id < 9, p.score, p.id == 8 ? nan : p.id)", [5] * 12),
        ("argmax(p.id > 3 ? nan : -inf, p.id)", [3] * 12),
        ("argmax(1, p.id where p.id < 10 by p.id % 2)", [8, 9] * 6),
        ("argmax(1, 1 where Sick else self)", list(range(12))),
        ("argmin(1, p.id within 1)", [1, *range(11)]),
    ],
)
def test_later_values_break_ties(call, chosen):
    space = {"x": "p.id", "y": "0"}
    rules = {"do": f"p.best = {call}"}, {"do": "p.pair[0] = p.best.p.id"}
    assert [pair[0] for pair in column(after(1, *rules, space=space), "pair")] == chosen


def test_a_random_tie_breaker_is_the_same_for_all_who_ask():
    world, winners = after(0, {"do": "p.best = argmax(p.score, random())"}), set()
    for _ in range(40):
        world.step()
        assert world.evaluate("distinct(p.best)") == 1
        winners.add(world.evaluate("max(p.best.p.id)"))
    assert winners == {2, 5, 8, 11}


def test_ties_are_broken_among_links():
    text = "link Tie(weight = p.id // 6) to argmin(p.id)"
    spawn = [PEOPLE, {"each": "p.id > 0", "do": text}]
    world = after(0, spawn=spawn, networks={"Tie": {"fields": {"weight": "f64"}}})
    assert world.evaluate("argmax(tie.weight, -tie.source.p.id).tie.source.p.id") == 6


@pytest.mark.parametrize("bounds", [(0, 10, 3), (9, 0, -4), (4, -2, -2), (0, 5, -1), (5, 0, 2)])
def test_a_range_has_a_step(bounds):
    world = after(1, once(f"for i in range{bounds} {{ log.n += 1; log.sum += i }}"))
    expected = range(*bounds)
    assert (world.evaluate("log.n"), world.evaluate("log.sum")) == (len(expected), sum(expected))


@pytest.mark.parametrize(
    ("value", "number"),
    [
        ("p.score", 3),
        ("p.traits", 4),
        ("p.id - 6", 12),
        ("1000000000000000000 + p.id", 12),
        ("p.id < 3", 2),
        ("p.id < 3 ? 'a' : 'b'", 2),
        ("p.id < 3 ? nan : (p.id - 6) * 0.0", 1),
        ("p.id where Sick", 0),
    ],
)
def test_distinct_values_are_counted(value, number):
    world = after(1, once(f"log.n = distinct({value})"))
    assert world.evaluate(f"distinct({value})") == world.evaluate("log.n") == number


def test_distinct_tells_keys_apart_by_any_one_bit():
    world = after(1, once("log.n = 0"))
    for bit in range(63):
        assert world.evaluate(f"distinct(p.id % 2 * {2**bit})") == 2


def test_distinct_follows_turns():
    rule = {"order": "entity_id", "do": "p.pair[0] = distinct(p.id); p.id = -1"}
    assert [pair[0] for pair in column(after(1, rule), "pair")] == [12, *range(12, 1, -1)]


@pytest.mark.parametrize("order", [{}, {"order": "random"}])
def test_whole_arrays_are_keys_and_compare(order):
    text = """
        p.pair[0] = sum(p.id by p.traits)
        p.pair[1] = count(p.traits == self.p.traits within 4)
        let first = entity(1)
        if p.traits != first.p.traits then p.score = -1
    """
    world = after(1, {"do": text} | order, space={"x": "p.id", "y": "0"})
    expected = [[12 + i % 4 * 3, 2 if 4 <= i < 8 else 1] for i in range(12)]
    assert [list(pair) for pair in column(world, "pair")] == expected
    assert [score >= 0 for score in column(world, "score")] == [i % 4 == 0 for i in range(12)]


def test_questions_may_name_metrics():
    metrics = {"sick": "count(Sick)", "top": "max(p.id)", "n": "1", "few": "log.n < 2"}
    world = after(0, once("add Sick to pick(not Sick)"), metrics=metrics, params={"n": 50})
    world.run(20, until="sick == 4")
    assert world.tick == 4
    assert world.evaluate("top + n") == 61
    assert world.evaluate("few and count(sick) == 4 and count(p.id < top) == 11")
    assert world.measure("top * 2") == {"top * 2": 22}
    with pytest.raises(tw.InvalidError, match='did you mean "top"'):
        world.evaluate("topp")


def test_a_model_with_an_idle_processor_gets_a_warning(tickwood):
    heal = {"with": "Sick", "do": "p.id = 0"}
    options = ["--seeds", "2", "--steps", "1", "--expr", "count()"]
    tickwood.write("idle.json", model(heal))
    warning = 'warning: processor "rule0" runs on no entity, because it needs Sick'
    assert warning in tickwood.run("world", "create", "w", "--model", "idle.json").stderr
    assert warning in tickwood.run("sweep", "idle.json", *options).stderr
    for sound in (
        model(heal, spawn=[]),
        model(heal, {"where": "false", "do": "add Sick"}),
        model(heal, spawn=[PEOPLE, {"count": 0, "with": "Sick"}]),
        model(heal, spawn=[PEOPLE, once("if false then spawn Sick")]),
    ):
        tickwood.write("sound.json", sound)
        swept = tickwood.run("sweep", "sound.json", *options)
        assert "warning" not in swept.stderr
