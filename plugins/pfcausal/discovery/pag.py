"""The step that learns a partial ancestral graph (PAG) from the DAG. See docs/pag.md."""

from dataclasses import replace
from itertools import combinations

from pfcausal.discovery.config import Search
from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.discovery.orientation import find_edges_identified_by_interventions
from pfcausal.discovery.pag_interventions import find_intervention_effects
from pfcausal.discovery.pag_skeleton import find_induced_edges, find_masked_edges, is_deterministic
from pfcausal.discovery.pag_tests import SeparationTests
from pfcausal.graph.pag import PAG
from pfcausal.graph.pag_rules import Premise, apply_orientation_rules
from pfcausal.graph.pdag import DirectedEdge, Nodes, reverse_edges
from pfcausal.independence.node_tests import NodeQuery

MAX_TEST_ROWS = 8000
# Once this many tests for each edge of the DAG have run, the remaining marks stay circles.
_MAX_TESTS_PER_EDGE = 5
# The thresholds are z-scores. A set separates a pair that the search left nonadjacent (p > 0.01).
_MAX_SEPARATED_Z = 2.58
# A non-collider lowers the z-score of its two neighbors by this much, plus 1 for each parent that
# it shares with the later one: two children of a latent variable share its parents in the DAG.
_MIN_Z_DECREASE = 3.0


def learn_pag(fit: StructureFit, context: SearchContext) -> StructureFit:
    """Add the PAG: the DAG's skeleton, corrected for latent confounders, with FCI's marks."""
    if context.config.search is Search.NONE:
        # Along an order that was never searched, many adjacencies are spurious.
        return fit
    context.progress.start_phase("PAG")
    edges, constraints = fit.dag.get_directed_edges(), context.constraints
    node_tests = context.get_node_tests(min(context.dataset.row_count, MAX_TEST_ROWS))
    reported_count = sum(source not in context.dataset.context_nodes for source, _ in edges)
    tests = SeparationTests(node_tests, _MAX_TESTS_PER_EDGE * reported_count)
    removed = find_induced_edges(fit, context, tests)
    kept = [edge for edge in edges if frozenset(edge) not in removed]
    added = find_masked_edges(fit, context, tests, kept)
    added += [
        (a, b)
        for pair in fit.confounded_pairs
        for a, b in [sorted(pair, key=fit.order.index)]
        if (a, b) not in added and not fit.dag.is_adjacent(a, b)
    ]
    pag = PAG(len(fit.dag), kept + added, reverse_edges(constraints.precedence))

    # A linked pair with one possible direction is listed as required, but may be confounded.
    for edge in sorted(constraints.required - constraints.linked):
        pag.direct_edge(*edge)
    oriented = constraints.find_fixed_edges(fit.dag.replace_edges(added))
    oriented |= find_edges_identified_by_interventions(fit)
    for edge in sorted(oriented.intersection(pag.pairs)):
        pag.add_arrowhead(*edge)
    for edge in find_intervention_effects(context, node_tests.dataset, pag.pairs):
        pag.direct_edge(*edge)

    premises = _PremiseTests(fit, context, tests, removed, added)
    _orient_colliders(pag, premises)
    apply_orientation_rules(pag, premises.is_confirmed)
    return replace(fit, pag=pag)


class _PremiseTests:
    """Tests premises on one separating set for each pair: by default, the later end's parents."""

    def __init__(
        self,
        fit: StructureFit,
        context: SearchContext,
        tests: SeparationTests,
        removed: dict[Nodes, NodeQuery],
        added: list[DirectedEdge],
    ) -> None:
        self._dag, self._context, self._tests, self._removed = fit.dag, context, tests, removed
        self._added = frozenset(added)
        self._ranks = {node: rank for rank, node in enumerate(fit.order)}

    def select_confirmed(self, premises: list[Premise]) -> list[Premise]:
        """Return the confirmed ones of `premises`, whose separating sets are tested in batches."""
        self._tests.run_queries([self._get_query(p.ends) for p in premises if self._is_implied(p)])
        return list(filter(self.is_confirmed, premises))

    def is_confirmed(self, premise: Premise) -> bool:
        """Return whether the set separates the ends, and needs the node if it is a non-collider."""
        query = self._get_query(premise.ends)
        if not (self._is_implied(premise) and self._tests.is_separated(query, _MAX_SEPARATED_Z)):
            return False
        shared_parents = self._dag.parents[premise.node] & self._dag.parents[query[1]]
        return premise.is_collider or self._tests.requires_node(
            query, premise.node, _MIN_Z_DECREASE + len(shared_parents)
        )

    def _is_implied(self, premise: Premise) -> bool:
        """Return whether the separating set implies `premise`, given faithfulness."""
        a, c, given = self._get_query(premise.ends)
        node = premise.node
        if all(end in self._context.dataset.context_nodes for end in (a, c)):
            return False
        # The DAG's separating sets ignore an added edge, so they show no collider at its source.
        if premise.is_collider and not self._added.isdisjoint([(node, a), (node, c)]):
            return False
        return premise.is_collider == (node not in given) and not any(
            is_deterministic(self._context, node, end) for end in (a, c)
        )

    def _get_query(self, ends: Nodes) -> NodeQuery:
        earlier, later = sorted(ends, key=self._ranks.__getitem__)
        return self._removed.get(ends, (earlier, later, self._dag.parents[later]))


def _orient_colliders(pag: PAG, premises: _PremiseTests) -> None:
    """R0: put two arrowheads at each confirmed unshielded collider."""
    colliders = [
        Premise.from_triple(a, node, c, is_collider=True)
        for node, neighbors in enumerate(pag.neighbors)
        for a, c in combinations(sorted(neighbors), 2)
        if pag.is_unshielded(a, c) and not (pag.is_directed(node, a) or pag.is_directed(node, c))
    ]
    for ends, node, _ in premises.select_confirmed(colliders):
        for end in ends:
            pag.add_arrowhead(end, node)
