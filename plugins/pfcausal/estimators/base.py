"""The options and input handling that the imputer and the regressor share."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from pfcausal.data.column import FloatArray
from pfcausal.data.dataset import Dataset
from pfcausal.data.declarations import ColumnTypes, NaValues
from pfcausal.data.encoder import TableEncoding, fit_table_encoding
from pfcausal.data.frames import convert_to_frame, has_named_columns
from pfcausal.data.preprocessing import preprocess_table
from pfcausal.data.table import MAX_ORDERED_COLUMNS, require_few_levels, require_within_limits
from pfcausal.errors import InputError
from pfcausal.estimators.taborder import DEFAULT_MAX_ROWS
from pfcausal.networks.bundle import load_bundle
from pfcausal.prediction.cell_predictor import PredictorConfig
from pfcausal.validation import validate_integer, validate_number


class TabOrderEstimator(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator with the options that `TabOrderImputer` documents."""

    def __init__(
        self,
        order: Sequence[Hashable] | str | None = None,
        *,
        types: ColumnTypes | None = None,
        na_values: NaValues | None = None,
        fine_tune_steps: int = 0,
        fine_tune_seconds: float = np.inf,
        weights: str | Path | None = None,
        seed: int = 0,
        device: str | torch.device = "cpu",
    ) -> None:
        self.order = order
        self.types = types
        self.na_values = na_values
        self.fine_tune_steps = fine_tune_steps
        self.fine_tune_seconds = fine_tune_seconds
        self.weights = weights
        self.seed = seed
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _build_config(self) -> PredictorConfig:
        seconds = self.fine_tune_seconds
        if seconds != np.inf:
            seconds = validate_number("fine_tune_seconds", seconds, allow_zero=True)
        step_count = validate_integer("fine_tune_steps", self.fine_tune_steps, 0)
        return PredictorConfig(
            step_count,
            seconds,
            step_count > 0 or self.weights is not None,
            validate_integer("seed", self.seed, 0),
            load_bundle(None, self.weights, self.device),
        )

    def _validate_frame(self, data: Any, reset: bool) -> pd.DataFrame:
        """Return `data` as a DataFrame. Unless `reset`, it must have the columns seen in `fit`."""
        if has_named_columns(data):
            frame = convert_to_frame(data)
            validate_data(self, frame, reset=reset, skip_check_array=True)
        else:
            if np.ma.isMaskedArray(data):
                data = convert_to_frame(data).to_numpy()
            dtypes = [np.float64, np.float32]
            frame = pd.DataFrame(
                validate_data(self, data, reset=reset, dtype=dtypes, ensure_all_finite=False)
            )
        if frame.empty:
            raise InputError(f"The table is empty: it has shape {frame.shape}.")
        require_within_limits(len(frame), len(frame.columns), MAX_ORDERED_COLUMNS)
        return frame


def fit_encoding(
    frame: pd.DataFrame, types: ColumnTypes | None, na_values: NaValues | None
) -> TableEncoding:
    """Return the encoding of `frame`, whose nominal columns must be within the level limit."""
    encoding, columns = fit_table_encoding(frame, types, na_values)
    for index, column in columns.items():
        if column.nominal:
            require_few_levels(frame.columns[index], column.levels)
    return encoding


def resolve_order(order: Sequence[Hashable] | str, names: Sequence[Hashable]) -> list[int]:
    """Return the column indices of `order`, which lists each of `names`, or its index, once."""
    if isinstance(order, str):
        raise InputError(f"order must list the columns, sources first, not be {order!r}.")
    lookup = {j: j for j in range(len(names))} | {name: j for j, name in enumerate(names)}
    for name in order:
        if name not in lookup:
            raise InputError(f"order names {name!r}, which is not one of {list(names)}.")
    indices = [lookup[name] for name in order]
    for index, name in enumerate(names):
        if indices.count(index) != 1:
            raise InputError(f"order must name {name!r} exactly once.")
    return indices


def build_order_dataset(values: FloatArray, encoding: TableEncoding) -> Dataset | None:
    """Return the dataset from which to learn an order, or None if it would be too small.

    Args:
        values: (N, P) or (N, P + 1) the encoded columns, then a numeric target if there is one.
        encoding: the encoding of the P columns, whose types are not inferred again.
    """
    types: dict[Hashable, str] = dict.fromkeys(range(values.shape[1]), "numeric")
    for index, (column, nominal) in enumerate(zip(encoding.columns, encoding.nominal, strict=True)):
        types[index] = "ignore" if column.exclusion else "nominal" if nominal else "numeric"
    try:
        table = preprocess_table(values, complete=False, max_rows=DEFAULT_MAX_ROWS, types=types)
    except InputError:
        return None
    return Dataset.from_table(table)
