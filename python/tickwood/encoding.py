"""Python values as the JSON that the engine reads."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """The same value in JSON's types. Floats that JSON has no number for become text."""
    if hasattr(value, "__array__"):
        value = np.asanyarray(value).tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value


def to_json(value: Any) -> str:
    return json.dumps(plain(value), separators=(",", ":"))


def given(**options: Any) -> dict[str, Any]:
    """The options that are not None."""
    return {name: value for name, value in options.items() if value is not None}
