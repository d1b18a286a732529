"""Needs tags and the encoder's states. Fills the sentence's tree.

The network gives each span the log odds that it is a phrase. CYK finds the best spans that do not cross, and only
those are labelled.
"""

from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from typing import Annotated

import msgspec
import numpy as np

from arcspan.chart import inside_outside
from arcspan.chart.forest import Flags, Indices
from arcspan.chart.ranking import best_derivations
from arcspan.chart.spans import best_spans, span_sets
from arcspan.neural.graph import Array, Graph
from arcspan.stages.batch import Batch
from arcspan.stages.probabilities import Temperature, softmax_shares
from arcspan.stages.search import Bracket, Brackets, Search
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.syntax.spans import tree_of
from arcspan.syntax.transforms import is_preterminal
from arcspan.syntax.tree import Tree

_KNOWN_SPAN_SCORE = 1e4  # Outweighs all that the network can say against it.
_SPANS_A_WORD = 12  # Sums and k-best lists are over this many of the likeliest spans,
_MAX_EDGES = 4_000_000  # or fewer in a sentence whose forest would grow past about this.

Chain = tuple[str, ...]


class ConstituentSpec(msgspec.Struct):
    labels: list[Annotated[Chain, msgspec.Meta(min_length=1)]]  # Unary chains, outermost first.
    span_temperature: Temperature = 1.0  # These calibrate probabilities, and change no tree.
    label_temperature: Temperature = 1.0


class ConstituentParser:
    def __init__(self, spec: ConstituentSpec, graphs: Mapping[str, Graph]) -> None:
        self._spec = spec
        self._score_spans, self._score_labels = graphs["spans"], graphs["span_labels"]

    def __call__(self, batch: Batch, states: Array, brackets: Brackets) -> None:
        """Give each sentence its best tree. `brackets` go by a sentence's row."""
        span_states, scores = self.span_scores(batch, states, brackets)
        spans = best_spans(scores, batch.lengths)
        chains, _ = self._labels(spans, self.label_scores(spans, span_states, batch.size), brackets)
        phrases = list(zip((spans[:, 1] - 1).tolist(), spans[:, 2].tolist(), chains))
        bounds = spans[:, 0].searchsorted(np.arange(len(batch.sentences) + 1)).tolist()
        for sentence, (start, end) in zip(batch.sentences, pairwise(bounds)):
            sentence.tree = _tree(sentence, phrases[start:end])

    def ranked(self, batch: Batch, states: Array, search: Search, brackets: Brackets) -> list[list[tuple[float, Tree]]]:
        """Each sentence's best sets of spans, each with its log probability, and with every span's best label."""
        spec, k = self._spec, max(search.k_best, 1)
        span_states, scores = self.span_scores(batch, states, brackets)
        forest, parts = span_sets(likely_spans(scores, batch.lengths, k), batch.lengths)
        part_scores = scores[tuple(parts.T)].astype(np.float64)
        found = best_derivations(forest, part_scores, k)
        log_z, of_part = inside_outside.marginals(forest, part_scores / spec.span_temperature)
        log_probs = np.minimum(found.scores / spec.span_temperature - log_z[:, None], 0).tolist()
        counts = (found.scores > found.scores[:, :1] - _KNOWN_SPAN_SCORE / 2).sum(axis=1).tolist()

        used, of_phrase = np.unique(found.parts, return_inverse=True)
        spans = parts[used]
        chains, shares = self._labels(spans, self.label_scores(spans, span_states, batch.size), brackets, True)
        phrases = list(zip((spans[:, 1] - 1).tolist(), spans[:, 2].tolist(), chains))
        marginals = np.log(np.clip(of_part[used] * shares, 1e-300, 1)).tolist()
        bounds = (found.goals * k + found.ranks).searchsorted(np.arange(len(counts) * k + 1)).tolist()

        def tree(row: int, rank: int) -> Tree:
            numbers = of_phrase[bounds[row * k + rank] : bounds[row * k + rank + 1]].tolist()
            top = _tree(batch.sentences[row], [phrases[number] for number in numbers])
            top.log_prob = log_probs[row][rank]
            if search.confidence:
                nodes = (node for node in islice(top.subtrees(), 1, None) if not is_preterminal(node))
                for node, number in zip(nodes, (one for one in numbers for _ in chains[one])):
                    node.log_prob = marginals[number]
            return top

        return [[(log_probs[row][rank], tree(row, rank)) for rank in range(count)] for row, count in enumerate(counts)]

    def span_scores(self, batch: Batch, states: Array, brackets: Brackets) -> tuple[Array, Array]:
        """The states that label spans, and `scores[sentence, first, last]`, with words counted from 1."""
        span_states, scores = self._score_spans(states.reshape(-1, batch.size, states.shape[1]))
        for row, known in brackets.items():
            for start, end, _ in known:
                scores[row, : start + 1, start + 1 : end] = scores[row, start + 2 : end + 1, end + 1 :] = -np.inf
                scores[row, start + 1, end] = _KNOWN_SPAN_SCORE
        return span_states, scores

    def label_scores(self, spans: Indices, span_states: Array, size: int) -> Array:
        """`[span, label]` for rows `(sentence, first, last)`."""
        if not len(spans):
            return np.empty((0, len(self._spec.labels)), np.float32)
        rows, firsts, lasts = spans.astype(np.int64).T
        return self._score_labels(span_states, rows * size + firsts, rows * size + lasts)[0]

    def _labels(
        self, spans: Indices, scores: Array, brackets: Brackets, weighs: bool = False
    ) -> tuple[list[Chain], Array]:
        """Each span's best chain of those that hold its known labels, and if it `weighs`, that chain's probability."""
        labels, unknown = self._spec.labels, {}
        for number, (row, first, last) in enumerate(spans.tolist() if brackets else ()):
            if wanted := _known_labels(brackets.get(row, ()), first - 1, last):
                lacking = [not all(label in chain for label in wanted) for chain in labels]
                if all(lacking):
                    unknown[number], lacking[0] = wanted, False
                scores[number, lacking] = -np.inf
        best = scores.argmax(axis=1)
        chains = [labels[label] for label in best.tolist()]
        for number, wanted in unknown.items():
            chains[number] = wanted
        if not weighs:
            return chains, np.empty(0)
        return chains, softmax_shares(scores, best, np.arange(len(labels)), self._spec.label_temperature)


def possible_spans(lengths: Indices, size: int) -> Flags:
    """`[sentence, first, last]`."""
    places = np.arange(size)
    return (places[:, None] > 0) & (places[:, None] <= places) & (places <= lengths[:, None, None])


def likely_spans(scores: Array, lengths: Indices, k: int) -> Flags:
    """`[sentence, first, last]`: the spans of the best tree, and the likeliest others."""
    size = scores.shape[1]
    flat = np.where(possible_spans(lengths, size), scores, -np.inf).reshape(len(scores), -1)
    likely = flat > -np.inf
    quota = min(_SPANS_A_WORD * size, 2 * _MAX_EDGES // size) + k
    if quota < size * size:
        likely &= flat > np.partition(flat, -quota - 1, axis=1)[:, -quota - 1, None]
    candidates: Flags = likely.reshape(scores.shape)
    candidates[tuple(best_spans(scores, lengths).T)] = True
    return candidates


def _known_labels(known: Sequence[Bracket], start: int, end: int) -> Chain:
    return tuple(dict.fromkeys(bracket.label for bracket in known if bracket[:2] == (start, end) and bracket.label))


def _tree(sentence: Sentence, phrases: list[tuple[int, int, Chain]]) -> Tree:
    return tree_of(sentence.forms, sentence.upos if BLANK in sentence.xpos else sentence.xpos, phrases)
