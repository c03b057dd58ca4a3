from dataclasses import fields

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import pfcausal
from pfcausal.networks.architecture import (
    ClassifierArchitecture,
    RegressorArchitecture,
    TabOrderArchitecture,
)
from pfcausal.networks.bundle import SHIPPED_DIRECTORY, load_bundle
from pfcausal.networks.classifier import Classifier
from pfcausal.networks.regressor import Regressor
from pfcausal.networks.taborder import TabOrderNetwork
from pfcausal.networks.weights import build_network, read_weight_file, write_weight_file

RIDGE_SIZES = (10, 5, 7, 9, (-1.0, 1.0))


def create_resized_networks():
    """Networks in which every size differs from the default."""
    torch.manual_seed(0)
    regressor = RegressorArchitecture(
        *RIDGE_SIZES, (6, 8), (5, 11), (7.0,), (False, True, True), (3, 4), (False, True), 6, 13, 5
    )
    classifier = ClassifierArchitecture(*RIDGE_SIZES, (2, 5, 6), (True, False, True), 4, 6, 8)
    taborder = TabOrderArchitecture(8, 2, 2, 1, 0.1, 3, 2, True, 5, True, True, 6, 1, 2, (7, 5, 3))
    return {
        "regressor": Regressor(regressor),
        "classifier": Classifier(classifier),
        "taborder": TabOrderNetwork(taborder),
    }


def rewrite_metadata(path, **changes):
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    save_file(load_file(path), path.with_suffix(".edited"), metadata | changes)
    return path.with_suffix(".edited")


@pytest.fixture
def weights_path(tmp_path):
    path = tmp_path / "regressor.safetensors"
    write_weight_file(path, create_resized_networks()["regressor"], {}, 1)
    return path


def test_networks_of_any_size_are_rebuilt_from_their_files_and_run(tmp_path, collider):
    for kind, network in create_resized_networks().items():
        path = tmp_path / f"{kind}.safetensors"
        write_weight_file(path, network, {"seed": 3}, 7)
        file = read_weight_file(path, kind)
        rebuilt = build_network(file)
        assert (file.recipe, file.step) == ({"seed": 3}, 7)
        assert rebuilt.architecture == network.architecture
        torch.testing.assert_close(rebuilt.state_dict(), network.state_dict(), rtol=0, atol=0)
    table = collider.assign(positive=collider.c > 0)
    score = pfcausal.PFNScore(table, f"bundled:{tmp_path}")
    assert min(score.local_scores([(3, [2]), (4, [2])])) > 20
    imputer = pfcausal.TabOrderImputer("learn", fine_tune_steps=1, weights=path)
    assert imputer.fit(collider).transform(collider[:5].assign(c=float("nan"))).c.notna().all()


@pytest.mark.parametrize("kind", ["regressor", "classifier", "taborder", "edge"])
def test_a_shipped_file_loads_every_tensor_and_specifies_every_size(kind):
    path = SHIPPED_DIRECTORY / f"{kind}.safetensors"
    file = read_weight_file(path, kind)
    network = build_network(file)
    assert len(network.state_dict()) == len(load_file(path))
    assert set(file.architecture) == {field.name for field in fields(network.architecture)}


def test_a_version_1_file_keeps_its_architecture_and_recipe(samples_directory):
    path = samples_directory / "training_v1" / "taborder.safetensors"
    network = load_bundle(order_weights=path).order_network
    architecture = network.architecture
    assert (architecture.embedding_size, architecture.head_count) == (8, 2)
    assert (architecture.use_pair_ranker, architecture.use_column_embeddings) == (False, True)
    assert torch.equal(network.column_projection.weight, load_file(path)["tagging.weight"])
    expected = {"prediction_step_count": 4, "table_count": 2, "order_step_count": 4, "seed": 0}
    assert read_weight_file(path, "taborder").recipe == expected


def test_a_later_format_version_is_refused(weights_path):
    with pytest.raises(pfcausal.ModelUnavailableError, match="format 3"):
        read_weight_file(rewrite_metadata(weights_path, format_version="3"), "regressor")


@pytest.mark.parametrize("architecture", ['{"state_size": 3}', '{"unknown_size": 3}', "{"])
def test_a_wrong_architecture_is_an_error_that_names_the_file(weights_path, architecture):
    path = rewrite_metadata(weights_path, architecture=architecture)
    with pytest.raises(pfcausal.ModelUnavailableError, match=path.name):
        build_network(read_weight_file(path, "regressor"))


def test_a_truncated_file_is_an_error_that_names_the_file(weights_path):
    weights_path.write_bytes(weights_path.read_bytes()[:-10])
    with pytest.raises(pfcausal.ModelUnavailableError, match=weights_path.name):
        read_weight_file(weights_path, "regressor")
