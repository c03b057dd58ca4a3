"""Estimates of the rows that the model will read, for the progress bar."""

from pfcausal.discovery.config import Search
from pfcausal.discovery.context import SearchContext


def estimate_search_work(context: SearchContext) -> int:
    """Return the work of the whole search on a typical sparse graph."""
    node_count = context.dataset.variable_count
    families_per_sweep = 3 * node_count * min(node_count, 20)
    if context.config.search in (Search.GES, Search.GES_FIRST):
        return round(1.2 * families_per_sweep * context.cross_validated_score.work_per_family)
    first, *later = (score.work_per_family for score in context.search_scores)
    return families_per_sweep * (first + sum(later) // 2) + estimate_pruning_work(context)


def estimate_pruning_work(context: SearchContext) -> int:
    """Return the work of selecting the parents along an order."""
    return 4 * context.dataset.variable_count * context.cross_validated_score.work_per_family
