"""First-order pruning: the arcs that the high orders may use."""

import math

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Flags, Indices
from arcspan.jit import kernel


@kernel
def likely_arcs(
    scores: NDArray[np.floating],
    lengths: Indices,
    tree: Indices,
    temperature: float,
    threshold: float,
    most: int,
    independent: bool,
) -> Flags:
    """`allowed[sentence, head, dependent]`: the arcs of `tree`, so that a tree always survives, and of each
    word's `most` best heads those whose probability reaches `threshold`.

    That is a softmax over a word's heads at `temperature` or, if arcs are `independent`, each one's sigmoid.
    """
    allowed = np.zeros(scores.shape, np.bool_)
    weights = np.empty(scores.shape[1])
    for sentence in range(len(lengths)):
        size = lengths[sentence] + 1
        for word in range(1, size):
            top = -np.inf
            for head in range(size):
                weights[head] = -np.inf if head == word else scores[sentence, head, word] / temperature
                top = max(top, weights[head])
            total = 0.0
            for head in range(size):
                if weights[head] > top - 12.0:  # Smaller terms do not matter to a threshold.
                    total += math.exp(weights[head] - top)
            floor = math.log(threshold / (1 - threshold)) if independent else top + math.log(threshold * total)
            for _ in range(min(most, size)):
                best = 0
                for head in range(1, size):
                    if weights[head] > weights[best]:
                        best = head
                if weights[best] == -np.inf or weights[best] < floor:
                    break
                allowed[sentence, best, word] = True
                weights[best] = -np.inf
            if tree[sentence, word] >= 0:
                allowed[sentence, tree[sentence, word], word] = True
    return allowed
