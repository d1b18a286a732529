"""What a treebank's grammar is made from, and what a model file keeps of it: symbols and counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices
from arcspan.syntax.transforms import ROOT, is_preterminal
from arcspan.syntax.tree import Tree


class Symbols:
    """Labels are numbered first, with the root last among them, and then tags. The root is its own parent."""

    def __init__(self, labels: list[str], tags: list[str], words: list[str]) -> None:
        if not (labels and tags and words):
            raise ValueError("the grammar lacks labels, tags or words")
        self.labels, self.tags, self.words = labels, tags, words
        self.names = labels + tags
        self.root = len(labels) - 1
        self.label_ids = {label: symbol for symbol, label in enumerate(labels[:-1])}
        self.tag_ids = {tag: symbol for symbol, tag in enumerate(tags, len(labels))}
        self.word_ids = {word: number for number, word in enumerate(words)}

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "Symbols":
        """From cleaned trees."""
        labels, tags, words, unary = set(), set(), set(), Counter[tuple[str, str]]()
        for tree in trees:
            for node in tree.subtrees():
                if isinstance(child := node.children[0], str):
                    tags.add(node.label)
                    words.add(child)
                elif node is not tree:
                    labels.add(node.label)
                    if len(node.children) == 1 and not is_preterminal(child):
                        unary[node.label, child.label] += 1
        return cls([*_children_first(sorted(labels), unary), ROOT], sorted(tags), sorted(words))

    def phrases(self, tree: Tree) -> Iterator[tuple[Tree, int, int, tuple[int, ...]]]:
        """Each phrase of a cleaned tree, before those in it, with its parent's, its own and its children's symbols."""
        pending = [(tree, self.root, self.root)]
        while pending:
            node, parent, label = pending.pop()
            children: list[Any] = node.children
            symbols = tuple([(self.tag_ids if is_preterminal(c) else self.label_ids)[c.label] for c in children])
            yield node, parent, label, symbols
            pending += [(child, label, symbol) for child, symbol in zip(children, symbols) if symbol < self.root]


def _children_first(labels: list[str], unary: Counter[tuple[str, str]]) -> list[str]:
    """An order in which a unary rule's child precedes its parent, but for the rarest rule of each cycle."""
    below: dict[str, set[str]] = {label: {label} for label in labels}
    for (parent, child), _ in unary.most_common():
        if parent not in below[child]:
            for lower in below.values():
                if parent in lower:
                    lower |= below[child]
    return sorted(labels, key=lambda label: len(below[label]))


class Counts(NamedTuple):
    rules: Indices  # [rule, (parent, label, number of children, count)]
    children: Indices  # [child, 1]: the symbols of each rule's children in turn
    leaves: Indices  # [leaf, (word, tag's symbol, parent, the parent's parent, count)]

    @classmethod
    def of(cls, trees: Sequence[Tree], symbols: Symbols) -> "Counts":
        rules, leaves = Counter[tuple[int, int, tuple[int, ...]]](), Counter[tuple[int, ...]]()
        for tree in trees:
            for node, parent, label, children in symbols.phrases(tree):
                rules[parent, label, children] += 1
                for child, symbol in zip(node.children, children):
                    if symbol > symbols.root:
                        leaves[symbols.word_ids[child.children[0]], symbol, label, parent] += 1  # type: ignore[union-attr, index]
        listed = sorted(rules)
        return cls(
            np.array([(*rule[:2], len(rule[2]), rules[rule]) for rule in listed], np.int32),
            np.array([[child] for rule in listed for child in rule[2]], np.int32),
            count_table(leaves),
        )

    def check(self, symbols: Symbols) -> None:
        labels, names = range(len(symbols.labels)), range(len(symbols.names))
        check_table(self.rules, labels, labels, POSITIVE, POSITIVE)
        check_table(self.children, names)
        check_table(self.leaves, range(len(symbols.words)), names[len(labels) :], labels, labels, POSITIVE)
        if self.rules[:, 2].sum() != len(self.children) or symbols.root in self.children:
            raise ValueError("the grammar's rules do not fit their children")


POSITIVE = range(1, 1 << 31)


def count_table(counts: Counter[tuple[int, ...]]) -> Indices:
    """Sorted rows that end in their count."""
    table = np.column_stack([np.array(list(counts), np.int32), np.array(list(counts.values()), np.int32)])
    return table[np.lexsort(table.T[::-1])]


def check_table(table: NDArray[Any], *columns: range) -> None:
    if table.dtype != np.int32 or table.shape[1:] != (len(columns),) or not len(table):
        raise ValueError("one of the grammar's tables has the wrong type or shape")
    for low, high, allowed in zip(table.min(axis=0).tolist(), table.max(axis=0).tolist(), columns):
        if low not in allowed or high not in allowed:
            raise ValueError("one of the grammar's tables has a value out of range")
