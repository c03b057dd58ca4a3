"""Operations on either NumPy arrays or PyTorch tensors, so that a score network is written once.

A forward pass has thousands of small operations, each of which costs several times more in
PyTorch. Inference on a CPU therefore runs on NumPy; training and a GPU need PyTorch.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

# A NumPy array or a tensor. Code uses only the methods and operators that both have.
Array: TypeAlias = Any

# From this size of one task on, one fused PyTorch operation is faster than several of NumPy.
_MIN_FUSED_SIZE = 5000
# Views share the memory of the parameters, so they follow an optimizer's updates.
_parameter_views: "WeakKeyDictionary[nn.Module, list[np.ndarray]]" = WeakKeyDictionary()


def get_namespace(array: Array) -> Any:
    """Return the `numpy` or the `torch` module, for the functions that both name alike."""
    return np if isinstance(array, np.ndarray) else torch


def get_parameters(module: nn.Module, like: Array) -> Sequence[Array]:
    """Return the parameters of `module`, as the same kind of array as `like`."""
    if not isinstance(like, np.ndarray):
        return list(module.parameters())
    if (views := _parameter_views.get(module)) is None:
        views = _parameter_views[module] = [each.numpy(force=True) for each in module.parameters()]
    return views


def create_array(values: Any, like: Array) -> Array:
    """Return `values` with the kind, the type and the device of `like`."""
    return get_namespace(like).asarray(values, dtype=like.dtype, device=like.device)


def fill_array(shape: Sequence[int], value: float, like: Array) -> Array:
    """Return a constant array with the kind, the type and the device of `like`."""
    return get_namespace(like).full(shape, value, dtype=like.dtype, device=like.device)


def create_identity(size: int, like: Array) -> Array:
    """Return the identity matrix with the kind, the type and the device of `like`."""
    return get_namespace(like).eye(size, dtype=like.dtype, device=like.device)


def stop_gradient(array: Array) -> Array:
    """Return `array` as a constant for autograd."""
    return array if isinstance(array, np.ndarray) else array.detach()


def concatenate_arrays(arrays: Sequence[Array], axis: int) -> Array:
    """Join `arrays` along an existing axis. A single one is not copied."""
    return get_namespace(arrays[0]).concat(list(arrays), axis) if len(arrays) > 1 else arrays[0]


def stack_channels(arrays: Sequence[Array]) -> Array:
    """Join `arrays` of shape (B, ...) into (B, channels, ...)."""
    return concatenate_arrays([array[:, None] for array in arrays], 1)


def stack_features(arrays: Sequence[Array]) -> Array:
    """Join `arrays` of one shape along a new last axis."""
    return concatenate_arrays([array[..., None] for array in arrays], -1)


def pad_rows(array: Array, row_count: int, value: float) -> Array:
    """Extend the last axis of `array` to `row_count` with `value`."""
    if not (extra_count := row_count - array.shape[-1]):
        return array
    return concatenate_arrays(
        [array, fill_array((*array.shape[:-1], extra_count), value, array)], -1
    )


def gather_rows(array: Array, indices: Array) -> Array:
    """Return (B, C, M): from `array` (B, C, N), each task's entries at `indices` (B, M)."""
    if isinstance(array, np.ndarray):
        return np.stack([each.take(rows, 1) for each, rows in zip(array, indices, strict=True)])
    return torch.take_along_dim(array, indices[:, None], 2)


def average_rows(array: Array) -> Array:
    """Return the mean over the last axis, which is kept with length 1."""
    return array.sum(-1, keepdims=True) * (1 / array.shape[-1])


def get_diagonal(matrices: Array) -> Array:
    """Return the diagonal of each matrix in the last two axes."""
    return matrices.diagonal(0, -2, -1)


def interpolate_linearly(start: Array, end: Array, weight: Array) -> Array:
    """Return `start` at a `weight` of 0, and `end` at 1."""
    return start + weight * (end - start)


def apply_sigmoid(array: Array) -> Array:
    """Apply the logistic function."""
    return 1 / (1 + np.exp(-array)) if isinstance(array, np.ndarray) else array.sigmoid()


def apply_silu(array: Array) -> Array:
    """Apply x·sigmoid(x). A NumPy `array` may be overwritten."""
    if not isinstance(array, np.ndarray):
        return nn.functional.silu(array)
    if array.size // len(array) < _MIN_FUSED_SIZE:
        return array / (1 + np.exp(-array))
    return nn.functional.silu(torch.from_numpy(array), inplace=True).numpy()


def apply_softmax(logits: Array, axis: int) -> Array:
    """Normalise exp(`logits`) to a sum of 1 along `axis`."""
    if not isinstance(logits, np.ndarray):
        return logits.softmax(axis)
    weights = np.exp(logits - logits.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)
