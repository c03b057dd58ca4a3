"""Format results and tables as text."""

from collections.abc import Hashable, Mapping, Sequence

from pfcausal.data.table import Table
from pfcausal.diagnostics.messages import format_diagnostic
from pfcausal.diagnostics.records import DiagnosticCode
from pfcausal.result.classification import DEFAULT_MIN_PROBABILITY, ClassifiedEdge, classify_edges
from pfcausal.result.content import ResultContent
from pfcausal.result.edge import Edge
from pfcausal.result.edge_text import (
    KIND_SYMBOLS,
    describe_missing_probabilities,
    format_edge,
    format_edge_cells,
    format_lags,
    select_legend_entries,
)
from pfcausal.result.graphs import group_lagged_edges
from pfcausal.result.names import remove_control_characters
from pfcausal.result.open_directions import rank_unestablished_edges
from pfcausal.result.pag import PAGEdge

UNFINISHED_MESSAGE = "Unfinished: the search stopped early, and this is the best graph so far."
_PROBABILITY_LEGEND = (
    "Probabilities: the left column causes the right (the reverse, neither: confounded or spurious)"
)
_UNTESTED_MESSAGE = "Untested: no independence test was run, so only known edges have marks."
CONTEMPORANEOUS_MESSAGE = "Contemporaneous edges only: this graph omits the lagged edges."
_PAG_DESCRIPTIONS = {
    "directed": "a cause, possibly an indirect one",
    "bidirected": "a latent confounder, and neither causes the other",
    "partially directed": "a cause, a latent confounder or both, but not the reverse",
    "nondirected": "a cause in either direction, a latent confounder, or both",
}
_PAG_SYMBOLS = dict(zip(_PAG_DESCRIPTIONS, ("-->", "<->", "o->", "o-o"), strict=True))
_LISTED_DIRECTION_COUNT = 3
# The other diagnostics concern the table, and a `TableWarning` reports them before the search.
_GRAPH_CODES = (
    DiagnosticCode.AMBIGUOUS_PARENT,
    DiagnosticCode.LATENT_CONFOUNDING,
    DiagnosticCode.BATCH_EFFECT,
    DiagnosticCode.TIME_SERIES,
    DiagnosticCode.GROUPED_ROWS,
    DiagnosticCode.GROUP_LEVEL_COLUMNS,
)


def format_result(result: ResultContent) -> str:
    """Return a line for each edge of `result`, the diagnostics of its graph, and a legend."""
    edges = classify_edges(result.get_edges())
    lines = [] if result.finished else [UNFINISHED_MESSAGE]
    lines += [format_summary(result), *describe_missing_probabilities(result)]
    lines += _align_cells([format_edge_cells(edge) for edge in edges if not edge.is_self_lag])

    adjacencies = set(map(_get_adjacency, edges))
    sections: dict[str, Sequence[Hashable]] = {
        "Self-lags": _format_self_lags(result, edges),
        "In the consensus only": [
            format_edge(edge)
            for edge in classify_edges(result.consensus_edges or ())
            if _get_adjacency(edge) not in adjacencies
        ],
        "No edges": result.find_isolated_nodes(excluded=False),
        "Excluded": result.excluded_columns,
    }
    lines += _format_sections(sections)
    lines += [format_diagnostic(each) for each in result.diagnostics if each.code in _GRAPH_CODES]
    lines += _format_pag_comparison(result, edges)
    lines += _format_open_directions(result)
    lines += [
        f"{KIND_SYMBOLS[kind]} {kind}: {description}"
        for kind, description in select_legend_entries(edges, DEFAULT_MIN_PROBABILITY).items()
    ]
    if any("p_forward" in edge.statistics for edge in edges):
        lines.append(_PROBABILITY_LEGEND)
    return "\n".join(remove_control_characters(line).rstrip() for line in lines)


def format_pag(result: ResultContent) -> str:
    """Return a line for each edge of the PAG of `result`, and a legend."""
    edges = result.get_pag_edges()
    lines = [*([] if result.finished else [UNFINISHED_MESSAGE]), *format_pag_captions(result)]
    lines += [f"  {format_pag_edge(edge)}" for edge in edges]
    isolated = result.find_isolated_nodes(excluded=False, edges=edges)
    lines += _format_sections({"No edges": isolated, "Excluded": result.excluded_columns})
    lines += [
        f"{_PAG_SYMBOLS[kind]} {kind}: {description}"
        for kind, description in select_pag_legend_entries(edges).items()
    ]
    return "\n".join(map(remove_control_characters, lines))


def format_table(table: Table) -> str:
    """Return the type and the value counts of each column of `table`, then its other notes."""
    names = [remove_control_characters(name) for name in table.names]
    width = max(map(len, names))
    lines = [f"{len(table.columns)} of {len(names)} columns and {len(table.rows)} rows are used"]
    for index, (name, text) in enumerate(zip(names, table.types, strict=True)):
        if column := table.columns.get(index):
            text = f"{text:<7}  {column.levels:6} values  {(~column.observed).sum():6} missing"
        lines.append(f"  {name:<{width}}  {text}")
    lines += [format_diagnostic(d) for d in table.diagnostics if not d.code.excludes_column]
    return "\n".join(lines)


def format_summary(result: ResultContent) -> str:
    """Return the numbers of edges, columns and rows of `result`, on one line."""
    edges = result.get_edges()
    if not result.max_lag:
        return f"{format_count(len(edges), 'edge')} {_format_table_size(result)}"
    contemporaneous_count = len(result.get_edges(lag=0))
    self_lag_count = sum(edge.is_self_lag for edge in edges)
    lagged_count = len(edges) - contemporaneous_count - self_lag_count
    return (
        f"{format_count(contemporaneous_count, 'contemporaneous edge')}, "
        f"{format_count(lagged_count, 'lagged edge')} and "
        f"{format_count(self_lag_count, 'self-lag')} {_format_table_size(result)}"
    )


def format_pag_captions(result: ResultContent) -> list[str]:
    """Return the summary line of the PAG of `result`, and a line for each of its limitations."""
    edge_count = format_count(len(result.get_pag_edges()), "edge")
    captions = [f"Partial ancestral graph: {edge_count} {_format_table_size(result)}"]
    if result.max_lag:
        captions.append(CONTEMPORANEOUS_MESSAGE)
    return [*captions, _UNTESTED_MESSAGE] if result.tested_pag is None else captions


def select_pag_legend_entries(edges: Sequence[PAGEdge]) -> dict[str, str]:
    """Return the description of each kind of edge that occurs in `edges`."""
    kinds = {edge.kind for edge in edges}
    return {kind: text for kind, text in _PAG_DESCRIPTIONS.items() if kind in kinds}


def format_count(count: int, noun: str) -> str:
    """Return `count` and `noun`, in the plural unless `count` is 1."""
    return f"{count} {noun}" + ("" if count == 1 else "s")


def _format_table_size(result: ResultContent) -> str:
    return f"among {len(result.nodes)} columns, from {result.rows} rows"


def _align_cells(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return an indented line for each of `rows`, without the columns whose cells are all empty."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "".join(f"  {cell:<{width}}" for cell, width in zip(row, widths, strict=True) if width)
        for row in rows
    ]


def _format_self_lags(result: ResultContent, edges: Sequence[ClassifiedEdge]) -> list[str]:
    """Return an item such as "x(t-1, t-2)" for each column that has self-lags."""
    groups = group_lagged_edges(edges)
    return [
        f"{node}({format_lags(groups[node, node])})"
        for node in result.nodes
        if (node, node) in groups
    ]


def _format_sections(sections: Mapping[str, Sequence[Hashable]]) -> list[str]:
    return [f"{key}: {', '.join(map(str, items))}" for key, items in sections.items() if items]


def _format_pag_comparison(result: ResultContent, edges: Sequence[ClassifiedEdge]) -> list[str]:
    """Return one line if a tested PAG is bidirected, or does not confirm each established edge."""
    if result.tested_pag is None:
        return []
    directed = {(edge.source, edge.target) for edge in edges if edge.directed and not edge.lag}
    confirmed = directed & {edge[:2] for edge in result.tested_pag if edge.kind == "directed"}
    findings = []
    if confirmed != directed:
        findings.append(f"confirms {len(confirmed)} of {len(directed)} established edges")
    if count := sum(edge.kind == "bidirected" for edge in result.tested_pag):
        findings.append(f"has {count} confounded {'pair' if count == 1 else 'pairs'}")
    if not findings:
        return []
    return [f"Allowing for latent confounders, the PAG (.pag, --pag) {' and '.join(findings)}."]


def _format_open_directions(result: ResultContent) -> list[str]:
    """Return one line if knowledge of the direction of an edge can orient others."""
    ranked = rank_unestablished_edges(result)[:_LISTED_DIRECTION_COUNT]
    items = ", ".join(f"{format_edge(edge)} (up to {count})" for edge, count in ranked)
    return (
        [f"Knowing these directions would orient the most other edges: {items}"] if ranked else []
    )


def _get_adjacency(edge: Edge) -> frozenset[tuple[Hashable, int]]:
    return frozenset([(edge.source, edge.lag), (edge.target, 0)])


def format_pag_edge(edge: PAGEdge) -> str:
    """Return `edge` as text such as "a o-> b"."""
    return f"{edge.source} {_PAG_SYMBOLS[edge.kind]} {edge.target}"
