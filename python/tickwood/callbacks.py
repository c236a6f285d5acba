"""Adding a hook or an observer to those that a world has."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from .attached import full_name, is_redefinition
from .errors import InvalidError, warn

# When it is called, its function, and whatever else sets it apart.
Callback = TypeVar("Callback", bound=tuple[Any, ...])


def _name(function: Callable[..., object]) -> str | None:
    is_named = hasattr(function, "__qualname__") and function.__name__ != "<lambda>"
    return full_name(function) if is_named else None


def added(
    present: tuple[Callback, ...],
    new: Callback,
    replace: bool,
    is_alike: Callable[[Callback], bool],
) -> tuple[Callback, ...]:
    """With `new` last, or with `replace` in place of those alike whose functions have its name."""
    function = new[1]
    if not replace:
        is_interactive = hasattr(sys, "ps1")
        if is_interactive and any(is_alike(c) and is_redefinition(c[1], function) for c in present):
            warn(
                f"the world has {_name(function) or 'this function'} already, and will now call "
                "both; add a def with replace=True if its cell may be run again"
            )
        return (*present, new)
    if not (name := _name(function)):
        raise InvalidError("replace=True goes by the function's name, so write it with def")
    old = [place for place, each in enumerate(present) if is_alike(each) and _name(each[1]) == name]
    kept = [each for place, each in enumerate(present) if place not in old]
    kept.insert(old[0] if old else len(kept), new)
    return tuple(kept)
