"""Rank the edges that are not established by the number of others that they would orient."""

from collections.abc import Iterable
from itertools import chain

import networkx as nx

from pfcausal.diagnostics.records import DiagnosticCode
from pfcausal.graph.pdag import PDAG, DirectedEdge
from pfcausal.result.classification import ClassifiedEdge, classify_edges
from pfcausal.result.content import ResultContent
from pfcausal.result.edge import Edge
from pfcausal.result.graphs import build_cpdag, build_dag


def rank_unestablished_edges(result: ResultContent) -> list[tuple[ClassifiedEdge, int]]:
    """Return each leaning or open edge that can orient others, and their number, largest first.

    The number is that of the leaning and open edges that Meek's rules direct after the better of
    its directions.
    """
    # Only a finished search gives an equivalence class, which the rules presuppose.
    if not result.finished or result.is_consensus:
        return []
    edges = classify_edges(result.get_edges(lag=0))
    cpdag = build_cpdag(build_dag(result.nodes, edges, result.finished))
    graph = PDAG.from_matrix(nx.to_numpy_array(cpdag, nodelist=result.nodes))
    indices = {node: index for index, node in enumerate(result.nodes)}
    code = DiagnosticCode.DETERMINISTIC_RELATION
    relations = [set(each.columns) for each in result.diagnostics if each.code is code]

    def list_directions(record: Edge) -> list[DirectedEdge]:
        pair = indices[record.source], indices[record.target]
        # The reverse of a compelled edge is in another class, to which the rules do not extend.
        return [pair] if record.directed else [pair, pair[::-1]]

    directions = {
        edge: list_directions(edge.record)
        for edge in edges
        # The rules also presuppose faithfulness, which a deterministic relation violates.
        if not edge.directed and not any({edge.source, edge.target} <= each for each in relations)
    }
    candidates = [
        each for each in chain(*directions.values()) if not graph.matches_meek_rule(*each)
    ]
    counts = {
        edge: max(_count_implied_edges(graph, each, candidates) for each in pairs)
        for edge, pairs in directions.items()
    }
    return sorted((item for item in counts.items() if item[1]), key=lambda item: -item[1])


def _count_implied_edges(
    graph: PDAG, edge: DirectedEdge, candidates: Iterable[DirectedEdge]
) -> int:
    added, settled = [edge], set[frozenset[int]]()
    while added:
        graph = graph.replace_edges(added)
        targets = {target for _, target in added}
        # A rule can newly match only at the target of a new edge, or at one of its children.
        added = [
            (a, b)
            for a, b in candidates
            if a in graph.neighbors[b]
            and (a in targets or b in targets or not targets.isdisjoint(graph.parents[b]))
            and graph.matches_meek_rule(a, b)
        ]
        settled.update(map(frozenset, added))
    return len(settled)
