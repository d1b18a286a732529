"""Reading trees in brackets from a stream of lines."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from arcspan.errors import InputError, LimitError
from arcspan.syntax.tree import WRAPPERS, Tree, as_read_back

MAX_NODES = 200_000  # With words. It bounds the memory that a missing bracket costs.

_TOKEN = re.compile(r"\)|[^()\s](?:[^) \t\r\n]*[^)\s])?")  # A thin space may stand inside a word.
_COMMENT_MARKS = ("#", "*x*")  # The second heads the Penn Treebank's files.
_NO_BRACKET = "("  # It marks the start of a line, as no text after an opening bracket can hold it.


class ReadTree(NamedTuple):
    tree: Tree
    line: int
    leaves: list[str]
    parents: list[Tree]  # Of the leaves.


def read_trees(lines: Iterable[str], source: str | None = None) -> Iterator[ReadTree]:
    """Trees in any layout: one a line, several a line, or each over many lines."""
    new = object.__new__
    path: list[Tree] = []
    leaves: list[str] = []
    parents: list[Tree] = []
    first_line = margin_line = size = 0
    for number, line in enumerate(lines, 1):
        before, *pieces = line.strip().split("(")
        if before and (before := before.strip("\ufeff \t")):
            if not path and before.startswith(_COMMENT_MARKS):
                continue
            if path and not path[-1].label and not path[-1].children:  # The last line's bracket lacks its label.
                path.pop()
                if path:
                    path[-1].children.pop()
                pieces.insert(0, before)
            else:
                pieces.insert(0, _NO_BRACKET + before)
        elif pieces and line[0] in "(\ufeff":
            if not path:
                margin_line = number
            elif path[0].children and path[0].label in WRAPPERS and _analyse(pieces[0])[0] == path[0].label:
                raise InputError(f"{_unclosed(path)} before the next, on line {number}", source, first_line)
        size += len(pieces)
        for label, steps, only_word, further in map(_analyse, pieces):
            if label is not None:
                node = new(Tree)  # Much faster than calling Tree.
                node.label, node.added = label, False
                node.log_prob = node.origin = None
                if not path:
                    first_line, size = number, 0
                else:
                    path[-1].children.append(node)
                    if only_word and further < len(path):  # The usual case: a tag, its word and closing brackets.
                        node.children = [only_word]
                        leaves.append(only_word)
                        parents.append(node)
                        if further:
                            del path[-further:]
                        continue
                node.children = []
                path.append(node)
            for word in steps:
                if not path:
                    if word is not None:
                        raise InputError(f"{word[:40]!r} stands outside the tree's brackets", source, number)
                    cause = f"the tree that begins here has a closing bracket too many by line {number}"
                    raise InputError(cause, source, margin_line or first_line or number)
                if word is None:
                    node = path.pop()
                    if not path:
                        yield ReadTree(node, first_line, leaves, parents)
                        leaves, parents = [], []
                else:
                    path[-1].children.append(word)
                    leaves.append(word)
                    parents.append(path[-1])
        if path and size + len(leaves) > MAX_NODES:
            cause = f"the tree that begins here is still open after {MAX_NODES:,} nodes; is a closing bracket missing?"
            raise LimitError(cause, source, first_line)
    if path:
        raise InputError(_unclosed(path), source, first_line)


def _unclosed(path: list[Tree]) -> str:
    return f"the tree that begins here lacks {len(path)} of its closing brackets"


@lru_cache(maxsize=1 << 15)
def _analyse(piece: str) -> tuple[str | None, list[str | None], str | None, int]:
    """The label and the steps in the text between two opening brackets. A step is a word, or None to close a node.

    For a tag over a word, it also gives that word and how many more nodes close.
    """
    tag, _, rest = piece.rstrip(" ").partition(" ")
    if (word := rest.rstrip(")")).isalnum() and tag.isalnum() and (closed := len(rest) - len(word)):  # The usual case.
        return tag, [word, *[None] * closed], word, closed - 1
    tokens = _TOKEN.findall(piece)
    label = None
    if piece[:1] != _NO_BRACKET:
        if tokens[1:2] == [")"]:
            tokens[:1] = tokens[0].split(maxsplit=1)  # An unusual space after a tag.
        label = tokens.pop(0) if tokens and tokens[0] != ")" else ""
    steps = [None if token == ")" else as_read_back(token) if "-" in token else token for token in tokens]
    closed = steps.count(None)
    return label, steps, steps[0] if closed and closed == len(steps) - 1 else None, closed - 1
