"""The files and the command by which a method runs in a separate process.

    write_job(directory, "pc", [table], seed=0)
    subprocess.run(build_command(directory, python), env=build_environment(directory, python))
    outcome = read_outcome(directory)

The caller enforces any time or memory limit.
"""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pfcausal_adapters.checks import Check
from pfcausal_adapters.serialization import pack_value, read_record, write_record
from pfcausal_adapters.structure import Array, Structure

JobTask = Literal["run", "check", "probe"]
Interpreter = str | Path | None

# No baseline may send telemetry or download weights.
_OFFLINE_VARIABLES = {
    "WANDB_MODE": "disabled",
    "HF_HUB_OFFLINE": "1",
    "TABPFN_DISABLE_TELEMETRY": "1",
}


@dataclass(frozen=True)
class Outcome:
    """The result of a job.

    Attributes:
        status: "ok", "error" or "unavailable".
        message: The error, or the reason why the method is unavailable.
        answer: A `Structure` or an array for the task "run"; a list of `Check` for "check".
        wall_seconds: The elapsed time of the method, excluding imports and reading the job.
        cpu_seconds: The CPU time over the same interval.
        peak_memory_bytes: The peak resident set size of the process, including imports.
        versions: The versions of Python, NumPy, pandas and the method's packages.
    """

    status: Literal["ok", "error", "unavailable"]
    message: str = ""
    answer: Any = None
    wall_seconds: float | None = None
    cpu_seconds: float | None = None
    peak_memory_bytes: int | None = None
    versions: dict[str, str] = field(default_factory=dict)


def write_job(
    directory: Path,
    method: str,
    inputs: Sequence[Any] = (),
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    task: JobTask = "run",
) -> None:
    """Write a job, and delete any earlier outcome in its directory.

    Args:
        directory: The job directory. It is created if necessary.
        method: The name of a registered method.
        inputs: `[table]`, or `[x_train, y_train, x_test]` for a predictor.
        seed: The method's random seed.
        options: JSON-serializable keyword arguments of the method.
        task: "run" runs the method on `inputs`. "check" runs the sanity checks.
            "probe" only reports the versions and whether the method is available.
    """
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "outcome.json").unlink(missing_ok=True)
    arrays: dict[str, Array] = {}
    metadata = [pack_value(value, f"input{k}", arrays) for k, value in enumerate(inputs)]
    record = {"method": method, "task": task, "seed": seed, "options": dict(options or {})}
    write_record(directory / "job", {**record, "inputs": metadata}, arrays)


def resolve_interpreter(python: Interpreter) -> str:
    """Return the path of the executable `python`, or of this interpreter if it is None."""
    return os.path.expanduser(python or sys.executable)


def build_command(directory: Path, python: Interpreter = None) -> list[str]:
    """Return the arguments that run the job in `directory` under the interpreter `python`."""
    return [resolve_interpreter(python), "-m", "pfcausal_adapters.worker", str(directory.resolve())]


def build_environment(directory: Path, python: Interpreter = None) -> dict[str, str]:
    """Return the environment variables of a job that runs under the interpreter `python`.

    For another interpreter, this package is copied into `directory`. Putting its installed
    location on PYTHONPATH would also expose this interpreter's NumPy and other packages.
    """
    variables = {**os.environ, **_OFFLINE_VARIABLES, "PYTHONSAFEPATH": "1"}
    if python and str(python) != sys.executable:
        package = Path(__file__).parent
        shutil.copytree(package, directory / "path" / package.name, dirs_exist_ok=True)
        variables["PYTHONPATH"] = str((directory / "path").resolve())
        variables.pop("PYTHONHOME", None)
    return variables


def write_outcome(directory: Path, outcome: Outcome) -> None:
    """Write `outcome` to the job `directory`."""
    record, arrays = dict(vars(outcome)), {}
    answer = record.pop("answer")
    if isinstance(answer, Structure):
        parts = answer._asdict() | vars(answer)
        arrays = {name: part for name, part in parts.items() if part is not None}
    elif isinstance(answer, list):
        record["checks"] = answer
    elif answer is not None:
        arrays = {"values": answer}
    write_record(directory / "outcome", record, arrays)


def read_outcome(directory: Path) -> Outcome | None:
    """Return the outcome in the job `directory`, or None if the process did not write one."""
    if not (directory / "outcome.json").exists():
        return None
    record, arrays = read_record(directory / "outcome")
    answer: Any = arrays.get("values")
    if "checks" in record:
        answer = [Check(*fields) for fields in record.pop("checks")]
    elif arrays and answer is None:
        order = arrays["order"].tolist() if "order" in arrays else None
        dependent = bool(arrays["dependent"]) if "dependent" in arrays else None
        answer = Structure(
            arrays.get("graph"),
            order,
            arrays.get("marks"),
            arrays.get("lagged_graph"),
            dependent,
            arrays.get("edge_records"),
        )
    return Outcome(answer=answer, **record)
