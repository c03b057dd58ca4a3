"""The MLP and the feature transforms that several networks use."""

import math

import numpy as np
from torch import nn

from pfcausal.networks.arrays import (
    Array,
    apply_silu,
    fill_array,
    get_namespace,
    get_parameters,
)

MAX_TRAINED_CONTEXT_SIZE = 12_000


class Perceptron(nn.Sequential):
    """One hidden layer, with an initial output near zero. It takes either kind of `Array`."""

    def __init__(self, input_size: int, hidden_size: int, output_size: int) -> None:
        output_layer = nn.Linear(hidden_size, output_size)
        output_layer.weight.data *= 0.1
        output_layer.bias.data.zero_()
        super().__init__(nn.Linear(input_size, hidden_size), nn.SiLU(), output_layer)

    def forward(self, input: Array) -> Array:
        """Map the last axis of `input`."""
        hidden_weight, hidden_bias, weight, bias = get_parameters(self, input)
        if isinstance(input, np.ndarray) and input.ndim == 2:
            # With one product for each task, its rounding does not depend on the batch size.
            return self.forward(input[:, None])[:, 0]
        return apply_silu(input @ hidden_weight.T + hidden_bias) @ weight.T + bias


def project_rows(weight: Array, bias: Array, rows: Array) -> Array:
    """Apply a linear map to `rows` (..., features, N). `bias` is (..., outputs)."""
    output = weight @ rows
    output += bias[..., None]
    return output


def encode_gain(gain_per_row: Array, context_size: int) -> Array:
    """Map a mean log-likelihood gain to compressed total nats, comparable across row counts."""
    return get_namespace(gain_per_row).asinh(gain_per_row * (context_size / 4)).clip(-6, 6) / 2


def encode_task_size(context_size: int, parents: Array) -> list[Array]:
    """Return the log numbers (B, 1) of context rows and of inputs, for `parents` (B, 2, D, N)."""
    row_feature = math.log(min(context_size, MAX_TRAINED_CONTEXT_SIZE) / 400)
    features = row_feature, math.log(parents.shape[2]) - 1
    return [fill_array((len(parents), 1), feature, parents) for feature in features]


def encode_positive(values: Array) -> Array:
    """Return a logarithm of `values` >= 0 that is finite at 0 and of order 1."""
    return get_namespace(values).log(values + 1e-3) / 3


def compress_tails(values: Array) -> Array:
    """Apply a map that is linear near 0 and a square root in the tails; faster than asinh."""
    sqrt = get_namespace(values).sqrt
    return values / sqrt(sqrt(1 + values * values))
