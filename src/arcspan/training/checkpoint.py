"""The state of a run after each epoch, so that a killed run can go on."""

import logging
import pickle
from pathlib import Path
from typing import Any

import torch

from arcspan.files import FilePath, open_output

_log = logging.getLogger("arcspan")


class Checkpoint:
    """Stands beside the model file. `fingerprint` tells this run's data and recipe from any other's."""

    def __init__(self, model_path: FilePath, fingerprint: str) -> None:
        self._path = Path(f"{model_path}.checkpoint")
        self._fingerprint = fingerprint
        self._networks: dict[str, dict[str, Any]] = {}
        if self._path.exists():
            try:
                saved = torch.load(self._path, map_location="cpu", weights_only=True)
                if saved["fingerprint"] == fingerprint:
                    self._networks = saved["networks"]
                else:
                    _log.warning("%s is of other data or settings, so training starts afresh", self._path)
            except (OSError, RuntimeError, EOFError, pickle.UnpicklingError, LookupError, ValueError):
                _log.warning("%s is damaged, so training starts afresh", self._path)

    def load(self, network: str) -> dict[str, Any] | None:
        return self._networks.get(network)

    def save(self, network: str, **state: object) -> None:
        self._networks[network] = state
        with open_output(self._path) as stream:
            try:
                torch.save({"fingerprint": self._fingerprint, "networks": self._networks}, stream)
            except RuntimeError as error:  # PyTorch hides a failed write behind an error of its own.
                raise error.__context__ or error from None

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
