"""The BIC of Gaussian regressions on basis functions, from one Gram matrix.

A score costs the same at any row count. Missing values are set to the column's mean.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.linalg.lapack import dpotrf

from pfcausal.data.column import Column, FloatArray, IntArray
from pfcausal.data.dataset import Dataset
from pfcausal.graph.pdag import FamilyKey, Nodes, ParentSetChange
from pfcausal.independence.residuals import orthonormalize

_RIDGE = 1e-4
_KNOTS = np.array([[-0.85], [0.0], [0.85]])
_MAX_INDICATOR_COUNT = 7
# Multiples of the BIC's penalty. The additive model's must also cover the interactions it lacks.
_LINEAR_PENALTY, _ADDITIVE_PENALTY = 1.5, 3.0


class BasisBIC:
    """Scores a column's linear term, or its indicators, given its parents' terms.

    Args:
        dataset: the rows. Those with an intervention on the target are left out of its score.
        additive: whether a parent also has hinges and further indicators; otherwise one term.
    """

    def __init__(self, dataset: Dataset, additive: bool) -> None:
        self._dataset, self._log_likelihoods = dataset, dict[FamilyKey, float]()
        bases = [self._build_basis(node, additive) for node in range(len(dataset.columns))]
        bases += [np.zeros((1, dataset.row_count), np.float32)] * len(dataset.excluded_nodes)
        self._starts = np.cumsum([0, *map(len, bases)])
        self._terms = [list(range(*bounds)) for bounds in pairwise(self._starts)]
        self._responses = [terms[:1] for terms in self._terms]
        for node, column in enumerate(dataset.columns):
            self._responses[node] = self._terms[node][: None if column.nominal else 1]
        self._values: np.ndarray = np.concatenate(
            bases, dtype=np.float32 if additive else np.float64
        )
        self._gram = self._values @ self._values.T
        self._gram[np.diag_indices_from(self._gram)] += _RIDGE * dataset.row_count
        multiple = _ADDITIVE_PENALTY if additive else _LINEAR_PENALTY
        self._term_penalty = multiple * math.log(dataset.row_count) / 2
        self._observational_rows = {
            node: np.flatnonzero(regimes == 0)
            for node in (dataset.active_nodes if dataset.interventions else ())
            if (regimes := dataset.get_regimes(node)).any()
        }

    def compute_ratios(self, changes: Sequence[ParentSetChange]) -> list[float]:
        """Return each change's log-likelihood ratio, in nats."""
        compute = self._compute_log_likelihood
        return [compute(node, new) - compute(node, old) for node, old, new in changes]

    def compute_deltas(self, changes: Sequence[ParentSetChange]) -> list[float]:
        """Return each change's log-likelihood ratio, less the penalty of its further terms."""
        terms, deltas = self._terms, self.compute_ratios(changes)
        for index, (node, old, new) in enumerate(changes):
            term_count = sum(len(terms[j]) if j in new else -len(terms[j]) for j in old ^ new)
            deltas[index] -= self._term_penalty * term_count * len(self._responses[node])
        return deltas

    def rate_parents(self, families: Sequence[FamilyKey]) -> FloatArray:
        """Return (families, nodes): roughly what each node would add as one more parent."""
        ratings, diagonal = [], self._gram.diagonal()
        for node, parents in families:
            given = [term for parent in parents for term in self._terms[parent]]
            rows, responses = self._gram[given], self._responses[node]
            loadings = np.linalg.inv(np.linalg.cholesky(rows[:, given].astype(np.float64))) @ rows
            covariances = self._gram[responses] - loadings[:, responses].T @ loadings
            variances = (diagonal - np.square(loadings).sum(0)).clip(_RIDGE * diagonal)
            ratings.append(np.add.reduceat((covariances**2 / variances).sum(0), self._starts[:-1]))
        return np.array(ratings)

    def _compute_log_likelihood(self, node: int, parents: Nodes) -> float:
        if (value := self._log_likelihoods.get((node, parents))) is not None:
            return value
        responses, row_count = self._responses[node], self._dataset.row_count
        members = [term for parent in parents for term in self._terms[parent]] + responses
        if (rows := self._observational_rows.get(node)) is None:
            indices = np.array(members)
            gram = self._gram[indices[:, None], indices]
        else:
            values, row_count = self._values[members].take(rows, 1).astype(np.float64), len(rows)
            values -= values.sum(1, keepdims=True) / max(1, row_count)
            gram = values @ values.T + _RIDGE * self._dataset.row_count * np.eye(len(members))
        norms = dpotrf(gram, lower=True, clean=False)[0].diagonal()[-len(responses) :]
        value = -row_count * math.log(abs(math.prod(norms.tolist())))
        return self._log_likelihoods.setdefault((node, parents), value)

    def _build_basis(self, node: int, additive: bool) -> np.ndarray:
        """Return (terms, N): orthonormal, and adjusted for the node's covariates."""
        column = self._dataset.columns[node]
        terms = build_additive_terms(column, slice(None), _MAX_INDICATOR_COUNT)
        terms = terms[: None if additive else 1] * column.observed
        if covariates := self._dataset.adjustment.list_covariates(node):
            inputs = np.array([each.inputs[0, 0] * each.observed for each in covariates]).T
            terms -= (inputs @ np.linalg.lstsq(inputs, terms.T, rcond=None)[0]).T * column.observed
        terms -= terms.sum(1, keepdims=True) / max(1, column.observed.sum()) * column.observed
        basis = orthonormalize(terms)[0]
        return basis if len(basis) else terms[:1]


def build_additive_terms(
    column: Column, rows: IntArray | slice, max_indicator_count: int
) -> FloatArray:
    """Return (terms, rows): a linear term and hinges, or indicators of the most frequent levels."""
    values = column.inputs[0][:, rows].astype(np.float64)
    if column.nominal:
        by_frequency = np.argsort(-column.full_marginal.mass, kind="stable")
        return values[by_frequency[:-1][:max_indicator_count]]
    return np.vstack([values, np.abs(values - _KNOTS)[: max(0, column.levels - 2)]])
