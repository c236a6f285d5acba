"""The half of a world that reads and changes its present state."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, overload

import numpy as np

from . import _engine
from .columns import Entities, Layout, Read, as_entities
from .components import (
    Component,
    ComponentType,
    Value,
    key_of,
    keys_of,
    listed,
    name_of,
    names_of,
    pack,
    unpack,
)
from .encoding import given, to_json
from .errors import InvalidError, MismatchError, NotFoundError, warn
from .evolving import Conversion, lags, upgrade, value_from
from .importing import Frame, Names, choose, import_table
from .library import Params
from .resources import Resources
from .showing import Shown, moment

C = TypeVar("C", bound=Component)

ComponentTypes = ComponentType | Iterable[ComponentType]


def _other_defaults(handle: _engine.World, component: ComponentType) -> dict[str, Any]:
    """The world's defaults for the fields to which the class gives different ones."""
    if isinstance(component, str):
        return {}
    key = key_of(component)
    fields = zip(handle.layout(key)[2], *handle.defaults(key), strict=True)
    return {
        name: known
        for (name, *_), known, declared in fields
        if repr(known) != repr(declared) and name.partition(".")[0] in component._defaults
    }


def _new_generator(stream: int) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(stream))


class Generators:
    """Those of a chunked processor's turn. Each chunk's nth request for a stream gets the same
    generator, so the rows get the numbers that one unchunked call would have given them."""

    def __init__(self) -> None:
        self._made: dict[tuple[int, int], np.random.Generator] = {}
        self._requests: dict[int, int] = {}

    def start_chunk(self) -> None:
        self._requests.clear()

    def take(self, stream: int) -> np.random.Generator:
        nth = self._requests[stream] = self._requests.get(stream, 0) + 1
        if (stream, nth) not in self._made:
            self._made[stream, nth] = _new_generator(stream)
        return self._made[stream, nth]


class State(Resources, Shown):
    """Entities, resources and parameters. Changes take effect at once."""

    __slots__ = ("_generators",)

    _generators: Generators  # set only while a chunked processor runs

    @property
    def tick(self) -> int:
        """The next tick to run: 0 in a new world."""
        return self._handle.tick()

    @property
    def seed(self) -> int:
        return self._handle.seed()

    @property
    def entity_count(self) -> int:
        return self._handle.entity_count()

    @property
    def hash(self) -> int:
        """Covers all that decides the future, and is the same on every machine."""
        return self._handle.hash()

    @property
    def content_hash(self) -> int:
        """Covers only values, in no order: equal for a position reached by different moves."""
        return self._handle.content_hash()

    def _title(self) -> str:
        model = json.loads(self._handle.describe_model())
        name = getattr(self, "name", None) or model["name"] or "A world"
        counts = ", ".join(f"{self.count(each):,} {each}" for each in model["components"])
        title = f"{name} {moment(self.tick)}: {self.entity_count:,} entities"
        return f"{title} ({counts})" if counts else title

    # One entity at a time

    def define(self, *components: type[Component], convert: Conversion | None = None) -> None:
        """Teaches the world components, so that expressions and dataframes can name them.

        A field that is new to the world gets its default everywhere. One that is renamed, retyped
        or dropped must be in `convert`, which gives its name in the class, or None.
        """
        if convert is not None:
            if len(components) != 1 or not isinstance(convert, Mapping):
                raise InvalidError("`convert` maps the fields of one component to names, or None")
            with self._upgraded(self._disagreeing(components), convert):
                pass
        self._define(components)
        for component in components:
            self._handle.define(key_of(component))
            if stale := _other_defaults(self._handle, component):
                warn(
                    f"the world already has {component.__name__} with other defaults, {stale}, "
                    "which still hold wherever it is named without its class"
                )

    def spawn(self, *values: Value) -> int:
        """Makes an entity and returns its id: `spawn(Position(x=7), Frozen)`."""
        values = self._as_of_tick(values)
        return self._change(values, self._handle.spawn, *pack(values))

    def despawn(self, entity: int) -> None:
        self._change((), self._handle.despawn, entity)

    def alive(self, entity: int) -> bool:
        return self._handle.alive(entity)

    def has(self, entity: int, component: ComponentType) -> bool:
        try:
            return self._handle.has(entity, key_of(component))
        except MismatchError:
            return self._handle.has(entity, *self._readable(component))

    @overload
    def get(self, entity: int, component: type[C]) -> C: ...
    @overload
    def get(self, entity: int, component: str) -> dict[str, Any]: ...
    def get(self, entity: int, component: ComponentType) -> object:
        """A copy of a component: an instance if given its class, a dictionary if given its name."""
        try:
            return self._value(component, self._handle.get(entity, key_of(component)))
        except MismatchError:
            fields = self._handle.get(entity, *self._readable(component))
            return value_from(self._handle, component, fields)

    def set(self, entity: int, *values: Value) -> None:
        """Overwrites components that the entity has. Fields left out keep their values."""
        values = self._as_of_tick(values, new=False)
        self._write_with(values, self._handle.set, (entity, pack(values, new=False)))

    def add(self, entity: int, *values: Value) -> None:
        """Adds or overwrites components. Fields left out take their defaults."""
        values = self._as_of_tick(values)
        self._write_with(values, self._handle.add, (entity, pack(values)))

    def remove(self, entity: int, *components: ComponentType) -> None:
        """Removes those of the components that the entity has."""

        def change() -> None:
            for key in self._readable(components):
                self._handle.remove(entity, key)

        self._handle.atomically(change)

    # Many at once

    def spawn_many(
        self, rows: Any, *values: Value, map: Mapping[str, str] | None = None, ignore: Names = ()
    ) -> Entities:
        """Spawns a number of entities, or one for each row of a table, all or none.

        Columns are named as in an imported file, such as `position__x` or `x`. Every entity gets
        each component that has a column, and `values`, which also fill what is missing.
        """
        spawned, values = np.empty(0, np.int64), self._as_of_tick(values)

        def change() -> None:
            nonlocal spawned
            pairs = unpack(values)
            for component, _ in pairs:
                self._handle.define(key_of(component))
            if isinstance(rows, int | np.integer):
                spawned = np.empty(rows, np.int64)
                self._handle.spawn_copies(spawned, pack(values))
                return
            frame = Frame(self._handle, rows, choose(map, ignore))
            if frame.unused:
                warn(
                    f"spawn_many passes over {frame.unused}, and gives every row the same "
                    "components; import_table keeps each row's own, and maps references"
                )
            named = {name_of(component).lower() for component, _ in pairs}
            implied = sorted(name for name in frame.components if name.lower() not in named)
            spawned = np.empty(frame.length, np.int64)
            self._handle.spawn_copies(spawned, pack([*values, *implied]))
            frame.write(spawned)

        self._change(values, self._handle.atomically, change)
        return spawned

    def import_table(
        self,
        table: Any,
        *components: ComponentType,
        map: Mapping[str, str] | None = None,
        ignore: Names = (),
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
        """Does what `tickwood import` does, all or none, and returns its report.

        `table` is the path of a CSV or Parquet file, a dataframe, a query or a dictionary of
        columns. Every row also gets `components`. `map` leads from headers to columns.
        With `network`, each row is a link between the two entities that it names by `key`.
        """
        options = choose(map, ignore)._replace(
            with_=tuple(names_of(components)),
            dry_run=dry_run,
            decimal=decimal,
            encoding=encoding,
            delimiter={"tab": "\t", "space": " "}.get(delimiter or "", delimiter),
            header_row=header_row or 0,
            no_header=no_header,
            keep_last_row=keep_last_row,
            network=network,
            key=key,
            add_nodes=add_nodes,
        )
        report: dict[str, Any] = {}

        def change() -> None:
            handle = self._handle.fork() if dry_run else self._handle
            for cls in self._disagreeing(components) if dry_run else ():
                upgrade(handle, cls, None)
            for component in keys_of(components):
                handle.define(component)
            report.update(import_table(handle, table, options))

        if dry_run:
            change()
        else:
            self._change(components, self._handle.atomically, change)
        return report

    def entities(
        self,
        *components: ComponentType,
        any_of: ComponentTypes = (),
        without: ComponentTypes = (),
        where: str | None = None,
    ) -> Entities:
        """The ids of the entities with all of `components`, in the order that processors see."""
        any_of, without = listed(any_of), listed(without)
        try:
            found = self._handle.select(
                keys_of(components), keys_of(any_of), keys_of(without), where
            )
        except MismatchError:
            every, some, none = map(self._readable, (components, any_of, without))
            found = self._handle.select(every, some, none, where)
        return np.frombuffer(found, np.int64)

    def count(
        self,
        *components: ComponentType,
        any_of: ComponentTypes = (),
        without: ComponentTypes = (),
        where: str | None = None,
    ) -> int:
        if where is not None:
            return len(self.entities(*components, any_of=any_of, without=without, where=where))
        any_of, without = listed(any_of), listed(without)
        try:
            return self._handle.count(keys_of(components), keys_of(any_of), keys_of(without))
        except MismatchError:
            return self._handle.count(*map(self._readable, (components, any_of, without)))

    def read(self, component: type[C] | str, entities: Any = None) -> Read[C]:
        """A component's fields as they are now, as arrays, with a row for each of `entities`. By
        default those are `self.entities(component)`, which differ from one component to another.

        The arrays never change, and stay good whatever becomes of the world.
        """
        chosen = self.entities(component) if entities is None else as_entities(entities).copy()
        handle = self._handle
        if lags(handle, component):
            component = name_of(component)
        for cls in self._disagreeing([component]):
            handle = handle.fork()
            upgrade(handle, cls, None)
        return Read(handle.snapshot(), chosen, Layout(handle, key_of(component)))

    def write(
        self, entities: Any, frame: Any, *, map: Mapping[str, str] | None = None, ignore: Names = ()
    ) -> None:
        """Writes a table's rows, named as for `spawn_many`, into the entities, all or none.

        A missing value leaves its field as it is.
        """
        chosen, matched = as_entities(entities), Frame(self._handle, frame, choose(map, ignore))
        for name in matched.components:
            for lacking in chosen[~np.isin(chosen, self.entities(name))][:1]:
                self.get(int(lacking), name)
        self._handle.atomically(lambda: matched.write(chosen))

    # Parameters and commands

    @property
    def params(self) -> dict[str, Any]:
        """A copy of the model's parameters."""
        try:
            return self.resource("Params")
        except LookupError:
            return {}

    def set_params(self, params: Params) -> None:
        self.apply("set_params", {"params": params})

    def apply(self, type: str, payload: Params) -> dict[str, Any]:
        """Carries out any of the server's commands at once, and returns its result."""
        result: dict[str, Any] = json.loads(
            self._change((), self._handle.apply, type, to_json(payload))
        )
        return result

    # Expressions

    def evaluate(self, expression: str) -> float:
        """An aggregate such as `mean(position.x)`, as a float, an int or a bool."""
        return self._handle.evaluate(expression)

    def measure(self, *metrics: str) -> dict[str, float]:
        """The model's metrics now, or else those given by name or as expressions."""
        return self._handle.measure(*metrics)[0]

    def rng(self, name: str | None = None) -> np.random.Generator:
        """A generator that depends only on the seed, the tick and the name.

        In a processor the name is that processor's by default. Each call starts afresh, so ask
        once a tick. A chunked processor asks once a chunk, and goes on where the last chunk ended.
        """
        stream = self._handle.stream(name)
        generators: Generators | None = getattr(self, "_generators", None)
        return generators.take(stream) if generators else _new_generator(stream)

    # Trajectories

    def ingest(self, trajectories: Iterable[Params]) -> None:
        """Adds recorded runs of agents, all or none."""
        all_given = list(trajectories)

        def change() -> None:
            for trajectory in all_given:
                self._handle.apply("ingest_trajectory", to_json(trajectory))

        self._change((), self._handle.atomically, change)

    def label(
        self,
        trajectory_id: str,
        technique: str,
        value: str,
        score: float | None = None,
        rationale: str = "",
    ) -> None:
        """A trajectory takes one label for each technique."""
        label = given(technique=technique, value=value, score=score, rationale=rationale)
        self.apply("label_trajectory", {"trajectory_id": trajectory_id} | label)

    def trajectories(self, **filters: str | float) -> list[dict[str, Any]]:
        """Those with that source, outcome or tag, or with a label of that technique, value,
        min_score or max_score; with their turns and labels."""
        names = [
            "trajectory_id",
            "source",
            "outcome",
            "tag",
            "technique",
            "value",
            "min_score",
            "max_score",
        ]
        if unknown := filters.keys() - names:
            raise InvalidError(f"trajectories cannot be chosen by {min(unknown)}, only by {names}")
        page = json.loads(self._handle.trajectories(*map(filters.get, names), True, 0))
        found: list[dict[str, Any]] = page["trajectories"]
        return found

    def trajectory(self, trajectory_id: str) -> dict[str, Any]:
        for found in self.trajectories(trajectory_id=trajectory_id):
            return found
        raise NotFoundError(f'there is no trajectory "{trajectory_id}"')
