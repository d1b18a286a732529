"""Tags and constituents from a grammar that was counted off a treebank."""

import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices
from arcspan.chart.span_forest import CATEGORY, SYMBOL, SpanForest
from arcspan.grammar.counts import Counts, Symbols
from arcspan.grammar.lexicalised import head_model
from arcspan.grammar.lexicon import Lexicon
from arcspan.grammar.markov import automata_of
from arcspan.grammar.spellings import respelled
from arcspan.grammar.treebank_parser import TreebankParser
from arcspan.stages.search import Bracket, Brackets, Outcome, Search
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.syntax.spans import tree_of
from arcspan.syntax.transforms import is_preterminal
from arcspan.syntax.tree import Tree

_LONG_SENTENCE = 150  # Longer ones take turns, since memory grows with the square of the length.
_LONGEST_PIECE = 80  # Of a sentence that must be cut anyway. Time grows with the cube of the length.


class GrammarSpec(msgspec.Struct):
    """The arrays beside it are those of `Counts`, and with head rules the lexicalised model's."""

    labels: list[str]
    tags: list[str]
    words: list[str]
    parent_annotation: bool
    markov_order: Annotated[int, msgspec.Meta(ge=-1, le=100)]  # -1 for whole rules.
    prune: Annotated[float, msgspec.Meta(ge=0, lt=1)]
    head_rules: str | None = None


class _Phrase(NamedTuple):
    start: int
    end: int
    label: str
    log_prob: float | None = None


class GrammarAnnotator:
    def __init__(self, spec: GrammarSpec, arrays: Mapping[str, NDArray[Any]]) -> None:
        def array(name: str) -> NDArray[Any]:
            if f"grammar_{name}" not in arrays:
                raise ValueError(f"the grammar lacks its {name}")
            return arrays[f"grammar_{name}"]

        symbols = self._symbols = Symbols(spec.labels, spec.tags, spec.words)
        counts = Counts(*map(array, Counts._fields))
        counts.check(symbols)
        automata = automata_of(counts, symbols, spec.parent_annotation, spec.markov_order)
        self._lexicon = Lexicon(counts.leaves, symbols, automata.categories, spec.parent_annotation)
        heads = head_model(array("events"), array("right_wins"), symbols, automata) if spec.head_rules else None
        self._parser = TreebankParser(symbols, self._lexicon, automata, heads)
        self._prune = spec.prune
        self._long_sentence_turn = threading.Lock()
        self.columns = ["xpos"]

    def __call__(self, sentences: Sequence[Sentence], search: Search, brackets: Brackets | None = None) -> Outcome:
        """Give each sentence a tree, and fill in its blank tags. Given tags and brackets bind the rest."""
        outcome = Outcome()
        for index, sentence in enumerate(sentences):
            known = (brackets or {}).get(index, ())
            with self._long_sentence_turn if len(sentence) > _LONG_SENTENCE else nullcontext():
                analyses = list(self._analyses(sentence, search, known))
            outcome.joined += analyses[0][0] == -math.inf
            if search.k_best or search.confidence:
                outcome.ranked[index] = analyses
        return outcome

    def _analyses(
        self, sentence: Sentence, search: Search, known: Sequence[Bracket]
    ) -> Iterator[tuple[float, Sentence]]:
        """Best first. Joined fragments are no tree of the grammar's, so their log probability is -inf."""
        wants_sums = bool(search.k_best or search.confidence)
        prune = self._prune if search.prune is None else search.prune
        words, pieces = respelled(sentence, self._symbols.word_ids), []
        for start, end in _pieces(words, self._parser.longest):
            inner = [
                (bracket.start - start, bracket.end - start, self._symbols.label_ids.get(bracket.label or "", -1))
                for bracket in known
                if start <= bracket.start and bracket.end <= end
            ]
            forest = self._parser.forest(words[start:end], sentence.xpos[start:end], inner, prune, not wants_sums)
            if end - start == len(sentence) and forest.has_tree:
                break
            nodes = forest.best()[1] if forest.has_tree else forest.fragments(end - start)
            pieces.append(nodes + np.array([start, start, 0, 0], np.int32))
        else:
            yield -math.inf, self._fill(sentence, np.concatenate(pieces), known, -math.inf, {})
            return

        log_z, marginals = _sums(forest) if wants_sums else (0.0, {})
        trees = list(islice(forest.ranked(), search.k_best)) if search.k_best > 1 else [forest.best()]
        for target, (score, nodes) in zip([sentence, *(sentence.copy() for _ in trees[1:])], trees):
            yield (
                min(score - log_z, 0.0),
                self._fill(target, nodes, known, score, marginals if search.confidence else {}),
            )

    def _fill(
        self,
        sentence: Sentence,
        nodes: Indices,
        known: Sequence[Bracket],
        log_prob: float,
        marginals: Mapping[tuple[int, int, int], float],
    ) -> Sentence:
        names, root, tags = self._symbols.names, self._symbols.root, sentence.xpos
        phrases = []
        for start, end, symbol in sorted(nodes[:, :CATEGORY].tolist(), key=lambda node: -node[SYMBOL]):
            if symbol < root:
                phrases.append(_Phrase(start, end, names[symbol], marginals.get((start, end, symbol))))
            elif symbol > root and tags[start] == BLANK:
                tags[start] = names[symbol]
        for position in [position for position, tag in enumerate(tags) if tag == BLANK]:  # In no fragment.
            tags[position] = self._lexicon.likeliest_tag(sentence.forms[position])
        sentence.tree = _tree(sentence, self._with_brackets(phrases, known) if known else phrases, log_prob)
        return sentence

    def _with_brackets(self, phrases: list[_Phrase], known: Sequence[Bracket]) -> list[_Phrase]:
        """Put in the brackets that the grammar could not give, and the labels that it lacks."""
        for start, end, label in sorted(known, key=lambda bracket: bracket.label is None):
            phrases = [p for p in phrases if not (p.start < start < p.end < end or start < p.start < end < p.end)]
            same = [place for place, phrase in enumerate(phrases) if phrase[:2] == (start, end)]
            if any(label in (None, phrases[place].label) for place in same):
                continue
            free = [place for place in same if phrases[place][:3] not in known]
            if free and label:
                phrases[free[0]] = phrases[free[0]]._replace(label=label)
            else:
                phrases.append(_Phrase(start, end, label or "X"))
        return phrases


def _pieces(words: list[str], longest: int) -> Iterator[tuple[int, int]]:
    """The whole, or past `longest` words short spans, each ending at the strongest punctuation in its second half."""
    start, longest = 0, longest if len(words) <= longest else min(longest, _LONGEST_PIECE)
    while len(words) - start > longest:
        ends = range(start + longest, start + longest // 2, -1)
        end = max(ends, key=lambda end: (words[end - 1] in ".!?;", words[end - 1] in ",:"))
        yield start, end
        start = end
    yield start, len(words)


def _sums(forest: SpanForest) -> tuple[float, dict[tuple[int, int, int], float]]:
    """The log probability of the words, and the log marginal of each `(start, end, symbol)`."""
    log_z, posteriors = forest.posteriors()
    nodes = np.flatnonzero((forest.items[:, SYMBOL] >= 0) & (posteriors > 0))
    sums: dict[tuple[int, int, int], float] = {}
    for (start, end, symbol), share in zip(forest.items[nodes, :CATEGORY].tolist(), posteriors[nodes].tolist()):
        sums[start, end, symbol] = sums.get((start, end, symbol), 0.0) + share
    return log_z, {node: min(math.log(share), 0.0) for node, share in sums.items()}


def _tree(sentence: Sentence, phrases: list[_Phrase], log_prob: float) -> Tree:
    """Of phrases with the same span, the earlier is the higher."""
    phrases = sorted(phrases, key=lambda phrase: (phrase.start, -phrase.end))
    tree = tree_of(sentence.forms, sentence.xpos, [(start, end, (label,)) for start, end, label, _ in phrases])
    if any(phrase.log_prob is not None for phrase in phrases):
        for node, phrase in zip((n for n in islice(tree.subtrees(), 1, None) if not is_preterminal(n)), phrases):
            node.log_prob = phrase.log_prob
    tree.log_prob = log_prob
    return tree
