"""Random trees from a grammar."""

import random
from collections.abc import Sequence
from itertools import accumulate

from arcspan.errors import InputError, LimitError
from arcspan.grammar.binarised import usable_rules
from arcspan.grammar.graphs import derivable
from arcspan.grammar.rules import Rule, derived_tree
from arcspan.syntax.tree import Tree

_ATTEMPTS = 1_000
_NODES_PER_WORD = 50


class Generator:
    def __init__(self, rules: Sequence[Rule], start: str) -> None:
        self._start = start
        usable = [rules[number] for number in usable_rules(rules)]
        clauses = derivable((rule.lhs, rule.categories) for rule in usable)
        self._shallowest = {lhs: usable[number] for lhs, number in clauses.items()}
        if start not in self._shallowest:
            raise InputError(f"{start} derives no sentence; `arcspan grammar check` says why")
        # A PCFG keeps its dead ends: drawing one and starting again leaves the sentences their true odds.
        self._probabilistic = rules[0].probability is not None
        self._choices: dict[str, list[Rule]] = {}
        for rule in rules if self._probabilistic else usable:
            self._choices.setdefault(rule.lhs, []).append(rule)
        self._bounds = {lhs: list(accumulate(r.weight for r in own)) for lhs, own in self._choices.items()}

    def tree(self, chance: random.Random, max_words: int) -> Tree:
        for attempt in range(_ATTEMPTS):
            # Equal choices often grow without end, so a plain grammar is steered to a close ever sooner.
            free_choices = None if self._probabilistic else 2 * max_words >> attempt // 20
            if derivation := self._derivation(chance, max_words, free_choices):
                return derived_tree(derivation)
        raise LimitError(f"{_ATTEMPTS:,} tries gave no sentence of at most {max_words:,} words")

    def _derivation(self, chance: random.Random, max_words: int, free_choices: int | None) -> list[Rule] | None:
        derivation: list[Rule] = []
        pending, word_count = [self._start], 0
        while pending:
            category = pending.pop()
            if category not in self._shallowest or len(derivation) > _NODES_PER_WORD * (max_words + 1):
                return None
            if free_choices is None or len(derivation) < free_choices:
                rule = chance.choices(self._choices[category], cum_weights=self._bounds[category])[0]
            else:
                rule = self._shallowest[category]
            derivation.append(rule)
            categories = rule.categories
            pending += categories[::-1]
            word_count += len(rule.rhs) - len(categories)
            if word_count > max_words:
                return None
        return derivation
