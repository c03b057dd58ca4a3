"""Imputers from scikit-learn."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pfcausal_adapters.interface import Method
from pfcausal_adapters.structure import Array
from pfcausal_adapters.support import impute_standardized


def _impute_mean(table: pd.DataFrame, seed: int) -> Array:
    from sklearn.impute import SimpleImputer

    return impute_standardized(table, SimpleImputer().fit_transform)


def _impute_knn(table: pd.DataFrame, seed: int, **options: Any) -> Array:
    from sklearn.impute import KNNImputer

    return impute_standardized(table, KNNImputer(**options).fit_transform)


def _run_chained_equations(values: Array, seed: int, **options: Any) -> Array:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    return IterativeImputer(random_state=seed, **options).fit_transform(values)


def _impute_ice(table: pd.DataFrame, seed: int, **options: Any) -> Array:
    return impute_standardized(table, partial(_run_chained_equations, seed=seed, **options))


def _impute_mice(table: pd.DataFrame, seed: int, imputations: int = 5, **options: Any) -> Array:
    """Average `imputations` chains that sample from the posterior."""
    seeds = np.random.SeedSequence(seed).generate_state(imputations)

    def average_chains(values: Array) -> Array:
        return np.mean(
            [_run_chained_equations(values, s, sample_posterior=True, **options) for s in seeds], 0
        )

    return impute_standardized(table, average_chains)


def _impute_missforest(table: pd.DataFrame, seed: int, max_iter: int = 10, **options: Any) -> Array:
    """The forests of R's missForest. hyperimpute's plugin fixes the depth of its trees at 3."""
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(random_state=seed, **{"max_features": "sqrt"} | options)
    return _impute_ice(table, seed, estimator=forest, max_iter=max_iter, skip_complete=True)


def _impute_extra_trees(table: pd.DataFrame, seed: int, max_iter: int = 5, **options: Any) -> Array:
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(random_state=seed, **options)
    return _impute_ice(table, seed, estimator=forest, max_iter=max_iter, skip_complete=True)


def _define_method(name: str, label: str, run: Callable[..., Array], **attributes: Any) -> Method:
    imports = (
        "sklearn.experimental.enable_iterative_imputer",
        "sklearn.ensemble",
        "sklearn.linear_model",
    )
    return Method(name, label, "imputer", ("scikit-learn",), run, imports, **attributes)


METHODS = [
    _define_method("mean", "Column mean", _impute_mean, chance=True),
    _define_method("knn", "KNN", _impute_knn),
    _define_method("ice", "ICE", _impute_ice),
    _define_method("mice", "MICE", _impute_mice),
    _define_method("missforest", "MissForest", _impute_missforest, slow=True),
    _define_method("extra-trees", "Iterated extra trees", _impute_extra_trees, slow=True),
]
