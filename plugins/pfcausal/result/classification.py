"""Classify each edge's direction as established, leaning or open. Every display uses this."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import networkx as nx

from pfcausal.errors import InputError
from pfcausal.result.edge import Edge, reverse_statistics

DEFAULT_MIN_PROBABILITY = 0.9
LEANING_PROBABILITY = 0.5
STATUSES = ("established", "leaning", "open")


@dataclass(frozen=True, kw_only=True)
class ClassifiedEdge(Edge):
    """An edge as it is displayed. It is `directed` only if it is established or lagged.

    Attributes:
        status: one of `STATUSES`.
        record: the edge of the result, whose `source` and `target` may be in the other order.
    """

    status: str
    record: Edge

    @property
    def directed(self) -> bool:
        """Whether `source` -> `target` is established, or time excludes the reverse."""
        return self.status == "established" or self.lag > 0

    @property
    def kind(self) -> str:
        """The `status`, or "known" or "lagged" if knowledge or time establishes the direction."""
        is_known = self.orientation == "known" and self.status == "established"
        return super().kind if is_known else self.status

    @property
    def probability(self) -> float:
        """The probability of the likelier direction, or NaN."""
        return max(self.get_statistic("p_forward"), self.get_statistic("p_reverse"))

    @property
    def sign(self) -> str:
        """The sign of the effect, which is the same in both directions: "+", "-", or else ""."""
        effect = self.record.get_statistic("effect")
        return "+" if effect > 0 else "-" if effect < 0 else ""

    def orient_from(self, source: Hashable) -> "ClassifiedEdge":
        """Return the edge with its end `source` first, and the statistics of that direction."""
        record = self.record
        if source != record.source:
            statistics = reverse_statistics(record.statistics)
            record = Edge(record.target, record.source, "undecided", statistics)
        return replace(self, **vars(record))


def classify_edges(
    edges: Sequence[Edge], min_probability: float = DEFAULT_MIN_PROBABILITY
) -> list[ClassifiedEdge]:
    """Return `edges` with their status. Each that is not open points in its likelier direction.

    A direction is established by knowledge, or by a probability of at least `min_probability`.
    It is leaning from `LEANING_PROBABILITY`, and else open. Contemporaneous established edges are
    acyclic: those that only their probabilities would put on a cycle are leaning.
    """
    classified = [_classify_edge(edge, min_probability) for edge in edges]
    graph = nx.DiGraph((e.source, e.target) for e in classified if e.directed and not e.lag)
    components = enumerate(nx.strongly_connected_components(graph))
    component_indices = {node: index for index, nodes in components for node in nodes}
    return [
        replace(edge, status="leaning")
        if edge.kind == "established"
        and component_indices[edge.source] == component_indices[edge.target]
        else edge
        for edge in classified
    ]


def validate_min_probability(value: object) -> float:
    """Return `value` as a float, or raise `InputError` unless it is above 0.5 and at most 1."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not LEANING_PROBABILITY < number <= 1:
        raise InputError(
            f"min_probability must be above {LEANING_PROBABILITY} and at most 1, not {value!r}."
        )
    return number


def _classify_edge(edge: Edge, min_probability: float) -> ClassifiedEdge:
    classified = ClassifiedEdge(**vars(edge), status="open", record=edge)
    forward, reverse = edge.get_statistic("p_forward"), edge.get_statistic("p_reverse")
    # Time excludes the reverse of a lagged edge, but not a confounder.
    if edge.orientation == "known" and not (edge.lag and forward < min_probability):
        return replace(classified, status="established")
    # Without probabilities, the comparison with NaN is false.
    if classified.probability >= LEANING_PROBABILITY and forward != reverse:
        status = "established" if classified.probability >= min_probability else "leaning"
        source = edge.source if forward > reverse else edge.target
        return replace(classified, status=status).orient_from(source)
    return classified
