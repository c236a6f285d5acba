"""Noticing that a function, or something that it names, has been edited.

Comments, file names and line numbers do not count. Nor do installed libraries, or values that
can change in place, such as lists and arrays, since those are as often logs as settings.
"""

import dataclasses
import dis
import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType
from typing import Any, TypeAlias

import numpy as np

Parts: TypeAlias = dict[tuple[str, ...], str]
"""A digest of each thing that a function uses, by the names that lead to it."""

_LIBRARIES = (os.__file__.removesuffix("os.py"), __file__.removesuffix("fingerprints.py"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module != "__main__" and (file.startswith(_LIBRARIES) or "-packages" in file)


def _spell(value: Any) -> str:
    """A constant, the same in every process. Anything else is only its class."""
    cls = type(value)
    if cls is CodeType:
        return _read_code(value)[0]
    if cls is int:
        return hex(value)  # which has no limit on its digits
    if issubclass(cls, tuple):
        return f"({','.join(map(_spell, value))})"
    if cls is frozenset:
        return str(sorted(map(_spell, value)))
    if issubclass(cls, bool | float | complex | str | bytes | Enum | np.generic):
        return repr(value)
    return cls.__name__


@lru_cache(maxsize=1024)
def _read_code(code: CodeType) -> tuple[str, frozenset[str]]:
    """Its digest, and the outer variables that it reads and does not assign."""
    read: set[str] = set()
    assigned: set[str] = set()
    for each in dis.get_instructions(code):
        if each.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF"):
            read.add(each.argval)
        elif each.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            assigned.add(each.argval)
        elif isinstance(each.argval, CodeType):
            read |= _read_code(each.argval)[1]
    return _digest(_spell((code.co_code, code.co_names, code.co_consts))), frozenset(
        read - assigned
    )


def _named_by(function: FunctionType) -> Iterator[tuple[str, object]]:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for name in sorted(_read_code(function.__code__)[1]):
        try:
            yield name, cells[name].cell_contents if name in cells else function.__globals__[name]
        except (KeyError, ValueError):  # a built-in, or not yet assigned
            continue
    yield "a default argument", (function.__defaults__, *(function.__kwdefaults__ or {}).values())


def _members(cls: type) -> Iterator[tuple[str, object]]:
    """Without those that Python and dataclasses add."""
    written = (
        "__call__",
        "__post_init__",
        *(() if dataclasses.is_dataclass(cls) else ["__init__"]),
    )
    for base in reversed(cls.__mro__[:-1]):
        if not _is_library(base.__module__):
            for name, value in vars(base).items():
                is_method = isinstance(value, FunctionType) and not name.startswith("__")
                if is_method or name in written or not name.startswith("_"):
                    yield name, value


def _open(value: Any) -> tuple[str, Iterable[tuple[str, object]]]:
    """What a value is in itself, and what it leads to."""
    cls = type(value)
    if cls is FunctionType and not _is_library(value.__globals__.get("__name__", "")):
        return _spell(value.__code__), _named_by(value)
    if cls is FunctionType:
        return value.__qualname__, [("its code", getattr(value, "__wrapped__", None))]
    if cls in (MethodType, staticmethod, classmethod):
        owner = getattr(value, "__self__", None)
        return "", [("its code", value.__func__), ("its class", owner)]
    if cls is partial:
        return "", [("its code", value.func), ("an argument", value.args), *value.keywords.items()]
    if issubclass(cls, type):
        return value.__qualname__, _members(value) if value.__module__ != "builtins" else ()
    return _spell(value), [("its class", cls)] if cls.__module__ != "builtins" else ()


def parts_of(function: object) -> Parts:
    parts: Parts = {}
    opened: dict[int, object] = {}  # the values are kept, so that no id is used again
    waiting: list[tuple[tuple[str, ...], object]] = [((), function)]
    while waiting:
        path, value = waiting.pop()
        itself, named = _open(value)
        parts[path] = _digest(itself)
        if id(value) not in opened:
            opened[id(value)] = value
            waiting += [((*path, name), each) for name, each in named]
    return parts


def edited_since(before: Parts, function: object) -> list[str]:
    """The names in the function that lead to something else than they did."""
    now = parts_of(function)
    paths = (path for path, digest in before.items() if now.get(path, digest) != digest)
    # The steps that are no names of the user's have spaces.
    names = (next((name for name in path if " " not in name), "its code") for path in paths)
    return sorted(set(names))


def fingerprint(functions: Iterable[object]) -> str:
    """The same in any process of one version of Python. Empty if there are no functions."""
    parts = [sorted(parts_of(each).items()) for each in functions]
    return _digest(repr(parts)) if parts else ""
