"""The encoded table that preprocessing returns, and the limits on its size."""

import logging
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from pfcausal.data.column import Column, IntArray
from pfcausal.data.row_structure import RowStructure
from pfcausal.diagnostics.messages import (
    format_diagnostic,
    format_excluded_type,
    warn_of_diagnostics,
)
from pfcausal.diagnostics.records import Diagnostic, find_exclusions
from pfcausal.errors import InputError

# polars DataFrames and Arrow tables are array-like too.
TableLike: TypeAlias = pd.DataFrame | ArrayLike

MIN_ROWS = 20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2000
# For TabOrder and its estimators, whose memory grows with the square of the columns.
MAX_ORDERED_COLUMNS = 500
MAX_LEVELS = 100


@dataclass(frozen=True)
class Table:
    """A table that is ready to be scored. A column index is a position in the user's table.

    Attributes:
        names: the label of every column, or its index if the data was an array.
        columns: the encoded columns by column index. Excluded columns are absent.
        rows: (N,) the indices of the rows in use.
        diagnostics: what was excluded or reinterpreted. Each excluded column has one record.
        column_types: "numeric", "ordinal", "binary" or "nominal", for each key of `columns`.
        derived: for each column excluded as a function of others, the indices of its sources.
        relations: the members of each deterministic relation whose derived column is in use.
        unordered: the keys of the `columns` whose values have no order, also if there are two.
        structure: the groups and times of `rows`, or None if they are independent.
        time: the label of the column that gives those times, if there is one.
        group: the label of the column that gives those groups, if there is one.
        constants: the keys of the `columns` that are constant within groups.
        group_table: one row for each group, if there are `constants`.
    """

    names: list[Hashable]
    columns: dict[int, Column]
    rows: IntArray
    diagnostics: list[Diagnostic] = field(default_factory=list)
    column_types: dict[int, str] = field(default_factory=dict)
    derived: dict[int, list[int]] = field(default_factory=dict)
    relations: list[list[int]] = field(default_factory=list)
    unordered: frozenset[int] = frozenset()
    structure: RowStructure | None = None
    time: Hashable | None = None
    group: Hashable | None = None
    constants: frozenset[int] = frozenset()
    group_table: "Table | None" = None

    @property
    def notes(self) -> list[str]:
        """The message of each diagnostic."""
        return [format_diagnostic(diagnostic) for diagnostic in self.diagnostics]

    @property
    def types(self) -> list[str]:
        """For every column, its type, or "excluded: " and the reason."""
        exclusions = find_exclusions(self.diagnostics)
        return [
            self.column_types[j] if j in self.columns else format_excluded_type(exclusions[name])
            for j, name in enumerate(self.names)
        ]

    def report_diagnostics(self) -> None:
        """Log the column types at level INFO, and issue one `TableWarning` with any notes."""
        names_by_type = defaultdict(list)
        for index, column_type in self.column_types.items():
            names_by_type[column_type].append(repr(self.names[index]))
        for column_type, names in names_by_type.items():
            logging.getLogger("pfcausal").info("%s: %s", column_type.capitalize(), ", ".join(names))
        warn_of_diagnostics(self.diagnostics, stacklevel=5)


def require_within_limits(
    row_count: int, column_count: int, max_columns: int = MAX_COLUMNS
) -> None:
    """Raise `InputError` if a table of this shape exceeds `MAX_ROWS` or `max_columns`."""
    if column_count > max_columns or row_count > MAX_ROWS:
        raise InputError(
            f"The table has {row_count:,} rows and {column_count:,} columns; the limits are "
            f"{MAX_ROWS:,} and {max_columns:,}. Pass a sample of the rows, or fewer columns."
        )


def require_few_levels(name: Hashable, level_count: int) -> None:
    """Raise `InputError` if the nominal column `name` has more than `MAX_LEVELS` levels."""
    if level_count > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {level_count} levels; the limit is {MAX_LEVELS}. "
            "Merge its rare levels, or drop it."
        )
