"""Annotated sentences as arrays: what a treebank or a teacher says of each word and span."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Indices
from arcspan.neural.graph import Array
from arcspan.stages.annotator import AnnotatorSpec
from arcspan.stages.lemmatizer import Edit
from arcspan.syntax.heads import crossing_words
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.syntax.spans import spans_of
from arcspan.training.inventory import Tag, agrees

UNKNOWN = -1
TAG, HEAD, LABEL = QUESTIONS = range(3)
CHOICES = 3  # A word's answer to a question, and a teacher's two next best.
STEPS = 8  # Scores are kept as whole numbers of this part of a nat.
SURE = 255  # The gap to a choice that has no chance, and the log odds of a phrase in a treebank.
FIRST, LAST, CHAIN, ODDS = range(4)  # The columns of `Corpus.spans`.


class Corpus(NamedTuple):
    forms: list[str]
    words: Indices  # [word]: its place in `forms`
    lengths: Indices  # [sentence]
    choices: Indices  # [word, question, choice]
    gaps: Array  # [word, question, choice]: how far each choice's score is below the best
    edits: Indices  # [word]
    projective_heads: Indices  # [word]; unknown for all of a sentence unless it is one whole, projective tree
    span_counts: Indices  # [sentence]; unknown for one without a tree
    spans: Indices  # [span, 4]; words count from 1, and a span that is not listed is no phrase


def joined(corpora: Sequence[Corpus]) -> Corpus:
    numbers: dict[str, int] = {}
    words = [_numbered(corpus.forms, numbers)[corpus.words] for corpus in corpora]
    arrays = [np.concatenate(column) for column in zip(*(corpus[2:] for corpus in corpora))]
    return Corpus(list(numbers), np.concatenate(words), *arrays)


def _numbered(forms: Iterable[str], numbers: dict[str, int]) -> Indices:
    return np.array([numbers.setdefault(form, len(numbers)) for form in forms], np.int32)


class Numbering:
    """Turns sentences into a model's numbers. A tag that is partly known gets one after those of the model's."""

    def __init__(self, spec: AnnotatorSpec) -> None:
        self._whole_tags = spec.tags
        self._tags = {tag: number for number, tag in enumerate(spec.tags)}
        self.agreeing: list[list[bool]] = []  # For each partly known tag, the tags that it may be.
        edits = {edit: number for number, edit in enumerate(spec.lemmatizer.edits if spec.lemmatizer else [])}
        self._edit = cache(lambda form, lemma: UNKNOWN if lemma == BLANK else edits.get(Edit.between(form, lemma), -1))
        self._labels = {label: number for number, label in enumerate(spec.labeller.labels if spec.labeller else [])}
        self._chains = {one: number for number, one in enumerate(spec.constituents.labels if spec.constituents else [])}

    def _tag(self, tag: Tag) -> int:
        if tag not in self._tags:
            agreeing = [agrees(tag, whole) for whole in self._whole_tags]
            is_useful = any(agreeing) and not all(agreeing)
            self._tags[tag] = len(self._whole_tags) + len(self.agreeing) if is_useful else UNKNOWN
            self.agreeing += [agreeing] * is_useful
        return self._tags[tag]

    def __call__(self, sentences: Sequence[Sentence]) -> Corpus:
        tags, heads, labels, edits, projective, span_counts = (list[int]() for _ in range(6))
        spans: list[tuple[int, int, int, int]] = []
        for sentence in sentences:
            own = [UNKNOWN if head is None else head for head in sentence.heads]
            heads += own
            is_projective = UNKNOWN not in own and own.count(0) == 1 and not crossing_words(own)
            projective += own if is_projective else [UNKNOWN] * len(own)
            tags += map(self._tag, zip(sentence.upos, sentence.xpos, sentence.feats))
            labels += [self._labels.get(name, -1) if head > 0 else -1 for head, name in zip(own, sentence.deprels)]
            edits += map(self._edit, sentence.forms, sentence.lemmas)
            phrases = spans_of(sentence.tree) if sentence.tree else []
            spans += [(start + 1, end, self._chains.get(names, UNKNOWN), SURE) for start, end, names in phrases]
            span_counts.append(len(phrases) if sentence.tree else UNKNOWN)
        choices = np.full((len(heads), len(QUESTIONS), CHOICES), UNKNOWN, np.int32)
        choices[:, :, 0] = np.array([tags, heads, labels]).T
        numbers: dict[str, int] = {}
        words = _numbered(chain.from_iterable(sentence.forms for sentence in sentences), numbers)
        return Corpus(
            list(numbers),
            words,
            np.array(list(map(len, sentences)), np.int32),
            choices,
            np.where(choices == UNKNOWN, SURE, 0).astype(np.uint8),
            np.array(edits, np.int32),
            np.array(projective, np.int32),
            np.array(span_counts, np.int32),
            np.array(spans, np.int32).reshape(-1, 4),
        )
