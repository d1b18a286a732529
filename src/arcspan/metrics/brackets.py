"""Labelled brackets, by EVALB's conventions. Spans count characters, so the two sides' words may differ."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from arcspan.metrics.alignment import Corpus, Span, check_same_text
from arcspan.metrics.dependencies import Counts
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.transforms import cleaned, is_preterminal, words_and_tags
from arcspan.syntax.tree import Tree

PUNCTUATION_TAGS = frozenset({",", ":", "``", "''", "."})
SHORT_SENTENCE = 40
SHORT_SUFFIX = f"<={SHORT_SENTENCE}"
_SAME_LABELS = {"PRT": "ADVP"}

Bracket = tuple[int, int, str]


@dataclass(slots=True)
class BracketMatch:
    """A gold sentence's brackets, and the system's that start in it."""

    length: int
    gold: Counter[Bracket] = field(default_factory=Counter)
    system: Counter[Bracket] = field(default_factory=Counter)
    has_failed: bool = False
    crossing: int = 0
    tags: int = 0
    right_tags: int = 0

    @property
    def counts(self) -> Counts:
        return Counts((self.gold & self.system).total(), self.gold.total(), self.system.total())


def match_brackets(gold_sentences: Sequence[Sentence], system_sentences: Sequence[Sentence]) -> list[BracketMatch]:
    """One match for each gold sentence that has a tree. Punctuation goes by the gold tags."""
    gold, system = Corpus(gold_sentences, False), Corpus(system_sentences, False)
    if gold.text != system.text or not gold.text:  # Perhaps they split a multiword token into different words.
        by_tokens = Corpus(gold_sentences), Corpus(system_sentences)
        check_same_text(*by_tokens)
        gold, system = by_tokens
    gold_tags, system_tags = _tags(gold), _tags(system)
    is_kept = bytearray(len(gold.text))
    for (start, end), tag in zip(gold.word_spans, gold_tags):
        if tag not in PUNCTUATION_TAGS:
            is_kept[start:end] = b"\1" * (end - start)
    places = list(accumulate(is_kept, initial=0))  # Of each character, once the punctuation is gone.
    starts = [places[start] for start, _ in gold.sentence_spans]
    matches = [BracketMatch(len(sentence)) for sentence in gold.sentences]

    def match_at(place: int) -> BracketMatch:
        return matches[bisect_right(starts, place) - 1]

    gold_brackets, system_brackets = list(_brackets(gold, places)), list(_brackets(system, places))
    for bracket in gold_brackets:
        match_at(bracket[0]).gold[bracket] += 1
    around = _innermost(gold_brackets, {place for bracket in system_brackets for place in bracket[:2]})
    for bracket in system_brackets:
        start, end, _ = bracket
        match = match_at(start)
        match.system[bracket] += 1
        match.crossing += (start in around and around[start][1] < end) or (end in around and around[end][0] > start)
    given = set(zip(system.word_spans, system_tags))
    for word in zip(gold.word_spans, gold_tags):
        if word[1] not in PUNCTUATION_TAGS:
            match = match_at(places[word[0][0]])
            match.tags += 1
            match.right_tags += word in given
    gold_starts = [start for start, _ in gold.sentence_spans]
    for sentence, (start, end) in zip(system.sentences, system.sentence_spans):
        if sentence.tree is None and start < end:
            matches[bisect_right(gold_starts, start) - 1].has_failed = True
    return [match for match, sentence in zip(matches, gold.sentences) if sentence.tree is not None and sentence.forms]


def _tags(corpus: Corpus) -> list[str]:
    tags = []
    for sentence in corpus.sentences:
        found = sentence.xpos if sentence.tree is None else words_and_tags(sentence.tree)[1]
        if len(found) != len(sentence):
            raise sentence.error(f"it has {len(sentence)} words, but its tree has {len(found)}")
        tags += found
    return tags


def _brackets(corpus: Corpus, places: list[int]) -> Iterator[Bracket]:
    spans, word = corpus.word_spans, 0
    for sentence in corpus.sentences:
        if sentence.tree is None:
            word += len(sentence)
            continue
        pending: list[Tree | str | tuple[int, str]] = [*reversed(cleaned(sentence.tree).children)]
        while pending:
            node = pending.pop()
            if isinstance(node, tuple):
                start, end = places[spans[node[0]][0]], places[spans[word - 1][1]]
                if start < end:
                    yield start, end, node[1]
            elif isinstance(node, str) or is_preterminal(node):
                word += 1
            else:
                pending.append((word, _SAME_LABELS.get(node.label, node.label)))
                pending += reversed(node.children)


def _innermost(brackets: list[Bracket], places: set[int]) -> dict[int, Span]:
    """The smallest of some nested brackets that each place lies strictly inside."""
    waiting = sorted({(start, end) for start, end, _ in brackets}, key=lambda span: (-span[0], span[1]))
    opened: list[Span] = []
    found = {}
    for place in sorted(places):
        while waiting and waiting[-1][0] < place:
            opened.append(waiting.pop())
        while opened and opened[-1][1] <= place:
            opened.pop()
        if opened:
            found[place] = opened[-1]
    return found


def bracket_scores(matches: Sequence[BracketMatch]) -> dict[str, float]:
    """Percentages, but for AverageCrossing: for all sentences, and then for the short ones."""
    short = _summary([match for match in matches if match.length <= SHORT_SENTENCE])
    return _summary(matches) | {name + SHORT_SUFFIX: score for name, score in short.items()}


def _summary(matches: Sequence[BracketMatch]) -> dict[str, float]:
    total, size = Counts.pooled(match.counts for match in matches), len(matches) or 1
    parsed = [match for match in matches if not match.has_failed]
    return {
        "Precision": total.precision,
        "Recall": total.recall,
        "F1": total.f1,
        "CompleteMatch": 100 * sum(match.gold == match.system for match in parsed) / size,
        "AverageCrossing": sum(match.crossing for match in matches) / size,
        "NoCrossing": 100 * sum(not match.crossing for match in parsed) / size,
        "TagAccuracy": 100 * sum(match.right_tags for match in matches) / (sum(match.tags for match in matches) or 1),
    }
