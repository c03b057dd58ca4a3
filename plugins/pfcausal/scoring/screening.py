"""A local score that skips the model for a new parent that fails Rao's score test."""

import math
from collections.abc import Sequence

from pfcausal.graph.pdag import ParentSetChange
from pfcausal.independence.parent_tests import ParentQuery, ParentTests
from pfcausal.scoring.local_score import LocalScore
from pfcausal.scoring.penalty import Penalty

# About 5% of irrelevant columns pass, and nearly every column that could pay its penalty.
_MIN_STATISTIC = 3.0


class ScreenedScore(LocalScore):
    """A leave-one-out score in which a parent that fails its test adds only its penalty."""

    def __init__(self, tests: ParentTests, penalty: Penalty, rescale: bool = True) -> None:
        super().__init__(tests.likelihoods, penalty, rescale)
        self._tests = tests
        self._screened_deltas: dict[ParentSetChange, float] = {}

    def passes_screening(self, changes: Sequence[ParentSetChange]) -> list[bool]:
        """Return False for each change whose one new parent fails its test."""
        statistics = self._tests.compute_statistics(list(map(self._get_query, changes)))
        return [statistic > _MIN_STATISTIC for statistic in statistics]

    def rate_changes(self, changes: Sequence[ParentSetChange]) -> list[float]:
        """Rate each added parent by its test alone, or by the score if it cannot be tested."""
        statistics = self._tests.compute_statistics(list(map(self._get_query, changes)))
        untested = [change for change, z in zip(changes, statistics, strict=True) if z == math.inf]
        deltas = iter(self.compute_deltas(untested))
        return [next(deltas) if z == math.inf else z - _MIN_STATISTIC for z in statistics]

    def compute_deltas(self, changes: Sequence[ParentSetChange]) -> list[float]:
        """Return what each change adds to the log posterior, in nats."""
        if pending := self._select_pending(changes):
            passed = self.passes_screening(pending)
            deltas = super().compute_deltas(list(map(_drop_failed_parent, pending, passed)))
            for change, has_passed, delta in zip(pending, passed, deltas, strict=True):
                penalty = 0 if has_passed else self._compute_edge_penalty(len(change[2]))
                self._screened_deltas[change] = delta - penalty
        return [self._screened_deltas[change] for change in changes]

    def _select_pending(self, changes: Sequence[ParentSetChange]) -> list[ParentSetChange]:
        return [change for change in changes if change not in self._screened_deltas]

    def _is_cached(self, changes: Sequence[ParentSetChange]) -> bool:
        if not (changes := self._select_pending(changes)):
            return True
        queries = filter(None, map(self._get_query, changes))
        if not all(family in self.likelihoods for family, _ in queries):
            return False
        passed = self.passes_screening(changes)
        return super()._is_cached(list(map(_drop_failed_parent, changes, passed)))

    def _get_query(self, change: ParentSetChange) -> ParentQuery | None:
        """Return the test to pass, if `change` adds or exchanges exactly one parent."""
        node, old, new = change
        added = new - old
        if len(added) != 1 or len(old - new) > 1 or not self.dataset.active_nodes >= added | {node}:
            return None
        return self.likelihoods.normalize_key((node, old & new)), min(added)

    def _compute_edge_penalty(self, parent_count: int) -> float:
        row_count, compute_nats = self.dataset.row_count, self.penalty.compute_nats
        return compute_nats(parent_count, row_count, 0) - compute_nats(
            parent_count - 1, row_count, 0
        )


def _drop_failed_parent(change: ParentSetChange, has_passed: bool) -> ParentSetChange:
    node, old, new = change
    return change if has_passed else (node, old, old & new)
