"""`discover`: from a table to a causal graph."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import torch

from pfcausal.data.declarations import ColumnTypes, NaValues
from pfcausal.data.dependence.options import DependenceOptions
from pfcausal.data.table import TableLike
from pfcausal.discovery.config import DEFAULT_FDR, PipelineConfig, Search
from pfcausal.discovery.context import SearchContext, StructureFit, create_context
from pfcausal.discovery.inputs import prepare_inputs
from pfcausal.discovery.pipeline import build_partial_fit, learn_structure
from pfcausal.discovery.reporting import describe_score, report_fit
from pfcausal.discovery.stability import (
    SUBSAMPLE_FRACTION,
    LabeledGraph,
    generate_subsample_graphs,
    validate_subsample_size,
)
from pfcausal.discovery.workload import estimate_search_work
from pfcausal.errors import InputError
from pfcausal.models import LikelihoodModel
from pfcausal.models.resolution import resolve_models
from pfcausal.progress import ProgressReporter, SearchTimeoutError, compute_deadline
from pfcausal.result.result import Result
from pfcausal.scoring.config import DEFAULT_PRIOR, ScoreConfig
from pfcausal.validation import use_default_errstate, validate_integer, validate_number

_SEARCHES = (Search.ORDER, Search.GES, Search.GES_FIRST)


@use_default_errstate()
def discover(
    data: TableLike,
    *,
    knowledge: Any = None,
    interventions: Hashable | None = None,
    intervention_kind: str = "hard",
    time: Hashable | None = None,
    group: Hashable | None = None,
    max_lag: int | None = None,
    detect_dependence: bool = True,
    types: ColumnTypes | None = None,
    na_values: NaValues | None = None,
    max_parents: int | None = None,
    time_budget: float | None = None,
    subsamples: int = 0,
    n_jobs: int | None = None,
    model: str | LikelihoodModel = "bundled",
    search: str = "order",
    fdr: float = DEFAULT_FDR,
    threshold: float | None = None,
    prior: float = DEFAULT_PRIOR,
    folds: int = 5,
    seed: int = 0,
    device: str | torch.device = "cpu",
    progress: bool | None = None,
) -> Result:
    """Learn a causal graph of the columns of `data`.

    The score is that of PF-GES: the cross-validated likelihood of a prior-fitted network. The
    default search is pfcausal's own local search over causal orders; see docs/algorithm.md.

    Args:
        data: a DataFrame or array of shape (observations, variables). Values may be missing.
        knowledge: background knowledge: a `Knowledge`, the path of a file with one, or the
            equivalent object of a host library.
        interventions: the column whose cells name each row's intervened variables, separated by
            semicolons and empty for none.
        intervention_kind: "hard" if an intervention sets a variable regardless of its causes,
            "soft" if it changes how the variable depends on them.
        time: the column of dates or counters along which the rows form a time series.
        group: the column that says which rows belong to one unit, such as a patient.
        max_lag: the longest lag of an edge, in steps; by default chosen from the data. Without a
            time column, the steps follow the row order.
        detect_dependence: whether to test for a time and a group that are not given.
        types: "numeric", "ordinal", "nominal", "ignore" or a list of levels by column name, in
            place of the inferred types.
        na_values: the missing-value codes: a list, or a dict of lists by column name.
        max_parents: the maximum number of parents of a column.
        time_budget: the seconds after which the best graph so far is returned.
        subsamples: the number of repeated searches for stability selection.
        n_jobs: joblib's number of workers for the subsamples.
        model: "bundled", "tabpfn", or any `LikelihoodModel`.
        search: "order" for the order search, "ges" for the search of the PF-GES paper, or
            "ges-first" for its ablation that applies the first improving operator.
        fdr: the false discovery rate at which the independence test admits edges that the score
            cannot resolve. Unused with `threshold`, a GES search or another `model`.
        threshold: the log posterior ratio, in nats, that an edge must exceed; by default automatic.
        prior: the weight Γ > 0 of the graph prior.
        folds: the number of cross-validation folds.
        seed: determines the folds and every other random choice.
        device: "cpu" or "cuda", for a model given by name.
        progress: whether to show progress on stderr; by default, only on a terminal.

    Returns:
        The graph. After a timeout or Ctrl-C it is the best one so far, with `finished` False.

    Raises:
        InputError: the table or an option is invalid.
        ModelUnavailableError: the model's package, weights or device is missing.
    """
    time_budget = None if time_budget is None else validate_number("time_budget", time_budget)
    deadline = compute_deadline(time_budget)
    if search not in _SEARCHES:
        raise InputError(f"Unknown search {search!r}. Use one of {', '.join(_SEARCHES)}.")
    config = PipelineConfig(ScoreConfig(threshold, prior, folds, seed), Search(search), fdr=fdr)
    subsamples = validate_integer("subsamples", subsamples, 0)
    max_parents = None if max_parents is None else validate_integer("max_parents", max_parents, 0)
    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        raise InputError(
            f"n_jobs must be a number of workers, or -1 for all cores, not {n_jobs!r}."
        )
    dependence = DependenceOptions(time, group, max_lag, detect_dependence)
    table, knowledge, dataset, constraints = prepare_inputs(
        data,
        knowledge,
        dependence,
        interventions,
        intervention_kind,
        types=types,
        na_values=na_values,
        max_parents=max_parents,
    )
    if subsamples:
        validate_subsample_size(dataset)
    models = resolve_models(model, device, config.score.seed)
    table.report_diagnostics()

    with ProgressReporter(progress, deadline) as reporter:
        context = create_context(dataset, config, models, constraints, reporter)
        outcome = _run_until_stopped(context, subsamples, n_jobs)
    settings = {
        "search": config.search.value,
        **describe_score(context, device),
        "knowledge": knowledge.to_settings(),
        "interventions": None if interventions is None else str(interventions),
        "intervention_kind": None if interventions is None else intervention_kind,
        "detect_dependence": detect_dependence,
        "max_parents": max_parents,
        "time_budget": time_budget,
        "subsamples": len(outcome.graphs),
        "interrupted": outcome.interrupted,
    }
    fit = outcome.fit or build_partial_fit(context)
    return report_fit(fit, context, table, knowledge, settings, outcome.finished, outcome.graphs)


@dataclass
class _Outcome:
    fit: StructureFit | None = None
    graphs: list[LabeledGraph] = field(default_factory=list)
    finished: bool = False
    interrupted: bool = False


def _run_until_stopped(
    context: SearchContext, subsample_count: int, n_jobs: int | None
) -> _Outcome:
    """Run the pipeline and then the subsamples, keeping what is done at a timeout or Ctrl-C."""
    outcome, progress = _Outcome(), context.progress
    subsample_work = round(SUBSAMPLE_FRACTION * estimate_search_work(context))
    progress.deferred_work = subsample_count * subsample_work
    try:
        outcome.fit = learn_structure(context)
        subsample_work = round(SUBSAMPLE_FRACTION * progress.completed_work)
        progress.deferred_work = 0
        progress.start_phase("subsamples", subsample_count * subsample_work)
        for graph in generate_subsample_graphs(context, subsample_count, n_jobs):
            outcome.graphs.append(graph)
            if len(outcome.graphs) < subsample_count:
                progress.add_work(subsample_work)
        outcome.finished = True
    except SearchTimeoutError:
        pass
    except KeyboardInterrupt:
        outcome.interrupted = True
    return outcome
