"""Local search over causal orders (Teyssier and Koller, 2005), with insertion moves.

A held-out score differs between the DAGs of one Markov equivalence class, because the causal
direction is usually the easier one to model. GES discards that information; this search uses it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from pfcausal.graph.constraints import Constraints
from pfcausal.graph.pdag import (
    MIN_SCORE_DELTA,
    PDAG,
    Nodes,
    ParentSetChange,
    ScoreDeltaFunction,
    find_parent_changes,
)
from pfcausal.search.parent_selection import select_parents
from pfcausal.search.scheduler import SearchCoroutine, gather_searches

# About what one parent costs, as a fraction of `max_score_drop`.
_PENALTY_FRACTION = 0.25


@dataclass(frozen=True)
class Ordering:
    """An order of the nodes, with each node's parents among its predecessors."""

    order: tuple[int, ...]
    parents: tuple[Nodes, ...]

    @property
    def dag(self) -> PDAG:
        """The graph of `parents`."""
        return PDAG.from_parents(self.parents)


@dataclass(frozen=True)
class OrderSearchOptions:
    """The options of `search_orders`.

    Attributes:
        max_score_drop: a node is moved no further once the score has dropped by this many nats.
        bounds_reversals: whether two scores may rule out a reversal before it is completed.
        on_graph: called with the current DAG after each move.
        estimate_deltas: a cheap score that ranks the parents to remove or add during a move.
        preview_deltas: the score on fewer rows. A reversal that it rules out is not scored.
    """

    max_score_drop: float = 50.0
    bounds_reversals: bool = False
    on_graph: Callable[[PDAG], None] = lambda dag: None
    estimate_deltas: ScoreDeltaFunction | None = None
    preview_deltas: ScoreDeltaFunction | None = None


class _Move(NamedTuple):
    """The insertion of `node` at `position` of the order, and what it adds to the score."""

    delta: float
    node: int
    position: int
    changes: list[ParentSetChange]

    def apply_to(self, ordering: Ordering) -> Ordering:
        order, parents = list(ordering.order), list(ordering.parents)
        order.remove(self.node)
        order.insert(self.position, self.node)
        for node, _, new in self.changes:
            parents[node] = new
        return Ordering(tuple(order), tuple(parents))


def select_parents_for_order(
    constraints: Constraints, order: Sequence[int], initial_dag: PDAG
) -> SearchCoroutine[Ordering]:
    """Select each node's parents among its predecessors, starting from those in `initial_dag`."""
    ranks = {node: rank for rank, node in enumerate(order)}
    selections = []
    for node, parents in enumerate(initial_dag.parents):
        proposed = (
            parents | constraints.candidate_parents[node] | constraints.required_parents[node]
        )
        predecessors = frozenset(other for other in proposed if ranks[other] < ranks[node])
        selections.append(select_parents(constraints, node, predecessors, parents))
    return Ordering(tuple(order), tuple((yield from gather_searches(selections))))


def select_best_ordering(orderings: Iterable[Ordering]) -> SearchCoroutine[Ordering]:
    """Return the ordering with the highest score; in a tie, the first."""
    best, *others = orderings
    for other in others:
        best = other if (yield from _compute_delta(best, other)) > MIN_SCORE_DELTA else best
    return best


def search_orders(
    constraints: Constraints, start: Ordering, options: OrderSearchOptions
) -> SearchCoroutine[Ordering]:
    """Move one node at a time to its best position, until no move improves the score.

    The order of `start` must satisfy `constraints`. No move returns to an earlier graph, so the
    search terminates even if the score differences do not come from one score.
    """
    current = yield from select_parents_for_order(constraints, start.order, start.dag)
    visited = {current.parents}

    def find_best_move(node: int) -> SearchCoroutine[tuple[float, Ordering]]:
        earlier, later = yield from gather_searches(
            _scan_insertion_positions(constraints, current, node, step, options) for step in (-1, 1)
        )
        for move in sorted([*earlier, *later], key=itemgetter(0), reverse=True):
            if (
                move.delta > MIN_SCORE_DELTA
                and (result := move.apply_to(current)).parents not in visited
            ):
                return move.delta, result
        return 0, current

    while True:
        options.on_graph(current.dag)
        # All nodes are scanned from one ordering, so that their scores form large batches.
        best_moves = yield from gather_searches(map(find_best_move, current.order))
        improving = [
            (delta, node)
            for node, (delta, _) in zip(current.order, best_moves, strict=True)
            if delta > MIN_SCORE_DELTA
        ]
        for _, node in sorted(improving, key=itemgetter(0), reverse=True):
            _, current = yield from find_best_move(node)
            visited.add(current.parents)
            options.on_graph(current.dag)
        if not improving:
            selected = yield from select_parents_for_order(constraints, current.order, current.dag)
            if selected.parents in visited:
                return current
            current = selected
            visited.add(current.parents)


def _compute_delta(old: Ordering, new: Ordering) -> SearchCoroutine[float]:
    return sum((yield find_parent_changes(old.parents, new.parents)))


def _scan_insertion_positions(
    constraints: Constraints, start: Ordering, node: int, step: int, options: OrderSearchOptions
) -> SearchCoroutine[list[_Move]]:
    """Swap `node` with successive nodes in direction `step`, and return each change of graph."""
    order, moves, delta = start.order, [], 0.0
    parents, changed = list(start.parents), set[int]()
    ordered_pairs, candidates = constraints.ordered_pairs, constraints.candidate_parents
    for position in range(order.index(node) + step, len(order) if step > 0 else -1, step):
        second, first = (node, order[position])[::step]
        if (second, first) in ordered_pairs:
            break
        if second in parents[first]:
            # After a reversal, each end needs no parents but the other's (Chickering, 1995).
            shared = (parents[first] | parents[second]) - {second}
            supersets = [
                (first, parents[first], shared),
                (second, parents[second], shared | {first}),
            ]
            if options.bounds_reversals and (
                yield from _is_ruled_out(constraints, supersets, delta, options)
            ):
                break
            parents[first], parents[second] = yield from gather_searches(
                select_parents(constraints, end, new, old | {first}, options.estimate_deltas)
                for end, old, new in supersets
            )
        elif first in candidates[second]:
            extended = parents[second] | {first}
            (gain,) = yield [(second, parents[second], extended)]
            if gain <= MIN_SCORE_DELTA:
                continue
            parents[second] = yield from select_parents(
                constraints, second, extended, extended, options.estimate_deltas
            )
        else:
            continue
        changed |= {first, second}
        changes = [
            (j, start.parents[j], parents[j]) for j in changed if parents[j] != start.parents[j]
        ]
        delta = sum((yield changes))
        moves.append(_Move(delta, node, position, changes))
        if delta < -options.max_score_drop:
            break
    return moves


def _is_ruled_out(
    constraints: Constraints,
    supersets: list[ParentSetChange],
    delta: float,
    options: OrderSearchOptions,
) -> SearchCoroutine[bool]:
    """Return whether no subsets of the new parents could limit the drop of a move at `delta`.

    Two scores then replace a stepwise selection at both ends of a reversed edge.
    """
    if options.max_score_drop == math.inf:
        return False
    changes = [(node, old, new & constraints.allowed_parents[node]) for node, old, new in supersets]
    added_count = sum(len(new) - len(old) for _, old, new in changes)
    min_delta = -options.max_score_drop * (1 + _PENALTY_FRACTION * added_count)
    if options.preview_deltas and sum(options.preview_deltas(changes)) < min_delta:
        return True
    return delta + sum((yield changes)) < min_delta
