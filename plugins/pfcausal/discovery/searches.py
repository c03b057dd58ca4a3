"""The steps that search for a graph: GES, and the order search."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pfcausal.discovery.closed_form import sample_orders, search_closed_form
from pfcausal.discovery.config import Heuristic, Search
from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.discovery.linear_model import (
    has_clear_lead,
    is_linear_model_adequate,
    reselect_parents,
    search_linear_model,
)
from pfcausal.discovery.proxies import swap_parents
from pfcausal.discovery.workload import estimate_search_work
from pfcausal.graph.constraints import Constraints
from pfcausal.graph.pdag import PDAG, reverse_edges
from pfcausal.models.ordering import sort_nodes
from pfcausal.search.candidate_parents import CandidateSelector
from pfcausal.search.ges import search_equivalence_classes
from pfcausal.search.order_search import (
    Ordering,
    OrderSearchOptions,
    select_best_ordering,
    select_parents_for_order,
)

_MAX_SCORE_DROP = 30.0


def run_ges(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Run GES on the cross-validated score, as in the PF-GES paper."""
    context.progress.start_phase("GES", estimate_search_work(context))
    interventions, names = context.dataset.interventions, context.dataset.names
    search = search_equivalence_classes(
        fit.constraints,
        context.config.search is Search.GES_FIRST,
        interventions.find_separated_pairs(names) if interventions else frozenset(),
        context.incumbent.update,
    )
    dag = context.cross_validated_score.run_search(search)
    context.incumbent.update(dag)
    return replace(fit, order=fit.constraints.project_order(fit.order, dag), dag=dag)


def run_order_search(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Find the best order that insertion moves reach from a start, on increasing row counts."""
    context.progress.start_phase("order", estimate_search_work(context))
    config, start, linear = context.config, _find_start(fit, context), None
    if config.uses(Heuristic.LINEAR_START) and is_linear_model_adequate(context, start):
        linear = search_linear_model(context, fit.constraints)
        start = context.search_scores[0].run_search(select_best_ordering([start, linear]))
    edges = frozenset(start.dag.get_directed_edges())
    constraints = fit.constraints.replace_candidates(edges | reverse_edges(edges))
    best = _refine_order(context, constraints, start)
    if linear and config.uses(Heuristic.LINEAR_PREFERENCE):
        score = context.search_scores[-1]
        reselected = reselect_parents(score, constraints, linear)
        if not has_clear_lead(context, score, best, reselected):
            best, fit = reselected, replace(fit, linear_dag=linear.dag)
    # A derived column has no edges that would keep it after its sources.
    order = tuple(sorted(best.order, key=context.dataset.derived_nodes.__contains__))
    return replace(fit, order=constraints.project_order(order, best.dag), dag=best.dag)


def _find_start(fit: StructureFit, context: SearchContext) -> Ordering:
    """Return the additive model's graph, which is also the first answer under a deadline."""
    order: Sequence[int] = fit.order
    constraints = fit.constraints
    if is_free := context.config.search is Search.ORDER:
        (order,) = sample_orders(context, 1)
    if context.config.uses(Heuristic.ADDITIVE_START):
        bic, update = context.additive_bic, context.incumbent.update
        starts = [search_closed_form(bic, constraints, [order], update)]
        if (
            is_free
            and context.config.uses(Heuristic.NETWORK_START)
            and (scores := context.order_scores) is not None
        ):
            orders = [sort_nodes(context.dataset, scores)]
            starts.insert(
                0, search_closed_form(bic, constraints, orders, lambda _: update(starts[0].dag))
            )
        return context.search_scores[0].run_search(select_best_ordering(starts))
    order = fit.constraints.project_order(order)
    selection = select_parents_for_order(fit.constraints, order, PDAG.create_empty(len(order)))
    return context.search_scores[0].run_search(selection)


def _refine_order(context: SearchContext, constraints: Constraints, best: Ordering) -> Ordering:
    uses = context.config.uses
    options = OrderSearchOptions(
        max_score_drop=_MAX_SCORE_DROP if uses(Heuristic.EARLY_STOPPING) else math.inf,
        bounds_reversals=uses(Heuristic.REVERSAL_BOUND),
        on_graph=context.incumbent.update,
        estimate_deltas=context.additive_bic.compute_deltas
        if uses(Heuristic.RANKED_PARENTS)
        else None,
    )
    for score in context.search_scores:
        tests = context.get_parent_tests(score.dataset.row_count)
        selector = CandidateSelector(tests.rate_parents, score.rate_changes)
        best = score.run_search(selector.search_orders(constraints, best, options))
        if uses(Heuristic.PARENT_SWAP) and (
            (dag := swap_parents(score, constraints, best.dag)) != best.dag
        ):
            best = Ordering(constraints.project_order(best.order, dag), dag.parents)
            best = score.run_search(selector.search_orders(constraints, best, options))
        options = replace(options, preview_deltas=score.compute_deltas)
    return best
