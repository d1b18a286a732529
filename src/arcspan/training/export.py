"""From a trained network to ONNX graphs that run in 8-bit integers, and back to its weights."""

import copy
import io
import logging
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from arcspan.neural.graph import Array, Graph
from arcspan.training import quantised
from arcspan.training.encoder import FeedForward, Norm, SummedRows, ToStream
from arcspan.training.quantised import Range, Rounded

Signature = list[tuple[Tensor, tuple[int, ...]]]  # An example of each input of a graph, with the axes that vary.

_OPSET = 23
_LARGE_TABLE = 1 << 20


def as_graphs(modules: Mapping[str, nn.Module]) -> dict[str, Graph]:
    """The modules as the stages call them."""

    def call(module: nn.Module, *inputs: Array) -> list[Array]:
        device = next(module.parameters()).device
        with torch.no_grad():
            outputs = module(*(torch.as_tensor(array, device=device) for array in inputs))
        return [output.cpu().numpy() for output in _as_tuple(outputs)]

    return {name: partial(call, module) for name, module in modules.items()}


def export(
    trained: Mapping[str, nn.Module],
    signatures: Mapping[str, Signature],
    exercise: Callable[[Mapping[str, Graph]], None],
) -> tuple[dict[str, bytes], Array]:
    """The graphs, and the little else that `stored_weights` needs. `exercise` parses with the graphs it is given."""
    network = copy.deepcopy(nn.ModuleDict(trained)).eval()
    _centre(network)
    seen = _ranges(network, exercise)
    network.cpu()
    weights = dict(network.named_parameters())
    alive = list(weights.values())  # So that no other tensor takes one of their ids.
    for graph, module in network.items():
        _quantise(module, seen, graph == "transformer")
    names = dict(zip(map(id, alive), weights))
    kept: dict[str, Any] = {}
    for place, matrix in network.named_modules():
        if isinstance(matrix, Rounded) and matrix.source_id in names:
            name = names[matrix.source_id]
            del weights[name]
            factors = {"rows": matrix.rows, "columns": matrix.columns, "place": place, "turned": matrix.is_transposed}
            kept |= {f"{name}:{key}": value for key, value in factors.items()}
    kept |= {name: weight.detach().half() for name, weight in weights.items()}
    np.savez(packed := io.BytesIO(), allow_pickle=False, **kept)
    return _to_onnx(network, signatures), np.frombuffer(packed.getvalue(), np.uint8)


def stored_weights(graphs: Mapping[str, bytes], packed: Array) -> dict[str, Tensor]:
    """The parameters of an exported network, by name, as far as rounding left them."""
    kept = dict(np.load(io.BytesIO(packed.tobytes()), allow_pickle=False))
    tables = {
        table.name: table
        for graph in graphs.values()
        for table in onnx.load_from_string(graph).graph.initializer
        if table.data_location == onnx.TensorProto.DEFAULT
    }
    weights = {name: values for name, values in kept.items() if ":" not in name}
    for name in (key.removesuffix(":place") for key in kept if key.endswith(":place")):
        if (table := tables.get(f"{kept[f'{name}:place']}.integers")) is not None:  # An unused layer is in no graph.
            integers = onnx.numpy_helper.to_array(table)
            matrix = integers.T if kept[f"{name}:turned"] else integers.reshape(len(integers), -1)
            weights[name] = matrix * kept[f"{name}:rows"][:, None] * kept[f"{name}:columns"]
    return {name: torch.tensor(values, dtype=torch.float32) for name, values in weights.items()}


def _ranges(network: nn.ModuleDict, exercise: Callable[[Mapping[str, Graph]], None]) -> dict[nn.Module, Range]:
    seen: dict[nn.Module, Range] = {}

    def observe(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        values = output if isinstance(layer, SummedRows) else inputs[0]
        low, high = (bound.cpu() for bound in values.flatten(0, -2).aminmax(dim=0))
        known = seen.get(layer, Range(low, high))
        seen[layer] = Range(known.low.minimum(low), known.high.maximum(high))

    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear | FeedForward | SummedRows)]
    hooks = [layer.register_forward_hook(observe) for layer in layers]
    exercise(as_graphs(dict(network.items())))
    for hook in hooks:
        hook.remove()
    # A sample of a tiny treebank may not reach every layer.
    lows, highs = (torch.cat(bounds) for bounds in zip(*seen.values()))
    widest = Range(lows.min(), highs.max())
    return {layer: seen.get(layer, widest) for layer in layers}


@torch.no_grad()
def _centre(network: nn.Module) -> None:
    """Norms take away the mean. With none in all that is added to their input, the quicker RMS norm is the same."""
    for module in network.modules():
        if isinstance(module, ToStream):
            module.weight.sub_(module.weight.mean(0))
            module.bias.sub_(module.bias.mean())
        elif isinstance(module, SummedRows):
            module.weight.sub_(module.weight.mean(1, keepdim=True))
        elif isinstance(module, nn.Embedding) and parametrize.is_parametrized(module):
            (rows,) = module.parameters()
            rows.sub_(rows.mean(1, keepdim=True))


def _quantise(parent: nn.Module, seen: dict[nn.Module, Range], has_outliers: bool) -> None:
    for name, child in parent.named_children():
        if isinstance(child, FeedForward):
            setattr(parent, name, quantised.Int8FeedForward(child, seen))
        elif isinstance(child, nn.Linear):
            kind = quantised.RowScaledLinear if has_outliers or name == "from_pieces" else quantised.Int8Linear
            setattr(parent, name, kind(child, seen[child]))
        elif isinstance(child, Norm):
            setattr(parent, name, norm := nn.RMSNorm(child.weight.shape[0], child.eps))
            norm.weight = child.weight
        elif isinstance(child, SummedRows):
            setattr(parent, name, quantised.Int8SummedRows(child, seen[child]))
        elif isinstance(child, nn.Embedding) and parametrize.is_parametrized(child):
            setattr(parent, name, nn.Embedding.from_pretrained(child.weight.detach()))
        elif type(child) is nn.Embedding and child.weight.numel() > _LARGE_TABLE:
            setattr(parent, name, quantised.Int8Embedding(child))
        else:
            _quantise(child, seen, has_outliers)


class _SideBySide(nn.ModuleDict):
    """All the modules as one, since each call of the exporter has a cost of its own."""

    def forward(self, *inputs: tuple[Tensor, ...]) -> list[tuple[Tensor, ...]]:
        return [_as_tuple(module(*own)) for module, own in zip(self.values(), inputs)]


def _as_tuple(outputs: Tensor | tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)


def _to_onnx(network: nn.ModuleDict, signatures: Mapping[str, Signature]) -> dict[str, bytes]:
    inputs = tuple(tuple(example.clone() for example, _ in signatures[name]) for name in network)
    varying = [tuple(dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _, axes in signatures[name]) for name in network]
    whole = _SideBySide(dict(network.items())).eval()
    exporter_log = logging.getLogger("torch.onnx")
    level = exporter_log.level
    exporter_log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            output_counts = list(map(len, whole(*inputs)))
            exported = torch.export.export(whole, inputs, dynamic_shapes=(tuple(varying),))
            program = torch.onnx.export(exported, opset_version=_OPSET, external_data=False, verbose=False)
    finally:
        exporter_log.setLevel(level)
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for described in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        described.ClearField("metadata_props")  # The exporter notes source paths there.
    input_names, output_names = (iter([value.name for value in values]) for values in (graph.input, graph.output))
    extractor, graphs = onnx.utils.Extractor(model), {}
    for name, own, count in zip(network, inputs, output_counts):
        part = extractor.extract_model(list(islice(input_names, len(own))), list(islice(output_names, count)))
        _shrink_tables(part.graph)
        graphs[name] = bytes(part.SerializeToString())
    return graphs


def _shrink_tables(graph: onnx.GraphProto) -> None:
    """Store large float tables in 16 bits. ONNX Runtime widens them once, as it loads."""
    for table in graph.initializer:
        if table.data_type == onnx.TensorProto.FLOAT and len(table.raw_data) > 1 << 16:
            name = table.name
            table.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(table).astype("float16"), f"{name}.half")
            )
            graph.node.insert(0, onnx.helper.make_node("Cast", [table.name], [name], to=onnx.TensorProto.FLOAT))
