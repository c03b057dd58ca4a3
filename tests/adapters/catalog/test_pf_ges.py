import numpy as np
import pandas as pd
import pytest

from pfcausal_adapters.catalog.pf_ges import convert_edges

TABLE = pd.DataFrame(columns=["a", "b", "c"])
EDGES = pd.DataFrame(
    [("a", "a", "known", 1), ("c", "a", "known", 2), ("a", "b", "preferred", 0)],
    columns=["source", "target", "orientation", "lag"],
)


def test_lagged_edges_are_part_of_the_graph_and_self_lags_are_not():
    answer = convert_edges(TABLE, EDGES, {"max_lag": 2})
    assert np.argwhere(answer.lagged_graph).tolist() == [[0, 0, 1], [0, 1, 0], [1, 0, 0], [2, 0, 2]]
    assert np.argwhere(answer.graph).tolist() == [[0, 1], [1, 0], [2, 0]]
    assert not convert_edges(TABLE, EDGES, {}, leans=True).graph[1, 0]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"time": None, "group": None, "max_lag": None}, False),
        ({"time": None, "group": "unit", "max_lag": None}, True),
        ({"time": None, "group": None, "max_lag": 1}, True),
    ],
)
def test_settings_determine_whether_rows_were_modeled_as_dependent(settings, expected):
    answer = convert_edges(TABLE, pd.DataFrame(), settings)
    assert answer.dependent is expected
    assert not answer.graph.any()


def test_edge_records_have_the_probabilities_or_nan():
    assert np.isnan(convert_edges(TABLE, EDGES, {}).edge_records["p_forward"]).all()
    edges = EDGES.assign(p_forward=0.5, p_reverse=0.3, p_neither=0.2)
    records = convert_edges(TABLE, edges, {}).edge_records.tolist()
    assert records[1:] == [(2, 0, 2, "known", 0.5, 0.3, 0.2), (0, 1, 0, "preferred", 0.5, 0.3, 0.2)]
