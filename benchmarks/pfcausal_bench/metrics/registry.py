"""The metrics that a report can show, by their column name in results.csv."""

from typing import NamedTuple


class Metric(NamedTuple):
    """How a metric is aggregated and displayed.

    Attributes:
        label: The name in reports.
        sign: -1 if lower is better, 1 if higher is better, and 0 if neither is.
        decimals: The number of decimals to display.
        weight_column: The column that weights each dataset in the mean, if any.
    """

    label: str
    sign: int
    decimals: int
    weight_column: str | None = None


METRICS = {
    "shd": Metric("CPDAG SHD", -1, 1),
    "sid": Metric("CPDAG SID", -1, 1),
    "precision": Metric("Precision", 1, 2),
    "recall": Metric("Recall", 1, 2),
    "f1": Metric("F1", 1, 2),
    "skeleton_recall": Metric("Adjacency recall", 1, 2),
    "skeleton_f1": Metric("Adjacency F1", 1, 2),
    "dag_shd": Metric("SHD to the DAG", -1, 1),
    "dag_sid": Metric("SID to the DAG", -1, 1),
    "edges": Metric("Edges", 0, 1),
    "no_edge": Metric("Fraction of empty graphs", 0, 2),
    "arrows_right": Metric("Correctly directed edges", 1, 1),
    "arrows_wrong": Metric("Reversed edges", -1, 1),
    "arrows_given": Metric("Directed true adjacencies", 0, 2),
    "direction_accuracy": Metric("Direction accuracy", 1, 2, "direction_weight"),
    "reversible_right": Metric("Reversible edges directed correctly", 1, 2, "reversible"),
    "reversible_wrong": Metric("Reversible edges directed incorrectly", -1, 2, "reversible"),
    "against_tiers": Metric("Tier violations", -1, 1),
    "across_tiers": Metric("Directed edges between tiers", 0, 1),
    "against_tiers_fraction": Metric("Fraction of tier violations", -1, 2, "across_tiers"),
    "lagged_precision": Metric("Precision with lags", 1, 2),
    "lagged_recall": Metric("Recall with lags", 1, 2),
    "lagged_f1": Metric("F1 with lags", 1, 3),
    "summary_precision": Metric("Summary-graph precision", 1, 2),
    "summary_recall": Metric("Summary-graph recall", 1, 2),
    "summary_f1": Metric("Summary-graph F1", 1, 2),
    "dependent": Metric("Fraction modelled as dependent", 0, 3),
    "wrong_marks": Metric("Wrong PAG endpoint marks", -1, 1),
    "directed_right": Metric("Directed edges into a descendant", 1, 2, "directed_count"),
    "confident_precision": Metric("Precision of arrows at p ≥ 0.9", 1, 3, "confident_count"),
    "confident_coverage": Metric("Fraction of edges at p ≥ 0.9", 1, 3, "scored_arrow_count"),
    "confident_recall": Metric("Recall of true arrows at p ≥ 0.9", 1, 3, "true_arrow_count"),
    "overconfidence": Metric(
        "Stated minus observed rate, p from 0.5 to 0.9", 0, 3, "moderate_count"
    ),
    "brier": Metric("Brier score", -1, 3, "brier_count"),
    "label_brier": Metric("Brier score of the labels", -1, 3, "label_brier_count"),
    "held_out_nll": Metric("Held-out NLL", -1, 2),
    "d_top": Metric("d_TOP", -1, 3),
    "pairs_against_tiers": Metric("Fraction of pairs against the tiers", -1, 3),
    "violations": Metric("Order violations", -1, 1),
    "rmse": Metric("RMSE", -1, 3),
    "rmse_rank": Metric("Rank by RMSE", -1, 1),
    "downstream": Metric("XGBoost error", -1, 3),
    "downstream_rank": Metric("Rank by XGBoost error", -1, 1),
    "nll": Metric("NLL", -1, 2),
    "covered": Metric("Coverage of 90% intervals", 0, 2),
    "mse": Metric("MSE", -1, 4),
    "mse_shifted": Metric("MSE after the intervention", -1, 4),
    "score_cpu_ms": Metric("CPU ms per score", -1, 1),
    "rejected_05": Metric("Rejection rate at 0.05", 0, 3),
    "rejected_001": Metric("Rejection rate at 0.001", 0, 4),
    "query_cpu_ms": Metric("CPU ms per query", -1, 1),
    "wall_seconds": Metric("Seconds", -1, 2),
    "cpu_seconds": Metric("CPU seconds", -1, 2),
    "peak_gb": Metric("Peak GB", -1, 2),
}
COST_METRICS = ("wall_seconds", "cpu_seconds", "peak_gb")
