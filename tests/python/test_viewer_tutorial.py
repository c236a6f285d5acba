"""The tutorial's epidemic from start to end in the viewer, beside the same on the command line."""

import re
import statistics
import subprocess
import sys

import pytest
from conftest import ROOT, Program
from playwright.sync_api import expect

pytest_plugins = ["viewing"]
pytestmark = [pytest.mark.optimised, pytest.mark.slow]

SIDE_KM = 1.7  # of the corner of the town that is taken, to keep this quick
SEEDS = 3
OLD_AND_ILL = "Infected and person.age >= 65"


def write_inputs(program):
    tutorial = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    model = re.search(r"epidemic\.json <<'EOF'\n(.*?)EOF", tutorial, re.DOTALL)[1]
    script = [sys.executable, ROOT / "examples/epidemic/make_people.py"]
    lines = subprocess.run(script, capture_output=True, check=True).stdout.splitlines(True)

    def is_near(line):
        return all(float(km.replace(b",", b".")) <= SIDE_KM for km in line.split(b";")[3:])

    people = b"".join([*lines[:3], *filter(is_near, lines[3:])])
    return program.write("epidemic.json", model), program.write("people.csv", people)


def test_the_epidemic_from_start_to_end(viewer, tickwood, tmp_path):
    cli = Program(tickwood.path, tmp_path, data=tmp_path / "by_command")
    model, people = write_inputs(cli)
    maps = ("--map", "East (km)=home.x", "--map", "North (km)=home.y")
    cli("world", "create", "town", "--model", model, "--seed", 1)
    cli("import", "town", people, "--ignore", "ID", "--with", "Susceptible", *maps)
    cli("run", "town", "--steps", 150)
    cli("world", "fork", "town", "--name", "lockdown", "--tick", 59, "--set", "contact=0.3")
    cli("run", "lockdown", "--steps", 90)
    metrics = {world: cli.rows("metrics", world) for world in ("town", "lockdown")}
    rollout = ("rollout", "town", "--tick", 59, "--seeds", f"1..{SEEDS}", "--steps", 90)
    arms = [cli.rows(*rollout), cli.rows(*rollout, "--set", "contact=0.3")]
    old_and_ill = int(cli("query", "town", "--tick", 59, "--where", OLD_AND_ILL, "--count"))
    assert old_and_ill > 0
    assert metrics["town"][-1]["cases"] > 2 * metrics["lockdown"][-1]["cases"]

    # 1. Write the model.
    page = viewer.page
    viewer.open()
    viewer.press("Write a model")
    page.get_by_role("textbox", name="The model's text").fill(model.read_text())
    page.fill("#editor-name", "town")
    page.fill("#editor-seed", "1")
    viewer.press("Run it")
    viewer.says("#world-name", "town")
    page.click("#editor-close")

    # 2. Import the people.
    page.set_input_files("#import-file", people)
    page.get_by_label("ID", exact=True).select_option("leave out")
    page.get_by_label("East (km)").select_option("home.x")
    page.get_by_label("North (km)").select_option("home.y")
    page.check("#import-with [value=Susceptible]")
    viewer.says("#import-report", "Susceptible")
    viewer.press("Import rows")
    viewer.says("#toasts", "rows into town")

    # 3. Run it, and ask about day 60.
    viewer.enter("#steps", 150)
    viewer.says("#toasts", "town ran 150 ticks")
    viewer.enter("#tick", 59)
    viewer.charts("cases", f"{metrics['town'][59]['cases']:g}")
    viewer.tab("Table")
    viewer.enter("#where", OLD_AND_ILL)
    viewer.says(".pager", f"of {old_and_ill} entities")
    cli("export", "town", "wanted.csv", "--tick", 59, "--where", OLD_AND_ILL)
    assert viewer.download("Table as CSV")[1] == (tmp_path / "wanted.csv").read_bytes()

    # 4. Fork.
    viewer.tab("Metrics")
    viewer.press("Fork here")
    page.fill("#fork-name", "lockdown")
    viewer.enter("#fork [name=contact]", 0.3)
    viewer.says("#toasts", "lockdown ran 90 ticks")
    viewer.says("#difference", "contact")
    viewer.charts("cases", *(f"{rows[-1]['cases']:g}" for rows in metrics.values()))

    # 5. Compare over seeds.
    viewer.tab("Arms")
    viewer.press("Go to the fork, at tick 59")
    expect(page.locator("#arms-steps")).to_have_attribute("placeholder", "90")
    viewer.enter("#arms-seeds", SEEDS)
    viewer.says("#findings h2", f"90 steps from tick 59, with seeds 1 to {SEEDS}")
    ends = [[row["cases"] for row in rows if row["tick"] == 149] for rows in arms]
    wanted = [f(cases) for cases in ends for f in (min, statistics.median, max)]
    assert viewer.ends("cases")[:6] == wanted

    # 6. Take the results away.
    _, saved = viewer.download_rows("Arms")
    assert [{key: row[key] for key in arms[0][0]} for row in saved] == arms[0] + arms[1]
    _, saved = viewer.download_rows("Metrics")
    assert saved == [{"world": world} | row for world, rows in metrics.items() for row in rows]
    cli("world", "unpack", cli.write(*viewer.download("Run as pack")), "--name", "from_the_page")
    assert cli.json("diff", "town", "from_the_page")["same"]
