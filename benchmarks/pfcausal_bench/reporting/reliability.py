"""Reliability diagrams: stated probabilities against observed rates, pooled over edges."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

from pfcausal_bench.metrics.probabilities import EdgeRecord, list_scored_arrows
from pfcausal_bench.reporting.panels import add_method_legend, create_panels, get_method_style
from pfcausal_bench.store import Row

# Division gives the same floats as the literals, so a probability of 0.9 is in the last bin.
_BIN_BOUNDARIES = np.arange(1, 10) / 10
_Forecasts = list[tuple[float, bool]]


def compute_reliability_bins(forecasts: _Forecasts) -> pd.DataFrame:
    """Group `(probability, outcome)` pairs into ten bins of equal width, and omit NaN.

    Returns:
        For each non-empty bin, the mean `stated` probability, the `observed` rate, the
        `edge_count`, and the `low` and `high` bounds of the rate's 95% Wilson interval.
    """
    table = pd.DataFrame(forecasts, columns=["stated", "observed"], dtype=float).dropna()
    bins = []
    for _, group in table.groupby(np.digitize(table["stated"], _BIN_BOUNDARIES)):
        test = binomtest(int(group["observed"].sum()), len(group))
        bins.append((*group.mean(), len(group), *test.proportion_ci(method="wilson")))
    return pd.DataFrame(bins, columns=["stated", "observed", "edge_count", "low", "high"])


def _list_neither_forecasts(records: list[EdgeRecord]) -> _Forecasts:
    """Tiers cannot show that a dependence is confounded, so only a graph is a reference."""
    return [
        (record["p_neither"], record["truth"] == "neither")
        for record in records
        if record["reference"] == "graph" and record["truth"] != "unknown"
    ]


_DIAGRAMS: dict[str, Callable[[list[EdgeRecord]], _Forecasts]] = {
    "the arrows": list_scored_arrows,
    "p_neither, on the datasets with a reference graph": _list_neither_forecasts,
}


def plot_reliability(_: str, section: Row, rows: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """Yield the captions and diagrams of `rows`, with a panel for each `pooled` label."""
    rows = rows[rows["status"] == "ok"].reindex(columns=["case", "method", "edge_records"]).dropna()
    groups = section.get("pooled") or {"": [case["name"] for case in section["cases"]]}
    for subject, list_forecasts in _DIAGRAMS.items():
        curves: dict[str, dict[str, pd.DataFrame]] = {}
        for label, cases in groups.items():
            for name, method_rows in rows[rows["case"].isin(cases)].groupby("method"):
                records = [record for table in method_rows["edge_records"] for record in table]
                if len(bins := compute_reliability_bins(list_forecasts(records))):
                    curves.setdefault(label, {})[name] = bins
        if curves:
            caption = f"Reliability of {subject}, with each bin's edge count and Wilson interval"
            yield caption, _draw_curves(section, curves)


def _draw_curves(section: Row, curves: dict[str, dict[str, pd.DataFrame]]) -> Figure:
    figure, panels = create_panels(len(curves))
    lines: dict[str, Any] = {}
    for axes, (label, bins_by_method) in zip(panels, curves.items(), strict=True):
        axes.set(title=label, xlabel="Stated probability", ylabel="Observed rate", aspect="equal")
        axes.plot([0, 1], [0, 1], color="0.55", linestyle="--", linewidth=1)
        for method in section["methods"]:
            if (bins := bins_by_method.get(method["name"])) is None:
                continue
            style = get_method_style(section, method)
            axes.vlines(bins["stated"], bins["low"], bins["high"], color=style["color"], lw=0.8)
            lines[method["name"]] = axes.plot(bins["stated"], bins["observed"], **style)[0]
            for point in bins.itertuples():
                position = (point.stated, point.low - 0.02)
                axes.text(*position, point.edge_count, size=7, ha="center", va="top")
        axes.set_ylim(-0.1, 1.04)
    return add_method_legend(figure, section, lines)
