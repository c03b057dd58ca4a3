"""Build the data for DoWhy's `CausalModel` from a table whose rows may be dependent."""

from collections.abc import Hashable, Iterator
from itertools import product
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pfcausal.data.declarations import ColumnTypes, NaValues
from pfcausal.data.dependence.options import DependenceOptions
from pfcausal.data.dependence.seasonality import find_seasons
from pfcausal.data.dependence.time_columns import build_time_columns
from pfcausal.data.frames import convert_to_frame
from pfcausal.data.interventions import Interventions, extract_interventions
from pfcausal.data.names import ColumnLookup
from pfcausal.data.preprocessing import preprocess_table
from pfcausal.data.row_structure import RowStructure
from pfcausal.data.table import Table, TableLike
from pfcausal.diagnostics.messages import format_column_counts
from pfcausal.diagnostics.records import find_one_hot_indicators
from pfcausal.errors import InputError
from pfcausal.result.adjustment import select_adjustment
from pfcausal.result.content import ResultContent
from pfcausal.result.dowhy_graph import find_constant_columns, parse_query
from pfcausal.result.graphs import WindowNode
from pfcausal.result.names import format_node_names
from pfcausal.result.stored_knowledge import find_representative

_EXPERIMENT_COLUMN = "(experiment)"


def build_dowhy_inputs(
    result: ResultContent,
    data: TableLike,
    treatment: Hashable,
    outcome: Hashable,
    types: ColumnTypes | None,
    na_values: NaValues | None,
) -> tuple[dict[str, Any], list[str]]:
    """Return the arguments that `Result.build_dowhy_inputs` describes, and its warnings."""
    query = parse_query(result, treatment, outcome)
    if len(query) < 2 or query["treatment"] == query["outcome"]:
        raise InputError("treatment and outcome must name two different nodes.")
    covariates, effects, warnings = select_adjustment(result, **query)
    constants = find_constant_columns(result)
    is_within_groups = constants.isdisjoint(node.column for node in query.values())
    if is_within_groups:
        # "(group)" determines them.
        covariates = [node for node in covariates if node.column not in constants]
    names = format_node_names([*query.values(), *covariates])
    nodes = {names[node]: node for node in [*query.values(), *covariates]}
    frame, experiments = _extract_experiments(result, convert_to_frame(data))
    # The search's own preprocessing, so that a lag has the same meaning as in `result`.
    time, group = result.settings.get("time"), result.settings.get("group")
    options = DependenceOptions(time, group, result.max_lag or None, detect=False)
    groups = experiments.experiment_indices if experiments else None
    table = preprocess_table(
        frame, False, types=types, groups=groups, na_values=na_values, dependence=options
    )
    experiments = experiments and experiments.select_rows(table.rows)

    lagged_rows = {
        lag: _find_lagged_rows(table, lag) for lag in {node.lag for node in nodes.values()}
    }
    rows = np.flatnonzero(np.min(list(lagged_rows.values()), axis=0) >= 0)
    if not len(rows):
        raise InputError(
            f"No row follows {max(lagged_rows)} earlier steps of its series. "
            "Give treatment a smaller lag."
        )
    if experiments:
        rows = _select_unmodified_rows(result, table, experiments, effects, rows, warnings)
    columns = {
        name: _read_column(frame, table, node.column).take(lagged_rows[node.lag][rows])
        for name, node in nodes.items()
    }
    for name, values in _generate_covariates(table, experiments, is_within_groups):
        if name in nodes:
            raise InputError(f"The column name {name!r} is reserved. Rename that column.")
        columns[name] = values.take(rows)
    if result.max_lag and group is not None:
        warnings.append(
            f"An estimate that adjusts for both {group!r} and earlier values has a bias of the "
            "order of 1/T, for T steps in each group. For short series, use a dynamic panel "
            "estimator."
        )
    complete_rows = _select_complete_rows(columns, warnings)
    # Each covariate is a common cause, so DoWhy finds no other adjustment set.
    cause, effect, *common_causes = columns
    if (
        experiments
        and complete_rows.groupby(_EXPERIMENT_COLUMN, observed=True)[cause].nunique().max() < 2
    ):
        raise InputError(
            f"{cause!r} is constant within each experiment of "
            f"{result.settings['interventions']!r}, so adjusting for them leaves no effect to "
            "estimate. Compare the experiments directly."
        )
    graph = nx.DiGraph([(cause, effect), *product(common_causes, [cause, effect])])
    inputs = {"data": complete_rows, "graph": graph, "treatment": cause, "outcome": effect}
    return inputs, warnings


def _extract_experiments(
    result: ResultContent, frame: pd.DataFrame
) -> tuple[pd.DataFrame, Interventions | None]:
    """Return `frame` without the column of the search's `interventions`, and its experiments."""
    if (name := result.settings.get("interventions")) is None:
        return frame, None
    if (index := ColumnLookup(list(frame.columns)).find_index(name)) is None:
        raise InputError(f"data lacks the column {name!r}. Pass the table that was searched.")
    kind = result.settings.get("intervention_kind") or "hard"
    return extract_interventions(frame, frame.columns[index], kind)


def _select_unmodified_rows(
    result: ResultContent,
    table: Table,
    experiments: Interventions,
    effects: list[WindowNode],
    rows: np.ndarray,
    warnings: list[str],
) -> np.ndarray:
    """Return `rows` without an intervention on `effects`, which would change the total effect."""
    is_modified, names = np.zeros(len(rows), dtype=bool), []
    for node in effects:
        lagged_rows = _find_lagged_rows(table, node.lag)[rows]
        regimes = experiments.get_regimes(find_representative(result, node.column))
        if (is_target := (regimes[lagged_rows] > 0) & (lagged_rows >= 0)).any():
            is_modified |= is_target
            names.append(repr(str(node)))
    message = (
        f"{is_modified.sum()} of {len(rows)} rows are omitted, because they intervene on the "
        f"outcome or a possible mediator: {', '.join(names)}."
    )
    if is_modified.all():
        raise InputError(f"{message} Pass data with rows that do not.")
    if names:
        warnings.append(message)
    return rows[~is_modified]


def _select_complete_rows(columns: dict[str, pd.Series], warnings: list[str]) -> pd.DataFrame:
    """Return the rows of `columns` without a missing value, for which DoWhy would estimate NaN."""
    table = pd.DataFrame({name: each.reset_index(drop=True) for name, each in columns.items()})
    complete, counts = table.dropna(), table.isna().sum()
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable").head(3)
    remedy = (
        f"Most missing values: {format_column_counts(counts.index, counts)}. "
        "To keep these rows, pass an imputed table as data."
    )
    if len(complete) < len(table) and len(complete) <= len(columns):
        raise InputError(
            f"{len(complete)} complete rows are too few for {len(columns)} columns. {remedy}"
        )
    if dropped_count := len(table) - len(complete):
        warnings.append(
            f"{dropped_count} of {len(table)} rows are incomplete and omitted. {remedy}"
        )
    return pd.DataFrame({name: _reset_series(complete[name]) for name in columns})


def _find_lagged_rows(table: Table, lag: int) -> np.ndarray:
    if table.structure is None or not lag:
        return np.arange(len(table.rows))
    return table.structure.find_lagged_rows(lag)


def _read_column(frame: pd.DataFrame, table: Table, label: Hashable) -> pd.Series:
    """Return the column `label` in the rows of `table`, with NaN for each missing value."""
    if label not in table.names:
        raise InputError(f"data lacks the column {label!r}. Pass the table that was searched.")
    index = table.names.index(label)
    cells = frame.iloc[table.rows, index].reset_index(drop=True)
    indicators = find_one_hot_indicators(table.diagnostics)
    if index not in table.columns or label in indicators:
        return _convert_numbers(cells)
    column, column_type = table.columns[index], table.column_types[index]
    if column_type == "numeric":
        return pd.Series(column.distinct[column.codes]).where(column.observed)
    cells = cells.where(column.observed)
    # DoWhy would regress on the numbers that stand for nominal levels.
    return cells.astype("category") if column_type == "nominal" else _convert_numbers(cells)


def _convert_numbers(cells: pd.Series) -> pd.Series:
    # `read_table` keeps numbers as text, which DoWhy would take for labels.
    numbers = pd.to_numeric(cells.astype(object), errors="coerce")
    return numbers.astype(float) if numbers.count() == cells.count() else cells


def _generate_covariates(
    table: Table, experiments: Interventions | None, is_within_groups: bool
) -> Iterator[tuple[str, pd.Series]]:
    """Yield the name and the values of what the search adjusts every edge for."""
    if experiments:
        yield _EXPERIMENT_COLUMN, pd.Series(experiments.experiment_indices, dtype="category")
    structure = table.structure
    if structure is None:
        return
    if structure.group_count > 1 and is_within_groups:
        yield "(group)", pd.Series(structure.groups, dtype="category")
    yield from _generate_time_covariates(table, structure)


def _generate_time_covariates(
    table: Table, structure: RowStructure
) -> Iterator[tuple[str, pd.Series]]:
    if (times := structure.times) is None:
        return
    if any(column.nominal for column in build_time_columns(structure)):
        yield "(time)", pd.Series(times, dtype="category")
        return
    yield "(time)", pd.Series(times)
    for number, frequency in enumerate(find_seasons(list(table.columns.values()), times), 1):
        for wave in np.cos, np.sin:
            yield (
                f"(season {number} {wave.__name__})",
                pd.Series(wave(2 * np.pi * frequency * times)),
            )


def _reset_series(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.cat.remove_unused_categories()
    return values.reset_index(drop=True)
