"""`discover`, the PF-GES paper's search and ablations, and the score and test in host libraries."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pfcausal_adapters.catalog.causal_learn import ALPHA_GRID, convert_cpdag
from pfcausal_adapters.interface import Method, Sparsity
from pfcausal_adapters.structure import EDGE_RECORD_DTYPE, PROBABILITY_FIELDS, Mark, Structure
from pfcausal_adapters.support import as_numbers
from pfcausal_adapters.weights import TABPFN_WEIGHTS

_THRESHOLD_GRID = Sparsity("threshold", (0.0, 2.0, 5.0, 10.0, 20.0))
# 0 replaces the paper's two positive values of λ, which would accept a lower score.
_PAPER_GRID = Sparsity("per_row", (0.0, 0.0001, 0.001, 0.01, 0.1))


def has_dependent_rows(settings: Mapping[str, Any]) -> bool:
    """Return whether the `settings` of a result say that the rows were modelled as dependent."""
    return any(settings.get(name) is not None for name in ("time", "group", "max_lag"))


def convert_edges(
    table: pd.DataFrame, edges: pd.DataFrame, settings: Mapping[str, Any], leans: bool = False
) -> Structure:
    """Convert a result of `discover`. Its `cpdag` would omit the lagged edges, also false ones.

    Args:
        table: The table whose column order the answer follows.
        edges, settings: The result's attributes of those names.
        leans: Whether an edge with the orientation "preferred" is directed.
    """
    undirected = ("undecided",) if leans else ("undecided", "preferred")
    indices = {name: index for index, name in enumerate(table.columns)}
    lag_count = max((edge.lag for edge in edges.itertuples()), default=0) + 1
    lagged_graph = np.zeros((len(indices), len(indices), lag_count), dtype=bool)
    records = []
    for edge in edges.itertuples():
        source, target = indices[edge.source], indices[edge.target]
        lagged_graph[source, target, edge.lag] = True
        if edge.lag == 0 and edge.orientation in undirected:
            lagged_graph[target, source, 0] = True
        probabilities = (getattr(edge, name, np.nan) for name in PROBABILITY_FIELDS)
        records.append((source, target, edge.lag, str(edge.orientation), *probabilities))
    structure = Structure.from_lagged_graph(lagged_graph, has_dependent_rows(settings))
    structure.edge_records = np.array(records, dtype=EDGE_RECORD_DTYPE)
    return structure


def _run_discover(table: pd.DataFrame, seed: int, **options: Any) -> Structure:
    import pfcausal

    result = pfcausal.discover(table, seed=seed, progress=False, **options)
    return convert_edges(table, result.edges, result.settings)


def _run_discover_pag(table: pd.DataFrame, seed: int, **options: Any) -> Structure:
    import pfcausal

    result = pfcausal.discover(table, seed=seed, progress=False, **options)
    indices = {name: index for index, name in enumerate(table.columns)}
    marks = np.zeros((len(indices),) * 2, dtype=int)
    for edge in result.pag.itertuples():
        source, target = indices[edge.source], indices[edge.target]
        if source != target:
            marks[target, source] = Mark[edge.source_mark.upper()]
            marks[source, target] = Mark[edge.target_mark.upper()]
    structure = Structure.from_marks(marks)
    structure.dependent = has_dependent_rows(result.settings)
    return structure


def _run_paper_search(
    table: pd.DataFrame, seed: int, per_row: float = 0.01, **options: Any
) -> Structure:
    """`per_row` is the paper's threshold λ without its sign, in nats per row."""
    paper_options = {"search": "ges", "prior": 1e-4, "threshold": per_row * len(table)}
    return _run_discover(table, seed, **paper_options | options)


def _run_with_tabpfn(table: pd.DataFrame, seed: int, **options: Any) -> Structure:
    model = f"tabpfn:{TABPFN_WEIGHTS.get_path().parent}"
    return _run_paper_search(table, seed, model=model, **options)


def _run_with_bnn(
    table: pd.DataFrame, seed: int, network: dict[str, Any] | None = None, **options: Any
) -> Structure:
    from pfcausal_adapters.bnn import BayesianNetworkModel

    model = BayesianNetworkModel(seed, **network or {})
    return _run_paper_search(table, seed, model=model, **options)


def _run_in_causal_learn(table: pd.DataFrame, seed: int, **options: Any) -> Structure:
    from causallearn.search.ScoreBased.GES import ges

    import pfcausal.causallearn  # noqa: F401

    record = ges(table, score_func="pfn", parameters={"seed": seed, **options})
    return Structure(record["G"].graph == -1)


def _run_pc(table: pd.DataFrame, seed: int, alpha: float = 0.05, **options: Any) -> Structure:
    from causallearn.search.ConstraintBased.PC import pc

    import pfcausal.causallearn  # noqa: F401

    nominal_indices = table.columns.get_indexer(table.select_dtypes(exclude="number").columns)
    options = {"types": dict.fromkeys(nominal_indices.tolist(), "nominal"), **options}
    values = as_numbers(table, missing=True)
    return convert_cpdag(pc(values, alpha, "pfn", show_progress=False, **options).G)


def _run_in_ges(table: pd.DataFrame, seed: int, **options: Any) -> Structure:
    import ges

    import pfcausal

    return Structure(ges.fit(pfcausal.PFNScore(table, seed=seed, **options))[0])


def _define_method(
    name: str,
    label: str,
    run: Callable[..., Structure],
    requirements: dict[str, str] | None = None,
    extra_imports: tuple[str, ...] = (),
    **attributes: Any,
) -> Method:
    """`requirements` maps each additional distribution to the module to import."""
    requirements = {"pfcausal": "pfcausal.discovery.api", "torch": "torch", **(requirements or {})}
    sparsity = _PAPER_GRID if name.startswith("pf-ges") else _THRESHOLD_GRID
    imports = (*requirements.values(), *extra_imports)
    return Method(
        name, label, "structure", tuple(requirements), run, imports, sparsity=sparsity, **attributes
    )


METHODS = [
    _define_method("discover", "pfcausal discover", _run_discover),
    _define_method("discover-pag", "pfcausal discover, PAG", _run_discover_pag),
    _define_method(
        "pf-ges",
        "PF-GES (TabPFN)",
        _run_with_tabpfn,
        {"tabpfn": "tabpfn"},
        weights=TABPFN_WEIGHTS,
        slow=True,
    ),
    _define_method("pf-ges-bundled", "PF-GES (bundled network)", _run_paper_search),
    _define_method(
        "pf-ges-first",
        "PF-GES, first passing move (bundled network)",
        partial(_run_paper_search, search="ges-first"),
    ),
    _define_method(
        "pf-ges-bnn",
        "GES (BNN)",
        _run_with_bnn,
        {"pyro-ppl": "pyro"},
        ("pfcausal_adapters.bnn",),
        slow=True,
    ),
    _define_method(
        "pfn-causal-learn",
        "causal-learn GES, PFN score",
        _run_in_causal_learn,
        {"causal-learn": "causallearn.search.ScoreBased.GES"},
    ),
    _define_method("pfn-ges", "ges.fit, PFN score", _run_in_ges, {"ges": "ges"}),
    Method(
        "pc-pfn",
        "PC (PFN test)",
        "structure",
        ("pfcausal", "torch", "causal-learn"),
        _run_pc,
        ("pfcausal.causallearn", "torch", "causallearn.search.ConstraintBased.PC"),
        sparsity=ALPHA_GRID,
        assumes="nonlinear",
    ),
]
