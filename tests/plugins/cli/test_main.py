import json
import subprocess
import sys

import pandas as pd
import pytest

import pfcausal
from pfcausal.cli.main import main
from pfcausal.progress import ProgressReporter


@pytest.fixture
def write_csv(tmp_path):
    def save_table(table):
        table.to_csv(tmp_path / "table.csv", index=False)
        return str(tmp_path / "table.csv")

    return save_table


def test_import_and_help_do_not_import_numerical_libraries():
    code = (
        "import sys, pfcausal.cli.main; pfcausal.cli.main.build_parser().format_help(); "
        "print({'torch', 'pandas', 'numpy', 'causallearn', 'ges'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_version_is_printed():
    output = subprocess.check_output([sys.executable, "-m", "pfcausal", "--version"], text=True)
    assert output.strip() == f"pfcausal {pfcausal.__version__}"


def test_json_is_alone_on_stdout_and_notes_go_to_stderr(
    collider, collider_edges, write_csv, capsys
):
    assert main(["discover", write_csv(collider.assign(k=1)), "--json", "--folds", "4"]) == 0
    out, err = capsys.readouterr()
    document = json.loads(out)
    assert {
        (e["source"], e["target"]) for e in document["edges"] if e["directed"]
    } == collider_edges
    assert document["settings"]["folds"] == 4
    assert err.splitlines() == [
        "Numeric: 'a', 'b', 'c', 'd'",
        "Note: Column 'k' is excluded: it is constant.",
    ]


def test_errors_are_one_line_with_status_2(collider, write_csv, capsys):
    assert main(["discover", write_csv(collider[:5])]) == 2
    assert main(["discover", "no-such-file.csv"]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert [line[:18] for line in err.splitlines()] == ["pfcausal: Too few ", "pfcausal: Cannot r"]


def test_example_has_an_edge_from_each_colour_to_the_sensor():
    table = pfcausal.load_light_tunnel()
    assert table.shape == (1000, 10)
    cpdag = pfcausal.discover(table[["red", "green", "blue", "ir_1"]]).cpdag
    assert set(cpdag.edges) == {("red", "ir_1"), ("green", "ir_1"), ("blue", "ir_1")}


def test_order_prints_text_or_json(chain, write_csv, capsys):
    assert main(["order", write_csv(chain)]) == 0
    assert "x -> y" in capsys.readouterr().out
    assert main(["order", write_csv(chain), "--json", "--no-refine", "--no-prune"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["order"] == ["x", "y", "z"]
    assert "edges" not in document


def test_look_shows_the_selected_columns_with_their_types(collider, write_csv, capsys):
    table = collider.assign(size=["S", "L", "M"] * 100).rename(columns={"a": "x=1, mg"})
    options = ["--columns", "x=1, mg", "b,c", "size", "--drop", "c", "--type", "x=1, mg=ordinal"]
    assert main(["look", write_csv(table), *options, "--levels", "size", "S", "M", "L"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines == [
        "3 of 3 columns and 300 rows are used",
        "x=1, mg ordinal 300 values 0 missing",
        "b numeric 300 values 0 missing",
        "size ordinal 3 values 0 missing",
    ]


def test_every_option_reaches_the_search_and_every_file_is_written(collider, write_csv, tmp_path):
    (tmp_path / "known.toml").write_text('tiers = [["c"], ["d"]]')
    table = write_csv(collider[:120].assign(done=[""] * 100 + ["a"] * 20))
    files = [tmp_path / name for name in ("r.json", "r.png", "r.support.csv")]
    options = "--columns a c d --interventions done --intervention-kind soft --type d=ordinal"
    options += " --max-parents 2 --time-budget 600 --subsamples 2 --jobs 1"
    outputs = [f"--output={file}" for file in files]
    knowledge = f"--knowledge={tmp_path / 'known.toml'}"
    assert main(["discover", table, *options.split(), knowledge, *outputs]) == 0
    assert all(file.stat().st_size for file in files)
    result = pfcausal.Result.load(files[0])
    assert result.types == {"a": "numeric", "c": "numeric", "d": "ordinal"}
    assert result.dag["c"]["d"]["orientation"] == "known"
    expected = {"intervention_kind": "soft", "max_parents": 2, "time_budget": 600, "subsamples": 2}
    assert result.settings.items() >= expected.items()

    assert main(["show", str(files[0]), "--consensus", "-o", str(tmp_path / "c.csv")]) == 0
    assert list(pd.read_csv(tmp_path / "c.csv").support) == list(result.consensus.edges.support)


def test_show_explains_an_edge_or_prints_the_methods(samples_directory, capsys):
    path = str(samples_directory / "result-1.json")
    result = pfcausal.Result.load(path)
    names = result.edges.source[0], result.edges.target[0]
    assert main(["show", path, "--explain", *names]) == 0
    assert main(["show", path, "--methods"]) == 0
    assert capsys.readouterr().out == f"{result.explain_edge(*names)}\n{result.format_methods()}\n"
    assert main(["show", path, "--explain", names[0], "absent"]) == 2
    with pytest.raises(SystemExit, match="2"):
        main(["show", path, "--methods", "--json"])


def test_order_takes_knowledge_and_types(chain, write_csv, tmp_path, capsys):
    (tmp_path / "tiers.csv").write_text("variable,tier\nz,1\ny,2\nx,3\n")
    options = ["--knowledge", str(tmp_path / "tiers.csv"), "--type", "y=ordinal"]
    assert main(["order", write_csv(chain), "--json", "--no-refine", "--no-prune", *options]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["order"] == ["z", "y", "x"]
    assert "Ordinal: 'y'" in err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("table.csv", "an input file"),
        ("known.json", "an input file"),
        ("graph.xyz", "end its name in"),
        ("absent/graph.png", "directory that exists"),
        ("graph.support.csv", "subsamples"),
    ],
)
def test_invalid_output_path_is_rejected_before_reading(
    collider, write_csv, tmp_path, capsys, name, message
):
    (tmp_path / "known.json").write_text("{}")
    options = ["--knowledge", str(tmp_path / "known.json"), "-o", str(tmp_path / name)]
    assert main(["discover", write_csv(collider[:5]), *options]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(("options", "status"), [([], 130), (["--time-budget", "1e-6"], 0)])
def test_unfinished_result_is_printed_and_written(
    collider, write_csv, tmp_path, capsys, monkeypatch, options, status
):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    if not options:
        monkeypatch.setattr(ProgressReporter, "add_work", raise_interrupt)
    assert (
        main(["discover", write_csv(collider), "-o", str(tmp_path / "r.json"), *options]) == status
    )
    assert capsys.readouterr().out.startswith("Unfinished")
    assert not pfcausal.Result.load(tmp_path / "r.json").finished


def test_subsamples_run_on_a_dask_scheduler(collider, write_csv, capsys):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, threads_per_worker=2, processes=False, dashboard_address=None
    ) as cluster:
        options = ["--subsamples", "2", "--scheduler", cluster.scheduler_address, "--json"]
        assert main(["discover", write_csv(collider[["c", "d"]]), *options]) == 0
        assert cluster.workers[0].state.executed_count >= 1
    assert [edge["support"] for edge in json.loads(capsys.readouterr().out)["edges"]] == [1.0]
