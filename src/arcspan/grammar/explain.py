"""Why a sentence has no parse."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from arcspan.grammar.rules import Rule, Terminal
from arcspan.grammar.text import spell

_MOST_WORDS = 5
_MOST_FRAGMENTS = 8
_MOST_LABELS = 3


class Vocabulary:
    """A grammar's words, and the near misses that deserve a hint."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._words = {s.word: None for rule in rules for s in rule.rhs if isinstance(s, Terminal)}
        used = {name: None for rule in rules for name in rule.categories}
        heads = {rule.lhs for rule in rules}
        self._categories = heads.union(used)
        undefined = [name for name in used if name not in heads]
        listing = ", ".join(undefined[:_MOST_LABELS]) + ", …" * (len(undefined) > _MOST_LABELS)
        self.undefined_note = f"; undefined in the grammar: {listing}" if undefined else ""
        self._similar = {_loose_form(piece): word for word in self._words for piece in word.split()}
        self._similar |= {_loose_form(word): word for word in self._words}

    def explain(self, words: list[str], unknown: list[int]) -> str:
        """Name the words at the `unknown` positions."""
        reasons = [
            f"{_quoted(words[position])} (word {position + 1}){self._hint(words[position])}"
            for position in unknown[:_MOST_WORDS]
        ]
        if len(unknown) > _MOST_WORDS:
            reasons.append(f"{len(unknown) - _MOST_WORDS:,} more")
        is_grammar_at_fault = any(words[position] in self._words for position in unknown)
        return "no rule covers " + "; nor ".join(reasons) + self.undefined_note * is_grammar_at_fault

    def _hint(self, word: str) -> str:
        if word in self._words:
            return ", whose rules are unproductive or have probability 0"
        pieces = re.findall(r"\w+(?:['’-]\w+)*|\S", word)
        if len(pieces) > 1 and any(piece in self._words for piece in pieces if piece[0].isalnum()):
            known = " ".join(piece for piece in pieces if piece in self._words or piece[0].isalnum())
            return f": input is split at spaces only, so try {_quoted(known)}"
        if similar := self._similar.get(_loose_form(word)):
            return f", though the grammar has {_quoted(similar)}"
        if word in self._categories:
            return f": the grammar has it without quotes, so as a category; write {spell(Terminal(word))}"
        return ""


def explain_fragments(
    start: str, words: list[str], spans: NDArray[np.int64], labels: Callable[[int, int], list[str]]
) -> str:
    """Name the longest of the constituents at `spans`, then the longest beside it, and so on."""
    if not words:
        return f"{start} does not derive the empty sentence"
    if not len(spans):
        return f"no {start} covers the whole sentence, and no category covers any part of it"
    largest: list[tuple[int, int]] = []
    while len(spans) and len(largest) < _MOST_FRAGMENTS:
        first, end = spans[np.argmax(spans[:, 1] - spans[:, 0])].tolist()
        largest.append((first, end))
        spans = spans[(spans[:, 1] <= first) | (spans[:, 0] >= end)]
    pieces, done = [], 0
    for first, end in sorted(largest):
        names = labels(first, end)
        shown = "/".join(names[:_MOST_LABELS]) + "/…" * (len(names) > _MOST_LABELS)
        pieces += [_excerpt(words[done:first]), f"[{shown} {_excerpt(words[first:end])}]"]
        done = end
    found = " ".join(filter(None, [*pieces, _excerpt(words[done:])]))
    return f"no {start} covers the whole sentence; the largest constituents are {found}"


def _excerpt(words: list[str]) -> str:
    return " ".join(map(_shortened, words if len(words) <= 8 else [*words[:3], "…", *words[-3:]]))


def _loose_form(word: str) -> str:
    """The word, less the differences that a writer overlooks: case, and how accents are encoded."""
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def _quoted(text: str) -> str:
    return repr(_shortened(text))


def _shortened(text: str) -> str:
    return text if len(text) <= 60 else text[:59] + "…"
