"""What a picture of a sentence shows, whatever it is drawn in."""

import math
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from arcspan.errors import LimitError
from arcspan.syntax.sentence import BLANK, Sentence, attributes
from arcspan.syntax.tree import Tree

Trees = Literal["both", "dependencies", "constituents"]

DOUBTFUL_BELOW = 0.8
MAX_WORDS = 5_000
MAX_NODES = 20_000
_MAX_CHARACTERS = 80


@dataclass(slots=True)
class Entry:
    """A word with its tag and the arc that ends at it."""

    form: str
    tag: str
    head: int | None = None
    label: str = ""
    doubt: float | None = None  # The arc's probability, if that is low.
    arc_differs: bool = False
    tag_differs: bool = False

    @property
    def arc_text(self) -> str:
        return self.label if self.doubt is None else f"{self.label} {self.doubt:.0%}".lstrip()


@dataclass(slots=True)
class Node:
    """A node or a word of a constituency tree. Nodes are listed in preorder, and name each other by place."""

    label: str
    parent: int | None
    depth: int
    is_word: bool
    children: list[int]
    differs: bool = False


@dataclass(slots=True)
class Figure:
    """The dependencies, if `entries` has any, and then the constituents, if `nodes` has."""

    id: str | None
    text: str
    entries: list[Entry]
    nodes: list[Node]
    rank: str | None = None
    side: Literal["system", "gold"] | None = None

    @property
    def title(self) -> str:
        return " · ".join(map(_short, filter(None, [self.side, self.id, self.rank and f"rank {self.rank}"])))

    @property
    def is_right_to_left(self) -> bool:
        """Whether most of the letters are."""
        if self.text.isascii():
            return False
        classes = Counter(map(unicodedata.bidirectional, self.text))
        return classes["R"] + classes["AL"] > classes["L"]


def figure_of(item: Sentence | Tree, trees: Trees = "both") -> Figure:
    """A sentence that lacks the trees asked for shows its words and tags."""
    if isinstance(item, Tree):
        return Figure(None, " ".join(item.leaves()), [], _nodes(item))
    has_arcs = trees != "constituents" and any(head is not None for head in item.heads)
    tree = None if trees == "dependencies" else item.tree
    if has_arcs:
        item.check_tree()
    if (has_arcs or tree) and len(item) > MAX_WORDS:
        cause = item.error(f"a picture has at most {MAX_WORDS:,} words, not {len(item):,}").cause
        raise LimitError(cause, item.source, item.line)
    entries = _entries(item, has_arcs) if has_arcs or tree is None else []
    return Figure(item.id, item.text, entries, _nodes(tree) if tree else [], item.comment("rank"))


def _entries(sentence: Sentence, has_arcs: bool) -> list[Entry]:
    s = sentence
    tags = [_known(xpos if upos == BLANK else upos) for upos, xpos in zip(s.upos, s.xpos)]
    return [
        Entry(form, tag, head, _known(label), _doubt(misc)) if has_arcs and head is not None else Entry(form, tag)
        for form, tag, head, label, misc in zip(map(_short, s.forms), tags, s.heads, s.deprels, s.misc)
    ]


def _doubt(misc: str) -> float | None:
    if "Prob=" not in misc:
        return None
    given = attributes(misc)
    try:
        probability = math.prod(float(given.get(name, 1)) for name in ("HeadProb", "LabelProb"))
    except ValueError:
        return None
    return probability if 0 <= probability < DOUBTFUL_BELOW else None


def _nodes(tree: Tree) -> list[Node]:
    if not tree.label and len(tree.children) == 1 and isinstance(tree.children[0], Tree):
        tree = tree.children[0]  # The Penn Treebank's nameless top bracket.
    nodes: list[Node] = []
    pending: list[tuple[Tree | str, int | None, int]] = [(tree, None, 0)]
    while pending:
        node, parent, depth = pending.pop()
        if len(nodes) == MAX_NODES:
            raise LimitError(f"a picture has at most {MAX_NODES:,} nodes and words")
        if parent is not None:
            nodes[parent].children.append(len(nodes))
        if isinstance(node, Tree):
            pending += [(child, len(nodes), depth + 1) for child in reversed(node.children or ["ε"])]
        is_word = isinstance(node, str)
        nodes.append(Node(_short(node if isinstance(node, str) else node.label), parent, depth, is_word, []))
    return nodes


def _known(value: str) -> str:
    return "" if value == BLANK else _short(value)


def _short(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else text[: _MAX_CHARACTERS - 1] + "…"


def mirrored(entries: list[Entry]) -> list[Entry]:
    """The last word first, for drawing from left to right what is read from right to left."""
    return [
        Entry(e.form, e.tag, e.head and len(entries) + 1 - e.head, e.label, e.doubt, e.arc_differs, e.tag_differs)
        for e in reversed(entries)
    ]


def arc_levels(entries: list[Entry]) -> list[int]:
    """How high each word's arc runs: above the shorter arcs that it overlaps. 0 for a word with no head."""
    levels, over_gap = [0] * len(entries), [0] * (len(entries) + 1)  # Gap i is before word i + 1.
    arcs = [(abs(e.head - word), min(e.head, word), word) for word, e in enumerate(entries, 1) if e.head]
    for length, first, word in sorted(arcs):
        levels[word - 1] = max(over_gap[first : first + length]) + 1
        over_gap[first : first + length] = [levels[word - 1]] * length
    for place, entry in enumerate(entries):
        if entry.head == 0:
            levels[place] = max(over_gap[place : place + 2]) + 1
    return levels
