"""The signed, standardised average effect of each edge."""

from dataclasses import replace

import numpy as np

from pfcausal.data.column import Column
from pfcausal.data.dataset import Dataset
from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.graph.pdag import Nodes
from pfcausal.scoring.basis_bic import build_additive_terms

_MAX_ROW_COUNT = 50_000


def add_effects(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Add the effect of each edge whose ends both have ordered values."""
    dataset, effects = context.dataset, {}
    for source, target in fit.dag.get_directed_edges():
        if sign := dataset.get_sign(source) * dataset.get_sign(target):
            others = fit.dag.parents[target] & dataset.active_nodes - {source}
            effects[source, target] = sign * _compute_slope(dataset, source, target, others)
    return replace(fit, effects=effects)


def _compute_slope(dataset: Dataset, source: int, target: int, others: Nodes) -> float:
    """Return the slope of a partially linear model: a weighted mean of the derivative."""
    family, cause = dataset.get_family((target, others)), dataset.columns[source]
    rows = np.flatnonzero(family.find_complete_rows() & cause.observed)[:_MAX_ROW_COUNT]
    ends = np.stack([_get_values(each, rows) for each in (cause, family.target)], 1)
    if not len(rows) or not np.ptp(ends, axis=0).all():
        return np.nan
    terms = [build_additive_terms(parent, rows, parent.levels) for parent in family.parents]
    design, ends = np.vstack([np.ones(len(rows)), *terms]).T, ends / ends.std(0)
    x, y = (ends - design @ np.linalg.lstsq(design, ends, rcond=None)[0]).T
    return float(x @ y / (x @ x)) if x @ x > 1e-9 * len(rows) else np.nan


def _get_values(column: Column, rows: np.ndarray) -> np.ndarray:
    return column.inputs[0, 0, rows].astype(np.float64)
