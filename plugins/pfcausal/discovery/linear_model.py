"""A linear Gaussian model as a competitor of the network.

With linear Gaussian mechanisms no direction is easier to model than another, so the network's
search ends in a local optimum or follows its own error. The BIC is exact there, and cheap enough
for restarts. Its order is used if it fits the data, unless the network finds a clearly better one.
"""

import math

import numpy as np

from pfcausal.discovery.closed_form import sample_orders, search_closed_form
from pfcausal.discovery.context import SearchContext
from pfcausal.graph.constraints import Constraints
from pfcausal.graph.pdag import PDAG, find_parent_changes
from pfcausal.scoring.basis_bic import BasisBIC
from pfcausal.scoring.local_score import LocalScore
from pfcausal.search.order_search import (
    Ordering,
    select_parents_for_order,
)

# The number of linear searches is the first divided by the node count, up to the second.
_SEARCH_BUDGET, _MAX_SEARCH_COUNT = 320, 8
# The score by which an order must beat the linear one, in standard errors.
_MIN_CLEAR_LEAD = 2.0


def search_linear_model(context: SearchContext, constraints: Constraints) -> Ordering:
    """Return the BIC's optimum from random restarts."""
    count = min(max(1, _SEARCH_BUDGET // len(context.dataset.columns)), _MAX_SEARCH_COUNT)
    orders = sample_orders(context, count)
    return search_closed_form(
        context.linear_bic, constraints, orders, lambda _: context.progress.add_work(0)
    )


def reselect_parents(score: LocalScore, constraints: Constraints, ordering: Ordering) -> Ordering:
    """Return the order of `ordering`, with the parents that `score` selects."""
    return score.run_search(select_parents_for_order(constraints, ordering.order, ordering.dag))


def is_linear_model_adequate(context: SearchContext, ordering: Ordering) -> bool:
    """Return whether `ordering` has edges, and the network fits none far better than a line."""
    score = context.search_scores[0]
    changes = find_parent_changes(PDAG.create_empty(len(ordering.order)).parents, ordering.parents)
    if not changes:
        return False
    has_all_rows = score.dataset is context.dataset
    bic = context.linear_bic if has_all_rows else BasisBIC(score.dataset, additive=False)
    leads = np.subtract(score.likelihoods.compute_ratios(changes), bic.compute_ratios(changes))
    error = context.models.bundle.calibration.compute_score_error(score.dataset.row_count)
    return bool(leads.max(initial=0) <= _MIN_CLEAR_LEAD * error)


def has_clear_lead(
    context: SearchContext, score: LocalScore, leader: Ordering, other: Ordering
) -> bool:
    """Return whether `leader` scores higher than `other` by more than the model's error."""
    changes = find_parent_changes(other.parents, leader.parents)
    error = context.models.bundle.calibration.compute_score_error(score.dataset.row_count)
    return sum(score.compute_deltas(changes)) > _MIN_CLEAR_LEAD * error * math.sqrt(len(changes))
