"""Processors: Python functions over columns, and rules in the expression language."""

import inspect
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, get_args, get_origin

import numpy as np

from . import _engine
from .columns import Entities, Layout, Read, Write
from .components import ComponentType, key_of, keys_of, name_of, names_of
from .encoding import given
from .errors import InvalidError
from .frames import is_table

_CHUNK_ROWS = 2048


def timing(interval: int, offset: int) -> dict[str, int]:
    """When a processor runs, as a model file writes it: nothing for every tick."""
    if not 0 <= offset < interval < 2**32:
        raise InvalidError("a processor needs an interval of at least 1, and an offset below it")
    return {"interval": interval, "offset": offset} if interval > 1 else {}


def rule(
    statements: str | Iterable[str],
    name: str | None,
    priority: int,
    with_: ComponentType | Iterable[ComponentType],
    without: ComponentType | Iterable[ComponentType],
    where: str | None,
    order: str | None,
) -> dict[str, Any]:
    """An expression processor as a model file writes it."""
    if name is None:
        raise InvalidError("an expression processor needs a name")
    do = [statements] if isinstance(statements, str) else list(statements)
    chosen = {"with": names_of(with_), "without": names_of(without)}
    return given(name=name, priority=priority, order=order, where=where, do=do) | chosen


@dataclass(frozen=True)
class Parameter:
    """What a function asks for: `wants` is read, write, entities or world."""

    name: str
    wants: str
    component: ComponentType = ""


def _read_parameter(name: str, hint: Any, world_class: type) -> Parameter:
    if get_origin(hint) in (Read, Write):
        (component,) = get_args(hint)
        wants = "write" if get_origin(hint) is Write else "read"
        return Parameter(name, wants, getattr(component, "__forward_arg__", component))
    if hint == Entities:
        return Parameter(name, "entities")
    if (hint is inspect.Parameter.empty and name == "world") or (
        inspect.isclass(hint) and issubclass(hint, world_class)
    ):
        return Parameter(name, "world")
    raise InvalidError(
        f"annotate the processor's parameter {name} as tw.Read[...], tw.Write[...], tw.Entities "
        "or tw.World"
    )


def _is_wanted(parameter: inspect.Parameter, world_class: type) -> bool:
    """One that has a default keeps it, unless it asks for something."""
    hint = parameter.annotation
    asks = get_origin(hint) in (Read, Write) or hint in (Entities, world_class)
    return asks or parameter.default is parameter.empty


def check_function(function: Callable[..., object], what: str) -> None:
    kinds = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    if any(is_kind(function) for is_kind in kinds):
        raise InvalidError(f"a {what} cannot be a coroutine or a generator: nothing would run it")


def check_finished(result: object, what: str) -> None:
    """A lambda or a decorator can hide a coroutine until it is called."""
    if isinstance(result, CoroutineType | GeneratorType | AsyncGeneratorType):
        if isinstance(result, CoroutineType):
            result.close()
        raise InvalidError(f"a {what} returned a coroutine or a generator: nothing would run it")


def _check_result(result: object) -> None:
    if result is None:
        return
    check_finished(result, "processor")
    if is_table(result):
        raise InvalidError(
            "a processor returned a table, which would change nothing; assign to the fields of a "
            "tw.Write[...] parameter, or call world.write(entities, table)"
        )


def read_parameters(function: Callable[..., object], world_class: type) -> tuple[Parameter, ...]:
    check_function(function, "processor")
    parameters = tuple(
        _read_parameter(each.name, each.annotation, world_class)
        for each in inspect.signature(function, eval_str=True).parameters.values()
        if _is_wanted(each, world_class)
    )
    names = [name_of(each.component).lower() for each in parameters if each.component]
    if len(set(names)) < len(names):
        raise InvalidError("a processor may take each component only once")
    return parameters


@dataclass(frozen=True)
class Processor:
    """A Python function, and the entities that it runs on."""

    function: Callable[..., object]
    parameters: tuple[Parameter, ...]
    with_: tuple[ComponentType, ...]
    without: tuple[ComponentType, ...]
    where: str | None
    chunked: bool

    def required(self) -> tuple[ComponentType, ...]:
        return (*(each.component for each in self.parameters if each.component), *self.with_)

    def select(self, handle: _engine.World) -> Entities:
        found = handle.select(keys_of(self.required()), (), keys_of(self.without), self.where)
        return np.frombuffer(found, np.int64)

    def _chunk_ends(self, handle: _engine.World, entities: Entities) -> list[int]:
        if not self.chunked:
            return [len(entities)]
        # What a sparse type selects lies scattered, and a call for each run would be one a row.
        if any(map(handle.is_sparse, keys_of((*self.required(), *self.without)))):
            return [*range(_CHUNK_ROWS, len(entities), _CHUNK_ROWS), len(entities)]
        return handle.run_ends(entities)

    def run(
        self, world: object, handle: _engine.World, start_chunk: Callable[[], None] | None = None
    ) -> None:
        if all(each.wants == "world" for each in self.parameters):
            _check_result(self.function(**{each.name: world for each in self.parameters}))
            return
        before = handle.snapshot()
        entities = self.select(before)
        if len(entities) == 0:
            return
        layouts = {
            p.name: Layout(before, key_of(p.component)) for p in self.parameters if p.component
        }
        for start, end in itertools.pairwise([0, *self._chunk_ends(before, entities)]):
            if start_chunk:
                start_chunk()
            rows = entities[start:end]
            arguments: dict[str, object] = {}
            for each in self.parameters:
                if each.component:
                    columns = Write if each.wants == "write" else Read
                    arguments[each.name] = columns(before, rows, layouts[each.name])
                else:
                    arguments[each.name] = rows if each.wants == "entities" else world
            self._call(handle, arguments)

    def _call(self, handle: _engine.World, arguments: dict[str, object]) -> None:
        written = [each for each in arguments.values() if isinstance(each, Write)]
        try:
            _check_result(self.function(**arguments))
            for columns in written:
                columns._store(handle)
        finally:
            for columns in written:
                columns._end()
