"""Python's side of a world: its processors' functions, and the objects that are its resources.

An object is the world's own, and then each copy of the world gets a deep copy, unless it is shared.
"""

import copy
import hashlib
import inspect
import io
import pickle
import types
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TYPE_CHECKING, Any

from .errors import Error, InvalidError, NotFoundError

if TYPE_CHECKING:
    from .answers import Script
    from .processors import Processor


def full_name(thing: Any) -> str:
    """What a class or a function keeps when its definition is run again."""
    return f"{thing.__module__}.{thing.__qualname__}"


def is_redefinition(old: Any, new: Any) -> bool:
    """Whether `new` is `old` itself, or comes from running its definition again, as a notebook's
    cell does. The closures and methods that one definition makes are different functions."""
    if old == new:
        return True
    old, new = inspect.unwrap(old), inspect.unwrap(new)
    before, now = getattr(old, "__code__", None), getattr(new, "__code__", None)
    if before is None or now is None or before is now or full_name(old) != full_name(new):
        return False
    if now.co_name == "<lambda>":
        return bool(before == now)
    return bool(
        before.co_filename != now.co_filename or before.co_firstlineno == now.co_firstlineno
    )


def _is_a(cls: type, wanted: type) -> bool:
    return full_name(wanted) in map(full_name, cls.__mro__) or issubclass(cls, wanted)


def _can_be_refilled(value: object) -> bool:
    """Whether all that it holds is its items or its attributes, and it has no way of its own to be
    copied."""
    cls = type(value)
    if cls in (list, dict, set):
        return True
    special = "__slots__", "__deepcopy__", "__getstate__", "__reduce__", "__reduce_ex__"
    is_special = any(vars(base).get(name) for base in cls.__mro__[:-1] for name in special)
    return cls.__new__ is object.__new__ and hasattr(value, "__dict__") and not is_special


def _contents(value: Any) -> Any:
    return value if type(value) in (list, dict, set) else vars(value)


def _refill(value: Any, contents: Any) -> None:
    place = _contents(value)
    place.clear()
    (place.extend if isinstance(place, list) else place.update)(contents)


class _ByName(pickle.Pickler):
    """Its pickles are only to be compared, so a notebook's classes need not be found again."""

    def persistent_id(self, obj: object) -> object:
        if isinstance(obj, set | frozenset) and all(isinstance(each, str | Enum) for each in obj):
            return sorted(map(repr, obj))  # since their order differs between processes
        return full_name(obj) if isinstance(obj, type | types.FunctionType) else None


@dataclass(frozen=True, slots=True)
class Attached:
    """Worlds may share one of these, so it is replaced and never changed."""

    # Processors that have been removed are kept, since past ticks still need them.
    functions: Mapping[str, "Processor"] = field(default_factory=dict)
    # By the full names of their classes.
    own: Mapping[str, object] = field(default_factory=dict)
    shared: Mapping[str, object] = field(default_factory=dict)
    left_behind: tuple[type, ...] = ()  # the classes of own objects, in a past tick
    script: "Script | None" = None  # for outside calls

    def with_function(self, name: str, processor: "Processor") -> "Attached":
        return replace(self, functions={**self.functions, name: processor})

    # Copies of the world

    def copied(self) -> "Attached":
        """For a fork or a snapshot of the present."""
        if not self.own:
            return self
        kept = {id(each): each for each in self.shared.values()}
        try:
            return replace(self, own=copy.deepcopy(self.own, kept))
        except Error:
            raise
        except Exception as error:
            names = " and ".join(type(each).__name__ for each in self.own.values())
            raise InvalidError(
                f"forks cannot each have a copy of {names} ({error}); "
                "pass shared=True to give them all the same one"
            ) from None

    def in_the_past(self, tick: int) -> "Attached":
        """With the functions that ran that tick. Nobody knows what the own objects held then."""
        past = self
        if any(each.earlier for each in self.functions.values()):
            past = replace(self, functions={n: p.as_of(tick) for n, p in self.functions.items()})
        if not self.own:
            return past
        return replace(past, own={}, left_behind=tuple(map(type, self.own.values())))

    def restored(self, source: "Attached") -> "Attached":
        """With the functions of both, and the objects of `source`. Those that can be are put back
        in place, since the user may be holding them."""
        stays = {
            name: self.own[name]
            for name, earlier in source.own.items()
            if name in self.own
            and type(self.own[name]) is type(earlier)
            and _can_be_refilled(earlier)
        }
        # So that objects which refer to each other still do.
        kept = {id(each): each for each in source.shared.values()}
        kept |= {id(source.own[name]): present for name, present in stays.items()}
        earlier = {name: copy.copy(_contents(source.own[name])) for name in stays}
        own, contents = copy.deepcopy((source.own, earlier), kept)
        for name, present in stays.items():
            _refill(present, contents[name])
        return replace(source, functions={**self.functions, **source.functions}, own=own)

    def completed_by(self, other: "Attached") -> "Attached":
        """With what only `other` has. Its functions then serve for all ticks."""
        other = other.copied()
        functions = {n: replace(p, since=-1, earlier=None) for n, p in other.functions.items()}
        ours = {*self.own, *self.shared}
        own = {name: each for name, each in other.own.items() if name not in ours}
        shared = {name: each for name, each in other.shared.items() if name not in ours}
        return replace(
            self,
            functions={**functions, **self.functions},
            own={**own, **self.own},
            shared={**shared, **self.shared},
        )

    # Objects

    def digest(self) -> str:
        """Tells other objects from these, in any process. Empty if there are none."""
        if not self.own and not self.shared:
            return ""
        file = io.BytesIO()
        _ByName(file).dump((sorted(self.own.items()), sorted(self.shared)))
        return hashlib.sha256(file.getvalue()).hexdigest()

    def with_object(self, value: object, shared: bool) -> "Attached":
        name = full_name(type(value))
        rest = self.without(name)
        if shared:
            return replace(rest, shared={**rest.shared, name: value})
        return replace(rest, own={**rest.own, name: value})

    def without(self, name: str) -> "Attached":
        own, shared = dict(self.own), dict(self.shared)
        own.pop(name, None)
        shared.pop(name, None)
        left_behind = tuple(cls for cls in self.left_behind if full_name(cls) != name)
        return replace(self, own=own, shared=shared, left_behind=left_behind)

    def find(self, cls: type) -> str:
        """The name under which the object of that class is kept, or else the one of a subclass."""
        if full_name(cls) in self.own or full_name(cls) in self.shared:
            return full_name(cls)
        objects = {**self.own, **self.shared}
        found = [name for name, each in objects.items() if _is_a(type(each), cls)]
        if len(found) > 1:
            raise InvalidError(f"several resources are a {cls.__name__}: {', '.join(found)}")
        if found:
            return found[0]
        if any(_is_a(each, cls) for each in self.left_behind):
            raise NotFoundError(
                f"past ticks do not keep the resource {cls.__name__}; set one on the fork, or set "
                "it with shared=True if the present one serves for all ticks"
            )
        raise NotFoundError(
            f"the world has no resource {cls.__name__}; a store keeps no Python object, so a "
            "reopened world needs it set again"
        )


NOTHING = Attached()
