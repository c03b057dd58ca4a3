import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pfcausal
from pfcausal import InputError, Knowledge, TableWarning, discover
from pfcausal_bench.data.small_tables import COLUMN_KINDS, simulate_independent, simulate_weak_link
from pfcausal_bench.generators import simulate
from pfcausal_bench.metrics.graph import compute_cpdag_shd


@pytest.mark.parametrize("search", ["order", "ges", "ges-first"])
def test_a_collider_is_found(collider, collider_edges, search):
    result = discover(collider, search=search)
    assert set(result.cpdag.edges) == set(result.dag.edges) == collider_edges
    assert set(result.edges.orientation) == {"compelled"}
    assert (result.edges.evidence > 20).all()
    assert "a -> c" in str(result)


def test_a_chain_is_undirected_in_the_cpdag_and_causal_in_the_dag(chain):
    result = discover(chain)
    assert set(result.dag.edges) == {("x", "y"), ("y", "z")}
    assert set(result.cpdag.edges) == {("x", "y"), ("y", "x"), ("y", "z"), ("z", "y")}
    assert set(result.edges.orientation) == {"preferred"}
    document = json.loads(result.to_json())
    assert document["nodes"] == ["z", "x", "y"]
    assert [edge["directed"] for edge in document["edges"]] == [False, False]
    assert document["settings"]["search"] == "order"
    assert document["versions"]["pfcausal"] == pfcausal.__version__


def test_linear_gaussian_edge_has_no_preferred_direction(collider):
    assert list(discover(collider[["c", "d"]]).edges.orientation) == ["undecided"]


def test_parent_with_a_close_proxy_is_reported_as_ambiguous(collider):
    proxy = collider.c + 0.02 * np.random.default_rng(0).normal(size=300)
    table, tiers = collider[["c", "d"]].assign(proxy=proxy), Knowledge([["c", "proxy"], ["d"]])
    assert "ambiguous parent" in str(discover(table, knowledge=tiers))
    assert not discover(collider).notes


@pytest.mark.parametrize("seed", range(5))
def test_a_tie_between_a_setting_and_its_proxy_establishes_no_edge_from_the_proxy(seed):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, 400))
    table = pd.DataFrame({"a": a, "b": b, "setting": a + b + c})
    table["proxy"] = table.setting + 0.03 * rng.normal(size=400)
    table["effect"] = table.setting + 2 * rng.normal(size=400)
    result = discover(table, knowledge=Knowledge(tiers=[["a", "b", "setting"], ["proxy"]]))
    (edge,) = result.edges[result.edges.target == "effect"].itertuples()
    assert edge.source == "setting" or edge.p_forward < 0.9
    assert "ambiguous parent" in str(result)


def test_a_linear_gaussian_graph_is_recovered():
    table, dag = simulate(2, "ER", 10, 20, "linear-gaussian")
    assert compute_cpdag_shd(dag, nx.to_numpy_array(discover(table).cpdag)) <= 1


def test_a_nonlinear_graph_is_recovered():
    table, dag = simulate(0, "ER", 6, 8)
    assert compute_cpdag_shd(dag, nx.to_numpy_array(discover(table).cpdag)) <= 1


@pytest.mark.parametrize("kind", COLUMN_KINDS)
@pytest.mark.parametrize(("rows", "copies"), [(80, 1), (100, 4)])
@pytest.mark.filterwarnings("ignore::pfcausal.TableWarning")
def test_independent_columns_give_no_edge(kind, rows, copies):
    result = discover(simulate_independent(0, kind, rows, copies))
    assert result.edges.empty
    assert list(result.cpdag) == list(range(6))


@pytest.mark.parametrize("kind", ["slope", "spread", "level"])
def test_a_weak_cause_is_found(kind):
    assert set(discover(simulate_weak_link(0, kind).iloc[:, :3]).cpdag.edges) == {(0, 1), (1, 0)}


def test_neither_rerun_nor_column_order_nor_units_matter():
    table = pd.DataFrame(simulate(1, "ER", 6, 8, rows=200)[0], columns=list("abcdef"))

    def get_evidence(table):
        return discover(table).edges.set_index(["source", "target"]).evidence.to_dict()

    expected = get_evidence(table)
    assert len(expected) > 4
    assert get_evidence(table) == expected
    assert get_evidence(table[list("dafcbe")]) == expected
    assert get_evidence(table * [1e-9, 1e9, 1, 3e-4, 7e5, 1e-9]) == pytest.approx(
        expected, abs=0.01
    )


def test_text_and_category_columns_work_as_they_are(collider, collider_edges):
    collider["a"] = np.where(collider.a > 0, "high", "low")
    collider["d"] = pd.qcut(collider.d, 3, labels=["s", "m", "l"])
    collider["b"] = pd.qcut(collider.b, 4).cat.as_unordered()
    assert set(discover(collider).cpdag.edges) == collider_edges


def test_one_extreme_outlier_changes_nothing(collider, collider_edges):
    collider.loc[7, "c"] = 1e6
    assert set(discover(collider).cpdag.edges) == collider_edges


@pytest.mark.filterwarnings("ignore::pfcausal.TableWarning")
def test_incomplete_rows_are_used(collider, collider_edges):
    table = collider.assign(
        **{f"noise{k}": np.random.default_rng(k).normal(size=300) for k in (5, 6)}
    )
    result = discover(table.mask(np.random.default_rng(0).random(table.shape) < 0.2))
    assert set(result.cpdag.edges) == collider_edges
    assert result.rows >= 295


@pytest.mark.filterwarnings("ignore::pfcausal.TableWarning")
def test_columns_never_observed_together_get_no_edge(collider):
    table = collider.assign(c=collider.c[:150], d=collider.d[150:])
    assert not discover(table).dag.to_undirected().has_edge("c", "d")


@pytest.mark.filterwarnings("ignore::pfcausal.TableWarning")
def test_sparse_column_does_not_displace_other_parents():
    a, b, c, z = np.random.default_rng(0).normal(size=(4, 500))
    table = pd.DataFrame({"a": a, "b": b, "c": a + 0.4 * b + 1.5 * z + 0.6 * c, "z": z})
    result = discover(table.assign(z=table.z[:40]))
    assert set(result.cpdag.edges) == {("a", "c"), ("b", "c"), ("z", "c")}
    assert set(result.edges.orientation) == {"compelled"}


@pytest.mark.parametrize("seed", range(4))
def test_edges_that_only_all_rows_of_a_long_table_show_get_their_direction(monkeypatch, seed):
    monkeypatch.setattr("pfcausal.discovery.context.SCORE_ROW_COUNTS", (25, 40))
    a, b, c = np.random.default_rng(seed).normal(size=(3, 2000))
    table = pd.DataFrame({"a": a, "b": b, "c": 0.5 * a + 0.4 * b + c})
    assert set(discover(table).cpdag.edges) == {("a", "c"), ("b", "c")}


def test_candidate_parents_expand_to_every_true_neighbor(monkeypatch):
    monkeypatch.setattr("pfcausal.search.candidate_parents._NEW_CANDIDATES_PER_NODE", 1)
    table, dag = simulate(0, "ER", 6, 8, rows=500)
    assert compute_cpdag_shd(dag, nx.to_numpy_array(discover(table).cpdag)) <= 1


def test_excluded_columns_stay_as_isolated_nodes(collider, collider_edges):
    table = collider.sort_values("d").assign(
        constant=3.0,
        empty=np.nan,
        name=[f"case {i}" for i in range(300)],
        row=range(300),
        day=pd.date_range("2020-01-01", periods=300),
    )
    with pytest.warns(TableWarning):
        result = discover(table)
    assert set(result.cpdag.edges) == collider_edges
    assert list(result.dag) == list(table)
    assert len(result.notes) == 5


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda t: t.assign(b=t.b.mask(t.index == 5, np.inf)), "'b'.*inf.*row 5"),
        (lambda t: t[["a"]], "at least 2 columns"),
        (lambda t: t.a, "2-D array"),
        (lambda t: t[:4], "Too few rows"),
        (lambda t: pd.concat([t[:12]] * 5), "Too few rows.*duplicates"),
        (lambda t: t.set_axis(list("abca"), axis=1), "named 'a'"),
        (lambda t: t.assign(a=t.a.astype(str).mask(t.index == 2, "<0.1")), "'a'.*'<0.1' in row 2"),
        (lambda t: t.assign(a=[f"s{i % 150}" for i in range(300)]), "'a' has 150 levels"),
        (lambda t: np.zeros((30, 2001)), "limits"),
    ],
)
def test_bad_input_gets_a_clear_error(collider, corrupt, message):
    with pytest.raises(InputError, match=message):
        discover(corrupt(collider))


def test_progress_goes_to_stderr_only_when_requested(collider, capsys):
    discover(collider)
    assert capsys.readouterr() == ("", "")
    discover(collider, progress=True)
    assert "remaining" in capsys.readouterr().err
