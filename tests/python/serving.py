"""What the tests of the server share."""

import json
import socket
from pathlib import Path
from urllib.parse import urlencode

from conftest import PATIENCE, wait_until

MODEL = {
    "name": "movers",
    "params": {"n": 3, "dt": 1.0},
    "components": {
        "Position": {"x": "f64"},
        "Velocity": {"vx": {"type": "f64", "default": 1}},
        "Name": {"text": "text"},
        "Frozen": {},
    },
    "spawn": [{"count": "n", "with": ["Position", "Velocity"], "do": ["position.x = 100 * index"]}],
    "processors": [
        {"name": "move", "without": ["Frozen"], "do": ["position.x += velocity.vx * dt"]}
    ],
    "metrics": {"count": "count(Position)", "mean_x": "mean(position.x)"},
}
FOREVER = 10**12  # ticks


def command(kind, payload, **more):
    return {"type": kind, "payload": payload, **more}


def spawn(x=0, **more):
    return command("spawn", {"components": [{"Position": {"x": x}}]}, **more)


def message(**more):
    return command("message", {"content": "hello"}, **more)


def make_token(server, name, *roles, **more):
    return server.json("POST", "/tokens", {"name": name, "roles": roles, **more})["token"]


def cpu_ticks(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def under_way(server, start):
    """Calls `start`, and returns what it does once the server is hard at work."""
    before = cpu_ticks(server)
    started = start()
    wait_until(lambda: cpu_ticks(server) > before + 15, "the work to begin")
    return started


class World:
    """The routes under /worlds/NAME, as one actor."""

    def __init__(self, server, name, token=True):
        self.server, self.name, self.token = server, name, token

    @classmethod
    def create(cls, server, name="w", **more):
        server.json("POST", "/worlds", {"name": name, "model": MODEL, **more})
        return cls(server, name)

    def using(self, token):
        return World(self.server, self.name, token)

    def path(self, route="", **query):
        ending = f"?{urlencode(query, doseq=True)}" if query else ""
        return f"/worlds/{self.name}{route and '/'}{route}{ending}"

    def get(self, route="", status=200, **query):
        return self.server.json("GET", self.path(route, **query), status=status, token=self.token)

    def raw(self, route, **query):
        reply = self.server.request("GET", self.path(route, **query), token=self.token)
        assert reply.status == 200, reply.body
        return reply.body

    def post(self, route, body=None, status=200, **options):
        return self.server.json("POST", self.path(route), body, status, token=self.token, **options)

    def remove(self, status=200):
        return self.server.json("DELETE", self.path(), status=status, token=self.token)

    def submit(self, *commands, status=200):
        return self.post("commands/batch", {"commands": commands}, status)

    def withdraw(self, id_, status=200):
        return self.server.json(
            "DELETE", self.path(f"commands/{id_}"), None, status, token=self.token
        )

    def run(self, steps, status=200, **more):
        return self.post("run", {"num_steps": steps, **more}, status)

    def fork(self, name, **more):
        self.post("fork", {"name": name, **more})
        return World(self.server, name, self.token)

    def components(self, entity, **query):
        return self.get(f"entities/{entity}", **query)["components"]

    def pending(self):
        return self.get("commands/pending")["pending_count"]

    def await_progress(self):
        """Returns once the world has run at least two more ticks."""
        tick = self.get()["tick"]
        wait_until(lambda: self.get()["tick"] > tick + 1, f"{self.name} to advance")


def begin_request(server, method, path, body=None, token=None, length=None):
    """A socket on which a request has been sent, and nothing read."""
    data = b"" if body is None else json.dumps(body).encode()
    head = (
        f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {token or server.token}\r\n"
        f"Content-Length: {length or len(data)}\r\n\r\n"
    )
    connection = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
    connection.sendall(head.encode() + data)
    return connection
