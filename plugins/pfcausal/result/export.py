"""Export the graphs of a result to other programs' graph formats."""

import io
from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from typing import Any

import networkx as nx

from pfcausal.diagnostics.records import find_one_hot_indicators
from pfcausal.errors import HostVersionError
from pfcausal.graph.marks import Mark
from pfcausal.knowledge.conversion import format_causal_learn_names
from pfcausal.result.classification import classify_edges
from pfcausal.result.content import ResultContent
from pfcausal.result.edge import Edge
from pfcausal.result.edge_text import describe_missing_probabilities, format_label
from pfcausal.result.graphs import (
    WindowNode,
    build_cpdag,
    build_dag,
    list_window_edges,
    list_window_nodes,
)
from pfcausal.result.names import format_lagged_name, format_node_names, remove_control_characters
from pfcausal.result.pag import PAGEdge
from pfcausal.result.selection import GraphName
from pfcausal.result.text import (
    CONTEMPORANEOUS_MESSAGE,
    UNFINISHED_MESSAGE,
    format_pag_captions,
)

EDGE_COLORS = {
    "known": "#0060a8",
    **dict.fromkeys(["established", "compelled"], "#202020"),
    **dict.fromkeys(["leaning", "preferred"], "#c25400"),
    **dict.fromkeys(["open", "undecided"], "#808080"),
    "lagged": "#00785a",
}
PAG_COLORS = {
    "directed": "#202020",
    "bidirected": "#b00020",
    "partially directed": "#0060a8",
    "nondirected": "#808080",
}
_DOT_ARROWS = {Mark.TAIL: "none", Mark.ARROW: "normal", Mark.CIRCLE: "odot"}
_DOT_STYLES: dict[str, dict[str, str]] = {
    "known": {"style": "bold"},
    "compelled": {},
    "preferred": {"style": "dashed", "arrowhead": "empty"},
    "undecided": {"dir": "none"},
    "lagged": {},
    "established": {},
    "leaning": {"style": "dashed", "arrowhead": "empty"},
    "open": {"dir": "none"},
}


def format_graphml(result: ResultContent, graph_name: GraphName) -> str:
    """Return a graph of `result` as GraphML, with the type of each node."""
    graph, types = _build_digraph(result, graph_name), result.types
    for node, attributes in graph.nodes(data=True):
        if isinstance(node, WindowNode):
            attributes.update(column=remove_control_characters(node.column), lag=node.lag)
        attributes["type"] = types[node.column if isinstance(node, WindowNode) else node]
    for *_, attributes in graph.edges(data=True):
        if "lags" in attributes:
            # GraphML has no list type.
            attributes["lags"] = " ".join(map(str, attributes["lags"]))
    names = format_node_names(list(graph), remove_control_characters)
    writer = nx.GraphMLWriter(nx.relabel_nodes(graph, names))
    # networkx writes "True" and "nan", where XML Schema has "true" and "NaN".
    for key in writer.xml.iterfind("key"):
        if key.get("attr.type") in ("boolean", "double"):
            for element in writer.xml.iterfind(f".//data[@key='{key.get('id')}']"):
                element.text = element.text.lower().replace("nan", "NaN")
    buffer = io.BytesIO()
    writer.dump(buffer)
    return buffer.getvalue().decode().rstrip()


def format_dot(result: ResultContent, graph_name: GraphName, min_probability: float) -> str:
    """Return a graph of `result` in Graphviz's DOT language. Each lag of a pair is an edge."""
    edges = select_edges(result, graph_name, min_probability)
    # As an isolated node, an excluded column would get an effect of 0 from DoWhy.
    excluded = result.find_isolated_nodes(
        True, result.get_pag_edges() if graph_name == "pag" else None
    )
    column_names = format_node_names(result.nodes, remove_control_characters)
    nodes: Sequence[Hashable] = [node for node in result.nodes if node not in excluded]
    if graph_name == "window":
        nodes = list_window_nodes(nodes, result.max_lag)
    names = format_node_names(nodes, remove_control_characters)
    identifiers = {node: _quote_string(name) for node, name in names.items()}
    statements = ["rankdir=LR", "node [shape=box, style=rounded]"]
    captions = [] if result.finished else [UNFINISHED_MESSAGE]
    if graph_name == "cpdag" and result.max_lag:
        captions.append(CONTEMPORANEOUS_MESSAGE)
    if graph_name == "pag":
        captions += [caption.rstrip(".") + "." for caption in format_pag_captions(result)]
    elif graph_name != "cpdag":
        captions += describe_missing_probabilities(result)
    if excluded:
        captions.append(f"Excluded: {', '.join(column_names[node] for node in excluded)}")
    if captions:
        statements.append(_format_label(" ".join(captions)))
    statements += [f"{identifiers[node]} [{_format_label(name)}]" for node, name in names.items()]
    for edge in edges:
        attributes = _get_dot_attributes(edge)
        source, target = identifiers[edge.source], identifiers[edge.target]
        statements.append(f"{source} -> {target} [{_format_attributes(attributes)}]")
        if (edge.source_mark, edge.target_mark) != (Mark.TAIL, Mark.ARROW):
            # Programs that ignore `dir` and `style` must not read the edge as directed.
            statements.append(f"{target} -> {source} [style=invis, constraint=false]")
    # DoWhy must adjust for every indicator of a one-hot group, not only for its representative.
    hidden_edges = []
    if graph_name == "cpdag" or not result.max_lag:
        dag = build_dag(nodes, [edge for edge in edges if isinstance(edge, Edge)], result.finished)
        expanded = expand_indicators(build_cpdag(dag), find_one_hot_indicators(result.diagnostics))
        hidden_edges = [edge for edge in expanded.edges if not names.keys() >= {*edge}]
    for node in dict.fromkeys(end for edge in hidden_edges for end in edge if end not in names):
        identifiers[node] = _quote_string(column_names[node])
        statements.append(f"{identifiers[node]} [style=invis]")
    for cause, effect in hidden_edges:
        statements.append(
            f"{identifiers[cause]} -> {identifiers[effect]} [style=invis, constraint=false]"
        )
    return "\n".join(["digraph {", *(f"  {statement};" for statement in statements), "}"])


def expand_indicators(
    graph: "nx.DiGraph[Hashable]", groups: Mapping[Hashable, Sequence[Hashable]]
) -> "nx.DiGraph[Hashable]":
    """Return `graph` with each key of `groups` replaced by its indicators, which get its edges."""
    expanded: nx.DiGraph[Hashable] = nx.DiGraph(**graph.graph)
    members = {node: groups.get(node, [node]) for node in graph}
    expanded.add_nodes_from(label for labels in members.values() for label in labels)
    for source, target, attributes in graph.edges(data=True):
        expanded.add_edges_from(product(members[source], members[target]), **attributes)
    return expanded


def build_general_graph(result: ResultContent, graph_name: GraphName) -> Any:
    """Return the CPDAG, the PAG or the window graph of `result` as a `GeneralGraph`."""
    try:
        from causallearn.graph.Edge import Edge as HostEdge
        from causallearn.graph.Endpoint import Endpoint
        from causallearn.graph.GeneralGraph import GeneralGraph
        from causallearn.graph.GraphNode import GraphNode
    except ImportError as error:
        raise HostVersionError("to_causallearn requires pfcausal's `causallearn` extra.") from error

    host_names = dict(zip(result.nodes, format_causal_learn_names(result.nodes), strict=True))
    if graph_name == "window":
        host_names = {
            node: format_lagged_name(host_names[node.column], node.lag)
            for node in list_window_nodes(result.variables, result.max_lag)
        }
    names = format_node_names(list(host_names), host_names.__getitem__)
    nodes = {node: GraphNode(name) for node, name in names.items()}
    graph = GeneralGraph(list(nodes.values()))
    for edge in select_edges(result, graph_name, None):
        endpoints = Endpoint[edge.source_mark.name], Endpoint[edge.target_mark.name]
        graph.add_edge(HostEdge(nodes[edge.source], nodes[edge.target], *endpoints))
    return graph


def select_edges(
    result: ResultContent, graph_name: GraphName, min_probability: float | None
) -> Sequence[Edge | PAGEdge]:
    """Return the edges of the graph `graph_name` of `result`.

    Those of a summary or window graph are classified, unless `min_probability` is None.
    """
    if graph_name == "pag":
        return result.get_pag_edges()
    if graph_name == "cpdag":
        return result.get_edges(lag=0)
    edges: Sequence[Edge] = result.get_edges()
    if min_probability is not None:
        edges = classify_edges(edges, min_probability)
    return list_window_edges(edges, result.max_lag) if graph_name == "window" else edges


def _build_digraph(result: ResultContent, graph_name: GraphName) -> "nx.DiGraph[Hashable]":
    """Return a graph of `result` in which an edge that is not directed runs both ways."""
    if graph_name == "pag":
        return _build_pag_digraph(result)
    if graph_name == "window":
        return build_cpdag(result.window_graph)
    return result.summary_graph if graph_name == "summary" and result.max_lag else result.cpdag


def _build_pag_digraph(result: ResultContent) -> "nx.DiGraph[Hashable]":
    """Return the PAG with the marks as attributes. An edge that is not directed runs both ways."""
    graph: nx.DiGraph[Hashable] = nx.DiGraph(
        finished=result.finished, pag_tested=result.tested_pag is not None
    )
    graph.add_nodes_from(result.nodes)
    for source, target, source_mark, target_mark in result.get_pag_edges():
        graph.add_edge(source, target, source_mark=source_mark.value, target_mark=target_mark.value)
        if source_mark is not Mark.TAIL:
            graph.add_edge(
                target, source, source_mark=target_mark.value, target_mark=source_mark.value
            )
    return graph


def _get_dot_attributes(edge: Edge | PAGEdge) -> dict[str, str]:
    if isinstance(edge, PAGEdge):
        tail, head = _DOT_ARROWS[edge.source_mark], _DOT_ARROWS[edge.target_mark]
        arrows = {"dir": "both", "arrowtail": tail, "arrowhead": head}
        return {"kind": edge.kind, "color": PAG_COLORS[edge.kind], **arrows}
    attributes = {"kind": edge.kind, "color": EDGE_COLORS[edge.kind], **_DOT_STYLES[edge.kind]}
    attributes |= {name: f"{value:.4g}" for name, value in edge.statistics.items()}
    if edge.lag:
        attributes["lag"] = str(edge.lag)
    if label := format_label(edge):
        attributes["label"] = label
    return attributes


def _format_label(text: str) -> str:
    # Graphviz decodes HTML entities in labels.
    return f"label={_quote_string(text.replace('&', '&amp;'))}"


def _format_attributes(attributes: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={_quote_string(value)}" for name, value in attributes.items())


# pydot and graphviz parse the colon of a name such as "ratio a:b" as a port, so we quote.
def _quote_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
