"""The panel grid, method styles and legend that the report's plots share."""

from typing import Any

from matplotlib.figure import Figure

from pfcausal_bench.store import Row
from pfcausal_bench.suite import CHANCE_METHODS

MAX_PANEL_COLUMNS = 3


def create_panels(count: int) -> tuple[Figure, list[Any]]:
    """Return a figure and its `count` axes, with space for a legend on the right."""
    column_count = min(count, MAX_PANEL_COLUMNS)
    row_count = -(-count // column_count)
    figure = Figure(
        (3.2 + 2.8 * max(column_count, 1.4), max(3.4, 2.8 * row_count)), layout="constrained"
    )
    return figure, [figure.add_subplot(row_count, column_count, k + 1) for k in range(count)]


def get_method_style(section: Row, method: Row) -> dict[str, Any]:
    """Return the line properties of `method`, which are the same in every plot of `section`."""
    if method["name"] in CHANCE_METHODS:
        return {"color": "0.55", "linestyle": "--" if method["name"] == CHANCE_METHODS[0] else ":"}
    index = section["methods"].index(method)
    return {"color": f"C{index % 10}", "marker": "osD^v<>"[index % 7], "markersize": 5}


def add_method_legend(figure: Figure, section: Row, lines: dict[str, Any]) -> Figure:
    """Add a legend of `lines`, which are keyed by method name, and return `figure`."""
    plotted = [method for method in section["methods"] if method["name"] in lines]
    handles, labels = [lines[m["name"]] for m in plotted], [m["label"] for m in plotted]
    figure.legend(handles, labels, loc="outside right upper", frameon=False)
    return figure
