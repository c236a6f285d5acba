"""A world as a matplotlib picture: its grid's layer, its links, and its entities over them."""

from typing import Any

import numpy as np
from matplotlib import collections, colormaps, colors, patches

from .charts import literal, new_figure
from .columns import Array
from .errors import InvalidError
from .scenes import Column, Scene, lay_out
from .showing import moment

_MOST_CATEGORIES = 8
_MOST_LABELS = 10
_MOST_ARROWS = 5000
_PLAIN, _LACKING = "#2f6fdd", "#a9aca6"
_GROUND = ["#fafaf7", "#b9c0b0"]
_SIDE_POINTS = 300  # about that of the axes


def _is_name_of_colour(text: str) -> bool:
    return text.lower() in colors.CSS4_COLORS or (text[:1] == "#" and colors.is_color_like(text))


def _categories(column: Column, palette: Any) -> dict[int, tuple[str, Any]]:
    """A name and a colour for each value, or nothing if the values want a ramp."""
    if isinstance(palette, dict):
        return dict(enumerate(palette.items()))
    if palette or column.values.dtype.kind == "f" or not len(column.values):
        return {}
    if column.is_tag:
        names = {0: f"not {column.name}", 1: column.name}
    elif len(column.labels) > _MOST_LABELS:
        return {}
    elif column.labels and all(map(_is_name_of_colour, column.labels)):
        return {number: (label, label) for label, number in column.labels.items()}
    elif column.labels:
        names = {number: label for label, number in column.labels.items()}
    elif int(column.values.max()) - int(column.values.min()) < _MOST_CATEGORIES:
        names = {int(value): f"{column.name} = {value}" for value in np.unique(column.values)}
    else:
        return {}
    shades = colormaps["tab10"]
    places = range(len(names)) if column.labels else names
    return {
        number: (name, shades(place % shades.N))
        for place, (number, name) in zip(places, names.items(), strict=True)
    }


class _Painter:
    """Turns values into colours, and explains them beside the axes."""

    def __init__(self, ax: Any) -> None:
        self._ax = ax
        self._legend: list[Any] = []

    def paint(self, column: Column, values: Array, palette: Any) -> Array:
        if categories := _categories(column, palette):
            painted = np.tile(colors.to_rgba(_LACKING), (len(values), 1))
            for number, (name, colour) in categories.items():
                painted[values == number] = colors.to_rgba(colour)
                patch = patches.Patch(facecolor=colour, edgecolor="grey", label=literal(name))
                self._legend.append(patch)
            return painted
        ramp = colormaps["viridis"]
        if palette:
            ramp = colors.LinearSegmentedColormap.from_list(column.name, palette)
        finite = values[np.isfinite(values)]
        least, most = (finite.min(), finite.max()) if len(finite) else (0, 1)
        scale = colors.Normalize(least, most if most > least else least + 1)
        key = collections.Collection(cmap=ramp.with_extremes(bad=_LACKING), norm=scale)
        self._ax.figure.colorbar(key, ax=self._ax, label=literal(column.name), shrink=0.7)
        return np.asarray(key.to_rgba(np.ma.masked_invalid(values)))

    def finish(self) -> None:
        if self._legend:
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.12), "frameon": False}
            self._ax.legend(handles=self._legend, ncols=4, fontsize="small", **place)


def _draw_layer(ax: Any, scene: Scene, painter: _Painter, name: str, palette: Any) -> None:
    layer = scene.column(name)
    across, up = scene.column("Cell.x"), scene.column("Cell.y")
    x, y = across.values, up.values
    image = np.zeros((y.max() + 1, x.max() + 1, 4))
    image[y, x] = painter.paint(layer, layer.at(across.ids), palette)
    ax.imshow(image, origin="lower", interpolation="nearest")


def _draw_links(ax: Any, ids: Array, places: Array, links: Array) -> None:
    ends = np.searchsorted(ids, links[np.isin(links, ids).all(axis=1)])
    if len(ends):
        ax.add_collection(
            collections.LineCollection([*places[ends]], colors=_LACKING, linewidths=0.7)
        )


def _spread_in_cells(places: Array) -> tuple[Array, bool]:
    """Moves entities that share a cell a little apart, and says whether any do."""
    _, cell, counts = np.unique(places @ [1, 1j], return_inverse=True, return_counts=True)
    nudge = np.random.default_rng(0).uniform(-0.3, 0.3, places.shape)
    return places + nudge * (counts[cell] > 1)[:, None], bool((counts > 1).any())


def _draw_entities(
    ax: Any,
    scene: Scene,
    ids: Array,
    places: Array,
    painted: Any,
    cells: float,
    on_ground: bool,
    is_map: bool,
) -> None:
    """`cells` is how many lie along the picture's longer side, or 0 if there are none."""
    heading = scene.pair(("Heading", "Velocity"), ("x", "y"), ("vx", "vy"), ("dx", "dy"))
    width = np.clip(_SIDE_POINTS / np.sqrt(len(ids) + 1) / 3, 1, 9)
    marker = "o"
    if cells:
        places, is_crowded = _spread_in_cells(places)
        marker = "o" if is_crowded or on_ground else "s"
        width = np.clip(_SIDE_POINTS / cells * (0.5 if is_crowded else 0.8), 1, 12)
    elif heading and is_map and len(ids) <= _MOST_ARROWS:
        dx, dy = (scene.column(name).at(ids) for name in heading)
        speed = np.hypot(dx, dy)
        speed[speed == 0] = np.nan
        style = {"angles": "xy", "scale": 30, "width": 0.004, "color": painted}
        ax.quiver(*places.T, dx / speed, dy / speed, **style)
        width = min(width, 4)
    edge = {"edgecolors": "#333333", "linewidths": 0.3 if on_ground else 0}
    ax.scatter(*places.T, color=painted, s=width**2, marker=marker, zorder=3, **edge)


def _draw_discs(ax: Any, scene: Scene, ids: Array, places: Array, painted: Any) -> None:
    """Entities that have a field named radius, at that size."""
    if names := [name for name, fields in scene.components.items() if "radius" in fields]:
        radii = scene.column(f"{names[0]}.radius").at(ids)
        widths = 2 * np.where(np.isfinite(radii) & (radii > 0), radii, 0)
        where = {"units": "xy", "offsets": places, "offset_transform": ax.transData}
        discs = collections.EllipseCollection(widths, widths, 0, facecolors=painted, **where)
        ax.add_collection(discs)


def _choose_axes(scene: Scene) -> tuple[str | None, str | None]:
    """Those of the model's space, or else any that look like a position."""
    for part in "grid", "space":
        if "x" in (place := scene.model.get(part) or {}):
            return place["x"], place["y"]
    others = (name for name in scene.components if name not in ("Heading", "Velocity"))
    return scene.pair(("Position", *others), ("x", "y")) or (None, None)


def _place(
    scene: Scene, x: str | None, y: str | None, colour: str | None
) -> tuple[Array, Array, bool]:
    """The entities to draw, where they go, and whether that is in cells."""
    if x and y:
        across, up = scene.column(x), scene.column(y)
        ids = np.intersect1d(across.ids, up.ids)
        in_cells = {across.values.dtype.kind, up.values.dtype.kind} <= {"i", "u"}
        return ids, np.stack([across.at(ids), up.at(ids)], axis=1), in_cells
    links = scene.links()
    ids = np.union1d(links, scene.column(colour).ids) if colour else np.unique(links)
    return ids, lay_out(len(ids), np.searchsorted(ids, links)), False


def draw_world(world: Any, x: str | None, y: str | None, colour: str | None, ax: Any) -> Any:
    scene = Scene(world)
    view = scene.model.get("view") or {}
    own_x, own_y = _choose_axes(scene)
    x, y = x or view.get("x") or own_x, y or view.get("y") or own_y
    if bool(x) != bool(y) or not (x or scene.layers or scene.model.get("networks")):
        raise InvalidError('the world has no positions; name two fields, as in plot("a.x", "a.y")')
    # Only in the model's own space do its edges, layers, headings and proportions mean anything.
    is_map = not (x and y) or bool(
        own_x and own_y and [*map(scene.split, (x, y))] == [*map(scene.split, (own_x, own_y))]
    )
    palette = view.get("palette")
    if colour and (not view.get("colour") or scene.split(colour) != scene.split(view["colour"])):
        palette = None
    colour = colour or view.get("colour")
    ground = view.get("ground") or next(iter(scene.layers), None)
    ground_palette = view.get("ground_palette") or _GROUND
    if colour and is_map and scene.split(colour)[0] in scene.layers:
        ground, ground_palette, colour = colour, palette, None
    ids, places, in_cells = _place(scene, x, y, colour)
    shades = scene.column(colour) if colour else None

    ax = ax or new_figure(1, 1, (6.4, 5.2))[0]
    painter, extent = _Painter(ax), scene.extent() if is_map else None
    on_ground = bool(ground and is_map)
    if ground and is_map:
        _draw_layer(ax, scene, painter, ground, ground_palette)
    if len(ids):
        _draw_links(ax, ids, places, scene.links())
        painted = painter.paint(shades, shades.at(ids), palette) if shades else _PLAIN
        cells = max(extent or np.ptp(places, axis=0) + 1) if in_cells and is_map else 0
        _draw_entities(ax, scene, ids, places, painted, cells, on_ground, is_map and bool(x))
        if is_map and x and not cells:
            _draw_discs(ax, scene, ids, places, painted)
    painter.finish()

    if extent and (x or ground):
        margin = 0.5 if scene.model.get("grid") else 0
        ax.set(xlim=(-margin, extent[0] - margin), ylim=(-margin, extent[1] - margin))
    if in_cells or on_ground:
        ax.locator_params(integer=True)
    if is_map:
        ax.set_aspect("equal", adjustable="box" if extent or ground else "datalim")
    if x and y:
        ax.set(xlabel=literal(x.replace("__", ".")), ylabel=literal(y.replace("__", ".")))
    elif not ground:
        ax.set_axis_off()
    name = getattr(world, "name", None) or scene.model["name"]
    ax.set_title(literal(f"{name} {moment(world.tick)}".strip()))
    return ax
