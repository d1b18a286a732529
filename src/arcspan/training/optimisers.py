"""How the weights of the `fast` and `accurate` networks are updated."""

import re
from collections import defaultdict
from typing import Any

import torch
from torch import nn

from arcspan.training.encoder import Block
from arcspan.training.recipe import AccurateRecipe, FastRecipe

_LAYER_DECAY = 0.9
_WARM_UP = 0.03


class Optimisers:
    """AdamW, and if the recipe says so Muon for the blocks' matrices. The rate warms up, then falls to 0."""

    def __init__(self, network: nn.Module, recipe: FastRecipe) -> None:
        blocks = [module for module in network.modules() if isinstance(module, Block) and recipe.muon]
        matrices = [layer.weight for block in blocks for layer in block.modules() if isinstance(layer, nn.Linear)]
        peaks, taken = _peak_rates(network, recipe), set(map(id, matrices))
        groups = defaultdict(list)
        for name, weight in network.named_parameters():
            weight.requires_grad_(peaks[name] is not None)
            if weight.requires_grad and id(weight) not in taken:
                groups[peaks[name], recipe.weight_decay if weight.ndim > 1 else 0.0].append(weight)
        settings = [{"params": some, "peak": peak, "weight_decay": decay} for (peak, decay), some in groups.items()]
        self._all: list[torch.optim.Optimizer] = [torch.optim.AdamW(settings, betas=(0.9, 0.98), fused=True)]
        if matrices:
            group = {"params": matrices, "peak": recipe.learning_rate, "weight_decay": recipe.weight_decay}
            self._all.append(torch.optim.Muon([group], momentum=0.9, adjust_lr_fn="match_rms_adamw"))

    def set_progress(self, progress: float) -> None:
        for optimiser in self._all:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))

    def step(self) -> None:
        for optimiser in self._all:
            optimiser.step()
            optimiser.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        return {type(optimiser).__name__: optimiser.state_dict() for optimiser in self._all}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for optimiser in self._all:
            optimiser.load_state_dict(state_dict[type(optimiser).__name__])


def _peak_rates(network: nn.Module, recipe: FastRecipe) -> dict[str, float | None]:
    """None for a frozen weight. A transformer's layers are told apart by the first number in their weights' names."""
    peaks: dict[str, float | None] = {name: recipe.learning_rate for name, _ in network.named_parameters()}
    if isinstance(recipe, AccurateRecipe):
        numbers = {name: re.search(r"\.(\d+)\.", name) for name in peaks if name.startswith("transformer.")}
        layers = {name: int(number[1]) + 1 if number else 0 for name, number in numbers.items()}
        for name, layer in layers.items():
            rate = recipe.encoder_learning_rate * _LAYER_DECAY ** (max(layers.values()) - layer)
            peaks[name] = rate if layer >= recipe.frozen_layers else None
    return peaks
