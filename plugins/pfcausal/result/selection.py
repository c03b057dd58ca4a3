"""Select the graph that a plot or a file shows."""

from typing import Literal, get_args

from pfcausal.errors import InputError
from pfcausal.result.content import ResultContent

GraphName = Literal["cpdag", "pag", "summary", "window"]
GRAPH_NAMES: tuple[GraphName, ...] = get_args(GraphName)


def select_graph(result: ResultContent, graph: GraphName | None, pag: bool = False) -> GraphName:
    """Return the graph that `graph` and `pag` request; by default, one with every edge."""
    if graph is not None and graph not in GRAPH_NAMES:
        raise InputError(f"graph must be one of {GRAPH_NAMES}, not {graph!r}.")
    if pag and graph not in (None, "pag"):
        raise InputError(f"pag=True contradicts graph={graph!r}. Pass only one of them.")
    if pag or graph == "pag":
        return "pag"
    # Without lags, the window graph equals the summary graph.
    return "summary" if graph is None or (graph == "window" and not result.max_lag) else graph
