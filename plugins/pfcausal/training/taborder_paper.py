"""Train the TabOrder paper's architecture by Eq. 8 alone, with no graph and no search.

docs/taborder-paper.md has the stages and their deviations from the paper.
Axes: B tables, N rows, D columns.
"""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pfcausal.networks.taborder import TabOrderNetwork
from pfcausal.training.loop import TrainingRun, compute_schedule_factor
from pfcausal.training.optimizer import Soap
from pfcausal.training.taborder_paper_pairs import TABLE_ROW_COUNT, evaluate_tables
from pfcausal.training.taborder_paper_prediction import train_paper_prediction_branch
from pfcausal.training.taborder_paper_recipe import (
    MASKING_PROBABILITY,
    MAX_COLUMN_COUNT,
    OrderRecipe,
    PaperRecipe,
    sample_tables,
    use_mixed_precision,
)

_CURRICULUM_FRACTION = 0.3
_INCOMPLETE_TABLE_PROBABILITY = 0.25
_VALIDATION_SEED = 999
_VALIDATION_SHAPE = (40, 512, MAX_COLUMN_COUNT)


def train_paper_network(recipe: PaperRecipe, output_directory: Path, device: torch.device) -> Path:
    """Run or resume the three stages of `recipe`, and return the path of the weight file."""
    settings, path = recipe.order, output_directory / "taborder.safetensors"
    # The weight file stores the architecture separately, and tuples as lists.
    stored_recipe = json.loads(json.dumps(asdict(recipe)))
    del stored_recipe["architecture"]
    run = TrainingRun(path, "taborder", stored_recipe, settings.step_count, recipe.seed)
    network = run.initialize_network(lambda: _create_network(recipe, output_directory, device))
    # Freezing the shared embedding keeps the prediction branch valid.
    for name, parameter in network.to(device).named_parameters():
        parameter.requires_grad_(name.startswith("order_"))
    tables, pair_losses = evaluate_tables(network, recipe, output_directory)
    validation = sample_tables(np.random.default_rng(_VALIDATION_SEED), *_VALIDATION_SHAPE)

    def compute_loss(batch: list[Tensor], _step: int) -> Tensor:
        values, missing_mask, losses = (tensor.to(device) for tensor in batch)
        with use_mixed_precision(device):
            scores = network.predict_order_scores(values[:, None], missing_mask)
        return compute_order_loss(scores.float(), losses)

    return run.fit(
        network,
        Soap(parameter for parameter in network.parameters() if parameter.requires_grad),
        partial(_sample_batch, settings, tables, pair_losses),
        compute_loss,
        lambda step: settings.learning_rate * compute_schedule_factor(step, settings.step_count),
        max_gradient_norm=0.1,
        report_validation=lambda: (
            f"validation d_TOP {compute_divergence(network, *validation):.3f}"
        ),
    )


def compute_order_loss(scores: Tensor, pair_losses: Tensor) -> Tensor:
    """Return the expected Eq. 8 of a random pair of columns, less its minimum over the orders.

    Args:
        scores: (B, D) column j precedes column i with probability `sigmoid(s[i] - s[j])` (Eq. 4).
        pair_losses: (B, D, D) entry [i, j] is Eq. 8 of columns i and j, with i first.
    """
    regrets = (pair_losses.mT - pair_losses).relu()
    return (regrets * torch.sigmoid(scores[:, :, None] - scores[:, None])).mean()


@torch.no_grad()
def compute_divergence(network: TabOrderNetwork, values: np.ndarray, dags: np.ndarray) -> float:
    """Return the mean fraction of edges of `dags` that the order of `values` violates (d_TOP)."""
    batches = torch.from_numpy(values).to(network.device).split(1)
    scores = torch.cat([network.predict_order_scores(b[:, None], b.isnan()) for b in batches])
    is_reversed = (scores[:, :, None] >= scores[:, None]).cpu().numpy()
    return float(np.mean((is_reversed & dags).sum((1, 2)) / dags.sum((1, 2))))


def _create_network(
    recipe: PaperRecipe, output_directory: Path, device: torch.device
) -> TabOrderNetwork:
    """Return a network with a trained prediction branch and a new order branch."""
    network = TabOrderNetwork(recipe.architecture)
    # Each cell starts by averaging its row, then by smoothing over rows with a similar value. That
    # regresses the other columns on its own, which shows how strongly they depend on it.
    network.order_branch.scale_attention(column_logit_gain=1 / 16, row_logit_gain=4, output_gain=4)
    trained = train_paper_prediction_branch(recipe, output_directory, device).state_dict()
    shared = {name: tensor for name, tensor in trained.items() if not name.startswith("order_")}
    network.load_state_dict(shared, strict=False)
    return network


def _sample_batch(
    settings: OrderRecipe, tables: Tensor, pair_losses: Tensor, rng: Generator, step: int
) -> list[Tensor]:
    """Return stored tables with new row subsets and signs, their masks and their pair losses."""
    progress = step / settings.step_count
    row_count = round(np.interp(progress**2, [0, 1], settings.row_counts))
    max_column_count = np.interp(progress, [0, _CURRICULUM_FRACTION], [3, MAX_COLUMN_COUNT])
    # The leading columns of a table from the prior are a narrower table from the prior.
    column_count = round(rng.uniform(max_column_count / 2 + 0.5, max_column_count + 0.5))
    table_count = max(1, round(settings.cells_per_step / (row_count * column_count)))
    indices = rng.integers(len(tables), size=table_count)
    rows = rng.permutation(TABLE_ROW_COUNT)[:row_count]
    signs = rng.choice(np.array([-1, 1], dtype=np.float32), (table_count, 1, column_count))
    values = tables[indices][:, rows, :column_count] * torch.from_numpy(signs)
    missing_rates = rng.uniform(0, 2 * MASKING_PROBABILITY, (table_count, 1, 1))
    missing_rates *= rng.random(missing_rates.shape) < _INCOMPLETE_TABLE_PROBABILITY
    missing_mask = torch.from_numpy(rng.random(values.shape) < missing_rates)
    return [values, missing_mask, pair_losses[indices, :column_count, :column_count]]
