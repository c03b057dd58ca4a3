"""What every step of the pipeline receives, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from pfcausal.data.dataset import Dataset
from pfcausal.data.splitter import RowSplitter
from pfcausal.diagnostics.records import Diagnostic
from pfcausal.discovery.config import Heuristic, PipelineConfig, Search
from pfcausal.discovery.lag_constraints import extend_constraints
from pfcausal.graph.constraints import Constraints
from pfcausal.graph.pag import PAG
from pfcausal.graph.pdag import PDAG, DirectedEdge, ParentSetChange
from pfcausal.independence.node_tests import NodeTests
from pfcausal.independence.parent_tests import ParentTests
from pfcausal.likelihood.store import LikelihoodStore
from pfcausal.models.ordering import predict_order_scores
from pfcausal.models.resolution import ModelSet
from pfcausal.progress import ProgressReporter
from pfcausal.scoring.basis_bic import BasisBIC
from pfcausal.scoring.local_score import LocalScore
from pfcausal.scoring.penalty import Penalty
from pfcausal.scoring.screening import ScreenedScore

# The score reads this many rows, in turn. Its error grows with the rows, so more would resolve
# little. The independence test reads more.
SCORE_ROW_COUNTS = (2000, 8000)
_MAX_TEST_ROW_COUNT = 250_000
# An edge with fewer nats than this is scored again on up to this many rows.
_SETTLED_NATS, _MAX_EVIDENCE_ROW_COUNT = 50.0, 100_000
# A subsample is skipped unless the dataset is this many times larger.
_MIN_SUBSAMPLING_RATIO = 1.5
# The order network's time and memory grow with the square of the columns.
_MAX_ORDER_NETWORK_COLUMNS = 150


@dataclass(frozen=True)
class StructureFit:
    """The value that each step takes and returns.

    Attributes:
        order: a topological order of `dag`.
        dag: the current graph.
        constraints: the context's constraints, plus those that earlier steps have added.
        linear_dag: the linear model's graph, if `order` is that model's.
        confounded_pairs: weakly dependent pairs that get no edge in `dag`, the clearest first.
        orientations: "known", "compelled" or "preferred" by edge; any other edge is undecided.
        evidence: the held-out log-likelihood ratio of each edge, in nats.
        diagnostics: findings about the graph.
        pag: the partial ancestral graph, or None before its step.
        intervention_margins: each edge's lead over its reverse on interventional rows, in nats.
        swap_deltas: what an edge would gain at best from a neighbor of its source, in nats.
        proxy_ties: by edge, a parent of its source that would score about as high, and that gain.
        probabilities: by edge, that its source causes its target, the reverse, and neither.
        effects: the standardised average effect of each edge that has one.
    """

    order: tuple[int, ...]
    dag: PDAG
    constraints: Constraints
    linear_dag: PDAG | None = None
    orientations: Mapping[DirectedEdge, str] = field(default_factory=dict)
    evidence: Mapping[DirectedEdge, float] = field(default_factory=dict)
    diagnostics: tuple[Diagnostic, ...] = ()
    pag: PAG | None = None
    confounded_pairs: tuple[DirectedEdge, ...] = ()
    intervention_margins: Mapping[DirectedEdge, float] = field(default_factory=dict)
    swap_deltas: Mapping[DirectedEdge, float] = field(default_factory=dict)
    proxy_ties: Mapping[DirectedEdge, tuple[int, float]] = field(default_factory=dict)
    effects: Mapping[DirectedEdge, float] = field(default_factory=dict)
    probabilities: Mapping[DirectedEdge, tuple[float, ...]] = field(default_factory=dict)


class Incumbent:
    """The best DAG so far, which is the result if the pipeline is stopped early."""

    def __init__(self, dag: PDAG, progress: ProgressReporter) -> None:
        self.dag, self._progress = dag, progress

    def update(self, dag: PDAG) -> None:
        """Store `dag`, then check the deadline."""
        self.dag = dag
        self._progress.add_work(0)


@dataclass(frozen=True, eq=False)
class SearchContext:
    """The inputs of one run. A copy from `dataclasses.replace` shares the cached model outputs.

    Attributes:
        constraints: the user's background knowledge.
        get_parent_tests: returns the cached screening tests on a number of rows.
        get_node_tests: returns the cached independence tests on at most a number of rows.
        has_averaged_rows: whether each row is the mean of a group.
    """

    dataset: Dataset
    constraints: Constraints
    config: PipelineConfig
    models: ModelSet
    progress: ProgressReporter
    likelihoods: LikelihoodStore
    get_parent_tests: Callable[[int], ParentTests]
    get_node_tests: Callable[[int], NodeTests]
    has_averaged_rows: bool = False

    @property
    def independence(self) -> NodeTests:
        """The conditional independence test that decides edges."""
        return self.get_node_tests(min(self.dataset.row_count, _MAX_TEST_ROW_COUNT))

    @cached_property
    def incumbent(self) -> Incumbent:
        """The best DAG of this run so far."""
        order = self.constraints.project_order(range(self.constraints.node_count))
        return Incumbent(self.constraints.build_minimal_dag(order), self.progress)

    @cached_property
    def cross_validated_score(self) -> LocalScore:
        """The K-fold score, which decides the edges."""
        likelihoods = self.likelihoods.get_cross_validated(self._score_row_counts[-1])
        return LocalScore(likelihoods, self._penalty, self.config.uses(Heuristic.MISSING_RESCALING))

    @cached_property
    def search_scores(self) -> list[LocalScore]:
        """The scores that guide a search, on increasing numbers of rows."""
        return list(map(self._build_search_score, self._score_row_counts))

    @cached_property
    def order_scores(self) -> np.ndarray | None:
        """The order network's score of each variable; None on a table that is too wide for it."""
        dataset = self.search_scores[0].dataset
        if dataset.variable_count > _MAX_ORDER_NETWORK_COLUMNS:
            return None
        network = self.models.bundle.order_network
        return predict_order_scores(network, dataset.columns[: dataset.variable_count])

    @cached_property
    def additive_bic(self) -> BasisBIC:
        """The closed-form score that proposes graphs, on the rows of the first search score."""
        return BasisBIC(self.search_scores[0].dataset, additive=True)

    @cached_property
    def linear_bic(self) -> BasisBIC:
        """The BIC of the linear Gaussian model, on all rows."""
        return BasisBIC(self.dataset, additive=False)

    def compute_evidence(self, changes: Sequence[ParentSetChange]) -> list[float]:
        """Return each change's K-fold log-likelihood ratio, extrapolated to all rows if needed."""
        row_count, pending = self.dataset.row_count, changes
        ratios: dict[ParentSetChange, float] = {}
        smaller = self.cross_validated_score.dataset.row_count
        for count in sorted({smaller, max(smaller, min(row_count, _MAX_EVIDENCE_ROW_COUNT))}):
            values = self.likelihoods.get_cross_validated(count).compute_ratios(pending)
            measured = dict(zip(pending, values, strict=True))
            ratios |= {change: ratio * row_count / count for change, ratio in measured.items()}
            pending = [change for change in pending if abs(measured[change]) < _SETTLED_NATS]
            if not pending:
                break
        return [ratios[change] for change in changes]

    @property
    def has_leave_one_out(self) -> bool:
        """Whether `search_scores` are leave-one-out approximations."""
        return self.models.leave_one_out is not None and self.config.uses(Heuristic.LEAVE_ONE_OUT)

    @property
    def tests_edges(self) -> bool:
        """Whether the independence test decides edges. GES, an explicit threshold and a model
        without residuals leave every decision to the score.
        """
        is_ges = self.config.search in (Search.GES, Search.GES_FIRST)
        is_automatic = self.config.score.threshold is None
        return is_automatic and not is_ges and self.models.leave_one_out is not None

    @cached_property
    def _score_row_counts(self) -> list[int]:
        dataset, (first, last) = self.dataset, SCORE_ROW_COUNTS
        if not self.config.uses(Heuristic.ROW_SUBSAMPLING):
            return [dataset.row_count]
        # A sparse column needs its observed rows, and without the test only the score finds edges.
        last = (
            last * dataset.row_count // max(1, min(int(c.observed.sum()) for c in dataset.columns))
        )
        if _MIN_SUBSAMPLING_RATIO * last >= dataset.row_count or not self.tests_edges:
            last = dataset.row_count
        return [first, last] if _MIN_SUBSAMPLING_RATIO * first < last else [last]

    @cached_property
    def _penalty(self) -> Penalty:
        config, calibration = self.config, self.models.bundle.calibration
        if not config.uses(Heuristic.THRESHOLD_ERROR_TERM):
            calibration = replace(calibration, model_error_per_row=0)
        if not config.uses(Heuristic.THRESHOLD_SMALL_SAMPLE_TERM):
            calibration = replace(calibration, threshold_small_sample=0)
        prior = config.score.prior * config.uses(Heuristic.GRAPH_PRIOR)
        return Penalty(config.score.threshold, prior, calibration)

    def _build_search_score(self, row_count: int) -> LocalScore:
        options = self._penalty, self.config.uses(Heuristic.MISSING_RESCALING)
        if not self.has_leave_one_out:
            return LocalScore(self.likelihoods.get_cross_validated(row_count), *options)
        if not self.config.uses(Heuristic.SCREENING):
            return LocalScore(self.likelihoods.get_leave_one_out(row_count), *options)
        return ScreenedScore(self.get_parent_tests(row_count), *options)


def create_context(
    dataset: Dataset,
    config: PipelineConfig,
    models: ModelSet,
    constraints: Constraints | None = None,
    progress: ProgressReporter | None = None,
) -> SearchContext:
    """Return a context with empty caches; by default unconstrained, silent and with no deadline."""
    progress, splitter = progress or ProgressReporter(), RowSplitter(config.score.seed)
    likelihoods = LikelihoodStore(dataset, models, splitter, config.score.folds, progress.add_work)

    def create_node_tests(row_count: int) -> NodeTests:
        rows = splitter.draw_subsample(dataset, row_count)
        return NodeTests(rows, models.residual_model, progress.add_work)

    return SearchContext(
        dataset,
        extend_constraints(constraints or Constraints(len(dataset.names)), dataset),
        config,
        models,
        progress,
        likelihoods,
        cache(lambda row_count: ParentTests(likelihoods.get_leave_one_out(row_count))),
        cache(create_node_tests),
    )
