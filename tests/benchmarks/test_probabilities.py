import json

import numpy as np
import pandas as pd
import pytest

from pfcausal_adapters import Structure, methods
from pfcausal_adapters.jobs import Outcome, read_outcome, write_outcome
from pfcausal_bench import write_report
from pfcausal_bench.data.case import Case
from pfcausal_bench.data.problem import Problem
from pfcausal_bench.execution.planning import describe_suite
from pfcausal_bench.metrics.pag import compute_ancestor_matrix
from pfcausal_bench.reporting.reliability import compute_reliability_bins
from pfcausal_bench.store import ResultStore
from pfcausal_bench.suite import load_suite
from pfcausal_bench.tasks import TASKS

TABLE = pd.DataFrame(np.zeros((2, 4)), columns=list("abcd"))
CHAIN = Problem(TABLE, np.diag([1, 1, 0], 1))
ABSENT = (np.nan,) * 3


def validate_records(table, records):
    answer = Structure(np.zeros((table.shape[1],) * 2), edge_records=records)
    return methods()["empty"].validate_answer(answer, table)


def evaluate_records(problem, records):
    instance = TASKS["structure"].build_instance(Case("case", "case", "files", {}), problem, 0)
    row = instance.evaluate(validate_records(problem.table, records))
    return json.loads(json.dumps(row, allow_nan=False))


def get_truths(problem, pairs):
    row = evaluate_records(problem, [(*pair, 0, "compelled", 1, 0, 0) for pair in pairs])
    return [record["truth"] for record in row["edge_records"]]


def test_truth_is_ancestry_in_the_graph_with_latent_variables():
    settings = {"graph": "ER", "nodes": 8, "edges": 12, "latent": 2, "rows": 10}
    problem = Case("case", "case", "simulated", settings).build_problem(None, 3)
    is_ancestor = compute_ancestor_matrix(problem.full_dag)
    pairs = np.argwhere(np.tri(6, k=-1)).tolist()
    expected = [
        "forward" if is_ancestor[a, b] else "reverse" if is_ancestor[b, a] else "neither"
        for a, b in pairs
    ]
    assert len(set(expected)) == 3
    assert get_truths(problem, pairs) == expected


def test_series_has_cycles_and_no_self_lags():
    edges = frozenset({("a", "b"), ("b", "a"), ("b", "c")})
    problem = Problem(TABLE, summary_edges=edges, time="d")
    assert get_truths(problem, [(0, 0), (0, 1), (2, 0), (3, 0)]) == ["both", "reverse", "unknown"]
    row = evaluate_records(problem, [(0, 1, 0, "preferred", 0, 1, 0)])
    assert (row["confident_precision"], row["brier"]) == (1, 0)


def test_tiers_reject_arrows_into_earlier_tiers_and_randomized_columns():
    problem = Problem(TABLE, tiers=np.array([0, 1, 1, np.nan]), randomized=("b",))
    truths = get_truths(problem, [(0, 2), (2, 0), (0, 1), (2, 1), (1, 2), (0, 3)])
    assert truths == ["forward", "reverse", "neither", "not_forward", "not_reverse", "unknown"]
    records = [(2, 1, 0, "compelled", 1, 0, 0), (1, 2, 0, "compelled", 1, 0, 0)]
    row = evaluate_records(problem, records)
    assert (row["confident_precision"], row["confident_count"]) == (0, 1)
    assert not {"brier", "confident_recall"} & set(row)


def test_metrics_match_a_manual_calculation():
    records = [
        (1, 0, 0, "undecided", 0.1, 0.9, 0),
        (2, 1, 0, "compelled", 0.8, 0.2, 0),
        (0, 2, 0, "preferred", 0.6, 0.2, 0.2),
        (0, 3, 0, "known", 1, 0, 0),
    ]
    expected = {
        "confident_precision": 0.5,
        "confident_coverage": 0.5,
        "confident_recall": 0.5,
        "overconfidence": 0.2,
        "brier": (0.02 + 1.28 + 0.24 + 2) / 4,
        "label_brier": (0.5 + 2 + 0 + 2) / 4,
    }
    row = evaluate_records(CHAIN, records)
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    row = evaluate_records(CHAIN, [(*record[:4], *ABSENT) for record in records])
    assert set(expected) & set(row) == {"label_brier"}
    assert evaluate_records(CHAIN, [])["confident_recall"] == 0


@pytest.mark.parametrize(
    "fields", [(1, 0.5, 0.3, 0), (1, 1, np.nan, 0), (1, 1.5, -0.5, 0), (4, 1, 0, 0)]
)
def test_invalid_edge_records_are_rejected(fields):
    with pytest.raises(ValueError, match="edge_records"):
        validate_records(TABLE, [(0, fields[0], 0, "known", *fields[1:])])


def test_outcome_file_retains_edge_records(tmp_path):
    records = [(0, 1, 2, "compelled", 0.5, 0.25, 0.25)]
    write_outcome(tmp_path, Outcome("ok", answer=validate_records(TABLE, records)))
    assert read_outcome(tmp_path).answer.edge_records.tolist() == records


def test_reliability_bins_pool_edges_and_omit_absent_probabilities():
    bins = compute_reliability_bins([(0.9, True), (1, False), (0.89, True), (np.nan, True)])
    expected = [[0.89, 1, 1], [0.95, 0.5, 2]]
    np.testing.assert_allclose(bins[["stated", "observed", "edge_count"]], expected)


def test_report_pools_the_edges_of_all_tables_and_draws_both_diagrams(tmp_path):
    store = ResultStore(tmp_path)
    store.append_record("suites", describe_suite(load_suite("probabilities")))
    answers = {"gp_er1": [(0, 1), (1, 2), (0, 2)], "Pairs": [(1, 0)]}
    for case, pairs in answers.items():
        row = evaluate_records(CHAIN, [(*pair, 0, "compelled", 1, 0, 0) for pair in pairs])
        row |= {"case": case, "seed": 0, "method": "discover-design", "status": "ok", "message": ""}
        store.append_record("results", row | {"case_digest": "a", "method_digest": "b"})
    page = write_report(tmp_path, ["development"]).read_text("utf-8")
    assert page.count("<figcaption>Reliability") == 2
    assert "<td>0.750" in page
    assert "gp_er1" not in page
    assert "edge_records" not in (tmp_path / "results.csv").read_text("utf-8")
