"""Two arms over seeds in the viewer, checked against `tickwood rollout`."""

import statistics
from pathlib import Path

import pytest
from conftest import wait_until
from playwright.sync_api import expect

pytest_plugins = ["viewing"]
pytestmark = [pytest.mark.optimised, pytest.mark.slow]

# Walkers drift to the right by chance. `far` has no value until one of them has passed 4.
WALK = {
    "name": "walk",
    "params": {"n": 5, "pace": 1.0},
    "components": {"Position": {"x": "f64", "y": "f64"}},
    "spawn": [{"count": "n", "with": ["Position"], "do": ["position.y = index"]}],
    "processors": [{"name": "walk", "do": ["position.x += pace * random()"]}],
    "metrics": {"middle": "mean(position.x)", "far": "mean(position.x where position.x > 4)"},
}


def make_walk(server, steps=3, **options):
    server.json("POST", "/worlds", {"name": "walk", "model": WALK} | options)
    if steps:
        server.json("POST", "/worlds/walk/run", {"num_steps": steps})


def processor_time(server):
    """In hundredths of a second."""
    return int(Path(f"/proc/{server.process.pid}/stat").read_text().split()[13])


def rollouts_ended(server):
    return server.log.read_text().count("/rollout")


def test_arms_have_the_numbers_of_a_rollout(viewer, server, tickwood):
    make_walk(server, steps=8)
    viewer.open("world=walk&tick=2")
    page = viewer.page
    expect(page.get_by_role("tab", name="Arms")).to_be_in_viewport(ratio=1)
    viewer.tab("Arms")
    expect(page.get_by_label("pace in arm A")).to_have_attribute("placeholder", "1")
    page.get_by_label("pace in arm B").fill(".8")
    page.fill("#arms-first-seed", "11")
    viewer.press("Run arms")
    viewer.says("#findings h2", "5 steps from tick 2, with seeds 11 to 30")
    expect(page.locator("#findings li")).to_have_text(["A walk, pace = 1", "B walk, pace = 0.8"])

    rollout = ("rollout", "walk", "--tick", 2, "--seeds", "11..30", "--steps", 5)
    a, b = tickwood.rows(*rollout), tickwood.rows(*rollout, "--set", "pace=0.8")
    name, saved = viewer.download_rows("Arms")
    assert name == "walk-arms.csv"
    assert saved == [
        {"arm": arm, "world": "walk", "params": params} | row
        for arm, params, rows in (("A", '{"pace":1}', a), ("B", '{"pace":0.8}', b))
        for row in rows
    ]

    for metric in WALK["metrics"]:
        ends = [[row[metric] for row in rows if row["tick"] == 7] for rows in (a, b)]
        pairs = [y - x for x, y in zip(*ends, strict=True) if None not in (x, y)]
        known = [[value for value in values if value is not None] for values in (*ends, pairs)]
        wanted = [f(values) for values in known for f in (min, statistics.median, max)]
        assert viewer.ends(metric) == pytest.approx(wanted, rel=1e-12)
    assert 0 < len(pairs) < 20, "some seeds should lack `far` at the end"
    far = page.get_by_role("region", name="far")
    expect(far).to_contain_text(f"of {len(pairs)} seeds.")
    gappy = {row["seed"] for row in b if row["far"] is None}
    expect(far).to_contain_text(f"In arm B it has no value at some ticks of {len(gappy)} seeds")

    # The sign test's interval for 20 values is from the 6th to the 15th.
    ends = [[row["middle"] for row in rows if row["tick"] == 7] for rows in (a, b)]
    differences = sorted(y - x for x, y in zip(*ends, strict=True))
    middle = page.get_by_role("region", name="middle")
    expect(middle).to_contain_text(
        "B ends lower in 20 and higher in 0 of 20 seeds. "
        f"The median difference is {differences[5]:.7g} to {differences[14]:.7g},"
    )

    # Arm B's line and bands, from the top of the chart's range to its bottom.
    low, high = (f(row["middle"] for row in a + b) for f in (min, max))
    by_tick = [sorted(row["middle"] for row in b if row["tick"] == t) for t in range(3, 8)]
    quartiles = [statistics.quantiles(values, method="inclusive") for values in by_tick]
    shapes = [
        [values[-1] for values in by_tick] + [values[0] for values in reversed(by_tick)],
        [q[2] for q in quartiles] + [q[0] for q in reversed(quartiles)],
        [q[1] for q in quartiles],
    ]
    for path, values in zip(middle.locator("path.side-1").all(), shapes, strict=True):
        points = path.get_attribute("d").removesuffix("h0").strip("MZ").split("L")
        heights = [1000 * (high - value) / (high - low) for value in values]
        assert [float(point.split()[1]) for point in points] == pytest.approx(heights, abs=0.06)

    # One seed opens as two forks, and the results say that they are from elsewhere.
    expect(page.locator("#findings-elsewhere")).to_be_hidden()
    viewer.enter("#episode-seed", 17)
    viewer.says("#world-name", "walk-A-seed-17")
    expect(page.locator("#findings-elsewhere")).to_be_visible()
    viewer.says("#findings h2", "5 steps from tick 2")
    for arm, rows in (("A", a), ("B", b)):
        path = f"/worlds/walk-{arm}-seed-17"
        wait_until(lambda path=path: server.json("GET", path)["last_tick"] == 7, "the fork to run")
        played = server.json("GET", f"{path}/metrics?from=3")["rows"]
        assert [{"seed": 17} | row for row in played] == [row for row in rows if row["seed"] == 17]


def test_arms_warn_refuse_and_keep_what_they_have(viewer, server, tickwood):
    make_walk(server, steps=0)
    server.json("POST", "/worlds/walk/import", b"position.x,position.y\n100,0\n")
    waiting = {"type": "set_params", "payload": {"params": {"pace": 9}}}
    server.json("POST", "/worlds/walk/commands", waiting)
    viewer.open("world=walk&panel=arms")
    page = viewer.page
    viewer.says("#arms-problems", "The arms leave out 1 command not applied by this tick.")
    page.get_by_label("n in arm B").fill("50")
    for box, value in (("steps", 7), ("every", 3), ("seeds", 3)):
        page.fill(f"#arms-{box}", str(value))
    viewer.press("Run arms")
    viewer.says("#findings h2", "7 steps from the start, with seeds 1 to 3")
    viewer.says("#findings [role=alert]", "Arm B:")
    viewer.says("#findings [role=alert]", 'Setting "n" changes no entity')
    viewer.says("#findings", "The arms end the same in 3 seeds of 3.")
    wanted = tickwood.rows("rollout", "walk", "--seeds", "1..3", "--steps", 7, "--every", 3)
    assert wanted[0]["far"] > 100, "the import is a part of the start"
    _, saved = viewer.download_rows("Arms")
    assert [{key: row[key] for key in wanted[0]} for row in saved] == wanted * 2

    page.get_by_label("pace in arm B").fill("fast")
    viewer.press("Run arms")
    viewer.says("#arms-problems", "Arm B could not go on")
    viewer.says("#arms-problems", "pace")
    page.fill("#arms-steps", "1000000000")
    viewer.press("Run arms")
    viewer.says("#arms-problems", "the page holds 4,000,000")
    viewer.says("#findings h2", "7 steps from the start, with seeds 1 to 3")

    # A rollout costs 200, so this token has enough for one slice of seeds and half of the next.
    poor = server.json("POST", "/tokens", {"name": "p", "roles": ["admin"], "daily_cost": 600})
    viewer.open("world=walk&panel=arms", token=poor["token"])
    page.get_by_label("pace in arm B").fill("2")
    page.fill("#arms-steps", "2")
    page.fill("#arms-seeds", "50")
    viewer.press("Run arms")
    viewer.says("#arms-problems", "Arm B could not go on")
    viewer.says("#arms-problems", "600")
    _, saved = viewer.download_rows("Arms")
    seeds = [[row["seed"] for row in saved if row["arm"] == arm] for arm in "AB"]
    assert seeds[0] == seeds[1] == list(range(1, len(seeds[0]) + 1))
    viewer.says("#arms-status", f"Stopped at {len(seeds[0])} of 50 seeds")

    # The rest must not be run from another state.
    viewer.open("world=walk&panel=arms")
    server.json("POST", "/worlds/walk/import", b"position.x,position.y\n200,0\n")
    viewer.press("Resume")
    viewer.says("#arms-problems", "walk is no longer as it was at the start")

    reader = server.json("POST", "/tokens", {"name": "r", "roles": ["viewer"]})
    viewer.open("world=walk&panel=arms", token=reader["token"])
    viewer.says("#arms-problems", "Running arms needs the admin role")
    expect(page.locator("#arms-run")).to_be_disabled()


def test_stopping_ends_the_work_and_resuming_completes_it(viewer, server, tickwood):
    make_walk(server)
    server.json("POST", "/worlds/walk/fork", {"name": "brisk", "tick": 1, "params": {"pace": 2}})
    server.json("POST", "/worlds/brisk/step")
    viewer.open("world=walk&compare=brisk&panel=arms")
    page = viewer.page
    viewer.press("Go to the fork, at tick 1")
    viewer.says("#arms-origin b", "tick 1")

    # The server logs a request when it has ended, which for this one would take many minutes.
    for box in ("steps", "every"):
        page.fill(f"#arms-{box}", str(10**9))
    idle = processor_time(server)
    viewer.press("Run arms")
    wait_until(lambda: processor_time(server) > idle + 20, "the server to be at work")
    assert rollouts_ended(server) == 0
    viewer.press("Stop arms")
    viewer.says("#arms-status", "Stopped at 0 of 20 seeds")
    wait_until(lambda: rollouts_ended(server) == 1, "the rollout to end")

    # The second slice is held up, so that it is the one in progress.
    held, passed = [], []
    page.route(
        "**/rollout", lambda r: held.append(r) if passed[1:] else passed.append(r.continue_())
    )
    for box, value in (("steps", 4), ("every", 1)):
        page.fill(f"#arms-{box}", str(value))
    viewer.press("Run arms")
    expect(page.locator("#findings li")).to_have_text(["A walk, pace = 1", "B brisk, pace = 2"])
    viewer.press("Stop arms")
    viewer.says("#arms-status", "Stopped at")
    expect(page.locator("#findings")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    server.json("POST", "/worlds/walk/run", {"num_steps": 5})
    viewer.press("Resume")
    viewer.says("#findings h2", "4 steps from tick 1, with seeds 1 to 20")
    _, saved = viewer.download_rows("Arms")
    for world in ("walk", "brisk"):
        wanted = tickwood.rows("rollout", world, "--tick", 1, "--seeds", "1..20", "--steps", 4)
        assert [{k: row[k] for k in wanted[0]} for row in saved if row["world"] == world] == wanted
