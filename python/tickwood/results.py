"""What runs and comparisons give back."""

from typing import Any, NamedTuple


class Run(NamedTuple):
    ticks_completed: int
    reached: bool
    """Whether `until` ended it."""


class Difference(NamedTuple):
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
