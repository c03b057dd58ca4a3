"""Sample one study: its kind, its design, the selection of its rows and its missing values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from numpy.random import Generator

from pfcausal.data.column import IntArray
from pfcausal.data.dependence.options import DependenceOptions
from pfcausal.training.mechanisms import standardize_values
from pfcausal.training.sampling import sample_key
from pfcausal.training.studies.laboratory import sample_experiment, sample_gene_network
from pfcausal.training.studies.model import CausalModel, Design
from pfcausal.training.studies.simulations import (
    sample_bayesian_network,
    sample_mixed_table,
    sample_simulation,
)
from pfcausal.training.studies.surveys import sample_survey

# Adds a number of recorded variables to a model.
StudyKind = Callable[[CausalModel, int], None]
_KIND_WEIGHTS: dict[StudyKind, float] = {
    sample_survey: 36,
    sample_simulation: 34,
    sample_experiment: 13,
    sample_gene_network: 8,
    sample_mixed_table: 5,
    sample_bayesian_network: 4,
}
# These kinds sample their rows independently, whatever the design.
_KINDS_WITHOUT_DESIGN = (sample_mixed_table, sample_bayesian_network)
_SELECTION_PROBABILITY, _MISSING_PROBABILITY = 0.25, 0.12


@dataclass
class Study:
    """A table with its true graph.

    Attributes:
        kind: the name of the function that sampled it.
        frame: the recorded variables, labelled by their nodes; a nominal one is categorical.
        graph: the direct causes, with the latent variables. A loop marks an autoregression.
        dependence: names the column of the time or the group, if the design has one.
        interventions: the name of the column of intervention targets, if there is one.
    """

    kind: str
    frame: pd.DataFrame
    graph: "nx.DiGraph[int]"
    dependence: DependenceOptions
    interventions: str | None


def sample_study(
    rng: Generator,
    row_count: int,
    column_count: int,
    design: Design = "independent",
    kind: StudyKind | None = None,
) -> Study:
    """Sample `row_count` rows of `column_count` recorded variables; by default of any `kind`."""
    weights = {
        each: weight
        for each, weight in _KIND_WEIGHTS.items()
        if design == "independent" or each not in _KINDS_WITHOUT_DESIGN
    }
    kind = kind or sample_key(rng, weights)
    is_selected = kind is sample_survey and design == "independent"
    is_selected = is_selected and rng.random() < _SELECTION_PROBABILITY
    model = CausalModel(rng, round(row_count * (1 + is_selected * rng.uniform(0.2, 1))), design)
    kind(model, column_count)
    rows = _select_rows(model, row_count) if is_selected else np.arange(row_count)
    missing_rate = rng.uniform(0.02, 0.25) * (rng.random() < _MISSING_PROBABILITY)
    columns: dict[Any, Any] = {}
    for node in rng.permutation(model.observed).tolist():
        variable = model.variables[node]
        assert variable.values is not None
        is_missing = rng.random(row_count) < missing_rate * (rng.random() < 0.6)
        values = np.where(is_missing, np.nan, variable.values[rows])
        columns[node] = pd.Categorical(values) if variable.nominal else values
    time = group = interventions = None
    if design == "series":
        columns["step"], time = rows, "step"
    elif design == "groups":
        columns["unit"], group = model.units, "unit"
    elif design == "interventions":
        targets = {unit: str(node) for unit, node in model.targets.items() if node in columns}
        columns["target"] = [targets.get(unit, "") for unit in model.units]
        interventions = "target"
    graph: nx.DiGraph[int] = nx.empty_graph(len(model.variables), nx.DiGraph)
    for node, variable in enumerate(model.variables):
        graph.add_edges_from(
            (j, node) for j in variable.parents + [node] * variable.is_autoregressive
        )
    dependence = DependenceOptions(time, group, None, False)
    return Study(kind.__name__, pd.DataFrame(columns), graph, dependence, interventions)


def _select_rows(model: CausalModel, row_count: int) -> IntArray:
    """Return the rows that rank highest on one or two variables, plus noise."""
    rng = model.rng
    criteria = model.sample_inputs(rng.permutation(model.observed)[: rng.integers(1, 3)].tolist())
    priority = standardize_values(criteria.sum(1))
    priority += rng.uniform(0.3, 1.5) * rng.normal(size=model.row_count)
    return np.sort(priority.argsort()[:row_count])
