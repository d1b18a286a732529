"""A corpus, dealt out in noisy batches."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Indices, Scores
from arcspan.neural.features import FEATURE_COUNT, Vocabulary
from arcspan.neural.graph import Array
from arcspan.stages.batch import feature_grid, group_by_size, padded_size
from arcspan.stages.pieces import PieceReader, Windows
from arcspan.training.corpus import UNKNOWN, Corpus
from arcspan.training.recipe import FastRecipe

_FEWEST_BATCHES = 50  # An epoch of a small treebank is cut this fine, so that it still takes enough steps.
_SHAPE = 1  # The feature that shows case, and that word dropout leaves.
_CASINGS = (str, str.lower, str.upper)


class Example(NamedTuple):
    """Sentences of one padded size, with their rows of a `Corpus`."""

    lengths: Indices
    positions: Indices  # [word], in the flattened `[sentence, size]` grid
    features: Indices  # [sentence, size, feature]
    windows: Windows | None
    choices: Indices
    gaps: Array
    edits: Indices
    projective_heads: Indices
    has_tree: Array  # [sentence]
    span_rows: Indices  # [span]: its sentence
    spans: Indices


class Examples:
    """`draws[sentence]` is how often an epoch shows it, on average."""

    def __init__(
        self, corpus: Corpus, draws: Scores, vocabulary: Vocabulary, pieces: PieceReader | None, recipe: FastRecipe
    ) -> None:
        self._corpus, self._draws, self._pieces, self._recipe = corpus, draws, pieces, recipe
        self._starts = np.cumsum(corpus.lengths) - corpus.lengths
        self._span_counts = corpus.span_counts.clip(0)
        self._span_starts = np.cumsum(self._span_counts) - self._span_counts
        self.epoch_words = int(draws @ corpus.lengths)
        self.batch_words = min(recipe.batch_words, max(100, self.epoch_words // _FEWEST_BATCHES))
        self._piece_counts = np.zeros(len(draws))
        if pieces:
            of_forms = np.array([len(pieces.pieces_of(form)) for form in corpus.forms])
            self._piece_counts += np.add.reduceat(of_forms[corpus.words], self._starts)
        self.batch_count = len(self._groups(np.random.default_rng(0)))
        self._forms = [list(map(case, corpus.forms)) for case in _CASINGS]
        self._rows = vocabulary.rows(corpus.forms)
        self._shapes = np.stack([vocabulary.rows(forms)[:, _SHAPE] for forms in self._forms])
        uses = np.repeat(np.bincount(corpus.words, np.repeat(draws, corpus.lengths)), FEATURE_COUNT)
        self._rarity = (1 / (1 + np.bincount(self._rows.ravel(), uses))).astype(np.float32)[self._rows]

    def _groups(self, random: np.random.Generator) -> list[Indices]:
        times = (self._draws + random.random(len(self._draws))).astype(int)
        shuffled = random.permutation(np.repeat(np.arange(len(times)), times if times.any() else 1))
        shuffled = shuffled[self._piece_counts[shuffled].argsort(kind="stable")]  # So that little is padding.
        groups = []
        for alike in group_by_size(self._corpus.lengths[shuffled].tolist(), sys.maxsize):
            positions = len(alike) * padded_size(int(self._corpus.lengths[shuffled[alike[0]]]))
            groups += np.array_split(shuffled[alike], min(len(alike), -(-positions // self.batch_words)))
        return groups

    def epoch(self, random: np.random.Generator) -> Iterator[tuple[float, Example]]:
        """Each batch, after the share of the epoch that is done."""
        groups = self._groups(random)
        for number, group in enumerate(random.permutation(len(groups))):
            yield (number + 0.5) / len(groups), self._example(groups[group], random)

    def _example(self, chosen: Indices, random: np.random.Generator) -> Example:
        corpus, chosen = self._corpus, np.tile(chosen, 2 if self._recipe.agreement else 1)
        lengths, span_counts = corpus.lengths[chosen], self._span_counts[chosen]
        size = padded_size(int(lengths[0]))
        words, positions = _runs(self._starts[chosen], lengths), _runs(size * np.arange(len(chosen)) + 1, lengths)
        forms = corpus.words[words]
        draw = random.random(len(chosen))
        casings = (draw < self._recipe.recased).astype(int) + (draw < self._recipe.recased / 2)
        rows = self._noisy_rows(forms, np.repeat(casings, lengths), random)
        windows = None
        if self._pieces:
            sentences = zip(casings, np.split(forms, lengths.cumsum()[:-1]))
            windows = self._pieces.windows(
                [[self._forms[case][n] for n in row.tolist()] for case, row in sentences], size
            )
        return Example(
            lengths,
            positions,
            feature_grid(rows, positions, len(chosen), size),
            windows,
            corpus.choices.take(words, 0),
            corpus.gaps.take(words, 0),
            corpus.edits[words],
            corpus.projective_heads[words],
            (corpus.span_counts[chosen] != UNKNOWN) & (random.random() < self._recipe.span_share),
            np.repeat(np.arange(len(chosen)), span_counts),
            corpus.spans.take(_runs(self._span_starts[chosen], span_counts), 0),
        )

    def _noisy_rows(self, forms: Indices, casings: Indices, random: np.random.Generator) -> Indices:
        rows, rate = self._rows.take(forms, 0), self._recipe.word_dropout
        rows[:, _SHAPE] = self._shapes[casings, forms]
        # One draw a word hides its rarer features together, as a new word lacks them; another hides them all.
        hidden = random.random((len(rows), 1), np.float32) < self._rarity.take(forms, 0)
        hidden |= random.random(rows.shape, np.float32) < rate
        hidden |= (random.random((len(rows), 1)) < rate / 2) & (np.arange(FEATURE_COUNT) != _SHAPE)
        return np.where(hidden, np.arange(FEATURE_COUNT, dtype=np.int32), rows)


def _runs(starts: Array, lengths: Indices) -> Indices:
    """The ranges of these starts and lengths, end to end."""
    runs: Indices = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    return runs
