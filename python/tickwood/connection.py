"""Requests to a server, with the standard library."""

import contextlib
import http.client
import json
import socket
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from .encoding import given, to_json
from .errors import Error, InvalidError, from_code, warn
from .stopping import check_stopped, on_stop, stoppable

_PIECE_BYTES = 1 << 20


def segment(name: object) -> str:
    """Text that stays one part of a path."""
    return quote(str(name), safe="")


def _refusal(reply: http.client.HTTPResponse) -> Error:
    try:
        body = json.loads(reply.read())
        return from_code(body["code"], body["detail"])
    except (ValueError, KeyError, TypeError):
        return Error(f"the server answered {reply.status} {reply.reason}")


def _hang_up(link: socket.socket) -> None:
    with contextlib.suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)


class Connection:
    """Each request has a socket of its own, so threads may share this. Ctrl-C or a Stopper closes
    the socket, and the server then stops the work.

    It follows no redirect and uses no proxy: the token goes only to the address that was given.
    """

    def __init__(self, url: str, token: str | None, timeout: float | None) -> None:
        self._address = urlsplit(url)
        if self._address.scheme not in ("http", "https") or not self._address.hostname:
            raise InvalidError(f"a server's address starts with http:// or https://, not {url!r}")
        if token and not (token.isascii() and token.isprintable()):
            raise InvalidError("the token has a line end or another character that none can have")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._timeout = timeout

    @contextlib.contextmanager
    def open(
        self, method: str, path: str, query: Mapping[str, Any] | None = None, body: Any = None
    ) -> Iterator[http.client.HTTPResponse]:
        """`body` is a mapping to send as JSON, bytes, or an open file."""
        headers = dict(self._headers)
        if isinstance(body, Mapping):
            body = to_json(given(**body)).encode()
            headers["Content-Type"] = "application/json"
        options = urlencode(given(**query or {}), doseq=True, quote_via=quote)
        target = self._address.path.rstrip("/") + path + (f"?{options}" if options else "")
        is_secure = self._address.scheme == "https"
        connect = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
        link = connect(self._address.netloc, timeout=self._timeout)
        with stoppable(), contextlib.closing(link):
            link.connect()
            with on_stop(partial(_hang_up, link.sock)):
                # A server that refuses early closes during the body, and its reply says why.
                with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                    link.request(method, target, body, headers)
                with link.getresponse() as reply:
                    if reply.status != http.HTTPStatus.OK:
                        raise _refusal(reply)
                    if warning := reply.getheader("Tickwood-Warning"):
                        warn(warning.encode("latin-1").decode(errors="replace"))
                    yield reply
            if method == "GET":
                check_stopped()  # a stream that was cut off may look whole

    def download(
        self, path: str, query: Mapping[str, Any] | None, write: Callable[[bytes], object]
    ) -> None:
        with self.open("GET", path, query) as reply:
            while piece := reply.read(_PIECE_BYTES):
                write(piece)
            if reply.length:
                raise ConnectionError("the server's reply was cut short")

    def request(
        self, method: str, path: str, query: Mapping[str, Any] | None = None, body: Any = None
    ) -> Any:
        with self.open(method, path, query, body) as reply:
            return json.loads(reply.read())
