"""Label each edge of an answer with the ancestral relation that its problem's reference gives."""

import networkx as nx
import numpy as np

from pfcausal_adapters.structure import PROBABILITY_FIELDS
from pfcausal_bench.data.problem import Problem
from pfcausal_bench.metrics.probabilities import TRUTH_DIRECTIONS
from pfcausal_bench.store import Row

_TRUTH_NAMES = {directions: name for name, directions in TRUTH_DIRECTIONS.items()}


def get_true_edges(problem: Problem) -> list[tuple[str, str]]:
    """Return the `(cause, effect)` pairs of the summary graph or DAG of `problem`, if any."""
    if problem.dag is None:
        return sorted(problem.summary_edges or ())
    names = problem.table.columns
    return [(names[cause], names[effect]) for cause, effect in np.argwhere(problem.dag)]


def build_edge_records(problem: Problem, edge_records: np.ndarray) -> list[Row]:
    """Convert `Structure.edge_records` to JSON records, without self-lags.

    Returns:
        For each edge, its fields with column names and None for NaN; `truth`, a key of
        `TRUTH_DIRECTIONS`; and `reference`, which is "graph", "tiers" or None.
    """
    names, is_measured = problem.table.columns.tolist(), problem.is_measured
    has_graph = problem.dag is not None or problem.summary_edges is not None
    reference = "graph" if has_graph else None if problem.tiers is None else "tiers"
    # `problem.dag` includes the paths through latent variables, so it has the same ancestors.
    graph: nx.DiGraph[str] = nx.DiGraph(get_true_edges(problem))
    graph.add_nodes_from(names)

    def evaluate_arrow(cause: int, effect: int) -> bool | None:
        if not has_graph:
            return _evaluate_arrow_by_tiers(problem, cause, effect)
        if is_measured[cause] and is_measured[effect]:
            return nx.has_path(graph, names[cause], names[effect])
        return None

    return [
        {
            "source": names[source],
            "target": names[target],
            "lag": lag,
            "orientation": orientation,
            **{
                name: None if np.isnan(probability) else probability
                for name, probability in zip(PROBABILITY_FIELDS, probabilities, strict=True)
            },
            "truth": _TRUTH_NAMES[evaluate_arrow(source, target), evaluate_arrow(target, source)],
            "reference": reference,
        }
        for source, target, lag, orientation, *probabilities in edge_records.tolist()
        if source != target
    ]


def _evaluate_arrow_by_tiers(problem: Problem, cause: int, effect: int) -> bool | None:
    if problem.table.columns[effect] in problem.randomized:
        return False
    difference = np.nan if problem.tiers is None else problem.tiers[effect] - problem.tiers[cause]
    return None if np.isnan(difference) or difference == 0 else bool(difference > 0)
