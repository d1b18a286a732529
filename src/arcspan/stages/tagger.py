"""Needs the encoder's tag scores. Fills UPOS, XPOS and FEATS."""

from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Scores
from arcspan.neural.graph import Array
from arcspan.stages.batch import Batch
from arcspan.stages.probabilities import softmax_shares
from arcspan.syntax.sentence import BLANK

TAG_COLUMNS = ("upos", "xpos", "feats")
_GIVEN_BONUS = 1e3  # Outweighs any score, so the tag that agrees with most given values wins.


class Tagged(NamedTuple):
    tags: Array  # [position]
    overruled: list[int]  # The positions where a given value is not the network's choice.
    probabilities: Scores | None  # [word]


class Tagger:
    """Chooses among the (UPOS, XPOS, FEATS) triples seen in training, so that the three always agree."""

    def __init__(self, tags: list[tuple[str, str, str]], counts: list[int]) -> None:
        self._log_counts = np.log(counts).reshape(len(tags))
        self._values = {name: np.array(values, object) for name, values in zip(TAG_COLUMNS, zip(*tags))}
        self.columns = [name for name, values in self._values.items() if (values != BLANK).any()]
        self._tags_with = {
            name: {value: np.flatnonzero(values == value) for value in set(values)}
            for name, values in self._values.items()
        }
        self.main_column = (self.columns or TAG_COLUMNS)[0]  # The one whose probability is given.
        self.main_values: list[str] = self._values[self.main_column].tolist()
        self._kinds = np.unique(self.main_values, return_inverse=True)[1]

    def __call__(self, batch: Batch, scores: Array, temperature: float | None = None) -> Tagged:
        """Tag from `scores[position, tag]`. Probabilities come only with a temperature."""
        given = {name: batch.given(name) for name in self.columns}
        tags: Array = scores.argmax(axis=1)
        overruled = self._overruled(batch, tags, given)
        for word, values in overruled.items():
            position = batch.positions[word]
            # The network never learned to rank the tags that it thinks absurd, so common ones are preferred.
            rescored = scores[position] + self._log_counts
            for name, value in values:
                rescored[self._tags_with[name].get(value, [])] += _GIVEN_BONUS
            tags[position] = rescored.argmax()
        of_words = tags[batch.positions]
        for name in self.columns:
            batch.fill(name, self._values[name][of_words].tolist(), given[name])
        shares = self._probabilities(batch, scores, tags, given, temperature) if temperature else None
        return Tagged(tags, [batch.positions[word] for word in overruled], shares)

    def _probabilities(
        self, batch: Batch, scores: Array, tags: Array, given: dict[str, list[tuple[int, str]]], temperature: float
    ) -> Scores:
        certain = {word for word, _ in given.get(self.main_column, ())}
        for name, values in given.items():
            for word, value in values:
                if word not in certain:
                    scores[batch.positions[word], self._tags_with[name].get(value, [])] += _GIVEN_BONUS
        shares: Scores = softmax_shares(scores, tags, self._kinds, temperature)[batch.positions]
        shares[list(certain)] = 1.0
        return shares

    def _overruled(
        self, batch: Batch, tags: Array, given: dict[str, list[tuple[int, str]]]
    ) -> dict[int, list[tuple[str, str]]]:
        """The given columns and values of each word whose best tag disagrees with one of them."""
        overruled: dict[int, list[tuple[str, str]]] = {}
        for name, values in given.items():
            if values:
                best = self._values[name][tags[batch.positions]].tolist()
                overruled |= {word: [] for word, value in values if best[word] != value}
        for name, values in given.items():
            for word, value in values:
                if word in overruled:
                    overruled[word].append((name, value))
        return overruled
