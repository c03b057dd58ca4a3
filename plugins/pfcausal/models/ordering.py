"""A causal order from one forward pass of TabOrder's order branch."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pfcausal.data.column import Column
from pfcausal.data.dataset import Dataset
from pfcausal.networks.bundle import NetworkBundle
from pfcausal.networks.cell_encoding import encode_cells
from pfcausal.networks.runtime import isolate_torch_state
from pfcausal.networks.taborder import TabOrderNetwork

_MAX_ROW_COUNT = 4096
# In the ranker's log odds. docs/networks.md has the ablation.
_R_SQUARED_WEIGHT, _MAX_LEVEL_COUNT = 4.0, 200
# The pair ranker reads all rows, so attention over more than these does not improve the order.
_ATTENTION_ROW_COUNT = 64
_ATTENTION_ROW_COUNT_WITHOUT_RANKER = 1024


def predict_node_order(bundle: NetworkBundle, dataset: Dataset) -> list[int]:
    """Return the nodes of `dataset`, causes first, from one pass of `bundle.order_network`."""
    columns = dataset.columns[: dataset.variable_count]
    scores = predict_order_scores(bundle.order_network, columns)
    if bundle.order_network.architecture.use_pair_ranker:
        scores = scores + _compute_prior_scores(columns)
    return sort_nodes(dataset, scores)


def sort_nodes(dataset: Dataset, scores: np.ndarray) -> list[int]:
    """Return the nodes of `dataset`, with its variables in ascending order of `scores`.

    Derived columns come last. Context nodes and the other excluded columns come first.
    """
    others = range(dataset.variable_count, len(dataset.names))
    leading = [node for node in others if node not in dataset.derived_nodes]
    return [*leading, *scores.argsort(kind="stable").tolist(), *sorted(dataset.derived_nodes)]


@isolate_torch_state()
def predict_order_scores(network: TabOrderNetwork, columns: Sequence[Column]) -> np.ndarray:
    """Return a score for each of the `columns`, lower for causes than for their effects."""
    values, missing_mask = encode_cells(columns)
    # Rows are selected by a hash of their values, so the result is invariant to their order.
    hashes = sum(pd.util.hash_array(column.codes) for column in columns)
    rows = np.argsort(hashes, kind="stable")[:_MAX_ROW_COUNT]
    scores = network.predict_order_scores(
        values[None, :, rows].to(network.device),
        missing_mask[None, rows].to(network.device),
        _ATTENTION_ROW_COUNT if network.pair_ranker else _ATTENTION_ROW_COUNT_WITHOUT_RANKER,
    )
    return scores[0].cpu().numpy()


def _compute_prior_scores(columns: Sequence[Column]) -> np.ndarray:
    """Return a score that is higher for a column with many levels that the others predict well.

    Real effects tend to be such columns (Reisach et al., 2023), more than the prior's are.
    """
    values, missing_mask = encode_cells(columns)
    scores = np.where(missing_mask.numpy(), 0, values[1].numpy().astype(np.float64))
    scores -= scores.mean(0)
    scores /= np.linalg.norm(scores, axis=0) + 1e-9
    precision = np.linalg.inv(scores.T @ scores + 1e-3 * np.eye(len(columns)))
    r_squared = (1 - 1 / precision.diagonal()).clip(0, 1)
    level_counts = [min(column.levels, _MAX_LEVEL_COUNT) for column in columns]
    return _R_SQUARED_WEIGHT * r_squared + np.log(np.maximum(level_counts, 1))
