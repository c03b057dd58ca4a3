"""Turn a user's table and knowledge into what a search takes."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from pfcausal.data.dataset import Dataset
from pfcausal.data.declarations import ColumnTypes, NaValues
from pfcausal.data.dependence.options import DependenceOptions
from pfcausal.data.frames import convert_to_frame
from pfcausal.data.interventions import extract_interventions
from pfcausal.data.preprocessing import preprocess_table
from pfcausal.data.table import MAX_ROWS, Table, TableLike
from pfcausal.graph.constraints import Constraints
from pfcausal.knowledge.knowledge import Knowledge


class SearchInputs(NamedTuple):
    """A table and its background knowledge, on the user's labels and then on nodes."""

    table: Table
    knowledge: Knowledge
    dataset: Dataset
    constraints: Constraints


def prepare_inputs(
    data: TableLike,
    knowledge: Any,
    dependence: DependenceOptions,
    interventions: Hashable | None = None,
    intervention_kind: str = "hard",
    *,
    types: ColumnTypes | None = None,
    na_values: NaValues | None = None,
    max_parents: int | None = None,
    max_rows: int = MAX_ROWS,
) -> SearchInputs:
    """Preprocess `data`. The arguments are those of `discover`, and `max_rows` of `TabOrder`."""
    frame, experiments = convert_to_frame(data), None
    if interventions is not None:
        frame, experiments = extract_interventions(frame, interventions, intervention_kind)
    knowledge = Knowledge.from_object(knowledge, list(frame.columns))
    table = preprocess_table(
        frame,
        complete=False,
        max_rows=max_rows,
        types=types,
        groups=experiments.experiment_indices if experiments else None,
        na_values=na_values,
        protected_columns=knowledge.get_column_names(),
        dependence=dependence,
    )
    dataset = Dataset.from_table(table, experiments)
    merged = knowledge.merge_indicators(table.diagnostics)
    return SearchInputs(
        table, knowledge, dataset, merged.build_constraints(dataset.names, max_parents)
    )
