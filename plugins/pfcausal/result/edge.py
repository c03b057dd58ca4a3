"""One edge of a result, and the table that lists several."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from pfcausal.graph.marks import Mark

ORIENTATIONS = ("known", "compelled", "preferred", "undecided")
PROBABILITY_STATISTICS = ("p_forward", "p_reverse", "p_neither")
CAUSAL_STATISTICS = (*PROBABILITY_STATISTICS, "effect")
_SEARCH_STATISTICS = ("evidence", "support", "direction_support")
# Every edge table and JSON entry has these statistics, whether or not they were computed.
STANDARD_STATISTICS = (*_SEARCH_STATISTICS, *CAUSAL_STATISTICS)


@dataclass(frozen=True)
class Edge:
    """An edge between two columns.

    Attributes:
        source: the label of the parent column.
        target: the label of the child column.
        orientation: "known" from background knowledge or time, "compelled" by the Markov
            equivalence class or interventions, "preferred" if it is reversible in that class but
            "p_forward" is at least 9 times "p_reverse", or "undecided".
        statistics: numbers by name; a NaN is dropped, as not computed. "evidence" is the held-out
            log-likelihood ratio of `target` with and without `source`, in nats. "support" and
            "direction_support" are the selection frequencies of the adjacency and of the directed
            edge among the subsamples. "p_forward", "p_reverse" and "p_neither" sum to 1: the
            probabilities that `source` is a direct or indirect cause of `target`, the reverse, and
            that neither causes the other. "effect" is the mean change of `target` for a change of
            `source`, both in standard deviations, given the other parents of `target`.
        lag: the number of time steps by which `source` precedes `target`. If it is positive, the
            edge is "known", and `source` may equal `target`: a self-lag.
    """

    source: Hashable
    target: Hashable
    orientation: str
    statistics: Mapping[str, float] = field(default_factory=dict, hash=False)
    lag: int = 0

    def __post_init__(self) -> None:
        if self.orientation not in ORIENTATIONS:
            raise ValueError(f"orientation is {self.orientation!r}, not one of {ORIENTATIONS}")
        if self.lag and self.orientation != "known":
            raise ValueError(f"orientation is {self.orientation!r} at lag {self.lag}, not 'known'")
        computed = {
            name: float(value) for name, value in self.statistics.items() if not math.isnan(value)
        }
        object.__setattr__(self, "statistics", computed)

    @property
    def source_mark(self) -> Mark:
        """The endpoint mark at `source` in the CPDAG."""
        return Mark.TAIL

    @property
    def target_mark(self) -> Mark:
        """The endpoint mark at `target` in the CPDAG."""
        return Mark.ARROW if self.directed else Mark.TAIL

    @property
    def directed(self) -> bool:
        """Whether the marks are those of `source` -> `target`."""
        return self.orientation in ("known", "compelled")

    @property
    def kind(self) -> str:
        """The `orientation` of a contemporaneous edge, or else "lagged"."""
        return "lagged" if self.lag else self.orientation

    @property
    def is_self_lag(self) -> bool:
        """Whether the edge joins a column to its own later value."""
        return self.source == self.target

    def get_statistic(self, name: str) -> float:
        """Return the statistic `name`, or NaN if it was not computed."""
        return self.statistics.get(name, math.nan)

    def add_statistics(self, **statistics: float) -> "Edge":
        """Return a copy of the edge that also has `statistics`."""
        return replace(self, statistics={**self.statistics, **statistics})


def reverse_statistics(statistics: Mapping[str, float]) -> dict[str, float]:
    """Return the `statistics` of an edge for its reverse, without those of one direction only."""
    opposites = {"p_forward": "p_reverse", "p_reverse": "p_forward"}
    return {
        opposites.get(name, name): value
        for name, value in statistics.items()
        if name not in ("direction_support", "effect")
    }


def build_edge_table(edges: Sequence[Edge]) -> pd.DataFrame:
    """Return a row for each of `edges`.

    The columns are `source`, `target`, `orientation`, the statistics of the search, `lag`,
    `CAUSAL_STATISTICS`, and the further statistics that some edge sets.
    """

    def build_column(attribute: str, dtype: type | str) -> pd.Series:
        return pd.Series([getattr(edge, attribute) for edge in edges], dtype=dtype)

    # dtype=object keeps each label as it is: 1 beside 2.5 would otherwise become 1.0.
    columns = {name: build_column(name, object) for name in ("source", "target")}
    columns["orientation"] = build_column("orientation", "str")
    names = [*STANDARD_STATISTICS, *(name for edge in edges for name in edge.statistics)]
    for name in dict.fromkeys(names):
        columns[name] = pd.Series([edge.get_statistic(name) for edge in edges], dtype=float)
    table = pd.DataFrame(columns)
    table.insert(table.columns.get_loc(CAUSAL_STATISTICS[0]), "lag", build_column("lag", int))
    return table
