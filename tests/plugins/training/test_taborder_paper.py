import itertools
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import pfcausal
from pfcausal.cli.main import main
from pfcausal.networks.bundle import SHIPPED_DIRECTORY, load_bundle
from pfcausal.networks.taborder import OrderMask, TabOrderNetwork, compute_masked_loss
from pfcausal.networks.weights import read_weight_file
from pfcausal.training import loop, taborder_paper, taborder_paper_pairs, taborder_paper_recipe
from pfcausal.training.recipes import train_network
from pfcausal.training.taborder_paper_recipe import PAPER_RECIPES, sample_tables


@pytest.fixture(autouse=True)
def _shorten_runs(monkeypatch):
    recipe = PAPER_RECIPES["cpu"]
    short_recipe = replace(
        recipe,
        architecture=replace(recipe.architecture, embedding_size=8, order_block_count=1),
        prediction=replace(recipe.prediction, cells_per_step=100, row_count=24),
        order=replace(recipe.order, context_size=24, cells_per_step=200, row_counts=(16, 32)),
    )
    monkeypatch.setitem(PAPER_RECIPES, "cpu", short_recipe)
    monkeypatch.setattr(loop, "STEPS_PER_CHECKPOINT", 2)
    monkeypatch.setattr(taborder_paper, "_VALIDATION_SHAPE", (2, 16, 4))
    monkeypatch.setattr(taborder_paper_pairs, "_TABLES_PER_SHARD", 2)


def run_training(directory, *options):
    arguments = [directory, "--network", "taborder-paper", "--steps", 4, "--tables", 3, *options]
    return main(["train", *map(str, arguments)])


def read_parameters(path):
    return read_weight_file(path, "taborder").parameters


def assert_equal_weights(*directories):
    actual, expected = (read_parameters(path / "taborder.safetensors") for path in directories)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_pair_losses_equal_the_masked_loss_of_two_column_tables():
    network, rng = load_bundle(order_weights="paper").order_network, np.random.default_rng(0)
    values = torch.from_numpy(sample_tables(rng, 1, 60, 3)[0][0])
    context_mask = torch.from_numpy(rng.random((40, 3)) < 0.2)
    actual = taborder_paper_pairs.compute_pair_losses(network, values, context_mask)
    order_mask = OrderMask.from_scores(torch.tensor([[0.0, 1.0]] * 2))
    target_mask = torch.zeros(2, 60, 2, dtype=torch.bool)
    target_mask[0, 40:, 0] = target_mask[1, 40:, 1] = True
    for pair in itertools.permutations(range(3), 2):
        pair_values, missing_mask = values[:, pair].expand(2, -1, -1), target_mask.clone()
        missing_mask[:, :40] = context_mask[:, pair]
        prediction = network.predict_cells(pair_values, missing_mask, order_mask, context_size=40)
        expected = compute_masked_loss(*prediction, pair_values, target_mask)
        assert actual[pair].item() == pytest.approx(expected.item(), abs=1e-4)


def test_the_order_loss_is_the_expected_excess_of_the_pair_losses():
    pair_losses = torch.tensor([[[7.0, 1.0], [1.4, 9.0]]])
    actual = [
        taborder_paper.compute_order_loss(torch.tensor([[0.0, score]]), pair_losses).item()
        for score in (30.0, 0.0, -30.0)
    ]
    assert actual == pytest.approx([0, 0.2 / 4, 0.4 / 4], abs=1e-6)


def test_a_run_interrupted_in_every_stage_resumes_to_the_same_weights(tmp_path, monkeypatch):
    def interrupt_after(function):
        def call_and_interrupt(*arguments):
            function(*arguments)
            raise KeyboardInterrupt

        return call_and_interrupt

    assert run_training(tmp_path / "complete") == 0
    for owner, name in (
        (loop.TrainingRun, "_save_checkpoint"),
        (taborder_paper_pairs, "write_atomically"),
    ):
        monkeypatch.setattr(owner, name, interrupt_after(getattr(owner, name)))
    assert [run_training(tmp_path / "resumed") for _ in range(7)] == [130] * 6 + [0]
    assert_equal_weights(tmp_path / "resumed", tmp_path / "complete")


def test_the_weights_do_not_depend_on_the_true_graphs(tmp_path, monkeypatch):
    def sample_with_false_parents(*arguments, **options):
        table = sample_gp_table(*arguments, **options)
        return [replace(column, parents=np.array([len(table) - 1])) for column in table]

    sample_gp_table = taborder_paper_recipe.sample_gp_table
    assert run_training(tmp_path / "true") == 0
    monkeypatch.setattr(taborder_paper_recipe, "sample_gp_table", sample_with_false_parents)
    assert run_training(tmp_path / "false") == 0
    assert_equal_weights(tmp_path / "false", tmp_path / "true")


def test_the_order_stage_trains_the_order_branch_only(tmp_path):
    assert run_training(tmp_path) == 0
    trained = read_parameters(tmp_path / "taborder.safetensors")
    for name, tensor in read_parameters(tmp_path / "taborder-paper-prediction.safetensors").items():
        assert name.startswith("order_") or torch.equal(trained[name], tensor)
    torch.manual_seed(0)
    initial = TabOrderNetwork(PAPER_RECIPES["cpu"].architecture)
    # Weight decay alone would change a parameter by about 1e-6, and another seed by about 0.1.
    change = trained["order_head.0.weight"] - initial.get_parameter("order_head.0.weight")
    assert 5e-5 < change.abs().max() < 1e-3


def test_invalid_options_and_another_recipe_are_refused(tmp_path, capsys):
    assert run_training(tmp_path) == 0
    for options, message in (
        (["--tables", 0], "at least 1 table"),
        (["--steps", 0], "at least 1 step"),
        (["--start-from", tmp_path], "Omit --start-from"),
        (["--seed", 1], "another run"),
    ):
        assert run_training(tmp_path, *options) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ["taborder-paper", "taborder-published"])
def test_a_version_1_checkpoint_resumes_by_the_published_recipe(name, tmp_path, samples_directory):
    """The samples are from one taborder-paper run of 0.1.0, made small: steps 2 and 4 of 4."""
    samples = samples_directory / "training_v1"
    checkpoint = samples / "taborder-paper.checkpoint.safetensors"
    shutil.copy(checkpoint, tmp_path / "taborder.checkpoint.safetensors")
    result = train_network(name, tmp_path, 4, None, 0, "cpu", None)
    initial, expected, actual = (
        torch.cat([tensor.flatten() for _, tensor in sorted(read_parameters(path).items())])
        for path in (checkpoint, samples / "taborder-paper.safetensors", result)
    )
    assert (actual - expected).norm() < 0.05 * (expected - initial).norm()


def test_the_gpu_recipe_has_the_published_parameter_count():
    network = TabOrderNetwork(PAPER_RECIPES["cuda"].architecture)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(2.8e6, rel=0.05)


def test_the_shipped_weights_have_only_the_parts_of_the_paper():
    file = read_weight_file(SHIPPED_DIRECTORY / "taborder-paper.safetensors", "taborder")
    assert not file.architecture["use_pair_ranker"]
    assert not file.architecture["use_column_embeddings"]
    assert file.step == file.recipe["order"]["step_count"]


def test_the_paper_weights_order_better_than_chance():
    rng, reversed_count = np.random.default_rng(1), 0
    tables, dags = sample_tables(rng, 8, 400, 8)
    for table, dag in zip(tables, dags, strict=True):
        columns = rng.permutation(8)
        learner = pfcausal.TabOrder(prune=False, refine=False, weights="paper")
        learner.learn_graph(table[:, columns])
        order = columns[learner.order_]
        reversed_count += np.tril(dag[np.ix_(order, order)]).sum()
    assert reversed_count / dags.sum() < 0.25


def test_the_imputer_runs_both_branches_of_the_paper_weights(chain):
    incomplete = chain.mask(np.random.default_rng(0).random(chain.shape) < 0.2)
    imputer = pfcausal.TabOrderImputer("learn", weights="paper", fine_tune_steps=2)
    errors = (imputer.fit_transform(incomplete) - chain)[incomplete.isna()]
    assert chain.columns[imputer.order_].tolist() == ["x", "y", "z"]
    assert imputer.predictor_.transformer.network.pair_ranker is None
    assert (errors[["y", "z"]].abs().mean() < 0.5 * chain[["y", "z"]].std()).all()


def test_the_regressor_excludes_a_descendant_with_the_paper_weights(chain):
    features = chain[["x", "z"]]
    regressor = pfcausal.TabOrderRegressor(weights="paper").fit(features, chain["y"])
    assert regressor.excluded_features_ == ["z"]
    assert regressor.predictor_.transformer.network.pair_ranker is None
    assert regressor.score(features, chain["y"]) > 0.9
