"""The encoded rows that scores read, with the columns indexed as graph nodes."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from pfcausal.data.canonical_form import canonicalize_columns
from pfcausal.data.column import Column, Family, IntArray, encode_nominal
from pfcausal.data.dependence.adjustment import Adjustment
from pfcausal.data.dependence.row_context import RowContext, build_row_context
from pfcausal.data.interventions import Interventions
from pfcausal.data.table import Table
from pfcausal.graph.pdag import NO_NODES, DirectedEdge, Edges, FamilyKey, Nodes

_SPARSE_COLUMN_RATIO = 3


@dataclass(frozen=True, eq=False)
class _ContextLabel:
    """The label of a context node, which equals no label of a column."""

    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class Dataset:
    """Encoded columns of N rows.

    `from_table` gives the canonical form, so no result depends on the user's row or column order.
    The nodes are the variables, then any context nodes, then the excluded columns. A context node
    can only be a parent: it is a lagged variable, or a hidden column such as the time.

    Attributes:
        names: each node's label.
        positions: each node's position in the user's table; -1 for a context node.
        columns: the column of each active node, that is, each one that was not excluded.
        row_indices: (N,) each row's position in the user's table.
        interventions: the experiment of each row, or None for observational data.
        derived_nodes: the nodes excluded as deterministic functions of others.
        relations: the nodes of each deterministic relation whose derived column is active.
        batch_nodes: the nodes with a batch effect: they also depend on the experiments that do
            not target them.
        lagged_nodes: the (variable, lag) of each lagged node.
        adjustment: what else scores and tests condition on, if rows are dependent.
        units: (N,) the group or block that folds and subsamples keep whole, if rows are dependent.
        group_level: one row for each group. Its constant columns count as excluded here.
        signs: for each variable, 1 if its codes increase with the user's values, -1 if they
            decrease, and 0 if those have no order.
    """

    names: list[Hashable]
    positions: list[int]
    columns: list[Column]
    row_indices: IntArray
    interventions: Interventions | None = None
    derived_nodes: Nodes = NO_NODES
    relations: tuple[Nodes, ...] = ()
    batch_nodes: Nodes = NO_NODES
    lagged_nodes: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    adjustment: Adjustment = field(default_factory=Adjustment)
    units: IntArray | None = None
    group_level: "Dataset | None" = None
    signs: Mapping[int, int] = field(default_factory=dict)

    @classmethod
    def from_table(cls, table: Table, interventions: Interventions | None = None) -> "Dataset":
        """Build the dataset of `table`. `interventions` covers the rows before preprocessing."""
        # The canonical form sees only ranks, so names order a column and its transform.
        keys = sorted(table.columns, key=lambda position: str(table.names[position]))
        columns = [table.columns[position] for position in keys]
        if interventions:
            columns.append(encode_nominal(interventions.experiment_indices[table.rows]))
        form = canonicalize_columns(columns)
        arranged = {keys[k]: form.columns[k] for k in form.column_order if k < len(keys)}
        active = [position for position in arranged if position not in table.constants]
        row_indices = table.rows[form.row_order]
        positions = active + [j for j in range(len(table.names)) if j not in active]
        dataset = cls(
            [table.names[position] for position in positions],
            positions,
            [arranged[position] for position in active],
            row_indices,
            interventions and interventions.select_rows(row_indices),
            frozenset(map(positions.index, table.derived)),
            tuple(frozenset(map(positions.index, members)) for members in table.relations),
            group_level=cls.from_table(table.group_table) if table.group_table else None,
            signs={
                node: _find_sign(arranged[j], table.columns[j], form.row_order)
                for node, j in enumerate(active)
                if j not in table.unordered
            },
        )
        if table.structure is None:
            return dataset
        constants = [column for j, column in arranged.items() if j in table.constants]
        structure = table.structure.select_rows(form.row_order)
        return dataset._add_context(build_row_context(dataset.columns, constants, structure))

    def _add_context(self, context: RowContext) -> "Dataset":
        texts = [f"{self.names[variable]}(t-{lag})" for variable, lag in context.lagged]
        labels = map(_ContextLabel, texts + ["the context"] * len(context.hidden))
        return replace(
            self._replace_context_nodes(list(labels), [*context.lagged.values(), *context.hidden]),
            lagged_nodes=dict(enumerate(context.lagged, len(self.columns))),
            adjustment=context.adjustment,
            units=context.units,
        ).select_rows(context.rows)

    def replace_context(self, adjustment: Adjustment) -> "Dataset":
        """Return the dataset without context nodes, and with this `adjustment`."""
        return replace(self._replace_context_nodes([], []), lagged_nodes={}, adjustment=adjustment)

    def _replace_context_nodes(self, labels: list[Hashable], columns: list[Column]) -> "Dataset":
        start, end = self.variable_count, len(self.columns)

        def shift_nodes(nodes: Nodes) -> Nodes:
            return frozenset(j + (j >= end) * (start + len(columns) - end) for j in nodes)

        return replace(
            self,
            names=[*self.names[:start], *labels, *self.names[end:]],
            positions=[*self.positions[:start], *[-1] * len(columns), *self.positions[end:]],
            columns=[*self.columns[:start], *columns],
            derived_nodes=shift_nodes(self.derived_nodes),
            relations=tuple(map(shift_nodes, self.relations)),
        )

    @property
    def row_count(self) -> int:
        """N, the number of rows."""
        return len(self.columns[0].codes)

    @cached_property
    def active_nodes(self) -> Nodes:
        """The nodes that have a column."""
        return frozenset(range(len(self.columns)))

    @cached_property
    def nodes(self) -> dict[int, int]:
        """The node of each position in the user's table."""
        return {position: node for node, position in enumerate(self.positions) if position >= 0}

    @cached_property
    def variable_count(self) -> int:
        """The number of active nodes that are columns of the user's table."""
        return len(self.columns) - self.positions.count(-1)

    @property
    def context_nodes(self) -> range:
        """The lagged nodes, then the hidden ones."""
        return range(self.variable_count, len(self.columns))

    @property
    def hidden_nodes(self) -> range:
        """The context nodes whose edges are not reported."""
        return self.context_nodes[len(self.lagged_nodes) :]

    @property
    def autoregressive_edges(self) -> Edges:
        """The edges from each lagged node to its own variable."""
        return frozenset((node, variable) for node, (variable, _) in self.lagged_nodes.items())

    @property
    def excluded_nodes(self) -> range:
        """The nodes that preprocessing excluded."""
        return range(len(self.columns), len(self.names))

    @cached_property
    def is_complete(self) -> bool:
        """Whether no value is missing."""
        columns = chain(self.columns, *self.adjustment.covariates.values())
        return all(column.observed.all() for column in columns)

    @cached_property
    def sparse_nodes(self) -> Nodes:
        """The nodes with under a third as many observed values as the second fullest."""
        counts = np.array([column.observed.sum() for column in self.columns])
        is_sparse = _SPARSE_COLUMN_RATIO * counts < np.sort(counts)[-2:][0]
        return frozenset(np.flatnonzero(is_sparse).tolist())

    @cached_property
    def observational_row_counts(self) -> list[int]:
        """For each node, the number of rows without a hard intervention on it."""
        nodes = range(len(self.names))
        if self.interventions is None or not self.interventions.hard:
            return [self.row_count] * len(nodes)
        return [self.row_count - int(np.count_nonzero(self.get_regimes(node))) for node in nodes]

    def select_rows(self, rows: IntArray) -> "Dataset":
        """Return the dataset of the rows at the indices `rows`."""
        return replace(
            self,
            columns=[column.select_rows(rows) for column in self.columns],
            adjustment=self.adjustment.select_rows(rows),
            units=None if self.units is None else self.units[rows],
            row_indices=self.row_indices[rows],
            interventions=self.interventions and self.interventions.select_rows(rows),
        )

    def locate_edge(self, edge: DirectedEdge) -> tuple[int, int, int]:
        """Return the positions of the source and the target of `edge`, and its lag."""
        source, lag = self.lagged_nodes.get(edge[0], (edge[0], 0))
        return self.positions[source], self.positions[edge[1]], lag

    def label_edge(self, edge: DirectedEdge) -> tuple[Hashable, Hashable, int]:
        """Return the labels of the source and the target of `edge`, and its lag."""
        source, lag = self.lagged_nodes.get(edge[0], (edge[0], 0))
        return self.names[source], self.names[edge[1]], lag

    def get_sign(self, node: int) -> int:
        """Return the entry of `signs` for `node` or the variable that it lags; otherwise 0."""
        return self.signs.get(self.lagged_nodes.get(node, (node,))[0], 0)

    def get_regimes(self, node: int) -> IntArray:
        """Return (N,) 0 where `node` was not intervened on, else the experiment's index plus 1."""
        if self.interventions is None:
            return np.zeros(self.row_count, dtype=np.int64)
        return self.interventions.get_regimes(self.names[node])

    def get_family(self, key: FamilyKey) -> Family:
        """Return the columns of a node and its parents, as a likelihood model takes them."""
        node, parents = key
        base = self._base_families[node]
        columns = (self.columns[j] for j in sorted(parents))
        return Family(
            base.target, (*columns, *base.parents, *self.adjustment.list_covariates(node, parents))
        )

    @cached_property
    def _base_families(self) -> list[Family]:
        """Each node's family without parents.

        A hard intervention masks the target in its rows. A soft one is a permanent extra parent,
        and with a batch effect that parent distinguishes all experiments.
        """
        targets = [self.adjustment.increments.get(*item) for item in enumerate(self.columns)]
        if (interventions := self.interventions) is None:
            return [Family(target, ()) for target in targets]
        families, experiments = [], interventions.encode_experiments()
        for node, target in enumerate(targets):
            regimes, parents = self.get_regimes(node), []
            if regimes.any() and interventions.hard:
                masked = replace(target, codes=np.where(regimes, -1, target.codes))
                target = masked.select_rows(np.arange(self.row_count))
            if node in self.batch_nodes:
                parents.append(experiments)
            elif regimes.any() and not interventions.hard:
                parents.append(encode_nominal(regimes))
            families.append(Family(target, tuple(parents)))
        return families


def _find_sign(arranged: Column, original: Column, row_order: IntArray) -> int:
    """The canonical form may exchange the two levels of a binary column."""
    if original.nominal:
        return 0
    return 1 if np.array_equal(arranged.codes, original.codes[row_order]) else -1
