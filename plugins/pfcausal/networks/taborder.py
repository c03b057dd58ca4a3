"""The TabOrder network. Section and equation numbers refer to the TabOrder paper.

The order branch scores the columns, causes lowest. The prediction branch predicts each missing
cell from the columns with a lower score (Section 2.1). Axes: B tables, N rows, D columns.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pfcausal.networks.architecture import TabOrderArchitecture
from pfcausal.networks.attention import CellTransformer
from pfcausal.networks.pair_ranker import PairRanker, compute_ranker_inputs

_MIN_VARIANCE = 1e-4


@dataclass
class OrderMask:
    """The attention mask of a column order: entry [i, j] is 1 if column j precedes column i."""

    hard: Tensor  # (B, D, D) exactly 0 or 1; it may carry the gradient of `soft`
    soft: Tensor  # (B, D, D)
    masked_logit: float = -math.inf

    @classmethod
    def from_scores(
        cls, scores: Tensor, temperature: float | None = None, masked_logit: float = -math.inf
    ) -> "OrderMask":
        """Order the columns by `scores` (B, D); straight-through with a `temperature` (Eq. 4)."""
        differences = scores[:, :, None] - scores[:, None]
        hard = (differences > 0).float()
        if temperature is None:
            return cls(hard, hard, masked_logit)
        scale = scores.std(1)[:, None, None] + 1e-6
        soft = torch.sigmoid(differences / scale / temperature) * _build_off_diagonal(scores)
        return cls(hard + (soft - soft.detach()), soft, masked_logit)

    @classmethod
    def create_unrestricted(cls, scores: Tensor) -> "OrderMask":
        """Let every column attend to every other. Only the shape of `scores` (B, D) is used."""
        off_diagonal = _build_off_diagonal(scores).expand(len(scores), -1, -1)
        return cls(off_diagonal, off_diagonal)

    def compute_attention_bias(self) -> Tensor:
        """Return (B, D, D): 0 for a column itself and its predecessors, else `masked_logit`."""
        masked = _build_off_diagonal(self.hard) - self.hard
        if math.isinf(self.masked_logit):
            return masked.masked_fill(masked > 0, -math.inf)
        return masked * self.masked_logit


class TabOrderNetwork(nn.Module):
    """The order branch and the prediction branch, with a shared cell embedding."""

    def __init__(self, architecture: TabOrderArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        size = architecture.embedding_size

        def build_head(output_size: int) -> nn.Module:
            return nn.Sequential(nn.Linear(size, size), nn.GELU(), nn.Linear(size, output_size))

        self.embedding = nn.Linear(2, size)
        if architecture.order_block_count:
            self.order_branch = CellTransformer(architecture, architecture.order_block_count)
            self.order_head = build_head(1)
        self.pair_ranker = PairRanker(architecture) if architecture.use_pair_ranker else None
        self.prediction_branch = CellTransformer(architecture, architecture.prediction_block_count)
        self.column_projection = (
            nn.Linear(architecture.column_embedding_size, 2 * size, bias=False)
            if architecture.use_column_embeddings
            else None
        )
        self.mean_head, self.variance_head = build_head(1), build_head(1)
        self.increment_head = build_head(2 * architecture.increment_rank)

    @property
    def device(self) -> torch.device:
        """The device of the parameters."""
        return self.embedding.weight.device

    def predict_order_scores(
        self, values: Tensor, missing_mask: Tensor, attention_row_count: int | None = None
    ) -> Tensor:
        """Return a score (B, D) for each column, lower for causes (Eq. 3).

        Args:
            values: (B, 2, N, D) standardised values and normal scores.
            missing_mask: (B, N, D) True where a cell is missing.
            attention_row_count: the transformer reads only this many leading rows. The pair
                ranker reads all rows.
        """
        rows = slice(attention_row_count)
        standard = values[:, 0, rows].masked_fill(missing_mask[:, rows], 0)
        cells = self._embed_cells(standard, missing_mask[:, rows])
        initial_scores: Tensor | float = 0.0
        if self.pair_ranker:
            conditional = self.architecture.use_conditional_statistics
            inputs = compute_ranker_inputs(values, missing_mask, conditional)
            ranks, column_states = self.pair_ranker(*inputs)
            if not self.architecture.order_block_count:
                return ranks
            initial_scores = ranks
            # Training the order branch must not change the embedding of the prediction branch.
            cells = cells.detach() + column_states[:, None]
        states = self.order_branch(cells, cells.shape[1])
        return initial_scores + self.order_head(states).mean(1)[..., 0]

    def predict_cells(
        self,
        values: Tensor,
        missing_mask: Tensor,
        order_mask: OrderMask,
        column_embeddings: Tensor | None = None,
        context_size: int | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Return the mean and the variance (B, N, D) of each cell (Eq. 6 and 7).

        Args:
            values: (B, N, D) standardised values; the missing ones are never read.
            missing_mask: (B, N, D) True where a cell is missing.
            order_mask: the columns that each column may attend to.
            column_embeddings: (B, D, column_embedding_size), if the architecture uses them.
            context_size: only this many leading rows affect other rows; by default, all.
        """
        context_size = context_size or values.shape[1]
        values = values.masked_fill(missing_mask, 0)
        cells = self._embed_cells(values, missing_mask)
        if self.column_projection and column_embeddings is not None:
            offset, slope = self.column_projection(column_embeddings)[:, None].chunk(2, -1)
            cells = cells + offset + slope * values[..., None]
        states = self.prediction_branch(cells, context_size, order_mask.compute_attention_bias())

        context = states[:, :context_size]
        base_variance = nn.functional.softplus(self.variance_head(context)).mean(1).mT  # (B, 1, D)
        child, parent = self.increment_head(context.mean(1)).chunk(2, -1)
        increments = nn.functional.softplus(child @ parent.mT - 2) * order_mask.soft
        variance = base_variance + missing_mask.float() @ increments.mT + _MIN_VARIANCE
        return self.mean_head(states)[..., 0], variance

    def _embed_cells(self, values: Tensor, missing_mask: Tensor) -> Tensor:
        """Embed each value with its missingness indicator (Eq. 2)."""
        return self.embedding(torch.stack([values, missing_mask.float()], -1))


def compute_masked_loss(
    mean: Tensor, variance: Tensor, values: Tensor, target_mask: Tensor
) -> Tensor:
    """Return the mean Gaussian negative log-likelihood of `values` on `target_mask` (Eq. 8)."""
    losses = ((values - mean).square() / variance + (2 * math.pi * variance).log()) / 2
    return (losses * target_mask).sum() / target_mask.sum().clamp(min=1)


def _build_off_diagonal(reference: Tensor) -> Tensor:
    """Return 1 - I, of the size of the last axis of `reference`."""
    return 1 - torch.eye(reference.shape[-1], dtype=torch.float32, device=reference.device)
