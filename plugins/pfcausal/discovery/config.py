"""The frozen configuration of the structure-learning pipeline."""

from dataclasses import dataclass, field
from enum import IntEnum, StrEnum, auto

from pfcausal.errors import InputError
from pfcausal.scoring.config import ScoreConfig
from pfcausal.validation import validate_number

DEFAULT_FDR = 0.05


class Search(StrEnum):
    """How the pipeline finds a graph. The first three are the `search` option of `discover`."""

    ORDER = "order"
    GES = "ges"
    GES_FIRST = "ges-first"
    # The order search from the caller's initial order only.
    REFINE = "refine"
    # No search: the caller's initial order is kept.
    NONE = "none"


class Stage(IntEnum):
    """The outputs of the pipeline, in the order in which it computes them."""

    ORDER = auto()
    DAG = auto()
    CPDAG = auto()
    ANNOTATIONS = auto()
    STATISTICS = auto()


class Heuristic(StrEnum):
    """A part of the default search that `pfcausal-bench ablate` can disable."""

    ROW_SUBSAMPLING = auto()
    SPARSE_ANCHORING = auto()
    LINEAR_START = auto()
    LINEAR_PREFERENCE = auto()
    LINEAR_EDGES = auto()
    ADDITIVE_START = auto()
    NETWORK_START = auto()
    RANKED_PARENTS = auto()
    REVERSAL_BOUND = auto()
    EARLY_STOPPING = auto()
    SCREENING = auto()
    LEAVE_ONE_OUT = auto()
    THRESHOLD_ERROR_TERM = auto()
    THRESHOLD_SMALL_SAMPLE_TERM = auto()
    GRAPH_PRIOR = auto()
    MISSING_RESCALING = auto()
    PARENT_SWAP = auto()
    WEAK_EDGES = auto()
    WEAK_CLIQUES = auto()
    REDUNDANT_EDGES = auto()
    INTERVENTION_ORIENTATION = auto()


@dataclass(frozen=True)
class PipelineConfig:
    """Everything but the data, the constraints and the models that determines a graph.

    Attributes:
        score: the options of the score.
        search: the search to run.
        last_stage: the pipeline stops once it has this output.
        fdr: the false discovery rate at which the independence test admits edges.
        disabled: the heuristics to leave out, for an ablation.
    """

    score: ScoreConfig = field(default_factory=ScoreConfig)
    search: Search = Search.ORDER
    last_stage: Stage = Stage.STATISTICS
    fdr: float = DEFAULT_FDR
    disabled: frozenset[Heuristic] = frozenset()

    def __post_init__(self) -> None:
        if not validate_number("fdr", self.fdr) < 1:
            raise InputError(f"fdr must be a rate below 1, such as 0.05, not {self.fdr!r}.")

    def uses(self, heuristic: Heuristic) -> bool:
        """Return whether `heuristic` is enabled."""
        return heuristic not in self.disabled
