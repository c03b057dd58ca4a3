"""Compute the rows of a suite that an output directory lacks, or has from other code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import pandas as pd
from joblib import cpu_count
from tqdm import tqdm

from pfcausal.errors import InputError
from pfcausal_bench.data.case import FIRST_REPORTED_SEED
from pfcausal_bench.execution.planning import (
    describe_suite,
    filter_sections,
    is_complete,
    plan_runs,
    resolve_time_budget,
)
from pfcausal_bench.execution.run import Run
from pfcausal_bench.execution.scheduling import execute_runs, open_executor, probe_methods
from pfcausal_bench.reporting.report import write_report
from pfcausal_bench.reporting.summary import read_results, write_results_csv
from pfcausal_bench.store import ResultStore, Row
from pfcausal_bench.suite import (
    CHANCE_METHODS,
    SHIPPED_SUITES,
    Suite,
    load_suite,
    parse_suite,
    read_interpreters,
    validate_settings,
)

DEFAULT_COMPARED_METHODS = ("discover", "taborder", "pc", "ges-bic", "boss", "r2-sort")
_COMPARISON_NOTE = (
    "discover, TabOrder and PF-GES received all rows, with any date and identifier columns. The "
    "other methods received the complete rows; results.csv has their number."
)
_KNOWLEDGE_NOTE = " Only the former received the background knowledge, which favours them."
_OUTPUT_FILES = ("results.csv", "report.html", "tables.md", "tables.tex")
_CSV_INTERVAL_SECONDS = 10


def run(
    suite: str | Path | Suite,
    out: str | Path,
    *,
    data: str | Path | None = None,
    sections: Sequence[str] = (),
    cases: Sequence[str] = (),
    methods: Sequence[str] = (),
    tables: int | None = None,
    first_seed: int | None = None,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    threads: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    interpreters: str | Path | Mapping[str, str] | None = None,
    again: bool = False,
    report: bool = True,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Compute the rows of a suite that are missing or outdated in an output directory.

    Args:
        suite: The name of a shipped suite, the path of a TOML file, or a `Suite`.
        out: The output directory.
        data: The data directory; by default that of the suite file, or else `./data`.
        sections, cases, methods: The names to run, in which `*` is a wildcard; by default all.
        tables, first_seed, time_limit, memory_limit, threads: Overrides of the suite's values.
        jobs: The number of concurrent runs; by default the core count divided by `threads`.
        scheduler: The address of a Dask scheduler to run on.
        interpreters: The interpreter path by method name, or a TOML file with that mapping.
        again: Whether to first discard the rows of the selected methods on the selected cases.
        report: Whether to write the report at the end.
        progress: Whether to show a progress bar on stderr; by default, only on a terminal.

    Returns:
        All results in `out`, as from `read_results`.
    """
    overrides: dict[str, Any] = {
        "first_seed": first_seed,
        "time_limit": time_limit,
        "memory_limit": memory_limit,
        "threads": threads,
    }
    validate_settings(overrides | {"tables": tables, "jobs": jobs})
    if data is None:
        is_shipped = isinstance(suite, Suite) or str(suite) in SHIPPED_SUITES
        data = Path("data") if is_shipped else Path(str(suite)).parent
    full_suite = suite if isinstance(suite, Suite) else load_suite(suite)
    selected_suite = replace(
        full_suite,
        sections=[
            replace(s, time_limit=time_limit or s.time_limit, threads=threads or s.threads)
            for s in filter_sections(full_suite.sections, sections, cases, methods)
        ],
        **{name: value for name, value in overrides.items() if value is not None},
    )
    runs, data_errors = plan_runs(
        selected_suite, Path(data).resolve(), tables, read_interpreters(interpreters)
    )

    store = ResultStore(out)
    for name in () if store.read_suites() else _OUTPUT_FILES:
        if Path(out, name).exists():
            raise InputError(f"A run would overwrite {Path(out, name)}. Choose a new directory.")
    if again:
        _discard_rows(store, runs, methods)
    store.append_record("suites", describe_suite(full_suite))
    _record_data_errors(store, runs, data_errors)
    try:
        runs = [run for run in runs if run.case.name not in data_errors]
        _complete_runs(store, runs, scheduler, jobs, again, progress)
    finally:
        write_results_csv(out)
    if report:
        write_report(out)
    return read_results(out)


def compare(
    table: str | Path,
    edges: str | Path | None,
    out: str | Path,
    methods: Sequence[str] = DEFAULT_COMPARED_METHODS,
    *,
    knowledge: str | Path | None = None,
    columns: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    types: Mapping[str, str | Sequence[str]] | None = None,
    na_values: Sequence[str | float] | Mapping[Any, Sequence[str | float]] | None = None,
    time: str | None = None,
    group: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Compare structure-learning methods on one table.

    `discover`, TabOrder and PF-GES receive the table as it was saved, with `knowledge`. The other
    methods receive its complete rows, without the columns that are not variables or any knowledge.

    Args:
        table: The path of a file that `pfcausal discover` accepts.
        edges: The path of the reference DAG, with the columns `cause` and `effect`, or None.
        out: The output directory.
        methods: The names of the methods.
        knowledge: The path of a file with background knowledge.
        columns, drop: As in `read_table`.
        types, na_values, time, group: As in `discover`.
        **options: Keyword arguments of `run`.

    Returns:
        All results in `out`, as from `read_results`.
    """
    if not isinstance(knowledge, str | Path | None):
        raise InputError(f"knowledge must be the path of a file, not {knowledge!r}.")
    user_options = {
        "knowledge": knowledge and str(Path(knowledge).resolve()),
        "columns": columns and list(dict.fromkeys([*columns, *filter(None, (time, group))])),
        "drop": list(drop),
        "types": types,
        "na_values": na_values,
    }
    case = {
        "path": str(Path(table).resolve()),
        "edges": str(Path(edges).resolve()) if edges else "",
        "tiers": "",
        "confounded": "",
        "time": time,
        "group": group,
        "user_options": user_options,
    }
    name = Path(table).name.replace("{", "(").replace("}", ")")
    section = {
        "name": name,
        "cases": [name],
        "methods": methods or DEFAULT_COMPARED_METHODS,
        "metrics": ["shd", "sid", "precision", "recall", "f1", "d_top", "edges", "wall_seconds"],
        "plots": ["graphs", "time"],
        "note": _COMPARISON_NOTE + (_KNOWLEDGE_NOTE if knowledge else ""),
    }
    suite = parse_suite(f"Comparison on {name}", {"cases": {name: case}, "sections": [section]})
    for path in filter(None, (table, edges, knowledge)):
        if not Path(path).is_file():
            raise InputError(f"There is no file {path}.")
    # Reject an invalid file now, instead of recording the same error for each method.
    suite.sections[0].cases[0].build_problem(Path(), FIRST_REPORTED_SEED)
    return run(suite, out, **options)


def _discard_rows(store: ResultStore, runs: list[Run], method_patterns: Sequence[str]) -> None:
    """With `method_patterns`, the chance-level baselines are discarded only if they are named."""
    retained = set(CHANCE_METHODS) - set(method_patterns) if method_patterns else set()
    pairs = {(run.case.name, run.variant.name) for run in runs if run.case_digest}
    store.delete_rows(
        (case, seed, method)
        for case, seed, method in store.read_rows()
        if (case, method) in pairs and method not in retained
    )


def _record_data_errors(store: ResultStore, runs: list[Run], errors: Mapping[str, str]) -> None:
    """Rows that were computed while a case's files existed are not overwritten."""
    computed_cases = {row["case"] for row in store.read_rows().values() if row["case_digest"]}
    for run in runs:
        if run.case.name in errors and run.case.name not in computed_cases:
            store.append_record("results", run.build_row("no-data", errors[run.case.name]))


def _complete_runs(
    store: ResultStore,
    runs: list[Run],
    scheduler: str | None,
    job_count: int | None,
    again: bool,
    progress: bool | None,
) -> None:
    max_threads = max((run.limits.threads for run in runs), default=1)
    with open_executor(scheduler, job_count or max(1, cpu_count() // max_threads)) as executor:
        probes = probe_methods(executor, runs)
        runs = [replace(r, code_digest=probes[r.variant.method].get("code_digest")) for r in runs]
        disable = None if progress is None else not progress
        # A run whose time budget is another run's wall time must start after that run has ended.
        for has_reference in sorted({bool(run.variant.time_budget_from) for run in runs}):
            stored_rows = store.read_rows()
            stage = [
                resolve_time_budget(run, stored_rows)
                for run in runs
                if bool(run.variant.time_budget_from) == has_reference
            ]
            pending = [run for run in stage if not is_complete(run, stored_rows.get(run.key))]
            rows = execute_runs(executor, pending, probes, store, reuse_checks=not again)
            with tqdm(total=len(pending), unit="run", disable=disable) as progress_bar:
                _record_rows(store, rows, progress_bar)


def _record_rows(store: ResultStore, rows: Iterable[Row], progress_bar: Any) -> None:
    last_write_time = monotonic()
    for row in rows:
        store.append_record("results", row)
        progress_bar.set_postfix_str(row["method"], refresh=False)
        progress_bar.update()
        if monotonic() - last_write_time > _CSV_INTERVAL_SECONDS:
            write_results_csv(store.directory)
            last_write_time = monotonic()
