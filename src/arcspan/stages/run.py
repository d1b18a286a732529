"""One call to a parser: its options, checked, and what is done to each sentence before and after the annotator."""

import heapq
import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, TypedDict

from arcspan.errors import OptionError
from arcspan.stages import reparsing
from arcspan.stages.analyses import add_comments
from arcspan.stages.annotator import Annotator
from arcspan.stages.constraints import GivenBrackets, brackets_by_sentence, check_brackets, heads_fault
from arcspan.stages.search import Analyses, Search
from arcspan.syntax.sentence import MAX_WORDS, Sentence
from arcspan.syntax.spans import tree_of

if TYPE_CHECKING:
    from arcspan.stages.treebank_grammar import GrammarAnnotator

MAX_K_BEST = 1000

_log = logging.getLogger("arcspan")


class Options(TypedDict, total=False):
    constituents: bool  # Also fill `tree`. A model trained on brackets alone always does.
    dependencies: bool  # False leaves out lemmas, heads and labels.
    order: str | None  # o1, o2sib, o2g or o3g; the model has a default.
    prune: float | None  # The high orders drop heads less likely than this; the model has a default.
    projective: bool | None  # False lets arcs cross; the model has a default.
    lower_orders: bool  # False scores a high order's own parts alone.
    keep: str | Iterable[str] | None  # Columns whose given values stay and bind the rest.
    brackets: GivenBrackets | None  # For each sentence, phrases `(start, end)` or `(start, end, label)` that it has.
    confidence: bool  # Add probabilities to MISC, to the comments and to the phrases.
    k_best: int | None  # Give each sentence this many times, with its best analyses.
    least_sure: int | None  # Give only this many sentences, the least sure first. It implies `confidence`.
    jobs: int | None  # Threads; 1 by default.


@dataclass
class Report:
    """Counts of what happened in a stream."""

    unparsed: int = 0
    enhanced_graphs_dropped: int = 0
    joined_from_fragments: int = 0
    trees_copied: int = 0  # Sentences that keep a tree from the input, of a kind that was not predicted.


# A sentence's place in its input, the sentence as it came, its parsed copy, and its analyses if they were weighed.
Parsed = tuple[int, Sentence, Sentence, Analyses | None]


class Run:
    def __init__(self, annotator: "Annotator | GrammarAnnotator", report: Report | None, options: Options) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise OptionError(f"there is no option {min(unknown)!r}; try {', '.join(Options.__annotations__)}")
        order, prune = options.get("order"), options.get("prune")
        orders = annotator.orders if isinstance(annotator, Annotator) else []
        if order is not None and order not in orders:
            cause = f"'s orders are {', '.join(orders)}, not {order!r}" if orders else " gives no dependencies"
            raise OptionError(f"this model{cause}")
        self._brackets = brackets_by_sentence(options.get("brackets") or {})
        constituents = bool(options.get("constituents") or self._brackets or not orders)
        if constituents and isinstance(annotator, Annotator) and not annotator.has_constituents:
            raise OptionError("this model gives no constituents: it was not trained on brackets")
        if prune is not None and not (isinstance(prune, Real) and 0 <= prune <= 1):
            raise OptionError(f"prune is a probability from 0 to 1, not {prune!r}")
        self.jobs = _count("jobs", options.get("jobs")) or 1
        self._least_sure = _count("least_sure", options.get("least_sure"))
        self._search = search = Search(
            order,
            prune,
            options.get("lower_orders", True),
            options.get("projective"),
            options.get("dependencies", True),
            constituents,
            bool(options.get("confidence") or self._least_sure),
            _count("k_best", options.get("k_best")),
        )
        if search.k_best > MAX_K_BEST:
            raise OptionError(f"k_best may be at most {MAX_K_BEST:,}, not {search.k_best:,}")
        self.cost = 1 + search.k_best // 20  # The room that a word takes in a window.
        self._annotator = annotator
        self._report, self._raises = report or Report(), report is None
        self._predicted = set(annotator.columns) - reparsing.kept_columns(options.get("keep") or ())
        self._predicted -= set() if search.dependencies else {"lemmas", "heads", "deprels"}
        labeller = annotator.labeller if isinstance(annotator, Annotator) and search.dependencies else None
        self._root_label = labeller.root if labeller else None
        self._joined: list[int] = []  # Threads add to it.

    def parse(self, sentences: list[tuple[int, Sentence]]) -> list[Parsed]:
        """Parse copies of sentences, which come with their place in the input. Any thread may call it."""
        copies = [reparsing.cleared(sentence, self._predicted) for _, sentence in sentences]
        fit = [place for place, copy in enumerate(copies) if 0 < len(copy.forms) <= MAX_WORDS]
        brackets = {
            number: check_brackets(copies[place], self._brackets[sentences[place][0]])
            for number, place in enumerate(fit if self._brackets else ())
            if sentences[place][0] in self._brackets
        }
        outcome = self._annotator([copies[place] for place in fit], self._search, brackets)
        self._joined.append(outcome.joined)
        ranked = {fit[number]: analyses for number, analyses in outcome.ranked.items()}
        return [(*sentences[place], copy, ranked.get(place)) for place, copy in enumerate(copies)]

    def finished(self, parsed: Iterable[Parsed]) -> Iterator[Sentence]:
        """The sentences to hand back."""
        groups: Iterable[tuple[float, list[Sentence]]] = self._groups(parsed)
        if self._least_sure:
            groups = heapq.nsmallest(self._least_sure, groups, key=lambda group: group[0])
        for _, sentences in groups:
            yield from sentences

    def _groups(self, parsed: Iterable[Parsed]) -> Iterator[tuple[float, list[Sentence]]]:
        """For each sentence, the log probability of its best analysis if that is known, and its analyses."""
        index = -1
        for index, original, best, analyses in parsed:
            while self._joined:
                self._report.joined_from_fragments += self._joined.pop()
            if len(best.forms) > MAX_WORDS:
                yield self._unparsed(original, f"{len(best):,} words is past the limit of {MAX_WORDS:,}")
            elif self._root_label is not None and None in best.heads:
                cause = heads_fault(reparsing.cleared(original, self._predicted), self._root_label)
                if self._raises:
                    raise original.error(cause)
                yield self._unparsed(original, cause)
            else:
                sentences = add_comments(analyses, index, self._search) if analyses else [best]
                self._report.enhanced_graphs_dropped += reparsing.reconcile(original, sentences)
                has_old_heads = self._root_label is None and best.has_heads
                self._report.trees_copied += has_old_heads or (best.tree is not None and not self._search.constituents)
                yield analyses[0][0] if analyses else 0.0, sentences
        if (last := max(self._brackets, default=-1)) > index:
            raise OptionError(f"there are brackets for sentence {last}, counted from 0, but only {index + 1} sentences")

    def _unparsed(self, sentence: Sentence, cause: str) -> tuple[float, list[Sentence]]:
        self._report.unparsed += 1
        _log.warning(sentence.error(f"left unparsed: {cause}"))
        copy = sentence.copy()
        if self._search.constituents and not copy.tree:  # Brackets cannot be written without one.
            copy.tree = tree_of(copy.forms, copy.xpos, [])
        return -math.inf, [copy]


def _count(name: str, value: int | None) -> int:
    """0 if the option was not given."""
    if value is not None and (not isinstance(value, Integral) or value < 1):
        raise OptionError(f"{name} must be a whole number, at least 1, not {value!r}")
    return int(value or 0)
