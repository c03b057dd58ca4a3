import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import pfcausal_bench
from pfcausal_bench import fingerprint
from pfcausal_bench.cli import main
from pfcausal_bench.store import ResultStore

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

PLUGIN = """
import os, pathlib, subprocess, sys, threading, time
import numpy as np
from pfcausal_adapters import Method, Structure

def run_stub(table, seed, behavior="answer", pid_file=None, alpha=0, time_budget=None):
    if time_budget:
        raise ValueError(time_budget)
    if behavior == "raise":
        raise ValueError("=1+1")
    if behavior == "crash":
        print("last text", flush=True)
        os.abort()
    if behavior == "allocate":
        subprocess.run([sys.executable, "-c", "import time; x = b'x' * 4 * 10**8; time.sleep(60)"])
    if behavior == "start-thread":
        threading.Thread(target=time.sleep, args=(60,)).start()
    if behavior == "sleep":
        time.sleep(60)
    if pid_file and seed == 10_001 and not os.path.exists(pid_file):
        pathlib.Path(pid_file + ".new").write_text(str(os.getpid()))
        os.rename(pid_file + ".new", pid_file)
        time.sleep(60)
    return Structure(np.triu(np.full((table.shape[1],) * 2, alpha), 1))

calls = []
stub = Method("stub", "Stub", "structure", ("stubs",), run_stub, chance=True)
bundled = Method("bundled", "Bundled", "structure", ("pfcausal",), run_stub)
constant = Method("constant", "Constant", "structure", (), run_stub)
warm = Method(
    "warm", "Warm", "structure", (), lambda table, seed: run_stub(table, seed, alpha=len(calls)),
    chance=True, warm_up=lambda: calls.append(1),
)
absent = Method("absent", "Absent", "structure", (), run_stub, ("not_installed_anywhere",))
"""
TINY_CASE = 'tiny = { source = "simulated", graph = "ER", nodes = 3, edges = 2, rows = 60 }'


@pytest.fixture
def write_suite(tmp_path, monkeypatch):
    """Install stub methods as a plugin, and return a function that writes a TOML file."""
    info = tmp_path / "plugin" / "stubs-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stubs\nVersion: 1\n")
    entries = "".join(
        f"{name} = stubs:{name}\n" for name in ("stub", "constant", "absent", "bundled", "warm")
    )
    (info / "entry_points.txt").write_text(f"[pfcausal.methods]\n{entries}")
    (info.parent / "stubs.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.delitem(sys.modules, "stubs", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(info.parent), prepend=os.pathsep)

    def write_file(methods, cases=TINY_CASE, tables=1, **variants):
        names = [line.partition(" ")[0] for line in cases.splitlines()]
        declared = [f'{name} = {{ method = "stub", {rest} }}' for name, rest in variants.items()]
        lines = [f"tables = {tables}", "[cases]", cases, "[methods]", *declared, "[[sections]]"]
        lines += ['name = "one"', f"cases = {names}", f"methods = {methods}"]
        (path := tmp_path / "custom.toml").write_text("\n".join(lines))
        return path

    return write_file


def run_suite(path, **options):
    return pfcausal_bench.run(path, path.parent / "out", report=False, jobs=1, **options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_each_failure_mode_gives_a_row_with_its_reason(write_suite, tmp_path):
    behaviors = {
        behavior: f'options = {{ behavior = "{behavior}" }}'
        for behavior in ("raise", "crash", "allocate")
    }
    methods = ["stub", *behaviors, "constant", "absent", "pc", "informed"]
    path = write_suite(
        methods,
        f'{TINY_CASE}\nmissing = {{ path = "missing" }}',
        informed='uses = ["order"]',
        **behaviors,
    )
    results = run_suite(path, memory_limit=0.4, interpreters={"pc": str(tmp_path / "no-python")})
    tiny = results[results["case"] == "tiny"].set_index("method")
    expected = {
        "stub": ("ok", ""),
        "empty": ("ok", ""),
        "random-order": ("ok", ""),
        "raise": ("error", "ValueError: =1+1"),
        "crash": ("error", "code -6. last text"),
        "allocate": ("memory", "0.4 GB"),
        "constant": ("failed-check", "collider: correct on 0"),
        "absent": ("unavailable", "not_installed_anywhere"),
        "pc": ("unavailable", "cannot be started"),
        "informed": ("error", "uses order"),
    }
    assert tiny["status"].to_dict() == {name: status for name, (status, _) in expected.items()}
    assert all(text in tiny["message"][name] for name, (_, text) in expected.items())
    assert list(results[results["case"] == "missing"]["status"]) == ["no-data"] * len(expected)
    saved = pd.read_csv(tmp_path / "out/results.csv").query("status == 'ok' and method == 'stub'")
    assert saved[["shd", "seed", "rows"]].to_numpy().tolist() == [[2, 10_000, 60]]
    assert "numpy" in saved["versions"].item()
    assert "cores" in saved["hardware"].item()


def test_timeout_is_retained_until_the_limit_is_raised(write_suite, tmp_path):
    path = write_suite(["slow"], slow='options = { behavior = "sleep" }')
    for limit in (0.5, 0.5, 0.6):
        slow = run_suite(path, time_limit=limit).set_index("method").loc["slow"]
        assert (slow["status"], slow["time_limit"]) == ("timeout", limit)
    assert (tmp_path / "out/results.jsonl").read_text().count('"timeout"') == 2


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_interrupted_run_resumes_and_leaves_no_process(write_suite, tmp_path, signal_number):
    pid_file, out = tmp_path / "pid", tmp_path / "out"
    path = write_suite(["blocking"], tables=3, blocking=f'options = {{ pid_file = "{pid_file}" }}')
    command = ["run", str(path), "--out", str(out), "--jobs", "1", "--no-report"]
    with subprocess.Popen(
        [sys.executable, "-m", "pfcausal_bench", *command],
        # A shell's background jobs inherit an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as harness:
        wait_until(lambda: pid_file.exists() and ResultStore(out).read_rows())
        started = psutil.Process(harness.pid).children(recursive=True)
        harness.send_signal(signal_number)
    wait_until(lambda: all(has_exited(process.pid) for process in started))
    before = ResultStore(out).read_rows()
    assert list(before) == [("tiny", 10_000, "blocking")]
    with (out / "results.jsonl").open("a") as log:
        log.write('\n{"format_version": 1, "case": "ti')
    assert main(command) == 0
    after = ResultStore(out).read_rows()
    assert [row["status"] for row in after.values()] == ["ok"] * 9
    assert before.items() <= after.items()


def test_dask_cluster_finishes_the_suite_after_a_worker_is_killed(write_suite, tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    from distributed import LocalCluster

    pid_file = tmp_path / "pid"
    path = write_suite(["blocking"], tables=4, blocking=f'options = {{ pid_file = "{pid_file}" }}')
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
        ) as cluster,
        ThreadPoolExecutor(1) as thread,
    ):
        running = thread.submit(run_suite, path, scheduler=cluster.scheduler_address)
        wait_until(lambda: pid_file.exists() or running.done())
        job = psutil.Process(int(pid_file.read_text()))
        worker = job.parent().parent()
        assert worker.pid in [nanny.pid for nanny in cluster.workers.values()]
        worker.kill()
        assert list(running.result()["status"]) == ["ok"] * 12
        wait_until(lambda: has_exited(job.pid))


def test_method_that_leaves_a_thread_running_does_not_time_out(write_suite, tmp_path):
    results = run_suite(
        write_suite(["custom"], custom='options = { behavior = "start-thread" }'), time_limit=20
    )
    assert set(results["status"]) == {"ok"}


def test_later_runs_add_rows_and_recompute_only_changed_options(write_suite, tmp_path):
    def get_times(results):
        return results.set_index(["method", "seed"])["wall_seconds"]

    path = write_suite(["custom"], tables=2, custom="options = { alpha = 0 }")
    first, more = get_times(run_suite(path, tables=1)), get_times(run_suite(path))
    assert len(more) == 6
    assert more[first.index].equals(first)
    again = get_times(run_suite(path, methods=["custom"], again=True, tables=1))
    assert list(again["custom"].index) == [10_000]
    assert again["custom", 10_000] != first["custom", 10_000]
    assert again["empty"].equals(more["empty"])
    changed = run_suite(write_suite(["custom"], tables=2, custom="options = { alpha = 1 }"))
    assert list(changed.query("method == 'custom'")["edges"]) == [3, 3]


def test_code_change_recomputes_only_the_affected_methods(write_suite, tmp_path, monkeypatch):
    def get_times(results):
        assert set(results["code"]) == {"current"}
        return results.set_index("method")["wall_seconds"]

    (weights := tmp_path / "pfcausal/weights").mkdir(parents=True)
    monkeypatch.setattr(fingerprint, "PFCAUSAL_DIRECTORY", weights.parent)
    path, plugin = write_suite(["stub", "bundled"]), tmp_path / "plugin"
    previous = get_times(run_suite(path))
    for changed_file, text, expected in [
        (weights / "network.safetensors", "retrained", ["bundled"]),
        (plugin / "stubs-1.dist-info/METADATA", "Name: stubs\nVersion: 2\n", ["stub"]),
        (plugin / "stubs.py", PLUGIN + "# edited", ["bundled", "stub"]),
    ]:
        changed_file.write_text(text)
        results = pfcausal_bench.read_results(tmp_path / "out")
        assert list(results.query("code == 'outdated'")["method"]) == expected
        current = get_times(run_suite(path))
        assert list(current.index[current != previous]) == expected
        previous = current


def test_unavailable_method_keeps_its_rows(write_suite, tmp_path):
    path = write_suite(["stub"])
    run_suite(path)
    results = run_suite(path, tables=2, interpreters={"stub": str(tmp_path / "no-python")})
    assert list(results.query("method == 'stub'")["status"]) == ["ok", "unavailable"]


def test_version_1_rows_are_recomputed_and_the_others_retained(tmp_path, samples_directory):
    shutil.copytree(samples_directory / "bench_run_v1", tmp_path / "out")
    (path := tmp_path / "custom.toml").write_text(
        '[cases."ER(3,2)"]\nsource = "simulated"\ngraph = "ER"\nnodes = 3\nedges = 2\nrows = 100\n'
        '[[sections]]\nname = "new"\ncases = ["ER(3,2)"]\nmethods = ["empty"]\ntables = 3'
    )
    assert run_suite(path)["code"].value_counts().to_dict() == {"unknown": 12, "current": 6}


def test_held_out_likelihood_selects_a_grid_point(write_suite):
    case = 'pair = { source = "simulated", graph = "ER", nodes = 2, edges = 1, held_out = 500 }'
    results = run_suite(write_suite(["tuned"], case, tuned="grid = { alpha = [0, 1] }")).set_index(
        "method"
    )
    assert (results["rows"]["tuned"], results["shd"]["tuned"]) == (500, 0)
    assert results["message"]["tuned"].startswith("Selected tuned[alpha=1]")
    points = results["wall_seconds"][["tuned[alpha=0]", "tuned[alpha=1]"]]
    assert results["wall_seconds"]["tuned"] == pytest.approx(points.sum())


def test_compare_evaluates_a_users_table_and_detects_edits(tmp_path, collider, capsys):
    table, edges, out = tmp_path / "my [1].csv", tmp_path / "truth.csv", tmp_path / "out"
    collider.to_csv(table, index=False)
    command = ["compare", str(table), "--edges", str(edges), "--out", str(out), "--jobs", "1"]
    assert main(command) == 2
    assert "truth.csv" in capsys.readouterr().err
    edges.write_text("cause,effect\na,c\nb,c\nc,d\n")
    assert main([*command, "--methods", "ges-bic"]) == 0
    shd = pd.read_csv(out / "results.csv").set_index("method")["shd"]
    assert (shd["ges-bic"], shd["empty"]) == (0, 3)
    assert "GES (BIC)" in (out / "report.html").read_text("utf-8")
    assert ResultStore(out).read_checks()["ges-bic"]["status"] == "ok"
    edges.write_text("cause,effect\na,c\nb,c\n")
    results = pfcausal_bench.compare(table, edges, out, ["empty"], report=False, jobs=1)
    assert results.set_index("method")["shd"].dropna().to_dict() == {"empty": 2}


def test_run_does_not_overwrite_unrelated_files(tmp_path, collider):
    collider.to_csv(table := tmp_path / "results.csv", index=False)
    assert main(["compare", str(table), "--out", str(tmp_path)]) == 2
    assert list(tmp_path.iterdir()) == [table]


def test_list_shows_the_suites_and_unavailable_methods(write_suite, capsys):
    assert main(["list"]) == main(["list", "quick"]) == 0
    printed = capsys.readouterr().out
    for text in ("pf-ges", "ER(10,20)", "unavailable: not_installed_anywhere is not installed"):
        assert text in printed
    assert main(["run", "quick", "--out", "unused", "--methods", "discovr"]) == 2
    assert "Try 'discover'" in capsys.readouterr().err
    assert not Path("unused").exists()


def test_time_budget_is_the_wall_time_of_a_warm_reference_on_the_same_dataset(write_suite):
    variants = {"timed": 'time_budget_from = "warm"', "orphan": 'time_budget_from = "absent"'}
    path = write_suite([*variants, "warm", "absent"], tables=2, **variants)
    for options in ({}, {"methods": ["warm"], "again": True}):
        run_suite(path, **options)
        results = run_suite(path, methods=list(variants)).set_index(["method", "seed"])
        expected = results.loc["warm", "wall_seconds"].tolist()
        assert results.loc["timed", "message"].tolist() == [f"ValueError: {t}" for t in expected]
    assert results.loc["warm", "edges"].tolist() == [3, 3]
    assert set(results.loc["orphan", "status"]) == {"unavailable"}
