"""The epochs of a network's training, for any recipe."""

import copy
import ctypes
import logging
import math
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from arcspan.errors import InputError, OptionError
from arcspan.training.checkpoint import Checkpoint

_MOST_SCORINGS = 30  # With more epochs, only some are scored and saved.

_log = logging.getLogger("arcspan")
_device = ContextVar[str | None]("device", default=None)


class Resumable(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state_dict: dict[str, Any]) -> None: ...


class Course(Protocol):
    """What one network learns from, and how."""

    name: str
    network: nn.Module
    epochs: int
    batch_count: int

    @property
    def optimiser(self) -> Resumable: ...

    def losses(self, random: np.random.Generator, history: list[float]) -> Iterator[tuple[Tensor, int]]:
        """Each batch's summed loss and word count, with the optimiser set for it. `history` is of dev scores."""

    def update(self, loss: Tensor) -> None:
        """Take one step."""

    def score(self) -> dict[str, float]:
        """Dev scores to show. The last one chooses the epoch."""


def training_device() -> torch.device:
    return torch.device(_device.get() or ("cuda" if torch.cuda.is_available() else "cpu"))


@contextmanager
def using_device(name: str | None) -> Iterator[None]:
    """`cpu`, `cuda`, or None for a GPU if there is one."""
    if name == "cuda" and not torch.cuda.is_available():
        build = "finds no NVIDIA GPU" if torch.version.cuda else "is a build without CUDA"
        raise OptionError(f"there is no GPU to train on: this PyTorch {build}; leave the device out to use the CPU")
    token = _device.set(name)
    try:
        yield
    finally:
        _device.reset(token)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Elsewhere it is emulated, and slower than float32."""
    is_native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


def fit(course: Course, seed: int, checkpoint: Checkpoint) -> int:
    """Leave the network with the weights of its best epoch, and return that epoch."""
    _keep_freed_memory()
    network = course.network
    history: list[float] = []
    best_weights = network.state_dict()
    if state := checkpoint.load(course.name):
        network.load_state_dict(state["weights"])
        course.optimiser.load_state_dict(state["optimiser"])
        history, best_weights = state["history"], state["best"]
        _log.info("%s: resuming after epoch %d", course.name, len(history))

    console = Console(stderr=True)
    for epoch in range(len(history) + 1, course.epochs + 1):
        started = time.monotonic()
        random = np.random.default_rng([seed, epoch])  # So a resumed run draws what the whole run would.
        torch.manual_seed(random.integers(2**62))
        network.train()
        title, total, words = f"{course.name} epoch {epoch}/{course.epochs}", 0.0, 0
        losses = course.losses(random, history)
        for loss, count in track(
            losses, title, course.batch_count, console=console, transient=True, disable=not console.is_terminal
        ):
            total, words = total + loss.item(), words + count
            if not np.isfinite(total):
                raise InputError(f"training diverged in {title}; lower learning_rate")
            course.update(loss)
        if (course.epochs - epoch) % -(-course.epochs // _MOST_SCORINGS):
            history.append(-math.inf)
            continue
        network.eval()
        scores = course.score()
        history.append([*scores.values()][-1])
        if is_best := history[-1] == max(history):
            best_weights = copy.deepcopy(network.state_dict())
        taken = time.monotonic() - started
        checkpoint.save(
            course.name,
            weights=network.state_dict(),
            optimiser=course.optimiser.state_dict(),
            history=history,
            best=best_weights,
        )
        figures = "  ".join(f"{name} {value:.2f}" for name, value in scores.items())
        _log.info("%s  loss %.3f  dev %s  %.0f s%s", title, total / words, figures, taken, " *" * is_best)
    network.load_state_dict(best_weights)
    network.eval()
    best_epoch = len(history) - history[::-1].index(max(history))
    _log.info("%s: keeping epoch %d", course.name, best_epoch)
    return best_epoch


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and faulting it in again takes a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, most_mappings = -1, -4
        ctypes.CDLL(None).mallopt(most_mappings, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
