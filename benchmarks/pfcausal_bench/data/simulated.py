"""The simulated sources. Each function's keyword arguments are the settings of a case."""

from collections.abc import Callable
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd

from pfcausal_bench import generators
from pfcausal_bench.data import dependent_rows, independence, small_tables
from pfcausal_bench.data.chain import simulate_chain
from pfcausal_bench.data.problem import Problem


def _label_columns(values: np.ndarray | pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(values).rename(columns=lambda index: f"X{index + 1}")


def _build_problem(values: np.ndarray, dag: np.ndarray) -> Problem:
    """Three tiers, by depth in `dag`, simulate background knowledge."""
    depth = np.zeros(len(dag))
    graph: nx.DiGraph[int] = nx.DiGraph(dag)
    for level, generation in enumerate(nx.topological_generations(graph)):
        depth[generation] = level
    return Problem(_label_columns(values), dag, 3 * depth // (depth.max() + 1))


def _remove_confounders(problem: Problem, latent_count: int, seed: int) -> Problem:
    """Remove `latent_count` random columns that have two or more children, or all if fewer do."""
    assert problem.dag is not None
    assert problem.tiers is not None
    confounders = np.flatnonzero(problem.dag.sum(1) >= 2)
    latent = np.random.default_rng([seed, 6]).permutation(confounders)[:latent_count]
    observed = np.setdiff1d(np.arange(len(problem.dag)), latent)
    projection = problem.dag.copy()
    for node in latent:
        projection |= np.outer(projection[:, node], projection[node])
    order = np.concatenate([observed, latent])
    return Problem(
        problem.table.iloc[:, observed],
        projection[np.ix_(observed, observed)],
        problem.tiers[observed],
        full_dag=problem.dag[np.ix_(order, order)],
    )


def _build_simulated(
    seed: int,
    graph: str,
    nodes: int,
    edges: int,
    mechanism: str = "additive",
    rows: int = 1000,
    # Defaults other than None are part of `Case.compute_digest`, which stored rows record.
    latent: int | None = None,
) -> Problem:
    problem = _build_problem(*generators.simulate(seed, graph, nodes, edges, mechanism, rows))
    return problem if latent is None else _remove_confounders(problem, latent, seed)


def _build_gp(
    seed: int, nodes: int, noise: str = "additive", additive: bool = False, rows: int = 1024
) -> Problem:
    return _build_problem(*generators.simulate_gp(seed, nodes, noise, rows, additive=additive))


def _build_authors_gp(seed: int, nodes: int, noise: str = "additive", rows: int = 1024) -> Problem:
    """The settings of the TabOrder authors' released simulator, which differ from their paper's."""
    return _build_problem(
        *generators.simulate_gp(seed, nodes, noise, rows, noise_range=(0.1, 0.5), max_children=4)
    )


def _build_post_nonlinear(seed: int, nodes: int, edges: int, rows: int = 1000) -> Problem:
    return _build_problem(*generators.simulate_post_nonlinear(seed, nodes, edges, rows))


def _build_sergio(
    seed: int, nodes: int, edges: int, rows: int = 1000, cell_types: int = 10
) -> Problem:
    return _build_problem(*generators.simulate_sergio(seed, nodes, edges, rows, cell_types))


def _build_discrete(seed: int, nodes: int, edges: int, rows: int = 3000) -> Problem:
    problem = _build_problem(*generators.simulate_discrete(seed, nodes, edges, rows))
    return replace(problem, table=problem.table.astype("category"))


def _build_experiments(seed: int, nodes: int, edges: int, rows: int = 1000) -> Problem:
    values, dag, intervention_mask = generators.simulate_experiments(seed, nodes, edges, rows)
    problem = _build_problem(values, dag)
    names = problem.table.columns.to_numpy()
    return replace(problem, interventions=[";".join(names[row]) for row in intervention_mask])


def _build_independent(seed: int, kind: str, rows: int, copies: int = 1) -> Problem:
    table = _label_columns(small_tables.simulate_independent(seed, kind, rows, copies))
    return Problem(table, np.zeros((table.shape[1],) * 2, dtype=int))


def _build_weak_link(seed: int, kind: str, rows: int = 1000) -> Problem:
    table = _label_columns(small_tables.simulate_weak_link(seed, kind, rows))
    dag = np.zeros((table.shape[1],) * 2, dtype=int)
    dag[0, 1] = 1
    return Problem(table, dag)


def _build_categorical_outcome(seed: int, kind: str, levels: int = 5, rows: int = 1000) -> Problem:
    return _build_collider(
        seed, small_tables.simulate_categorical_outcome(seed, kind, levels, rows)
    )


def _build_weak_parent(
    seed: int, slope: float = 0.08, first_slope: float = 3, rows: int = 10_000
) -> Problem:
    a, b, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return _build_collider(seed, pd.DataFrame({0: a, 1: b, 2: first_slope * a + slope * b + noise}))


def _build_collider(seed: int, causes_and_effect: pd.DataFrame) -> Problem:
    table = _label_columns(causes_and_effect)
    dag = np.zeros((3, 3), dtype=int)
    dag[:2, 2] = 1
    order = np.random.default_rng([seed, 2]).permutation(3)
    return Problem(table.iloc[:, order], dag[np.ix_(order, order)])


def _build_chain(seed: int, mechanism: str = "gp", hard: bool = False, rows: int = 5000) -> Problem:
    (table, target), observational, interventional = (
        (pd.DataFrame(values[:, ::2], columns=["X", "Z"]), values[:, 1])
        for values in simulate_chain(seed, rows, mechanism=mechanism, hard=hard)
    )
    test_sets = {"mse": observational, "mse_shifted": interventional}
    return Problem(table, target=target, test_sets=test_sets)


SIMULATORS: dict[str, Callable[..., Problem]] = {
    "simulated": _build_simulated,
    "gp": _build_gp,
    "gp-authors": _build_authors_gp,
    "post-nonlinear": _build_post_nonlinear,
    "sergio": _build_sergio,
    "discrete": _build_discrete,
    "experiments": _build_experiments,
    "independent": _build_independent,
    "weak-link": _build_weak_link,
    "categorical-outcome": _build_categorical_outcome,
    "weak-parent": _build_weak_parent,
    "chain": _build_chain,
    "independence-null": independence.simulate_null,
    "independence-alternative": independence.simulate_alternative,
    "autoregression": dependent_rows.simulate_autoregression,
    "panel": dependent_rows.simulate_panel,
    "independent-series": dependent_rows.simulate_independent_series,
    "independent-groups": dependent_rows.simulate_independent_groups,
    "grouped-graph": dependent_rows.simulate_grouped_graph,
    "independent-rows": dependent_rows.simulate_independent_rows,
}
