"""A grammar rewritten with numbered symbols and two children a rule, tree for tree.

`A -> B C D` becomes `A -> (B C) D` and `(B C) -> B C`, and rules that begin alike share their added
symbols. A word in a longer rule gets a symbol of its own. Unary and empty rules have NOTHING for a child.
"""

from collections.abc import Sequence
from typing import NamedTuple

from arcspan.grammar.graphs import components, derivable, reachable
from arcspan.grammar.rules import Rule, Symbol, Terminal

NOTHING = 0  # The symbol that derives the empty string, in one way, and nothing else.
ADDED = -1  # The source of a rule that stands for none of the user's.

Meaning = Symbol | tuple[int, int] | None  # A category, a word, the two halves of a prefix, or NOTHING.


class BinaryRule(NamedTuple):
    parent: int
    left: int
    right: int
    source: int  # The position of the user's rule.
    word: str | None = None  # A lexical rule has this in place of children.


class Link(NamedTuple):
    """A use of a rule in which one child covers all the words and the other is empty."""

    parent: int
    child: int
    empty: int
    rule: int
    empty_is_left: bool


def usable_rules(rules: Sequence[Rule]) -> list[int]:
    """The positions of the rules that can be part of a tree: above probability 0, and productive."""
    needs = {number: rule.categories for number, rule in enumerate(rules) if rule.probability != 0}
    productive = derivable((rules[number].lhs, needed) for number, needed in needs.items())
    return [number for number, needed in needs.items() if all(map(productive.__contains__, needed))]


class BinaryGrammar:
    """Symbols are numbered so that a link's child comes before its parent, unless they share a cycle."""

    def __init__(self, rules: Sequence[Rule], start: str) -> None:
        meanings, binary = _binarise(rules, start)
        phrasal = [(number, rule) for number, rule in enumerate(binary) if rule.word is None]
        nullable = derivable([(NOTHING, ()), *((rule.parent, rule[1:3]) for _, rule in phrasal)])
        nonempty = reachable(
            (rule.parent for rule in binary if rule.word is not None),
            ((child, rule.parent) for _, rule in phrasal for child in rule[1:3] if child),
        )
        links = [
            Link(parent, child, empty, number, empty_is_left)
            for number, (parent, left, right, _, _) in phrasal
            for child, empty, empty_is_left in ((left, right, False), (right, left, True))
            if empty in nullable and child in nonempty
        ]
        children: dict[int, list[int]] = {symbol: [] for symbol in range(len(meanings))}
        for link in links:
            children[link.parent].append(link.child)

        order: list[int] = []
        self.cycles: list[range] = []
        for members, is_cycle in components(children):
            if is_cycle:
                self.cycles.append(range(len(order), len(order) + len(members)))
            order += members
        new = {symbol: position for position, symbol in enumerate(order)}

        self.start = new[1]
        self.labels = [meaning if isinstance(meaning := meanings[old], str) else None for old in order]
        self.rules = [BinaryRule(new[a], new[b], new[c], source, word) for a, b, c, source, word in binary]
        self.links = [Link(new[a], new[b], new[c], rule, side) for a, b, c, rule, side in links]
        self.nullable = {new[symbol] for symbol in nullable}
        self.nonempty = {new[symbol] for symbol in nonempty}

    def pair_rules(self) -> list[int]:
        """The rules whose two children can both cover words."""
        nonempty = self.nonempty
        return [number for number, rule in enumerate(self.rules) if rule[1] in nonempty and rule[2] in nonempty]

    def empty_rules(self) -> dict[int, list[int]]:
        """For each nullable symbol, the rules by which it derives the empty string."""
        rules: dict[int, list[int]] = {symbol: [] for symbol in sorted(self.nullable)}
        for number, (parent, left, right, _, word) in enumerate(self.rules):
            if word is None and left in rules and right in rules:
                rules[parent].append(number)
        return rules


def _binarise(rules: Sequence[Rule], start: str) -> tuple[list[Meaning], list[BinaryRule]]:
    numbers: dict[Meaning, int] = {None: NOTHING, start: 1}
    binary: list[BinaryRule] = []

    def number(meaning: Meaning) -> int:
        if meaning not in numbers:
            symbol = numbers[meaning] = len(numbers)
            if isinstance(meaning, Terminal):
                binary.append(BinaryRule(symbol, NOTHING, NOTHING, ADDED, meaning.word))
            elif isinstance(meaning, tuple):
                binary.append(BinaryRule(symbol, meaning[0], meaning[1], ADDED))
        return numbers[meaning]

    for source in usable_rules(rules):
        lhs, rhs, _ = rules[source]
        if len(rhs) == 1 and isinstance(rhs[0], Terminal):
            binary.append(BinaryRule(number(lhs), NOTHING, NOTHING, source, rhs[0].word))
            continue
        left = number(rhs[0]) if rhs else NOTHING
        for symbol in rhs[1:-1]:
            left = number((left, number(symbol)))
        binary.append(BinaryRule(number(lhs), left, number(rhs[-1]) if len(rhs) > 1 else NOTHING, source))
    return list(numbers), binary
