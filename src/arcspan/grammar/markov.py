"""From a treebank's rule counts to the automata that the chart reads."""

from collections import Counter
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.coarse_spans import FIRST, LAST, MIDDLE, ONLY, ROLES, block_size
from arcspan.chart.forest import Indices, Scores
from arcspan.chart.markov_cyk import Automata
from arcspan.grammar.counts import Counts, Symbols

MAX_LABELS = 1_000
MAX_MOVES = 1 << 26

_State = tuple[int, int, tuple[int, ...]]
_START = _ANY = -1  # Before the first child; any parent.
_BROADER_WEIGHT = 0.2  # For each distinct child of a state, how many the broader state counts as.
_UNSEEN_IN_ROLE = 1e-7  # The coarse grammar derives any sentence, so it can always say which fragments are likely.


def automata_of(counts: Counts, symbols: Symbols, parent_annotation: bool, markov_order: int) -> Automata:
    """A state remembers the label, its parent with `parent_annotation`, and `markov_order` children.

    The order -1 remembers them all and smooths nothing, so each rule has its relative frequency.
    """
    root, symbol_count = symbols.root, len(symbols.names)
    if root >= MAX_LABELS:
        raise ValueError(f"the grammar has {root + 1:,} labels, and the limit is {MAX_LABELS:,}")
    pairs = np.unique(np.concatenate([counts.rules[:, 1::-1], counts.leaves[:, 1:3]]), axis=0)
    if pairs[pairs[:, 0] == root].tolist() != [[root, root]]:
        raise ValueError("the grammar's root is missing or has a parent")
    first_categories = np.searchsorted(pairs[:, 0], np.arange(symbol_count + 1)).astype(np.int32)
    states, seen = _States(markov_order), Counter[tuple[int, int, bool]]()
    children = iter(counts.children[:, 0].tolist())
    for parent, label, length, count in counts.rules.tolist():
        state = states.number(label, parent if parent_annotation else _ANY, (_START,))
        for place, child in enumerate(islice(children, length), 1):
            seen[state, child, place == length] += count
            state = states.after(state, child) if place < length else state
    if 2 * len(states.keys) * symbol_count > MAX_MOVES:
        raise ValueError(f"{len(states.keys):,} states of {symbol_count:,} symbols are too many; lower markov_order")

    categories = np.column_stack([pairs, np.zeros(len(pairs), np.int32)])
    category_of = {}
    for category, (label, parent) in enumerate(pairs[: first_categories[root + 1]].tolist()):
        categories[category, 2] = states.number(label, parent if parent_annotation else _ANY, (_START,))
        category_of[label, parent] = (category, category + 1)
        category_of[label, _ANY] = (first_categories[label], first_categories[label + 1])
    return Automata(
        categories,
        first_categories,
        np.array([category_of[key[:2]] for key in states.keys], np.int32),
        states.log_probs(seen, symbol_count),
        states.targets(symbol_count),
        _coarse_weights(counts.rules, counts.children[:, 0], root + 1, symbol_count),
    )


class _States:
    """Each is a label, a parent and the latest children. It is numbered after the states that it falls back on."""

    def __init__(self, markov_order: int) -> None:
        self._order = markov_order
        self.keys: list[_State] = []
        self._numbers: dict[_State, int] = {}
        self._broader: list[int | None] = []  # The state that smooths its probabilities.
        self._shorter: list[int | None] = []  # The state that says where its unseen children lead.
        self._after: dict[tuple[int, int], int] = {}

    def number(self, label: int, parent: int, history: tuple[int, ...]) -> int:
        if (key := (label, parent, history)) not in self._numbers:
            broader = shorter = None
            if self._order >= 0:
                shorter = self.number(label, parent, history[1:]) if history else None
                if len(history) <= 1 and parent != _ANY:
                    broader = self.number(label, _ANY, history)
                elif history != (_START,):
                    broader = shorter
            self._numbers[key] = len(self.keys)
            self.keys.append(key)
            self._broader.append(broader)
            self._shorter.append(shorter)
        return self._numbers[key]

    def after(self, state: int, child: int) -> int:
        if (state, child) not in self._after:
            label, parent, history = self.keys[state]
            remembered = (*history, child)[max(len(history) + 1 - self._order, 0) if self._order >= 0 else 0 :]
            self._after[state, child] = self.number(label, parent, remembered)
            if (shorter := self._shorter[state]) is not None:
                self.after(shorter, child)
        return self._after[state, child]

    def targets(self, symbol_count: int) -> Indices:
        """[state, child] -> the state with the longest history that was seen."""
        targets = np.full((len(self.keys), symbol_count), -1, np.int32)
        for move, target in self._after.items():
            targets[move] = target
        for state, (row, shorter) in enumerate(zip(targets, self._shorter)):
            np.copyto(row, state if shorter is None else targets[shorter], where=row < 0)
        return targets

    def log_probs(self, seen: Counter[tuple[int, int, bool]], symbol_count: int) -> NDArray[np.float32]:
        """[state, child, whether it is the last], by Witten-Bell interpolation."""
        table = np.zeros((len(self.keys), symbol_count, 2), np.float32)
        table[tuple(np.array(list(seen)).T)] = list(seen.values())
        smoothed = [(state, broader) for state, broader in enumerate(self._broader) if broader is not None]
        for state, broader in reversed(smoothed):
            table[broader] += table[state]
        borrowed = np.zeros(len(table), np.float32)
        states = [state for state, _ in smoothed]
        borrowed[states] = _BROADER_WEIGHT * np.count_nonzero(table, axis=(1, 2))[states].clip(1)
        totals = np.maximum(table.sum(axis=(1, 2)) + borrowed, 1)
        table /= totals[:, None, None]
        for (state, broader), share in zip(smoothed, (borrowed / totals)[states].tolist()):
            table[state] += share * table[broader]
        with np.errstate(divide="ignore"):
            return np.log(table, out=table)


def _coarse_weights(rules: Indices, children: Indices, label_count: int, symbol_count: int) -> Scores:
    _, labels, lengths, frequencies = np.repeat(rules, rules[:, 2], axis=0).T
    positions = np.arange(len(children)) - np.repeat(rules[:, 2].cumsum() - rules[:, 2], rules[:, 2])
    roles = np.select([lengths == 1, positions == 0, positions < lengths - 1], [ONLY, FIRST, MIDDLE], LAST)
    weights = np.zeros((symbol_count, len(ROLES), block_size(label_count)))
    np.add.at(weights, (children, roles, labels), frequencies)
    for rivals in (weights[:, :MIDDLE], weights[:, MIDDLE:]):
        rivals /= np.maximum(rivals.sum(axis=(0, 1)), 1)
    weights[:, :, label_count - 1] += _UNSEEN_IN_ROLE
    weights[:, FIRST:, : label_count - 1] += _UNSEEN_IN_ROLE**2
    weights[label_count:, ONLY, : label_count - 1] += _UNSEEN_IN_ROLE**2
    weights[:label_count, ONLY] = np.triu(weights[:label_count, ONLY], 1)  # No unary rule that closes a cycle.
    return weights.reshape(symbol_count, -1)
