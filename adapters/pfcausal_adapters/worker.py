"""`python -m pfcausal_adapters.worker JOB_DIRECTORY` executes one job and writes its outcome."""

import os
import platform
import sys
import time
import traceback
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pfcausal_adapters.checks import run_checks
from pfcausal_adapters.interface import Method
from pfcausal_adapters.jobs import Outcome, write_outcome
from pfcausal_adapters.registry import methods
from pfcausal_adapters.serialization import read_record, unpack_value
from pfcausal_adapters.structure import Array


def execute_job(directory: Path) -> None:
    """Execute the job in `directory`, and write its outcome there.

    An exception in the method gives the status "error", and a traceback on stderr.
    """
    job, arrays = read_record(directory / "job")
    versions = {
        "python": platform.python_version(),
        "numpy": np.__version__,
        "pandas": pd.__version__,
    }
    method = methods().get(job["method"])
    if method is None:
        outcome = Outcome("unavailable", f"{sys.executable} has no method {job['method']!r}")
    else:
        versions |= method.get_versions()
        try:
            outcome = _execute_task(method, job, arrays)
        except Exception as error:
            traceback.print_exc()
            outcome = Outcome("error", f"{type(error).__name__}: {error}")
    outcome = replace(outcome, versions=versions, peak_memory_bytes=_get_peak_memory_bytes())
    write_outcome(directory, outcome)


def import_modules(modules: Iterable[str]) -> None:
    """Import `modules`, and undo their changes to the `*_THREADS` environment variables.

    hyperimpute sets its own thread counts, which would exceed the job's limit.
    """
    original = dict(os.environ)
    for module in modules:
        import_module(module)
        for name in [name for name in os.environ if name.endswith("_THREADS")]:
            del os.environ[name]
        os.environ.update(original)


def _execute_task(method: Method, job: dict[str, Any], arrays: dict[str, Array]) -> Outcome:
    if reason := method.unavailable():
        return Outcome("unavailable", reason)
    if job["task"] == "probe":
        return Outcome("ok")
    import_modules(method.imports)
    if method.warm_up and job["task"] == "run":
        method.warm_up()
    inputs = [unpack_value(metadata, arrays) for metadata in job["inputs"]]
    wall_start, cpu_start = time.perf_counter(), _get_cpu_seconds()
    if job["task"] == "check":
        answer = run_checks(method, **job["options"])
    else:
        answer = method.validate_answer(method.run(*inputs, job["seed"], **job["options"]), *inputs)
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, _get_cpu_seconds() - cpu_start
    return Outcome("ok", "", answer, wall_seconds, cpu_seconds)


def _get_cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _get_peak_memory_bytes() -> int | None:
    if sys.platform == "linux":
        # On Linux, a child process inherits its parent's `ru_maxrss`.
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None


if __name__ == "__main__":
    execute_job(Path(sys.argv[1]))
