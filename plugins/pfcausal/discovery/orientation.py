"""The step that labels the edges whose direction is identified."""

from dataclasses import replace

from pfcausal.discovery.config import Heuristic, Search
from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.graph.pdag import PDAG, DirectedEdge, Edges

# The log-likelihood ratio by which the interventional rows must favor an edge over its reverse.
_MIN_INTERVENTION_NATS = 8.0


def orient_edges(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Label edges "known" from background knowledge, or "compelled" if the data identifies them.

    The v-structures along an order that was never searched mean nothing, so they compel no edge.
    """
    known = context.constraints.find_fixed_edges(fit.dag)
    if context.config.uses(Heuristic.INTERVENTION_ORIENTATION):
        fit = replace(fit, intervention_margins=_compute_intervention_margins(fit.dag, context))
    if context.config.search is Search.NONE:
        return replace(fit, orientations=dict.fromkeys(known, "known"))
    # A hidden parent is only an adjustment, so it compels nothing.
    dag = fit.dag.remove_parents(context.dataset.hidden_nodes)
    identified = find_edges_identified_by_interventions(fit)
    return replace(fit, orientations=label_orientations(dag, known, identified))


def label_orientations(
    dag: PDAG, known: Edges, identified: Edges = frozenset()
) -> dict[DirectedEdge, str]:
    """Label the edges that all equivalent DAGs with the `known` and `identified` ones share."""
    compelled = dag.to_cpdag(known | identified).get_directed_edges()
    return dict.fromkeys(compelled, "compelled") | dict.fromkeys(known, "known")


def undirect_deterministic_edges(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Remove the labels that the data gave to edges within a deterministic relation.

    Any member is a function of the rest, so the score orients these edges arbitrarily. Nor can
    they compel another edge. Knowledge and interventions still orient them.
    """
    if not context.dataset.relations:
        return fit
    known = frozenset(edge for edge, label in fit.orientations.items() if label == "known")
    identified = known | find_edges_identified_by_interventions(fit)
    arbitrary = {
        edge
        for edge in set(fit.dag.get_directed_edges()) - identified
        if any(nodes.issuperset(edge) for nodes in context.dataset.relations)
    }
    if not arbitrary:
        return fit
    compelled = set(fit.dag.replace_edges([], arbitrary).to_cpdag(identified).get_directed_edges())
    orientations = {
        edge: label
        for edge, label in fit.orientations.items()
        if edge not in arbitrary and (label != "compelled" or edge in compelled)
    }
    return replace(fit, orientations=orientations)


def find_edges_identified_by_interventions(fit: StructureFit) -> Edges:
    """Return the edges that the interventions clearly favor over their reverse."""
    margins = fit.intervention_margins.items()
    return frozenset(edge for edge, margin in margins if margin > _MIN_INTERVENTION_NATS)


def _compute_intervention_margins(dag: PDAG, context: SearchContext) -> dict[DirectedEdge, float]:
    """Return each edge's lead over its reverse on the rows with an intervention on one end only."""
    dataset = context.dataset
    if dataset.interventions is None:
        return {}
    likelihoods = context.likelihoods.get_cross_validated(dataset.row_count)
    is_target = {node: dataset.get_regimes(node) > 0 for node in dataset.active_nodes}
    margins = {}
    for a, b in dag.get_directed_edges():
        if {a, b} <= dataset.active_nodes and (rows := is_target[a] != is_target[b]).any():
            changes = [dag.get_edge_addition(a, b), dag.get_edge_addition(b, a)]
            forward, backward = likelihoods.compute_row_ratios(changes)
            margins[a, b] = float((forward - backward)[rows].sum())
    return margins
