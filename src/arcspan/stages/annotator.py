"""One pass of the encoder, feeding every stage that comes after the tokenizer."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Annotated

import msgspec

from arcspan.neural.characters import Hashes
from arcspan.neural.features import Vocabulary
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch, group_by_size
from arcspan.stages.constituents import ConstituentParser, ConstituentSpec
from arcspan.stages.dependencies import DependencyParser, DependencySpec
from arcspan.stages.labeller import Labeller, LabellerSpec
from arcspan.stages.lemmatizer import Lemmatizer, LemmatizerSpec
from arcspan.stages.pieces import PieceReader, PieceSpec
from arcspan.stages.search import Brackets, Outcome, Search
from arcspan.stages.tagger import Tagger
from arcspan.stages.word_windows import WindowReader, WindowSpec, all_arc_scores
from arcspan.syntax.sentence import Sentence

_BATCH_POSITIONS = 512  # A batch's activations then stay in a core's cache.
_GPU_BATCH_POSITIONS = 12_000


class AnnotatorSpec(msgspec.Struct):
    tags: list[tuple[str, str, str]]
    tag_counts: list[Annotated[int, msgspec.Meta(ge=1, lt=1 << 62)]]
    lemmatizer: LemmatizerSpec | None
    dependencies: DependencySpec | None  # None, like `labeller`, in a model trained on brackets alone.
    labeller: LabellerSpec | None
    windows: WindowSpec | None = None  # With it, arcs and parts are scored from windows of words and tags.
    constituents: ConstituentSpec | None = None
    pieces: PieceSpec | None = None  # With it, the encoder also reads a transformer's vectors.


class Annotator:
    def __init__(
        self, spec: AnnotatorSpec, vocabulary: Hashes, graphs: Mapping[str, Graph], on_gpu: bool = False
    ) -> None:
        self.batch_positions = _GPU_BATCH_POSITIONS if on_gpu else _BATCH_POSITIONS
        self._vocabulary = Vocabulary(vocabulary)
        self._encode, self._refine = graphs["encode"], graphs["refine"]
        self._tagger = Tagger(spec.tags, spec.tag_counts)
        self._lemmatizer = spec.lemmatizer and Lemmatizer(spec.lemmatizer, graphs["lemmas"])
        self._dependencies = spec.dependencies and DependencyParser(spec.dependencies, graphs)
        self._labeller = spec.labeller and Labeller(spec.labeller, graphs["labels"])
        self._constituents = spec.constituents and ConstituentParser(spec.constituents, graphs)
        self._windows = spec.windows and WindowReader(spec.windows)
        self._pieces = spec.pieces and (PieceReader(spec.pieces, on_gpu), graphs["transformer"])
        self._graphs = graphs
        self._long_sentence_turn = threading.Lock()  # Memory grows with the square of the length.
        self.orders = ["o1", *spec.dependencies.summed] if spec.dependencies else []
        self.has_constituents = spec.constituents is not None
        self.columns = [
            *self._tagger.columns,
            *(["heads", "deprels"] if spec.dependencies else []),
            *(["lemmas"] if spec.lemmatizer else []),
        ]

    def __call__(self, sentences: Sequence[Sentence], search: Search, brackets: Brackets | None = None) -> Outcome:
        """Fill in the blank cells of `columns`. Values that are there already bind the rest."""
        for indices in group_by_size(map(len, sentences), self.batch_positions):
            batch = Batch([sentences[index] for index in indices])
            with self._long_sentence_turn if batch.size > _BATCH_POSITIONS else nullcontext():
                self.annotate(batch, search)
        return Outcome()

    def encode(self, batch: Batch) -> list[Array]:
        """The states that have seen no tags, and `scores[position, tag]`."""
        features = batch.feature_grid(self._vocabulary.rows(batch.column("forms")))
        if not self._pieces:
            return self._encode(features)
        reader, transformer = self._pieces
        return self._encode(features, reader(batch, transformer))

    def annotate(self, batch: Batch, search: Search) -> None:
        """Likewise for one batch of any size, which training also calls."""
        untagged, tag_scores = self.encode(batch)
        tags = self._tagger(batch, tag_scores)
        states, arcs = self._refine(untagged, tags.reshape(-1, batch.size))
        if self._constituents and search.constituents:
            self._constituents(batch, states)
        if not search.dependencies:
            return
        if self._lemmatizer:
            self._lemmatizer(batch, states)
        if self._dependencies and self._labeller:
            part_states = states
            if self._windows:
                part_states = self._windows(batch)
                arcs = all_arc_scores(self._graphs, batch, part_states)
            self._labeller.bind_root(batch, arcs)
            self._labeller(batch, self._dependencies(batch, arcs, part_states, search).heads, states)
