"""A forest of constituency trees, read by the generic passes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Forest, Indices, Scores
from arcspan.chart.inside_outside import marginals
from arcspan.chart.ranking import best_derivations
from arcspan.chart.viterbi import best_parts, viterbi

START, END, SYMBOL, CATEGORY = range(4)  # An item's columns. Part of a phrase has the symbol -1.
MAX_EDGES = 1 << 21

_FIRST_EDGES_A_WORD = 1 << 12


class SpanForest(NamedTuple):
    """Each edge is its own part. The goal is 0 if the sentence has no tree."""

    forest: Forest
    scores: Scores  # [edge]
    items: Indices  # [item, 4]

    @property
    def has_tree(self) -> bool:
        return bool(self.forest.goals[0])

    def best(self) -> tuple[float, Indices]:
        """The best tree's score, and its nodes as rows of `items`."""
        edges = best_parts(self.forest, self.scores)
        return float(self.scores[edges].sum()), self._nodes(edges)

    def ranked(self) -> Iterator[tuple[float, Indices]]:
        """Likewise for every tree, lazily and best first."""
        done, wanted = 0, 16
        while True:
            found = best_derivations(self.forest, self.scores, wanted)
            scores = found.scores[found.scores > -np.inf].tolist()
            edges = np.split(found.parts, found.ranks.searchsorted(np.arange(1, len(scores))))
            yield from zip(scores[done:], map(self._nodes, edges[done:]))
            if len(scores) < wanted:
                return
            done, wanted = wanted, 4 * wanted

    def posteriors(self) -> tuple[float, Scores]:
        """The log of the summed probability of all trees, and each item's share of that."""
        log_z, of_edge = marginals(self.forest, self.scores)
        return float(log_z[0]), np.bincount(self.forest.edges[:, 0], of_edge, len(self.items)).astype(np.float64)

    def fragments(self, length: int) -> Indices:
        """The nodes of the fewest, and then likeliest, subtrees that leave no word out needlessly."""
        best, _ = viterbi(self.forest, self.scores)
        whole = np.flatnonzero(self.items[:, SYMBOL] >= 0)
        whole = whole[np.lexsort((-best[whole], self.items[whole, START], self.items[whole, END]))]
        whole = whole[np.diff(self.items[whole, :SYMBOL], axis=0, prepend=-1).any(axis=1)]  # Each span's best.
        ending: list[list[tuple[int, int]]] = [[] for _ in range(length + 1)]
        for item, (start, end) in zip(whole.tolist(), self.items[whole, :SYMBOL].tolist()):
            ending[end].append((start, item))
        covers: list[tuple[int, float, list[int]]] = [(0, 0.0, [])]
        for end in range(1, length + 1):
            pieces, cost, chosen = covers[-1]
            covers.append((pieces + 2, cost, chosen))
            for start, item in ending[end]:
                pieces, cost, chosen = covers[start]
                if (pieces + 1, cost - best[item]) < covers[end][:2]:
                    covers[end] = (pieces + 1, cost - best[item], [*chosen, item])
        return self._nodes(best_parts(self.forest._replace(goals=np.array(covers[-1][2], np.int32)), self.scores))

    def _nodes(self, edges: Indices) -> Indices:
        items = self.items[self.forest.edges[edges, 0]]
        nodes: Indices = items[items[:, SYMBOL] >= 0]
        return nodes


class Room(NamedTuple):
    """The arrays that a chart fills."""

    edges: Indices
    scores: Scores
    items: Indices
    best: Scores  # [item]: the score of its best subtree so far
    promise: Scores  # [item]: a guess at how likely it is, for pruning


def built(fill: Callable[[Room], tuple[int, int, int]], length: int) -> SpanForest | None:
    """The forest that `fill` writes, or None if it is past the budget.

    `fill` gives the number of edges, the number of items and the goal. When out of room it gives -1 edges.
    """
    room = min(length * _FIRST_EDGES_A_WORD, MAX_EDGES)
    while True:
        edges, scores, items = np.empty((room, 4), np.int32), np.empty(room), np.empty((room // 2, 4), np.int32)
        best = np.empty(len(items))
        items[0], best[0] = -1, 0.0
        edge_count, item_count, goal = fill(Room(edges, scores, items, best, np.empty(len(items))))
        if edge_count >= 0:
            forest = Forest(edges[:edge_count], np.array([goal], np.int32), item_count)
            return SpanForest(forest, scores[:edge_count], items[:item_count])
        if room == MAX_EDGES:
            return None
        room = min(room * 16, MAX_EDGES)
