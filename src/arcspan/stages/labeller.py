"""Needs heads and the encoder's states. Fills DEPREL."""

import msgspec
import numpy as np

from arcspan.chart.forest import Flags, Indices, Scores
from arcspan.jit import inner_kernel, kernel
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch
from arcspan.stages.probabilities import USUAL_TEMPERATURE, Temperature, softmax_shares


class LabellerSpec(msgspec.Struct):
    root: str
    labels: list[str]  # For the arcs that do not come from the root.
    unrepeated: list[str]  # Labels that a head gives to one dependent at most.
    temperature: Temperature = USUAL_TEMPERATURE  # Calibrates LabelProb.


class Labeller:
    def __init__(self, spec: LabellerSpec, score_labels: Graph) -> None:
        self._spec, self.root = spec, spec.root
        self._names = np.array([*spec.labels, spec.root], object)
        self._numbers = {label: number for number, label in enumerate(spec.labels)}
        self._unrepeated = np.isin(spec.labels, spec.unrepeated)
        self._score_labels = score_labels

    def bind_root(self, batch: Batch, arcs: Array) -> None:
        """Before decoding: a word with a given label hangs from the root just if that is the root's label."""
        for word, label in batch.given("deprels"):
            row, dependent = divmod(batch.positions[word], batch.size)
            arcs[row, slice(1, None) if label.lower() == self.root.lower() else 0, dependent] = -np.inf

    def __call__(self, batch: Batch, heads: Indices, states: Array) -> None:
        """Label the trees `heads[sentence, word]`."""
        words, given = batch.positions, batch.given("deprels")
        head_positions = words - words % batch.size + np.maximum(heads.ravel()[words], 0)
        (scores,) = self._score_labels(states, head_positions, words)
        fixed = self._fixed(len(words), given)
        labels = _assign(scores, head_positions, fixed, self._unrepeated, batch.size, len(states))
        batch.fill("deprels", self._names[labels].tolist(), given)

    def of_lists(self, batch: Batch, heads: Indices, states: Array, weighs: bool) -> tuple[list[str], Scores | None]:
        """The labels of all the words in `heads[sentence, rank, word]` that have a head, in that order, and if it
        `weighs`, the probability of each, given its head.
        """
        _, k, size = heads.shape
        places = np.flatnonzero(heads >= 0)
        trees, words = np.divmod(places, size)
        words += trees // k * size
        arcs = words * size + heads.take(places)
        of_word: slice | Array = slice(None)
        if k > 1:  # The trees share most of their arcs.
            arcs, of_word = np.unique(arcs, return_inverse=True)
        (scores,) = self._score_labels(states, arcs // size**2 * size + arcs % size, arcs // size)
        given = [(batch.positions[word], label) for word, label in batch.given("deprels")]
        fixed, head_places = self._fixed(len(states), given)[words], trees * size + heads.take(places)
        labels = _assign(scores[of_word].copy(), head_places, fixed, self._unrepeated, size, heads.size)
        names = self._names[labels]
        if given:
            kept = np.empty(len(states), object)
            kept[[position for position, _ in given]] = [label for _, label in given]
            names[fixed >= 0] = kept[words[fixed >= 0]]
        if not weighs:
            return names.tolist(), None
        is_choice = (fixed < 0) & (labels < len(self._numbers))
        shares = softmax_shares(
            scores[of_word], labels * is_choice, np.arange(len(self._numbers)), self._spec.temperature
        )
        return names.tolist(), np.where(is_choice, shares, 1.0)

    def _fixed(self, count: int, given: list[tuple[int, str]]) -> Array:
        fixed = np.full(count, -1)
        for word, label in given:
            fixed[word] = self._numbers.get(label, len(self._numbers))
        return fixed


@inner_kernel
def _best_two(scores: Array, word: int) -> tuple[int, float]:
    """A word's best label, and by how much it wins."""
    best, runner_up = 0, -np.inf
    for label in range(1, scores.shape[1]):
        if scores[word, label] > scores[word, best]:
            best, runner_up = label, scores[word, best]
        else:
            runner_up = max(runner_up, scores[word, label])
    return best, scores[word, best] - runner_up


@kernel
def _assign(scores: Array, heads: Array, fixed: Array, unrepeated: Flags, size: int, position_count: int) -> Array:
    """Each word's best label. Of two that want an unrepeated label of one head, the less sure chooses again."""
    labels, margins = np.empty(len(heads), np.int64), np.empty(len(heads))
    holders = np.zeros((position_count, len(unrepeated)), np.int32)  # 1 + the word that has the label
    for first in range(len(heads)):
        word = first
        while word >= 0:
            if fixed[word] >= 0:
                label, margin = fixed[word], np.inf
            elif heads[word] % size == 0:
                label, margin = len(unrepeated), np.inf
            else:
                label, margin = _best_two(scores, word)
            labels[word], margins[word] = label, margin
            if label == len(unrepeated) or not unrepeated[label]:
                break
            loser = holders[heads[word], label] - 1
            if loser >= 0 and not margin > margins[loser]:
                loser, word = word, loser
            holders[heads[word], label] = word + 1
            if loser >= 0 and not margins[loser] < np.inf:  # It is kept, or has no other label left.
                break
            if loser >= 0:
                scores[loser, label] = -np.inf
            word = loser
    return labels
