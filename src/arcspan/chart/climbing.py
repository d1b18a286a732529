"""High-order trees with crossing arcs, by hill climbing (McDonald and Pereira, 2006). The exact problem is NP-hard."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices, Scores
from arcspan.chart.projective import DEPENDENT, GRANDPARENT, HEAD, ORDERS, SENTENCE, SIBLING
from arcspan.jit import inner_kernel, kernel

_LEAST_GAIN = 1e-9  # More than rounding, so that the climb ends.
_FIRST, _NEXT = range(2)  # Lists of children: a head's first one, and a child's next sibling. 0 ends a list.


class Summit(NamedTuple):
    """Trees that no change of one head improves."""

    heads: Indices  # [sentence, word]
    scores: Scores  # [sentence]
    arcs: Indices  # [arc, 3]: the sentence, head and dependent of each candidate
    gains: Scores  # [arc]: what its tree gains by taking it; -inf if the result is no tree with one root


def climb(parts: Indices, part_scores: Scores, order: str, starts: Indices) -> Summit:
    """Make the best change of one head again and again, from each of `starts[sentence, start, word]`.

    `parts` come from `all_parts`, for arcs that include those of the starts. The highest summit wins.
    """
    size = starts.shape[2]
    arc_keys = (parts[:, SENTENCE].astype(np.int64) * size + parts[:, HEAD]) * size + parts[:, DEPENDENT]
    bounds = np.flatnonzero(np.diff(arc_keys, prepend=-1, append=-1))
    arcs = np.ascontiguousarray(parts[bounds[:-1]][:, [SENTENCE, HEAD, DEPENDENT]])
    table = parts[:, SIBLING] * size + parts[:, GRANDPARENT], part_scores, bounds
    heads, scores, gains = _climb(table, arcs, starts, *ORDERS[order])
    return Summit(heads, scores, arcs, gains)


# Each part's sibling and grandparent as one number, rising within an arc; its score; and where each arc's parts begin.
Table = tuple[Indices, Scores, NDArray[np.intp]]


@kernel
def _climb(
    table: Table, arcs: Indices, starts: Indices, siblings: bool, grandparents: bool
) -> tuple[Indices, Scores, Scores]:
    size = starts.shape[2]
    heads, scores = np.full((len(starts), size), -1, np.int32), np.full(len(starts), -np.inf)
    gains, best_gains = np.empty(len(arcs)), np.full(len(arcs), -np.inf)
    numbers, tree, held = np.empty((size, size), np.int32), np.empty(size, np.int32), np.zeros(size)
    children = np.empty((2, size), np.int32)
    end = 0
    for sentence in range(len(starts)):
        first = end
        while end < len(arcs) and arcs[end, 0] == sentence:
            numbers[arcs[end, 1], arcs[end, 2]] = end
            end += 1
        for start in range(starts.shape[1]):
            is_new = start == 0
            for word in range(size):
                tree[word] = starts[sentence, start, word]
                is_new |= tree[word] != starts[sentence, 0, word]
            if tree[1] < 0 or not is_new:
                continue
            while True:
                total = 0.0
                for word in range(size):
                    children[_FIRST, word] = 0
                for word in range(size - 1, 0, -1):
                    if tree[word] >= 0:
                        children[_NEXT, word], children[_FIRST, tree[word]] = children[_FIRST, tree[word]], word
                        held[word] = _part_score(table, numbers, tree, word, siblings, grandparents)
                        total += held[word]
                best, most = -1, _LEAST_GAIN
                for arc in range(first, end):
                    head, word = arcs[arc, 1], arcs[arc, 2]
                    gains[arc] = _gain(table, numbers, tree, children, held, head, word, siblings, grandparents)
                    if gains[arc] > most:
                        best, most = arc, gains[arc]
                if best < 0:
                    break
                tree[arcs[best, 2]] = arcs[best, 1]
            if total > scores[sentence]:
                scores[sentence] = total
                for word in range(size):
                    heads[sentence, word] = tree[word]
                for arc in range(first, end):
                    best_gains[arc] = gains[arc]
    return heads, scores, best_gains


@inner_kernel
def _gain(
    table: Table,
    numbers: Indices,
    tree: Indices,
    children: Indices,
    held: Scores,
    head: int,
    word: int,
    siblings: bool,
    grandparents: bool,
) -> float:
    old, above = tree[word], head
    if head == old:
        return 0.0
    while above and above != word:
        above = tree[above]
    if above or not head:  # A cycle, or a second root.
        return -np.inf
    tree[word], gain = head, 0.0
    for parent in (np.int64(head), np.int64(old), np.int64(word)):
        other = children[_FIRST, parent]
        while other:
            gain += _part_score(table, numbers, tree, other, siblings, grandparents) - held[other]
            other = children[_NEXT, other]
    tree[word] = old
    return gain


@inner_kernel
def _part_score(table: Table, numbers: Indices, tree: Indices, word: int, siblings: bool, grandparents: bool) -> float:
    keys, part_scores, bounds = table
    head = tree[word]
    step = 1 if word < head else -1
    inner = word + step if siblings else head
    while inner != head and tree[inner] != head:
        inner += step
    key = inner * len(tree) + (tree[head] if grandparents and head else 0)
    low, high = bounds[numbers[head, word]], bounds[numbers[head, word] + 1] - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return float(part_scores[low])
