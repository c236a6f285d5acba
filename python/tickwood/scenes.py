"""Reading what a picture needs from a world, whether it is in this process or on a server."""

from typing import Any, NamedTuple

import numpy as np

from .columns import Array
from .errors import InvalidError, NotFoundError
from .tables import split_column_name

_MOST_ON_SPRINGS = 600
_SPRING_ROUNDS = 120


class Column(NamedTuple):
    """A field's values, by rising entity id. A tag has 1 for each entity that has it, and texts
    are numbered as labels."""

    name: str
    ids: Array
    values: Array
    labels: dict[str, int]
    is_tag: bool = False

    def at(self, ids: Array) -> Array:
        """As floats: NaN for an entity without the field, and 0 for one without the tag."""
        found = np.full(len(ids), 0.0 if self.is_tag else np.nan)
        has = np.isin(ids, self.ids)
        found[has] = self.values[np.searchsorted(self.ids, ids[has])]
        return found


class Scene:
    def __init__(self, world: Any) -> None:
        self._world = world
        self.model: dict[str, Any] = world.model()
        self.layers = list(self.model.get("layers") or ())
        self.components: dict[str, dict[str, Any]] = dict(self.model["components"])
        self._all = self.components | {name: {"value": None} for name in self.layers}
        self._all |= self.model.get("networks") or {}
        self._all.setdefault("Cell", dict.fromkeys("xy"))
        self._all.setdefault("TwLink", dict.fromkeys(("source", "target")))

    def split(self, text: str) -> tuple[str, str]:
        """The component and the field, as the world spells them. A tag's field is empty."""
        component, field = split_column_name(text.lower())
        name = next((each for each in self._all if each.lower() == component), None)
        if name is None:
            raise NotFoundError(f"cannot plot {text}: the world has no component {component}")
        if not field:
            return name, "value" if name in self.layers else ""
        return name, field

    def _read_here(self, name: str, field: str) -> tuple[Array, Array, dict[str, int]]:
        ids = self._world.entities(name)
        if not field:
            return ids, np.ones(len(ids), bool), {}
        columns = self._world.read(name, ids)
        for each in columns._layout.fields.values():
            if each.name.lower().replace(".", "__") == field:
                return ids, np.asarray(getattr(columns, each.name)), each.labels
        raise NotFoundError(f"{name} has no field {field}")

    def _read_from_server(self, name: str, field: str) -> tuple[Array, Array, dict[str, int]]:
        column = f"{name.lower()}__{field}" if field else name.lower()
        rows = self._world.query(name, columns=column).rows()
        declared = {key.lower().replace(".", "__"): each for key, each in self._all[name].items()}
        form = declared.get(field)
        labels = form.get("labels", {}) if isinstance(form, dict) else {}
        if isinstance(labels, list):
            labels = {label: number for number, label in enumerate(labels)}
        numbers = {"NaN": np.nan, "Infinity": np.inf, "-Infinity": -np.inf} | labels
        cells = (row[column] if field else True for row in rows)
        values = np.array([numbers.get(c, c) if isinstance(c, str) else c for c in cells])
        return np.array([row["entity_id"] for row in rows], np.int64), values, labels

    def column(self, text: str) -> Column:
        name, field = self.split(text)
        read = self._read_here if hasattr(self._world, "read") else self._read_from_server
        ids, values, labels = read(name, field)
        if values.dtype.kind in "OU" and all(isinstance(each, str) for each in values):
            texts, values = np.unique(values.astype(str), return_inverse=True)
            labels = {text: number for number, text in enumerate(texts.tolist())}
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise InvalidError(f"cannot plot {text}: it is not one number or text for each entity")
        order = np.argsort(ids)
        title = name if name in self.layers or not field else f"{name.lower()}.{field}"
        return Column(title, ids[order], values[order], labels, not field)

    def pair(self, names: tuple[str, ...], *spellings: tuple[str, str]) -> tuple[str, str] | None:
        """The first two fields that are spelt in one of those ways, in one of those components."""
        for name in names:
            for x, y in spellings:
                if {x, y} <= self.components.get(name, {}).keys():
                    return f"{name}.{x}", f"{name}.{y}"
        return None

    def extent(self) -> tuple[float, float] | None:
        """The width and height of the model's space or grid, if they are numbers or parameters."""
        place, params = self.model.get("grid") or self.model.get("space") or {}, self._world.params
        try:
            width, height = (float(params.get(place[k], place[k])) for k in ("width", "height"))
        except (KeyError, ValueError):
            return None
        return width, height

    def links(self) -> Array:
        """The ids at the two ends of each link of a network."""
        networks = self.model.get("networks") or {}
        if not networks:
            return np.empty((0, 2), np.int64)
        ids = np.concatenate([self.column(name).ids for name in networks])
        ends = self.column("TwLink.source"), self.column("TwLink.target")
        return np.stack([end.at(ids) for end in ends], axis=1).astype(np.int64)


def lay_out(count: int, ends: Array) -> Array:
    """Places for nodes that have none: a spiral, which springs then pull into shape if it is small.
    `ends` has the numbers of each link's nodes."""
    turn = np.arange(count) * np.pi * (3 - np.sqrt(5))
    places = np.sqrt(np.arange(count) + 0.5) * np.exp(1j * turn)
    for stride in np.linspace(np.sqrt(count) / 5, 0, _SPRING_ROUNDS * (count <= _MOST_ON_SPRINGS)):
        apart = places[:, None] - places
        force = (apart / (abs(apart) ** 2 + 1e-9)).sum(axis=1) - places
        along = places[ends[:, 1]] - places[ends[:, 0]]
        np.add.at(force, ends[:, 0], along * abs(along))
        np.add.at(force, ends[:, 1], -along * abs(along))
        places += force * np.minimum(1, stride / (abs(force) + 1e-9))
    return np.stack([places.real, places.imag], axis=1)
