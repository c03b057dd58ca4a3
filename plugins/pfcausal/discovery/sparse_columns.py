"""Keep a column with few observed values from displacing the other parents of its children."""

from dataclasses import replace

from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.discovery.pruning import prune_edges
from pfcausal.discovery.searches import run_order_search

# The nats that an edge must be expected to show on a sparse column's rows, if they may refute it.
_MIN_REFUTABLE_NATS = 20.0


def anchor_dense_graph(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Learn the graph without the sparse columns, and add it to the constraints.

    Given a sparse parent, every other parent is judged on few rows and would be removed. So each
    edge keeps its direction, and is required unless those rows suffice to refute it.
    """
    dataset, constraints = context.dataset, fit.constraints
    dense = replace(fit, constraints=constraints.forbid_incident_edges(dataset.sparse_nodes))
    dag = prune_edges(run_order_search(dense, context), context).dag
    edges = dag.get_directed_edges()
    ratios = context.compute_evidence([dag.get_edge_addition(*edge) for edge in edges])
    observed_fraction = min(dataset.columns[node].observed.mean() for node in dataset.sparse_nodes)
    irrefutable = {
        edge
        for edge, ratio in zip(edges, ratios, strict=True)
        if ratio * observed_fraction < _MIN_REFUTABLE_NATS
    }
    required, precedence = constraints.required | irrefutable, constraints.precedence.union(edges)
    return replace(fit, constraints=replace(constraints, required=required, precedence=precedence))
