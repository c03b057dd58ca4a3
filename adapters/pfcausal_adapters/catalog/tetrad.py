"""Tetrad's searches with basis functions, through the user's installation of py-tetrad."""

import os
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from pfcausal_adapters.interface import Method, Sparsity
from pfcausal_adapters.structure import Mark, Structure
from pfcausal_adapters.support import as_numbers

# A search on 10 columns takes 2.2 s at first, and is near its final 0.2 s after three repeats.
_WARM_UP_SEARCH_COUNT, _WARM_UP_SHAPE = 4, (1000, 10)


def _create_search(table: pd.DataFrame) -> Any:
    """Start the JVM if necessary. It cannot be forked, so no import in `METHODS` may start it."""
    import jpype

    if not jpype.isJVMStarted():
        thread_count = os.environ.get("OMP_NUM_THREADS")
        jpype.startJVM(
            *([f"-XX:ActiveProcessorCount={thread_count}"] if thread_count else []),
            classpath=[str(files("pytetrad") / "resources" / "tetrad-current.jar")],
        )
    try:
        from pytetrad.tools.TetradSearch import TetradSearch
    except ImportError as error:
        raise RuntimeError(
            f"Cannot load Tetrad under Java {jpype.getJVMVersion()[0]}. Set JAVA_HOME to Java 21 "
            f"or later. ({error})"
        ) from error
    return TetradSearch(table)


def _run_tetrad(
    algorithm: str,
    table: pd.DataFrame,
    seed: int,
    penalty: float = 2.0,
    alpha: float = 0.01,
    **options: Any,
) -> Structure:
    """`algorithm` names a `run_*` method of `TetradSearch`, which receives `options`."""
    # py-tetrad reads an integer column as categories.
    dtypes = [float if pd.api.types.is_numeric_dtype(dtype) else int for dtype in table.dtypes]
    numbers = pd.DataFrame(as_numbers(table)).astype(dict(enumerate(dtypes))).add_prefix("X")
    search = _create_search(numbers)
    search.use_basis_function_bic(penalty_discount=penalty, rank_transform=True)
    if algorithm != "boss":
        search.use_basis_function_lrt(alpha=alpha)
    getattr(search, f"run_{algorithm}")(**options)
    # Tetrad's endpoint codes are those of `Mark`.
    matrix = search.get_graph_to_matrix()
    marks = matrix.set_axis(matrix.columns).loc[numbers.columns, numbers.columns].to_numpy()
    if algorithm == "boss":
        return Structure(marks.T == Mark.TAIL)
    return Structure.from_marks(marks)


def _warm_up_search(algorithm: str) -> None:
    values = np.random.default_rng(0).normal(size=_WARM_UP_SHAPE)
    for index in range(2, values.shape[1]):
        values[:, index] += np.tanh(values[:, index - 1]) + abs(values[:, index - 2])
    for _ in range(_WARM_UP_SEARCH_COUNT):
        _run_tetrad(algorithm, pd.DataFrame(values), 0)


METHODS = [
    Method(
        f"tetrad-{algorithm}",
        f"Tetrad {algorithm.upper()} (basis functions)",
        "structure",
        ("py-tetrad", "jpype1"),
        partial(_run_tetrad, algorithm),
        ("jpype", "pytetrad"),
        sparsity=Sparsity("penalty", (0.5, 1, 2, 4)),
        assumes="nonlinear",
        warm_up=partial(_warm_up_search, algorithm),
    )
    for algorithm in ("boss", "bfci", "fcit")
]
