"""Processors: Python functions over columns or dataframes, and rules in the expression language."""

import inspect
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import AsyncGeneratorType, GeneratorType
from typing import TYPE_CHECKING, Any, get_args, get_origin

import numpy as np

from . import _engine
from .attached import full_name, is_redefinition
from .columns import Entities, Layout, Read, Write
from .components import Component, ComponentType, name_of, names_of
from .encoding import given
from .errors import InvalidError
from .fingerprints import Parts, edited_since
from .frame_processors import GivenFrame, kind_of
from .frames import is_table
from .waiting import finish

if TYPE_CHECKING:
    from .state import State

_CHUNK_ROWS = 2048
_OF_THE_WORLD = ("world", "tick")  # parameters known by name, which **kwargs gets too
_OF_THE_ROWS = ("read", "write", "entities", "frame")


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
    """What a function asks for: `wants` is in _OF_THE_WORLD or _OF_THE_ROWS, or is "resource",
    or "rest" for **kwargs."""

    name: str
    wants: str
    component: ComponentType = ""
    detail: Any = None  # a frame's kind, or a resource's class


def _is_resource_class(hint: Any) -> bool:
    """Not one that is more likely a mistake for columns."""
    return (
        inspect.isclass(hint)
        and not issubclass(hint, Component | Read)
        and hint.__module__ not in ("builtins", "inspect", "numpy", "typing")
    )


def _read_parameter(parameter: inspect.Parameter, world_class: type) -> Parameter:
    name, hint = parameter.name, parameter.annotation
    if parameter.kind is parameter.VAR_KEYWORD:
        return Parameter(name, "rest")
    if get_origin(hint) in (Read, Write):
        (component,) = get_args(hint)
        wants = "write" if get_origin(hint) is Write else "read"
        return Parameter(name, wants, getattr(component, "__forward_arg__", component))
    if hint == Entities:
        return Parameter(name, "entities")
    if kind := kind_of(hint):
        return Parameter(name, "frame", detail=kind)
    if inspect.isclass(hint) and issubclass(hint, world_class):
        return Parameter(name, "world")
    if name in _OF_THE_WORLD:
        return Parameter(name, name)
    if _is_resource_class(hint):
        return Parameter(name, "resource", detail=hint)
    raise InvalidError(
        f"annotate the processor's parameter {name} as tw.Read[...], tw.Write[...], tw.Entities, "
        "tw.World, a dataframe such as polars.DataFrame, or the class of a resource object"
    )


def _is_wanted(parameter: inspect.Parameter, world_class: type) -> bool:
    """One that has a default keeps it, unless it asks for rows or the world."""
    hint = parameter.annotation
    is_world = inspect.isclass(hint) and issubclass(hint, world_class)
    asks = get_origin(hint) in (Read, Write) or hint == Entities or is_world
    return asks or parameter.default is parameter.empty


def check_function(function: Callable[..., object], what: str) -> None:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InvalidError(f"a {what} cannot be a generator: nothing would run it")


def check_finished(result: object, what: str) -> None:
    """A lambda or a decorator can hide a generator until it is called."""
    if isinstance(result, GeneratorType | AsyncGeneratorType):
        raise InvalidError(f"a {what} returned a generator: nothing would run it")


def _check_result(result: object) -> None:
    if result is None:
        return
    check_finished(result, "processor")
    if kind_of(type(result)) or is_table(result):
        raise InvalidError(
            "a processor returned a table, which would change nothing; give it a parameter that "
            "is annotated as a dataframe, or assign to the fields of a tw.Write[...] parameter"
        )


def read_function(
    function: Callable[..., object],
    world_class: type,
    with_: tuple[ComponentType, ...],
    without: tuple[ComponentType, ...],
    where: str | None,
    chunked: bool,
) -> "Processor":
    check_function(function, "processor")
    signature = inspect.signature(function, eval_str=True)
    parameters = tuple(
        _read_parameter(each, world_class)
        for each in signature.parameters.values()
        if _is_wanted(each, world_class)
    )
    names = [name_of(each.component).lower() for each in parameters if each.component]
    if len(set(names)) < len(names):
        raise InvalidError("a processor may take each component only once")
    frames = sum(each.wants == "frame" for each in parameters)
    if frames and (frames > 1 or names or chunked):
        raise InvalidError(
            "a processor that takes a dataframe takes only one, and no tw.Read[...] or "
            "tw.Write[...], and is not chunked"
        )
    if frames and not with_:
        raise InvalidError(
            "say which components the dataframe has: with_=(Position, Velocity), or "
            "`components` in a class"
        )
    only_reads = signature.return_annotation is None
    return Processor(function, parameters, with_, without, where, chunked, only_reads)


def is_same_processor(old: Any, new: Any) -> bool:
    """Whether `new` is `old` again, as when a notebook's cell is run again, perhaps after an edit.
    Closures of one function, and objects of one class that hold values, are different ones."""
    if inspect.ismethod(old) and inspect.ismethod(new) and old != new:
        first, second = old.__self__, new.__self__
        if full_name(type(first)) != full_name(type(second)) or old.__name__ != new.__name__:
            return False
        holds_values = any(getattr(each, "__dict__", True) for each in (first, second))
        return type(first) is not type(second) or not holds_values
    old, new = inspect.unwrap(old), inspect.unwrap(new)
    if inspect.isfunction(old) and inspect.isfunction(new) and new.__name__ != "<lambda>":
        is_anew = old.__code__ is not new.__code__ and full_name(old) == full_name(new)
        return is_anew or old is new
    return is_redefinition(old, new)


@dataclass(frozen=True)
class Processor:
    """A Python function, and the entities that it runs on. It goes by the names of components,
    which still hold once a class has been defined anew."""

    function: Callable[..., object]
    parameters: tuple[Parameter, ...]
    with_: tuple[ComponentType, ...]
    without: tuple[ComponentType, ...]
    where: str | None
    chunked: bool
    only_reads: bool = False  # so it need not return its frame
    since: int = field(default=-1, compare=False)  # the first tick that it ran, or will run
    earlier: "Processor | None" = field(default=None, compare=False)  # under its name before that
    parts: Parts | None = field(default=None, compare=False)  # of its function, when it was added

    def edited(self) -> list[str]:
        """The helpers and globals of its function that have changed since it was added."""
        return edited_since(self.parts, self.function) if self.parts else []

    def as_of(self, tick: int) -> "Processor":
        """The one that ran that tick, or else the nearest."""
        processor = self
        while processor.since > tick and processor.earlier:
            processor = processor.earlier
        return processor

    def required(self) -> tuple[ComponentType, ...]:
        return (*(each.component for each in self.parameters if each.component), *self.with_)

    def select(self, handle: _engine.World) -> Entities:
        required, without = tuple(names_of(self.required())), tuple(names_of(self.without))
        return np.frombuffer(handle.select(required, (), without, self.where), np.int64)

    def _chunk_ends(self, handle: _engine.World, entities: Entities) -> list[int]:
        if not self.chunked:
            return [len(entities)]
        # What a sparse type selects lies scattered, and a call for each run would be one a row.
        if any(map(handle.is_sparse, names_of((*self.required(), *self.without)))):
            return [*range(_CHUNK_ROWS, len(entities), _CHUNK_ROWS), len(entities)]
        return handle.run_ends(entities)

    def run(self, world: "State", start_chunk: Callable[[], None] | None = None) -> None:
        of_rows = [each for each in self.parameters if each.wants in _OF_THE_ROWS]
        if not of_rows:
            _check_result(self._call(world, {}))
        elif frame := next((each for each in of_rows if each.wants == "frame"), None):
            self._run_on_frame(world, of_rows, frame.detail)
        else:
            self._run_on_columns(world, of_rows, start_chunk)

    def _call(self, world: Any, arguments: dict[str, object]) -> object:
        """Adds the arguments that are not of the rows, and awaits a coroutine."""

        def of_the_world(wants: str) -> object:
            return world if wants == "world" else world.tick

        for each in self.parameters:
            if each.wants in _OF_THE_WORLD:
                arguments[each.name] = of_the_world(each.wants)
            elif each.wants == "resource":
                arguments[each.name] = world.resource(each.detail)
            elif each.wants == "rest":
                arguments = {name: of_the_world(name) for name in _OF_THE_WORLD} | arguments
        return finish(world._handle, self.function(**arguments))

    def _run_on_frame(self, world: "State", of_rows: list[Parameter], kind: str) -> None:
        chosen = names_of(self.with_), names_of(self.without), self.where
        given = GivenFrame(world._handle.snapshot(), kind, *chosen)
        if len(given.entities) == 0:
            return
        arguments = {
            p.name: given.frame() if p.wants == "frame" else given.entities for p in of_rows
        }
        returned = self._call(world, arguments)
        if returned is not None or not self.only_reads:
            given.write_back(world._handle, returned)

    def _run_on_columns(
        self, world: "State", of_rows: list[Parameter], start_chunk: Callable[[], None] | None
    ) -> None:
        before = world._handle.snapshot()
        entities = self.select(before)
        if len(entities) == 0:
            return
        layouts = {p.name: Layout(before, name_of(p.component)) for p in of_rows if p.component}
        for start, end in itertools.pairwise([0, *self._chunk_ends(before, entities)]):
            if start_chunk:
                start_chunk()
            rows = entities[start:end]
            arguments: dict[str, object] = {}
            for each in of_rows:
                if each.component:
                    columns = Write if each.wants == "write" else Read
                    arguments[each.name] = columns(before, rows, layouts[each.name])
                else:
                    arguments[each.name] = rows
            self._call_and_store(world, arguments)

    def _call_and_store(self, world: "State", arguments: dict[str, object]) -> None:
        written = [each for each in arguments.values() if isinstance(each, Write)]
        try:
            _check_result(self._call(world, arguments))
            for columns in written:
                columns._store(world._handle)
        finally:
            for columns in written:
                columns._end()
