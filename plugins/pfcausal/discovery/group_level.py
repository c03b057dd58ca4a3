"""The edges of the columns that are constant within groups, from one row for each group."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import networkx as nx

from pfcausal.discovery.config import Search
from pfcausal.discovery.context import SearchContext, StructureFit, create_context
from pfcausal.graph.pag import PAG
from pfcausal.graph.pdag import DirectedEdge, Edges
from pfcausal.models.ordering import predict_node_order

# Runs the pipeline from an initial order, with further pairs whose order is fixed.
Pipeline = Callable[[SearchContext, Sequence[int], Edges], StructureFit]


def add_group_level_edges(
    fit: StructureFit, context: SearchContext, run_pipeline: Pipeline
) -> StructureFit:
    """Search the table of groups, and take from it every edge that has a constant end."""
    dataset, between = context.dataset, context.dataset.group_level
    if between is None:
        return fit
    nodes = [dataset.nodes[position] for position in between.positions]
    constants = {node for node in nodes[: len(between.columns)] if node not in dataset.active_nodes}
    constraints = context.constraints.select_nodes(nodes)
    inner = create_context(between, context.config, context.models, constraints, context.progress)
    inner = replace(inner, has_averaged_rows=True)
    replaced = [edge for edge in fit.dag.get_directed_edges() if constants.intersection(edge)]
    within = fit.dag.replace_edges([], replaced)
    within_edges = [(a, b) for a, b in within.get_directed_edges() if a in nodes]
    directed = [
        edge for edge in within_edges if fit.orientations.get(edge) in ("known", "compelled")
    ]
    is_started = context.config.search in (Search.REFINE, Search.NONE)
    initial_order = predict_node_order(context.models.bundle, between) if is_started else []
    # An arbitrary direction would distort this search, so it is imposed only to avoid a cycle.
    for imposed in (directed, within_edges):
        ordered_pairs = frozenset((nodes.index(a), nodes.index(b)) for a, b in imposed)
        found = run_pipeline(inner, initial_order, ordered_pairs)
        edges: dict[DirectedEdge, DirectedEdge] = {
            (a, b): (nodes[a], nodes[b])
            for a, b in found.dag.get_directed_edges()
            if constants & {nodes[a], nodes[b]}
        }
        dag, pag = within.replace_edges(list(edges.values())), None
        graph = nx.DiGraph([*dag.get_directed_edges(), *context.constraints.ordered_pairs])
        if nx.is_directed_acyclic_graph(graph):
            break
    if fit.pag is not None and found.pag is not None:
        pairs = [(a, b) for a, b in found.pag.pairs if constants & {nodes[a], nodes[b]}]
        kept = [pair for pair in fit.pag.pairs if constants.isdisjoint(pair)]
        pag = PAG(len(dag), kept + [(nodes[a], nodes[b]) for a, b in pairs])
        marks = {(nodes[a], nodes[b]): mark for (a, b), mark in found.pag.marks.items()}
        marks |= {end: mark for end, mark in fit.pag.marks.items() if constants.isdisjoint(end)}
        pag.marks = {end: marks[end] for end in pag.marks}
    annotations = {
        name: getattr(fit, name)
        | {edges[e]: x for e, x in getattr(found, name).items() if e in edges}
        for name in ("orientations", "evidence", "probabilities", "effects")
    }
    order = context.constraints.project_order(fit.order, dag)
    return replace(fit, order=order, dag=dag, pag=pag, **annotations)
