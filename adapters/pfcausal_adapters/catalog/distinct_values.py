"""An order from the column types alone: in many studies, the discrete columns are the causes."""

import numpy as np
import pandas as pd

from pfcausal_adapters.interface import Method
from pfcausal_adapters.structure import Structure


def _sort_by_distinct_values(table: pd.DataFrame, seed: int) -> Structure:
    """Ties are broken at random, so that the order of the columns has no effect."""
    tie_breakers = np.random.default_rng([seed, *b"fewest-values"]).random(table.shape[1])
    return Structure(order=np.lexsort((tie_breakers, table.nunique().to_numpy())).tolist())


METHODS = [
    # On the continuous columns of the checks, its order is random.
    Method(
        "fewest-values",
        "Fewest distinct values first",
        "structure",
        (),
        _sort_by_distinct_values,
        chance=True,
    )
]
