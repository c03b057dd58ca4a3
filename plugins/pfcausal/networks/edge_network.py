"""The edge network: message passing over a learned graph, which classifies each of its edges.

The classes are: the source is a cause of the target, the reverse, and neither.
Axes: V nodes, E edges, 2 arcs (the edge and its reverse), T tables.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pfcausal.networks.architecture import EdgeArchitecture
from pfcausal.networks.layers import Perceptron
from pfcausal.networks.runtime import isolate_torch_state

_FEATURE_LIMIT = 6


class EdgeGraph(NamedTuple):
    """The features of one table's graph."""

    nodes: np.ndarray  # (V, node features)
    arcs: np.ndarray  # (E, 2, arc features)
    ends: np.ndarray  # (E, 2) the indices of the source and the target
    is_irreversible: np.ndarray  # (E,) whether knowledge or time excludes the reverse


class EdgePrediction(NamedTuple):
    """The output for one table."""

    probabilities: np.ndarray  # (E, 3) forward, reverse and neither
    realism: float  # the probability that the table is not an idealised simulation


class EdgeBatch(NamedTuple):
    """The fields of several `EdgeGraph`s as one graph, and (E,) the table of each edge."""

    nodes: Tensor
    arcs: Tensor
    ends: Tensor
    is_irreversible: Tensor
    tables: Tensor

    @classmethod
    def from_graphs(cls, graphs: list[EdgeGraph], device: torch.device) -> "EdgeBatch":
        """Join `graphs` on `device`."""
        offsets = np.cumsum([0, *(len(graph.nodes) for graph in graphs)])
        parts = [
            (*graph._replace(ends=graph.ends + offsets[index]), np.full(len(graph.ends), index))
            for index, graph in enumerate(graphs)
        ]
        nodes, arcs, ends, is_irreversible, tables = (
            torch.from_numpy(np.concatenate(each)).to(device) for each in zip(*parts, strict=True)
        )
        nodes, arcs = (x.nan_to_num().clamp(-_FEATURE_LIMIT, _FEATURE_LIMIT) for x in (nodes, arcs))
        return cls(nodes, arcs, ends, is_irreversible, tables)


class EdgeNetwork(nn.Module):
    """An ensemble, whose mean is more cautious than any member on an unfamiliar table."""

    def __init__(self, architecture: EdgeArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.members = nn.ModuleList(
            _Member(architecture) for _ in range(architecture.member_count)
        )

    def forward(self, batch: EdgeBatch) -> tuple[Tensor, Tensor]:
        """Return the logits of the classes (members, E, 3) and of realism (members, T)."""
        classes, realism = zip(*(member(batch) for member in self.members), strict=True)
        return torch.stack(classes), torch.stack(realism)

    @isolate_torch_state()
    def predict_edges(self, graph: EdgeGraph) -> EdgePrediction:
        """Return the mean prediction of the members, before calibration."""
        classes, realism = self(EdgeBatch.from_graphs([graph], next(self.parameters()).device))
        probabilities = classes.double().softmax(-1).mean(0).cpu().numpy()
        return EdgePrediction(probabilities, realism.sigmoid().mean().item())


class _Member(nn.Module):
    def __init__(self, architecture: EdgeArchitecture) -> None:
        super().__init__()
        size, hidden_size = architecture.state_size, architecture.hidden_size
        input_size = 2 * (architecture.node_feature_count + architecture.arc_feature_count)
        self.encoder = Perceptron(input_size, hidden_size, size)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(architecture.layer_count + 1))
        self.updates = nn.ModuleList(
            Perceptron(7 * size, hidden_size, size) for _ in range(architecture.layer_count)
        )
        self.dropout, self.head = nn.Dropout(architecture.dropout), nn.Linear(size, 3)

    def forward(self, batch: EdgeBatch) -> tuple[Tensor, Tensor]:
        tails, heads = batch.ends, batch.ends.flip(1)
        inputs = [batch.arcs, batch.arcs.flip(1), batch.nodes[tails], batch.nodes[heads]]
        states = 5 * self.encoder(self.dropout(torch.cat(inputs, -1)))
        tables = batch.tables[:, None].expand_as(heads)
        for norm, update in zip(self.norms, self.updates, strict=False):
            arcs = norm(states)
            mean, largest = (_pool_arcs(arcs, heads, reduction) for reduction in ("mean", "amax"))
            messages = [mean[tails], mean[heads], largest[tails], largest[heads]]
            messages.append(_pool_arcs(arcs, tables, "mean")[tables])
            states = states + update(self.dropout(torch.cat([arcs, arcs.flip(1), *messages], -1)))
        outputs = self.head(self.norms[-1](states))
        cause, neither, _ = outputs.unbind(-1)
        reverse = cause[:, 1].masked_fill(batch.is_irreversible, -torch.inf)
        return torch.stack([cause[:, 0], reverse, neither.mean(1)], -1), _pool_arcs(
            outputs, tables, "mean"
        )[:, 2]


def _pool_arcs(arcs: Tensor, groups: Tensor, reduction: str) -> Tensor:
    """Reduce `arcs` (E, 2, size) to (groups, size) by their `groups` (E, 2)."""
    flat = arcs.flatten(0, 1)
    pooled = flat.new_zeros(int(groups.max()) + 1, flat.shape[1])
    indices = groups.reshape(-1, 1).expand_as(flat)
    return pooled.scatter_reduce(0, indices, flat, reduction, include_self=False)
