"""The k best derivations of every goal of a forest at once.

A derivation lists its edges in preorder. It is an earlier one up to some place, takes a worse edge there, and takes
each item's best edge from then on, so its loss is the sum of those of its turns (after Lawler, 1972). `kbest` has the
counterpart for grammars, whose forests have cycles and are never stored.
"""

import heapq
from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Forest, Indices, Scores
from arcspan.chart.viterbi import viterbi
from arcspan.jit import inner_kernel, kernel

_UNKNOWN = -2


class Derivations(NamedTuple):
    """Derivation `ranks[i]` of goal `goals[i]` holds part `parts[i]`. The first is that of `viterbi`."""

    scores: Scores  # [goal, rank]; -inf past the last. There are fewer than k columns if no goal needs more.
    goals: Indices
    ranks: Indices
    parts: Indices


def best_derivations(forest: Forest, part_scores: Scores, k: int) -> Derivations:
    best, best_edge = viterbi(forest, part_scores)
    scores, found, edges = _rank(forest.edges, forest.goals, part_scores, best, best_edge, k)
    goals, ranks, counts = found.reshape(-1, 3).T
    table = np.full((len(forest.goals), ranks.max(initial=0) + 1), -np.inf)
    table[goals, ranks] = scores
    parts = forest.edges[:, 3][edges]
    scored = parts >= 0
    return Derivations(table, goals.repeat(counts)[scored], ranks.repeat(counts)[scored], parts[scored])


@kernel
def _rank(
    edges: Indices, goals: Indices, part_scores: Scores, best: Scores, best_edge: Indices, k: int
) -> tuple[Scores, Indices, Indices]:
    """Each derivation's score; its goal, rank and number of edges; and all their edges, one after another."""
    losses, neighbours = np.empty(len(edges)), np.empty(len(edges), np.int32)  # Each item's edges are a linked list.
    first_edge, next_worse = np.full(len(best), -1, np.int32), np.full(len(edges), _UNKNOWN, np.int32)
    for edge in range(len(edges) - 1, -1, -1):
        item, part = edges[edge, 0], edges[edge, 3]
        score = best[edges[edge, 1]] + best[edges[edge, 2]] + (part_scores[part] if part >= 0 else 0.0)
        losses[edge] = best[item] - score if score > -np.inf else np.inf
        neighbours[edge], first_edge[item] = first_edge[item], edge

    scores, found, taken = [0.0], [0], [0]  # The first entries only tell numba the types.
    for goal in range(len(goals)):
        # The loss; where the earlier derivation starts in `taken`; the place of the turn; its edge; the loss before.
        waiting = [(0.0, 0, 0, int(np.int64(best_edge[goals[goal]])), 0.0)]
        rank = 0
        while waiting and rank < k and best[goals[goal]] > -np.inf:
            loss, source, turn, turn_edge, loss_before = heapq.heappop(waiting)
            start, pending = len(taken), [goals[goal]]
            while pending:
                item, place = pending.pop(), len(taken) - start
                if not item:
                    continue
                edge = taken[source + place] if place < turn else turn_edge if place == turn else best_edge[item]
                taken.append(edge)
                pending.append(edges[edge, 2])
                pending.append(edges[edge, 1])
                if place >= turn:
                    if next_worse[edge] == _UNKNOWN:
                        next_worse[edge] = _next_worse(losses, neighbours, first_edge[item], edge)
                    other = int(np.int64(next_worse[edge]))
                    if other >= 0:
                        base = loss_before if place == turn else loss
                        heapq.heappush(waiting, (base + losses[other], start, place, other, base))
            scores.append(best[goals[goal]] - loss)
            found.append(goal)
            found.append(rank)
            found.append(len(taken) - start)
            rank += 1
    return np.asarray(scores)[1:], np.asarray(found, np.int32)[1:], np.asarray(taken, np.int32)[1:]


@inner_kernel
def _next_worse(losses: Scores, neighbours: Indices, first: int, edge: int) -> int:
    """The edge that follows `edge` among its item's, by loss and then by number; -1 if none does."""
    least, chosen, other = np.inf, -1, first
    while other >= 0:
        if losses[other] < least and (losses[other] > losses[edge] or (losses[other] == losses[edge] and other > edge)):
            least, chosen = losses[other], other
        other = neighbours[other]
    return chosen
