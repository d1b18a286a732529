"""First-order projective trees on dense tables (Eisner, 1996): the best one, and sums or maxima over all.

    complete[h, e]   = Σ_m incomplete[h, m] · complete[m, e]
    incomplete[h, m] = Σ_r complete[h, r] · complete[m, r ± 1] · arc[h, m]

Tables are indexed by head and far end, so one holds both directions. `ending` is `complete` transposed, which lets
every inner loop read two rows from left to right. With `summing` the cells are weights; without, they are scores,
Σ is a maximum and · is +.
"""

import math

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices, Scores
from arcspan.chart.maximum import larger
from arcspan.jit import inner_kernel, vector_kernel

LOG_TREES_PER_WORD = 1.91  # There are fewer than 6.75ⁿ projective trees.

_COMPLETE, _ENDING, _INCOMPLETE = range(3)
_HUGE = 1e280  # While all weights stay below this, what underflows is too small to matter.
_BAND = 32  # Right ends are taken so many at a time, so that their rows stay in the cache however long the sentence.


@vector_kernel
def best_heads(scores: NDArray[np.floating], lengths: Indices, single_root: bool) -> Indices:
    """`heads[sentence, word]` for `scores[sentence, head, dependent]`; -1 for the root, padding, or no tree."""
    size = scores.shape[1]
    heads = np.empty((len(lengths), size), np.int32)
    inside = np.empty((3, size, size))
    complete, ending, incomplete = inside[_COMPLETE], inside[_ENDING], inside[_INCOMPLETE]
    pending = np.empty((size + 1, 2), np.int64)
    for sentence in range(len(lengths)):
        last = int(np.int64(lengths[sentence]))
        for word in range(size):
            heads[sentence, word] = -1
        _inside(False, scores[sentence], last, single_root, inside)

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
def max_marginals(scores: Scores, lengths: Indices, single_root: bool) -> Scores:
    """`[sentence, head, dependent]`: the score of the best tree that holds each arc."""
    size = scores.shape[1]
    best = np.full(scores.shape, -np.inf)
    inside, outside = np.empty((3, size, size)), np.empty((3, size, size))
    for sentence in range(len(lengths)):
        last = int(np.int64(lengths[sentence]))
        _inside(False, scores[sentence], last, single_root, inside)
        _outside(False, scores[sentence], last, single_root, inside, outside, best[sentence])
    return best


@vector_kernel
def marginals(scores: Scores, lengths: Indices, single_root: bool, best: Indices) -> tuple[Scores, Scores]:
    """Each sentence's log Z and arc marginals, given its `best` heads. Log Z is +inf where weights overflow."""
    size = scores.shape[1]
    log_z, probabilities = np.full(len(lengths), -np.inf), np.zeros(scores.shape)
    weights, inside, outside = np.zeros((size, size)), np.empty((3, size, size)), np.empty((3, size, size))
    for sentence in range(len(lengths)):
        last = int(np.int64(lengths[sentence]))
        if best[sentence, 1] < 0:
            continue
        # The best tree weighs 1, but all trees together may overflow, so long sentences try a few scales.
        log_z[sentence], shrink = np.inf, 0.0
        while log_z[sentence] == np.inf and shrink < LOG_TREES_PER_WORD:
            scale, peak = 0.0, 0.0
            for word in range(1, last + 1):
                unit = scores[sentence, best[sentence, word], word] + shrink
                scale += unit
                for head in range(last + 1):
                    weights[head, word] = 0.0 if head == word else math.exp(scores[sentence, head, word] - unit)
                    peak = max(peak, weights[head, word])
            if (
                peak < _HUGE
                and _inside(True, weights, last, single_root, inside)
                and inside[_COMPLETE, 0, last] > 1 / _HUGE
                and _outside(True, weights, last, single_root, inside, outside, probabilities[sentence])
            ):
                log_z[sentence] = scale + math.log(inside[_COMPLETE, 0, last])
            shrink += 500 / last
    return log_z, probabilities


@inner_kernel
def _inside(summing: bool, arc: NDArray[np.floating], last: int, single_root: bool, inside: Scores) -> bool:
    """False if a weight overflows."""
    complete, ending, incomplete = inside[_COMPLETE], inside[_ENDING], inside[_INCOMPLETE]
    for word in range(last + 1):
        complete[word, word] = ending[word, word] = 1.0 if summing else 0.0
    for before in range(0, last, _BAND):
        top = min(before + _BAND, last)
        for low in range(top - 1, -1, -1):
            for high in range(max(low, before) + 1, top + 1):
                splits = 1 if single_root and low == 0 else high - low
                joined = _dot(summing, complete, low, low, complete, high, low + 1, splits)
                if summing and joined > _HUGE:
                    return False
                incomplete[low, high] = _times(summing, joined, arc[low, high])
                incomplete[high, low] = _times(summing, joined, arc[high, low]) if low else _zero(summing)
                if summing and incomplete[low, high] + incomplete[high, low] > _HUGE:
                    return False
                rightward = _dot(summing, incomplete, low, low + 1, ending, high, low + 1, high - low)
                leftward = _dot(summing, incomplete, high, low, ending, low, low, high - low)
                if summing and rightward + leftward > _HUGE:
                    return False
                complete[low, high] = ending[high, low] = rightward
                complete[high, low] = ending[low, high] = leftward
    return True


@inner_kernel
def _outside(
    summing: bool, arc: Scores, last: int, single_root: bool, inside: Scores, outside: Scores, of_arc: Scores
) -> bool:
    """The steps of `_inside` backwards. False if a weight overflows."""
    complete, ending, incomplete = inside[_COMPLETE], inside[_ENDING], inside[_INCOMPLETE]
    to_complete, to_ending, to_incomplete = outside[_COMPLETE], outside[_ENDING], outside[_INCOMPLETE]
    for head in range(last + 1):
        for end in range(last + 1):
            to_complete[head, end] = to_ending[head, end] = to_incomplete[head, end] = _zero(summing)
    to_complete[0, last] = 1 / complete[0, last] if summing else 0.0
    for top in range(last, 0, -_BAND):
        for low in range(top):
            for high in range(top, max(low, top - _BAND), -1):
                joined = _zero(summing)
                for leftward in range(2 if low else 1):
                    head, end, first = (high, low, low) if leftward else (low, high, low + 1)
                    span = _plus(summing, to_complete[head, end], to_ending[end, head])
                    if summing and span > _HUGE:
                        return False
                    _spread(summing, span, to_incomplete, head, first, ending, end, first, high - low)
                    _spread(summing, span, to_ending, end, first, incomplete, head, first, high - low)
                    if summing and to_incomplete[head, end] > _HUGE:
                        return False
                    of_arc[head, end] = _times(summing, to_incomplete[head, end], incomplete[head, end])
                    joined = _plus(summing, joined, _times(summing, to_incomplete[head, end], arc[head, end]))
                if summing and joined > _HUGE:
                    return False
                splits = 1 if single_root and low == 0 else high - low
                _spread(summing, joined, to_complete, low, low, complete, high, low + 1, splits)
                _spread(summing, joined, to_complete, high, low + 1, complete, low, low, splits)
    return True


@inner_kernel
def _zero(summing: bool) -> float:
    return 0.0 if summing else -np.inf


@vector_kernel
def _plus(summing: bool, a: float, b: float) -> float:
    return a + b if summing else float(larger(a, b))


@inner_kernel
def _times(summing: bool, a: float, b: float) -> float:
    return a * b if summing else a + b


@inner_kernel
def _dot(summing: bool, a: Scores, a_row: int, a_start: int, b: Scores, b_row: int, b_start: int, count: int) -> float:
    total = _zero(summing)
    for step in range(count):  # Unsigned indices spare the test for negative ones.
        term = _times(summing, a[a_row, np.uint64(a_start + step)], b[b_row, np.uint64(b_start + step)])
        total = _plus(summing, total, term)
    return total


@inner_kernel
def _spread(
    summing: bool, factor: float, a: Scores, a_row: int, a_start: int, b: Scores, b_row: int, b_start: int, count: int
) -> None:
    """Add `factor` times a run of `b` to a run of `a`."""
    for step in range(count):
        at = np.uint64(a_start + step)
        a[a_row, at] = _plus(summing, a[a_row, at], _times(summing, factor, b[b_row, np.uint64(b_start + step)]))


@inner_kernel
def _best_split(a: Scores, a_row: int, a_start: int, b: Scores, b_row: int, b_start: int, count: int) -> int:
    best, best_step = -np.inf, 0
    for step in range(count):
        score = a[a_row, a_start + step] + b[b_row, b_start + step]
        if score > best:
            best, best_step = score, step
    return best_step
