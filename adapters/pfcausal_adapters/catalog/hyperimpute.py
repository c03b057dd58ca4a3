"""HyperImpute, and the imputers in its package."""

from functools import partial
from typing import Any

import pandas as pd

from pfcausal_adapters.interface import Method
from pfcausal_adapters.structure import Array
from pfcausal_adapters.support import (
    impute_standardized,
    seed_global_generators,
    use_temporary_directory,
)

# The package's MIWAE has one hidden unit by default, and is then less accurate than the mean.
_DEFAULT_OPTIONS = {"miwae": {"n_hidden": 128, "latent_size": 10}}


def _run_imputer(name: str, table: pd.DataFrame, seed: int, **options: Any) -> Array:
    from hyperimpute.plugins.imputers import Imputers

    seed_global_generators(seed)
    imputer = Imputers().get(name, random_state=seed, **_DEFAULT_OPTIONS.get(name, {}) | options)
    with use_temporary_directory():
        return impute_standardized(
            table, lambda values: imputer.fit_transform(pd.DataFrame(values))
        )


METHODS = [
    Method(
        label.lower(),
        label,
        "imputer",
        ("hyperimpute", "scikit-learn", "torch"),
        partial(_run_imputer, label.lower()),
        ("hyperimpute", f"hyperimpute.plugins.imputers.plugin_{label.lower()}"),
        slow=True,
    )
    for label in ("SoftImpute", "GAIN", "MIWAE", "HyperImpute")
]
