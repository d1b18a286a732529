"""CYK with head words, in the manner of Collins's model 1, and the smoothed counts that score its edges.

A phrase begins as its head child, takes modifiers on the right until it stops, and then on the left until it stops:

    right(i, j)  ← whole(i, j)                  left(i, j)  ← right(i, j)
    right(i, j)  ← right(i, k) whole(k, j)      left(i, j)  ← whole(i, k) left(k, j)
    whole(i, j)  ← left(i, j)

An item holds its category and its head's position and tag; an open one also its head child and its latest modifier.
A head must outrank each of its sisters, so a tree has just one derivation.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.coarse_spans import Limits
from arcspan.chart.forest import Flags, Indices, Scores
from arcspan.chart.span_forest import CATEGORY, SYMBOL, SpanForest, built
from arcspan.jit import inner_kernel, kernel

# An event's columns, and the values of STEP. NOTHING is no modifier so far, or as a CHILD the stop.
STEP, PARENT, LABEL, HEAD, HEAD_TAG, HEAD_WORD, PREVIOUS, CHILD, CHILD_TAG, CHILD_WORD = range(10)
CHOOSE_HEAD, RIGHT, LEFT, TOP = range(4)
NOTHING = -1

_OF_HEAD, _OF_CHILD, _OF_TAG, _OF_WORD = range(4)  # The distributions.
_WHOLE, _BARE_LEFT = 0, 3  # With RIGHT and LEFT, the kinds of item. A bare one has no modifier yet, and needs one.
_SPAN_SLOTS = 1 << 16
_MAX_STEPS = 1 << 25

Table = NDArray[np.uint64]


class HeadModel(NamedTuple):
    table: Table  # [slot, 2]: a hash of a context or of an outcome in it; its count, plus its distinct outcomes << 40
    chains: Indices  # [distribution, place]: the outcome's column, then each level's further columns and a -1; a -2
    diversity: Scores  # [distribution]: how many events the broader context counts as, for each distinct outcome
    categories: Indices  # As in `Automata`.
    first_categories: Indices
    right_wins: Flags  # [label, left child, right child]: whether the right one has the better claim to be head


def counted(events: Indices, chains: Indices) -> Table:
    """The table of `events`, whose last column is a count."""
    size = 1 << (4 * len(events)).bit_length()
    while not _count(table := np.zeros((size, 2), np.uint64), events, chains):
        size *= 2
    return table


def headed_forest(
    model: HeadModel, words: Indices, emissions: Scores, allowed: Indices, limits: Limits, best_only: bool
) -> SpanForest | None:
    """The trees whose nodes are all among `allowed`, which are items of a PCFG's forest. None if they are too many."""
    return built(partial(_fill, model, words, emissions, allowed, limits, best_only), len(words))


@inner_kernel
def _mix(key: np.uint64, value: int) -> np.uint64:
    key = (key ^ np.uint64(value + 2)) * np.uint64(0x9E3779B97F4A7C15)
    return key ^ (key >> np.uint64(29))


@inner_kernel
def _slot(table: Table, key: np.uint64) -> np.uint64:
    """Where the key is, or would go."""
    mask = np.uint64(len(table) - 1)
    slot = key & mask
    while table[slot, 0] != key and table[slot, 0] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _count(table: Table, events: Indices, chains: Indices) -> bool:
    """False if the table is too small."""
    used = 0
    for row in range(len(events)):
        step, count = events[row, STEP], np.uint64(events[row, CHILD_WORD + 1])
        last = _OF_CHILD if events[row, CHILD] == NOTHING else _OF_WORD
        for chain in range(
            _OF_HEAD if step == CHOOSE_HEAD else _OF_CHILD, 1 + (_OF_HEAD if step == CHOOSE_HEAD else last)
        ):
            key, place = np.uint64(chain + 1) << np.uint64(40), 1
            while chains[chain, place] != -2:
                if chains[chain, place] >= 0:
                    key = _mix(key, events[row, chains[chain, place]])
                elif 4 * (used + 2) > 3 * len(table):
                    return False
                else:
                    joint = _mix(~key, events[row, chains[chain, 0]])
                    slot = _slot(table, joint)
                    is_new = table[slot, 0] == 0
                    table[slot, 0], table[slot, 1] = joint, table[slot, 1] + count
                    slot = _slot(table, key)
                    used += is_new + (table[slot, 0] == 0)
                    table[slot, 0], table[slot, 1] = key, table[slot, 1] + count + (np.uint64(is_new) << np.uint64(40))
                place += 1
    return True


@inner_kernel
def _smoothed(
    table: Table, chains: Indices, diversity: Scores, chain: int, event: Indices, probability: float
) -> float:
    """Witten-Bell interpolation, from `probability` through ever narrower contexts."""
    key, place, count = np.uint64(chain + 1) << np.uint64(40), 1, 1.0
    while chains[chain, place] != -2:
        if chains[chain, place] >= 0:
            key = _mix(key, event[chains[chain, place]])
        else:
            context = table[_slot(table, key), 1]
            if context == 0:
                break
            if count > 0.0:
                count = float(table[_slot(table, _mix(~key, event[chains[chain, 0]])), 1])
            borrowed = diversity[chain] * float(context >> np.uint64(40))
            probability = (count + borrowed * probability) / (float(context & np.uint64((1 << 40) - 1)) + borrowed)
        place += 1
    return probability


class _Work(NamedTuple):
    edges: Indices
    scores: Scores
    items: Indices
    heads: Indices  # [item, (position, tag, head child, latest modifier, kind, next item of its list)]
    best: Scores
    lists: Indices  # [span, label, kind] -> the first item. Whole items are all under label 0.
    slots: Indices  # A hash table of the span's items.
    counts: Indices  # Edges, items, the span's first item, whether to keep the best only, and the span's start and end.
    event: Indices
    words: Indices
    emissions: Scores
    model: HeadModel


@inner_kernel
def _add(
    work: _Work, kind: int, category: int, head: tuple[int, int, int, int], left: int, right: int, probability: float
) -> None:
    """Add an edge to one of the span's items. `head` is its first four columns of `heads`."""
    edge, heads, counts = work.counts[0], work.heads, work.counts
    if edge >= len(work.edges) or counts[1] >= len(heads) or 2 * (counts[1] - counts[2]) > _SPAN_SLOTS:
        counts[0] = len(work.edges) + 1
        return
    key = _mix(
        _mix(np.uint64(category * 4 + kind) << np.uint64(32), head[0] << 16 | head[1]), head[2] * 65537 + head[3]
    )
    slot = np.int64(key >> np.uint64(48))
    item = work.slots[slot]
    while item >= counts[2] and not (
        heads[item, 4] == kind
        and work.items[item, CATEGORY] == category
        and (heads[item, 0], heads[item, 1], heads[item, 2], heads[item, 3]) == head
    ):
        slot = (slot + 1) % _SPAN_SLOTS
        item = work.slots[slot]
    score = np.log(probability)
    total = score + work.best[left] + work.best[right]
    if item < counts[2]:
        item = work.slots[slot] = counts[1]
        counts[1] += 1
        symbol, span = work.model.categories[category, 0], counts[5] * (counts[5] - 1) // 2 + counts[4]
        work.items[item, 0], work.items[item, 1], work.items[item, CATEGORY] = counts[4], counts[5], category
        work.items[item, SYMBOL] = symbol if kind == _WHOLE else -1
        heads[item, 0], heads[item, 1], heads[item, 2], heads[item, 3] = head
        label, listed = 0 if kind == _WHOLE else symbol, min(kind, LEFT)
        heads[item, 4], heads[item, 5], work.lists[span, label, listed] = kind, work.lists[span, label, listed], item
        work.best[item] = total
    elif total > work.best[item]:
        work.best[item] = total
    elif counts[3]:
        return
    work.edges[edge, 0], work.edges[edge, 1], work.edges[edge, 2], work.edges[edge, 3] = item, left, right, edge
    work.scores[edge] = score
    counts[0] += 1


@inner_kernel
def _probability(work: _Work, step: int, category: int, head: tuple[int, int, int, int], child: int) -> float:
    """Of choosing the head child, or of a modifier with its tag and word, or for child 0 of stopping."""
    event, (table, chains, diversity, categories, first_categories, _) = work.event, work.model
    event[STEP], event[LABEL], event[PARENT] = step, categories[category, 0], categories[category, 1]
    event[HEAD_WORD] = work.words[head[0]] if step != TOP else NOTHING
    event[HEAD_TAG], event[HEAD], event[PREVIOUS], event[CHILD] = head[1], head[2], head[3], NOTHING
    if child:
        position, tag = work.heads[child, 0], work.heads[child, 1]
        event[CHILD], event[CHILD_TAG], event[CHILD_WORD] = work.items[child, SYMBOL], tag, work.words[position]
    chain = _OF_HEAD if step == CHOOSE_HEAD else _OF_CHILD
    probability = _smoothed(table, chains, diversity, chain, event, 1 / len(first_categories))
    if child:
        if event[CHILD] != tag:
            probability *= _smoothed(table, chains, diversity, _OF_TAG, event, 1 / work.emissions.shape[1])
        emission = work.emissions[position, tag - work.lists.shape[1]]
        probability *= _smoothed(table, chains, diversity, _OF_WORD, event, emission)
    return probability


@inner_kernel
def _head_of(heads: Indices, item: int) -> tuple[int, int, int, int]:
    return np.int64(heads[item, 0]), np.int64(heads[item, 1]), np.int64(heads[item, 2]), np.int64(heads[item, 3])


@kernel
def _fill(
    model: HeadModel,
    words: Indices,
    emissions: Scores,
    allowed: Indices,
    limits: Limits,
    best_only: bool,
    edges: Indices,
    scores: Scores,
    items: Indices,
) -> tuple[int, int, int]:
    categories, first_categories, right_wins = model.categories, model.first_categories, model.right_wins
    length, label_count, steps = len(words), len(right_wins), 0
    first_leaf, span_count = first_categories[label_count], length * (length + 1) // 2

    # An open item must lie inside an allowed one. earliest[kind, end, category] is the first start of such an item.
    kept, kept_leaves = np.zeros((span_count, first_leaf), np.bool_), np.zeros((length, len(categories)), np.bool_)
    earliest = np.full((3, length + 2, first_leaf), length, np.int32)
    for row in range(len(allowed)):
        start, end, category = allowed[row, 0], allowed[row, 1], allowed[row, CATEGORY]
        if category >= first_leaf:
            kept_leaves[start, category] = True
        else:
            kept[end * (end - 1) // 2 + start, category] = True
            earliest[LEFT, end, category] = min(earliest[LEFT, end, category], start)
    for end in range(length, 0, -1):
        for category in range(first_leaf):
            earliest[RIGHT, end, category] = min(earliest[RIGHT, end + 1, category], earliest[LEFT, end, category])

    heads, best = np.empty((len(items), 6), np.int32), np.empty(len(items))
    lists, counts = np.zeros((span_count, label_count, 3), np.int32), np.zeros(6, np.int32)
    slots, event = np.zeros(_SPAN_SLOTS, np.int32), np.zeros(CHILD_WORD + 1, np.int32)
    wholes = np.zeros(span_count, np.int32)  # Those of finished spans, close together.
    best[0], counts[1], counts[3] = 0.0, 1, best_only
    work = _Work(edges, scores, items, heads, best, lists, slots, counts, event, words, emissions, model)
    for end in range(1, length + 1):
        for start in range(end - 1, -1, -1):
            span, limit = end * (end - 1) // 2 + start, limits.kind[start, end]
            counts[2], counts[4], counts[5] = counts[1], start, end

            # Modifiers.
            for split in range(start + 1, end if limits.reach[limit, label_count] else 0):
                left, right = split * (split - 1) // 2 + start, span + split - start
                for side in range(RIGHT, LEFT + 1):
                    child = wholes[right if side == RIGHT else left]
                    while child:
                        symbol, label = items[child, SYMBOL], categories[items[child, CATEGORY], 1]
                        reach = limits.reach[limits.kind[items[child, 0], items[child, 1]], min(symbol, label_count)]
                        opened = lists[left if side == RIGHT else right, label, side] if reach > label_count else 0
                        while opened:
                            category, head = items[opened, CATEGORY], _head_of(heads, opened)
                            wins = (
                                right_wins[label, symbol, head[2]]
                                if side == LEFT
                                else not right_wins[label, head[2], symbol]
                            )
                            if wins and earliest[side, end, category] <= start:
                                probability = _probability(work, side, category, head, child)
                                _add(work, side, category, (*head[:3], np.int64(symbol)), opened, child, probability)
                                steps += 1
                            opened = heads[opened, 5]
                        child = heads[child, 5]

            # Stops. In a known bracket a phrase must end.
            for label in range(label_count if counts[1] > counts[2] else 0):
                for side in range(RIGHT, LEFT + 1):
                    opened = lists[span, label, side] if label < limits.reach[limit, label_count] else 0
                    while opened:
                        category, head = items[opened, CATEGORY], _head_of(heads, opened)
                        if earliest[LEFT, end, category] <= start if side == RIGHT else kept[span, category]:
                            probability = _probability(work, side, category, head, 0)
                            head = (head[0], head[1], head[2] if side == RIGHT else NOTHING, NOTHING)
                            _add(work, LEFT if side == RIGHT else _WHOLE, category, head, opened, 0, probability)
                        opened = heads[opened, 5]
                    if limit:
                        lists[span, label, side] = 0

            for category in range(first_leaf, len(categories) if end - start == 1 else 0):
                if kept_leaves[start, category]:
                    _add(
                        work, _WHOLE, category, (start, np.int64(categories[category, 0]), NOTHING, NOTHING), 0, 0, 1.0
                    )

            # Head children: of phrases that end here, from the lowest label up, and then of those that go on.
            for turn in range(label_count + 1 if lists[span, 0, _WHOLE] else 0):
                child = lists[span, 0, _WHOLE]
                while child:
                    symbol, label = items[child, SYMBOL], categories[items[child, CATEGORY], 1]
                    reach = limits.reach[limit, min(symbol, label_count)]
                    ends = turn == label < reach and not label <= symbol < label_count
                    goes_on = turn == label_count < reach and symbol != label_count - 1
                    head = (np.int64(heads[child, 0]), np.int64(heads[child, 1]), np.int64(symbol), NOTHING)
                    for category in range(
                        first_categories[label], first_categories[label + 1] if ends or goes_on else 0
                    ):
                        if kept[span, category] if ends else earliest[RIGHT, end, category] <= start:
                            probability = _probability(work, CHOOSE_HEAD, category, head, 0)
                            if goes_on and earliest[RIGHT, end + 1, category] <= start:
                                _add(work, RIGHT, category, head, child, 0, probability)
                            if earliest[LEFT, end, category] < start + ends:
                                probability *= _probability(work, RIGHT, category, head, 0)
                                if ends:
                                    probability *= _probability(work, LEFT, category, head, 0)
                                closed = (head[0], head[1], NOTHING if ends else head[2], NOTHING)
                                _add(work, _WHOLE if ends else _BARE_LEFT, category, closed, child, 0, probability)
                    child = heads[child, 5]
            wholes[span] = lists[span, 0, _WHOLE]
            if counts[0] > len(edges) or steps > _MAX_STEPS:
                return -1, 0, 0

    # The root's own head word. The goal is one more item, which is no node.
    edge, goal, child = counts[0], counts[1], wholes[span_count - length]
    while child:
        if items[child, SYMBOL] == label_count - 1:
            if edge == len(edges) or goal == len(items):
                return -1, 0, 0
            edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3] = goal, child, 0, edge
            scores[edge] = np.log(_probability(work, TOP, first_leaf - 1, (NOTHING, NOTHING, NOTHING, NOTHING), child))
            items[goal, SYMBOL], edge = -1, edge + 1
        child = heads[child, 5]
    return (edge, goal + 1, goal) if edge > counts[0] else (edge, goal, 0)
