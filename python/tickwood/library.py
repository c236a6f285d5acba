"""The models on offer: bundled ones, plug-ins and model files."""

import ctypes
import json
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from . import _engine
from .encoding import to_json

Model: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
"""The name of a model on offer, the path of a model file, or the contents of one."""

Params: TypeAlias = Mapping[str, Any]

_ENDINGS = (".json", ".yaml", ".yml")
_plugins: dict[str, Path] = {}  # by the name of each of their models, in the order loaded
_loading = threading.Lock()


def models() -> dict[str, dict[str, Any]]:
    """Each model's description, params, components, processors and metrics, by name.

    One of the gallery also has `source`, the text of its model file.
    """
    return {model["name"]: model for model in json.loads(_engine.models())}


def _native_models() -> list[str]:
    return [name for name, model in models().items() if "source" not in model]


def load_plugin(path: str | os.PathLike[str]) -> list[str]:
    """Offers a shared object's models to the worlds made from now on, and returns their names.

    This runs the file's code, which stays loaded until the process ends.
    """
    path = Path(path).resolve()
    with _loading:
        if path not in _plugins.values():
            # A plug-in calls the engine, whose functions Python has kept out of sight.
            ctypes.CDLL(_engine.__file__, ctypes.RTLD_GLOBAL)
            before = _native_models()
            _engine.load_plugins(*map(os.fsencode, [*dict.fromkeys(_plugins.values()), path]))
            _plugins.update({name: path for name in _native_models() if name not in before})
        return [name for name, source in _plugins.items() if source == path]


def plugin_of(model: str) -> Path | None:
    return _plugins.get(model)


def require_plugin(model: str, path: Path | None) -> None:
    """Loads what another process had, unless this one has a model of that name already."""
    if path and model not in _plugins:
        load_plugin(path)


def read_model(model: Model | None) -> tuple[str | None, bytes | None, bytes]:
    """The name of a model on offer, or else the bytes of a model file and its path, if any."""
    if isinstance(model, Mapping):
        return None, to_json(model).encode(), b""
    if model is None or (isinstance(model, str) and not model.lower().endswith(_ENDINGS)):
        return model, None, b""
    return None, Path(model).read_bytes(), os.fsencode(model)


def whole_model(file: bytes, path: bytes) -> dict[str, Any]:
    """The contents of a model file, with those of the data files that it names."""
    contents: dict[str, Any] = json.loads(_engine.whole_model(file, path))
    return contents
