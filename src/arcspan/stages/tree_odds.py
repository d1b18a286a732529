"""What a dependency search leaves behind, and the probabilities and runners-up that follow from it."""

from typing import NamedTuple

import numpy as np

from arcspan.chart import inside_outside
from arcspan.chart.climbing import Summit
from arcspan.chart.first_order import FirstOrder
from arcspan.chart.forest import Flags, Forest, Indices, Scores
from arcspan.chart.projective import DEPENDENT, HEAD, SENTENCE
from arcspan.chart.tree_lists import TreeLists, arc_scored, forest_trees
from arcspan.chart.viterbi import viterbi
from arcspan.neural.graph import Array


class Weighed(NamedTuple):
    """Each sentence's best trees. The first is the one that the search chose."""

    heads: Indices  # [sentence, rank, word]; -1 for the root, for padding, and past a list's end
    log_probs: Scores  # [sentence, rank]; -inf past a list's end
    head_probs: Array  # [sentence, rank, word]


class ByArcs(NamedTuple):
    """A first-order search. Everything about it is exact."""

    trees: FirstOrder
    heads: Indices

    def weigh(self, k: int, temperature: float) -> Weighed:
        lists = arc_scored(self.heads[:, None].copy(), self.trees.arcs.astype(np.float64))
        if k > 1:
            lists = lists.followed_by(self.trees.k_best(k), k)
        log_z, of_arc = self.trees.marginals(temperature)
        return _weighed(_normalised(lists, temperature, log_z), of_arc)


class Climbed(NamedTuple):
    """A high-order tree with crossing arcs. It is weighed by the first-order model that agrees with the high order
    on every change of one head to a surviving one.
    """

    arcs: Array
    lengths: Indices
    summit: Summit

    @property
    def heads(self) -> Indices:
        return self.summit.heads

    def weigh(self, k: int, temperature: float) -> Weighed:
        possible = self.summit.gains > -np.inf
        rows, heads, words = self.summit.arcs[possible].T
        arcs = self.arcs.copy()
        arcs[rows, heads, words] = arcs[rows, self.heads[rows, words], words] + self.summit.gains[possible]
        return ByArcs(FirstOrder.solve(arcs, self.lengths, False), self.heads).weigh(k, temperature)


class InForest(NamedTuple):
    """A high-order search among the arcs that survived pruning.

    A word's pruned heads keep their first-order probability, and the forest shares out the rest.
    """

    first_order: FirstOrder
    pruning_temperature: float
    allowed: Flags
    forest: Forest
    parts: Indices
    scores: Scores
    heads: Indices

    def weigh(self, k: int, temperature: float) -> Weighed:
        size = self.heads.shape[1]
        of_arc, log_totals = head_softmax(self.first_order.arcs, self.first_order.lengths, self.pruning_temperature)
        of_arc *= ~self.allowed
        surviving = np.where(self.heads >= 0, np.maximum(1 - of_arc.sum(axis=1), 1e-7), 1)
        log_z, of_part = inside_outside.marginals(self.forest, self.scores / temperature)
        words = self.parts[:, SENTENCE] * size + self.parts[:, DEPENDENT]
        cells = (self.parts[:, SENTENCE] * size + self.parts[:, HEAD]) * size + self.parts[:, DEPENDENT]
        of_arc += np.bincount(cells, of_part * surviving.take(words), of_arc.size).reshape(of_arc.shape)

        if k > 1:
            lists = forest_trees(self.forest, self.parts, self.scores, k, size)
        else:
            lists = TreeLists(self.heads[:, None], viterbi(self.forest, self.scores)[0][self.forest.goals, None])
        lists = _normalised(lists, temperature, log_z - np.log(surviving).sum(axis=1))
        if k > 1 and len(short := np.flatnonzero((lists.scores > -np.inf).sum(axis=1) < k)):
            others = _normalised(self.first_order.take(short).k_best(k), self.pruning_temperature, log_totals[short])
            heads, scores = _widened(lists.heads, k, -1), _widened(lists.scores, k, -np.inf)
            heads[short], scores[short] = TreeLists(heads[short], scores[short]).followed_by(others, k)
            lists = TreeLists(heads, scores)
        return _weighed(lists, of_arc)


Searched = ByArcs | Climbed | InForest


class Found(NamedTuple):
    """A batch's trees, and the searches that gave them, with their rows. A later search overrules an earlier one."""

    heads: Indices
    searches: list[tuple[slice | Array, Searched]]

    def weigh(self, k: int, temperature: float) -> Weighed:
        if len(self.searches) == 1:
            return self.searches[0][1].weigh(k, temperature)
        shape = len(self.heads), k, self.heads.shape[1]
        whole = Weighed(np.empty(shape, np.int32), np.empty(shape[:2]), np.empty(shape))
        for rows, search in self.searches:
            heads, log_probs, head_probs = search.weigh(k, temperature)
            whole.heads[rows], whole.log_probs[rows] = _widened(heads, k, -1), _widened(log_probs, k, -np.inf)
            whole.head_probs[rows] = _widened(head_probs, k, 0)
        return whole


def head_softmax(arcs: Array, lengths: Indices, temperature: float) -> tuple[Array, Scores]:
    """Each word's softmax over its heads, and for each sentence the sum of the logs of their divisors."""
    places = np.arange(arcs.shape[1])
    weights = arcs / np.float32(temperature)
    weights[:, places, places] = weights[places > lengths[:, None]] = -np.inf
    top = weights.max(axis=1, initial=-1e30)
    weights -= top[:, None]
    totals = np.maximum(np.exp(weights, out=weights).sum(axis=1), 1)
    weights /= totals[:, None]
    is_word = (places > 0) & (places <= lengths[:, None])
    return weights, np.where(is_word, top + np.log(totals, dtype=np.float64), 0).sum(axis=1)


def _normalised(lists: TreeLists, temperature: float, log_z: Scores) -> TreeLists:
    return TreeLists(lists.heads, np.minimum(lists.scores / temperature - np.maximum(log_z, -1e300)[:, None], 0))


def _weighed(lists: TreeLists, of_arc: Array) -> Weighed:
    rows, words = np.arange(len(of_arc))[:, None, None], np.arange(of_arc.shape[1])
    return Weighed(*lists, of_arc[rows, lists.heads, words])


def _widened(table: Array, k: int, blank: float) -> Array:
    wide = np.full((len(table), k, *table.shape[2:]), blank, table.dtype)
    wide[:, : table.shape[1]] = table
    return wide
