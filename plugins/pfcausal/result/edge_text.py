"""Format one edge, its statistics and its legend entry as text."""

import math
from collections.abc import Sequence

from pfcausal.result.classification import LEANING_PROBABILITY, ClassifiedEdge
from pfcausal.result.content import ResultContent
from pfcausal.result.edge import PROBABILITY_STATISTICS, STANDARD_STATISTICS, Edge
from pfcausal.result.names import format_lagged_name, remove_control_characters

_KIND_DESCRIPTIONS = {
    "known": "directed by background knowledge",
    "lagged": "directed by time; t-1 is one time step before the effect",
    "established": "this direction has a probability of at least {min_probability}",
    "leaning": "this direction is not established, but has a probability of at least {leaning}",
    "open": "adjacent, direction not established",
    "compelled": "directed by the Markov equivalence class or interventions",
    "preferred": "reversible, but this direction is much likelier",
    "undecided": "adjacent, direction not identified",
}
KIND_SYMBOLS = dict(
    zip(_KIND_DESCRIPTIONS, ("->", "->", "->", "~>", "--", "->", "~>", "--"), strict=True)
)


def format_edge(edge: Edge) -> str:
    """Return `edge` as text such as "a(t-1) -> b"."""
    source = format_lagged_name(edge.source, edge.lag)
    return remove_control_characters(f"{source} {KIND_SYMBOLS[edge.kind]} {edge.target}")


def format_probability(value: float) -> str:
    """Return `value` rounded down to two decimals, so that it never appears to reach a cut-off."""
    return f"{math.floor(round(100 * value, 6)) / 100:.2f}"


def format_probability_label(edge: Edge) -> str:
    """Return the probability and the sign of a classified `edge` as "0.97 (+)", or else ""."""
    if not isinstance(edge, ClassifiedEdge):
        return ""
    probability = "" if math.isnan(edge.probability) else format_probability(edge.probability)
    return f"{probability} ({edge.sign})".lstrip() if edge.sign else probability


def format_label(edge: Edge) -> str:
    """Return the lag, probability, sign and support that `edge` has, as in "t-1: 0.97 (+) 90%"."""
    support = f"{edge.statistics['support']:.0%}" if "support" in edge.statistics else ""
    details = f"{format_probability_label(edge)} {support}".strip()
    return ": ".join(filter(None, [f"t-{edge.lag}" if edge.lag else "", details]))


def format_lags(edges: Sequence[Edge]) -> str:
    """Return the labels of the lagged `edges`, as in "t-1, t-2"."""
    return ", ".join(map(format_label, edges))


def format_edge_cells(edge: ClassifiedEdge) -> list[str]:
    """Return the cells of the line of `edge` in a printed result. A cell without a value is ""."""
    statistics, record = edge.record.statistics, edge.record
    probabilities = ""
    if "p_forward" in statistics:
        values = (format_probability(edge.get_statistic(name)) for name in PROBABILITY_STATISTICS)
        probabilities = "{} (reverse {}, neither {})".format(*values)
    effect = f"{edge.statistics['effect']:+.2f}" if "effect" in edge.statistics else edge.sign
    support = f"support {statistics['support']:4.0%}" if "support" in statistics else ""
    if "direction_support" in edge.statistics and not edge.lag:
        support += f", direction {statistics['direction_support']:4.0%}"
    orientation = "" if record.orientation == "known" else record.orientation
    if orientation and record.directed and (edge.status == "open" or edge.source != record.source):
        orientation += f" as {format_edge(record)}"
    others = [name for name in statistics if name not in STANDARD_STATISTICS]
    return [
        format_edge(edge),
        edge.kind,
        probabilities,
        effect and f"effect {effect}",
        f"{statistics['evidence']:6.1f} nats" if "evidence" in statistics else "",
        support,
        "  ".join(f"{name} {statistics[name]:.3g}" for name in others),
        orientation,
    ]


def select_legend_entries(edges: Sequence[Edge], min_probability: float) -> dict[str, str]:
    """Return the description of each kind of edge that occurs in `edges`."""
    kinds = {edge.kind for edge in edges}
    return {
        kind: text.format(min_probability=min_probability, leaning=LEANING_PROBABILITY)
        for kind, text in _KIND_DESCRIPTIONS.items()
        if kind in kinds
    }


def describe_missing_probabilities(result: ResultContent) -> list[str]:
    """Return one line with the reason if the edges of `result` lack probabilities, or else none."""
    if all("p_forward" in edge.statistics for edge in result.edge_records):
        return []
    settings = result.settings
    if result.is_consensus:
        reason = "this is the majority graph of the subsamples"
    elif not result.finished:
        reason = "the search is unfinished"
    elif "fdr" not in settings:
        # Format version 1 has neither.
        reason = "the result was saved without them"
    else:
        model, search = settings.get("model"), settings.get("search")
        reason = f"they are not calibrated for model={model!r} with search={search!r}"
    return [f"No edge probabilities: {reason}."]
