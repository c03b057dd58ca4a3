import numpy as np
import pandas as pd
import pytest

from pfcausal import Knowledge
from pfcausal.data.dependence.options import DependenceOptions
from pfcausal.data.preprocessing import preprocess_table
from pfcausal.result.edge import PROBABILITY_STATISTICS, Edge
from pfcausal.result.result import build_result, build_support_table

# By symbol: the orientation, then p_forward, p_reverse and p_neither.
EDGE_SYMBOLS = {
    "=>": ("known", 0.3, 0, 0.7),
    "->": ("compelled", 0.95, 0.02, 0.03),
    "<-": ("compelled", 0.02, 0.93, 0.05),
    "<~": ("compelled", 0.2, 0.6, 0.2),
    "?>": ("compelled", 0.45, 0.15, 0.4),
    "~>": ("preferred", 0.7, 0.05, 0.25),
    "--": ("undecided", 0.4, 0.4, 0.2),
}


@pytest.fixture
def build_graph_result():
    """Build a result from a table, edges such as "a -> b, b -- c", and fields of `Knowledge`.

    Each edge's source is its left column, whatever its symbol in `EDGE_SYMBOLS`.
    """

    def build_edge(source, symbol, target):
        orientation, *probabilities = EDGE_SYMBOLS[symbol]
        statistics = dict(zip(PROBABILITY_STATISTICS, probabilities, strict=True))
        return Edge(source, target, orientation, statistics)

    def build_from_text(data, text, **fields):
        edges = [build_edge(*item.split()) for item in text.split(",") if item]
        knowledge = Knowledge(**fields)
        settings = {"knowledge": knowledge.to_settings()}
        return build_result(preprocess_table(data), edges, settings, tiers=knowledge.tiers)

    return build_from_text


@pytest.fixture
def names():
    """Column names that need escaping in some output format, then an identifier."""
    return ["$x_{$", "<b>&amp;", "=1+1", 'größe, "net"', "back\\", "id"]


@pytest.fixture
def edges(names):
    a, b, c, d, e, _ = names
    return [
        Edge(a, c, "known", {"evidence": 30.5, "support": 1.0, "direction_support": 1.0}),
        Edge(b, c, "compelled", {"evidence": 20.25, "support": 0.9, "direction_support": 0.6}),
        Edge(a, d, "preferred", {"evidence": 12.0, "support": 0.8, "direction_support": 0.1}),
        Edge(d, e, "undecided", {"evidence": 9.0, "support": 0.4, "direction_support": 0.0}),
    ]


@pytest.fixture
def cpdag_edges(names):
    a, b, c, d, e, _ = names
    return {(a, c), (b, c), (a, d), (d, a), (d, e), (e, d)}


@pytest.fixture
def result(names, edges):
    a, b, c, _, e, _ = names
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 5)), columns=names[:5])
    return build_result(
        preprocess_table(data.assign(id=range(40))),
        edges,
        {"seed": np.int64(0)},
        tiers=[[a], [c]],
        support=build_support_table([(a, c, 1.0, 1.0, 0.0), (b, e, 0.1, 0.0, 0.1)]),
        consensus=edges[:3],
    )


@pytest.fixture
def time_series_result():
    """A feedback loop, two lags of one pair, self-lags, and an undirected contemporaneous edge."""
    columns = ["rain", "flow", "level", "gate", "wind"]
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 5)), columns=columns)
    edges = [
        Edge("rain", "flow", "compelled", {"evidence": 30.0}),
        Edge("level", "gate", "undecided", {"evidence": 9.0}),
        Edge("flow", "level", "known", {"evidence": 8.0}, lag=2),
        Edge("flow", "level", "known", {"evidence": 20.0}, lag=1),
        Edge("level", "flow", "known", {"evidence": 10.0}, lag=1),
        Edge("rain", "flow", "known", {"evidence": 12.0}, lag=1),
        Edge("level", "level", "known", {"evidence": 90.0}, lag=1),
        Edge("level", "level", "known", {"evidence": 15.0}, lag=2),
        Edge("wind", "wind", "known", {"evidence": 50.0}, lag=1),
    ]
    dependence = DependenceOptions("day", None, 3, detect=False)
    table = preprocess_table(data.assign(k=1, day=range(40)), dependence=dependence)
    return build_result(table, edges, {"time": "day", "group": None, "max_lag": 3})
