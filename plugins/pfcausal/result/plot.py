"""Plot a result with Matplotlib."""

import io

import matplotlib.style
from matplotlib.figure import Figure

from pfcausal.result.canvas import GraphCanvas, format_support_label, validate_edge_count
from pfcausal.result.content import ResultContent
from pfcausal.result.pag_plot import draw_pag
from pfcausal.result.plot_options import PlotOptions
from pfcausal.result.selection import GraphName
from pfcausal.result.summary_plot import draw_summary_graph
from pfcausal.result.text import CONTEMPORANEOUS_MESSAGE, format_summary
from pfcausal.result.window_plot import draw_window_graph

_MAX_PIXELS = 8000


def draw_graph(result: ResultContent, graph: GraphName, options: PlotOptions) -> Figure:
    """Return a figure of the `graph` of `result`."""
    functions = {
        "cpdag": _draw_cpdag,
        "pag": draw_pag,
        "summary": draw_summary_graph,
        "window": draw_window_graph,
    }
    return functions[graph](result, options)


def render_plot(
    result: ResultContent, graph: GraphName, options: PlotOptions, file_format: str
) -> bytes:
    """Return the figure from `draw_graph` as reproducible "png", "svg" or "pdf" bytes."""
    style = {"svg.fonttype": "none", "svg.hashsalt": "pfcausal", "pdf.fonttype": 42}
    metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    buffer = io.BytesIO()
    with matplotlib.style.context(["default", style]):
        figure = draw_graph(result, graph, options)
        dpi = min(200, _MAX_PIXELS / figure.get_size_inches().max())
        figure.savefig(buffer, format=file_format, dpi=dpi, metadata=metadata)
    return buffer.getvalue()


def _draw_cpdag(result: ResultContent, options: PlotOptions) -> Figure:
    """Return a figure with a summary line, the CPDAG, the columns without edges, and a legend."""
    edges = result.get_edges(lag=0)
    validate_edge_count(len(edges))
    canvas = GraphCanvas(result, options)
    canvas.draw_caption(format_summary(result))
    if result.max_lag:
        canvas.draw_caption(CONTEMPORANEOUS_MESSAGE)
    labels = list(map(format_support_label, edges))
    routes = canvas.draw_nodes([(edge.source, edge.target) for edge in edges], labels)
    for edge, route, label in zip(edges, routes, labels, strict=True):
        canvas.draw_edge(edge, route, label)
    canvas.draw_isolated_nodes(edges)
    canvas.add_spacing()
    canvas.draw_legend(edges)
    canvas.draw_support_legend(edges)
    canvas.draw_tier_legend()
    return canvas.finalize_figure()
