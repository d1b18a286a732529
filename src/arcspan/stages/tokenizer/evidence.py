"""What the tokenizer's classifiers see: the surroundings of a possible cut, and of a token.

Model files name the columns by number, so new ones go at the end.
"""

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
from arcspan.neural.linear import Weights
from arcspan.stages.tokenizer.protected import CUT, FREE, JOIN, WHOLE

Marks = NDArray[np.int8]

# The habits table says, for [class before, class after, is there a space between], one of FREE, JOIN and CUT.
HABITS_SHAPE = (SYMBOL + 1, SYMBOL + 1, 2)

_REACH = 4  # Characters, and runs of one class, seen on each side of a cut.
_LONGEST_RUN = 24
_FIRST_IDEOGRAPH = 0x2E80  # From here on a character is a syllable or more, and makes a run alone.
_LONGEST_CHUNK = 200  # Unspaced text that is longer, in a script with spaces, is data and not words.
_SIDES = [f"{side}{number}" for side in "-+" for number in range(1, _REACH + 1)]
_MATCHES = ("ending", "starting", "across", "before_across", "ending_entry", "starting_entry", "across_entry")
CUT_COLUMNS = [f"{what}{side}" for what in ("char", "class", "run", "form") for side in _SIDES]
CUT_COLUMNS += ["script-1", "script-2", "script+1", "script+2", *_MATCHES]
_CUT_COLUMN_COUNT, _FIRST_SCRIPT, _FIRST_MATCH = len(CUT_COLUMNS), 8 * _REACH, 8 * _REACH + 4
_LONGEST_MATCH, _MATCH_PIECES = 24, 6  # A known word is looked for over this many characters, and possible cuts.

_WINDOW = range(-3, 5)
TOKEN_REACH = 24  # No token's evidence looks further away than this many tokens.
_FAR, _CASING_REACH = 12, 18
_NEARBY = ("word", "shape", "suffix2", "case", "space")
_TO_MARKS = ("since_mark", "last_mark", "until_mark", "next_mark", "opener")
TOKEN_COLUMNS = [*FEATURES, *_TO_MARKS, *(f"{what}{offset:+}" for offset in _WINDOW for what in _NEARBY)]
_FIRST_ENTRY = len(TOKEN_COLUMNS)
TOKEN_COLUMNS += [f"{what}{offset:+}" for offset in _WINDOW for what in ("tag", "habit")]
_CASING = len(TOKEN_COLUMNS)
TOKEN_COLUMNS += ["casing", "opener_tag", "count"]
_TOKEN_COLUMN_COUNT = len(TOKEN_COLUMNS)
_WINDOW_START, _WINDOW_SIZE = _WINDOW.start, len(_WINDOW)

# The lexicon holds an integer for each token of the treebank: the high bits of its hash, above these fields. They are
# its usual tag, its habits (how often it has a capital inside a sentence, and opens one), and how common it is.
TAG_MASK, HABIT_SHIFT, COUNT_SHIFT = 0xFF, 8, 12
FIELDS_MASK = 0xFFFF


@inner_kernel
def _slot(table: Hashes, spelling: int) -> int:
    slot = (spelling >> 40) & (len(table) - 1)
    while table[slot] and (table[slot] ^ spelling) & ~FIELDS_MASK:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def lexicon_table(lexicon: Hashes) -> Hashes:
    """An open hash table of the entries."""
    size = 1
    while size <= 2 * len(lexicon):
        size *= 2
    table = np.zeros(size, np.int64)
    for entry in lexicon:
        table[_slot(table, entry)] = entry
    return table


@inner_kernel
def _entry(table: Hashes, spelling: int | np.int64) -> int:
    """A token's fields, or 0."""
    return int(table[_slot(table, int(spelling))] & FIELDS_MASK)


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


@inner_kernel
def _script(character: int) -> int:
    """Tells apart the Japanese scripts, which share a class."""
    code = character & CODE_MASK
    return SYMBOL + 1 + (code >= 0x30A0) if 0x3040 <= code < 0x3100 else character >> CLASS_SHIFT


@inner_kernel
def _match_words(characters: Characters, settled: Marks, places: Hashes, table: Hashes, matches: Hashes) -> None:
    """Fill `[place, _MATCHES]`: the longest known words that end at, start at and run across each place."""
    ahead = start = 0  # The first place that is not before the start.
    while ahead < len(places):
        if start < places[ahead] - _LONGEST_MATCH:
            start = places[ahead] - _LONGEST_MATCH
        if settled[start] != JOIN and characters[start] >> CLASS_SHIFT != SPACE:
            is_open = places[ahead] == start
            first = passed = ahead + is_open
            spelling, at, pieces = HASH_MULTIPLIER, start, 0
            while at < min(len(characters), start + _LONGEST_MATCH) and pieces < _MATCH_PIECES:
                spelling = (spelling ^ np.uint64(characters[at] & CODE_MASK)) * HASH_MULTIPLIER
                is_space = characters[at] >> CLASS_SHIFT == SPACE
                at = _step(characters, at, 1)
                following = at
                if following < len(characters) and characters[following] >> CLASS_SHIFT == SPACE:
                    following = _step(characters, at, 1)
                if is_space or (following < len(characters) and settled[following] == JOIN):
                    continue
                pieces += 1
                goes_on = passed < len(places) and places[passed] == following
                entry = _entry(table, np.int64(spelling)) if is_open or goes_on or passed > first else 0
                if entry:
                    if is_open:
                        matches[ahead, 1], matches[ahead, 5] = pieces, entry
                    if goes_on and not matches[passed, 0]:
                        matches[passed, 0], matches[passed, 4] = pieces, entry
                    for inside in range(first, passed):
                        if pieces > matches[inside, 2]:
                            matches[inside, 2], matches[inside, 3] = pieces, inside - first
                            matches[inside, 6] = entry >> COUNT_SHIFT
                if not goes_on:
                    break
                passed += 1
        ahead += places[ahead] == start
        start += 1


@kernel
def cut_evidence(characters: Characters, settled: Marks, places: Hashes, table: Hashes) -> Hashes:
    """`[place, CUT_COLUMNS]`. A run is of letters, of digits, or of one other character; its form is its shape."""
    values = np.zeros((len(places), _CUT_COLUMN_COUNT), np.int64)
    _match_words(characters, settled, places, table, values[:, _FIRST_MATCH:])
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
                if column % _REACH < 2:
                    values[case, _FIRST_SCRIPT + 2 * side + column % _REACH] = _script(character)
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
def token_spans(characters: Characters, settled: Marks, places: Hashes, scores: Weights) -> Hashes:
    """Settle the open places by their scores. Returns three rows: starts, ends, and 1 where no space follows."""
    for case in range(len(places)):
        settled[places[case]] = CUT if scores[case] > 0 else JOIN
    count = 0
    for at in range(len(characters)):
        count += (characters[at] >> CLASS_SHIFT != SPACE) & (settled[at] >= CUT)
    spans = np.zeros((3, count), np.int64)
    token = -1
    for at in range(len(characters)):
        if characters[at] >> CLASS_SHIFT != SPACE:
            if settled[at] >= CUT:
                token += 1
                spans[0, token] = at
            spans[1, token] = at + 1
    for token in range(count - 1):
        spans[2, token] = spans[1, token] == spans[0, token + 1]
    return spans


@kernel
def token_evidence(characters: Characters, starts: Hashes, ends: Hashes, hashes: Hashes, table: Hashes) -> Hashes:
    """`[token, TOKEN_COLUMNS]`. A mark is a punctuation token; the opener is the token after the last mark.

    The casing says whether any tokens nearby start with a capital, and whether any start with a small letter.
    """
    count = len(starts)
    nearby, entries = np.zeros(5 * (count + _WINDOW_SIZE), np.int64), np.zeros(2 * (count + _WINDOW_SIZE), np.int64)
    values = np.empty((count, _TOKEN_COLUMN_COUNT), np.int64)
    cased = np.zeros((count + 1, 2), np.int64)  # How many tokens so far start with each.
    for token in range(count):
        opening, entry, at = characters[starts[token]], _entry(table, hashes[token, 0]), token - _WINDOW_START
        kind = opening >> CLASS_SHIFT
        nearby[5 * at], nearby[5 * at + 1], nearby[5 * at + 2] = hashes[token, 0], hashes[token, 1], hashes[token, 3]
        nearby[5 * at + 3] = opening if kind == PUNCTUATION else kind
        nearby[5 * at + 4] = token + 1 == count or starts[token + 1] > ends[token]
        entries[2 * at] = entry & TAG_MASK if entry else hashes[token, 1]
        entries[2 * at + 1] = (entry >> HABIT_SHIFT & 15) << 4 | kind
        values[token, _CASING + 2] = entry >> COUNT_SHIFT
        cased[token + 1, 0], cased[token + 1, 1] = cased[token, 0] + (kind == UPPER), cased[token, 1] + (kind == LOWER)
    last_mark, next_mark = -1, 0
    for token in range(count):
        _copy(hashes[token], 0, values[token], 0, FEATURE_COUNT)
        _copy(nearby, 5 * token, values[token], FEATURE_COUNT + 5, 5 * _WINDOW_SIZE)
        _copy(entries, 2 * token, values[token], _FIRST_ENTRY, 2 * _WINDOW_SIZE)
        while next_mark < count and (next_mark <= token or characters[starts[next_mark]] >> CLASS_SHIFT != PUNCTUATION):
            next_mark += 1
        for column, mark in ((FEATURE_COUNT, last_mark), (FEATURE_COUNT + 2, next_mark)):
            distance = abs(token - mark)
            values[token, column] = values[token, column + 1] = 0
            if distance <= _FAR:
                values[token, column] = distance if distance < 6 else 4 + distance // 3
                values[token, column + 1] = hashes[mark, 0] if 0 <= mark < count else 1
        is_near = token - last_mark <= _FAR
        values[token, FEATURE_COUNT + 4] = hashes[last_mark + 1, 0] if is_near else 0
        values[token, _CASING + 1] = entries[2 * (last_mark + 1 - _WINDOW_START)] if is_near else 0
        low, high = max(0, token - _CASING_REACH), min(count, token + _CASING_REACH)
        values[token, _CASING] = 2 * (cased[high, 0] > cased[low, 0]) + (cased[high, 1] > cased[low, 1])
        if characters[starts[token]] >> CLASS_SHIFT == PUNCTUATION:
            last_mark = token
    return values


@inner_kernel
def _copy(source: Hashes, start: int, target: Hashes, place: int, length: int) -> None:
    for step in range(length):
        target[np.uint64(place + step)] = source[np.uint64(start + step)]


@kernel
def decisions(settled: Marks, starts: Hashes, multiword_scores: Weights, end_scores: Weights) -> Hashes:
    """The tokens that end a sentence, then -1, then those that are several words."""
    chosen = np.empty(2 * len(starts) + 1, np.int64)
    count = 0
    for token in range(len(starts)):
        chosen[count] = token
        count += end_scores[token] > 0
    chosen[count] = -1
    count += 1
    for token in range(len(starts)):
        if multiword_scores[token] > 0 and settled[starts[token]] != WHOLE:
            chosen[count] = token
            count += 1
    return chosen[:count]
