"""Features of one column and of its fit given some parents, for the edge network."""

import math
from functools import cache

import numpy as np

from pfcausal.data.column import Column
from pfcausal.graph.pdag import FamilyKey
from pfcausal.likelihood.cache import LikelihoodCache
from pfcausal.likelihood.evaluators import LeaveOneOutEvaluator

_NOISE_FEATURE_COUNT = 5
_DEPENDENCE_FEATURE_COUNT = 5


def describe_values(column: Column) -> list[float]:
    """Return features of the scale of `column`: its levels, their balance and a mass at an end."""
    fractions = np.bincount(column.codes[column.observed], minlength=2) / max(
        1, column.observed.sum()
    )
    entropy = -float(fractions @ np.log(fractions + 1e-9))
    return [
        column.nominal,
        column.categorical,
        column.levels == 2,
        math.log(min(column.levels, 200)) / 3,
        fractions.max(),
        0 if column.nominal else fractions[[0, -1]].max(),
        2 * (math.log(len(fractions)) - entropy),
        2 * (1 - column.observed.mean()),
    ]


def encode_nats(nats: float) -> float:
    """Compress a log-likelihood ratio to a feature of order 1."""
    return math.asinh(nats / 4) / 2 if math.isfinite(nats) else 0.0


class ResidualFeatures:
    """Describes the leave-one-out residuals in `likelihoods`; 0 for a categorical target."""

    def __init__(self, likelihoods: LikelihoodCache[LeaveOneOutEvaluator]) -> None:
        self._dataset, self._fits = likelihoods.dataset, likelihoods.evaluator.residuals
        self._get_fit = cache(self._read_fit)

    def describe_noise(self, key: FamilyKey) -> list[float]:
        """Return whether there are residuals, their scale, its variation, and their shape."""
        if (fit := self._get_fit(key)) is None:
            return [0.0] * _NOISE_FEATURE_COUNT
        _, z_scores, log_scales = fit
        squares = z_scores * z_scores
        return [
            1.0,
            log_scales.mean(),
            math.log(log_scales.std() + 0.02) + 2,
            math.asinh(3 * abs(squares @ z_scores) / len(squares)),
            3 * math.log(squares @ squares / len(squares) / 3 + 0.01),
        ]

    def describe_dependence(self, key: FamilyKey, parent: int) -> list[float]:
        """Return how the magnitude of the residuals varies with `parent`, and where it is large."""
        if (fit := self._get_fit(key)) is None:
            return [0.0] * _DEPENDENCE_FEATURE_COUNT
        rows, z_scores, log_scales = fit
        inputs = self._dataset.columns[parent].inputs[1, 0, rows]
        magnitudes = np.log(np.abs(z_scores) + 0.4) + log_scales
        bins = (inputs * 1.5).clip(-3, 2.99).astype(np.float64) // 1 + 3
        counts = np.bincount(bins := bins.astype(np.int64), minlength=6) + 1e-9
        centered = magnitudes - magnitudes.mean()
        between = np.square(np.bincount(bins, centered, 6)) @ (1 / counts)
        skews = np.square(np.bincount(bins, z_scores * np.abs(z_scores), 6)) @ (1 / counts)
        return [
            encode_nats(between / (centered.var() + 1e-9) - 5),
            math.sqrt(between / len(rows)) * 5,
            5 * abs(centered @ inputs) / len(rows),
            5 * centered @ np.abs(inputs) / len(rows),
            encode_nats(skews - 5),
        ]

    def compute_correlations(self, keys: list[FamilyKey]) -> np.ndarray:
        """Return (2, keys, keys) z-scores of the correlations of residuals, and of magnitudes."""
        series = np.zeros((2, len(keys), self._dataset.row_count), np.float32)
        for index, key in enumerate(keys):
            if (fit := self._get_fit(key)) is not None:
                rows, z_scores, _ = fit
                series[:, index, rows] = z_scores, _standardize_values(np.abs(z_scores))
        return np.abs(series @ series.mT) * (1 - np.eye(len(keys))) / series.shape[-1] ** 0.5

    def _read_fit(self, key: FamilyKey) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        if key not in self._fits:
            return None
        residuals, scales = self._fits[key].astype(np.float64)
        rows = np.flatnonzero(self._dataset.get_family(key).find_complete_rows())
        scales = scales.clip(1e-4, 1e4)
        return rows, _standardize_values((residuals / scales).clip(-6, 6)), np.log(scales)


def _standardize_values(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-9)
