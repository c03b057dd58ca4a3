"""The step that decides the edges along an order."""

from collections.abc import Sequence
from dataclasses import replace

from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.discovery.workload import estimate_pruning_work
from pfcausal.graph.constraints import Constraints
from pfcausal.graph.pdag import PDAG, DirectedEdge
from pfcausal.scoring.local_score import LocalScore
from pfcausal.search.candidate_parents import shortlist_edges
from pfcausal.search.order_search import select_parents_for_order


def prune_edges(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Select each node's parents among its predecessors; the cross-validated score decides."""
    context.progress.start_phase("pruning", estimate_pruning_work(context))
    score, constraints = context.search_scores[-1], fit.constraints
    dag = select_parents_by_shortlist(context, score, constraints, fit.order, fit.dag)
    context.incumbent.update(dag)
    # The search score is a few nats too optimistic, so each parent must pass on the folds too.
    # It can also miss a series' own past, by interpolating between its neighbors in time.
    constraints = constraints.replace_candidates(context.dataset.autoregressive_edges)
    selection = select_parents_for_order(constraints, fit.order, dag)
    dag = context.cross_validated_score.run_search(selection).dag
    context.incumbent.update(dag)
    return replace(fit, dag=dag)


def select_parents_by_shortlist(
    context: SearchContext,
    score: LocalScore,
    constraints: Constraints,
    order: Sequence[int],
    dag: PDAG,
) -> PDAG:
    """Select each node's parents among its best-rated predecessors, until those stay the same."""
    rate_parents = context.get_parent_tests(score.dataset.row_count).rate_parents
    ranks, proposed = {node: rank for rank, node in enumerate(order)}, frozenset[DirectedEdge]()
    predecessors = [
        allowed.intersection(order[: ranks[node]])
        for node, allowed in enumerate(constraints.allowed_parents)
    ]
    while True:
        sources = [a - b for a, b in zip(predecessors, dag.parents, strict=True)]
        edges = frozenset(shortlist_edges(dag, sources, rate_parents))
        if proposed and edges <= proposed:
            return dag
        proposed |= {*edges, *dag.get_directed_edges()}
        selection = select_parents_for_order(constraints.replace_candidates(edges), order, dag)
        dag = score.run_search(selection).dag
        if not proposed:
            return dag


def require_alternatives(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Require the best edge of each set of alternatives: the lags of one required edge."""
    dag, required, ranks = fit.dag, set(), {node: rank for rank, node in enumerate(fit.order)}
    for alternatives in fit.constraints.alternatives:
        edges = sorted((a, b) for a, b in alternatives if ranks[a] < ranks[b])
        edges = [edge for edge in edges if edge[0] in dag.parents[edge[1]]] or edges
        deltas = context.search_scores[-1].compute_deltas(
            [dag.get_edge_addition(*e) for e in edges]
        )
        required.add(edges[deltas.index(max(deltas))])
    constraints = replace(fit.constraints, required=fit.constraints.required | required)
    fit = replace(fit, constraints=constraints)
    return fit if constraints.is_satisfied_by(dag) else prune_edges(fit, context)
