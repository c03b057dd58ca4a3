import numpy as np
import pytest

from pfcausal_adapters import Structure
from pfcausal_bench.data.case import Case
from pfcausal_bench.generators import simulate
from pfcausal_bench.metrics.graph import compute_order_divergence
from pfcausal_bench.metrics.pag import compute_pag
from pfcausal_bench.suite import get_all_methods
from pfcausal_bench.tasks import TASKS, compute_downstream_error, sample_corrupted_order

ER = {"graph": "ER", "nodes": 3, "edges": 2, "rows": 300}


def build_instance(source, settings, task="structure", data=None, **attributes):
    case = Case("case", "case", source, settings, task, **attributes)
    return TASKS[task].build_instance(case, case.build_problem(data, 10_000), 10_000)


def run_and_evaluate(instance, name, *uses, **options):
    method = get_all_methods()[name]
    for key in uses:
        options |= instance.side_information[key]
    answer = method.run(*instance.inputs, 0, **options)
    return instance.evaluate(method.validate_answer(answer, *instance.inputs))


def test_imputer_receives_neither_the_masked_values_nor_the_target(tmp_path, collider):
    collider.to_csv(tmp_path / "table.csv", index=False)
    instance = build_instance("files", {"path": "table.csv"}, "imputation", tmp_path, missing=0.3)
    (table,) = instance.inputs
    assert list(table.columns) == ["a", "b", "c"]
    assert table.isna().mean(axis=None) == pytest.approx(0.3, abs=0.05)
    mean, ice = (run_and_evaluate(instance, name) for name in ("mean", "ice"))
    assert mean["rmse"] == pytest.approx(1, abs=0.1)
    assert ice["rmse"] < 0.9 * mean["rmse"]
    assert 0.4 < ice["downstream"] < 1


def test_taborder_imputes_from_the_imposed_order_with_a_likelihood():
    true, reverse = (
        build_instance(
            "gp", {"nodes": 3, "rows": 300}, "imputation", missing=0.2, divergence=divergence
        )
        for divergence in (0, 1)
    )
    assert true.inputs[0].equals(reverse.inputs[0])
    true_row, reversed_row = (
        run_and_evaluate(instance, "taborder-forecast", "order", fine_tune_steps=0)
        for instance in (true, reverse)
    )
    assert true_row["nll"] < reversed_row["nll"]
    assert 0.75 < true_row["covered"] <= 1


def test_predictor_that_uses_the_effect_degrades_under_the_intervention():
    row = run_and_evaluate(
        build_instance("chain", {"rows": 1000, "hard": True}, "prediction"), "xgboost"
    )
    assert row["mse"] < 0.02 < row["mse_shifted"]


def test_default_prediction_target_is_evaluated_on_held_out_rows():
    instance = build_instance("independent", {"kind": "normal", "rows": 500}, "prediction")
    assert run_and_evaluate(instance, "xgboost")["mse"] > 0.8


def test_masked_values_and_held_out_rows_are_withheld():
    (table,) = build_instance("simulated", ER, missing=0.2, held_out=100).inputs
    assert len(table) == 200
    assert table.isna().mean(axis=None) == pytest.approx(0.2, abs=0.05)


def test_graph_without_an_order_is_evaluated_on_a_topological_order():
    case = Case("case", "case", "simulated", ER)
    dag, instance = case.build_problem(None, 10_000).dag, build_instance("simulated", ER)
    assert [instance.evaluate(Structure(graph))["d_top"] for graph in (dag, dag.T)] == [0, 1]
    undirected, empty = (
        instance.evaluate(Structure(graph))["order"] for graph in (dag + dag.T, 0 * dag)
    )
    assert undirected == empty


def test_score_cost_is_reported():
    instance = build_instance("independent", {"kind": "normal", "rows": 100}, "score-cost")
    assert np.isfinite(run_and_evaluate(instance, "bundled-score")["score_cpu_ms"])


def test_corrupted_order_has_the_requested_divergence():
    dag = simulate(0, "ER", 10, 20, rows=10)[1]
    for divergence in (0, 0.25, 1):
        assert (
            compute_order_divergence(dag, sample_corrupted_order(dag, divergence, seed=0))
            == divergence
        )


@pytest.mark.parametrize(("is_classification", "chance"), [(True, 0.5), (False, 1)])
def test_downstream_error_is_measured_on_held_out_rows(is_classification, chance):
    signal, noise = np.random.default_rng(0).normal(size=(2, 500, 1))
    target = np.where(signal > 0, 7, 3)[:, 0] if is_classification else 100 * signal[:, 0]
    assert compute_downstream_error(signal, target, is_classification, seed=0) < 0.1
    assert compute_downstream_error(noise, target, is_classification, seed=0) > 0.7 * chance


def test_latent_case_has_pag_metrics_and_no_cpdag_metrics():
    settings = {"graph": "ER", "nodes": 8, "edges": 10, "latent": 2, "rows": 20}
    full_dag = Case("case", "case", "simulated", settings).build_problem(None, 10_000).full_dag
    true_pag = compute_pag(full_dag, 6)
    instance = build_instance("simulated", settings)
    row = instance.evaluate(Structure.from_marks(true_pag))
    assert (row["wrong_marks"], row["skeleton_f1"]) == (0, 1)
    assert "shd" not in row
    assert instance.evaluate(Structure(np.zeros((6, 6))))["wrong_marks"] == (true_pag != 0).sum()


def test_pag_answer_is_stored_by_column_name_and_evaluated_without_latents():
    instance = build_instance("categorical-outcome", {"kind": "ordinal"})
    row = run_and_evaluate(instance, "fci", alpha=0.001)
    ends = {frozenset([(a, mark_a), (b, mark_b)]) for a, b, mark_a, mark_b in row["pag"]}
    assert ends == {frozenset([(cause, "circle"), ("X3", "arrow")]) for cause in ("X1", "X2")}
    assert (row["wrong_marks"], row["shd"]) == (0, 0)


def test_panel_is_evaluated_on_its_measured_columns():
    instance = build_instance("panel", {"groups": 5}, missing=0.5)
    (table,) = instance.inputs
    assert instance.side_information["index"] == {"time": "year", "group": "unit"}
    assert table.columns[table.notna().all()].tolist() == ["unit", "year"]
    lagged_graph = np.zeros((7, 7, 3))
    lagged_graph[:2, 2:, 0] = lagged_graph[3, 3, 1] = 1
    row = instance.evaluate(Structure.from_lagged_graph(lagged_graph, dependent=True))
    assert (row["no_edge"], row["summary_f1"], row["dependent"]) == (1, 0, 1)

    edges = Case("", "", "panel", {"groups": 5}).build_problem(None, 10_000).lagged_edges
    for cause, effect, lag in edges:
        lagged_graph[table.columns.get_loc(cause), table.columns.get_loc(effect), lag] = 1
    row = instance.evaluate(Structure.from_lagged_graph(lagged_graph))
    assert (row["no_edge"], row["lagged_f1"], row["summary_f1"]) == (0, 1, 1)
    row = instance.evaluate(Structure.from_lagged_graph(np.roll(lagged_graph, 1, axis=2)))
    assert row["lagged_f1"] < row["summary_f1"] == 1


def test_sorted_independent_rows_are_not_taken_for_dependent():
    settings = {"kind": "chain", "layout": "sorted"}
    instance = build_instance("independent-rows", settings, "detection")
    assert len({table.iloc[0, 0] for table in instance.inputs}) == 25
    instance = instance._replace(inputs=instance.inputs[:3])
    assert run_and_evaluate(instance, "discover-detection") == {"dependent": 0}


def test_order_is_scored_on_the_pairs_in_different_tiers(tmp_path, collider):
    collider.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "tiers.csv").write_text("variable,tier\na,1\nb,1\nc,2\n")
    instance = build_instance("files", {"path": "data.csv"}, data=tmp_path)
    order = instance.inputs[0].columns.get_indexer(list("dbca")).tolist()
    row = instance.evaluate(Structure(order=order))
    assert (row["pairs_against_tiers"], row["tier_pair_count"]) == (0.5, 2)
