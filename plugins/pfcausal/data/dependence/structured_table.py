"""Give a `Table` the structure of its rows, and a second table with one row for each group."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pfcausal.data.column import Column, IntArray, encode_nominal, encode_numeric
from pfcausal.data.dependence.detection import RowIndex
from pfcausal.data.dependence.features import compute_group_means
from pfcausal.data.dependence.group_means import build_past_means
from pfcausal.data.dependence.lag_selection import select_max_lag
from pfcausal.data.dependence.row_context import find_scored_rows
from pfcausal.data.dependence.time_columns import build_time_covariates
from pfcausal.data.row_structure import RowStructure
from pfcausal.data.table import MAX_COLUMNS, MIN_ROWS, Table
from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode
from pfcausal.errors import InputError

# A sample takes this many consecutive rows from each group in turn.
_SAMPLED_RUN_LENGTH = 250


def is_constant_within_groups(column: Column, groups: IntArray) -> bool:
    """Return whether no group of `groups` (N,) has two values of `column`."""
    codes, groups = column.codes[column.observed], groups[column.observed]
    representatives = np.zeros(groups.max(initial=0) + 1, dtype=np.int64)
    representatives[groups] = codes
    return bool((representatives[groups] == codes).all())


def sample_dependent_rows(structure: RowStructure, sample_size: int) -> IntArray:
    """Return the increasing indices of `sample_size` rows, in long runs from random groups."""
    group_ranks = np.random.default_rng(0).permutation(len(structure.group_sizes))
    ranks = structure.rank_within_groups()
    order = np.lexsort((ranks, group_ranks[structure.groups], ranks // _SAMPLED_RUN_LENGTH))
    return np.sort(order[:sample_size])


def attach_structure(table: Table, index: RowIndex, max_lag: int | None) -> Table:
    """Return `table`, whose rows all have their `index`, with its structure and a diagnostic.

    Raises:
        InputError: if too few rows can be compared with others of their group or series.
    """
    structure = index.build_structure(table.rows)
    constants = frozenset(
        j
        for j, column in table.columns.items()
        if is_constant_within_groups(column, structure.groups)
    )
    if len(constants) == len(table.columns):
        raise InputError(
            f"Every column is constant within {index.group!r}. Keep one row for each of its "
            "values, and pass no group."
        )
    variables = [column for j, column in table.columns.items() if j not in constants]
    if structure.times is not None:
        max_lag = _select_max_lag(variables, structure) if max_lag is None else max_lag
        structure = replace(structure, max_lag=max_lag)
    _check_size(structure, index, len(variables))
    findings = _describe_structure(structure, index)
    table = replace(table, structure=structure, time=index.time, group=index.group)
    if structure.group_count >= MIN_ROWS and constants:
        labels = tuple(table.names[j] for j in sorted(constants))
        values = {"group_count": structure.group_count}
        findings.append(Diagnostic(DiagnosticCode.GROUP_LEVEL_COLUMNS, labels, values))
        table = replace(
            table, constants=constants, group_table=_build_group_table(table, constants)
        )
    elif constants:
        values = {"group_count": structure.group_count, "minimum": MIN_ROWS}
        findings += [
            Diagnostic(DiagnosticCode.TOO_FEW_GROUPS, (table.names[j],), values)
            for j in sorted(constants)
        ]
        table = replace(
            table,
            columns={j: each for j, each in table.columns.items() if j not in constants},
            column_types={j: each for j, each in table.column_types.items() if j not in constants},
        )
    return replace(table, diagnostics=[*table.diagnostics, *findings])


def _select_max_lag(variables: list[Column], structure: RowStructure) -> int:
    covariates = [column for each in build_time_covariates(variables, structure) for column in each]
    if structure.group_count > 1:
        covariates += [mean for column in variables for mean in build_past_means(column, structure)]
    return select_max_lag(variables, structure, list(dict.fromkeys(covariates)))


def _check_size(structure: RowStructure, index: RowIndex, variable_count: int) -> None:
    if structure.max_lag * variable_count > MAX_COLUMNS:
        raise InputError(
            f"max_lag={structure.max_lag} gives {structure.max_lag * variable_count} lagged "
            f"columns; the limit is {MAX_COLUMNS:,}. Lower it, or pass fewer columns."
        )
    if (row_count := len(find_scored_rows(structure))) >= MIN_ROWS:
        return
    if structure.max_lag:
        raise InputError(
            f"Too few rows: only {row_count} follow {structure.max_lag} earlier steps of their "
            f"series, and a search needs {MIN_ROWS}. Lower max_lag (--max-lag), or collect more."
        )
    raise InputError(
        f"Too few rows: only {row_count} repeat a value of {index.group!r}, and a search within "
        f"groups needs {MIN_ROWS}. Keep one row for each value, and pass no group."
    )


def _describe_structure(structure: RowStructure, index: RowIndex) -> list[Diagnostic]:
    findings = []
    if index.group is not None:
        values = {"group_count": structure.group_count}
        findings.append(Diagnostic(DiagnosticCode.GROUPED_ROWS, (index.group,), values))
    if structure.max_lag:
        code = DiagnosticCode.TIME_SERIES
        details = {"max_lag": structure.max_lag, "is_regular": structure.is_regular}
        findings.append(Diagnostic(code, () if index.time is None else (index.time,), details))
    return findings


def _build_group_table(table: Table, constants: frozenset[int]) -> Table:
    """Return each group's value of the `constants`, and its mean or mode of the other columns."""
    assert table.structure is not None
    _, first_rows, groups = np.unique(
        table.structure.groups, return_index=True, return_inverse=True
    )
    columns = {}
    for index, column in table.columns.items():
        values = np.where(column.observed, column.distinct[column.codes], np.nan)
        if column.nominal or index in constants:
            counts = pd.DataFrame({"group": groups, "value": values}).value_counts(sort=False)
            modes = counts.sort_values(kind="stable").index.to_frame(False).groupby("group").last()
            values = modes["value"].reindex(range(len(first_rows))).to_numpy()
        else:
            scale = column.full_marginal.points[0, column.codes]
            values = compute_group_means(np.where(column.observed, scale, np.nan), groups).round(9)
        columns[index] = (encode_nominal if column.nominal else encode_numeric)(values)
    usable = {j: each for j, each in columns.items() if each.levels > 1}
    return Table(
        table.names,
        usable,
        table.rows[first_rows],
        derived=table.derived,
        unordered=table.unordered,
    )
