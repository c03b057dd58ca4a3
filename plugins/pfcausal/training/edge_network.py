"""Train the edge network on searches of the study prior, by the log loss of the true relations."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pfcausal.errors import InputError
from pfcausal.models.bundled import BundledModel
from pfcausal.models.resolution import resolve_models
from pfcausal.networks.architecture import EdgeArchitecture
from pfcausal.networks.bundle import load_bundle
from pfcausal.networks.edge_network import EdgeBatch, EdgeGraph, EdgeNetwork
from pfcausal.training.edge_examples import create_edge_example
from pfcausal.training.example_cache import Example, load_examples
from pfcausal.training.loop import TrainingRun, compute_schedule_factor

_TABLES_PER_STEP = 32
_VALIDATION_FRACTION = 0.05
_IDEALISED_KINDS = ("sample_simulation", "sample_bayesian_network")
_REALISM_WEIGHT = 0.2


@dataclass(frozen=True)
class EdgeRecipe:
    """The settings of one training run of the edge network."""

    table_count: int = 3200
    step_count: int = 1800
    seed: int = 0


def train_edge_network(
    recipe: EdgeRecipe,
    output_directory: Path,
    device: torch.device,
    initial_weights: Path | None = None,
) -> Path:
    """Run or resume `recipe`, and return the weight file.

    The searches use the networks in `output_directory` if it has a regressor, since the edge
    network is valid only for the networks whose searches it has seen.
    """
    path = output_directory / "edge.safetensors"
    run = TrainingRun(path, "edge", asdict(recipe), recipe.step_count, recipe.seed, initial_weights)
    has_networks = (output_directory / "regressor.safetensors").exists()
    models = resolve_models(BundledModel(load_bundle(output_directory if has_networks else None)))
    examples = load_examples(
        output_directory,
        "edge",
        recipe.table_count,
        recipe.seed,
        partial(create_edge_example, models),
    )
    if not examples:
        raise InputError(f"None of the {recipe.table_count} tables has an edge. Raise --tables.")
    validation_count = round(_VALIDATION_FRACTION * len(examples))
    validation, training = examples[:validation_count], examples[validation_count:]
    network = run.initialize_network(lambda: EdgeNetwork(EdgeArchitecture())).to(device)

    def sample_batch(rng: Generator, _step: int) -> list[int]:
        return rng.integers(len(training), size=_TABLES_PER_STEP).tolist()

    def report_validation() -> str:
        loss = compute_log_loss(network.eval(), validation or training)
        network.train()
        return f"validation loss {loss:.4f}"

    return run.fit(
        network,
        torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True),
        sample_batch,
        lambda indices, _step: compute_log_loss(network, [training[k] for k in indices]),
        lambda step: 3e-3 * compute_schedule_factor(step, recipe.step_count),
        max_gradient_norm=1.0,
        report_validation=report_validation,
    )


def compute_log_loss(network: EdgeNetwork, examples: list[Example]) -> Tensor:
    """Return the mean over the members: of the edges' classes, and of the tables' realism."""
    device = next(network.parameters()).device
    graphs = [EdgeGraph(*(example[name] for name in EdgeGraph._fields)) for example in examples]
    labels = torch.from_numpy(np.concatenate([example["labels"] for example in examples])).to(
        device
    )
    classes, realism = network(EdgeBatch.from_graphs(graphs, device))
    is_realistic = [bytes(example["kind"]).decode() not in _IDEALISED_KINDS for example in examples]
    targets = realism.new_tensor(is_realistic).expand_as(realism)
    edge_loss = -classes.log_softmax(-1).take_along_dim(labels[None, :, None], -1).mean()
    return edge_loss + _REALISM_WEIGHT * binary_cross_entropy_with_logits(realism, targets)
