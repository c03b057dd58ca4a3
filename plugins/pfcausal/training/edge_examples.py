"""The examples from which the edge network learns: a search of a study, and the truth."""

import warnings
from dataclasses import replace

import networkx as nx
import numpy as np
from numpy.random import Generator

from pfcausal.discovery.config import PipelineConfig, Stage
from pfcausal.discovery.context import SearchContext, create_context
from pfcausal.discovery.inputs import prepare_inputs
from pfcausal.discovery.pipeline import learn_structure
from pfcausal.discovery.probabilities.features import build_edge_graph
from pfcausal.discovery.probabilities.step import list_scored_edges
from pfcausal.errors import InputError
from pfcausal.graph.pdag import DirectedEdge
from pfcausal.knowledge.knowledge import Knowledge
from pfcausal.models.resolution import ModelSet
from pfcausal.training.example_cache import Example
from pfcausal.training.sampling import sample_key
from pfcausal.training.studies.model import Design
from pfcausal.training.studies.study import Study, sample_study

_COLUMN_COUNT_WEIGHTS = {
    2: 9,
    3: 5,
    4: 7,
    5: 9,
    6: 11,
    8: 17,
    10: 24,
    13: 11,
    16: 4,
    20: 2.3,
    30: 0.7,
}
_ROW_COUNT_WEIGHTS = {80: 4, 150: 7, 300: 25, 500: 28, 1000: 31, 2000: 4, 5000: 1}
_DESIGN_WEIGHTS: dict[Design, float] = {
    "independent": 83,
    "series": 8,
    "groups": 5,
    "interventions": 4,
}
# Lags multiply the nodes of a series, and so the time of its search.
_MAX_SERIES_COUNT = 8
_TIER_PROBABILITY = 0.06
# Wide tables have no order scores, so some examples must lack them.
_NO_ORDER_SCORES_PROBABILITY = 0.1


def create_edge_example(models: ModelSet, rng: Generator) -> Example:
    """Sample a study and search it with `models`. The example is empty if there is no edge."""
    design, row_count = sample_key(rng, _DESIGN_WEIGHTS), sample_key(rng, _ROW_COUNT_WEIGHTS)
    column_count = sample_key(rng, _COLUMN_COUNT_WEIGHTS)
    column_count = min(column_count, _MAX_SERIES_COUNT) if design == "series" else column_count
    study = sample_study(rng, round(row_count * rng.uniform(0.8, 1.2)), column_count, design)
    try:
        context = _create_context(study, _sample_tiers(rng, study), models)
    except InputError:
        return {}
    between = context.dataset.group_level
    if between is not None and rng.random() < 0.5:
        context = replace(create_context(between, context.config, models), has_averaged_rows=True)
    context = replace(context, dataset=replace(context.dataset, group_level=None))
    fit = learn_structure(context)
    if not (edges := list_scored_edges(fit, context)):
        return {}
    if rng.random() < _NO_ORDER_SCORES_PROBABILITY:
        vars(context)["order_scores"] = None
    graph = build_edge_graph(fit, context, edges)
    labels = np.array([_label_edge(study, context, edge) for edge in edges])
    # Against a lag, an effect that seems to precede its cause is spurious.
    labels[(labels == 1) & graph.is_irreversible] = 2
    return graph._asdict() | {
        "labels": labels,
        "kind": np.frombuffer(study.kind.encode(), np.uint8),
    }


def _sample_tiers(rng: Generator, study: Study) -> Knowledge | None:
    if rng.random() >= _TIER_PROBABILITY:
        return None
    nodes = [node for node in sorted(study.graph) if node in study.frame]
    tiers = np.array_split(nodes, min(len(nodes), int(rng.integers(2, 5))))
    return Knowledge(tiers=[tier.tolist() for tier in tiers])


def _create_context(study: Study, knowledge: Knowledge | None, models: ModelSet) -> SearchContext:
    with warnings.catch_warnings(action="ignore"):
        inputs = prepare_inputs(study.frame, knowledge, study.dependence, study.interventions)
    config = PipelineConfig(last_stage=Stage.ANNOTATIONS)
    return create_context(inputs.dataset, config, models, inputs.constraints)


def _label_edge(study: Study, context: SearchContext, edge: DirectedEdge) -> int:
    """Return 0 if the source is a cause of the target, 1 for the reverse, and 2 for neither."""
    source, target = (int(str(label)) for label in context.dataset.label_edge(edge)[:2])
    if source == target:
        return 0 if study.graph.has_edge(source, source) else 2
    if nx.has_path(study.graph, source, target):
        return 0
    return 1 if nx.has_path(study.graph, target, source) else 2
