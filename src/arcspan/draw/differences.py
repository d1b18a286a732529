"""Where two analyses of one text differ. Words are matched by their place in the text, so the splits may differ too."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Literal

from arcspan.draw.figure import Figure, Trees, figure_of
from arcspan.errors import InputError
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.transforms import cleaned

_Place = tuple[int, int, int]  # Start and end in the text without spaces, and which word of a fused token.
_Part = tuple[Hashable, object, str]  # What is compared, and the object and attribute that take the mark.


def differing_figures(system: Iterable[Sentence], gold: Iterable[Sentence], trees: Trees) -> Iterator[list[Figure]]:
    """For each stretch of text where they differ, the system's figures and then the gold's, with marks."""
    for ours, theirs in _same_stretches(system, gold):
        shared = _shared_trees(ours, theirs, trees)
        our_figures, our_parts = _figures_and_parts(ours, shared, "system")
        their_figures, their_parts = _figures_and_parts(theirs, shared, "gold")
        if _mark_unmatched(our_parts, their_parts) + _mark_unmatched(their_parts, our_parts):
            yield our_figures + their_figures


def _letters(text: str) -> str:
    return "".join(text.split())


def _same_stretches(
    system: Iterable[Sentence], gold: Iterable[Sentence]
) -> Iterator[tuple[list[Sentence], list[Sentence]]]:
    """The shortest runs of sentences that hold the same text."""
    streams = filter(len, system), filter(len, gold)
    runs: tuple[list[Sentence], list[Sentence]] = [], []
    behind, ahead_by = 0, ""
    while sentence := next(streams[behind], None):
        runs[behind].append(sentence)
        text = _letters("".join(token.form for token in sentence.tokens))
        if not (text.startswith(ahead_by) or ahead_by.startswith(text)):
            at = next(at for at, (a, b) in enumerate(zip(text, ahead_by)) if a != b)
            raise sentence.error(f"the texts differ: this has {text[at:][:20]!r}, the other {ahead_by[at:][:20]!r}")
        if len(text) > len(ahead_by):
            behind, ahead_by = 1 - behind, text[len(ahead_by) :]
        elif not (ahead_by := ahead_by[len(text) :]):
            yield runs
            runs, behind = ([], []), 0
    if extra := (runs[1 - behind][-1] if ahead_by else next(streams[1], None)):
        raise extra.error("the texts differ: the other one has ended")


def _shared_trees(ours: list[Sentence], theirs: list[Sentence], trees: Trees) -> Trees:
    """The kinds of tree that were asked for and that the gold has. The system may have failed to give one."""

    def kinds(sentences: list[Sentence]) -> set[Trees]:
        has: dict[Trees, bool] = {
            "dependencies": any(sentence.has_heads for sentence in sentences),
            "constituents": any(sentence.tree for sentence in sentences),
        }
        return {kind for kind in has if has[kind] and trees in ("both", kind)}

    shared = kinds(theirs) & (kinds(ours) or kinds(theirs))
    if not shared and kinds(ours) and kinds(theirs):
        cause = "one has only dependencies and the other only constituents, so there is nothing to compare"
        raise InputError(cause, ours[0].source, ours[0].line)
    return shared.pop() if len(shared) == 1 else trees


def _figures_and_parts(
    sentences: list[Sentence], trees: Trees, side: Literal["system", "gold"]
) -> tuple[list[Figure], list[_Part]]:
    figures, offset = [], 0
    parts: list[_Part] = []
    for sentence in map(Sentence.copy, sentences):
        sentence.tree = sentence.tree and cleaned(sentence.tree)
        figure, places = figure_of(sentence, trees), _places(sentence, offset)
        figure.side, offset = side, places[-1][1]
        figures.append(figure)
        for place, entry in zip(places, figure.entries):
            parts.append((("arc", place, entry.head and places[entry.head - 1], entry.label), entry, "arc_differs"))
            parts.append((("tag", place, entry.tag), entry, "tag_differs"))
        words, spans = reversed(places), {}
        for number, node in reversed(list(enumerate(figure.nodes))):
            if node.is_word:
                spans[number] = (next(words, places[0]),) * 2
            else:
                spans[number] = spans[node.children[0]][0], spans[node.children[-1]][1]
                parts.append((("node", spans[number], node.label), node, "differs"))
    return figures, parts


def _places(sentence: Sentence, start: int) -> list[_Place]:
    places = []
    for token in sentence.tokens:
        forms, text = [*map(_letters, sentence.forms[token.first - 1 : token.last])], _letters(token.form)
        if "".join(forms) == text:
            for form in forms:
                places.append((start, start := start + len(form), 0))
        else:
            places += [(start, start + len(text), number) for number in range(len(forms))]
            start += len(text)
    return places


def _mark_unmatched(parts: list[_Part], others: list[_Part]) -> int:
    unmatched, marked = Counter(key for key, _, _ in others), 0
    for key, owner, mark in parts:
        unmatched[key] -= 1
        if unmatched[key] < 0:
            setattr(owner, mark, True)
            marked += 1
    return marked
