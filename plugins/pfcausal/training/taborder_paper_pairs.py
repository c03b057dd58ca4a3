"""The second stage of `taborder-paper`: Eq. 8 of each pair of columns under both of its orders.

Axes: B tables, N rows, D columns.
"""

import logging
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn.functional import gaussian_nll_loss

from pfcausal.io.write import write_atomically
from pfcausal.networks.taborder import OrderMask, TabOrderNetwork
from pfcausal.training.taborder_paper_recipe import (
    MASKING_PROBABILITY,
    MAX_COLUMN_COUNT,
    PaperRecipe,
    sample_tables,
    use_mixed_precision,
)

logger = logging.getLogger(__name__)

TABLE_ROW_COUNT = 1024
_TABLES_PER_SHARD = 100
_TABLE_STREAM = 3


def evaluate_tables(
    network: TabOrderNetwork, recipe: PaperRecipe, output_directory: Path
) -> tuple[Tensor, Tensor]:
    """Return tables (B, N, D) and their pair losses (B, D, D), cached in `output_directory`."""
    table_count, shards = recipe.order.table_count, []
    # The name holds each option of `pfcausal train` that changes the tables or the losses.
    name = f"pair-losses-v1-{network.device.type}-seed{recipe.seed}"
    directory = output_directory / f"{name}-steps{recipe.prediction.step_count}"
    directory.mkdir(exist_ok=True)
    for start in range(0, table_count, _TABLES_PER_SHARD):
        indices = range(start, min(start + _TABLES_PER_SHARD, table_count))
        path = directory / f"{indices.start}-{indices.stop}.safetensors"
        if not path.exists():
            write_atomically(path, save(_evaluate_shard(network, recipe, indices)))
            logger.info("evaluated %d of %d tables", indices.stop, table_count)
        shards.append(load_file(path))
    values, losses = (torch.cat([shard[key] for shard in shards]) for key in ("values", "losses"))
    return values, losses


@torch.no_grad()
def compute_pair_losses(network: TabOrderNetwork, values: Tensor, context_mask: Tensor) -> Tensor:
    """Return (D, D), whose [i, j] is Eq. 8 of columns i and j alone, with i first.

    Pass i lets every column attend to column i only, which equals D - 1 passes over two columns.
    A last pass predicts each column from no other. The diagonal has no meaning.

    Args:
        network: its prediction branch is evaluated.
        values: (N, D) a complete table. Each cell after the context rows is a target.
        context_mask: (context size, D) the masked cells of the leading rows.
    """
    context_size, column_count = context_mask.shape
    is_source = torch.eye(column_count + 1, column_count, device=values.device)
    allowed = is_source[:, None] * (1 - is_source[:-1])
    values = values.expand(column_count + 1, -1, -1)
    missing_mask = (is_source == 0)[:, None].repeat(1, values.shape[1], 1)
    missing_mask[:, :context_size] = context_mask
    with use_mixed_precision(values.device):
        mean, variance = network.predict_cells(
            values, missing_mask, OrderMask(allowed, allowed), context_size=context_size
        )
    cell_losses = gaussian_nll_loss(mean.float(), values, variance, full=True, reduction="none")
    losses = cell_losses[:, context_size:].mean(1)
    return (losses[-1, :, None] + losses[:-1]) / 2


def _evaluate_shard(
    network: TabOrderNetwork, recipe: PaperRecipe, indices: range
) -> dict[str, Tensor]:
    context_size = recipe.order.context_size
    tables, losses = [], []
    for index in indices:
        rng = np.random.default_rng([_TABLE_STREAM, recipe.seed, index])
        table = torch.from_numpy(sample_tables(rng, 1, TABLE_ROW_COUNT, MAX_COLUMN_COUNT)[0][0])
        mask = torch.from_numpy(rng.random(table[:context_size].shape) < MASKING_PROBABILITY)
        rows = table[: context_size * 4 // 3].to(network.device)
        tables.append(table)
        losses.append(compute_pair_losses(network, rows, mask.to(network.device)))
    return {"values": torch.stack(tables), "losses": torch.stack(losses).cpu()}
