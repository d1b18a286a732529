"""Why a sentence has no parse."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from arcspan.grammar.rules import Rule, Terminal
from arcspan.grammar.text import spell

_MOST_WORDS = 5
_MOST_FRAGMENTS = 8
_MOST_LABELS = 3


class Vocabulary:
    """A grammar's words, and the near misses that deserve a hint."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._words = {s.word: None for rule in rules for s in rule.rhs if isinstance(s, Terminal)}
        self._undefined = {name for rule in rules for name in rule.categories} - {rule.lhs for rule in rules}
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
        return "no rule covers " + "; nor ".join(reasons)

    def _hint(self, word: str) -> str:
        if word in self._words:
            return ", whose rules are unproductive or have probability 0"
        pieces = re.findall(r"\w+(?:['’-]\w+)*|\S", word)
        if len(pieces) > 1 and any(piece in self._words for piece in pieces if piece[0].isalnum()):
            known = " ".join(piece for piece in pieces if piece in self._words or piece[0].isalnum())
            return f": input is split at spaces only, so try {_quoted(known)}"
        if word in self._undefined:
            return f": the grammar has it without quotes, so as a category; write {spell(Terminal(word))}"
        if similar := self._similar.get(_loose_form(word)):
            return f", though the grammar has {_quoted(similar)}"
        return ""


def explain_fragments(start: str, words: list[str], labels: Callable[[int, int], list[str]]) -> str:
    """Name the longest constituent that begins at the first word, the longest after that, and so on."""
    if not words:
        return f"{start} does not derive the empty sentence"
    fragments: list[str] = []
    first = 0
    while first < len(words) and len(fragments) < _MOST_FRAGMENTS:
        end = next((end for end in range(len(words), first, -1) if labels(first, end)), first + 1)
        covered = words[first:end] if end - first <= 8 else [*words[first:][:3], "…", *words[end - 3 : end]]
        names, text = labels(first, end), " ".join(map(_shortened, covered))
        shown = "/".join(names[:_MOST_LABELS]) + "/…" * (len(names) > _MOST_LABELS)
        fragments.append(f"[{shown} {text}]" if names else text)
        first = end
    found = " ".join(fragments) + " …" * (first < len(words))
    return f"no {start} covers the whole sentence; the largest constituents are {found}"


def _loose_form(word: str) -> str:
    """The word, less the differences that a writer overlooks: case, and how accents are encoded."""
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def _quoted(text: str) -> str:
    return repr(_shortened(text))


def _shortened(text: str) -> str:
    return text if len(text) <= 60 else text[:59] + "…"
