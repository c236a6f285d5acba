"""The REST server, in the vocabulary of Store."""

import json
import os
from collections.abc import Mapping
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Any

from .buckets import BucketInfo, Published
from .connection import Connection, segment
from .disk import Collected, Footprint
from .encoding import given
from .errors import NotFoundError
from .files import whole_file
from .library import Model, Params, read_model, whole_model
from .remote import RemoteWorld, info_of, members_of
from .results import WorldInfo


def _local_server(data: str | os.PathLike[str] | None) -> tuple[str, str]:
    folder = Path(data or os.environ.get("TICKWOOD_DATA") or "tickwood_data")
    try:
        server = json.loads((folder / "server.json").read_bytes())
    except FileNotFoundError:
        raise NotFoundError(
            f"no server holds {folder}; run `tickwood serve`, or give a url"
        ) from None
    return server["url"], server["token"]


class Client:
    """A server at `url`, or else at $TICKWOOD_URL, or else the one that holds the folder `data`.

    The token is $TICKWOOD_TOKEN by default, or the owner's for a server found through its folder.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        data: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
    ) -> None:
        url = url or (None if data else os.environ.get("TICKWOOD_URL"))
        token = token or os.environ.get("TICKWOOD_TOKEN")
        if not url:
            url, owner_token = _local_server(data)
            token = token or owner_token
        self.url = url
        self._connection = Connection(url, token, timeout)

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def request(self, method: str, path: str, body: Params | None = None, **query: Any) -> Any:
        """The JSON reply of any route."""
        return self._connection.request(method, path, query, body)

    def models(self) -> dict[str, dict[str, Any]]:
        return {model["name"]: model for model in self.request("GET", "/models")}

    def create(
        self,
        name: str | None = None,
        model: Model | None = None,
        params: Params | None = None,
        *,
        seed: int = 0,
        history: str | None = None,
        backend: str | None = None,
        namespace: str | None = None,
        record_every: int | None = None,
    ) -> RemoteWorld:
        """`history` is "durable", which is the default, "memory" or "none"."""
        native, file, path = read_model(model)
        sent: str | Mapping[str, Any] | None = whole_model(file, path) if file else native
        body = given(name=name, model=sent, params=params, seed=seed, history=history)
        body |= given(backend=backend, namespace=namespace, record_every=record_every)
        return RemoteWorld(self._connection, self.request("POST", "/worlds", body))

    def world(self, name: str) -> RemoteWorld:
        """The world with that name or id. A token that may not read it can still send commands."""
        return RemoteWorld(self._connection, {"world_id": name, "name": name})

    def info(self, name: str) -> WorldInfo:
        return self.world(name).info()

    def worlds(self) -> list[WorldInfo]:
        """Oldest first."""
        return [info_of(each) for each in self.request("GET", "/worlds")]

    def remove(self, name: str) -> None:
        self.request("DELETE", f"/worlds/{segment(name)}")

    def pack(self, name: str, path: str | os.PathLike[str]) -> None:
        with whole_file(path) as file:
            self._connection.download(f"/worlds/{segment(name)}/pack", None, file.write)

    def unpack(
        self,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        backend: str | None = None,
        namespace: str | None = None,
    ) -> RemoteWorld:
        query = {"name": name, "backend": backend, "namespace": namespace}
        with Path(path).open("rb") as file:
            described = self._connection.request("POST", "/unpack", query, file)
        return RemoteWorld(self._connection, described)

    def flush(self) -> None:
        self.request("POST", "/flush")

    def space(self) -> list[Footprint]:
        worlds = self.request("GET", "/space")["worlds"]
        return [Footprint(**members_of(Footprint, each)) for each in worlds]

    def gc(self, *, dry_run: bool = False) -> Collected:
        return Collected(**members_of(Collected, self.request("POST", "/gc", {"dry_run": dry_run})))

    def thin(
        self,
        name: str,
        *,
        before: int | None = None,
        keep_every: int | None = None,
        dry_run: bool = False,
    ) -> Collected:
        body = given(before=before, keep_every=keep_every, dry_run=dry_run)
        reply = self.request("POST", f"/worlds/{segment(name)}/thin", body)
        return Collected(**members_of(Collected, reply))

    def verify(self) -> list[str]:
        return list(self.request("POST", "/verify")["problems"])

    def sql_views(self) -> str:
        return str(self.request("GET", "/sql-views")["sql"])

    def publish(self, url: str, *, follow: bool = False, stop: bool = False) -> Published:
        """The server uses the keys and the endpoint of its own environment."""
        reply = self.request("POST", "/publish", {"url": url, "follow": follow, "stop": stop})
        return Published(*(reply[field.name] for field in fields(Published)))

    def buckets(self) -> list[BucketInfo]:
        return [
            BucketInfo(
                each["url"],
                each["followed"],
                each["behind"],
                each["problem"],
                each["published_at"] and datetime.fromisoformat(each["published_at"]),
            )
            for each in self.request("GET", "/buckets")
        ]

    def published_worlds(self, url: str) -> list[WorldInfo]:
        return [info_of(each) for each in self.request("POST", "/published-worlds", {"url": url})]

    def fetch(
        self,
        url: str,
        world: str,
        name: str | None = None,
        *,
        backend: str | None = None,
        namespace: str | None = None,
    ) -> RemoteWorld:
        body = given(url=url, world=world, name=name, backend=backend, namespace=namespace)
        return RemoteWorld(self._connection, self.request("POST", "/fetch", body))

    def create_token(self, name: str, *roles: str, **options: str | int) -> str:
        """The options are world, expires_in and the quotas. The token is shown only this once."""
        return str(
            self.request("POST", "/tokens", {"name": name, "roles": roles} | options)["token"]
        )

    def tokens(self) -> list[dict[str, Any]]:
        return list(self.request("GET", "/tokens"))

    def revoke_token(self, name: str) -> None:
        self.request("DELETE", f"/tokens/{segment(name)}")
