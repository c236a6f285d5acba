"""The viewer's picture and its look, in headless Chromium: what the pixels and the legend say."""

import json
import math
import re
import struct

import numpy as np
import pytest
from conftest import wait_until
from PIL import Image
from playwright.sync_api import expect
from serving import World, command
from viewing import BALLS, BLUE, ORANGE, PLAIN

pytest_plugins = ["viewing"]
pytestmark = pytest.mark.optimised

RED, GREY = "d6455d", "b3b6ae"
POSITION = {"Position": {"x": "f64", "y": "f64"}}

# The least contrast of any text in view with what is behind it, and that text.
FAINTEST_TEXT = """() => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (layers) => {
        for (const layer of layers) (pen.fillStyle = layer), pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((value) =>
            value > 10 ? ((value / 255 + 0.055) / 1.055) ** 2.4 : value / 255 / 12.92);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const found = [...document.querySelectorAll("body *")].flatMap((node) => {
        const text = node.matches("input:not([type=range], [type=checkbox]), select")
            ? node.value || node.placeholder
            : [...node.childNodes].map((child) => child.nodeValue ?? "").join("").trim();
        const isOff = node.closest("[aria-disabled=true], :disabled");
        if (!text || isOff || !node.checkVisibility()) return [];
        const behind = [];
        for (let at = node; at; at = at.parentElement)
            behind.unshift(getComputedStyle(at).backgroundColor);
        const { color } = getComputedStyle(node, node.placeholder === text ? "::placeholder" : "");
        const ratio = luminance([...behind, color]) / luminance(behind);
        return [[Math.max(ratio, 1 / ratio), text]];
    });
    return found.sort((a, b) => a[0] - b[0])[0];
}"""

# Each colour of text that the page names, on each of its backgrounds and on its own tint.
SAMPLE_TEXT = """() => {
    for (const ink of ["text", "muted", "accent", "other", "danger"]) {
        const tint = `color-mix(in srgb, var(--${ink}) 12%, var(--surface))`;
        for (const ground of ["var(--paper)", "var(--raised)", "var(--hover)", tint]) {
            const sample = document.body.appendChild(document.createElement("p"));
            sample.textContent = `${ink} on ${ground}`;
            Object.assign(sample.style, { color: `var(--${ink})`, background: ground });
        }
    }
}"""


def legend(viewer, *keys):
    expect(viewer.page.locator("#legend > *")).to_have_text(list(keys))


def read_columns(world, **query):
    """Each array's description, with its values if they were sent."""
    body = world.raw("columns", drawing="true", **query)
    start = 4 + struct.unpack_from("<I", body)[0]
    header = json.loads(body[4:start])
    for column in header["columns"]:
        if "offset" in column:
            code = f"<{header['count']}{'f' if column['type'] == 'f32' else 'd'}"
            column["values"] = list(struct.unpack_from(code, body, start + column["offset"]))
    return header["columns"]


def test_columns_for_drawing_are_sent_once_and_never_spoilt(server):
    fields = {"near": "f64", "far": "f64", "vast": "f64", "small": "i64", "large": "i64"}
    values = ["index", "1e9 + index", "1e200 * index", "index", "16777217 * index"]
    rules = [f"a.{name} = {value}" for name, value in zip(fields, values, strict=True)]
    model = {
        "components": {"A": fields},
        "spawn": [{"count": 3, "do": rules}],
        "processors": [{"name": "move", "do": "a.near += 0.5"}],
    }
    world = World.create(server, model=model)
    query = {"columns": ",".join(f"a.{name}" for name in fields) + ",Later", "precision": "f32"}
    *first, later = read_columns(world, **query)
    assert [column["type"] for column in first] == ["f32", "f32", "f64", "f64", "f32", "f64"]
    assert [column["values"][1] for column in first] == [2, 1, 1e9 + 1, 1e200, 1, 16777217]
    assert all(map(math.isnan, later["values"]))

    world.run(1)
    held = ",".join(column["digest"] for column in [*first, later])
    for rows in ({}, {"where": "a.small >= 0"}):
        second = read_columns(world, held=held, **query, **rows)
        sent = {column["name"]: column["values"] for column in second if "values" in column}
        assert sent == {"a__near": [0.5, 1.5, 2.5]}

    # Entity 1 moves to another archetype, and 3 gains a sparse component.
    for entity, name in ((1, "Dense"), (3, "Sparse")):
        kind = {"name": name, "fields": {"v": "i16"}, "sparse": name == "Sparse"}
        gain = {"entity_id": entity, "components": [{name: {"v": -entity}}]}
        world.submit(command("define_component", kind), command("add_component", gain))
    world.run(1)
    arrays = [c["values"] for c in read_columns(world, columns="dense.v,Dense,sparse.v,Sparse")]
    rows = [[None if math.isnan(v) else v for v in row] for row in zip(*arrays, strict=True)]
    assert sorted(rows) == [[1, -1, 1, None, 0], [2, None, 0, None, 0], [3, None, 0, -3, 1]]


def test_a_rare_kind_shows_in_a_crowd_wherever_its_rows_are(viewer, server):
    # Half of the ill come first and half last, and each shares its place with 49 of the well.
    place = "position.x = index % 40; position.y = int(index / 40) % 25"
    ill = "health.state = int(index < 10 or index >= 49990)"
    model = {
        "components": POSITION | {"Health": {"state": "u8"}},
        "spawn": [{"count": 50_000, "do": [place, ill]}],
        "view": {"colour": "health.state", "palette": {"well": f"#{BLUE}", "ill": f"#{RED}"}},
    }
    World.create(server, model=model, history="none")
    viewer.open()
    assert viewer.ink(RED)["count"] >= 20 * 12
    legend(viewer, "well", "ill")
    viewer.says(".pane:visible .footnote", "Rare kinds are drawn larger.")

    # Those with a value on a ramp are one kind among the grey: 20 of them, and then 1,500.
    scatter = "position.x = random(0, 1); position.y = random(0, 1)"
    for count, pixels in ((20, 12), (1500, 3)):
        spawn = [
            {"count": count, "do": [scatter, "ill.days = index % 2"]},
            {"count": 70_000, "do": scatter},
        ]
        model = {"components": POSITION | {"Ill": {"days": "f64"}}, "spawn": spawn}
        World.create(server, f"w{count}", model=model, history="none")
        viewer.open(f"world=w{count}&colour=ill__days")
        viewer.shows(f"the start · {70_000 + count:,} entities")
        viewer.ink("ec9a0c", lambda found, least=pixels * count / 2: found["count"] >= least)


def test_the_picture_says_what_it_cannot_draw_or_colour(viewer, server):
    # One entity leaves at each tick: for infinity, for NaN, and then the last for infinity too.
    leave = "if position.y == tick then position.x = (tick == 1 ? 0.0 : 1.0) / 0.0"
    model = {
        "components": POSITION,
        "spawn": [{"count": 3, "do": "position.y = index"}],
        "processors": [{"name": "leave", "do": leave}],
    }
    world = World.create(server, name="w", model=model)
    world.run(3)
    world.submit(command("define_component", {"name": "Mood", "fields": {"level": "i32"}}))
    world.run(1)
    viewer.open("world=w&tick=-1&colour=mood__level")
    viewer.shows("the start · 3 entities")
    viewer.ink(GREY)
    legend(viewer, "no mood.level")
    viewer.page.select_option("#colour", "none")
    viewer.ink(PLAIN)

    infinite = "not drawn: position.x or position.y is infinite."
    nan = "1 entity is not drawn: position.x or position.y is NaN."
    viewer.enter("#tick", 0)
    expect(viewer.page.locator(".footnote:visible")).to_have_text(f"1 entity is {infinite}")
    viewer.enter("#tick", 2)
    expect(viewer.page.locator(".pane:visible .message")).to_have_text(
        f"2 entities are {infinite} {nan}"
    )
    legend(viewer)


def test_a_layout_is_untangled_at_any_size_and_steady(viewer, server):
    # The two nodes that are marked lie opposite each other on a ring.
    model = {
        "components": {"Node": {"mark": "u8"}},
        "networks": {"Tie": {}},
        "spawn": [
            {"count": 40, "do": "node.mark = index == 0 ? 1 : index == 20 ? 2 : 0"},
            {"network": "Tie", "among": "Node", "small_world": {"degree": 2, "rewire": 0}},
        ],
        "view": {"colour": "node.mark"},
    }
    world = World.create(server, name="ring", model=model)
    world.run(1)
    world.submit(command("despawn", {"entity_id": 10}))
    world.run(1)
    viewer.open("world=ring&tick=0")
    viewer.shows("tick 0 · 80 entities")
    legend(viewer, "0", "1", "2", "link")
    ring = viewer.ink(ORANGE)
    before = [(found["x"], found["y"]) for found in map(viewer.ink, (BLUE, "1f9d6b"))]
    assert math.dist(*before) > 400
    viewer.enter("#tick", 1)
    viewer.ink(ORANGE, lambda found: found != ring)
    after = [(found["x"], found["y"]) for found in map(viewer.ink, (BLUE, "1f9d6b"))]
    assert max(map(math.dist, before, after)) < 25

    # In a lattice of 40 by 40 whose nodes are numbered in no order, links must end up short.
    stretch = viewer.page.evaluate("""async () => {
        const { arrange } = await import("./springs.js");
        const node = (x, y) => ((40 * y + x) * 617) % 1600, ends = [];
        for (let a = 0; a < 40; a++)
            for (let b = 1; b < 40; b++)
                ends.push(node(a, b - 1), node(a, b), node(b - 1, a), node(b, a));
        const { xs, ys } = await arrange(1600, Uint32Array.from(ends));
        const apart = (a, b) => Math.hypot(xs[a] - xs[b], ys[a] - ys[b]);
        const longest = Math.max(...ends.map((end, i) => apart(end, ends[i ^ 1])));
        return longest / Math.min(apart(node(0, 0), node(39, 39)), apart(node(0, 39), node(39, 0)));
    }""")
    assert stretch < 0.08  # 0.018 on squared paper


def test_agents_stand_on_their_ground_and_both_panes_are_saved(viewer, server):
    model = {
        "params": {"flow": 0.0},
        "components": {"Position": {"x": "i32", "y": "i32"}},
        "grid": {"x": "position.x", "y": "position.y", "width": 4, "height": 2},
        "layers": {"water": {"type": "f64", "fill": "cell.x == 0 ? 8 : 0"}},
        "spawn": [{"count": 1, "do": "move to cell_at(3, 1)"}],
        "processors": [{"name": "flood", "do": "water = min(water + flow, 8)"}],
        "view": {"ground_palette": [f"#{ORANGE}", f"#{BLUE}"]},
    }
    dry = World.create(server, name="dry", model=model)
    World.create(server, name="wet", model=model, params={"flow": 8}).run(1)
    dry.run(1)
    viewer.open("world=dry&compare=wet")
    viewer.shows("tick 0 · 9 entities", "tick 0 · 9 entities")
    legend(viewer, "water08", "agents")
    water, sand, agent = (viewer.ink(ink) for ink in (BLUE, ORANGE, "43203a"))
    assert sand["count"] / water["count"] == pytest.approx(3, rel=0.05)
    assert water["x"] < sand["x"] < agent["x"] and agent["y"] < sand["y"]

    viewer.press("Download")
    with viewer.page.expect_download() as download:
        viewer.press("Picture as PNG")
    assert download.value.suggested_filename == "dry-and-wet-tick-0.png"
    image = np.asarray(Image.open(download.value.path()).convert("RGB"))

    def count(part, ink):
        return (part == list(bytes.fromhex(ink))).all(axis=2).sum()

    top = 2 * 34
    bottom = top + 2 * round(viewer.page.locator("canvas").first.bounding_box()["height"])
    middle = image.shape[1] // 2
    left, right = image[top:bottom, :middle], image[top:bottom, middle:]
    assert count(left, BLUE) == pytest.approx(4 * water["count"], rel=0.05)
    assert count(right, BLUE) == pytest.approx(16 * water["count"], rel=0.05)
    assert count(right, ORANGE) == 0 and count(left, "43203a") == count(right, "43203a") > 0
    assert count(image[:top, :middle], "146c50") > 0 and count(image[:top, middle:], "a04a06") > 0
    assert all(count(image[bottom:], ink) > 0 for ink in (BLUE, ORANGE, "43203a"))


def test_deep_forks_are_readable_on_a_phone_and_all_text_has_contrast(viewer, server):
    names = ["a-meadow-with-a-rather-long-name"]
    world = World.create(server, name=names[0], model=BALLS)
    for speed, more in enumerate(["-wetter", "-fewer-wolves", "-once-more"], 2):
        world.run(2)
        names.append(names[-1] + more)
        world = world.fork(names[-1], params={"speed": speed})
    world.run(2)
    page = viewer.page
    page.set_viewport_size({"width": 390, "height": 700})
    viewer.open(f"world={names[2]}&compare={names[3]}")
    viewer.says("#difference", "speed")
    viewer.shows(re.compile("^tick 5"), re.compile("^tick 5"))
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    labels = page.locator("#tree .world > span, #world-name, .pane figcaption > *")
    assert labels.count() >= 4 * 3 + 1 + 4
    is_cut = "node => node.scrollWidth > node.clientWidth && node.textContent"
    assert labels.evaluate_all(f"nodes => nodes.map({is_cut}).filter(Boolean)") == []
    for pane in page.locator(".pane").all():
        caption, picture = (pane.locator(part).bounding_box() for part in ("figcaption", "canvas"))
        assert picture["height"] >= 280 and picture["y"] >= caption["y"] + caption["height"]

    page.set_viewport_size({"width": 1000, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 1000
    page.evaluate(SAMPLE_TEXT)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        for tab in page.get_by_role("tab").all():
            tab.click()
            wait_until(page.get_by_role("tabpanel").inner_text, "the tab to fill")
            contrast, text = page.evaluate(FAINTEST_TEXT)
            assert contrast >= 4.5, f"{scheme}: {text}"
