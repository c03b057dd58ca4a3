"""Edges whose source the data can hardly distinguish from a neighbor of it, such as a proxy."""

from dataclasses import replace
from typing import NamedTuple

import networkx as nx

from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.graph.constraints import Constraints
from pfcausal.graph.pdag import MIN_SCORE_DELTA, PDAG, ParentSetChange
from pfcausal.scoring.local_score import LocalScore

_AMBIGUITY_NATS = 4.0
# An alternative that is this far behind on the first subsample is not scored on more rows.
_MAX_DEFICIT_NATS = 30.0


class _Swap(NamedTuple):
    """The replacement of the edge `source` → `target` by `alternative` → `target`."""

    source: int
    alternative: int
    target: int

    def get_change(self, dag: PDAG) -> ParentSetChange:
        parents = dag.parents[self.target]
        return self.target, parents, parents - {self.source} | {self.alternative}

    def apply_to(self, dag: PDAG) -> PDAG:
        return dag.replace_edges([(self.alternative, self.target)], [(self.source, self.target)])


def swap_parents(score: LocalScore, constraints: Constraints, dag: PDAG) -> PDAG:
    """Move edges to neighbors of their sources that score higher, the largest gain first.

    Insertion moves miss these: given its proxy, a true parent adds too little to be a candidate.
    """
    swaps, result = _find_swaps(score, constraints, dag), dag
    deltas = score.compute_deltas([swap.get_change(dag) for swap in swaps])
    for delta, swap in sorted(zip(deltas, swaps, strict=True), reverse=True):
        if delta > MIN_SCORE_DELTA and result.parents[swap.target] == dag.parents[swap.target]:
            swapped = swap.apply_to(result)
            edges = [*swapped.get_directed_edges(), *constraints.ordered_pairs]
            if nx.is_directed_acyclic_graph(nx.DiGraph(edges)):
                result = swapped
    return result


def diagnose_ambiguous_parents(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Report each edge that would score about as high from a neighbor of its source."""
    names, swaps = (
        context.dataset.names,
        _find_swaps(context.search_scores[0], context.constraints, fit.dag),
    )
    deltas = context.search_scores[-1].compute_deltas([swap.get_change(fit.dag) for swap in swaps])
    names = [
        str(name) if j in context.dataset.context_nodes else name for j, name in enumerate(names)
    ]
    findings = [
        Diagnostic(DiagnosticCode.AMBIGUOUS_PARENT, (names[source], names[target], names[other]))
        for (source, other, target), delta in zip(swaps, deltas, strict=True)
        if delta > -_AMBIGUITY_NATS and source not in context.dataset.hidden_nodes
    ]
    ranked = sorted(zip(deltas, swaps, strict=True))
    return replace(
        fit,
        diagnostics=(*findings, *fit.diagnostics),
        swap_deltas={(swap.source, swap.target): delta for delta, swap in ranked},
        proxy_ties={
            (source, target): (other, delta)
            for delta, (source, other, target) in ranked
            if delta > -_AMBIGUITY_NATS and other in fit.dag.parents[source]
        },
    )


def swap_improbable_proxies(fit: StructureFit) -> PDAG:
    """Move each tied edge to the parent of its source, if the edge is more likely not causal."""
    dag = fit.dag
    for (source, target), (other, _) in fit.proxy_ties.items():
        forward, _, neither = fit.probabilities.get((source, target), (1, 0, 0))
        is_applicable = other in dag.parents[source] and other not in dag.parents[target]
        if neither > forward and is_applicable:
            dag = _Swap(source, other, target).apply_to(dag)
    return dag


def _find_swaps(score: LocalScore, constraints: Constraints, dag: PDAG) -> list[_Swap]:
    graph: nx.DiGraph[int] = nx.DiGraph(dag.get_directed_edges())
    swaps = [
        _Swap(source, other, target)
        for target, parents in enumerate(dag.parents)
        for source in sorted(parents - constraints.required_parents[target])
        for other in sorted(
            constraints.allowed_parents[target] & {*nx.all_neighbors(graph, source)}
        )
        if other not in parents and not nx.has_path(graph, target, other)
    ]
    deltas = score.compute_deltas([swap.get_change(dag) for swap in swaps])
    return [swap for swap, delta in zip(swaps, deltas, strict=True) if delta > -_MAX_DEFICIT_NATS]
