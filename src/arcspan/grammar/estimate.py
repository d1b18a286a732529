"""Rules counted off a treebank: its relative-frequency PCFG, and how a symbol's rules depend on the head word."""

from collections import Counter
from collections.abc import Iterable, Iterator

from arcspan.errors import InputError
from arcspan.grammar.grammar import Grammar
from arcspan.grammar.rules import Rule, Symbol, Terminal
from arcspan.syntax.head_rules import HeadRules
from arcspan.syntax.transforms import ROOT
from arcspan.syntax.tree import Tree

RightSide = tuple[Symbol, ...]


def estimated_grammar(trees: Iterable[Tree]) -> Grammar:
    """P(A → α) = c(A → α) / c(A), from cleaned trees. Each symbol's rules come together, the commonest first."""
    counts: dict[str, Counter[RightSide]] = {}
    for tree in trees:
        for node in tree.subtrees():
            counts.setdefault(node.label, Counter())[_right_side(node)] += 1
    if not counts:
        raise InputError("there are no trees to count")
    rules = []
    for label, sides in counts.items():
        total = sides.total()
        rules += [Rule(label, side, count / total) for side, count in sides.most_common()]
    return Grammar(rules, ROOT)


def headed_rules(tree: Tree, head_rules: HeadRules) -> Iterator[tuple[str, RightSide, str]]:
    """The label, the right side and the head word of each node of a cleaned tree."""
    heads: list[str] = []  # Of the finished nodes, the leftmost last.
    for node in reversed(list(tree.subtrees())):
        words = [child if isinstance(child, str) else heads.pop() for child in node.children]
        labels = [child if isinstance(child, str) else child.label for child in node.children]
        heads.append(words[head_rules.head_child(node.label, labels)])
        yield node.label, _right_side(node), heads[-1]


def _right_side(node: Tree) -> RightSide:
    return tuple(Terminal(child) if isinstance(child, str) else child.label for child in node.children)
