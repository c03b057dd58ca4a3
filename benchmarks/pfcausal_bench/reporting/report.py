"""Write the report of a run: a self-contained HTML page, and its tables as Markdown and LaTeX."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pfcausal.errors import InputError
from pfcausal.io.write import write_atomically
from pfcausal_bench.reporting.markup import MARKUPS, Markup
from pfcausal_bench.reporting.summary import (
    format_compact_csv,
    format_versions,
    read_results,
    select_section_rows,
    write_results_csv,
)
from pfcausal_bench.reporting.tables import ReportTable, build_section_tables
from pfcausal_bench.store import ANSWERED_STATUSES, ResultStore, Row
from pfcausal_bench.suite import CHANCE_METHODS, match_names, validate_settings

_CODE_WARNINGS = {
    "outdated": "Results from outdated code, weights or package versions",
    "unknown": "Results from unknown code (format version 1, or an uninstalled method)",
}


class _ReportPart(NamedTuple):
    suite: str
    title: str
    section: Row
    rows: pd.DataFrame
    tables: list[ReportTable]
    warnings: list[str]


def _build_parts(
    out: str | Path, section_patterns: Sequence[str], table_count: int | None
) -> list[_ReportPart]:
    """Omit a section whose only rows are chance-level baselines, which other sections share."""
    validate_settings({"tables": table_count})
    suites = ResultStore(out).read_suites().values()
    sections = [(suite["title"], section) for suite in suites for section in suite["sections"]]
    if not sections:
        raise InputError(f"{out} contains no results. Pass the output directory of a run.")
    names = match_names(section_patterns or "*", (s["name"] for _, s in sections), "section")
    results = read_results(out)
    if table_count:
        results = results[results.groupby("case")["seed"].rank("dense") <= table_count]
    parts = []
    for suite_title, section in sections:
        rows = select_section_rows(results, section)
        if section["name"] in names and not rows["method"].isin(CHANCE_METHODS).all():
            title, tables = section["title"] or section["name"], build_section_tables(section, rows)
            parts.append(
                _ReportPart(suite_title, title, section, rows, tables, _build_code_warnings(rows))
            )
    return parts


def _build_code_warnings(rows: pd.DataFrame) -> list[str]:
    return [
        f"{text}: {', '.join(methods)}. Repeat the run to recompute them."
        for state, text in _CODE_WARNINGS.items()
        if len(methods := rows["method"][rows["code"] == state].unique())
    ]


def _format_parts(parts: list[_ReportPart], markup: Markup) -> str:
    return "\n\n".join(
        block
        for part in parts
        if part.tables
        for block in (markup.format_heading(part.title), *map(markup.format_table, part.tables))
    )


def format_tables(
    out: str | Path, markup: str, sections: Sequence[str] = (), tables: int | None = None
) -> str:
    """Return the report's tables in the `markup` "markdown" or "latex".

    `out`, `sections` and `tables` are as for `write_report`.
    """
    return _format_parts(_build_parts(out, sections, tables), MARKUPS[markup])


def format_rows(out: str | Path, sections: Sequence[str] = (), tables: int | None = None) -> str:
    """Return the rows behind the report's tables as compact CSV, with each run once.

    `out`, `sections` and `tables` are as for `write_report`.
    """
    indices = {index for part in _build_parts(out, sections, tables) for index in part.rows.index}
    return format_compact_csv(read_results(out).loc[sorted(indices)])


def _group_failures(rows: pd.DataFrame) -> list[tuple[str, ...]]:
    """Return (methods, cases, run count, status, message) for each distinct failure."""
    groups = rows[rows["status"] != "ok"].groupby(["status", "message"], sort=False)
    return [
        (
            ", ".join(group["method"].unique()),
            "; ".join(group["case"].unique()),
            str(len(group)),
            *status_and_message,
        )
        for status_and_message, group in groups
    ]


def write_report(out: str | Path, sections: Sequence[str] = (), tables: int | None = None) -> Path:
    """Write report.html, tables.md, tables.tex and results.csv.

    Args:
        out: The output directory of `run` or `compare`.
        sections: The names of the sections to include, in which `*` is a wildcard; by default all.
        tables: Use only this many of each case's datasets, starting from the lowest seed.

    Returns:
        The path of report.html.
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from pfcausal_bench.reporting.plots import render_section_plots

    parts = _build_parts(out, sections, tables)
    write_results_csv(out)
    for markup in MARKUPS.values():
        write_atomically(Path(out, markup.file_name), _format_parts(parts, markup) + "\n")
    results = read_results(out)
    answered = results[results["status"].isin(ANSWERED_STATUSES)]
    answered = answered.reindex(columns=["method", "versions", "hardware"])
    names_without_grid_point = answered["method"].str.replace(r"\[.*", "", regex=True)
    versions = answered["versions"].map(format_versions).groupby(names_without_grid_point)
    loader = PackageLoader("pfcausal_bench.reporting", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    page = environment.get_template("report.html.jinja").render(
        parts=[
            (part, render_section_plots(part.section, part.rows), _group_failures(part.rows))
            for part in parts
        ],
        statuses=results["status"].value_counts().to_dict(),
        seeds=(results["seed"].min(), results["seed"].max()),
        hardware=answered["hardware"].unique(),
        versions=versions.unique().to_dict(),
        checks=ResultStore(out).read_checks().values(),
    )
    write_atomically(path := Path(out, "report.html"), page)
    return path
