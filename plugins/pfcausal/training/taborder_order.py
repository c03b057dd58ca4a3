"""Train the default TabOrder network, whose pair ranker learns the true graphs of the prior."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pfcausal.networks.architecture import TabOrderArchitecture
from pfcausal.networks.taborder import TabOrderNetwork
from pfcausal.training.example_cache import load_examples
from pfcausal.training.loop import TrainingRun, compute_schedule_factor
from pfcausal.training.optimizer import Soap
from pfcausal.training.order_examples import create_order_example, read_version_1_labels
from pfcausal.training.sampling import sample_key
from pfcausal.training.taborder_prediction import train_prediction_branch

_COLUMNS_PER_STEP = 160


@dataclass(frozen=True)
class TabOrderRecipe:
    """The settings of the three stages: prediction branch, labelling and pair ranker."""

    prediction_step_count: int = 16_000
    table_count: int = 20_000
    order_step_count: int = 8000
    seed: int = 0


def train_taborder(
    recipe: TabOrderRecipe,
    output_directory: Path,
    device: torch.device,
    initial_weights: Path | None = None,
) -> Path:
    """Run or resume `recipe`, and return the weight file.

    The pair ranker minimises a logistic loss on the score difference of each cause and its effect.
    `initial_weights` replaces the training of the prediction branch.
    """
    if initial_weights:
        recipe = replace(recipe, prediction_step_count=0)
    path, step_count = output_directory / "taborder.safetensors", recipe.order_step_count
    run = TrainingRun(path, "taborder", asdict(recipe), step_count, recipe.seed, initial_weights)
    initial_network = run.initialize_network(
        lambda: train_prediction_branch(
            output_directory, recipe.prediction_step_count, recipe.seed, device
        )
    )
    network = _replace_outdated_ranker(initial_network, recipe.seed).to(device)
    # The last gradients of the prediction stage must not count towards the clipping.
    network.zero_grad()
    ranker = network.pair_ranker
    assert ranker is not None
    examples = load_examples(
        output_directory, "taborder", recipe.table_count, recipe.seed, create_order_example
    )
    for directory in {output_directory, (initial_weights or path).parent}:
        examples += read_version_1_labels(directory, recipe.seed)
    by_width = defaultdict(list)
    for example in examples:
        by_width[len(example["columns"])].append(example)
    width_weights = {width: width * len(each) for width, each in sorted(by_width.items())}

    def sample_batch(rng: Generator, _step: int) -> list[Tensor]:
        pool = by_width[width := sample_key(rng, width_weights)]
        batch = [pool[k] for k in rng.integers(len(pool), size=_COLUMNS_PER_STEP // width)]
        return [
            torch.from_numpy(np.stack([example[name] for example in batch]))
            for name in ("pairs", "columns", "precedence")
        ]

    def compute_loss(batch: list[Tensor], _step: int) -> Tensor:
        pairs, columns, precedence = (tensor.to(device, torch.float32) for tensor in batch)
        scores, _ = ranker(pairs, columns)
        losses = torch.nn.functional.softplus(scores[:, :, None] - scores[:, None])
        return (losses * precedence).sum() / precedence.sum().clamp(min=1)

    return run.fit(
        network,
        Soap(ranker.parameters()),
        sample_batch,
        compute_loss,
        lambda step: 3e-3 * compute_schedule_factor(step, step_count),
        max_gradient_norm=1.0,
    )


def _replace_outdated_ranker(network: TabOrderNetwork, seed: int) -> TabOrderNetwork:
    """Return `network`, or its prediction branch with a new ranker if it orders in another way."""
    if network.pair_ranker and network.architecture.use_conditional_statistics:
        return network
    defaults = asdict(TabOrderArchitecture())
    fields = {name: defaults[name] for name in defaults if "ranker" in name or "order" in name}
    torch.manual_seed(seed)
    result = TabOrderNetwork(
        replace(network.architecture, use_conditional_statistics=True, **fields)
    )
    parameters = network.state_dict().items()
    kept = {name: tensor for name, tensor in parameters if not name.startswith("pair_ranker")}
    result.load_state_dict(kept, strict=False)
    return result
