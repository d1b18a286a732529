"""A grammar as the arrays that the CYK kernel reads, with its weights in each semiring."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart import cyk
from arcspan.chart.forest import Scores
from arcspan.errors import LimitError
from arcspan.grammar import closures
from arcspan.grammar.binarised import ADDED, NOTHING, BinaryGrammar
from arcspan.grammar.explain import Vocabulary
from arcspan.grammar.graphs import reachable
from arcspan.grammar.rules import Rule

MAX_WORDS = 2_000
MAX_ITEMS = 200_000_000  # spans × symbols, which bounds the memory
MAX_COMBINATIONS = 100_000_000_000  # spans × split points × pairs of children, which bounds the time
MAX_COUNT_DIGITS = 4_000
MAX_COUNT_WORK = 20_000_000_000

_LEAST_COST = 1e-9
_NO_CLOSURES = np.empty(0)


class Semiring(NamedTuple):
    weights: cyk.Weights
    empty: Scores  # [symbol] its value over no words


class CompiledGrammar:
    def __init__(self, rules: Sequence[Rule], start: str) -> None:
        self.user_rules = rules
        self.binary = binary = BinaryGrammar(rules, start)
        self.table = np.array([rule[:4] for rule in binary.rules], np.int64).reshape(-1, 4)
        lexical = [number for number, rule in enumerate(binary.rules) if rule.word is not None]
        self.word_numbers: dict[str | None, int] = {}
        words = [self.word_numbers.setdefault(binary.rules[n].word, len(self.word_numbers)) for n in lexical]

        symbol_count = len(binary.labels)
        self.is_category = np.array([label is not None for label in binary.labels])
        links = np.array(binary.links, np.int64).reshape(-1, 5)
        paired = np.array(binary.pair_rules(), np.int64)
        pair_ranges, pair_slots, slots, pairs = _index_pairs(binary, self.table[paired])
        self._first_word = symbol_count + len(pair_slots)

        triggers = np.concatenate([links[:, 1], symbol_count + pairs, self._first_word + np.array(words, np.int64)])
        order = np.argsort(triggers, kind="stable")
        step_rules = np.concatenate([links[:, 3], paired, np.array(lexical, np.int64)])
        others = (0, len(order) - len(links))
        steps = np.column_stack([self.table[step_rules, 0], step_rules, np.pad(links[:, 4], others)])[order]
        self._step_empties = np.pad(links[:, 2], others, constant_values=NOTHING)[order]
        trigger_starts = np.searchsorted(triggers[order], range(self._first_word + len(self.word_numbers) + 1))

        cycles, offset = np.zeros((symbol_count, 3)), 0
        for cycle in binary.cycles:
            cycles[cycle.start : cycle.stop] = cycle.start, cycle.stop, offset
            offset += min(len(cycle), closures.MAX_CYCLE_SYMBOLS) ** 2
        arrays = (pair_ranges, pair_slots, slots, trigger_starts, steps, cycles)
        self.steps = cyk.Steps(*(np.ascontiguousarray(array, np.uint32) for array in arrays))

        lengths = np.arange(MAX_WORDS + 1.0)
        fits = lengths * (lengths + 1) / 2 * symbol_count <= MAX_ITEMS
        fits &= (lengths**3 - lengths) / 6 * len(pair_slots) <= MAX_COMBINATIONS
        self.max_words = int(fits.sum()) - 1

    def lexical_rules(self, word: int) -> NDArray[np.uint32]:
        first, last = self.steps.trigger_starts[self._first_word + word :][:2] if word >= 0 else (0, 0)
        return self.steps.steps[first:last, 1]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.user_rules)

    @cached_property
    def phrasal_rules(self) -> list[NDArray[np.int64]]:
        """For each symbol, its rules that are not lexical."""
        numbers = np.flatnonzero([rule.word is None for rule in self.binary.rules])
        numbers = numbers[np.argsort(self.table[numbers, 0], kind="stable")]
        return np.split(numbers, np.searchsorted(self.table[numbers, 0], range(1, len(self.binary.labels))))

    @cached_property
    def ranking_scores(self) -> Scores:
        """What each rule adds to a tree's rank: its log probability, or without probabilities, -1.

        Every cycle must cost something, so a rule that has a rival is never quite free.
        """
        rivals = Counter(rule.lhs for rule in self.user_rules if rule.probability)
        return self._by_binary_rule(
            [
                -1.0 if rule.probability is None else min(rule.log_prob, -_LEAST_COST * (rivals[rule.lhs] > 1))
                for rule in self.user_rules
            ]
        )

    @cached_property
    def best(self) -> Semiring:
        empty = closures.empty_best(self.binary, self.ranking_scores.tolist())
        return self._log_semiring(cyk.BEST, self.ranking_scores, empty, _NO_CLOSURES)

    @cached_property
    def log_sum(self) -> Semiring:
        log_probs = self._by_binary_rule([rule.log_prob for rule in self.user_rules])
        empty, chains = closures.log_sums(self.binary, log_probs.tolist())
        flat = np.concatenate([_NO_CLOSURES, *(matrix.ravel() for matrix in chains)])
        return self._log_semiring(cyk.LOG_SUM, log_probs, empty, flat)

    def total(self, semiring: Semiring, words: list[int]) -> tuple[float, int]:
        """The start symbol's value over all the words, and the work that it took."""
        if not words:
            return float(semiring.empty[self.binary.start]), 0
        items, work = cyk.fill(self.steps, semiring.weights, words)
        top = slice(items.cell_starts[-2], None)
        return float(items.values[top][items.symbols[top] == self.binary.start].max(initial=-np.inf)), work

    def count(self, words: list[int]) -> int | float:
        """The number of trees: in a float while that is exact, and past that, from its residues."""
        count, work = self.total(self._plain_counts, words)
        if count < 2**53:
            return int(max(count, 0))
        log_count = math.log(count) if count < math.inf else self.total(self._log_counts, words)[0]
        if log_count == math.inf:
            return math.inf
        digits = log_count / math.log(10)
        if digits > MAX_COUNT_DIGITS or work * log_count / math.log(cyk.MAX_MODULUS) > MAX_COUNT_WORK:
            raise LimitError(f"there are about 10^{digits:.0f} trees, too many to count exactly")
        exact, product = 0, 1
        for modulus in _coprime_moduli():  # The Chinese remainder theorem.
            residue = int(self.total(self._counts(float(modulus)), words)[0])
            exact += product * ((residue - exact) * pow(product, -1, modulus) % modulus)
            product *= modulus
            if math.log(product) > log_count + 1:
                break
        return exact

    @cached_property
    def _plain_counts(self) -> Semiring:
        return self._counts(0.0)

    @cached_property
    def _log_counts(self) -> Semiring:
        zeros = np.zeros(len(self.table))
        empty = closures.empty_log_sums(self.binary, zeros.tolist(), counting=True)
        return self._log_semiring(cyk.LOG_SUM, zeros, empty, _NO_CLOSURES)

    def _counts(self, modulus: float) -> Semiring:
        empty = np.array(closures.empty_counts(self.binary, modulus))
        return Semiring(cyk.Weights(cyk.COUNT, empty[self._step_empties], _NO_CLOSURES, modulus), empty)

    def _log_semiring(self, kind: int, by_rule: Scores, empty: list[float], chains: Scores) -> Semiring:
        values = np.array(empty)
        by_step = by_rule[self.steps.steps[:, 1]] + values[self._step_empties]
        return Semiring(cyk.Weights(kind, by_step, chains), values)

    def _by_binary_rule(self, by_user_rule: list[float]) -> Scores:
        sources = self.table[:, 3]
        return np.where(sources == ADDED, 0.0, np.array(by_user_rule)[sources])


def _index_pairs(binary: BinaryGrammar, rules: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
    """The first three arrays of `cyk.Steps`, and the pair of each of these rules."""
    size = len(binary.labels)
    parents, lefts, rights, _ = rules.T
    narrow = np.ones(size, np.int64)  # 1 for a symbol that never covers more than one word
    narrow[list(reachable(parents.tolist(), ((link.child, link.parent) for link in binary.links)))] = 0
    keys, pairs = np.unique((2 * lefts + narrow[rights]) * size + rights, return_inverse=True)
    ranges = np.searchsorted(keys, (2 * np.arange(size)[:, None] + np.arange(3)) * size)
    slots = np.zeros(size, np.int64)
    right_children = np.unique(rights)
    slots[right_children] = np.arange(len(right_children)) + 1
    return ranges, slots[keys % size], slots, pairs


def _coprime_moduli() -> Iterator[int]:
    product = 1
    for candidate in range(cyk.MAX_MODULUS, 1, -1):
        if math.gcd(candidate, product) == 1:
            product *= candidate
            yield candidate
