"""The penalized held-out log likelihood, as the score differences that searches request."""

import math
from collections.abc import Sequence
from typing import TypeVar

from pfcausal.data.table import MIN_ROWS
from pfcausal.graph.pdag import FamilyKey, ParentSetChange
from pfcausal.likelihood.cache import LikelihoodCache, list_families
from pfcausal.likelihood.evaluators import LikelihoodEvaluator
from pfcausal.scoring.penalty import Penalty
from pfcausal.search.scheduler import SearchCoroutine, run_search

_Value = TypeVar("_Value")


class LocalScore:
    """Score differences between parent sets.

    Args:
        likelihoods: the log-likelihood ratios, which other scores may share.
        penalty: what each family pays for its parents.
        rescale: scale a difference that incomplete rows did not enter up to all rows.

    Attributes:
        requested_families: the families that this score has needed; a measure of its cost.
    """

    def __init__(
        self,
        likelihoods: LikelihoodCache[LikelihoodEvaluator],
        penalty: Penalty,
        rescale: bool = True,
    ) -> None:
        self.likelihoods, self.penalty, self.dataset = likelihoods, penalty, likelihoods.dataset
        self.work_per_family = likelihoods.evaluator.work_per_family
        self.requested_families: set[FamilyKey] = set()
        self._rescale = rescale
        self._deltas: dict[ParentSetChange, float] = {}

    def run_search(self, search: SearchCoroutine[_Value]) -> _Value:
        """Run `search` to completion on this score, and return its value."""
        return run_search(self.compute_deltas, search, self._is_cached)

    def compute_deltas(self, changes: Sequence[ParentSetChange]) -> list[float]:
        """Return what each change adds to the log posterior, in nats."""
        if pending := [change for change in changes if change not in self._deltas]:
            self.requested_families.update(list_families(pending))
            self.likelihoods.evaluate_changes(pending)
            self._deltas.update((change, self._compute_delta(change)) for change in pending)
        return [self._deltas[change] for change in changes]

    def rate_changes(self, changes: Sequence[ParentSetChange]) -> list[float]:
        """Return a number that is positive for each added parent that may improve the score."""
        return self.compute_deltas(changes)

    def _is_cached(self, changes: Sequence[ParentSetChange]) -> bool:
        return self.likelihoods.contains_changes(changes)

    def _compute_delta(self, change: ParentSetChange) -> float:
        node, old, new = change
        ratio, row_count = self.likelihoods.get_ratio(change)
        if row_count < MIN_ROWS:
            # No data can support a new parent, so only a pure removal improves the score.
            return float(len(old - new)) if new <= old else -math.inf
        old_penalty, new_penalty = (
            self.penalty.compute_nats(
                len(parents), row_count, self.likelihoods.get_mean_ratio((node, parents))
            )
            for parents in (old, new)
        )
        full_count = self.dataset.observational_row_counts[node] if self._rescale else row_count
        return (ratio + old_penalty - new_penalty) * full_count / row_count
