"""A transformer over the cells of a table. Axes: B tables, N rows, D columns, H features."""

from typing import cast

from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from pfcausal.networks.architecture import TabOrderArchitecture


class CellTransformer(nn.Module):
    """Blocks of attention across the columns of each row, then across the rows of each column."""

    def __init__(self, architecture: TabOrderArchitecture, block_count: int) -> None:
        super().__init__()
        self.column_layers = nn.ModuleList(_EncoderLayer(architecture) for _ in range(block_count))
        self.row_layers = nn.ModuleList(_EncoderLayer(architecture) for _ in range(block_count))
        self.norm = nn.LayerNorm(architecture.embedding_size)

    def scale_attention(
        self, column_logit_gain: float, row_logit_gain: float, output_gain: float
    ) -> None:
        """Rescale the initial weights, so that attention logits and outputs grow by these gains."""
        for layer in self.column_layers:
            cast(_EncoderLayer, layer).scale_attention(column_logit_gain, output_gain)
        for layer in self.row_layers:
            cast(_EncoderLayer, layer).scale_attention(row_logit_gain, output_gain)

    def forward(self, cells: Tensor, context_size: int, bias: Tensor | None = None) -> Tensor:
        """Encode `cells` (B, N, D, H) into a tensor of the same shape.

        Args:
            cells: the cell embeddings.
            context_size: only the first `context_size` rows are keys of the row attention.
            bias: (B, D, D) added to the logit with which column i attends to column j.
        """
        table_count, row_count, column_count, _ = cells.shape
        if bias is not None:
            bias = bias.repeat_interleave(row_count, 0)[:, None]
        for column_layer, row_layer in zip(self.column_layers, self.row_layers, strict=True):
            cells = column_layer(cells.flatten(0, 1), column_count, bias)
            cells = cells.unflatten(0, (table_count, row_count))
            cells = row_layer(cells.transpose(1, 2).flatten(0, 1), context_size, None)
            cells = cells.unflatten(0, (table_count, column_count)).transpose(1, 2)
        return self.norm(cells)


class _EncoderLayer(nn.Module):
    """A pre-norm encoder layer whose keys are the first `key_count` tokens of each sequence."""

    def __init__(self, architecture: TabOrderArchitecture) -> None:
        super().__init__()
        size, dropout = architecture.embedding_size, architecture.dropout
        hidden_size = architecture.feed_forward_factor * size
        self.head_count = architecture.head_count
        self.qkv_projection = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, 3 * size))
        self.output_projection = nn.Sequential(nn.Linear(size, size), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(size),
            nn.Linear(size, hidden_size),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(hidden_size, size),
            nn.Dropout(dropout),
        )
        # Equal query and key weights initialise attention as a similarity kernel for regression.
        query, key, _ = self.qkv_projection.get_parameter("1.weight").data.chunk(3)
        key.copy_(query.mul_(2))

    def scale_attention(self, logit_gain: float, output_gain: float) -> None:
        query, key, value = self.qkv_projection.get_parameter("1.weight").data.chunk(3)
        for weight in (query, key):
            weight.mul_(logit_gain**0.5)
        for weight in (value, self.output_projection.get_parameter("0.weight").data):
            weight.mul_(output_gain**0.5)

    def forward(self, tokens: Tensor, key_count: int, bias: Tensor | None) -> Tensor:
        projected = self.qkv_projection(tokens).unflatten(-1, (3, self.head_count, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        attended = scaled_dot_product_attention(
            query, key[:, :, :key_count], value[:, :, :key_count], bias
        )
        tokens = tokens + self.output_projection(attended.transpose(1, 2).flatten(2))
        return tokens + self.feed_forward(tokens)
