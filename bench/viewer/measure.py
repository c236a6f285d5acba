"""Pictures a second in the viewer: measure.py BUILD [WORDS OF A WORKLOAD'S NAME].

A real server and headless Chromium without a GPU share the machine. The page is as it opens, 1280
by 800 with its charts showing, and the worlds are durable. Each is replayed from its stored ticks,
and then played live, which also runs and stores each tick. The page skips ticks to keep its pace,
so that is the most that a row can reach: 60 replayed, and 40 live.

A picture counts if, in one frame, the canvas has new pixels and names a new tick.
Chromium is driven through its bare debugging pipe, since a test tool has it report and copy every
reply, which nobody's own browser does. Processor time is that of all threads and processes.
It needs Linux's /proc.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Any

REPLAY_PACE, LIVE_PACE = 60, 40
SECONDS = 3
TARGET = 30
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *("--disable-extensions", "--disable-default-apps", "--disable-breakpad", "--no-pings"),
    *("--disable-field-trial-config", "--metrics-recording-only", "--password-store=basic"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

# An illness that nobody resists for long, so that the picture never comes to rest.
NETWORK = {"n": 10_000, "degree": 4, "outbreak": 500, "resistance": 0}
WORKLOADS = [
    ("100,000 entities", "drift", {"n": 100_000}),
    ("a layer of 500 by 500", "diffusion", {"width": 500, "height": 500}),
    ("10,000 nodes and 20,000 links", "virus", NETWORK),
]

# Presses Play, and watches a band across the middle of the picture.
WATCH = """async (pace, seconds) => {
    const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
    const canvas = document.querySelector("canvas"), play = document.getElementById("play");
    const band = () => new Int32Array(
        canvas.getContext("2d").getImageData(0, canvas.height >> 1, canvas.width, 2).data.buffer
    ).reduce((hash, pixel) => (Math.imul(hash, 31) + pixel) | 0);
    const ticks = new Set();
    let before = band();
    const look = () => before !== (before = band()) && ticks.add(canvas.ariaLabel);
    const watcher = new MutationObserver(() => requestAnimationFrame(look));
    watcher.observe(canvas, { attributes: true });
    document.querySelector("#pace :checked").value = pace;
    const start = performance.now();
    play.click();
    do await sleep(50);
    while (play.ariaPressed === "true" && performance.now() - start < 1000 * seconds);
    if (play.ariaPressed === "true") play.click();
    watcher.disconnect();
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


class Browser:
    """One tab. Messages are JSON that ends in a zero byte, on Chromium's descriptors 3 and 4."""

    def __init__(self, program: str, folder: Path) -> None:
        options = ["--headless", "--no-sandbox", "--remote-debugging-pipe", *OFFLINE]
        options.append("--window-size=1280,1000")  # with room for its own bars
        command = [program, *options, f"--user-data-dir={folder}", "about:blank"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.sent = 0
        self.tab: dict[str, str] = {}
        targets = self.send("Target.getTargets")["targetInfos"]
        target = next(each["targetId"] for each in targets if each["type"] == "page")
        self.tab = self.send("Target.attachToTarget", targetId=target, flatten=True)
        size = {"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)

    def send(self, method: str, **params: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        self.sent += 1
        tab = {} if method.startswith("SystemInfo") else self.tab
        message = {"id": self.sent, "method": method, "params": params, **tab}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            text = bytearray()
            while (byte := self.process.stdout.read(1)) != b"\0":
                if not byte:
                    raise SystemExit("chromium ended")
                text += byte
            if (reply := json.loads(text)).get("id") == self.sent:
                return reply["result"]

    def evaluate(self, script: str) -> Any:
        reply = self.send(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        return reply["result"].get("value")

    def wait_for(self, selector: str) -> None:
        deadline = time.monotonic() + 60
        while not self.evaluate(f"!!document.querySelector({json.dumps(selector)})"):
            if time.monotonic() > deadline:
                raise SystemExit(f"the page never had {selector}")
            time.sleep(0.05)

    def seconds_used(self) -> float:
        processes = self.send("SystemInfo.getProcessInfo")["processInfo"]
        return float(sum(process["cpuTime"] for process in processes))


def play(name: str, pace: int, server: Server, browser: Browser) -> None:
    browser.wait_for(".chart")
    time.sleep(0.5)
    before = server.seconds_used(), browser.seconds_used()
    pictures, seconds = browser.evaluate(f"({WATCH})({pace}, {SECONDS})")
    after = server.seconds_used(), browser.seconds_used()
    if pictures == 0:
        raise SystemExit(f"{name}: the picture did not change")
    costs = [f"{1000 * (b - a) / pictures:.1f} ms" for a, b in zip(before, after, strict=True)]
    rate = pictures / seconds
    print(f"| {name} | {rate:.1f} | {' | '.join(costs)} | {rate / TARGET:.2f}x |", flush=True)


def measure(server: Server, browser: Browser, name: str, model: str, params: Any) -> None:
    server.call("POST", "/worlds", {"name": model, "model": model, "params": params})
    server.call("POST", f"/worlds/{model}/run", {"num_steps": REPLAY_PACE * SECONDS})
    browser.send("Page.navigate", url=f"{server.url}/ui/#token={server.token}&world={model}&tick=0")
    browser.wait_for(f"canvas[aria-label*='{model}: tick 0']")
    play(f"{name}, replayed", REPLAY_PACE, server, browser)
    browser.evaluate("document.getElementById('now').click()")
    play(f"{name}, live", LIVE_PACE, server, browser)


def end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    process.wait()


def main(build: str, wanted: str = "") -> None:
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        print("The viewer's benchmark is skipped: it needs chromium.")
        return
    print(
        f"| in the viewer | pictures a second | server, each | browser, each | against {TARGET} |"
    )
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as ending:
        server = Server(Path(build) / "tickwood", Path(folder) / "data")
        ending.callback(end, server.process)
        browser = Browser(chromium, Path(folder) / "browser")
        ending.callback(end, browser.process)
        for name, model, params in WORKLOADS:
            if wanted in name:
                measure(server, browser, name, model, params)


if __name__ == "__main__":
    main(*sys.argv[1:])
