"""One dataset with its ground truth."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Problem:
    """A table, and the ground truth against which answers are evaluated.

    Attributes:
        table: The data, of shape (rows, columns).
        dag: The reference DAG, of shape (columns, columns). With latent variables, it has i → j
            if `full_dag` has a directed path from i to j whose intermediate nodes are all latent.
        tiers: The tier of each column, or NaN; of shape (columns,).
        interventions: The intervention targets of each row, separated by semicolons.
        intervention_kind: "hard" or "soft".
        target: The values to predict from `table`, of shape (rows,).
        is_classification: Whether `target` holds class codes.
        test_sets: The features and target of each test set, by the name of its metric.
        held_out: Rows that the method does not receive.
        weight: The weight of this dataset in `direction_accuracy`.
        name: The name of the source file, if any.
        full_dag: The DAG on the columns followed by the latent variables, if the case has any.
        pairs: The column indices to test for independence, given the columns in no pair; of shape
            (queries, 2).
        time, group: The names of the columns of `table` that index its rows, if any.
        lagged_edges: The reference `(cause, effect, lag)` triples of a series, without self-lags.
        summary_edges: The reference `(cause, effect)` pairs of dependent rows, at any lag and
            without self-loops. They can have cycles.
        original: A user's table as it was saved: the columns of `table`, then those that it omits.
        options: The user's keyword arguments of `discover` for `original`.
        randomized: The names of the columns that were assigned at random, and so have no cause.
    """

    table: pd.DataFrame
    dag: np.ndarray | None = None
    tiers: np.ndarray | None = None
    interventions: list[str] | None = None
    intervention_kind: str = "hard"
    target: np.ndarray | None = None
    is_classification: bool = False
    test_sets: dict[str, tuple[pd.DataFrame, np.ndarray]] | None = None
    held_out: pd.DataFrame | None = None
    weight: float = 1.0
    name: str = ""
    full_dag: np.ndarray | None = None
    pairs: np.ndarray | None = None
    time: str | None = None
    group: str | None = None
    lagged_edges: frozenset[tuple[str, str, int]] | None = None
    summary_edges: frozenset[tuple[str, str]] | None = None
    original: pd.DataFrame | None = None
    options: dict[str, Any] = field(default_factory=dict)
    randomized: tuple[str, ...] = ()

    @property
    def is_measured(self) -> np.ndarray:
        """Whether each column is neither `time` nor `group`; of shape (columns,)."""
        return ~self.table.columns.isin([self.time, self.group])
