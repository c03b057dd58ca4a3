"""The contract that every method in the catalog must satisfy."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from pfcausal_adapters import jobs, methods
from pfcausal_adapters.support import as_numbers
from pfcausal_adapters.weights import TABPFN_WEIGHTS

METHODS = methods()
INTERPRETERS_PATH = os.environ.get("PFCAUSAL_INTERPRETERS")
INTERPRETERS = (
    tomllib.loads(Path(INTERPRETERS_PATH).read_text("utf-8")) if INTERPRETERS_PATH else {}
)
FAST_OPTIONS = {
    "pf-ges": {"folds": 2},
    "pf-ges-bnn": {"folds": 2, "network": {"steps": 2, "draws": 2}},
    "taborder-imputer": {"fine_tune_steps": 0},
    "taborder-regressor": {"fine_tune_steps": 0},
    "tabpfn": {"n_estimators": 1},
    "dagma-mlp": {"warm_iter": 20, "max_iter": 20},
    "dcdi": {"max_epochs": 5},
    "dibs": {"particles": 4, "steps": 500},
    "mice": {"imputations": 2, "max_iter": 2},
    "missforest": {"max_iter": 2, "n_estimators": 3},
    "extra-trees": {"max_iter": 2, "n_estimators": 3},
    "miwae": {"n_epochs": 5},
}


@pytest.fixture(scope="module")
def tabpfn_directory(tmp_path_factory):
    from pfcausal_bench.tabpfn_checkpoints import TINY, write_random_checkpoints

    directory = tmp_path_factory.mktemp("tabpfn")
    write_random_checkpoints(directory, TINY)
    return directory


def build_inputs(kind, table):
    if kind == "imputer":
        return [table.mask(np.arange(len(table))[:, None] % 7 == np.arange(3))]
    if kind == "predictor":
        x, y = table.drop(columns="response"), table["response"].to_numpy()
        return [x.iloc[10:], y[10:], x.iloc[:10]]
    return [table]


@pytest.mark.parametrize("name", METHODS)
def test_method_is_valid_deterministic_and_free_of_side_effects(
    name, mixed_table, request, monkeypatch, tmp_path, tmp_path_factory
):
    method = METHODS[name]
    if method.weights == TABPFN_WEIGHTS:
        directory = request.getfixturevalue("tabpfn_directory")
        monkeypatch.setenv(TABPFN_WEIGHTS.variable, str(directory))
    monkeypatch.chdir(tmp_path)
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name)
    python = INTERPRETERS.get(name)
    if not python and (reason := method.unavailable()):
        pytest.skip(reason)
    inputs = build_inputs(method.kind, mixed_table)
    original = inputs[0].copy(deep=True)
    options = dict(FAST_OPTIONS.get(name, {}))
    if method.sparsity:
        options[method.sparsity.option] = method.sparsity.grid[-1]

    def run_method():
        if not python:
            answer = method.run(*inputs, 3, **options)
            return method.validate_answer(answer, *inputs), method.get_versions()
        jobs.write_job(directory := tmp_path_factory.mktemp("job"), name, inputs, 3, options)
        environment = jobs.build_environment(directory, python)
        subprocess.run(jobs.build_command(directory, python), env=environment, check=True)
        outcome = jobs.read_outcome(directory)
        assert outcome.status == "ok", outcome.message
        return outcome.answer, outcome.versions

    (first, versions), (second, _) = run_method(), run_method()

    np.testing.assert_equal(first, second)
    pd.testing.assert_frame_equal(inputs[0], original)
    assert not list(tmp_path.iterdir())
    assert torch.get_default_dtype() == torch.float32
    assert not method.packages or versions.keys() & set(method.packages)
    if method.kind == "imputer":
        observed = original.notna().to_numpy()
        np.testing.assert_array_equal(first[observed], as_numbers(mixed_table)[observed])


@pytest.mark.parametrize("name", ["pc", "fci", "ges-bic", "ges-bdeu", "boss", "r2-sort"])
def test_baseline_rejects_a_missing_value_and_names_its_column(name, mixed_table):
    mixed_table.loc[5, "dose"] = np.nan
    with pytest.raises(ValueError, match="'dose' has missing"):
        METHODS[name].run(mixed_table, 0)


@pytest.mark.parametrize("name", ["pf-ges", "tabpfn"])
def test_missing_weights_make_a_method_unavailable(name, mixed_table, monkeypatch, tmp_path):
    monkeypatch.setenv(TABPFN_WEIGHTS.variable, str(tmp_path))
    assert "weights are absent" in METHODS[name].unavailable()
    with pytest.raises(FileNotFoundError, match=TABPFN_WEIGHTS.variable):
        METHODS[name].run(*build_inputs(METHODS[name].kind, mixed_table), 0)


def test_manual_lists_every_method():
    page = (Path(__file__).parents[3] / "docs/methods.md").read_text("utf-8")
    assert [name for name in METHODS if f"`{name}`" not in page] == []
