"""Fill the missing cells of a table."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pfcausal.data.column import FloatArray
from pfcausal.data.column_encoding import LabelEncoding
from pfcausal.data.encoder import EncodedRows
from pfcausal.data.frames import has_named_columns
from pfcausal.diagnostics.messages import format_exclusion_reason, warn_of_diagnostics
from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.errors import InputError
from pfcausal.estimators.base import (
    TabOrderEstimator,
    build_order_dataset,
    fit_encoding,
    resolve_order,
)
from pfcausal.models.ordering import predict_node_order
from pfcausal.networks.bundle import load_bundle
from pfcausal.prediction.cell_predictor import CellPredictor
from pfcausal.validation import use_default_errstate, validate_integer


class TabOrderImputer(OneToOneFeatureMixin, TransformerMixin, TabOrderEstimator):  # type: ignore[misc]
    """Fill missing cells from the rest of their row and from the training rows.

    Observed cells, the index, names and dtypes are preserved. Each filled value is valid for its
    column: an existing level, an integer among integers, one indicator of a one-hot group. Dates,
    identifiers, empty columns and undeclared missing-value codes are left as they are.

    Args:
        order: None lets every column inform every other. "learn" takes the order from one pass
            of TabOrder, and a list gives it, sources first. Each column is then filled from its
            predecessors alone, as in the TabOrder paper.
        types: column types in place of those inferred, as for `discover`.
        na_values: the missing-value codes to overwrite: a list, or a dict of lists by column.
        fine_tune_steps: above 0, TabOrder's transformer is fine-tuned for at most this many steps
            on the training rows, and blended into each prediction.
        fine_tune_seconds: the timeout of fine-tuning. A run that reaches it is not reproducible.
        weights: a TabOrder weight file, or "paper" as for `TabOrder`. Its transformer is
            blended in.
        seed: determines the context rows, random draws, and the cells that fine-tuning masks.
        device: "cpu" or "cuda".

    Attributes:
        order_: the column indices, sources first, or None.
        fine_tune_steps_: the number of steps taken.
    """

    @use_default_errstate()
    def fit(self, X: Any, y: object = None) -> "TabOrderImputer":  # noqa: N803
        """Learn from the table or array `X` (N, P), which can have missing cells. Ignore `y`."""
        config = self._build_config()
        frame = self._validate_frame(X, reset=True)
        self.encoding_ = encoding = fit_encoding(frame, self.types, self.na_values)
        values = encoding.encode(frame).values
        self.order_ = self._find_order(values, list(frame.columns))
        allowed_inputs = ~np.eye(frame.shape[1], dtype=bool)
        if self.order_ is not None:
            ranks = np.argsort(self.order_)
            allowed_inputs = ranks[:, None] > ranks
        target_mask = encoding.inputs & encoding.fillable
        self.predictor_ = CellPredictor(
            values, encoding.nominal, allowed_inputs, target_mask, config
        )
        self.fine_tune_steps_ = self.predictor_.step_count
        warn_of_diagnostics(encoding.diagnostics)
        return self

    @use_default_errstate()
    def transform(self, X: Any, return_std: bool = False) -> Any:  # noqa: N803
        """Fill the missing cells of `X` (N, P), which has the columns seen in `fit`.

        Returns:
            The filled table: a pandas DataFrame if `X` has named columns, or else an array. With
            `return_std`, also the standard deviations (N, P): 0 for an observed cell, and NaN
            for a filled label or a cell that stays missing.
        """
        check_is_fitted(self)
        frame, encoding = self._validate_frame(X, reset=False), self.encoding_
        rows = encoding.encode(frame)
        prediction = self.predictor_.predict(rows.values, rows.to_predict)
        is_label = np.array([isinstance(column, LabelEncoding) for column in encoding.columns])
        predicted = np.where(is_label | encoding.nominal, prediction.value, prediction.mean)
        filled = encoding.fill(frame, rows, predicted)

        has_units = np.array([column.is_measurement for column in encoding.columns])
        deviations = np.where(has_units & ~np.array(encoding.nominal), prediction.variance, np.nan)
        deviations = np.where(rows.missing, np.sqrt(deviations), 0)
        self._report_unfilled_cells(frame, rows)
        if has_named_columns(X):
            outputs = filled, pd.DataFrame(deviations, frame.index, frame.columns)
        else:
            outputs = filled.to_numpy(copy=True), deviations
        return outputs if return_std else outputs[0]

    def fit_transform(self, X: Any, y: object = None, return_std: bool = False) -> Any:  # noqa: N803
        """Fit to `X` (N, P), ignoring `y`, and return its `transform` with `return_std`."""
        return self.fit(X).transform(X, return_std)

    @use_default_errstate()
    def draw_imputations(self, X: Any, count: int = 20) -> list[Any]:  # noqa: N803
        """Return `count` tables like `transform` of `X` (N, P), each filled by one random draw.

        This is multiple imputation: analyse each table, and pool the estimates by Rubin's rules.
        """
        check_is_fitted(self)
        frame = self._validate_frame(X, reset=False)
        rows, sampler = self.encoding_.encode(frame), np.random.default_rng(self.seed)
        self._report_unfilled_cells(frame, rows)
        tables = [
            self.encoding_.fill(
                frame, rows, self.predictor_.draw_cells(rows.values, rows.to_predict, sampler)
            )
            for _ in range(validate_integer("count", count, 1))
        ]
        return tables if has_named_columns(X) else [table.to_numpy(copy=True) for table in tables]

    @use_default_errstate()
    def count_fillable_cells(self, X: Any) -> int:  # noqa: N803
        """Return the number of cells of `X` (N, P) that `transform` fills."""
        check_is_fitted(self)
        rows = self.encoding_.encode(self._validate_frame(X, reset=False))
        return int((rows.missing & self.encoding_.fillable).sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _report_unfilled_cells(self, frame: pd.DataFrame, rows: EncodedRows) -> None:
        warn_of_diagnostics(rows.diagnostics, stacklevel=5)
        for index in np.flatnonzero(rows.missing.any(0)).tolist():
            if code := self.encoding_.get_unfilled_reason(index):
                details = {"reason": format_exclusion_reason(Diagnostic(code))}
                finding = Diagnostic(DiagnosticCode.NOT_FILLED, (frame.columns[index],), details)
                warn_of_diagnostics([finding], stacklevel=5)

    def _find_order(self, values: FloatArray, names: list[Hashable]) -> list[int] | None:
        if self.order is None:
            return None
        if not (isinstance(self.order, str) and self.order == "learn"):
            return resolve_order(self.order, names)
        dataset = build_order_dataset(values, self.encoding_)
        if dataset is None:
            raise InputError("The table is too small to learn an order from. Use order=None.")
        bundle = load_bundle(None, self.weights, self.device)
        return [dataset.positions[node] for node in predict_node_order(bundle, dataset)]
