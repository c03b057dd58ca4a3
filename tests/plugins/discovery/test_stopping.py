from itertools import count
from types import SimpleNamespace

import networkx as nx
import pytest

from pfcausal import InputError, Knowledge, discover
from pfcausal.discovery.stability import generate_subsample_graphs


@pytest.fixture
def fake_clock(monkeypatch):
    """A clock that moves one second each time that it is read."""
    clock = SimpleNamespace(time=count().__next__)
    monkeypatch.setattr("pfcausal.progress.time", clock)


@pytest.mark.parametrize("search", ["order", "ges"])
@pytest.mark.usefixtures("fake_clock")
def test_timeout_gives_the_best_graph_so_far(collider, collider_edges, search):
    knowledge = Knowledge(required=[("a", "c")])
    early, later, complete = (
        discover(collider, time_budget=budget, knowledge=knowledge, search=search)
        for budget in (0.5, 5.5, 1e6)
    )
    assert [early.finished, later.finished, complete.finished] == [False, False, True]
    directed = early.edges[early.edges.orientation == "known"]
    assert list(zip(directed.source, directed.target, strict=True)) == [("a", "c")]
    assert len(later.edges) > 1
    assert nx.is_directed_acyclic_graph(later.dag)
    assert later.edges.p_forward.isna().all()
    assert set(complete.cpdag.edges) == collider_edges


def test_ctrl_c_among_the_subsamples_keeps_the_graph_and_the_finished_subsamples(
    collider, collider_edges, monkeypatch
):
    def interrupt_after_one(*arguments):
        yield next(generate_subsample_graphs(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr("pfcausal.discovery.api.generate_subsample_graphs", interrupt_after_one)
    result = discover(collider, subsamples=50)
    assert not result.finished
    assert set(result.cpdag.edges) == collider_edges
    assert result.settings["subsamples"] == 1


def test_ctrl_c_in_the_search_gives_a_result(collider, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("pfcausal.discovery.searches.search_linear_model", raise_interrupt)
    result = discover(collider)
    assert not result.finished
    assert result.settings["interrupted"]
    assert len(result.edges) >= 3


@pytest.mark.parametrize("search", ["order", "ges", "ges-first"])
def test_max_parents_holds(collider, search):
    dag = discover(collider, max_parents=1, search=search).dag
    assert max(degree for _, degree in dag.in_degree) == 1


@pytest.mark.parametrize(
    "options",
    [{"time_budget": 0}, {"max_parents": -1}, {"subsamples": 2.5}, {"n_jobs": 0}, {"search": "x"}],
)
def test_invalid_option_is_named(collider, options):
    with pytest.raises(InputError, match=next(iter(options))):
        discover(collider, **options)
