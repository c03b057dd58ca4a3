"""The constants that compensate for the errors of one set of network weights."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pfcausal.errors import ModelUnavailableError
from pfcausal.networks.edge_network import EdgePrediction

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Calibration:
    """Thresholds that are valid for one set of weights, and are stored beside them.

    Attributes:
        threshold_intercept: the constant term of the automatic edge threshold, in nats.
        threshold_small_sample: the coefficient of the term that decreases with the row count.
        model_error_per_row: the coefficient of the term that grows with the explained likelihood.
        edge_shrinkage: the log odds that edge probabilities lose on a realistic table.
        edge_series_shrinkage: the further log odds that they lose on a realistic time series.
    """

    threshold_intercept: float
    threshold_small_sample: float
    model_error_per_row: float
    edge_shrinkage: float = 0.0
    edge_series_shrinkage: float = 0.0

    def calibrate_edges(self, prediction: EdgePrediction, is_series: bool) -> np.ndarray:
        """Return (E, 3) the probabilities, with each log odds against the likeliest class shrunk.

        On real tables, only the most confident predictions hold. A temperature would have to
        flatten those too.
        """
        shrinkage = self.edge_shrinkage + self.edge_series_shrinkage * is_series
        shrinkage, probabilities = (
            max(prediction.realism * shrinkage, 1e-9),
            prediction.probabilities,
        )
        odds = probabilities / probabilities.max(1, keepdims=True)
        weights = odds * np.exp(-shrinkage * np.tanh(np.log(odds + 1e-300) / shrinkage))
        return weights / weights.sum(1, keepdims=True)

    def compute_score_error(self, row_count: int) -> float:
        """Return the typical difference, in nats, between the likelihoods of equivalent DAGs."""
        return self.threshold_intercept / 2 + self.model_error_per_row * row_count


def read_calibration(path: Path) -> Calibration:
    """Read a `calibration.json` file.

    Raises:
        ModelUnavailableError: the file is unreadable, malformed or of another format version.
    """
    try:
        fields = dict(json.loads(path.read_bytes()))
        version = fields.pop("format_version", None)
        # Version 1 lacks the edge constants, whose defaults change no probability.
        if version not in (1, FORMAT_VERSION):
            raise ValueError(f"format_version is {version!r}, expected 1 or {FORMAT_VERSION}")
        return Calibration(**{name: float(value) for name, value in fields.items()})
    except (OSError, TypeError, ValueError) as error:
        raise ModelUnavailableError(f"Cannot read the calibration {path}: {error}") from error
