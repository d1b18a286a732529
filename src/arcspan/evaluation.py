"""`arcspan.evaluate`: the metrics, for files or documents."""

from collections.abc import Collection

from arcspan.formats import Sentences, sentences_of
from arcspan.metrics import Counts, count_matches


def evaluation_counts(
    gold: Sentences, system: Sentences, no_punct: bool, punct_tags: Collection[str], encoding: str
) -> dict[str, Counts]:
    ignored = set(punct_tags.split() if isinstance(punct_tags, str) else punct_tags) if no_punct else ()
    return count_matches(sentences_of(gold, encoding), sentences_of(system, encoding), ignored)


def evaluate(
    gold: Sentences,
    system: Sentences,
    *,
    no_punct: bool = False,
    punct_tags: Collection[str] = ("PUNCT",),
    encoding: str = "utf-8",
) -> dict[str, float]:
    """Percentages by name: the CoNLL 2018 F1 scores, Root and CM. The two may be tokenized differently.

    `no_punct` leaves out of UAS, LAS and CM the words whose gold UPOS or XPOS is in `punct_tags`.
    """
    return {name: counts.f1 for name, counts in evaluation_counts(gold, system, no_punct, punct_tags, encoding).items()}
