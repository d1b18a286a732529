"""Needs tags and the encoder's states. Fills the sentence's tree.

The network gives each span the log odds that it is a phrase. CYK finds the best spans that do not cross, and only
those are labelled.
"""

from collections.abc import Mapping
from typing import Annotated

import msgspec
import numpy as np

from arcspan.chart.spans import best_spans
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch
from arcspan.syntax.sentence import BLANK
from arcspan.syntax.spans import tree_of


class ConstituentSpec(msgspec.Struct):
    labels: list[Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]]  # Unary chains, outermost first.


class ConstituentParser:
    def __init__(self, spec: ConstituentSpec, graphs: Mapping[str, Graph]) -> None:
        self._labels = spec.labels
        self._score_spans, self._score_labels = graphs["spans"], graphs["span_labels"]

    def __call__(self, batch: Batch, states: Array) -> None:
        span_states, scores = self._score_spans(states.reshape(-1, batch.size, states.shape[1]))
        rows, firsts, lasts = best_spans(scores, batch.lengths).astype(np.int64).T
        chains = []
        if len(rows):
            (label_scores,) = self._score_labels(span_states, rows * batch.size + firsts, rows * batch.size + lasts)
            chains = [self._labels[label] for label in label_scores.argmax(axis=1).tolist()]
        spans = list(zip((firsts - 1).tolist(), lasts.tolist(), chains))
        bounds = rows.searchsorted(np.arange(len(batch.sentences) + 1)).tolist()
        for row, sentence in enumerate(batch.sentences):
            tags = sentence.upos if BLANK in sentence.xpos else sentence.xpos
            sentence.tree = tree_of(sentence.forms, tags, spans[bounds[row] : bounds[row + 1]])
