"""`arcspan.evaluate`: the metrics, for files or documents."""

import re
from collections.abc import Collection

from arcspan.formats import Sentences, sentences_of
from arcspan.metrics import Counts, count_matches

_TAG = re.compile(r"[^\s,]+|(?<![^\s,]),(?![^\s,])")  # A comma on its own is a tag.


def evaluation_counts(
    gold: Sentences, system: Sentences, no_punct: bool, punct_tags: Collection[str] | None, encoding: str
) -> dict[str, Counts]:
    if punct_tags is None:
        punct_tags = ["PUNCT"] if no_punct else []
    ignored = set(_TAG.findall(punct_tags) if isinstance(punct_tags, str) else punct_tags)
    return count_matches(sentences_of(gold, encoding), sentences_of(system, encoding), ignored)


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
    return {name: counts.f1 for name, counts in evaluation_counts(gold, system, no_punct, punct_tags, encoding).items()}
