"""Every output shows an edge as established, leaning or open by the same rule."""

import math
from dataclasses import replace

import networkx as nx
import pandas as pd
import pytest
from matplotlib.patches import PathPatch, Polygon

from pfcausal import InputError, Result
from pfcausal.result.classification import classify_edges
from pfcausal.result.edge import CAUSAL_STATISTICS, Edge


def build_edge(orientation, forward, reverse, effect=math.nan, source="a", target="b", lag=0):
    values = forward, reverse, 1 - forward - reverse, effect
    statistics = dict(zip(CAUSAL_STATISTICS, values, strict=True))
    return Edge(source, target, orientation, statistics, lag)


def list_lines(result):
    return [" ".join(line.split()) for line in str(result).splitlines()]


@pytest.fixture
def mixed_result(collider, build_graph_result):
    edges = (
        build_edge("known", 0.3, 0, 0.1, "a", "b"),
        build_edge("compelled", 0.02, 0.93, -0.4, "b", "c"),
        build_edge("preferred", 0.899, 0.001, 0.5, "c", "d"),
        build_edge("compelled", 0.2, 0.4, math.nan, "a", "d"),
    )
    return replace(build_graph_result(collider, ""), edge_records=edges)


@pytest.mark.parametrize(
    ("orientation", "forward", "reverse", "status", "source"),
    [
        ("undecided", 0.9, 0.1, "established", "a"),
        ("compelled", 0.05, 0.9, "established", "b"),
        ("compelled", 0.899, 0, "leaning", "a"),
        ("compelled", 0.3, 0.5, "leaning", "b"),
        ("compelled", 0.1, 0.49, "open", "a"),
        ("undecided", 0.5, 0.5, "open", "a"),
        ("known", 0.1, 0, "established", "a"),
        ("known", math.nan, math.nan, "established", "a"),
        ("compelled", math.nan, math.nan, "open", "a"),
    ],
)
def test_the_status_follows_the_likelier_direction(orientation, forward, reverse, status, source):
    (edge,) = classify_edges([build_edge(orientation, forward, reverse)])
    assert (edge.status, edge.source, edge.directed) == (status, source, status == "established")


def test_a_cycle_is_not_established(collider, build_graph_result):
    result = build_graph_result(collider, "a => b, b -> c, a <- c, c -> d")
    kinds = [edge.kind for edge in classify_edges(result.get_edges())]
    assert kinds == ["known", "leaning", "leaning", "established"]


def test_the_text_has_the_probabilities_signs_and_orientations(mixed_result):
    assert list_lines(mixed_result)[1:5] == [
        "a -> b known 0.30 (reverse 0.00, neither 0.70) effect +0.10",
        "c -> b established 0.93 (reverse 0.02, neither 0.05) effect - compelled as b -> c",
        "c ~> d leaning 0.89 (reverse 0.00, neither 0.10) effect +0.50 preferred",
        "a -- d open 0.20 (reverse 0.40, neither 0.40) compelled as a -> d",
    ]
    assert "No edge probabilities" not in str(mixed_result)
    assert "Effect: -0.40 standard deviations of 'c'" in mixed_result.explain_edge("c", "b")
    assert "directions were: 2 established, 1 leaning, 1 open." in mixed_result.format_methods()


def test_one_line_says_why_there_are_no_probabilities(result):
    other_model = replace(result, settings={"model": "tabpfn", "search": "ges", "fdr": 0.05})
    for each, reason in [
        (result.consensus, "this is the majority graph of the subsamples"),
        (replace(result, finished=False), "the search is unfinished"),
        (other_model, "they are not calibrated for model='tabpfn' with search='ges'"),
    ]:
        assert list_lines(each).count(f"No edge probabilities: {reason}.") == 1
        assert "No edge probabilities were computed" in each.format_methods()


def test_the_equivalence_class_ignores_the_probabilities(mixed_result):
    assert set(mixed_result.dag.edges) == set(map(tuple, ["ab", "bc", "cd", "ad"]))
    assert set(mixed_result.cpdag.edges) == {*mixed_result.dag.edges, ("d", "c")}
    texts = {text.get_text() for text in mixed_result.draw(graph="cpdag").axes[0].texts}
    assert any(text.startswith("compelled:") for text in texts)
    assert not any("0." in text for text in texts)


def test_every_format_has_the_four_statistics(mixed_result, tmp_path):
    names = list(CAUSAL_STATISTICS)
    for suffix in "json", "csv", "graphml":
        mixed_result.save(tmp_path / f"r.{suffix}")
    assert Result.load(tmp_path / "r.json").get_edges() == mixed_result.get_edges()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "r.csv")[names], mixed_result.edges[names])
    assert ">NaN<" in (tmp_path / "r.graphml").read_text()
    graphml = nx.read_graphml(tmp_path / "r.graphml")
    for graph in graphml, mixed_result.cpdag, mixed_result.summary_graph:
        assert [graph["c"]["d"][name] for name in names] == pytest.approx([0.899, 0.001, 0.1, 0.5])
        expected = pytest.approx([0.001, 0.899, 0.1, math.nan], nan_ok=True)
        assert [graph["d"]["c"][name] for name in names] == expected


@pytest.mark.parametrize(
    ("min_probability", "kinds"),
    [
        (0.8, ["established", "established"]),
        (0.9, ["established", "leaning"]),
        (0.95, ["leaning", "leaning"]),
    ],
)
def test_dot_directs_only_established_edges(mixed_result, tmp_path, min_probability, kinds):
    mixed_result.save(tmp_path / "r.dot", min_probability=min_probability)
    graph = nx.DiGraph(nx.nx_pydot.read_dot(tmp_path / "r.dot"))
    assert [graph["c"][target]["kind"].strip('"') for target in "bd"] == kinds
    assert [graph.has_edge(source, "c") for source in "bd"] == [kind == "leaning" for kind in kinds]
    assert graph["c"]["b"]["label"] == '"0.93 (-)"'
    assert (graph["a"]["d"]["dir"], graph["a"]["d"]["label"]) == ('"none"', '"0.40"')
    with pytest.raises(InputError, match="min_probability must be"):
        mixed_result.save(tmp_path / "r.dot", min_probability=90)


@pytest.mark.parametrize("graph", ["summary", "window"])
@pytest.mark.parametrize(("min_probability", "is_solid"), [(0.9, True), (0.95, False)])
def test_a_plot_reverses_an_arrow_and_fills_it_if_established(
    time_series_result, graph, min_probability, is_solid
):
    edges = (build_edge("compelled", 0.02, 0.93, -0.4, "rain", "flow"),)
    result = replace(time_series_result, edge_records=edges)
    (axes,) = result.draw(graph=graph, min_probability=min_probability).axes
    positions = {text.get_text(): text.get_position() for text in axes.texts}
    assert "0.93 (\N{MINUS SIGN})" in positions
    shaft, head = (
        next(patch for patch in axes.patches if isinstance(patch, patch_type))
        for patch_type in (PathPatch, Polygon)
    )
    assert (shaft.get_linestyle() == "-") == (head.get_facecolor()[:3] != (1, 1, 1)) == is_solid
    tip = head.get_xy()[0]
    assert math.dist(tip, positions["rain"]) < math.dist(tip, positions["flow"])


def test_an_improbable_lagged_edge_is_open_and_shows_its_numbers(time_series_result):
    edges = [build_edge("known", 0.25, 0, 0.3, "rain", name, 1) for name in ("rain", "flow")]
    result = replace(time_series_result, edge_records=tuple(edges))
    assert list_lines(result)[1:3] == [
        "rain(t-1) -- flow open 0.25 (reverse 0.00, neither 0.75) effect +0.30",
        "Self-lags: rain(t-1: 0.25 (+))",
    ]
    assert "t-1: 0.25 (+)" in {text.get_text() for text in result.draw().axes[0].texts}
    assert result.summary_graph["rain"]["flow"]["p_neither"] == 0.75


def test_dowhy_gets_an_acyclic_graph_with_the_established_edges(collider, build_graph_result):
    result = build_graph_result(collider, "a <- c, a ?> b, b -> c, c <~ d")
    with pytest.warns(UserWarning, match=r"not established.*: b -> a; c -> d\."):
        graph = result.to_dowhy()
    expected = {("c", "a", False), ("b", "c", False), ("b", "a", True), ("c", "d", True)}
    assert set(graph.edges(data="arbitrary")) == expected
