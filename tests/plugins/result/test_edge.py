import math
from dataclasses import replace

from pfcausal.result.edge import Edge, build_edge_table

STANDARD_COLUMNS = ["source", "target", "orientation", "evidence", "support", "direction_support"]
STANDARD_COLUMNS += ["lag", "p_forward", "p_reverse", "p_neither", "effect"]


def test_marks_follow_the_orientation():
    edge = Edge("a", "b", "undecided")
    assert (edge.source_mark, edge.target_mark, edge.directed) == ("tail", "tail", False)
    edge = replace(edge, orientation="known")
    assert (edge.source_mark, edge.target_mark, edge.directed) == ("tail", "arrow", True)


def test_a_nan_statistic_counts_as_not_computed():
    edge = Edge("a", "b", "known", {"evidence": math.nan}).add_statistics(support=0.5)
    assert edge == Edge("a", "b", "known", {"support": 0.5})
    assert math.isnan(edge.get_statistic("evidence"))


def test_the_table_has_further_statistics_only_if_an_edge_sets_them():
    edge = Edge(1, 2.5, "known", {"evidence": 3})
    assert list(build_edge_table([])) == list(build_edge_table([edge])) == STANDARD_COLUMNS
    assert build_edge_table([]).lag.dtype == int
    lagged_edge = Edge(2.5, 1, "known", {"effect": -0.5, "weight": 1}, 2)
    table = build_edge_table([edge, lagged_edge])
    assert list(table) == [*STANDARD_COLUMNS, "weight"]
    assert list(map(repr, table.source)) == ["1", "2.5"]
    assert table.effect.fillna(0).tolist() == [0, -0.5]
    assert table.lag.tolist() == [0, 2]
