import numpy as np
import pandas as pd

from pfcausal_adapters import methods


def test_random_order_is_independent_of_a_simulator_with_the_same_seed():
    order = methods()["random-order"].run(pd.DataFrame(np.zeros((1, 20))), 7).order
    assert order != np.random.default_rng(7).permutation(20).tolist()


def test_fewest_values_come_first_and_ties_depend_on_the_seed():
    table = pd.DataFrame({"a": [0.1, 0.2, 0.3], "b": ["x", "y", "x"], "c": [1, 2, np.nan]})
    orders = {tuple(methods()["fewest-values"].run(table, seed).order) for seed in range(10)}
    assert orders == {(1, 2, 0), (2, 1, 0)}
