"""Draws the host's description of a figure with matplotlib. docs/reports.md gives the format."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import FuncNorm, LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ._errors import InputError
from ._types import Floats, Json

POINTS_PER_UNIT = 0.63
"""The description's unit of widths, radii and offsets."""
# The description is for labels of 7.6 pt. Everything grows in proportion to matplotlib's font size.
DESCRIBED_FONT_POINTS = 7.6
MM_PER_INCH = 25.4
POINTS_PER_INCH = 72
CHARACTER_WIDTH = 0.6
"""As a share of the font size."""
MAX_SERIES = 6
SCALES: dict[str, tuple[Any, Any]] = {
    "linear": (np.asarray, np.asarray),
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
}


def _get_font_points() -> float:
    return float(plt.rcParams["font.size"])


def _get_zoom() -> float:
    return _get_font_points() / DESCRIBED_FONT_POINTS


def _convert_to_points(length: float) -> float:
    return length * POINTS_PER_UNIT * _get_zoom()


def _get_values(mark: Json, *keys: str) -> list[Floats]:
    return [np.array(mark[key], dtype=np.float64) for key in keys]


def _get_line_style(mark: Json, mark_type: str) -> Json:
    width = _convert_to_points(mark["width"])
    style = {"color": mark["color"], "alpha": mark["opacity"]}
    if mark_type == "line":
        return style | {"linewidth": width, "linestyle": "--" if mark["dashed"] else "-"}
    return style | {
        "linestyle": "none",
        "marker": "o",
        "markersize": 2 * _convert_to_points(mark["radius"]),
        "markeredgewidth": width if mark["hollow"] else 0,
        "fillstyle": "none" if mark["hollow"] else "full",
    }


def _get_patch_style(mark: Json) -> Json:
    color, transparent = to_rgba(mark["color"], mark["opacity"]), (0, 0, 0, 0)
    return {
        "facecolor": transparent if mark["hollow"] else color,
        "edgecolor": color if mark["hollow"] else transparent,
        "linewidth": _convert_to_points(mark["width"]) if mark["hollow"] else 0,
    }


def _draw_rectangles(axes: Axes, marks: list[Json], order: int) -> None:
    """One collection, since a heat map has a mark for each of its colours."""
    corners, styles = [], []
    for mark in marks:
        x, y, x2, y2 = _get_values(mark, "x", "y", "x2", "y2")
        corners.append(np.stack([x, y, x2, y, x2, y2, x, y2], axis=1).reshape(-1, 4, 2))
        styles += [_get_patch_style(mark)] * len(x)
    if styles:
        merged: Json = {f"{key}s": [style[key] for style in styles] for key in styles[0]}
        axes.add_collection(PolyCollection(list(np.concatenate(corners)), zorder=order, **merged))


def _draw_mark(axes: Axes, mark: Json, order: int) -> None:
    x, y = _get_values(mark, "x", "y")
    if mark["type"] == "band":
        axes.fill_between(x, y, _get_values(mark, "y2")[0], zorder=order, **_get_patch_style(mark))
    elif mark["type"] == "labels":
        for point, text in zip(zip(x, y, strict=True), mark["texts"], strict=True):
            axes.annotate(
                text,
                point,
                (0, _convert_to_points(mark["offset"])),
                textcoords="offset points",
                ha="center",
                va="center",
                color=mark["color"],
                fontsize="small",
                parse_math=False,
                zorder=order,
                in_layout=False,
            )
    else:
        axes.plot(x, y, zorder=order, **_get_line_style(mark, mark["type"]))


def _wrap_text(text: str, length: float) -> str:
    """`length` is in points."""
    width = max(int(length / (0.85 * CHARACTER_WIDTH * _get_font_points())), 12)
    return textwrap.fill(text, width, break_long_words=False)


def _set_ticks(axis: Any, described: Json, length: float) -> None:
    """Turns or omits labels that would overlap on an axis of `length` points."""
    ticks, labels = np.array(described["ticks"], dtype=np.float64), described["tick_labels"]
    transform = SCALES[described["scale"]][0]
    span = np.ptp(transform(described["limits"]))
    spacing = length * np.abs(np.diff(transform(ticks))).min(initial=span) / span
    height = 1.05 * _get_font_points()
    width = (max(map(len, labels), default=0) + 0.5) * CHARACTER_WIDTH * _get_font_points()
    is_numeric = all(set(label) <= set("0123456789.-+e") for label in labels)
    is_horizontal = axis.axis_name == "x"
    is_turned = is_horizontal and not is_numeric and width > spacing
    needed = width if is_horizontal and not is_turned else height
    stride = max(math.ceil(0.85 * needed / max(spacing, 0.1)), 1)
    first = int(np.argmax(ticks == 0)) % stride if len(ticks) else 0
    if is_numeric:
        labels = [label.replace("-", "\N{MINUS SIGN}") for label in labels]
    axis.set_ticks(
        ticks[first::stride],
        labels[first::stride],
        rotation=90 * is_turned,
        fontsize="small",
        parse_math=False,
    )
    axis.set_ticks([], minor=True)


def _draw_panel(axes: Axes, panel: Json) -> None:
    # The host's order is kept, below the frame, whose order is 2.5.
    order = -len(panel["marks"])
    for mark_type, group in itertools.groupby(panel["marks"], lambda mark: mark["type"]):
        if mark_type == "rectangles":
            _draw_rectangles(axes, list(group), order := order + 1)
            continue
        for mark in group:
            _draw_mark(axes, mark, order := order + 1)
    box = axes.get_window_extent()
    for name, pixels in (("x", box.width), ("y", box.height)):
        described, axis = panel[name], getattr(axes, f"{name}axis")
        length = pixels * POINTS_PER_INCH / axes.figure.dpi
        if described["scale"] == "log1p":
            getattr(axes, f"set_{name}scale")("function", functions=SCALES["log1p"])
        else:
            getattr(axes, f"set_{name}scale")(described["scale"])
        _set_ticks(axis, described, length)
        axes.set(**{f"{name}lim": described["limits"]})
        axis.set_label_text(_wrap_text(described["label"], 1.2 * length), parse_math=False)
    width = box.width * POINTS_PER_INCH / axes.figure.dpi
    axes.set_title(_wrap_text(panel["title"], width), fontsize="medium", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    if panel["equal_aspect"]:
        axes.set_aspect("equal")


def _remove_repeated_labels(panels: list[Axes], column_count: int) -> None:
    """Keeps a label that adjacent panels share only at the left or the bottom, to save space."""
    labels = [(axes.get_xlabel(), axes.get_ylabel()) for axes in panels]
    for index, axes in enumerate(panels):
        below = index + column_count
        if below < len(panels) and labels[below][0] == labels[index][0]:
            axes.set_xlabel("")
        if index % column_count > 0 and labels[index - 1][1] == labels[index][1]:
            axes.set_ylabel("")


def _draw_legend(owner: Any, entries: list[Json], **placement: Any) -> None:
    handles = [
        Line2D([], [], **_get_line_style(entry, entry["symbol"]))
        if entry["symbol"] in ("line", "points")
        else Patch(**_get_patch_style(entry))
        for entry in entries
    ]
    # matplotlib would take a label with two dollar signs for mathematics.
    labels = [entry["label"].replace("$", r"\$") for entry in entries]
    owner.legend(handles, labels, frameon=False, fontsize="small", **placement)


def _draw_colorbar(panels: list[Axes], colorbar: Json) -> None:
    described = colorbar["axis"]
    colormap = LinearSegmentedColormap.from_list("latdim", colorbar["colors"])
    mappable = ScalarMappable(FuncNorm(SCALES[described["scale"]], *described["limits"]), colormap)
    bar = panels[0].figure.colorbar(mappable, ax=panels)
    length = bar.ax.get_window_extent().height * POINTS_PER_INCH / bar.ax.figure.dpi
    _set_ticks(bar.ax.yaxis, described, length)
    bar.ax.set_ylim(described["limits"])
    bar.set_label(_wrap_text(described["label"], length), parse_math=False)


def _create_panels(
    ax: Axes | Sequence[Axes] | None, count: int, column_count: int, inches: tuple[float, float]
) -> tuple[Figure, list[Axes]]:
    """`ax` is one axes to divide, one for each panel, or None for a new figure of `inches`."""
    column_count = min(column_count, count)
    shape = math.ceil(count / column_count), column_count
    if ax is None:
        figure = plt.figure(figsize=inches, layout="constrained")
        return figure, [figure.add_subplot(*shape, index + 1) for index in range(count)]
    panels = list(np.ravel(np.array(ax, dtype=object)))
    if len(panels) not in (1, count):
        raise InputError(f"ax has {len(panels)} axes; expected 1, or {count}, one for each panel")
    figure = panels[0].figure.figure
    if len(panels) == count:
        return figure, panels
    if (cell := panels[0].get_subplotspec()) is None:
        raise InputError(f"the figure has {count} panels, so ax must be a subplot or {count} axes")
    spacing = {} if figure.get_layout_engine() else {"wspace": 0.5, "hspace": 0.6}
    grid = cell.subgridspec(*shape, **spacing)
    panels[0].set_subplotspec(grid[0])
    return figure, panels + [panels[0].figure.add_subplot(grid[i]) for i in range(1, count)]


def draw_figure(description: Json, ax: Axes | Sequence[Axes] | None) -> Figure:
    width, height = (
        description[f"{key}_mm"] * _get_zoom() / MM_PER_INCH for key in ("width", "height")
    )
    count, legend = len(description["panels"]), description["legend"]
    figure, panels = _create_panels(ax, count, description["columns"], (width, height))
    for axes, panel in zip(panels, description["panels"], strict=True):
        _draw_panel(axes, panel)
    if isinstance(ax, Axes):
        _remove_repeated_labels(panels, description["columns"])
    if description["colorbar"]:
        _draw_colorbar(panels, description["colorbar"])
    if legend and ax is None:
        character_count = max(len(entry["label"]) for entry in legend) + 7
        entry_width = character_count * 0.75 * CHARACTER_WIDTH * _get_font_points()
        column_count = max(int(width * POINTS_PER_INCH / entry_width), 1)
        _draw_legend(figure, legend, loc="outside upper center", ncols=column_count)
    elif legend:
        _draw_legend(panels[0], legend)
    return figure


def draw_series(
    title: str, rows: Floats, names: list[str] | None, ax: Axes | Sequence[Axes] | None
) -> Figure:
    """Draws each of the first columns of `rows` in a panel of its own."""
    columns = rows.T[:MAX_SERIES]
    count = max(len(columns), 1)
    figure, panels = _create_panels(ax, count, 1, (8, 0.6 + 1.2 * count))
    for index, column in enumerate(columns):
        panels[index].plot(column, linewidth=1)
        panels[index].set_ylabel(names[index] if names else f"Column {index}", parse_math=False)
    panels[0].set_title(title)
    panels[-1].set_xlabel("Step")
    return figure
