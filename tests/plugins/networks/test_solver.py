import pytest
import torch

from pfcausal.networks import solver

TASK_COUNT, CHANNEL_COUNT, TERM_COUNT, LANDMARK_COUNT, ROW_COUNT, CONTEXT_SIZE = (
    5,
    2,
    4,
    96,
    300,
    220,
)


@pytest.fixture
def problem():
    torch.manual_seed(0)
    terms, sqrt_weights = (
        torch.randn(TASK_COUNT, CHANNEL_COUNT + TERM_COUNT, ROW_COUNT),
        0.5 + torch.rand(TASK_COUNT, 1, ROW_COUNT),
    )
    design = solver.DesignFactors(
        terms,
        sqrt_weights,
        torch.rand(TASK_COUNT, LANDMARK_COUNT, 30) ** 8,
        torch.rand(TASK_COUNT, 30, ROW_COUNT) ** 2,
    )
    return design, 1 + torch.rand(TASK_COUNT, TERM_COUNT + LANDMARK_COUNT)


def solve_normal_equations(design, penalty):
    terms, sqrt_weights, expansion, points = (part.double() for part in design)
    targets, additive = (terms * sqrt_weights).split([CHANNEL_COUNT, TERM_COUNT], 1)
    features = torch.cat([additive, (expansion @ points).sqrt()], 1)
    context = features[..., :CONTEXT_SIZE]
    inverse = (context @ context.mT + torch.diag_embed(penalty)).inverse()
    coefficients = targets[..., :CONTEXT_SIZE] @ context.mT @ inverse
    return coefficients @ features, (features * (inverse @ features)).sum(1), coefficients


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(
    ("block_row_count", "chunk_element_count"),
    [(4096, 10**9), (64, 10**9), (4096, 60_000), (128, 1)],
)
def test_any_block_size_gives_the_ridge_solution(
    problem, monkeypatch, block_row_count, chunk_element_count, training
):
    design, penalty = problem
    design.points.requires_grad_(training)
    monkeypatch.setattr(solver, "_BLOCK_ROW_COUNT", block_row_count)
    monkeypatch.setattr(solver, "_CHUNK_ELEMENT_COUNT", chunk_element_count)
    if not training:
        design, penalty = solver.DesignFactors(*(part.numpy() for part in design)), penalty.numpy()
    actual = list(map(torch.as_tensor, solver.solve_ridge(design, CONTEXT_SIZE, penalty)))
    expected = solve_normal_equations(*problem)
    torch.testing.assert_close([part.double() for part in actual], expected, atol=2e-3, rtol=2e-3)
    if training:
        actual_gradient, expected_gradient = (
            torch.autograd.grad(sum(part.sum() for part in parts), design.points)
            for parts in (actual, expected)
        )
        torch.testing.assert_close(actual_gradient, expected_gradient, atol=1e-2, rtol=1e-2)
