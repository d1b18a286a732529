"""Everything that a grammar says about one sentence."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from arcspan.draw.chart_table import ChartTable, Entry
from arcspan.draw.markup import Style
from arcspan.errors import LimitError, OptionError
from arcspan.grammar.best_items import BestItems, Item
from arcspan.grammar.explain import explain_fragments
from arcspan.grammar.rules import derived_tree
from arcspan.grammar.text import spell
from arcspan.syntax.tree import Tree

if TYPE_CHECKING:
    from arcspan.grammar.grammar import Grammar

MAX_DRAWN_WORDS = 60
MAX_DRAWN_ENTRIES = 20_000
_MOST_ANALYSES = 3


class Chart:
    """The result of `Grammar.parse`. Each answer is worked out when it is first asked for.

    A chart is true if the sentence has a tree.
    """

    def __init__(self, grammar: "Grammar", words: list[str]) -> None:
        self.grammar = grammar
        self.words = words
        self._compiled = grammar.compiled
        self._numbers = [self._compiled.word_numbers.get(word, -1) for word in words]
        self._goal = (self._compiled.binary.start, 0, len(words))

    @property
    def recognised(self) -> bool:
        return -1 not in self._numbers and self._goal in self._items

    def best(self) -> Tree | None:
        """The most probable tree, or without probabilities, the one of fewest nodes. None for no parse."""
        return next(self.trees(), None)

    def trees(self) -> Iterator[Tree]:
        """Every tree once, lazily and best first. With a cycle there is no last one."""
        if self.recognised:
            yield from self._trees(self._goal)

    def count(self) -> int | float:
        """The exact number of trees, or `math.inf`."""
        return self._count

    @cached_property
    def log_prob(self) -> float:
        """The natural log of the sentence's probability, summed over all its trees."""
        self.grammar.require_probabilities()
        if -1 in self._numbers:
            return -math.inf
        return self._compiled.total(self._compiled.log_sum, self._numbers)[0]

    def cell(self, start: int, end: int) -> dict[str, Tree]:
        """Each category that covers `words[start:end]`, with its best tree, best first."""
        if not 0 <= start < end <= len(self.words):
            raise OptionError(f"a cell needs 0 <= start < end <= {len(self.words)}, not {start} and {end}")
        trees = (next(self._trees(item)) for item in self._items.categories(start, end))
        return {tree.label: tree for tree in trees}

    def explain(self) -> str | None:
        """Why the sentence has no tree; None if it has one."""
        if self.recognised:
            return None
        if -1 in self._numbers:
            unknown = [position for position, number in enumerate(self._numbers) if number < 0]
            return self._compiled.vocabulary.explain(self.words, unknown)
        fragments = explain_fragments(self.grammar.start, self.words, self._items.category_spans(), self._labels)
        return fragments + self._compiled.vocabulary.undefined_note

    def draw(self, style: Style = "text", *, blank: bool = False, factors: bool = True, splits: bool = True) -> str:
        """The chart as "text", "html" or "latex". A blank chart has only the words, for an exercise."""
        if len(self.words) > MAX_DRAWN_WORDS:
            raise LimitError(f"a chart is drawn for at most {MAX_DRAWN_WORDS} words, not {len(self.words):,}")
        if blank:
            return ChartTable(self.words, None, {}).draw(style)
        spans = [(start, end) for end in range(len(self.words) + 1) for start in range(end)]
        items = {span: self._items.categories(*span) for span in spans}
        if sum(map(len, items.values())) > MAX_DRAWN_ENTRIES:
            raise LimitError(f"the chart has more than {MAX_DRAWN_ENTRIES:,} entries, too many to draw")
        cells = {span: [self._entry(item, factors, splits) for item in own] for span, own in items.items()}
        used = sorted({number for entries in cells.values() for entry in entries for number in entry.factors})
        rules = {number: self.grammar.rules[number - 1] for number in used}
        legend = {n: (rule.lhs, list(map(spell, rule.rhs)), rule.log_prob) for n, rule in rules.items()}
        return ChartTable(self.words, cells, legend).draw(style)

    def _entry(self, item: Item, factors: bool, splits: bool) -> Entry:
        rules = self.grammar.rules
        tree = next(self._trees(item))
        shows_factors = factors and self.grammar.probabilistic
        numbers = [source + 1 for source in next(self._items.derivations(item))] if shows_factors else []
        analyses = [
            (list(map(spell, rules[source].rhs)), points)
            for source, points in self._items.analyses(item, splits * (_MOST_ANALYSES + 1))
        ]
        if [len(names) for names, _ in analyses] == [1] and tree.children == self.words[item[1] : item[2]]:
            analyses = []  # The word is right below.
        return Entry(tree.label, tree.log_prob, numbers, analyses[:_MOST_ANALYSES], len(analyses) > _MOST_ANALYSES)

    def _labels(self, start: int, end: int) -> list[str]:
        labels = self._compiled.binary.labels
        return [labels[symbol] or "" for symbol, _, _ in self._items.categories(start, end)]

    def _trees(self, item: Item) -> Iterator[Tree]:
        rule = self.grammar.rules.__getitem__
        return (derived_tree(map(rule, sources)) for sources in self._items.derivations(item))

    @cached_property
    def _items(self) -> BestItems:
        return BestItems(self._compiled, self._numbers)

    @cached_property
    def _count(self) -> int | float:
        return 0 if -1 in self._numbers else self._compiled.count(self._numbers)

    def __bool__(self) -> bool:
        return self.recognised

    def __str__(self) -> str:
        return self.draw()

    def __repr__(self) -> str:
        return f"<Chart of {len(self.words):,} words>"

    def _repr_html_(self) -> str | None:
        try:
            return self.draw("html")
        except LimitError:
            return None
