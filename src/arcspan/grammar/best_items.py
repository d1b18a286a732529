"""The best-score chart of a sentence, read from the top down as a hypergraph."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from arcspan.chart import cyk
from arcspan.chart.forest import Scores
from arcspan.chart.kbest import Edge, derivations, ranked
from arcspan.grammar.binarised import ADDED, NOTHING
from arcspan.grammar.compiled import CompiledGrammar

Item = tuple[int, int, int]  # symbol, start, end

_FEW_EDGES = 16  # A loop scores so few sooner than NumPy starts.


class BestItems:
    """An edge's name is its binary rule and its split point, which is the end for a lexical rule."""

    def __init__(self, grammar: CompiledGrammar, words: list[int]) -> None:
        self._grammar = grammar
        self._words = words
        self._items, _ = cyk.fill(grammar.steps, grammar.best.weights, words)

    def __contains__(self, item: Item) -> bool:
        symbol, start, end = item
        return symbol in self._grammar.binary.nullable if start == end else self._position(item) is not None

    def categories(self, start: int, end: int) -> list[Item]:
        """The items of the user's categories in a cell, best first."""
        cell = self._cell(start, end)
        symbols = self._items.symbols[cell]
        own = np.flatnonzero(self._grammar.is_category[symbols])
        return [(int(symbols[own[index]]), start, end) for index in ranked(self._items.values[cell][own])]

    def category_spans(self) -> NDArray[np.int64]:
        """The start and the end of each cell that holds one of the user's categories, leftmost end first."""
        positions = np.flatnonzero(self._grammar.is_category[self._items.symbols])
        counts = np.diff(np.searchsorted(positions, self._items.cell_starts))
        ends, starts = np.tril_indices(len(self._words) + 1, -1)
        return np.column_stack([starts, ends])[counts[cyk.cell_number(starts, ends)] > 0]  # type: ignore[arg-type]

    def derivations(self, item: Item) -> Iterator[Iterator[int]]:
        """Each leftmost derivation of the item, best first, as the positions of the user's rules."""
        rules = self._grammar.binary.rules
        for _, edges in derivations(self, item):
            yield (source for edge in edges if (source := rules[edge.name[0]].source) != ADDED)

    def analyses(self, item: Item, most: int) -> Iterator[tuple[int, list[int]]]:
        """The best ways to build the item in one of the user's rules: the rule, and its split points."""
        rules = self._grammar.binary.rules
        for _, edges in islice(derivations(_OneRuleDeep(self, self._grammar), item), most):
            names = [edge.name for edge in edges]
            yield rules[names[0][0]].source, [split for rule, split in names[::-1] if rules[rule].right]

    def best_edge(self, item: Item) -> Edge:
        position = self._position(item)
        if position is None:
            return next(self.ranked_edges(item))
        return self._edge(item, self._items.values.item(position), *self._items.origins[position].tolist())

    def ranked_edges(self, item: Item) -> Iterator[Edge]:
        symbol, start, end = item
        grammar = self._grammar
        rules = grammar.phrasal_rules[symbol]
        lexical = grammar.lexical_rules(self._words[start]).tolist() if end == start + 1 else []
        own = [rule for rule in lexical if grammar.binary.rules[rule][0] == symbol]
        flat = self._phrasal_scores(rules, start, end)
        if own:
            flat = np.append(flat, grammar.ranking_scores[own])
        for index in ranked(flat):
            if index < len(flat) - len(own):
                offset, column = divmod(index, len(rules))
                yield self._edge(item, flat.item(index), rules.item(column), start + offset)
            else:
                yield self._edge(item, flat.item(index), own[0], end)

    def _phrasal_scores(self, rules: NDArray[np.int64], start: int, end: int) -> Scores:
        """The best score of each rule at each split point, split by split."""
        grammar = self._grammar
        if len(rules) * (end + 1 - start) <= _FEW_EDGES:
            sides = [(grammar.binary.rules[rule], grammar.ranking_scores.item(rule)) for rule in rules.tolist()]
            return np.array(
                [
                    self._value((rule.left, start, split)) + (self._value((rule.right, split, end)) + score)
                    for split in range(start, end + 1)
                    for rule, score in sides
                ]
            )
        splits = np.arange(start, end + 1)[:, None]
        scores = self._values(grammar.table[rules, 1], start, splits)
        scores += self._values(grammar.table[rules, 2], splits, end) + grammar.ranking_scores[rules]
        return scores.ravel()

    def _value(self, item: Item) -> float:
        symbol, start, end = item
        if start == end:
            return self._grammar.best.empty.item(symbol)
        position = self._position(item)
        return -np.inf if position is None else self._items.values.item(position)

    def _edge(self, item: Item, score: float, rule: int, split: int) -> Edge:
        _, start, end = item
        _, left, right, _, _ = self._grammar.binary.rules[rule]
        if right != NOTHING:
            return Edge(score, (rule, split), ((left, start, split), (right, split, end)))
        return Edge(score, (rule, end), () if left == NOTHING else ((left, start, end),))

    def _cell(self, start: int, end: int) -> slice:
        number = cyk.cell_number(start, end)
        return slice(self._items.cell_starts.item(number), self._items.cell_starts.item(number + 1))

    def _position(self, item: Item) -> int | None:
        symbol, start, end = item
        if start == end:
            return None
        cell, symbols = self._cell(start, end), self._items.symbols.data
        position = bisect_left(symbols, symbol, cell.start, cell.stop)
        return position if position < cell.stop and symbols[position] == symbol else None

    def _values(
        self, symbols: NDArray[np.int64], starts: NDArray[np.int64] | int, ends: NDArray[np.int64] | int
    ) -> Scores:
        """[span, symbol]: the best scores, over empty spans too."""
        cells = cyk.cell_number(starts, ends)  # type: ignore[arg-type]
        keys = cells * len(self._grammar.binary.labels) + symbols
        positions = np.searchsorted(self._keys[:-1], keys)
        values = np.full(keys.shape, -np.inf)
        found = self._keys[positions] == keys
        values[found] = self._items.values[positions[found]]
        return np.where(starts == ends, self._grammar.best.empty[symbols], values)

    @cached_property
    def _keys(self) -> NDArray[np.int64]:
        """Each item's cell and symbol as one rising number, and a last key that matches nothing."""
        sizes = np.diff(self._items.cell_starts)
        firsts = np.arange(len(sizes)) * len(self._grammar.binary.labels)
        return np.append(np.repeat(firsts, sizes) + self._items.symbols, np.iinfo(np.int64).max)


class _OneRuleDeep:
    """The same hypergraph, cut off below at the user's categories."""

    def __init__(self, items: BestItems, grammar: CompiledGrammar) -> None:
        self._items = items
        self._labels = grammar.binary.labels

    def best_edge(self, item: Item) -> Edge:
        return self._cut(self._items.best_edge(item))

    def ranked_edges(self, item: Item) -> Iterator[Edge]:
        return map(self._cut, self._items.ranked_edges(item))

    def _cut(self, edge: Edge) -> Edge:
        return edge._replace(children=tuple(c for c in edge.children if self._labels[c[0]] is None))
