"""Constituency trees and their bracket form. Nothing here recurses, so a tree may have any depth."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from arcspan.errors import InputError, OptionError

if TYPE_CHECKING:
    from arcspan.draw.pictures import PictureStyle

WRAPPERS = frozenset({"", "ROOT", "TOP", "VROOT"})  # Labels of a top node that is no constituent.

_UNSAFE = re.compile(r"[() \t-\r\x1c-\x1e\x85\u2028\u2029]|^\s|\s\Z")
_ESCAPE = re.compile(r"-LRB-|-RRB-|-U\+([0-9A-F]{4})-")
_BRACKET_NAMES = {"(": "-LRB-", ")": "-RRB-"}


class _Origin(NamedTuple):
    """The transform that made a node, and the nodes that it replaces, from the top down and without children."""

    transform: str
    nodes: "tuple[Tree, ...]"


class Tree:
    """A labelled node whose children are trees and words.

    `log_prob` is set on the root of a tree that a probabilistic grammar gave. `added` marks a node that
    `binarise` made, and `origin` holds what a renamed node stands for. Trees are equal when their labels,
    shapes and words are.
    """

    __slots__ = ("added", "children", "label", "log_prob", "origin")

    def __init__(
        self,
        label: str,
        children: "Iterable[Tree | str]" = (),
        log_prob: float | None = None,
        added: bool = False,
        origin: _Origin | None = None,
    ) -> None:
        self.label = label
        self.children = list(children)
        self.log_prob = log_prob
        self.added = added
        self.origin = origin

    @classmethod
    def from_text(cls, text: str) -> "Tree":
        """The tree that `text` holds in brackets: `(S (NP Alice) (VP left))`."""
        from arcspan.syntax.brackets import read_trees  # It builds on this module.

        found = list(islice(read_trees(io.StringIO(text, newline="")), 2))
        if not found:
            raise InputError("there is no tree in the text")
        if len(found) > 1:
            raise InputError("a second tree stands outside the first one's brackets", None, found[1].line)
        return found[0].tree

    def walk(self) -> "Iterator[Tree | str]":
        """Every node and word, each node before its children, from left to right."""
        pending: list[Tree | str] = [self]
        while pending:
            node = pending.pop()
            yield node
            if isinstance(node, Tree):
                pending += reversed(node.children)

    def subtrees(self) -> "Iterator[Tree]":
        pending: list[Tree | str] = [self]
        while pending:
            if not isinstance(node := pending.pop(), str):
                yield node
                pending += node.children[::-1]

    def leaves(self) -> list[str]:
        return [node for node in self.walk() if isinstance(node, str)]

    def binarise(self, markov_order: int | None = None) -> "Tree":
        """A copy with at most two children a node. An added node's label lists the children that it
        covers, or only the first `markov_order` of them."""
        if markov_order is not None and markov_order < 0:
            raise OptionError(f"markov_order must be 0 or more, not {markov_order}")

        def nest(label: str, children: list[Tree | str]) -> list[Tree | str]:
            if len(children) <= 2:
                return children
            names = [child if isinstance(child, str) else child.label for child in children]
            nested = children[-2:]
            for first in range(len(children) - 2, 0, -1):
                covered = names[first : None if markov_order is None else first + markov_order]
                nested = [children[first - 1], Tree(f"{label}|<{'-'.join(covered)}>", nested, added=True)]
            return nested

        return self._rebuild(nest)

    def unbinarise(self) -> "Tree":
        """A copy without the nodes that `binarise` added."""

        def splice(_: str, children: list[Tree | str]) -> list[Tree | str]:
            return [
                kept
                for child in children
                for kept in (child.children if isinstance(child, Tree) and child.added else [child])
            ]

        return self._rebuild(splice)

    def annotate_parents(self, tags: bool = False) -> "Tree":
        """A copy in which each phrase names its parent too, as in `NP^S`. With `tags`, so does each tag."""
        top = self._rebuild()
        pending = [(top, top.label)]
        while pending:
            parent, name = pending.pop()
            for node in parent.children:
                if isinstance(node, Tree):
                    pending.append((node, name if node.added else node.label))
                    if not node.added and (tags or node._is_phrase()):
                        node.origin = _Origin("parents", (node._over([]),))
                        node.label = f"{node.label}^{name}"
        return top

    def unannotate_parents(self) -> "Tree":
        """A copy with the labels from before `annotate_parents`."""
        return self._restore("parents")

    def collapse_unary(self) -> "Tree":
        """A copy in which a chain of phrases with one child each is one node, as in `S+VP`. The top node stays."""
        top = self._rebuild()
        pending = top.children[:]
        for node in pending:
            if isinstance(node, str) or (len(below := node.children) == 1 and isinstance(below[0], str)):
                continue
            chain = [node]
            while len(below) == 1 and isinstance(link := below[0], Tree) and link._is_phrase():
                chain.append(link)
                below = link.children
            if len(chain) > 1:
                node.origin = _Origin("unary", tuple([link._over([]) for link in chain]))
                node.label, node.children = "+".join([link.label for link in chain]), below
            pending += below
        return top

    def expand_unary(self) -> "Tree":
        """A copy with the chains from before `collapse_unary`."""
        return self._restore("unary")

    def draw(self, style: "PictureStyle" = "text") -> str:
        """The picture, as "text", "svg", "html" or "latex". `arcspan.draw.picture` has more options."""
        from arcspan.draw.pictures import picture

        return picture(self, style)

    def _repr_html_(self) -> str | None:
        from arcspan.draw.pictures import for_notebook

        return for_notebook(self, "html")

    def _repr_svg_(self) -> str | None:
        from arcspan.draw.pictures import for_notebook

        return for_notebook(self, "svg")

    def _is_phrase(self) -> bool:
        return len(self.children) != 1 or isinstance(self.children[0], Tree)

    def _over(self, children: "list[Tree | str]") -> "Tree":
        return Tree(self.label, children, self.log_prob, self.added, self.origin)

    def _restore(self, transform: str) -> "Tree":
        top = self._rebuild()
        for node in list(top.subtrees()):
            if node.origin and node.origin.transform == transform:
                first, *lower = node.origin.nodes
                for link in reversed(lower):
                    node.children = [link._over(node.children)]
                node.label, node.origin = first.label, first.origin
        return top

    def _rebuild(self, arrange: "Callable[[str, list[Tree | str]], list[Tree | str]] | None" = None) -> "Tree":
        """A copy. `arrange` may change the children of each phrase, from the leaves up."""
        new, top = object.__new__, self._over([])
        path = [(top, iter(self.children))]
        while path:
            parent, children = path[-1]
            for child in children:
                if isinstance(child, str):
                    parent.children.append(child)
                    continue
                parent.children.append(copy := new(Tree))  # Much faster than calling Tree.
                copy.label, copy.log_prob = child.label, child.log_prob
                copy.added, copy.origin = child.added, child.origin
                if len(below := child.children) == 1 and isinstance(below[0], str):
                    copy.children = [below[0]]
                else:
                    copy.children = []
                    path.append((copy, iter(below)))
                    break
            else:
                path.pop()
                if arrange:
                    parent.children = arrange(parent.label, parent.children)
        return top

    def _outline(self) -> list[Any]:
        return [
            node if isinstance(node, str) else (node.label, len(node.children), node.log_prob, node.added, node.origin)
            for node in self.walk()
        ]

    def _key(self) -> tuple[object, ...]:
        return tuple(entry if isinstance(entry, str) else entry[:2] for entry in self._outline())

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, Tree) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return _assemble, (self._outline(),)

    def __str__(self) -> str:
        pieces = []
        path: list[Iterator[Tree | str]] = [iter([self])]
        while path:
            for node in path[-1]:
                if isinstance(node, str):
                    pieces.append(" " + _escaped(node))
                elif len(below := node.children) == 1 and isinstance(word := below[0], str):
                    pieces.append(f" ({_escaped(node.label)} {word if word.isalnum() else _escaped(word)})")
                else:
                    pieces.append(" (" + _escaped(node.label))
                    path.append(iter(below))
                    break
            else:
                path.pop()
                pieces.append(")")
        return "".join(pieces)[1:-1]

    def __repr__(self) -> str:
        return f"Tree.from_text({str(self)!r})"


def _assemble(outline: list[Any]) -> Tree:
    """The tree of an outline, built from the leaves up."""
    built: list[Any] = []
    for entry in reversed(outline):
        if isinstance(entry, str):
            built.append(entry)
        else:
            label, child_count, log_prob, added, origin = entry
            children = [built.pop() for _ in range(child_count)]
            built.append(Tree(label, children, log_prob, added, origin))
    tree: Tree = built[0]
    return tree


def as_read_back(text: str, is_label: bool = False) -> str:
    """A word or a label after a trip through brackets: the word -LRB- is then (, and the label ( is -LRB-."""
    return _escaped(text) if is_label else _ESCAPE.sub(_unescape, text)


@lru_cache(maxsize=1 << 12)
def _escaped(text: str) -> str:
    return _UNSAFE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return _BRACKET_NAMES.get(match[0]) or f"-U+{ord(match[0]):04X}-"


def _unescape(match: re.Match[str]) -> str:
    if not match[1]:
        return "(" if match[0] == "-LRB-" else ")"
    character = chr(int(match[1], 16))
    return character if character.isspace() else match[0]
