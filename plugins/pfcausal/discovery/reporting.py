"""Convert the pipeline's output to a `Result` on the user's column names."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from pfcausal.data.dataset import Dataset
from pfcausal.data.table import Table
from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.discovery.stability import LabeledGraph, SelectionFrequencies
from pfcausal.graph.marks import Mark
from pfcausal.knowledge.knowledge import Knowledge
from pfcausal.result.edge import PROBABILITY_STATISTICS, Edge
from pfcausal.result.pag import PAGEdge
from pfcausal.result.result import Result, build_result


def describe_score(context: SearchContext, device: object) -> dict[str, Any]:
    """Return the entries of `Result.settings` that decide the edges."""
    settings = {"model": context.models.name, **asdict(context.config.score)}
    fdr = float(context.config.fdr) if context.tests_edges else None
    return settings | {"fdr": fdr, "device": str(device)}


def report_fit(
    fit: StructureFit,
    context: SearchContext,
    table: Table,
    knowledge: Knowledge,
    settings: dict[str, Any],
    finished: bool = True,
    subsample_graphs: Sequence[LabeledGraph] = (),
) -> Result:
    """Return the result of `fit`, with selection frequencies if there are `subsample_graphs`."""
    frequencies = (
        SelectionFrequencies(subsample_graphs, context.dataset) if subsample_graphs else None
    )
    edges = []
    for edge in sorted(fit.dag.get_directed_edges(), key=context.dataset.locate_edge):
        statistics = {"evidence": fit.evidence[edge], "effect": fit.effects.get(edge, math.nan)}
        statistics |= zip(PROBABILITY_STATISTICS, fit.probabilities.get(edge, ()), strict=False)
        statistics |= frequencies.get_statistics(edge) if frequencies else {}
        orientation = fit.orientations.get(edge, "undecided")
        source, target, lag = context.dataset.label_edge(edge)
        edges.append(Edge(source, target, orientation, statistics, lag))
    return build_result(
        table,
        edges,
        settings | _describe_rows(table),
        diagnostics=fit.diagnostics,
        finished=finished,
        tiers=knowledge.tiers,
        support=frequencies.build_table() if frequencies else None,
        consensus=frequencies.build_majority_graph(context.constraints) if frequencies else None,
        pag=_label_pag_edges(fit, context.dataset),
    )


def _describe_rows(table: Table) -> dict[str, Any]:
    labels = {"time": table.time, "group": table.group}
    settings = {name: None if label is None else str(label) for name, label in labels.items()}
    return settings | {"max_lag": (table.structure and table.structure.max_lag) or None}


def _label_pag_edges(fit: StructureFit, dataset: Dataset) -> list[PAGEdge] | None:
    """Return the PAG's edges in the DAG's order, unless their only arrowhead opposes it."""
    if fit.pag is None:
        return None
    marks, names = fit.pag.marks, dataset.names
    pairs = [
        (b, a) if marks[b, a] is Mark.ARROW and marks[a, b] is not Mark.ARROW else (a, b)
        for a, b in fit.pag.pairs
        if a not in dataset.context_nodes and b not in dataset.context_nodes
    ]
    pairs.sort(key=lambda pair: [dataset.positions[end] for end in pair])
    return [PAGEdge(names[a], names[b], marks[b, a], marks[a, b]) for a, b in pairs]
