"""Needs arc scores and the encoder's states. Fills HEAD."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
import numpy as np

from arcspan.chart import eisner, viterbi
from arcspan.chart.climbing import climb
from arcspan.chart.first_order import FirstOrder
from arcspan.chart.forest import Indices, Scores
from arcspan.chart.parts import PART_KINDS, all_parts, distinct_parts, heads_of
from arcspan.chart.projective import DEPENDENT, HEAD, SENTENCE, projective_forest
from arcspan.chart.pruning import likely_arcs
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch
from arcspan.stages.probabilities import USUAL_TEMPERATURE, Temperature
from arcspan.stages.search import Search
from arcspan.stages.tree_odds import ByArcs, Climbed, Found, InForest, Searched

MAX_EDGES = 4_000_000  # For one forest. Past it the pruning is tightened.
_FLOATS_PER_CALL = 1 << 18  # Parts are scored in pieces that stay in the cache.


class DependencySpec(msgspec.Struct):
    order: str
    summed: dict[str, list[str]]  # Each order's parts, its own last.
    prune: Annotated[float, msgspec.Meta(ge=0, le=1)]
    most_heads: Annotated[int, msgspec.Meta(ge=1, le=1 << 20)]
    temperature: Temperature = 1.0  # Calibrates a word's softmax over its heads, for pruning.
    part_weight: Annotated[float, msgspec.Meta(gt=0)] = 1.0  # Of the high-order parts, against the arcs.
    independent_arcs: bool = False  # An arc's probability is its own sigmoid, and no softmax.
    projective: bool = True
    tree_temperatures: dict[str, Temperature] = {}  # By `decoder_name`. They calibrate trees, and change none.

    def __post_init__(self) -> None:
        fit = (kinds and set(kinds) <= set(PART_KINDS.get(order, ())) for order, kinds in self.summed.items())
        if self.order not in ("o1", *self.summed) or not all(fit):
            raise ValueError("the orders and their parts do not agree")

    def decoder(self, search: Search) -> tuple[str, bool]:
        """The order of a call, and whether its trees are projective."""
        return search.order or self.order, self.projective if search.projective is None else search.projective

    def decoder_name(self, search: Search) -> str:
        order, projective = self.decoder(search)
        return order if projective else f"{order} crossing"

    def tree_temperature(self, search: Search) -> float:
        usual = self.temperature * (USUAL_TEMPERATURE if self.decoder(search)[1] else 1.0)
        return self.tree_temperatures.get(self.decoder_name(search), usual)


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

    def __call__(self, batch: Batch, arcs: Array, states: Array, search: Search) -> Found:
        """Parse from `arcs[sentence, head, dependent]`. A sentence whose given heads fit no tree is left with none."""
        _bind_given_heads(batch, arcs)
        found = self.find(arcs, states, batch.lengths, search)
        batch.fill("heads", found.heads.ravel()[batch.positions].tolist())
        for row in (found.heads[:, 1] < 0).nonzero()[0].tolist():
            batch.sentences[row].heads = [None] * batch.lengths[row]
        return found

    def find(self, arcs: Array, states: Array, lengths: Indices, search: Search) -> Found:
        """The result can be weighed only if the search asks for confidence or k-best trees."""
        order, projective = self.spec.decoder(search)
        first_order = FirstOrder.solve(arcs, lengths, projective)
        if order == "o1":
            found = _whole(ByArcs(first_order, first_order.heads))
        else:
            most = self.spec.most_heads if search.prune is None else arcs.shape[1]
            found = self._search(first_order, states, search, min(most, arcs.shape[1]))
        if projective and len(rows := (found.heads[:, 1] < 0).nonzero()[0]):  # Given arcs cross.
            crossing, heads = FirstOrder.solve(arcs[rows], lengths[rows], False), found.heads.copy()
            heads[rows] = crossing.heads
            return Found(heads, [*found.searches, (rows, ByArcs(crossing, crossing.heads))])
        return found

    def _search(self, first_order: FirstOrder, states: Array, search: Search, most: int) -> Found:
        spec, (arcs, lengths, projective, _, start) = self.spec, first_order
        order, threshold = search.order or spec.order, spec.prune if search.prune is None else search.prune
        unchanged = _whole(ByArcs(first_order, start))
        if not projective:
            start = eisner.best_heads(arcs, lengths, True)
        allowed = likely_arcs(arcs, lengths, start, spec.temperature, float(threshold), most, spec.independent_arcs)
        if not projective:
            rows, words = (first_order.heads >= 0).nonzero()
            allowed[rows, first_order.heads[rows, words], words] = True
        # With one tree to choose from, the parts need no scores, unless they are to be weighed.
        word_count = np.count_nonzero(first_order.heads >= 0)
        is_plain = not (search.confidence or search.k_best)
        if not word_count or (is_plain and np.count_nonzero(allowed) == word_count):
            return unchanged

        if built := projective_forest(allowed, lengths, order, MAX_EDGES):
            forest, parts = built
            if projective and is_plain and len(parts) == word_count:
                return unchanged
            every = parts if projective else np.concatenate([parts, all_parts(allowed, order)])
            scores = self._scores(every, arcs, states, order, search.lower_orders)
            heads = heads_of(parts[viterbi.best_parts(forest, scores)], start.shape)
            if projective:
                return _whole(InForest(first_order, spec.temperature, allowed, forest, parts, scores, heads))
            starts = np.stack([heads, first_order.heads], axis=1)
            return _whole(Climbed(arcs, lengths, climb(every[len(parts) :], scores[len(parts) :], order, starts)))
        if len(lengths) > 1:  # Only a sentence's own size may change its pruning.
            searches: list[tuple[slice | Array, Searched]] = []
            for row, own_states in enumerate(np.split(states, len(lengths))):
                alone = slice(row, row + 1)
                searches.append((alone, self._search(first_order.take(alone), own_states, search, most).searches[0][1]))
            return Found(np.concatenate([searched.heads for _, searched in searches]), searches)
        return self._search(first_order, states, search, min(most // 2, 16)) if most > 1 else unchanged

    def _scores(self, parts: Indices, arcs: Array, states: Array, order: str, lower_orders: bool) -> Scores:
        scores = np.zeros(len(parts))
        if lower_orders:
            scores += arcs[parts[:, SENTENCE], parts[:, HEAD], parts[:, DEPENDENT]]
        for kind in self.spec.summed[order][0 if lower_orders else -1 :]:
            positions, contains = distinct_parts(parts, kind, arcs.shape[1])
            scores += (self.spec.part_weight * score_parts(self._graphs, kind, states, positions)).take(contains)
        return scores


def _whole(searched: Searched) -> Found:
    return Found(searched.heads, [(slice(None), searched)])


def _bind_given_heads(batch: Batch, arcs: Array) -> None:
    for word, head in batch.given("heads"):
        row, dependent = divmod(batch.positions[word], batch.size)
        arcs[row, :, dependent] = -np.inf
        if 0 <= head <= batch.lengths[row]:
            arcs[row, head, dependent] = 0.0
