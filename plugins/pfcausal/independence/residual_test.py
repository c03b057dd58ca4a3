"""The conditional independence test on encoded columns, which every interface calls."""

from collections import OrderedDict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pfcausal.data.column import Column, Family, IntArray
from pfcausal.data.table import MIN_ROWS
from pfcausal.independence.gcm import IndependenceResult, run_gcm
from pfcausal.independence.residuals import Residuals, compute_residuals, stack_inputs
from pfcausal.likelihood.cache import WORK_PER_BATCH
from pfcausal.models.base import LeaveOneOutModel
from pfcausal.models.threads import map_in_parallel

# Each cached row holds about 20 floats, so this bounds the cache at about 160 MB.
_MAX_CACHED_ROWS = 1_000_000
UNTESTABLE = IndependenceResult.from_p_value(1.0)


class IndependenceQuery(NamedTuple):
    """The hypothesis that `x` and `y` are independent given `given`, compared by identity."""

    x: Column
    y: Column
    given: tuple[Column, ...]


# A target, its conditioning set, and the packed mask of the rows that are used.
_ResidualKey = tuple[Column, tuple[Column, ...], bytes]


class ResidualTest:
    """Tests conditional independence on leave-one-out residuals, and caches both. Not thread-safe.

    Args:
        model: predicts each variable from the conditioning set. Rows must be in random order.

    Attributes:
        work: the number of rows that `model` has read.
    """

    def __init__(self, model: LeaveOneOutModel) -> None:
        self.work, self._model = 0, model
        self._results: dict[IndependenceQuery, IndependenceResult] = {}
        self._residuals: OrderedDict[_ResidualKey, Residuals] = OrderedDict()

    def run_queries(self, queries: Sequence[IndependenceQuery]) -> list[IndependenceResult]:
        """Test each query on the rows that have all of its columns.

        The p-value is 1 if fewer than `MIN_ROWS` rows do, or if `x` or `y` is constant in them.
        """
        pending = iter([query for query in dict.fromkeys(queries) if query not in self._results])
        row_count = len(queries[0].x.codes) if queries else 1
        while batch := list(islice(pending, max(1, WORK_PER_BATCH // (2 * row_count)))):
            self._run_batch(batch)
            while len(self._residuals) * row_count > _MAX_CACHED_ROWS:
                self._residuals.popitem(last=False)
        return [self._results[query] for query in queries]

    def _run_batch(self, queries: list[IndependenceQuery]) -> None:
        testable, families = {}, {}
        for query in queries:
            x, y, given = query
            mask = Family(x, (y, *given)).find_complete_rows()
            rows, packed = np.flatnonzero(mask), np.packbits(mask).tobytes()
            if len(rows) < MIN_ROWS or not all(np.ptp(end.codes[rows]) for end in (x, y)):
                self._results[query] = UNTESTABLE
                continue
            parents = tuple(_restrict_rows(column, rows) for column in given)
            keys = (x, given, packed), (y, given, packed)
            testable[query] = keys, stack_inputs(parents) if given else np.empty((0, len(rows)))
            for key in keys:
                if key in self._residuals:
                    self._residuals.move_to_end(key)
                elif key not in families:
                    families[key] = Family(_restrict_rows(key[0], rows), parents)
        all_rows = [np.arange(len(family.target.codes)) for family in families.values()]
        predictions = self._model.predict_leave_one_out(list(families.values()), all_rows)
        self.work += sum(map(len, all_rows))
        fits = list(zip(families.values(), predictions, strict=True))
        residuals = map_in_parallel(lambda fit: compute_residuals(*fit), fits)
        self._residuals.update(zip(families, residuals, strict=True))
        cases = [(self._residuals[x], self._residuals[y], z) for (x, y), z in testable.values()]
        results = map_in_parallel(lambda case: run_gcm(*case), cases)
        self._results.update(zip(testable, results, strict=True))


def _restrict_rows(column: Column, rows: IntArray) -> Column:
    return column if len(rows) == len(column.codes) else column.select_rows(rows)
