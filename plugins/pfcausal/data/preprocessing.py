"""Turn a user's table into the `Table` that the searches and scores read."""

from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pfcausal.data.canonical_form import canonicalize_columns
from pfcausal.data.column import Column, IntArray, encode_nominal
from pfcausal.data.column_encoding import LabelEncoding
from pfcausal.data.declarations import ColumnTypes, NaValues, resolve_declarations
from pfcausal.data.dependence.detection import IndexDetector, RowIndex, resolve_index_labels
from pfcausal.data.dependence.options import INDEPENDENT_ROWS, DependenceOptions
from pfcausal.data.dependence.structured_table import (
    attach_structure,
    is_constant_within_groups,
    sample_dependent_rows,
)
from pfcausal.data.derived_columns import find_derived_columns
from pfcausal.data.duplicate_rows import select_unique_rows
from pfcausal.data.encoder import TableEncoding, fit_table_encoding
from pfcausal.data.frames import convert_to_frame
from pfcausal.data.identifiers import classify_identifier, has_identifier_name
from pfcausal.data.labels import has_mostly_unique_labels
from pfcausal.data.layout import COUNTS_ATTRIBUTE, check_layout
from pfcausal.data.names import ColumnLookup
from pfcausal.data.table import (
    MAX_LEVELS,
    MAX_ROWS,
    MIN_ROWS,
    Table,
    TableLike,
    require_few_levels,
    require_within_limits,
)
from pfcausal.diagnostics.messages import format_column_counts, format_diagnostic
from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.errors import InputError

# What must remain if over half of the rows are dropped as incomplete.
_SUFFICIENT_ROWS = 200
_SUFFICIENT_ROWS_PER_COLUMN = 25


def preprocess_table(
    data: TableLike,
    complete: bool = True,
    max_rows: int = MAX_ROWS,
    types: ColumnTypes | None = None,
    groups: ArrayLike | None = None,
    *,
    na_values: NaValues | None = None,
    protected_columns: Collection[Hashable] = (),
    dependence: DependenceOptions = INDEPENDENT_ROWS,
) -> Table:
    """Encode `data`, and exclude the columns and rows that would mislead a search.

    Args:
        data: a pandas or polars DataFrame, an Arrow table or a 2-D array, of N rows.
        complete: whether to drop the rows that have a missing value.
        max_rows: if more rows remain, a fixed sample of this size is used.
        types: by column, the type that replaces the inferred one, or the levels in order.
        groups: (N,) each row's experiment. Rows of different ones are never duplicates.
        na_values: the missing-value codes, as a list for all columns or a dict by column.
        protected_columns: the names that the background knowledge uses. These columns are never
            excluded as derived or as row numbers. Names that are not columns are ignored.
        dependence: the time and group columns, and whether to detect them.

    Returns:
        The encoded table, with a diagnostic for everything that was excluded or reinterpreted.

    Raises:
        InputError: if the table cannot be used. The message names the column and the remedy.
    """
    frame = convert_to_frame(data)
    check_layout(frame, types)
    row_count, column_count = frame.shape
    if column_count < 2:
        raise InputError(f"A graph needs at least 2 columns, but the table has {column_count}.")
    require_within_limits(row_count, column_count)
    _require_rows(row_count, "rows")
    if groups is not None and np.shape(groups) != (row_count,):
        raise InputError(f"groups needs one number for each of the {row_count} rows.")
    protected: set[int] = set()
    if len(protected_columns):
        indices = map(ColumnLookup(list(frame.columns)).find_index, protected_columns)
        protected = {index for index in indices if index is not None}

    experiments = None if groups is None else np.asarray(groups)
    preprocessor = _clean_table(
        frame, types, na_values, dependence, complete, experiments, protected
    )
    preprocessor.sample_rows(max_rows)
    table, index = preprocessor.build_table(), preprocessor.index
    return table if index is None else attach_structure(table, index, dependence.max_lag)


def find_usable_rows(
    frame: pd.DataFrame,
    types: ColumnTypes | None,
    na_values: NaValues | None,
    dependence: DependenceOptions,
) -> tuple[IntArray, RowIndex | None, list[Diagnostic]]:
    """Return the rows that `preprocess_table` would use, their index, and why others are not."""
    preprocessor = _clean_table(frame, types, na_values, dependence, False, None, set())
    codes = (DiagnosticCode.DUPLICATE_ROWS, DiagnosticCode.ROWS_WITHOUT_INDEX)
    diagnostics = [each for each in preprocessor.diagnostics if each.code in codes]
    return preprocessor.rows, preprocessor.index, diagnostics


def _clean_table(
    frame: pd.DataFrame,
    types: ColumnTypes | None,
    na_values: NaValues | None,
    dependence: DependenceOptions,
    complete: bool,
    experiments: np.ndarray | None,
    protected: set[int],
) -> "_TablePreprocessor":
    names, options = list(frame.columns), resolve_index_labels(frame, dependence)
    declarations = dict(zip(names, resolve_declarations(names, types, na_values), strict=True))
    given = {name: "ignore" for name in names if name in (options.time, options.group)}
    if conflicts := [names[j] for j in protected if names[j] in given]:
        raise InputError(
            f"The background knowledge names {conflicts[0]!r}, which is passed as time or group "
            "and so has no edges. Remove it from the knowledge."
        )
    types = {**(types or {}), **given} if given else types
    encoding, columns = fit_table_encoding(frame, types, na_values, protected)

    def run_steps(index: RowIndex | None) -> _TablePreprocessor:
        preprocessor = _TablePreprocessor(encoding, dict(columns), len(frame), protected)
        if index is not None:
            preprocessor.apply_index(index)
        # Columns first: an excluded column must neither make rows incomplete nor hide duplicates.
        preprocessor.exclude_uninformative_columns()
        preprocessor.exclude_derived_columns()
        preprocessor.drop_incomplete_rows(complete)
        if COUNTS_ATTRIBUTE not in frame.attrs:
            preprocessor.drop_duplicate_rows(experiments)
        return preprocessor

    cleaned = run_steps(None)
    if options == INDEPENDENT_ROWS or len(cleaned.columns) < 2:
        return cleaned
    detector = IndexDetector(
        frame,
        options,
        declarations,
        {names[j]: column for j, column in cleaned.columns.items()},
        cleaned.rows,
        {names[j]: exclusion.code for j, exclusion in cleaned.exclusions.items()},
        [name for j, name in enumerate(names) if j in protected or declarations[name].type],
    )
    # Expanded counts and pooled experiments are in an order that says nothing about time.
    index = detector.find_index(experiments is None and COUNTS_ATTRIBUTE not in frame.attrs)
    return cleaned if index is None else run_steps(index)


class _TablePreprocessor:
    """The steps of `preprocess_table`. Each leaves `columns` encoded on the remaining `rows`."""

    def __init__(
        self,
        encoding: TableEncoding,
        columns: dict[int, Column],
        row_count: int,
        protected: set[int],
    ) -> None:
        self.encoding, self.columns, self.protected = encoding, columns, protected
        self.names = [column.name for column in encoding.columns]
        self.declared = {j for j, column in enumerate(encoding.columns) if column.declaration.type}
        self.rows: IntArray = np.arange(row_count)
        self.diagnostics = list(encoding.diagnostics)
        self.exclusions: dict[int, Diagnostic] = {}
        self.derived: dict[int, list[int]] = {}
        self.relations: list[list[int]] = []
        self.index: RowIndex | None = None
        for index, column in enumerate(encoding.columns):
            if column.exclusion:
                self._exclude_column(index, column.exclusion)
        for group in encoding.groups:
            labels = tuple(self.names[index] for index in group.indices)
            self.diagnostics.append(Diagnostic(DiagnosticCode.ONE_HOT_GROUP, labels))
            for index in group.indices[1:]:
                self._exclude_column(index, DiagnosticCode.ONE_HOT_INDICATOR, group.indices[:1])

    def apply_index(self, index: RowIndex) -> None:
        """Exclude the time and group columns of `index`, and the rows that lack their values."""
        self.index = index
        for position, name in enumerate(self.names):
            if name in index.labels:
                is_group = name == index.group
                code = DiagnosticCode.GROUP_INDEX if is_group else DiagnosticCode.TIME_INDEX
                self._exclude_column(position, code)
        rows = np.flatnonzero(index.observed)
        if len(rows) < len(self.rows):
            labels = index.labels
            values = {"dropped_count": len(self.rows) - len(rows), "row_count": len(self.rows)}
            self.diagnostics.append(Diagnostic(DiagnosticCode.ROWS_WITHOUT_INDEX, labels, values))
            _require_rows(len(rows), f"rows with a value in {' and '.join(map(repr, labels))}")
            self._select_rows(rows)

    def exclude_uninformative_columns(self) -> None:
        """Exclude the columns that are nearly empty, constant or unique on the remaining rows."""
        for index, column in list(self.columns.items()):
            is_inferred_label = column.nominal and index not in self.declared
            if column.observed.sum() < MIN_ROWS:
                self._exclude_column(index, DiagnosticCode.TOO_FEW_VALUES, minimum=MIN_ROWS)
            elif column.levels == 1:
                self._exclude_column(index, DiagnosticCode.CONSTANT_IN_USED_ROWS)
            elif is_inferred_label and (
                has_mostly_unique_labels(column.codes[column.observed])
                or (column.levels > MAX_LEVELS and has_identifier_name(self.names[index]))
            ):
                self._exclude_column(index, DiagnosticCode.IDENTIFIER_COLUMN)

    def exclude_derived_columns(self) -> None:
        """Exclude one member of each deterministic relation, unless all must be kept."""
        derived, self.relations = find_derived_columns(
            self.columns, self.names, self.declared, self.protected, MIN_ROWS
        )
        for index, sources in derived.items():
            is_pair = len(sources) == 1
            code = DiagnosticCode.DUPLICATE_COLUMN if is_pair else DiagnosticCode.DERIVED_COLUMN
            self._exclude_column(index, code, sources)
        for members in self.relations:
            if derived.keys().isdisjoint(members):
                labels = tuple(self.names[index] for index in members)
                self.diagnostics.append(Diagnostic(DiagnosticCode.DETERMINISTIC_RELATION, labels))

    def drop_incomplete_rows(self, complete: bool) -> None:
        """Drop the empty rows and, if `complete`, those with any missing value."""
        if len(self.columns) < 2:
            return
        observed = np.array([column.observed for column in self.columns.values()])
        row_count, complete_count = int(observed.any(0).sum()), int(observed.all(0).sum())
        if complete_count < row_count:
            counts = (row_count - observed.sum(1)).tolist()
            ranked = sorted(zip(counts, self.columns, strict=True), reverse=True)[:3]
            labels = tuple(self.names[index] for count, index in ranked if count)
            missing_counts = [count for count, _ in ranked if count]
            sufficient = max(_SUFFICIENT_ROWS, _SUFFICIENT_ROWS_PER_COLUMN * len(self.columns))
            if complete and complete_count < max(MIN_ROWS, min(row_count / 2, sufficient)):
                raise InputError(
                    f"Too few rows: only {complete_count} of {row_count} are complete, and this "
                    "score uses no others. Use pfcausal.discover, which accepts incomplete rows, "
                    "or drop the columns with most missing values: "
                    f"{format_column_counts(labels, missing_counts)}."
                )
            code = DiagnosticCode.INCOMPLETE_ROWS_USED
            code = DiagnosticCode.INCOMPLETE_ROWS_DROPPED if complete else code
            values = {"missing_counts": missing_counts, "row_count": row_count}
            values["incomplete_row_count"] = row_count - complete_count
            self.diagnostics.append(Diagnostic(code, labels, values))
        self._select_rows(np.flatnonzero(observed.all(0) if complete else observed.any(0)))

    def drop_duplicate_rows(self, experiments: np.ndarray | None) -> None:
        """Keep one of each duplicated row, within each of the `experiments` (N,)."""
        row_count, columns, index = len(self.rows), list(self.columns.values()), self.index
        if index is not None:
            # What a whole group shares does not identify a row.
            groups = index.groups[self.rows]
            columns = [each for each in columns if not is_constant_within_groups(each, groups)]
        rows = np.arange(row_count)
        if len(columns) > 1:
            strata = np.zeros(row_count) if experiments is None else experiments[self.rows]
            rows = select_unique_rows(columns, strata, MIN_ROWS)
        if index is not None:
            rows = rows[~np.isin(self.rows[rows], index.find_repeated_rows(self.rows[rows]))]
        if len(rows) < row_count:
            values = {"duplicate_count": row_count - len(rows), "row_count": row_count}
            self.diagnostics.append(Diagnostic(DiagnosticCode.DUPLICATE_ROWS, (), values))
            _require_rows(len(rows), "rows once duplicates are dropped")
            self._select_rows(rows)

    def sample_rows(self, sample_size: int) -> None:
        """Keep a fixed sample of at most `sample_size` rows."""
        if len(self.rows) > sample_size:
            values = {"sample_size": int(sample_size), "row_count": len(self.rows)}
            self.diagnostics.append(Diagnostic(DiagnosticCode.ROWS_SAMPLED, (), values))
            # The canonical form of thousands of levels is slow, so these are refused first.
            self._check_level_counts()
            if self.index is None:
                shuffled = canonicalize_columns(list(self.columns.values())).row_order
                self._select_rows(np.sort(shuffled[:sample_size]))
            else:
                structure = self.index.build_structure(self.rows)
                self._select_rows(sample_dependent_rows(structure, sample_size))

    def build_table(self) -> Table:
        """Return the result, or raise `InputError` if it cannot be searched."""
        diagnostics = self.diagnostics + [self.exclusions[j] for j in sorted(self.exclusions)]
        if len(self.columns) < 2:
            notes = " ".join(map(format_diagnostic, diagnostics))
            raise InputError(
                f"A graph needs at least 2 usable columns. {notes} Add a column, or give an "
                "excluded one a type to have it used."
            )
        self._check_level_counts()
        column_types = {index: self._get_type_name(index) for index in self.columns}
        return Table(
            self.names,
            self.columns,
            self.rows,
            diagnostics,
            column_types,
            self.derived,
            self.relations,
            frozenset(j for j, is_nominal in enumerate(self.encoding.nominal) if is_nominal),
        )

    def _check_level_counts(self) -> None:
        for index, column in self.columns.items():
            if column.nominal:
                require_few_levels(self.names[index], column.levels)

    def _select_rows(self, rows: IntArray) -> None:
        if len(rows) == len(self.rows):
            return
        self.rows, nominal = self.rows[rows], self.encoding.nominal
        self.columns = {
            index: _select_column_rows(column, rows, nominal[index])
            for index, column in self.columns.items()
        }
        self.exclude_uninformative_columns()
        # The row numbers of a table that was stacked on itself are unique only now.
        inferred = sorted(self.columns.keys() - self.declared - self.protected)
        codes = [classify_identifier(index, self.columns, self.names) for index in inferred]
        for index, code in zip(inferred, codes, strict=True):
            if code:
                self._exclude_column(index, code)

    def _exclude_column(
        self, index: int, code: DiagnosticCode, sources: Collection[int] = (), **values: int
    ) -> None:
        labels = tuple(self.names[j] for j in (index, *sources))
        self.exclusions[index] = Diagnostic(code, labels, values)
        self.columns.pop(index, None)
        if sources:
            self.derived[index] = list(sources)

    def _get_type_name(self, index: int) -> str:
        column, encoding = self.columns[index], self.encoding.columns[index]
        if encoding.declaration.type:
            return encoding.declaration.type
        if column.levels == 2:
            return "binary"
        if column.nominal:
            return "nominal"
        return "ordinal" if column.categorical or isinstance(encoding, LabelEncoding) else "numeric"


def _select_column_rows(column: Column, rows: IntArray, nominal: bool) -> Column:
    """Return `column` as if only `rows` had been encoded."""
    codes = column.codes[rows]
    if nominal:
        return encode_nominal(np.where(codes < 0, np.nan, codes))
    is_present = np.bincount(codes[codes >= 0], minlength=column.levels) > 0
    renumbered = np.where(codes < 0, -1, is_present.cumsum()[codes] - 1)
    return replace(column, codes=renumbered, distinct=column.distinct[is_present])


def _require_rows(row_count: int, description: str) -> None:
    if row_count < MIN_ROWS:
        raise InputError(
            f"Too few rows: the table has {row_count} {description}, and needs {MIN_ROWS}. "
            "Collect more rows."
        )
