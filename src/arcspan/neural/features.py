"""The fast encoder's view of a word: its spelling, its shape and its affixes, as rows of one table."""

import unicodedata

import numpy as np

from arcspan.chart.forest import Indices
from arcspan.jit import inner_kernel, kernel
from arcspan.neural.characters import CLASS_SHIFT, CODE_MASK, HASH_MULTIPLIER, PUNCTUATION, Characters, Hashes, encode

_AFFIXES = (-1, -2, -3, -4, 1, 2, 4)  # Lengths of suffixes (negative) and prefixes.
FEATURES = ("word", "shape", *(f"suffix{-size}" if size < 0 else f"prefix{size}" for size in _AFFIXES))
FEATURE_COUNT = len(FEATURES)

# Row i below FEATURE_COUNT is the unknown value of feature i. Known values follow these two.
ROOT_ROW, PADDING_ROW = FEATURE_COUNT, FEATURE_COUNT + 1
FIRST_KNOWN_ROW = FEATURE_COUNT + 2


def feature_hashes(forms: list[str]) -> Hashes:
    """`[word, feature]`."""
    text = "".join(forms)
    if not unicodedata.is_normalized("NFC", text):
        forms = [unicodedata.normalize("NFC", form) for form in forms]
        text = "".join(forms)
    lengths = np.fromiter(map(len, forms), np.int64, len(forms))
    ends = lengths.cumsum()
    return hash_spans(encode(text), ends - lengths, ends)


class Vocabulary:
    """Finds the embedding rows of words. `known` lists the feature hashes that have rows of their own."""

    def __init__(self, known: Hashes) -> None:
        self.known = known
        self._slots = _index(known, np.zeros(4 << len(known).bit_length(), np.int32))

    def __len__(self) -> int:
        return FIRST_KNOWN_ROW + len(self.known)

    def rows(self, forms: list[str]) -> Indices:
        """`[word, feature]`."""
        return _look_up(feature_hashes(forms), self.known, self._slots)


@kernel
def hash_spans(characters: Characters, starts: Hashes, ends: Hashes) -> Hashes:
    """`[span, feature]`, in the order of `FEATURES`."""
    hashes = np.empty((len(starts), FEATURE_COUNT), np.int64)
    for word in range(len(starts)):
        start, end = starts[word], ends[word]
        spelling, shape = HASH_MULTIPLIER, np.uint64(2) * HASH_MULTIPLIER
        previous = run = marks = 0
        for at in range(start, end):
            code, kind = characters[at] & CODE_MASK, characters[at] >> CLASS_SHIFT
            spelling = (spelling ^ np.uint64(code)) * HASH_MULTIPLIER
            mark = code if kind == PUNCTUATION else kind
            run = run + 1 if mark == previous else 1
            if run <= 2 and marks < 8:  # "McIntosh-3" has the shape "XxXxx-d".
                shape = (shape ^ np.uint64(mark)) * HASH_MULTIPLIER
                marks += 1
            previous = mark
        hashes[word, 0], hashes[word, 1] = spelling, shape
        for number, length in enumerate(_AFFIXES):
            affix = np.uint64(number + 3) * HASH_MULTIPLIER
            first = end + length if length < 0 else start
            for at in range(max(start, first), min(end, first + abs(length))):
                affix = (affix ^ np.uint64(characters[at] & CODE_MASK)) * HASH_MULTIPLIER
            hashes[word, number + 2] = affix
    return hashes


@inner_kernel
def _slot(value: int, known: Hashes, slots: Indices) -> int:
    """Where a hash is, or would go, in an open table of 1 + its place in `known`."""
    slot = (value >> 32) & (len(slots) - 1)
    while slots[slot] and known[slots[slot] - 1] != value:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _index(known: Hashes, slots: Indices) -> Indices:
    for number in range(len(known)):
        slots[_slot(known[number], known, slots)] = number + 1
    return slots


@kernel
def _look_up(hashes: Hashes, known: Hashes, slots: Indices) -> Indices:
    rows = np.empty(hashes.shape, np.int32)
    for word in range(len(hashes)):
        for feature in range(FEATURE_COUNT):
            found = slots[_slot(hashes[word, feature], known, slots)]
            rows[word, feature] = FIRST_KNOWN_ROW + found - 1 if found else feature
    return rows
