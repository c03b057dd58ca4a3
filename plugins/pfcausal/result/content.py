"""The data of a result. Every writer takes it, and `Result` adds the methods that call them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx
import pandas as pd

from pfcausal.diagnostics.messages import format_diagnostic, format_excluded_type
from pfcausal.diagnostics.records import Diagnostic, DiagnosticCode, find_exclusions
from pfcausal.result.edge import Edge, build_edge_table
from pfcausal.result.graphs import build_cpdag, build_dag, build_summary_graph, build_window_graph
from pfcausal.result.pag import PAGEdge, build_pag_table, build_untested_pag

SUPPORT_FREQUENCIES = ("adjacency", "forward", "backward")


class _SupportRow(NamedTuple):
    source: Hashable
    target: Hashable
    adjacency: float
    forward: float
    backward: float
    lag: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class ResultContent:
    """A discovered graph, with the record of how it was obtained.

    Attributes:
        nodes: the label of every column, in the table's order.
        edge_records: the edges. Read as source -> target, those of lag 0 form a DAG.
        rows: the number of rows that were used.
        diagnostics: the findings about the table, then those about the graph.
        column_types: the type of each column that is not excluded, by label.
        settings: the options of the search.
        versions: the versions of Python and of the numerical libraries.
        finished: False if the time budget or Ctrl-C stopped the run early.
        tiers: the temporal tiers of the background knowledge, earliest first.
        support: a row for each pair that is adjacent in any subsample: `source`, `target`, the
            selection frequencies of the `adjacency` and of the `forward` and `backward` directed
            edge, and the `lag` by which `source` precedes `target`. None without subsamples.
        consensus_edges: the edges of the subsamples' majority graph. None without subsamples.
        tested_pag: the edges of the PAG, or None if its independence tests were not run.
    """

    nodes: list[Hashable]
    edge_records: tuple[Edge, ...]
    rows: int
    diagnostics: list[Diagnostic]
    column_types: dict[Hashable, str]
    settings: dict[str, Any]
    versions: dict[str, str]
    finished: bool = True
    tiers: list[list[Hashable]] = field(default_factory=list)
    support: pd.DataFrame | None = None
    consensus_edges: tuple[Edge, ...] | None = None
    tested_pag: tuple[PAGEdge, ...] | None = None

    @cached_property
    def edges(self) -> pd.DataFrame:
        """A row for each edge: `source`, `target`, `orientation`, its `lag` and its statistics.

        `p_forward` is the probability that `source` is a direct or indirect cause of `target`,
        `p_reverse` that of the reverse, and `p_neither` that the edge is confounded or spurious.
        `effect` is the standardized average effect of `source`. Each is NaN if it was not computed.
        """
        return build_edge_table(self.edge_records)

    @property
    def max_lag(self) -> int:
        """The largest lag that the search considered. It is 0 unless the rows are a time series."""
        return max([self.settings.get("max_lag") or 0, *(edge.lag for edge in self.edge_records)])

    @property
    def is_consensus(self) -> bool:
        """Whether the edges are the majority graph of the subsamples, instead of one search's."""
        return self.support is not None and self.consensus_edges is None

    @property
    def pag(self) -> pd.DataFrame:
        """The partial ancestral graph (PAG), which allows for latent confounders.

        It has a row for each edge: `source`, `target`, `source_mark` and `target_mark`. An "arrow"
        claims that its column is not an ancestor of the other, a "tail" that it is, and a "circle"
        neither.
        """
        return build_pag_table(self.get_pag_edges())

    @property
    def notes(self) -> list[str]:
        """The message of each diagnostic."""
        return [format_diagnostic(diagnostic) for diagnostic in self.diagnostics]

    @property
    def types(self) -> dict[Hashable, str]:
        """For every column, its type, or "excluded: " and the reason."""
        exclusions = find_exclusions(self.diagnostics)
        types = {node: format_excluded_type(record) for node, record in exclusions.items()}
        types |= self.column_types
        return {node: types[node] for node in self.nodes}

    @property
    def excluded_columns(self) -> list[Hashable]:
        """The labels of the columns that the search did not use."""
        return [node for node in self.nodes if node not in self.column_types]

    @property
    def variables(self) -> list[Hashable]:
        """The labels of all columns but those of the time and the group."""
        codes = (DiagnosticCode.TIME_INDEX, DiagnosticCode.GROUP_INDEX)
        index_labels = {each.columns[0] for each in self.diagnostics if each.code in codes}
        return [node for node in self.nodes if node not in index_labels]

    @property
    def dag(self) -> "nx.DiGraph[Hashable]":
        """One DAG of the Markov equivalence class, without the lagged edges.

        An edge marked `arbitrary` is reversible.
        """
        return build_dag(self.nodes, self.get_edges(lag=0), self.finished)

    @property
    def cpdag(self) -> "nx.DiGraph[Hashable]":
        """The Markov equivalence class of `dag`. A reversible edge appears in both directions."""
        return build_cpdag(self.dag)

    @property
    def window_graph(self) -> "nx.DiGraph[Hashable]":
        """The DAG on (label, lag) nodes, for each of `variables` and each lag up to `max_lag`.

        `("x", 1)` is x one time step before `("x", 0)`. Each edge is repeated at every shift inside
        the window, with its `lag` and the attributes that `dag` has.
        """
        return build_window_graph(self.variables, self.get_edges(), self.max_lag, self.finished)

    @property
    def summary_graph(self) -> "nx.DiGraph[Hashable]":
        """`cpdag` on `variables` with the lagged edges added. It may have cycles and self-loops.

        Each edge has the ascending list of its `lags`, and the `orientation`, the probabilities
        and the `effect` at the first of them.
        """
        return build_summary_graph(self.variables, self.get_edges(), self.finished)

    @property
    def matrix(self) -> pd.DataFrame:
        """The adjacency matrix of `cpdag`: 1 at [source, target], indexed by label."""
        adjacency = nx.to_numpy_array(self.cpdag, nodelist=self.nodes).astype(int)
        labels = pd.Index(self.nodes, dtype=object, tupleize_cols=False)
        index_name = "source \\ target" + (" (lag 0)" if self.max_lag else "")
        index_name += "" if self.finished else " (unfinished)"
        return pd.DataFrame(adjacency, index=labels.rename(index_name), columns=labels)

    def find_isolated_nodes(
        self, excluded: bool, edges: Iterable[Edge | PAGEdge] | None = None
    ) -> list[Hashable]:
        """Return the `excluded` nodes, or else the searched ones, that none of `edges` has.

        By default, `edges` are those of every lag.
        """
        edges = self.edge_records if edges is None else edges
        endpoints = {node for edge in edges for node in (edge.source, edge.target)}
        isolated = [node for node in self.nodes if node not in endpoints]
        return [node for node in isolated if (node not in self.column_types) == excluded]

    def get_edges(self, lag: int | None = None) -> list[Edge]:
        """Return the edges in the order of `edges`: all of them, or those with the given `lag`."""
        return [edge for edge in self.edge_records if lag in (None, edge.lag)]

    def get_pag_edges(self) -> list[PAGEdge]:
        """Return the edges in the order of `pag`."""
        if self.tested_pag is None:
            return build_untested_pag(self.get_edges(lag=0), self.settings)
        return list(self.tested_pag)


def build_support_table(rows: Iterable[Sequence[Any]]) -> pd.DataFrame:
    """Return `Result.support` from `rows` of (source, target, adjacency, forward, backward, lag).

    The lag defaults to 0.
    """
    records = [_SupportRow(*row) for row in rows]
    table = pd.DataFrame(records, columns=list(_SupportRow._fields), dtype=object)
    return table.astype({**dict.fromkeys(SUPPORT_FREQUENCIES, float), "lag": int})
