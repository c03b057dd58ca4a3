import os
from dataclasses import replace

import networkx as nx
import pandas as pd
import pytest

from pfcausal import InputError
from pfcausal.result.edge import CAUSAL_STATISTICS


def test_tables_contain_no_formula(result, names, tmp_path):
    escaped_names = [*names[:2], "'=1+1", *names[3:]]
    for name in "r.csv", "r.matrix.csv", "r.support.tsv":
        result.save(tmp_path / name)
    edges = pd.read_csv(tmp_path / "r.csv")
    assert list(edges.target) == ["'=1+1", *escaped_names[2:5]]
    assert list(edges.directed) == [True, True, False, False]
    assert list(edges)[6:] == ["directed", "finished", "lag", *CAUSAL_STATISTICS]
    matrix = pd.read_csv(tmp_path / "r.matrix.csv", index_col=0)
    assert list(matrix) == list(matrix.index) == escaped_names
    assert (matrix.to_numpy() == result.matrix.to_numpy()).all()
    assert list(pd.read_csv(tmp_path / "r.support.tsv", sep="\t").adjacency) == [1.0, 0.1]


def test_every_format_marks_an_unfinished_result(result, tmp_path):
    result = replace(result, finished=False)
    assert str(result).startswith("Unfinished")
    expected = {"svg": "Unfinished", "dot": "Unfinished", "matrix.csv": "(unfinished)"}
    for suffix, text in (expected | {"json": '"finished": false', "csv": "True,False"}).items():
        result.save(tmp_path / f"r.{suffix}")
        assert text in (tmp_path / f"r.{suffix}").read_text(encoding="utf-8")
    result.save(tmp_path / "r.graphml")
    assert nx.read_graphml(tmp_path / "r.graphml").graph["finished"] is False
    with pytest.warns(UserWarning, match="Unfinished"):
        result.to_causallearn()


@pytest.mark.parametrize("name", ["r.csv", "r.tsv", "r.matrix.csv", "r.support.csv", "r.json"])
def test_save_overwrites_a_result_but_no_other_file(result, tmp_path, name):
    result.save(tmp_path / name)
    result.save(tmp_path / name)
    (tmp_path / name).write_text("source,target,weight\n1,2,3\n")
    with pytest.raises(InputError, match="may be an input"):
        result.save(tmp_path / name)
    assert (tmp_path / name).read_text() == "source,target,weight\n1,2,3\n"


def test_a_failed_write_leaves_only_the_old_file(result, tmp_path, monkeypatch):
    def raise_error(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "r.dot").write_text("old")
    monkeypatch.setattr(os, "replace", raise_error)
    with pytest.raises(InputError, match="No space left"):
        result.save(tmp_path / "r.dot")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
