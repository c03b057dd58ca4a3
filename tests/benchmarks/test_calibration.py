import numpy as np
import pytest

from pfcausal.networks.calibration import Calibration
from pfcausal.networks.edge_network import EdgePrediction
from pfcausal_bench.calibration import cross_validate_calibration, fit_calibration

INITIAL = Calibration(4.5, 20, 0.005)


def simulate_table(case, calibration, is_series):
    rng = np.random.default_rng(case)
    raw = rng.dirichlet([0.3, 0.3, 0.3], 150)
    true = calibration.calibrate_edges(EdgePrediction(raw, 1.0), is_series)
    return [
        dict(zip(["p_forward", "p_reverse", "p_neither"], stated, strict=True))
        | {"case": case, "realism": 1.0, "is_series": is_series}
        | {"truth": rng.choice(["forward", "reverse", "neither"], p=actual)}
        for stated, actual in zip(raw, true, strict=True)
    ]


def test_the_fit_recovers_both_constants():
    true = Calibration(4.5, 20, 0.005, 1.5, 2.0)
    fitted = fit_calibration([simulate_table(k, true, k % 2) for k in range(16)], INITIAL)
    assert fitted.edge_shrinkage == pytest.approx(1.5, abs=0.5)
    assert fitted.edge_series_shrinkage == pytest.approx(2.0, abs=1)


def test_a_case_is_calibrated_without_its_own_truth():
    tables = [simulate_table(k, INITIAL, False) for k in range(2)]
    relabelled = [[record | {"truth": "neither"} for record in tables[0]], tables[1]]
    before, after = (
        [record["p_forward"] for record in cross_validate_calibration(each, INITIAL)]
        for each in (tables, relabelled)
    )
    assert before[:150] == after[:150]
    assert before[150:] != after[150:]


def test_calibration_keeps_the_ranking_and_an_excluded_direction():
    raw = np.array([[0.95, 0, 0.05], [0.2, 0.7, 0.1]])
    calibration = Calibration(4.5, 20, 0.005, 1.5, 2.0)
    calibrated = calibration.calibrate_edges(EdgePrediction(raw, 1.0), False)
    assert np.array_equal(calibrated.argsort(1), raw.argsort(1))
    assert calibrated[0, 1] == 0
    assert (calibrated.max(1) < raw.max(1)).all()
    assert np.allclose(calibration.calibrate_edges(EdgePrediction(raw, 0.0), True), raw)
