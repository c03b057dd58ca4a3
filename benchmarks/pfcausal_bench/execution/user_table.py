"""Give each method of `compare` the form of a user's table that it can take."""

from dataclasses import replace
from typing import Any

from pfcausal_adapters import Method, Structure
from pfcausal_bench.data.case import Case
from pfcausal_bench.data.problem import Problem
from pfcausal_bench.tasks import TASKS, TaskInstance

# The adapters that do pfcausal's own preprocessing, and take the options of `discover`.
_NATIVE_METHODS = (
    *("discover", "discover-pag", "discover-informed", "taborder", "taborder-one-pass"),
    *("pf-ges", "pf-ges-bundled", "pf-ges-first", "pf-ges-bnn"),
)


def build_user_instance(
    case: Case, problem: Problem, seed: int, method: Method
) -> tuple[TaskInstance, dict[str, Any]]:
    """Return the task of `method` on a `problem` with an `original`, and its further options."""
    build_instance = TASKS[case.task].build_instance
    if method.name not in _NATIVE_METHODS:
        # A time series method takes rows as consecutive steps, so none may be dropped.
        table = problem.table if method.lagged else problem.table.dropna()
        return build_instance(case, replace(problem, table=table), seed), {}
    instance, column_count = build_instance(case, problem, seed), problem.table.shape[1]
    native_instance = instance._replace(
        inputs=[problem.original],
        evaluate=lambda answer: instance.evaluate(_select_first_columns(answer, column_count)),
    )
    return native_instance, dict(problem.options)


def _select_first_columns(answer: Structure, column_count: int) -> Structure:
    graph, marks, lagged_graph = (
        None if array is None else array[:column_count, :column_count]
        for array in (answer.graph, answer.marks, answer.lagged_graph)
    )
    order = answer.order and [index for index in answer.order if index < column_count]
    if (records := answer.edge_records) is not None:
        records = records[(records["source"] < column_count) & (records["target"] < column_count)]
    return Structure(graph, order, marks, lagged_graph, answer.dependent, records)
