"""The viewer's main path in a stock Firefox, found on PATH and driven by Mozilla's Marionette."""

import csv
import os
import re
import shutil
import socket
import statistics

import pytest
from conftest import PATIENCE, wait_until
from marionette_driver import By, errors
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

pytestmark = [pytest.mark.optimised, pytest.mark.slow]

# Whatever Firefox would ask of its makers, on top of what Marionette switches off.
SWITCHED_OFF = """
    app.normandy.enabled app.shield.optoutstudies.enabled app.update.auto app.update.enabled
    browser.discovery.enabled browser.ml.enable browser.newtabpage.enabled
    browser.region.update.enabled browser.safebrowsing.blockedURIs.enabled
    browser.safebrowsing.downloads.enabled browser.safebrowsing.downloads.remote.enabled
    browser.safebrowsing.malware.enabled browser.safebrowsing.phishing.enabled
    browser.safebrowsing.update.enabled browser.search.update browser.topsites.contile.enabled
    browser.translations.enable datareporting.healthreport.uploadEnabled
    datareporting.policy.dataSubmissionEnabled datareporting.usage.uploadEnabled
    dom.push.connection.enabled extensions.blocklist.enabled extensions.getAddons.cache.enabled
    extensions.systemAddon.update.enabled extensions.update.enabled
    identity.fxaccounts.enabled media.gmp-manager.updateEnabled
    messaging-system.rsexperimentloader.enabled network.captive-portal-service.enabled
    network.connectivity-service.enabled network.prefetch-next network.proxy.allow_bypass
    network.proxy.failover_direct security.remote_settings.crlite_filters.enabled
    security.remote_settings.intermediates.enabled toolkit.telemetry.enabled
    toolkit.telemetry.unified
"""


LISTEN_FOR_FAULTS = """window.faults = [];
    for (const type of ["error", "unhandledrejection", "securitypolicyviolation"]) {
        window.addEventListener(type, (event) =>
            window.faults.push(`${type}: ${event.message ?? event.reason ?? event.blockedURI}`));
    }"""

COUNT_COLOURS = """const canvas = document.querySelector(".pane canvas");
    if (!canvas?.width) return 0;
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;"""

NOT_READY = (
    errors.NoSuchElementException,
    errors.StaleElementException,
    errors.ElementNotInteractableException,
    errors.ElementClickInterceptedException,
)


def preferences(proxy_port, downloads):
    """Nothing runs in the background, and whatever asks for another host finds a closed proxy."""
    return dict.fromkeys(SWITCHED_OFF.split(), False) | {
        "browser.region.network.url": "",
        "services.settings.server": "data:,#remote-settings-dummy/v1",
        "toolkit.telemetry.server": "data:,",
        "network.dns.disabled": True,
        "network.trr.mode": 5,  # no DNS over HTTPS
        "network.proxy.type": 1,  # as given here; loopback is never proxied
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": proxy_port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": proxy_port,
        "browser.download.folderList": 2,  # the one given here
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }


class Tab:
    """Each word waits until the page is ready for it."""

    def __init__(self, driver):
        self.driver = driver

    def act(self, how, target, action):
        def attempt():
            try:
                action(self.driver.find_element(how, target))
            except NOT_READY:
                return False
            return True

        wait_until(attempt, target)

    def press(self, name):
        named = f'(normalize-space()="{name}" or @aria-label="{name}")'
        usable = 'not(@aria-disabled="true" or ancestor::dialog[not(@open)])'
        self.act(By.XPATH, f"//button[{named} and {usable}]", lambda button: button.click())

    def click(self, selector):
        self.act(By.CSS_SELECTOR, selector, lambda element: element.click())

    def fill(self, selector, *keys):
        def type_over(box):
            box.send_keys(Keys.CONTROL, "a")
            box.send_keys(*map(str, keys))

        self.act(By.CSS_SELECTOR, selector, type_over)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((n) => n.textContent)"
        return self.driver.execute_script(script, [selector])

    def says(self, selector, text):
        wait_until(lambda: text in " ".join(self.texts(selector)), f"{selector} to say {text}")


@pytest.fixture
def tab(server, tmp_path, monkeypatch):
    """Fails the test if the page throws or breaks its policy."""
    path = shutil.which(os.environ.get("FIREFOX", "firefox-esr"))
    assert path, "this test needs firefox-esr on PATH, or a Firefox's path in $FIREFOX"
    monkeypatch.setenv("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "1")
    monkeypatch.setenv("MOZ_CRASHREPORTER_DISABLE", "1")
    monkeypatch.setenv("HOME", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        free_port = probe.getsockname()[1]
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        driver = Marionette(
            port=free_port,
            app="fxdesktop",
            bin=path,
            headless=True,
            prefs=preferences(proxy.getsockname()[1], tmp_path),
            workspace=str(tmp_path),
            gecko_log=str(tmp_path / "firefox.log"),
            startup_timeout=PATIENCE,
        )
        try:
            driver.start_session()
            driver.set_window_rect(width=1366, height=900)
            driver.navigate(f"{server.url}/ui/#token={server.token}")
            driver.execute_script(LISTEN_FOR_FAULTS, sandbox=None)
            yield Tab(driver)
            assert driver.execute_script("return window.faults", sandbox=None) == []
        finally:
            driver.cleanup()


def test_the_main_path(tab, server, tickwood, tmp_path):
    def download(title, name):
        tab.press("Download")
        tab.press(title)
        file = tmp_path / name
        wait_until(
            lambda: file.exists() and file.stat().st_size and not any(tmp_path.glob("*.part")), name
        )
        tab.click("#downloads-close")
        return file

    def numbers(file, *columns):
        with file.open(newline="") as lines:
            return [[float(row[name]) for name in columns] for row in csv.DictReader(lines)]

    # Create, with a seed that a double would round.
    tab.press("New world")
    tab.act(By.XPATH, '//dialog[@open]//option[.="wolfsheep"]', lambda option: option.click())
    tab.fill("#create-name", "meadow")
    tab.fill("#create-seed", 2**53 + 1, Keys.ENTER)
    tab.says("#world-facts", f"seed {2**53 + 1}")

    # Run, and scrub.
    tab.fill("#steps", 30)
    tab.press("Run")
    tab.says(".pane figcaption", "tick 29")
    wait_until(lambda: tab.driver.execute_script(COUNT_COLOURS) > 10, "the picture")
    tab.fill("#tick", 11, Keys.ENTER)
    tab.says(".pane figcaption", "tick 11")
    tab.act(By.ID, "slider", lambda slider: slider.send_keys(Keys.ARROW_LEFT))
    tab.says(".pane figcaption", "tick 10")
    metrics = tickwood.rows("metrics", "meadow")
    shown = [f"{value:g}" for name, value in metrics[10].items() if name != "tick"]
    wait_until(lambda: tab.texts("#metrics-body figcaption b") == shown, f"the metrics {shown}")

    # Inspect whatever is in the middle of the picture.
    tab.click(".pane canvas")
    tab.says("#entity-body h2", "Entity")
    entity = re.search(r"\d+", tab.texts("#entity-body h2")[0])[0]
    place = server.json("GET", f"/worlds/meadow/entities/{entity}?tick=10")["components"][
        "Position"
    ]
    tab.says("#entity-body table", f"x{place['x']}y{place['y']}")

    # Change it, at the present.
    tab.press("Live")
    tab.press("Model")
    tab.press("Change the parameters of meadow")
    tab.fill("dialog[open] [name=sheep_gain]", 6, Keys.ENTER)
    tab.says("#changes", "Waits for tick 30")
    tab.press("Step")
    tab.says("#changes", "Applied in tick 30")
    assert server.json("GET", "/worlds/meadow/model")["params"]["sheep_gain"] == 6

    # Fork and compare.
    tab.fill("#tick", 11, Keys.ENTER)
    tab.says(".pane figcaption", "tick 11")
    tab.press("Fork here")
    tab.fill("#fork-name", "hungry")
    tab.fill("#fork [name=wolf_gain]", 4, Keys.ENTER)
    tab.says("#difference", "wolf_gain")
    tab.says("#toasts", "hungry ran 19 ticks")

    # Arms, and their rows.
    tab.press("Arms")
    tab.press("Go to the fork, at tick 11")
    tab.says("#arms-origin b", "tick 11")
    tab.fill("#arms-seeds", 6, Keys.ENTER)
    tab.says("#findings h2", "19 steps from tick 11, with seeds 1 to 6")
    rollout = ("rollout", "meadow", "--tick", 11, "--seeds", "1..6", "--steps", 19)
    arms = [tickwood.rows(*rollout), tickwood.rows(*rollout, "--set", "wolf_gain=4")]
    medians = [statistics.median(row["wolves"] for row in rows[18::19]) for rows in arms]
    assert tab.texts("[aria-label=wolves] td:nth-child(3)")[:2] == [f"{m:g}" for m in medians]
    columns = ("seed", "tick", "wolves")
    saved = numbers(download("Arms as CSV", "meadow-hungry-arms.csv"), *columns)
    assert saved == [[row[name] for name in columns] for rows in arms for row in rows]

    # The other downloads.
    both = tickwood.rows("metrics", "meadow") + tickwood.rows("metrics", "hungry")
    saved = numbers(download("Metrics as CSV", "meadow-hungry-metrics.csv"), "sheep")
    assert saved == [[row["sheep"]] for row in both]
    picture = download("Picture as PNG", "meadow-and-hungry-tick-11.png")
    assert picture.read_bytes().startswith(b"\x89PNG")
    tickwood("world", "unpack", download("Run as pack", "meadow.twpack"), "--name", "again")
    assert tickwood.json("diff", "meadow", "again")["same"]

    # A model of one's own, with a mistake at first.
    tab.press("Write a model")
    tab.fill("#editor textarea", "spawn: {count: 3}\nmetrics: {m: ghost}")
    tab.press("Run it")
    tab.says("#editor mark", "ghost")
    tab.fill("#editor textarea", "spawn: {count: 3}\nmetrics: {m: tick}")
    tab.press("Run it")
    tab.says(".pane figcaption", "3 entities")
