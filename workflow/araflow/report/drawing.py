"""Draws a figure as SVG, the same bytes each time."""

from araflow.report.figures import Figure
from araflow.report.gates_figure import draw_gates


def draw(figure: Figure) -> str:
    if figure.content["kind"] == "gates":
        return draw_gates(figure)
    from araflow.report.plots import plot  # matplotlib is slow to import

    return plot(figure)
