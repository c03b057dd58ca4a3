"""A message-passing network over column pairs, which gives TabOrder's order scores.

Attention over cells needs far more training than a CPU allows to detect pairwise dependence, and
does not generalise to wide tables. This network reads it from fixed statistics instead.
Axes: B tables, D columns.
"""

import torch
from torch import Tensor, nn

from pfcausal.networks.architecture import TabOrderArchitecture
from pfcausal.networks.conditional_statistics import (
    CONDITIONAL_COLUMN_FEATURE_COUNT,
    CONDITIONAL_PAIR_FEATURE_COUNT,
    compute_conditional_statistics,
)
from pfcausal.networks.layers import Perceptron
from pfcausal.networks.pair_statistics import (
    COLUMN_FEATURE_COUNT,
    PAIR_FEATURE_COUNT,
    compute_pair_statistics,
)


def compute_ranker_inputs(
    values: Tensor, missing_mask: Tensor, conditional: bool
) -> tuple[Tensor, Tensor]:
    """Return the pair features (B, D, D, features) and the column features (B, D, features).

    Args:
        values: (B, 2, N, D) standardised values and normal scores.
        missing_mask: (B, N, D) True where a cell is missing.
        conditional: whether to append `compute_conditional_statistics`.
    """
    inputs = values.masked_fill(missing_mask[:, None], 0), (~missing_mask).float()
    parts = [compute_pair_statistics(*inputs)]
    parts += [compute_conditional_statistics(*inputs)] if conditional else []
    pairs, columns = zip(*parts, strict=True)
    return torch.cat(pairs, -1), torch.cat(columns, -1)


class PairRanker(nn.Module):
    """Rank the columns of a table from statistics of their pairs."""

    def __init__(self, architecture: TabOrderArchitecture) -> None:
        super().__init__()
        size, conditional = architecture.ranker_size, architecture.use_conditional_statistics
        column_size = COLUMN_FEATURE_COUNT + conditional * CONDITIONAL_COLUMN_FEATURE_COUNT
        pair_size = PAIR_FEATURE_COUNT + conditional * CONDITIONAL_PAIR_FEATURE_COUNT
        self.column_encoder = nn.Linear(column_size, size)
        self.pair_encoder = nn.Linear(2 * pair_size, size)
        self.layers = nn.ModuleList(
            _RankingLayer(architecture) for _ in range(architecture.ranker_layer_count)
        )
        self.output_projection = (
            nn.Linear(size, architecture.embedding_size)
            if architecture.order_block_count
            else nn.Identity()
        )

    def forward(self, pair_features: Tensor, column_features: Tensor) -> tuple[Tensor, Tensor]:
        """Return scores (B, D), lower for causes, and the column states for an order branch.

        The arguments are the output of `compute_ranker_inputs`.
        """
        pairs = self.pair_encoder(torch.cat([pair_features, pair_features.transpose(1, 2)], -1))
        columns = self.column_encoder(column_features)
        scores = torch.zeros_like(columns[..., 0])
        for layer in self.layers:
            pairs, columns, scores = layer(pairs, columns, scores)
        return scores, self.output_projection(columns)


class _RankingLayer(nn.Module):
    """Update the pair and column states, then fit scores by weighted least squares."""

    def __init__(self, architecture: TabOrderArchitecture) -> None:
        super().__init__()
        size, self.head_count = architecture.ranker_size, architecture.ranker_head_count
        update_size, pair_head_size, column_head_size = architecture.ranker_hidden_sizes
        self.endpoint_projection = nn.Linear(size, 2 * size)
        self.difference_projection = nn.Linear(1, size)
        self.pair_update = nn.Sequential(nn.LayerNorm(size), Perceptron(size, update_size, size))
        self.pair_head = Perceptron(size, pair_head_size, 2 + self.head_count)
        self.column_update = Perceptron(2 * size + 1, update_size, size)
        self.column_head = Perceptron(size, column_head_size, 2)

    def forward(self, pairs: Tensor, columns: Tensor, scores: Tensor) -> tuple[Tensor, ...]:
        source, target = self.endpoint_projection(columns).chunk(2, -1)
        differences = (scores[:, None] - scores[:, :, None]).tanh()
        differences = self.difference_projection(differences[..., None])
        pairs = pairs + self.pair_update(pairs + source[:, :, None] + target[:, None] + differences)
        output = 3 * self.pair_head(pairs)
        off_diagonal = 1 - torch.eye(scores.shape[1], dtype=scores.dtype, device=scores.device)

        # The weights may sum to less than 1, so that independent columns have little effect.
        attention = (output[..., 2:] - 1).clamp(max=8).exp() * off_diagonal[..., None]
        attention = attention / (1 + attention.sum(2, keepdim=True))
        messages = attention[..., None] * pairs.unflatten(-1, (self.head_count, -1))
        columns = columns + self.column_update(
            torch.cat([columns, messages.sum(2).flatten(2), scores[..., None].tanh()], -1)
        )

        weight = (output[..., 0] + output[..., 0].mT - 1).clamp(max=5).exp() * off_diagonal
        target_difference = output[..., 1] - output[..., 1].mT  # of score j minus score i
        prior_mean, log_prior_precision = self.column_head(columns).unbind(-1)
        prior_precision = (log_prior_precision - 1).clamp(-4, 3).exp()
        laplacian = torch.diag_embed(weight.sum(2) + prior_precision) - weight
        right_side = (weight * target_difference).sum(1) + prior_precision * prior_mean
        return pairs, columns, torch.linalg.solve(laplacian, right_side)
