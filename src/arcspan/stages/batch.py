"""Sentences grouped for the network."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from arcspan.chart.forest import Indices
from arcspan.neural.features import FEATURE_COUNT, PADDING_ROW, ROOT_ROW
from arcspan.neural.graph import Array
from arcspan.syntax.sentence import BLANK, Sentence


def padded_size(length: int) -> int:
    """The row that holds the root and `length` words.

    It depends on the sentence alone, so the network does the same sums for it in any batch, and needs no masks.
    """
    step = 1 << max(1, length.bit_length() - 3)
    return (length // step + 1) * step


def group_by_size(lengths: Iterable[int], positions: int) -> Iterator[list[int]]:
    """The indices of sentences that share a padded size, in even groups of about `positions` positions at most."""
    by_size = defaultdict(list)
    for index, length in enumerate(lengths):
        by_size[padded_size(length)].append(index)
    for size, indices in by_size.items():
        groups = min(len(indices), -(-len(indices) * size // positions))
        yield from (indices[group::groups] for group in range(groups))


class Batch:
    """Sentences of one padded size. A word's position is its place in the flattened `[sentence, size]` grid."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        lengths = [len(sentence.forms) for sentence in sentences]
        self.sentences = sentences
        self.size = padded_size(lengths[0])
        self.lengths = np.array(lengths, np.int32)
        self.spans = [slice(*span) for span in pairwise(accumulate(lengths, initial=0))]
        is_word = np.arange(self.size) <= self.lengths[:, None]
        is_word[:, 0] = False
        self.positions = is_word.ravel().nonzero()[0]

    def column(self, name: str) -> list[Any]:
        """One of the sentences' columns, word after word, in a new list."""
        if len(self.sentences) == 1:
            return list(getattr(self.sentences[0], name))
        return list(chain.from_iterable([getattr(sentence, name) for sentence in self.sentences]))

    def given(self, name: str) -> list[tuple[int, Any]]:
        """The words, by their number in the batch, that already have a value in a column."""
        column, blank = self.column(name), None if name == "heads" else BLANK
        if column.count(blank) == len(column):
            return []
        return [(word, value) for word, value in enumerate(column) if value != blank]

    def fill(self, name: str, values: list[Any], given: Iterable[tuple[int, Any]] = ()) -> None:
        """Set a column to `values`, except where a value was given."""
        for word, value in given:
            values[word] = value
        for sentence, span in zip(self.sentences, self.spans):
            setattr(sentence, name, values[span])


def feature_grid(rows: Indices, positions: Array, sentences: int, size: int) -> Indices:
    """The words' embedding rows as `[sentence, size, feature]`, with the root and padding in place."""
    grid = np.full((sentences, size, FEATURE_COUNT), PADDING_ROW, np.int32)
    grid[:, 0] = ROOT_ROW
    grid.reshape(-1, FEATURE_COUNT)[positions] = rows
    return grid
