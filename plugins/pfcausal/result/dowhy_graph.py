"""Build the graph that DoWhy's `CausalModel` takes."""

import re
from collections.abc import Hashable, Mapping

import networkx as nx

from pfcausal.data.names import ColumnLookup
from pfcausal.diagnostics.messages import format_diagnostic
from pfcausal.diagnostics.records import DiagnosticCode, find_exclusions, find_one_hot_indicators
from pfcausal.errors import InputError
from pfcausal.result.classification import ClassifiedEdge, classify_edges
from pfcausal.result.content import ResultContent
from pfcausal.result.export import expand_indicators
from pfcausal.result.graphs import WindowNode, build_dag, build_window_graph
from pfcausal.result.layering import orient_acyclically
from pfcausal.result.names import format_node_names
from pfcausal.result.stored_knowledge import find_representative

# The node for all values before the window. No table has it, so DoWhy treats it as unobserved.
HISTORY_NODE = "(earlier time steps)"
_LAGGED_NAME = re.compile(r"(.*)\(t-([1-9][0-9]{0,8})\)", re.DOTALL)


def parse_query(
    result: ResultContent, treatment: Hashable, outcome: Hashable
) -> dict[str, WindowNode]:
    """Return the node of "treatment" and of "outcome", omitting one that is None."""
    names = {"treatment": treatment, "outcome": outcome}
    return {key: _parse_node(result, name, key) for key, name in names.items() if name is not None}


def build_dowhy_graph(
    result: ResultContent, query: Mapping[str, WindowNode]
) -> "nx.DiGraph[Hashable]":
    """Return the graph that `Result.to_dowhy` describes."""
    if result.max_lag:
        return _build_text_graph(result, query)
    groups = find_one_hot_indicators(result.diagnostics)
    if node := query.get("treatment"):
        groups[find_representative(result, node.column)] = [node.column]
    graph = build_dag(result.nodes, _list_acyclic_edges(result), result.finished)
    graph.remove_nodes_from(result.find_isolated_nodes(excluded=True))
    return expand_indicators(graph, groups)


def list_dowhy_warnings(result: ResultContent) -> list[str]:
    """Return a message for each reason why an estimate from `build_dowhy_graph` may be wrong."""
    messages, group = [], result.settings.get("group")
    remedy = "Use CausalModel(**result.build_dowhy_inputs(data, treatment, outcome))"
    if arbitrary := [edge for edge in _list_acyclic_edges(result) if not edge.directed]:
        edge_list = "; ".join(f"{edge.source} -> {edge.target}" for edge in arbitrary)
        messages.append(
            f"The direction of these edges is not established, and may be arbitrary: {edge_list}. "
            "An effect estimate may depend on them, so orient them with background knowledge first."
        )
    if group is not None:
        messages.append(
            f"The rows are grouped by {group!r}, which is not in the graph. An effect estimate "
            f"must adjust for the group. {remedy}, which adds it."
        )
    if result.max_lag:
        messages.append(
            "The rows are a time series. An effect estimate needs the lagged columns, and must "
            f"adjust for trends and seasons. {remedy}, which adds them."
        )
    return messages


def find_constant_columns(result: ResultContent) -> set[Hashable]:
    """Return the labels of the searched columns that are constant within groups."""
    code = DiagnosticCode.GROUP_LEVEL_COLUMNS
    labels = {label for each in result.diagnostics if each.code is code for label in each.columns}
    groups = find_one_hot_indicators(result.diagnostics)
    return {member for label in labels for member in groups.get(label, [label])}


def _list_acyclic_edges(result: ResultContent) -> list[ClassifiedEdge]:
    """Return the established edges, and the others as in `dag` unless that closes a cycle."""
    edges = classify_edges(result.get_edges())
    ordered = sorted((edge for edge in edges if not edge.lag), key=lambda edge: not edge.directed)
    preferred = [edge if edge.directed else edge.record for edge in ordered]
    pairs = orient_acyclically([(edge.source, edge.target) for edge in preferred], ())
    oriented = {edge: edge.orient_from(pair[0]) for edge, pair in zip(ordered, pairs, strict=True)}
    return [oriented.get(edge, edge) for edge in edges]


def _parse_node(result: ResultContent, name: Hashable, parameter: str) -> WindowNode:
    """Return the column and lag that `name` denotes, or raise `InputError` if it is excluded."""
    lookup, lag = ColumnLookup(result.nodes), 0
    match = _LAGGED_NAME.fullmatch(str(name))
    if result.max_lag and match and lookup.find_index(name) is None:
        name, lag = match[1], int(match[2])
        if lag >= result.rows:
            raise InputError(f"{parameter} has the lag {lag}, but there are {result.rows} rows.")
    column = result.nodes[lookup.get_index(name, parameter)]
    if exclusion := find_exclusions(result.diagnostics).get(find_representative(result, column)):
        raise InputError(
            f"{format_diagnostic(exclusion)} It cannot be the {parameter}. "
            "Repeat the search with its type in `types`, or name it in `knowledge`."
        )
    return WindowNode(column, 0 if column in find_constant_columns(result) else lag)


def _build_text_graph(
    result: ResultContent, query: Mapping[str, WindowNode]
) -> "nx.DiGraph[Hashable]":
    """Return `build_query_graph` on text names, with `column` and `lag` as node attributes."""
    graph = build_query_graph(result, query)
    if len(query) == 2:
        # DoWhy enumerates subsets of the nodes, and only ancestors can be confounders.
        ancestors = {each for node in query.values() for each in nx.ancestors(graph, node)}
        graph.remove_nodes_from(set(graph) - ancestors - set(query.values()))
    for each, attributes in graph.nodes(data=True):
        if isinstance(each, WindowNode):
            attributes.update(each._asdict())
    return nx.relabel_nodes(graph, format_node_names(list(graph)))


def build_query_graph(
    result: ResultContent, query: Mapping[str, WindowNode]
) -> "nx.DiGraph[Hashable]":
    """Return a DAG on `WindowNode`s and `HISTORY_NODE` that holds every parent of `query`."""
    query_lags = [node.lag for node in query.values()]
    if "treatment" not in query:
        query_lags.append(result.max_lag)
    depth, edges = max(query_lags) + result.max_lag, _list_acyclic_edges(result)
    excluded = result.find_isolated_nodes(excluded=True)
    columns = [column for column in result.variables if column not in excluded]
    graph = build_window_graph(columns, edges, depth, result.finished)
    # DoWhy may adjust for any set that the graph allows, so paths that leave the window must stay.
    truncated = [
        WindowNode(edge.target, lag)
        for edge in edges
        for lag in range(depth - edge.lag + 1, depth + 1)
    ]
    graph.add_edges_from(((HISTORY_NODE, node) for node in truncated), arbitrary=False)

    groups: dict[Hashable, list[Hashable]] = {
        WindowNode(column, lag): [WindowNode(label, lag) for label in labels]
        for column, labels in find_one_hot_indicators(result.diagnostics).items()
        for lag in range(depth + 1)
    }
    if node := query.get("treatment"):
        groups[WindowNode(find_representative(result, node.column), node.lag)] = [node]
    return _merge_constant_nodes(expand_indicators(graph, groups), find_constant_columns(result))


def _merge_constant_nodes(
    graph: "nx.DiGraph[Hashable]", constants: set[Hashable]
) -> "nx.DiGraph[Hashable]":
    """Return `graph` with one node for all lags of each of `constants`, since they are equal."""
    merged_nodes: dict[Hashable, Hashable] = {
        node: WindowNode(node.column, 0)
        for node in graph
        if isinstance(node, WindowNode) and node.column in constants
    }
    merged = nx.relabel_nodes(graph, merged_nodes)
    if not nx.is_directed_acyclic_graph(merged):
        nodes = [node for node, *_ in nx.find_cycle(merged) if node in merged_nodes]
        raise InputError(
            f"The column {str(nodes[0])!r} is constant within groups, but is both a cause and an "
            "effect of columns that vary over time. Make it `exogenous` in `knowledge`."
        )
    return merged
