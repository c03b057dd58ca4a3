"""Select the covariates to adjust for in an estimate of a total effect.

The search misses weak edges, so an absent edge does not show that a column is no confounder. Every
node that the treatment cannot cause is adjusted for. That set has all parents of the treatment.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import networkx as nx

from pfcausal.errors import InputError
from pfcausal.result.content import ResultContent
from pfcausal.result.dowhy_graph import build_query_graph, find_constant_columns
from pfcausal.result.graphs import WindowNode, build_cpdag
from pfcausal.result.stored_knowledge import StoredKnowledge, find_representative

_TIERS_OPTION = "discover(..., knowledge=Knowledge(tiers=[...]))"


class Adjustment(NamedTuple):
    """The `covariates` to adjust for, the possible `effects` of the treatment, and `warnings`."""

    covariates: list[WindowNode]
    effects: list[WindowNode]
    warnings: list[str]


def select_adjustment(
    result: ResultContent, treatment: WindowNode, outcome: WindowNode
) -> Adjustment:
    """Return the adjustment set for the total effect of `treatment` on `outcome`.

    Raises:
        InputError: it is not established that `treatment` precedes `outcome`, or whether another
            node is an effect of `treatment`.
    """
    dag = build_query_graph(result, {"treatment": treatment, "outcome": outcome})
    nodes = [node for node in dag if isinstance(node, WindowNode)]
    if outcome not in nodes:
        raise InputError(
            f"{_format_nodes([treatment, outcome])} are indicators of one variable. "
            "Choose another outcome."
        )
    order = _CausalOrder(result, dag.subgraph(nodes).copy())
    is_order_known = _check_direction(order, treatment, outcome)

    earlier: set[Hashable] = {node for node in nodes if order.is_earlier(node, treatment)}
    earlier |= nx.ancestors(order.directed, treatment)
    later = {node for node in nodes if order.is_later(node, treatment)} - earlier
    # The other indicators of a one-hot outcome determine it.
    variable = find_representative(result, outcome.column), outcome.lag
    later |= {n for n in nodes if (find_representative(result, n.column), n.lag) == variable}
    omitted, reachable = (
        _find_reachable_nodes(graph, {treatment, *later}, earlier)
        for graph in (order.directed, order.possible)
    )
    if ambiguous := [node for node in nodes if node in reachable - omitted]:
        raise InputError(
            f"The direction between {str(treatment)!r} and {_format_nodes(ambiguous)} is not "
            f"established. A confounder of the effect on {str(outcome)!r} must be adjusted for, "
            f"and an effect of {str(treatment)!r} must not. Put each in a tier before or after "
            f"{str(treatment)!r}: {_TIERS_OPTION}."
        )

    warnings = []
    if not is_order_known:
        warnings.append(
            f"Only the search puts {str(treatment)!r} before {str(outcome)!r}, and its arrows can "
            f"be reversed. State the order with {_TIERS_OPTION}."
        )
    unverified = omitted - later - {treatment}
    if unverified:
        warnings.append(
            f"Not adjusted for, as possible effects of {str(treatment)!r} in the graph: "
            f"{_format_nodes(node for node in nodes if node in unverified)}. If one precedes "
            f"{str(treatment)!r}, it may be a confounder: put it in an earlier tier."
        )
    pair = {find_representative(result, node.column) for node in (treatment, outcome)}
    bidirected = [{*edge[:2]} for edge in result.get_pag_edges() if edge.kind == "bidirected"]
    if treatment.lag == outcome.lag and pair in bidirected:
        warnings.append(
            f"The PAG has {str(treatment)!r} <-> {str(outcome)!r}: a latent confounder, which no "
            "adjustment removes."
        )
    effects = [node for node in nodes if node in omitted and node != treatment]
    return Adjustment([node for node in nodes if node not in omitted], effects, warnings)


class _CausalOrder:
    """What time, the knowledge and the edges of `dag` say about the order of its nodes.

    Attributes:
        possible: the edges of `dag`, with each leaning or open one in both directions.
        directed: the edges of `dag` whose direction is established.
    """

    def __init__(self, result: ResultContent, dag: "nx.DiGraph[Hashable]") -> None:
        self.knowledge, self._constants = StoredKnowledge(result), find_constant_columns(result)
        self.possible = build_cpdag(dag)
        self.directed = dag.copy()
        self.directed.remove_edges_from(edge for edge in dag.edges if dag.edges[edge]["arbitrary"])

    def is_earlier(self, a: WindowNode, b: WindowNode) -> bool:
        """Return whether time or the knowledge rules out that `b` is an ancestor of `a`."""
        if a.lag != b.lag and self._constants.isdisjoint([a.column, b.column]):
            return a.lag > b.lag
        return self.knowledge.describe_forbidden_path(b.column, a.column) is not None

    def is_later(self, a: WindowNode, b: WindowNode) -> bool:
        """Return whether time or the tiers put `a` after `b`, so that it may be a missed effect."""
        if a.column not in self._constants and a.lag != b.lag:
            # A constant has lag 0, but precedes the values of every time step.
            return a.lag < b.lag or b.column in self._constants
        return self.knowledge.is_in_earlier_tier(b.column, a.column)


def _check_direction(order: _CausalOrder, treatment: WindowNode, outcome: WindowNode) -> bool:
    """Raise `InputError` unless `treatment` comes first. Return whether that is known a priori."""
    cause, effect, knowledge = repr(str(treatment)), repr(str(outcome)), order.knowledge
    if reason := knowledge.describe_forbidden_path(treatment.column, outcome.column):
        raise InputError(
            f"The knowledge rules out an effect of {cause} on {effect}: {reason}. "
            "Exchange treatment and outcome, or correct the knowledge and its tiers."
        )
    if order.is_earlier(treatment, outcome):
        return True
    if outcome.lag and order.is_earlier(outcome, treatment):
        raise InputError(f"The outcome {effect} precedes the treatment {cause}. Exchange them.")
    remedy = f"If {cause} comes first, put it in an earlier tier than {effect}: {_TIERS_OPTION}."
    if nx.has_path(order.directed, outcome, treatment):
        path = " -> ".join(
            repr(str(n)) for n in nx.shortest_path(order.directed, outcome, treatment)
        )
        raise InputError(f"In the graph, the outcome causes the treatment: {path}. {remedy}")
    if knowledge.has_pair("required", treatment.column, outcome.column):
        return True
    is_reversible = nx.has_path(order.possible, outcome, treatment)
    if not is_reversible and knowledge.has_pair("forbidden", outcome.column, treatment.column):
        return True
    if nx.has_path(order.directed, treatment, outcome):
        return False
    raise InputError(
        f"The direction between {cause} and {effect} is not established: neither the "
        f"knowledge nor a path of established edges puts one first. {remedy}"
    )


def _find_reachable_nodes(
    graph: "nx.DiGraph[Hashable]", sources: set[Hashable], blocked: set[Hashable]
) -> set[Hashable]:
    """Return `sources` and their descendants in `graph` along paths that avoid `blocked`."""
    view = nx.restricted_view(graph, blocked - sources, [])
    return sources.union(*(nx.descendants(view, node) for node in sources))


def _format_nodes(nodes: Iterable[Hashable]) -> str:
    return ", ".join(repr(str(node)) for node in nodes)
