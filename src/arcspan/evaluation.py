"""`arcspan.evaluate`: the metrics, for files or documents."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

from arcspan.collector import collector_paused
from arcspan.errors import InputError, OptionError
from arcspan.formats import Sentences, sentences_of
from arcspan.metrics.bootstrap import paired_bootstrap
from arcspan.metrics.brackets import bracket_scores, match_brackets
from arcspan.metrics.dependencies import Counts, WordMatches
from arcspan.metrics.details import Row, Tables, bracket_tables, dependency_tables
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.syntax.transforms import words_and_tags

SAMPLES = 1000

_TAG = re.compile(r"[^\s,]+|(?<![^\s,]),(?![^\s,])")  # A comma on its own is a tag.


class Comparison:
    """A system's sentences beside the gold ones, in each kind of tree that both have."""

    def __init__(
        self, gold: Sentences, system: Sentences, no_punct: bool, punct_tags: Collection[str] | None, encoding: str
    ) -> None:
        if punct_tags is None:
            punct_tags = ["PUNCT"] if no_punct else []
        self._ignored = set(_TAG.findall(punct_tags) if isinstance(punct_tags, str) else punct_tags)
        self._gold, self._encoding = list(sentences_of(gold, encoding)), encoding
        given = list(sentences_of(system, encoding))
        has_dependencies, has_brackets = _kinds_to_score(self._gold, given)
        if len(given) == len(self._gold):  # A failed parse has no words, so it takes the gold's.
            given = [
                found if found.forms else Sentence.from_forms(true.forms) for true, found in zip(self._gold, given)
            ]
        has_heads = has_dependencies and any(any(sentence.heads) for sentence in given)
        self.has_gold_heads = has_heads and _is_copied("heads", self._gold, given)
        self.has_gold_trees = has_brackets and _is_copied("tree", self._gold, given)
        if self.has_gold_trees and any(map(_contradicts_its_tree, given)):
            if not has_dependencies:
                cause = "its trees are the gold's own, copied from the input; parse with --to ptb or --constituents"
                raise InputError(cause, given[0].source)
            has_brackets = False
        self._words = WordMatches(self._gold, given, self._ignored) if has_dependencies else None
        self._brackets = match_brackets(self._gold, given) if has_brackets else None

    @cached_property
    def dependency_counts(self) -> dict[str, Counts]:
        return self._words.counts() if self._words else {}

    @cached_property
    def bracket_scores(self) -> dict[str, float]:
        return {} if self._brackets is None else bracket_scores(self._brackets)

    def scores(self) -> dict[str, float]:
        return {name: counts.f1 for name, counts in self.dependency_counts.items()} | self.bracket_scores

    def tables(self, details: bool, against: Sentences | None, samples: int, seed: int) -> Tables:
        tables: Tables = {}
        if details and self._words:
            tables |= dependency_tables(self._words)
        if details and self._brackets:
            tables |= bracket_tables(self._brackets)
        if against is not None:
            tables["paired bootstrap"] = self._bootstrap(against, samples, seed)
        return tables

    def _bootstrap(self, against: Sentences, samples: int, seed: int) -> list[Row]:
        if samples < 1:
            raise OptionError(f"samples must be at least 1, not {samples}")
        ours = self._by_sentence()
        theirs = Comparison(self._gold, against, False, self._ignored, self._encoding)._by_sentence()
        if ours.keys().isdisjoint(theirs):
            raise InputError("one system has only dependencies and the other only brackets, so they cannot be compared")
        return [
            {"metric": name, **paired_bootstrap(ours[name], theirs[name], samples, seed)}
            for name in ours
            if name in theirs
        ]

    def _by_sentence(self) -> dict[str, list[Counts]]:
        counts = self._words.by_sentence() if self._words else {}
        return counts | {"F1": [match.counts for match in self._brackets]} if self._brackets else counts


def _kinds_to_score(gold: list[Sentence], system: list[Sentence]) -> tuple[bool, bool]:
    """Whether to give the CoNLL 2018 scores, and whether to give bracket scores."""
    gold_heads, system_heads = (any(s.has_heads for s in side) for side in (gold, system))
    gold_trees, system_trees = (any(s.tree is not None for s in side) for side in (gold, system))
    if gold_trees and system_trees:
        return gold_heads and system_heads, True
    if gold_trees and not gold_heads and system:
        cause = "the gold has brackets, but this has none; parse with --to ptb or --constituents"
        raise InputError(cause, system[0].source)
    if system_trees and not system_heads and gold_heads:
        cause = "the gold has dependencies, but this has only brackets; `arcspan convert --to conllu` converts them"
        raise InputError(cause, system[0].source)
    return True, False


def _is_copied(name: str, gold: list[Sentence], system: list[Sentence]) -> bool:
    """Whether the system has the gold's `tree` or `heads` throughout, and yet is not simply the gold."""
    pairs = list(zip(gold, system))
    return (
        len(gold) == len(system)
        and all(getattr(true, name) == getattr(found, name) for true, found in pairs)
        and any((true.xpos, true.upos) != (found.xpos, found.upos) for true, found in pairs)
    )


def _contradicts_its_tree(sentence: Sentence) -> bool:
    """A predicted tree has its sentence's XPOS tags, unless some are blank."""
    if sentence.tree is None or BLANK in sentence.xpos:
        return False
    return words_and_tags(sentence.tree)[1] != sentence.xpos


@collector_paused()
def evaluate(
    gold: Sentences,
    system: Sentences,
    *,
    no_punct: bool = False,
    punct_tags: Collection[str] | None = None,
    encoding: str = "utf-8",
    details: bool = False,
    against: Sentences | None = None,
    samples: int = SAMPLES,
    seed: int = 0,
) -> dict[str, Any]:
    """Percentages by name: the CoNLL 2018 F1 scores, Root and CM for dependencies, and EVALB's for brackets.

    The two sides may be tokenized differently. `no_punct` leaves gold PUNCT out of UAS, LAS and CM; `punct_tags`
    names other UPOS or XPOS tags to leave out. `details` adds tables, each a list of rows, and `against` adds the
    table "paired bootstrap", which compares the system with another.
    """
    comparison = Comparison(gold, system, no_punct, punct_tags, encoding)
    return {**comparison.scores(), **comparison.tables(details, against, samples, seed)}
