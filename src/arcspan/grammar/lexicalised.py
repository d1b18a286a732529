"""The events of the lexicalised model: how they are counted in a treebank, and how each backs off."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from arcspan.chart.forest import Flags, Indices
from arcspan.chart.headed_cyk import (
    CHILD,
    CHILD_TAG,
    CHILD_WORD,
    CHOOSE_HEAD,
    HEAD,
    HEAD_TAG,
    HEAD_WORD,
    LABEL,
    LEFT,
    NOTHING,
    PARENT,
    PREVIOUS,
    RIGHT,
    STEP,
    TOP,
    HeadModel,
    counted,
)
from arcspan.chart.markov_cyk import Automata
from arcspan.grammar.counts import POSITIVE, Counts, Symbols, check_table, count_table
from arcspan.syntax.head_rules import HeadRules
from arcspan.syntax.tree import Tree

# For each distribution: the outcome, the weight of broader contexts, and what each narrower context adds.
BACK_OFF = [
    (HEAD, 5.0, [[LABEL], [HEAD_TAG], [PARENT], [HEAD_WORD]]),
    (CHILD, 5.0, [[STEP, LABEL, PREVIOUS], [HEAD], [HEAD_TAG], [PARENT], [HEAD_WORD]]),
    (CHILD_TAG, 5.0, [[CHILD], [STEP, LABEL], [HEAD, HEAD_TAG, PREVIOUS], [HEAD_WORD]]),
    (CHILD_WORD, 5.0, [[CHILD_TAG, CHILD, LABEL], [STEP, HEAD, HEAD_TAG], [HEAD_WORD]]),
]


def head_contests(counts: Counts, symbols: Symbols, rules: HeadRules) -> Flags:
    """`HeadModel.right_wins`, for the children that each label has in the treebank."""
    names = symbols.names
    right_wins = np.zeros((len(symbols.labels), len(names), len(names)), np.bool_)
    parents = np.repeat(counts.rules[:, 1], counts.rules[:, 2])
    for label, name in enumerate(symbols.labels):
        for left, right in product(np.unique(counts.children[parents == label]).tolist(), repeat=2):
            right_wins[label, left, right] = rules.head_child(name, [names[left], names[right]])
    return right_wins


def count_events(trees: Sequence[Tree], symbols: Symbols, right_wins: Flags) -> Indices:
    events = Counter[tuple[int, ...]]()
    blank = (NOTHING,) * 4
    for tree in trees:
        found: dict[int, tuple[int, int]] = {}  # Each phrase's head tag and word.
        for node, parent, label, children in reversed(list(symbols.phrases(tree))):
            nodes: list[Any] = node.children
            heads = [
                found[id(child)] if symbol < symbols.root else (symbol, symbols.word_ids[child.children[0]])
                for child, symbol in zip(nodes, children)
            ]
            head = 0
            for rival in range(1, len(children)):
                head = rival if right_wins[label, children[head], children[rival]] else head
            found[id(node)] = heads[head]
            context = (parent, label, children[head], *heads[head])
            events[CHOOSE_HEAD, *context, *blank] += 1
            for side, modifiers in (RIGHT, range(head + 1, len(children))), (LEFT, range(head - 1, -1, -1)):
                previous = NOTHING
                for modifier in modifiers:
                    events[side, *context, previous, children[modifier], *heads[modifier]] += 1
                    previous = children[modifier]
                events[side, *context, previous, *blank[1:]] += 1
        events[TOP, symbols.root, symbols.root, *blank, symbols.root, *found[id(tree)]] += 1
    return count_table(events)


def head_model(events: Indices, right_wins: Flags, symbols: Symbols, automata: Automata) -> HeadModel:
    labels, names, words = range(len(symbols.labels)), range(-1, len(symbols.names)), range(-1, len(symbols.words))
    check_table(events, range(TOP + 1), labels, labels, names, names, words, names, names, names, words, POSITIVE)
    if right_wins.dtype != np.bool_ or right_wins.shape != (len(labels), names.stop, names.stop):
        raise ValueError("the grammar's table of heads has the wrong type or shape")
    chains = np.full((len(BACK_OFF), 2 * CHILD_WORD), -2, np.int32)
    for chain, (outcome, _, levels) in zip(chains, BACK_OFF):
        places = [outcome, *(column for level in levels for column in [*level, -1])]
        chain[: len(places)] = places
    head_tags = np.ones((names.stop, names.stop))
    chosen = events[events[:, STEP] == CHOOSE_HEAD]
    np.add.at(head_tags, (chosen[:, LABEL], chosen[:, HEAD_TAG]), chosen[:, -1])
    return HeadModel(
        counted(np.ascontiguousarray(events), chains),
        chains,
        np.array([weight for _, weight, _ in BACK_OFF]),
        automata.categories,
        automata.first_categories,
        np.ascontiguousarray(right_wins),
        (head_tags / head_tags.sum(axis=1, keepdims=True))[:, len(labels) :].copy(),
    )
