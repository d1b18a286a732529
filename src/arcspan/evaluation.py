"""`arcspan.evaluate`: the metrics, for files or documents."""

import re
from collections.abc import Collection

from arcspan.errors import InputError
from arcspan.formats import Sentences, sentences_of
from arcspan.metrics import count_matches
from arcspan.metrics.brackets import bracket_scores, match_brackets
from arcspan.syntax.sentence import Sentence

_TAG = re.compile(r"[^\s,]+|(?<![^\s,]),(?![^\s,])")  # A comma on its own is a tag.


class Comparison:
    """A system's sentences beside the gold ones, in each kind of tree that both have."""

    def __init__(
        self, gold: Sentences, system: Sentences, no_punct: bool, punct_tags: Collection[str] | None, encoding: str
    ) -> None:
        if punct_tags is None:
            punct_tags = ["PUNCT"] if no_punct else []
        ignored = set(_TAG.findall(punct_tags) if isinstance(punct_tags, str) else punct_tags)
        ours, theirs = list(sentences_of(gold, encoding)), list(sentences_of(system, encoding))
        has_dependencies, has_brackets = _kinds_to_score(ours, theirs)
        if len(ours) == len(theirs):  # A failed parse has no words, so it takes the gold's.
            theirs = [found if found.forms else Sentence.from_forms(true.forms) for true, found in zip(ours, theirs)]
        self.counts = count_matches(ours, theirs, ignored) if has_dependencies else {}
        self.brackets = match_brackets(ours, theirs) if has_brackets else []

    def scores(self) -> dict[str, float]:
        scores = {name: counts.f1 for name, counts in self.counts.items()}
        return scores | bracket_scores(self.brackets) if self.brackets else scores


def _kinds_to_score(gold: list[Sentence], system: list[Sentence]) -> tuple[bool, bool]:
    """Whether to give the CoNLL 2018 scores, and whether to give bracket scores."""
    gold_heads, system_heads = (any(set(s.heads) - {None} for s in side) for side in (gold, system))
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


def evaluate(
    gold: Sentences,
    system: Sentences,
    *,
    no_punct: bool = False,
    punct_tags: Collection[str] | None = None,
    encoding: str = "utf-8",
) -> dict[str, float]:
    """Percentages by name: the CoNLL 2018 F1 scores, Root and CM. The two may be tokenized differently.

    `no_punct` leaves gold PUNCT out of UAS, LAS and CM; `punct_tags` names other UPOS or XPOS tags to leave out.
    """
    return Comparison(gold, system, no_punct, punct_tags, encoding).scores()
