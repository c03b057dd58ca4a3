"""The description of a method, and the validation of its answers."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

import numpy as np

from pfcausal_adapters.structure import (
    EDGE_RECORD_DTYPE,
    PROBABILITY_FIELDS,
    Array,
    Mark,
    Structure,
)
from pfcausal_adapters.weights import Weights


class Sparsity(NamedTuple):
    """The `option` that controls the density of a method's graph, and its `grid` for tuning."""

    option: str
    grid: tuple[float, ...]


@dataclass(frozen=True)
class Method:
    """A structure learner, an imputer or a predictor.

    Attributes:
        name: The identifier, in lower case with hyphens.
        label: The name in reports.
        kind: Selects the signature of `run`.
            "structure": `run(table, seed, **options)` returns a `Structure`.
            "imputer": `run(table, seed, **options)` returns an array of the table's shape, with
            categories as codes.
            "predictor": `run(x_train, y_train, x_test, seed, **options)` returns an array of
            shape (test rows,).
            "independence": a test that only `pfcausal_bench` defines. It has no checks.
        packages: The distributions whose versions are recorded with each result.
        run: The function that computes the answer.
        imports: The modules that must be installed. Importing them is not timed.
        obstacle: Returns any other reason why the method is unavailable, or None.
        sparsity: The method's sparsity option, if it has one.
        assumes: The kind of data that the method is designed for, and is checked on.
        slow: Whether a small table takes many seconds. Its checks then use fewer datasets.
        chance: Whether it is a trivial baseline, at chance level on the checks' data and so
            exempt from them.
        weights: The pretrained weights that the method requires.
        lagged: Whether it is a time series method, whose lags are checked too.
        warm_up: Prepares a runtime with a just-in-time compiler. A job calls it before `run`, and
            does not time it.
    """

    name: str
    label: str
    kind: Literal["structure", "imputer", "predictor", "independence"]
    packages: tuple[str, ...]
    run: Callable[..., Any]
    imports: tuple[str, ...] = ()
    obstacle: Callable[[], str | None] | None = None
    sparsity: Sparsity | None = None
    assumes: Literal["linear", "non-gaussian", "nonlinear", "discrete"] = "linear"
    slow: bool = False
    chance: bool = False
    weights: Weights | None = None
    lagged: bool = False
    warm_up: Callable[[], None] | None = None

    def unavailable(self) -> str | None:
        """Return why the method cannot run under this interpreter, or None. Imports nothing."""
        top_modules = dict.fromkeys(module.partition(".")[0] for module in self.imports)
        missing = [module for module in top_modules if find_spec(module) is None]
        reasons = [
            f"{', '.join(missing)} is not installed" if missing else None,
            self.weights.describe_absence() if self.weights else None,
            self.obstacle() if self.obstacle else None,
        ]
        return "; ".join(filter(None, reasons)) or None

    def get_versions(self) -> dict[str, str]:
        """Return the version of each installed package, and under "weights" their digest."""
        versions = {package: get_installed_version(package) for package in self.packages}
        if self.weights:
            versions["weights"] = self.weights.compute_digest()
        return {name: value for name, value in versions.items() if value}

    def validate_answer(self, answer: Any, *inputs: Any) -> Any:
        """Validate and normalize the return value of `run`.

        Args:
            answer: The return value of `run`.
            *inputs: The arguments of `run` that precede the seed.

        Returns:
            A `Structure` with a 0/1 graph, or a float array.

        Raises:
            ValueError: If `answer` has the wrong shape or invalid values.
        """
        if self.kind == "structure":
            return _validate_structure(answer, inputs[0].shape[1])
        shape = inputs[0].shape if self.kind == "imputer" else (len(inputs[2]),)
        return _validate_array(answer, shape)


def get_installed_version(package: str) -> str | None:
    """Return the version of the distribution `package`, or None if it is not installed."""
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _validate_structure(answer: Structure, column_count: int) -> Structure:
    graph, order = answer
    shape = (column_count, column_count)
    if (marks := getattr(answer, "marks", None)) is not None:
        marks = _validate_array(marks, shape)
        if not np.isin(marks, list(Mark)).all() or ((marks == 0) != (marks.T == 0)).any():
            raise ValueError("The method's marks must have a Mark at both ends of each edge.")
        marks = marks.astype(np.int8)
        graph = Structure.from_marks(marks).graph if graph is None else graph
    if (lagged_graph := getattr(answer, "lagged_graph", None)) is not None:
        lagged_graph = _validate_lagged_graph(lagged_graph, column_count)
        graph = Structure.from_lagged_graph(lagged_graph).graph if graph is None else graph
    if graph is None and order is None:
        raise ValueError("The method returned neither a graph nor an order.")
    if graph is not None:
        graph = (_validate_array(graph, shape) != 0).astype(np.int8)
        if graph.diagonal().any():
            raise ValueError("The method's graph has a self-loop.")
    if order is not None:
        order = [int(index) for index in order]
        if sorted(order) != list(range(column_count)):
            raise ValueError(f"The method's order {order} is not a permutation of the columns.")
    if (edge_records := getattr(answer, "edge_records", None)) is not None:
        edge_records = _validate_edge_records(edge_records, column_count)
    dependent = getattr(answer, "dependent", None)
    return Structure(graph, order, marks, lagged_graph, dependent, edge_records)


def _validate_edge_records(answer: Any, column_count: int) -> Array:
    records = np.asarray(answer, dtype=EDGE_RECORD_DTYPE)
    if not np.isin([records["source"], records["target"]], np.arange(column_count)).all():
        raise ValueError(f"The method's edge_records need indices from 0 to {column_count - 1}.")
    probabilities = np.column_stack([records[name] for name in PROBABILITY_FIELDS])
    stated = probabilities[~np.isnan(probabilities).all(axis=1)]
    # The tolerance admits probabilities that are rounded to two decimals.
    if (stated < 0).any() or not np.allclose(stated.sum(axis=1), 1, atol=0.015):
        raise ValueError(
            "The probabilities of each of the method's edge_records must be non-negative and sum "
            "to 1, or all be NaN."
        )
    return records


def _validate_lagged_graph(answer: Any, column_count: int) -> Array:
    lag_count = max(np.atleast_3d(answer).shape[2], 1)
    lagged_graph = _validate_array(answer, (column_count, column_count, lag_count)) != 0
    if lagged_graph[:, :, 0].diagonal().any():
        raise ValueError("The method's lagged_graph has a self-loop at lag 0.")
    return lagged_graph.astype(np.int8)


def _validate_array(answer: Any, shape: tuple[int, ...]) -> Array:
    values = np.asarray(answer, dtype=float)
    if values.shape != shape:
        raise ValueError(f"The method's answer has shape {values.shape}, not {shape}.")
    if not np.isfinite(values).all():
        raise ValueError("The method's answer has missing or infinite values.")
    return values
