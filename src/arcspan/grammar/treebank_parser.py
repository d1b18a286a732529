"""From words to a forest, coarse to fine: a tiny grammar prunes the PCFG, and the PCFG the lexicalised model."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from arcspan.chart.coarse_spans import block_size, bracket_limits, coarse_chart
from arcspan.chart.headed_cyk import HeadModel, headed_forest
from arcspan.chart.markov_cyk import Automata, markov_forest
from arcspan.chart.span_forest import SYMBOL, SpanForest
from arcspan.grammar.counts import Symbols
from arcspan.grammar.lexicon import Lexicon

_LONGEST = 500
_MAX_COARSE_PLACES = 1 << 22  # Spans times labels.
_COARSE_SHARE = 0.01  # Under the lexicalised model, the coarse threshold as a share of the PCFG's.
_SECOND_TRY = 1e-5  # The threshold is multiplied by this if it leaves no tree.
_UNKNOWN_WORD = -2


class TreebankParser:
    def __init__(self, symbols: Symbols, lexicon: Lexicon, automata: Automata, heads: HeadModel | None) -> None:
        self._symbols, self._lexicon, self._automata, self._heads = symbols, lexicon, automata, heads
        self.longest = min(_LONGEST, math.isqrt(2 * _MAX_COARSE_PLACES // block_size(len(symbols.labels))))

    def forest(
        self,
        words: Sequence[str],
        tags: Sequence[str],
        brackets: Sequence[tuple[int, int, int]],
        prune: float,
        best_only: bool,
    ) -> SpanForest:
        """For up to `longest` words. If it has no tree, it holds the PCFG's fragments."""
        automata, heads = self._automata, self._heads
        emissions, leaves = self._lexicon(words, tags)
        limits = bracket_limits(len(words), len(self._symbols.labels), brackets)

        def plain_forest(least: float) -> SpanForest | None:
            chart = coarse_chart(automata.coarse, emissions, limits, least)
            return markov_forest(automata, leaves, chart, limits, least, best_only and heads is None)

        least = prune * _COARSE_SHARE if heads else prune
        plain = _within_budget(plain_forest, least)
        if least and not plain.has_tree and (wider := plain_forest(least * _SECOND_TRY)) and wider.has_tree:
            plain = wider
        if heads is None or not plain.has_tree:
            return plain

        numbers = np.array([self._symbols.word_ids.get(word, _UNKNOWN_WORD) for word in words], np.int32)
        posteriors = np.where(plain.items[:, SYMBOL] >= 0, plain.posteriors()[1], 0.0)
        _, best = plain.best()  # Always kept, so that there is a tree.

        def lexicalised_forest(least: float) -> SpanForest | None:
            allowed = np.concatenate([best, plain.items[posteriors > least]])
            return headed_forest(heads, numbers, emissions, allowed, limits, best_only)

        return _within_budget(lexicalised_forest, prune)


def _within_budget(build: Callable[[float], SpanForest | None], least: float) -> SpanForest:
    while (forest := build(least)) is None:
        least = max(least * 30, 1e-8)
    return forest
