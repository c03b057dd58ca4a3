"""The examples from which TabOrder's pair ranker learns: a table's statistics, and its order."""

import json
from collections.abc import Sequence
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from numpy.random import Generator

from pfcausal.data.column import Column, encode_nominal, encode_numeric
from pfcausal.graph.pdag import PDAG
from pfcausal.networks.cell_encoding import encode_cells
from pfcausal.networks.pair_ranker import compute_ranker_inputs
from pfcausal.training.example_cache import Example
from pfcausal.training.order_tables import sample_columns
from pfcausal.training.prior import sample_gp_table
from pfcausal.training.sampling import sample_key
from pfcausal.training.studies.simulations import sample_simulation
from pfcausal.training.studies.study import sample_study

_COLUMN_COUNT_WEIGHTS = {2: 4, 3: 4, 5: 14, 7: 16, 10: 31, 14: 14, 20: 10, 30: 4.5, 50: 2.5}
_ROW_COUNT_WEIGHTS = {100: 7, 250: 15, 500: 22, 1000: 52, 2500: 4}
_SOURCE_WEIGHTS = {"study": 54, "simulation": 20, "gp": 26}
_ANCESTOR_WEIGHT = 0.3
_SURVEY_TIME_WEIGHT = 6
# These determine the tables of version 1 labels.
_V1_COLUMN_COUNT_WEIGHTS = {4: 0.2, 5: 0.25, 6: 0.2, 7: 0.15, 8: 0.1, 10: 0.08, 13: 0.02}
_V1_STREAM, _V1_ROW_COUNT, _V1_GP_PROBABILITY = 2, 1024, 0.65


def create_order_example(rng: Generator) -> Example:
    """Sample a table from the study prior or the TabOrder paper's, and label it by its graph."""
    shape = sample_key(rng, _ROW_COUNT_WEIGHTS), sample_key(rng, _COLUMN_COUNT_WEIGHTS)
    time_weight = 1
    if (source := sample_key(rng, _SOURCE_WEIGHTS)) == "gp":
        noise_range = (0.05, 0.25) if rng.random() < 0.4 else (0.1, 0.5)
        table = sample_gp_table(rng, *shape, rng.random() < 0.25, noise_range)
        graph: nx.DiGraph[int] = nx.DiGraph(
            PDAG.from_parents(each.parents.tolist() for each in table).to_matrix()
        )
        columns = dict(enumerate(each.to_column() for each in table))
    else:
        study = sample_study(
            rng, *shape, kind=sample_simulation if source == "simulation" else None
        )
        graph = study.graph
        time_weight = min(shape[1], _SURVEY_TIME_WEIGHT) if study.kind == "sample_survey" else 1
        columns = {node: _encode_series(study.frame[node]) for node in sorted(study.frame)}
    if any(column.levels < 2 for column in columns.values()):
        return {}
    # The order of sampling is the order in time, which a study's tiers follow.
    in_time = np.triu(np.full((len(columns), len(columns)), time_weight / len(columns)), 1)
    precedence = np.maximum(_compute_precedence(graph, list(columns)), in_time)
    return _build_example(list(columns.values()), precedence)


def read_version_1_labels(directory: Path, seed: int) -> list[Example]:
    """Return the tables that version 1 labelled by a search, if `directory` has any."""
    path, examples = directory / f"labels-v1-seed{seed}.jsonl", []
    # The text after the last line break is empty, or a line that an interruption truncated.
    for index, line in enumerate(path.read_text().split("\n")[:-1] if path.exists() else []):
        rng = np.random.default_rng([_V1_STREAM, seed, index])
        column_count = sample_key(rng, _V1_COLUMN_COUNT_WEIGHTS)
        columns = sample_columns(rng, _V1_ROW_COUNT, column_count, _V1_GP_PROBABILITY)
        graph: nx.DiGraph[int] = nx.DiGraph(PDAG.from_parents(json.loads(line)).to_matrix())
        examples.append(_build_example(columns, _compute_precedence(graph, range(column_count))))
    return examples


def _encode_series(series: pd.Series) -> Column:
    encode = encode_nominal if series.dtype == "category" else encode_numeric
    return encode(series.to_numpy(dtype=np.float64))


def _compute_precedence(graph: "nx.DiGraph[int]", nodes: Sequence[int]) -> np.ndarray:
    """Return (D, D): the loss weight on the i-th of `nodes` preceding the j-th."""
    edges, ancestors = (
        nx.to_numpy_array(each, list(nodes)) for each in (graph, nx.transitive_closure_dag(graph))
    )
    return np.asarray(np.maximum(edges, _ANCESTOR_WEIGHT * ancestors))


def _build_example(columns: list[Column], precedence: np.ndarray) -> Example:
    values, missing_mask = encode_cells(columns)
    pairs, marginals = compute_ranker_inputs(values[None], missing_mask[None], conditional=True)
    arrays = {"pairs": pairs[0].numpy(), "columns": marginals[0].numpy(), "precedence": precedence}
    return {name: array.astype(np.float16) for name, array in arrays.items()}
