"""CYK with head words, in the manner of Collins's model 1, and the smoothed counts that score its edges.

A phrase begins as its head child, takes modifiers on the right until it stops, and then on the left until it stops:

    right(i, j)  ← whole(i, j)                  left(i, j)  ← right(i, j)
    right(i, j)  ← right(i, k) whole(k, j)      left(i, j)  ← whole(i, k) left(k, j)
    whole(i, j)  ← left(i, j)

An item holds its category and its head's position and tag; an open one also its head child and its latest modifier.
A head must outrank each of its sisters, so a tree has just one derivation.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.coarse_spans import Limits
from arcspan.chart.forest import Flags, Indices, Scores
from arcspan.chart.span_forest import CATEGORY, SYMBOL, Room, SpanForest, built
from arcspan.jit import inner_kernel, kernel

# An event's columns, and the values of STEP. NOTHING is no modifier so far, or as a CHILD the stop.
STEP, PARENT, LABEL, HEAD, HEAD_TAG, HEAD_WORD, PREVIOUS, CHILD, CHILD_TAG, CHILD_WORD = range(10)
CHOOSE_HEAD, RIGHT, LEFT, TOP = range(4)
NOTHING = -1

_OF_HEAD, _OF_CHILD, _OF_TAG, _OF_WORD = range(4)  # The distributions.
_WHOLE, _BARE_LEFT = 0, 3  # With RIGHT and LEFT, the kinds of item. A bare one has no modifier yet, and needs one.
_SPAN_SLOTS = 1 << 16
_MEMO_SLOTS = 1 << 14
_MAX_STEPS = 1 << 24
_EDGES, _ITEMS, _SPAN_ITEM, _STEPS, _START, _END = range(6)
_KIND, _NEXT = 4, 5

Table = NDArray[np.uint64]
_Head = tuple[Any, Any, Any, Any]  # The head's position and tag, the head child, and the latest modifier.


class HeadModel(NamedTuple):
    table: Table  # [slot, 2]: a hash of a context or of an outcome in it; its count, plus its distinct outcomes << 40
    chains: Indices  # [distribution, place]: the outcome's column, then each level's further columns and a -1; a -2
    diversity: Scores  # [distribution]: how many events the broader context counts as, for each distinct outcome
    categories: Indices  # As in `Automata`.
    first_categories: Indices
    right_wins: Flags  # [label, left child, right child]: whether the right one has the better claim to be head
    head_tags: Scores  # [symbol, tag]: the probability of its head's tag, for pruning


def counted(events: Indices, chains: Indices) -> Table:
    """The table of `events`, whose last column is a count."""
    size = 1 << (4 * len(events)).bit_length()
    while not _count(table := np.zeros((size, 2), np.uint64), events, chains):
        size *= 2
    return table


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
    room: Room
    model: HeadModel
    limits: Limits
    words: Indices
    emissions: Scores
    least: float
    best_only: bool
    posteriors: NDArray[np.float32]  # [span, category of a label], and in the last rows [word, category of a tag]
    earliest: Indices  # [side, end, category]: the first start of an allowed phrase that an open item could grow into
    heads: Indices  # [item, its `_Head`, its kind and the next item of its list]
    lists: Indices  # [span, label, kind] -> the first item. Whole items are all under label 0.
    slots: Indices  # A hash table of the span's items.
    counts: Indices
    event: Indices
    memo_keys: Table
    memo_scores: Scores
    tops: Scores  # [category]


def headed_forest(
    model: HeadModel,
    words: Indices,
    emissions: Scores,
    allowed: Indices,
    shares: Scores,
    limits: Limits,
    least: float,
    best_only: bool,
) -> SpanForest | None:
    """The trees whose nodes are all `allowed`: items of a PCFG's forest, with these `shares` of its probability.

    An item's promise is that share, lowered by how far it trails its rivals. Two items are joined if the product of
    their promises is above `least`. None if the forest is too large.
    """
    length, label_count, category_count = len(words), len(model.right_wins), len(model.categories)
    first_leaf, span_count = model.first_categories[label_count], length * (length + 1) // 2
    starts, ends, _, categories = allowed.T
    is_phrase = categories < first_leaf
    posteriors = np.zeros((span_count + length, max(first_leaf, category_count - first_leaf)), np.float32)
    rows = np.where(is_phrase, ends * (ends - 1) // 2, span_count) + starts
    posteriors[rows, categories - first_leaf * ~is_phrase] = np.maximum(shares, 1e-30)
    earliest = np.full((LEFT + 1, length + 2, first_leaf), length, np.int32)
    np.minimum.at(earliest[LEFT], (ends[is_phrase], categories[is_phrase]), starts[is_phrase])
    earliest[RIGHT] = np.minimum.accumulate(earliest[LEFT, ::-1])[::-1]

    def fill(room: Room) -> tuple[int, int, int]:
        work = _Work(
            *(room, model, limits, words, emissions, float(least), best_only, posteriors, earliest),
            heads=np.empty((len(room.items), _NEXT + 1), np.int32),
            lists=np.zeros((span_count, label_count, LEFT + 1), np.int32),
            slots=np.zeros(_SPAN_SLOTS, np.int32),
            counts=np.array([0, 1, 1, 0, 0, 0], np.int32),
            event=np.zeros(CHILD_WORD + 1, np.int32),
            memo_keys=np.zeros(_MEMO_SLOTS, np.uint64),
            memo_scores=np.empty(_MEMO_SLOTS),
            tops=np.empty(category_count),
        )
        return _fill(work)

    return built(fill, length)


@inner_kernel
def _fill(work: _Work) -> tuple[int, int, int]:
    counts, length, first_leaf = work.counts, len(work.words), work.earliest.shape[2]
    for end in range(1, length + 1):
        for start in range(end - 1, -1, -1):
            span, limit = end * (end - 1) // 2 + start, work.limits.kind[start, end]
            counts[_SPAN_ITEM], counts[_START], counts[_END] = counts[_ITEMS], start, end
            for category in range(first_leaf, len(work.model.categories) if end - start == 1 else 0):
                if work.posteriors[len(work.lists) + start, category - first_leaf]:
                    head = (start, np.int64(work.model.categories[category, 0]), NOTHING, NOTHING)
                    _add(work, _WHOLE, category, head, 0, 0, 0.0, 1.0)
            if work.limits.reach[limit, -1]:
                _add_modifiers(work, span, start, end)
            if counts[_ITEMS] > counts[_SPAN_ITEM]:
                _add_stops(work, span, start, end, limit)
                _add_head_children(work, span, start, end, limit)
                for label in range(work.lists.shape[1]):
                    for side in range(RIGHT, LEFT + 1):
                        _compare(work, span, label, side)
            if counts[_EDGES] > len(work.room.edges) or counts[_STEPS] > _MAX_STEPS:
                return -1, 0, 0
    return _add_goal(work)


@inner_kernel
def _add_modifiers(work: _Work, span: int, start: int, end: int) -> None:
    (_, _, items, _, promise), lists, heads, right_wins = work.room, work.lists, work.heads, work.model.right_wins
    label_count = lists.shape[1]
    for split in range(start + 1, end):
        left, right = split * (split - 1) // 2 + start, span + split - start
        for side in range(RIGHT, LEFT + 1):
            child = lists[right if side == RIGHT else left, 0, _WHOLE]
            while child:
                symbol, label = np.int64(items[child, SYMBOL]), work.model.categories[items[child, CATEGORY], 1]
                reach = work.limits.reach[work.limits.kind[items[child, 0], items[child, 1]], min(symbol, label_count)]
                opened = lists[left if side == RIGHT else right, label, side] if reach > label_count else 0
                while opened:
                    category, head = items[opened, CATEGORY], _head_of(heads, opened)
                    yields = (
                        right_wins[label, symbol, head[2]] if side == LEFT else not right_wins[label, head[2], symbol]
                    )
                    likely = promise[opened] * promise[child] >= work.least
                    if likely and yields and work.earliest[side, end, category] <= start:
                        score, weakest = _score(work, side, category, head, child), min(promise[opened], promise[child])
                        _add(work, side, category, (head[0], head[1], head[2], symbol), opened, child, score, weakest)
                    opened = heads[opened, _NEXT]
                    work.counts[_STEPS] += 1
                child = heads[child, _NEXT]


@inner_kernel
def _add_stops(work: _Work, span: int, start: int, end: int, limit: int) -> None:
    """In a known bracket a phrase must end."""
    for label in range(work.lists.shape[1]):
        for side in range(RIGHT, LEFT + 1):
            opened = work.lists[span, label, side] if label < work.limits.reach[limit, -1] else 0
            while opened:
                category, head = work.room.items[opened, CATEGORY], _head_of(work.heads, opened)
                if (
                    work.earliest[LEFT, end, category] <= start
                    if side == RIGHT
                    else work.posteriors[span, category] > 0
                ):
                    score, kind = _score(work, side, category, head, 0), LEFT if side == RIGHT else _WHOLE
                    head = (head[0], head[1], head[2] if side == RIGHT else NOTHING, NOTHING)
                    _add(work, kind, category, head, opened, 0, score, work.room.promise[opened])
                opened = work.heads[opened, _NEXT]
            if limit:
                work.lists[span, label, side] = 0


@inner_kernel
def _add_head_children(work: _Work, span: int, start: int, end: int, limit: int) -> None:
    """First of the phrases that end here, from the lowest label up, and in a last turn of those that go on."""
    (_, _, items, _, promise), earliest, first_categories = work.room, work.earliest, work.model.first_categories
    label_count = work.lists.shape[1]
    for turn in range(label_count + 1 if work.lists[span, 0, _WHOLE] else 0):
        if turn == label_count:
            _compare(work, span, 0, _WHOLE)
        child = work.lists[span, 0, _WHOLE]
        while child:
            symbol, label = np.int64(items[child, SYMBOL]), work.model.categories[items[child, CATEGORY], 1]
            reach = work.limits.reach[limit, min(symbol, label_count)]
            ends = turn == label < reach and not label <= symbol < label_count
            goes_on = turn == label_count < reach and symbol != label_count - 1
            for category in range(first_categories[label], first_categories[label + 1] if ends or goes_on else 0):
                if work.posteriors[span, category] > 0 if ends else earliest[RIGHT, end, category] <= start:
                    position, tag, _, _ = _head_of(work.heads, child)
                    head: _Head = (position, tag, symbol, NOTHING)
                    score = _score(work, CHOOSE_HEAD, category, head, 0)
                    if goes_on and earliest[RIGHT, end + 1, category] <= start:
                        _add(work, RIGHT, category, head, child, 0, score, promise[child])
                    if earliest[LEFT, end, category] < start + ends:
                        for side in range(RIGHT, RIGHT + 1 + ends):
                            score += _score(work, side, category, head, 0)
                        kind, head = (_WHOLE, (position, tag, NOTHING, NOTHING)) if ends else (_BARE_LEFT, head)
                        _add(work, kind, category, head, child, 0, score, promise[child])
            child = work.heads[child, _NEXT]


@inner_kernel
def _compare(work: _Work, span: int, label: int, kind: int) -> None:
    """Lower each listed item's promise by how far it trails its category's best, and unlist the hopeless."""
    (_, _, items, best, promise), heads, tops = work.room, work.heads, work.tops
    label_count, first_leaf = work.lists.shape[1], work.earliest.shape[2]
    first, work.lists[span, label, kind] = work.lists[span, label, kind], 0
    for turn in range(3):
        item = first
        while item:
            category, position, tag, after = items[item, CATEGORY], heads[item, 0], heads[item, 1], heads[item, _NEXT]
            if turn == 0:
                tops[category] = -np.inf
            else:
                head_tag = work.model.head_tags[work.model.categories[category, 0], tag - label_count]
                merit = best[item] + np.log(head_tag * work.emissions[position, tag - label_count])
                tops[category] = max(tops[category], merit)
                if turn == 2:
                    if category >= first_leaf:
                        promise[item] = work.posteriors[len(work.lists) + position, category - first_leaf]
                    elif kind == _WHOLE:
                        promise[item] = work.posteriors[span, category]
                    promise[item] *= np.exp(merit - tops[category])
                    if promise[item] >= work.least:
                        heads[item, _NEXT], work.lists[span, label, kind] = work.lists[span, label, kind], item
            item = after


@inner_kernel
def _add_goal(work: _Work) -> tuple[int, int, int]:
    """The root's own head word. The goal is one more item, which is no node."""
    edges, scores, items, _, _ = work.room
    edge, goal, root = work.counts[_EDGES], work.counts[_ITEMS], work.earliest.shape[2] - 1
    child = work.lists[len(work.lists) - len(work.words), 0, _WHOLE]
    while child:
        if items[child, CATEGORY] == root:
            if edge == len(edges) or goal == len(items):
                return -1, 0, 0
            edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3] = goal, child, 0, edge
            scores[edge] = _score(work, TOP, root, (NOTHING, NOTHING, NOTHING, NOTHING), child)
            items[goal, SYMBOL], edge = -1, edge + 1
        child = work.heads[child, _NEXT]
    return (edge, goal + 1, goal) if edge > work.counts[_EDGES] else (edge, goal, 0)


@inner_kernel
def _head_of(heads: Indices, item: int) -> _Head:
    return np.int64(heads[item, 0]), np.int64(heads[item, 1]), np.int64(heads[item, 2]), np.int64(heads[item, 3])


@inner_kernel
def _key(kind: int, category: int, head: _Head) -> np.uint64:
    return _mix(
        _mix(np.uint64(category * 4 + kind) << np.uint64(32), head[0] << 16 ^ head[1]), head[2] * 65537 + head[3]
    )


@inner_kernel
def _add(work: _Work, kind: int, category: int, head: _Head, left: int, right: int, score: float, hope: float) -> None:
    """Add an edge to one of the span's items, whose promise is then at least `hope`."""
    (edges, scores, items, best, promise), heads, counts, lists = work.room, work.heads, work.counts, work.lists
    edge, total = counts[_EDGES], score + best[left] + best[right]
    if edge >= len(edges) or counts[_ITEMS] >= len(items) or 2 * (counts[_ITEMS] - counts[_SPAN_ITEM]) > _SPAN_SLOTS:
        counts[_EDGES] = len(edges) + 1
        return
    slot = np.int64(_key(kind, category, head) % np.uint64(_SPAN_SLOTS))
    item = work.slots[slot]
    while item >= counts[_SPAN_ITEM] and not (
        heads[item, _KIND] == kind and items[item, CATEGORY] == category and _head_of(heads, item) == head
    ):
        slot = (slot + 1) % _SPAN_SLOTS
        item = work.slots[slot]
    if item < counts[_SPAN_ITEM]:
        item = work.slots[slot] = counts[_ITEMS]
        counts[_ITEMS] += 1
        symbol, start, end = work.model.categories[category, 0], counts[_START], counts[_END]
        items[item, 0], items[item, 1], items[item, 2], items[item, 3] = start, end, -1 if kind else symbol, category
        heads[item, 0], heads[item, 1], heads[item, 2], heads[item, 3] = head
        listed = (end * (end - 1) // 2 + start, symbol if kind else 0, min(kind, LEFT))
        heads[item, _KIND], heads[item, _NEXT], lists[listed] = kind, lists[listed], item
        best[item], promise[item] = -np.inf, 0.0
    promise[item] = max(promise[item], hope)
    if total > best[item] or not work.best_only:
        best[item] = max(best[item], total)
        edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3], scores[edge] = item, left, right, edge, score
        counts[_EDGES] += 1


@inner_kernel
def _score(work: _Work, step: int, category: int, head: _Head, child: int) -> float:
    """The log probability of the head child, of a modifier with its tag and word, or for child 0 of stopping."""
    symbol, position, tag = NOTHING, NOTHING, NOTHING
    if child:
        symbol, position, tag = work.room.items[child, SYMBOL], work.heads[child, 0], work.heads[child, 1]
    key = _mix(_key(step, category, head), (position << 20 ^ tag) << 20 ^ symbol)
    slot = key % np.uint64(_MEMO_SLOTS)
    if work.memo_keys[slot] != key:
        event, categories, label_count = work.event, work.model.categories, work.lists.shape[1]
        event[STEP], event[LABEL], event[PARENT] = step, categories[category, 0], categories[category, 1]
        event[HEAD_WORD] = work.words[head[0]] if step != TOP else NOTHING
        event[HEAD_TAG], event[HEAD], event[PREVIOUS] = head[1], head[2], head[3]
        event[CHILD], event[CHILD_TAG], event[CHILD_WORD] = symbol, tag, work.words[position]
        first, probability = _OF_HEAD if step == CHOOSE_HEAD else _OF_CHILD, 1.0
        for chain in range(first, 1 + (_OF_WORD if child else first)):
            if chain != _OF_TAG or symbol != tag:
                broadest = (
                    work.emissions[position, tag - label_count]
                    if chain == _OF_WORD
                    else 1 / len(work.model.first_categories)
                )
                probability *= _smoothed(
                    work.model.table, work.model.chains, work.model.diversity, chain, event, broadest
                )
        work.memo_keys[slot], work.memo_scores[slot] = key, np.log(probability)
    return float(work.memo_scores[slot])
