"""The best first-order projective tree, on dense tables (Eisner, 1996)."""

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices, Scores
from arcspan.jit import vector_kernel


@vector_kernel
def best_heads(scores: NDArray[np.floating], lengths: Indices, single_root: bool) -> Indices:
    """`heads[sentence, word]` for `scores[sentence, head, dependent]`; -1 for the root, padding, or no tree.

    complete[h, e]   = max over m of incomplete[h, m] + complete[m, e]
    incomplete[h, m] = max over r of complete[h, r] + complete[m, r ± 1] + scores[h, m]

    Tables are indexed by head and far end, so one holds both directions. `ending` is `complete`
    transposed, which lets every inner loop read two rows from left to right.
    """
    size = scores.shape[1]
    heads = np.empty((len(lengths), size), np.int32)
    complete, ending, incomplete = np.empty((size, size)), np.empty((size, size)), np.empty((size, size))
    pending = np.empty((size + 1, 2), np.int64)
    for sentence in range(len(lengths)):
        last, arc = np.int64(lengths[sentence]), scores[sentence]
        for word in range(size):
            heads[sentence, word] = -1
            complete[word, word] = ending[word, word] = 0.0
        for low in range(last - 1, -1, -1):
            for high in range(low + 1, last + 1):
                splits = 1 if single_root and low == 0 else high - low
                joined = _best_sum(complete, low, low, complete, high, low + 1, splits)
                incomplete[low, high] = joined + arc[low, high]
                incomplete[high, low] = joined + arc[high, low] if low else -np.inf
                rightward = _best_sum(incomplete, low, low + 1, ending, high, low + 1, high - low)
                leftward = _best_sum(incomplete, high, low, ending, low, low, high - low)
                complete[low, high] = ending[high, low] = rightward
                complete[high, low] = ending[low, high] = leftward

        # No back-pointers are kept: finding the n best splits again is cheaper.
        pending[0, 0], pending[0, 1] = 0, last
        depth = 1 if complete[0, last] > -np.inf else 0
        while depth:
            depth -= 1
            head, end = pending[depth, 0], pending[depth, 1]
            if head == end:
                continue
            first = head + 1 if head < end else end
            child = first + _best_split(incomplete, head, first, ending, end, first, abs(end - head))
            heads[sentence, child] = head
            low, high = min(head, child), max(head, child)
            splits = 1 if single_root and low == 0 else high - low
            split = low + _best_split(complete, low, low, complete, high, low + 1, splits)
            for span_head, span_end in ((low, split), (high, split + 1), (child, end)):
                if span_head != span_end:
                    pending[depth, 0], pending[depth, 1] = span_head, span_end
                    depth += 1
    return heads


@vector_kernel
def _best_sum(a: Scores, a_row: int, a_start: int, b: Scores, b_row: int, b_start: int, count: int) -> float:
    best = -np.inf
    for step in range(count):  # Unsigned indices spare the test for negative ones.
        best = max(best, a[a_row, np.uint64(a_start + step)] + b[b_row, np.uint64(b_start + step)])
    return best


@vector_kernel
def _best_split(a: Scores, a_row: int, a_start: int, b: Scores, b_row: int, b_start: int, count: int) -> int:
    best, best_step = -np.inf, 0
    for step in range(count):
        score = a[a_row, a_start + step] + b[b_row, b_start + step]
        if score > best:
            best, best_step = score, step
    return best_step
