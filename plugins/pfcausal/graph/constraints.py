"""Constraints on the DAGs that a search may return."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import networkx as nx

from pfcausal.errors import InputError
from pfcausal.graph.pdag import PDAG, Edges, Nodes, reverse_edges


@dataclass(frozen=True)
class Constraints:
    """Constraints on the DAGs over nodes 0..`node_count`-1.

    Attributes:
        required: directed edges that must be present.
        forbidden: directed edges that must be absent.
        linked: pairs that must be adjacent, in either direction.
        precedence: pairs (a, b) for which no directed path may lead from b to a.
        max_parents: the maximum in-degree, or None for no limit.
        candidate_edges: if set, the only edges that a search proposes. A graph may have others.
        alternatives: sets of edges, of each of which one must be present. A search ignores them.
    """

    node_count: int
    required: Edges = frozenset()
    forbidden: Edges = frozenset()
    linked: Edges = frozenset()
    precedence: Edges = frozenset()
    max_parents: int | None = None
    candidate_edges: Edges | None = None
    alternatives: tuple[Edges, ...] = ()

    def normalize(self, names: Sequence[Hashable]) -> "Constraints":
        """Return a copy in which a linked pair with one possible direction is a required edge.

        Raises:
            InputError: on a contradiction, which the message describes with the node `names`.
        """
        symmetric_links = self.linked | reverse_edges(self.linked)
        required = self.required | reverse_edges(symmetric_links & self.excluded_edges)
        for a, b in sorted(required & self.excluded_edges):
            conflict = "is also forbidden" if (a, b) in self.forbidden else "runs against the tiers"
            raise InputError(
                f"The edge {names[a]!r} -> {names[b]!r} is required, but {conflict}. "
                "Remove one of the two."
            )
        graph = nx.DiGraph(sorted(required | self.precedence))
        if not nx.is_directed_acyclic_graph(graph):
            cycle = [a for a, _ in nx.find_cycle(graph)]
            path = " -> ".join(repr(names[node]) for node in [*cycle, cycle[0]])
            subject = "required edges and the tiers" if self.precedence else "required edges"
            raise InputError(f"The {subject} form a cycle: {path}. Remove one of its edges.")
        linked = symmetric_links - reverse_edges(required) - self.required
        result = replace(self, required=required, linked=linked)
        for name, parents in zip(names, result.required_parents, strict=True):
            if len(parents) > self.parent_limit:
                raise InputError(
                    f"Column {name!r} has {len(parents)} required edges, but max_parents is "
                    f"{self.max_parents}. Raise it, or require fewer edges."
                )
        return result

    def forbid_incident_edges(self, nodes: Iterable[int]) -> "Constraints":
        """Return a copy that forbids every edge at `nodes`, except required and linked ones."""
        outgoing = frozenset(product(nodes, range(self.node_count)))
        incident = (outgoing | reverse_edges(outgoing)) - self.required - self.linked
        return replace(self, forbidden=self.forbidden | incident)

    def replace_candidates(self, edges: Edges) -> "Constraints":
        """Return a copy with these `candidate_edges`. It shares the large `allowed_parents`."""
        result = replace(self, candidate_edges=edges)
        vars(result)["allowed_parents"] = self.allowed_parents
        return result

    def select_nodes(self, nodes: Sequence[int]) -> "Constraints":
        """Return the constraints among `nodes`, on their indices in that sequence."""
        indices = {node: index for index, node in enumerate(nodes)}
        required, forbidden, linked, precedence = (
            frozenset((indices[a], indices[b]) for a, b in edges if a in indices and b in indices)
            for edges in (self.required, self.forbidden, self.linked, self.precedence)
        )
        return Constraints(len(nodes), required, forbidden, linked, precedence, self.max_parents)

    @property
    def parent_limit(self) -> int:
        """`max_parents`, or else a limit that no node can reach."""
        return self.node_count if self.max_parents is None else self.max_parents

    @cached_property
    def allowed_parents(self) -> list[Nodes]:
        """The parents that each node may have."""
        nodes, excluded = frozenset(range(self.node_count)), self.excluded_edges
        return [nodes - {node} - each for node, each in enumerate(self._group_sources(excluded))]

    @cached_property
    def candidate_parents(self) -> list[Nodes]:
        """The parents that a search proposes for each node."""
        if self.candidate_edges is None:
            return self.allowed_parents
        candidates = self._group_sources(self.candidate_edges)
        return [a & b for a, b in zip(self.allowed_parents, candidates, strict=True)]

    @cached_property
    def required_parents(self) -> list[Nodes]:
        """For each node, the nodes that must be its parents if they precede it."""
        return self._group_sources(self.required | self.linked)

    @cached_property
    def ordered_pairs(self) -> Edges:
        """The pairs (a, b) in which a must precede b."""
        return self.required | self.precedence

    def find_fixed_edges(self, dag: PDAG) -> Edges:
        """Return the edges of `dag` that may not be reversed."""
        excluded, edges = self.excluded_edges, dag.get_directed_edges()
        return frozenset(edge for edge in edges if edge in self.required or edge[::-1] in excluded)

    def is_satisfied_by(self, dag: PDAG) -> bool:
        """Return whether `dag` meets every constraint."""
        edges = frozenset(dag.get_directed_edges())
        return (
            self.required <= edges
            and not edges & self.excluded_edges
            and all(dag.is_adjacent(a, b) for a, b in self.linked)
            and max(map(len, dag.parents)) <= self.parent_limit
            and (
                not self.precedence
                or nx.is_directed_acyclic_graph(nx.DiGraph(list(edges | self.precedence)))
            )
        )

    def project_order(self, order: Sequence[int], dag: PDAG | None = None) -> tuple[int, ...]:
        """Return the order nearest to `order` that respects `ordered_pairs` and `dag`'s edges."""
        graph = nx.DiGraph([*self.ordered_pairs, *(dag.get_directed_edges() if dag else [])])
        graph.add_nodes_from(order)
        rank = {node: index for index, node in enumerate(order)}
        return tuple(nx.lexicographical_topological_sort(graph, rank.__getitem__))

    def build_minimal_dag(self, order: Sequence[int]) -> PDAG:
        """Return the DAG along `order` that has only the required and linked edges."""
        ranks = {node: rank for rank, node in enumerate(order)}
        return PDAG.from_parents(
            (parent for parent in parents if ranks[parent] < ranks[node])
            for node, parents in enumerate(self.required_parents)
        )

    @cached_property
    def excluded_edges(self) -> Edges:
        """The edges that are forbidden, or that run against `precedence`."""
        return self.forbidden | reverse_edges(self.precedence)

    def _group_sources(self, edges: Edges) -> list[Nodes]:
        sources: list[set[int]] = [set() for _ in range(self.node_count)]
        for source, target in edges:
            sources[target].add(source)
        return list(map(frozenset, sources))
