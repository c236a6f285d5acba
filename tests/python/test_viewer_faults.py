"""What the viewer shows where a history is uneven, a server fails, or the user is in a hurry."""

import re

import pytest
from conftest import wait_until
from playwright.sync_api import expect
from serving import FOREVER, World, command, make_token, spawn
from viewing import BALLS

pytest_plugins = ["viewing"]
pytestmark = [pytest.mark.optimised, pytest.mark.slow]

MASS = command("define_component", {"name": "Mass", "fields": {"kg": "f64"}})
WEIGH = command("add_component", {"entity_id": 1, "components": [{"Mass": {"kg": 7}}]})


def figure(viewer, title):
    return viewer.page.get_by_role("figure", name=title, exact=True)


def points(chart, side=0):
    return len(re.findall("[ML]", chart.locator(f".line.side-{side}").get_attribute("d")))


def test_a_short_life_in_a_long_history_is_plotted_from_end_to_end(viewer, server):
    world = World.create(server, model=BALLS, history="durable")
    world.submit(spawn(100, tick=1001), command("despawn", {"entity_id": 2}, tick=1006))
    world.run(2500)
    viewer.open("entity=2&panel=entity")
    viewer.says("#entity-body", "no value at the ticks that were sampled. tickwood trace w 2")
    viewer.enter("#tick", 1003)
    rows = world.get("entities/2/trace")["rows"]
    values = {row["tick"]: f"{row['position__x']:g}" for row in rows}
    assert len(values) == 5
    for tick in (1003, 2000):  # alive, and long dead
        viewer.enter("#tick", tick)
        viewer.charts("position.x", values.get(tick, "–"))
        chart = figure(viewer, "position.x")
        expect(chart.locator(".span > *")).to_have_text(["tick 1,001", "1,005"])
        expect(chart.locator(".limits > *")).to_have_text([values[1005], values[1001]])
        assert points(chart) == 5


def test_charts_are_added_in_view_and_errors_point_at_their_place(viewer, server, tickwood):
    page = viewer.page
    metrics = {f"m{i}": f"max(position.x) + {i}" for i in range(12)}
    World.create(server, model=BALLS | {"metrics": metrics}).run(3)
    page.set_viewport_size({"width": 390, "height": 700})
    viewer.open()
    viewer.enter("#chart", "max(positon.x)")
    expect(page.locator("#chart-error .excerpt")).to_be_in_viewport(ratio=0.9)
    printed = tickwood.fails("metrics", "w", "--expr", "max(positon.x)")
    excerpt = page.locator("#chart-error .excerpt").inner_text()
    assert excerpt == "  max(positon.x)\n      ^" and excerpt in printed
    expect(page.locator("#chart")).to_have_value("max(positon.x)")

    added = ["count(Position)", "sum(position.x + 1)"]
    for expr in added:
        viewer.enter("#chart", expr)
        expect(figure(viewer, expr)).to_be_in_viewport(ratio=0.9)
    wait_until(lambda: page.evaluate("location.href").count("chart=") == 2, "the address")
    page.reload()
    viewer.charts(added[0], "1")
    viewer.charts(added[1], "4")
    viewer.press(f"Remove {added[1]}")
    viewer.has_address(world="w", chart=added[0])

    viewer.tab("Table")
    viewer.enter("#where", "position.x >> 1")
    expect(page.locator("#table-body .excerpt")).to_contain_text("position.x >> 1")
    assert "\\u" not in page.locator("#table-body").inner_text()


def test_worlds_of_other_lengths_and_fields_are_compared_truly(viewer, server, tickwood):
    page = viewer.page
    World.create(server, "short", model=BALLS).run(12)
    long = World.create(server, "long", model=BALLS)
    long.submit(MASS | {"tick": 2}, WEIGH | {"tick": 3})
    long.run(30)
    viewer.open("world=short&compare=long&tick=25&entity=1&chart=sum(mass.kg)")
    viewer.charts("furthest", "12 at tick 11", "26")
    viewer.charts("sum(mass.kg)", "–", "7")
    assert points(figure(viewer, "sum(mass.kg)"), side=1) == 30
    viewer.says(".own .problem", "In short: ")
    for name in ("Table", "Entity"):
        expect(viewer.tab(name)).to_contain_text(
            "short lacks tick 25, so its values are of tick 11"
        )
    viewer.press("kg")
    viewer.charts("mass.kg", "–", "7")

    viewer.open("world=short&compare=gone&tick=25")
    viewer.says("#difference", "There is no world “gone” to compare with.")
    viewer.says("#toasts", "The link is to tick 25, which this world does not have.")
    page.click("#difference button")
    expect(page.locator("#difference")).to_be_hidden()

    # The commands that the page sends people to exist, with those options.
    viewer.press("More")
    lines = page.locator("#elsewhere-list code").all_inner_texts()
    assert "tickwood replay short" in lines
    for line in lines:
        usage = tickwood(*line.split()[1:], "--help")
        assert all(option in usage for option in re.findall("--[a-z]+", line))


def test_a_link_keeps_its_tick_and_the_banner_agrees_with_diff(viewer, server):
    page = viewer.page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    world = World.create(server, model=BALLS)
    world.run(5)
    fork = world.fork("fork", tick=3)
    fork.run(1)
    viewer.open("world=w&compare=fork")
    viewer.says("#difference", "No difference up to tick 4.")
    viewer.press("Copy link")
    viewer.says("#toasts", "Copied a link to this view at tick 4.")
    link = page.evaluate("navigator.clipboard.readText()")

    fork.post("import", b"position.x\n1\n")
    viewer.says("#difference", "First difference, at tick 4")
    viewer.shows("tick 4 · 1 entity", "tick 4 · 2 entities")
    expect(viewer.tab("Commands")).to_contain_text("import")
    viewer.press("Copy link")
    viewer.says("#toasts", "follows the present, since the imported rows are in no tick yet")
    viewer.press("Step")
    viewer.says("#difference", "First difference, at tick 5")
    assert world.get("diff/fork")["difference"]["tick"] == 5
    page.goto(link)
    viewer.shows("tick 4 · 1 entity", "tick 4 · 1 entity")


def test_playing_yields_to_stop_typing_and_keys_and_the_table_keeps_its_page(viewer, server):
    page = viewer.page
    world = World.create(server, model=BALLS, params={"n": 120})
    assert [row["entity_id"] for row in world.get("components", offset=118)["rows"]] == [119, 120]
    assert world.get("components", offset=500)["rows"] == []
    viewer.open("panel=table")
    viewer.press("Next")
    viewer.says(".pager", "51–100 of 120")
    viewer.enter("#steps", 3)
    viewer.says("#toasts", "w ran 3 ticks")
    expect(page.locator(".sheet tbody tr").first).to_have_text("513500")  # entity 51 at 3, 500

    viewer.press("Run")
    viewer.shows("tick 5 · 120 entities")
    expect(page.locator("#run")).to_have_attribute("aria-disabled", "false")
    page.keyboard.press("Space")
    viewer.says("#play", "Pause")
    world.await_progress()
    viewer.says(".pager", "51–100 of 120")
    viewer.press("Stop")
    viewer.says("#play", "Play")

    viewer.press("Play")
    page.fill("#tick", "1")
    world.await_progress()
    page.keyboard.press("Enter")
    viewer.shows("tick 1 · 120 entities")
    viewer.says("#play", "Replay")

    page.locator("#tick").press_sequentially("3")
    page.keyboard.press("Escape")
    page.fill("#where", "position.y")
    page.keyboard.press("Escape")
    page.keyboard.press(".")
    viewer.shows("tick 2 · 120 entities")
    expect(page.locator("#where")).to_have_value("position.y")

    # A button that was reached with Tab is still pressed by Space.
    page.locator("#back").press("Tab")
    page.keyboard.press("Space")
    viewer.shows("tick 3 · 120 entities")
    viewer.says("#play", "Replay")


def test_messages_end_with_their_cause(viewer, server, tickwood):
    page = viewer.page
    world = World.create(server, model=BALLS)
    world.fork("fork")
    refusal = {"detail": "there is no room in memory", "code": "no_memory"}
    page.route("**/diff/*", lambda route: route.fulfill(status=507, json=refusal))
    viewer.open("world=w&compare=fork", token=make_token(server, "lasting", "admin"))
    viewer.says("#difference", "There is no room in memory.")
    page.unroute("**/diff/*")
    viewer.says("#difference", "No difference")
    page.select_option("#compare", "")

    def restart():
        with server.log.open("w") as log:
            server.process = tickwood.start("serve", "--port", server.port, stdout=log, stderr=log)

    server.kill()
    viewer.press("Step")
    viewer.says("#toasts", "The server does not answer")
    viewer.says("#trouble", "The server does not answer")
    restart()
    expect(page.locator("#toasts > *")).to_have_count(0)
    expect(page.locator("#trouble")).to_be_empty()

    viewer.enter("#steps", FOREVER)
    expect(page.locator("#tree .running")).to_be_visible()
    server.kill()
    viewer.says("#trouble", "The server does not answer")
    restart()
    viewer.says("#toasts", "The run of w was cut short when the server stopped.")
    [described, _] = tickwood.json("world", "list")
    viewer.shows(re.compile(f"^(tick {described['last_tick']:,}|the start) ·"))
    expect(page.locator("#tree .running")).to_have_count(0)


def test_a_dialog_keeps_its_tick_and_its_typing_while_the_world_runs_on(viewer, server):
    params = {"n": 1, "speed": {"type": "f32", "default": 1}}
    world = World.create(server, model=BALLS | {"params": params})
    world.run(3)
    viewer.open("world=w")
    page = viewer.page
    expect(page.locator("#metrics-body td")).to_have_text(["1", "1"])

    viewer.press("Download")
    world.run(2)
    with page.expect_download() as saving:
        viewer.press("Table as CSV")
    assert saving.value.suggested_filename == "w-tick-2.csv"
    assert saving.value.path().read_text().splitlines()[1].startswith("2,1,3")
    viewer.press("Close")

    viewer.shows("tick 4 · 1 entity")
    viewer.tab("Arms")
    page.get_by_label("speed in arm B").fill("7")
    viewer.press("Fork here")
    viewer.says("#fork-title", "at tick 4")
    world.run(2)
    page.fill("#fork-name", "f")
    page.keyboard.press("Escape")
    viewer.says("#fork-error", "Press Esc again")
    page.keyboard.press("Control+Enter")
    viewer.shows("tick 6 · 1 entity", "tick 6 · 1 entity")
    viewer.says("#tree", "from tick 4")

    expect(page.get_by_label("speed in arm B")).to_have_value("")
    page.select_option("#compare", "")
    expect(page.get_by_label("speed in arm B")).to_have_value("7")

    # The page has its own way to map a column, and says what an import has yet to reach.
    viewer.tab("Metrics")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"east\n50\n"}
    page.set_input_files("#import-file", file)
    viewer.says("#import-report", "Choose a field for “east”")
    page.get_by_label("east").select_option("position.x")
    viewer.press("Import rows")
    viewer.says("#metrics-body", "not in the charts until its next tick")
    viewer.press("Step")
    viewer.charts("furthest", "51")
    expect(page.locator("#metrics-body")).not_to_contain_text("not in the charts")


def test_rounding_is_charted_flat_and_the_chosen_world_is_in_view(viewer, server):
    metrics = {"kept": "1000 + 1e-13 * tick", "slow": "1000.5 - 0.0001 * tick"}
    for number in range(20):
        World.create(server, f"other{number}", history="none")
    World.create(server, model=BALLS | {"metrics": metrics}).run(9)
    viewer.open("world=w")
    expect(figure(viewer, "kept").locator(".limits span")).to_have_text(["1000"])
    expect(figure(viewer, "slow").locator(".limits span")).to_have_text(["1000.5", "1000.499"])
    expect(viewer.page.locator("#tree [aria-current]")).to_be_in_viewport(ratio=0.9)
