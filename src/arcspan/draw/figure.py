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
Arc = tuple[int, int, int, int]  # Its first and last word, its dependent, and how high it runs.

DOUBTFUL_BELOW = 0.8
MAX_WORDS = 5_000
MAX_NODES = 20_000
_MAX_CHARACTERS = 80
_NOTHING: list[Tree | str] = ["ε"]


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
        if not self.side and not self.rank:
            return _short(self.id or "")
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
    has_arcs = trees != "constituents" and item.has_heads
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
    tags = [xpos if upos == BLANK else upos for upos, xpos in zip(s.upos, s.xpos)] if BLANK in s.upos else s.upos
    if not has_arcs:
        return list(map(Entry, _all_short(s.forms), _known(tags)))
    entries = list(map(Entry, _all_short(s.forms), _known(tags), s.heads, _known(s.deprels)))
    if None in s.heads or "Prob=" in "".join(s.misc):
        for entry, misc in zip(entries, s.misc):
            entry.label, entry.doubt = ("", None) if entry.head is None else (entry.label, _doubt(misc))
    return entries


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
    nodes = [Node(_short(tree.label), None, 0, False, [])]
    path = [(0, iter(tree.children or _NOTHING))]
    while path and len(nodes) <= MAX_NODES:
        parent, children = path[-1]
        sisters, depth = nodes[parent].children, len(path)
        for child in children:
            sisters.append(number := len(nodes))
            if isinstance(child, str):
                nodes.append(Node(_short(child), parent, depth, True, []))
            elif len(below := child.children or _NOTHING) == 1 and isinstance(word := below[0], str):
                nodes.append(Node(_short(child.label), parent, depth, False, [number + 1]))
                nodes.append(Node(_short(word), number, depth + 1, True, []))
            else:
                nodes.append(Node(_short(child.label), parent, depth, False, []))
                path.append((number, iter(below)))
                break
        else:
            path.pop()
    if len(nodes) > MAX_NODES:
        raise LimitError(f"a picture has at most {MAX_NODES:,} nodes and words")
    return nodes


def _known(values: list[str]) -> list[str]:
    return _all_short(["" if value == BLANK else value for value in values] if BLANK in values else values)


def _all_short(texts: list[str]) -> list[str]:
    return texts if not texts or max(map(len, texts)) <= _MAX_CHARACTERS else list(map(_short, texts))


def _short(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else text[: _MAX_CHARACTERS - 1] + "…"


def mirrored(entries: list[Entry]) -> list[Entry]:
    """The last word first, for drawing from left to right what is read from right to left."""
    return [
        Entry(e.form, e.tag, e.head and len(entries) + 1 - e.head, e.label, e.doubt, e.arc_differs, e.tag_differs)
        for e in reversed(entries)
    ]


def arcs_of(entries: list[Entry]) -> list[Arc]:
    """The arcs by their last word and then their first from the right, and after them those of the roots.

    Each runs above the earlier ones that it overlaps, and so above those that it encloses.
    """
    spans = [
        (head, -word, word) if head > word else (word, -head, word)
        for word, entry in enumerate(entries, 1)
        if (head := entry.head)
    ]
    spans.sort()
    arcs, uncovered = [], [(0, 0, 0, 0)]
    for last, first, word in spans:
        first, below = -first, 0
        while uncovered[-1][1] > first:
            if (level := uncovered.pop()[3]) > below:
                below = level
        arcs.append(arc := (first, last, word, below + 1))
        uncovered.append(arc)
    roots = [
        (root, root, root, 1 + max([0] + [level for first, last, _, level in arcs if first <= root <= last]))
        for root, entry in enumerate(entries, 1)
        if entry.head == 0
    ]
    return arcs + roots
