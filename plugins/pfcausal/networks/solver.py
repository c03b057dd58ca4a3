"""A batched ridge regression solver that also returns each row's leverage.

It takes most of the time of a score. The axes are defined in `ridge.py`.
"""

import math
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import lapack

from pfcausal.networks.arrays import (
    Array,
    concatenate_arrays,
    create_array,
    create_identity,
    get_diagonal,
    get_namespace,
    stop_gradient,
)

# On a CPU, the design matrix is built in blocks that fit the cache.
_BLOCK_ROW_COUNT, _CHUNK_ELEMENT_COUNT = 4096, 600_000
# A triangular factor is applied in bands of about this many rows, which skips most of its zeros.
_BAND_ROW_COUNT = 40


class DesignFactors(NamedTuple):
    """The factors of B weighted design matrices, whose M features are T terms and m landmarks."""

    terms: Array  # (B, C + T, N) the targets, then the additive features
    sqrt_weights: Array  # (B, 1, N) square roots of the row weights
    expansion: Array  # (B, m, K) maps `points` to their weighted squared distances to landmarks
    points: Array  # (B, K, N)

    def compute_inverse_distances(self, row_count: int) -> Array:
        """Return the inverse distances (B, m, row_count) from the landmarks to the first rows."""
        distances = get_namespace(self.points).sqrt(self.expansion @ self.points[..., :row_count])
        return self.sqrt_weights[..., :row_count] / distances

    def build_block(self, rows: slice) -> Array:
        """Return the weighted targets, terms and distances (B, C + M, rows)."""
        terms, weights = self.terms[..., rows], self.sqrt_weights[..., rows]
        if not isinstance(terms, np.ndarray):
            return torch.cat([terms * weights, (self.expansion @ self.points[..., rows]).sqrt()], 1)
        # Filling one array in place avoids two copies of the largest array of the forward pass.
        task_count, term_count, row_count = terms.shape
        block = np.empty((task_count, term_count + self.expansion.shape[1], row_count), np.float32)
        np.multiply(terms, weights, block[:, :term_count])
        distances = np.matmul(self.expansion, self.points[..., rows], block[:, term_count:])
        np.sqrt(distances, distances)
        return block


class RidgeSolution(NamedTuple):
    """The solutions of B ridge regressions."""

    fitted: Array  # (B, C, N) weighted like the targets
    leverage: Array  # (B, N)
    coefficients: Array  # (B, C, M)


def solve_ridge(design: DesignFactors, context_size: int, penalty: Array) -> RidgeSolution:
    """Fit the first `context_size` rows of `design` with the diagonal `penalty` (B, M)."""
    task_count, row_count = len(penalty), design.terms.shape[2]
    chunk_size = math.ceil(_CHUNK_ELEMENT_COUNT / (penalty.shape[1] * row_count))
    chunk_size = task_count if _is_on_gpu(penalty) else chunk_size
    solutions = []
    for start in range(0, task_count, chunk_size):
        tasks = slice(start, start + chunk_size)
        chunk = DesignFactors(*(factor[tasks] for factor in design))
        blocks = [
            chunk.build_block(slice(row, row + _BLOCK_ROW_COUNT))
            for row in range(0, row_count, _BLOCK_ROW_COUNT)
        ]
        solutions.append(_solve_blocks(blocks, context_size, penalty[tasks]))
    return RidgeSolution(*(concatenate_arrays(parts, 0) for parts in zip(*solutions, strict=True)))


def _solve_blocks(blocks: list[Array], context_size: int, penalty: Array) -> RidgeSolution:
    channel_count, xp = blocks[0].shape[1] - penalty.shape[1], get_namespace(penalty)
    context = [
        block[..., : context_size - start]
        for block, start in zip(blocks, range(0, context_size, _BLOCK_ROW_COUNT), strict=False)
    ]
    # A float32 Gram matrix is too imprecise on a GPU, and occasionally on a CPU.
    for dtype in (xp.float64,) if _is_on_gpu(penalty) else (xp.float32, xp.float64):
        typed = (
            block.astype(dtype, copy=False) if xp is np else block.to(dtype) for block in context
        )
        products = reduce(add, (block @ block.mT for block in typed))
        gram = products[:, channel_count:, channel_count:]
        # The jitter keeps the matrix positive definite on collinear features.
        jitter = 1.5e-7 * stop_gradient(get_diagonal(gram)).sum(-1, keepdims=True)
        whitening, has_failed = _invert_cholesky_factor(gram, penalty + jitter)
        if dtype is xp.float64 or not has_failed:
            break
    cross = products[:, :channel_count, channel_count:]
    coefficients = (create_array(cross, penalty) if xp is np else cross.float()) @ whitening.mT
    coefficients = coefficients @ whitening
    features = [block[:, channel_count:] for block in blocks]
    fitted = concatenate_arrays([coefficients @ block for block in features], -1)
    leverage = concatenate_arrays([_compute_leverage(whitening, block) for block in features], -1)
    return RidgeSolution(fitted, leverage, coefficients)


def _invert_cholesky_factor(gram: Array, diagonal: Array) -> tuple[Array, Array]:
    """Return the inverse lower factor of `gram` + `diagonal` in float32, and whether one failed."""
    if not isinstance(gram, np.ndarray):
        factor, error_codes = torch.linalg.cholesky_ex(gram + torch.diag_embed(diagonal))
        identity = create_identity(gram.shape[-1], factor := factor.float())
        inverse = torch.linalg.solve_triangular(factor, identity, upper=False, left=False)
        return inverse, error_codes.any()
    is_single = gram.dtype == np.float32
    factorize, invert = (
        (lapack.spotrf, lapack.strtri) if is_single else (lapack.dpotrf, lapack.dtrtri)
    )
    matrices, has_failed = gram.copy(), False
    matrices.reshape(len(gram), -1)[:, :: gram.shape[-1] + 1] += diagonal
    for matrix in matrices:
        # LAPACK works in place on the transpose, whose upper triangle is the lower one here.
        factor, error_code = factorize(matrix.T, overwrite_a=True)
        invert(factor, overwrite_c=True)
        has_failed |= error_code != 0
    return matrices.astype(np.float32, copy=False), has_failed


def _compute_leverage(whitening: Array, features: Array) -> Array:
    size, einsum = whitening.shape[1], get_namespace(whitening).einsum
    band_size = math.ceil(size / max(1, round(size / _BAND_ROW_COUNT)))
    bands = (
        whitening[:, start : start + band_size, : start + band_size]
        @ features[:, : start + band_size]
        for start in range(0, size, band_size)
    )
    return reduce(add, (einsum("bmn,bmn->bn", band, band) for band in bands))


def _is_on_gpu(array: Array) -> bool:
    return bool(getattr(array, "is_cuda", False))
