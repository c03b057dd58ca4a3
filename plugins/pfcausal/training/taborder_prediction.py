"""Train TabOrder by its masked-cell loss (Eq. 8): both branches, or the prediction branch alone."""

import math
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pfcausal.networks.architecture import TabOrderArchitecture
from pfcausal.networks.cell_encoding import encode_cells
from pfcausal.networks.taborder import OrderMask, TabOrderNetwork, compute_masked_loss
from pfcausal.networks.weights import read_weight_file
from pfcausal.training.loop import TrainingRun, compute_schedule_factor
from pfcausal.training.optimizer import Soap
from pfcausal.training.order_tables import sample_columns
from pfcausal.training.prior import sample_gp_table

PAPER_ARCHITECTURE = TabOrderArchitecture(
    embedding_size=128,
    head_count=4,
    order_block_count=6,
    prediction_block_count=4,
    dropout=0.1,
    use_pair_ranker=False,
    use_conditional_statistics=False,
    use_column_embeddings=False,
)
PUBLISHED_STEP_COUNT = 25_000
_PAPER_BATCH_SIZE = 4
_CELLS_PER_STEP = 2400


def train_published_network(
    output_directory: Path, step_count: int, seed: int, device: torch.device
) -> Path:
    """Run or resume the recipe of the paper's Appendix B, and return the weight file."""
    recipe = {"step_count": step_count, "seed": seed}
    run = TrainingRun(
        output_directory / "taborder.safetensors", "taborder", recipe, step_count, seed
    )
    network = run.initialize_network(lambda: TabOrderNetwork(PAPER_ARCHITECTURE)).to(device)

    def sample_batch(rng: Generator, _step: int) -> list[Tensor]:
        shape = int(rng.integers(512, 1025)), int(rng.integers(5, 11))
        tables = [sample_gp_table(rng, *shape, additive=False) for _ in range(_PAPER_BATCH_SIZE)]
        values = [encode_cells([column.to_column() for column in table])[0] for table in tables]
        missing_mask = rng.random((_PAPER_BATCH_SIZE, *shape)) < 0.2
        return [torch.stack(values), torch.from_numpy(missing_mask)]

    def compute_loss(batch: list[Tensor], step: int) -> Tensor:
        values, missing_mask = (tensor.to(device) for tensor in batch)
        progress = step / step_count
        order_mask = OrderMask.from_scores(
            network.predict_order_scores(values, missing_mask),
            temperature=1 - 0.9 * progress,
            masked_logit=-5 - 15 * progress,
        )
        prediction = network.predict_cells(values[:, 0], missing_mask, order_mask)
        return compute_masked_loss(*prediction, values[:, 0], missing_mask)

    def compute_learning_rate(step: int) -> float:
        warmup_step_count = 0.03 * step_count
        decay_progress = max(0, step - warmup_step_count) / (step_count - warmup_step_count)
        return 2e-4 * min(step / warmup_step_count, (1 + math.cos(math.pi * decay_progress)) / 2)

    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.95), weight_decay=0.01)
    return run.fit(
        network, optimizer, sample_batch, compute_loss, compute_learning_rate, max_gradient_norm=1.0
    )


def has_published_checkpoint(output_directory: Path) -> bool:
    """Return whether `train_published_network` wrote the checkpoint in `output_directory`."""
    path = output_directory / "taborder.checkpoint.safetensors"
    return path.exists() and set(read_weight_file(path, "taborder").recipe) == {
        "step_count",
        "seed",
    }


def train_prediction_branch(
    output_directory: Path, step_count: int, seed: int, device: torch.device
) -> TabOrderNetwork:
    """Train the prediction branch under random orders or none, so that it suits any order."""
    path = output_directory / "taborder-prediction.safetensors"
    run = TrainingRun(path, "taborder", {"step_count": step_count, "seed": seed}, step_count, seed)
    network = run.initialize_network(lambda: TabOrderNetwork(TabOrderArchitecture())).to(device)
    embedding_size = network.architecture.column_embedding_size

    def sample_batch(rng: Generator, step: int) -> tuple[list[Tensor], bool]:
        # A curriculum: in-context regression is learned much sooner on tables with few columns.
        max_column_count = min(3 + 25 * step / step_count, 24 if rng.random() < 0.15 else 10)
        row_count = int(rng.integers(80, 220))
        column_count = int(rng.uniform(2, max_column_count + 1))
        batch_size = max(1, round(_CELLS_PER_STEP / (row_count * column_count)))
        tables = [
            encode_cells(sample_columns(rng, row_count, column_count, gp_probability=0.15))[0]
            for _ in range(batch_size)
        ]
        values = torch.stack(tables)[:, 0].contiguous()
        missing_mask = rng.random(values.shape) < rng.uniform(0.1, 0.5, (batch_size, 1, 1))
        order_scores = rng.random((batch_size, column_count))
        embeddings = rng.normal(size=(batch_size, column_count, embedding_size)).astype(np.float32)
        tensors = [values, *map(torch.from_numpy, (missing_mask, order_scores, embeddings))]
        return tensors, rng.random() < 0.25

    def compute_loss(batch: tuple[list[Tensor], bool], _step: int) -> Tensor:
        tensors, use_order = batch
        values, missing_mask, order_scores, embeddings = (tensor.to(device) for tensor in tensors)
        create_mask = OrderMask.from_scores if use_order else OrderMask.create_unrestricted
        prediction = network.predict_cells(
            values, missing_mask, create_mask(order_scores), embeddings
        )
        return compute_masked_loss(*prediction, values, missing_mask)

    run.fit(
        network,
        Soap(network.parameters()),
        sample_batch,
        compute_loss,
        lambda step: 2e-3 * compute_schedule_factor(step, step_count),
        max_gradient_norm=1.0,
    )
    return network
