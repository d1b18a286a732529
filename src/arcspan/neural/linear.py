"""A linear yes-or-no classifier over hashed conjunctions of values. It needs no PyTorch to learn or to run."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices
from arcspan.jit import inner_kernel, kernel
from arcspan.neural.characters import HASH_MULTIPLIER, Hashes

Weights = NDArray[np.float32]


class Classifier(NamedTuple):
    """Reads `values[case, column]`. Each row of `templates` is one feature: how many columns it joins, then which."""

    templates: Indices
    weights: Weights  # Its length is a power of two.

    def scores(self, values: Hashes) -> Weights:
        """The log-odds of yes."""
        return _scores(values, self.templates, self.weights)

    def slots(self, values: Hashes) -> Indices:
        """`[case, feature]`: the weights that each case sums."""
        return _slots(values, self.templates, len(self.weights))

    def fits(self, column_count: int) -> bool:
        """Can it be run on this many columns? Kernels do not check their indices."""
        templates, size = self.templates, self.weights.size
        return bool(
            self.weights.shape == (1 << (size - 1).bit_length(),)
            and templates.ndim == 2
            and templates.shape[1] > 0
            and (templates[:, 0] < templates.shape[1]).all()
            and ((templates >= 0) & (templates < column_count)).all()
        )


@inner_kernel
def _slot(values: Hashes, case: int, templates: Indices, feature: int, size: int) -> np.int64:
    mixed = np.uint64(feature + 1) * HASH_MULTIPLIER
    for place in range(templates[feature, 0]):
        value = np.uint64(values[case, np.uint32(templates[feature, place + 1])])
        mixed = (mixed ^ mixed >> np.uint64(29) ^ value) * HASH_MULTIPLIER
    return np.int64(mixed >> np.uint64(36)) & (size - 1)


@kernel
def _scores(values: Hashes, templates: Indices, weights: Weights) -> Weights:
    scores = np.empty(len(values), np.float32)
    for case in range(len(values)):
        score = 0.0
        for feature in range(len(templates)):
            score += weights[np.uint32(_slot(values, case, templates, feature, len(weights)))]
        scores[case] = score
    return scores


@kernel
def _slots(values: Hashes, templates: Indices, size: int) -> Indices:
    slots = np.empty((len(values), len(templates)), np.int32)
    for case in range(len(values)):
        for feature in range(len(templates)):
            slots[case, feature] = _slot(values, case, templates, feature, size)
    return slots


@kernel
def learn(
    slots: Indices, answers: NDArray[np.bool_], order: Hashes, rate: float, weights: Weights, squares: Weights
) -> None:
    """One pass of logistic regression by AdaGrad, whose state is `squares`. A slot of -1 is left out."""
    for case in order:
        score = 0.0
        for slot in slots[case]:
            score += weights[slot] if slot >= 0 else 0.0
        error = answers[case] - 1 / (1 + math.exp(-score))
        if abs(error) > 0.003:  # Easy cases teach nothing, and skipping them leaves most weights at 0.
            for slot in slots[case]:
                if slot >= 0:
                    squares[slot] += error * error
                    weights[slot] += rate * error / math.sqrt(squares[slot])
