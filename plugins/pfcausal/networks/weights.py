"""Weight files and training checkpoints. They are safetensors files, so reading runs no code.

docs/networks.md specifies the format, and `weights_v1.py` migrates version 1.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from pfcausal.errors import ModelUnavailableError
from pfcausal.io.write import write_atomically
from pfcausal.networks import weights_v1
from pfcausal.networks.architecture import (
    ClassifierArchitecture,
    EdgeArchitecture,
    RegressorArchitecture,
    TabOrderArchitecture,
)
from pfcausal.networks.classifier import Classifier
from pfcausal.networks.edge_network import EdgeNetwork
from pfcausal.networks.regressor import Regressor
from pfcausal.networks.runtime import PrivateGeneratorMode, isolate_torch_state
from pfcausal.networks.taborder import TabOrderNetwork

FORMAT_VERSION = "2"

Network = Regressor | Classifier | TabOrderNetwork | EdgeNetwork
NetworkKind = Literal["regressor", "classifier", "taborder", "edge"]
OptimizerState = dict[int, dict[str, Tensor]]

_NETWORK_CLASSES: dict[NetworkKind, tuple[type, type]] = {
    "regressor": (Regressor, RegressorArchitecture),
    "classifier": (Classifier, ClassifierArchitecture),
    "taborder": (TabOrderNetwork, TabOrderArchitecture),
    "edge": (EdgeNetwork, EdgeArchitecture),
}


@dataclass(frozen=True, eq=False)
class WeightFile:
    """The contents of a weight file or a checkpoint, in the current format.

    Attributes:
        path: the path that was read.
        kind: the network that it holds.
        architecture: the fields of that network's architecture class.
        recipe: the settings of the training run.
        step: the number of steps that the run had taken.
        parameters: the network's `state_dict`.
        optimizer_state: the optimizer's state by parameter index; empty unless a checkpoint.
    """

    path: Path
    kind: NetworkKind
    architecture: dict[str, Any]
    recipe: dict[str, Any]
    step: int
    parameters: dict[str, Tensor]
    optimizer_state: OptimizerState


def write_weight_file(
    path: Path,
    network: Network,
    recipe: Mapping[str, Any],
    step: int,
    optimizer_state: OptimizerState | None = None,
) -> None:
    """Replace `path` atomically with `network`. With `optimizer_state`, it is a checkpoint."""
    tensors = dict(network.state_dict())
    for index, state in (optimizer_state or {}).items():
        tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in state.items()}
    (kind,) = (kind for kind, (cls, _) in _NETWORK_CLASSES.items() if isinstance(network, cls))
    metadata = {
        "format_version": FORMAT_VERSION,
        "network": kind,
        "architecture": json.dumps(asdict(network.architecture)),
        "recipe": json.dumps(recipe),
        "step": str(step),
    }
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, save(tensors, metadata))


@isolate_torch_state(enable_grad=True)
def read_weight_file(path: Path, kind: NetworkKind) -> WeightFile:
    """Read a weight file or a checkpoint of any format version.

    Raises:
        ModelUnavailableError: `path` is unreadable, is of an unknown format version, or does not
            hold a network of the given `kind`.
    """
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = metadata.get("format_version")
        if version == "1":
            tensors, metadata = weights_v1.migrate_file(tensors, metadata)
        elif version != FORMAT_VERSION:
            raise ModelUnavailableError(
                f"{path} has weight format {version}, but this pfcausal reads formats 1 to "
                f"{FORMAT_VERSION}. Upgrade pfcausal, or use a file from `pfcausal train`."
            )
        if metadata["network"] != kind:
            raise ModelUnavailableError(
                f"{path} holds the weights of another network: {metadata['network']}, "
                f"where {kind} is expected."
            )
        optimizer_state: OptimizerState = {}
        for key in [key for key in tensors if key.startswith("optimizer/")]:
            _, index, name = key.split("/")
            optimizer_state.setdefault(int(index), {})[name] = tensors.pop(key)
        architecture, recipe = json.loads(metadata["architecture"]), json.loads(metadata["recipe"])
        step = int(metadata["step"])
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ModelUnavailableError(f"Cannot read network weights from {path}: {reason}") from error
    return WeightFile(path, kind, architecture, recipe, step, tensors, optimizer_state)


@isolate_torch_state(enable_grad=True)
def build_network(file: WeightFile, device: str | torch.device = "cpu") -> Any:
    """Build the network of `file` from its stored architecture, in float32 and evaluation mode.

    Raises:
        ModelUnavailableError: the stored parameters do not match the stored architecture.
    """
    network_class, architecture_class = _NETWORK_CLASSES[file.kind]
    fields = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in file.architecture.items()
    }
    try:
        with PrivateGeneratorMode():
            network = network_class(architecture_class(**fields))
        network.float().load_state_dict(file.parameters)
    except (RuntimeError, TypeError, ValueError) as error:
        raise ModelUnavailableError(f"Cannot build the network of {file.path}: {error}") from error
    return network.to(device).eval()
