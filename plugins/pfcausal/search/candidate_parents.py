"""Restrict a search to each node's likely neighbors (sparse candidates; Friedman et al., 1999)."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pfcausal.graph.constraints import Constraints
from pfcausal.graph.pdag import (
    PDAG,
    DirectedEdge,
    FamilyKey,
    Nodes,
    ScoreDeltaFunction,
    reverse_edges,
)
from pfcausal.search.order_search import Ordering, OrderSearchOptions, search_orders
from pfcausal.search.scheduler import SearchCoroutine

# Returns (families, nodes) from matrix products: higher for a likelier further parent.
ParentRater = Callable[[Sequence[FamilyKey]], np.ndarray]

_SHORTLIST_SIZE = 16
_NEW_CANDIDATES_PER_NODE = 8


def shortlist_edges(
    dag: PDAG, sources: Sequence[Nodes], rate_parents: ParentRater
) -> list[DirectedEdge]:
    """Return the edges into each node from those of its `sources` that rate highest."""
    shortlists = [sorted(each) for each in sources]
    if crowded := [node for node, each in enumerate(sources) if len(each) > _SHORTLIST_SIZE]:
        ratings = rate_parents([(node, dag.parents[node]) for node in crowded])
        for node, rating in zip(crowded, ratings, strict=True):
            best = np.argsort(-rating[shortlists[node]], kind="stable")[:_SHORTLIST_SIZE]
            shortlists[node] = [shortlists[node][index] for index in np.sort(best)]
    return [(source, target) for target, each in enumerate(shortlists) for source in each]


@dataclass(frozen=True)
class CandidateSelector:
    """Selects candidate edges in two stages.

    Attributes:
        rate_parents: reduces a node's many possible parents to a shortlist.
        rate_changes: returns a positive number for each addition that may improve the score.
    """

    rate_parents: ParentRater
    rate_changes: ScoreDeltaFunction

    def expand_candidates(self, constraints: Constraints, dag: PDAG) -> Constraints:
        """Add to `candidate_edges`, in both directions, the edges that would improve `dag` most."""
        candidates = constraints.candidate_edges or frozenset()
        sources = [a - b for a, b in zip(constraints.allowed_parents, dag.parents, strict=True)]
        shortlist = shortlist_edges(dag, sources, self.rate_parents)
        edges = [edge for edge in shortlist if edge not in candidates]
        ratings = self.rate_changes([dag.get_edge_addition(*edge) for edge in edges])
        improving = defaultdict(list)
        for rating, (source, target) in zip(ratings, edges, strict=True):
            if rating > 0:
                improving[target].append((-rating, source))
        best = {
            (source, target)
            for target, each in improving.items()
            for _, source in sorted(each)[:_NEW_CANDIDATES_PER_NODE]
        }
        return constraints.replace_candidates(candidates | best | reverse_edges(best))

    def search_orders(
        self, constraints: Constraints, start: Ordering, options: OrderSearchOptions
    ) -> SearchCoroutine[Ordering]:
        """Alternate `expand_candidates` and `search_orders` until no other edge improves."""
        constraints = self.expand_candidates(constraints, start.dag)
        while True:
            start = yield from search_orders(constraints, start, options)
            expanded = self.expand_candidates(constraints, start.dag)
            if expanded.candidate_edges == constraints.candidate_edges:
                return start
            constraints = expanded
