"""Plot a section: accuracy against time, curves over a setting, heat maps and order shifts."""

import base64
import io
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from pfcausal_bench.metrics.registry import COST_METRICS, METRICS
from pfcausal_bench.reporting.agreement import plot_graphs
from pfcausal_bench.reporting.panels import (
    MAX_PANEL_COLUMNS,
    add_method_legend,
    create_panels,
    get_method_style,
)
from pfcausal_bench.reporting.reliability import plot_reliability
from pfcausal_bench.reporting.summary import Aggregate, aggregate_metric
from pfcausal_bench.store import Row
from pfcausal_bench.suite import CHANCE_METHODS

_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_Aggregates = dict[tuple[str, str], Aggregate]


def render_section_plots(section: Row, rows: pd.DataFrame) -> list[tuple[str, str]]:
    """Render the plots of a section.

    Args:
        section: The stored description of the section.
        rows: Its results, from `select_section_rows`.

    Returns:
        The caption and the SVG data URL of each plot.
    """
    plots = []
    with matplotlib.rc_context(_STYLE):
        for name in section["plots"]:
            for caption, figure in _PLOT_FUNCTIONS.get(name, _plot_curves)(name, section, rows):
                figure.savefig(buffer := io.BytesIO(), format="svg")
                encoded = base64.b64encode(buffer.getvalue()).decode()
                plots.append((caption, f"data:image/svg+xml;base64,{encoded}"))
    return plots


def _get_valid_aggregates(rows: pd.DataFrame, metric: str) -> _Aggregates:
    return {
        key: aggregate
        for key, aggregate in aggregate_metric(rows, metric).items()
        if aggregate.passed_checks and len(aggregate.values)
    }


def _draw_series(axes: Any, x: list[float], points: list[Aggregate], style: dict[str, Any]) -> Any:
    for x_value, aggregate in zip(x, points, strict=True):
        if aggregate.interval:
            axes.vlines(
                x_value, *aggregate.interval, color=style["color"], linewidth=0.8, alpha=0.6
            )
    return axes.plot(x, [aggregate.mean for aggregate in points], **style)[0]


def _format_log_axis(axis: Any) -> None:
    """Label the ticks with plain numbers, because the default labels require mathtext."""
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1.0,) if high > 100 * low else (1.0, 2.0, 5.0)))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(NullLocator())


def _plot_against_time(_: str, section: Row, rows: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    metric = next((name for name in section["metrics"] if name not in COST_METRICS), "shd")
    time_metric = next(
        (name for name in section["metrics"] if name.endswith("seconds")), "wall_seconds"
    )
    errors, times = _get_valid_aggregates(rows, metric), _get_valid_aggregates(rows, time_metric)
    cases = [c["name"] for c in section["cases"] if any(key[1] == c["name"] for key in errors)]
    if not cases:
        return
    figure, panels = create_panels(len(cases))
    lines = {}
    for axes, case in zip(panels, cases, strict=True):
        axes.set(
            title=case,
            xlabel=METRICS[time_metric].label,
            ylabel=METRICS[metric].label,
            xscale="log",
        )
        for method in section["methods"]:
            name, style = method["name"], get_method_style(section, method)
            if aggregate := errors.get((name, case)):
                lines[name] = (
                    axes.axhline(aggregate.mean, linewidth=1, **style)
                    if name in CHANCE_METHODS
                    else _draw_series(
                        axes, [times[name, case].mean], [aggregate], style | {"linestyle": ""}
                    )
                )
        axes.margins(0.12)
        _format_log_axis(axes.xaxis)
    yield f"{METRICS[metric].label} against time", add_method_legend(figure, section, lines)


def _plot_curves(setting: str, section: Row, rows: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """Draw one panel for each metric and each group of cases that differ only in `setting`."""
    groups: dict[str, dict[float, str]] = {}
    for case in section["cases"]:
        other_settings = dict(case["parameters"])
        if (value := other_settings.pop(setting)) is not None:
            groups.setdefault(repr(sorted(other_settings.items())), {})[value] = case["name"]
    panel_contents = [
        (metric, aggregates, dict(sorted(group.items())))
        for metric in section["metrics"][:MAX_PANEL_COLUMNS]
        for aggregates in [_get_valid_aggregates(rows, metric)]
        for group in groups.values()
        if len({case for _, case in aggregates} & set(group.values())) > 1
    ]
    if not panel_contents:
        return
    figure, panels = create_panels(len(panel_contents))
    lines = {}
    for axes, (metric, aggregates, group) in zip(panels, panel_contents, strict=True):
        for method in section["methods"]:
            name = method["name"]
            points = {
                x: aggregates[name, case] for x, case in group.items() if (name, case) in aggregates
            }
            if points and not (name in CHANCE_METHODS and metric in COST_METRICS):
                lines[name] = _draw_series(
                    axes, [*points], [*points.values()], get_method_style(section, method)
                )
        if setting in ("rows", "nodes"):
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        if metric.endswith("seconds") and axes.lines:
            axes.set_yscale("log")
            _format_log_axis(axes.yaxis)
        axes.set_xticks(list(group), list(map(str, group)))
        title = next(iter(group.values())).partition(", ")[0] if len(groups) > 1 else ""
        axes.set(title=title, xlabel=setting, ylabel=METRICS[metric].label)
    yield f"By {setting}", add_method_legend(figure, section, lines)


def _plot_heatmap(_: str, section: Row, rows: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    metric = METRICS[section["metrics"][0]]
    aggregates = _get_valid_aggregates(rows, section["metrics"][0])
    if not aggregates:
        return
    labels = {method["name"]: method["label"] for method in section["methods"]}
    means = pd.Series({key: aggregate.mean for key, aggregate in aggregates.items()}).unstack(0)
    means = means.reindex([case["name"] for case in section["cases"]], columns=list(labels))
    means = means.dropna(how="all").dropna(how="all", axis=1)
    figure = Figure((4 + 0.6 * means.shape[1], 1.8 + 0.3 * len(means)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(means, cmap="Blues", vmin=0, aspect="auto")
    figure.colorbar(image, label=metric.label)
    axes.set_xticks(range(means.shape[1]), means.columns.map(labels), rotation=35, ha="right")
    axes.set_yticks(range(len(means)), means.index)
    for (row, column), value in np.ndenumerate(means.to_numpy()):
        if np.isfinite(value):
            color = "white" if value > 0.6 * image.get_clim()[1] else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=color)
    yield f"{metric.label} by case and method", figure


def _plot_order_shifts(_: str, section: Row, rows: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """Compare the first method's orders between cases, on each case's first dataset."""
    method = section["methods"][0]
    method_rows = rows[rows["method"] == method["name"]].reindex(columns=["case", "order"]).dropna()
    first_orders = method_rows.groupby("case")["order"].first()
    orders = {
        c["name"]: first_orders[c["name"]] for c in section["cases"] if c["name"] in first_orders
    }
    if len(orders) > 1 and len(set(map(frozenset, orders.values()))) == 1:
        from pfcausal import compare_orders

        yield f"Changes in the order of {method['label']}", compare_orders(orders).plot()


_PLOT_FUNCTIONS = {
    "time": _plot_against_time,
    "heat": _plot_heatmap,
    "shifts": _plot_order_shifts,
    "reliability": plot_reliability,
    "graphs": plot_graphs,
}
