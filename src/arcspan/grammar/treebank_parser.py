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

_LONGEST = 400
_USUAL_LENGTH = 60  # Past it, thresholds grow with the square of the length.
_MAX_COARSE_PLACES = 1 << 22  # Spans times labels.
_COARSE_SHARE = 0.007  # Under the lexicalised model, the coarse threshold as a share of the PCFG's.
_BEAM_SHARE = 0.003  # Likewise the threshold within the lexicalised chart.
_SOFTENING = 0.65  # The PCFG is too sure of itself, so its log probabilities are scaled by this before it prunes.
_RETRIES = (1e-1, 1e-3, 1e-5)  # A threshold that leaves no tree is multiplied by each of these in turn.
_UNKNOWN_WORD = -2


class TreebankParser:
    def __init__(self, symbols: Symbols, lexicon: Lexicon, automata: Automata, heads: HeadModel | None) -> None:
        self._symbols, self._lexicon, self._automata, self._heads = symbols, lexicon, automata, heads
        self._tags = automata.categories[automata.first_categories[len(symbols.labels)] :]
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
        prune *= max(len(words) / _USUAL_LENGTH, 1) ** 2
        emissions, leaves = self._lexicon(words, tags)
        limits = bracket_limits(len(words), len(self._symbols.labels), brackets)

        def plain_forest(least: float) -> SpanForest | None:
            chart = coarse_chart(automata.coarse, self._tags, leaves.by_category, limits, least)
            return markov_forest(automata, leaves, chart, limits, least, best_only and heads is None)

        plain = _search(plain_forest, prune * _COARSE_SHARE if heads else prune)
        if heads is None or not plain.has_tree:
            return plain

        numbers = np.array([self._symbols.word_ids.get(word, _UNKNOWN_WORD) for word in words], np.int32)
        _, posteriors = plain._replace(scores=plain.scores * _SOFTENING).posteriors()
        posteriors[plain.items[:, SYMBOL] < 0] = 0.0

        def lexicalised_forest(least: float) -> SpanForest | None:
            allowed = np.flatnonzero(posteriors > least)
            items, shares = plain.items[allowed], posteriors[allowed]
            return headed_forest(heads, numbers, emissions, items, shares, limits, least * _BEAM_SHARE, best_only)

        lexicalised = _search(lexicalised_forest, prune)
        return lexicalised if lexicalised.has_tree else plain


def _search(build: Callable[[float], SpanForest | None], least: float) -> SpanForest:
    """Prune harder until the forest fits its budget, or more gently until it has a tree."""
    forest = build(least)
    for factor in _RETRIES:
        if least and forest and not forest.has_tree:
            if (wider := build(least * factor)) is None:
                break
            forest = wider
    while forest is None:
        forest = build(least := max(least * 30, 1e-9))
    return forest
