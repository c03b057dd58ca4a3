"""For each task, the inputs that a method receives and the evaluation of its answer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from pfcausal.errors import InputError
from pfcausal_adapters import Mark, Structure
from pfcausal_bench.data.case import Case
from pfcausal_bench.data.edge_truth import build_edge_records, get_true_edges
from pfcausal_bench.data.problem import Problem
from pfcausal_bench.metrics import graph as graph_metrics
from pfcausal_bench.metrics import lagged as lagged_metrics
from pfcausal_bench.metrics.likelihood import compute_gaussian_nll, compute_held_out_nll
from pfcausal_bench.metrics.pag import compute_pag_metrics
from pfcausal_bench.metrics.probabilities import compute_probability_metrics
from pfcausal_bench.store import Row

SIDE_INFORMATION = ("tiers", "interventions", "order", "index", "design")
_TRAINING_FRACTION = 0.8
_Z_90 = 1.645
# Tables per run. Starting a run costs about ten times as much as preprocessing a table.
_DETECTION_BATCH_SIZE = 25


class TaskInstance(NamedTuple):
    """A task on one problem.

    Attributes:
        inputs: The arguments of `Method.run` that precede the seed.
        side_information: The options that each name in `Variant.uses` adds.
        evaluate: Maps the method's answer to its metrics.
    """

    inputs: list[Any]
    side_information: dict[str, dict[str, Any]]
    evaluate: Callable[[Any], Row]


def _sample_missing_mask(case: Case, table: pd.DataFrame, seed: int) -> np.ndarray:
    return np.random.default_rng([seed, 1]).random(table.shape) < case.missing


def _sample_topological_order(graph: np.ndarray, seed: int) -> list[int]:
    """Ties, undirected edges and cycles are resolved at random."""
    _, components = connected_components(graph, connection="strong")
    dag: nx.DiGraph[int] = nx.DiGraph(graph * (components[:, None] != components))
    priority = np.random.default_rng([seed, 3]).permutation(len(graph))
    return list(nx.lexicographical_topological_sort(dag, priority.__getitem__))


def _build_structure_task(case: Case, problem: Problem, seed: int) -> TaskInstance:
    names = problem.table.columns.to_numpy()
    side_information: dict[str, dict[str, Any]] = {}
    if problem.tiers is not None:
        levels = np.unique(problem.tiers[~np.isnan(problem.tiers)])
        tiers = [names[problem.tiers == level].tolist() for level in levels]
        side_information["tiers"] = {"tiers": tiers}
    if problem.interventions:
        side_information["interventions"] = {
            "interventions": problem.interventions,
            "intervention_kind": problem.intervention_kind,
        }
    if problem.time or problem.group:
        index_columns = {"time": problem.time, "group": problem.group}
        side_information["index"] = {key: name for key, name in index_columns.items() if name}
    side_information["design"] = {
        **side_information.get("interventions", {}),
        **side_information.get("index", {}),
    }

    def evaluate_structure(answer: Structure) -> Row:
        graph, order = answer
        row = _evaluate_graph(problem, answer) | _evaluate_lagged_graph(problem, answer)
        if answer.edge_records is not None:
            row["edge_records"] = records = build_edge_records(problem, answer.edge_records)
            row |= compute_probability_metrics(records, get_true_edges(problem))
        if order is None and graph is not None:
            order = _sample_topological_order(graph, seed)
        if order is not None:
            row["order"] = names[order].tolist()
            if problem.tiers is not None:
                row |= graph_metrics.compute_order_tier_metrics(order, problem.tiers)
            if problem.dag is not None and problem.dag.any():
                row["violations"] = graph_metrics.count_order_violations(problem.dag, order)
                row["d_top"] = graph_metrics.compute_order_divergence(problem.dag, order)
        return row

    mask = _sample_missing_mask(case, problem.table, seed) & problem.is_measured
    return TaskInstance([problem.table.mask(mask)], side_information, evaluate_structure)


def _evaluate_graph(problem: Problem, answer: Structure) -> Row:
    if (graph := answer.graph) is None:
        return {}
    names, marks = problem.table.columns.to_numpy(), answer.marks
    measured_graph = graph[np.ix_(problem.is_measured, problem.is_measured)]
    row: Row = {**graph_metrics.compute_size_metrics(measured_graph)}
    row["graph"] = names[np.argwhere(graph)].tolist()
    if marks is not None:
        row["pag"] = [
            [*names[[a, b]].tolist(), *(Mark(m).name.lower() for m in (marks[b, a], marks[a, b]))]
            for a, b in np.argwhere(np.triu(marks))
        ]
    full_dag = problem.dag if problem.full_dag is None else problem.full_dag
    if full_dag is not None and (problem.full_dag is not None or marks is not None):
        row |= compute_pag_metrics(full_dag, answer)
    # With latent variables, no CPDAG on the columns is the correct answer.
    if full_dag is not None and len(full_dag) == len(graph):
        row |= graph_metrics.compute_cpdag_metrics(full_dag, graph)
        row |= graph_metrics.compute_direction_metrics(full_dag, graph)
        row["direction_weight"] = problem.weight * row["arrows_given"]
    if problem.held_out is not None:
        row["held_out_nll"] = compute_held_out_nll(graph, problem.table, problem.held_out)
    return row


def _evaluate_lagged_graph(problem: Problem, answer: Structure) -> Row:
    """In an answer without lags, every edge is contemporaneous."""
    if answer.graph is None:
        return {}
    names, is_measured = problem.table.columns, problem.is_measured
    lagged_graph = answer.graph[:, :, None] if answer.lagged_graph is None else answer.lagged_graph
    row: Row = {} if answer.dependent is None else {"dependent": float(answer.dependent)}
    if lagged_graph[:, :, 1:].any():
        edges = np.argwhere(lagged_graph).tolist()
        row["lagged_graph"] = [[*names[[a, b]].tolist(), lag] for a, b, lag in edges]
    if problem.tiers is not None:
        row |= lagged_metrics.compute_tier_metrics(lagged_graph, problem.tiers)
    weights = lagged_metrics.compute_edge_weights(lagged_graph[np.ix_(is_measured, is_measured)])
    get_index = names[is_measured].get_loc
    triples = [(get_index(a), get_index(b), lag) for a, b, lag in problem.lagged_edges or ()]
    pairs = [(get_index(a), get_index(b)) for a, b in problem.summary_edges or ()]
    row |= lagged_metrics.compute_weighted_f1("lagged", weights, triples)
    return row | lagged_metrics.compute_weighted_f1("summary", weights.max(axis=2), pairs)


def sample_corrupted_order(dag: np.ndarray, divergence: float, seed: int) -> list[int]:
    """Corrupt a topological order by random adjacent transpositions.

    Args:
        dag: The true DAG, of shape (nodes, nodes).
        divergence: The d_TOP at which to stop.
        seed: The random seed.

    Returns:
        The node indices in the corrupted order.
    """
    rng = np.random.default_rng([seed, 4])
    true_order, indices = np.array(_sample_topological_order(dag, seed)), np.arange(len(dag))
    while graph_metrics.compute_order_divergence(dag, true_order[indices].tolist()) < divergence:
        k = rng.choice(np.flatnonzero(np.diff(indices) > 0))
        indices[[k, k + 1]] = indices[[k + 1, k]]
    return true_order[indices].tolist()


def _build_imputation_task(case: Case, problem: Problem, seed: int) -> TaskInstance:
    table = problem.table.select_dtypes("number")
    table = (table - table.mean()) / table.std(ddof=0)
    expected = table.to_numpy()
    mask = _sample_missing_mask(case, table, seed) & ~np.isnan(expected)
    if not mask.any():
        raise InputError(f"Case {case.name!r} masks no numeric value. Set `missing` above 0.")
    order: str | list[str] = "learn"
    if case.divergence is not None and problem.dag is not None:
        order = table.columns[sample_corrupted_order(problem.dag, case.divergence, seed)].tolist()

    def evaluate_imputation(answer: np.ndarray) -> Row:
        imputed, *optional_scales = answer.reshape(-1, *expected.shape)
        errors = (imputed - expected)[mask]
        row: Row = {"rmse": float(np.sqrt(np.mean(errors**2)))}
        for scales in optional_scales:
            row["nll"] = compute_gaussian_nll(errors, scales[mask])
            row["covered"] = float(np.mean(abs(errors) <= _Z_90 * scales[mask]))
        if problem.target is not None:
            row["downstream"] = compute_downstream_error(
                imputed, problem.target, problem.is_classification, seed
            )
        return row

    return TaskInstance([table.mask(mask)], {"order": {"order": order}}, evaluate_imputation)


def compute_downstream_error(
    features: np.ndarray, target: np.ndarray, is_classification: bool, seed: int
) -> float:
    """Train XGBoost on 80% of the rows, and evaluate it on the rest.

    Args:
        features: Shape (rows, columns).
        target: Shape (rows,).
        is_classification: Whether `target` holds class codes.
        seed: The seed of the split.

    Returns:
        The error rate, or for regression the RMSE in standard deviations of `target`.
    """
    from xgboost import XGBClassifier, XGBRegressor

    rows = np.random.default_rng([seed, 5]).permutation(len(target))
    train, test = np.split(rows, [int(_TRAINING_FRACTION * len(rows))])
    if is_classification:
        labels, codes = np.unique(target[train], return_inverse=True)
        classifier = XGBClassifier(n_jobs=1).fit(features[train], codes)
        return float(np.mean(labels[classifier.predict(features[test])] != target[test]))
    predicted = XGBRegressor(n_jobs=1).fit(features[train], target[train]).predict(features[test])
    return float(np.sqrt(np.mean((predicted - target[test]) ** 2)) / target.std())


def _build_prediction_task(case: Case, problem: Problem, seed: int) -> TaskInstance:
    x_train, y_train, test_sets = problem.table, problem.target, problem.test_sets
    if test_sets is None:
        # By default, the target is the last column and the test set is the last rows.
        train_count = int(_TRAINING_FRACTION * len(x_train))
        x, y = x_train.iloc[:, :-1], x_train.iloc[:, -1].to_numpy(float)
        x_train, y_train = x[:train_count], y[:train_count]
        test_sets = {"mse": (x[train_count:], y[train_count:])}
    x_tests, y_tests = zip(*test_sets.values(), strict=True)

    def evaluate_prediction(answer: np.ndarray) -> Row:
        predictions = np.split(answer, np.cumsum([len(y_test) for y_test in y_tests])[:-1])
        return {
            name: float(np.mean((predicted - expected) ** 2))
            for name, predicted, expected in zip(test_sets, predictions, y_tests, strict=True)
        }

    inputs = [x_train, y_train, pd.concat(x_tests, ignore_index=True)]
    return TaskInstance(inputs, {}, evaluate_prediction)


def _build_score_cost_task(case: Case, problem: Problem, seed: int) -> TaskInstance:
    return TaskInstance([problem.table], {}, lambda answer: {"score_cpu_ms": float(answer[0])})


def _build_detection_task(case: Case, problem: Problem, seed: int) -> TaskInstance:
    if case.source == "files":
        raise InputError(f"Case {case.name!r} has the task detection, which needs a simulator.")
    seeds = range(_DETECTION_BATCH_SIZE * seed, _DETECTION_BATCH_SIZE * (seed + 1))
    tables = [case.build_problem(Path(), table_seed).table for table_seed in seeds]
    return TaskInstance(tables, {}, lambda answer: {"dependent": float(answer.mean())})


def _build_independence_task(case: Case, problem: Problem, seed: int) -> TaskInstance:
    if problem.pairs is None:
        raise InputError(f"Case {case.name!r} has no queries. Use an independence-* source.")

    def evaluate_p_values(answer: np.ndarray) -> Row:
        p_values, cpu_seconds = answer
        return {
            "query_count": len(p_values),
            "rejected_05": float(np.mean(p_values < 0.05)),
            "rejected_001": float(np.mean(p_values < 0.001)),
            "query_cpu_ms": 1000 * float(cpu_seconds.mean()),
        }

    return TaskInstance([problem.table, problem.pairs], {}, evaluate_p_values)


class Task(NamedTuple):
    """A kind of benchmark.

    Attributes:
        kind: The `Method.kind` that it accepts.
        build_instance: Maps a case, its problem and the seed to a `TaskInstance`.
        metrics: The metrics that a report shows by default.
    """

    kind: str
    build_instance: Callable[[Case, Problem, int], TaskInstance]
    metrics: tuple[str, ...]


TASKS = {
    "structure": Task(
        "structure", _build_structure_task, ("shd", "sid", "f1", "d_top", "wall_seconds")
    ),
    "imputation": Task("imputer", _build_imputation_task, ("rmse", "rmse_rank", "wall_seconds")),
    "prediction": Task("predictor", _build_prediction_task, ("mse", "mse_shifted", "wall_seconds")),
    "score-cost": Task("predictor", _build_score_cost_task, ("score_cpu_ms",)),
    "detection": Task("predictor", _build_detection_task, ("dependent",)),
    "independence": Task("independence", _build_independence_task, ("rejected_05", "rejected_001")),
}
