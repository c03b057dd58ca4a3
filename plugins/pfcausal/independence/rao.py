"""Rao's score test of whether one more parent would improve a family's fit.

It asks whether functions of the candidate, alone or multiplied by the parents, explain the
residuals or their magnitude better than functions of the parents do. A test costs a tenth of a
forward pass. It does not refit, so it is free of the random differences between two fits.
"""

import numpy as np
from scipy.special import ndtr

from pfcausal.data.column import Column, Family, FloatArray, IntArray

# On fewer rows, the network finds causes that the test misses.
MIN_TEST_ROWS = 300
_LANDMARK_COUNT = 32
_LOW_FREQUENCY_COUNT, _FREQUENCY_COUNT = 5, 24
_NONLINEAR_INTERACTION_COUNT, _MAX_INTERACTION_TERMS = 8, 24
_RIDGE = 1e-6


def build_basis(column: Column) -> np.ndarray:
    """Return (terms, N): an ordered column's linear term, then level indicators or cosines."""
    if not column.categorical:
        standardized, normal_scores = column.inputs[:, 0]
        frequencies = np.arange(1, _FREQUENCY_COUNT + 1, dtype=np.float32)[:, None]
        return np.vstack([standardized, np.cos(np.pi * frequencies * ndtr(normal_scores))])
    indicators = (column.codes == np.arange(1, column.levels)[:, None]).astype(np.float32)
    return indicators if column.nominal else np.vstack([column.inputs[1], indicators[1:]])


class RaoScoreTest:
    """The test of candidate parents for one family.

    Args:
        family: the target and its current parents.
        fit: (2, complete rows) a numeric target's residuals and their predicted standard
            deviations, or None for a categorical target.
    """

    def __init__(self, family: Family, fit: np.ndarray | None) -> None:
        self._rows = rows = np.flatnonzero(family.find_complete_rows())
        intercept = np.ones((1, len(rows)))
        if fit is None:
            self._responses, self._weights = build_basis(family.target)[:, rows], intercept
        else:
            residuals, scales = fit.astype(np.float64)
            z_scores = (residuals / scales).clip(-4, 4)
            self._responses = np.stack([z_scores, np.log(np.abs(z_scores) + 0.4)])
            self._weights = 1 / (scales / np.median(scales) + 0.2)
        inputs = [parent.inputs[..., rows] for parent in family.parents]
        standardized, normal_scores = np.concatenate([np.zeros((2, 0, len(rows))), *inputs], 1)
        rbf_features = _build_rbf_features(standardized)
        self._moderators = standardized, rbf_features[:_NONLINEAR_INTERACTION_COUNT]
        terms = np.vstack([intercept, standardized, normal_scores, rbf_features])
        self._null_terms = np.vstack([intercept, terms * self._weights])

    def compute_statistic(self, candidate: Column, basis: np.ndarray) -> float:
        """Return the largest of a few nested chi-squares, as a z-score; inf on too few rows.

        Args:
            candidate: the column to test as one more parent.
            basis: `build_basis(candidate)`.
        """
        observed = candidate.observed[self._rows]
        if observed.sum() < MIN_TEST_ROWS:
            return np.inf
        basis = basis.take(self._rows, 1) * self._weights
        linear_end = len(basis) if candidate.nominal else 1
        smooth_end = len(basis) if candidate.categorical else 1 + _LOW_FREQUENCY_COUNT
        moderator_count = max(1, _MAX_INTERACTION_TERMS // linear_end)
        interactions = (
            [basis[:linear_end] * moderator for moderator in moderators[:moderator_count]]
            for moderators in self._moderators
        )
        main_effects = [basis[:linear_end]], [basis[linear_end:smooth_end]]
        groups = [*main_effects, *interactions, [basis[smooth_end:]]]
        term_counts = np.cumsum([sum(map(len, group)) for group in groups])
        max_terms = (observed.sum() - len(self._null_terms) - len(self._responses)) // 2
        if term_counts[2] > max_terms:
            return np.inf
        added = [block for k in np.flatnonzero(term_counts <= max_terms) for block in groups[k]]
        design = np.vstack([self._null_terms, *added, self._responses])
        design = design if observed.all() else design[:, observed]
        squares = _compute_sequential_squares(design, len(self._responses))
        term_counts = term_counts[term_counts <= max_terms]
        chi_squares = squares[:, len(self._null_terms) :].cumsum(1)[:, term_counts - 1]
        degrees = np.outer([1] * len(chi_squares) + [len(chi_squares)], term_counts)
        return _compute_max_z_score(np.vstack([chi_squares, chi_squares.sum(0)]), degrees)


def _compute_max_z_score(chi_squares: FloatArray, degrees: IntArray) -> float:
    # Wilson and Hilferty (1931): the cube root of a chi-square is close to normal.
    roots, variance = np.cbrt(chi_squares / degrees), 2 / (9 * degrees)
    return float(((roots - 1 + variance) / np.sqrt(variance)).max())


def _build_rbf_features(inputs: FloatArray) -> FloatArray:
    """Return (landmarks, rows) multiquadric features of `inputs` (D, rows); none if D is 0."""
    width, row_count = inputs.shape
    landmarks = inputs[:, np.linspace(0, row_count - 1, _LANDMARK_COUNT if width else 0, dtype=int)]
    distances = (inputs**2).sum(0) + (landmarks**2).sum(0)[:, None] - 2 * landmarks.T @ inputs
    return np.sqrt(distances / max(1, width) + 0.3)


def _compute_sequential_squares(design: FloatArray, response_count: int) -> FloatArray:
    """Return (responses, terms) sequential sums of squares, in units of the noise variance.

    The last `response_count` rows of `design` are the responses, and the others are the terms.
    """
    gram = design @ design.T
    gram[np.diag_indices_from(gram)] += _RIDGE * (gram.diagonal() + 1)
    explained, noise = np.hsplit(np.linalg.cholesky(gram)[-response_count:], [-response_count])
    return np.linalg.solve(noise, explained) ** 2 * (design.shape[1] - len(gram))
