"""What the tokenizer's classifiers see: the surroundings of a possible cut, and of a token."""

import numpy as np
from numpy.typing import NDArray

from arcspan.jit import inner_kernel, kernel
from arcspan.neural.characters import (
    CLASS_SHIFT,
    CODE_MASK,
    HASH_MULTIPLIER,
    LOWER,
    PUNCTUATION,
    SPACE,
    SYMBOL,
    UNCASED,
    UPPER,
    Characters,
    Hashes,
)
from arcspan.neural.features import FEATURE_COUNT, FEATURES
from arcspan.stages.tokenizer.protected import CUT, FREE, JOIN

Marks = NDArray[np.int8]

# The habits table says, for [class before, class after, is there a space between], one of FREE, JOIN and CUT.
HABITS_SHAPE = (SYMBOL + 1, SYMBOL + 1, 2)

_REACH = 4  # Characters, and runs of one class, seen on each side of a cut.
_LONGEST_RUN = 24
_FIRST_IDEOGRAPH = 0x2E80  # From here on a character is a syllable or more, and makes a run alone.
_LONGEST_CHUNK = 200  # Unspaced text that is longer, in a script with spaces, is data and not words.
_SIDES = [f"{side}{number}" for side in "-+" for number in range(1, _REACH + 1)]
CUT_COLUMNS = [f"{what}{side}" for what in ("char", "class", "run", "form") for side in _SIDES]

_WINDOW = range(-3, 5)
TOKEN_REACH = 24  # No token's evidence looks further away than this many tokens.
_NEARBY = ("word", "shape", "suffix2", "case", "space")
_TO_MARKS = ("since_mark", "last_mark", "until_mark", "next_mark", "opener")
TOKEN_COLUMNS = [*FEATURES, *_TO_MARKS, *(f"{what}{offset:+}" for offset in _WINDOW for what in _NEARBY)]
_TOKEN_COLUMN_COUNT = len(TOKEN_COLUMNS)
_WINDOW_START, _WINDOW_SIZE = _WINDOW.start, len(_WINDOW)


@inner_kernel
def _step(characters: Characters, at: int, direction: int) -> int:
    """The next place in a direction. A run of spaces counts as one character."""
    was_space = 0 <= at < len(characters) and characters[at] >> CLASS_SHIFT == SPACE
    at += direction
    while was_space and 0 <= at < len(characters) and characters[at] >> CLASS_SHIFT == SPACE:
        at += direction
    return at


@inner_kernel
def _character(characters: Characters, at: int) -> int:
    return characters[at] if 0 <= at < len(characters) else SPACE << CLASS_SHIFT | 32


@inner_kernel
def _chunk(characters: Characters, start: int) -> tuple[int, int, int]:
    """Where the unspaced text from `start` ends, and the span of it that is data: all but the punctuation around."""
    end, has_spaces = start, True
    while end < len(characters) and characters[end] >> CLASS_SHIFT != SPACE:
        has_spaces &= characters[end] >> CLASS_SHIFT != UNCASED
        end += 1
    if end - start <= _LONGEST_CHUNK or not has_spaces:
        return end, end, end
    opening = closing = 0
    while opening < _REACH and characters[start + opening] >> CLASS_SHIFT == PUNCTUATION:
        opening += 1
    while closing < _REACH and characters[end - closing - 1] >> CLASS_SHIFT == PUNCTUATION:
        closing += 1
    return end, start + opening % _REACH, end - closing % _REACH


@kernel
def open_cuts(characters: Characters, settled: Marks, habits: Marks) -> Hashes:
    """Settle every place that `habits` can, in `settled`, and return the others."""
    places = np.empty(len(characters), np.int64)
    count = previous = chunk_end = data_start = data_end = 0
    for at in range(len(characters)):
        kind = characters[at] >> CLASS_SHIFT
        if kind == SPACE:
            continue
        is_spaced = at >= chunk_end
        if is_spaced:
            chunk_end, data_start, data_end = _chunk(characters, at)
        if not previous or (is_spaced and settled[at] == JOIN):
            settled[at] = max(settled[at], CUT)
        elif settled[at] == FREE and data_start <= at <= data_end and not is_spaced:
            settled[at] = JOIN if data_start < at < data_end else CUT
        elif settled[at] == FREE:
            settled[at] = habits[previous, kind, 1 if is_spaced else 0]
            if settled[at] == FREE:
                places[count] = at
                count += 1
        previous = kind
    return places[:count]


@kernel
def cut_evidence(characters: Characters, places: Hashes) -> Hashes:
    """`[place, CUT_COLUMNS]`. A run is of letters, of digits, or of one other character; its form is its shape."""
    values = np.empty((len(places), 8 * _REACH), np.int64)
    for case in range(len(places)):
        for side in range(2):
            direction, first = 2 * side - 1, places[case] + side - 1
            at = first
            for column in range(side * _REACH, (side + 1) * _REACH):
                character = _character(characters, at)
                values[case, column], values[case, 2 * _REACH + column] = (
                    character & CODE_MASK,
                    character >> CLASS_SHIFT,
                )
                at = _step(characters, at, direction)
            at = first
            for column in range(side * _REACH, (side + 1) * _REACH):
                opening = character = _character(characters, at)
                kind = opening >> CLASS_SHIFT
                spelling, length, capitals = np.uint64(0), 0, 0
                while length < (1 if kind == SPACE or opening & CODE_MASK >= _FIRST_IDEOGRAPH else _LONGEST_RUN):
                    now = character >> CLASS_SHIFT
                    if not (
                        character == opening
                        or (now < PUNCTUATION and max(now, UPPER) == max(kind, UPPER) and now >= LOWER)
                    ):
                        break
                    spelling = (spelling ^ np.uint64(character & CODE_MASK)) * HASH_MULTIPLIER
                    length += 1
                    capitals += now == UPPER
                    at = _step(characters, at, direction)
                    character = _character(characters, at)
                form = (max(kind, UPPER) * 8 + min(length, 4)) * 4 + min(capitals, 2)
                values[case, 4 * _REACH + column] = spelling
                values[case, 6 * _REACH + column] = (
                    form if SPACE < kind < PUNCTUATION else opening + (min(length, 3) << 32)
                )
    return values


@kernel
def token_spans(characters: Characters, settled: Marks) -> tuple[Hashes, Hashes]:
    """Where the tokens start and end, once every place is settled."""
    starts, ends = np.empty(len(characters), np.int64), np.empty(len(characters), np.int64)
    count = 0
    for at in range(len(characters)):
        if characters[at] >> CLASS_SHIFT != SPACE:
            if settled[at] >= CUT:
                starts[count] = at
                count += 1
            ends[count - 1] = at + 1
    return starts[:count], ends[:count]


@kernel
def token_evidence(characters: Characters, starts: Hashes, ends: Hashes, hashes: Hashes) -> Hashes:
    """`[token, TOKEN_COLUMNS]`. A mark is a punctuation token; the opener is the token after the last mark."""
    count = len(starts)
    values = np.zeros((count, _TOKEN_COLUMN_COUNT), np.int64)
    last_mark, next_mark = -1, 0
    for token in range(count):
        row = values[token]
        for feature in range(FEATURE_COUNT):
            row[feature] = hashes[token, feature]
        while next_mark < count and (next_mark <= token or characters[starts[next_mark]] >> CLASS_SHIFT != PUNCTUATION):
            next_mark += 1
        for column, mark in ((FEATURE_COUNT, last_mark), (FEATURE_COUNT + 2, next_mark)):
            distance = abs(token - mark)
            if distance <= 12:
                row[column] = distance if distance < 6 else 4 + distance // 3
                row[column + 1] = hashes[mark, 0] if 0 <= mark < count else 1
        row[FEATURE_COUNT + 4] = hashes[last_mark + 1, 0] if token - last_mark <= 12 else 0
        for place in range(_WINDOW_SIZE):
            near, column = token + _WINDOW_START + place, FEATURE_COUNT + 5 + 5 * place
            if 0 <= near < count:
                row[column], row[column + 1], row[column + 2] = (
                    hashes[near, 0],
                    hashes[near, 1],
                    hashes[near, 3],
                )
                opening = characters[starts[near]]
                row[column + 3] = opening if opening >> CLASS_SHIFT == PUNCTUATION else opening >> CLASS_SHIFT
                row[column + 4] = near + 1 == count or starts[near + 1] > ends[near]
        if characters[starts[token]] >> CLASS_SHIFT == PUNCTUATION:
            last_mark = token
    return values
