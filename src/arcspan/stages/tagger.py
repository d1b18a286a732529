"""Needs the encoder's tag scores. Fills UPOS, XPOS and FEATS."""

import numpy as np

from arcspan.neural.graph import Array
from arcspan.stages.batch import Batch
from arcspan.syntax.sentence import BLANK

TAG_COLUMNS = ("upos", "xpos", "feats")
_GIVEN_BONUS = 1e3  # Outweighs any score, so the tag that agrees with most given values wins.


class Tagger:
    """Chooses among the (UPOS, XPOS, FEATS) triples seen in training, so that the three always agree."""

    def __init__(self, tags: list[tuple[str, str, str]]) -> None:
        self._values = {name: np.array(values, object) for name, values in zip(TAG_COLUMNS, zip(*tags))}
        self.columns = [name for name, values in self._values.items() if (values != BLANK).any()]
        self._tags_with = {
            name: {value: np.flatnonzero(values == value) for value in set(values)}
            for name, values in self._values.items()
        }

    def __call__(self, batch: Batch, scores: Array) -> Array:
        """Returns the tag of each position, from `scores[position, tag]`."""
        given = {name: batch.given(name) for name in self.columns}
        for name, values in given.items():
            for word, value in values:
                scores[batch.positions[word], self._tags_with[name].get(value, [])] += _GIVEN_BONUS
        tags: Array = scores.argmax(axis=1)
        of_words = tags[batch.positions]
        for name in self.columns:
            batch.fill(name, self._values[name][of_words].tolist(), given[name])
        return tags
