"""A grammar's rules, and the tree that a sequence of them derives."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from arcspan.errors import LimitError
from arcspan.syntax.tree import Tree

SUM_TOLERANCE = 0.01 + 1e-12  # As in NLTK, so that three rules of 0.33 pass.
MAX_TREE_NODES = 1_000_000


class Terminal(NamedTuple):
    """A word on a rule's right side. A category there is a plain string."""

    word: str


Symbol = str | Terminal


class Rule(NamedTuple):
    lhs: str
    rhs: tuple[Symbol, ...]
    probability: float | None = None

    @property
    def categories(self) -> list[str]:
        """The categories on the right side."""
        return [symbol for symbol in self.rhs if isinstance(symbol, str)]

    @property
    def weight(self) -> float:
        """The probability, or 1 for a rule that has none."""
        return 1.0 if self.probability is None else self.probability

    @property
    def log_prob(self) -> float:
        return math.log(weight) if (weight := self.weight) else -math.inf


def merged(rules: Iterable[Rule]) -> list[Rule]:
    """Each rule once. The probabilities of a repeated rule are added."""
    distinct: dict[object, Rule] = {}
    for rule in rules:
        key = rule[:2]
        if key in distinct and rule.probability is not None:
            rule = rule._replace(probability=rule.probability + (distinct[key].probability or 0.0))
        distinct[key] = rule
    return list(distinct.values())


def probability_sums(rules: Iterable[Rule]) -> dict[str, float]:
    """The total weight of each left side."""
    sums: dict[str, float] = {}
    for rule in rules:
        sums[rule.lhs] = sums.get(rule.lhs, 0.0) + rule.weight
    return sums


def normalised(rules: list[Rule]) -> list[Rule]:
    """The rules, scaled so that each left side sums to 1, unless it sums to 0.

    The copies of a repeated rule without a probability share the weight of one.
    """
    sums = probability_sums(merged(rules))
    copies = Counter(rule[:2] for rule in rules if rule.probability is None)
    return [Rule(rule.lhs, rule.rhs, rule.weight / copies.get(rule[:2], 1) / (sums[rule.lhs] or 1.0)) for rule in rules]


def derived_tree(derivation: Iterable[Rule]) -> Tree:
    """The tree of a leftmost derivation, with its log probability if the rules have probabilities."""
    root = Tree("")
    unexpanded, log_probs = [root], []
    for count, rule in enumerate(derivation):
        if count == MAX_TREE_NODES:
            raise LimitError(f"the tree has more than {MAX_TREE_NODES:,} nodes")
        node = unexpanded.pop()
        node.label = rule.lhs
        node.children = [Tree(symbol) if isinstance(symbol, str) else symbol.word for symbol in rule.rhs]
        unexpanded += [child for child in node.children[::-1] if isinstance(child, Tree)]
        if rule.probability is not None:
            log_probs.append(rule.log_prob)
    root.log_prob = math.fsum(log_probs) if log_probs else None
    return root
