"""The viewer, in headless Chromium against the real server. Chromium is found on PATH."""

import json
import re
import signal

import pytest
from conftest import PATIENCE, wait_until
from playwright.sync_api import expect
from serving import FOREVER, World, command, make_token
from viewing import BALLS, BLUE, MARGIN, ORANGE, PLAIN

pytest_plugins = ["viewing"]
pytestmark = pytest.mark.optimised


def test_create_run_scrub_inspect_fork_and_compare(viewer, server, tickwood):
    page = viewer.page
    page.goto(tickwood("view").strip())
    viewer.says("#welcome", "No worlds yet")
    viewer.has_address()

    viewer.press("Create a world")
    page.wait_for_selector("#create[open]")
    page.set_input_files("#create-file", tickwood.write("balls.json", BALLS))
    expect(page.locator("#create-name")).to_have_value("balls")
    viewer.enter("#create [name=n]", "three")
    viewer.says("#create-error", "three")
    viewer.enter("#create [name=n]", 3)
    viewer.shows("the start · 3 entities")

    page.fill("#steps", "20")
    viewer.press("Run")
    viewer.shows("tick 19 · 3 entities")
    viewer.charts("furthest", "20")
    viewer.enter("#chart", "sum(position.y)")
    viewer.charts("sum(position.y)", "30")
    viewer.press("Remove sum(position.y)")
    expect(viewer.tab("Model")).to_contain_text(re.compile(r"roll.*s · 100%"))

    page.get_by_role("slider").fill("7")
    viewer.shows("tick 7 · 3 entities")
    middle = viewer.ink(PLAIN, lambda found: found["count"] > 100)
    page.locator("canvas").first.click(position={"x": middle["x"], "y": middle["y"]})
    viewer.says("#entity-body h2", "Entity 2")
    viewer.inspects("8", "10")
    viewer.charts("position.x", "8")
    viewer.press("y")
    viewer.charts("position.y", "10")

    table = viewer.tab("Table")
    viewer.enter("#where", "position.z > 5")
    expect(table.get_by_role("alert")).to_contain_text("position.z")
    viewer.enter("#where", "position.y > 5")
    expect(table.locator("tbody tr > *")).to_have_text(["2", "8", "10", "3", "8", "20"])
    page.fill("#where", "")

    viewer.press("Fork here")
    viewer.says("#fork-title", "Fork balls at tick 7")
    page.fill("#fork [name=speed]", "2.5")
    viewer.press("Fork and compare")
    viewer.shows("tick 19 · 3 entities", "tick 19 · 3 entities")
    viewer.says("#tree ul", "balls-forkfrom tick 7")
    viewer.says("#difference", "at tick 7: Params.speed is 1 against 2.5.")
    viewer.says("#difference", "At tick 8, Position.x of entity 1 is 9 against 10.5.")
    viewer.tab("Metrics")
    viewer.charts("furthest", "20", "38")
    viewer.press("Step")
    viewer.charts("furthest", "21", "40.5")
    assert World(server, "balls-fork").components(1)["Position"]["x"] == 40.5

    viewer.press("Go there")
    view = {"world": "balls", "compare": "balls-fork", "tick": 8, "entity": 1}
    viewer.has_address(**view, panel="entity", plot="position__x")
    page.reload()
    viewer.shows("tick 8 · 3 entities", "tick 8 · 3 entities")
    viewer.inspects("9", "10.5", "0", "0")


def test_it_follows_a_run_and_works_from_the_keyboard(viewer, server):
    page = viewer.page
    world = World.create(server, model=BALLS, params={"n": 3})
    world.submit(command("despawn", {"entity_id": 3}, tick=2))
    viewer.open()
    viewer.shows("the start · 3 entities")
    world.run(4)
    viewer.shows("tick 3 · 2 entities")
    expect(page.locator(".mark")).to_have_attribute("title", "despawn at tick 2")

    for key, tick, count in [("s", 4, 2), (",", 3, 2), (",", 2, 2), (",", 1, 3), (".", 2, 2)]:
        page.keyboard.press(key)
        viewer.shows(f"tick {tick} · {count} entities")
    page.keyboard.press("Space")
    viewer.has_address(world="w")
    viewer.says("#play", "Play")
    assert world.get()["tick"] == 5, "replaying must stop at the present"
    page.keyboard.press("Space")
    world.await_progress()
    page.keyboard.press("Space")

    page.locator("canvas").first.press("Enter")
    viewer.says("#entity-body h2", "Entity")
    page.keyboard.press("t")
    viewer.ink("62d6a2")

    page.fill("#steps", str(FOREVER))
    viewer.press("Run")
    wait_until(lambda: world.get("run")["num_steps"] == FOREVER, "the run to start")
    expect(page.locator("#tree .running")).to_be_visible()
    page.keyboard.press("x")
    expect(page.get_by_role("status").filter(has_text="w ran")).to_be_visible()
    assert world.get("run")["status"] == "stopped"
    viewer.shows(f"tick {world.get()['last_tick']:,} · 2 entities")


def test_every_bundled_model_is_drawn_with_no_set_up(viewer, server):
    expected = {
        "arena": ("6 entities", "d6455d", "EnemyPlayerProjectile"),
        "boids": ("200 entities", "2f6fdd", "−180°180°"),
        "drift": ("1,000 entities", "ec9a0c", re.compile(r"1\.\d+$")),
        "life": ("5 entities", PLAIN, ""),
        "nbody": ("5 entities", ORANGE, "12345"),
        "schelling": ("1,000 entities", BLUE, "01"),
        "wolfsheep": ("725 entities", "43203a", "GrassgrowneatenSheepWolf"),
        "boltzmann": ("100 entities", "9db4d0", "1"),
        "cartpole": ("1 entity", ORANGE, "0"),
        "diffusion": ("10,000 entities", "ffd84d", "01000"),
        "epstein": ("", "6aa5ff", "quietactivearrestedno citizen.state"),
        "flocking": ("100 entities", "2f6fdd", "−180°180°"),
        "forestfire": ("10,000 entities", "ff5a1f", "cleargreenburningburnt"),
        "predators": ("550 entities", "7dbb6c", re.compile(r"^bare0\d+sheepwolves$")),
        "segregation": ("", BLUE, "01"),
        "sugarscape": ("2,700 entities", "f2b63c", "sugar04need.vision15"),
        "virus": ("", "d6455d", "susceptibleinfectedresistantlink"),
    }
    assert {model["name"] for model in server.json("GET", "/models")} == expected.keys()
    viewer.open()
    for name, (count, ink, legend) in expected.items():
        viewer.press("New world")
        viewer.page.select_option("#create-model", label=name)
        viewer.press("Create")
        viewer.says(".pane:visible b", name)
        viewer.shows(re.compile(f"^the start · {count}"))
        expect(viewer.page.locator("#legend")).to_have_text(legend)
        viewer.ink(ink)


def test_a_model_file_is_drawn_by_its_own_hints(viewer, server):
    model = {
        "params": {"size": 50},
        "components": {"Place": {"east": "f64", "north": "f64", "radius": "f64"}, "Sick": {}},
        "space": {"x": "place.east", "y": "place.north", "width": "size", "height": 50},
        "spawn": [
            {"count": 1, "with": parts, "do": [f"place.{name} = {value}" for name, value in place]}
            for parts, place in [
                (["Place"], [("east", 10), ("north", 10), ("radius", 2)]),
                (["Place", "Sick"], [("east", 40), ("north", 25), ("radius", 4)]),
            ]
        ],
        "view": {"colour": "Sick"},
    }
    World.create(server, model=model)
    viewer.open()
    sick, well = viewer.ink(BLUE), viewer.ink(ORANGE)
    unit = (viewer.page.locator("canvas").first.bounding_box()["height"] - 2 * MARGIN) / 50
    assert sick["x"] - well["x"] == pytest.approx(30 * unit, abs=2)
    assert well["y"] - sick["y"] == pytest.approx(15 * unit, abs=2)
    assert sick["count"] / well["count"] == pytest.approx(4, rel=0.1)


def test_a_large_world_is_drawn_whole_and_can_be_panned_and_zoomed(viewer, server):
    params = {"agents": 100_000, "width": 400, "height": 400}
    World.create(server, model="schelling", params=params, history="none")
    viewer.open()
    viewer.shows("the start · 100,000 entities")
    canvas = viewer.page.locator("canvas").first
    before = viewer.ink(BLUE)
    side = canvas.bounding_box()["height"] - 2 * MARGIN
    assert before["count"] == pytest.approx(side**2 * 50_000 / 400**2, rel=0.03)

    canvas.press("ArrowLeft")
    viewer.ink(BLUE, lambda found: abs(found["x"] - before["x"] - 60) < 3)
    canvas.press("-")
    viewer.ink(BLUE, lambda found: found["count"] < 0.7 * before["count"])
    canvas.press("0")
    viewer.ink(BLUE, lambda found: found == before)


def test_a_worlds_text_stays_text_and_its_integers_stay_exact(viewer, server):
    markup = "<img src=x><b>bold</b>"
    components = BALLS["components"] | {"Count": {"value": "u64"}}
    world = World.create(server, model=BALLS | {"components": components}, params={"n": 0})
    values = [{"Label": {"text": markup + "\u202e"}}, {"Count": {"value": 2**64 - 1}}]
    world.submit(command("spawn", {"components": values}))
    world.run(1)
    viewer.open("entity=1&panel=entity")
    viewer.inspects(str(2**64 - 1), markup + r"\u202e")
    viewer.says(".pane:visible", "No entity has both position.x and position.y")
    for name in ("Table", "Commands"):
        expect(viewer.tab(name)).to_contain_text(markup)
    viewer.open(f"world={markup}")
    viewer.says("#welcome h1", f"There is no world “{markup}”")
    expect(viewer.page.locator("main img")).to_have_count(0)


def test_what_a_token_may_not_do_is_explained(viewer, server):
    page = viewer.page
    World.create(server).run(3)
    viewer.open("world=w&tick=1", token=None)
    viewer.says("#welcome", "tickwood view")
    viewer.enter("#token", "wrong")
    viewer.says("#welcome", "That token is wrong")
    viewer.enter("#token", make_token(server, "reader", "viewer"))
    viewer.shows("tick 1 · 3 entities")
    for key, reason in [("s", "Running needs the admin role"), ("f", "Forking needs the admin")]:
        page.keyboard.press(key)
        viewer.says("#toasts", reason)

    viewer.open(token=make_token(server, "gamer", "player"))
    viewer.says("#welcome", "needs the viewer, explorer or admin role. gamer has player.")

    viewer.open(token=make_token(server, "agent", "explorer", world="w"))
    viewer.says("#me", "agent")
    viewer.press("Fork here")
    viewer.press("Fork and compare")
    viewer.says("#difference", "No difference up to tick 2.")
    reason = "An explorer runs only its own forks: choose one in the list of worlds."
    expect(page.locator("#step")).to_have_attribute("title", reason)
    page.click("#tree ul button")
    viewer.press("Step")
    viewer.shows("tick 3 · 3 entities")

    server.stop()
    viewer.says("#trouble", "The server does not answer")


def test_view_serves_if_no_server_does(tickwood):
    tickwood("world", "create", "meadow", "--model", "wolfsheep")
    assert "medow" in tickwood.fails("view", "medow", "--port", 0)

    serving = tickwood.start("view", "meadow", "--port", 0)
    link = serving.stdout.readline()
    address = json.loads((tickwood.data / "server.json").read_text())
    assert link == f"{address['url']}/ui/#token={address['token']}&world=meadow\n"
    assert tickwood("view", "meadow") == link
    assert "medow" in tickwood.fails("view", "medow")

    reader = tickwood("token", "create", "reader", "--role", "viewer").strip()
    remote = tickwood.json("view", "--url", address["url"] + "/", "--token", reader)
    assert remote == {"url": f"{address['url']}/ui/#token={reader}"}

    serving.send_signal(signal.SIGTERM)
    serving.communicate(timeout=PATIENCE)
    assert serving.returncode == 0 and not (tickwood.data / "server.json").exists()


def test_the_notes_of_an_import_and_the_warning_of_a_fork_are_shown(viewer, server, tickwood):
    World.create(server, model=BALLS)
    viewer.open()
    viewer.shows("the start · 1 entity")
    rows = tickwood.write("rows.csv", "position__x,position__y\n1,\n2,3\n")
    viewer.page.set_input_files("#import-file", rows)
    viewer.press("Import rows")
    viewer.says("#toasts", re.compile("Imported 2 rows into w. .*blank cell"))
    viewer.page.click("#fork-here")
    viewer.enter("#fork [name=n]", 5)
    viewer.says("#toasts", 'Setting "n" changes no entity')


def test_nested_fields_labels_and_character_arrays(viewer, tickwood):
    ship = {
        "position": {"fields": {"x": "f32", "y": "f32"}},
        "team": {"labels": ["red", "blue"]},
        "name": {"type": "char[8]", "default": "Argo"},
    }
    place = ["ship.position.x = index", "ship.position.y = index % 3", "ship.team = index % 2"]
    model = {
        "name": "fleet",
        "components": {"Ship": ship},
        "spawn": [{"count": 6, "with": ["Ship"], "do": place}],
        "view": {"colour": "ship.team"},
    }
    tickwood("world", "create", "fleet", "--model", tickwood.write("fleet.json", model))
    tickwood("run", "fleet", "--steps", 3)
    viewer.open("world=fleet&entity=6")
    expect(viewer.page.locator("#x")).to_have_value("ship__position__x")
    expect(viewer.page.locator(".key:visible")).to_have_text(["red", "blue"])
    viewer.tab("Entity")
    viewer.inspects("5", "2", "blue", "Argo")
    viewer.charts("ship.position.x", "5")


def test_the_timeline_keeps_to_the_ticks_that_were_kept(viewer, server):
    world = World.create(server, "balls", model=BALLS)
    world.run(35)
    world.post("thin", {"before": 33, "keep_every": 10})
    viewer.open("world=balls&tick=14")
    viewer.shows("tick 9 · 1 entity")
    viewer.charts("furthest", "10")
    for tick in (19, 29, 33, 34):
        viewer.page.click("#forward")
        viewer.shows(f"tick {tick} · 1 entity")
    viewer.page.get_by_role("slider").fill("31")
    viewer.shows("tick 29 · 1 entity")
    viewer.page.click("#back")
    viewer.shows("tick 19 · 1 entity")
    viewer.charts("furthest", "20")
