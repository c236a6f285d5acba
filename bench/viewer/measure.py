"""Pictures a second in the viewer: measure.py BUILD [WORDS OF A WORKLOAD'S NAME].

A real server and headless Chromium without a GPU share the machine. The page is as it opens, 1280
by 800 with its charts showing, and the worlds are durable. Each is replayed from its stored ticks,
and then played live, which also runs and stores each tick. The pace is 60 ticks a second, which is
also the most frames that the browser shows.

A picture counts if, in one of those frames, the canvas has new pixels and names a new tick.
Processor time is that of all threads and processes. It needs Linux's /proc.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

PACE = 60
SECONDS = 3
TARGET = 30
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]

# An illness that nobody resists for long, so that the picture never comes to rest.
NETWORK = {"n": 10_000, "degree": 4, "outbreak": 500, "resistance": 0}
WORKLOADS = [
    ("100,000 entities", "drift", {"n": 100_000}),
    ("a layer of 500 by 500", "diffusion", {"width": 500, "height": 500}),
    ("10,000 nodes and 20,000 links", "virus", NETWORK),
]

# Presses Play, and watches a band across the middle of the picture until it stops or time is up.
WATCH = """async (seconds) => {
    const canvas = document.querySelector("canvas"), play = document.getElementById("play");
    const band = () => new Int32Array(
        canvas.getContext("2d").getImageData(0, canvas.height >> 1, canvas.width, 8).data.buffer
    ).reduce((hash, pixel) => (Math.imul(hash, 31) + pixel) | 0);
    const ticks = new Set();
    let before = band();
    const start = performance.now();
    play.click();
    do {
        await new Promise(requestAnimationFrame);
        if (before !== (before = band())) ticks.add(canvas.ariaLabel);
    } while (play.ariaPressed === "true" && performance.now() - start < 1000 * seconds);
    if (play.ariaPressed === "true") play.click();
    return [ticks.size, (performance.now() - start) / 1000];
}"""


class Server:
    def __init__(self, program: Path, folder: Path) -> None:
        command = [str(program), "serve", "--data", str(folder), "--port", "0", "--quiet", "--json"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        if not (self.process.stdout and self.process.stdout.readline()):
            raise SystemExit("the server did not start")
        address = json.loads((folder / "server.json").read_text())
        self.url, self.token = address["url"], address["token"]

    def call(self, method: str, path: str, body: Any = None) -> None:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    def seconds_used(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def seconds_used(browser: Browser) -> float:
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return float(sum(process["cpuTime"] for process in processes))


def play(name: str, server: Server, browser: Browser, page: Page) -> None:
    page.wait_for_timeout(700)  # for the charts to arrive
    before = server.seconds_used(), seconds_used(browser)
    pictures, seconds = page.evaluate(WATCH, SECONDS)
    after = server.seconds_used(), seconds_used(browser)
    if pictures == 0:
        raise SystemExit(f"{name}: the picture did not change")
    costs = [f"{1000 * (b - a) / pictures:.1f} ms" for a, b in zip(before, after, strict=True)]
    rate = pictures / seconds
    print(f"| {name} | {rate:.1f} | {' | '.join(costs)} | {rate / TARGET:.2f}x |", flush=True)


def measure(server: Server, browser: Browser, name: str, model: str, params: Any) -> None:
    server.call("POST", "/worlds", {"name": model, "model": model, "params": params})
    server.call("POST", f"/worlds/{model}/run", {"num_steps": PACE * SECONDS})
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(f"{server.url}/ui/#token={server.token}&world={model}&tick=0")
    page.wait_for_selector("canvas[aria-label*='tick 0']")
    page.eval_on_selector("#pace :checked", f"option => option.value = {PACE}")
    play(f"{name}, replayed", server, browser, page)
    page.click("#now")
    play(f"{name}, live", server, browser, page)
    page.close()


def main(build: str, wanted: str = "") -> None:
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        print("The viewer's benchmark is skipped: it needs chromium.")
        return
    print(
        f"| in the viewer | pictures a second | server, each | browser, each | against {TARGET} |"
    )
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        server = Server(Path(build) / "tickwood", Path(folder))
        try:
            for name, model, params in WORKLOADS:
                if wanted in name:
                    measure(server, browser, name, model, params)
        finally:
            server.process.terminate()
            server.process.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
