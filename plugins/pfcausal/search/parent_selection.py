"""Stepwise selection of one node's parents."""

from pfcausal.graph.constraints import Constraints
from pfcausal.graph.pdag import MIN_SCORE_DELTA, Nodes, ScoreDeltaFunction
from pfcausal.search.scheduler import SearchCoroutine

_SCORED_OPTION_COUNT = 2


def select_parents(
    constraints: Constraints,
    node: int,
    candidates: Nodes,
    initial_parents: Nodes,
    estimate_deltas: ScoreDeltaFunction | None = None,
) -> SearchCoroutine[Nodes]:
    """Apply the best removal, or else the best addition from `candidates`, while one improves.

    With `estimate_deltas`, a cheap score, a step scores only the options that it ranks highest.
    """
    allowed = candidates & constraints.allowed_parents[node]
    required = candidates & constraints.required_parents[node]
    parents = initial_parents & allowed | required
    visited = {parents}
    while True:
        capacity = constraints.parent_limit - len(parents)
        subsets = [parents - {other} for other in sorted(parents - required)]
        supersets = [parents | {other} for other in sorted(allowed - parents) if capacity > 0]
        for options in (subsets, supersets):
            changes = [
                (node, parents, new) for new in options if capacity < 0 or new not in visited
            ]
            if not changes:
                continue
            if estimate_deltas and len(changes) > _SCORED_OPTION_COUNT:
                estimates = dict(zip(changes, estimate_deltas(changes), strict=True))
                changes = sorted(changes, key=lambda change: -estimates[change])
                changes = changes[:_SCORED_OPTION_COUNT]
            deltas = list((yield changes))
            if max(deltas) > MIN_SCORE_DELTA or capacity < 0:
                _, _, parents = changes[deltas.index(max(deltas))]
                visited.add(parents)
                break
        else:
            return parents
