"""Following a world's ticks, so that one that is undone leaves no trace on Python's side."""

from typing import TYPE_CHECKING

from .attached import Attached

if TYPE_CHECKING:
    from .state import State


class Watch:
    """Belongs to one world. Forks start without."""

    def __init__(self) -> None:
        self._before: Attached | None = None  # as the tick under way found it
        self._tick = 0

    def reach(self, world: "State", phase: str) -> None:
        """Before the hooks of each phase."""
        if phase == "pre_tick":
            self._before, self._tick = world._attached.copied(), world.tick
        else:
            self._before = None

    def recover(self, world: "State") -> None:
        """After a run has raised."""
        before, self._before = self._before, None
        if before and world.tick == self._tick:
            world._attached = world._attached.restored(before)
