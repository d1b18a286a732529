"""CYK for a treebank's grammar, over the edges that the coarse chart finds likely.

A category is a symbol under a parent. Each label's rules are an automaton that reads children from left to right:

    state(i, j)     ← category(i, j)                 the first child
    state(i, j)     ← state(i, k) category(k, j)     a middle child
    category(i, j)  ← state(i, k) category(k, j)     the last child
    category(i, j)  ← category(i, j)                 the only child

An item's promise is how much more this grammar likes it than the coarse one does, beside the others of its span.
An edge is kept if its coarse posterior, times the promise of its two items, is above `least`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.coarse_spans import FIRST, LAST, MIDDLE, ONLY, CoarseChart, Limits
from arcspan.chart.forest import Flags, Indices, Scores
from arcspan.chart.span_forest import CATEGORY, SYMBOL, Room, SpanForest, built
from arcspan.jit import inner_kernel

_MAX_STEPS = 1 << 26
_AMPLE = 16.0  # A split is passed over if a child would need more promise than this.
_STATES, _CHILDREN = range(2)
_EDGES, _ITEMS, _SPAN_ITEM, _STEPS = range(4)


class Automata(NamedTuple):
    """Categories are sorted by symbol, so the root is the last before the tags."""

    categories: Indices  # [category, (symbol, parent's label, first state)]
    first_categories: Indices  # [symbol + 1]
    finished: Indices  # [state, 2]: the range of categories whose phrases pass through the state
    log_probs: NDArray[np.float32]  # [state, child's symbol, whether it is the last]
    targets: Indices  # [state, child's symbol] -> state
    coarse: Scores  # The weights of the coarse chart.


class Leaves(NamedTuple):
    """The probabilities of a sentence's words."""

    by_category: Scores  # [word, tag's category]
    places: Indices  # [symbol, the category of the phrase above it] -> place
    by_place: NDArray[np.float32]  # [word, place]: the log of a further factor, which at place 0 is 0


class _Work(NamedTuple):
    room: Room
    automata: Automata
    leaves: Leaves
    chart: CoarseChart
    limits: Limits
    least: float
    best_only: bool
    kept: Flags  # [span, category of a label]
    begun: Scores  # [start, category]: the share of its label's phrases that have this parent
    following: Indices  # [item] -> the next of its list
    lists: Indices  # [span, label, 2] -> the first of the label's states, and of its possible children
    latest: Indices  # [category, or state after the categories] -> item
    counts: Indices  # Of edges, items, items before this span, and steps.


def markov_forest(
    automata: Automata, leaves: Leaves, chart: CoarseChart, limits: Limits, least: float, best_only: bool
) -> SpanForest | None:
    """None if the forest is too large. `best_only` leaves out edges that no best subtree uses."""
    length, span_count, label_count = len(limits.kind), len(chart.mass), limits.reach.shape[1] - 1
    first_leaf = automata.first_categories[label_count]
    kept, begun = np.zeros((span_count, first_leaf), np.bool_), np.zeros((length, first_leaf))

    def fill(room: Room) -> tuple[int, int, int]:
        following, lists = np.empty(len(room.items), np.int32), np.zeros((span_count, label_count, 2), np.int32)
        latest = np.zeros(len(automata.categories) + len(automata.finished), np.int32)
        counts, begun[:] = np.array([0, 1, 1, 0], np.int32), 0.0
        work = _Work(
            room,
            automata,
            leaves,
            chart,
            limits,
            float(least),
            best_only,
            kept,
            begun,
            following,
            lists,
            latest,
            counts,
        )
        return _fill(work), int(counts[_ITEMS]), int(latest[first_leaf - 1])

    return built(fill, length)


@inner_kernel
def _fill(work: _Work) -> int:
    _keep_categories(work)
    for end in range(1, len(work.begun) + 1):
        for start in range(end - 1, -1, -1):
            span = end * (end - 1) // 2 + start
            if work.chart.mass[span] > work.least:
                work.counts[_SPAN_ITEM] = work.counts[_ITEMS]
                if end - start == 1:
                    _add_tags(work, span, start)
                else:
                    _add_later_children(work, span, start, end)
                _add_first_children(work, span, start, end)
                _compare(work, span, start, end)
                if work.counts[_EDGES] > len(work.room.edges) or work.counts[_STEPS] > _MAX_STEPS:
                    return -1
    return int(work.counts[_EDGES])


@inner_kernel
def _keep_categories(work: _Work) -> None:
    (inside, outside, mass, _), kept, begun = work.chart, work.kept, work.begun
    length, label_count, first_categories = len(begun), work.lists.shape[1], work.automata.first_categories
    kept[len(kept) - length, -1] = True
    begun[0, -1] = 1.0
    for start in range(length):
        for end in range(start + 1, length + 1):
            span = end * (end - 1) // 2 + start
            for label in range(label_count - 1 if mass[span] > work.least else 0):
                if inside[span, label] * outside[span, label] > work.least:
                    for category in range(first_categories[label], first_categories[label + 1]):
                        share = inside[span, label] * _outside(work, category, span, work.limits.kind[start, end])
                        if share > work.least:
                            kept[span, category] = True
                            begun[start, category] += share
        for label in range(label_count):
            most = 1e-300
            for category in range(first_categories[label], first_categories[label + 1]):
                most = max(most, begun[start, category])
            for category in range(first_categories[label], first_categories[label + 1]):
                begun[start, category] /= most


@inner_kernel
def _inside(work: _Work, item: int, span: int, start: int) -> float:
    """The coarse inside sum of a category's item."""
    leaf = work.room.items[item, CATEGORY] - work.kept.shape[1]
    return float(
        work.chart.emissions[start, leaf] if leaf >= 0 else work.chart.inside[span, work.room.items[item, SYMBOL]]
    )


@inner_kernel
def _outside(work: _Work, category: int, span: int, limit: int) -> float:
    """The coarse outside sum of a symbol under one parent, in any role."""
    symbol, place, total = work.automata.categories[category, 0], work.automata.categories[category, 1], 0.0
    while place < work.limits.reach[limit, min(symbol, work.lists.shape[1])]:
        total += work.automata.coarse[symbol, place] * work.chart.outside[span, place]
        place += work.chart.outside.shape[1] // 4
    return total


@inner_kernel
def _add_tags(work: _Work, span: int, start: int) -> None:
    categories, first_leaf = work.automata.categories, work.kept.shape[1]
    for category in range(first_leaf, len(categories)):
        symbol, parent, probability = (
            categories[category, 0],
            categories[category, 1],
            work.leaves.by_category[start, category - first_leaf],
        )
        if probability > 0.0:
            emission = work.chart.emissions[start, category - first_leaf]
            if emission * _outside(work, category, span, work.limits.kind[start, start + 1]) > work.least:
                _add(work, category, symbol, parent, start, start + 1, 0, 0, np.log(probability))


@inner_kernel
def _as_child(work: _Work, child: int, span: int, start: int, end: int, place: int) -> float:
    """What an item adds to a place in its span's coarse cell."""
    symbol, label_count = work.room.items[child, SYMBOL], work.lists.shape[1]
    if place >= work.limits.reach[work.limits.kind[start, end], min(symbol, label_count)]:
        return 0.0
    return float(_inside(work, child, span, start) * work.automata.coarse[symbol, place])


@inner_kernel
def _add_later_children(work: _Work, span: int, start: int, end: int) -> None:
    (inside, outside, _, _), lists, following = work.chart, work.lists, work.following
    _, _, items, _, promise = work.room
    label_count, block, state_zero = lists.shape[1], inside.shape[1] // 4, len(work.automata.categories)
    for label in range(label_count):
        for last in range(2):
            place, role = (label, LAST) if last else (FIRST * block + label, MIDDLE)
            if inside[span, place] * outside[span, place] <= work.least:
                continue
            for split in range(start + 1, end if place < work.limits.reach[work.limits.kind[start, end], -1] else 0):
                left, right = split * (split - 1) // 2 + start, span + split - start
                around, first = inside[left, FIRST * block + label] * outside[span, place], lists[left, label, _STATES]
                if not first or around * promise[first] * inside[right, role * block + label] <= work.least / _AMPLE:
                    continue
                child = lists[right, label, _CHILDREN]
                while child:
                    share = around * promise[child] * _as_child(work, child, right, split, end, role * block + label)
                    item = first
                    while item and share * promise[item] > work.least:
                        _move(work, items[item, CATEGORY] - state_zero, last, start, end, item, child)
                        item = following[item]
                        work.counts[_STEPS] += 1
                    child = following[child]


@inner_kernel
def _add_first_children(work: _Work, span: int, start: int, end: int) -> None:
    """Only children come first, from the lowest label up."""
    categories, first_categories, outside = work.automata.categories, work.automata.first_categories, work.chart.outside
    for last in range(1, -1, -1):
        for label in range(work.lists.shape[1]):
            place, child = (ONLY if last else FIRST) * outside.shape[1] // 4 + label, work.lists[span, label, _CHILDREN]
            while child:
                share, state = _as_child(work, child, span, start, end, place) * outside[span, place], -1
                for category in range(
                    first_categories[label], first_categories[label + 1] if share > work.least else 0
                ):
                    if categories[category, 2] != state and share * work.begun[start, category] > work.least:
                        state = categories[category, 2]
                        _move(work, state, last, start, end, 0, child)
                child = work.following[child]


@inner_kernel
def _compare(work: _Work, span: int, start: int, end: int) -> None:
    """Give the span's items their promise, and list the states that could be in an edge, the most promising first."""
    (_, _, items, best, promise), following, (inside, outside, _, _) = work.room, work.following, work.chart
    categories, finished = work.automata.categories, work.automata.finished
    first, stop, block = work.counts[_SPAN_ITEM], work.counts[_ITEMS], inside.shape[1] // 4
    top, fine_most, coarse_most = -np.inf, 1e-300, 0.0
    for item in range(first, stop):
        top = max(top, best[item])
    for item in range(first, stop):
        symbol, key, weight = items[item, SYMBOL], items[item, CATEGORY], np.exp(max(best[item] - top, -200.0))
        if symbol >= 0:
            below = _inside(work, item, span, start)
            above = _outside(work, key, span, work.limits.kind[start, end])
        else:
            category, after = finished[key - len(categories), 0], finished[key - len(categories), 1]
            below, above = inside[span, block + categories[category, 0]], outside[span, block + categories[category, 0]]
            weight *= work.begun[start, category] if after - category == 1 else 1.0
        promise[item] = weight / below
        fine_most, coarse_most = max(fine_most, weight * above), max(coarse_most, below * above)
    for item in range(first, stop):
        ratio = promise[item] * coarse_most / fine_most
        promise[item] = 2 * max(ratio, np.sqrt(ratio))  # Generous, since what follows the span may favour the item.
        if items[item, SYMBOL] < 0:
            label = categories[finished[items[item, CATEGORY] - len(categories), 0], 0]
            if promise[item] * inside[span, block + label] * outside[span, block + label] > work.least:
                before, after = 0, work.lists[span, label, _STATES]
                while after and promise[after] > promise[item]:
                    before, after = after, following[after]
                following[item], following[before] = after, item
                if not before:
                    work.lists[span, label, _STATES] = item


@inner_kernel
def _move(work: _Work, state: int, last: int, start: int, end: int, left: int, child: int) -> None:
    """Read a child in a state."""
    (categories, _, finished, log_probs, targets, _), symbol = work.automata, work.room.items[child, SYMBOL]
    score = np.float64(log_probs[state, symbol, last])
    score += work.leaves.by_place[end - 1, work.leaves.places[symbol, finished[state, 0]]]
    if score > -np.inf and last:
        for key in range(finished[state, 0], finished[state, 1]):
            if work.kept[end * (end - 1) // 2 + start, key]:
                _add(work, key, categories[key, 0], categories[key, 1], start, end, left, child, score)
    elif score > -np.inf:
        _add(work, len(categories) + targets[state, symbol], -1, -1, start, end, left, child, score)


@inner_kernel
def _add(
    work: _Work, key: int, symbol: int, label: int, start: int, end: int, left: int, right: int, score: float
) -> None:
    """Add an edge to the span's item for `key`. A new category joins the children of `label`."""
    (edges, scores, items, best, _), counts, lists = work.room, work.counts, work.lists
    edge, item, total = counts[_EDGES], work.latest[key], score + best[left] + best[right]
    if edge >= len(edges) or counts[_ITEMS] >= len(items):
        counts[_EDGES] = len(edges) + 1
        return
    if item < counts[_SPAN_ITEM]:
        item = work.latest[key] = counts[_ITEMS]
        counts[_ITEMS] += 1
        items[item, 0], items[item, 1], items[item, 2], items[item, 3], best[item] = start, end, symbol, key, total
        if symbol >= 0:
            span = end * (end - 1) // 2 + start
            work.following[item], lists[span, label, _CHILDREN] = lists[span, label, _CHILDREN], item
    elif total > best[item]:
        best[item] = total
    elif work.best_only:
        return
    edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3], scores[edge] = item, left, right, edge, score
    counts[_EDGES] += 1
