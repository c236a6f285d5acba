"""What the tests of the viewer share: headless Chromium, found on PATH, and a tab in it."""

import csv
import io
import os
import shutil
from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import PATIENCE, wait_until
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=PATIENCE * 1000)

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]

# Balls roll to the right along y = 0, 10, 20 and so on, so x is speed * (tick + 1).
BALLS = {
    "name": "balls",
    "params": {"n": 1, "speed": 1.0},
    "components": {"Position": {"x": "f64", "y": "f64"}, "Label": {"text": "text"}},
    "spawn": [{"count": "n", "with": ["Position"], "do": ["position.y = 10 * index"]}],
    "processors": [{"name": "roll", "do": ["position.x += speed"]}],
    "metrics": {"furthest": "max(position.x)"},
}

# How many pixels of the first picture have exactly a colour, and where their middle is.
FIND_INK = """(ink) => {
    const canvas = document.querySelector("canvas");
    const { width, height } = canvas ?? {};
    if (!width || !height) return null;
    const pixels = canvas.getContext("2d").getImageData(0, 0, width, height).data;
    let count = 0, x = 0, y = 0;
    for (let i = 0; i < width * height; i++) {
        if (ink.every((channel, c) => pixels[4 * i + c] === channel)) {
            count++, x += i % width, y += Math.floor(i / width);
        }
    }
    return count ? { count, x: x / count, y: y / count } : null;
}"""
PLAIN, ORANGE, BLUE = "1b8560", "ee9434", "3572d6"
MARGIN = 28  # pixels around a world's edges


@pytest.fixture(scope="module")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert path, "these tests need chromium on PATH, or its path in $CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


def read_cell(cell):
    try:
        return float(cell)
    except ValueError:
        return cell or None


class Viewer:
    """A tab, with the words that the tests need."""

    def __init__(self, page, server):
        self.page, self.server = page, server
        self.captions = page.locator(".pane:visible > figcaption span")

    def open(self, view="", token=True):
        token = self.server.token if token is True else token
        self.page.goto(f"{self.server.url}/ui/#{f'token={token}&' if token else ''}{view}")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()
        return self.page.get_by_role("tabpanel", name=name)

    def enter(self, selector, text):
        self.page.fill(selector, str(text))
        self.page.press(selector, "Enter")

    def shows(self, *captions):
        expect(self.captions).to_have_text(list(captions))

    def says(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def charts(self, title, *values):
        chart = self.page.get_by_role("figure", name=title, exact=True)
        expect(chart.locator("b")).to_have_text(list(values))

    def inspects(self, *values):
        expect(self.page.locator("#entity-body td")).to_have_text(list(values))

    def download(self, name):
        """The name and the bytes of a file from the dialog of downloads."""
        self.press("Download")
        with self.page.expect_download() as saving:
            self.press(name)
        self.press("Close")
        return saving.value.suggested_filename, saving.value.path().read_bytes()

    def download_rows(self, title):
        name, content = self.download(f"{title} as CSV")
        rows = csv.DictReader(io.StringIO(content.decode(), newline=""))
        return name, [{key: read_cell(cell) for key, cell in row.items()} for row in rows]

    def ends(self, metric):
        """The lowest, median and highest of arm A, of arm B and of their differences."""
        cells = self.page.get_by_role("region", name=metric, exact=True).locator("td")
        return [float(title) for title in cells.evaluate_all("all => all.map((td) => td.title)")]

    def ink(self, colour, that=lambda found: True):
        def find():
            found = self.page.evaluate(FIND_INK, list(bytes.fromhex(colour)))
            return found if found and that(found) else None

        return wait_until(find, f"the picture to show #{colour}")

    def has_address(self, **view):
        def read():
            return parse_qs(urlsplit(self.page.evaluate("location.href")).fragment)

        wait_until(lambda: read() == {k: [str(v)] for k, v in view.items()}, f"the address {view}")


@pytest.fixture
def viewer(browser, server):
    """Fails the test if the page throws, breaks its policy, or asks anything of another host."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, color_scheme="light")
    context.set_default_timeout(PATIENCE * 1000)
    page = context.new_page()
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: requests.append(request.url))
    yield Viewer(page, server)
    context.close()
    assert faults == []
    assert all(url.startswith(server.url) and server.token not in url for url in requests)
