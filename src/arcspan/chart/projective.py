"""The forest of the projective trees over a set of allowed arcs, in any of the four orders.

One recurrence covers Eisner (1996), McDonald and Pereira (2006), and Koo and Collins's models 0 and 1 (2010):

    complete[g, h, e]   = Σ_m incomplete[g, h, m] · complete[h, m, e]
    without siblings:
    incomplete[g, h, m] = Σ_r complete[g, h, r] · complete[h, m, r'] · part(g, h, m)
    with siblings:
    incomplete[g, h, m] = complete[h, m, h'] · part(g, h, h, m)
                        + Σ_s incomplete[g, h, s] · box[h, s, m] · part(g, h, s, m)
    box[h, s, m]        = Σ_r complete[h, s, r] · complete[h, m, r']

Here x' is the neighbour of x towards m, and g is dropped in the orders without grandparents. Whether an
item has a derivation does not depend on g, so a small table answers that first. The items are then
expanded from the goal down, and none is made that is not in some tree.
"""

from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Flags, Forest, Indices
from arcspan.jit import inner_kernel, kernel

# For each order: does a part name a sibling, and does it name a grandparent?
ORDERS = {"o1": (False, False), "o2sib": (True, False), "o2g": (False, True), "o3g": (True, True)}

# The columns of a table of parts. The first child has s = h, and the root's grandparent is the root.
SENTENCE, GRANDPARENT, HEAD, SIBLING, DEPENDENT = range(5)

_COMPLETE, _INCOMPLETE, _BOX = range(3)
_KIND, _PARENT, _WORD, _END, _NEXT = range(5)  # The columns of an item that waits to be expanded.
_wide = cast(Callable[[int], int], np.int64)  # One type for all integers, so each inner kernel compiles once.


def projective_forest(
    allowed: Flags, lengths: Indices, order: str, max_edges: int, single_root: bool = True
) -> tuple[Forest, Indices] | None:
    """The forest for `allowed[sentence, head, dependent]` and its table of parts, or None past `max_edges`.

    A role that the order does not use is 0 (grandparent) or the head (sibling).
    """
    siblings, grandparents = ORDERS[order]
    capacity = 256 * int(lengths.sum()) + 16
    while True:
        capacity = min(capacity, max_edges)
        room = capacity + 3 * allowed.shape[1]  # Expanding one item may overshoot by this much.
        edges, parts = np.empty((room, 4), np.int32), np.empty((room, 5), np.int32)
        items, goals = np.empty((room, 5), np.int32), np.empty(len(lengths), np.int32)
        edge_count, part_count, item_count = _expand(
            allowed, lengths, siblings, grandparents, single_root, capacity, edges, parts, items, goals
        )
        if edge_count >= 0:
            return Forest(edges[room - edge_count :], goals, item_count), parts[:part_count]
        if capacity == max_edges:
            return None
        capacity *= 8


@inner_kernel
def _can_meet(complete: Flags, known: NDArray[np.int8], low: int, high: int) -> bool:
    """Can the spans of two words, facing each other, cover all that is between them?"""
    if not known[low, high]:
        known[low, high] = -1
        for split in range(low, high):
            if complete[low, split] and complete[high, split + 1]:
                known[low, high] = 1
                break
    return bool(known[low, high] > 0)


@kernel
def _mark_derivable(allowed: Flags, last: int, single_root: bool, derivable: Flags, known: NDArray[np.int8]) -> None:
    """Fill `derivable[kind, head, end]` for the complete and incomplete items."""
    complete, incomplete = derivable[_COMPLETE], derivable[_INCOMPLETE]
    left_children = np.empty((last + 1, last + 1), np.int32)  # Cell 0 of a row counts its entries.
    for head in range(last + 1):
        left_children[head, 0] = 0
        for end in range(last + 1):
            complete[head, end], incomplete[head, end], known[head, end] = head == end, False, 0
    for low in range(last - 1, -1, -1):
        for high in range(low + 1, last + 1):
            if allowed[low, high]:
                only_child = single_root and low == 0
                if complete[high, 1] if only_child else _can_meet(complete, known, low, high):
                    incomplete[low, high] = True
                    for end in range(high, last + 1):
                        complete[low, end] |= complete[high, end]
            if low and allowed[high, low] and _can_meet(complete, known, low, high):
                incomplete[high, low] = True
                left_children[high, 0] += 1
                left_children[high, left_children[high, 0]] = low
            for child in range(left_children[high, 0]):
                complete[high, low] |= complete[left_children[high, child + 1], low]


@inner_kernel
def _item(
    ids: Indices, contexts: Indices, items: Indices, agenda: Indices, kind: int, parent: int, word: int, end: int
) -> int:
    """An item's number. A new one joins the agenda, whose last cell counts the items."""
    if word == end:
        return 0
    context = contexts[parent, word]
    if not ids[context, kind, end]:
        item = ids[context, kind, end] = agenda[-1]
        agenda[-1] += 1
        rank = 3 * abs(end - word) + 2 - kind  # An item ranks above all that it is made of.
        items[item, _KIND], items[item, _PARENT], items[item, _WORD], items[item, _END] = (kind, parent, word, end)
        items[item, _NEXT], agenda[rank] = agenda[rank], item
    return int(ids[context, kind, end])


@kernel
def _expand(
    allowed: Flags,
    lengths: Indices,
    siblings: bool,
    grandparents: bool,
    single_root: bool,
    capacity: int,
    edges: Indices,
    parts: Indices,
    items: Indices,
    goals: Indices,
) -> tuple[int, int, int]:
    """Write edges from the end of their array backwards, which leaves them in bottom-up order."""
    size = allowed.shape[1]
    derivable, known = np.empty((2, size, size), np.bool_), np.empty((size, size), np.int8)
    complete, incomplete = derivable[_COMPLETE], derivable[_INCOMPLETE]
    contexts = np.empty((size, size), np.int32)
    agenda = np.zeros(3 * size + 1, np.int32)
    agenda[-1] = 1
    edge_count = part_count = 0
    for sentence in range(len(lengths)):
        last = _wide(lengths[sentence])
        _mark_derivable(allowed[sentence], last, single_root, derivable, known)
        # Items are indexed by context and end. A context is a word, or with grandparents an arc.
        context_count = last + 1
        for parent in range(last + 1):
            for word in range(last + 1):
                contexts[parent, word] = word
                if grandparents and incomplete[parent, word]:
                    contexts[parent, word] = context_count
                    context_count += 1
        if context_count * last > 8 * max(capacity, 256):
            return -1, 0, 0
        ids = np.zeros((context_count, 3, last + 1), np.int32)
        root = _wide(0)
        goals[sentence] = _item(ids, contexts, items, agenda, _wide(_COMPLETE), root, root, last)

        for rank in range(3 * last + 2, 2, -1):
            item, agenda[rank] = agenda[rank], 0
            while item:
                if max(edge_count, agenda[-1]) > capacity:
                    return -1, 0, 0
                kind, parent = items[item, _KIND], _wide(items[item, _PARENT])
                word, end = _wide(items[item, _WORD]), _wide(items[item, _END])
                step = 1 if word < end else -1
                part = -1
                for at in range(word, word + step if single_root and not word and kind else end, step):
                    # An edge joins the item (left_kind, parent, word, left_end) and another, of right_word.
                    left_kind, left_end = _wide(_COMPLETE), at
                    right_kind, right_parent, right_word, right_end = (_wide(_COMPLETE), word, end, at + step)
                    if kind == _COMPLETE:
                        if not (incomplete[word, at + step] and complete[at + step, end]):
                            continue
                        left_kind, left_end, right_word, right_end = _INCOMPLETE, at + step, at + step, end
                    elif kind == _INCOMPLETE and siblings and at != word:
                        if not (incomplete[word, at] and _can_meet(complete, known, min(at, end), max(at, end))):
                            continue
                        left_kind, right_kind, right_word, right_end = _INCOMPLETE, _BOX, at, end
                    elif not (complete[word, at] and complete[end, at + step]):
                        continue
                    elif kind == _BOX:
                        right_parent = parent
                    if kind == _INCOMPLETE and (siblings or part < 0):
                        part = part_count
                        part_count += 1
                        parts[part, SENTENCE], parts[part, GRANDPARENT] = (sentence, parent if grandparents else 0)
                        parts[part, HEAD], parts[part, DEPENDENT] = word, end
                        parts[part, SIBLING] = at if siblings else word
                    edge_count += 1
                    edge = len(edges) - edge_count
                    edges[edge, 0], edges[edge, 3] = item, part
                    edges[edge, 1] = _item(ids, contexts, items, agenda, left_kind, parent, word, left_end)
                    edges[edge, 2] = _item(
                        ids, contexts, items, agenda, right_kind, right_parent, right_word, right_end
                    )
                item = items[item, _NEXT]
    return (edge_count, part_count, int(agenda[-1])) if max(edge_count, agenda[-1]) <= capacity else (-1, 0, 0)
