"""Order searches on a closed-form score, which are cheap enough to restart from random orders."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from pfcausal.discovery.context import SearchContext
from pfcausal.graph.constraints import Constraints
from pfcausal.graph.pdag import PDAG
from pfcausal.scoring.basis_bic import BasisBIC
from pfcausal.search.candidate_parents import CandidateSelector
from pfcausal.search.order_search import Ordering, OrderSearchOptions, select_best_ordering
from pfcausal.search.scheduler import run_search


def search_closed_form(
    score: BasisBIC,
    constraints: Constraints,
    orders: Iterable[Sequence[int]],
    on_graph: Callable[[PDAG], None],
) -> Ordering:
    """Return the best of the order searches on `score` that start from each of `orders`."""
    selector = CandidateSelector(score.rate_parents, score.compute_deltas)
    constraints = selector.expand_candidates(constraints, PDAG.create_empty(constraints.node_count))
    options, results = OrderSearchOptions(on_graph=on_graph), []
    for order in map(constraints.project_order, orders):
        start = Ordering(order, constraints.build_minimal_dag(order).parents)
        search = selector.search_orders(constraints, start, options)
        results.append(run_search(score.compute_deltas, search, lambda _: True))
    return run_search(score.compute_deltas, select_best_ordering(results))


def sample_orders(context: SearchContext, count: int) -> list[list[int]]:
    """Return `count` random orders, which the seed and the active nodes alone determine."""
    dataset, rng = context.dataset, np.random.default_rng(context.config.score.seed)
    active_count = len(dataset.columns)
    return [
        [*rng.permutation(active_count).tolist(), *dataset.excluded_nodes] for _ in range(count)
    ]
