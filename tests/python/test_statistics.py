"""The language's statistics, against NumPy and SciPy."""

import numpy as np
import pytest
from package import tw
from scipy import stats

pytestmark = pytest.mark.optimised

MODEL = {"components": {"P": {"x": "f64", "team": "i32", "out": "f64"}}}
SHARES = [0, 0.1, 0.5, 0.999, 1]


def gini(x):
    return abs(x[:, None] - x).sum() / (2 * len(x) * x.sum()) if np.ptp(x) else 0


def world_of(x, team=0, model=MODEL):
    world = tw.World(model)
    world.import_table({"p.x": x, "p.team": np.broadcast_to(team, len(x)).copy()})
    return world


def outputs(world, statements, **options):
    world = world.fork()
    world.apply("add_processor", {"processor": {"name": "ask", "do": statements, **options}})
    world.step()
    return np.array([row["p__out"] for row in world.query("P").rows()], float)


def samples():
    rng = np.random.default_rng(1)
    for size in [1, 2, 12, 13, 100, 700]:
        yield rng.exponential(size=size)
        yield rng.integers(0, 9, size).astype(float)
        yield rng.integers(0, 3, size) * 1000.5
        yield np.arange(size) + 1e9
        yield np.full(size, 0.1)


def test_statistics_of_the_world():
    for x in samples():
        world = world_of(x)
        assert world.evaluate("sd(p.x)") == pytest.approx(np.std(x), rel=1e-12, abs=1e-16)
        assert world.evaluate("gini(p.x)") == pytest.approx(gini(x), rel=1e-12)
        assert world.evaluate("median(p.x)") == pytest.approx(np.median(x), rel=1e-15)
        found = [world.evaluate(f"quantile(p.x, {share})") for share in SHARES]
        assert found == pytest.approx(np.quantile(x, SHARES), rel=1e-15)
        assert (outputs(world, "p.out = rank(p.x)") == stats.rankdata(x, "min")).all()


def test_a_draw_is_ranked_among_the_same_draws():
    ranks = outputs(world_of(np.zeros(50)), "p.out = rank(random() where not chance(0))")
    assert sorted(ranks) == list(range(1, 51))


ASKED = {
    "sd(p.x {})": lambda x, own: np.std(x),
    "gini(p.x {})": lambda x, own: gini(x),
    "median(p.x {})": lambda x, own: np.median(x),
    "quantile(p.x, p.x % 1 {})": lambda x, own: np.quantile(x, own % 1),
    "rank(-p.x {})": lambda x, own: 1 + (x > own).sum(),
}


@pytest.mark.parametrize("asked", ASKED)
def test_statistics_of_groups(asked):
    rng = np.random.default_rng(2)
    x, team = rng.integers(0, 80, 300) / 8, rng.integers(-2, 9, 300)
    expected = [ASKED[asked](x[(team == t) & (x > 1)], own) for own, t in zip(x, team, strict=True)]
    found = outputs(world_of(x, team), "p.out = " + asked.format("where p.x > 1 by p.team"))
    assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("asked", ASKED)
def test_statistics_in_turns_follow_each_change(asked):
    rng = np.random.default_rng(3)
    x, team = rng.integers(8, 80, 200) / 8, rng.integers(0, 4, 200)
    rule = f"p.out = {asked.format('where p.x > 1 by p.team')}"
    rule += "; p.x = p.x * 3 % 7; p.team = p.team * 2 % 3"
    found = outputs(world_of(x, team), rule, order="entity_id")
    for turn, own in enumerate(x):
        members = x[(team == team[turn]) & (x > 1)]
        assert found[turn] == pytest.approx(ASKED[asked](members, own), rel=1e-12)
        x[turn], team[turn] = own * 3 % 7, team[turn] * 2 % 3


def test_a_huge_value_leaves_no_trace_in_turns():
    x = np.array([1e200, 1e9 + 1, 1e9 + 2, 1e9 + 3])
    rule = "p.out = sd(p.x); if p.x > 1e100 then p.x = 1e9"
    assert outputs(world_of(x), rule, order="entity_id")[1:] == pytest.approx(np.std(range(4)))


@pytest.mark.parametrize("asked", ASKED)
@pytest.mark.parametrize("reach", ["within 20", "via Near"])
def test_statistics_of_neighbours(asked, reach):
    x = np.random.default_rng(4).integers(0, 80, 60) / 8
    ids = np.arange(60)
    model = MODEL | {"space": {"x": "p.team", "y": "0"}, "networks": {"Near": {}}}
    world = world_of(x, ids, model)
    source, target = np.nonzero(np.triu(abs(ids[:, None] - ids) <= 20, 1))
    world.import_table({"source": source, "target": target}, network="Near", key="p.team")
    expected = [ASKED[asked](x[(abs(ids - i) <= 20) & (ids != i)], x[i]) for i in ids]
    assert outputs(world, "p.out = " + asked.format(reach)) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    "claim",
    [
        "median(p.x) == 2 and sd(p.x where p.x != inf) == 0.5 and quantile(p.x, 1) == inf",
        "quantile(p.x, 0.75) == inf and is_nan(quantile(p.x, 1.5)) and is_nan(quantile(p.x, nan))",
        "is_nan(sd(p.x where false)) and gini(p.x where false else 7) == 7",
        "gini(p.team) == 0 and median(p.x > 1) == 0.5 and sum(rank(p.x)) == 6",
        "all(rank(p.team where false) == 1) and is_nan(median(p.x by p.team for 3))",
    ],
)
def test_statistics_at_their_edges(claim):
    world = world_of(np.array([1, np.nan, np.inf, 2]))
    assert world.evaluate(claim)
    assert world.evaluate(f"pick(P) != none and {claim}")  # which only the other driver can run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("quantile(p.x)", "write quantile"),
        ("median(p.x, 2)", "takes one value"),
        ("sum(rank(p.x else 1))", 'takes no "else"'),
        ("rank(p.x)", "aggregate"),
    ],
)
def test_misused_statistics_are_refused(text, message):
    with pytest.raises(tw.InvalidError, match=message):
        tw.World(MODEL).evaluate(text)
