"""One pass of the encoder, feeding every stage that comes after the tokenizer."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Annotated

import msgspec

from arcspan.neural.characters import Hashes
from arcspan.neural.features import Vocabulary
from arcspan.neural.graph import Graph
from arcspan.stages.batch import Batch, group_by_size
from arcspan.stages.dependencies import DependencyParser, DependencySpec, Search
from arcspan.stages.labeller import Labeller, LabellerSpec
from arcspan.stages.lemmatizer import Lemmatizer, LemmatizerSpec
from arcspan.stages.tagger import Tagger
from arcspan.stages.word_windows import WindowReader, WindowSpec, all_arc_scores
from arcspan.syntax.sentence import Sentence

_BATCH_POSITIONS = 512  # A batch's activations then stay in a core's cache.


class AnnotatorSpec(msgspec.Struct):
    tags: list[tuple[str, str, str]]
    tag_counts: list[Annotated[int, msgspec.Meta(ge=1, lt=1 << 62)]]
    lemmatizer: LemmatizerSpec | None
    dependencies: DependencySpec
    labeller: LabellerSpec
    windows: WindowSpec | None = None  # With it, arcs and parts are scored from windows of words and tags.


class Annotator:
    def __init__(self, spec: AnnotatorSpec, vocabulary: Hashes, graphs: Mapping[str, Graph]) -> None:
        self._vocabulary = Vocabulary(vocabulary)
        self._encode, self._refine = graphs["encode"], graphs["refine"]
        self._tagger = Tagger(spec.tags, spec.tag_counts)
        self._lemmatizer = spec.lemmatizer and Lemmatizer(spec.lemmatizer, graphs["lemmas"])
        self._dependencies = DependencyParser(spec.dependencies, graphs)
        self._labeller = Labeller(spec.labeller, graphs["labels"])
        self._windows = spec.windows and WindowReader(spec.windows)
        self._graphs = graphs
        self._long_sentence_turn = threading.Lock()  # Memory grows with the square of the length.
        self.orders = ["o1", *spec.dependencies.summed]
        self.columns = [*self._tagger.columns, "heads", "deprels", *(["lemmas"] if spec.lemmatizer else [])]

    def __call__(self, sentences: Sequence[Sentence], search: Search) -> None:
        """Fill in the blank cells of `columns`. Values that are there already bind the rest."""
        for indices in group_by_size(map(len, sentences), _BATCH_POSITIONS):
            batch = Batch([sentences[index] for index in indices])
            with self._long_sentence_turn if batch.size > _BATCH_POSITIONS else nullcontext():
                self._annotate(batch, search)

    def _annotate(self, batch: Batch, search: Search) -> None:
        untagged, tag_scores = self._encode(batch.feature_grid(self._vocabulary.rows(batch.column("forms"))))
        tags = self._tagger(batch, tag_scores)
        states, arcs = self._refine(untagged, tags.reshape(-1, batch.size))
        if self._lemmatizer:
            self._lemmatizer(batch, states)
        part_states = states
        if self._windows:
            part_states = self._windows(batch)
            arcs = all_arc_scores(self._graphs, batch, part_states)
        self._labeller.bind_root(batch, arcs)
        self._labeller(batch, self._dependencies(batch, arcs, part_states, search), states)
