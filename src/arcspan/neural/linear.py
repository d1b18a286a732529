"""Yes-or-no classifiers over hashed conjunctions of values. They need no PyTorch to learn or to run."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices
from arcspan.jit import inner_kernel, kernel
from arcspan.neural.characters import HASH_MULTIPLIER, Hashes

Weights = NDArray[np.float32]

SURE = 4.5  # Log-odds past which a cascade's first classifier has the last word.


class Classifier(NamedTuple):
    """Reads `values[case, column]`. Each row of `templates` is one feature: how many columns it joins, then which.

    With `weights[slot]` it is linear. With `weights[slot, unit]` the sums are a hidden layer of rectified units, of
    which the first half speak for yes and the rest for no.
    """

    templates: Indices
    weights: Weights  # Its length is a power of two.

    def scores(self, values: Hashes) -> Weights:
        """The log-odds of yes."""
        return Cascade(NO_GATE, self).scores(values)

    def slots(self, values: Hashes) -> Indices:
        """`[case, feature]`: the weights that each case sums."""
        return _slots(values, self.templates, len(self.weights))

    def fits(self, column_count: int) -> bool:
        """Can it be run on this many columns? Kernels do not check their indices."""
        templates, shape = self.templates, self.weights.shape
        return bool(
            len(shape) in (1, 2)
            and shape[0] == 1 << (shape[0] - 1).bit_length()
            and templates.ndim == 2
            and templates.shape[1] > 0
            and (templates[:, 0] < templates.shape[1]).all()
            and ((templates >= 0) & (templates < column_count)).all()
        )


NO_GATE = Classifier(np.zeros((0, 1), np.int32), np.zeros(1, np.float32))


class Cascade(NamedTuple):
    """A linear gate of few features answers the easy cases, and the full classifier the rest."""

    gate: Classifier
    full: Classifier

    def scores(self, values: Hashes) -> Weights:
        """The log-odds of yes."""
        gate, full = self
        score = _scores if full.weights.ndim == 1 else _hidden_scores
        return score(values, gate.templates, gate.weights, full.templates, full.weights)

    def fits(self, column_count: int) -> bool:
        return self.gate.weights.ndim == 1 and self.gate.fits(column_count) and self.full.fits(column_count)


@inner_kernel
def _slot(values: Hashes, case: int, templates: Indices, feature: int, size: int) -> np.int64:
    mixed = np.uint64(feature + 1) * HASH_MULTIPLIER
    for place in range(templates[feature, 0]):
        value = np.uint64(values[case, np.uint32(templates[feature, place + 1])])
        mixed = (mixed ^ mixed >> np.uint64(29) ^ value) * HASH_MULTIPLIER
    return np.int64(mixed >> np.uint64(36)) & (size - 1)


@inner_kernel
def _score(values: Hashes, case: int, templates: Indices, weights: Weights) -> float:
    score = 0.0
    for feature in range(len(templates)):
        score += weights[np.uint32(_slot(values, case, templates, feature, len(weights)))]
    return score


@inner_kernel
def _add(source: Weights, row: int | np.int64, target: Weights, target_row: int) -> None:
    for unit in range(source.shape[1]):
        target[np.uint32(target_row), unit] += source[np.uint32(row), unit]


@inner_kernel
def _vote(hidden: Weights) -> float:
    half, score = hidden.shape[1] // 2, 0.0
    for unit in range(half):
        score += max(hidden[0, unit], 0) - max(hidden[0, half + unit], 0)
    return score


@kernel
def _scores(values: Hashes, gate: Indices, gate_weights: Weights, templates: Indices, weights: Weights) -> Weights:
    scores = np.empty(len(values), np.float32)
    for case in range(len(values)):
        score = _score(values, case, gate, gate_weights)
        scores[case] = score if abs(score) >= SURE else _score(values, case, templates, weights)
    return scores


@kernel
def _hidden_scores(
    values: Hashes, gate: Indices, gate_weights: Weights, templates: Indices, weights: Weights
) -> Weights:
    scores, hidden = np.empty(len(values), np.float32), np.empty((1, weights.shape[1]), np.float32)
    for case in range(len(values)):
        scores[case] = _score(values, case, gate, gate_weights)
        if abs(scores[case]) < SURE:
            hidden[:] = 0
            for feature in range(len(templates)):
                _add(weights, _slot(values, case, templates, feature, len(weights)), hidden, 0)
            scores[case] = _vote(hidden)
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


@kernel
def learn_hidden(slots: Indices, answers: NDArray[np.bool_], order: Hashes, rate: float, weights: Weights) -> None:
    """Likewise with a hidden layer, by plain gradient descent."""
    width = weights.shape[1]
    hidden = np.empty((1, width), np.float32)
    for case in order:
        hidden[:] = 0
        for slot in slots[case]:
            if slot >= 0:
                _add(weights, slot, hidden, 0)
        error = answers[case] - 1 / (1 + math.exp(-_vote(hidden)))
        if abs(error) > 0.003:
            for unit in range(width):  # From here on it holds each unit's step.
                hidden[0, unit] = (hidden[0, unit] > 0) * (rate if unit < width // 2 else -rate) * error
            for slot in slots[case]:
                if slot >= 0:
                    _add(hidden, 0, weights, slot)
