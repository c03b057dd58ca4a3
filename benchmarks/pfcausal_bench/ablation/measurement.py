"""Disable each heuristic in turn on one dataset, and measure the paired differences.

All variants share their cached model outputs. That makes the ablation affordable, and keeps
rounding between batch shapes out of the differences. Cost is therefore counted and not timed: it
is the number of rows that the scores would have read for the variant alone.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pfcausal.data.dataset import Dataset
from pfcausal.data.interventions import extract_interventions
from pfcausal.data.preprocessing import preprocess_table
from pfcausal.discovery.config import Heuristic, PipelineConfig, Stage
from pfcausal.discovery.context import SearchContext, StructureFit, create_context
from pfcausal.discovery.pipeline import learn_structure
from pfcausal.models.resolution import resolve_models
from pfcausal_bench.data.problem import Problem
from pfcausal_bench.metrics import graph as metrics
from pfcausal_bench.store import Row


def ablate_problem(problem: Problem, heuristics: Sequence[str]) -> Row:
    """Run the default search on `problem`, and then without each of `heuristics`.

    Returns:
        "default": the default's metrics; "without": by heuristic, the change in each metric.
    """
    table, interventions = problem.table, None
    if problem.interventions:
        table = table.assign(targets=problem.interventions)
        table, interventions = extract_interventions(table, "targets", problem.intervention_kind)
    groups = interventions.experiment_indices if interventions else None
    dataset = Dataset.from_table(preprocess_table(table, False, groups=groups), interventions)
    shared_context = create_context(dataset, PipelineConfig(), resolve_models())

    def measure_variant(*disabled: Heuristic) -> dict[str, float]:
        config = PipelineConfig(last_stage=Stage.CPDAG, disabled=frozenset(disabled))
        context = replace(shared_context, config=config)
        return _measure_fit(learn_structure(context), context, problem)

    default, changes = measure_variant(), {}
    for heuristic in map(Heuristic, heuristics):
        variant = measure_variant(heuristic)
        changes[heuristic.value] = {name: variant[name] - default[name] for name in default}
    return {"default": default, "without": changes}


def _measure_fit(fit: StructureFit, context: SearchContext, problem: Problem) -> dict[str, float]:
    positions, names = context.dataset.positions, context.dataset.names
    dag, graph = np.zeros((2, len(names), len(names)), dtype=int)
    for source, target in fit.dag.get_directed_edges():
        a, b = positions[source], positions[target]
        dag[a, b], graph[a, b], graph[b, a] = 1, 1, (source, target) not in fit.orientations
    scores = [context.cross_validated_score, *context.search_scores]
    work = sum(len(score.requested_families) * score.work_per_family for score in scores)
    values = {"log_work": float(np.log(work)), "edges": float(dag.sum())}
    if problem.dag is not None:
        is_false = (dag > 0) & (problem.dag + problem.dag.T == 0)
        values |= {
            "shd": metrics.compute_cpdag_metrics(problem.dag, dag)["shd"],
            "dag_shd": metrics.compute_direction_metrics(problem.dag, graph)["dag_shd"],
            "false_edges": float(is_false.sum()),
        }
    elif problem.tiers is not None:
        values["against_tiers"] = metrics.count_tier_violations(graph, problem.tiers)
    return values
