"""The default likelihood model: the prior-fitted networks of a `NetworkBundle`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path

import numpy as np
import torch

from pfcausal.data.column import Family, FloatArray, IntArray
from pfcausal.models.base import LeaveOneOutPrediction, Split
from pfcausal.models.threads import limit_blas_threads, map_in_parallel
from pfcausal.networks.bundle import NetworkBundle, load_bundle
from pfcausal.networks.runtime import isolate_torch_state
from pfcausal.networks.tasks import ScoreNetwork, Task, collate_tasks, predict_batch

# Rows summed over the tasks of one batch: what fits a CPU's cache, or saturates a GPU.
_MAX_BATCH_ROW_COUNTS = {"cpu": 32_000, "cuda": 1_000_000}
# Below this size, contention for the GIL costs more than a second thread saves.
_MIN_PARALLEL_ROW_COUNT = 8000
_CONTEXT_SIZE_RATIO = 1.12


class BundledModel:
    """A `LikelihoodModel` and `LeaveOneOutModel` that batches families into forward passes.

    Args:
        weights: a directory that `pfcausal train` wrote, or a loaded `NetworkBundle`; by default,
            the shipped networks.
        device: "cpu", "cuda" or "cuda:N"; a `NetworkBundle` keeps its own. On the CPU,
            `torch.get_num_threads()` cores are used.
        executor: runs the forward passes, such as a Dask client's `get_executor()`.

    Attributes:
        bundle: the networks and their calibration.

    Raises:
        ModelUnavailableError: `weights` or `device` cannot be used.
    """

    def __init__(
        self,
        weights: str | Path | NetworkBundle | None = None,
        device: str | torch.device = "cpu",
        executor: Executor | None = None,
    ) -> None:
        if not isinstance(weights, NetworkBundle):
            weights = load_bundle(weights, device=device)
        self.bundle, self.device, self.executor = weights, weights.device, executor
        # Freeing one large block raises glibc's dynamic mmap threshold, so that the memory of one
        # pass is reused by the next. Otherwise page faults take a quarter of a score's time.
        np.empty(32_000_000, dtype=np.uint8)

    def held_out(self, families: Sequence[Family], splits: Sequence[Split]) -> list[FloatArray]:
        """Predict `families` on the test rows of `splits`; see `LikelihoodModel.held_out`."""
        # Folds differ by at most one unit. Truncating the contexts gives all tasks one shape.
        context_size = min(len(split.train) for split in splits)
        row_orders = [np.concatenate([split.train, split.test]) for split in splits]
        tasks = [
            Task(family, rows, split.get_marginal(family.target))
            for family in families
            for split, rows in zip(splits, row_orders, strict=True)
        ]
        predictions = iter(self._run_tasks(tasks, [context_size] * len(tasks), leave_one_out=False))
        results = [np.empty(len(family.target.codes)) for family in families]
        for result, split in product(results, splits):
            result[split.test] = next(predictions).log_probability[-len(split.test) :]
        return results

    def predict_leave_one_out(
        self, families: Sequence[Family], rows: Sequence[IntArray]
    ) -> list[LeaveOneOutPrediction]:
        """Predict `families` on all `rows` in one pass; see `LeaveOneOutModel`.

        A row is left out of each ridge regression that predicts it, but slightly affects the
        hyperparameters of that regression. The total is therefore a few nats too high, and is
        meant to guide a search, not to decide an edge.
        """
        tasks = [
            Task(family, family_rows, family.target.full_marginal)
            for family, family_rows in zip(families, rows, strict=True)
        ]
        context_sizes = [
            _round_context_size(len(task.rows), len(task.family.target.codes)) for task in tasks
        ]
        return self._run_tasks(tasks, context_sizes, leave_one_out=True)

    def _run_tasks(
        self, tasks: Sequence[Task], context_sizes: Sequence[int], leave_one_out: bool
    ) -> list[LeaveOneOutPrediction]:
        batches = list(self._group_tasks(tasks, context_sizes))
        passes = []
        for indices in batches:
            members, context_size = [tasks[k] for k in indices], context_sizes[indices[0]]
            categorical = members[0].family.target.categorical
            network = self.bundle.classifier if categorical else self.bundle.regressor
            first_row = 0 if leave_one_out else context_size
            passes.append(_ForwardPass(network, members, context_size, first_row))
        if self.executor is None and self.device.type == "cpu":
            outputs = map_in_parallel(_ForwardPass.run, passes)
        else:
            outputs = list((self.executor.map if self.executor else map)(_ForwardPass.run, passes))
        by_index = dict(zip(chain(*batches), chain.from_iterable(outputs), strict=True))
        return [by_index[index] for index in range(len(tasks))]

    def _group_tasks(
        self, tasks: Sequence[Task], context_sizes: Sequence[int]
    ) -> Iterator[list[int]]:
        """Yield the task indices of each batch. The tasks of a batch have one shape.

        Rounding depends on the batches, so they do not depend on the number of workers.
        """
        by_shape: dict[tuple[int, int, int], list[int]] = defaultdict(list)
        for index, (task, context_size) in enumerate(zip(tasks, context_sizes, strict=True)):
            target = task.family.target
            class_count = target.levels if target.categorical else 0
            by_shape[task.family.width, class_count, context_size].append(index)
        total_row_count = sum(len(task.rows) for task in tasks)
        rows_per_batch = max(total_row_count / 2, _MIN_PARALLEL_ROW_COUNT)
        largest_first = sorted(by_shape.items(), key=lambda item: -len(item[1]))
        for (input_count, class_count, _), indices in largest_first:
            row_count = len(tasks[indices[0]].rows)
            task_cost = row_count * (1 + (input_count + class_count) // 24)
            max_batch_size = max(1, _MAX_BATCH_ROW_COUNTS[self.device.type] // task_cost)
            batch_count = max(
                math.ceil(len(indices) / max_batch_size),
                round(len(indices) * row_count / rows_per_batch),
            )
            for start in range(min(batch_count, len(indices))):
                yield indices[start::batch_count]


def _round_context_size(row_count: int, max_row_count: int) -> int:
    """Round down to a geometric grid, so that families with missing values can share a batch."""
    exponent = math.ceil(math.log(max_row_count / row_count) / math.log(_CONTEXT_SIZE_RATIO))
    return min(row_count, round(max_row_count / _CONTEXT_SIZE_RATIO**exponent))


@dataclass
class _ForwardPass:
    """A picklable unit of work, which predicts the rows of each task from `first_row` on."""

    network: ScoreNetwork
    tasks: list[Task]
    context_size: int
    first_row: int

    @isolate_torch_state()
    def run(self) -> list[LeaveOneOutPrediction]:
        row_count = max(len(task.rows) for task in self.tasks)
        padded = [replace(task, rows=np.resize(task.rows, row_count)) for task in self.tasks]
        batch = collate_tasks(padded, self.context_size, self.first_row)
        # An executor's worker may be another process, which has its own limit.
        with limit_blas_threads():
            prediction = predict_batch(self.network, batch)
        log_probability, residuals = prediction.log_probability.cpu().numpy(), None
        if prediction.mixture is not None and self.first_row == 0:
            targets = np.stack(
                [
                    task.marginal.points.take(task.family.target.codes[task.rows], 1)
                    for task in padded
                ]
            )
            residuals = (
                prediction.mixture.compute_residuals(torch.from_numpy(targets)).cpu().numpy()
            )
        fitted = prediction.fitted.cpu().numpy()
        return [
            LeaveOneOutPrediction(
                log_probability[k, :length],
                None if residuals is None else residuals[k, :, :length],
                fitted[k, :, :length],
            )
            for k, length in enumerate(len(task.rows) - self.first_row for task in self.tasks)
        ]
