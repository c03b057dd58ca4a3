"""The order learner, with the interface of dodiscover's SCORE and CAM."""

from collections.abc import Hashable, Iterable, Sequence
from inspect import signature
from itertools import combinations
from pathlib import Path
from typing import Any

import networkx as nx
import torch

from pfcausal.data.declarations import ColumnTypes, NaValues
from pfcausal.data.dependence.options import DependenceOptions
from pfcausal.data.frames import convert_to_frame
from pfcausal.data.table import MAX_ORDERED_COLUMNS, TableLike, require_within_limits
from pfcausal.discovery.config import DEFAULT_FDR, PipelineConfig, Search, Stage
from pfcausal.discovery.context import create_context
from pfcausal.discovery.inputs import prepare_inputs
from pfcausal.discovery.pipeline import learn_structure
from pfcausal.discovery.reporting import describe_score, report_fit
from pfcausal.models.ordering import predict_node_order
from pfcausal.models.resolution import resolve_models
from pfcausal.progress import ProgressReporter
from pfcausal.result.result import Result
from pfcausal.scoring.config import ScoreConfig
from pfcausal.validation import use_default_errstate

DEFAULT_MAX_ROWS = 5000


class TabOrder:
    """Learn a causal order of a table's columns, and a graph along it.

    Values may be missing. With `refine=False, prune=False` this is one forward pass of the order
    network, as in the TabOrder paper; docs/networks.md says how that network differs from theirs.

    Args:
        prune: keep only the edges that the PFN score supports.
        refine: improve the network's order with the order search of `discover`.
        fdr: the false discovery rate at which pruning admits weak edges, as in `discover`.
        max_rows: use a fixed sample of this many rows if there are more.
        time: the time column of a series, as for `discover`.
        group: the group column of clustered rows or a panel, as for `discover`.
        max_lag: the longest lag, as for `discover`. Only `result_` has the lagged edges.
        detect_dependence: whether to test for a time and a group that are not given.
        types: column types in place of those inferred, as for `discover`.
        na_values: the missing-value codes, as for `discover`.
        weights: a file from `pfcausal train`, or "paper" for the paper's architecture trained by
            its likelihood alone (docs/taborder-paper.md). By default, the shipped order network.
        seed: determines the score's folds.
        device: "cpu" or "cuda".
        progress: whether to show progress on stderr; by default, only on a terminal.

    Attributes:
        order_: column positions, sources first.
        graph_: a `networkx.DiGraph` on the column labels, with edges from cause to effect.
        result_: the pruned graph as a `Result`, or None without pruning. `graph_` has its
            orientations as the edge attribute `orientation`.
        order_graph_: the complete DAG of the order.
        labels_to_nodes: the position of each column label.
        nodes_to_labels: the label of each column position.
        notes_: the diagnostics, as text.
    """

    def __init__(
        self,
        prune: bool = True,
        refine: bool = True,
        *,
        fdr: float = DEFAULT_FDR,
        max_rows: int = DEFAULT_MAX_ROWS,
        time: Hashable | None = None,
        group: Hashable | None = None,
        max_lag: int | None = None,
        detect_dependence: bool = True,
        types: ColumnTypes | None = None,
        na_values: NaValues | None = None,
        weights: str | Path | None = None,
        seed: int = 0,
        device: str | torch.device = "cpu",
        progress: bool | None = None,
    ) -> None:
        self.prune, self.refine, self.max_rows, self.types = prune, refine, max_rows, types
        self.fdr, self.na_values, self.detect_dependence = fdr, na_values, detect_dependence
        self.time, self.group, self.max_lag = time, group, max_lag
        self.weights, self.seed, self.device, self.progress = weights, seed, device, progress

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments by name, for `sklearn.clone`. `deep` is ignored."""
        # Subclassing `BaseEstimator` would add the import of scikit-learn to every command.
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    @use_default_errstate()
    def learn_graph(self, data_df: TableLike, context: Any = None) -> None:
        """Learn the order and the graph, and set the attributes.

        Args:
            data_df: a DataFrame or array of shape (observations, variables).
            context: a dodiscover `Context`, or background knowledge as `discover` takes it.
        """
        config = PipelineConfig(
            ScoreConfig(seed=self.seed),
            Search.REFINE if self.refine else Search.NONE,
            Stage.STATISTICS if self.prune else Stage.ORDER,
            self.fdr,
        )
        frame = convert_to_frame(data_df)
        require_within_limits(len(frame), len(frame.columns), MAX_ORDERED_COLUMNS)
        table, knowledge, dataset, constraints = prepare_inputs(
            frame,
            context,
            DependenceOptions(self.time, self.group, self.max_lag, self.detect_dependence),
            types=self.types,
            na_values=self.na_values,
            max_rows=self.max_rows,
        )
        models = resolve_models(device=self.device, order_weights=self.weights)
        table.report_diagnostics()
        with ProgressReporter(self.progress if self.refine or self.prune else False) as reporter:
            search_context = create_context(dataset, config, models, constraints, reporter)
            initial_order = predict_node_order(models.bundle, dataset)
            fit = learn_structure(search_context, initial_order)

        # The search leaves unrelated columns in an arbitrary order, so they keep the network's.
        order = search_context.constraints.project_order(initial_order, fit.dag)
        order = tuple(node for node in order if node not in dataset.context_nodes)
        names, pairs = dataset.names, list(combinations(order, 2))
        self.order_ = [dataset.positions[node] for node in order]
        self.order_graph_ = _build_graph(table.names, [(names[a], names[b]) for a, b in pairs])
        self.nodes_to_labels = dict(enumerate(table.names))
        self.labels_to_nodes = {label: node for node, label in self.nodes_to_labels.items()}
        self.result_: Result | None = None
        if self.prune:
            settings = {"search": "taborder", "refine": self.refine}
            settings |= describe_score(search_context, self.device)
            settings |= {"knowledge": knowledge.to_settings()}
            self.result_ = report_fit(fit, search_context, table, knowledge, settings)
            self.graph_ = _build_graph(table.names, self.result_.dag.edges(data=True))
        else:
            allowed = constraints.allowed_parents
            edges = [(names[a], names[b]) for a, b in pairs if a in allowed[b]]
            self.graph_ = _build_graph(table.names, edges)
        self.notes_ = (self.result_ or table).notes


def _build_graph(names: Sequence[Hashable], edges: Iterable[Any]) -> "nx.DiGraph[Hashable]":
    graph: nx.DiGraph[Hashable] = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(edges, weight=1.0)
    return graph
