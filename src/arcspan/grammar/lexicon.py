"""The probability of any word under each tag: its own counts, smoothed by those of rare words that look like it."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices, Scores
from arcspan.chart.markov_cyk import Leaves
from arcspan.grammar.counts import Symbols

Integers = NDArray[np.int64]

_RARE = 10  # Words seen at most this often stand in for unknown ones.
_LONGEST_SUFFIX = 4
_CLASS_WEIGHT = 2.0  # How many words a class's broader class counts as.
_WORD_WEIGHT = 0.5  # How many tokens a word's class counts as.
_PARENT_WEIGHT = 2.0  # For each word of a tag under one parent, how many tokens the bare tag counts as.
_GRANDPARENT_WEIGHT = 10.0  # Likewise one level up.
_LEAST_TAG_SHARE = 1e-4  # Of the word's likeliest tag.
_REPEATS = re.compile(r"(.)\1+")


def word_classes(word: str) -> list[str]:
    """Ever narrower: any word, its shape, and that with longer suffixes. `Xx:ng` is a class of `Being`."""
    ends = word if len(word) <= 24 else word[:12] + word[-12:]
    kinds = "".join("X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in ends)
    shape, lowered = _REPEATS.sub(r"\1", kinds)[:4], ends.lower()
    suffixes = [f"{shape}:{lowered[-size:]}" for size in range(1, min(len(ends), _LONGEST_SUFFIX + 1))]
    return ["", "".join(sorted(set(kinds) & set("Xx9"))) + "?", shape + ":", *suffixes]


class _Narrowing:
    """Counts of words in contexts that narrow broader ones, for Witten-Bell interpolation."""

    def __init__(
        self, words: Integers, contexts: Integers, counts: Integers, shape: tuple[int, int], weight: float
    ) -> None:
        word_count, context_count = shape
        pairs, rows = np.unique(words * context_count + contexts, return_inverse=True)
        self._starts: list[int] = np.searchsorted(pairs // context_count, np.arange(word_count + 1)).tolist()
        self._contexts = pairs % context_count
        borrowed = weight * np.maximum(np.bincount(self._contexts, minlength=context_count), 1)
        self.totals = np.bincount(contexts, counts, context_count) + borrowed
        self._shares = np.bincount(rows, counts) / self.totals[self._contexts]
        self.of_broader = borrowed / self.totals

    def own(self, word: int | None) -> tuple[Integers, Scores]:
        """The contexts that have the word, and what its count adds to its probability in each."""
        rows = slice(0) if word is None else slice(self._starts[word], self._starts[word + 1])
        return self._contexts[rows], self._shares[rows]


class Lexicon:
    def __init__(self, leaves: Indices, symbols: Symbols, categories: Indices, by_parent: bool) -> None:
        """`categories` are those of `Automata`. With `by_parent` a word depends on the two labels above its tag."""
        self._symbols = symbols
        label_count, self._tag_count, word_count = len(symbols.labels), len(symbols.tags), len(symbols.words)
        words, tags, parents, grandparents, counts = leaves.T.astype(np.int64)
        keys = categories[:, 0].astype(np.int64) * label_count + categories[:, 1]
        first_leaf = int(np.searchsorted(keys, label_count * label_count))
        below = np.searchsorted(keys, tags * label_count + parents) - first_leaf
        above = np.searchsorted(keys, parents * label_count + grandparents).clip(max=first_leaf - 1)
        _, firsts, places = np.unique(below * first_leaf + above, return_index=True, return_inverse=True)
        self._places = np.zeros((len(symbols.names), first_leaf), np.int32)
        self._places[tags, above] = (places + 1) * by_parent
        self._place_categories, self._category_tags = (
            np.append(0, below[firsts]),
            categories[first_leaf:, 0] - label_count,
        )

        tags, counted = tags - label_count, counts * by_parent
        self._by_tag = _Narrowing(words, tags, counts, (word_count, self._tag_count), 1e-9)
        self._by_category = _Narrowing(words, below, counted, (word_count, len(self._category_tags)), _PARENT_WEIGHT)
        self._by_place = _Narrowing(words, places + 1, counted, (word_count, len(firsts) + 1), _GRANDPARENT_WEIGHT)
        self._unseen_in_place = np.log(self._by_place.of_broader).astype(np.float32)

        word_totals = np.bincount(words, counts)[words]
        rare = word_totals <= max(_RARE, word_totals.min())
        self._classes: dict[str, dict[int, float]] = {}
        classes_of = lru_cache(1)(word_classes)
        for word, tag, share in zip(words[rare].tolist(), tags[rare].tolist(), (counts / word_totals)[rare].tolist()):
            for name in classes_of(symbols.words[word]):
                shares = self._classes.setdefault(name, {})
                shares[tag] = shares.get(tag, 0.0) + share
        self._cached_class = lru_cache(1 << 13)(self._tags_of_class)
        self._cached_word = lru_cache((1 << 23) // (self._tag_count + len(categories)))(self._word)

    def __call__(self, words: Sequence[str], tags: Sequence[str]) -> tuple[Scores, Leaves]:
        """P(word | tag) as [word, tag], and its narrower forms. A tag that the grammar knows binds."""
        found = [self._cached_word(word, self._symbols.tag_ids.get(tag)) for word, tag in zip(words, tags)]
        by_place = np.tile(self._unseen_in_place, (len(words), 1))
        for row, (_, _, places, log_factors) in zip(by_place, found):
            row[places] = log_factors
        by_tag, by_category = np.array([word[0] for word in found]), np.array([word[1] for word in found])
        return by_tag, Leaves(by_category, self._places, by_place)

    def likeliest_tag(self, word: str) -> str:
        return self._symbols.tags[int((self._cached_word(word, None)[0] * self._by_tag.totals).argmax())]

    def _word(self, word: str, given: int | None) -> tuple[Scores, Scores, Integers, NDArray[np.float32]]:
        expected = self._cached_class(*word_classes(word))
        if (other_case := word.lower()) != word:
            counts = self._tag_counts(other_case)
            weight = min(counts.sum(), 2.0)
            expected = (expected + weight * counts / max(counts.sum(), 1)) / (1 + weight)
        counts = self._tag_counts(word)
        total = counts.sum()
        shares = (counts + _WORD_WEIGHT * expected) / (total + _WORD_WEIGHT)
        if given is None:
            allowed = shares >= shares.max() * _LEAST_TAG_SHARE
        else:
            allowed = np.arange(len(shares)) == given - len(self._symbols.labels)
        by_tag = np.minimum(shares * max(total, _WORD_WEIGHT) / self._by_tag.totals, 1.0)  # Bayes's rule.

        number = self._symbols.word_ids.get(word)
        by_category = by_tag[self._category_tags] * self._by_category.of_broader
        categories, own = self._by_category.own(number)
        by_category[categories] += own
        places, own = self._by_place.own(number)
        factors = self._by_place.of_broader[places] + own / by_category[self._place_categories[places]]
        return by_tag * allowed, by_category * allowed[self._category_tags], places, np.log(factors, dtype=np.float32)

    def _tag_counts(self, word: str) -> Scores:
        counts, (tags, shares) = np.zeros(self._tag_count), self._by_tag.own(self._symbols.word_ids.get(word))
        counts[tags] = shares * self._by_tag.totals[tags]
        return counts

    def _tags_of_class(self, *names: str) -> Scores:
        if not names:
            return np.full(self._tag_count, 1 / self._tag_count)
        shares = self._cached_class(*names[:-1]) * _CLASS_WEIGHT
        for tag, share in self._classes.get(names[-1], {}).items():
            shares[tag] += share
        shares /= shares.sum()
        return shares
