"""Export a graph of a result in the model syntax of dagitty."""

from collections.abc import Hashable, Sequence

from pfcausal.graph.marks import Mark
from pfcausal.result.content import ResultContent
from pfcausal.result.export import select_edges
from pfcausal.result.graphs import list_window_nodes
from pfcausal.result.names import format_node_names, remove_control_characters
from pfcausal.result.selection import GraphName

_SOURCE_SYMBOLS = {Mark.TAIL: "", Mark.ARROW: "<", Mark.CIRCLE: "@"}
_TARGET_SYMBOLS = {Mark.TAIL: "-", Mark.ARROW: ">", Mark.CIRCLE: "@"}
# dagitty rejects these names, even in quotes.
_RESERVED_NAMES = ("graph", "node")


def format_dagitty(result: ResultContent, graph_name: GraphName, min_probability: float) -> str:
    """Return a graph of `result`. The window graph replaces the cyclic summary graph."""
    graph_name = "window" if graph_name == "summary" and result.max_lag else graph_name
    edges = select_edges(result, graph_name, min_probability)
    # As an isolated node, an excluded column would be independent of all others.
    excluded = result.find_isolated_nodes(True, edges if graph_name == "pag" else None)
    nodes: Sequence[Hashable] = [node for node in result.nodes if node not in excluded]
    if graph_name == "window":
        nodes = list_window_nodes(nodes, result.max_lag)
    names = format_node_names(nodes, _quote_name)
    symbols = [f"{_SOURCE_SYMBOLS[e.source_mark]}-{_TARGET_SYMBOLS[e.target_mark]}" for e in edges]
    statements = [
        f"{names[edge.source]} {symbol} {names[edge.target]}"
        for edge, symbol in zip(edges, symbols, strict=True)
    ]
    graph_type = "pag" if graph_name == "pag" else "pdag" if "--" in symbols else "dag"
    # The syntax has no comments, so the graph's name states its limitations.
    flags = [] if result.finished else ["unfinished"]
    flags += ["contemporaneous"] if result.max_lag and graph_name != "window" else []
    flags += ["untested"] if graph_name == "pag" and result.tested_pag is None else []
    header = f"{graph_type} {'_'.join(flags)}".rstrip()
    return "\n".join([f"{header} {{", *names.values(), *statements, "}"])


def _quote_name(node: Hashable) -> str:
    name = remove_control_characters(node)
    name = f"{name}_" if name in _RESERVED_NAMES else name.replace('"', '\\"')
    # A backslash has no escape. At the end, a line continuation keeps it from escaping the quote.
    return f'"{name}\\\n"' if name.endswith("\\") else f'"{name}"'
