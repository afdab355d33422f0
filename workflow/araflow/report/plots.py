"""Draws the curves and heatmaps of runs with matplotlib, as SVG."""

import io
import math
import textwrap
import warnings
from collections import defaultdict
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from araflow.report.figures import INK, Figure, Json
from araflow.report.phrases import number, printable
from araflow.wording import counted

STYLE: Any = {
    "svg.hashsalt": "araflow",
    "svg.fonttype": "none",  # text stays text, so the viewer's fonts show any script
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
DASHES = ("-", "--", "-.", ":")  # so that a line shows beneath an equal one
WIDTH = 8.5
SPAN_FOR_LOG_SCALE = 1e3
PALEST = 0.6  # the share of white in an arm's last series


class Pen(NamedTuple):
    colour: str
    dashes: str

    @classmethod
    def numbered(cls, colour: int, shade: int = 0, shades: int = 1) -> "Pen":
        white = PALEST * shade / max(1, shades - 1)
        red, green, blue = (white + (1 - white) * part for part in to_rgb(f"C{colour}"))
        return cls(to_hex((red, green, blue)), DASHES[(colour + shade) % len(DASHES)])


Groups = list[tuple[Pen, list[Json]]]  # the seeds of each entry of the legend


def plot(figure: Figure) -> str:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        kind = figure.content["kind"]
        canvas = {"heatmap": _heatmap, "panels": _panels}.get(kind, _curves)(figure)
        svg = io.StringIO()
        canvas.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return printable(svg.getvalue())


def _curves(figure: Figure) -> Canvas:
    curves, kind = figure.content["curves"], figure.content["kind"]
    canvas = Canvas(figsize=(WIDTH, 3.4), layout="constrained")
    axes = canvas.add_subplot()
    several_arms = len({curve["arm"] for curve in curves}) > 1
    groups = defaultdict(list)
    for curve in curves:
        name = [curve["arm"]] if several_arms or not curve["series"] else []
        groups[", ".join(filter(None, [*name, curve["series"]]))].append(curve)
    drawn = list(zip(_pens([seeds[0] for seeds in groups.values()]), groups.values(), strict=True))
    handles = _bars(axes, drawn) if kind == "bars" else _lines(axes, drawn, joined=kind == "line")
    _scale_y(axes, curves, may_turn_logarithmic=kind == "line")
    axes.set(xlabel=curves[0]["x_label"], ylabel=curves[0]["y_label"])
    axes.set_title(textwrap.fill(figure.title, 90), loc="left")
    axes.legend(handles, list(groups), loc="upper left", bbox_to_anchor=(1, 1))
    return canvas


def _pens(curves: list[Json]) -> list[Pen]:
    """Each arm has its colour, and its series have shades of that. The series of a lone arm have colours."""
    colours = [curve["colour"] for curve in curves]
    if colours[1:] and len(set(colours)) == 1:
        return [Pen.numbered(at) for at in range(len(curves))]
    return [
        Pen.numbered(colour, colours[:at].count(colour), colours.count(colour))
        for at, colour in enumerate(colours)
    ]


def _scale_y(axes: Axes, curves: list[Json], *, may_turn_logarithmic: bool) -> None:
    values = [value for curve in curves for value in curve["y"] if value is not None]
    positive = [value for value in values if value > 0]
    wide = positive and min(values) >= 0 and max(positive) > SPAN_FOR_LOG_SCALE * min(positive)
    if (wide and may_turn_logarithmic) or (positive and curves[0].get("log_y")):
        axes.set_yscale("log", nonpositive="mask")
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:g}")


def _panels(figure: Figure) -> Canvas:
    """A small plot for each column of the logs."""
    panels, left_out = figure.content["panels"], figure.content["left_out"]
    curves = [curve for panel in panels for curve in panel["curves"]]
    arms = list(dict.fromkeys(curve["arm"] for curve in curves))
    columns = min(len(panels), 2 if len(panels) == 4 else 3)
    rows = math.ceil(len(panels) / columns)
    canvas = Canvas(figsize=(WIDTH, 2.2 * rows + 0.7), layout="constrained")
    handles = {}
    for at, panel in enumerate(panels, start=1):
        axes = canvas.add_subplot(rows, columns, at)
        for curve in panel["curves"]:
            pen, y = Pen.numbered(curve["colour"]), np.array(curve["y"], dtype=float)
            style: Json = {"color": pen.colour, "linestyle": pen.dashes, "linewidth": 1}
            (handles[curve["arm"]],) = axes.plot(np.array(curve["x"], dtype=float), y, alpha=0.8, **style)
            for point in curve["selected"]:
                axes.plot(*np.array(point, dtype=float), "o", color=pen.colour, markersize=4, zorder=3)
        _scale_y(axes, panel["curves"], may_turn_logarithmic=True)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set_xlabel(" or ".join(dict.fromkeys(curve["x_label"] for curve in panel["curves"])))
        axes.set_title(textwrap.fill(panel["title"], 100 // columns), loc="left", fontsize=9)
    canvas.legend([handles[arm] for arm in arms], arms, loc="outside upper left", ncols=min(len(arms), 5))
    caption = ["One line for each seed."]
    caption += (
        ["Dots: the values that count, at each run's selected moment."]
        if any(curve["selected"] for curve in curves)
        else []
    )
    caption += [f"The records hold {counted(left_out, 'more curve')}."] if left_out else []
    canvas.supxlabel(" ".join(caption), fontsize=8)
    return canvas


def _lines(axes: Axes, groups: Groups, *, joined: bool) -> list[Any]:
    """One line for each seed."""
    handles = []
    named = any(isinstance(x, str) for x in _all_x(groups))
    for pen, curves in groups:
        for curve in curves:
            across = list(map(number, curve["x"])) if named else np.array(curve["x"], dtype=float)
            style = pen.dashes + ("o" if len(across) < 15 else "") if joined else "o"
            up = np.array(curve["y"], dtype=float)
            (line,) = axes.plot(across, up, style, color=pen.colour, alpha=0.8, linewidth=1.3, markersize=3)
        handles.append(line)
    if not named and all(x is None or x == int(x) for x in _all_x(groups)):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return handles


def _bars(axes: Axes, groups: Groups) -> list[Any]:
    """The mean over seeds, with a dot for each."""
    labels = list(dict.fromkeys(_all_x(groups)))
    width, handles = 0.8 / len(groups), []
    for at, (pen, curves) in enumerate(groups):
        values = defaultdict(list)
        for curve in curves:
            for x, y in zip(curve["x"], curve["y"], strict=True):
                values[labels.index(x) - 0.4 + width * (at + 0.5)].append(math.nan if y is None else y)
        handles.append(
            axes.bar(list(values), [np.mean(each) for each in values.values()], width, color=pen.colour)
        )
        if curves[1:]:
            dots = [(x, y) for x, each in values.items() for y in each]
            axes.plot([x for x, _ in dots], [y for _, y in dots], ".", color=INK, markersize=3)
    _label_columns(axes, np.arange(len(labels)), list(map(number, labels)))
    return handles


def _all_x(groups: Groups) -> list[Any]:
    return [x for _, curves in groups for curve in curves for x in curve["x"]]


def _heatmap(figure: Figure) -> Canvas:
    rows, columns = figure.content["rows"], figure.content["columns"]
    canvas = Canvas(figsize=(WIDTH, min(9, 1.5 + 0.35 * len(rows))), layout="constrained")
    axes = canvas.add_subplot()
    values = [value for row in rows.values() for value in row if value is not None] or [0]
    scale: Any = matplotlib.cm.ScalarMappable(
        matplotlib.colors.Normalize(min(0, *values), max(values)), "Blues"
    )
    for at, row in enumerate(filter(None, rows.values())):
        edges, cells = np.linspace(0, 1, len(row) + 1), np.array([row], dtype=float)
        axes.pcolormesh(
            edges, [at, at + 1], cells, norm=scale.norm, cmap=scale.cmap, edgecolors="#bbbbbb", linewidth=0.4
        )
    axes.set(xlim=(0, 1), ylim=(max(1, len(rows)), 0))
    axes.set_yticks(np.arange(len(rows)) + 0.5, list(rows))
    _label_columns(axes, (np.arange(len(columns)) + 0.5) / max(1, len(columns)), columns)
    axes.set_title(textwrap.fill(figure.title, 90), loc="left")
    canvas.colorbar(scale, ax=axes)
    return canvas


def _label_columns(axes: Axes, places: Any, labels: list[str]) -> None:
    crowded = len(labels) * max(map(len, labels), default=0) > 80
    slanted: Json = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(places, labels, **slanted)
