"""CYK for a treebank's grammar, over the edges that the coarse chart finds likely.

A category is a symbol under a parent. Each label's rules are an automaton that reads children from left to right:

    state(i, j)     ← category(i, j)                 the first child
    state(i, j)     ← state(i, k) category(k, j)     a middle child
    category(i, j)  ← state(i, k) category(k, j)     the last child
    category(i, j)  ← category(i, j)                 the only child
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from arcspan.chart.coarse_spans import FIRST, LAST, MIDDLE, ONLY, CoarseChart, Limits
from arcspan.chart.forest import Flags, Indices, Scores
from arcspan.chart.span_forest import CATEGORY, SYMBOL, SpanForest, built
from arcspan.jit import inner_kernel, kernel

_MAX_STEPS = 1 << 31


class Automata(NamedTuple):
    """Categories are sorted by symbol, so the root is the last before the tags."""

    categories: Indices  # [category, (symbol, parent's label, first state)]
    first_categories: Indices  # [symbol + 1]
    finished: Indices  # [state, 2]: the range of categories whose phrases pass through the state
    moves: Indices  # [state, child's symbol, whether it is the last] -> move, or 0 for none
    targets: Indices  # [move] -> state
    log_probs: Scores  # [move]
    coarse: Scores  # The weights of the coarse chart.


def markov_forest(
    automata: Automata, leaves: Scores, chart: CoarseChart, limits: Limits, least: float, best_only: bool
) -> SpanForest | None:
    """The trees whose edges all have a coarse posterior above `least`. None if they are too many.

    `leaves[word, tag's category]` is the word's probability. `best_only` leaves out edges that no best subtree uses.
    """
    kept = _kept_categories(automata, chart, limits, least)
    return built(partial(_fill, automata, leaves, chart, limits, kept, least, best_only), len(leaves))


@kernel
def _kept_categories(automata: Automata, chart: CoarseChart, limits: Limits, least: float) -> Flags:
    """[span, category of a label]; and in the last rows, [start, category] for any end."""
    inside, outside, mass, _ = chart
    length, label_count, block = len(limits.kind), limits.reach.shape[1] - 1, inside.shape[1] // 4
    categories, first_categories, coarse = automata.categories, automata.first_categories, automata.coarse
    root = first_categories[label_count] - 1
    kept = np.zeros((len(inside) + length, root + 1), np.bool_)
    kept[len(inside) - length, root] = kept[len(inside), root] = True
    for end in range(1, length + 1):
        for start in range(end):
            span = end * (end - 1) // 2 + start
            for label in range(label_count - 1 if mass[span] > least else 0):
                if inside[span, label] * outside[span, label] > least:
                    for category in range(first_categories[label], first_categories[label + 1]):
                        share = 0.0
                        for place in range(
                            categories[category, 1], limits.reach[limits.kind[start, end], label], block
                        ):
                            share += coarse[label, place] * outside[span, place]
                        if share * inside[span, label] > least:
                            kept[span, category] = kept[len(inside) + start, category] = True
    return kept


class _Work(NamedTuple):
    edges: Indices
    scores: Scores
    items: Indices
    best: Scores  # [item]
    following: Indices  # [item] -> the next of its list
    lists: Indices  # [span, label, 2] -> the first of the label's states, and of its possible children
    latest: Indices  # [category, or state after the categories] -> item
    counts: Indices  # Edges, items, the span's first item, and whether to keep the best only.


@inner_kernel
def _add(
    work: _Work, key: int, symbol: int, label: int, start: int, end: int, left: int, right: int, score: float
) -> None:
    """Add an edge to the span's item for `key`. A new item joins a list of `label`. Past the room, only count."""
    edge, item = work.counts[0], work.latest[key]
    if edge >= len(work.edges) or work.counts[1] >= len(work.items):
        work.counts[0] = len(work.edges) + 1
        return
    total = score + work.best[left] + work.best[right]
    if item < work.counts[2]:
        item = work.latest[key] = work.counts[1]
        work.counts[1] += 1
        work.items[item, 0], work.items[item, 1], work.items[item, 2], work.items[item, 3] = start, end, symbol, key
        span, side = end * (end - 1) // 2 + start, 1 if symbol >= 0 else 0
        work.following[item], work.lists[span, label, side] = work.lists[span, label, side], item
        work.best[item] = total
    elif total > work.best[item]:
        work.best[item] = total
    elif work.counts[3]:
        return
    work.edges[edge, 0], work.edges[edge, 1], work.edges[edge, 2], work.edges[edge, 3] = item, left, right, edge
    work.scores[edge] = score
    work.counts[0] += 1


@inner_kernel
def _move(
    work: _Work, automata: Automata, kept: Flags, state: int, last: int, start: int, end: int, left: int, child: int
) -> None:
    """Read a child in a state."""
    move = automata.moves[state, work.items[child, SYMBOL], last]
    if move:
        categories, low, score = automata.categories, automata.finished[state, 0], automata.log_probs[move]
        if last:
            for key in range(low, automata.finished[state, 1]):
                if kept[end * (end - 1) // 2 + start, key]:
                    _add(work, key, categories[key, 0], categories[key, 1], start, end, left, child, score)
        else:
            _add(work, len(categories) + automata.targets[move], -1, categories[low, 0], start, end, left, child, score)


@kernel
def _fill(
    automata: Automata,
    leaves: Scores,
    chart: CoarseChart,
    limits: Limits,
    kept: Flags,
    least: float,
    best_only: bool,
    edges: Indices,
    scores: Scores,
    items: Indices,
) -> tuple[int, int, int]:
    inside, outside, mass, emissions = chart
    categories, first_categories, coarse = automata.categories, automata.first_categories, automata.coarse
    length, label_count, block = len(leaves), limits.reach.shape[1] - 1, inside.shape[1] // 4
    first_leaf, steps = first_categories[label_count], 0
    best, following = np.empty(len(items)), np.empty(len(items), np.int32)
    lists = np.zeros((len(inside), label_count, 2), np.int32)
    latest, counts = np.zeros(len(categories) + len(automata.moves), np.int32), np.zeros(4, np.int32)
    best[0], counts[1], counts[3] = 0.0, 1, best_only
    work = _Work(edges, scores, items, best, following, lists, latest, counts)
    for end in range(1, length + 1):
        for start in range(end - 1, -1, -1):
            span, limit = end * (end - 1) // 2 + start, limits.kind[start, end]
            counts[2] = counts[1]
            if mass[span] <= least:
                continue

            # Middle and last children.
            for label in range(label_count):
                for last in range(2):
                    place = label if last else FIRST * block + label
                    if place >= limits.reach[limit, label_count] or inside[span, place] * outside[span, place] <= least:
                        continue
                    role = (LAST if last else MIDDLE) * block + label
                    for split in range(start + 1, end):
                        left, right = split * (split - 1) // 2 + start, span + split - start
                        child = lists[right, label, 1] if lists[left, label, 0] else 0
                        while child:
                            symbol = items[child, SYMBOL]
                            share = (
                                inside[right, symbol]
                                if symbol < label_count
                                else emissions[split, symbol - label_count]
                            )
                            share *= inside[left, FIRST * block + label] * coarse[symbol, role] * outside[span, place]
                            reach = limits.reach[limits.kind[split, end], min(symbol, label_count)]
                            begun = lists[left, label, 0] if share > least and role < reach else 0
                            while begun:
                                _move(
                                    work,
                                    automata,
                                    kept,
                                    items[begun, CATEGORY] - len(categories),
                                    last,
                                    start,
                                    end,
                                    begun,
                                    child,
                                )
                                begun, steps = following[begun], steps + 1
                            child = following[child]

            # Tags.
            for category in range(first_leaf, len(categories) if end - start == 1 else 0):
                probability = leaves[start, category - first_leaf]
                if probability > 0.0:
                    symbol, parent, share = categories[category, 0], categories[category, 1], 0.0
                    for place in range(parent, limits.reach[limit, label_count], block):
                        share += coarse[symbol, place] * outside[span, place]
                    if share * emissions[start, symbol - label_count] > least:
                        _add(work, category, symbol, parent, start, end, 0, 0, np.log(probability))

            # Only children, from the lowest label up, and then first children.
            for last in range(1, -1, -1):
                for label in range(label_count):
                    place, child = (ONLY if last else FIRST) * block + label, lists[span, label, 1]
                    while child:
                        symbol, state = items[child, SYMBOL], -1
                        share = inside[span, symbol] if symbol < label_count else emissions[start, symbol - label_count]
                        share *= coarse[symbol, place] * outside[span, place]
                        if share > least and place < limits.reach[limit, min(symbol, label_count)]:
                            for category in range(first_categories[label], first_categories[label + 1]):
                                if categories[category, 2] != state and kept[len(inside) + start, category]:
                                    state = categories[category, 2]
                                    _move(work, automata, kept, state, last, start, end, 0, child)
                        child = following[child]
            if counts[0] > len(edges) or steps > _MAX_STEPS:
                return -1, 0, 0
    return counts[0], counts[1], latest[first_leaf - 1]
