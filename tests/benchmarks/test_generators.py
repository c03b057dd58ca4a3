import numpy as np
import pytest

from pfcausal_bench import generators


def test_intervened_value_is_independent_of_its_parents():
    datasets = (generators.simulate_experiments(seed, 2, 1, rows=4000) for seed in range(20))
    values, dag, mask = next(
        dataset for dataset in datasets if dataset[2].any(0) @ dataset[1].any(0)
    )
    effect = dag.sum(0).argmax()
    observational, interventional = (
        abs(np.corrcoef(values[mask[:, effect] == f].T)[0, 1]) for f in (0, 1)
    )
    assert interventional < 0.1 < observational


@pytest.mark.parametrize(
    ("simulate", "arguments", "expected"),
    [
        (generators.simulate, ("SF", 5, 6), [-0.884, -0.797, -0.564, -0.755, 1.038]),
        (generators.simulate_discrete, (5, 6), [0, 1, 1, 1, 3]),
        (generators.simulate_experiments, (5, 6), [-1.221, -0.684, -0.569, -1.358, 1.935]),
        (generators.simulate_gp, (5,), [1.687, -2.037, 1.849, -0.63, 0.812]),
    ],
)
def test_seed_gives_the_same_data_as_in_stored_runs(simulate, arguments, expected):
    assert simulate(0, *arguments, rows=20)[0][0] == pytest.approx(expected, abs=1e-3)


def test_max_children_limits_the_out_degree_and_leaves_one_root():
    unlimited, limited = (
        generators.simulate_gp(0, 50, rows=10, max_children=limit)[1] for limit in (np.inf, 4)
    )
    assert limited.sum(1).max() == 4 < unlimited.sum(1).max()
    assert (limited.sum(0) == 0).sum() == 1


def test_sigmoid_scale_is_monotone_in_a_parent_and_spans_its_range():
    parents = np.linspace(-1000, 1000, 101)[:, None]
    add_noise = generators.NOISE_FORMS["sigmoid-scale"]
    scales = add_noise(np.random.default_rng(0), np.zeros(101), parents, np.ones(101))
    assert scales[[0, 50, 100]] == pytest.approx([0.25, 0.875, 1.5])
    assert (np.diff(scales) >= 0).all()
