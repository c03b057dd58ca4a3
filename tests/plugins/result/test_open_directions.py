from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from pfcausal.data.preprocessing import preprocess_table
from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.graph.pdag import PDAG
from pfcausal.result.edge import Edge
from pfcausal.result.open_directions import rank_unestablished_edges
from pfcausal.result.result import build_result


def test_the_summary_names_the_edges_that_orient_most(collider, build_graph_result):
    result = build_graph_result(collider, "a -- b, b -- c, c -- d")
    lines = [line for line in repr(result).splitlines() if "orient" in line]
    assert len(lines) == 1
    assert lines[0].endswith(": a -- b (up to 2), c -- d (up to 2), b -- c (up to 1)")
    assert "orient" not in repr(replace(result, finished=False))
    relation = Diagnostic(DiagnosticCode.DETERMINISTIC_RELATION, ("a", "b", "c"))
    assert "orient" not in repr(replace(result, diagnostics=[relation]))


@pytest.mark.parametrize("edges", ["", "a -- b, c -- d", "a -- b, b -- c, a -- c"])
def test_the_summary_is_silent_if_nothing_is_oriented(collider, build_graph_result, edges):
    assert "orient" not in repr(build_graph_result(collider, edges))


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ("a ?> c, b ?> c, c ?> d", {("a", "c"): 1, ("b", "c"): 1}),
        ("a ?> c, b ?> c, c -> d", {}),
    ],
)
def test_compelled_edges_count_unless_they_are_established(
    collider, build_graph_result, edges, expected
):
    ranked = rank_unestablished_edges(build_graph_result(collider, edges))
    assert {(edge.source, edge.target): count for edge, count in ranked} == expected


def test_the_counts_equal_those_of_the_full_closure():
    rng = np.random.default_rng(0)
    table, ranked_count = preprocess_table(pd.DataFrame(rng.normal(size=(40, 7)))), 0
    for _ in range(200):
        pairs = [pair for pair in combinations(range(7), 2) if rng.random() < 0.7]
        dag, fixed = PDAG.create_empty(7).replace_edges(pairs), frozenset(pairs[3:4])
        directed = set(dag.to_cpdag(fixed).get_directed_edges())
        edges = [Edge(*pair, "known" if pair in directed else "undecided") for pair in pairs]
        expected = {}
        for pair in set(pairs) - directed:
            closures = (dag.to_cpdag(fixed | {each}) for each in (pair, pair[::-1]))
            if count := max(len(c.get_directed_edges()) for c in closures) - len(directed) - 1:
                expected[pair] = count
        ranked = rank_unestablished_edges(build_result(table, edges, {}))
        assert {(edge.source, edge.target): count for edge, count in ranked} == expected
        ranked_count += len(ranked)
    assert ranked_count > 100
