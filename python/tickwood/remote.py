"""A world on a server, in the vocabulary of World."""

import dataclasses
import io
import json
import math
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, overload

from .components import Component, ComponentType, Value, name_of, names_of, unpack
from .connection import Connection, segment
from .encoding import given, to_json
from .episodes import list_seeds
from .errors import NotFoundError
from .library import Params
from .nesting import build, leaf_at, nest
from .processors import rule, timing
from .queries import Query, Writer, bounds, choose_ticks, select
from .results import Difference, Run, WorldInfo
from .showing import MOST_ROWS, Row, Shown, moment
from .state import ComponentTypes
from .tables import Table

C = TypeVar("C", bound=Component)

_PAGE_ROWS = 1000


def _range(ticks: range | None) -> dict[str, int]:
    return {} if ticks is None else dict(zip(("from", "to", "every"), bounds(ticks), strict=True))


def _components(values: Iterable[Value], new: bool = True) -> list[dict[str, Any]]:
    return [{name_of(component): fields} for component, fields in unpack(values, new)]


def members_of(result: type, reply: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: reply.get(field.name) for field in dataclasses.fields(result)}


def _difference(reply: Mapping[str, Any]) -> Difference | None:
    found = reply["difference"]
    return Difference(**members_of(Difference, found)) if found else None


def info_of(reply: Mapping[str, Any]) -> WorldInfo:
    numbers = {"hash": int(reply["hash"], 16), "dropped_ticks": reply.get("dropped_ticks") or 0}
    return WorldInfo(**members_of(WorldInfo, {**reply, **numbers}))


def _metrics(reply: Mapping[str, Any]) -> Table:
    """Metrics are floats, though JSON writes a whole one as an integer, and NaN as null."""

    def revive(name: str, value: Any) -> Any:
        return value if name in ("seed", "tick") else math.nan if value is None else float(value)

    rows = [{name: revive(name, value) for name, value in row.items()} for row in reply["rows"]]
    return Table.from_rows(rows, reply["columns"])


def _revive(kind: str, value: Any) -> Any:
    """A field's value as World.get gives it: JSON has no tuple, and no number for NaN."""
    if isinstance(value, list):
        items = [_revive(kind, item) for item in value]
        return items if kind.endswith("[]") else tuple(items)
    return float(value) if kind.startswith("f") else value


class RemoteQuery(Query):
    def __init__(self, connection: Connection, path: str, query: dict[str, Any]) -> None:
        self._connection, self._path, self._query = connection, path, query

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import pyarrow.parquet

        # On this thread alone: one of pyarrow's that lets go of a Python object while the
        # interpreter exits aborts the process.
        file = pyarrow.parquet.ParquetFile(io.BytesIO(self._bytes("parquet")), pre_buffer=False)
        return file.read(use_threads=False).__arrow_c_stream__(requested_schema)

    def _first_rows(self) -> list[Row]:
        """A server makes a whole export before it sends any, but gives one tick by the page."""
        query = self._query
        if query.get("columns") or query.get("from") != query.get("to"):
            return super()._first_rows()
        chosen = {key: query[key] for key in ("types", "any", "without", "where")}
        path = self._path.removesuffix("/export") + "/components"
        page = self._connection.request(
            "GET", path, chosen | {"tick": query.get("to"), "limit": MOST_ROWS + 1}
        )
        return [{"tick": page["tick"]} | row for row in page["rows"]]

    def _write(self, format: str, write: Writer) -> None:
        self._connection.download(self._path, self._query | {"format": format}, write)


class RemoteWorld(Shown):
    """Changes are commands: each returns its id, and applies at the start of the next tick."""

    def __init__(self, connection: Connection, described: Mapping[str, Any]) -> None:
        self._connection = connection
        self._path = f"/worlds/{segment(described['world_id'])}"
        self.name: str = described["name"]

    def __repr__(self) -> str:
        return f"<RemoteWorld {self.name}>"

    def _title(self) -> str:
        info = self.info()
        return f"{self.name}, on a server, {moment(info.tick)}: {info.entity_count:,} entities"

    def _get(self, path: str = "", **query: Any) -> Any:
        return self._connection.request("GET", self._path + path, query)

    def _post(self, path: str, body: Any = None, **query: Any) -> Any:
        return self._connection.request("POST", self._path + path, query, body)

    def info(self) -> WorldInfo:
        return info_of(self._get())

    @property
    def world_id(self) -> str:
        return self.info().world_id

    @property
    def tick(self) -> int:
        return self.info().tick

    @property
    def seed(self) -> int:
        self.count()  # loads it: a server may not know the seed before
        return int(self._get()["seed"])

    @property
    def entity_count(self) -> int:
        return self.info().entity_count

    @property
    def hash(self) -> int:
        return self.info().hash

    @property
    def ticks(self) -> range:
        info = self.info()
        return range(max(info.first_tick, 0), info.last_tick + 1)

    @property
    def params(self) -> dict[str, Any]:
        return dict(self._get("/state")["resources"].get("Params", {}))

    def model(self) -> dict[str, Any]:
        return dict(self._get("/model"))

    def processors(self) -> list[dict[str, Any]]:
        return list(self._get("/processors"))

    # Commands

    def submit(
        self, type: str, payload: Params, *, tick: int | None = None, priority: int = 0
    ) -> str:
        command = {"type": type, "payload": payload, "tick": tick, "priority": priority}
        return str(self._post("/commands", command)["id"])

    def submit_batch(self, commands: Iterable[Params]) -> list[str]:
        """Queues all or none. Each has a type and a payload, and may have a tick and a priority."""
        return list(self._post("/commands/batch", {"commands": list(commands)}))

    def command(self, id: str) -> dict[str, Any]:
        """With its `status`, and its `result` or `error`. A spawn's result has `entity_id`."""
        return dict(self._get(f"/commands/{segment(id)}"))

    def withdraw(self, id: str) -> dict[str, Any]:
        """Takes back a command that still waits, and returns it."""
        return dict(self._connection.request("DELETE", f"{self._path}/commands/{segment(id)}"))

    def commands(self, limit: int | None = None) -> list[dict[str, Any]]:
        return list(self._get("/commands", limit=limit))

    def define(self, *components: type[Component]) -> list[str]:
        payloads = (json.loads(component._declaration) for component in components)
        return self.submit_batch({"type": "define_component", "payload": each} for each in payloads)

    def spawn(self, *values: Value) -> str:
        return self.submit("spawn", {"components": _components(values)})

    def despawn(self, entity: int) -> str:
        return self.submit("despawn", {"entity_id": entity})

    def set(self, entity: int, *values: Value) -> str:
        components = _components(values, new=False)
        return self.submit("update", {"entity_id": entity, "components": components})

    def add(self, entity: int, *values: Value) -> str:
        return self.submit(
            "add_component", {"entity_id": entity, "components": _components(values)}
        )

    def remove(self, entity: int, *components: ComponentType) -> str:
        payload = {"entity_id": entity, "component_types": names_of(components)}
        return self.submit("remove_component", payload)

    def set_params(self, params: Params) -> str:
        return self.submit("set_params", {"params": params})

    def add_processor(
        self,
        code: str | Iterable[str],
        *,
        name: str,
        priority: int = 0,
        with_: ComponentTypes = (),
        without: ComponentTypes = (),
        where: str | None = None,
        order: str | None = None,
        interval: int = 1,
        offset: int = 0,
    ) -> str:
        """Statements in the expression language: a server runs no Python."""
        processor = rule(code, name, priority, with_, without, where, order)
        return self.submit("add_processor", {"processor": processor | timing(interval, offset)})

    def remove_processor(self, name: str) -> str:
        return self.submit("remove_processor", {"name": name})

    def import_csv(
        self,
        path: str | os.PathLike[str],
        *components: ComponentType,
        map: Mapping[str, str] | None = None,
        ignore: str | Iterable[str] = (),
        decimal: str | None = None,
        dry_run: bool = False,
        encoding: str | None = None,
        delimiter: str | None = None,
        header_row: int | None = None,
        no_header: bool = False,
        keep_last_row: bool = False,
        network: str | None = None,
        key: str | None = None,
        add_nodes: bool = False,
    ) -> dict[str, Any]:
        """Spawns an entity per row at once. `map` leads from headers to columns."""
        query = {
            "map": [f"{header}={column}" for header, column in (map or {}).items()],
            "ignore": names_of(ignore),
            "with": ",".join(names_of(components)) or None,
            "decimal": decimal,
            "encoding": encoding,
            "delimiter": delimiter,
            "header_row": header_row,
            "no_header": "true" if no_header else None,
            "keep_last_row": "true" if keep_last_row else None,
            "network": network,
            "key": key,
            "add_nodes": "true" if add_nodes else None,
            "dry_run": json.dumps(dry_run),
        }
        with Path(path).open("rb") as file:
            return dict(self._post("/import", file, **query))

    def import_table(
        self, table: Any, *components: ComponentType, **options: Any
    ) -> dict[str, Any]:
        """As World.import_table. What is not a file is sent as Parquet, which needs pyarrow."""
        if isinstance(table, str | os.PathLike):
            return self.import_csv(table, *components, **options)
        import pyarrow.parquet

        with tempfile.NamedTemporaryFile() as file:
            pyarrow.parquet.write_table(pyarrow.table(table), file.name)
            return self.import_csv(file.name, *components, **options)

    # Running

    def step(self) -> None:
        self._post("/step")

    def run(self, steps: int, *, until: str | None = None) -> Run:
        reply = self._post("/run", {"num_steps": steps, "until": until})
        return Run(reply["ticks_completed"], reply["status"] == "until")

    def stop(self) -> None:
        self._post("/stop")

    def events(self) -> Iterator[dict[str, Any]]:
        """The present, and then one event for each tick, as it happens."""
        with self._connection.open("GET", f"{self._path}/events") as reply:
            yield from (json.loads(line[5:]) for line in reply if line.startswith(b"data:"))

    def fork(
        self,
        name: str | None = None,
        *,
        tick: int | None = None,
        seed: int | None = None,
        params: Params | None = None,
        history: str | None = None,
        backend: str | None = None,
        namespace: str | None = None,
        record_every: int | None = None,
    ) -> "RemoteWorld":
        """`history` is "durable", "memory" or "none". What is left out is inherited."""
        start = given(name=name, tick=tick, seed=seed, params=params, history=history)
        storage = given(backend=backend, namespace=namespace, record_every=record_every)
        return RemoteWorld(self._connection, self._post("/fork", start | storage))

    def rollout(
        self,
        seeds: Iterable[int],
        steps: int,
        *,
        until: str | None = None,
        tick: int | None = None,
        params: Params | None = None,
        every: int = 1,
        threads: int = 0,
    ) -> Table:
        options = given(until=until, tick=tick, params=params, every=every, threads=threads or None)
        reply = self._post("/rollout", {"seeds": list_seeds(seeds), "num_steps": steps} | options)
        return _metrics(reply)

    # Reading

    @overload
    def get(self, entity: int, component: type[C], *, tick: int | None = None) -> C: ...
    @overload
    def get(self, entity: int, component: str, *, tick: int | None = None) -> dict[str, Any]: ...
    def get(self, entity: int, component: ComponentType, *, tick: int | None = None) -> object:
        present = self._get(f"/entities/{segment(entity)}", tick=tick)["components"]
        by_name = {name.lower(): fields for name, fields in present.items()}
        fields = by_name.get(name_of(component).lower())
        if fields is None:
            raise NotFoundError(f"entity {entity} has no {name_of(component)}")
        if isinstance(component, str):
            return fields
        declared = json.loads(component._declaration)["fields"]
        leaves = (
            (name, _revive(field["type"], leaf_at(fields, name)))
            for name, field in declared.items()
        )
        return build(component, nest(leaves))

    def count(
        self,
        *components: ComponentType,
        any_of: ComponentTypes = (),
        without: ComponentTypes = (),
        where: str | None = None,
        tick: int | None = None,
    ) -> int:
        chosen = select(*map(names_of, (components, any_of, without)), where=where, columns=[])
        return int(self._get("/count", tick=tick, **chosen._asdict())["count"])

    def query(
        self,
        *components: ComponentType,
        any_of: ComponentTypes = (),
        without: ComponentTypes = (),
        where: str | None = None,
        columns: ComponentTypes = (),
        tick: int | None = None,
        ticks: range | None = None,
    ) -> Query:
        """Without a tick, the rows are those of the moment at which they are read."""
        lists = map(names_of, (components, any_of, without))
        chosen = select(*lists, where=where, columns=names_of(columns))._asdict()
        when: dict[str, Any] = _range(choose_ticks(tick, ticks)) or {"now": "true"}
        return RemoteQuery(self._connection, f"{self._path}/export", chosen | when)

    def trace(
        self, entity: int, *, columns: ComponentTypes = (), ticks: range | None = None
    ) -> Table:
        shown = ",".join(names_of(columns)) or None
        reply = self._get(f"/entities/{segment(entity)}/trace", columns=shown, **_range(ticks))
        return Table.from_rows(reply["rows"])

    def metrics(self, *metrics: str, ticks: range | None = None) -> Table:
        reply = self._get("/metrics", expr=metrics, **_range(ticks))
        return _metrics(reply)

    def diff(self, other: "RemoteWorld", *, tick: int | None = None) -> Difference | None:
        return _difference(self._get(other._path.replace("/worlds/", "/diff/", 1), tick=tick))

    def replay(self, *, from_: int | None = None, to: int | None = None) -> Difference | None:
        return _difference(self._post("/replay", {"from": from_, "to": to}))

    # Trajectories

    def ingest(self, trajectories: Iterable[Params]) -> list[str]:
        return list(self._post("/trajectories", "\n".join(map(to_json, trajectories)).encode()))

    def label(
        self,
        trajectory_id: str,
        technique: str,
        value: str,
        score: float | None = None,
        rationale: str = "",
    ) -> str:
        label = given(technique=technique, value=value, score=score, rationale=rationale)
        return str(self._post(f"/trajectories/{segment(trajectory_id)}/labels", label)["id"])

    def trajectories(self, **filters: str | float) -> list[dict[str, Any]]:
        """Without their turns, which `trajectory` gives."""
        found: list[dict[str, Any]] = []
        after = None
        while page := self._get("/trajectories", limit=_PAGE_ROWS, after=after, **filters):
            found += page
            after = page[-1]["entity_id"]
        return found

    def trajectory(self, trajectory_id: str) -> dict[str, Any]:
        return dict(self._get(f"/trajectories/{segment(trajectory_id)}"))
