"""Batch encoded columns into the tensors of the score networks, for training and inference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pfcausal.data.column import Column, Family, IntArray, Marginal
from pfcausal.networks.classifier import Classifier
from pfcausal.networks.mixture import Mixture
from pfcausal.networks.regressor import Regressor

ScoreNetwork = Regressor | Classifier


@dataclass
class Task:
    """One prediction problem.

    Attributes:
        family: the target and its parents.
        rows: the indices of the context rows, followed by those of the query rows.
        marginal: the target's distribution, estimated from the context rows.
    """

    family: Family
    rows: IntArray
    marginal: Marginal


class TaskBatch(NamedTuple):
    """B tasks as tensors, with Q predicted rows each.

    Attributes:
        arguments: the tensor arguments of the network's `forward`.
        observed: the classes of the predicted rows (B, Q), or their bin edges (B, 2, 2, Q).
        marginal_mass: (B, Q) the marginal probability of their values.
    """

    arguments: list[Tensor]
    observed: Tensor
    marginal_mass: Tensor


@dataclass
class BatchPrediction:
    """The output of a score network on a `TaskBatch`."""

    log_probability: Tensor  # (B, Q) of each predicted row's observed value
    explained_nats: Tensor  # (B,) approximate log-likelihood gain per context row
    fitted: Tensor  # (B, classes, Q) probabilities, or (B, 1, Q) means on the mixture's axis
    mixture: Mixture | None = None  # None for a categorical target


def collate_tasks(tasks: Sequence[Task], context_size: int, first_row: int) -> TaskBatch:
    """Stack `tasks` that have the same numbers of rows, inputs and classes.

    Args:
        tasks: the tasks of one forward pass.
        context_size: the number of context rows of each task.
        first_row: `context_size` to predict the query rows, or 0 to predict all rows.
    """
    parents = {task.family: _get_parents(task.family) for task in tasks}
    inputs = {
        family: np.concatenate([column.inputs for column in columns], 1)
        for family, columns in parents.items()
    }
    values = _stack_arrays([inputs[task.family].take(task.rows, -1) for task in tasks])
    nominal = _stack_arrays([_flag_indicators(parents[task.family]) for task in tasks])
    targets = [(task.marginal, task.family.target.codes[task.rows]) for task in tasks]
    mass = _stack_arrays([marginal.mass[codes[first_row:]] for marginal, codes in targets])

    if tasks[0].family.target.categorical:
        indices = {family: _index_configurations(columns) for family, columns in parents.items()}
        configurations = _stack_arrays([indices[task.family][task.rows] for task in tasks])
        labels = _stack_arrays([codes for _, codes in targets])
        classes = _stack_arrays(
            [np.stack([marginal.mass, marginal.points[1]]) for marginal, _ in targets]
        )
        arguments = [values, nominal, configurations, labels[:, :context_size], classes.float()]
        return TaskBatch(arguments, labels[:, first_row:], mass)

    points = _stack_arrays(
        [marginal.points.take(codes[:context_size], -1) for marginal, codes in targets]
    )
    edges = _stack_arrays(  # (B, 2 scales, 2 edges, N)
        [marginal.cuts.take([codes, codes + 1], -1) for marginal, codes in targets]
    )
    bin_widths = edges[:, :, 1, :context_size] - edges[:, :, 0, :context_size]
    arguments = [values, nominal, points.float(), bin_widths.float()]
    return TaskBatch(arguments, edges[..., first_row:].contiguous(), mass)


def predict_batch(network: ScoreNetwork, batch: TaskBatch) -> BatchPrediction:
    """Move `batch` to the device of `network`, and run one forward pass."""
    device = next(network.parameters()).device
    *arguments, observed, mass = (
        tensor.to(device, non_blocking=True)
        for tensor in (*batch.arguments, batch.observed, batch.marginal_mass)
    )
    first_row = arguments[0].shape[-1] - mass.shape[-1]
    is_cpu_inference = device.type == "cpu" and not torch.is_grad_enabled()
    # Like PyTorch, NumPy must let a sigmoid overflow silently.
    with np.errstate(all="ignore"):
        output = network(
            *(each.numpy() if is_cpu_inference else each for each in arguments), first_row
        )
    if isinstance(network, Classifier):
        probability, explained_nats = output
        log_probability = probability.gather(1, observed[:, None])[:, 0].log()
        return BatchPrediction(log_probability, explained_nats, probability)
    mixture: Mixture = output
    log_probability = mixture.compute_log_probability(observed, mass)
    return BatchPrediction(log_probability, mixture.explained_nats, mixture.mean[:, None], mixture)


def _stack_arrays(arrays: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(arrays))


def _get_parents(family: Family) -> Sequence[Column]:
    """Return the parents, or one constant column if there is none."""
    return family.parents or [Column(np.zeros_like(family.target.codes), np.zeros(1), False)]


def _flag_indicators(parents: Sequence[Column]) -> np.ndarray:
    flags = np.array([parent.nominal for parent in parents], dtype=np.float32)
    return flags.repeat([parent.width for parent in parents])


def _index_configurations(parents: Sequence[Column]) -> IntArray:
    """Return an index for each row that is equal exactly where all parent values are."""
    indices = parents[0].codes
    for parent in parents[1:]:
        indices = np.unique(indices * (parent.levels + 1) + parent.codes, return_inverse=True)[1]
    return indices
