"""The networks and their calibration, which every step receives as one object."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import torch

from pfcausal.networks.calibration import Calibration, read_calibration
from pfcausal.networks.classifier import Classifier
from pfcausal.networks.devices import resolve_device
from pfcausal.networks.edge_network import EdgeNetwork
from pfcausal.networks.regressor import Regressor
from pfcausal.networks.taborder import TabOrderNetwork
from pfcausal.networks.weights import (
    Network,
    NetworkKind,
    WeightFile,
    build_network,
    read_weight_file,
)

SHIPPED_DIRECTORY = Path(__file__).parent.parent / "weights"


@dataclass(frozen=True, eq=False)
class NetworkBundle:
    """The networks and their calibration. Create one with `load_bundle`.

    Each network is built on first use and is shared, so copy it before changing its weights.
    A pickle holds a user's weights but not the shipped ones, and needs no file of this machine.

    Attributes:
        calibration: the thresholds that are valid for the score networks.
        device: the device of all the networks.
        user_files: the weights that replace the shipped ones, by network kind.
    """

    calibration: Calibration
    device: torch.device
    user_files: dict[NetworkKind, WeightFile] = field(repr=False)
    _user_networks: dict[NetworkKind, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def regressor(self) -> Regressor:
        """The score network for numeric targets."""
        return self._get_network("regressor")

    @property
    def classifier(self) -> Classifier:
        """The score network for categorical targets."""
        return self._get_network("classifier")

    @property
    def order_network(self) -> TabOrderNetwork:
        """The TabOrder network."""
        return self._get_network("taborder")

    @property
    def edge_network(self) -> EdgeNetwork:
        """The network that gives edge probabilities, which are valid if `has_edge_network`."""
        return self._get_network("edge")

    @property
    def has_edge_network(self) -> bool:
        """Whether the edge network belongs to the other networks: all are shipped, or it is not."""
        return not self.user_files or "edge" in self.user_files

    def replace_order_weights(self, path: str | Path) -> "NetworkBundle":
        """Return a bundle whose order network comes from the weight file `path`.

        The string "paper" selects the shipped weights of `pfcausal train --network taborder-paper`.
        """
        if path == "paper":
            path = SHIPPED_DIRECTORY / "taborder-paper.safetensors"
        order_file = read_weight_file(Path(path), "taborder")
        user_files: dict[NetworkKind, WeightFile] = {**self.user_files, "taborder": order_file}
        user_files.pop("edge", None)
        return replace(self, user_files=user_files)

    def __reduce__(self) -> tuple[Any, ...]:
        return NetworkBundle, (self.calibration, self.device, self.user_files)

    def _get_network(self, kind: NetworkKind) -> Any:
        if kind not in self.user_files:
            return _load_shipped_network(kind, self.device)
        if kind not in self._user_networks:
            self._user_networks[kind] = build_network(self.user_files[kind], self.device)
        return self._user_networks[kind]


def load_bundle(
    directory: str | Path | None = None,
    order_weights: str | Path | None = None,
    device: str | torch.device = "cpu",
) -> NetworkBundle:
    """Load the shipped networks, or those that `pfcausal train` wrote.

    Args:
        directory: holds `regressor.safetensors` and `classifier.safetensors`. The shipped
            `taborder.safetensors` and `calibration.json` are used if it lacks them. Without
            its own `edge.safetensors`, there are no edge probabilities.
        order_weights: a TabOrder weight file, which takes precedence over `directory`.
        device: "cpu", "cuda" or "cuda:N".

    Raises:
        ModelUnavailableError: the device is absent, or a file is unreadable or holds the weights
            of another network.
    """
    user_files: dict[NetworkKind, WeightFile] = {}
    calibration_path = SHIPPED_DIRECTORY / "calibration.json"
    if directory:
        kinds: list[NetworkKind] = ["regressor", "classifier", "taborder", "edge"]
        for kind in kinds:
            path = Path(directory, f"{kind}.safetensors")
            if kind in ("regressor", "classifier") or path.exists():
                user_files[kind] = read_weight_file(path, kind)
        if Path(directory, calibration_path.name).exists():
            calibration_path = Path(directory, calibration_path.name)
    bundle = NetworkBundle(read_calibration(calibration_path), resolve_device(device), user_files)
    return bundle.replace_order_weights(order_weights) if order_weights else bundle


@cache
def _load_shipped_network(kind: NetworkKind, device: torch.device) -> Network:
    weight_file = read_weight_file(SHIPPED_DIRECTORY / f"{kind}.safetensors", kind)
    return build_network(weight_file, device)
