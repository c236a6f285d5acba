"""Worlds that lie side by side in a batch get the same bits as worlds alone, for each part of the
language."""

import pytest
from package import tw

WORLDS = 9  # enough for vector code

KINDS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]

COMPONENTS = {
    "P": {"x": "f64", "y": "f32", "team": {"labels": ["red", "blue"]}, "friend": "entity"},
    "K": {
        **{kind: kind for kind in KINDS},
        "on": "bool",
        "items": "i16[3]",
        "flags": "bool[2]",
        "route": {"fields": {"x": "f32", "y": "f32"}, "length": 2},
        "name": {"type": "text", "default": "a name too long to lie in its field"},
        "none": "i32[]",
    },
    "V": {"a": "f32", "b": "f32"},
    "W": {"a": "f32", "b": "f32"},
    "Out": {"v": "f64"},
    "Tag": {},
}

START = [
    "p.x = random(0, 10); p.y = random(0, 10); p.team = random_int(0, 1); out.v = 0",
    "p.friend = argmin(p.x by p.team)",
]

SPAWN = [
    {"count": 3, "with": ["Tag", "V", "W"], "do": [*START, "w.a = random(); w.b = random()"]},
    {
        "count": "n",
        "do": [
            *START,
            "; ".join(f"k.{kind} = random_int(-300, 300) * index" for kind in KINDS),
            "k.on = chance(0.5); k.items[index % 3] = random_int(-9, 9); k.route[1].x = random()",
        ],
    },
]

VALUES = """
p.x // 0 + p.x % -3 + k.i8 // k.u8 + k.i16 % k.i8 + k.i64 * 9223372036854775807
p.x ** p.y + hypot(p.x, p.y) + sqrt(p.x) + exp(p.y) + log(p.x) + tanh(p.y) + atan2(p.y, p.x)
sin(p.x) + cos(p.y * 1e7) + tan(p.x) + asin(p.x / 10) + acos(p.y / 10) + atan(p.x)
if p.x > 2 then sin(p.y) else cos(p.x / 20)
floor(p.x) + ceil(p.y) + round(-p.x) + int(p.y) + sign(p.x - 5) + clamp(k.i16, -5, 5)
min(p.x, p.y, 4) + max(k.u16, k.i32) + abs(k.i8) + int(is_nan(sqrt(p.x - 5)))
normal(p.x, 1) + exponential(p.y) + gamma(p.x, 2) + beta(p.x, p.y) + random(-1, tick)
poisson(p.x * 3) + binomial(100, p.y / 10) + choice(1, 2, k.i8) + weighted_choice(1, p.x, 2, p.y)
len(k.name) + int(contains(k.name, "long")) + int(k.name == p.friend.k.name) + len(k.none)
k.items[k.u8 % 4] + k.route[k.u8 % 3].x + k.none[0] + colour[k.u8 % 3] + weather.wind[tick % 2]
p.friend.p.x + p.friend.p.friend.k.items[tick % 3] + self.k.i8 + entity(2).p.y + entity_id
int(p.friend.Tag) + 2 * int(Tag) + 4 * int(alive(entity(tick + 5))) + 8 * int(has(p.friend, K))
int(p.team == "blue") + int(k.u8 in (0, 255)) + int(k.items == p.friend.k.items)
sum(p.x) + mean(p.y where p.x > 5) + sum(k.i64) + mean(Tag where P) + sum(random() where P)
min(p.x where p.x > 9 else p.y) + max(k.i8 where k.on) + argmin(p.y) + argmax(p.x where p.x > 9)
count() + count(p.x > 5) + int(any(k.on)) + 2 * int(all(p.x > 1)) + mean((p.x - mean(p.x)) ** 2)
sd(p.x) + gini(p.y) + median(p.x) + quantile(p.y, p.x / 10) + rank(-p.x) + distinct(p.team)
mean(p.x by p.team) + count(P by p.friend for self) + rank(random() by p.team) + sd(p.y by k.on)
count(K by k.items) + distinct(k.name) + max(p.x by floor(p.y / 3) for 1 else -1)
count(P within 4) + 8 * count(Tag within p.x) + 64 * count(not Tag within reach)
count(p.x > 5 within 6)
int(any(k.on within 3)) + 2 * int(all(p.y > 2 within 4))
nearest(p.team == "red" within 6) + argmax(p.y where p.x < 5 and chance(0.8) within 6)
sum(dx * p.y within 6) + mean(distance within p.y else 0)
sum(p.x where p.y > 2 within 7) + mean(dy where p.x < 8 and p.y != self.p.y within p.x else 0)
min(k.items[k.u8 % 3] within 5) + max(self.k.items[k.u8 % 3] within 5)
max(random() + p.friend.p.x + self.p.friend.p.y within 5 else 0)
max(mean(p.x by p.team) within 5 else 0) + sum(count(Tag within 3) where Tag)
"""

STATEMENTS = """
k.i8 += 100; k.u8 -= 100; k.i16 *= 99; k.u16 += 40000; k.u32 -= 7; k.i64 *= k.i64; k.u64 -= 1
k.i32 += 2000000000; if k.on then k.i32 -= 2147483647
k.on = not k.on; k.flags[tick % 3] = k.on; p.team = if k.flags[0] then "red" else "blue"
k.items[k.u8 % 4] += 1; k.items[0] = k.items[1] + p.friend.k.items[0]; out.v = k.items[k.u8 % 4]
k.route[tick % 3].y += p.x; out.v = k.route[0].y
v.a += w.a * reach; v.b += w.b * reach
v.a = v.a * w.a + mean(v.a); v.b = v.b * w.b + mean(v.a)
p.x += reach; out.v = count(P within 3); p.y -= p.friend.p.y; p.friend = p.friend.p.friend
move by (p.y, 3); out.v = sum(dx within 5)
let near = p.x > 5; if near { p.y += 1; out.v = sum(p.y where near within 6) } else p.x = 7
"""

ONCE = """
s.i += count(p.x > 5) + sum(k.i8); s.u += 100; s.on = any(k.on and chance(0.3))
let before = s.f; s.f = random(); s.g = s.f - before + reach; s.f *= s.g
if chance(0.5) { s.items[s.u % 4] += 1; s.u += 1 } else s.items[0] = s.items[s.u % 4] - tick
s.who = argmax(p.x); s.f = s.who.p.y + min(p.x by p.team for tick % 2 else s.f)
s.route[tick % 3].x += normal(0, 1); s.g = s.route[0].x
"""

SCORE = {
    **{"f": "f64", "g": "f32", "i": "i32", "u": "u8", "on": "bool", "who": "entity"},
    **{"items": "i16[3]", "route": {"fields": {"x": "f32"}, "length": 2}},
}

RULES = [f"out.v = {value}" for value in VALUES.strip().splitlines()]
RULES += STATEMENTS.strip().splitlines()


def model(*processors, wraps=True):
    return {
        "params": {"n": 4, "reach": 2.5, "colour": [1.0, 2.0]},
        "resources": {
            "Weather": {"wind": {"type": "f32[2]", "default": 3}, "days": "u8"},
            "S": SCORE,
        },
        "components": {**COMPONENTS, "TwDisabled": {}},
        "space": {"x": "p.x", "y": "p.y", **({"width": 10, "height": 10} if wraps else {})},
        "spawn": SPAWN,
        "processors": [{"name": f"rule_{i}", **each} for i, each in enumerate(processors)],
    }


def assert_alike(made, why_slow=None):
    worlds = [tw.World(made, seed=seed) for seed in range(WORLDS)]
    batch = tw.Batch(made, WORLDS)
    for _ in range(3):
        batch.step()
        assert why_slow in batch.why_slow if why_slow else batch.why_slow is None
        for index, world in enumerate(worlds):
            world.step()
            assert batch[index].hash == world.hash


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_gives_the_same_bits(rule):
    for wraps in (False, True):
        assert_alike(model({"do": rule}, wraps=wraps))


def test_dormant_entities_are_passed_over_unless_they_are_named():
    made = model({"do": "out.v = count() + 16 * count(TwDisabled within 8) + entity(1).p.x"})
    made["spawn"] = [{"count": 2, "with": "TwDisabled", "do": START}, *SPAWN]
    assert_alike(made)


@pytest.mark.parametrize("rule", ONCE.strip().splitlines())
def test_a_rule_that_runs_once_writes_resources(rule):
    reader = {"do": "p.x += s.f + s.items[0]"}
    assert_alike(model(reader, {"order": "once", "do": rule}))
    assert_alike(model({"order": "once", "where": "chance(0.6)", "do": rule}, reader))


@pytest.mark.parametrize(
    ("rule", "why_slow"),
    [
        ("s.f += sum(p.x)", "a sum of floats"),
        ("s.f += 2; s.i = count(p.x > s.f)", "a resource which the rule writes"),
        ("s.f = sqrt(-1) + nan", "writes nan"),
        ("entity(1).p.x += 1", "does more than set resources"),
        ("spawn Tag", "does more than set resources"),
    ],
)
def test_a_rule_that_runs_once_goes_one_by_one_where_it_could_differ(rule, why_slow):
    assert_alike(model({"order": "once", "do": rule}), why_slow)
