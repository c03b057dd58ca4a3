"""The public result of a search, and its constructor."""

import platform
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd

from pfcausal.data.declarations import ColumnTypes, NaValues
from pfcausal.data.table import Table, TableLike
from pfcausal.diagnostics.records import Diagnostic
from pfcausal.errors import InputError
from pfcausal.result.classification import DEFAULT_MIN_PROBABILITY, validate_min_probability
from pfcausal.result.content import ResultContent
from pfcausal.result.content import build_support_table as build_support_table
from pfcausal.result.dagitty import format_dagitty
from pfcausal.result.dowhy_data import build_dowhy_inputs
from pfcausal.result.dowhy_graph import build_dowhy_graph, list_dowhy_warnings, parse_query
from pfcausal.result.edge import Edge
from pfcausal.result.explanation import explain_edge
from pfcausal.result.export import build_general_graph
from pfcausal.result.files import draw_figure, load_result, render_figure, save_result
from pfcausal.result.graphs import build_tigramite_array
from pfcausal.result.methods_text import format_methods
from pfcausal.result.pag import PAGEdge
from pfcausal.result.plot_options import PlotOptions, parse_plot_options
from pfcausal.result.selection import GraphName, select_graph
from pfcausal.result.serialization import format_json
from pfcausal.result.text import (
    CONTEMPORANEOUS_MESSAGE,
    UNFINISHED_MESSAGE,
    format_pag,
    format_result,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(ResultContent):
    """The graph that `discover` returns, on the user's column labels.

    Attributes:
        nodes: the label of every column, in the table's order.
        rows: the number of rows that were used.
        finished: False if the time budget or Ctrl-C stopped the run early.
        support: a DataFrame of each pair's selection frequencies, or None without subsamples.
        diagnostics: the records behind `notes`, each with a `code`, `columns` and `values`.
        settings, versions: the options and the library versions that repeat the run.
    """

    @cached_property
    def consensus(self) -> "Result | None":
        """The majority graph of the subsamples, as a result. None without subsamples."""
        if self.consensus_edges is None:
            return None
        return replace(
            self, edge_records=self.consensus_edges, consensus_edges=None, tested_pag=None
        )

    def explain_edge(self, a: Hashable, b: Hashable) -> str:
        """Say why two columns have an edge or have none, from what the result records.

        Args:
            a: the label of one column.
            b: the label of the other. In a time series it may equal `a`, for the self-lags.

        Returns:
            Lines of text. For an edge at any lag: its probabilities, evidence, effect and support,
            and whether its direction is established. Without one: an exclusion or the knowledge
            that rules it out, its support, and a path between the columns. Then the PAG's edge and
            the diagnostics of the pair.

        Raises:
            InputError: `a` or `b` is not a column, or both denote one variable.
        """
        return explain_edge(self, a, b)

    def format_methods(self) -> str:
        """Return a methods paragraph with the data, settings and versions, then its references."""
        return format_methods(self)

    def to_dowhy(
        self, treatment: Hashable = None, outcome: Hashable = None
    ) -> "nx.DiGraph[Hashable]":
        """Convert the result for the `graph` parameter of DoWhy's `CausalModel`.

        Args:
            treatment: the label of the treatment column, to check that the search used it. For a
                time series it may have a lag, as in "x(t-2)".
            outcome: the label of the outcome column, likewise.

        Returns:
            `dag` without the excluded columns. DoWhy then raises an error for such a column,
            where it would report an effect of 0 for an isolated node. Every indicator of a
            one-hot group has the group's edges, so DoWhy adjusts for all of them. If `treatment`
            is an indicator, the others of its group are omitted: they are its control rows.

            An edge whose direction is not established has `arbitrary=True`. An edge that is
            established against `dag` is reversed, as is an arbitrary one that would close a cycle.

            For a time series, it is a window graph on names such as "x" and "x(t-1)" that holds
            every parent of `treatment`; by default, of each node up to `max_lag`. An unobserved
            node stands for the earlier time steps. With both `treatment` and `outcome`, only they
            and their ancestors are kept.

            It trusts every absent edge. For an effect estimate, prefer `build_dowhy_inputs`.

        Raises:
            InputError: `treatment` or `outcome` is excluded, or is not a column.

        Warns:
            UserWarning: a direction is not established, or the rows are grouped or a time series.
        """
        graph = build_dowhy_graph(self, parse_query(self, treatment, outcome))
        self._warn_if_unfinished()
        for message in list_dowhy_warnings(self):
            warnings.warn(message, stacklevel=2)
        return graph

    def build_dowhy_inputs(
        self,
        data: TableLike,
        treatment: Hashable,
        outcome: Hashable,
        *,
        types: ColumnTypes | None = None,
        na_values: NaValues | None = None,
    ) -> dict[str, Any]:
        """Build the arguments of DoWhy's `CausalModel` for a cautious estimate of a total effect.

        The adjustment set has every searched column that is not a possible effect of `treatment`
        by time, the tiers or the graph, whether or not the search found its edges.

        Args:
            data: the table that was searched, or another with the same columns.
            treatment: the label of the treatment column; with a lag, a name such as "x(t-2)".
            outcome: the label of the outcome column.
            types: as in `discover`.
            na_values: as in `discover`.

        Returns:
            `treatment` and `outcome` as text, `graph`, and `data` with a column for each node. The
            graph has the edge `treatment` -> `outcome`, and the adjustment set as their common
            causes, with the experiment, the group, the time and its seasons. `data` has the
            complete rows that intervene on no effect of `treatment`. Lags never cross a group or a
            gap: a row that lacks an earlier row is omitted.

        Raises:
            InputError: it is not established that `treatment` precedes `outcome`, or whether a
                column is an effect of `treatment`; `treatment` or `outcome` is excluded; or `data`
                does not fit the result.

        Warns:
            UserWarning: only the search, without knowledge, puts a column after `treatment`; the
                PAG has a latent confounder of the pair; rows are omitted; or they are a panel.
        """
        inputs, messages = build_dowhy_inputs(self, data, treatment, outcome, types, na_values)
        self._warn_if_unfinished()
        for message in messages:
            warnings.warn(message, stacklevel=2)
        return inputs

    def to_causallearn(self, *, pag: bool = False) -> Any:
        """Convert the result for causal-learn. Requires the `causallearn` extra.

        Args:
            pag: whether to convert the PAG instead of the CPDAG.

        Returns:
            The graph as a `GeneralGraph`, with the nodes in the table's order. An array's
            columns are named X1, X2 and so on, as causal-learn names them. For a time series it
            is the window graph: `variables`, then the same at lag 1, as in "x(t-1)", and so on.

        Warns:
            UserWarning: `pag` is set for a time series, whose PAG omits the lagged edges.
        """
        self._warn_if_unfinished()
        if pag and self.max_lag:
            warnings.warn(CONTEMPORANEOUS_MESSAGE, stacklevel=2)
        return build_general_graph(self, "pag" if pag else "window" if self.max_lag else "cpdag")

    def to_tigramite(self) -> np.ndarray:
        """Convert the result to tigramite's graph array. It does not require tigramite.

        Returns:
            An array of strings of shape (D, D, `max_lag` + 1) for the D `variables`. `[i, j, lag]`
            is "-->" if variable i causes j at that lag, and "" without an edge. At lag 0, `[j, i]`
            mirrors `[i, j]` as "<--", and a preferred or undecided edge is "o-o".
        """
        self._warn_if_unfinished()
        return build_tigramite_array(self.variables, self.get_edges(), self.max_lag)

    def to_dagitty(self, *, graph: GraphName | None = None, pag: bool = False) -> str:
        """Convert the result to dagitty's model syntax, for its R package or its web page.

        Args:
            graph: as in `draw`, but the window graph replaces the summary graph of a time series.
            pag: whether to convert the PAG, as `graph="pag"` does.

        Returns:
            A `dag`, a `pdag` if an edge is undirected, or a `pag`; without the excluded columns.
            By default, only an established edge is directed.
        """
        self._warn_if_unfinished()
        return format_dagitty(self, select_graph(self, graph, pag), DEFAULT_MIN_PROBABILITY)

    def draw(
        self,
        *,
        graph: GraphName | None = None,
        pag: bool = False,
        labels: Mapping[Any, str] | None = None,
        size: tuple[float, float] | None = None,
        highlight: Hashable | Iterable[Hashable] = None,
        min_probability: float = DEFAULT_MIN_PROBABILITY,
    ) -> "Figure":
        """Plot the graph in layers, with causes to the left of their effects where possible.

        Args:
            graph: "summary", the default, shows each edge as established, leaning or open, with its
                probability and sign; "window" does so with a node for each lag of a time series.
                "cpdag" is the plain Markov equivalence class, and "pag" the PAG.
            pag: whether to plot the PAG, as `graph="pag"` does.
            labels: the text to show in place of a column's name, by that name.
            size: the width and height in inches. The plot is scaled to fit, with its fonts, and
                keeps its proportions. By default, the figure fits 10-point labels.
            highlight: the column or columns that get a thick border.
            min_probability: the probability from which a direction is established; above 0.5.

        Returns:
            A Matplotlib figure.

        Raises:
            InputError: the `plot` extra is not installed, the graph has over 1,000 edges, or an
                option is invalid.
        """
        options = parse_plot_options(self, labels, size, highlight, min_probability)
        return draw_figure(self, select_graph(self, graph, pag), options)

    def save(
        self,
        path: str | Path,
        *,
        graph: GraphName | None = None,
        pag: bool = False,
        min_probability: float = DEFAULT_MIN_PROBABILITY,
    ) -> None:
        """Write the result to a file, atomically.

        Args:
            path: the destination, whose suffix selects the format. `.json` holds the whole result;
                `.png`, `.svg` and `.pdf` the plot; `.graphml`, `.dot` and `.dagitty` the graph;
                `.csv`, `.matrix.csv` and `.support.csv` (or `.tsv`) hold `edges`, `matrix` and
                `support`.
            graph: the graph in a plot or graph file, as in `draw`. A name such as
                `graph.window.png` or `graph.pag.csv` implies it.
            pag: whether a plot, graph file or edge table holds the PAG.
            min_probability: as in `draw`, for a plot, a `.dot` file or a `.dagitty` file.

        Raises:
            InputError: `path` cannot be written, or is a table or JSON file that is not a result.
        """
        save_result(self, Path(path), graph, pag, validate_min_probability(min_probability))

    @staticmethod
    def load(path: str | Path) -> "Result":
        """Read a result that this release or an earlier one saved as JSON.

        Args:
            path: the `.json` file.

        Returns:
            The result as it was saved.

        Raises:
            InputError: the file is unreadable, malformed, or from a later release.
        """
        return Result(**vars(load_result(Path(path))))

    def to_json(self) -> str:
        """Return the whole result as JSON text, with one entry for each edge of the CPDAG."""
        return format_json(self)

    def format_pag(self) -> str:
        """Return the PAG as text: a line such as `a o-> b` for each edge, and a legend."""
        return format_pag(self)

    def __repr__(self) -> str:
        return format_result(self)

    def _repr_svg_(self) -> str | None:
        """Return the plot for notebooks, which fall back on `__repr__` if it is None."""
        try:
            return render_figure(self, "summary", PlotOptions(), "svg").decode()
        except InputError:
            return None

    def _warn_if_unfinished(self) -> None:
        if not self.finished:
            warnings.warn(UNFINISHED_MESSAGE, stacklevel=3)


def build_result(
    table: Table,
    edges: Sequence[Edge],
    settings: dict[str, Any],
    *,
    diagnostics: Iterable[Diagnostic] = (),
    finished: bool = True,
    tiers: Iterable[Iterable[Hashable]] = (),
    support: pd.DataFrame | None = None,
    consensus: Sequence[Edge] | None = None,
    pag: Sequence[PAGEdge] | None = None,
) -> Result:
    """Assemble the result of a search.

    Args:
        table: the table that was searched.
        edges: the edges, on the labels in `table.names`.
        settings: the options of the search.
        diagnostics: the findings of the search, which follow those of `table`.
        finished: False if the search stopped early.
        tiers: the temporal tiers of the background knowledge, earliest first.
        support: the selection frequencies, from `build_support_table`.
        consensus: the edges of the subsamples' majority graph.
        pag: the edges of the PAG, or None if its independence tests were not run.

    Returns:
        The result, with the versions of the installed libraries.
    """
    uses_tabpfn = str(settings.get("model")).casefold().startswith("tabpfn")
    return Result(
        nodes=table.names,
        edge_records=tuple(edges),
        rows=len(table.rows),
        diagnostics=[*table.diagnostics, *diagnostics],
        column_types={table.names[index]: name for index, name in table.column_types.items()},
        settings=settings,
        versions=get_library_versions(uses_tabpfn),
        finished=finished,
        tiers=[list(tier) for tier in tiers],
        support=support,
        consensus_edges=None if consensus is None else tuple(consensus),
        tested_pag=None if pag is None else tuple(pag),
    )


def get_library_versions(include_tabpfn: bool = False) -> dict[str, str]:
    """Return the versions of Python and of the numerical libraries, by name."""
    libraries = ["pfcausal", "torch", "numpy", "scipy", "pandas", *["tabpfn"] * include_tabpfn]
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}
