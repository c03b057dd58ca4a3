"""R²-SortnRegress, from CausalDisco."""

import numpy as np
import pandas as pd

from pfcausal_adapters.interface import Method
from pfcausal_adapters.structure import Structure
from pfcausal_adapters.support import as_numbers


def _run_r2_sort(table: pd.DataFrame, seed: int, complete_rows: bool = False) -> Structure:
    from CausalDisco.analytics import r2coeff
    from CausalDisco.baselines import r2_sort_regress

    values = as_numbers(table.dropna() if complete_rows else table)
    return Structure(r2_sort_regress(values), np.argsort(r2coeff(values.T)).tolist())


METHODS = [
    Method(
        "r2-sort",
        "R²-sort",
        "structure",
        ("causaldisco",),
        _run_r2_sort,
        ("CausalDisco.baselines",),
    )
]
