"""The steps that give each edge its probabilities, and that prefer a direction by them."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from pfcausal.discovery.config import Search
from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.discovery.pag_skeleton import is_deterministic
from pfcausal.discovery.probabilities.features import build_edge_graph
from pfcausal.graph.pdag import DirectedEdge
from pfcausal.models.bundled import BundledModel

# A reversible edge is "preferred" at these odds of one direction against the other.
_PREFERENCE_ODDS = 9


def has_edge_probabilities(context: SearchContext) -> bool:
    """Return whether the edge network was trained on searches like that of `context`."""
    config, models = context.config, context.models
    return (
        config.search in (Search.ORDER, Search.REFINE)
        and context.tests_edges
        and isinstance(models.likelihood, BundledModel)
        and models.bundle.has_edge_network
    )


def list_scored_edges(fit: StructureFit, context: SearchContext) -> list[DirectedEdge]:
    """Return the reported edges of `fit.dag` between columns that the search used."""
    nodes = context.dataset.active_nodes.difference(context.dataset.hidden_nodes)
    return sorted(edge for edge in fit.dag.get_directed_edges() if nodes.issuperset(edge))


def add_probabilities(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Add the probabilities of each edge, and label the reversible ones that they direct."""
    context.progress.start_phase("probabilities")
    probabilities: dict[DirectedEdge, tuple[float, ...]] = {}
    if edges := list_scored_edges(fit, context):
        bundle, is_series = context.models.bundle, bool(context.dataset.lagged_nodes)
        output = bundle.edge_network.predict_edges(build_edge_graph(fit, context, edges))
        predictions = bundle.calibration.calibrate_edges(output, is_series)
        for edge, prediction in zip(edges, predictions, strict=True):
            # Any member of a deterministic relation is a function of the rest.
            if is_deterministic(context, *edge) and edge not in fit.orientations:
                prediction[:2] = np.mean(prediction[:2])
            # The score's posterior that the source is only a proxy of its parent.
            if edge in fit.proxy_ties:
                prediction += np.array([-1, 0, 1]) * prediction[0] * expit(fit.proxy_ties[edge][1])
            probabilities[edge] = tuple(prediction.tolist())
    # A linked pair with one possible direction is listed as required, but may be confounded.
    required = context.constraints.required - context.constraints.linked
    probabilities |= dict.fromkeys(
        required.intersection(fit.dag.get_directed_edges()), (1.0, 0.0, 0.0)
    )
    return _prefer_likelier_directions(replace(fit, probabilities=probabilities), context)


def _prefer_likelier_directions(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Label reversible edges "preferred", reversing those that stay in the equivalence class."""
    dag, probabilities, evidence = fit.dag, dict(fit.probabilities), dict(fit.evidence)
    for (a, b), (forward, reverse, neither) in fit.probabilities.items():
        is_covered = dag.parents[b] == dag.parents[a] | {a}
        if (a, b) not in fit.orientations and reverse >= _PREFERENCE_ODDS * forward and is_covered:
            flipped = dag.replace_edges([(b, a)])
            if context.constraints.is_satisfied_by(flipped):
                dag, probabilities[b, a] = flipped, (reverse, forward, neither)
                del probabilities[a, b]
    changes = {edge: dag.get_edge_addition(*edge) for edge in dag.get_directed_edges()}
    if outdated := [e for e in changes if dag.parents[e[1]] != fit.dag.parents[e[1]]]:
        evidence |= zip(
            outdated, context.compute_evidence([changes[e] for e in outdated]), strict=True
        )
    preferred = {
        edge: "preferred"
        for edge, (forward, reverse, _) in probabilities.items()
        if forward >= _PREFERENCE_ODDS * reverse
    }
    return replace(
        fit,
        order=context.constraints.project_order(fit.order, dag),
        dag=dag,
        orientations={**preferred, **fit.orientations},
        evidence=evidence,
        probabilities=probabilities,
    )
