"""From a trained network to ONNX graphs whose matrix products run in 8-bit integers.

Activations get fixed scales, measured on sample text, so a sentence's result cannot depend on its batch.
"""

import copy
import logging
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from arcspan.neural.graph import Array, Graph

Signature = list[tuple[Tensor, tuple[int, ...]]]  # An example of each input of a graph, with the axes that vary.

_WEIGHT_LEVELS = 63  # 7 bits: CPUs without VNNI saturate on more.
_OPSET = 20


def as_graphs(modules: Mapping[str, nn.Module]) -> dict[str, Graph]:
    """The modules as the stages call them."""

    def call(module: nn.Module, *inputs: Array) -> list[Array]:
        device = next(module.parameters()).device
        with torch.no_grad():
            outputs = module(*(torch.as_tensor(array, device=device) for array in inputs))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    return {name: partial(call, module) for name, module in modules.items()}


class Int8Linear(nn.Module):
    """Stands for a `Linear` in the exported graph; it computes nothing in PyTorch."""

    def __init__(self, linear: nn.Linear, low: float, high: float) -> None:
        super().__init__()
        weight = linear.weight.detach()
        weight_scale = weight.abs().amax(1).clamp(min=1e-8) / _WEIGHT_LEVELS
        scale = max(high - low, 1e-6) / 255
        self.scale = nn.Buffer(torch.tensor(scale))
        self.zero = nn.Buffer(torch.tensor(round(-low / scale), dtype=torch.uint8))
        self.weight = nn.Buffer((weight / weight_scale[:, None]).round().to(torch.int8).T.contiguous())
        self.weight_scale = nn.Buffer(weight_scale)
        self.bias = nn.Buffer(linear.bias.detach())

    def forward(self, x: Tensor) -> Tensor:
        operator = torch.onnx.ops.symbolic
        quantised = operator("QuantizeLinear", (x, self.scale, self.zero), dtype=torch.uint8, shape=x.shape)
        return operator(
            "com.microsoft::MatMulIntegerToFloat",
            (quantised, self.weight, self.scale, self.weight_scale, self.zero, None, self.bias),
            dtype=torch.float32,
            shape=(*x.shape[:-1], len(self.bias)),
            version=1,
        )


def export(
    trained: Mapping[str, nn.Module],
    signatures: Mapping[str, Signature],
    exercise: Callable[[Mapping[str, Graph]], None],
) -> dict[str, bytes]:
    """`exercise` parses some sentences with the graphs that it is given."""
    network = copy.deepcopy(nn.ModuleDict(trained)).cpu().eval()
    ranges: dict[nn.Module, tuple[float, float]] = {}

    def observe(layer: nn.Module, inputs: tuple[Any, ...]) -> None:
        low, high = ranges.get(layer, (0.0, 0.0))
        ranges[layer] = min(low, float(inputs[0].min())), max(high, float(inputs[0].max()))

    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(observe) for layer in layers]
    exercise(as_graphs(dict(network.items())))
    for hook in hooks:
        hook.remove()
    # A sample of a tiny treebank may not reach every layer.
    widest = min(low for low, _ in ranges.values()), max(high for _, high in ranges.values())
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, Int8Linear(child, *ranges.get(child, widest)))
            elif isinstance(child, nn.Embedding) and parametrize.is_parametrized(child):
                setattr(parent, name, nn.Embedding.from_pretrained(child.weight.detach()))
    return {name: _to_onnx(network[name], signature) for name, signature in signatures.items()}


def _to_onnx(module: nn.Module, inputs: Signature) -> bytes:
    exporter_log = logging.getLogger("torch.onnx")
    level = exporter_log.level
    exporter_log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                tuple(example for example, _ in inputs),
                dynamic_shapes=tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _, axes in inputs),
                opset_version=_OPSET,
                external_data=False,
                verbose=False,
            )
    finally:
        exporter_log.setLevel(level)
    assert program is not None
    model = program.model_proto
    graph = model.graph
    _shrink_tables(graph)
    for described in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        described.ClearField("metadata_props")  # The exporter notes source paths there.
    return bytes(model.SerializeToString())


def _shrink_tables(graph: onnx.GraphProto) -> None:
    """Store large float tables in 16 bits. ONNX Runtime widens them once, as it loads."""
    for table in graph.initializer:
        if table.data_type == onnx.TensorProto.FLOAT and len(table.raw_data) > 1 << 16:
            name = table.name
            table.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(table).astype("float16"), f"{name}.half")
            )
            graph.node.insert(0, onnx.helper.make_node("Cast", [table.name], [name], to=onnx.TensorProto.FLOAT))
