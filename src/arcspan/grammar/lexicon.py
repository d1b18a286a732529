"""The probability of any word under each tag: its own counts, smoothed by those of rare words that look like it."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from arcspan.chart.forest import Indices, Scores
from arcspan.grammar.counts import Symbols

_RARE = 10  # Words seen at most this often stand in for unknown ones.
_LONGEST_SUFFIX = 4
_CLASS_WEIGHT = 4.0  # How many words a class's broader class counts as.
_WORD_WEIGHT = 0.5  # How many tokens a word's class counts as.
_PARENT_WEIGHT = 2.0  # For each word of a tag under one parent, how many tokens the bare tag counts as.
_LEAST_TAG_SHARE = 1e-4  # Of the word's likeliest tag.
_REPEATS = re.compile(r"(.)\1+")


def word_classes(word: str) -> list[str]:
    """Ever narrower: any word, its shape, and that with longer suffixes. `Xx:ng` is a class of `Being`."""
    ends = word if len(word) <= 24 else word[:12] + word[-12:]
    kinds = "".join("X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in ends)
    shape, lowered = _REPEATS.sub(r"\1", kinds)[:4], ends.lower()
    suffixes = [f"{shape}:{lowered[-size:]}" for size in range(1, min(len(ends), _LONGEST_SUFFIX + 1))]
    return ["", "".join(sorted(set(kinds) & set("Xx9"))) + "?", shape + ":", *suffixes]


class Lexicon:
    def __init__(self, leaves: Indices, symbols: Symbols, categories: Indices, by_parent: bool) -> None:
        """`categories` are the sorted `(symbol, parent)` of tags. `by_parent` lets a word depend on that parent."""
        self._symbols = symbols
        label_count, tag_count = len(symbols.labels), len(symbols.tags)
        words, tags, parents, counts = leaves[np.argsort(leaves[:, 0], kind="stable")].T.astype(np.int64)
        keys = categories[:, 0].astype(np.int64) * label_count + categories[:, 1]
        self._categories = np.searchsorted(keys, tags * label_count + parents)
        self._tags, self._counts = tags - label_count, counts.astype(np.float64)
        self._starts: list[int] = np.searchsorted(words, np.arange(len(symbols.words) + 1)).tolist()
        self._tag_totals = np.maximum(np.bincount(self._tags, counts, tag_count), 1)
        self.category_tags = categories[:, 0] - label_count

        totals = np.bincount(self._categories, counts, len(categories))
        borrowed = _PARENT_WEIGHT * np.bincount(self._categories, minlength=len(categories))
        self._from_tag = borrowed / (totals + borrowed) if by_parent else np.ones(len(categories))
        self._own = counts / (totals + borrowed)[self._categories] * by_parent

        word_totals = np.bincount(words, counts)[words]
        rare = word_totals <= max(_RARE, word_totals.min())
        self._classes: dict[str, dict[int, float]] = {}
        classes_of = lru_cache(1)(word_classes)
        for word, tag, share in zip(
            words[rare].tolist(), self._tags[rare].tolist(), (counts / word_totals)[rare].tolist()
        ):
            for name in classes_of(symbols.words[word]):
                shares = self._classes.setdefault(name, {})
                shares[tag] = shares.get(tag, 0.0) + share
        self._cached_class = lru_cache(1 << 13)(self._tags_of_class)
        self._cached_word = lru_cache((1 << 23) // (tag_count + len(categories)))(self._word)

    def __call__(self, words: Sequence[str], tags: Sequence[str]) -> tuple[Scores, Scores]:
        """P(word | tag) as [word, tag], and the same as [word, category]. A tag that the grammar knows binds."""
        rows = np.array([self._cached_word(word, self._symbols.tag_ids.get(tag)) for word, tag in zip(words, tags)])
        tag_count = len(self._tag_totals)
        return rows[:, :tag_count].copy(), rows[:, tag_count:].copy()

    def likeliest_tag(self, word: str) -> str:
        return self._symbols.tags[int((self([word], [""])[0][0] * self._tag_totals).argmax())]

    def _word(self, word: str, given: int | None) -> Scores:
        expected = self._cached_class(*word_classes(word))
        if (other_case := word.lower()) != word:
            counts = self._tag_counts(self._rows(other_case))
            weight = min(counts.sum(), 2.0)
            expected = (expected + weight * counts / max(counts.sum(), 1)) / (1 + weight)
        rows = self._rows(word)
        counts = self._tag_counts(rows)
        total = counts.sum()
        shares = (counts + _WORD_WEIGHT * expected) / (total + _WORD_WEIGHT)
        if given is None:
            allowed = shares >= shares.max() * _LEAST_TAG_SHARE
        else:
            allowed = np.arange(len(shares)) == given - len(self._symbols.labels)
        by_tag = np.minimum(shares * max(total, _WORD_WEIGHT) / self._tag_totals, 1.0)
        by_category = by_tag[self.category_tags] * self._from_tag
        by_category[self._categories[rows]] += self._own[rows]
        return np.concatenate([by_tag * allowed, by_category * allowed[self.category_tags]])

    def _rows(self, word: str) -> slice:
        number = self._symbols.word_ids.get(word)
        return slice(0) if number is None else slice(self._starts[number], self._starts[number + 1])

    def _tag_counts(self, rows: slice) -> Scores:
        return np.asarray(np.bincount(self._tags[rows], self._counts[rows], len(self._tag_totals)), np.float64)

    def _tags_of_class(self, *names: str) -> Scores:
        if not names:
            return np.full(len(self._tag_totals), 1 / len(self._tag_totals))
        shares = self._cached_class(*names[:-1]) * _CLASS_WEIGHT
        for tag, share in self._classes.get(names[-1], {}).items():
            shares[tag] += share
        shares /= shares.sum()
        return shares
