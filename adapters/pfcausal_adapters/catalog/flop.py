"""FLOP, a fast order search with the linear Gaussian BIC, from flopsearch."""

import pandas as pd

from pfcausal_adapters.interface import Method, Sparsity
from pfcausal_adapters.structure import Structure
from pfcausal_adapters.support import standardize_table


def _run_flop(
    table: pd.DataFrame, seed: int, penalty: float = 2.0, restarts: int = 20
) -> Structure:
    """The package takes no seed. It codes an undirected edge as 2 in both directions."""
    from flopsearch import flop

    return Structure(flop(standardize_table(table), penalty, restarts=restarts) != 0)


METHODS = [
    Method(
        "flop",
        "FLOP (BIC)",
        "structure",
        ("flopsearch",),
        _run_flop,
        ("flopsearch",),
        sparsity=Sparsity("penalty", (0.5, 1, 2, 4)),
    )
]
