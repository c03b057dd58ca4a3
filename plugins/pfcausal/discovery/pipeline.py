"""The structure-learning pipeline. docs/algorithm.md gives its pseudocode and constants."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.discovery.batch_effects import find_batch_nodes
from pfcausal.discovery.config import Heuristic, Search, Stage
from pfcausal.discovery.context import SearchContext, StructureFit, create_context
from pfcausal.discovery.edge_tests import decide_edges_by_test, diagnose_confounded_pairs
from pfcausal.discovery.effects import add_effects
from pfcausal.discovery.group_level import add_group_level_edges
from pfcausal.discovery.orientation import (
    label_orientations,
    orient_edges,
    undirect_deterministic_edges,
)
from pfcausal.discovery.pag import learn_pag
from pfcausal.discovery.probabilities.step import add_probabilities, has_edge_probabilities
from pfcausal.discovery.proxies import diagnose_ambiguous_parents, swap_improbable_proxies
from pfcausal.discovery.pruning import prune_edges, require_alternatives
from pfcausal.discovery.searches import run_ges, run_order_search
from pfcausal.discovery.sparse_columns import anchor_dense_graph
from pfcausal.graph.pdag import Edges

Step = Callable[[StructureFit, SearchContext], StructureFit]


def learn_structure(context: SearchContext, initial_order: Sequence[int] = ()) -> StructureFit:
    """Run the steps that `context.config` selects.

    Args:
        context: the data, constraints, configuration and models.
        initial_order: the order that `Search.REFINE` improves and `Search.NONE` keeps.

    Raises:
        SearchTimeoutError: at the deadline; `build_partial_fit` then gives the best graph so far.
    """
    fit = _run_with_batch_effects(context, initial_order)
    fit = replace(fit, dag=fit.dag.remove_parents(context.dataset.hidden_nodes))
    return add_group_level_edges(fit, context, _run_steps)


def _run_with_batch_effects(context: SearchContext, initial_order: Sequence[int]) -> StructureFit:
    fit = _run_steps(context, initial_order)
    if not (batch_nodes := find_batch_nodes(fit.dag, context)):
        return fit
    dataset = replace(context.dataset, batch_nodes=batch_nodes)
    inputs = context.config, context.models, context.constraints, context.progress
    fit = _run_steps(create_context(dataset, *inputs), initial_order)
    names = tuple(dataset.names[j] for j in sorted(batch_nodes, key=dataset.positions.__getitem__))
    finding = Diagnostic(DiagnosticCode.BATCH_EFFECT, names)
    return replace(fit, diagnostics=(*fit.diagnostics, finding))


def _run_steps(
    context: SearchContext, initial_order: Sequence[int], ordered_pairs: Edges = frozenset()
) -> StructureFit:
    precedence = context.constraints.precedence | ordered_pairs
    constraints = replace(context.constraints, precedence=precedence)
    order = constraints.project_order(initial_order or range(constraints.node_count))
    fit = StructureFit(
        order,
        constraints.build_minimal_dag(order),
        constraints.forbid_incident_edges(context.dataset.excluded_nodes),
    )
    fit = _apply_steps(fit, context, _select_search_steps(context))
    annotated = _apply_steps(fit, context, _select_annotation_steps(context))
    if (dag := swap_improbable_proxies(annotated)) == annotated.dag:
        return annotated
    fit = replace(fit, order=annotated.order, dag=dag)
    return _apply_steps(fit, context, _select_annotation_steps(context))


def _apply_steps(
    fit: StructureFit, context: SearchContext, steps: list[tuple[Stage, Step]]
) -> StructureFit:
    for stage, step in steps:
        if stage <= context.config.last_stage:
            fit = step(fit, context)
    return fit


def build_partial_fit(context: SearchContext) -> StructureFit:
    """Return the best graph of a stopped run, without further model calls.

    It has the orientations of its equivalence class, but no probabilities.
    """
    dag, likelihoods = context.incumbent.dag, context.cross_validated_score.likelihoods
    edges = set(dag.get_directed_edges())
    # The alternative with the last source is lagged, so it cannot close a cycle.
    dag = dag.replace_edges(
        [max(each) for each in context.constraints.alternatives if not each & edges]
    )
    reported = dag.remove_parents(context.dataset.hidden_nodes)
    return StructureFit(
        tuple(dag.sort_topologically()),
        reported,
        context.constraints,
        None,
        label_orientations(reported, context.constraints.find_fixed_edges(dag)),
        {e: likelihoods.get_ratio(dag.get_edge_addition(*e))[0] for e in dag.get_directed_edges()},
    )


def compute_evidence(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Add each edge's held-out log-likelihood ratio, given the target's other parents."""
    edges = fit.dag.get_directed_edges()
    ratios = context.compute_evidence([fit.dag.get_edge_addition(*edge) for edge in edges])
    return replace(fit, evidence=dict(zip(edges, ratios, strict=True)))


def _select_search_steps(context: SearchContext) -> list[tuple[Stage, Step]]:
    config = context.config
    steps: list[tuple[Stage, Step]] = []
    if config.search in (Search.GES, Search.GES_FIRST):
        steps.append((Stage.ORDER, run_ges))
    elif config.search is Search.NONE:
        steps.append((Stage.DAG, prune_edges))
    else:
        if context.dataset.sparse_nodes and config.uses(Heuristic.SPARSE_ANCHORING):
            steps.append((Stage.ORDER, anchor_dense_graph))
        steps += [(Stage.ORDER, run_order_search), (Stage.DAG, prune_edges)]
    if context.constraints.alternatives:
        steps.append((Stage.DAG, require_alternatives))
    if context.tests_edges:
        steps.append((Stage.DAG, decide_edges_by_test))
    return steps


def _select_annotation_steps(context: SearchContext) -> list[tuple[Stage, Step]]:
    steps: list[tuple[Stage, Step]] = [
        (Stage.CPDAG, orient_edges),
        (Stage.CPDAG, undirect_deterministic_edges),
        (Stage.ANNOTATIONS, compute_evidence),
        (Stage.ANNOTATIONS, diagnose_ambiguous_parents),
        (Stage.ANNOTATIONS, diagnose_confounded_pairs),
        (Stage.ANNOTATIONS, learn_pag),
    ]
    if has_edge_probabilities(context):
        steps.append((Stage.STATISTICS, add_probabilities))
    return [*steps, (Stage.STATISTICS, add_effects)]
