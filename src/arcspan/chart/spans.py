"""CYK over scored spans: the best set of spans of which no two cross, and the forest of all such sets."""

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Flags, Forest, Indices
from arcspan.chart.maximum import larger
from arcspan.jit import inner_kernel, kernel, vector_kernel

_BAND = 32  # Last words are taken so many at a time, so that their rows stay in the cache.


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
        length = int(np.int64(lengths[sentence]))
        for before in range(0, length, _BAND):
            top = min(before + _BAND, length)
            for first in range(top, 0, -1):
                for last in range(max(first, before + 1), top + 1):
                    inside = 0.0 if first == last else -np.inf
                    for split in range(first, last):
                        inside = larger(inside, best[first, np.uint64(split)] + ending[last, np.uint64(split + 1)])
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


def span_sets(candidates: Flags, lengths: Indices) -> tuple[Forest, Indices]:
    """The forest of the sets of `candidates[sentence, first, last]` in which no two cross, and its parts as rows
    `(sentence, first, last)`. Each set has one derivation, which lists its spans in preorder.

    phrase[i, j] = inner[i, j] · part(i, j)
    any[i, j]    = inner[i, j] + phrase[i, j]
    inner[i, j]  = any[i + 1, j] + Σ_k phrase[i, k] · any[k + 1, j]        for k < j; inner[i, i] = 1
    """
    parts = np.argwhere(candidates).astype(np.int32, order="C")
    goals, size = np.empty(len(lengths), np.int32), candidates.shape[1]
    edge_count, _ = _fill_span_sets(parts, lengths, size, np.empty((0, 4), np.int32), goals)
    edges = np.empty((edge_count, 4), np.int32)
    _, item_count = _fill_span_sets(parts, lengths, size, edges, goals)
    return Forest(edges, goals, item_count), parts


@kernel
def _fill_span_sets(parts: Indices, lengths: Indices, size: int, edges: Indices, goals: Indices) -> tuple[int, int]:
    """Counts the edges and items, and writes the edges if there is room. Item 1 + p is the phrase of part p."""
    count, items, end = int(np.int64(0)), len(parts) + 1, 0
    starting, lowest, anything = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    for sentence in range(len(lengths)):
        length = int(np.int64(lengths[sentence]))
        for word in range(size):
            starting[word], lowest[word] = len(parts), 1 if word == length else word + 1
        while end < len(parts) and parts[end, 0] == sentence:
            first, last = parts[end, 1], parts[end, 2]
            starting[first], lowest[last] = min(starting[first], end), min(lowest[last], first)
            end += 1
        for last in range(1, length + 1):
            for first in range(last, lowest[last] - 1, -1):
                inner, part = items, starting[first]
                items += 1
                count = _add(edges, count, inner, 0, anything[first + 1] if first < last else 0, -1)
                while part < end and parts[part, 1] == first and parts[part, 2] < last:
                    count = _add(edges, count, inner, part + 1, anything[parts[part, 2] + 1], -1)
                    part += 1
                anything[first] = inner
                if part < end and parts[part, 1] == first and parts[part, 2] == last:
                    anything[first], items = items, items + 1
                    count = _add(edges, count, part + 1, inner, 0, part)
                    count = _add(edges, count, anything[first], inner, 0, -1)
                    count = _add(edges, count, anything[first], part + 1, 0, -1)
        goals[sentence] = anything[1]
    return count, items


@inner_kernel
def _add(edges: Indices, count: int, item: int, left: int, right: int, part: int) -> int:
    if count < len(edges):
        edges[count, 0], edges[count, 1], edges[count, 2], edges[count, 3] = item, left, right, part
    return count + 1
