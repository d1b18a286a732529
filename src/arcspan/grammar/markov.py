"""From a treebank's rule counts to the automata that the chart reads, by relative frequency."""

from collections import Counter

import numpy as np

from arcspan.chart.coarse_spans import FIRST, LAST, MIDDLE, ONLY, ROLES, block_size
from arcspan.chart.forest import Indices, Scores
from arcspan.chart.markov_cyk import Automata
from arcspan.grammar.counts import Counts, Symbols

MAX_LABELS = 1_000
MAX_MOVES = 1 << 27

_UNSEEN_IN_ROLE = 1e-7  # The coarse grammar derives any sentence, so it can always say which fragments are likely.


def automata_of(counts: Counts, symbols: Symbols, parent_annotation: bool, markov_order: int) -> Automata:
    """A state remembers the label, its parent with `parent_annotation`, and `markov_order` children (-1: all)."""
    root, symbol_count = symbols.root, len(symbols.names)
    if root >= MAX_LABELS:
        raise ValueError(f"the grammar has {root + 1:,} labels, and the limit is {MAX_LABELS:,}")
    pairs = np.unique(np.concatenate([counts.rules[:, 1::-1], counts.leaves[:, 1:3]]), axis=0)
    if pairs[pairs[:, 0] == root].tolist() != [[root, root]]:
        raise ValueError("the grammar's root is missing or has a parent")
    first_categories = np.searchsorted(pairs[:, 0], np.arange(symbol_count + 1)).astype(np.int32)
    category_of = {(symbol, parent): category for category, (symbol, parent) in enumerate(pairs.tolist())}

    states: dict[tuple[int, int, tuple[int, ...] | None], int] = {}  # No history at all before the first child.
    finished, first_states = [], np.zeros(len(pairs), np.int32)
    moves = Counter[tuple[int, int, int, int]]()
    children, position = counts.children[:, 0].tolist(), 0
    for parent, label, length, count in counts.rules.tolist():
        category, context = category_of[label, parent], parent if parent_annotation else -1
        categories = (category, category + 1) if parent_annotation else first_categories[label : label + 2].tolist()
        path = []
        for read in range(position, position + length):
            remembered = position if markov_order < 0 else max(position, read - markov_order)
            history = tuple(children[remembered:read]) if read > position else None
            path.append(states.setdefault((label, context, history), len(states)))
            if len(states) > len(finished):
                finished.append(categories)
        first_states[category] = path[0]
        for state, child, target in zip(path, children[position : position + length], [*path[1:], -1]):
            moves[state, child, target < 0, target] += count
        position += length
    if 2 * len(states) * symbol_count > MAX_MOVES:
        raise ValueError(f"{len(states):,} states of {symbol_count:,} symbols are too many; lower markov_order")

    state, child, last, target = np.array(list(moves), np.int32).T
    frequencies = np.array(list(moves.values()), np.float64)
    table = np.zeros((len(states), symbol_count, 2), np.int32)
    table[state, child, last] = np.arange(1, len(moves) + 1)
    log_probs = np.log(frequencies / np.bincount(state, frequencies)[state])
    return Automata(
        np.column_stack([pairs, first_states]),
        first_categories,
        np.array(finished, np.int32),
        table,
        np.append(0, target).astype(np.int32),
        np.append(0.0, log_probs),
        _coarse_weights(counts.rules, counts.children[:, 0], root + 1, symbol_count),
    )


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
