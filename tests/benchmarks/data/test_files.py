import numpy as np
import pandas as pd
import pytest

from pfcausal import InputError
from pfcausal_bench.data.case import Case

SEED = 10_000


def read_problem(directory, seed=SEED, **settings):
    return Case("case", "case", "files", settings).build_problem(directory, seed)


def get_edge_names(problem):
    return {tuple(problem.table.columns[edge]) for edge in np.argwhere(problem.dag)}


@pytest.fixture
def data_directory(tmp_path, collider):
    (tmp_path / "set").mkdir()
    collider.assign(year=2012).to_csv(tmp_path / "set/data.csv", index=False, sep=";", decimal=",")
    (tmp_path / "set/edges.csv").write_text("Cause,Effect\na,c\nb,c\nc,d\n")
    (tmp_path / "set/tiers.csv").write_text("variable,tier\na,1\nd,2\n")
    return tmp_path


def test_graph_and_tiers_follow_the_permuted_columns(data_directory, collider, collider_edges):
    blocks = [read_problem(data_directory, SEED + k, path="set", rows=100) for k in range(3)]
    assert len({tuple(block.table.columns) for block in blocks}) > 1
    for k, block in enumerate(blocks):
        assert get_edge_names(block) == collider_edges
        assert np.allclose(block.table[list("abcd")], collider[100 * k : 100 * k + 100])
        assert pd.Series(block.tiers, block.table.columns).dropna().to_dict() == {"a": 0, "d": 1}
    with pytest.raises(InputError, match="too few for block 4"):
        read_problem(data_directory, SEED + 3, path="set", rows=100)


def test_pooled_experiments_record_the_targets_of_each_row(data_directory, collider):
    shifted = (collider + 5).assign(year=2012).iloc[:, ::-1]
    shifted.to_csv(data_directory / "set/shifted.csv", index=False, sep=";", decimal=",")
    pooled = read_problem(data_directory, path="set", rows=50, experiments={"shifted.csv": "a;b"})
    assert pooled.interventions == [""] * 50 + ["a;b"] * 50
    assert np.allclose(pooled.table["a"][50:], collider["a"][:50] + 5)


def test_each_pair_has_its_own_direction_and_weight(tmp_path, collider):
    for name in ("p1", "p2"):
        collider[["a", "c"]].to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "list.csv").write_text("pair,cause,effect,weight\np1,a,c,0.5\np2,c,a,1\n")
    pairs = [read_problem(tmp_path, SEED + k, path="p*.csv", pairs="list.csv") for k in range(2)]
    assert [(get_edge_names(p), p.weight) for p in pairs] == [
        ({("a", "c")}, 0.5),
        ({("c", "a")}, 1),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "cause,effect\nNA,c\ntotal,c",
        "\ufeffCause;Effect\r\nNA;c\r\n;\r\ntotal;c\r\n",
        '"cause","effect"\n"NA","c"\n"total","c"\n',
        "cause, effect\nNA, c\n\ntotal, c\n",
        "cause\teffect\nNA\tc\ntotal\tc\n",
    ],
)
def test_edge_list_is_read_in_common_csv_dialects(tmp_path, collider, text):
    collider.set_axis(["NA", "total", "c", "d"], axis=1).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "edges.csv").write_bytes(text.encode())
    assert get_edge_names(read_problem(tmp_path, path="t.csv")) == {("NA", "c"), ("total", "c")}


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("cause,effect\na,e\nb,c\n", r"names \['e'\]"),
        ("cause,effect\na,c\nc,a\n", "cycle"),
        ("", "Cannot read"),
        ("from,to\na,c\nb,c\n", "cause, effect"),
    ],
)
def test_invalid_edge_list_is_rejected(data_directory, edges, message):
    (data_directory / "set/edges.csv").write_text(edges)
    with pytest.raises(InputError, match=message):
        read_problem(data_directory, path="set")


def test_confounded_pairs_become_latent_parents(data_directory, collider_edges):
    case = Case("case", "case", "files", {"path": "set"})
    original_digest = case.compute_digest(data_directory)
    assert case.build_problem(data_directory, SEED).full_dag is None
    (data_directory / "set/confounded.csv").write_text("a,b\na,b\nc,d\n")
    problem = case.build_problem(data_directory, SEED)
    assert get_edge_names(problem) == collider_edges
    assert (problem.full_dag[:4, :4] == problem.dag).all()
    children = [set(problem.table.columns[row[:4] == 1]) for row in problem.full_dag[4:]]
    assert children == [{"a", "b"}, {"c", "d"}]
    assert case.compute_digest(data_directory) != original_digest
    (data_directory / "set/confounded.csv").write_text("a,b\na,z\n")
    with pytest.raises(InputError, match=r"confounded pairs names \['z'\]"):
        case.build_problem(data_directory, SEED)


def test_categories_selects_columns_by_name(tmp_path, collider):
    collider.assign(a=collider["a"].round()).to_csv(tmp_path / "t.csv", index=False)
    table = read_problem(tmp_path, path="t.csv", categories=["a"]).table
    assert list(table.select_dtypes("category")) == ["a"]
    with pytest.raises(InputError, match=r"`categories` names \['z'\]"):
        read_problem(tmp_path, path="t.csv", categories=["z"])


def test_tiers_file_keeps_names_that_resemble_missing_values_or_footers(tmp_path, collider):
    collider.set_axis(["NA", "b", "c", "total"], axis=1).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "tiers.csv").write_text("variable,tier\nNA,1\nb,1\nc,2\ntotal,3\n")
    problem = read_problem(tmp_path, path="t.csv")
    tiers = dict(zip(problem.table.columns, problem.tiers, strict=True))
    assert tiers == {"NA": 0, "b": 0, "c": 1, "total": 2}


def test_series_has_cycles_and_lags_but_no_self_loops(data_directory):
    path = data_directory / "set/edges.csv"
    path.write_text("lag,cause,effect\n1,a,b\n2,b,a\n0,b,a\n1,c,c\n")
    problem = read_problem(data_directory, path="set", series=True)
    assert problem.lagged_edges == {("a", "b", 1), ("b", "a", 2), ("b", "a", 0)}
    assert problem.summary_edges == {("a", "b"), ("b", "a")}
    path.write_text("cause,effect\na,b\nb,a\n")
    assert read_problem(data_directory, path="set", series=True).lagged_edges is None
    path.write_text("cause,effect,lag\na,b,-1\n")
    with pytest.raises(InputError, match="column lag"):
        read_problem(data_directory, path="set", series=True)


def test_time_and_group_columns_are_retained(tmp_path, collider):
    steps = np.arange(len(collider))
    table = collider.assign(day=np.datetime64("2020-01-01") + steps, unit=steps // 2)
    table.to_csv(tmp_path / "table.csv", index=False)
    assert "day" not in read_problem(tmp_path, path="table.csv").table
    problem = read_problem(tmp_path, path="table.csv", time="day", group="unit")
    assert set(problem.table.columns[~problem.is_measured]) == {"day", "unit"}
    assert problem.table["unit"].tolist() == table["unit"].tolist()
    assert problem.table["day"][1] == "2020-01-02"
    with pytest.raises(InputError, match="`time` or `group` names"):
        read_problem(tmp_path, path="table.csv", time="date")


def test_max_rows_samples_independent_rows_and_truncates_a_series(tmp_path):
    pd.DataFrame({"a": np.sqrt(np.arange(100)), "b": np.sin(np.arange(100))}).to_csv(
        tmp_path / "table.csv", index=False
    )
    sampled, truncated, whole = (
        read_problem(tmp_path, path="table.csv", **settings).table["a"]
        for settings in ({"max_rows": 40}, {"max_rows": 40, "series": True}, {"max_rows": 200})
    )
    assert (len(sampled), len(whole)) == (40, 100)
    assert sampled.is_monotonic_increasing
    assert sampled.max() > 9
    assert truncated.tolist() == whole[:40].tolist()
    with pytest.raises(InputError, match="`randomized` names"):
        read_problem(tmp_path, path="table.csv", randomized=["c"])
