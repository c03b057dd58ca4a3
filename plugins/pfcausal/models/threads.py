"""CPU parallelism across forward passes, in place of PyTorch's intra-op parallelism.

The operations are small, so intra-op threads spend most of their time at barriers. On a loaded
machine that makes a search many times slower.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from threading import Barrier, Lock
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

# More workers would contend for the GIL, so further cores become intra-op threads.
_MAX_WORKER_COUNT = 4
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_get_controller = cache(ThreadpoolController)


class _SharedBlasLimit:
    """A reference-counted limit. It is process-wide, so only its last user may remove it."""

    def __init__(self) -> None:
        self._lock, self._user_count, self._restore = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._user_count == 0:
                self._restore.enter_context(_get_controller().limit(limits=1, user_api="blas"))
            self._user_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._user_count -= 1
            if self._user_count == 0:
                self._restore.close()


_blas_limits: dict[int, _SharedBlasLimit] = {}


def limit_blas_threads() -> AbstractContextManager[None]:
    """Return a context with one BLAS thread. On small matrices, more would only busy-wait."""
    # A forked process needs a new lock, since its copy of the parent's may be held.
    return _blas_limits.setdefault(os.getpid(), _SharedBlasLimit())


def map_in_parallel(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Apply `function`, which should mostly run in NumPy, to `items` on the worker pool."""
    pool = _get_worker_pool() if len(items) > 1 else None
    with limit_blas_threads():
        return list((pool.map if pool else map)(function, items))


def _get_worker_pool() -> ThreadPoolExecutor | None:
    """Return a pool for `torch.get_num_threads()` cores, or None for one core."""
    thread_count = torch.get_num_threads()
    worker_count = min(thread_count, _MAX_WORKER_COUNT)
    if worker_count == 1:
        return None
    return _create_pool(worker_count, thread_count, os.getpid())


@cache
def _create_pool(worker_count: int, thread_count: int, _process_id: int) -> ThreadPoolExecutor:
    """`_process_id` is part of the cache key, since a forked process inherits no threads."""
    pool, barrier = ThreadPoolExecutor(worker_count, "pfcausal"), Barrier(worker_count)

    def initialize_worker(_: int) -> None:
        # The getter runs PyTorch's lazy per-thread initialisation, which would undo the setter.
        torch.get_num_threads()
        torch.set_num_threads(thread_count // worker_count)
        barrier.wait()

    list(pool.map(initialize_worker, range(worker_count)))
    torch.set_num_threads(thread_count)
    return pool
