"""Metrics of edge probabilities, from the `edge_records` of a result row.

An edge's arrow is its likelier direction. docs/benchmarks.md defines each metric.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pfcausal_adapters.structure import PROBABILITY_FIELDS
from pfcausal_bench.metrics.graph import Metrics

EdgeRecord = Mapping[str, Any]
# Whether source → target is correct, and whether target → source is. None is unknown.
TRUTH_DIRECTIONS: dict[str, tuple[bool | None, bool | None]] = {
    "forward": (True, False),
    "reverse": (False, True),
    "both": (True, True),
    "neither": (False, False),
    "not_forward": (False, None),
    "not_reverse": (None, False),
    "unknown": (None, None),
}
_CONFIDENT_PROBABILITY, _MODERATE_PROBABILITY = 0.9, 0.5


def list_scored_arrows(records: Iterable[EdgeRecord]) -> list[tuple[float, bool]]:
    """Return the probability and the correctness of each arrow whose truth is known.

    An edge without probabilities has the arrow source → target, with the probability NaN.
    """
    arrows = []
    for record in records:
        probabilities = _get_probabilities(record)
        direction = int(probabilities[1] > probabilities[0])
        if (is_correct := TRUTH_DIRECTIONS[record["truth"]][direction]) is not None:
            arrows.append((float(probabilities[direction]), is_correct))
    return arrows


def compute_probability_metrics(
    records: Sequence[EdgeRecord], true_edges: Collection[tuple[str, str]]
) -> Metrics:
    """Evaluate the probabilities and orientations of one answer.

    Args:
        records: From `build_edge_records`.
        true_edges: The `(cause, effect)` pairs of the reference graph, if there is one.

    Returns:
        Each metric that is defined, and the count that weights it in a mean over datasets.
    """
    scored = [record for record in records if None not in TRUTH_DIRECTIONS[record["truth"]]]
    label_scores = [_compute_brier(_convert_label(record), record["truth"]) for record in scored]
    metrics = _summarize_values("label_brier", "label_brier_count", label_scores)
    if records and all(record["p_forward"] is None for record in records):
        return metrics
    scores = [
        _compute_brier(_get_probabilities(record), record["truth"])
        for record in scored
        if record["p_forward"] is not None
    ]
    arrows = list_scored_arrows(records)
    is_confident = [p >= _CONFIDENT_PROBABILITY for p, _ in arrows]
    is_correct = [correct for p, correct in arrows if p >= _CONFIDENT_PROBABILITY]
    excesses = [
        p - correct for p, correct in arrows if _MODERATE_PROBABILITY <= p < _CONFIDENT_PROBABILITY
    ]
    confident_pairs = {
        (record["source"], record["target"])[::step]
        for record in records
        for probability, step in zip(_get_probabilities(record)[:2], (1, -1), strict=True)
        if probability >= _CONFIDENT_PROBABILITY
    }
    is_recalled = [edge in confident_pairs for edge in true_edges]
    return (
        metrics
        | _summarize_values("brier", "brier_count", scores)
        | _summarize_values("confident_precision", "confident_count", is_correct)
        | _summarize_values("confident_coverage", "scored_arrow_count", is_confident)
        | _summarize_values("confident_recall", "true_arrow_count", is_recalled)
        | _summarize_values("overconfidence", "moderate_count", excesses)
    )


def _get_probabilities(record: EdgeRecord) -> np.ndarray:
    return np.array([record[name] for name in PROBABILITY_FIELDS], dtype=float)


def _convert_label(record: EdgeRecord) -> np.ndarray:
    return np.array([0.5, 0.5, 0] if record["orientation"] == "undecided" else [1.0, 0, 0])


def _compute_brier(probabilities: np.ndarray, truth: str) -> float:
    """In a cycle, the likelier direction is the true class."""
    if truth == "both":
        true_index = int(probabilities[1] > probabilities[0])
    else:
        true_index = ("forward", "reverse", "neither").index(truth)
    return float(np.sum((probabilities - np.eye(3)[true_index]) ** 2))


def _summarize_values(mean_name: str, count_name: str, values: Sequence[float]) -> Metrics:
    return {mean_name: float(np.mean(values)), count_name: len(values)} if values else {}
