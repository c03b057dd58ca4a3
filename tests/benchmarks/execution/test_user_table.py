import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import pfcausal_bench
from pfcausal_bench.cli import main
from pfcausal_bench.execution import scheduling
from pfcausal_bench.store import ResultStore


@pytest.fixture(autouse=True)
def skip_method_checks(monkeypatch):
    """The sanity checks of each method take longer than the comparisons."""
    monkeypatch.setattr(scheduling, "check_method", lambda probe, *_: probe)


def read_rows(output_directory):
    return {method: row for (*_, method), row in ResultStore(output_directory).read_rows().items()}


def test_the_options_reach_each_method_in_its_own_form(tmp_path, collider):
    data = collider.head(200)[["a", "c", "d"]].assign(id=range(200), unused=collider.b)
    data.loc[:19, "c"] = 0.5
    data.to_csv(table := tmp_path / "table.csv", index=False)
    (knowledge := tmp_path / "knowledge.toml").write_text('tiers = [["d"], ["c"], ["a"]]')
    command = ["compare", str(table), "--out", str(tmp_path / "out"), "--jobs", "1"]
    command += ["--knowledge", str(knowledge), "--na-values", "c=0.5", "--drop", "unused"]
    assert main([*command, "--methods", "discover", "taborder", "ges-bic"]) == 0
    rows = read_rows(tmp_path / "out")
    assert {(row["status"], row["columns"]) for row in rows.values()} == {("ok", 3)}
    assert rows["ges-bic"]["rows"] == 180
    for method in "discover", "taborder":
        assert rows[method]["rows"] == 200
        assert sorted(rows[method]["graph"]) == [["c", "a"], ["d", "c"]]
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    for text in "Only the former received", "The graphs of table.csv", "Agreement, as a fraction":
        assert text in page

    knowledge.write_text('tiers = [["a"], ["c"], ["d"]]')
    assert main([*command, "--methods", "empty", "--no-report"]) == 0
    assert read_rows(tmp_path / "out")["empty"]["case_digest"] != rows["empty"]["case_digest"]


@pytest.mark.parametrize(("method", "time"), [("discover", None), ("empty", "date")])
def test_the_dates_are_kept_only_for_pfcausal(tmp_path, method, time):
    x, y, z = np.random.default_rng(0).normal(size=(3, 300))
    x = lfilter([1], [1, -0.7], x)
    dates = pd.date_range("2020-01-01", periods=300)
    data = pd.DataFrame({"date": dates, "x": x, "y": y + np.roll(x, 1), "z": z})
    data.sample(frac=1, random_state=0).to_csv(table := tmp_path / "table.csv", index=False)
    (edges := tmp_path / "edges.csv").write_text("cause,effect\nx,y\n")
    options = {"time": time, "types": {"z": "ignore"}, "jobs": 1, "report": False}
    pfcausal_bench.compare(table, edges, tmp_path / "out", [method], **options)
    row = read_rows(tmp_path / "out")[method]
    assert (row["status"], row["columns"]) == ("ok", 2)
    if method == "discover":
        assert ["x", "y", 1] in row["lagged_graph"]
        assert row["graph"] == [["x", "y"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--knowledge", "absent.toml"], "no file absent.toml"),
        (["--knowledge", "knowledge.toml", "--columns", "a", "c"], "names 'b', which is not"),
        (["--knowledge", "knowledge.toml"], "runs against the tiers"),
        (["--type", "a=text"], "cannot have the type 'text'"),
        (["--levels", "e", "low", "high"], "types names 'e'"),
        (["--group", "e"], "['e']"),
    ],
)
def test_invalid_options_stop_before_any_run(
    tmp_path, monkeypatch, capsys, collider, options, message
):
    monkeypatch.chdir(tmp_path)
    collider.to_csv("table.csv", index=False)
    (tmp_path / "knowledge.toml").write_text('tiers = [["a"], ["b"]]\nrequired = [["b", "a"]]')
    assert main(["compare", "table.csv", "--out", "out", *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
