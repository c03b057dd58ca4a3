"""Arrange the means of a section as tables, independently of the markup language."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pfcausal_bench.metrics.registry import COST_METRICS, METRICS, Metric
from pfcausal_bench.reporting.summary import Aggregate, aggregate_metric
from pfcausal_bench.store import ATTEMPTED_STATUSES, Row
from pfcausal_bench.suite import CHANCE_METHODS

# Both are in characters.
_PAGE_WIDTH, _MIN_COLUMN_WIDTH = 130, 11


@dataclass(frozen=True)
class Entry:
    """The text of one table cell.

    Attributes:
        mean, interval: The formatted numbers.
        note: The dataset count if it differs from the case's, any failures, and any stale code.
        is_best: Whether this is the best mean on its case.
    """

    mean: str = ""
    interval: str = ""
    note: str = ""
    is_best: bool = False


@dataclass(frozen=True)
class ReportTable:
    """A table in which `entries[i][j]` has the labels `row_labels[i]` and `column_labels[j]`."""

    caption: str
    row_labels: list[str]
    column_labels: list[str]
    entries: list[list[Entry]]


def build_section_tables(section: Row, rows: pd.DataFrame) -> list[ReportTable]:
    """Build the tables of a section.

    Args:
        section: The stored description of the section.
        rows: Its results, from `select_section_rows`.

    Returns:
        A table of methods by cases for each metric. With one case, one table of methods by metrics.
    """
    section, rows = _add_pooled_cases(section, rows[rows["status"].isin(ATTEMPTED_STATUSES)])
    dataset_counts = rows.groupby("case")["seed"].nunique().to_dict()
    case_labels = {
        case["name"]: f"{case['name']} (n={dataset_counts[case['name']]})"
        for case in section["cases"]
        if case["name"] in dataset_counts
    }
    columns = {
        (metric, case): column
        for metric in section["metrics"]
        for case, column in _build_columns(section, rows, metric, dataset_counts).items()
    }
    labels = [method["label"] for method in section["methods"]]
    labels += map(_format_quoted_label, section["quoted"])
    if len(case_labels) == 1:
        by_metric = {METRICS[metric].label: column for (metric, _), column in columns.items()}
        tables = [_build_table(next(iter(case_labels.values())), labels, by_metric)]
    else:
        tables = [
            _build_table(
                METRICS[metric].label,
                labels,
                {label: columns[metric, case] for case, label in case_labels.items()},
            )
            for metric in section["metrics"]
        ]
    return [_transpose_if_wide(table) for table in tables if table.row_labels]


def _add_pooled_cases(section: Row, rows: pd.DataFrame) -> tuple[Row, pd.DataFrame]:
    """Append a case for each label in the section's `pooled`, with the datasets of its members."""
    pooled = section.get("pooled", {})
    dataset_indices = rows.groupby(["case", "seed"]).ngroup()
    copies = [
        rows.assign(case=label, seed=dataset_indices)[rows["case"].isin(names)]
        for label, names in pooled.items()
    ]
    if section.get("pooled_only"):
        rows = rows.iloc[:0]
    cases = [*section["cases"], *({"name": label} for label in pooled)]
    return section | {"cases": cases}, pd.concat([rows, *copies], ignore_index=True)


def _format_quoted_label(label: str) -> str:
    return f"{label}, quoted"


def _build_columns(
    section: Row, rows: pd.DataFrame, metric_name: str, dataset_counts: dict[str, int]
) -> dict[str, dict[str, Entry]]:
    """Return the entries of one metric, by case name and then by method or publication label."""
    metric, aggregates = METRICS[metric_name], aggregate_metric(rows, metric_name)
    omitted = CHANCE_METHODS if metric_name in COST_METRICS else ()
    columns: dict[str, dict[str, Entry]] = {}
    for case_index, case in enumerate(case["name"] for case in section["cases"]):
        if case not in dataset_counts:
            continue
        by_label = {
            method["label"]: aggregates[method["name"], case]
            for method in section["methods"]
            if (method["name"], case) in aggregates and method["name"] not in omitted
        }
        means = {
            label: round(aggregate.mean, metric.decimals)
            for label, aggregate in by_label.items()
            if aggregate.passed_checks and len(aggregate.values)
        }
        best_mean = np.nan
        if len(means) > 1 and metric.sign:
            best_mean = max(means.values(), key=lambda mean: metric.sign * mean)
        columns[case] = {
            label: replace(entry, is_best=means.get(label) == best_mean)
            for label, aggregate in by_label.items()
            if (entry := _format_entry(aggregate, metric, dataset_counts[case])) != Entry()
        }
        for label, quoted in section["quoted"].items():
            # A pooled case has no quoted value.
            values = quoted.get(metric_name, ())
            if case_index < len(values) and np.isfinite(value := values[case_index]):
                columns[case][_format_quoted_label(label)] = Entry(str(value))
    return columns


def _format_entry(aggregate: Aggregate, metric: Metric, dataset_count: int) -> Entry:
    notes = [f"{count} {status}" for status, count in aggregate.failures.items()]
    if notes or len(aggregate.values):
        notes += [f"{state} code" for state in aggregate.stale_states]
    if not len(aggregate.values):
        return Entry(note=", ".join(notes))
    if len(aggregate.values) != dataset_count:
        notes.insert(0, f"n={len(aggregate.values)}")
    if not aggregate.passed_checks:
        notes.append("failed its check")
    numbers = (aggregate.mean, *(aggregate.interval or ()))
    mean, *bounds = (f"{number:.{metric.decimals}f}" for number in numbers)
    return Entry(mean, ", ".join(bounds) if len(set(bounds)) > 1 else "", ", ".join(notes))


def _build_table(
    caption: str, labels: Iterable[str], columns: dict[str, dict[str, Entry]]
) -> ReportTable:
    columns = {title: column for title, column in columns.items() if column}
    labels = [label for label in labels if any(label in column for column in columns.values())]
    entries = [[column.get(label, Entry()) for column in columns.values()] for label in labels]
    return ReportTable(caption, labels, list(columns), entries)


def _transpose_if_wide(table: ReportTable) -> ReportTable:
    """Transpose `table` if it exceeds the page width and its transpose is narrower."""

    def estimate_width(labels: list[str]) -> int:
        return sum(max([_MIN_COLUMN_WIDTH, *map(len, label.split())]) for label in labels)

    if estimate_width(table.column_labels) <= max(_PAGE_WIDTH, estimate_width(table.row_labels)):
        return table
    entries = list(map(list, zip(*table.entries, strict=True)))
    return ReportTable(table.caption, table.column_labels, table.row_labels, entries)
