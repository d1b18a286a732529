"""Stand-ins that put 8-bit operators into an exported graph. They compute nothing in PyTorch.

Activations get fixed scales, measured on sample text, or one scale a row, so a result cannot depend on its batch.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from arcspan.neural.features import FEATURE_COUNT
from arcspan.training.encoder import FeedForward, SummedRows

_WEIGHT_LEVELS = 63  # 7 bits: CPUs without VNNI saturate on more.
_TABLE_LEVELS = 127


class Range(NamedTuple):
    """The least and greatest value seen in each channel."""

    low: Tensor
    high: Tensor


def _operator(name: str, *inputs: Tensor | None, dtype: torch.dtype, shape: Any, **attributes: Any) -> Tensor:
    version = 1 if "::" in name else None
    return torch.onnx.ops.symbolic(name, inputs, attributes, dtype=dtype, shape=shape, version=version)


class Rounded(nn.Module):
    """A matrix as `integers[row, column] * rows[row] * columns[column]`, in the layout of its operator."""

    def __init__(self, source: Tensor, layout: str, columns: Tensor | None = None, rows: Tensor | None = None) -> None:
        super().__init__()
        self.source_id, self.is_transposed = id(source), layout == "product"
        self.columns = torch.ones(source.shape[1]) * (1 if columns is None else columns)
        weight = source.detach() / self.columns
        levels = _WEIGHT_LEVELS if layout in ("product", "convolution") else _TABLE_LEVELS
        self.rows = nn.Buffer(weight.abs().amax(1).clamp(min=1e-8) / levels if rows is None else rows)
        integers = (weight / self.rows[:, None]).round().clamp(-levels, levels).to(torch.int8)
        arranged = {"product": integers.T, "convolution": integers[:, :, None], "channels": integers[:, None]}
        self.integers = nn.Buffer(arranged.get(layout, integers).contiguous())


class Levels(nn.Module):
    """256 levels that span a range."""

    def __init__(self, seen: Range) -> None:
        super().__init__()
        low, high = min(0.0, float(seen.low.min())), max(0.0, float(seen.high.max()))
        scale = max(high - low, 1e-6) / 255
        self.scale = nn.Buffer(torch.tensor(scale))
        self.zero = nn.Buffer(torch.tensor(round(-low / scale), dtype=torch.uint8))

    def forward(self, x: Tensor) -> Tensor:
        return _operator("QuantizeLinear", x, self.scale, self.zero, dtype=torch.uint8, shape=x.shape)


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, seen: Range, columns: Tensor | None = None) -> None:
        super().__init__()
        self.levels, self.matrix = Levels(seen), Rounded(linear.weight, "product", columns)
        self.bias = nn.Buffer(torch.zeros(linear.out_features) if linear.bias is None else linear.bias.detach())

    def product(self, quantised: Tensor, bias: Tensor | None) -> Tensor:
        levels, matrix, shape = self.levels, self.matrix, (*quantised.shape[:-1], len(self.bias))
        inputs = quantised, matrix.integers, levels.scale, matrix.rows, levels.zero, None, bias
        return _operator("com.microsoft::MatMulIntegerToFloat", *inputs, dtype=torch.float32, shape=shape)

    def forward(self, x: Tensor) -> Tensor:
        return self.product(self.levels(x), self.bias)


class RowScaledLinear(Int8Linear):
    """For a transformer, whose activations have outliers. Each row is scaled by its own largest value, after the
    weights have taken over a part of each channel's range (Xiao and others, 2023)."""

    def __init__(self, linear: nn.Linear, seen: Range) -> None:
        largest = torch.maximum(-seen.low, seen.high)
        smoothing = largest.clamp(min=float(largest.median()) + 1e-6) ** -0.5
        super().__init__(linear, Range(torch.tensor(-128 / 127), torch.tensor(1.0)), smoothing)
        self.smoothing = nn.Buffer(smoothing)

    def forward(self, x: Tensor) -> Tensor:
        x = x * self.smoothing
        largest = x.abs().amax(-1, keepdim=True) + 1e-9
        return self.product(self.levels(x * largest.reciprocal()), None) * largest + self.bias


class Int8FeedForward(nn.Module):
    """The mix and the wide layer are convolutions that stay in integers. Saturation at 0 is the ReLU."""

    def __init__(self, layer: FeedForward, seen: dict[nn.Module, Range]) -> None:
        super().__init__()
        self.levels, self.mixed_levels = Levels(seen[layer]), Levels(seen[layer.expand])
        self.mix, self.expand = Rounded(layer.mix.T, "channels"), Rounded(layer.expand.weight, "convolution")
        self.bias = nn.Buffer((layer.expand.bias.detach() / (self.mixed_levels.scale * self.expand.rows)).round().int())
        self.no_offset = nn.Buffer(torch.tensor(0, dtype=torch.int8))
        self.contract = Int8Linear(layer.contract, seen[layer.contract])

    def _convolve(self, x: Tensor, of_x: Levels, by: Rounded, to: Levels, *bias: Tensor, **attributes: Any) -> Tensor:
        inputs = x, of_x.scale, of_x.zero, by.integers, by.rows, self.no_offset, to.scale, to.zero, *bias
        shape = (*x.shape[:-1], len(by.rows))
        name = "com.microsoft::QLinearConv"
        return _operator(name, *inputs, dtype=torch.uint8, shape=shape, channels_last=1, **attributes)

    def forward(self, x: Tensor) -> Tensor:
        mixed = self._convolve(self.levels(x), self.levels, self.mix, self.mixed_levels, group=x.shape[2], pads=[1, 1])
        hidden = self._convolve(mixed, self.mixed_levels, self.expand, self.contract.levels, self.bias)
        return self.contract.product(hidden, self.contract.bias)


class Int8SummedRows(nn.Module):
    """One scale serves the whole table, so that a word's rows are averaged as integers. `seen` is of their sum."""

    def __init__(self, table: SummedRows, seen: Range) -> None:
        super().__init__()
        scale = table.weight.detach().abs().max() / _TABLE_LEVELS
        self.table = Rounded(table.weight, "table", rows=scale.repeat(len(table.weight)))
        self.scale, self.zero = nn.Buffer(scale), nn.Buffer(torch.tensor(0, dtype=torch.int8))
        self.sum_scale = nn.Buffer(torch.maximum(-seen.low, seen.high).max() / _TABLE_LEVELS)
        self.mean_scale = nn.Buffer(self.sum_scale / FEATURE_COUNT)

    def forward(self, features: Tensor) -> Tensor:
        rows = nn.functional.embedding(features.flatten(0, 1)[:, None], self.table.integers)
        inputs, shape = (rows, self.scale, self.zero, self.mean_scale, self.zero), (rows.shape[0], 1, 1, rows.shape[3])
        name = "com.microsoft::QLinearGlobalAveragePool"
        means = _operator(name, *inputs, dtype=torch.int8, shape=shape, channels_last=1)
        return means.view(*features.shape[:2], rows.shape[3]).float() * self.sum_scale


class Int8Embedding(nn.Module):
    def __init__(self, table: nn.Embedding) -> None:
        super().__init__()
        self.table = Rounded(table.weight, "table")

    def forward(self, rows: Tensor) -> Tensor:
        scales = nn.functional.embedding(rows, self.table.rows[:, None])
        return nn.functional.embedding(rows, self.table.integers).float() * scales
