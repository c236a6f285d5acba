"""Changing a live world and writing a model in the viewer, in headless Chromium."""

import re

import pytest
from conftest import ROOT, wait_until
from playwright.sync_api import expect
from serving import FOREVER, World, command, make_token
from viewing import BALLS

pytest_plugins = ["viewing"]
pytestmark = [pytest.mark.optimised, pytest.mark.slow]

CARET = "area => area.value.slice(area.selectionStart).split('\\n')[0]"


def button(viewer, name):
    return viewer.page.get_by_role("button", name=name, exact=True)


def box(viewer, name):
    return viewer.page.locator(f'dialog[open] [name="{name}"]')


def send(viewer):
    viewer.press("Send")
    expect(viewer.page.locator("dialog[open]")).to_have_count(0)


def is_refused(viewer, name, reason):
    """The button says why not, both before it is pressed and when it is."""
    expect(button(viewer, name)).to_have_attribute("title", re.compile(reason))
    button(viewer, name).press("Enter")
    expect(viewer.page.locator("#toasts, dialog[open] .problem").last).not_to_be_hidden()
    expect(viewer.page.get_by_text(re.compile(reason)).first).to_be_visible()


def test_every_kind_of_field_is_changed_exactly(viewer, server):
    fields = {
        **{
            "big": "u64",
            "low": "i64",
            "real": "f64",
            "odd": "f32",
            "on": "bool",
            "other": "entity",
        },
        **{"words": "text", "short": "char[8]", "pair": "f64[2]", "many": "i64[]"},
        "team": {"labels": ["red", "blue"]},
        "spots": {"fields": {"x": "i8"}, "length": 2},
        "type": "text",
    }
    components = {"All": fields, "Tag": {}, "Late": {"a": {"type": "u8", "default": 7}, "b": "u8"}}
    model = {"components": components, "spawn": {"count": 2, "with": ["All", "Tag"]}}
    world = World.create(server, model=model)
    lines = {"entity_id": 1, "components": {"All": {"type": "two\r\nlines"}}}
    world.submit(command("update", lines))
    world.run(1)
    viewer.open("world=w&entity=1&panel=entity")

    viewer.press("Edit")
    viewer.press("Send")
    viewer.says("dialog[open]", "Nothing has been changed")
    typed = {
        **{
            "big": "18446744073709551616",
            "low": "-9007199254740993",
            "real": ".1",
            "odd": "-Infinity",
        },
        **{"other": "2", "words": "12 <b>", "short": "true", "spots.1.x": "-3"},
        **{"pair": "[1e300, 2]", "many": "[9007199254740993]"},
    }
    for name, text in typed.items():
        box(viewer, name).fill(text)
    box(viewer, "on").select_option("true")
    box(viewer, "team").select_option("blue")
    viewer.press("Remove Tag")
    viewer.press("Add component")
    expect(box(viewer, "a")).to_have_value("7")
    viewer.enter("dialog[open] [name=b]", 9)
    viewer.says("dialog[open] .problem", "All.big")
    assert world.pending() == 0
    box(viewer, "big").fill("18446744073709551615")
    viewer.page.keyboard.press("Escape")
    viewer.says("dialog[open] .problem", "has not been sent")
    send(viewer)
    viewer.says("#changes", "Change entity 1WithdrawWaits for tick 1: step or play to apply it.")
    viewer.press("Step")
    viewer.says("#changes", "Applied in tick 1.")
    assert world.components(1) == {
        "All": {
            **{"big": 2**64 - 1, "low": -(2**53) - 1, "real": 0.1, "odd": "-Infinity", "on": True},
            **{"other": 2, "words": "12 <b>", "short": "true", "pair": [1e300, 2]},
            **{"many": [2**53 + 1], "team": "blue", "spots": [{"x": 0}, {"x": -3}]},
            "type": "two\r\nlines",
        },
        "Late": {"a": 7, "b": 9},
    }

    viewer.press("Edit")
    expect(box(viewer, "big")).to_have_value("18446744073709551615")
    expect(box(viewer, "many")).to_have_value("[9007199254740993]")
    viewer.press("Despawn it")
    send(viewer)
    viewer.press("Edit")
    viewer.says("dialog[open]", "1 waiting command")
    box(viewer, "low").fill("1")
    send(viewer)
    viewer.press("Step")
    expect(viewer.page.locator("#changes li")).to_contain_text(
        [re.compile("Despawn entity 1.*Applied in tick 2"), re.compile("Failed.*no entity 1")]
    )
    viewer.says("#entity-body", "not alive")


def test_rules_and_parameters_change_while_a_world_runs(viewer, server):
    rules = [*BALLS["processors"], {"name": "copy", "do": "position.y = position.x"}]
    world = World.create(server, model=BALLS | {"processors": rules}, history="memory")
    viewer.open("world=w&panel=processors")
    page, code = viewer.page, viewer.page.get_by_role("textbox", name="do", exact=True)

    viewer.press("Edit the rule roll of w")
    expect(code).to_have_value("position.x += speed")
    code.fill("let far = 10\nposition.x += far * sped")
    box(viewer, "where").fill("position.z > 0")
    code.press("Control+Enter")
    expect(box(viewer, "where")).to_be_focused()
    assert box(viewer, "where").evaluate(CARET) == "position.z > 0"[9:]
    viewer.enter("dialog[open] [name=where]", "")
    expect(page.locator("dialog[open] mark")).to_have_text("sped")
    assert code.evaluate(CARET) == "sped"
    code.fill("position.x += 10 * speed")
    viewer.enter("dialog[open] [name=name]", "copy")
    viewer.says("dialog[open] .problem", 'a rule "copy" already')
    box(viewer, "name").fill("roll")
    send(viewer)

    # A second change starts from the first, and withdrawing takes all of a change's commands.
    viewer.press("Edit the rule roll of w")
    expect(code).to_have_value("position.x += 10 * speed")
    code.fill("despawn")
    send(viewer)
    expect(button(viewer, "Withdraw: Change the rule roll")).to_have_count(2)
    first = button(viewer, "Withdraw: Change the rule roll").first
    expect(first).to_have_attribute("title", re.compile("builds on this change"))
    first.press("Enter")
    button(viewer, "Withdraw: Change the rule roll").last.click()
    viewer.says("#changes", "Withdrawn.")
    viewer.press("Step")
    viewer.says("#changes", "Applied in tick 0.")
    assert world.components(1) == {"Position": {"x": 10, "y": 10}}  # roll still runs first

    page.select_option("#pace", "10")
    viewer.press("Play")
    viewer.press("Change the parameters of w")
    box(viewer, "speed").fill("-0")
    world.await_progress()
    page.keyboard.type(".5")
    box(viewer, "n").fill("5")
    page.keyboard.press("Enter")
    viewer.says("#changes", re.compile("Set n to 5, speed to -0.5.*Applied.*changes no entity"))
    viewer.press("Add a rule to w")
    box(viewer, "name").fill("name")
    box(viewer, "with").fill("Position")
    code.fill("add Label")
    send(viewer)
    viewer.press("Remove the rule copy of w")
    viewer.press("Remove")
    expect(page.locator(".processors b")).to_have_text(["roll", "name"])
    assert world.get("model")["params"] == {"n": 5, "speed": -0.5}
    wait_until(lambda: "Label" in world.components(1), "the new rule to run")


def test_an_edit_does_not_silently_replace_someone_elses(viewer, server):
    world = World.create(server, model=BALLS)
    viewer.open("world=w&panel=processors")
    viewer.press("Edit the rule roll of w")
    viewer.page.get_by_role("textbox", name="do", exact=True).fill("position.x += 7")
    theirs = {"name": "roll", "do": "position.x -= 1"}
    world.submit(
        command("remove_processor", {"name": "roll"}),
        command("add_processor", {"processor": theirs}),
    )
    viewer.press("Send")
    viewer.says("dialog[open] .problem", "was changed meanwhile")
    send(viewer)
    world.run(1)
    assert world.components(1)["Position"]["x"] == 7


def test_a_change_goes_only_where_it_is_meant_and_allowed(viewer, server):
    world = World.create(server, model=BALLS)
    world.run(3)
    fork = world.fork("f", tick=0, params={"speed": 2})
    viewer.open("world=w&compare=f&entity=1&panel=entity")
    is_refused(viewer, "Edit in w", "the past of w")
    viewer.press("Edit in f")
    viewer.says("dialog[open] h2", "Entity 1 in f")
    viewer.enter("dialog[open] [name=y]", 5)
    viewer.says("#changes", "f: Change entity 1")
    assert (world.pending(), fork.pending()) == (0, 1)
    viewer.tab("Model")
    viewer.says("#processors-body", "As at tick 0")
    is_refused(viewer, "Change the parameters of w", "the past of w")

    world.submit(command("despawn", {"entity_id": 1}, tick=FOREVER))
    token = make_token(server, "pat", "viewer", "player")
    viewer.page.goto("about:blank")
    viewer.open("world=w&entity=1&panel=processors", token)
    is_refused(viewer, "Change the parameters of w", "needs the maintainer or admin role")
    is_refused(viewer, "Edit the rule roll of w", "rules needs the maintainer or admin role")
    is_refused(viewer, "Withdraw: Despawn entity 1", "needs the admin role")
    viewer.tab("Entity")
    viewer.press("Edit")
    is_refused(viewer, "Remove Position", "needs the coder, maintainer or admin role")
    viewer.enter("dialog[open] [name=y]", 5)
    commands = viewer.tab("Commands")
    commands.get_by_role("button", name="Withdraw: Change entity 1").click()
    expect(commands).to_contain_text("updateby patwithdrawn")
    assert world.pending() == 1
    viewer.press("Manage worlds")
    is_refused(viewer, "Remove w", "Removing a world needs the admin role")


def test_a_world_is_removed_and_its_space_given_back(viewer, server):
    World.create(server, "kept", model=BALLS)
    World.create(server, "doomed", model=BALLS, params={"n": 500}).run(20)
    server.json("POST", "/flush")
    viewer.open("world=doomed")
    viewer.shows("tick 19 · 500 entities")
    viewer.press("Manage worlds")
    row = viewer.page.locator(".usage tr", has_text="doomed")
    size = server.json("GET", "/space")["worlds"][1]["bytes"]
    expect(row.locator("td")).to_have_text(["21", f"{size / 1000:.3g} kB", "0 B", "Remove"])
    viewer.press("Remove doomed")
    viewer.page.keyboard.press("Enter")  # on Cancel
    expect(viewer.page.locator("dialog[open]")).to_have_count(1)
    viewer.press("Remove doomed")
    question = viewer.page.get_by_role("dialog", name="Remove doomed?")
    question.get_by_role("button", name="Remove doomed").click()
    expect(row).to_contain_text("removed")
    viewer.says("#world-name", "kept")
    viewer.press("Run gc")
    viewer.says(".disk", "gc gave back")
    assert [each["name"] for each in server.json("GET", "/space")["worlds"]] == ["kept"]


def test_a_model_is_written_mended_run_and_kept(viewer, server, tickwood):
    page, code = viewer.page, viewer.page.get_by_role("textbox", name="The model's text")
    source = (ROOT / "models/gallery/virus.yaml").read_text()
    viewer.open()
    viewer.says("#welcome", "No worlds yet")
    page.keyboard.press("m")
    page.select_option("#editor-choice", label="virus")
    expect(code).to_have_value(source)

    wrong = source.replace("chance(spread)", "chance(spred)")
    code.fill(wrong)
    code.press("Control+Enter")
    viewer.says("#editor-error", 'did you mean "spread"')
    expect(page.locator("#editor mark")).to_have_text("spred")
    assert code.evaluate(CARET).startswith("spred)")
    code.press("Escape")
    expect(page.locator("#editor-run")).to_be_focused()
    page.reload()
    expect(code).to_have_value(wrong)
    page.select_option("#editor-choice", label="blank")
    code.press_sequentially("spawn:\ncount: 2\n")
    code.press("Shift+Tab")
    expect(code).to_have_value("spawn:\n  count: 2\n")
    page.locator("#editor-choice").select_option(index=1)
    expect(code).to_have_value(wrong)

    code.fill(source)
    viewer.enter("#editor-ticks", 3)
    viewer.shows(re.compile("tick 2 "))
    page.get_by_label("Remove virus, the last try").check()
    code.fill(source + "# more\n")
    code.press("Control+Enter")
    viewer.says("#world-name", "virus-2")
    wait_until(lambda: len(server.json("GET", "/worlds")) == 1, "the last try to be removed")
    with page.expect_download() as download:
        code.press("Control+s")
    assert download.value.suggested_filename == "virus.yaml"
    assert download.value.path().read_text() == source + "# more\n"

    # New world offers any kind of parameter, and hands a faulty file over to the editor.
    viewer.press("Close")
    viewer.press("New world")
    page.wait_for_selector("#create[open]")
    params = {"ink": {"type": "u8[2]", "default": [255, 0]}, "team": {"labels": ["red", "blue"]}}
    page.set_input_files("#create-file", tickwood.write("long.json", {"params": params}))
    expect(box(viewer, "ink")).to_have_value("[255, 0]")
    box(viewer, "team").select_option("blue")
    viewer.enter("#create [name=ink]", "[1, 2]")
    viewer.says("#world-name", "long")
    assert World(server, "long").get("state")["resources"]["Params"] == {
        "ink": [1, 2],
        "team": "blue",
    }
    viewer.press("New world")
    page.wait_for_selector("#create[open]")
    text = '{"description": "café",\n"metrics": {\n"m": "1 + ghost"}}'
    file = {"name": "bad.json", "mimeType": "text/plain", "buffer": text.encode("cp1252")}
    page.set_input_files("#create-file", file)
    viewer.says("#create-error", "Line 1 of bad.json is not UTF-8")
    page.set_input_files("#create-file", file | {"buffer": text.encode("utf-16")})
    viewer.says("#create-description", "café")
    viewer.press("Create")
    viewer.says("#create-error", "Line 3: ")
    viewer.press("Edit its text")
    expect(code).to_have_value(text)
