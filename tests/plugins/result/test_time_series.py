from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pfcausal import InputError, Result
from pfcausal.result.edge import Edge
from pfcausal.result.window_plot import _NODE_RADIUS, _compute_curve

VARIABLES = ["rain", "flow", "level", "gate", "wind", "k"]


def read_svg_texts(result, path, **options):
    result.save(path, **options)
    return [each.text for each in ElementTree.parse(path).findall(".//{*}text")]


def test_a_lagged_edge_must_be_known():
    with pytest.raises(ValueError, match="'undecided' at lag 1"):
        Edge("a", "b", "undecided", lag=1)


def test_the_text_counts_each_kind_and_has_one_line_for_self_lags(time_series_result):
    text = str(time_series_result)
    assert text.startswith("2 contemporaneous edges, 4 lagged edges and 3 self-lags among 7")
    assert "flow(t-2) -> level  lagged" in text
    assert "\nSelf-lags: level(t-1, t-2), wind(t-1)\n" in text
    assert "lagged: directed by time" in text
    assert "-> wind" not in text
    assert "background knowledge" not in text
    assert "omits the lagged edges" in time_series_result.format_pag()


def test_the_consensus_distinguishes_the_directions_of_a_lagged_pair(time_series_result):
    edges = Edge("rain", "flow", "known", lag=1), Edge("flow", "rain", "known", lag=1)
    result = replace(time_series_result, consensus_edges=edges)
    assert "In the consensus only: flow(t-1) -> rain\n" in str(result)
    assert result.consensus.max_lag == 3


def test_the_dag_and_the_matrix_have_only_contemporaneous_edges(time_series_result):
    result = time_series_result
    assert list(result.dag.edges) == [("rain", "flow"), ("level", "gate")]
    assert list(result.dag) == list(result.matrix) == [*VARIABLES, "day"]
    assert result.matrix.sum(axis=None) == len(result.cpdag.edges) == 3
    assert "lag 0" in result.matrix.index.name


def test_the_window_graph_repeats_each_edge_at_every_shift(time_series_result):
    graph = time_series_result.window_graph
    assert set(graph) == set(product(VARIABLES, range(4)))
    assert nx.is_directed_acyclic_graph(graph)
    assert len(graph.edges) == 2 * 4 + 5 * 3 + 2 * 2
    assert set(graph.pred["flow", 2]) == {("rain", 2), ("rain", 3), ("level", 3)}
    expected = {"evidence": 8, "orientation": "known", "arbitrary": False, "lag": 2}
    assert graph["flow", 3]["level", 1].items() >= expected.items()
    assert graph["level", 1]["gate", 1]["arbitrary"]


def test_the_summary_graph_lists_the_lags_of_each_ordered_pair(time_series_result):
    graph = time_series_result.summary_graph
    assert list(graph) == time_series_result.variables == VARIABLES
    assert {(a, b): (each["lags"], each["orientation"]) for a, b, each in graph.edges.data()} == {
        ("rain", "flow"): ([0, 1], "compelled"),
        ("flow", "level"): ([1, 2], "known"),
        ("level", "flow"): ([1], "known"),
        ("level", "level"): ([1, 2], "known"),
        ("level", "gate"): ([0], "undecided"),
        ("gate", "level"): ([0], "undecided"),
        ("wind", "wind"): ([1], "known"),
    }


def test_the_tigramite_array_mirrors_only_contemporaneous_edges(time_series_result):
    array = time_series_result.to_tigramite()
    assert (array.shape, array.dtype) == ((6, 6, 4), "<U3")
    lagged = [(0, 1, 1), (1, 2, 1), (1, 2, 2), (2, 1, 1), (2, 2, 1), (2, 2, 2), (4, 4, 1)]
    expected = {(0, 1, 0): "-->", (1, 0, 0): "<--", (2, 3, 0): "o-o", (3, 2, 0): "o-o"}
    actual = {index: symbol for index, symbol in np.ndenumerate(array) if symbol}
    assert actual == expected | dict.fromkeys(lagged, "-->")


def test_independent_rows_have_only_lag_0(result, cpdag_edges, tmp_path):
    assert set(result.summary_graph.edges) == cpdag_edges
    assert set(result.window_graph.edges) == {((a, 0), (b, 0)) for a, b in result.dag.edges}
    assert result.to_tigramite().shape == (6, 6, 1)
    expected = read_svg_texts(result, tmp_path / "r.svg")
    assert read_svg_texts(result, tmp_path / "window.svg") == expected


def test_causal_learn_receives_the_window_graph(time_series_result):
    graph = time_series_result.to_causallearn()
    assert graph.get_node_names()[:7] == [*VARIABLES, "rain(t-1)"]
    edges = set(map(str, graph.get_graph_edges()))
    assert len(edges) == len(time_series_result.window_graph.edges)
    assert edges >= {"flow(t-2) --> level", "level(t-1) --- gate(t-1)"}
    with pytest.warns(UserWarning, match="omits the lagged edges"):
        assert len(time_series_result.to_causallearn(pag=True).get_graph_edges()) == 2


def test_graphml_holds_the_graph_that_its_name_selects(time_series_result, tmp_path):
    def save_and_read(name):
        time_series_result.save(tmp_path / name)
        return nx.read_graphml(tmp_path / name)

    for name in "r.graphml", "r.summary.graphml":
        assert save_and_read(name)["flow"]["level"]["lags"] == "1 2"
    window = save_and_read("r.window.graphml")
    assert window.nodes["flow(t-2)"] == {"column": "flow", "lag": 2, "type": "numeric"}
    assert window["flow(t-2)"]["level"]["evidence"] == 8
    assert window["gate"]["level"]["orientation"] == "undecided"
    assert set(save_and_read("r.cpdag.graphml").edges) == set(time_series_result.cpdag.edges)


def test_dot_holds_the_graph_that_its_name_selects(time_series_result, tmp_path):
    def save_and_read(name):
        time_series_result.save(tmp_path / name)
        graph = nx.nx_pydot.read_dot(tmp_path / name)
        edges = [edge for edge in graph.edges.data() if edge[2].get("style") != "invis"]
        return {(a, b, int(each.get("lag", "0").strip('"'))) for a, b, each in edges}

    pytest.importorskip("pydot")
    expected = {(edge.source, edge.target, edge.lag) for edge in time_series_result.get_edges()}
    assert save_and_read("r.dot") == expected
    window_edges = time_series_result.window_graph.edges(data="lag")
    assert save_and_read("r.window.dot") == {(str(a), str(b), lag) for a, b, lag in window_edges}
    assert save_and_read("r.cpdag.dot") == {edge for edge in expected if not edge[2]}
    assert "omits the lagged edges" in (tmp_path / "r.cpdag.dot").read_text()


def test_the_saved_tables_and_json_keep_the_lags(time_series_result, tmp_path):
    for name in "r.csv", "r.json":
        time_series_result.save(tmp_path / name)
    assert list(pd.read_csv(tmp_path / "r.csv").lag) == list(time_series_result.edges.lag)
    loaded = Result.load(tmp_path / "r.json")
    assert (loaded.to_tigramite() == time_series_result.to_tigramite()).all()


def test_the_default_plot_is_the_summary_graph(time_series_result, tmp_path):
    texts = read_svg_texts(time_series_result, tmp_path / "r.svg")
    assert set(texts) >= {"t-1, t-2", "↻ t-1, t-2", "Self-lags only", "wind"}
    assert time_series_result._repr_svg_().encode() == (tmp_path / "r.svg").read_bytes()
    assert read_svg_texts(time_series_result, tmp_path / "r.summary.svg") == texts
    assert sorted(text.get_text() for text in time_series_result.draw().axes[0].texts) == sorted(
        texts
    )
    texts = read_svg_texts(time_series_result, tmp_path / "r.svg", graph="cpdag")
    assert any("omits the lagged edges" in text for text in texts)


def test_the_window_plot_has_a_label_for_each_lag_and_column(time_series_result, tmp_path):
    texts = read_svg_texts(time_series_result, tmp_path / "r.window.svg")
    assert set(texts) >= {"t", "t-1", "t-2", "t-3", *VARIABLES}


@pytest.mark.parametrize("graph", ["summary", "window"])
def test_a_time_series_without_edges_is_plotted(time_series_result, tmp_path, graph):
    result = replace(time_series_result, edge_records=())
    assert "rain" in read_svg_texts(result, tmp_path / "r.svg", graph=graph)


def test_no_curve_of_the_window_plot_intersects_a_node():
    centers = np.array(list(product(96.0 * np.arange(4), 36.0 * np.arange(8))))
    for source in centers[1:]:
        curve = _compute_curve(source, centers[0], centers)
        assert np.linalg.norm(curve[:, None] - centers, axis=2).min() >= _NODE_RADIUS


def test_an_unknown_or_contradictory_graph_is_rejected(time_series_result):
    with pytest.raises(InputError, match=r"graph must be one of .*not 'lagged'"):
        time_series_result.draw(graph="lagged")
    with pytest.raises(InputError, match="contradicts graph='window'"):
        time_series_result.draw(graph="window", pag=True)
