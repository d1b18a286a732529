"""Tables of parts, with the columns of `chart.projective`: their lower-order pieces, and their trees."""

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Flags, Indices
from arcspan.chart.projective import DEPENDENT, GRANDPARENT, HEAD, ORDERS, SENTENCE, SIBLING
from arcspan.jit import kernel

Wide = NDArray[np.intp]

PART_ROLES = {
    "arc": (HEAD, DEPENDENT),
    "sibling": (HEAD, SIBLING, DEPENDENT),
    "grandparent": (GRANDPARENT, HEAD, DEPENDENT),
    "grand_sibling": (GRANDPARENT, HEAD, SIBLING, DEPENDENT),
}
# The kinds that each order's parts contain, besides the arc. The last is the order's own.
PART_KINDS = {
    "o1": (),
    "o2sib": ("sibling",),
    "o2g": ("grandparent",),
    "o3g": ("sibling", "grandparent", "grand_sibling"),
}

_ROLE_COLUMNS = {kind: np.array(roles) for kind, roles in PART_ROLES.items()}


def distinct_parts(parts: Indices, kind: str, size: int) -> tuple[Indices, Indices]:
    """The different parts of one kind, as `[role, part]` positions in a batch flattened from rows of `size`,
    and which of them each of `parts` contains.
    """
    return _distinct(parts, _ROLE_COLUMNS[kind], size)


def all_parts(allowed: Flags, order: str) -> Indices:
    """Every part whose arcs are all allowed, whether or not a projective tree holds it."""
    siblings, grandparents = ORDERS[order]
    sentences, heads, words = np.unravel_index(np.flatnonzero(allowed), allowed.shape)
    parts = np.stack([sentences, np.zeros_like(heads), heads, heads, words], axis=1).astype(np.int32)
    size = allowed.shape[1]
    if siblings:
        below = allowed | np.eye(size, dtype=bool)
        rows, chosen = _marked(below, parts, np.minimum(heads, words + 1), np.maximum(heads + 1, words))
        parts = parts[rows]
        parts[:, SIBLING] = chosen
    if grandparents:
        above = allowed.transpose(0, 2, 1).copy()
        above[:, 0, 0] = True
        rows, chosen = _marked(above, parts, 0, size)
        parts = parts[rows]
        parts[:, GRANDPARENT] = chosen
        parts = parts[(chosen != parts[:, DEPENDENT]) & ((chosen != parts[:, SIBLING]) | (chosen == 0))]
    return parts


def _marked(flags: Flags, parts: Indices, start: Wide | int, end: Wide | int) -> tuple[Wide, Wide]:
    """Each part's number with each place that is set in `flags[its sentence, its head, start:end]`, in order."""
    size, marks = flags.shape[1], np.flatnonzero(flags)
    row = (parts[:, SENTENCE].astype(np.intp) * size + parts[:, HEAD]) * size
    first, last = marks.searchsorted(row + start), marks.searchsorted(row + end)
    numbers = np.repeat(np.arange(len(parts)), last - first)
    return numbers, marks[np.arange(len(numbers)) + (last - np.cumsum(last - first))[numbers]] % size


def heads_of(parts: Indices, shape: tuple[int, ...]) -> Indices:
    """`heads[sentence, word]` of the trees that these parts make up; -1 elsewhere."""
    heads = np.full(shape, -1, np.int32)
    heads[parts[:, SENTENCE], parts[:, DEPENDENT]] = parts[:, HEAD]
    return heads


def parts_of(heads: list[int]) -> Indices:
    """The third-order parts of one tree, given as the heads of words 1 to n."""
    parts = []
    inner: dict[tuple[int, bool], int] = {}
    for word, head in sorted(enumerate(heads, 1), key=lambda arc: abs(arc[0] - arc[1])):
        side = head, word < head
        parts.append((0, heads[head - 1] if head else 0, head, inner.get(side, head), word))
        inner[side] = word
    return np.array(parts, np.int32)


def in_trees(parts: Indices, heads: Indices, order: str) -> Flags:
    """Which parts belong to the trees `heads[sentence, word]`."""
    return _in_trees(parts, heads, *ORDERS[order])


@kernel
def _distinct(parts: Indices, roles: Indices, size: int) -> tuple[Indices, Indices]:
    mask = 15
    while mask < 2 * len(parts):
        mask = 2 * mask + 1
    slots = np.zeros(mask + 1, np.int32)  # An open hash table of 1 + a distinct part's number.
    keys, first = np.empty(len(parts), np.int64), np.empty(len(parts), np.int32)
    contains = np.empty(len(parts), np.int32)
    count = 0
    for part in range(len(parts)):
        key = np.int64(parts[part, SENTENCE])
        for role in roles:
            key = key * size + parts[part, role]
        slot = np.int64(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) & mask
        while slots[slot] and keys[slots[slot] - 1] != key:
            slot = (slot + 1) & mask
        if not slots[slot]:
            keys[count], first[count] = key, part
            count += 1
            slots[slot] = count
        contains[part] = slots[slot] - 1
    positions = np.empty((len(roles), count), np.int32)
    for row in range(len(roles)):
        for number in range(count):
            positions[row, number] = parts[first[number], SENTENCE] * size + parts[first[number], roles[row]]
    return positions, contains


@kernel
def _in_trees(parts: Indices, heads: Indices, siblings: bool, grandparents: bool) -> Flags:
    found = np.zeros(len(parts), np.bool_)
    for part in range(len(parts)):
        tree, head, word = heads[parts[part, SENTENCE]], parts[part, HEAD], parts[part, DEPENDENT]
        if tree[word] == head and not (grandparents and head and tree[head] != parts[part, GRANDPARENT]):
            step = 1 if word < head else -1
            inner = word + step
            while inner != head and tree[inner] != head:
                inner += step
            found[part] = not siblings or inner == parts[part, SIBLING]
    return found
