"""Derivations one at a time, best first: algorithm 3 of Huang and Chiang (2005), without recursion.

Only the items that a derivation touches are ever opened. Cycles are allowed if each lowers the score.
"""

import heapq
import itertools
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from arcspan.chart.forest import Scores


class Edge(NamedTuple):
    """One way to derive an item. `score` is that of the best derivation that begins with this edge."""

    score: float
    name: Any  # Tells the edge from the item's other edges.
    children: tuple[Any, ...]


class Hypergraph(Protocol):
    """A forest that lists an item's edges on demand. Items are any hashable values."""

    def best_edge(self, item: Any) -> Edge: ...

    def ranked_edges(self, item: Any) -> Iterable[Edge]:
        """All of the item's edges with a finite score, best first."""


def derivations(graph: Hypergraph, goal: Hashable) -> Iterator[tuple[float, Iterator[Edge]]]:
    """The score and the edges, in preorder, of each derivation of `goal`, which must have at least one."""
    rankings = _Rankings(graph)
    for rank in itertools.count():
        if not rankings.reach(goal, rank):
            return
        yield rankings[goal].found[rank].score, rankings.edges(goal, rank)


class _Derivation(NamedTuple):
    score: float
    edge: Edge
    ranks: tuple[int, ...]  # Which derivation of each child it uses.


class _Ranking:
    """The derivations of one item that are known so far, and the candidates for the next."""

    __slots__ = ("candidates", "exhausted", "found", "unopened")

    def __init__(self, best: Edge) -> None:
        self.found = [_Derivation(best.score, best, (0,) * len(best.children))]
        self.candidates: list[tuple[float, int, Edge, tuple[int, ...]]] = []
        self.unopened: Iterator[Edge] | None = None
        self.exhausted = False


class _Rankings(dict[Hashable, _Ranking]):
    def __init__(self, graph: Hypergraph) -> None:
        self._graph = graph
        self._arrival = itertools.count()  # Of equal candidates the earliest wins.

    def __missing__(self, item: Hashable) -> _Ranking:
        ranking = self[item] = _Ranking(self._graph.best_edge(item))
        return ranking

    def edges(self, item: Hashable, rank: int) -> Iterator[Edge]:
        pending = [(item, rank)]
        while pending:
            item, rank = pending.pop()
            _, edge, ranks = self[item].found[rank]
            yield edge
            pending += zip(edge.children[::-1], ranks[::-1])

    def reach(self, goal: Hashable, rank: int) -> bool:
        """Find the goal's derivation of this rank, given those before it. False if there is none."""
        pending = [goal] if self._is_open(goal, rank) else []
        while pending:
            # An item's next derivation needs the next of each child of its last. Those are proper parts
            # of that derivation, so the descent ends even in a cycle.
            _, edge, ranks = self[pending[-1]].found[-1]
            for position in _positions_to_advance(ranks):
                if self._is_open(edge.children[position], ranks[position] + 1):
                    pending.append(edge.children[position])
                    break
            else:
                self._advance(pending.pop())
        return rank < len(self[goal].found)

    def _is_open(self, item: Hashable, rank: int) -> bool:
        ranking = self[item]
        return rank >= len(ranking.found) and not ranking.exhausted

    def _advance(self, item: Hashable) -> None:
        ranking = self[item]
        score, edge, ranks = ranking.found[-1]
        for position in _positions_to_advance(ranks):
            found, rank = self[edge.children[position]].found, ranks[position]
            if rank + 1 < len(found):
                loss = found[rank].score - found[rank + 1].score
                next_ranks = (*ranks[:position], rank + 1, *ranks[position + 1 :])
                heapq.heappush(ranking.candidates, (loss - score, next(self._arrival), edge, next_ranks))
        if ranking.unopened is None:
            best_name = edge.name
            ranking.unopened = (other for other in self._graph.ranked_edges(item) if other.name != best_name)
        if not any(ranks) and (other := next(ranking.unopened, None)):
            first_ranks = (0,) * len(other.children)
            heapq.heappush(ranking.candidates, (-other.score, next(self._arrival), other, first_ranks))
        if ranking.candidates:
            cost, _, edge, ranks = heapq.heappop(ranking.candidates)
            ranking.found.append(_Derivation(min(-cost, score), edge, ranks))  # Rounding must not raise it.
        else:
            ranking.exhausted = True


def _positions_to_advance(ranks: tuple[int, ...]) -> range:
    """No child before the last advanced one is advanced again, so each tuple of ranks arises once."""
    first = len(ranks) - 1
    while first > 0 and not ranks[first]:
        first -= 1
    return range(max(first, 0), len(ranks))


def ranked(scores: Scores) -> list[int]:
    """The positions of the finite scores, best first, and earliest first among equals."""
    finite = np.flatnonzero(scores > -np.inf)
    positions: list[int] = finite[np.argsort(-scores[finite], kind="stable")].tolist()
    return positions
