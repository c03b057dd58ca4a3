"""Expand a suite into runs, and decide which stored rows need no recomputation."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

from pfcausal.errors import InputError
from pfcausal_bench.data.case import FIRST_REPORTED_SEED
from pfcausal_bench.execution.processes import Limits
from pfcausal_bench.execution.run import Run
from pfcausal_bench.store import ATTEMPTED_STATUSES, Row, RowKey
from pfcausal_bench.suite import CHANCE_METHODS, Section, Suite, match_names


def filter_sections(
    sections: list[Section],
    section_patterns: Sequence[str],
    case_patterns: Sequence[str],
    method_patterns: Sequence[str],
) -> list[Section]:
    """Restrict `sections` to the names that match each list of patterns.

    An empty list matches every name. The chance-level baselines are always retained.

    Raises:
        InputError: If a pattern has no match, or no run remains.
    """
    section_names = match_names(section_patterns or "*", (s.name for s in sections), "section")
    sections = [section for section in sections if section.name in section_names]
    all_cases = dict.fromkeys(case.name for section in sections for case in section.cases)
    all_methods = dict.fromkeys(method.name for section in sections for method in section.methods)
    case_names = match_names(case_patterns or "*", all_cases, "case")
    method_names = match_names(method_patterns or "*", all_methods, "method")
    filtered = [
        replace(
            section,
            cases=[case for case in section.cases if case.name in case_names],
            methods=[m for m in section.methods if m.name in (*method_names, *CHANCE_METHODS)],
        )
        for section in sections
        if any(method.name in method_names for method in section.methods)
    ]
    if not any(section.cases for section in filtered):
        raise InputError("No section runs any of those methods on any of those cases.")
    return filtered


def plan_runs(
    suite: Suite, data_directory: Path, table_count: int | None, interpreters: Mapping[str, str]
) -> tuple[list[Run], dict[str, str]]:
    """Expand a suite into runs.

    Args:
        suite: The suite, with any overrides applied.
        data_directory: The directory of the data files.
        table_count: The requested number of datasets for each case, or None for the suite's.
        interpreters: The interpreter path by method name.

    Returns:
        The distinct runs, and an error message for each case whose files cannot be read.
    """
    runs: dict[RowKey, Run] = {}
    data_errors: dict[str, str] = {}
    for section in suite.sections:
        time_limit = section.time_limit or suite.time_limit
        limits = Limits(time_limit, suite.memory_limit, section.threads or suite.threads)
        variants = [point for variant in section.methods for point in variant.expand_grid()]
        default_count = section.tables or suite.tables
        for case in section.cases:
            try:
                digest = case.compute_digest(data_directory)
                seeds = case.get_seeds(data_directory, suite.first_seed, default_count, table_count)
            except OSError as error:
                data_errors[case.name] = f"Cannot read {error.filename}. Check --data."
                digest, seeds = None, range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + 1)
            for seed, variant in product(seeds, variants):
                python = interpreters.get(variant.method)
                run = Run(case, digest, seed, variant, limits, data_directory, python)
                runs.setdefault(run.key, run)
    return list(runs.values()), data_errors


def resolve_time_budget(run: Run, stored_rows: Mapping[RowKey, Row]) -> Run:
    """Set `time_budget` to the wall time of the row that `time_budget_from` names, if it exists."""
    reference_row = stored_rows.get(
        (run.case.name, run.seed, run.variant.time_budget_from or ""), {}
    )
    return replace(run, time_budget=reference_row.get("wall_seconds"))


def is_complete(run: Run, row: Row | None) -> bool:
    """Return whether the stored `row` should be retained instead of executing `run`."""
    if not row or row["status"] not in ATTEMPTED_STATUSES:
        return False
    if (row["case_digest"], row["method_digest"]) != (run.case_digest, run.variant.digest):
        return False
    if run.code_digest is None:
        # The method is unavailable now, which must not overwrite an earlier result.
        return True
    return not (
        row.get("code_digest") != run.code_digest
        or run.time_budget not in (None, row.get("time_budget"))
        or (row["status"] == "timeout" and row["time_limit"] < run.limits.seconds)
        or (row["status"] == "memory" and row["memory_limit"] < run.limits.gigabytes)
    )


def describe_suite(suite: Suite) -> Row:
    """Return the record from which a report is built without `suite` or its methods."""
    sections = [
        asdict(section)
        | {
            "cases": [
                {"name": case.name, "family": case.family, "parameters": case.parameters}
                for case in section.cases
            ],
            "methods": [
                {"name": method.name, "label": method.label}
                | ({"grid": [point.name for point in method.expand_grid()]} if method.grid else {})
                for method in section.methods
            ],
        }
        for section in suite.sections
    ]
    return {"name": suite.name, "title": suite.title or suite.name, "sections": sections}
