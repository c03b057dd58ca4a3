"""Convert a result to JSON and back. docs/outputs.md describes the format."""

import json
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import msgspec
import networkx as nx
import pandas as pd

from pfcausal.diagnostics.messages import format_diagnostic
from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode, find_exclusions
from pfcausal.errors import InputError
from pfcausal.graph.marks import Mark
from pfcausal.result.content import SUPPORT_FREQUENCIES, ResultContent, build_support_table
from pfcausal.result.edge import PROBABILITY_STATISTICS, STANDARD_STATISTICS, Edge
from pfcausal.result.migration import migrate_version_1
from pfcausal.result.names import format_node_names
from pfcausal.result.pag import PAG_EDGE_KINDS, PAGEdge
from pfcausal.result.schema import DocumentHeader, DocumentV1, DocumentV2

FORMAT_VERSION = 2
# Every other key of an edge's entry is a statistic.
_EDGE_KEYS = ("source", "target", "directed", "orientation", "source_mark", "target_mark", "lag")


def format_json(result: ResultContent) -> str:
    """Return `result` as strict JSON: labels are strings, and an uncomputed number is null."""
    names = format_node_names(result.nodes)
    support, consensus = result.support, result.consensus_edges
    document = {
        "format_version": FORMAT_VERSION,
        "finished": bool(result.finished),
        "nodes": list(names.values()),
        "integer_nodes": [names[node] for node in result.nodes if pd.api.types.is_integer(node)],
        "edges": _encode_edges(result.edge_records, names),
        "pag": [
            edge._asdict() | {"source": names[edge.source], "target": names[edge.target]}
            for edge in result.get_pag_edges()
        ],
        "pag_tested": result.tested_pag is not None,
        "rows": result.rows,
        "types": {names[node]: column_type for node, column_type in result.types.items()},
        "notes": result.notes,
        "diagnostics": [
            {"code": each.code, "columns": list(map(str, each.columns)), "values": {**each.values}}
            for each in result.diagnostics
        ],
        "tiers": [[names[node] for node in tier] for tier in result.tiers],
        "support": None if support is None else _encode_support(support),
        "consensus": None if consensus is None else _encode_edges(consensus, names),
        "settings": result.settings,
        "versions": result.versions,
    }
    return json.dumps(document, indent=2, default=_encode_object)


def parse_json(text: str) -> ResultContent:
    """Invert `format_json`, for every format version up to `FORMAT_VERSION`.

    Raises:
        InputError: `text` is from a later release.
        ValueError: `text` is malformed. The message names the key or the value.
    """
    document = json.loads(text)
    format_version = msgspec.convert(document, DocumentHeader).format_version
    if format_version > FORMAT_VERSION:
        raise InputError("it was saved by a later release. Upgrade pfcausal.")
    if format_version == 1:
        msgspec.convert(document, DocumentV1)
        document = migrate_version_1(document)
    msgspec.convert(document, DocumentV2)
    _check_node_names(document)
    integers = document["integer_nodes"]
    labels = {name: int(name) if name in integers else name for name in document["nodes"]}
    diagnostics = [_decode_diagnostic(entry, labels) for entry in document["diagnostics"]]
    exclusions = find_exclusions(diagnostics)
    support, consensus = document["support"], document["consensus"]
    return ResultContent(
        nodes=list(labels.values()),
        edge_records=_decode_edges(document["edges"], labels),
        diagnostics=diagnostics,
        column_types={
            label: document["types"][name]
            for name, label in labels.items()
            if label not in exclusions
        },
        tiers=[[labels[name] for name in tier] for tier in document["tiers"]],
        support=None if support is None else _decode_support(support, labels),
        consensus_edges=None if consensus is None else _decode_edges(consensus, labels),
        tested_pag=_decode_pag(document["pag"], labels) if document["pag_tested"] else None,
        **{key: document[key] for key in ("rows", "settings", "versions", "finished")},
    )


def _check_node_names(document: Mapping[str, Any]) -> None:
    """Raise ValueError unless `nodes` are unique, all have a type, and no other name is used."""
    counts = Counter(document["nodes"])
    for name, count in counts.items():
        if count > 1:
            raise ValueError(f"`nodes` repeats {name!r}")
        if name not in document["types"]:
            raise ValueError(f"`types` lacks {name!r}")
    names_by_key = {
        key: [entry[end] for entry in document[key] or () for end in ("source", "target")]
        for key in ("edges", "pag", "consensus", "support")
    }
    names_by_key["tiers"] = [name for tier in document["tiers"] for name in tier]
    for key, names in names_by_key.items():
        for name in names:
            if name not in counts:
                raise ValueError(f"`{key}` names {name!r}, which is not in `nodes`")


def _encode_edges(edges: Iterable[Edge], names: Mapping[Hashable, str]) -> list[dict[str, Any]]:
    return [
        {key: getattr(edge, key) for key in _EDGE_KEYS}
        | {"source": names[edge.source], "target": names[edge.target]}
        | dict.fromkeys(STANDARD_STATISTICS)
        | {name: _encode_number(value) for name, value in edge.statistics.items()}
        for edge in edges
    ]


def _decode_edges(
    entries: Iterable[Mapping[str, Any]], labels: Mapping[str, Hashable]
) -> tuple[Edge, ...]:
    edges = tuple(_decode_edge(entry, labels) for entry in entries)
    for (source, target, _), count in Counter((e.source, e.target, e.lag) for e in edges).items():
        if count > 1:
            raise ValueError(f"the edge {source!r} -> {target!r} is repeated")
    graph = nx.DiGraph((edge.source, edge.target) for edge in edges if not edge.lag)
    if not nx.is_directed_acyclic_graph(graph):
        raise ValueError(f"the edges {nx.find_cycle(graph)} form a cycle")
    return edges


def _decode_edge(entry: Mapping[str, Any], labels: Mapping[str, Hashable]) -> Edge:
    statistics = {
        name: value for name, value in entry.items() if name not in _EDGE_KEYS and value is not None
    }
    msgspec.convert(statistics, dict[str, float])
    source, target = labels[entry["source"]], labels[entry["target"]]
    edge = Edge(source, target, entry["orientation"], statistics, entry["lag"])
    for key in "directed", "source_mark", "target_mark":
        if getattr(edge, key) != entry[key]:
            raise ValueError(f"the edge {source!r} -> {target!r} contradicts its key `{key}`")
    total = sum(map(edge.get_statistic, PROBABILITY_STATISTICS))
    if statistics.keys() & PROBABILITY_STATISTICS and not math.isclose(total, 1, abs_tol=0.01):
        raise ValueError(f"the probabilities of the edge {source!r} -> {target!r} do not sum to 1")
    return edge


def _decode_pag(
    entries: Iterable[Mapping[str, Any]], labels: Mapping[str, Hashable]
) -> tuple[PAGEdge, ...]:
    edges: dict[frozenset[Hashable], PAGEdge] = {}
    for entry in entries:
        source, target = labels[entry["source"]], labels[entry["target"]]
        marks = Mark(entry["source_mark"]), Mark(entry["target_mark"])
        subject, pair = f"the PAG's edge between {source!r} and {target!r}", {source, target}
        if marks not in PAG_EDGE_KINDS:
            raise ValueError(f"{subject} has the invalid marks {' and '.join(marks)}")
        if len(pair) == 1 or frozenset(pair) in edges:
            raise ValueError(f"{subject} is repeated or a self-loop")
        edges[frozenset(pair)] = PAGEdge(source, target, *marks)
    return tuple(edges.values())


def _encode_support(support: pd.DataFrame) -> list[dict[str, Any]]:
    return [
        {"source": str(row["source"]), "target": str(row["target"])}
        | {name: _encode_number(row[name]) for name in SUPPORT_FREQUENCIES}
        | {"lag": row["lag"]}
        for row in support.to_dict("records")
    ]


def _decode_support(
    entries: Iterable[Mapping[str, Any]], labels: Mapping[str, Hashable]
) -> pd.DataFrame:
    return build_support_table(
        (
            labels[entry["source"]],
            labels[entry["target"]],
            *map(entry.get, SUPPORT_FREQUENCIES),
            entry.get("lag", 0),
        )
        for entry in entries
    )


def _decode_diagnostic(entry: Mapping[str, Any], labels: Mapping[str, Hashable]) -> Diagnostic:
    # A diagnostic may name a column that is not a node, such as that of the interventions.
    columns = tuple(labels.get(name, name) for name in entry["columns"])
    diagnostic = Diagnostic(DiagnosticCode(entry["code"]), columns, entry["values"])
    try:
        format_diagnostic(diagnostic)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"the diagnostic {entry['code']!r} lacks a column or value") from error
    return diagnostic


def _encode_number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _encode_object(value: Any) -> Any:
    """Convert a value that JSON has no type for, such as a NumPy scalar or a path."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
