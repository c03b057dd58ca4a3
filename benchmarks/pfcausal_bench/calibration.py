"""Fit the two constants that calibrate the edge probabilities, on the development data."""

import json
import warnings
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import minimize

import pfcausal
from pfcausal.models import BundledModel
from pfcausal.networks.bundle import load_bundle
from pfcausal.networks.calibration import FORMAT_VERSION, Calibration
from pfcausal.networks.edge_network import EdgePrediction
from pfcausal_adapters.catalog.pf_ges import convert_edges
from pfcausal_adapters.structure import PROBABILITY_FIELDS
from pfcausal_bench.data.case import Case
from pfcausal_bench.data.edge_truth import build_edge_records
from pfcausal_bench.metrics.probabilities import compute_probability_metrics, list_scored_arrows
from pfcausal_bench.store import Row
from pfcausal_bench.suite import load_suite

_SECTIONS = ("third-party", "publisher", "model-labelled")
_FOLD_COUNT = 10


@dataclass(frozen=True)
class _Recorder(Calibration):
    """Leaves the probabilities as they are, and records what calibration would read."""

    inputs: list[Row] = field(default_factory=list)

    def calibrate_edges(self, prediction: EdgePrediction, is_series: bool) -> np.ndarray:
        self.inputs.append({"realism": prediction.realism, "is_series": is_series})
        return prediction.probabilities


def run_calibration(out: str, data: str, weights: str | None, jobs: int) -> pd.DataFrame:
    """Write `calibration.json` and `edges.csv` to `out`, and return the metrics by section.

    In the metrics and in `edges.csv`, each case is calibrated by a fit on the other cases.

    Args:
        out: The output directory.
        data: The data directory.
        weights: A directory that `pfcausal train` wrote; by default the shipped networks.
        jobs: The number of concurrent searches.
    """
    searches = [
        delayed(_search_case)(section.name, case, seed, Path(data), weights)
        for section in load_suite("probabilities").sections
        if section.name in _SECTIONS
        for case in section.cases
        for seed in case.get_seeds(Path(data), 0, 1, None)
    ]
    tables = [records for records in Parallel(jobs)(searches) if records]
    initial = load_bundle(weights).calibration
    edges = pd.DataFrame(cross_validate_calibration(tables, initial))
    Path(out).mkdir(parents=True, exist_ok=True)
    edges.round(4).to_csv(Path(out, "edges.csv"), index=False)
    constants = {"format_version": FORMAT_VERSION, **asdict(fit_calibration(tables, initial))}
    Path(out, "calibration.json").write_text(json.dumps(constants, indent=2) + "\n")
    groups = {"all": edges, **dict(iter(edges.groupby("section")))}
    return pd.DataFrame(
        {
            name: compute_probability_metrics(each.to_dict("records"), ())
            for name, each in groups.items()
        }
    )


def cross_validate_calibration(tables: list[list[Row]], initial: Calibration) -> list[Row]:
    """Return the records of `tables`, each calibrated by a fit that did not see its case."""
    cases, records = sorted({table[0]["case"] for table in tables}), []
    for fold in range(min(_FOLD_COUNT, len(cases))):
        held_out = cases[fold::_FOLD_COUNT]
        fitted = fit_calibration(
            [each for each in tables if each[0]["case"] not in held_out], initial
        )
        records += _calibrate_tables(
            [each for each in tables if each[0]["case"] in held_out], fitted
        )
    return records


def fit_calibration(tables: list[list[Row]], initial: Calibration) -> Calibration:
    """Return `initial` with the edge constants that minimise the log loss of the scored arrows."""

    def build_calibration(values: np.ndarray) -> Calibration:
        general, series = values.tolist()
        return replace(initial, edge_shrinkage=general, edge_series_shrinkage=series)

    def compute_log_loss(values: np.ndarray) -> float:
        arrows = list_scored_arrows(_calibrate_tables(tables, build_calibration(values)))
        return -float(np.mean(np.log([1e-9 + (p if correct else 1 - p) for p, correct in arrows])))

    solution = minimize(compute_log_loss, [1.0, 1.0], bounds=[(0, None)] * 2, tol=1e-5)
    return build_calibration(solution.x.round(2))


def _calibrate_tables(tables: list[list[Row]], calibration: Calibration) -> list[Row]:
    records = []
    for table in tables:
        raw = np.array([[record[name] for name in PROBABILITY_FIELDS] for record in table])
        prediction = EdgePrediction(raw, table[0]["realism"])
        calibrated = calibration.calibrate_edges(prediction, table[0]["is_series"])
        records += [
            record | dict(zip(PROBABILITY_FIELDS, values, strict=True))
            for record, values in zip(table, calibrated.tolist(), strict=True)
        ]
    return records


def _search_case(
    section: str, case: Case, seed: int, data_directory: Path, weights: str | None
) -> list[Row]:
    """Return the records of one table's edges, with uncalibrated probabilities."""
    problem, bundle = case.build_problem(data_directory, seed), load_bundle(weights)
    recorder = _Recorder(**asdict(bundle.calibration))
    model = BundledModel(replace(bundle, calibration=recorder))
    with warnings.catch_warnings(action="ignore"):
        result = pfcausal.discover(
            problem.table,
            time=problem.time,
            group=problem.group,
            model=model,
            seed=seed,
            progress=False,
        )
    structure = convert_edges(problem.table, result.edges, result.settings)
    assert structure.edge_records is not None
    labels = {"section": section, "case": case.name, "seed": seed}
    records = build_edge_records(problem, structure.edge_records)
    return [labels | record | recorder.inputs[0] for record in records]
