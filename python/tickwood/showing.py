"""What Jupyter shows of worlds, queries, tables and stores: a few rows, as HTML, and soon."""

import contextlib
import html
import http.client
import itertools
import json
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .errors import Error, StoppedError
from .stopping import Stopper

MOST_ROWS = 10
_MOST_COLUMNS = 40
_MOST_CHARACTERS = 60
_PATIENCE_SECONDS = 2.0

Row = Mapping[str, Any]


def moment(next_tick: int) -> str:
    """When a state is, by the number that queries and `past` give it."""
    return f"after tick {next_tick - 1:,}" if next_tick else "at the start"


def _text(value: object, most: int = _MOST_CHARACTERS) -> str:
    if isinstance(value, list | tuple):
        value = value[:most]
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    if len(text) > most:
        text = text[: most - 1] + "…"
    return html.escape(text.encode(errors="replace").decode())


def _line(tag: str, cells: Iterable[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"


def as_html(title: str, rows: Sequence[Row | None] = (), names: Iterable[str] = ()) -> str:
    """None stands for rows that are left out. The classes keep dollars from becoming formulas."""
    names = list(names or dict.fromkeys(name for row in rows if row for name in row))
    shown, more = names[:_MOST_COLUMNS], ["…"] if len(names) > _MOST_COLUMNS else []
    body = "".join(
        _line("td", [*("…" if row is None else row.get(name) for name in shown), *more])
        for row in rows
    )
    table = f"<table><thead>{_line('th', shown + more)}</thead><tbody>{body}</tbody></table>"
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{_text(title, 500)}</p>'
        f"{table if names else ''}</div>"
    )


def first_of(rows: Iterable[Row]) -> list[Row | None]:
    first: list[Row | None] = list(itertools.islice(rows, MOST_ROWS + 1))
    return first if len(first) <= MOST_ROWS else [*first[:MOST_ROWS], None]


def show(name: str, describe: Callable[[], str]) -> str:
    """What `describe` gives; or why it cannot, if the thing is closed, far away or slow."""
    stopper = Stopper()
    timer = threading.Timer(_PATIENCE_SECONDS, stopper.stop)
    timer.start()
    try:
        with stopper:
            return describe()
    except StoppedError:
        return as_html(f"{name}: its first rows take too long to show")
    except (Error, OSError, http.client.HTTPException) as error:
        return as_html(f"{name}: {error}")
    finally:
        timer.cancel()


class _EnoughError(Exception):
    pass


def read_first_rows(export: Callable[[str, Callable[[bytes], object]], None]) -> list[Row]:
    """Breaks an export off once it has given one row more than is shown."""
    text = bytearray()

    def take(piece: bytes) -> None:
        text.extend(piece)
        if text.count(b"\n") > MOST_ROWS:
            raise _EnoughError

    with contextlib.suppress(_EnoughError):
        export("jsonl", take)
    return [json.loads(line) for line in text.split(b"\n", MOST_ROWS + 1)[:-1]]


class Shown:
    """What a world in this process and one on a server have in common in a notebook."""

    __slots__ = ()

    def _title(self) -> str:
        raise NotImplementedError

    def _repr_html_(self: Any) -> str:
        def describe() -> str:
            # A grid's cells come first, and would hide its agents.
            rows = self.model().get("layers") and self.query(without="Cell")._first_rows()
            rows = rows or self.query()._first_rows()
            untimed = ({k: v for k, v in row.items() if k != "tick"} for row in rows)
            return as_html(self._title(), first_of(untimed))

        return show(type(self).__name__, describe)

    def plot(
        self,
        x: str | None = None,
        y: str | None = None,
        colour: str | None = None,
        *,
        ax: Any = None,
    ) -> Any:
        """Draws the present with matplotlib, as the model's view says, and returns the axes.

        `x` and `y` name other fields, as in "position.x", and `colour` a field, a tag or a layer.
        """
        from .pictures import draw_world

        return draw_world(self, x, y, colour, ax)
