"""A tree as labelled spans, and back."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from arcspan.syntax.transforms import ROOT, is_preterminal
from arcspan.syntax.tree import Tree


class Span(NamedTuple):
    """The phrases over `forms[start:end]`, outermost first."""

    start: int
    end: int
    labels: tuple[str, ...]


def spans_of(tree: Tree) -> list[Span]:
    """The phrases between the top node and the tags, in preorder."""
    found: list[list[int]] = []
    labels: list[str] = []
    pending: list[Tree | str | list[int]] = [*reversed(tree.children)]
    position = 0
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            node[1] = position
        elif isinstance(node, str) or is_preterminal(node):
            position += 1
        else:
            found.append([position, position])
            labels.append(node.label)
            pending += [found[-1], *reversed(node.children)]
    chains: dict[tuple[int, int], tuple[str, ...]] = {}
    for (start, end), label in zip(found, labels):
        chains[start, end] = (*chains.get((start, end), ()), label)
    return [Span(start, end, chain) for (start, end), chain in chains.items() if start < end]


def tree_of(forms: Sequence[str], tags: Sequence[str], spans: Iterable[tuple[int, int, Sequence[str]]]) -> Tree:
    """The tree of spans that are in preorder."""
    words = [Tree(tag, (form,)) for form, tag in zip(forms, tags)]
    top = Tree(ROOT)
    path, position = [(top, len(words))], 0
    for start, end, labels in (*spans, (len(words), len(words), ())):
        while position < start:
            node, stop = path[-1]
            node.children += words[position : min(start, stop)]
            position = min(start, stop)
            while len(path) > 1 and path[-1][1] <= position:
                path.pop()
        for label in labels:
            node = Tree(label)
            path[-1][0].children.append(node)
            path.append((node, end))
    return top
