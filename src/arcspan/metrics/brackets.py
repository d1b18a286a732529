"""Labelled brackets, by EVALB's conventions. Spans count characters, so the two sides' words may differ."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise
from operator import and_, itemgetter, not_

from arcspan.metrics.alignment import Corpus, check_same_text
from arcspan.metrics.dependencies import Counts
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.transforms import TRACE_TAG, UNKNOWN_TAG, category, is_trace
from arcspan.syntax.tree import WRAPPERS, Tree

PUNCTUATION_TAGS = frozenset({",", ":", "``", "''", "."})
SHORT_SENTENCE = 40
SHORT_SUFFIX = f"<={SHORT_SENTENCE}"
_SAME_LABELS = {"PRT": "ADVP"}

Bracket = tuple[int, int, str]

_start = itemgetter(0)


@dataclass(slots=True)
class BracketMatch:
    """A gold sentence's brackets, and the system's that start in it."""

    length: int
    gold: list[Bracket]
    system: list[Bracket]
    wrong: list[Bracket]  # Those of the system that the gold lacks.
    tags: int
    right_tags: int
    has_failed: bool = False
    crossing: int = 0

    @property
    def counts(self) -> Counts:
        return Counts(len(self.system) - len(self.wrong), len(self.gold), len(self.system))


def match_brackets(gold_sentences: Sequence[Sentence], system_sentences: Sequence[Sentence]) -> list[BracketMatch]:
    """One match for each gold sentence that has a tree. Punctuation goes by the gold tags."""
    gold, system = Corpus(gold_sentences, False), Corpus(system_sentences, False)
    if gold.text != system.text or not gold.text:  # Perhaps they split a multiword token into different words.
        by_tokens = Corpus(gold_sentences), Corpus(system_sentences)
        check_same_text(*by_tokens)
        gold, system = by_tokens
    (gold_tags, gold_phrases), (system_tags, system_phrases) = _tags_and_phrases(gold), _tags_and_phrases(system)
    is_kept = [tag not in PUNCTUATION_TAGS for tag in gold_tags]
    places = _places(gold, is_kept)
    gold_brackets, system_brackets = _brackets(gold, gold_phrases, places), _brackets(system, system_phrases, places)
    given = set(zip(system.word_spans, system_tags))
    is_right = list(map(and_, is_kept, map(given.__contains__, zip(gold.word_spans, gold_tags))))
    starts = [places[start] for start, _ in gold.sentence_spans]
    matches = []
    for words, true, found in zip(gold.sentence_words, _cut(gold_brackets, starts), _cut(system_brackets, starts)):
        own = slice(words.start, words.stop)
        tags = is_kept[own].count(True), is_right[own].count(True)
        matches.append(BracketMatch(len(words), true, found, unmatched(found, true), *tags))
    around = _innermost(gold_brackets, {place for match in matches for wrong in match.wrong for place in wrong[:2]})
    for match in matches:
        for start, end, _ in match.wrong:
            match.crossing += (start in around and around[start][1] < end) or (end in around and around[end][0] > start)
    gold_starts = [start for start, _ in gold.sentence_spans]
    for sentence, (start, end) in zip(system.sentences, system.sentence_spans):
        if sentence.tree is None and start < end:
            matches[bisect_right(gold_starts, start) - 1].has_failed = True
    return [match for match, sentence in zip(matches, gold.sentences) if sentence.tree is not None and sentence.forms]


def unmatched(brackets: list[Bracket], others: list[Bracket]) -> list[Bracket]:
    """Those that the others lack. One that comes twice must be matched twice."""
    if brackets == others:
        return []
    if len(set(brackets)) < len(brackets):
        return list((Counter(brackets) - Counter(others)).elements())
    known = set(others)
    return [bracket for bracket in brackets if bracket not in known]


def _tags_and_phrases(corpus: Corpus) -> tuple[list[str], list[Bracket]]:
    """Every word's tag, and the phrases as first word, last word and label, each before those inside it."""
    tags: list[str] = []
    phrases: list[Bracket] = []
    for sentence, words in zip(corpus.sentences, corpus.sentence_words):
        if sentence.tree is None:
            tags += sentence.xpos
        else:
            phrases += _walk(sentence.tree, tags)
        if len(tags) != words.stop:
            raise sentence.error(f"it has {len(words)} words, but its tree has {len(tags) - words.start}")
    return tags, phrases


def _walk(tree: Tree, tags: list[str]) -> list[Bracket]:
    """Add the tags of `cleaned(tree)` and give its phrases, without the cost of the copy."""
    first, closed = len(tags), []
    path: list[tuple[str, int, Iterator[Tree | str]]] = [("", first, iter([tree]))]
    while path:
        label, start, children = path[-1]
        for child in children:
            if isinstance(child, str):
                if not is_trace(label, child):
                    tags.append(UNKNOWN_TAG)
            elif len(below := child.children) != 1 or not isinstance(word := below[0], str):
                path.append((child.label, len(tags), iter(below)))
                break
            elif (tag := child.label) != TRACE_TAG and ("*" not in word or not is_trace(tag, word)):
                tags.append(tag or UNKNOWN_TAG)
        else:
            path.pop()
            if label and start < len(tags) and (label := category(label)):
                closed.append((start, len(tags) - 1, _SAME_LABELS.get(label, label)))
    while closed and closed[-1][2] in WRAPPERS and closed[-1][:2] == (first, len(tags) - 1):
        closed.pop()
    closed.reverse()
    closed.sort(key=_start)
    return closed


def _places(gold: Corpus, is_kept: list[bool]) -> list[int]:
    """Where each character is, once the punctuation is gone."""
    counted = bytearray(b"\1" * len(gold.text))
    for start, end in set(compress(gold.word_spans, map(not_, is_kept))).difference(compress(gold.word_spans, is_kept)):
        counted[start:end] = bytes(end - start)
    return list(accumulate(counted, initial=0))


def _brackets(corpus: Corpus, phrases: list[Bracket], places: list[int]) -> list[Bracket]:
    spans = corpus.word_spans
    return [
        (start, end, label)
        for first, last, label in phrases
        if (start := places[spans[first][0]]) < (end := places[spans[last][1]])
    ]


def _cut(brackets: list[Bracket], starts: list[int]) -> list[list[Bracket]]:
    """The brackets that begin at or after each start and before the next."""
    begins = list(map(_start, brackets))
    return [brackets[a:b] for a, b in pairwise([*(bisect_left(begins, start) for start in starts), len(begins)])]


def _innermost(brackets: list[Bracket], places: set[int]) -> dict[int, Bracket]:
    """The smallest bracket that each place lies strictly inside. A bracket comes before those inside it."""
    begins = list(map(_start, brackets))
    opened: list[Bracket] = []
    found, taken = {}, 0
    for place in sorted(places):
        opened += brackets[taken : (taken := bisect_left(begins, place))]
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
        "CompleteMatch": 100 * sum(not match.wrong and len(match.gold) == len(match.system) for match in parsed) / size,
        "AverageCrossing": sum(match.crossing for match in matches) / size,
        "NoCrossing": 100 * sum(not match.crossing for match in parsed) / size,
        "TagAccuracy": 100 * sum(match.right_tags for match in matches) / (sum(match.tags for match in matches) or 1),
    }
