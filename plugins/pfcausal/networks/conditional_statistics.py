"""Fixed statistics of each column given the few columns that predict it best.

Pairwise statistics cannot tell a cause from an indirect one, nor noise from a further cause.
Axes: B tables, N rows, D columns, K basis functions; entry [i, j] describes j given i.
"""

import torch
from torch import Tensor

from pfcausal.networks.pair_statistics import compress_gain, compute_residual_features

CONDITIONAL_PAIR_FEATURE_COUNT = 20
CONDITIONAL_COLUMN_FEATURE_COUNT = 8
_KNOTS = (-1.1, -0.35, 0.35, 1.1)
_STEP_COUNT = 4
_LANDMARK_COUNT = 48
_RIDGE = 1e-3


def compute_conditional_statistics(values: Tensor, observed: Tensor) -> tuple[Tensor, Tensor]:
    """Return pair features (B, D, D, 20) and column features (B, D, 8).

    The arguments are those of `compute_pair_statistics`.
    """
    standard = values[:, 0]
    basis = _build_basis(standard, observed)
    pair_features, column_features, selected = _select_predictors(basis, standard)
    residuals = _compute_residuals(basis, standard, observed, selected)
    row_counts = observed.sum(1, keepdim=True).clamp(min=1)
    variance = residuals.square().sum(1, keepdim=True) / row_counts + 1e-5
    residuals = (residuals / variance.sqrt()).clamp(-6, 6)
    skewness, kurtosis = ((residuals**power).sum(1) / row_counts[:, 0] for power in (3, 4))
    column_features += [
        variance[:, 0].log() / 2,
        compress_gain((column_features[-1] - variance[:, 0].log() / 2) / 5),
        compress_gain(skewness.square() / 3),
        2 * (kurtosis / 3 + 0.01).log(),
    ]
    pair_features += compute_residual_features(values[:, 1], residuals, observed)
    pair_features.append(compress_gain((residuals.mT @ residuals / row_counts).square()))
    return torch.stack(pair_features, -1), torch.stack(column_features, -1)


def _build_basis(standard: Tensor, observed: Tensor) -> Tensor:
    """Return (B, D, K, N): each column's linear and hinge terms, orthonormal; 0 where missing."""
    points, mask = standard.mT[:, :, None], observed.mT[:, :, None]
    hinges = ((points - points.new_tensor(_KNOTS)[:, None]).square() + 0.05).sqrt()
    terms = torch.cat([points, hinges], 2) * mask
    terms = (terms - terms.sum(-1, keepdim=True) / mask.sum(-1, keepdim=True).clamp(min=1)) * mask
    factor = _compute_cholesky_factor(terms @ terms.mT / terms.shape[-1])
    return torch.linalg.solve_triangular(factor, terms, upper=False) / terms.shape[-1] ** 0.5


def _select_predictors(
    basis: Tensor, standard: Tensor
) -> tuple[list[Tensor], list[Tensor], Tensor]:
    """Run forward selection of an additive model for every column at once.

    Returns:
        For each step, every candidate's gain, its linear gain and whether it is selected; for each
        step, the log residual scale; and the selected columns (B, D, steps).
    """
    table_count, column_count, term_count, row_count = basis.shape
    flat = basis.flatten(1, 2)
    gram = (flat @ flat.mT).view(table_count, column_count, term_count, column_count, term_count)
    targets = (standard - standard.mean(1, keepdim=True)).mT / row_count**0.5
    # Given the selected columns: (B, target, candidate, ...) covariances, and residual variances.
    cross = (targets @ flat.mT).unflatten(-1, (column_count, term_count))
    blocks = gram.diagonal(dim1=1, dim2=3).permute(0, 3, 1, 2)[:, None]
    blocks = blocks.expand(-1, column_count, -1, -1, -1)
    variance = targets.square().sum(-1) + _RIDGE
    nodes = torch.arange(column_count, device=basis.device)
    tables = torch.arange(table_count, device=basis.device)[:, None]
    is_used = (nodes[:, None] == nodes).expand(table_count, -1, -1)
    loadings = cross.new_zeros(table_count, column_count, 0, column_count, term_count)
    pair_features, column_features, selected = [], [], []
    for _ in range(_STEP_COUNT):
        factors = _compute_cholesky_factor(blocks)
        whitened = torch.linalg.solve_triangular(factors, cross[..., None], upper=False)[..., 0]
        fractions = whitened.square().cumsum(-1)[..., [-1, 0]] / variance[..., None, None]
        gains = -(1 - fractions).clamp(min=1e-3).log().masked_fill(is_used[..., None], 0)
        best = gains[..., 0].masked_fill(is_used, -1).argmax(-1)
        is_best = (best[..., None] == nodes) & ~is_used
        is_used, is_new = is_used | is_best, is_best.any(-1)
        explained = torch.einsum("bjsk,bjsil->bjkil", loadings[tables, nodes, :, best], loadings)
        new_loadings = (
            torch.linalg.solve_triangular(
                factors[tables, nodes, best],
                (gram[tables, best] - explained).flatten(3),
                upper=False,
            ).view_as(explained)
            * is_new[..., None, None, None]
        )
        coefficients = whitened[tables, nodes, best] * is_new[..., None]
        cross = cross - torch.einsum("bjk,bjkil->bjil", coefficients, new_loadings)
        blocks = blocks - torch.einsum("bjkil,bjkim->bjilm", new_loadings, new_loadings)
        variance = (variance - coefficients.square().sum(-1)).clamp(min=_RIDGE)
        loadings = torch.cat([loadings, new_loadings], 2)
        step_gains = compress_gain(gains).unbind(-1)
        pair_features += [each.mT for each in (*step_gains, is_best * step_gains[0])]
        column_features.append(variance.log() / 2)
        selected.append(best)
    return pair_features, column_features, torch.stack(selected[: max(1, column_count - 1)], -1)


def _compute_residuals(
    basis: Tensor, standard: Tensor, observed: Tensor, selected: Tensor
) -> Tensor:
    """Return (B, N, D) the residuals of a ridge regression with interactions on `selected`."""
    tables = torch.arange(len(basis), device=basis.device)[:, None, None]
    inputs, row_count = standard.mT[tables, selected], standard.shape[1]  # (B, D, steps, N)
    # Landmarks at the quantiles of the target are invariant to the order of the rows.
    ranks = torch.linspace(0, row_count - 1, min(_LANDMARK_COUNT, row_count // 8 + 1)).long()
    keys = standard.mT + 1e-3 * standard.sum(-1)[:, None]
    rows = keys.argsort(-1)[:, :, None, ranks.to(basis.device)]
    landmarks = inputs.gather(-1, rows.expand(-1, -1, inputs.shape[2], -1))
    radial = (torch.cdist(landmarks.mT, inputs.mT).square() / inputs.shape[2] + 0.3).sqrt()
    radial = (radial - radial.mean(-1, keepdim=True)) / row_count**0.5
    design = torch.cat([basis[tables, selected].flatten(2, 3), radial], 2) * observed.mT[:, :, None]
    targets = (standard - standard.mean(1, keepdim=True)).mT[..., None]
    coefficients = torch.cholesky_solve(
        design @ targets, _compute_cholesky_factor(design @ design.mT)
    )
    return (targets - design.mT @ coefficients)[..., 0].mT * observed


def _compute_cholesky_factor(gram: Tensor) -> Tensor:
    identity = torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device)
    return torch.linalg.cholesky_ex(gram + _RIDGE * identity)[0]
