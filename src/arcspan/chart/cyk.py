"""CYK for large grammars: one recurrence for best scores, sums and counts, over sparse cells.

    pair[B C, i, j] = ⊕ over k of  item[B, i, k] ⊗ item[C, k, j]
    item[A, i, j]   = ⊕ over the steps to A of  weight ⊗ (the word at i, a pair[i, j] or an item[i, j])

A step from an item is a link: a unary rule, or a binary rule with one child empty. Symbols are numbered
so that links lead upwards, except within a cycle, whose symbols are consecutive.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Scores
from arcspan.jit import late_kernel

Numbers = NDArray[np.uint32]  # Unsigned, which spares the inner loops a test for negative indices.

BEST, LOG_SUM, COUNT = range(3)  # The semirings. In each, -inf stands for an absent item.
MAX_MODULUS = 1 << 26  # The product of two residues is exact in a float.

_STEPS_A_CALL = 200
_plain_steps_left = 300_000  # A tenth of a second, or so.

# The open cell's symbols are bits in blocks of 32. Powers of two below 2³² differ modulo 37.
_BIT_POSITIONS = np.zeros(37, np.int64)
_BIT_POSITIONS[[2**position % 37 for position in range(32)]] = range(32)


class Steps(NamedTuple):
    """A binary grammar, indexed from the bottom up. The triggers are the symbols, the pairs, the words."""

    pair_ranges: Numbers  # [symbol, 3] its pairs as left child: first, end of those with a wide right, end
    pair_slots: Numbers  # [pair] the slot of its right child
    slots: Numbers  # [symbol] a number from 1 for each symbol that is a right child, otherwise 0
    trigger_starts: Numbers  # [trigger + 1] each trigger's first step
    steps: Numbers  # [step, 3] parent, rule, 1 if the rule's left child is empty
    cycles: Numbers  # [symbol, 3] its cycle's first symbol, end and offset in the closures; 0, 0, 0 for none


class Weights(NamedTuple):
    """What the steps weigh in one semiring."""

    semiring: int
    steps: Scores  # [step]
    closures: Scores  # Each cycle's [parent, child] sums over chains of links; empty if those are infinite.
    modulus: float = 0.0  # For COUNT; 0 for none.


class Items(NamedTuple):
    """The items of a filled chart, by cell and then by symbol."""

    cell_starts: Numbers  # [cell + 1]
    symbols: Numbers  # [item]
    values: Scores  # [item]
    origins: Numbers  # [item, 2] under BEST, the rule and the split point that gave the value


def cell_number(start: int, end: int) -> int:
    """Cells are filled by rising end, and then by falling start."""
    return end * (end + 1) // 2 - start - 1


def fill(grammar: Steps, weights: Weights, words: list[int]) -> tuple[Items, int]:
    """The chart for these words (-1 for an unknown one), and how many combinations were tried."""
    symbol_count, pair_count = len(grammar.slots), len(grammar.pair_slots)
    cell_starts = np.zeros(cell_number(0, len(words)) + 2, np.uint32)
    items = Items(cell_starts, np.empty(0, np.uint32), np.empty(0), np.empty((0, 2), np.uint32))
    scratch: tuple[Any, ...] = (
        np.empty((len(words), int(grammar.slots.max()) + 1)),
        np.full(symbol_count + pair_count + 1, -np.inf),
        np.zeros((symbol_count + pair_count + 1, 2), np.uint32),
        np.empty(pair_count + 1, np.uint32),
        np.zeros(symbol_count // 32 + 1, np.uint32),
    )
    fill_column = _column_filler(grammar, len(words))
    used = work = 0
    for end, word in enumerate(words, 1):
        if used + end * symbol_count > len(items.values):
            most = used + (cell_number(0, len(words)) - cell_number(0, end - 1)) * symbol_count
            items = _resized(items, used, min(most, 2 * (used + len(words) * symbol_count)))
        used, tried = fill_column(end, word, *grammar, *weights, *items, *scratch)
        work += int(tried)
    return _resized(items, used, used), work


def _column_filler(grammar: Steps, length: int) -> Any:
    """The first few small charts are filled in plain Python, which is over sooner than numba can start."""
    global _plain_steps_left
    if _plain_steps_left >= 0:
        in_cycles = int((grammar.cycles[:, 1] - grammar.cycles[:, 0]).sum())  # A cycle costs the square of its size.
        a_cell = length * len(grammar.pair_slots) // 6 + len(grammar.slots) + len(grammar.steps) + in_cycles
        _plain_steps_left -= length**2 * a_cell + _STEPS_A_CALL
    if _plain_steps_left >= 0:
        return np.errstate(all="ignore")(_fill_column)  # Unsigned numbers wrap round, and counts may overflow.
    return late_kernel(_fill_column, cell_number, _add_product, _relax, _sum_chains)


def _resized(items: Items, used: int, size: int) -> Items:
    symbols, values, origins = np.empty(size, np.uint32), np.empty(size), np.empty((size, 2), np.uint32)
    symbols[:used], values[:used] = items.symbols[:used], items.values[:used]
    origins[:used] = items.origins[:used]
    return Items(items.cell_starts, symbols, values, origins)


_signed: Any = np.int64  # In a kernel, int() leaves an unsigned number unsigned.


def _add_product(semiring: int, modulus: float, total: float, first: float, second: float) -> float:
    """total ⊕ first ⊗ second"""
    if semiring == COUNT:
        total = first * second + (total if total > 0.0 else 0.0)
        return total - np.floor(total / modulus) * modulus if modulus else total
    product = first + second
    high, low = (product, total) if product > total else (total, product)
    if semiring == LOG_SUM and low > high - 40.0:  # Anything smaller is lost in rounding.
        return high + math.log1p(math.exp(low - high))
    return high


def _fill_column(
    end: int,
    word: int,
    pair_ranges: Numbers,
    pair_slots: Numbers,
    slots: Numbers,
    trigger_starts: Numbers,
    steps: Numbers,
    cycles: Numbers,
    semiring: int,
    weights: Scores,
    closures: Scores,
    modulus: float,
    cell_starts: Numbers,
    symbols: Numbers,
    values: Scores,
    origins: Numbers,
    column: Scores,  # [start, slot] the values of the right children that end here
    totals: Scores,  # [symbol, then pair, then the word] the open cell; all -inf between cells
    sources: Numbers,  # The same cell's origins.
    triggers: Numbers,
    present: Numbers,  # [block] the bits of the open cell's symbols
) -> tuple[int, int]:
    symbol_count = len(slots)
    first_pair, word_place = np.uint64(symbol_count), len(totals) - 1
    used, work = _signed(cell_starts[cell_number(end - 1, end)]), 0
    for start in range(end - 1, -1, -1):
        trigger_count = 0
        if start == end - 1 and word >= 0:
            triggers[0], trigger_count = word_place, 1
            totals[word_place] = 1.0 if semiring == COUNT else 0.0

        for split in range(start + 1, end):
            right_cell, left_cell = cell_number(split, end), cell_number(start, split)
            if cell_starts[right_cell] == cell_starts[right_cell + 1]:
                continue
            bound = 2 if split == end - 1 else 1
            for item in range(cell_starts[left_cell], cell_starts[left_cell + 1]):
                left, left_value = symbols[item], values[item]
                first, last = pair_ranges[left, 0], pair_ranges[left, bound]
                work += 1 + _signed(last - first)
                for pair in range(first, last):
                    right_value = column[split, pair_slots[pair]]
                    if right_value > -np.inf:
                        place = first_pair + pair
                        old = totals[place]
                        new = _add_product(semiring, modulus, old, left_value, right_value)
                        # No branches here: the processor could not predict them.
                        totals[place], triggers[trigger_count] = new, place
                        sources[place, 1] += np.uint32(new != old) * (split - sources[place, 1])
                        trigger_count += old == -np.inf

        for slot in range(column.shape[1]):
            column[start, slot] = -np.inf

        # Take the steps from each pair or word, and then from each symbol that results, in rising order.
        done = symbol = closed_until = 0
        while symbol < symbol_count:
            if done < trigger_count:
                place_now = _signed(triggers[done])
                trigger = place_now + word if place_now == word_place else place_now
                split_at = _signed(sources[place_now, 1])
                done += 1
            else:
                bits = _signed(present[symbol >> 5]) >> (symbol & 31)
                if not bits:
                    symbol = (symbol | 31) + 1
                    continue
                symbol += _BIT_POSITIONS[np.uint32(bits & -bits) % np.uint32(37)]
                if cycles[symbol, 1] > closed_until:
                    symbol, closed_until = _signed(cycles[symbol, 0]), _signed(cycles[symbol, 1])
                    if semiring == BEST:
                        _relax(symbol, closed_until, start, end, trigger_starts, steps, weights, totals, sources)
                    else:
                        _sum_chains(symbol, closed_until, _signed(cycles[symbol, 2]), closures, modulus, totals)
                    for member in range(symbol, closed_until):
                        present[member >> 5] |= 1 << (member & 31)
                    continue
                trigger = place_now = symbol
                split_at = end
                symbols[used] = symbol
                values[used] = column[start, slots[symbol]] = totals[symbol]
                origins[used, 0], origins[used, 1] = sources[symbol, 0], sources[symbol, 1]
                used += 1
                symbol += 1
            value = totals[place_now]
            totals[place_now] = -np.inf
            for step in range(trigger_starts[trigger], trigger_starts[trigger + 1]):
                parent = steps[step, 0]
                if parent >= closed_until:
                    old = totals[parent]
                    totals[parent] = new = _add_product(semiring, modulus, old, value, weights[step])
                    present[parent >> 5] |= 1 << (parent & 31)
                    rose, at = np.uint32(new != old), start if steps[step, 2] else split_at
                    sources[parent, 0] += rose * (steps[step, 1] - sources[parent, 0])
                    sources[parent, 1] += rose * (at - sources[parent, 1])

        for block in range(len(present)):
            present[block] = 0
        cell_starts[cell_number(start, end) + 1] = used
    return used, work


def _relax(
    first: int,
    last: int,
    start: int,
    end: int,
    trigger_starts: Numbers,
    steps: Numbers,
    weights: Scores,
    totals: Scores,
    sources: Numbers,
) -> None:
    """Follow the links within a cycle until no best score rises."""
    changed = True
    while changed:
        changed = False
        for child in range(first, last):
            for step in range(trigger_starts[child], trigger_starts[child + 1]):
                parent = steps[step, 0]
                if parent < last and totals[child] + weights[step] > totals[parent]:
                    totals[parent], changed = totals[child] + weights[step], True
                    sources[parent, 0] = steps[step, 1]
                    sources[parent, 1] = start if steps[step, 2] else end


def _sum_chains(first: int, last: int, offset: int, closures: Scores, modulus: float, totals: Scores) -> None:
    """Sum over every chain of links within a cycle."""
    size = last - first
    entering = np.empty(size)
    for child in range(size):
        entering[child] = totals[first + child]
    for parent in range(size):
        total = 0.0 if modulus else np.inf  # A finite count uses no cycle, so any residue will do.
        if len(closures):
            total = -np.inf
            for child in range(size):
                chains = closures[offset + parent * size + child]
                total = _add_product(_signed(LOG_SUM), 0.0, total, entering[child], chains)
        totals[first + parent] = total
