"""What a data folder takes, and what gc and thinning give back."""

from dataclasses import dataclass

from .errors import InvalidError


@dataclass(frozen=True, slots=True)
class Footprint:
    """What is stored under one world's id."""

    world_id: str
    name: str
    removed: bool
    ticks: int
    """Of its own that are kept."""
    bytes: int
    shared_bytes: int
    """Of those, what its forks read too."""
    needless_bytes: int
    """Of those, what gc would give back."""


@dataclass(frozen=True, slots=True)
class Collected:
    """What gc or a thinning did. After a dry run, `freed_bytes` is an estimate."""

    bytes: int
    """In the folder before."""
    freed_bytes: int
    held_bytes: int
    """In replaced files that stay, as a tagged Lance version names them."""
    ticks: int
    """Dropped."""
    held_ticks: int
    """Given up by the thinned world, but kept since another reads them."""
    worlds: int
    """Removed ones, now forgotten."""


def check_thinning(before: int | None, keep_every: int | None) -> None:
    if before is None and keep_every is None:
        raise InvalidError("say which ticks to drop: give before, keep_every or both")
    if before is not None and before < -1:
        raise InvalidError(f"before must be a tick, from -1 on, not {before}")
    if keep_every is not None and not 1 <= keep_every < 2**32:
        raise InvalidError(f"keep_every must be from 1 to {2**32 - 1}, not {keep_every}")
