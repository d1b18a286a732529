"""One pass of the encoder, feeding every stage that comes after the tokenizer."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Annotated

import msgspec

from arcspan.neural.characters import Hashes
from arcspan.neural.features import Vocabulary
from arcspan.neural.graph import Array, Graph
from arcspan.stages.analyses import dependency_analyses, with_trees
from arcspan.stages.batch import Batch, feature_grid, group_by_size
from arcspan.stages.constituents import ConstituentParser, ConstituentSpec
from arcspan.stages.dependencies import DependencyParser, DependencySpec
from arcspan.stages.labeller import Labeller, LabellerSpec
from arcspan.stages.lemmatizer import Lemmatizer, LemmatizerSpec
from arcspan.stages.pieces import PieceReader, PieceSpec
from arcspan.stages.probabilities import USUAL_TEMPERATURE, Temperature, attribute_texts, with_attributes
from arcspan.stages.search import Analyses, Brackets, Outcome, Search
from arcspan.stages.tagger import Tagged, Tagger
from arcspan.stages.word_windows import WindowReader, WindowSpec, all_arc_scores
from arcspan.syntax.sentence import Sentence

_BATCH_POSITIONS = 768  # A batch's activations then stay in a core's cache.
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
    tag_temperature: Temperature = USUAL_TEMPERATURE  # Calibrates TagProb.
    # Where a given tag overrules the network's, the word's state, which led it astray, is scaled down by this.
    overruled_weight: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0


class Annotator:
    def __init__(
        self, spec: AnnotatorSpec, vocabulary: Hashes, graphs: Mapping[str, Graph], on_gpu: bool = False
    ) -> None:
        self.batch_positions = _GPU_BATCH_POSITIONS if on_gpu else _BATCH_POSITIONS
        self._spec, self._vocabulary = spec, Vocabulary(vocabulary)
        self._encode, self._refine = graphs["encode"], graphs["refine"]
        self.tagger = Tagger(spec.tags, spec.tag_counts)
        self._lemmatizer = spec.lemmatizer and Lemmatizer(spec.lemmatizer, graphs["lemmas"])
        self.dependencies = spec.dependencies and DependencyParser(spec.dependencies, graphs)
        self.labeller = spec.labeller and Labeller(spec.labeller, graphs["labels"])
        self.constituents = spec.constituents and ConstituentParser(spec.constituents, graphs)
        self._windows = spec.windows and WindowReader(spec.windows)
        self._pieces = spec.pieces and (PieceReader(spec.pieces, on_gpu), graphs["transformer"])
        self._graphs = graphs
        self._long_sentence_turn = threading.Lock()  # Memory grows with the square of the length.
        self.orders = ["o1", *spec.dependencies.summed] if spec.dependencies else []
        self.has_constituents = spec.constituents is not None
        self.columns = [
            *self.tagger.columns,
            *(["heads", "deprels"] if spec.dependencies else []),
            *(["lemmas"] if spec.lemmatizer else []),
        ]

    def __call__(self, sentences: Sequence[Sentence], search: Search, brackets: Brackets | None = None) -> Outcome:
        """Fill in the blank cells of `columns`. Values that are there already bind the rest."""
        outcome = Outcome()
        for indices in group_by_size(map(len, sentences), self.batch_positions):
            batch = Batch([sentences[index] for index in indices])
            known = {row: brackets[index] for row, index in enumerate(indices) if index in brackets} if brackets else {}
            with self._long_sentence_turn if batch.size > _BATCH_POSITIONS else nullcontext():
                outcome.ranked.update(zip(indices, self.annotate(batch, search, known)))
        return outcome

    def encode(self, batch: Batch) -> list[Array]:
        """The states that have seen no tags, and `scores[position, tag]`."""
        rows = self._vocabulary.rows(batch.column("forms"))
        features = feature_grid(rows, batch.positions, len(batch.sentences), batch.size)
        if not self._pieces:
            return self._encode(features)
        reader, transformer = self._pieces
        return self._encode(features, reader(batch, transformer))

    def refine(self, batch: Batch, untagged: Array, tagged: Tagged) -> list[Array]:
        """The states that have seen each position's tag, and the encoder's arc scores."""
        if tagged.overruled:
            untagged = untagged.copy()
            untagged.reshape(len(tagged.tags), -1)[tagged.overruled] *= self._spec.overruled_weight
        return self._refine(untagged, tagged.tags.reshape(-1, batch.size))

    def arc_inputs(self, batch: Batch, states: Array, arcs: Array) -> tuple[Array, Array]:
        """From what `refine` gave, the arc scores to parse with and the states that score parts."""
        if not self._windows:
            return arcs, states
        windows = self._windows(batch)
        return all_arc_scores(self._graphs, batch, windows), windows

    def annotate(self, batch: Batch, search: Search, brackets: Brackets | None = None) -> list[Analyses]:
        """Annotate one batch of any size. With confidence or k-best, returns each sentence's analyses."""
        weighs = search.confidence or search.k_best > 0
        untagged, tag_scores = self.encode(batch)
        tagged = self.tagger(batch, tag_scores, self._spec.tag_temperature if search.confidence else None)
        states, arcs = self.refine(batch, untagged, tagged)
        if self._lemmatizer and search.dependencies:
            self._lemmatizer(batch, states)
        analyses = None
        if self.dependencies and self.labeller and search.dependencies:
            arcs, part_states = self.arc_inputs(batch, states, arcs)
            self.labeller.bind_root(batch, arcs)
            found = self.dependencies(batch, arcs, part_states, search)
            if weighs:
                trees = found.weigh(max(search.k_best, 1), self.dependencies.spec.tree_temperature(search))
                labels = self.labeller.of_lists(batch, trees.heads, states, search.confidence)
                analyses = dependency_analyses(batch, trees, *labels, tagged.probabilities)
            else:
                self.labeller(batch, found.heads, states)
        elif tagged.probabilities is not None:
            texts = attribute_texts({"TagProb": tagged.probabilities})
            batch.fill("misc", with_attributes(batch.column("misc"), texts))
        if self.constituents and search.constituents:
            if weighs:
                return with_trees(batch, analyses, self.constituents.ranked(batch, states, search, brackets or {}))
            self.constituents(batch, states, brackets or {})
        return analyses or []
