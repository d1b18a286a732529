"""Totals over the derivations that no sentence bounds: those of the empty string, and chains of links."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from arcspan.chart.forest import Scores
from arcspan.errors import InputError, LimitError
from arcspan.grammar.binarised import BinaryGrammar
from arcspan.grammar.graphs import components

MAX_CYCLE_SYMBOLS = 4_000
MAX_EMPTY_NODES = 10**12  # Far past this, even the logarithms overflow.

_Rules = list[tuple[int, int, int, float]]  # parent, left, right, weight


def empty_best(grammar: BinaryGrammar, weights: Sequence[float]) -> list[float]:
    """For each symbol, the best score of a derivation of the empty string."""
    values = _start_values(grammar, 0.0)
    for _, _, rules in _empty_groups(grammar, weights):
        _relax(values, rules)
    return values


def empty_log_sums(grammar: BinaryGrammar, weights: Sequence[float], counting: bool = False) -> list[float]:
    """For each symbol, the log of the total weight of those derivations. Counting makes a cycle infinite."""
    values = _start_values(grammar, 0.0)
    for members, is_cycle, rules in _empty_groups(grammar, weights):
        if not is_cycle:
            terms = [weight + values[left] + values[right] for _, left, right, weight in rules]
            values[members[0]] = float(np.logaddexp.reduce(terms))
        elif counting:
            for member in members:
                values[member] = math.inf
        else:
            _solve_cycle(grammar, values, members, rules)
    return values


def empty_counts(grammar: BinaryGrammar, modulus: float) -> list[float]:
    """For each symbol, how many such derivations it has. Under a modulus other than 0, infinity is 0."""
    values = _start_values(grammar, 1.0)
    reduced: Callable[[float], float] = (lambda count: count % modulus) if modulus else float
    for members, is_cycle, rules in _empty_groups(grammar, [1.0] * len(grammar.rules)):
        count = 0.0 if modulus else math.inf
        if not is_cycle:
            count = reduced(sum(reduced(values[left] * values[right]) for _, left, right, _ in rules))
        for member in members:
            values[member] = count
    return values


def log_sums(grammar: BinaryGrammar, weights: Sequence[float]) -> tuple[list[float], list[Scores]]:
    """`empty_log_sums`; and for each cycle, the log of the total weight of its `[parent, child]` chains."""
    empty = empty_log_sums(grammar, weights)
    _check_cycle_size(max(map(len, grammar.cycles), default=0))
    matrices = [np.zeros((len(cycle), len(cycle))) for cycle in grammar.cycles]
    places = {symbol: (cycle, matrix) for cycle, matrix in zip(grammar.cycles, matrices) for symbol in cycle}
    for link in grammar.links:
        if link.parent in places:
            cycle, matrix = places[link.parent]
            if link.child in cycle:
                weight = math.exp(weights[link.rule] + empty[link.empty])
                matrix[link.parent - cycle.start, link.child - cycle.start] += weight
    sums = [_star(matrix, _cycle_name(grammar, cycle)) for cycle, matrix in zip(grammar.cycles, matrices)]
    for cycle, matrix in zip(grammar.cycles, sums):
        if not matrix.all():
            raise LimitError(f"{_cycle_name(grammar, cycle)} has a chain of rules less probable than 1e-308")
    return empty, [np.log(matrix) for matrix in sums]


def _start_values(grammar: BinaryGrammar, one: float) -> list[float]:
    return [one] + [-math.inf] * (len(grammar.labels) - 1)


def _empty_groups(grammar: BinaryGrammar, weights: Sequence[float]) -> Iterator[tuple[list[int], bool, _Rules]]:
    """The nullable symbols from the bottom up, a cycle at a time, with their rules."""
    rules = {
        symbol: [(*grammar.rules[number][:3], weights[number]) for number in numbers]
        for symbol, numbers in grammar.empty_rules().items()
    }
    children = {symbol: [child for rule in own for child in rule[1:3]] for symbol, own in rules.items()}
    sizes = dict.fromkeys(rules, 0)
    for members, is_cycle in components(children):
        if own := [rule for member in members for rule in rules[member]]:
            size = 1 + max(sizes[left] + sizes[right] for _, left, right, _ in own)
            if size > MAX_EMPTY_NODES:
                raise LimitError(f"empty rules nest into trees of more than {MAX_EMPTY_NODES:,} nodes")
            sizes.update(dict.fromkeys(members, size))
            yield members, is_cycle, own


def _relax(values: list[float], rules: _Rules) -> None:
    """Raise each parent to its best score. A best derivation repeats no rule on its way down."""
    for _ in rules:
        changed = False
        for parent, left, right, weight in reversed(rules):
            if (score := weight + values[left] + values[right]) > values[parent]:
                values[parent], changed = score, True
        if not changed:
            return


def _solve_cycle(grammar: BinaryGrammar, values: list[float], members: list[int], rules: _Rules) -> None:
    """The least solution of `x[A] = Σ weight · x[B] · x[C]`, by Newton's method from 0."""
    name, size = _cycle_name(grammar, members), len(members)
    _check_cycle_size(size)
    _relax(values, rules)
    # Each unknown is a multiple of its best derivation, so none underflows. The last is the constant 1.
    place = {member: position for position, member in enumerate(members)}
    parents, lefts, rights = np.array([[place.get(symbol, size) for symbol in rule[:3]] for rule in rules]).T
    factors = np.exp([weight + values[b] + values[c] - values[a] for a, b, c, weight in rules])
    unknowns = np.append(np.zeros(size), 1.0)
    for _ in range(200):
        shortfall = np.bincount(parents, factors * unknowns[lefts] * unknowns[rights], size) - unknowns[:size]
        if (shortfall <= 1e-15 * unknowns[:size]).all():
            break
        slopes = np.zeros((size, size + 1))
        np.add.at(slopes, (parents, lefts), factors * unknowns[rights])
        np.add.at(slopes, (parents, rights), factors * unknowns[lefts])
        unknowns[:size] += _star(slopes[:, :size], name) @ shortfall
    for member, multiple in zip(members, unknowns):
        values[member] += math.log(multiple)


def _star(matrix: Scores, name: str) -> Scores:
    """I + M + M² + …, by halves. Only the diagonal is subtracted from, so small entries stay accurate."""
    if len(matrix) == 1:
        if matrix[0, 0] >= 1.0:
            raise InputError(f"the probabilities around {name} have no finite sum; --normalise mends that")
        return 1.0 / (1.0 - matrix)
    half = len(matrix) // 2
    upper = _star(matrix[:half, :half], name)
    down, up = upper @ matrix[:half, half:], matrix[half:, :half] @ upper
    lower = _star(matrix[half:, half:] + matrix[half:, :half] @ down, name)
    return np.block([[upper + down @ lower @ up, down @ lower], [lower @ up, lower]])


def _check_cycle_size(size: int) -> None:
    if size > MAX_CYCLE_SYMBOLS:
        raise LimitError(f"a cycle of {size:,} symbols is past the limit of {MAX_CYCLE_SYMBOLS:,} for sums")


def _cycle_name(grammar: BinaryGrammar, members: Sequence[int]) -> str:
    return f"the cycle through {next(filter(None, (grammar.labels[member] for member in members)))}"
