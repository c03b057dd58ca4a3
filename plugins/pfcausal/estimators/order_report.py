"""Format the output of a fitted `TabOrder` as text or JSON."""

import json

from pfcausal.estimators.taborder import TabOrder
from pfcausal.result.result import get_library_versions

FORMAT_VERSION = 2
_SETTINGS = ("prune", "refine", "fdr", "max_rows", "seed")


def format_order(learner: TabOrder) -> str:
    """Return the causal order of `learner`, then the edges of its pruned graph."""
    lines = ["Order, sources first:"]
    lines += [f"  {rank}. {name}" for rank, name in enumerate(_get_ordered_names(learner), 1)]
    if learner.result_ is not None:
        edges = learner.result_.get_edges(lag=0)
        lines.append(f"Edges ({len(edges)}):")
        lines += [f"  {edge.source} -> {edge.target}  ({edge.orientation})" for edge in edges]
        lines.append(
            "The order is identified only along known and compelled edges, and the latter assume "
            "that there is no latent confounder. Any other edge is reversible."
        )
    else:
        lines.append("Without pruning, this order is unchecked: no part of it is identified.")
    return "\n".join(lines)


def format_order_json(learner: TabOrder) -> str:
    """Return the order, notes, settings and versions of `learner`, and `edges` if it prunes."""
    edges = [
        {"source": str(edge.source), "target": str(edge.target), "orientation": edge.orientation}
        for edge in (learner.result_.get_edges(lag=0) if learner.result_ else [])
    ]
    document = {
        "format_version": FORMAT_VERSION,
        "nodes": [str(node) for node in learner.graph_],
        "order": _get_ordered_names(learner),
        **({"edges": edges} if learner.prune else {}),
        "notes": learner.notes_,
        "settings": {name: getattr(learner, name) for name in _SETTINGS}
        | {"device": str(learner.device)},
        "versions": get_library_versions(),
    }
    return json.dumps(document, indent=2)


def _get_ordered_names(learner: TabOrder) -> list[str]:
    return [str(learner.nodes_to_labels[node]) for node in learner.order_]
