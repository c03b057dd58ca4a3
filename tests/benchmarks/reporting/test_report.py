import base64
import csv
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from pfcausal import InputError
from pfcausal_adapters import methods
from pfcausal_bench import read_results, write_report
from pfcausal_bench.cli import main
from pfcausal_bench.fingerprint import compute_code_digest
from pfcausal_bench.reporting.agreement import compute_agreement
from pfcausal_bench.reporting.report import format_tables
from pfcausal_bench.store import ResultStore

DEFAULT_FIELDS = {
    "status": "ok",
    "message": "",
    "adapter": "empty",
    "interpreter": None,
    "versions": {},
    "case_digest": "a",
    "method_digest": "b",
    "code_digest": compute_code_digest(methods()["empty"], {}),
}


def write_store(path, metrics, rows, plots=()):
    """Store one section, with `rows` given as (case, method, seed, fields)."""
    store = ResultStore(path)
    cases, method_names = (dict.fromkeys(row[k] for row in rows) for k in (0, 1))
    section = {
        "name": "one",
        "title": next(iter(cases)),
        "note": next(iter(cases)),
        "cases": [{"name": name, "parameters": {}} for name in cases],
        "methods": [{"name": name, "label": name} for name in method_names],
        "metrics": metrics,
        "plots": plots,
        "quoted": {},
    }
    store.append_record("suites", {"name": "suite", "title": "Suite", "sections": [section]})
    for case, method, seed, fields in rows:
        store.append_record(
            "results", {"case": case, "method": method, "seed": seed} | DEFAULT_FIELDS | fields
        )
    return path


def parse_plots(page):
    encoded = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    return [ElementTree.fromstring(base64.b64decode(text)) for text in encoded]


def read_markdown_lines(directory):
    return [" ".join(line.split()) for line in format_tables(directory, "markdown").splitlines()]


def test_version_1_run_is_reported_in_full_as_unknown_code(tmp_path, samples_directory, capsys):
    shutil.copytree(samples_directory / "bench_run_v1", out := tmp_path / "out")
    page = write_report(out).read_text("utf-8")
    assert len(parse_plots(page)) == 3
    assert not re.findall(r'(?:src|href)="(?!data:|#)|<script|url\(', page)
    assert " on 3 of 3 tables" in page
    assert "Results from unknown code" in page
    assert list(read_results(out)["code"]) == ["unknown"] * 18
    lines = read_markdown_lines(out)
    assert "| A paper, quoted | 1.25 | |" in lines
    assert [line.count("[unknown code]") for line in lines if "GES (BIC)" in line] == [2, 2]
    assert main(["report", str(out), "--print", "latex", "--tables", "2"]) == 0
    assert r"CPDAG SHD & ER(3,2) (n=2) & ER(4,2) (n=2) \\" in capsys.readouterr().out


def test_rows_from_other_code_are_marked_in_every_output(tmp_path):
    rows = [("c", "new", 0, {"shd": 1}), ("c", "old", 0, {"shd": 2, "code_digest": "other"})]
    rows += [("c", "removed", 0, {"shd": 3, "adapter": "uninstalled"})]
    page = write_report(write_store(tmp_path, ["shd"], rows)).read_text("utf-8")
    assert "weights or package versions: old." in page
    assert read_markdown_lines(tmp_path)[-3:] == [
        "| new | **1.0** |",
        "| old | 2.0 [outdated code] |",
        "| removed | 3.0 [unknown code] |",
    ]
    assert "2.0 [outdated code]" in (tmp_path / "tables.tex").read_text()
    assert ",old,ok,,outdated," in (tmp_path / "results.csv").read_text()


@pytest.mark.parametrize(("interpreter", "expected"), [(None, "outdated"), ("python", "current")])
def test_installed_version_is_compared_only_for_this_interpreter(tmp_path, interpreter, expected):
    versions = {"ges": "0.0.1"}
    fields = {"adapter": "ges-bic", "interpreter": interpreter, "versions": versions}
    fields["code_digest"] = compute_code_digest(methods()["ges-bic"], versions)
    assert read_results(write_store(tmp_path, [], [("c", "m", 0, fields)]))["code"][0] == expected


def test_empty_directory_is_rejected(tmp_path):
    with pytest.raises(InputError, match="no results"):
        write_report(tmp_path)


def test_cell_notes_fewer_datasets_failures_and_a_failed_check(tmp_path):
    rows = [("c", "full", seed, {"shd": 4}) for seed in range(3)]
    rows += [("c", "partial", 0, {"shd": 3}), ("c", "partial", 1, {"status": "timeout"})]
    rows += [("c", "broken", seed, {"shd": 0, "status": "failed-check"}) for seed in range(3)]
    assert read_markdown_lines(write_store(tmp_path, ["shd"], rows))[-3:] == [
        "| full | 4.0 |",
        "| partial | **3.0** [n=1, 1 timeout] |",
        "| broken | 0.0 [failed its check] |",
    ]


def test_ranks_average_ties_put_failures_last_and_omit_incomplete_methods(tmp_path):
    errors = {"a": [1, 2], "b": [2, 2], "crashes": [0.5, None], "partial": [0.1]}
    rows = [
        ("c", method, seed, {"rmse": value} if value else {"status": "error"})
        for method, values in errors.items()
        for seed, value in enumerate(values)
    ]
    lines = read_markdown_lines(write_store(tmp_path, ["rmse_rank"], rows))
    assert lines[-3:] == ["| a | **1.8** |", "| b | 2.2 |", "| crashes | 2.0 [1 error] |"]


@pytest.mark.parametrize(
    ("metric", "weight_column"),
    [("direction_accuracy", "direction_weight"), ("directed_right", "directed_count")],
)
def test_direction_metrics_are_pooled_over_directed_edges(tmp_path, metric, weight_column):
    rows = [
        ("c", "m", seed, {metric: value, weight_column: weight})
        for seed, (value, weight) in enumerate([(1, 3), (0, 1), (np.nan, 0)])
    ]
    assert read_markdown_lines(write_store(tmp_path, [metric], rows))[-1] == "| m | 0.75 [n=2] |"


def test_names_are_escaped_in_every_output(tmp_path):
    name = r"=<script>$\bad{$|*_&%"
    rows = [(name, name, 0, {"shd": 1, "wall_seconds": 1})]
    rows += [(name, name, 1, {"status": "error", "message": name})]
    page = write_report(write_store(tmp_path, ["shd"], rows, ["time", "heat"])).read_text("utf-8")
    assert "<script>" not in page
    assert len(parse_plots(page)) == 2
    assert r"| =\<script\>\$\\bad{\$\|\*\_\&% | 1.0" in read_markdown_lines(tmp_path)[-1]
    latex = r"=\textless{}script\textgreater{}\$\textbackslash{}bad\{\$\textbar{}{*}\_\&\% & 1.0"
    assert latex in (tmp_path / "tables.tex").read_text()
    with (tmp_path / "results.csv").open() as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]


def test_orders_under_several_conditions_are_plotted_as_shifts(tmp_path):
    rows = [(case, "m", 0, {"d_top": 0, "order": list(case)}) for case in ("abc", "cab")]
    page = write_report(write_store(tmp_path, ["d_top"], rows, ["shifts"])).read_text("utf-8")
    assert len(parse_plots(page)) == 1


def test_agreement_distinguishes_adjacencies_from_directions():
    first = frozenset({("a", "b"), ("b", "c"), ("c", "d")})
    second = frozenset({("a", "b"), ("b", "c"), ("c", "b"), ("a", "d")})
    assert compute_agreement(first, second) == (0.5, 0.25)
    assert compute_agreement(frozenset(), frozenset()) == (1, 1)


def test_graphs_are_drawn_with_their_agreement_and_names_stay_text(tmp_path):
    name = "$\\bad{<b>$"
    graphs = {"first": [[name, "b"]], "second": [["b", name]], "third": [], "empty": []}
    rows = [("c", method, 0, {"graph": graph}) for method, graph in graphs.items()]
    page = write_report(write_store(tmp_path, ["edges"], rows, ["graphs"])).read_text("utf-8")
    drawing, agreement = (
        [element.attrib.get("id", "") for element in plot.iter()] for plot in parse_plots(page)
    )
    assert sum(identifier.startswith("axes_") for identifier in drawing) == 3
    assert sum(identifier.startswith("axes_") for identifier in agreement) == 2
    assert "<b>" not in page


def test_csv_export_has_rounded_rows_and_no_path(tmp_path, capsys):
    rows = [("c", "m", seed, {"f1": 1 / 3, "graph": [["a", "b"]]}) for seed in (0, 1, 2)]
    rows += [("c", "n", 0, {"status": "error", "message": "/home/x", "interpreter": "/home/y"})]
    write_store(tmp_path, ["f1"], rows)
    assert main(["report", str(tmp_path), "--print", "csv", "--tables", "2"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "case,seed,method,status,code,f1",
        "c,0,m,ok,current,0.33333",
        "c,1,m,ok,current,0.33333",
        "c,0,n,error,current,",
    ]
