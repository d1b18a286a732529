"""What a user asks to have in a tree, and why no tree can have it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from arcspan.errors import OptionError
from arcspan.stages.search import Bracket
from arcspan.syntax.heads import tree_fault
from arcspan.syntax.sentence import BLANK, Sentence

# Each sentence's brackets, in a list or by the sentence's place in the input, counted from 0.
GivenBrackets = Mapping[int, Iterable[Sequence[Any]]] | Sequence[Iterable[Sequence[Any]]]

_MOST_NAMED = 8
_BRACKETS_FORM = 'brackets are a list for each sentence, such as [[(0, 2, "NP"), (3, 5)]] or {0: [(0, 2)]}'


def heads_fault(sentence: Sentence, root_label: str) -> str:
    """Why no tree has the sentence's heads and labels."""
    if fault := tree_fault(sentence.heads):
        words = re.findall(r"(\d+) →", fault) or re.findall(r"word (\d+)", fault)
        return f"{fault}, at {_named(sentence, [*map(int, words)])}"
    roots = [
        word.id
        for word in sentence.words
        if word.head == 0 or (word.head is None and word.deprel.lower() == root_label.lower())
    ]
    if len(roots) > 1:
        return f"a tree has one root, but {_named(sentence, roots)} are all kept as roots"
    headless = [word.id for word in sentence.words if word.head is None and word.deprel != BLANK]
    return f"a tree needs one root, but the kept labels of {_named(sentence, headless)} are not {root_label!r}"


def _named(sentence: Sentence, words: Sequence[int]) -> str:
    names = ", ".join(f"{word} {sentence.forms[word - 1]!r}" for word in words[:_MOST_NAMED])
    return f"word{'s' * (len(words) > 1)} {names}{' …' * (len(words) > _MOST_NAMED)}"


def brackets_by_sentence(given: GivenBrackets) -> dict[int, list[Bracket]]:
    try:
        pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
        brackets = {index: [Bracket(*bracket) for bracket in known] for index, known in pairs}
    except TypeError:
        raise OptionError(_BRACKETS_FORM) from None
    for index, known in brackets.items():
        numbers = [index, *(number for bracket in known for number in bracket[:2])]
        if not all(isinstance(number, Integral) for number in numbers) or index < 0:
            raise OptionError(_BRACKETS_FORM)
        for bracket in known:
            if bracket.label is not None and not (isinstance(bracket.label, str) and bracket.label.strip()):
                raise OptionError(f"a bracket's label is a word or None, not {bracket.label!r}")
    return brackets


def check_brackets(sentence: Sentence, brackets: Sequence[Bracket]) -> Sequence[Bracket]:
    """Raise unless they can all be in one tree of the sentence."""

    def shown(bracket: Bracket) -> str:
        words = sentence.forms[bracket.start : bracket.end]
        words = words if len(words) <= _MOST_NAMED else [*words[:3], "…", *words[-3:]]
        return f"({bracket.start}, {bracket.end}) over {' '.join(words)!r}"

    around: list[Bracket] = []
    for bracket in sorted(brackets, key=lambda bracket: (bracket.start, -bracket.end)):
        if not 0 <= bracket.start < bracket.end <= len(sentence):
            raise sentence.error(f"the bracket {bracket[:2]} needs 0 ≤ start < end ≤ {len(sentence)}, its length")
        while around and around[-1].end <= bracket.start:
            around.pop()
        if around and around[-1].end < bracket.end:
            raise sentence.error(f"the brackets {shown(around[-1])} and {shown(bracket)} cross")
        around.append(bracket)
    return brackets
