"""The types of a result's JSON document. Keys that a schema does not list are not checked."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from pfcausal.diagnostics.records import DiagnosticCode
from pfcausal.graph.marks import Mark

_Count = Annotated[int, Meta(ge=0)]
_Frequency = Annotated[float, Meta(ge=0, le=1)] | None


class DocumentHeader(Struct):
    """What every format version has."""

    format_version: Annotated[int, Meta(ge=1)]


class _EdgeV1(Struct):
    source: str
    target: str
    directed: bool
    orientation: str
    evidence: float | None
    support: _Frequency
    direction_support: _Frequency


class _EdgeV2(_EdgeV1):
    source_mark: Mark
    target_mark: Mark
    lag: _Count
    p_forward: _Frequency
    p_reverse: _Frequency
    p_neither: _Frequency
    effect: float | None


class _PAGEdge(Struct):
    source: str
    target: str
    source_mark: Mark
    target_mark: Mark


class _Knowledge(Struct):
    required: list[tuple[str, str]] = []


class _Settings(Struct):
    knowledge: _Knowledge | None = None
    time: str | None = None
    group: str | None = None
    max_lag: _Count | None = None


class _SupportRow(Struct):
    source: str
    target: str
    adjacency: _Frequency
    forward: _Frequency
    backward: _Frequency
    lag: _Count = 0


class _Diagnostic(Struct):
    code: DiagnosticCode
    columns: list[str]
    values: dict[str, Any]


class _CommonKeys(DocumentHeader):
    finished: bool
    nodes: list[str]
    integer_nodes: list[Annotated[str, Meta(pattern=r"^-?[0-9]+$")]]
    rows: _Count
    types: dict[str, str]
    notes: list[str]
    tiers: list[list[str]]
    support: list[_SupportRow] | None
    settings: _Settings
    versions: dict[str, str]


class DocumentV1(_CommonKeys):
    """Format version 1."""

    edges: list[_EdgeV1]
    consensus: list[_EdgeV1] | None


class DocumentV2(_CommonKeys):
    """Format version 2."""

    edges: list[_EdgeV2]
    consensus: list[_EdgeV2] | None
    diagnostics: list[_Diagnostic]
    pag: list[_PAGEdge]
    pag_tested: bool
