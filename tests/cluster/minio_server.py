"""A real MinIO on loopback, with the bucket `runs`, which a test can kill and start again."""

import contextlib
import os
import select
import signal
import socket
import socketserver
import subprocess
import threading
import urllib.request

import psutil
import pytest
from conftest import ROOT, wait_until
from fake_s3 import KEY_ID, REGION, SECRET, environment
from pyarrow import fs

PROGRAM = os.environ.get("MINIO", ROOT / "build-tools/minio/bin/minio")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Minio:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.env = environment(self.port)
        self.url = self.env["AWS_ENDPOINT_URL"]
        self.start()
        self.files = fs.S3FileSystem(
            access_key=KEY_ID,
            secret_key=SECRET,
            region=REGION,
            endpoint_override=self.url,
            allow_bucket_creation=True,
        )
        self.files.create_dir("runs")

    def start(self):
        env = {
            "HOME": str(self.folder),
            "MINIO_ROOT_USER": KEY_ID,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_SITE_REGION": REGION,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        addresses = ["--address", f"127.0.0.1:{self.port}"]
        addresses += ["--console-address", f"127.0.0.1:{free_port()}"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [PROGRAM, "server", *addresses, self.folder / "disk"],
                env=env,
                stdout=log,
                stderr=log,
            )
        wait_until(self._is_ready, "MinIO to start")
        sockets = psutil.Process(self.process.pid).net_connections()
        assert {each.laddr.ip for each in sockets} <= {"127.0.0.1", "::1"}

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"{self.url}/minio/health/cluster", timeout=5) as reply:
                return "x-minio-server-status" not in reply.headers
        except OSError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def dying_after(self, size):
        """Gives the variables of a relay to it, which kills it once so many bytes have gone in."""
        minio, sent = self, []

        class Relay(socketserver.BaseRequestHandler):
            def handle(self):
                address = ("127.0.0.1", minio.port)
                with contextlib.suppress(OSError), socket.create_connection(address) as server:
                    other_end = {self.request: server, server: self.request}
                    while data := (end := select.select(other_end, [], [])[0][0]).recv(1 << 20):
                        sent.append(len(data))
                        if sum(sent) > size:
                            minio.kill()
                        other_end[end].sendall(data)

        with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
            threading.Thread(target=relay.serve_forever, args=[0.01]).start()
            try:
                yield environment(relay.server_address[1])
            finally:
                relay.shutdown()

    def freeze(self):
        """It then accepts connections, and says nothing."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def sizes(self, prefix):
        """Of each object under the prefix, by the rest of its key."""
        found = self.files.get_file_info(fs.FileSelector(f"runs/{prefix}", recursive=True))
        return {e.path.removeprefix(f"runs/{prefix}/"): e.size for e in found if e.is_file}


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    """This process, and those that it starts, are pointed at it meanwhile."""
    server = Minio(tmp_path_factory.mktemp("minio"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        yield server
    server.kill()
