"""Lists of dependency trees, one for each sentence of a batch."""

from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Forest, Indices, Scores
from arcspan.chart.projective import DEPENDENT, HEAD
from arcspan.chart.ranking import best_derivations
from arcspan.jit import kernel


class TreeLists(NamedTuple):
    heads: Indices  # [sentence, rank, word]; -1 for the root, for padding, and past a list's end
    scores: Scores  # [sentence, rank]; -inf past a list's end

    def followed_by(self, others: "TreeLists", k: int) -> "TreeLists":
        """The first `k` distinct trees. A score above the one before it is lowered to match."""
        return TreeLists(*_joined(*self, *others, min(k, self.scores.shape[1] + others.scores.shape[1])))


def forest_trees(forest: Forest, parts: Indices, part_scores: Scores, k: int, size: int) -> TreeLists:
    """The `k` best trees of each sentence in a projective forest."""
    found = best_derivations(forest, part_scores, k)
    heads = np.full((*found.scores.shape, size), -1, np.int32)
    heads[found.goals, found.ranks, parts[:, DEPENDENT][found.parts]] = parts[:, HEAD][found.parts]
    return TreeLists(heads, found.scores)


def arc_scored(heads: Indices, arcs: Scores) -> TreeLists:
    """`heads[sentence, rank, word]`, each with the sum of its `arcs[sentence, head, dependent]`."""
    return TreeLists(heads, _sums(heads, arcs))


@kernel
def _sums(heads: Indices, arcs: Scores) -> Scores:
    sums = np.empty(heads.shape[:2])
    for sentence in range(len(heads)):
        for rank in range(heads.shape[1]):
            sums[sentence, rank] = 0.0 if heads[sentence, rank, 1] >= 0 else -np.inf
            for word in range(1, heads.shape[2]):
                if heads[sentence, rank, word] >= 0:
                    sums[sentence, rank] += arcs[sentence, heads[sentence, rank, word], word]
    return sums


@kernel
def _joined(first: Indices, first_scores: Scores, rest: Indices, rest_scores: Scores, k: int) -> tuple[Indices, Scores]:
    size, first_count = first.shape[2], first.shape[1]
    heads, scores = np.full((len(first), k, size), -1, np.int32), np.full((len(first), k), -np.inf)
    for sentence in range(len(first)):
        count, ceiling = 0, np.inf
        for number in range(first_count + rest.shape[1]):
            trees, sums, rank = (
                (first, first_scores, number) if number < first_count else (rest, rest_scores, number - first_count)
            )
            is_new = count < k and sums[sentence, rank] > -np.inf
            for other in range(first_count if is_new and number >= first_count else 0):
                word = 1
                while word < size and first[sentence, other, word] == trees[sentence, rank, word]:
                    word += 1
                is_new &= word < size
            if is_new:
                ceiling = scores[sentence, count] = min(ceiling, sums[sentence, rank])
                for word in range(size):
                    heads[sentence, count, word] = trees[sentence, rank, word]
                count += 1
    return heads, scores
