"""pfcausal's methods with inputs or outputs beyond the interface of the adapters."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from pfcausal_adapters import Method, Structure
from pfcausal_adapters.catalog.pf_ges import convert_edges, has_dependent_rows

_INTERVENTION_COLUMN = "intervened on"
# Listed in `Method.imports`, so that it is part of the code digest.
_CONVERSION_MODULE = convert_edges.__module__


class _Measurement(Method):
    """A method whose answer is an array of any shape."""

    def validate_answer(self, answer: Any, *inputs: Any) -> Any:
        return np.asarray(answer, dtype=float)


def _run_with_side_information(
    table: pd.DataFrame,
    seed: int,
    tiers: list[list[str]] | None = None,
    interventions: list[str] | None = None,
    leans: bool = False,
    **options: Any,
) -> Structure:
    """With `leans`, an edge with the orientation "preferred" is returned as directed."""
    import pfcausal

    input_table = table
    if tiers and len(tiers) > 1:
        options["knowledge"] = pfcausal.Knowledge(tiers=tiers)
    if interventions:
        input_table, options["interventions"] = (
            table.assign(**{_INTERVENTION_COLUMN: interventions}),
            _INTERVENTION_COLUMN,
        )
    result = pfcausal.discover(input_table, seed=seed, progress=False, **options)
    return convert_edges(table, result.edges, result.settings, leans)


def _run_command_line(table: pd.DataFrame, seed: int) -> Structure:
    with TemporaryDirectory() as directory:
        table.to_csv(path := Path(directory, "table.csv"), index=False)
        command = [sys.executable, "-m", "pfcausal", "discover", path, "--json", f"--seed={seed}"]
        output = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout
    result = json.loads(output)
    return convert_edges(table, pd.DataFrame(result["edges"]), result["settings"])


def _detect_dependence(*tables_and_seed: Any) -> list[bool]:
    """The time budget expires during preprocessing, so that each search stops at its start."""
    import pfcausal

    *tables, seed = tables_and_seed
    results = (pfcausal.discover(t, seed=seed, progress=False, time_budget=1e-9) for t in tables)
    return [has_dependent_rows(result.settings) for result in results]


def _impute_with_uncertainty(table: pd.DataFrame, seed: int, **options: Any) -> np.ndarray:
    """Return the imputed values and their standard deviations, of shape (2, rows, columns)."""
    import pfcausal

    imputer = pfcausal.TabOrderImputer(seed=seed, **options)
    return np.stack(imputer.fit(table).transform(table, return_std=True))


def _time_local_scores(
    table: pd.DataFrame, seed: int, model: str = "bundled", batched: bool = True
) -> list[float]:
    """Return the CPU milliseconds per local score, over distinct sets of three parents.

    With `batched=False`, each score is a separate call, as in a host library's search.
    """
    import pfcausal

    score = pfcausal.PFNScore(table, model, seed=seed)
    families = [(node, range(node + 1, node + 4)) for node in range(table.shape[1] - 3)]
    start = time.process_time()
    for batch in [families] if batched else [[family] for family in families]:
        score.local_scores(batch)
    return [1000 * (time.process_time() - start) / len(families)]


def _time_tabpfn_scores(table: pd.DataFrame, seed: int) -> list[float]:
    from pfcausal_bench.tabpfn_checkpoints import FULL_SIZE, write_random_checkpoints

    with TemporaryDirectory() as directory:
        write_random_checkpoints(Path(directory), FULL_SIZE)
        return _time_local_scores(table.iloc[:, :4], seed, f"tabpfn:{directory}")


_PACKAGES = ("pfcausal", "torch")
METHODS = [
    Method(
        "discover-informed",
        "pfcausal discover",
        "structure",
        _PACKAGES,
        _run_with_side_information,
        ("pfcausal.discovery.api", _CONVERSION_MODULE),
    ),
    Method(
        "discover-command",
        "pfcausal discover, command line",
        "structure",
        _PACKAGES,
        _run_command_line,
        (_CONVERSION_MODULE,),
    ),
    _Measurement(
        "discover-detection",
        "pfcausal discover, preprocessing only",
        "predictor",
        _PACKAGES,
        _detect_dependence,
        ("pfcausal.discovery.api", _CONVERSION_MODULE),
    ),
    _Measurement(
        "taborder-forecast",
        "TabOrder imputer",
        "imputer",
        _PACKAGES,
        _impute_with_uncertainty,
        ("pfcausal.estimators.imputer",),
    ),
    _Measurement(
        "bundled-score",
        "Bundled network",
        "predictor",
        _PACKAGES,
        _time_local_scores,
        ("pfcausal.integrations.pfn_score",),
    ),
    _Measurement(
        "tabpfn-score",
        "TabPFN v2 at full size, random weights",
        "predictor",
        (*_PACKAGES, "tabpfn"),
        _time_tabpfn_scores,
        ("pfcausal.integrations.pfn_score", "tabpfn"),
    ),
]
