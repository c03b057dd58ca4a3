"""The graph of features that the edge network reads.

Each edge of the DAG gives two arcs, itself and its reverse, described in the same terms.
"""

import math
from itertools import islice

import numpy as np
import torch

from pfcausal.discovery.context import SearchContext, StructureFit
from pfcausal.discovery.probabilities.fits import ResidualFeatures, describe_values, encode_nats
from pfcausal.graph.marks import Mark
from pfcausal.graph.pdag import NO_NODES, DirectedEdge, Nodes, ParentSetChange
from pfcausal.networks.cell_encoding import encode_cells
from pfcausal.networks.edge_network import EdgeGraph
from pfcausal.networks.pair_statistics import compute_pair_statistics
from pfcausal.networks.runtime import isolate_torch_state

_MAX_PARTNER_COUNT = 4
_PAIRS_PER_BATCH = 64
_FIT_FEATURE_COUNT = 15
# The swap delta of an edge that has no plausible swap.
_NO_SWAP_NATS = -30


def build_edge_graph(
    fit: StructureFit, context: SearchContext, edges: list[DirectedEdge]
) -> EdgeGraph:
    """Return the features of `edges`, which belong to `fit.dag` and join active nodes."""
    builder = _FeatureBuilder(fit, context, edges)
    nodes = sorted({node for edge in edges for node in edge})
    indices = {node: index for index, node in enumerate(nodes)}
    pair_features, marginals = _compute_pair_features(context, edges)
    correlations = builder.residuals.compute_correlations([builder.get_family(j) for j in nodes])
    node_features = [
        [*builder.describe_node(node), *marginals[node], *np.asinh(correlations[:, k].max(1) / 3)]
        for k, node in enumerate(nodes)
    ]
    arc_features = [
        [
            [*builder.describe_arc(a, b), *np.asinh(correlations[:, indices[a], indices[b]] / 3)]
            for a, b in (edge, edge[::-1])
        ]
        for edge in edges
    ]
    known = context.constraints.find_fixed_edges(fit.dag)
    return EdgeGraph(
        nodes=np.array(node_features, np.float32),
        arcs=np.concatenate([arc_features, pair_features], -1, dtype=np.float32),
        ends=np.array([[indices[a], indices[b]] for a, b in edges]),
        is_irreversible=np.array([edge in known for edge in edges]),
    )


class _FeatureBuilder:
    """Reads the scores that the search has cached, and adds those of each reversed edge."""

    def __init__(
        self, fit: StructureFit, context: SearchContext, edges: list[DirectedEdge]
    ) -> None:
        self._fit, self._context, dataset = fit, context, context.dataset
        self._parents = [parents & dataset.active_nodes for parents in fit.dag.parents]
        self._neighbors = [
            a | b for a, b in zip(self._parents, fit.dag.find_children(), strict=True)
        ]
        self._ranks = {node: rank for rank, node in enumerate(fit.order)}
        self._likelihoods = context.likelihoods.get_leave_one_out(
            context.search_scores[0].dataset.row_count
        )
        self._row_count = self._likelihoods.dataset.row_count
        self.residuals = ResidualFeatures(self._likelihoods)
        arcs = [arc for edge in edges for arc in (edge, edge[::-1])]
        changes = [change for arc in arcs for change in self._list_changes(*arc)]
        changes += [
            (j, NO_NODES, self._parents[j]) for edge in edges for j in edge if self._is_scored(j)
        ]
        self._likelihoods.evaluate_changes(changes)

    def get_family(self, node: int) -> tuple[int, Nodes]:
        """Return the family of `node` in the DAG."""
        return node, self._parents[node]

    def describe_node(self, node: int) -> list[float]:
        """Return the features of a column, of its family, and of the table's size and design."""
        context, parents, neighbors = self._context, self._parents[node], self._neighbors[node]
        dataset, family = context.dataset, (node, NO_NODES, parents)
        gain = self._likelihoods.get_ratio(family)[0] if self._is_scored(node) else 0
        additive, blanket = context.additive_bic.compute_ratios(
            [family, (node, NO_NODES, neighbors & dataset.active_nodes)]
        )
        link_count = sum(len(neighbors & self._neighbors[other]) for other in neighbors)
        return [
            *describe_values(self._likelihoods.dataset.columns[node]),
            *self.residuals.describe_noise((node, parents)),
            *map(self._encode_rate, (gain, additive, blanket, gain - additive)),
            encode_nats(gain - additive),
            math.log1p(len(parents)),
            math.log1p(len(neighbors)),
            link_count / max(1, len(neighbors) * (len(neighbors) - 1)),
            math.log1p(sum(node in pair for pair in self._fit.confounded_pairs)),
            not self._is_scored(node),
            bool(dataset.get_regimes(node).any()),
            math.log(min(dataset.row_count, 5000) / 500),
            math.log(min(dataset.variable_count, 30) / 8),
            bool(dataset.lagged_nodes),
            bool(dataset.adjustment.group_bases),
            dataset.interventions is not None,
            context.has_averaged_rows,
            context.order_scores is None,
        ]

    def describe_arc(self, a: int, b: int) -> list[float]:
        """Return the evidence for a → b, of which the DAG has either that or b → a."""
        fit, context, changes = self._fit, self._context, self._list_changes(a, b)
        edge = (a, b) if a in self._parents[b] else (b, a)
        reversal = changes if edge != (a, b) else []
        lead = sum(self._likelihoods.compute_ratios(reversal))
        mark = fit.pag.marks.get((a, b)) if fit.pag else None
        variables = [context.dataset.lagged_nodes.get(node, (node,))[0] for node in (a, b)]
        scores = context.order_scores
        return [
            *(self._describe_fit(changes[0], a) if changes else [0.0] * _FIT_FEATURE_COUNT),
            edge == (a, b),
            (a, b) in fit.orientations,
            fit.orientations.get((a, b)) == "known",
            variables[0] == variables[1],
            encode_nats(fit.evidence[edge]),
            encode_nats(lead),
            self._encode_rate(lead),
            encode_nats(sum(context.additive_bic.compute_ratios(reversal))),
            encode_nats(fit.intervention_margins.get((a, b), 0)),
            encode_nats(fit.swap_deltas.get((a, b), _NO_SWAP_NATS) - _NO_SWAP_NATS),
            *(mark is each for each in Mark),
            0 if scores is None else math.asinh(scores[variables[1]] - scores[variables[0]]),
            math.log1p(len(self._neighbors[a] & self._neighbors[b])),
            math.log1p(len(self._parents[a] & self._parents[b])),
            *self._describe_colliders(a, b),
        ]

    def _describe_fit(self, change: ParentSetChange, parent: int) -> list[float]:
        """Return what `change` gains in three models, and the residuals of its new family."""
        context, key = self._context, (change[0], change[2])
        gain = self._likelihoods.get_ratio(change)[0]
        (additive,) = context.additive_bic.compute_ratios([change])
        (linear,) = context.linear_bic.compute_ratios([change])
        linear *= self._row_count / context.dataset.row_count
        return [
            *map(self._encode_rate, (gain, additive, linear)),
            encode_nats(gain),
            encode_nats(additive - linear),
            *self.residuals.describe_noise(key),
            *self.residuals.describe_dependence(key, parent),
        ]

    def _list_changes(self, a: int, b: int) -> list[ParentSetChange]:
        """Return the addition of `a` to b's family; for a reversed edge, also the change of a's.

        After a reversal, both ends have the parents of either, as in the order search.
        """
        if a in self._parents[b]:
            return [(b, self._parents[b] - {a}, self._parents[b])]
        if not self._is_scored(b):
            return []
        shared = (self._parents[a] | self._parents[b]) - {b}
        return [(b, self._parents[b], shared | {a}), (a, self._parents[a], shared)]

    def _describe_colliders(self, a: int, b: int) -> list[float]:
        """Return how conditioning on `b` changes the dependence of `a` and b's other neighbors."""
        active = self._context.dataset.active_nodes
        partners = sorted((self._neighbors[b] - self._neighbors[a] - {a}) & active)
        changes = []
        for partner in islice(partners, _MAX_PARTNER_COUNT):
            earlier, later = sorted((a, partner), key=self._ranks.__getitem__)
            given = self._parents[later] - {b}
            changes += [(later, each, each | {earlier}) for each in (given, given | {b})]
        ratios = np.reshape(self._context.additive_bic.compute_ratios(changes), (-1, 2))
        increases = [encode_nats(3 * each) for each in ratios[:, 1] - ratios[:, 0]] or [0.0]
        return [
            math.log1p(len(partners)),
            math.log1p(len(self._parents[b].intersection(partners))),
            max(increases),
            min(increases),
            encode_nats(ratios.min(1).max(initial=0)),
        ]

    def _is_scored(self, node: int) -> bool:
        return node < self._context.dataset.variable_count

    def _encode_rate(self, nats: float) -> float:
        return encode_nats(100 * nats / self._row_count)


@isolate_torch_state()
def _compute_pair_features(
    context: SearchContext, edges: list[DirectedEdge]
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    """Return the pair ranker's statistics: (edges, 2 arcs, features), and those of each end."""
    values, missing_mask = encode_cells(context.search_scores[0].dataset.columns)
    values, observed, outputs = values.masked_fill(missing_mask, 0), (~missing_mask).float(), []
    for ends in torch.tensor(edges).split(_PAIRS_PER_BATCH):
        outputs.append(
            compute_pair_statistics(
                values[..., ends].permute(2, 0, 1, 3), observed[:, ends].transpose(0, 1)
            )
        )
    pairs, columns = (torch.cat(parts).numpy() for parts in zip(*outputs, strict=True))
    marginals = {
        edge[k]: each[k] for edge, each in zip(edges, columns, strict=True) for k in (0, 1)
    }
    return pairs[:, [0, 1], [1, 0]], marginals
