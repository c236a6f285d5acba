"""What calls give back. These are not tuples, so that a later release can add fields."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class WorldInfo:
    """What a store or a server knows of a world."""

    world_id: str
    name: str
    """A world made without one is named by its id."""
    parent_id: str | None
    backend: str | None
    namespace: str | None
    forked_at: int | None
    first_tick: int
    last_tick: int
    tick: int
    entity_count: int
    hash: int
    dropped_ticks: int = 0
    """By thinning: before `first_tick` or after it."""


@dataclass(frozen=True, slots=True)
class Run:
    ticks_completed: int
    reached: bool
    """Whether `until` ended it."""


@dataclass(frozen=True, slots=True)
class Difference:
    """The first place where two worlds differ. What does not apply is None."""

    tick: int
    kind: str
    """One of entity, component, field, resource and other."""
    entity_id: int | None
    component: str | None
    field: str | None
    a: str | None
    b: str | None
    processor: str | None
    """In a replay, the one that last wrote the place."""
    description: str

    def __str__(self) -> str:
        return f"tick {self.tick}: {self.description}"


def difference_at(tick: int, found: tuple[str, int, tuple[bytes, ...]] | None) -> Difference | None:
    if found is None:
        return None
    kind, entity, texts = found
    decoded: list[Any] = [text.decode(errors="replace") or None for text in texts]
    return Difference(tick, kind, entity or None, *decoded)
