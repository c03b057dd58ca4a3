"""The training recipes that `pfcausal train` selects by name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from pfcausal.errors import InputError
from pfcausal.networks.devices import resolve_device
from pfcausal.training.edge_network import EdgeRecipe, train_edge_network
from pfcausal.training.score_networks import DEFAULT_RECIPES, train_score_network
from pfcausal.training.taborder_order import TabOrderRecipe, train_taborder
from pfcausal.training.taborder_paper import train_paper_network
from pfcausal.training.taborder_paper_recipe import create_paper_recipe
from pfcausal.training.taborder_prediction import (
    PUBLISHED_STEP_COUNT,
    has_published_checkpoint,
    train_published_network,
)


def train_network(
    name: str,
    output_directory: Path,
    step_count: int | None,
    table_count: int | None,
    seed: int,
    device: str,
    initial_directory: Path | None,
) -> Path:
    """Run or resume a training recipe, and return the path of the weight file.

    Args:
        name: "regressor", "classifier", "taborder", "edge", "taborder-paper" or
            "taborder-published".
        output_directory: receives the weight file, the checkpoints and the labels.
        step_count: the optimizer steps of each stage; None for the recipe's default.
        table_count: the tables that a recipe stores; None for the default.
        seed: the random seed.
        device: "cpu", "cuda" or "cuda:N".
        initial_directory: holds a weight file of the same name to continue from.

    Raises:
        InputError: an option is invalid, or the directory is in use by another run of the network.
    """
    if table_count is not None and table_count < 1:
        raise InputError(f"Training needs at least 1 table, but got {table_count}.")
    initial_weights = initial_directory and initial_directory / f"{name}.safetensors"
    torch_device = resolve_device(device)
    with _lock_directory(output_directory, name.partition("-")[0]):
        if name in ("taborder-paper", "taborder-published"):
            if initial_weights:
                raise InputError(f"{name} starts from random weights. Omit --start-from.")
            # Release 0.1.0 ran the published recipe as taborder-paper, and its runs must resume.
            if name == "taborder-published" or has_published_checkpoint(output_directory):
                step_count = PUBLISHED_STEP_COUNT if step_count is None else step_count
                return train_published_network(output_directory, step_count, seed, torch_device)
            paper_recipe = create_paper_recipe(torch_device, step_count, table_count, seed)
            return train_paper_network(paper_recipe, output_directory, torch_device)
        if name == "edge":
            counts = {"step_count": step_count, "table_count": table_count}
            given = {field: count for field, count in counts.items() if count is not None}
            edge_recipe = EdgeRecipe(seed=seed, **given)
            return train_edge_network(edge_recipe, output_directory, torch_device, initial_weights)
        if name == "taborder":
            recipe = TabOrderRecipe(seed=seed)
            if step_count is not None:
                recipe = replace(
                    recipe, prediction_step_count=step_count, order_step_count=step_count
                )
            if table_count is not None:
                recipe = replace(recipe, table_count=table_count)
            return train_taborder(recipe, output_directory, torch_device, initial_weights)
        score_recipe = replace(DEFAULT_RECIPES[name, torch_device.type], seed=seed)
        if step_count is not None:
            score_recipe = replace(score_recipe, step_count=step_count)
        return train_score_network(score_recipe, output_directory, torch_device, initial_weights)


@contextmanager
def _lock_directory(directory: Path, network_name: str) -> Iterator[None]:
    """Create `directory` and lock one network's files. Other networks may train concurrently."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = FileLock(directory / f".{network_name}.lock", timeout=0)
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"Another process is training the {network_name} network in {directory}. Wait until "
            "it ends, or choose another directory."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write to the directory {directory}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()
