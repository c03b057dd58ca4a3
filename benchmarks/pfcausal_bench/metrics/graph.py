"""Metrics of graphs and causal orders.

A graph is an adjacency matrix of shape (nodes, nodes), in which `[i, j] != 0` is i → j and an
undirected edge is set in both directions. docs/benchmarks.md defines each metric.
"""

from collections.abc import Sequence

import numpy as np

from pfcausal.errors import InputError
from pfcausal.graph.pdag import PDAG

Metrics = dict[str, float]


def compute_cpdag(graph: np.ndarray) -> np.ndarray | None:
    """Return the boolean CPDAG of `graph`, or None if it has no consistent DAG extension."""
    try:
        return PDAG.from_matrix(graph).to_cpdag().to_matrix() != 0
    except InputError:
        return None


def _compute_true_cpdag(true_dag: np.ndarray) -> np.ndarray:
    cpdag = compute_cpdag(true_dag)
    if cpdag is None:
        raise InputError("The reference graph has a cycle.")
    return cpdag


def count_node_pairs(mask: np.ndarray) -> int:
    """Count the unordered node pairs for which the boolean `mask` is set in either direction."""
    return int(np.triu(mask | mask.T, 1).sum())


def get_directed_edges(graph: np.ndarray) -> np.ndarray:
    """Return the boolean adjacency matrix of the directed edges of `graph`."""
    return (graph != 0) & (graph.T == 0)


def compute_cpdag_shd(true_dag: np.ndarray, estimated_cpdag: np.ndarray) -> int:
    """Count the node pairs whose edge in `estimated_cpdag` differs from `true_dag`'s CPDAG."""
    return count_node_pairs(_compute_true_cpdag(true_dag) != (estimated_cpdag != 0))


def compute_sid(truth: np.ndarray, estimate: np.ndarray) -> int:
    """Return the structural intervention distance (Peters and Bühlmann, 2015).

    Args:
        truth, estimate: Two DAGs, or two CPDAGs. For CPDAGs, this is gadjid's parent adjustment
            identification distance (Henckel, Würtzen and Weichwald, 2024).
    """
    import gadjid

    encoded = [
        (2 * (graph != 0) - get_directed_edges(graph)).astype(np.int8)
        for graph in (truth, estimate)
    ]
    return int(gadjid.parent_aid(*encoded, edge_direction="from row to column")[1])


def compute_cpdag_metrics(true_dag: np.ndarray, graph: np.ndarray) -> Metrics:
    """Compare two Markov equivalence classes.

    Args:
        true_dag: The reference DAG.
        graph: The estimate. It is converted to its CPDAG if it has a consistent DAG extension.

    Returns:
        `shd`; `sid` if that extension exists; and, if `true_dag` has edges, `precision`, `recall`,
        `f1`, `skeleton_recall` and `skeleton_f1`.
    """
    truth, cpdag = _compute_true_cpdag(true_dag), compute_cpdag(graph)
    estimate = graph != 0 if cpdag is None else cpdag
    true_edge_count, edge_count = count_node_pairs(truth), count_node_pairs(estimate)
    match_count = count_node_pairs(truth & (truth == estimate) & (truth == estimate).T)
    adjacency_count = count_node_pairs((truth | truth.T) & estimate)
    metrics: Metrics = {"shd": compute_cpdag_shd(true_dag, estimate)}
    if cpdag is not None:
        metrics["sid"] = compute_sid(truth, cpdag)
    if true_edge_count:
        metrics |= {
            "precision": match_count / (edge_count or 1),
            "recall": match_count / true_edge_count,
            "f1": 2 * match_count / (edge_count + true_edge_count),
            "skeleton_recall": adjacency_count / true_edge_count,
            "skeleton_f1": 2 * adjacency_count / (edge_count + true_edge_count),
        }
    return metrics


def compute_direction_metrics(true_dag: np.ndarray, graph: np.ndarray) -> Metrics:
    """Compare the edge directions of `graph`, without conversion to a CPDAG, with `true_dag`.

    Returns:
        `dag_shd`, `reversible` and the `arrows_*` counts; and, where they are defined,
        `direction_accuracy`, `reversible_right`, `reversible_wrong` and `dag_sid`.
    """
    truth, directed, cpdag = true_dag != 0, get_directed_edges(graph), _compute_true_cpdag(true_dag)
    right, wrong = int((directed & truth).sum()), int((directed & truth.T).sum())
    reversible = truth & cpdag.T
    metrics: Metrics = {
        "dag_shd": count_node_pairs(truth != (graph != 0)),
        "arrows_right": right,
        "arrows_wrong": wrong,
        "arrows_given": right + wrong,
        "reversible": int(reversible.sum()),
    }
    if right + wrong:
        metrics["direction_accuracy"] = right / (right + wrong)
    if reversible.any():
        metrics["reversible_right"] = float(directed[reversible].mean())
        metrics["reversible_wrong"] = float(directed.T[reversible].mean())
    if is_dag(graph):
        metrics["dag_sid"] = compute_sid(truth, graph)
    return metrics


def compute_size_metrics(graph: np.ndarray) -> Metrics:
    """Return `edges` and `no_edge`, the metrics of `graph` that need no reference."""
    return {"edges": count_node_pairs(graph != 0), "no_edge": float(not graph.any())}


def is_dag(graph: np.ndarray) -> bool:
    """Return whether `graph` is fully directed and acyclic."""
    return (
        bool((get_directed_edges(graph) == (graph != 0)).all()) and compute_cpdag(graph) is not None
    )


def count_tier_violations(graph: np.ndarray, tiers: np.ndarray) -> int:
    """Count the directed edges of `graph` that point into an earlier tier.

    Args:
        graph: The estimate.
        tiers: The tier of each node, or NaN; of shape (nodes,).
    """
    return int((get_directed_edges(graph) & (tiers[:, None] > tiers)).sum())


def compute_order_tier_metrics(order: Sequence[int], tiers: np.ndarray) -> Metrics:
    """Compare `order` with `tiers`, of shape (nodes,), in which NaN is no tier.

    Returns:
        `tier_pair_count`, the node pairs in different tiers, and `pairs_against_tiers`, the
        fraction of them that `order` reverses; or nothing if there is no such pair.
    """
    is_earlier = tiers[:, None] < tiers
    if not is_earlier.any():
        return {}
    return {
        "pairs_against_tiers": compute_order_divergence(is_earlier, order),
        "tier_pair_count": int(is_earlier.sum()),
    }


def count_order_violations(true_dag: np.ndarray, order: Sequence[int]) -> int:
    """Count the edges of `true_dag` whose target precedes their source in `order`."""
    ranks = np.argsort(order)
    sources, targets = np.nonzero(true_dag)
    return int((ranks[sources] > ranks[targets]).sum())


def compute_order_divergence(true_dag: np.ndarray, order: Sequence[int]) -> float:
    """Return d_TOP, the fraction of `true_dag`'s edges that `order` violates. Chance is 0.5."""
    return count_order_violations(true_dag, order) / int(np.count_nonzero(true_dag))
