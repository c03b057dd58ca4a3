"""Rate every column as one more parent of a family, by a matrix product with its residuals."""

from collections.abc import Sequence

import numpy as np

from pfcausal.data.column import Column, Family
from pfcausal.independence.rao import build_basis
from pfcausal.independence.residuals import orthonormalize

_TERM_COUNT = 6
_MAX_MODERATOR_COUNT = 4


def build_responses(family: Family, fit: np.ndarray | None) -> np.ndarray:
    """Return (responses, N): a family's residuals, their magnitude, and products with parents.

    The arguments are those of `RaoScoreTest`. The responses are 0 on the incomplete rows.
    """
    rows = np.flatnonzero(family.find_complete_rows())
    inputs = [np.ones((1, len(rows))), *(each.inputs[0][:, rows] for each in family.parents)]
    design = np.vstack(inputs)
    if fit is None:
        values = build_basis(family.target)[:_TERM_COUNT, rows].astype(np.float64)
    else:
        z_scores = (fit[0].astype(np.float64) / fit[1]).clip(-4, 4)
        moderated = design[: 1 + _MAX_MODERATOR_COUNT] * z_scores
        values = np.vstack([moderated, np.log(np.abs(z_scores) + 0.4)])
    responses = np.zeros((len(values), len(family.target.codes)), np.float32)
    if len(rows):
        orthonormal = orthonormalize(design)[0]
        values = values - values @ orthonormal.T @ orthonormal / len(rows)
        responses[:, rows] = values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-9)
    return responses


class ColumnRater:
    """Holds a few smooth, orthonormal terms of each of the `columns`."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._terms = np.zeros((len(columns), _TERM_COUNT, len(columns[0].codes)), np.float32)
        for terms, column in zip(self._terms, columns, strict=True):
            if column.observed.any():
                basis = build_basis(column)[:_TERM_COUNT, column.observed].astype(np.float64)
                basis = orthonormalize(basis - basis.mean(1, keepdims=True))[0]
                terms[: len(basis), column.observed] = basis * column.observed.mean() ** -0.5

    def rate_columns(self, responses: Sequence[np.ndarray]) -> np.ndarray:
        """Return (families, columns) the largest z-score among each family's `responses`."""
        column_count, _, row_count = self._terms.shape
        products = np.vstack(responses) @ self._terms.reshape(-1, row_count).T
        squares = np.square(products).reshape(-1, column_count, _TERM_COUNT)
        # The root of a chi-square, less the root of its degrees of freedom, is close to normal.
        z_scores = np.maximum(
            np.sqrt(squares[..., 0]) - 1, np.sqrt(squares.sum(-1)) - _TERM_COUNT**0.5
        )
        return np.maximum.reduceat(z_scores, np.cumsum([0, *map(len, responses[:-1])]))
