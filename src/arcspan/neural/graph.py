"""Running a network's graphs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from arcspan.errors import ModelError

Array = NDArray[Any]

# Arrays in, arrays out. Training passes PyTorch modules in this form, so dev scores come from the real stages.
Graph = Callable[..., list[Array]]


class OnnxGraph:
    """One thread for each call: batches run side by side instead, and a forked child does not hang."""

    def __init__(self, serialised: bytes, name: str, source: str | None) -> None:
        self._serialised = serialised
        self._name = name
        self._source = source

    @cached_property
    def _session(self) -> tuple[Any, list[str], list[str]]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every shape of batch.
        options.enable_cpu_mem_arena = False  # Each graph's would stay as large as the longest sentence made it.
        options.log_severity_level = 4
        session = onnxruntime.InferenceSession(
            self._serialised,
            options,
            ["CPUExecutionProvider"],
            enable_fallback=False,
            disabled_optimizers={"SkipLayerNormFusion"},  # The fused kernel is eight times slower.
        )
        return (session, [arg.name for arg in session.get_inputs()], [arg.name for arg in session.get_outputs()])

    def __call__(self, *inputs: Array) -> list[Array]:
        try:
            session, input_names, output_names = self._session
            outputs: list[Array] = session.run(output_names, dict(zip(input_names, inputs)))
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"the network {self._name!r} cannot be run: {error}", self._source) from None
        return outputs
