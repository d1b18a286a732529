"""A treebank as arrays, dealt out in noisy batches."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Indices
from arcspan.neural.features import FEATURE_COUNT, Vocabulary
from arcspan.stages.annotator import AnnotatorSpec
from arcspan.stages.batch import Batch, group_by_size
from arcspan.stages.lemmatizer import Edit
from arcspan.syntax.heads import projectivise
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.training.recipe import FastRecipe

UNKNOWN = -1
_FEWEST_BATCHES = 50  # An epoch of a small treebank is cut this fine, so that it still takes enough steps.
_SHAPE = 1  # The feature that shows case, and that word dropout leaves.


class Example(NamedTuple):
    """A batch with its targets, one for each word; `UNKNOWN` where the treebank has none."""

    batch: Batch
    features: Indices
    tags: Indices
    edits: Indices
    labels: Indices
    heads: Indices
    projective_heads: Indices  # Unknown for all of a sentence unless it is one whole tree.


class Examples:
    def __init__(
        self, sentences: Sequence[Sentence], spec: AnnotatorSpec, vocabulary: Vocabulary, recipe: FastRecipe
    ) -> None:
        self._sentences = sentences
        self._recipe = recipe
        self._lengths = np.array([len(sentence) for sentence in sentences])
        self._starts = np.cumsum(self._lengths) - self._lengths
        self.batch_words = int(min(recipe.batch_words, max(100, self._lengths.sum() // _FEWEST_BATCHES)))
        self.batch_count = sum(1 for _ in group_by_size(self._lengths.tolist(), self.batch_words))

        forms = [form for sentence in sentences for form in sentence.forms]
        self._rows = vocabulary.rows(forms)
        self._recased_shapes = [vocabulary.rows(list(map(case, forms)))[:, _SHAPE] for case in (str.lower, str.upper)]
        self._rarity = 1 / (1 + np.bincount(self._rows.ravel()))

        tags = {tag: number for number, tag in enumerate(spec.tags)}
        edits = {edit: number for number, edit in enumerate(spec.lemmatizer.edits if spec.lemmatizer else [])}
        labels = {label: number for number, label in enumerate(spec.labeller.labels)}
        edit_between = cache(Edit.between)
        targets = []
        self.lifted = self.not_trees = 0
        for sentence in sentences:
            heads = [UNKNOWN if head is None else head for head in sentence.heads]
            is_tree = UNKNOWN not in heads and heads.count(0) == 1
            projective = projectivise(heads) if is_tree else [UNKNOWN] * len(heads)
            self.lifted += is_tree and projective != heads
            self.not_trees += not is_tree
            for word, head, lifted in zip(sentence, heads, projective):
                tag = tags.get((word.upos, word.xpos, word.feats), UNKNOWN)
                edit = UNKNOWN if word.lemma == BLANK else edits.get(edit_between(word.form, word.lemma), UNKNOWN)
                targets.append((tag, edit, labels.get(word.deprel, UNKNOWN) if head > 0 else UNKNOWN, head, lifted))
        self._targets = np.array(targets, np.int32).T

    def epoch(self, random: np.random.Generator) -> Iterator[Example]:
        shuffled = random.permutation(len(self._sentences))
        groups = list(group_by_size(self._lengths[shuffled].tolist(), self.batch_words))
        for group in random.permutation(len(groups)):
            chosen = shuffled[groups[group]]
            batch = Batch([self._sentences[index] for index in chosen])
            words = np.repeat(self._starts[chosen] - 1, batch.lengths) + batch.positions % batch.size
            yield Example(batch, batch.feature_grid(self._noisy_rows(words, batch, random)), *self._targets[:, words])

    def _noisy_rows(self, words: Indices, batch: Batch, random: np.random.Generator) -> Indices:
        rows = self._rows[words]
        draw = np.repeat(random.random(len(batch.lengths)), batch.lengths)
        for shapes, share in zip(self._recased_shapes, (1, 0.5)):
            rows[:, _SHAPE] = np.where(draw < share * self._recipe.recased, shapes[words], rows[:, _SHAPE])
        # One draw a word hides its rarer features together, as a new word lacks them; another hides them all.
        hidden = random.random((len(rows), 1)) < self._rarity[rows]
        hidden |= random.random(rows.shape) < self._recipe.word_dropout
        hidden |= (random.random((len(rows), 1)) < self._recipe.word_dropout / 2) & (np.arange(FEATURE_COUNT) != _SHAPE)
        return np.where(hidden, np.arange(FEATURE_COUNT, dtype=np.int32), rows)
