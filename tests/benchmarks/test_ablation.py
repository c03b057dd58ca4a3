from pfcausal.discovery.config import Heuristic
from pfcausal_bench.ablation import runner

SUITE = """
specific = []

[cases]
small = { source = "simulated", graph = "ER", nodes = 3, edges = 2, rows = 300 }
absent = { path = "absent" }

[[sections]]
name = "small"
cases = ["small", "absent"]
tables = 1
"""


def test_ablation_covers_every_heuristic_and_reruns_only_after_a_code_change(tmp_path, monkeypatch):
    (suite := tmp_path / "suite.toml").write_text(SUITE)
    summary = runner.run_ablation(tmp_path, tmp_path, 1, suite)
    assert set(summary.index) == set(Heuristic)
    assert summary.work["leave_one_out"] > 1.5

    calls = []
    record = {"without": {"screening": {"shd": 0, "dag_shd": 0, "log_work": 0}}}
    monkeypatch.setattr(runner, "ablate_problem", lambda *job: calls.append(job) or record)
    assert runner.run_ablation(tmp_path, tmp_path, 1, suite).equals(summary)
    assert not calls
    monkeypatch.setattr(runner, "compute_code_digest", lambda *_: "other code")
    assert list(runner.run_ablation(tmp_path, tmp_path, 1, suite).index) == ["screening"]
