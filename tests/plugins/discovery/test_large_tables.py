from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pfcausal import InputError, TabOrder, discover
from pfcausal.models import BundledModel
from pfcausal.progress import SearchTimeoutError
from pfcausal_bench.generators import simulate
from pfcausal_bench.metrics.graph import compute_cpdag_shd


def test_shortlists_lose_no_edge_and_an_executor_changes_nothing(monkeypatch):
    monkeypatch.setattr("pfcausal.search.candidate_parents._SHORTLIST_SIZE", 3)
    table, dag = simulate(0, "ER", 12, 10, rows=400)
    result = discover(table)
    assert compute_cpdag_shd(dag, nx.to_numpy_array(result.cpdag)) <= 1
    with ThreadPoolExecutor(3) as executor:
        assert discover(table, model=BundledModel(executor=executor)).edges.equals(result.edges)


def test_a_long_table_has_the_evidence_of_all_rows_and_its_weak_edges(monkeypatch):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 6000))
    table = pd.DataFrame({"a": a, "b": b, "y": np.abs(a) + 0.04 * b + 0.5 * noise})
    expected = discover(table).edges.set_index("source").evidence
    monkeypatch.setattr("pfcausal.discovery.context.SCORE_ROW_COUNTS", (300, 1000))
    evidence = discover(table).edges.set_index("source").evidence
    assert evidence["a"] == pytest.approx(expected["a"], rel=0.15)
    assert evidence["b"] == pytest.approx(expected["b"], abs=1)


def test_a_deadline_before_the_first_network_score_gives_the_additive_graph(monkeypatch):
    def raise_timeout(*_):
        raise SearchTimeoutError

    monkeypatch.setattr(BundledModel, "predict_leave_one_out", raise_timeout)
    table, dag = simulate(0, "ER", 8, 8)
    result = discover(table)
    assert not result.finished
    assert sum(dag[a, b] + dag[b, a] for a, b in result.dag.edges) >= 6


def test_taborder_refuses_a_table_that_only_discover_can_take():
    with pytest.raises(InputError, match="500"):
        TabOrder().learn_graph(np.zeros((30, 501)))
