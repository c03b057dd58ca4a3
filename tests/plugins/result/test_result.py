from dataclasses import replace

from pfcausal.data.preprocessing import preprocess_table
from pfcausal.diagnostics.messages import format_diagnostic
from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.result.edge import Edge
from pfcausal.result.result import build_result


def test_only_known_and_compelled_edges_are_directed(result, names, cpdag_edges):
    assert set(result.cpdag.edges) == cpdag_edges
    assert {pair for pair, value in result.matrix.stack().items() if value} == cpdag_edges
    assert list(result.matrix) == list(result.cpdag) == list(result.dag) == names


def test_the_text_shows_orientations_support_and_excluded_columns(result, names):
    a, _, c, d, e, _ = names
    for text in (
        f"{a} -> {c}",
        f"{a} -- {d}",
        "preferred",
        f"{d} -- {e}",
        "support  90%",
        "Excluded: id",
    ):
        assert text in str(result)


def test_the_text_lists_adjacencies_of_the_consensus_only(result, edges, names):
    reversed_edge = replace(edges[0], source=edges[0].target, target=edges[0].source)
    result = replace(result, edge_records=(reversed_edge, *edges[2:]))
    assert f"In the consensus only: {names[1]} -- {names[2]}\nNo edges: {names[1]}\n" in str(result)


def test_diagnostics_of_the_search_follow_those_of_the_table(collider):
    table = preprocess_table(collider.assign(k=1))
    diagnostic = Diagnostic(DiagnosticCode.AMBIGUOUS_PARENT, ("a", "c", "b"))
    result = build_result(table, [], {}, diagnostics=[diagnostic])
    assert result.diagnostics == [*table.diagnostics, diagnostic]
    assert result.notes == [*table.notes, format_diagnostic(diagnostic)]
    assert list(result.types.values()) == table.types
    assert [note in str(result) for note in result.notes] == [False, True]


def test_lags_and_further_statistics_are_printed(collider):
    edges = [
        Edge("a", "b", "undecided", {"weight": 0.25}),
        Edge("b", "a", "known", lag=2),
    ]
    result = build_result(preprocess_table(collider), edges, {})
    for text in "a -- b", "weight 0.25", "b(t-2) -> a":
        assert text in str(result)
    assert list(result.dag.edges) == [("a", "b")]
