"""Zhang and Zhao's inputs: the words and tags in a window around each word. Needs tags."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
import numpy as np

from arcspan.chart.forest import Flags, Indices
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch
from arcspan.stages.dependencies import score_parts

# Rows of the embedding table. The first six come in pairs: as a word, and in the next row as a tag.
BEFORE, ROOT, AFTER, NO_LEFT_SIBLING, NO_RIGHT_SIBLING, NO_GRANDPARENT = range(0, 12, 2)
_NUMBER = 12
_FIRST_TAG = 13

is_number = re.compile(r"[-+.]?\d[\d.,:/-]*").fullmatch


class WindowSpec(msgspec.Struct):
    window: Annotated[int, msgspec.Meta(ge=1, le=99)]
    tag_column: Literal["upos", "xpos"]
    tags: list[str]
    words: list[str]  # Any other word is unknown, with one symbol for each tag.


class WindowReader:
    def __init__(self, spec: WindowSpec) -> None:
        self._spec = spec
        self._tag_count = len(spec.tags) + 1  # The last is any tag not seen in training.
        self._tags = {tag: row for row, tag in enumerate(spec.tags, _FIRST_TAG)}
        self.word_rows = {word: row for row, word in enumerate(spec.words, _FIRST_TAG + 2 * self._tag_count)}
        self.row_count = _FIRST_TAG + 2 * self._tag_count + len(spec.words)

    def __call__(self, batch: Batch) -> Indices:
        """`[position, slot]`: the rows of each word and tag in the window, alternately."""
        unknown_tag = _FIRST_TAG + self._tag_count - 1
        tags = [self._tags.get(tag, unknown_tag) for tag in batch.column(self._spec.tag_column)]
        words = [
            self.word_rows.get(form) or (_NUMBER if is_number(form) else tag + self._tag_count)
            for form, tag in zip(batch.column("forms"), tags)
        ]
        window, reach = self._spec.window, self._spec.window // 2
        padded = np.full((len(batch.sentences), batch.size + window - 1, 2), (AFTER, AFTER + 1), np.int32)
        padded[:, :reach], padded[:, reach] = (BEFORE, BEFORE + 1), (ROOT, ROOT + 1)
        rows, places = np.divmod(batch.positions, batch.size)
        padded[rows, places + reach, 0], padded[rows, places + reach, 1] = words, tags
        return padded.take(np.arange(batch.size)[:, None] + np.arange(window), axis=1).reshape(-1, 2 * window)


def possible_arcs(batch: Batch) -> Flags:
    """`[sentence, head, dependent]`: every ordered pair, but none into the root."""
    places = np.arange(batch.size)
    is_real = places <= batch.lengths[:, None]
    possible: Flags = is_real[:, :, None] & is_real[:, None, :] & (places[:, None] != places) & (places > 0)
    return possible


def all_arc_scores(graphs: Mapping[str, Graph], batch: Batch, windows: Indices) -> Array:
    """`[sentence, head, dependent]`: the log-odds that each arc is present."""
    possible = possible_arcs(batch)
    heads, words = possible.reshape(-1, batch.size).nonzero()
    positions = np.array([heads, heads - heads % batch.size + words], np.int32)
    arcs = np.full(possible.shape, -np.inf, np.float32)
    arcs[possible] = score_parts(graphs, "arc", windows, positions)
    return arcs
