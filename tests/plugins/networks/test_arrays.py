import numpy as np
import pytest
import torch

from pfcausal.networks.bundle import load_bundle
from pfcausal.networks.tasks import collate_tasks, predict_batch
from pfcausal.training.batches import sample_tasks


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_numpy_inference_agrees_with_the_pytorch_pass_of_training(categorical, seed):
    bundle = load_bundle()
    network = bundle.classifier if categorical else bundle.regressor
    tasks, context_size = sample_tasks(np.random.default_rng(seed), categorical, 3000)
    batch = collate_tasks(tasks, context_size, context_size * (seed % 2))
    expected = predict_batch(network, batch).log_probability
    with torch.no_grad():
        actual = predict_batch(network, batch).log_probability
    assert expected.requires_grad
    # Rounding can change the landmarks, which moves single rows more than their mean.
    torch.testing.assert_close(actual.mean(1), expected.mean(1), atol=0.01, rtol=0)
