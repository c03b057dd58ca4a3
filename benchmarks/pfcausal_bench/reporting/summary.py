"""Load the stored rows as one table of results, and aggregate them into means with intervals."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from pfcausal.io.write import format_delimited, write_table
from pfcausal_bench.fingerprint import compute_code_digest
from pfcausal_bench.metrics.registry import METRICS
from pfcausal_bench.store import ANSWERED_STATUSES, ATTEMPTED_STATUSES, ResultStore, Row, RowKey
from pfcausal_bench.suite import get_all_methods

_FIRST_COLUMNS = ["case", "table", "seed", "method", "status", "message", "code", "shd"]
_ANSWER_COLUMNS = ["graph", "lagged_graph", "order", "pag", "edge_records"]
_ORDER_METRICS = ["d_top", "violations", "pairs_against_tiers"]
# The first two can contain paths. The others are long, and the same in most rows.
_UNEXPORTED_COLUMNS = ["message", "interpreter", "finished", "hardware", "versions", "adapter"]
_RANKED_METRICS = {"rmse_rank": "rmse", "downstream_rank": "downstream"}
STALE_CODE_STATES = ("outdated", "unknown")


def read_results(out: str | Path) -> pd.DataFrame:
    """Read the results in an output directory.

    Args:
        out: The output directory of `run` or `compare`.

    Returns:
        One row for each run, and one for each selection from a grid. The column `code` is
        "current" if the installed code and weights produced the row, "outdated" if others did,
        "unknown" if that cannot be determined, and empty if the method did not run.
    """
    store = ResultStore(out)
    rows = store.read_rows()
    _add_code_states(rows.values())
    grids = {
        method["name"]: method["grid"]
        for suite in store.read_suites().values()
        for section in suite["sections"]
        for method in section["methods"]
        if "grid" in method
    }
    results = pd.DataFrame([*rows.values(), *_select_grid_points(rows, grids)])
    columns = dict.fromkeys([*_FIRST_COLUMNS, *(m for m in METRICS if m in results), *results])
    results = results.reindex(columns=list(columns))
    return results.sort_values(["case", "method", "seed"], ignore_index=True)


def _add_code_states(rows: Iterable[Row]) -> None:
    """Set `code` in each row, by comparing its `code_digest` with that of the installed method."""
    registry = get_all_methods()
    current_digests: dict[str, str] = {}
    for row in sorted(rows, key=lambda row: row.get("finished", ""), reverse=True):
        if row["status"] not in ATTEMPTED_STATUSES:
            row["code"] = ""
        elif (name := row.get("adapter", "")) not in registry or not row["code_digest"]:
            row["code"] = "unknown"
        else:
            if name not in current_digests:
                # Reading results starts no interpreter, so another one's packages are assumed to
                # have the versions in the method's newest row.
                installed = {} if row["interpreter"] else registry[name].get_versions()
                current_digests[name] = compute_code_digest(
                    registry[name], row["versions"] | installed
                )
            row["code"] = "current" if row["code_digest"] == current_digests[name] else "outdated"


def _select_grid_points(rows: dict[RowKey, Row], grids: dict[str, list[str]]) -> Iterator[Row]:
    """Yield the point with the lowest held-out NLL of each complete grid, with the total time."""
    for case, seed in {key[:2] for key in rows}:
        for name, points in grids.items():
            if not all((case, seed, point) in rows for point in points):
                continue
            candidates = [rows[case, seed, point] for point in points]
            best = dict(min(candidates, key=lambda row: row.get("held_out_nll", np.inf)))
            if best["status"] in ANSWERED_STATUSES:
                finished = [row for row in candidates if row["status"] in ANSWERED_STATUSES]
                for column in ("wall_seconds", "cpu_seconds"):
                    best[column] = sum(row[column] for row in finished)
                best["message"] = (
                    f"Selected {best['method']}; {len(finished)} of {len(candidates)} finished"
                )
            stale_states = (row["code"] for row in candidates if row["code"] in STALE_CODE_STATES)
            yield best | {"method": name, "code": next(stale_states, best["code"])}


def write_results_csv(out: str | Path) -> None:
    """Write results.csv in the directory `out`, without the graphs and orders."""
    results = read_results(out).drop(columns=_ANSWER_COLUMNS, errors="ignore")
    if "versions" in results:
        results["versions"] = results["versions"].map(format_versions)
    write_table(results, Path(out, "results.csv"))


def format_compact_csv(rows: pd.DataFrame) -> str:
    """Format `rows` of `read_results` for publication: no path, no answer, 5 significant digits."""
    rows = rows.drop(columns=[*_ANSWER_COLUMNS, *_UNEXPORTED_COLUMNS], errors="ignore")
    rows = rows.filter(regex="(?<!_digest)$").dropna(axis=1, how="all")
    numbers = rows.select_dtypes(float).map(lambda value: float(f"{value:.5g}"))
    return format_delimited(rows.assign(**numbers).convert_dtypes(), ".csv")


def format_versions(versions: object) -> str:
    """Format a row's `versions` on one line. A missing value gives an empty string."""
    return ", ".join(map(" ".join, versions.items())) if isinstance(versions, dict) else ""


def compute_mean_interval(values: np.ndarray, weights: np.ndarray) -> tuple[float, float] | None:
    """Compute the 95% BCa bootstrap interval of a weighted mean.

    Args:
        values, weights: Shape (datasets,).

    Returns:
        The lower and upper bounds, or None for fewer than three values or a degenerate interval.
    """
    from scipy.stats import bootstrap

    if len(values) < 3:
        return None
    if np.ptp(values) == 0:
        return float(values[0]), float(values[0])
    low, high = bootstrap(
        (values, weights),
        lambda v, w, axis: np.average(v, axis, w),
        paired=True,
        method="BCa",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return (float(low), float(high)) if np.isfinite(low + high) else None


@dataclass(frozen=True)
class Aggregate:
    """The values of one metric for one method on one case.

    Attributes:
        values, weights: One element for each dataset on which the metric is defined.
        failures: The number of runs without an answer, by status.
        passed_checks: False if the method failed a sanity check.
        stale_states: The members of `STALE_CODE_STATES` that occur among the rows.
    """

    values: np.ndarray
    weights: np.ndarray
    failures: dict[str, int]
    passed_checks: bool
    stale_states: list[str]

    @property
    def mean(self) -> float:
        """The weighted mean, or NaN if there are no values."""
        return float(np.average(self.values, weights=self.weights)) if len(self.values) else np.nan

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """The 95% BCa bootstrap interval of the mean."""
        return compute_mean_interval(self.values, self.weights)


def select_section_rows(results: pd.DataFrame, section: Row) -> pd.DataFrame:
    """Return the rows of `results` that belong to `section`, with rank metrics added.

    A method is ranked on a case only if it ran on all of the case's datasets. A failure ranks last.
    """
    cases, methods = ([item["name"] for item in section[key]] for key in ("cases", "methods"))
    rows = results[results["case"].isin(cases) & results["method"].isin(methods)].copy()
    # The order of the empty graph would duplicate the random order.
    rows.loc[rows["method"] == "empty", rows.columns.intersection(_ORDER_METRICS)] = np.nan
    failed_methods = rows["method"][rows["status"] == "failed-check"]
    attempted = rows[rows["status"].isin(ATTEMPTED_STATUSES) & ~rows["method"].isin(failed_methods)]
    run_counts = attempted.groupby(["case", "method"])["seed"].transform("size")
    complete = attempted[run_counts == attempted.groupby("case")["seed"].transform("nunique")]
    for rank_name, metric_name in _RANKED_METRICS.items():
        if metric_name in rows:
            by_dataset = complete.groupby(["case", "seed"])[metric_name]
            ranks = by_dataset.rank(na_option="bottom")
            rows[rank_name] = ranks.where(by_dataset.transform("count") > 0)
    return rows


def aggregate_metric(rows: pd.DataFrame, metric_name: str) -> dict[tuple[str, str], Aggregate]:
    """Return the `Aggregate` of `metric_name` for each (method, case) that occurs in `rows`."""
    weight_column = METRICS[metric_name].weight_column
    table = rows.reindex(columns=[metric_name, weight_column]).astype(float).to_numpy()
    values, weights = table[:, 0], table[:, 1] if weight_column else np.ones(len(rows))
    statuses, code_states, aggregates = rows["status"].to_numpy(), rows["code"].to_numpy(), {}
    for key, indices in rows.groupby(["method", "case"]).indices.items():
        defined = indices[np.isfinite(values[indices]) & (weights[indices] > 0)]
        aggregates[key] = Aggregate(
            values[defined],
            weights[defined],
            Counter(status for status in statuses[indices] if status not in ANSWERED_STATUSES),
            passed_checks="failed-check" not in statuses[indices],
            stale_states=[state for state in STALE_CODE_STATES if state in code_states[indices]],
        )
    return aggregates
