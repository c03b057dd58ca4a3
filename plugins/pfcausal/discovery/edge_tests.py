"""The step in which the independence test decides the edges that the score cannot resolve.

The score's error grows with the row count. Its threshold therefore hides weak parents at any
sample size, and the error can pay for a false edge. The test has neither fault. The step applies
the Insert and Delete operators of GES with the test in place of the score. An operator may need
to reverse other edges first, and the likelihood model vetoes reversals that exceed its error.
"""

import math
from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
from scipy.special import chdtrc, ndtri

from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.discovery.config import Heuristic, Search
from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.graph.pdag import (
    NO_NODES,
    PDAG,
    DirectedEdge,
    Nodes,
    NoExtensionError,
    ParentSetChange,
    find_parent_changes,
    reverse_edges,
)
from pfcausal.independence.fdr import compute_fdr_level
from pfcausal.independence.gcm import IndependenceResult
from pfcausal.search.candidate_parents import shortlist_edges
from pfcausal.search.operators import generate_deletions, generate_insertions

# An edge is tested only if its Rao statistic exceeds this. A significant one nearly always does.
_MIN_SCREENING_STATISTIC = 2.5
# Among many pairs, it must also come this close to the z-score that a first discovery needs.
_SCREENING_MARGIN = 1.0
_MAX_ROUNDS = 3
_MAX_CONFIRMING_P_VALUE = 0.05
# The most likelihood that the reversals before a deletion may lose, in standard errors.
_MAX_DELETION_LOSS = 3.0
_MIN_DELETION_P_VALUE = 0.01


def decide_edges_by_test(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Remove redundant edges, and add those that are significant at the false discovery rate."""
    context.progress.start_phase("testing")
    if context.config.search is Search.NONE:
        forbidden = fit.constraints.forbidden | reverse_edges(combinations(fit.order, 2))
        fit = replace(fit, constraints=replace(fit.constraints, forbidden=forbidden))
    # Trends, unit roots and group means all invalidate the linear model's chi-square test.
    if (
        fit.linear_dag
        and context.config.uses(Heuristic.LINEAR_EDGES)
        and not context.dataset.adjustment.covariates
    ):
        fit = _admit_linear_edges(fit, context, fit.linear_dag)
    fit = _remove_redundant_edges(fit, context)
    weak_edges: list[DirectedEdge] = []
    for _ in range(_MAX_ROUNDS if context.config.uses(Heuristic.WEAK_EDGES) else 0):
        admitted_count = sum(fit.dag.is_adjacent(*pair) for pair in weak_edges)
        significant, alpha = _find_significant_edges(fit, context, admitted_count)
        pairs = list(dict.fromkeys((min(edge), max(edge)) for edge in significant))
        if context.config.uses(Heuristic.WEAK_CLIQUES):
            fit = replace(
                fit, confounded_pairs=_find_confounded_pairs([*fit.confounded_pairs, *pairs])
            )
        decided = {*weak_edges, *fit.confounded_pairs}
        if not (new_edges := [pair for pair in pairs if pair not in decided]):
            break
        weak_edges += new_edges
        for pair in new_edges:
            fit = _insert_edge(fit, context, pair, alpha)
            context.incumbent.update(fit.dag)
        fit = _remove_redundant_edges(fit, context)
    return _remove_refuted_edges(fit, context) if context.dataset.lagged_nodes else fit


def _find_confounded_pairs(pairs: list[DirectedEdge]) -> tuple[DirectedEdge, ...]:
    """Return those of the weakly dependent `pairs` that are connected to a triangle of them.

    One weak latent confounder makes all of its children dependent. Weak causes rarely do.
    """
    graph: nx.Graph[int] = nx.Graph(pairs)
    corners = {a for a, b in pairs if set(graph[a]) & set(graph[b])}
    nodes = {node for each in nx.connected_components(graph) if each & corners for node in each}
    return tuple(pair for pair in dict.fromkeys(pairs) if pair[0] in nodes)


def diagnose_confounded_pairs(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Report the pairs that are dependent and got no edge."""
    pairs = [pair for pair in fit.confounded_pairs if max(pair) < context.dataset.variable_count]
    if not pairs:
        return fit
    labels = tuple(context.dataset.names[node] for node in pairs[0])
    finding = Diagnostic(DiagnosticCode.LATENT_CONFOUNDING, labels, {"pair_count": len(pairs)})
    return replace(fit, diagnostics=(*fit.diagnostics, finding))


def _remove_refuted_edges(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Remove the edges of a series that lower the likelihood of its held-out blocks.

    The test assumes one mechanism throughout. A dependence that holds in some blocks only passes
    it, and fails this check.
    """
    dag, required = fit.dag, fit.constraints.required_parents
    while edges := [(a, b) for a, b in dag.get_directed_edges() if a not in required[b]]:
        changes = [dag.get_edge_addition(*edge) for edge in edges]
        ratios = context.compute_evidence(changes)
        # One for each target, since its other ratios then change.
        ranked = sorted(zip(ratios, edges, strict=True), reverse=True)
        if not (worst := {edge[1]: edge for ratio, edge in ranked if ratio < 0}):
            break
        dag = dag.replace_edges([], worst.values())
    return replace(fit, dag=dag)


def _admit_linear_edges(
    fit: StructureFit, context: SearchContext, linear_dag: PDAG
) -> StructureFit:
    """Add the linear model's weak edges, for which its own likelihood ratio is the sharper test.

    A nonlinear mechanism can give that test a false positive, so the general one must agree.
    """
    dag, node_count = fit.dag, len(context.dataset.columns)
    edges = [edge for edge in linear_dag.get_directed_edges() if not dag.is_adjacent(*edge)]
    changes = [linear_dag.get_edge_addition(*edge) for edge in edges]
    p_values = chdtrc(1, 2 * np.array(context.linear_bic.compute_ratios(changes)).clip(0))
    pair_count = math.comb(node_count, 2) - len(dag.get_directed_edges())
    alpha = compute_fdr_level(p_values.tolist(), pair_count, context.config.fdr)
    significant = [edge for edge, p_value in zip(edges, p_values, strict=True) if p_value <= alpha]
    queries = [(a, b, (dag.parents[b] | linear_dag.parents[b]) - {a}) for a, b in significant]
    for edge, p_value in zip(
        significant, context.independence.compute_p_values(queries), strict=True
    ):
        extended = dag.replace_edges([edge])
        is_forward = fit.order.index(edge[0]) < fit.order.index(edge[1])
        if (
            p_value <= _MAX_CONFIRMING_P_VALUE
            and is_forward
            and fit.constraints.is_satisfied_by(extended)
        ):
            dag = extended
    return replace(fit, dag=dag)


def _find_significant_edges(
    fit: StructureFit, context: SearchContext, admitted_count: int
) -> tuple[list[DirectedEdge], float]:
    """Return the absent edges that pass the Benjamini-Hochberg procedure, and its level.

    The most significant comes first. `admitted_count` is the number of earlier discoveries.
    """
    dag, sources = fit.dag, _list_possible_parents(fit, context)
    tests, hypothesis_count = (
        context.get_parent_tests(context.independence.dataset.row_count),
        sum(map(len, sources)),
    )
    candidates = shortlist_edges(dag, sources, tests.rate_parents)
    required_z_score = -ndtri(context.config.fdr / max(1, hypothesis_count))
    min_statistic = max(_MIN_SCREENING_STATISTIC, required_z_score - _SCREENING_MARGIN)
    queries = [(tests.likelihoods.normalize_key((b, dag.parents[b])), a) for a, b in candidates]
    statistics = zip(candidates, tests.compute_statistics(queries), strict=True)
    edges = [edge for edge, statistic in statistics if statistic > min_statistic]
    p_values = context.independence.compute_p_values([(a, b, dag.parents[b]) for a, b in edges])
    alpha = compute_fdr_level(p_values, hypothesis_count, context.config.fdr, admitted_count)
    return [edge for p, edge in sorted(zip(p_values, edges, strict=True)) if p <= alpha], alpha


def _list_possible_parents(fit: StructureFit, context: SearchContext) -> list[Nodes]:
    """Return the parents that each node can gain singly. Under `fit.dag`, each is a true null."""
    dag, constraints, active = fit.dag, fit.constraints, context.dataset.active_nodes
    graph: nx.DiGraph[int] = nx.DiGraph([*dag.get_directed_edges(), *constraints.ordered_pairs])
    graph.add_nodes_from(fit.order)
    return [
        (constraints.allowed_parents[node] & active) - parents - nx.descendants(graph, node)
        if node in active and len(parents) < constraints.parent_limit
        else NO_NODES
        for node, parents in enumerate(dag.parents)
    ]


def _insert_edge(
    fit: StructureFit, context: SearchContext, pair: DirectedEdge, alpha: float
) -> StructureFit:
    """Apply the best significant Insert operator between the nodes of `pair`, if there is one."""
    constraints = fit.constraints
    cpdag = fit.dag.to_cpdag(constraints.find_fixed_edges(fit.dag))
    candidates = [NO_NODES] * len(cpdag)
    for source, target in (pair, pair[::-1]):
        candidates[target] = constraints.allowed_parents[target] & {source}
    operators = generate_insertions(cpdag, candidates, constraints.parent_limit)
    changes = [operator.changes[0] for operator in operators]
    queries = [(min(new - old), node, old) for node, old, new in changes]
    p_values = context.independence.compute_p_values(queries)
    best, best_chi_square = fit, 0.0
    for p_value, change in sorted(zip(p_values, changes, strict=True), key=lambda item: item[0]):
        chi_square = IndependenceResult.from_p_value(p_value).statistic ** 2
        if p_value > alpha or chi_square <= best_chi_square:
            break
        result, loss = _apply_change(fit, context, cpdag, change)
        if chi_square - loss**2 > best_chi_square:
            best, best_chi_square = result, chi_square - loss**2
    return best


def _remove_redundant_edges(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Remove each edge that neither the score nor the test supports in some equivalent DAG."""
    if not context.config.uses(Heuristic.REDUNDANT_EDGES):
        return fit
    cpdag = fit.dag.to_cpdag(fit.constraints.find_fixed_edges(fit.dag))
    changes = [operator.changes[0] for operator in generate_deletions(cpdag)]
    # The families of the DAG itself have been decided already.
    changes = [(node, old, new) for node, old, new in changes if old != fit.dag.parents[node]]
    deltas = context.search_scores[-1].compute_deltas(changes)
    for delta, change in sorted(zip(deltas, changes, strict=True), key=lambda item: -item[0]):
        node, old, new = change
        if delta <= 0:
            break
        if (
            context.independence.compute_p_values([(min(old - new), node, new)])[0]
            > _MIN_DELETION_P_VALUE
        ):
            result, loss = _apply_change(fit, context, cpdag, change)
            if loss < _MAX_DELETION_LOSS:
                context.incumbent.update(result.dag)
                return _remove_redundant_edges(result, context)
    return fit


def _apply_change(
    fit: StructureFit, context: SearchContext, cpdag: PDAG, change: ParentSetChange
) -> tuple[StructureFit, float]:
    """Move to the nearest DAG of `cpdag` that has the change's old family, and apply the change.

    Returns:
        The result, and the likelihood that the move loses, in standard errors of the model; inf
        if the result would violate a constraint.
    """
    node, old, new = change
    edges = [(other, node) if other in old else (node, other) for other in cpdag.neighbors[node]]
    try:
        member = cpdag.replace_edges(edges).to_dag(fit.order)
    except NoExtensionError:
        return fit, math.inf
    dag = member.replace_edges([(j, node) for j in new - old], [(j, node) for j in old - new])
    if not fit.constraints.is_satisfied_by(dag):
        return fit, math.inf
    reversals = find_parent_changes(fit.dag.parents, member.parents)
    likelihoods = context.search_scores[-1].likelihoods
    loss = -sum(likelihoods.compute_ratios(reversals))
    error = context.models.bundle.calibration.compute_score_error(likelihoods.dataset.row_count)
    order = fit.constraints.project_order(fit.order, dag)
    return replace(fit, order=order, dag=dag), max(loss, 0) / error
