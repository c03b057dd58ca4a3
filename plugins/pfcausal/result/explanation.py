"""Explain why a pair of columns has an edge or has none, from what a result records."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import networkx as nx

from pfcausal.data.names import ColumnLookup
from pfcausal.diagnostics.messages import format_diagnostic
from pfcausal.diagnostics.records import DiagnosticCode, find_exclusions
from pfcausal.errors import InputError
from pfcausal.result.classification import DEFAULT_MIN_PROBABILITY, ClassifiedEdge, classify_edges
from pfcausal.result.content import ResultContent
from pfcausal.result.edge import PROBABILITY_STATISTICS, Edge
from pfcausal.result.edge_text import (
    KIND_SYMBOLS,
    describe_missing_probabilities,
    format_edge,
    format_probability,
)
from pfcausal.result.graphs import WindowNode
from pfcausal.result.names import format_lagged_name, remove_control_characters
from pfcausal.result.stored_knowledge import StoredKnowledge, find_representative
from pfcausal.result.text import UNFINISHED_MESSAGE, format_pag_edge, select_pag_legend_entries

# The diagnostics that concern an edge, and how many of their first columns hold both of its ends.
_PAIR_CODES = {
    DiagnosticCode.AMBIGUOUS_PARENT: 2,
    DiagnosticCode.LATENT_CONFOUNDING: 2,
    DiagnosticCode.DETERMINISTIC_RELATION: None,
}
_COLUMN_CODES = (DiagnosticCode.ONE_HOT_GROUP, DiagnosticCode.GROUP_LEVEL_COLUMNS)


def explain_edge(result: ResultContent, a: Hashable, b: Hashable) -> str:
    """Return the text that `Result.explain_edge` describes."""
    lookup = ColumnLookup(result.nodes)
    a, b = (
        find_representative(result, result.nodes[lookup.get_index(name, "explain_edge")])
        for name in (a, b)
    )
    if a == b and not result.max_lag:
        raise InputError(f"a and b both denote the variable {a!r}. Name two different variables.")
    lines = [*([] if result.finished else [UNFINISHED_MESSAGE]), *_explain_pair(result, a, b)]
    return "\n".join(map(remove_control_characters, lines))


def _explain_pair(result: ResultContent, a: Hashable, b: Hashable) -> Iterator[str]:
    pair, knowledge = {a, b}, StoredKnowledge(result)
    edges = [
        edge for edge in classify_edges(result.get_edges()) if {edge.source, edge.target} == pair
    ]
    exclusions = [
        each for node, each in find_exclusions(result.diagnostics).items() if node in pair
    ]
    if exclusions and not edges:
        yield f"The pair {a!r} and {b!r} was not searched, so the result says nothing about it."
        yield from (f"  {format_diagnostic(each)}" for each in exclusions)
        return
    for edge in edges:
        yield f"{format_edge(edge)} ({edge.kind})"
        yield from (f"  {line}" for line in _describe_probabilities(result, edge))
        yield from (f"  {line}" for line in _describe_presence(result, knowledge, edge.record))
        yield f"  Direction: {_describe_direction(result, knowledge, edge)}."
        if edge.orientation != "known":
            yield f"  Assuming no latent confounder: {_describe_orientation(result, edge.record)}."
    if not edges:
        lags = f" at the lags up to {result.max_lag}" if result.max_lag else ""
        yield f"No edge joins {a!r} and {b!r}{lags}."
        yield from (f"  {line}" for line in _describe_absence(result, knowledge, a, b))
    yield from _describe_pag(result, pair)
    for each in result.diagnostics:
        is_pair = each.code in _PAIR_CODES and pair <= {*each.columns[: _PAIR_CODES[each.code]]}
        if is_pair or (each.code in _COLUMN_CODES and pair.intersection(each.columns)):
            yield format_diagnostic(each)


def _describe_probabilities(result: ResultContent, edge: ClassifiedEdge) -> Iterator[str]:
    if "p_forward" not in edge.statistics:
        yield from describe_missing_probabilities(result)
        return
    forward, reverse, neither = (
        format_probability(edge.get_statistic(name)) for name in PROBABILITY_STATISTICS
    )
    yield (
        f"Probability: {forward} that {_format_source(edge)} causes {edge.target!r}, {reverse} "
        f"for the reverse, and {neither} that the edge is confounded or spurious."
    )


def _describe_presence(
    result: ResultContent, knowledge: StoredKnowledge, edge: Edge
) -> Iterator[str]:
    source, target, statistics = edge.source, edge.target, edge.statistics
    if knowledge.has_pair("required", source, target):
        yield f"Knowledge: {source!r} -> {target!r} is required, whatever the data says."
    elif any(knowledge.has_pair("linked", *pair) for pair in ((source, target), (target, source))):
        yield "Knowledge: the pair is linked, whatever the data says."
    if (evidence := statistics.get("evidence")) is not None:
        others = [each for each in result.get_edges() if each.target == target and each != edge]
        condition = f", given {', '.join(map(_format_source, others))}" if others else ""
        yield (
            f"Evidence: {evidence:.1f} nats, the held-out log-likelihood ratio of {target!r} with "
            f"and without {_format_source(edge)}{condition}."
            + (" This ratio does not favour the edge." if evidence <= 0 else "")
        )
    if "effect" in statistics:
        yield (
            f"Effect: {statistics['effect']:+.2f} standard deviations of {target!r} for each of "
            f"{_format_source(edge)}, on average and given the other parents, if "
            f"{_format_source(edge)} is the cause."
        )
    if "support" in statistics:
        text = f"Support: {statistics['support']:.0%} of the subsamples have the adjacency"
        if "direction_support" in statistics and not edge.lag:
            text += f", and {statistics['direction_support']:.0%} have {source!r} -> {target!r}"
        yield f"{text}."


def _describe_direction(
    result: ResultContent, knowledge: StoredKnowledge, edge: ClassifiedEdge
) -> str:
    if edge.lag:
        caveat = "" if edge.status == "established" else "; but the edge may be confounded"
        return f"time, as {_format_source(edge)} precedes {edge.target!r}{caveat}"
    if edge.orientation == "known":
        if reason := knowledge.describe_direction(edge.source, edge.target):
            return f"background knowledge, in which {reason}"
        # Version 1 also labelled the edges that interventions directed as known.
        has_interventions = result.settings.get("interventions") is not None
        return "the interventions" if has_interventions else "background knowledge"
    if edge.directed:
        return f"established, as its probability is at least {DEFAULT_MIN_PROBABILITY}"
    reason = f"no direction has a probability of at least {DEFAULT_MIN_PROBABILITY}"
    if "p_forward" not in edge.statistics:
        reason = "only knowledge can establish it without probabilities"
    elif edge.probability >= DEFAULT_MIN_PROBABILITY:
        reason = "it forms a directed cycle with other probable edges"
    return f"not established, as {reason}. Give it as a tier or a required edge if you know it"


def _describe_orientation(result: ResultContent, edge: Edge) -> str:
    if result.is_consensus:
        subject = f"{format_edge(edge)} is directed" if edge.directed else "it is undirected"
        return f"{subject} in the majority graph of the subsamples"
    if edge.orientation == "compelled":
        reason = _find_compelling_structure(result, edge) or "the Markov equivalence class"
        if result.settings.get("interventions") is not None:
            reason += "; or the interventions, as the result does not record which of the two"
        return f"{format_edge(edge)} is compelled. The reason: {reason}"
    if not result.finished:
        return "undecided, as the search stopped before it directed any edge from the data"
    return f"{edge.orientation}; it is reversible in the Markov equivalence class"


def _find_compelling_structure(result: ResultContent, edge: Edge) -> str | None:
    """Describe the v-structure, or the case of Meek's first two rules, that directs `edge`."""
    graph, source, target = (
        result.window_graph,
        WindowNode(edge.source, 0),
        WindowNode(edge.target, 0),
    )

    def list_parents(node: Hashable) -> list[Hashable]:
        return [other for other, data in graph.pred[node].items() if not data["arbitrary"]]

    def is_adjacent(a: Hashable, b: Hashable) -> bool:
        return graph.has_edge(a, b) or graph.has_edge(b, a)

    cause, effect = repr(str(source)), repr(str(target))
    for other in list_parents(target):
        if other != source and not is_adjacent(other, source):
            return f"the v-structure {cause} -> {effect} <- {str(other)!r}, with nonadjacent ends"
    for other in list_parents(source):
        if not is_adjacent(other, target):
            return (
                f"the reverse would form a v-structure {str(other)!r} -> {cause} <- {effect}, "
                "which the search did not find"
            )
    for other in list_parents(target):
        if source in list_parents(other):
            return f"the reverse would close a cycle with {cause} -> {str(other)!r} -> {effect}"
    return None


def _describe_absence(
    result: ResultContent, knowledge: StoredKnowledge, a: Hashable, b: Hashable
) -> Iterator[str]:
    reasons = [knowledge.describe_forbidden_edge(*pair) for pair in ((a, b), (b, a))]
    if all(reasons):
        yield f"Knowledge rules out both directions: {'; '.join(map(str, reasons))}."
    else:
        for reason in filter(None, reasons):
            yield f"Knowledge rules out one direction: {reason}."
        selector = "The majority of subsamples" if result.is_consensus else "The search"
        yield f"{selector} did not select it. An edge may be too weak for {result.rows} rows."
        limit = result.settings.get("max_parents")
        for node in dict.fromkeys([a, b]):
            if limit is not None and sum(e.target == node for e in result.get_edges()) >= limit:
                yield f"{node!r} is at the limit max_parents={limit}."
        yield from _describe_absent_support(result, {a, b})
    if a != b:
        yield _describe_path(classify_edges(result.get_edges()), a, b)


def _describe_absent_support(result: ResultContent, pair: set[Hashable]) -> Iterator[str]:
    if result.support is None:
        return
    rows = [
        row for row in result.support.to_dict("records") if {row["source"], row["target"]} == pair
    ]
    for row in rows:
        subject = "the adjacency"
        if row["lag"]:
            subject = f"{format_lagged_name(row['source'], row['lag'])!r} -> {row['target']!r}"
        yield f"Support: {row['adjacency']:.0%} of the subsamples have {subject}."
    if not rows:
        yield "Support: no subsample has the adjacency."


def _describe_path(edges: Sequence[Edge], a: Hashable, b: Hashable) -> str:
    """Describe a shortest path from `a` to `b`; one of established edges if there is any."""
    directed = nx.DiGraph([(edge.source, edge.target) for edge in edges if edge.directed])
    skeleton = nx.Graph([(edge.source, edge.target) for edge in edges])
    for graph, start, end in (directed, a, b), (directed, b, a), (skeleton, a, b):
        if start in graph and end in graph and nx.has_path(graph, start, end):
            path = nx.shortest_path(graph, start, end)
            steps = "".join(f" {_format_step(edges, x, y)} {y!r}" for x, y in pairwise(path))
            kind = "directed path" if graph is directed else "path"
            return f"A shortest {kind} between them: {start!r}{steps}."
    return "No path connects them."


def _format_step(edges: Sequence[Edge], a: Hashable, b: Hashable) -> str:
    """Return the symbol of an edge between `a` and `b`, preferably one directed from `a`."""
    joining = [edge for edge in edges if {edge.source, edge.target} == {a, b}]
    edge = min(joining, key=lambda edge: (not edge.directed, edge.source != a, edge.lag))
    symbol = KIND_SYMBOLS[edge.kind]
    symbol = symbol if edge.source == a else symbol[::-1].replace(">", "<")
    return f"{symbol} (lag {edge.lag})" if edge.lag else symbol


def _describe_pag(result: ResultContent, pair: set[Hashable]) -> Iterator[str]:
    if result.tested_pag is None or len(pair) == 1:
        return
    edges = [edge for edge in result.tested_pag if {edge.source, edge.target} == pair]
    scope = " at lag 0" if result.max_lag else ""
    finding = "no edge"
    for description in select_pag_legend_entries(edges).values():
        finding = f"{format_pag_edge(edges[0])}: {description}"
    yield f"Allowing for latent confounders, the PAG{scope} has {finding}."


def _format_source(edge: Edge) -> str:
    return repr(format_lagged_name(edge.source, edge.lag) if edge.lag else edge.source)
