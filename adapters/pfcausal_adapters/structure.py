"""The answer of a structure-learning method: a graph, a causal order, or both."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PROBABILITY_FIELDS = ("p_forward", "p_reverse", "p_neither")
EDGE_RECORD_DTYPE = np.dtype(
    [
        *((name, np.int64) for name in ("source", "target", "lag")),
        ("orientation", "U16"),
        *((name, np.float64) for name in PROBABILITY_FIELDS),
    ]
)


class Mark(IntEnum):
    """An endpoint mark of a partial ancestral graph (PAG), with the codes of R's pcalg."""

    NONE = 0
    CIRCLE = 1
    ARROW = 2
    TAIL = 3


class _GraphAndOrder(NamedTuple):
    graph: Array | None = None
    order: list[int] | None = None


class Structure(_GraphAndOrder):
    """The tuple `(graph, order)`, with optional attributes that are not elements of it.

    Attributes:
        graph: Shape (columns, columns), or None. `graph[i, j] != 0` is the edge i → j, and an
            undirected edge is set in both directions.
        order: The column indices with sources first, or None.
        marks: Shape (columns, columns), or None. `marks[i, j]` is the `Mark` at j of the edge
            between i and j.
        lagged_graph: Shape (columns, columns, largest lag + 1), or None. `[i, j, k] != 0` is the
            edge from i at time t - k to j at time t. Only an edge at lag 0 can be undirected.
        dependent: Whether the method modelled the rows as dependent, or None if it does not say.
        edge_records: Shape (edges,) with `EDGE_RECORD_DTYPE`, or None. The fields are those of
            `pfcausal.Result.edges`, with column indices. Absent probabilities are NaN.
    """

    marks: Array | None = None
    lagged_graph: Array | None = None
    dependent: bool | None = None
    edge_records: Array | None = None

    def __new__(
        cls,
        graph: Array | None = None,
        order: list[int] | None = None,
        marks: Array | None = None,
        lagged_graph: Array | None = None,
        dependent: bool | None = None,
        edge_records: Array | None = None,
    ) -> "Structure":
        structure = super().__new__(cls, graph, order)
        structure.marks, structure.lagged_graph = marks, lagged_graph
        structure.dependent, structure.edge_records = dependent, edge_records
        return structure

    @classmethod
    def from_lagged_graph(cls, lagged_graph: Array, dependent: bool | None = None) -> "Structure":
        """Build the `Structure` of a time series.

        Args:
            lagged_graph, dependent: The attributes of those names.

        Returns:
            A structure whose `graph` is the summary graph: the edges at any lag, except self-loops.
        """
        graph = (lagged_graph != 0).any(axis=2)
        np.fill_diagonal(graph, False)
        return cls(graph, lagged_graph=lagged_graph, dependent=dependent)

    @classmethod
    def from_marks(cls, marks: Array) -> "Structure":
        """Build the `Structure` of a PAG.

        Args:
            marks: `Mark` codes of shape (columns, columns).

        Returns:
            A structure whose `graph` directs each edge that has exactly one arrowhead.
        """
        has_arrowhead = marks == Mark.ARROW
        return cls((marks != Mark.NONE) & (has_arrowhead | ~has_arrowhead.T), marks=marks)
