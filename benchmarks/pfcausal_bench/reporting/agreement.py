"""Compare the graphs that several methods returned for one dataset."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from pfcausal_bench.reporting.panels import MAX_PANEL_COLUMNS
from pfcausal_bench.store import Row
from pfcausal_bench.suite import CHANCE_METHODS

# (source, target) pairs, with an undirected edge in both directions.
Graph = frozenset[tuple[str, str]]
_EDGE_STYLES: dict[str, dict[str, Any]] = {
    "In every graph, with the same direction": {"color": "black", "linewidth": 1.8},
    "In every graph, with different directions": {"color": "#d55e00", "linewidth": 1.4},
    "Absent from another graph": {"color": "#0072b2", "linewidth": 0.8, "linestyle": "--"},
}
_MAX_LABEL_LENGTH = 22


def compute_agreement(first: Graph, second: Graph) -> tuple[float, float]:
    """Return the Jaccard index of two graphs' adjacencies, and that of their edges with directions.

    Both are fractions of the pairs that are adjacent in either graph. Two empty graphs have 1.
    """
    adjacencies = _list_adjacencies(first) | _list_adjacencies(second)
    if not adjacencies:
        return 1.0, 1.0
    shared = _list_adjacencies(first) & _list_adjacencies(second)
    identical = shared - _list_adjacencies(first ^ second)
    return len(shared) / len(adjacencies), len(identical) / len(adjacencies)


def plot_graphs(_: str, section: Row, rows: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """Yield the captions and figures of the graphs on each case's first dataset in `rows`."""
    rows = rows[(rows["status"] == "ok") & ~rows["method"].isin(CHANCE_METHODS)]
    rows = rows.reindex(columns=["case", "seed", "method", "graph"]).dropna()
    for case, case_rows in rows.groupby("case"):
        answers = case_rows[case_rows["seed"] == case_rows["seed"].min()].set_index("method")
        graphs = {
            method["label"]: frozenset(map(tuple, answers["graph"][method["name"]]))
            for method in section["methods"]
            if method["name"] in answers.index
        }
        if any(graphs.values()):
            caption = f"The graphs of {case}, without the columns that have no edge in any"
            yield caption, _draw_graphs(graphs)
        if len(graphs) > 1:
            caption = "Agreement, as a fraction of the pairs that are adjacent in either graph"
            yield caption, _draw_agreement(graphs)


def _list_adjacencies(graph: Graph) -> set[tuple[str, str]]:
    return {(min(edge), max(edge)) for edge in graph}


def _draw_graphs(graphs: dict[str, Graph]) -> Figure:
    union = nx.Graph(sorted(frozenset.union(*graphs.values())))
    # A depth-first order puts most adjacent nodes side by side on the circle.
    nodes = list(nx.dfs_preorder_nodes(union))
    angles = dict(zip(nodes, np.linspace(0, 2 * np.pi, len(nodes), endpoint=False), strict=True))
    positions = {node: (np.cos(angle), np.sin(angle)) for node, angle in angles.items()}
    column_count = min(len(graphs), MAX_PANEL_COLUMNS)
    row_count, inches = -(-len(graphs) // column_count), max(4, len(nodes) / 8)
    figure = Figure((max(7, inches * column_count), inches * row_count + 0.5), layout="constrained")
    for index, (label, graph) in enumerate(graphs.items(), 1):
        axes = figure.add_subplot(row_count, column_count, index)
        axes.set(title=label, xlim=(-1.9, 1.9), ylim=(-1.9, 1.9), aspect="equal")
        axes.set_axis_off()
        axes.plot(*zip(*positions.values(), strict=True), "o", color="0.3", markersize=3)
        for node, angle in angles.items():
            _draw_node_label(axes, node, angle)
        for source, target in sorted(graph):
            is_directed = (target, source) not in graph
            if is_directed or source < target:
                arrow = FancyArrowPatch(
                    positions[source],
                    positions[target],
                    arrowstyle="-|>" if is_directed else "-",
                    mutation_scale=11,
                    **_select_edge_style(graphs, source, target),
                )
                axes.add_artist(arrow)
    handles = [figure.axes[0].plot([], [], **style)[0] for style in _EDGE_STYLES.values()]
    figure.legend(handles, _EDGE_STYLES, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _select_edge_style(graphs: dict[str, Graph], source: str, target: str) -> dict[str, Any]:
    identical, conflicting, absent = _EDGE_STYLES.values()
    states = {((source, target) in graph, (target, source) in graph) for graph in graphs.values()}
    if (False, False) in states:
        return absent
    return identical if len(states) == 1 else conflicting


def _draw_node_label(axes: Any, name: str, angle: float) -> None:
    if len(name) > _MAX_LABEL_LENGTH:
        # Long column names often differ only in a suffix.
        name = f"{name[: _MAX_LABEL_LENGTH // 2]}…{name[1 - _MAX_LABEL_LENGTH // 2 :]}"
    is_left = np.cos(angle) < 0
    axes.text(
        1.06 * np.cos(angle),
        1.06 * np.sin(angle),
        name,
        rotation=np.degrees(angle) + 180 * is_left,
        rotation_mode="anchor",
        ha="right" if is_left else "left",
        va="center",
        size=7.5,
    )


def _draw_agreement(graphs: dict[str, Graph]) -> Figure:
    count = len(graphs)
    pairs = product(graphs.values(), repeat=2)
    matrices = np.array([compute_agreement(*pair) for pair in pairs]).T.reshape(2, count, count)
    figure = Figure((4 + 1.1 * count, 2 + 0.45 * count), layout="constrained")
    titles = ("Same adjacency", "Same adjacency and direction")
    for axes, title, matrix in zip(
        figure.subplots(1, 2, sharey=True), titles, matrices, strict=True
    ):
        axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.set_title(title)
        axes.set_xticks(range(count), list(graphs), rotation=35, ha="right")
        axes.set_yticks(range(count), list(graphs))
        for (row, column), value in np.ndenumerate(matrix):
            color = "white" if value > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=color)
    return figure
