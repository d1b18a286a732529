"""What each graph of a model file must give. Kernels check no indices and expect no NaN, so it is checked here."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from arcspan.errors import ModelError
from arcspan.neural.graph import Array, Graph
from arcspan.stages.annotator import AnnotatorSpec

Shape = tuple[int, ...]
_Contract = Callable[..., Sequence[Shape]]  # From the shapes of the inputs to those of the outputs.
_ANY = -1  # Any size but 0.
_HUGE = 1e30  # Sums of such scores would overflow. A NaN fails the same test.


def checked_graphs(graphs: Mapping[str, Graph], spec: AnnotatorSpec, source: str | None) -> dict[str, Graph]:
    """The graphs that `spec` needs. One that is missing is a KeyError."""
    return {name: _checked(graphs[name], name, contract, source) for name, contract in _contracts(spec).items()}


def _contracts(spec: AnnotatorSpec) -> dict[str, _Contract]:
    contracts: dict[str, _Contract] = {
        "encode": lambda grid, *_: [(*grid[:2], _ANY), (grid[0] * grid[1], len(spec.tags))],
        "refine": lambda _, grid: [(grid[0] * grid[1], _ANY), (*grid, grid[1])],
    }
    if lemmatizer := spec.lemmatizer:
        contracts["lemmas"] = lambda states: [(states[0], len(lemmatizer.edits))]
    if labeller := spec.labeller:
        contracts["labels"] = lambda _, words, __: [(*words, len(labeller.labels))]
    if constituents := spec.constituents:
        contracts["spans"] = lambda grid: [(grid[0] * grid[1], _ANY), (*grid[:2], grid[1])]
        contracts["span_labels"] = lambda _, spans, __: [(*spans, len(constituents.labels))]
    if spec.pieces:
        contracts["transformer"] = lambda grid, _: [(grid[0] * grid[1], _ANY)]
    summed = list(spec.dependencies.summed.values()) if spec.dependencies else []
    for kind in sorted({"arc"}.union(*summed) if spec.windows else set[str]().union(*summed)):
        contracts[f"{kind}_roles"] = lambda _: [(_ANY, _ANY)]
        contracts[kind] = lambda _, positions: [positions[1:]]
    return contracts


def _checked(graph: Graph, name: str, contract: _Contract, source: str | None) -> Graph:
    is_decoded = name not in ("transformer", "encode", "lemmas") and not name.endswith("_roles")

    def run(*inputs: Array) -> list[Array]:
        outputs, shapes = graph(*inputs), contract(*[given.shape for given in inputs])
        fits = len(outputs) == len(shapes) and all(map(_fits, outputs, shapes))
        if not fits or (is_decoded and not np.abs(outputs[-1]).max(initial=0) < _HUGE):
            raise ModelError(f"the model is damaged: the network {name!r} gives values that do not fit it", source)
        return outputs

    return run


def _fits(output: Array, shape: Shape) -> bool:
    if not isinstance(output, np.ndarray) or output.dtype != np.float32 or output.ndim != len(shape):
        return False
    return output.shape == shape or (output.size > 0 and all(b in (a, _ANY) for a, b in zip(output.shape, shape)))
