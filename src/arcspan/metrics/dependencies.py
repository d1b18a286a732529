"""The CoNLL 2018 metrics, and the share of right roots and of completely right trees."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from itertools import compress
from typing import NamedTuple

from arcspan.metrics.alignment import NO_HEAD, ROOT, Corpus, Span, align
from arcspan.syntax.sentence import BLANK, Sentence

# These three lists are the shared task's.
_FUNCTION_LABELS = frozenset({"aux", "case", "cc", "clf", "cop", "det", "mark"})
_CONTENT_LABELS = frozenset(
    """acl advcl advmod amod appos ccomp compound conj csubj dep discourse dislocated expl fixed flat goeswith iobj
    list nmod nsubj nummod obj obl orphan parataxis reparandum root vocative xcomp""".split()  # noqa: SIM905
)
_UNIVERSAL_FEATURES = frozenset(
    """Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood NumType Number Person Polarity Polite
    Poss PronType Reflex Tense VerbForm Voice""".split()  # noqa: SIM905
)
_UNALIGNED = -3


class Counts(NamedTuple):
    """Its ratios are percentages."""

    correct: int
    gold: int
    system: int

    @classmethod
    def pooled(cls, parts: "Iterable[Counts]") -> "Counts":
        return cls(*map(sum, zip((0, 0, 0), *parts)))

    @property
    def precision(self) -> float:
        return 100 * (self.correct / (self.system or 1))

    @property
    def recall(self) -> float:
        return 100 * (self.correct / (self.gold or 1))

    @property
    def f1(self) -> float:
        return 100 * (2 * self.correct / (self.gold + self.system or 1))


class _Columns:
    """A corpus's values as the metrics compare them, with heads and children named by their gold words."""

    def __init__(self, corpus: Corpus, as_gold: dict[int, int], ignored_tags: Collection[str]) -> None:
        self.upos, self.xpos, self.lemmas = (corpus.column("upos"), corpus.column("xpos"), corpus.column("lemmas"))
        self.feats = list(map(cache(_universal_features), corpus.column("feats")))
        self.labels = list(map(cache(_universal_label), corpus.column("deprels")))
        self.heads = [head if head < 0 else as_gold.get(head, _UNALIGNED) for head in corpus.heads]
        self.is_content = [label in _CONTENT_LABELS for label in self.labels]
        self.is_scored = [
            upos not in ignored_tags and xpos not in ignored_tags for upos, xpos in zip(self.upos, self.xpos)
        ]
        self.function_words: dict[int, list[tuple[int, str, str, str]]] = {}
        for word, (head, label) in enumerate(zip(corpus.heads, self.labels)):
            if label in _FUNCTION_LABELS:
                child = (as_gold.get(word, _UNALIGNED), label, self.upos[word], self.feats[word])
                self.function_words.setdefault(head, []).append(child)


def _universal_label(label: str) -> str:
    return label.partition(":")[0]


def _universal_features(feats: str) -> str:
    return "|".join(sorted(pair for pair in feats.split("|") if pair.partition("=")[0] in _UNIVERSAL_FEATURES))


def _span_counts(gold: list[Span], system: list[Span]) -> Counts:
    return Counts(len(set(gold).intersection(system)), len(gold), len(system))


class WordMatches:
    """Words whose gold UPOS or XPOS is in `ignored_tags`, or whose gold head is unknown, leave UAS, LAS and CM."""

    def __init__(
        self, gold_sentences: Iterable[Sentence], system_sentences: Iterable[Sentence], ignored_tags: Collection[str]
    ) -> None:
        self.gold_corpus, self.system_corpus = Corpus(gold_sentences), Corpus(system_sentences)
        self.pairs = align(self.gold_corpus, self.system_corpus)
        same = {word: word for word in range(len(self.gold_corpus.heads))}
        self.gold = gold = _Columns(self.gold_corpus, same, ignored_tags)
        self.system = _Columns(self.system_corpus, {s: g for g, s in self.pairs}, ignored_tags)
        gold.is_scored = [is_scored and head != NO_HEAD for is_scored, head in zip(gold.is_scored, gold.heads)]
        for g, s in self.pairs:
            self.system.is_scored[s] = gold.is_scored[g]
        self.right_heads = self._agreeing("heads")  # These hold gold words.
        self.right_arcs = self.right_heads & self._agreeing("labels")

    def _agreeing(self, name: str) -> set[int]:
        ours, theirs = getattr(self.gold, name), getattr(self.system, name)
        return {g for g, s in self.pairs if ours[g] == theirs[s]}

    def by_sentence(self) -> dict[str, list[Counts]]:
        """UAS and LAS for each gold sentence, with the system's words that start in it."""
        starts = [start for start, _ in self.gold_corpus.sentence_spans]
        spans = compress(self.system_corpus.word_spans, self.system.is_scored)
        given = Counter(bisect_right(starts, start) - 1 for start, _ in spans)
        scored = [[word for word in tree if self.gold.is_scored[word]] for tree in self.gold_corpus.sentence_words]
        return {
            name: [Counts(len(right.intersection(words)), len(words), given[n]) for n, words in enumerate(scored)]
            for name, right in (("UAS", self.right_heads), ("LAS", self.right_arcs))
        }

    def counts(self) -> dict[str, Counts]:
        gold, system, pairs, heads, arcs = self.gold, self.system, self.pairs, self.right_heads, self.right_arcs
        upos, xpos, feats = map(self._agreeing, ("upos", "xpos", "feats"))
        lemmas = {g for g, s in pairs if gold.lemmas[g] in (BLANK, system.lemmas[s])}
        content = {g for g in arcs if gold.is_content[g]}
        function_words = {g for g, s in pairs if gold.function_words.get(g) == system.function_words.get(s)}
        scored = {g for g, is_scored in enumerate(gold.is_scored) if is_scored}

        words = len(gold.heads), len(system.heads)
        attached = len(scored), sum(system.is_scored)
        content_words = sum(gold.is_content), sum(system.is_content)
        trees = self.gold_corpus.sentence_words
        wrong = scored - heads
        roots = {g for g, head in enumerate(gold.heads) if head == ROOT}
        return {
            "Tokens": _span_counts(self.gold_corpus.token_spans, self.system_corpus.token_spans),
            "Sentences": _span_counts(self.gold_corpus.sentence_spans, self.system_corpus.sentence_spans),
            "Words": Counts(len(pairs), *words),
            "UPOS": Counts(len(upos), *words),
            "XPOS": Counts(len(xpos), *words),
            "UFeats": Counts(len(feats), *words),
            "AllTags": Counts(len(upos & xpos & feats), *words),
            "Lemmas": Counts(len(lemmas), *words),
            "UAS": Counts(len(heads & scored), *attached),
            "LAS": Counts(len(arcs & scored), *attached),
            "CLAS": Counts(len(content), *content_words),
            "MLAS": Counts(len(content & upos & feats & function_words), *content_words),
            "BLEX": Counts(len(content & lemmas), *content_words),
            "Root": Counts(len(roots & heads), len(roots), len(roots)),
            "CM": Counts(sum(map(wrong.isdisjoint, trees)), len(trees), len(trees)),
        }
