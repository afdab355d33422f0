"""Draws the figure of the gates as SVG: a strip for each comparison, with its dots and its threshold.

Every claim has this figure. It is drawn without matplotlib, whose import takes most of a second.
"""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from araflow.report.figures import INK, Figure, Json
from araflow.report.phrases import number, printable
from araflow.util.curves import evenly_spaced

HOLDS, FAILS = "#1b7837", "#c0392b"
MOST_DOTS = 200
MOST_STRIPS = 40
MOST_TICKS = 6
LARGEST = 1e306  # so that the length of an axis is still a float
CHARACTERS_IN_A_LINE = 120
# In points. A strip has two lines of title, then its band, and then the labels of its axis.
WIDTH, MARGIN, LINE, BAND = 612, 16, 11, 26


@dataclass(frozen=True)
class Axis:
    """Places the values from `low` to `high` along a width, with some room at both ends."""

    low: float
    high: float
    width: float

    @classmethod
    def around(cls, values: list[float], width: float) -> "Axis":
        low, high = _drawable(min(values)), _drawable(max(values))
        room = high / 10 - low / 10
        if room <= 1e-13 * abs(high) or room < 1e-300:  # they are all the same, as far as a float can show
            room = max(abs(high) / 20, 0.05)
        return cls(low - room, high + room, width)

    def place(self, value: float) -> float:
        return self.width * ((_drawable(value) - self.low) / (self.high - self.low))

    def ticks(self) -> dict[float, str]:
        """Round values, each with a label that tells it from the others."""
        least = (self.high - self.low) / (MOST_TICKS - 1)
        unit = 10 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in (1, 2, 2.5, 5, 10, 20) if unit * factor >= least)
        values = [at * step for at in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        digits = max(6, 2 + math.ceil(math.log10(max(-self.low, self.high) / step)))
        return {value: number(float(value), digits) for value in values}


def _drawable(value: float) -> float:
    return max(-LARGEST, min(value, LARGEST))


def draw_gates(figure: Figure) -> str:
    strips = figure.content["strips"][:MOST_STRIPS]
    columns = 1 if len(strips) < 4 else 2
    alike = len({strip["shows"] for strip in strips}) == 1
    row_height = BAND + LINE * (4 if alike else 5)
    height = row_height * math.ceil(len(strips) / columns) + 2 * LINE
    size = {"width": f"{WIDTH}pt", "height": f"{height}pt", "viewBox": f"0 0 {WIDTH} {height}"}
    font = {"font-family": "DejaVu Sans, Verdana, Arial, sans-serif", "font-size": "8", "fill": INK}
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg"} | size | font)
    _add(svg, "rect", width=WIDTH, height=height, fill="white")
    for at, strip in enumerate(strips):
        row, column = divmod(at, columns)
        corner = f"translate({MARGIN + column * WIDTH // columns} {row * row_height + 2 * LINE + 5})"
        group, width = _add(svg, "g", transform=corner), WIDTH / columns - 2 * MARGIN
        _title(group, strip, CHARACTERS_IN_A_LINE // columns)
        _band(group, strip, width)
        if not alike:
            _centred(group, strip["shows"], width / 2, BAND + 2 * LINE + 1, font_size=7)
    caption = [strips[0]["shows"] if alike else "", "Crosses do not pass. Shaded: the side that passes."]
    _centred(svg, ". ".join(filter(None, caption)), WIDTH / 2, height - LINE / 2)
    indent(svg, " ")
    return printable(tostring(svg, encoding="unicode")) + "\n"


def _title(group: Element, strip: Json, characters: int) -> None:
    quantity, must_be = strip["quantity"], f" {strip['operator']} {number(strip['threshold'], 10)}"
    if len(quantity + must_be) > characters:
        quantity = quantity[: characters - len(must_be) - 1] + "…"
    for line, y in ((f"{strip['gate']}: {strip['result']}", -LINE - 4), (quantity + must_be, -4)):
        _add(group, "text", y=y, fill=INK if strip["passes"] else FAILS).text = line


def _band(group: Element, strip: Json, width: float) -> None:
    dots, interval, side = sorted(strip["dots"]), strip["interval"] or [], strip["operator"][0]
    dots = [dots[at] for at in evenly_spaced(len(dots), MOST_DOTS)]
    axis = Axis.around(
        [*(each for value, _, *ends in dots for each in (value, *ends)), *interval, strip["threshold"]], width
    )
    threshold = axis.place(strip["threshold"])
    if side in "<>":
        left, right = (0, threshold) if side == "<" else (threshold, width)
        _add(group, "rect", x=left, width=right - left, height=BAND, fill=HOLDS, opacity=0.1)
    _line(group, threshold, 0, threshold, BAND, stroke_dasharray="4 2")
    _line(group, 0, BAND, width, BAND)
    for value, label in axis.ticks().items():
        _line(group, axis.place(value), BAND, axis.place(value), BAND + 3)
        _centred(group, label, axis.place(value), BAND + LINE + 1)
    if interval:
        mean, y = axis.place(strip["mean"]), 0.8 * BAND
        _line(group, axis.place(interval[0]), y, axis.place(interval[1]), y)
        _line(group, mean, y - 4, mean, y + 4)
    lowest = 0.55 if interval else 0.85
    for at, (value, holds, *ends) in enumerate(dots):  # they rise to the right, so that equal ones all show
        x, y = (
            axis.place(value),
            BAND * (lowest - (lowest - 0.15) * at / (len(dots) - 1) if dots[1:] else 0.4),
        )
        if ends:  # a task's own interval
            _line(group, axis.place(ends[0]), y, axis.place(ends[1]), y, stroke_width="0.6")
        if holds:
            _add(group, "circle", cx=x, cy=y, r=2.8, fill=HOLDS)
        else:
            _add(group, "path", d=f"M{x - 2.5:.2f} {y - 2.5:.2f}l5 5m0 -5l-5 5", stroke=FAILS, stroke_width=2)


def _line(parent: Element, x1: float, y1: float, x2: float, y2: float, **style: str) -> None:
    _add(parent, "line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=INK, **style)


def _centred(parent: Element, text: str, x: float, y: float, **style: float) -> None:
    _add(parent, "text", x=x, y=y, text_anchor="middle", **style).text = text


def _add(parent: Element, tag: str, **attributes: str | float) -> Element:
    shown = {
        name: each if isinstance(each, str) else f"{round(each, 2):g}" for name, each in attributes.items()
    }
    return SubElement(parent, tag, {name.replace("_", "-"): text for name, text in shown.items()})
