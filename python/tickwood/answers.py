"""The record of outside calls: its form, what a world keeps of it, and what a fork is given.

A processor's calls in one tick are a JSON array, in the order in which they ended. Each is
`{"call": [function, args, kwargs], "label": ...}` with one more member: its `answer`, an `error`
as `[kind, message]`, or the seconds for which it went `unanswered` before it was cancelled.
"""

import dataclasses
import json
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .errors import InvalidError
from .nesting import label_of

TickRecord: TypeAlias = Mapping[str, str]
"""The calls of one tick, by processor."""


def _in_json_types(value: Any) -> Any:
    if type(value) in (str, int, float):  # by far the most common
        return value
    value = label_of(value)
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "mM":
        value = value.tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise InvalidError("a dictionary whose keys are not all text")
        return {key: _in_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_in_json_types(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise InvalidError(f"a {type(value).__name__}")


def encode(value: object, what: str, sort_keys: bool = False) -> str:
    """As ASCII text, from which numbers come back exactly."""
    try:
        return json.dumps(_in_json_types(value), sort_keys=sort_keys, separators=(",", ":"))
    except (ValueError, RecursionError) as error:
        raise InvalidError(
            f"cannot record {what}: {error}; use None, numbers, text, lists and dictionaries"
        ) from None


class Entry(NamedTuple):
    """One call. `question` and `value` are JSON."""

    question: str
    label: str  # tells it from other calls with the same question
    kind: str  # "answer", "error" or "unanswered"
    value: str


def write_entries(entries: Iterable[Entry]) -> str:
    items = (f'{{"call":{e.question},"label":"{e.label}","{e.kind}":{e.value}}}' for e in entries)
    return f"[{','.join(items)}]"


def read_entries(text: str) -> list[Entry]:
    entries = []
    for item in json.loads(text or "[]"):
        kind = next(each for each in ("answer", "error", "unanswered") if each in item)
        question = encode(item["call"], "a call", sort_keys=True)
        entries.append(Entry(question, item["label"], kind, encode(item[kind], "an answer")))
    return entries


def describe(tick: int, record: TickRecord) -> list[dict[str, Any]]:
    """As World.calls gives them."""
    rows = []
    for processor, text in record.items():
        for item in json.loads(text):
            function, args, kwargs = item["call"]
            error = "cancelled" if "unanswered" in item else ": ".join(item.get("error", ()))
            asked = {"processor": processor, "function": function, "args": args, "kwargs": kwargs}
            rows.append(
                {"tick": tick, **asked, "answer": item.get("answer"), "error": error or None}
            )
    return rows


class Log:
    """What one world holds in memory: the calls of its kept ticks, and the answers that the next
    tick got before it failed."""

    def __init__(self, next_tick: int, ticks: Mapping[int, dict[str, str]] | None = None) -> None:
        self.ticks = OrderedDict(ticks or {})
        self.paid: dict[str, list[Entry]] = {}  # by processor
        self._next_tick = next_tick

    def reach(self, tick: int, history: int) -> None:
        """Between ticks, with the one that is next."""
        self.ticks.pop(tick, None)
        while self.ticks and next(iter(self.ticks)) < tick - history:
            self.ticks.popitem(last=False)
        if tick != self._next_tick:
            self.paid, self._next_tick = {}, tick

    def before(self, tick: int) -> "Log":
        return Log(tick, {each: record for each, record in self.ticks.items() if each < tick})


@dataclasses.dataclass(frozen=True)
class Script:
    """The calls that a fork's parent made in some ticks, for the fork to use."""

    is_strict: bool  # a call that is not here fails, rather than being made
    ticks: range
    read: Callable[[int], TickRecord | None]
    later: "Script | None"  # the parent's own, for the ticks that it had yet to run

    def record_of(self, tick: int) -> TickRecord:
        if tick in self.ticks:
            return self.read(tick) or {}
        return self.later.record_of(tick) if self.later else {}

    def rest(self, tick: int) -> "Script | None":
        """Without the parts that end before that tick, which a line of forks would pile up."""
        script: Script | None = self
        while script and script.ticks.stop <= tick:
            script = script.later
        return script

    def __reduce__(self) -> tuple[Any, ...]:
        """A store does not travel, so its records do."""
        records = {tick: self.read(tick) for tick in self.ticks}
        return Script, (self.is_strict, self.ticks, records.get, self.later)
