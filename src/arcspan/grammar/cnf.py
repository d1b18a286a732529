"""Chomsky normal form, with the language and every sentence's probability kept.

The binarised grammar has no long or mixed rules. Its links are then folded into the rules that they
lead to, which removes the unary and the empty rules. Weights are natural logs until the last step.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from arcspan.errors import InputError, LimitError
from arcspan.grammar import closures
from arcspan.grammar.binarised import ADDED, NOTHING, BinaryGrammar
from arcspan.grammar.graphs import reachable
from arcspan.grammar.rules import SUM_TOLERANCE, Rule, Symbol, Terminal, probability_sums

MAX_CNF_RULES = 5_000_000

_Expansions = dict[str | tuple[int, int], float]  # A word or a pair of symbols, and its weight.
_LONGEST_NAME = 40
_SLACKS = (0.0, 0.003, 0.0099)  # By how much a sum may pass 1, if it must.
_MOST_ROUNDS = 200


def chomsky_normal_form(rules: Sequence[Rule], start: str) -> tuple[list[Rule], str]:
    """Rules of the forms `A -> B C` and `A -> 'word'`, and their start symbol.

    If the language holds the empty sentence, the start symbol has an empty rule and is on no right side.
    """
    probabilistic = rules[0].probability is not None
    binary = BinaryGrammar(rules, start)
    weights = [0.0 if rule.source == ADDED else rules[rule.source].log_prob for rule in binary.rules]
    if probabilistic:
        empty, chains = closures.log_sums(binary, weights)
    else:
        empty, chains = closures.empty_best(binary, weights), []
    expansions = _fold_links(binary, weights, empty, chains)
    names = _Names(binary, rules)

    def rules_of(symbol: int, name: str, total: float, totals: list[float]) -> list[Rule]:
        return [
            rule(name, (Terminal(rhs),), weight - total)
            if isinstance(rhs, str)
            else rule(name, (names[rhs[0]], names[rhs[1]]), weight + totals[rhs[0]] + totals[rhs[1]] - total)
            for rhs, weight in expansions[symbol].items()
        ]

    def rule(lhs: str, rhs: tuple[Symbol, ...], weight: float) -> Rule:
        return Rule(lhs, rhs, _probability(lhs, weight) if probabilistic else None)

    children = [{child: 0 for rhs in own if isinstance(rhs, tuple) for child in rhs} for own in expansions]
    arcs = ((parent, child) for parent, own in enumerate(children) for child in own)
    used = reachable(children[binary.start], arcs)
    nullable = binary.start in binary.nullable
    if nullable and binary.start in used:
        start = names.fresh(f"{start}0")
    others = [symbol for symbol in used if names[symbol] != start]
    for totals in _totals(expansions, empty, others):
        converted = [rule(start, (), empty[binary.start])] if nullable else []
        converted += rules_of(binary.start, start, 0.0, totals)
        for symbol in others:
            converted += rules_of(symbol, names[symbol], totals[symbol], totals)
        if not probabilistic or all(total <= 1 + SUM_TOLERANCE for total in probability_sums(converted).values()):
            return converted + _dead_ends(converted, start, names.fresh("DEAD_END"), probabilistic), start
    raise InputError("sums just above 1 grow too large in the normal form; --normalise mends that")


def _totals(expansions: list[_Expansions], empty: list[float], symbols: list[int]) -> Iterator[list[float]]:
    """What to divide each symbol's rules by, and to multiply its uses by. No choice changes a sentence's probability.

    First comes the share of its derivations that cover words, if its rules sum to 1. For rules that sum to a little
    more, the least totals follow that keep each of `symbols` within a slack, and so leave least to the start symbol.
    """
    yield [math.log(-math.expm1(value)) if value < 0 else 0.0 for value in empty]
    if not symbols:
        return
    pairs = [rhs if isinstance(rhs, tuple) else (NOTHING, NOTHING) for symbol in symbols for rhs in expansions[symbol]]
    lefts, rights = np.array(pairs).T
    weights = np.array([weight for symbol in symbols for weight in expansions[symbol].values()])
    firsts = np.cumsum([0, *(len(expansions[symbol]) for symbol in symbols[:-1])])
    for slack in _SLACKS:
        totals = np.zeros(len(expansions))
        totals[symbols] = -np.inf
        for _ in range(_MOST_ROUNDS):
            terms = weights + totals[lefts] + totals[rights]
            sums, largest = np.logaddexp.reduceat(terms, firsts), np.maximum.reduceat(terms, firsts)
            totals[symbols] = np.maximum(sums - math.log1p(slack), largest)
        if totals.min() > -np.inf and totals.max() < 10:  # Else they have not settled.
            yield totals.tolist()


def _fold_links(
    binary: BinaryGrammar, weights: list[float], empty: list[float], chains: Sequence[np.ndarray]
) -> list[_Expansions]:
    """For each symbol, the words and pairs that it reaches through links. No `chains`, no probabilities."""
    expansions: list[_Expansions] = [{} for _ in binary.labels]
    for number in binary.pair_rules():
        parent, left, right, _, _ = binary.rules[number]
        expansions[parent][left, right] = weights[number]
    for rule, weight in zip(binary.rules, weights):
        if rule.word is not None:
            expansions[rule.parent][rule.word] = weight
    links = defaultdict(list)
    for link in binary.links:
        links[link.parent].append((link.child, weights[link.rule] + empty[link.empty]))

    cycles = {cycle.start: (number, cycle) for number, cycle in enumerate(binary.cycles)}
    symbol = size = 0
    while symbol < len(expansions):
        number, group = cycles.get(symbol, (-1, range(symbol, symbol + 1)))
        for parent in group:
            for child, weight in links[parent]:
                if child not in group:
                    _add(expansions[parent], expansions[child], weight)
        size += len(group) * len({rhs for member in group for rhs in expansions[member]})
        if size > MAX_CNF_RULES:
            raise LimitError(f"the normal form would have more than {MAX_CNF_RULES:,} rules")
        if number >= 0:
            entering = expansions[group.start : group.stop]
            for row, parent in enumerate(group):
                expansions[parent] = {}
                for own, weight in zip(entering, chains[number][row].tolist() if chains else [0.0] * len(group)):
                    _add(expansions[parent], own, weight)
        symbol = group.stop
    return expansions


def _add(target: _Expansions, source: _Expansions, factor: float) -> None:
    for rhs, weight in source.items():
        target[rhs] = float(np.logaddexp(target[rhs], weight + factor)) if rhs in target else weight + factor


def _probability(lhs: str, weight: float) -> float:
    probability = float(f"{math.exp(weight):.14g}")  # The last digits are noise from the logarithms.
    if probability < 1e-308:
        raise LimitError(f"in the normal form a rule of {lhs} would be less probable than 1e-308")
    return 1.0 if 1 < probability < 1 + 1e-9 else probability


def _dead_ends(rules: list[Rule], start: str, name: str, probabilistic: bool) -> list[Rule]:
    """Rules that derive nothing, to hold the probability that the grammar gave to no sentence."""
    sums = {start: 0.0} | probability_sums(rules)
    if not probabilistic:
        return [] if rules else [Rule(start, (name, name)), Rule(name, (name, name))]
    rests = [Rule(lhs, (name, name), 1 - total) for lhs, total in sums.items() if total < 1 - SUM_TOLERANCE / 2]
    return [*rests, Rule(name, (name, name), 1.0)] if rests else []


class _Names(dict[int, str]):
    """The user's categories, and names that NLTK can read for the added symbols: `W_if`, `Det_Adj`."""

    def __init__(self, binary: BinaryGrammar, rules: Sequence[Rule]) -> None:
        super().__init__((symbol, label) for symbol, label in enumerate(binary.labels) if label)
        self._taken = {name for rule in rules for name in (rule.lhs, *rule.categories)}
        self._copies: dict[str, int] = defaultdict(lambda: 1)
        for parent, left, right, source, word in binary.rules:  # An added symbol follows its children.
            if source == ADDED:
                name = f"{self[left]}_{self[right]}" if word is None else f"W_{word}"
                self[parent] = self.fresh(re.sub(r"\W", "_", name) if len(name) <= _LONGEST_NAME else "X")

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._copies[stem] += 1
            name = f"{stem}_{self._copies[stem]}"
        self._taken.add(name)
        return name
