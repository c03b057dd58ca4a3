"""Plot the window graph of a time series on a grid. Units are points."""

from collections.abc import Hashable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.path import Path

from pfcausal.result.canvas import (
    ARROWHEAD_LENGTH,
    UNDIRECTED_KINDS,
    GraphCanvas,
    has_support,
    validate_edge_count,
)
from pfcausal.result.classification import classify_edges
from pfcausal.result.content import ResultContent
from pfcausal.result.edge import Edge
from pfcausal.result.edge_text import format_probability_label
from pfcausal.result.graphs import WindowNode, list_window_edges, list_window_nodes
from pfcausal.result.plot_options import PlotOptions
from pfcausal.result.text import format_summary

_NODE_RADIUS = 6.0
_NODE_CLEARANCE = _NODE_RADIUS + 4
_MIN_LAG_SPACING, _MIN_ROW_SPACING = 96.0, 36.0
_SHIFTED_EDGE_OPACITY = 0.22
# The offsets of a Bézier curve's control points from its chord, in order of preference.
_CONTROL_OFFSETS = (0, 18, -18, 27, -27, 40, -40)
_CURVE_POINT_COUNT = 200
_LABEL_SIZE = (32.0, 9.0)


def draw_window_graph(result: ResultContent, options: PlotOptions) -> Figure:
    """Return a figure with a row for each column, and time running from left to right.

    The edges into the present are opaque, and their copies at earlier time steps are translucent.
    """
    max_lag, excluded = result.max_lag, result.find_isolated_nodes(excluded=True)
    columns = [column for column in result.variables if column not in excluded]
    edges = list_window_edges(classify_edges(result.get_edges(), options.min_probability), max_lag)
    validate_edge_count(len(edges))
    canvas = GraphCanvas(result, options)
    canvas.draw_caption(format_summary(result))
    centers = _draw_grid(canvas, columns, max_lag)
    all_centers = np.array(list(centers.values()))
    present = {WindowNode(column, 0) for column in columns}
    label_positions = list(all_centers)
    for edge in reversed(edges):
        has_head = edge.kind not in UNDIRECTED_KINDS
        curve = _compute_curve(centers[edge.source], centers[edge.target], all_centers, has_head)
        _draw_curve(canvas, edge, curve, 1 if edge.target in present else _SHIFTED_EDGE_OPACITY)
        if edge.target in present and (label := format_probability_label(edge)):
            label_positions.append(_select_label_position(curve, label_positions))
            canvas.draw_edge_label(edge, tuple(label_positions[-1]), label)
        canvas.width = max(canvas.width, curve[:, 0].max() + _LABEL_SIZE[0] / 2)
        canvas.bottom = max(canvas.bottom, curve[:, 1].max())
    canvas.draw_node_rows("Excluded", excluded)
    canvas.add_spacing()
    canvas.draw_legend(edges)
    canvas.draw_probability_legend(edges)
    if any(edge.target not in present for edge in edges):
        route = canvas.draw_legend_entry("translucent: the same edge at an earlier time step")
        sample_curve = np.linspace(route[0], route[-1], _CURVE_POINT_COUNT)
        _draw_curve(canvas, Edge("", "", "compelled"), sample_curve, _SHIFTED_EDGE_OPACITY)
    if has_support(edges):
        canvas.draw_text_legend_entry("width", "selection frequency of the adjacency")
    canvas.draw_tier_legend()
    return canvas.finalize_figure()


def _draw_grid(
    canvas: GraphCanvas, columns: list[Hashable], max_lag: int
) -> dict[Hashable, np.ndarray]:
    """Append the labels of `columns` and lags and a circle for each node. Return the centers."""
    label_width, label_height = np.max([canvas.measure_node(column) for column in columns], axis=0)
    row_spacing = max(_MIN_ROW_SPACING, label_height)
    # Steep edges overlap, so the spacing of the lags grows with the height.
    lag_spacing = max(_MIN_LAG_SPACING, 0.4 * row_spacing * len(columns))
    right = label_width + 2 * _NODE_RADIUS + max_lag * lag_spacing
    top = canvas.bottom + 1.3 * _MIN_ROW_SPACING
    for lag in range(max_lag + 1):
        text = f"t-{lag}" if lag else "t"
        canvas.draw_label(right - lag * lag_spacing, top - 0.8 * _MIN_ROW_SPACING, text)
    row_y = {column: top + index * row_spacing for index, column in enumerate(columns)}
    for column, y in row_y.items():
        canvas.draw_label(label_width - _NODE_RADIUS, y, canvas.get_label(column), ha="right")
    centers: dict[Hashable, np.ndarray] = {}
    for node in list_window_nodes(columns, max_lag):
        center = right - node.lag * lag_spacing, row_y[node.column]
        fill = canvas.get_fill(node.column)
        border = canvas.get_border(node.column, "black")
        canvas.axes.add_artist(Circle(center, _NODE_RADIUS, fc=fill, zorder=2, **border))
        centers[node] = np.array(center)
    canvas.width = max(canvas.width, right + _NODE_RADIUS)
    canvas.bottom = max(row_y.values()) + row_spacing / 2
    return centers


def _compute_curve(
    source: np.ndarray, target: np.ndarray, centers: np.ndarray, has_head: bool = True
) -> np.ndarray:
    """Return points from the border of `source` to that of `target` that avoid other `centers`."""
    chord = target - source
    length = np.linalg.norm(chord)
    if chord[0]:
        normal = chord[::-1] * [1, -1] / length
        controls = [
            (source + chord / 3 + offset * normal, target - chord / 3 + offset * normal)
            for offset in _CONTROL_OFFSETS
        ]
    else:
        # Tails leave to the right and heads arrive steeply, so that no edge looks bidirected.
        width = min(0.8 * length, 36 + 0.2 * length)
        bulge = np.array([width, 0])
        controls = [(source + bulge, target + (0.4 * bulge - chord / 2 if has_head else bulge))]
    obstacles = centers[(centers != source).any(1) & (centers != target).any(1)]
    steps = np.linspace(0, 1, _CURVE_POINT_COUNT)[:, None]
    curves = [
        (1 - steps) ** 3 * source
        + 3 * steps * (1 - steps) * ((1 - steps) * first + steps * second)
        + steps**3 * target
        for first, second in controls
    ]

    def compute_clearance(curve: np.ndarray) -> float:
        distances = np.linalg.norm(curve[::2, None] - obstacles, axis=2)
        return float(distances.min(initial=_NODE_CLEARANCE))

    curve: np.ndarray = max(curves, key=compute_clearance)
    end_distances = np.linalg.norm(curve[:, None] - [source, target], axis=2)
    return curve[np.flatnonzero(end_distances.min(1) >= _NODE_RADIUS)]


def _select_label_position(curve: np.ndarray, occupied: list[np.ndarray]) -> np.ndarray:
    """Return the point of `curve` whose label is farthest from those at the `occupied` points."""
    distances = np.abs((curve[:, None] - occupied) / _LABEL_SIZE).max(axis=2)
    return curve[distances.min(axis=1).argmax()]


def _draw_curve(canvas: GraphCanvas, edge: Edge, curve: np.ndarray, opacity: float) -> None:
    shaft = curve[np.linalg.norm(curve - curve[-1], axis=1) >= ARROWHEAD_LENGTH]
    canvas.draw_arrow(edge, Path(shaft), tuple(curve[-1]), opacity)
