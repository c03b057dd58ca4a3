"""The settings and the tables of `--network taborder-paper` (docs/taborder-paper.md).

Axes: B tables, N rows, D columns.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator

from pfcausal.data.column import Scale
from pfcausal.networks.architecture import TabOrderArchitecture
from pfcausal.training.prior import sample_gp_table
from pfcausal.training.taborder_prediction import PAPER_ARCHITECTURE

MASKING_PROBABILITY = 0.2
MAX_COLUMN_COUNT = 10


@dataclass(frozen=True)
class PredictionRecipe:
    """The settings of the prediction branch. The defaults are those for a CPU.

    Attributes:
        step_count: the number of optimizer steps.
        cells_per_step: the approximate number of cells in a batch.
        row_count: the largest number of rows in a table.
        learning_rate: the peak learning rate.
    """

    step_count: int = 8000
    cells_per_step: int = 1200
    row_count: int = 192
    learning_rate: float = 3e-3


@dataclass(frozen=True)
class OrderRecipe:
    """The settings of the order branch. The defaults are those for a CPU.

    Attributes:
        step_count: the number of optimizer steps.
        table_count: the number of tables whose pair losses are stored.
        context_size: the context rows of a pair loss. A third as many further rows are its targets.
        cells_per_step: the approximate number of cells in a batch.
        row_counts: the rows of a table in the first step and in the last.
        learning_rate: the peak learning rate.
    """

    step_count: int = 7000
    table_count: int = 1000
    context_size: int = 384
    cells_per_step: int = 2560
    row_counts: tuple[int, int] = (128, 512)
    learning_rate: float = 3e-3


@dataclass(frozen=True)
class PaperRecipe:
    """The architecture, the settings of both branches, and the random seed."""

    architecture: TabOrderArchitecture
    prediction: PredictionRecipe
    order: OrderRecipe
    seed: int = 0


_FULL_ARCHITECTURE = replace(PAPER_ARCHITECTURE, dropout=0.0)
PAPER_RECIPES = {
    "cpu": PaperRecipe(
        replace(
            _FULL_ARCHITECTURE,
            embedding_size=32,
            head_count=2,
            order_block_count=3,
            prediction_block_count=2,
        ),
        PredictionRecipe(),
        OrderRecipe(),
    ),
    "cuda": PaperRecipe(
        _FULL_ARCHITECTURE,
        PredictionRecipe(8000, 16_384, 512, 1e-3),
        OrderRecipe(12_000, 10_000, 768, 40_960, (256, 1024), 1e-3),
    ),
}


def create_paper_recipe(
    device: torch.device, step_count: int | None, table_count: int | None, seed: int
) -> PaperRecipe:
    """Return the recipe for `device`. `step_count` and `table_count` override it unless None."""
    recipe = PAPER_RECIPES[device.type]
    prediction, order = recipe.prediction, recipe.order
    if step_count is not None:
        prediction = replace(prediction, step_count=step_count)
        order = replace(order, step_count=step_count)
    if table_count is not None:
        order = replace(order, table_count=table_count)
    return PaperRecipe(recipe.architecture, prediction, order, seed)


def sample_tables(
    rng: Generator, table_count: int, row_count: int, column_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return standardised tables (B, N, D) of the paper's prior, and their DAGs (B, D, D).

    The DAGs are for validation only. The network is equivariant, so the causal order of the
    columns tells it nothing.
    """
    values = np.empty((table_count, row_count, column_count), dtype=np.float32)
    dags = np.zeros((table_count, column_count, column_count), dtype=bool)
    for table_values, dag in zip(values, dags, strict=True):
        table = sample_gp_table(rng, row_count, column_count, additive=False)
        for child, column in enumerate(table):
            table_values[:, child] = Scale.from_sorted(np.sort(column.values))(column.values)
            dag[column.parents, child] = True
    return values, dags


def use_mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context that computes in bfloat16 if `device` is a GPU with native support."""
    is_supported = device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.autocast(device.type, torch.bfloat16, enabled=is_supported)
