"""Build the contemporaneous, window and summary graphs from the edges of a result."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import networkx as nx
import numpy as np

from pfcausal.result.edge import CAUSAL_STATISTICS, Edge, reverse_statistics
from pfcausal.result.names import format_lagged_name

_EdgeT = TypeVar("_EdgeT", bound=Edge)


class WindowNode(NamedTuple):
    """The value of `column` at `lag` time steps before the present."""

    column: Hashable
    lag: int

    def __str__(self) -> str:
        return format_lagged_name(self.column, self.lag)


def build_dag(
    nodes: Iterable[Hashable], edges: Iterable[Edge], finished: bool
) -> "nx.DiGraph[Hashable]":
    """Return `edges` as source -> target, with `arbitrary` set on those that are reversible."""
    graph: nx.DiGraph[Hashable] = nx.DiGraph(finished=finished)
    graph.add_nodes_from(nodes)
    for edge in edges:
        attributes = {"orientation": edge.orientation, "arbitrary": not edge.directed}
        graph.add_edge(edge.source, edge.target, **_fill_statistics(edge.statistics) | attributes)
    return graph


def build_cpdag(dag: "nx.DiGraph[Hashable]") -> "nx.DiGraph[Hashable]":
    """Return a copy of `dag` in which each `arbitrary` edge runs in both directions."""
    graph = dag.copy()
    for source, target, attributes in list(graph.edges(data=True)):
        if attributes.pop("arbitrary"):
            graph.add_edge(target, source, **_fill_statistics(reverse_statistics(attributes)))
            # A preferred orientation applies to one direction only.
            graph[target][source]["orientation"] = "undecided"
    return graph


def list_window_nodes(columns: Sequence[Hashable], max_lag: int) -> list[WindowNode]:
    """Return `columns` at lag 0, then at lag 1, and so on up to `max_lag`."""
    return [WindowNode(column, lag) for lag in range(max_lag + 1) for column in columns]


def list_window_edges(edges: Sequence[_EdgeT], max_lag: int) -> list[_EdgeT]:
    """Return `edges` between `WindowNode`s, at each shift that stays within `max_lag`."""
    return [
        replace(
            edge,
            source=WindowNode(edge.source, shift + edge.lag),
            target=WindowNode(edge.target, shift),
        )
        for shift in range(max_lag + 1)
        for edge in edges
        if shift + edge.lag <= max_lag
    ]


def build_window_graph(
    columns: Sequence[Hashable], edges: Sequence[Edge], max_lag: int, finished: bool
) -> "nx.DiGraph[Hashable]":
    """Return the DAG on `columns` at the lags from 0 to `max_lag`. Each edge also has its `lag`."""
    window_edges = list_window_edges(edges, max_lag)
    graph = build_dag(list_window_nodes(columns, max_lag), window_edges, finished)
    for edge in window_edges:
        graph[edge.source][edge.target]["lag"] = edge.lag
    return graph


def group_lagged_edges(edges: Iterable[_EdgeT]) -> dict[tuple[Hashable, Hashable], list[_EdgeT]]:
    """Return the lagged ones of `edges` by (source, target), in ascending order of lag."""
    groups = defaultdict(list)
    for edge in edges:
        if edge.lag:
            groups[edge.source, edge.target].append(edge)
    return {pair: sorted(group, key=lambda edge: edge.lag) for pair, group in groups.items()}


def build_summary_graph(
    columns: Sequence[Hashable], edges: Sequence[Edge], finished: bool
) -> "nx.DiGraph[Hashable]":
    """Return an edge for each ordered pair, with its `lags` and the first one's attributes."""
    graph: nx.DiGraph[Hashable] = nx.DiGraph(finished=finished)
    graph.add_nodes_from(columns)
    cpdag = build_cpdag(build_dag(columns, (edge for edge in edges if not edge.lag), finished))
    for source, target, attributes in cpdag.edges(data=True):
        kept = {name: attributes[name] for name in ("orientation", *CAUSAL_STATISTICS)}
        graph.add_edge(source, target, lags=[0], **kept)
    for pair, group in group_lagged_edges(edges).items():
        if not graph.has_edge(*pair):
            kept = {name: group[0].get_statistic(name) for name in CAUSAL_STATISTICS}
            graph.add_edge(*pair, lags=[], orientation="known", **kept)
        graph.edges[pair]["lags"] += [edge.lag for edge in group]
    return graph


def build_tigramite_array(
    columns: Sequence[Hashable], edges: Iterable[Edge], max_lag: int
) -> np.ndarray:
    """Return at [i, j, lag] tigramite's symbol for the edge from `columns[i]` to `columns[j]`."""
    indices = {column: index for index, column in enumerate(columns)}
    array = np.full((len(columns), len(columns), max_lag + 1), "", dtype="<U3")
    for edge in edges:
        source, target = indices[edge.source], indices[edge.target]
        array[source, target, edge.lag] = "-->" if edge.directed else "o-o"
        if not edge.lag:
            array[target, source, 0] = "<--" if edge.directed else "o-o"
    return array


def _fill_statistics(statistics: Mapping[str, float]) -> dict[str, float]:
    """Return `statistics` with NaN for each of `CAUSAL_STATISTICS` that it lacks."""
    return {**dict.fromkeys(CAUSAL_STATISTICS, math.nan), **statistics}
