"""Cached tests of candidate parents, on leave-one-out residuals."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain, groupby
from operator import itemgetter

import numpy as np

from pfcausal.graph.pdag import FamilyKey
from pfcausal.independence.rao import MIN_TEST_ROWS, RaoScoreTest, build_basis
from pfcausal.independence.ratings import ColumnRater, build_responses
from pfcausal.likelihood.cache import WORK_PER_BATCH, LikelihoodCache
from pfcausal.likelihood.evaluators import LeaveOneOutEvaluator
from pfcausal.models.threads import map_in_parallel

_TESTS_PER_FORWARD_PASS = 10
_MAX_CACHED_CELLS, _MAX_CACHED_TEST_ROWS = 2_000_000, 50_000
_RATED_FAMILIES_PER_BATCH = 16

# A family, and a node to test as one more parent.
ParentQuery = tuple[FamilyKey, int]


class ParentTests:
    """Runs each `RaoScoreTest` once, on the residuals in `likelihoods`."""

    def __init__(self, likelihoods: LikelihoodCache[LeaveOneOutEvaluator]) -> None:
        self.likelihoods, self.dataset = likelihoods, likelihoods.dataset
        self._statistics: dict[ParentQuery, float] = {}
        self._ratings: dict[FamilyKey, np.ndarray] = {}
        self._get_test = lru_cache(max(1, _MAX_CACHED_TEST_ROWS // self.dataset.row_count))(
            self._build_test
        )
        self._get_basis = lru_cache(_MAX_CACHED_CELLS // self.dataset.row_count)(
            lambda node: build_basis(self.dataset.columns[node])
        )

    def compute_statistics(self, queries: Sequence[ParentQuery | None]) -> list[float]:
        """Return each query's z-score; inf for None, or if there are too few rows."""
        if pending := {query for query in queries if query and query not in self._statistics}:
            # Consecutive tests of one family share their setup.
            self._run_tests(sorted(pending, key=lambda q: (q[0][0], sorted(q[0][1]), q[1])))
        return [self._statistics[query] if query else math.inf for query in queries]

    def rate_parents(self, families: Sequence[FamilyKey]) -> np.ndarray:
        """Return (families, nodes): how well each node explains what a family leaves, as a z-score.

        All nodes are rated by one matrix product, so a rating costs far less than a test.
        """
        keys = list(map(self.likelihoods.normalize_key, families))
        pending = [
            key for key in keys if key not in self._ratings and key[0] in self.dataset.active_nodes
        ]
        self.likelihoods.evaluate_families(pending)
        for start in range(0, len(pending), _RATED_FAMILIES_PER_BATCH):
            batch, fits = (
                pending[start : start + _RATED_FAMILIES_PER_BATCH],
                self.likelihoods.evaluator.residuals,
            )
            responses = [
                build_responses(self.dataset.get_family(key), fits.get(key)) for key in batch
            ]
            ratings = np.pad(
                self._rater.rate_columns(responses), [(0, 0), (0, len(self.dataset.excluded_nodes))]
            )
            self._ratings.update(zip(batch, ratings, strict=True))
            self.likelihoods.on_work(0)
        return np.array([self._ratings.get(key, np.zeros(len(self.dataset.names))) for key in keys])

    @cached_property
    def _rater(self) -> ColumnRater:
        return ColumnRater(self.dataset.columns)

    def _run_tests(self, queries: list[ParentQuery]) -> None:
        self.likelihoods.evaluate_families([family for family, _ in queries])
        tests_per_report = 1 + _TESTS_PER_FORWARD_PASS * WORK_PER_BATCH // self.dataset.row_count
        for start in range(0, len(queries), tests_per_report):
            batch = queries[start : start + tests_per_report]
            groups = [list(group) for _, group in groupby(batch, itemgetter(0))]
            statistics = chain.from_iterable(map_in_parallel(self._test_family, groups))
            self._statistics.update(zip(batch, statistics, strict=True))
            work = len(batch) * self.dataset.row_count // _TESTS_PER_FORWARD_PASS
            self.likelihoods.on_work(work)

    def _test_family(self, queries: list[ParentQuery]) -> list[float]:
        test, columns = self._get_test(queries[0][0]), self.dataset.columns
        return [
            test.compute_statistic(columns[node], self._get_basis(node)) if test else math.inf
            for _, node in queries
        ]

    def _build_test(self, key: FamilyKey) -> RaoScoreTest | None:
        family = self.dataset.get_family(key)
        # The test would miss a candidate that matters only relative to its group's mean.
        if self.dataset.adjustment.group_bases or family.find_complete_rows().sum() < MIN_TEST_ROWS:
            return None
        return RaoScoreTest(family, self.likelihoods.evaluator.residuals.get(key))
