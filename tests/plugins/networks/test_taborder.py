from copy import deepcopy

import pytest
import torch

from pfcausal.networks.architecture import TabOrderArchitecture
from pfcausal.networks.bundle import load_bundle
from pfcausal.networks.taborder import OrderMask, TabOrderNetwork, compute_masked_loss

ROW_COUNT, COLUMN_COUNT = 60, 5
SCORES = torch.tensor([[2.0, 0, 4, 1, 3]])


@pytest.fixture(params=["published", "shipped"])
def network(request):
    torch.manual_seed(0)
    if request.param == "shipped":
        return deepcopy(load_bundle().order_network)
    return TabOrderNetwork(
        TabOrderArchitecture(16, 2, 2, 2, 0.1, use_pair_ranker=False, use_column_embeddings=False)
    ).eval()


@pytest.fixture
def table():
    torch.manual_seed(1)
    values = torch.randn(1, ROW_COUNT, COLUMN_COUNT)
    return (
        values,
        torch.rand(values.shape) < 0.2,
        torch.randn(1, COLUMN_COUNT, TabOrderArchitecture.column_embedding_size),
    )


def predict_moments(network, values, missing_mask, embeddings, scores=SCORES, context_size=None):
    return torch.stack(
        network.predict_cells(
            values, missing_mask, OrderMask.from_scores(scores), embeddings, context_size
        )
    )


@pytest.mark.parametrize("column", range(COLUMN_COUNT))
def test_a_column_affects_only_itself_and_its_successors(network, table, column):
    values, missing_mask, embeddings = table
    other_values, other_mask = values.clone(), missing_mask.clone()
    other_values[..., column], other_mask[..., column] = (
        torch.randn(ROW_COUNT),
        torch.rand(ROW_COUNT) < 0.5,
    )
    change = predict_moments(network, *table) - predict_moments(
        network, other_values, other_mask, embeddings
    )
    assert torch.equal(change.abs().amax((0, 1, 2)) > 0, SCORES[0] >= SCORES[0, column])


def test_missing_values_are_never_read(network, table):
    values, missing_mask, embeddings = table
    with_nan = values.masked_fill(missing_mask, torch.nan)
    assert torch.equal(
        predict_moments(network, *table),
        predict_moments(network, with_nan, missing_mask, embeddings),
    )
    before, after = (
        network.predict_order_scores(torch.stack([v, v], 1), missing_mask)
        for v in (values, with_nan)
    )
    assert torch.equal(before, after)


def test_permuting_rows_and_columns_only_permutes_the_output(network, table):
    values, missing_mask, embeddings = table
    rows, columns = torch.randperm(ROW_COUNT), torch.randperm(COLUMN_COUNT)
    permuted, permuted_mask = values[:, rows][..., columns], missing_mask[:, rows][..., columns]
    torch.testing.assert_close(
        predict_moments(
            network, permuted, permuted_mask, embeddings[:, columns], SCORES[:, columns]
        ),
        predict_moments(network, *table)[:, :, rows][..., columns],
        atol=1e-4,
        rtol=1e-4,
    )
    torch.testing.assert_close(
        network.predict_order_scores(torch.stack([permuted, permuted], 1), permuted_mask),
        network.predict_order_scores(torch.stack([values, values], 1), missing_mask)[:, columns],
        atol=5e-3,
        rtol=1e-3,
    )


def test_new_rows_attend_to_context_rows_only(network, table):
    values, missing_mask, embeddings = table
    other = values.clone()
    other[:, 51:] = 3
    before, after = (
        predict_moments(network, v, missing_mask, embeddings, context_size=50)
        for v in (values, other)
    )
    assert torch.equal(before[:, :, :51], after[:, :, :51])


def test_variance_grows_with_missing_predecessors_alone(network, table):
    values, missing_mask, embeddings = table
    missing_mask[0, :3] = False
    missing_mask[0, 1, 1] = missing_mask[0, 2, 2] = True
    variance = predict_moments(network, values, missing_mask, embeddings)[1, 0, :3, 0]
    assert variance[1] > variance[0] == variance[2]


def test_the_mask_is_hard_forward_and_trains_the_order_branch_backward(network, table):
    values, missing_mask, embeddings = table
    scores = network.predict_order_scores(torch.stack([values, values], 1), missing_mask)
    mask = OrderMask.from_scores(scores, temperature=0.5, masked_logit=-5)
    assert torch.equal(mask.hard, OrderMask.from_scores(scores).hard)
    assert set(mask.compute_attention_bias().flatten().tolist()) == {0, -5}
    compute_masked_loss(
        *network.predict_cells(values, missing_mask, mask, embeddings), values, missing_mask
    ).backward()
    first_layer = network.pair_ranker.pair_encoder if network.pair_ranker else network.order_head[0]
    assert first_layer.weight.grad.abs().sum() > 0


def test_the_loss_is_the_normal_log_likelihood_of_masked_cells(table):
    values, missing_mask, _ = table
    mean, variance = torch.randn(values.shape), torch.rand(values.shape) + 0.1
    expected = (
        -torch.distributions.Normal(mean, variance.sqrt()).log_prob(values)[missing_mask].mean()
    )
    torch.testing.assert_close(compute_masked_loss(mean, variance, values, missing_mask), expected)
