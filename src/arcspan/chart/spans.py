"""CYK over scored spans: the best set of spans of which no two cross."""

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices
from arcspan.jit import vector_kernel


@vector_kernel
def best_spans(scores: NDArray[np.float32], lengths: Indices) -> Indices:
    """Rows `(sentence, first, last)` in preorder, for `scores[sentence, first, last]`. Words count from 1.

    best[i, j] = max(0, scores[i, j]) + max over k of best[i, k] + best[k + 1, j]
    """
    size = scores.shape[1]
    best, ending = np.empty((size, size)), np.empty((size, size))  # `ending` is the transpose.
    spans = np.empty((2 * lengths.sum(), 3), np.int32)
    pending = np.empty((size + 1, 2), np.int64)
    count = 0
    for sentence in range(len(lengths)):
        length = np.int64(lengths[sentence])
        for first in range(length, 0, -1):
            for last in range(first, length + 1):
                inside = 0.0 if first == last else -np.inf
                for split in range(first, last):
                    inside = max(inside, best[first, np.uint64(split)] + ending[last, np.uint64(split + 1)])
                best[first, last] = ending[last, first] = inside + max(0.0, scores[sentence, first, last])
        pending[0, 0], pending[0, 1] = 1, length
        depth = min(1, length)
        while depth:
            depth -= 1
            first, last = pending[depth, 0], pending[depth, 1]
            if scores[sentence, first, last] > 0:
                spans[count, 0], spans[count, 1], spans[count, 2] = sentence, first, last
                count += 1
            if first < last:
                chosen = first
                for split in range(first + 1, last):
                    if best[first, split] + ending[last, split + 1] > best[first, chosen] + ending[last, chosen + 1]:
                        chosen = split
                pending[depth, 0], pending[depth, 1] = chosen + 1, last
                pending[depth + 1, 0], pending[depth + 1, 1] = first, chosen
                depth += 2
    return spans[:count]
