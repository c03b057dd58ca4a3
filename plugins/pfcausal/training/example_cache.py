"""Generate training examples in shards, which an interrupted or longer run reuses."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed
from safetensors.numpy import load_file, save
from threadpoolctl import threadpool_limits

from pfcausal.io.write import write_atomically

logger = logging.getLogger(__name__)

Example = dict[str, np.ndarray]
_FORMAT_VERSION = 2
_SHARD_SIZE = 50


def load_examples(
    output_directory: Path,
    name: str,
    count: int,
    seed: int,
    create_example: Callable[[np.random.Generator], Example],
) -> list[Example]:
    """Return the first `count` examples of `seed`, and create the missing ones on all cores.

    Args:
        output_directory: holds the shards, in a subdirectory.
        name: identifies the kind of example, and its stream of random numbers.
        count: the number of examples. Empty ones are counted, but not returned.
        seed: the random seed.
        create_example: a picklable function from a generator to arrays by name.
    """
    directory = output_directory / f"{name}-labels-v{_FORMAT_VERSION}-seed{seed}"
    directory.mkdir(parents=True, exist_ok=True)
    shards = [range(count)[start : start + _SHARD_SIZE] for start in range(0, count, _SHARD_SIZE)]
    paths = {directory / f"{each.start}-{each.stop}.safetensors": each for each in shards}
    jobs = [
        delayed(_write_shard)(path, indices, [*name.encode(), seed], create_example)
        for path, indices in paths.items()
        if not path.exists()
    ]
    for indices in Parallel(-1 if len(jobs) > 1 else 1, return_as="generator")(jobs):
        logger.info("%s: labelled %d of %d tables", name, indices.stop, count)
    examples: dict[int, Example] = {}
    for path in paths:
        for key, array in load_file(path).items():
            index, field = key.split("/")
            examples.setdefault(int(index), {})[field] = array
    return [examples[index] for index in sorted(examples)]


def _write_shard(
    path: Path,
    indices: range,
    stream: list[int],
    create_example: Callable[[np.random.Generator], Example],
) -> range:
    with threadpool_limits(1), torch.no_grad():
        arrays = {
            f"{index}/{field}": np.ascontiguousarray(array)
            for index in indices
            for field, array in create_example(np.random.default_rng([*stream, index])).items()
        }
    write_atomically(path, save(arrays))
    return indices
