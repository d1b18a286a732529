"""Trees as SVG. It has no style sheet and no ids, so it looks the same in a page, a notebook and an editor."""

import html
import math
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from arcspan.draw.figure import Arc, Entry, Figure, Node, arcs_of, mirrored
from arcspan.draw.markup import markup_for

_INK, _LINE, _LABEL, _TAG, _DOUBT = "#1b2430", "#6b7686", "#1f4e8c", "#5d6878", "#b25e00"
_MARKS = {"system": "#c8102e", "gold": "#0a7d45", None: _INK}
_FONTS = "system-ui,'Segoe UI','Noto Sans',Helvetica,Arial,sans-serif"

# Sizes, in pixels.
_WORD_SIZE, _NODE_SIZE, _SMALL_SIZE = 16, 13, 11
_MARGIN, _GAP = 12, 12
_ARC_STEP, _CORNER, _END_STEP = 22, 7, 7
_NODE_STEP = 38
_LABEL_MARGINS = 2 * _CORNER + 4

_RISE_RIGHT, _FALL_RIGHT = f"q0 {-_CORNER} {_CORNER} {-_CORNER}H", f"q{_CORNER} 0 {_CORNER} {_CORNER}"
_RISE_LEFT, _FALL_LEFT = f"q0 {-_CORNER} {-_CORNER} {-_CORNER}H", f"q{-_CORNER} 0 {-_CORNER} {_CORNER}"
_PLAIN_ARC = _LINE, f'{_LINE}" stroke-width="1.2"'  # Its colour, and its attributes from the stroke's value on.
_BOLD, _RIGHT_TO_LEFT = ' font-weight="bold"', ' direction="rtl"'
_NO_ARC = (0, 0, 0, 0)

_Label = tuple[int, str]


class Part(NamedTuple):
    """Elements that lie between the origin and (width, height)."""

    width: int
    height: int
    body: str


def parts_of(figure: Figure, titled: bool) -> list[Part]:
    mark, flips, parts = _MARKS[figure.side], figure.is_right_to_left, []
    if titled and figure.title:
        width, title = _label(figure.title, _NODE_SIZE, _TAG, ' text-anchor="start"')
        parts.append(Part(width, 14, f'<text x="0" y="12{title}'))
    if figure.entries:
        parts.append(_dependencies(mirrored(figure.entries) if flips else figure.entries, mark, flips))
    if figure.nodes:
        parts.append(_constituents(figure.nodes, mark, flips))
    return parts


def stacked(parts: Iterable[Part], description: str = "") -> str:
    """One SVG, with the parts below each other."""
    groups, width, height = [], 2 * _MARGIN, _MARGIN
    for part in parts:
        groups.append(f'<g transform="translate({_MARGIN} {height})">\n{part.body}\n</g>\n')
        width, height = max(width, part.width + 2 * _MARGIN), height + part.height + _MARGIN
    size = f'width="{width}" height="{height}"'
    label = f' role="img" aria-label="{_escaped(description)}"' if description else ""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}" '
        f'font-family="{_FONTS}" text-anchor="middle" direction="ltr"{label}>\n'
        f'<rect {size} rx="6" fill="#fff"/>\n{"".join(groups)}</svg>\n'
    )


def _escaped(text: str) -> str:
    return html.escape(markup_for("text").text(text))


@lru_cache(maxsize=1 << 13)
def _label(text: str, size: int, colour: str, look: str = "") -> _Label:
    """A text's width, and its element from the end of the y. As the reader's fonts are unknown, it errs wide."""
    shown = text if text.isalnum() else _escaped(text)
    return math.ceil(size * sum(map(_ems, text))), f'" font-size="{size}" fill="{colour}"{look}>{shown}</text>'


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
    arcs = arcs_of(entries)
    words = [_label(entry.form, _WORD_SIZE, _INK, _RIGHT_TO_LEFT * flips) for entry in entries]
    tags = [
        _label(e.tag, _SMALL_SIZE, mark, _BOLD) if e.tag_differs else _label(e.tag, _SMALL_SIZE, _TAG) for e in entries
    ]
    looks = [_PLAIN_ARC if e.doubt is None and not e.arc_differs else _special_arc(e, mark) for e in entries]
    labels = [
        _label(e.label, _SMALL_SIZE, _LABEL) if look is _PLAIN_ARC else _label(e.arc_text, _SMALL_SIZE, look[0])
        for e, look in zip(entries, looks)
    ]
    centres, meets, starts, width = _layout(arcs, words, tags, labels)
    floor = max([arc[3] for arc in arcs]) * _ARC_STEP + 8 if arcs else 0
    up, down, tip = f" {floor}V", f'V{floor - 5}" fill="none" stroke="', f' {floor + 1}l-3.5 -7h7z" fill="'
    lines, texts = [""] * len(entries), [""] * len(entries)
    for (first, last, word, level), left in zip(arcs, starts):
        right, top = meets[last], floor - level * _ARC_STEP
        meets[last] += _END_STEP
        if first == last:
            path, left, end = f"{right} {top}", right, right
        elif word == last:
            path, end = f"{left}{up}{top + _CORNER}{_RISE_RIGHT}{right - _CORNER}{_FALL_RIGHT}", right
        else:
            path, end = f"{right}{up}{top + _CORNER}{_RISE_LEFT}{left + _CORNER}{_FALL_LEFT}", left
        (colour, stroke), (room, label) = looks[word - 1], labels[word - 1]
        lines[word - 1] = f'<path d="M{path}{down}{stroke}/><path d="M{end}{tip}{colour}"/>\n'
        if room:
            middle = (left + right) // 2
            texts[word - 1] = (
                f'<rect x="{middle - room // 2 - 1}" y="{top - 7}" width="{room + 2}" height="14" fill="#fff"/>'
                f'<text x="{middle}" y="{top + 3}{label}\n'
            )
    word_y, tag_y = f'" y="{floor + 19}', f'" y="{floor + 38}'
    texts += [
        f'<text x="{x}{word_y}{word}<text x="{x}{tag_y}{tag}\n' if has_tag else f'<text x="{x}{word_y}{word}\n'
        for x, (_, word), (has_tag, tag) in zip(map(str, centres), words, tags)
    ]
    return Part(width, floor + 42, "".join(lines + texts)[:-1])


def _special_arc(entry: Entry, mark: str) -> tuple[str, str]:
    colour, dashes = mark if entry.arc_differs else _DOUBT, ' stroke-dasharray="4 3"' * (entry.doubt is not None)
    return colour, f'{colour}"{dashes} stroke-width="{1.2 + entry.arc_differs}"'


def _layout(
    arcs: list[Arc], words: list[_Label], tags: list[_Label], labels: list[_Label]
) -> tuple[list[int], list[int], list[int], int]:
    """Each word's centre, where its leftmost arc meets it, each arc's left end, and the width.

    Words are as close as they, their tags and the labels of the arcs between them allow. Arcs meet a word side by
    side, the shortest outermost, so that they do not cross.
    """
    spreads = [-_END_STEP] * (len(words) + 1)
    widths = [0, *[word if word > tag else tag for (word, _), (tag, _) in zip(words, tags)]]
    for first, last, word, _ in arcs:
        spreads[last] += _END_STEP
        if first < last:
            spreads[first] += _END_STEP
        else:
            widths[word] = max(widths[word], labels[word - 1][0])
    centres, lefts, rights, starts, edge = [], [0], [0], [], 0
    waiting = iter(arcs)
    first, last, dependent, _ = next(waiting, _NO_ARC)
    for word in range(1, len(widths)):
        spread, width = spreads[word], widths[word]
        half = ((width if width > spread + _END_STEP else spread + _END_STEP) + _GAP + 1) // 2
        left, inset = edge + half - spread // 2, 0
        while first < last == word:
            starts.append(start := rights[first])
            rights[first] = start - _END_STEP
            if (needed := start + labels[dependent - 1][0] + _LABEL_MARGINS - inset) > left:
                left = needed
            inset += _END_STEP
            first, last, dependent, _ = next(waiting, _NO_ARC)
        lefts.append(left)
        rights.append(left + spread)
        centres.append(centre := left + spread // 2)
        edge = centre + half
    return centres, lefts, starts + [0] * (len(arcs) - len(starts)), edge


def _constituents(nodes: list[Node], mark: str, flips: bool) -> Part:
    """Each word has a column. All words stand on one line, so that they read as a sentence."""
    word_counts = [int(node.is_word) for node in nodes]
    for number in range(len(nodes) - 1, 0, -1):
        word_counts[nodes[number].parent or 0] += word_counts[number]
    labels = [_node_label(node, nodes, mark, flips) for node in nodes]
    columns: list[float] = []  # How wide each column below a node must be.
    for node, count, (width, _) in zip(nodes, word_counts, labels):
        own = (width + _GAP) / count
        columns.append(own if node.parent is None else max(own, columns[node.parent]))
    rights = list(accumulate(column * node.is_word for node, column in zip(nodes, columns)))
    xs = [rights[-1] - x + column / 2 if flips else x - column / 2 for x, column in zip(rights, columns)]
    for number, node in reversed(list(enumerate(nodes))):
        if node.children:
            xs[number] = (xs[node.children[0]] + xs[node.children[-1]]) / 2
    floor = max(node.depth for node in nodes) * _NODE_STEP
    branches, drops, texts = [], [], []
    for node, x, (_, label) in zip(nodes, xs, labels):
        top = node.depth * _NODE_STEP
        if node.parent is not None:
            branches.append(f"M{xs[node.parent]:.0f} {top - _NODE_STEP + 18}L{x:.0f} {top}")
        if node.is_word:
            is_tagged = len(nodes[node.parent or 0].children) == 1
            drops.append((branches.pop() if is_tagged else f"M{x:.0f} {top}") + f"V{floor}")
        texts.append(f'<text x="{x:.0f}" y="{floor + 16 if node.is_word else top + 13}{label}')
    lines = [
        f'<path d="{"".join(branches)}" fill="none" stroke="{_LINE}" stroke-width="1.2"/>',
        f'<path d="{"".join(drops)}" fill="none" stroke="{_LINE}" stroke-dasharray="1 3"/>',
    ]
    return Part(round(rights[-1]), floor + 22, "\n".join(lines + texts))


def _node_label(node: Node, nodes: list[Node], mark: str, flips: bool) -> _Label:
    if node.is_word:
        return _label(node.label, _WORD_SIZE, _INK, _RIGHT_TO_LEFT * flips)
    if node.differs:
        return _label(node.label, _NODE_SIZE, mark, _BOLD + ' text-decoration="underline"')
    return _label(node.label, _NODE_SIZE, _LABEL if any(nodes[n].children for n in node.children) else _TAG)
