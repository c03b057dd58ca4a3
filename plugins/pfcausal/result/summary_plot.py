"""Plot the classified edges of a result, with a node for each column."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from pfcausal.result.canvas import GraphCanvas, format_support_label, validate_edge_count
from pfcausal.result.classification import classify_edges
from pfcausal.result.content import ResultContent
from pfcausal.result.edge import Edge
from pfcausal.result.edge_text import format_lags, format_probability_label
from pfcausal.result.graphs import group_lagged_edges
from pfcausal.result.layering import orient_acyclically
from pfcausal.result.plot_options import PlotOptions
from pfcausal.result.text import format_summary

_SELF_LAG_SYMBOL = "\N{CLOCKWISE OPEN CIRCLE ARROW}"


def draw_summary_graph(result: ResultContent, options: PlotOptions) -> Figure:
    """Return a figure with a node for each column, and a line for all the lags of an ordered pair.

    A contemporaneous edge has its own line. Self-lags are text in their node.
    """
    edges = classify_edges(result.get_edges(), options.min_probability)
    groups = group_lagged_edges(edges)
    self_lags = {
        source: f"{_SELF_LAG_SYMBOL} {format_lags(group)}"
        for (source, target), group in groups.items()
        if source == target
    }
    # Earlier lines run from left to right if they conflict with later ones.
    contemporaneous = sorted((e for e in edges if not e.lag), key=lambda edge: not edge.directed)
    lines: list[tuple[Edge, str]] = [
        (edge, f"{format_probability_label(edge)} {format_support_label(edge)}".strip())
        for edge in contemporaneous
    ]
    lines += [
        (_select_likeliest(group), format_lags(group))
        for (source, target), group in groups.items()
        if source != target
    ]
    validate_edge_count(len(lines))
    canvas = GraphCanvas(result, options, annotations=self_lags)
    canvas.draw_caption(format_summary(result))
    pairs = orient_acyclically([(edge.source, edge.target) for edge, _ in lines], result.tiers)
    routes = canvas.draw_nodes(pairs, [label for _, label in lines])
    for (edge, label), pair, route in zip(lines, pairs, routes, strict=True):
        canvas.draw_edge(edge, route, label, is_reversed=pair[0] != edge.source)
    unconnected = result.find_isolated_nodes(False, [edge for edge, _ in lines])
    canvas.draw_node_rows("Self-lags only", [node for node in unconnected if node in self_lags])
    canvas.draw_isolated_nodes(result.get_edges())
    canvas.add_spacing()
    canvas.draw_legend([edge for edge, _ in lines])
    canvas.draw_probability_legend(edges)
    if self_lags:
        canvas.draw_text_legend_entry(
            f"{_SELF_LAG_SYMBOL} t-1", "self-lag: the column depends on its own earlier value"
        )
    if any("support" in edge.statistics for group in groups.values() for edge in group):
        canvas.draw_text_legend_entry("90%", "selection frequency of a lag")
    canvas.draw_support_legend(result.get_edges(lag=0))
    canvas.draw_tier_legend()
    return canvas.finalize_figure()


def _select_likeliest(edges: Sequence[Edge]) -> Edge:
    return max(
        edges, key=lambda edge: [edge.statistics.get(name, 0) for name in ("p_forward", "support")]
    )
