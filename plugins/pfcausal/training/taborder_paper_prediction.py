"""The first stage of `taborder-paper`: the prediction branch, by Eq. 8 under random orders."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pfcausal.networks.taborder import OrderMask, TabOrderNetwork, compute_masked_loss
from pfcausal.training.loop import TrainingRun, compute_schedule_factor
from pfcausal.training.optimizer import Soap
from pfcausal.training.sampling import sample_key
from pfcausal.training.taborder_paper_recipe import (
    MASKING_PROBABILITY,
    MAX_COLUMN_COUNT,
    PaperRecipe,
    PredictionRecipe,
    sample_tables,
    use_mixed_precision,
)

_COLUMN_COUNT_WEIGHTS = {2: 0.6, 3: 0.25, 4: 0.1, 5: 0.05}
_BIVARIATE_STEP_FRACTION = 0.15


def train_paper_prediction_branch(
    recipe: PaperRecipe, output_directory: Path, device: torch.device
) -> TabOrderNetwork:
    """Run or resume the stage, and return a network that has no order blocks."""
    settings = recipe.prediction
    path = output_directory / "taborder-paper-prediction.safetensors"
    stored_recipe = asdict(settings) | {"seed": recipe.seed}
    run = TrainingRun(path, "taborder", stored_recipe, settings.step_count, recipe.seed)
    architecture = replace(recipe.architecture, order_block_count=0)
    network = run.initialize_network(lambda: TabOrderNetwork(architecture)).to(device)

    def compute_loss(batch: list[Tensor], _step: int) -> Tensor:
        values, missing_mask, scores = (tensor.to(device) for tensor in batch)
        with use_mixed_precision(device):
            prediction = network.predict_cells(values, missing_mask, OrderMask.from_scores(scores))
        return compute_masked_loss(*prediction, values, missing_mask)

    run.fit(
        network,
        Soap(network.parameters()),
        partial(_sample_batch, settings),
        compute_loss,
        lambda step: settings.learning_rate * compute_schedule_factor(step, settings.step_count),
        max_gradient_norm=1.0,
    )
    return network


def _sample_batch(settings: PredictionRecipe, rng: Generator, step: int) -> list[Tensor]:
    """Return narrow tables (B, N, D), their masked cells, and random order scores (B, D)."""
    row_count = int(rng.integers(settings.row_count // 2, settings.row_count + 1))
    column_count, max_part_count = 2, 1
    if step > _BIVARIATE_STEP_FRACTION * settings.step_count:
        column_count = sample_key(rng, _COLUMN_COUNT_WEIGHTS)
        max_part_count = MAX_COLUMN_COUNT // column_count
    remaining_count = max(1, round(settings.cells_per_step / (row_count * column_count)))
    parts: list[np.ndarray] = []
    # Parts of wider tables have the weak dependences on which the pair losses are evaluated.
    while remaining_count:
        part_count = min(remaining_count, int(rng.integers(1, max_part_count + 1)))
        (table,), _ = sample_tables(rng, 1, row_count, part_count * column_count)
        parts += np.hsplit(rng.permutation(table, axis=1), part_count)
        remaining_count -= part_count
    values = np.stack(parts)
    missing_mask = rng.random(values.shape) < MASKING_PROBABILITY
    scores = rng.random((len(values), column_count), dtype=np.float32)
    return [torch.from_numpy(array) for array in (values, missing_mask, scores)]
