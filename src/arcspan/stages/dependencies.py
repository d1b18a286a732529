"""Needs arc scores and the encoder's states. Fills HEAD."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from arcspan.chart import eisner, spanning, viterbi
from arcspan.chart.forest import Indices
from arcspan.chart.parts import PART_KINDS, distinct_parts, heads_of
from arcspan.chart.projective import DEPENDENT, HEAD, SENTENCE, projective_forest
from arcspan.chart.pruning import likely_arcs
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch

MAX_EDGES = 4_000_000  # For one forest. Past it the pruning is tightened.
_FLOATS_PER_CALL = 1 << 18  # Parts are scored in pieces that stay in the cache.


class DependencySpec(msgspec.Struct):
    order: str
    summed: dict[str, list[str]]  # Each order's parts, its own last.
    prune: Annotated[float, msgspec.Meta(ge=0, le=1)]
    most_heads: Annotated[int, msgspec.Meta(ge=1, le=1 << 20)]
    temperature: Annotated[float, msgspec.Meta(gt=0)] = 1.0  # Calibrates a word's softmax over its heads.
    part_weight: Annotated[float, msgspec.Meta(gt=0)] = 1.0  # Of the high-order parts, against the arcs.
    independent_arcs: bool = False  # An arc's probability is its own sigmoid, and no softmax.

    def __post_init__(self) -> None:
        fit = (kinds and set(kinds) <= set(PART_KINDS.get(order, ())) for order, kinds in self.summed.items())
        if self.order not in ("o1", *self.summed) or not all(fit):
            raise ValueError("the orders and their parts do not agree")


class Search(NamedTuple):
    """A call's choices. None leaves one to the model."""

    order: str | None = None
    prune: float | None = None
    lower_orders: bool = True  # Whether a high order adds the scores of the lower ones to its own.


def score_parts(graphs: Mapping[str, Graph], kind: str, states: Array, positions: Indices) -> Array:
    """The scores of the parts `positions[role, part]`. Each word's vector for each role is computed once."""
    (vectors,) = graphs[f"{kind}_roles"](states)
    step = _FLOATS_PER_CALL // vectors.shape[1] + 1
    pieces = [graphs[kind](vectors, positions[:, at : at + step])[0] for at in range(0, positions.shape[1], step)]
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


class DependencyParser:
    """Finds the best first-order tree; a higher order then searches the arcs that survive pruning."""

    def __init__(self, spec: DependencySpec, graphs: Mapping[str, Graph]) -> None:
        self.spec = spec
        self._graphs = graphs

    def __call__(self, batch: Batch, arcs: Array, states: Array, search: Search) -> Indices:
        """Returns `heads[sentence, word]`, from `arcs[sentence, head, dependent]`.

        A sentence whose given heads fit no tree is left with none.
        """
        _bind_given_heads(batch, arcs)
        heads = eisner.best_heads(arcs, batch.lengths, True)
        unsolved = (heads[:, 1] < 0).nonzero()[0].tolist()
        if (search.order or self.spec.order) != "o1":
            most = self.spec.most_heads if search.prune is None else batch.size
            heads = self._search(arcs, states, batch.lengths, heads, search, min(most, batch.size))
        impossible = []
        for row in unsolved:  # Given arcs cross.
            crossing = spanning.best_heads(arcs[row : row + 1], batch.lengths[row : row + 1], True)[0]
            heads[row] = np.maximum(crossing, 0)
            impossible += [batch.sentences[row]] if crossing[1] < 0 else []
        batch.fill("heads", heads.ravel()[batch.positions].tolist())
        for sentence in impossible:
            sentence.heads = [None] * len(sentence)
        return heads

    def _search(
        self, arcs: Array, states: Array, lengths: Indices, first_order: Indices, search: Search, most: int
    ) -> Indices:
        spec = self.spec
        order, threshold = (
            search.order or spec.order,
            spec.prune if search.prune is None else search.prune,
        )
        allowed = likely_arcs(
            arcs, lengths, first_order, spec.temperature, float(threshold), most, spec.independent_arcs
        )
        word_count = np.count_nonzero(first_order >= 0)
        if np.count_nonzero(allowed) == word_count:
            return first_order
        if built := projective_forest(allowed, lengths, order, MAX_EDGES):
            forest, parts = built
            if len(parts) == word_count:  # The other arcs are in no tree.
                return first_order
            scores = np.zeros(len(parts))
            if search.lower_orders:
                scores += arcs[parts[:, SENTENCE], parts[:, HEAD], parts[:, DEPENDENT]]
            for kind in spec.summed[order][0 if search.lower_orders else -1 :]:
                positions, contains = distinct_parts(parts, kind, arcs.shape[1])
                scores += (spec.part_weight * score_parts(self._graphs, kind, states, positions)).take(contains)
            return heads_of(parts[viterbi.best_parts(forest, scores)], first_order.shape)
        if len(lengths) > 1:  # Only a sentence's own size may change its pruning.
            alone = zip(*(np.split(array, len(lengths)) for array in (arcs, states, lengths, first_order)))
            return np.concatenate([self._search(a, s, n, tree, search, most) for a, s, n, tree in alone])
        return self._search(arcs, states, lengths, first_order, search, min(most // 2, 16)) if most > 1 else first_order


def _bind_given_heads(batch: Batch, arcs: Array) -> None:
    for word, head in batch.given("heads"):
        row, dependent = divmod(batch.positions[word], batch.size)
        arcs[row, :, dependent] = -np.inf
        if 0 <= head <= batch.lengths[row]:
            arcs[row, head, dependent] = 0.0
