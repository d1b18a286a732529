"""Fitting the classifiers of `neural.linear`."""

from collections.abc import Iterable, Iterator

import numpy as np

from arcspan.chart.forest import Flags, Indices
from arcspan.neural.characters import Hashes
from arcspan.neural.linear import Classifier, Weights, learn, learn_hidden

Cases = tuple[Hashes, Flags]  # Evidence, and the right answers.

_LINEAR_DROPOUT, _LINEAR_STEP = 0.1, 1 / 32
_HIDDEN_DROPOUT, _HIDDEN_STEP = 0.2, 1 / 128
_UNITS = 32
_HIDDEN_RATE = 0.005
_COMMON = 20  # Only features met this often start from noise, which would not compress.
_LEAST_CASES, _MOST_PASSES = 50_000, 100  # A small treebank gets more passes, to show this many cases.


def fit_linear(
    blank: Classifier, cases: Iterable[Cases], epochs: int, rate: float, random: np.random.Generator
) -> Classifier:
    slots, answers = _gathered(blank, cases)
    weights, squares = np.zeros_like(blank.weights), np.full_like(blank.weights, 0.1)
    for shown, order, _ in _passes(slots, epochs, _LINEAR_DROPOUT, random):
        learn(shown, answers, order, rate, weights, squares)
    return blank._replace(weights=_rounded(weights, _LINEAR_STEP))


def fit_hidden(blank: Classifier, cases: Iterable[Cases], epochs: int, random: np.random.Generator) -> Classifier:
    slots, answers = _gathered(blank, cases)
    is_common = np.bincount(slots.ravel(), minlength=len(blank.weights)) >= min(_COMMON, max(1, len(slots)))
    weights = random.standard_normal((len(is_common), _UNITS), np.float32) * np.float32(0.02) * is_common[:, None]
    for shown, order, left in _passes(slots, epochs, _HIDDEN_DROPOUT, random):
        learn_hidden(shown, answers, order, _HIDDEN_RATE * left, weights)
    return blank._replace(weights=_rounded(weights * np.float32(1 - _HIDDEN_DROPOUT), _HIDDEN_STEP))


def _gathered(blank: Classifier, cases: Iterable[Cases]) -> tuple[Indices, Flags]:
    slots, answers = zip(*((blank.slots(values), answers) for values, answers in cases))
    return np.concatenate(slots), np.concatenate(answers)


def _passes(
    slots: Indices, epochs: int, dropout: float, random: np.random.Generator
) -> Iterator[tuple[Indices, Hashes, float]]:
    """For each pass: the slots with some dropped, an order, and the share of the passes that is left."""
    count = max(epochs, min(_MOST_PASSES, _LEAST_CASES // (len(slots) + 1)))
    for done in range(count):
        shown = np.where(random.random(slots.shape, np.float32) < dropout, np.int32(-1), slots)
        yield shown, random.permutation(len(slots)), 1 - done / count


def _rounded(weights: Weights, step: float) -> Weights:
    """Few distinct values compress well. Adding 0 turns -0 into 0."""
    return (np.round(weights / step) * step + 0).astype(np.float32)
