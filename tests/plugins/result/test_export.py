import json
from dataclasses import replace
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from dowhy import CausalModel

from pfcausal import InputError
from pfcausal.data.preprocessing import preprocess_table
from pfcausal.result.edge import Edge
from pfcausal.result.result import build_result


def test_graphml_preserves_names_and_statistics(result, names, cpdag_edges, tmp_path):
    result.save(tmp_path / "r.graphml")
    graph = nx.read_graphml(tmp_path / "r.graphml")
    assert (list(graph), set(graph.edges)) == (names, cpdag_edges)
    assert graph[names[1]][names[2]]["support"] == 0.9


def test_dot_preserves_names_and_orientations(result, edges, tmp_path):
    result.save(tmp_path / "r.dot")
    (graph,) = pytest.importorskip("pydot").graph_from_dot_file(tmp_path / "r.dot", "utf-8")
    dot_edges = [edge for edge in graph.get_edges() if edge.get("style") != "invis"]
    pairs = [(json.loads(e.get_source()), json.loads(e.get_destination())) for e in dot_edges]
    assert pairs == [(edge.source, edge.target) for edge in edges]
    assert [edge.get("dir") for edge in dot_edges] == [None, *['"none"'] * 3]


def test_causal_learn_receives_the_cpdag(result, names):
    a, b, c, d, e, _ = names
    graph = result.to_causallearn()
    assert graph.get_node_names() == names
    expected = {f"{a} --> {c}", f"{b} --> {c}", f"{a} --- {d}", f"{d} --- {e}"}
    assert set(map(str, graph.get_graph_edges())) == expected


def test_an_array_gets_causal_learn_names(collider):
    from causallearn.graph.SHD import SHD
    from causallearn.search.ScoreBased.GES import ges

    array = collider.to_numpy()
    edges = [Edge(*pair, "compelled") for pair in [(0, 2), (1, 2), (2, 3)]]
    graph = build_result(preprocess_table(array), edges, {}).to_causallearn()
    assert graph.get_node_names() == ["X1", "X2", "X3", "X4"]
    assert SHD(ges(array)["G"], graph).get_shd() == 0


@pytest.fixture
def study():
    """A confounded effect of 2, and a constant column."""
    z, t, y = np.random.default_rng(0).normal(size=(3, 500))
    return pd.DataFrame({"age, years": z, "dose": z + t, "größe": 2 * (z + t) + 3 * z + y, "k": 1})


def build_study_result(study, orientation):
    edges = [Edge("age, years", name, "known") for name in ("dose", "größe")]
    return build_result(preprocess_table(study), [*edges, Edge("dose", "größe", orientation)], {})


def estimate_effect(study, graph, outcome="größe"):
    model = CausalModel(study, "dose", outcome, graph=graph)
    return model.estimate_effect(model.identify_effect(), "backdoor.linear_regression").value


def test_dowhy_adjusts_for_a_confounder_and_arbitrary_directions_are_reported(study):
    result = build_study_result(study, "preferred")
    with pytest.warns(UserWarning, match="arbitrary: dose -> größe"):
        graph = result.to_dowhy()
    assert [flag for *_, flag in graph.edges(data="arbitrary")] == [False, False, True]
    assert estimate_effect(study, graph) == pytest.approx(2, abs=0.15)


def test_dowhy_gives_no_effect_for_an_excluded_column(study, tmp_path):
    result = build_study_result(study, "known")
    with pytest.raises(InputError, match=r"'k' is excluded: .*cannot be the outcome"):
        result.to_dowhy("dose", "k")
    with pytest.raises(InputError, match="treatment names 'doses'"):
        result.to_dowhy("doses", "größe")
    result.save(tmp_path / "r.dot")
    for graph in result.to_dowhy(), str(tmp_path / "r.dot"):
        assert estimate_effect(study, graph) == pytest.approx(2, abs=0.15)
        with pytest.raises(nx.NetworkXError, match="k is not in"):
            estimate_effect(study, graph, "k")


@pytest.mark.parametrize("orientation", ["preferred", "undecided"])
def test_dowhy_reads_no_direction_into_an_undirected_dot_edge(study, tmp_path, orientation):
    build_study_result(study, orientation).save(tmp_path / "r.dot")
    with pytest.raises(nx.NetworkXError, match="acyclic"):
        estimate_effect(study, str(tmp_path / "r.dot"))


@pytest.mark.parametrize("finished", [False, True])
def test_graphml_booleans_are_lower_case(result, tmp_path, finished):
    replace(result, finished=finished).save(tmp_path / "r.graphml")
    element = ElementTree.parse(tmp_path / "r.graphml").find("{*}graph/{*}data")
    assert element.text == json.dumps(finished)
