"""A token that is meant for this machine never goes to the proxy that the environment names."""

import http.server
import ipaddress
import json
import socket
import threading
import urllib.request
from pathlib import Path

import pytest
from conftest import PATIENCE, Program, wait_until
from package import tw


@pytest.fixture
def proxy(monkeypatch):
    """A proxy on loopback that forwards nothing, and the list of what it was asked for."""
    asked = []

    class Refuser(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(502)

    with http.server.HTTPServer(("127.0.0.1", 0), Refuser) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.02]).start()
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{listener.server_port}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        yield asked
        listener.shutdown()


def names_in_hosts_file():
    lines = [line.split("#")[0].split() for line in Path("/etc/hosts").read_text().splitlines()]
    return [name for line in lines if line[:1] == ["127.0.0.1"] for name in line[1:]]


def can_listen(host):
    try:
        family = socket.AF_INET6 if ipaddress.ip_address(host).version == 6 else socket.AF_INET
        socket.create_server((host, 0), family=family).close()
    except OSError:
        return False
    return True


def test_no_spelling_of_loopback_uses_the_proxy(proxy, tickwood):
    names = ["LOCALHOST", "sim.LocalHost", "127.1", "2130706433", "0x7f.0.0.1", "%6cocalhost"]
    names += ["[::ffff:127.0.0.1]"] if can_listen("::1") else []
    local = names_in_hosts_file()
    with tickwood.serve(*(f"--allow-host={name}" for name in local)) as server:
        stranger = Program(tickwood.path, tickwood.folder, tickwood.folder / "none")
        for name in names + local:
            url = f"http://{name}:{server.port}"
            assert stranger.json("world", "list", "--url", url, "--token", server.token) == []
        assert tw.Client(f"http://LOCALHOST:{server.port}", token=server.token).worlds() == []
        assert proxy == []

        with pytest.raises(OSError, match="502"):  # a client that takes no care does use it
            urllib.request.build_opener().open(server.url, timeout=PATIENCE)
        assert len(proxy) == 1


@pytest.mark.parametrize("host", ["127.0.0.2", "::1"])
def test_a_server_that_is_found_through_its_folder_is_reached_directly(proxy, tickwood, host):
    if not can_listen(host):
        pytest.skip(f"this machine has no {host}")
    tickwood.start("serve", "--host", host, "--port", 0)
    wait_until((tickwood.data / "server.json").exists, "the server to listen")
    address = json.loads((tickwood.data / "server.json").read_text())
    assert address["url"] in tickwood("status")
    assert tw.Client(address["url"], token=address["token"]).worlds() == []
    assert proxy == []
