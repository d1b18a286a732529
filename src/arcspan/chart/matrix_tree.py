"""Sums over all the trees in which arcs may cross: the matrix-tree theorem (Tutte, 1984; Koo and others, 2007).

The Laplacian's determinant is found by taking words out one by one, which needs no subtraction:

    total[k] = Σ_h weight[h, k]        weight[h, m] += weight[h, k] · weight[k, m] / total[k]        Z = Π_k total[k]

With a single root, only the last total counts the root's arc. The last word is the best tree's top word, which reaches
all the others, so no total is 0. The marginals are the gradient of those steps.
"""

import math

import numpy as np

from arcspan.chart.forest import Indices, Scores
from arcspan.jit import kernel, vector_kernel

_HUGE = 1e140  # While gradients stay below this, what underflows is too small to matter.


def marginals(scores: Scores, lengths: Indices, single_root: bool, best: Indices) -> tuple[Scores, Scores]:
    """Each sentence's log Z and arc marginals, for `scores[sentence, head, dependent]` and its `best` heads."""
    log_z, probabilities = _in_weights(scores, lengths, single_root, best)
    for row in np.flatnonzero(log_z == np.inf):
        order = _order(best[row], lengths[row])
        cells = np.ix_(order, order)
        log_z[row], probabilities[row][cells] = _in_logs(scores[row][cells], single_root)
    return log_z, probabilities


@kernel
def _order(heads: Indices, last: int) -> Indices:
    """The root, the top word, and the other words. They are taken out from the end."""
    order = np.empty(last + 1, np.int32)
    top = 1
    for word in range(last + 1):
        order[word], top = word, word if heads[word] == 0 else top
    order[1], order[top] = top, 1
    return order


@kernel
def _in_weights(scores: Scores, lengths: Indices, single_root: bool, best: Indices) -> tuple[Scores, Scores]:
    """Log Z is +inf where weights cannot hold the answer."""
    size = scores.shape[1]
    log_z, probabilities = np.full(len(lengths), -np.inf), np.zeros(scores.shape)
    weights, gradient, totals = np.zeros((size, size)), np.zeros((size, size)), np.empty(size)
    for sentence in range(len(lengths)):
        if best[sentence, 1] < 0:
            continue
        last, arc, shares = int(np.int64(lengths[sentence])), scores[sentence], probabilities[sentence]
        order, scale = _order(best[sentence], lengths[sentence]), 0.0
        for word in range(1, last + 1):  # Here tables are [dependent, head].
            top = -np.inf
            for head in range(last + 1):
                weights[word, head] = -np.inf if head == word else arc[order[head], order[word]]
                top = max(top, weights[word, head])
            scale += top
            for head in range(last + 1):
                weights[word, head] = shares[order[head], order[word]] = math.exp(weights[word, head] - top)
        log_z[sentence] = scale + _eliminate(weights, last, single_root, totals, gradient)
        for word in range(1, last + 1):
            for head in range(last + 1):
                shares[order[head], order[word]] *= max(gradient[word, head], 0.0)
    return log_z, probabilities


@vector_kernel
def _eliminate(weights: Scores, last: int, single_root: bool, totals: Scores, gradient: Scores) -> float:
    """Log Z, or +inf, and its gradient."""
    log_z = 0.0
    for out in range(last, 0, -1):
        total = 0.0
        for head in range(1 if single_root and out > 1 else 0, out):
            total += weights[out, np.uint64(head)]
        if total < 1 / _HUGE or weights[out, 0] > total * _HUGE:
            return np.inf
        totals[out], log_z = total, log_z + math.log(total)
        for word in range(1, out):
            share = weights[word, out] / total
            for head in range(out):
                weights[word, np.uint64(head)] += share * weights[out, np.uint64(head)]
    for out in range(1, last + 1):
        rest = 1.0
        for head in range(out + 1):
            gradient[out, head] = 0.0
        for word in range(1, out):
            share, through = weights[word, out] / totals[out], 0.0
            for head in range(out):
                through += gradient[word, np.uint64(head)] * weights[out, np.uint64(head)]
                gradient[out, np.uint64(head)] += share * gradient[word, np.uint64(head)]
            gradient[word, out] = through / totals[out]
            rest -= share * through
            if abs(gradient[word, out]) > _HUGE:
                return np.inf
        for head in range(out):
            if head or out == 1 or not single_root:
                gradient[out, head] += rest / totals[out]
            if abs(gradient[out, head]) > _HUGE:
                return np.inf
    return log_z


def _in_logs(arc: Scores, single_root: bool) -> tuple[float, Scores]:
    """The same steps for scores of any range, on `arc[head, dependent]` in the order of `_order`."""
    size = len(arc)
    arc = np.where(np.eye(size, dtype=bool), -np.inf, arc)
    reduced, totals = arc.copy(), np.zeros(size)
    counted = [slice(int(single_root and out > 1), out) for out in range(size)]
    for out in range(size - 1, 0, -1):
        totals[out] = np.logaddexp.reduce(reduced[counted[out], out])
        detours = reduced[:out, out, None] - totals[out] + reduced[out, 1:out]
        reduced[:out, 1:out] = np.logaddexp(reduced[:out, 1:out], detours)
    gradient = np.full((size, size), -np.inf)
    for out in range(1, size):
        into, onward = reduced[:out, out] - totals[out], gradient[:out, 1:out] + reduced[out, 1:out]
        gradient[out, 1:out] = np.logaddexp.reduce(gradient[:out, 1:out] + into[:, None], axis=0)
        through = np.logaddexp.reduce(onward, axis=1, initial=-np.inf)
        rest = 1 - np.exp(through + into).sum()
        with np.errstate(divide="ignore"):  # The log of max(e^through + rest, 0), where `through` may be huge.
            unit = np.maximum(through[counted[out]], 0)
            through[counted[out]] = unit + np.log(
                np.maximum(np.exp(through[counted[out]] - unit) + rest * np.exp(-unit), 0)
            )
        gradient[:out, out] = through - totals[out]
    return float(totals.sum()), np.exp(gradient + arc)
