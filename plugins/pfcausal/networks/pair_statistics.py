"""Fixed statistics of the dependence between each ordered pair of columns.

All are computed from sums over the rows where both cells are observed, and are invariant to the
sign of a column. Axes: B tables, N rows, D columns, K bins; entry [i, j] describes j given i.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

PAIR_FEATURE_COUNT = 20
COLUMN_FEATURE_COUNT = 8
_BIN_COUNT = 24


def compute_pair_statistics(values: Tensor, observed: Tensor) -> tuple[Tensor, Tensor]:
    """Return pair features (B, D, D, 20) and column features (B, D, 8).

    Args:
        values: (B, 2, N, D) standardised values and normal scores, 0 where missing.
        observed: (B, N, D) 1.0 where a cell is observed, else 0.0.
    """
    standard, normal = values.unbind(1)
    square = standard.square()
    fine_sums = _sum_over_bins(normal, standard, normal, observed, _BIN_COUNT)
    coarse_sums = fine_sums.unflatten(-1, (-1, 3)).sum(-1)
    row_counts = fine_sums[0].sum(-1).clamp(min=1)

    features = _compute_binned_features(fine_sums, row_counts)
    features += _compute_binned_features(coarse_sums, row_counts)
    features += [compress_gain((x.mT @ x / row_counts).square()) for x in (standard, normal)]
    # Third and fourth cross-moments identify the direction of a linear non-Gaussian mechanism.
    correlation = standard.mT @ standard / row_counts
    cokurtosis = (square * standard).mT @ standard / row_counts
    skewness = (square * standard).sum(1)[..., None] / observed.sum(1).clamp(min=1)[..., None]
    features += [
        (3 * correlation * (cokurtosis - cokurtosis.mT)).asinh(),
        (3 * correlation * skewness * (square.mT @ standard) / row_counts).asinh(),
        (3 * (square.mT @ square / row_counts - 1 - 2 * correlation.square())).asinh(),
        (row_counts / 500).clamp(max=4).log() / 2,
    ]
    marginal_sums = fine_sums.diagonal(dim1=2, dim2=3).mT
    return torch.stack(features, -1), _compute_marginal_features(marginal_sums, values, observed)


def compute_dependence_strengths(values: Tensor, missing_mask: Tensor) -> np.ndarray:
    """Return (D, D): how strongly the mean or the scale of column j depends on column i.

    Args:
        values: (2, N, D) the standardised values and normal scores of one table.
        missing_mask: (N, D) True where a cell is missing.
    """
    observed = (~missing_mask).float()
    features, _ = compute_pair_statistics(values.masked_fill(missing_mask, 0)[None], observed[None])
    return features[0, ..., 1:3].amax(-1).double().numpy()


def compute_residual_features(normal: Tensor, residuals: Tensor, observed: Tensor) -> list[Tensor]:
    """Return 7 features (B, D, D) of the `residuals` of column j over the bins of column i."""
    sums = _sum_over_bins(normal, residuals, residuals, observed, _BIN_COUNT // 3)
    return _compute_binned_features(sums, sums[0].sum(-1).clamp(min=1))


def _sum_over_bins(
    binned: Tensor, standard: Tensor, normal: Tensor, observed: Tensor, bin_count: int
) -> Tensor:
    """Return (powers, B, D binned, D summed, K) sums over the quantile bins of `binned`."""
    bins = (torch.special.ndtr(binned) * bin_count).long().clamp(max=bin_count - 1)
    membership = (one_hot(bins, bin_count) * observed[..., None]).flatten(2)  # (B, N, D * K)
    square = standard.square()
    powers = [observed, standard, square, square * standard, square.square()]
    powers += [normal, normal.square(), normal.abs()]
    sums = membership.mT @ torch.cat(powers, -1)
    sums = sums.unflatten(1, (-1, bin_count)).unflatten(-1, (len(powers), -1))
    return sums.permute(3, 0, 1, 4, 2)


def _compute_binned_features(sums: Tensor, row_counts: Tensor) -> list[Tensor]:
    """Describe how the moments of one column vary over the bins of another."""
    counts = sums[0]
    nonempty_count = (counts > 0).sum(-1)
    fractions = counts / row_counts[..., None]
    _, first, second, third, fourth, normal, normal_square, magnitude = sums / counts.clamp(min=1)

    def compute_unexplained_fraction(mean: Tensor, mean_square: Tensor) -> Tensor:
        total = (fractions * mean_square).sum(-1) - (fractions * mean).sum(-1).square()
        within = (fractions * (mean_square - mean.square())).sum(-1)
        within = within * row_counts / (row_counts - nonempty_count).clamp(min=1)
        return ((within + 1e-4) / (total + 1e-4)).clamp(1e-3, 1.5)

    pooled = (fractions * (second - first.square())).sum(-1, keepdim=True).clamp(min=1e-4)
    variance = (second - first.square()).clamp(min=0) + pooled * (0.02 + 1 / counts.clamp(min=1))
    skewness = (third - 3 * first * second + 2 * first**3) / variance**1.5
    central_fourth = fourth - 4 * first * third + 6 * first.square() * second - 3 * first**4
    kurtosis = (central_fourth / variance.square()).clamp(0, 20)
    roughness = (first.diff(n=2).square() * (counts[..., 1:-1] > 0)).mean(-1)
    heteroscedasticity = pooled[..., 0].log() - (fractions * variance.log()).sum(-1)
    return [
        compress_gain(-compute_unexplained_fraction(first, second).log()),
        compress_gain(-compute_unexplained_fraction(normal, normal_square).log()),
        compress_gain(-compute_unexplained_fraction(magnitude, normal_square).log()),
        compress_gain(heteroscedasticity + 0.02 + nonempty_count / row_counts),
        compress_gain(roughness),
        compress_gain((fractions * skewness.square()).sum(-1).clamp(max=20) / 10),
        ((fractions * kurtosis).sum(-1) / 2.5 + 0.05).log() * 2,
    ]


def _compute_marginal_features(sums: Tensor, values: Tensor, observed: Tensor) -> Tensor:
    """Describe each column's distribution, from its `sums` (powers, B, D, K) over its own bins."""
    counts = sums[0]
    row_counts = counts.sum(-1).clamp(min=1)
    moments = sums.sum(-1) / row_counts
    variance = sums[2] / counts.clamp(min=1) - (sums[1] / counts.clamp(min=1)).square()
    log_width = (variance.clamp(min=0) + 1e-6).log() / 2 + math.log(_BIN_COUNT)
    entropy = (counts * log_width).sum(-1) / row_counts
    non_normality = (values[:, 0] - values[:, 1]).square().sum(1) / observed.sum(1).clamp(min=1)
    features = [
        (5 * entropy).asinh() / 2,
        compress_gain(moments[3].square()),
        (moments[4] / 3 + 0.01).log() * 2,
        compress_gain(5 * non_normality),
        compress_gain(log_width.diff(n=2).square().mean(-1)),
        log_width[..., [0, -1]].amin(-1).clamp(min=-3),
        log_width[..., [0, -1]].amax(-1).clamp(min=-3),
        (counts > 0).float().mean(-1),
    ]
    return torch.stack(features, -1)


def compress_gain(gain: Tensor) -> Tensor:
    """Map nats per row to a feature of order 1 that resolves weak dependence."""
    return (30 * gain).asinh() / 2
