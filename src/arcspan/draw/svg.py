"""Trees as SVG. It has no style sheet and no ids, so it looks the same in a page, a notebook and an editor."""

import html
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from arcspan.draw.figure import Entry, Figure, Node, arc_levels, mirrored
from arcspan.draw.markup import markup_for

_INK, _LINE, _LABEL, _TAG, _DOUBT = "#1b2430", "#6b7686", "#1f4e8c", "#5d6878", "#b25e00"
_MARKS = {"system": "#c8102e", "gold": "#0a7d45", None: _INK}
_FONTS = "system-ui,'Segoe UI','Noto Sans',Helvetica,Arial,sans-serif"

# Sizes, in pixels.
_WORD_SIZE, _NODE_SIZE, _SMALL_SIZE = 16, 13, 11
_MARGIN, _GAP = 12, 12
_ARC_STEP, _CORNER, _END_STEP = 22, 7, 7
_NODE_STEP = 38


class Part(NamedTuple):
    """Elements that lie between the origin and (width, height)."""

    width: float
    height: float
    body: str


def parts_of(figure: Figure, titled: bool) -> list[Part]:
    mark, flips, parts = _MARKS[figure.side], figure.is_right_to_left, []
    if titled and figure.title:
        width = _width(figure.title, _NODE_SIZE)
        parts.append(Part(width, 14, _text(0, 12, figure.title, _NODE_SIZE, _TAG, ' text-anchor="start"')))
    if figure.entries:
        parts.append(_dependencies(mirrored(figure.entries) if flips else figure.entries, mark, flips))
    if figure.nodes:
        parts.append(_constituents(figure.nodes, mark, flips))
    return parts


def stacked(parts: Iterable[Part], description: str = "") -> str:
    """One SVG, with the parts below each other."""
    groups, right, bottom = [], 0.0, float(_MARGIN)
    for part in parts:
        groups.append(f'<g transform="translate({_MARGIN} {bottom:.0f})">\n{part.body}\n</g>\n')
        right, bottom = max(right, part.width), bottom + part.height + _MARGIN
    width, height = round(right + 2 * _MARGIN), round(bottom)
    label = f' role="img" aria-label="{_escaped(description)}"' if description else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="{_FONTS}" text-anchor="middle" direction="ltr"{label}>\n'
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>\n{"".join(groups)}</svg>\n'
    )


def _escaped(text: str) -> str:
    return html.escape(markup_for("text").text(text))


def _text(x: float, y: float, text: str, size: int, colour: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}" fill="{colour}"{more}>{_escaped(text)}</text>'


def _word(x: float, y: float, word: str, flips: bool) -> str:
    return _text(x, y, word, _WORD_SIZE, _INK, ' direction="rtl"' * flips)


def _width(text: str, size: int) -> float:
    """An estimate on the wide side, as the reader's fonts are unknown."""
    return size * sum(map(_ems, text))


@lru_cache(maxsize=1 << 12)
def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.25 if unicodedata.category(character) == "So" else 1
    if character in " !'(),.:;Ifijlrt|":
        return 0.4
    return 1 if character in "%@MWmw—…" else 0.75 if character.isupper() or character > "\u08ff" else 0.64


def _dependencies(entries: list[Entry], mark: str, flips: bool) -> Part:
    levels = arc_levels(entries)
    shifts = _end_shifts(entries, levels)
    centres, width = _word_centres(entries, shifts)
    floor = max(levels) * _ARC_STEP + 8 * any(levels)
    arcs, labels, words = [], [], []
    for word, (entry, level, x) in enumerate(zip(entries, levels, centres), 1):
        words.append(_word(x, floor + 19, entry.form, flips))
        if entry.tag:
            colour, weight = (mark, ' font-weight="bold"') if entry.tag_differs else (_TAG, "")
            words.append(_text(x, floor + 38, entry.tag, _SMALL_SIZE, colour, weight))
        if entry.head is None:
            continue
        end, top = round(x + shifts[word][word]), floor - level * _ARC_STEP
        start = round(centres[entry.head - 1] + shifts[entry.head][word]) if entry.head else end
        turn = _CORNER if start < end else -_CORNER
        path = f"M{start} {floor}V{top + _CORNER}q0 {-_CORNER} {turn} {-_CORNER}H{end - turn}q{turn} 0 {turn} {_CORNER}"
        special = mark if entry.arc_differs else _DOUBT if entry.doubt is not None else None
        look = ' stroke-dasharray="4 3"' * (entry.doubt is not None) + f' stroke-width="{1.2 + entry.arc_differs}"'
        arcs.append(
            f'<path d="{path if entry.head else f"M{end} {top}"}V{floor - 5}" fill="none" '
            f'stroke="{special or _LINE}"{look}/><path d="M{end} {floor + 1}l-3.5 -7h7z" fill="{special or _LINE}"/>'
        )
        if entry.arc_text:
            middle, room = (start + end) / 2, _width(entry.arc_text, _SMALL_SIZE) + 2
            labels.append(
                f'<rect x="{middle - room / 2:.0f}" y="{top - 7}" width="{room:.0f}" height="14" fill="#fff"/>'
                + _text(middle, top + 3, entry.arc_text, _SMALL_SIZE, special or _LABEL)
            )
    return Part(width, floor + 42, "\n".join(arcs + labels + words))


def _end_shifts(entries: list[Entry], levels: list[int]) -> list[dict[int, float]]:
    """For each word, how far from its centre each arc meets it, so that those arcs do not cross.

    An arc goes by the number of its dependent.
    """
    ends: list[list[tuple[int, int, int]]] = [[] for _ in range(len(entries) + 1)]
    for word, (entry, level) in enumerate(zip(entries, levels), 1):
        if entry.head is not None:
            side = 0 if not entry.head else 1 if entry.head > word else -1
            ends[word].append((side, -side * level, word))
            ends[entry.head].append((-side, side * level, word))
    return [
        {arc: (place - (len(own) - 1) / 2) * _END_STEP for place, (_, _, arc) in enumerate(sorted(own))} for own in ends
    ]


def _word_centres(entries: list[Entry], shifts: list[dict[int, float]]) -> tuple[list[float], float]:
    """Words are as close as they, their tags and the labels of the arcs between them allow."""
    centres: list[float] = []
    right = 0.0
    for word, entry in enumerate(entries, 1):
        own = _width(entry.form, _WORD_SIZE), _width(entry.tag, _SMALL_SIZE), len(shifts[word]) * _END_STEP
        half = (max(*own, _width(entry.arc_text, _SMALL_SIZE) * (entry.head == 0)) + _GAP) / 2
        x = right + half
        for arc, shift in shifts[word].items():
            other = entry.head if arc == word else arc
            if other and other < word:
                room = _width(entries[arc - 1].arc_text, _SMALL_SIZE) + 2 * _CORNER + 4
                x = max(x, centres[other - 1] + shifts[other][arc] + room - shift)
        centres.append(x)
        right = x + half
    return centres, right


def _constituents(nodes: list[Node], mark: str, flips: bool) -> Part:
    """Each word has a column. All words stand on one line, so that they read as a sentence."""
    word_counts = [int(node.is_word) for node in nodes]
    for number in range(len(nodes) - 1, 0, -1):
        word_counts[nodes[number].parent or 0] += word_counts[number]
    columns: list[float] = []  # How wide each column below a node must be.
    for node, count in zip(nodes, word_counts):
        own = (_width(node.label, _WORD_SIZE if node.is_word else _NODE_SIZE) + _GAP) / count
        columns.append(own if node.parent is None else max(own, columns[node.parent]))
    rights = list(accumulate(column * node.is_word for node, column in zip(nodes, columns)))
    xs = [rights[-1] - x + column / 2 if flips else x - column / 2 for x, column in zip(rights, columns)]
    for number, node in reversed(list(enumerate(nodes))):
        if node.children:
            xs[number] = (xs[node.children[0]] + xs[node.children[-1]]) / 2
    floor = max(node.depth for node in nodes) * _NODE_STEP
    branches, drops, texts = [], [], []
    for node, x in zip(nodes, xs):
        top = node.depth * _NODE_STEP
        if node.parent is not None:
            branches.append(f"M{xs[node.parent]:.0f} {top - _NODE_STEP + 18}L{x:.0f} {top}")
        if node.is_word:
            is_tagged = len(nodes[node.parent or 0].children) == 1
            drops.append((branches.pop() if is_tagged else f"M{x:.0f} {top}") + f"V{floor}")
            texts.append(_word(x, floor + 16, node.label, flips))
        else:
            look = ' font-weight="bold" text-decoration="underline"' if node.differs else ""
            colour = mark if node.differs else _LABEL if any(nodes[n].children for n in node.children) else _TAG
            texts.append(_text(x, top + 13, node.label, _NODE_SIZE, colour, look))
    lines = [
        f'<path d="{"".join(branches)}" fill="none" stroke="{_LINE}" stroke-width="1.2"/>',
        f'<path d="{"".join(drops)}" fill="none" stroke="{_LINE}" stroke-dasharray="1 3"/>',
    ]
    return Part(rights[-1], floor + 22, "\n".join(lines + texts))
