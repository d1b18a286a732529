"""Treebanks and typists write quotes and dashes differently, so a grammar reads each mark as its treebank wrote it."""

from collections.abc import Container

from arcspan.syntax.sentence import NO_SPACE_AFTER, Sentence

_OPENING, _CLOSING = ("``", "“", '"'), ("''", "”", '"')
_OPENING_SINGLE = ("`", "‘", "'")
_OTHERS = (("--", "—"), ("...", "…"), ("(", "-LRB-"), (")", "-RRB-"))
_ALIKE = {mark: marks for marks in (_OPENING, _CLOSING, _OPENING_SINGLE, *_OTHERS) for mark in marks if mark != "'"}


def respelled(sentence: Sentence, known: Container[str]) -> list[str]:
    """The forms. One that is not `known` gives way to another spelling that is."""
    words, is_quoting = sentence.forms.copy(), False
    for place, word in enumerate(words):
        choices: tuple[str, ...] = ()
        if word == '"' and word not in known:
            is_quoting = _opens(sentence, place, otherwise=not is_quoting)
            choices = _OPENING if is_quoting else _CLOSING
        elif word == "'" and _opens(sentence, place, otherwise=False):
            choices = _OPENING_SINGLE
        elif word not in known:
            choices = _ALIKE.get(word) or (word.replace("’", "'"), word.replace("'", "’"))
        if choices:
            words[place] = next((choice for choice in choices if choice in known), word)
    return words


def _opens(sentence: Sentence, place: int, otherwise: bool) -> bool:
    """A straight quote faces the word that it touches."""
    if place in (0, len(sentence) - 1):
        return place == 0
    before, after = (NO_SPACE_AFTER in misc for misc in sentence.misc[place - 1 : place + 1])
    return otherwise if before == after else after
