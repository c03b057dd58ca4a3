"""The work items of a local thread or a Dask worker: a probe, a check or a run."""

import os
import platform
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock

import psutil

from pfcausal.errors import InputError
from pfcausal_bench.data.case import Case
from pfcausal_bench.data.problem import Problem
from pfcausal_bench.execution.processes import JobError, Limits, run_job
from pfcausal_bench.execution.user_table import build_user_instance
from pfcausal_bench.fingerprint import compute_code_digest
from pfcausal_bench.store import Row, RowKey
from pfcausal_bench.suite import Variant, get_all_methods
from pfcausal_bench.tasks import TASKS

# The SERGIO simulator deadlocks if two threads make their first call to it concurrently.
_problem_lock = Lock()


@dataclass(frozen=True)
class Run:
    """One method variant on one dataset.

    Attributes:
        case_digest: From `Case.compute_digest`, or None if the case's files are missing.
        python: The path of the method's interpreter, or None for the harness's.
        code_digest: From `probe_method`, or None if the method has not been probed successfully.
        time_budget: The seconds that the variant `time_budget_from` took on this dataset.
    """

    case: Case
    case_digest: str | None
    seed: int
    variant: Variant
    limits: Limits
    data_directory: Path
    python: str | None
    code_digest: str | None = None
    time_budget: float | None = None

    @property
    def key(self) -> RowKey:
        """The key of this run's row in the store."""
        return self.case.name, self.seed, self.variant.name

    def build_row(self, status: str, message: str = "") -> Row:
        """Return this run's row with `status` and `message`, and without metrics."""
        return {
            "case": self.case.name,
            "seed": self.seed,
            "method": self.variant.name,
            "status": status,
            "message": message,
            "time_limit": self.limits.seconds,
            "memory_limit": self.limits.gigabytes,
            "threads": self.limits.threads,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "adapter": self.variant.method,
            "interpreter": self.python,
            "case_digest": self.case_digest,
            "method_digest": self.variant.digest,
            "code_digest": self.code_digest,
        } | ({"time_budget": self.time_budget} if self.time_budget else {})


@cache
def _describe_hardware() -> str:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    memory_gib = psutil.virtual_memory().total / 2**30
    return f"{processor}, {os.cpu_count()} cores, {memory_gib:.0f} GiB, {platform.system()}"


@lru_cache(64)
def _get_problem(case: Case, case_digest: str | None, data_directory: Path, seed: int) -> Problem:
    """Building a problem can cost more than a fast method. `case_digest` is only a cache key."""
    return case.build_problem(data_directory, seed)


def execute_run(run: Run, check_result: Row) -> Row:
    """Build the dataset, run the method and evaluate its answer.

    Args:
        run: The run to execute.
        check_result: The method's record from `check_method` or `probe_method`. A run that
            returns an answer gets its status: "ok" or "failed-check".

    Returns:
        The result row. A failure is returned as a row with another status, and is never raised.
    """
    context: Row = {"hardware": _describe_hardware(), "versions": check_result["versions"]}
    if (reference := run.variant.time_budget_from) and not run.time_budget:
        return run.build_row("unavailable", f"Its time_budget needs a finished run of {reference}")
    try:
        with _problem_lock:
            problem = _get_problem(run.case, run.case_digest, run.data_directory, run.seed)
        row_count, column_count = problem.table.shape
        context |= {"table": problem.name, "rows": row_count, "columns": column_count}
        method, options = get_all_methods()[run.variant.method], dict(run.variant.options)
        if run.time_budget:
            options["time_budget"] = run.time_budget
        if problem.original is None:
            instance = TASKS[run.case.task].build_instance(run.case, problem, run.seed)
        else:
            instance, user_options = build_user_instance(run.case, problem, run.seed, method)
            options |= user_options
            context["rows"] = len(instance.inputs[0])
        for name in run.variant.uses:
            if name not in instance.side_information:
                raise InputError(f"The method uses {name}, which this case does not have.")
            options |= instance.side_information[name]
        outcome = run_job(method, run.python, run.limits, "run", instance.inputs, run.seed, options)
        measurements = {
            "wall_seconds": outcome.wall_seconds,
            "cpu_seconds": outcome.cpu_seconds,
            "peak_gb": outcome.peak_memory_bytes and outcome.peak_memory_bytes / 1e9,
            "versions": outcome.versions,
        }
        metrics = instance.evaluate(outcome.answer)
        message = "" if check_result["status"] == "ok" else check_result["message"]
        return run.build_row(check_result["status"], message) | context | measurements | metrics
    except JobError as error:
        return run.build_row(error.status, error.message) | context
    except ModuleNotFoundError as error:
        return run.build_row("unavailable", f"This case needs {error.name}, which is not installed")
    except Exception as error:
        return run.build_row("error", f"{type(error).__name__}: {error}") | context


def probe_method(name: str, python: str | None, limits: Limits) -> Row:
    """Determine whether a method can run, and identify its code.

    Args:
        name: The method's name.
        python: The path of its interpreter, or None for this one.
        limits: The limits of the probe.

    Returns:
        A record with `method`, `status` and `message`. If the status is "ok" rather than
        "unavailable", it also has `versions` and `code_digest`.
    """
    method = get_all_methods()[name]
    try:
        versions = run_job(method, python, limits, "probe").versions
    except JobError as error:
        return {"method": name, "status": "unavailable", "message": error.message}
    identity = {"versions": versions, "code_digest": compute_code_digest(method, versions)}
    return {"method": name, "status": "ok", "message": "", **identity}


def check_method(probe: Row, python: str | None, limits: Limits) -> Row:
    """Run a method's sanity checks.

    Args:
        probe: The method's record from `probe_method`.
        python: The path of its interpreter, or None for this one.
        limits: The limits of both checks together.

    Returns:
        `probe` with a message, and with the status "ok", "failed-check" or "unavailable".
    """
    try:
        checks = run_job(get_all_methods()[probe["method"]], python, limits, "check").answer
    except JobError as error:
        message = f"Its checks did not finish. {error.message}"
        return probe | {"status": "unavailable", "message": message}
    return probe | {
        "status": "ok" if all(check.passed for check in checks) else "failed-check",
        "message": "; ".join(f"{check.name}: {check.detail}" for check in checks),
    }
