"""Reject a file that is past the size limits, before it is parsed."""

from pfcausal.data.table import MAX_COLUMNS, MAX_ROWS
from pfcausal.errors import InputError
from pfcausal.io.options import ReadOptions

# Lines of a text file or sheet that may be titles, footers or columns that are not variables.
# Preprocessing applies the exact limits.
EXTRA_LINE_COUNT = 200


def check_file_shape(row_count: int, column_count: int, options: ReadOptions) -> None:
    """Raise `InputError` if a file with at least this many rows and columns is too large."""
    if options.transpose:
        row_count, column_count = column_count, row_count
    if row_count > MAX_ROWS:
        raise InputError(f"It is past the limit of {MAX_ROWS:,} rows. Save a sample of them.")
    if options.max_columns is not None and column_count > options.max_columns:
        remedy = "" if options.transpose else " If its variables are in rows, pass --transpose."
        raise InputError(
            f"It is past the limit of {MAX_COLUMNS:,} columns. Select some with --columns.{remedy}"
        )
