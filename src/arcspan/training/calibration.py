"""Fitting a model's temperatures on dev, so that its probabilities say how often it is right."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

from arcspan.chart import inside_outside
from arcspan.chart.spans import best_spans, span_sets
from arcspan.neural.characters import Hashes
from arcspan.neural.graph import Array, Graph
from arcspan.stages.annotator import Annotator, AnnotatorSpec
from arcspan.stages.batch import Batch, group_by_size
from arcspan.stages.constituents import ConstituentParser, ConstituentSpec, likely_spans
from arcspan.stages.dependencies import DependencyParser
from arcspan.stages.probabilities import softmax_shares
from arcspan.stages.search import Search
from arcspan.stages.tree_odds import Found, head_softmax
from arcspan.syntax.sentence import BLANK, Sentence
from arcspan.syntax.spans import spans_of

_TEMPERATURES = np.geomspace(0.7, 5.0, 64).round(2).tolist()
_MOST_WORDS = 30_000  # For each kind of tree.
_LONGEST_SENTENCE = 200
_OVERRULED_WEIGHTS = (1.0, 0.5, 0.3, 0.2, 0.1)

# For one batch: the probability of each choice at a temperature, and whether the choice is right.
Choices = tuple[Callable[[float], Array], Array]


class _Encoded(NamedTuple):
    gold: Batch
    batch: Batch  # The same words, with predicted tags.
    untagged: Array
    tag_scores: Array
    states: Array
    arcs: Array


def calibrate(
    spec: AnnotatorSpec,
    vocabulary: Hashes,
    graphs: Mapping[str, Graph],
    dev_sentences: Sequence[Sentence],
    on_gpu: bool = False,
) -> None:
    """Set the temperatures of `spec` and its `overruled_weight` in place, except where dev has no answers.

    The temperature for pruning changes which arcs survive, and the others change no tree. Those of the high orders
    depend on the pruning and on `part_weight`, so call this again if they change.
    """
    annotator = Annotator(spec, vocabulary, graphs, on_gpu)
    with_heads = list(_encoded(annotator, [one for one in dev_sentences if one.has_heads]))
    with_trees = list(_encoded(annotator, [one for one in dev_sentences if one.tree and spec.constituents]))
    column = annotator.tagger.main_column
    tagged = [
        _softmax_choices(one.tag_scores[one.batch.positions], one.gold.column(column), annotator.tagger.main_values)
        for one in with_heads or with_trees
    ]
    spec.tag_temperature = _fitted(tagged) or spec.tag_temperature
    if annotator.dependencies and spec.labeller:
        _calibrate_heads(annotator, annotator.dependencies, with_heads)
        labelled = [_label_choices(one, graphs["labels"], spec.labeller.labels) for one in with_heads]
        spec.labeller.temperature = _fitted(labelled) or spec.labeller.temperature
        if with_heads and not spec.windows:
            _fit_overruled_weight(
                annotator, annotator.dependencies, spec, with_heads, graphs["labels"], spec.labeller.labels
            )
    if annotator.constituents and spec.constituents:
        _calibrate_phrases(annotator.constituents, spec.constituents, with_trees)


def _encoded(annotator: Annotator, sentences: list[Sentence]) -> Iterator[_Encoded]:
    sentences = [sentence for sentence in sentences if 0 < len(sentence) <= _LONGEST_SENTENCE]
    random.Random(0).shuffle(sentences)
    sample = [one for one, words in zip(sentences, accumulate(map(len, sentences))) if words <= _MOST_WORDS]
    for indices in group_by_size(map(len, sample), annotator.batch_positions):
        gold = Batch([sample[index] for index in indices])
        batch = Batch([Sentence.from_forms(sentence.forms) for sentence in gold.sentences])
        untagged, tag_scores = annotator.encode(batch)
        states, arcs = annotator.refine(batch, untagged, annotator.tagger(batch, tag_scores))
        yield _Encoded(gold, batch, untagged, tag_scores, states, arcs)


def _fitted(batches: Sequence[Choices]) -> float | None:
    """The temperature with the least log loss, found by halving. None if there are no choices."""
    if not sum(len(right) for _, right in batches):
        return None
    is_right = np.concatenate([right for _, right in batches])

    @cache
    def loss(step: int) -> float:
        said = np.concatenate([probabilities(_TEMPERATURES[step]) for probabilities, _ in batches])
        return -float(np.log(np.where(is_right, said, 1 - said).clip(1e-6)).sum())

    low, high = 0, len(_TEMPERATURES) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if loss(middle) <= loss(middle + 1) else (middle + 1, high)
    return float(_TEMPERATURES[low])


def _softmax_choices(scores: Array, gold: Sequence[object], names: Sequence[object]) -> Choices:
    """`names` says what each column of `scores` stands for. Rows whose `gold` is blank are left out."""
    numbers = {name: number for number, name in enumerate(names)}
    known = [row for row, name in enumerate(gold) if name != BLANK]
    scores, kinds = scores[known], np.array([numbers[name] for name in names])
    best = scores.argmax(axis=1)
    return partial(softmax_shares, scores, best, kinds), kinds[best] == [numbers.get(gold[row], -1) for row in known]


def _known_arcs(gold: Batch) -> tuple[Array, Array]:
    """The positions of the words that have a head, and those heads."""
    words, heads = np.array(gold.given("heads"), np.int64).T
    return gold.positions[words], heads


def _label_choices(encoded: _Encoded, score_labels: Graph, names: list[str]) -> Choices:
    gold = encoded.gold
    words, heads = _known_arcs(gold)
    (scores,) = score_labels(encoded.states, words - words % gold.size + heads, words)
    labels = [
        label if head else BLANK
        for head, label in zip(gold.column("heads"), gold.column("deprels"))
        if head is not None
    ]
    return _softmax_choices(scores, labels, names)


def _fit_overruled_weight(
    annotator: Annotator,
    parser: DependencyParser,
    spec: AnnotatorSpec,
    encoded: Sequence[_Encoded],
    score_labels: Graph,
    names: list[str],
) -> None:
    """Choose the weight at which, with gold tags given, most words get both their gold head and their gold label."""
    given = [annotator.tagger(Batch([*map(Sentence.copy, one.gold.sentences)]), one.tag_scores) for one in encoded]

    def right_at(weight: float) -> int:
        spec.overruled_weight, right = weight, 0
        for one, tagged in zip(encoded, given):
            states, arcs = annotator.refine(one.batch, one.untagged, tagged)
            words, heads = _known_arcs(one.gold)
            found = parser.find(*annotator.arc_inputs(one.batch, states, arcs), one.batch.lengths, Search())
            best = score_labels(states, words - words % one.batch.size + heads, words)[0].argmax(axis=1)
            gold = [
                label for head, label in zip(one.gold.column("heads"), one.gold.column("deprels")) if head is not None
            ]
            right += ((found.heads.take(words) == heads) & ((np.take(names, best) == gold) | (heads == 0))).sum()
        return int(right)

    spec.overruled_weight = max(_OVERRULED_WEIGHTS, key=right_at)


def _calibrate_heads(annotator: Annotator, parser: DependencyParser, encoded: Sequence[_Encoded]) -> None:
    spec, known = parser.spec, [_known_arcs(one.gold) for one in encoded]
    inputs = [(*annotator.arc_inputs(one.batch, one.states, one.arcs), one.batch.lengths) for one in encoded]

    def of_gold_heads(arcs: Array, lengths: Array, words: Array, heads: Array, temperature: float) -> Array:
        size = arcs.shape[1]
        probabilities: Array = head_softmax(arcs, lengths, temperature)[0][words // size, heads, words % size]
        return probabilities

    def of_chosen_heads(found: Found, words: Array, temperature: float) -> Array:
        return found.weigh(1, temperature).head_probs.take(words)

    if not spec.independent_arcs:
        softmaxes: list[Choices] = [
            (partial(of_gold_heads, arcs, lengths, words, heads), np.ones(len(words), bool))
            for (arcs, _, lengths), (words, heads) in zip(inputs, known)
        ]
        spec.temperature = _fitted(softmaxes) or spec.temperature
    for order, projective in product(annotator.orders, (True, False)):
        search, choices = Search(order, projective=projective, confidence=True), list[Choices]()
        for (arcs, states, lengths), (words, heads) in zip(inputs, known):
            found = parser.find(arcs, states, lengths, search)
            choices.append((partial(of_chosen_heads, found, words), found.heads.take(words) == heads))
        if temperature := _fitted(choices):
            spec.tree_temperatures[spec.decoder_name(search)] = temperature


def _calibrate_phrases(parser: ConstituentParser, spec: ConstituentSpec, encoded: Sequence[_Encoded]) -> None:
    def span_choices(scores: Array, lengths: Array, gold: Array) -> Choices:
        forest, parts = span_sets(likely_spans(scores, lengths, 1), lengths)
        is_chosen, is_gold = np.zeros((2, *scores.shape), bool)
        is_chosen[tuple(best_spans(scores, lengths).T)] = is_gold[tuple(gold.T)] = True
        part_scores, chosen = scores[tuple(parts.T)].astype(np.float64), is_chosen[tuple(parts.T)]
        return (lambda t: inside_outside.marginals(forest, part_scores / t)[1][chosen]), is_gold[is_chosen]

    of_spans, of_labels = [], []
    for gold, batch, _, _, states, _ in encoded:
        phrases = [(row, span) for row, one in enumerate(gold.sentences) if one.tree for span in spans_of(one.tree)]
        spans = np.array([(row, span.start + 1, span.end) for row, span in phrases], np.int32).reshape(-1, 3)
        span_states, scores = parser.span_scores(batch, states, {})
        of_spans.append(span_choices(scores, batch.lengths, spans))
        label_scores = parser.label_scores(spans, span_states, batch.size)
        of_labels.append(_softmax_choices(label_scores, [span.labels for _, span in phrases], spec.labels))
    spec.span_temperature = _fitted(of_spans) or spec.span_temperature
    spec.label_temperature = _fitted(of_labels) or spec.label_temperature
