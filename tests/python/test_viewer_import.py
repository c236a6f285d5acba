"""Importing in the viewer, and the route that lists a file's columns for it."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect
from serving import World
from viewing import BALLS

pytest_plugins = ["viewing"]
pytestmark = pytest.mark.optimised

TOWN = {
    "components": {"Person": {"age": "u8"}, "Home": {"x": "f32", "y": "f32"}, "Susceptible": {}},
}
PEOPLE = "A town\n\nID;Age;East (km);<b>North</b>\n1;35;0,5;4,25\n2;;1,5;2\n"


def choose_file(viewer, name, content):
    upload = {"name": name, "mimeType": "text/csv", "buffer": content}
    viewer.page.set_input_files("#import-file", upload)


def test_the_columns_of_a_file_are_listed_though_it_would_be_refused(server):
    world = World.create(server, model=TOWN)

    def listed(body, query=""):
        return [
            tuple(each.values()) for each in world.post(f"import/columns{query}", body)["columns"]
        ]

    rest = b"0,1,2,3,old,yes\n" * 100_000
    assert listed(b",ID,x,X,Age,susceptible\n" + rest) == [
        ("column1", None, False),
        ("ID", None, True),
        ("column3", "home__x", False),
        ("column4", None, True),
        ("Age", "person__age", False),
        ("susceptible", "susceptible", False),
    ]
    assert listed(b"1 2\n", "?no_header=true&delimiter=space") == [
        ("column1", None, True),
        ("column2", None, True),
    ]
    parquet = io.BytesIO()
    pq.write_table(pa.table({"id": [1], "age": [2]}), parquet)
    assert listed(parquet.getvalue()) == [("id", None, True), ("age", "person__age", False)]
    assert "empty" in world.post("import/columns", b"", status=400)["detail"]
    assert world.get()["entity_count"] == 0


def test_columns_are_mapped_and_the_rows_go_into_the_world_that_is_named(viewer, server):
    page = viewer.page
    full = World.create(server, "full", model=BALLS)
    town = World.create(server, "town", model=TOWN)
    viewer.open("world=full&compare=town")
    viewer.shows("the start · 1 entity", "the start · 0 entities")

    choose_file(viewer, "people.csv", PEOPLE.encode())
    viewer.says("#import-title", "Import people.csv into town")
    viewer.says("#import-report", "Choose a field for “ID”, “East (km)”, “<b>North</b>”")
    expect(page.locator("#import-submit")).to_be_disabled()
    page.get_by_label("East (km)").select_option("home.x")
    page.get_by_label("<b>North</b>").select_option("home.y")
    page.check("#import-with [value=Susceptible]")
    viewer.press("leave it out")
    viewer.says("#import-report", "2 rows will go into town")
    viewer.says("#import-report", "1 blank cell took the default: person__age=1.Ignored: ID.")
    assert town.get()["entity_count"] == 0
    viewer.press("Import rows")
    viewer.says("#toasts", "Imported 2 rows into town.")
    expected = {"Person": {"age": 35}, "Home": {"x": 0.5, "y": 4.25}, "Susceptible": {}}
    assert town.components(1) == expected
    assert full.get()["entity_count"] == 1

    # A refusal that names an option opens the box for it.
    viewer.shows("the start · 1 entity", "the start · 2 entities")
    choose_file(viewer, "spaces.txt", b"x y\n7 8\n")
    viewer.says("#import-title", "into full")
    page.select_option("#import-world", label="town")
    viewer.says("#import-report", "use --delimiter space")
    viewer.enter("[name=delimiter]", "space")
    viewer.says("#import-report", "1 row will go into town, with Home.")
    viewer.press("Import rows")
    viewer.shows("the start · 1 entity", "the start · 3 entities")
    assert town.components(3) == {"Home": {"x": 7, "y": 8}}
