import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from filelock import FileLock

import pfcausal
from pfcausal.cli.main import main
from pfcausal.networks.bundle import SHIPPED_DIRECTORY, load_bundle
from pfcausal.networks.cell_encoding import encode_cells
from pfcausal.networks.taborder import OrderMask, TabOrderNetwork, compute_masked_loss
from pfcausal.networks.weights import read_weight_file
from pfcausal.training import (
    edge_examples,
    example_cache,
    loop,
    score_networks,
    taborder_prediction,
)
from pfcausal.training.batches import sample_tasks
from pfcausal.training.order_examples import read_version_1_labels
from pfcausal.training.prefetch import prefetch_batches
from pfcausal.training.prior import sample_gp_table


@pytest.fixture(autouse=True)
def _shorten_runs(monkeypatch):
    monkeypatch.setattr(loop, "STEPS_PER_CHECKPOINT", 2)
    monkeypatch.setattr(score_networks, "_VALIDATION_BATCH_COUNT", 1)


def run_training(directory, network, step_count, *options):
    arguments = [directory, "--network", network, "--steps", step_count, "--tables", 2, *options]
    return main(["train", *map(str, arguments)])


def read_parameters(path, kind, prefix=""):
    """Return the parameters of a weight file as one vector."""
    parameters = read_weight_file(path, kind).parameters
    return torch.cat(
        [parameters[name].flatten() for name in sorted(parameters) if name.startswith(prefix)]
    )


def test_the_prior_samples_every_kind_of_family():
    rng = np.random.default_rng(0)
    families = [task.family for i in range(30) for task in sample_tasks(rng, i % 2 == 0, 6000)[0]]
    for columns in ([f.target for f in families], [p for f in families for p in f.parents]):
        kinds = {(c.nominal, c.categorical, c.levels < len(c.codes)) for c in columns}
        assert len(kinds) == 4
    assert {len(family.parents) for family in families} >= {0, 1, 2, 3, 4}


@pytest.mark.parametrize("network", ["regressor", "classifier", "taborder"])
def test_an_interrupted_run_resumes_to_the_same_weights(network, tmp_path, monkeypatch):
    def save_and_interrupt(*arguments):
        save_checkpoint(*arguments)
        raise KeyboardInterrupt

    save_checkpoint = loop.TrainingRun._save_checkpoint
    assert run_training(tmp_path / "complete", network, 4) == 0
    with monkeypatch.context() as patch:
        patch.setattr(loop.TrainingRun, "_save_checkpoint", save_and_interrupt)
        assert [run_training(tmp_path / "resumed", network, 4) for _ in range(2)] == [130, 130]
    assert run_training(tmp_path / "resumed", network, 4) == 0
    expected, actual = (
        read_parameters(tmp_path / name / f"{network}.safetensors", network)
        for name in ("complete", "resumed")
    )
    assert torch.equal(actual, expected)


def test_a_version_1_checkpoint_and_labels_resume_to_the_prediction_branch_of_that_release(
    tmp_path, samples_directory
):
    """The samples are from one run with a small architecture: step 2 of 4, and its result."""
    samples = samples_directory / "training_v1"
    checkpoint = samples / "taborder-prediction.checkpoint.safetensors"
    shutil.copy(checkpoint, tmp_path)
    labels = shutil.copy(samples / "labels-v1-seed0.jsonl", tmp_path / "labels-v1-seed0.jsonl")
    stored_labels = labels.read_bytes()
    assert run_training(tmp_path, "taborder", 4) == 0
    assert len(read_version_1_labels(tmp_path, 0)) == stored_labels.count(b"\n") > 0
    initial, expected, actual = (
        read_parameters(path, "taborder", prefix="prediction_branch")
        for path in (
            checkpoint,
            samples / "taborder.safetensors",
            tmp_path / "taborder.safetensors",
        )
    )
    assert (actual - expected).norm() < 0.05 * (expected - initial).norm()
    assert labels.read_bytes() == stored_labels


def test_trained_weights_can_be_used_and_another_recipe_is_refused(tmp_path, collider, capsys):
    assert main(["train", str(tmp_path), "--steps", "2"]) == 0
    assert pfcausal.PFNScore(collider, f"bundled:{tmp_path}").local_score(3, [2]) > 50
    assert main(["train", str(tmp_path), "--steps", "3"]) == 2
    assert "another run" in capsys.readouterr().err


@pytest.mark.parametrize("network", ["regressor", "taborder"])
def test_training_continues_from_given_weights(network, tmp_path):
    assert run_training(tmp_path, network, 1, "--start-from", SHIPPED_DIRECTORY) == 0
    paths = [directory / f"{network}.safetensors" for directory in (SHIPPED_DIRECTORY, tmp_path)]
    initial, trained = (read_parameters(path, network) for path in paths)
    assert 0 < (trained - initial).abs().max() < 0.01
    initial_recipe, recipe = (read_weight_file(path, network).recipe for path in paths)
    assert recipe["previous_recipe"] == initial_recipe


def test_a_lock_excludes_a_second_run_of_the_same_network_only(tmp_path, capsys):
    with FileLock(tmp_path / ".taborder.lock"):
        for network in ("taborder", "taborder-paper"):
            assert run_training(tmp_path, network, 1) == 2
            assert "Another process is training" in capsys.readouterr().err
        assert not list(tmp_path.glob("*.safetensors"))
        assert run_training(tmp_path, "classifier", 1) == 0


def test_an_output_directory_that_is_a_file_is_refused(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert run_training(tmp_path / "file", "classifier", 1) == 2
    assert "Cannot write to the directory" in capsys.readouterr().err


def test_prefetched_batches_are_in_order():
    batches = prefetch_batches(lambda step: step**2, range(3, 7), use_workers=True)
    assert list(batches) == [9, 16, 25, 36]


def test_stored_examples_are_reused_and_extended(tmp_path, monkeypatch):
    def create_example(rng):
        calls.append(value := rng.random(1))
        return {"value": value}

    calls = []
    monkeypatch.setattr(example_cache, "_SHARD_SIZE", 2)
    first = example_cache.load_examples(tmp_path, "test", 2, 0, create_example)
    both = example_cache.load_examples(tmp_path, "test", 4, 0, create_example)
    assert len({float(value[0]) for value in calls}) == len(calls) == 4
    assert both[:2] == first


def test_an_edge_network_trains_resumes_and_serves_its_directory(tmp_path, collider, monkeypatch):
    monkeypatch.setattr(edge_examples, "_COLUMN_COUNT_WEIGHTS", {4: 1})
    for name in ("regressor", "classifier"):
        shutil.copy(SHIPPED_DIRECTORY / f"{name}.safetensors", tmp_path)
    model = f"bundled:{tmp_path}"
    assert pfcausal.discover(collider, model=model).edges.p_forward.isna().all()
    assert [run_training(tmp_path, "edge", 4) for _ in range(2)] == [0, 0]
    assert pfcausal.discover(collider, model=model).edges.p_forward.between(0.1, 0.9).all()


def test_the_paper_architecture_has_the_published_parameter_count():
    network = TabOrderNetwork(taborder_prediction.PAPER_ARCHITECTURE)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(2.8e6, rel=0.05)


def test_the_paper_recipe_lowers_the_validation_loss_and_trains_both_branches(
    tmp_path, monkeypatch
):
    architecture = replace(
        taborder_prediction.PAPER_ARCHITECTURE,
        embedding_size=8,
        head_count=1,
        order_block_count=1,
        prediction_block_count=1,
        dropout=0.0,
    )
    monkeypatch.setattr(taborder_prediction, "PAPER_ARCHITECTURE", architecture)
    assert run_training(tmp_path, "taborder-published", 4) == 0
    trained = load_bundle(order_weights=tmp_path / "taborder.safetensors").order_network
    torch.manual_seed(0)
    initial = TabOrderNetwork(architecture)

    rng = np.random.default_rng(1)
    table = sample_gp_table(rng, 400, 6, additive=False)
    values = encode_cells([column.to_column() for column in table])[0][None]
    missing_mask = torch.from_numpy(rng.random((1, 400, 6)) < 0.2)
    order_mask = OrderMask.from_scores(torch.arange(6.0)[None])
    initial_loss, trained_loss = (
        compute_masked_loss(
            *network.predict_cells(values[:, 0], missing_mask, order_mask),
            values[:, 0],
            missing_mask,
        )
        for network in (initial, trained)
    )
    assert trained_loss < initial_loss - 1e-4
    # Weight decay alone would change a parameter by about 1e-6, and another seed by about 0.1.
    for name in ("order_head.0.weight", "mean_head.0.weight"):
        change = trained.get_parameter(name) - initial.get_parameter(name)
        assert 5e-5 < change.abs().max() < 1e-3
