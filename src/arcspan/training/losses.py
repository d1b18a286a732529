"""The loss of one batch: a softmax for each head, a sigmoid for each span, and a tree CRF for the high-order parts."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from arcspan.chart import inside_outside
from arcspan.chart.parts import PART_KINDS, distinct_parts, in_trees
from arcspan.chart.projective import DEPENDENT, HEAD, SENTENCE, projective_forest
from arcspan.chart.pruning import likely_arcs
from arcspan.neural.graph import Array
from arcspan.stages.constituents import possible_spans
from arcspan.stages.dependencies import MAX_EDGES
from arcspan.training import corpus
from arcspan.training.corpus import CHAIN, FIRST, LAST, ODDS, STEPS, SURE, UNKNOWN
from arcspan.training.examples import Example
from arcspan.training.network import Network
from arcspan.training.recipe import FastRecipe

_GOLD_TAG_SHARE = 0.1  # Sentences shown their gold tags, so that the network learns to heed a given tag.
_RIVAL_TEMPERATURE = 1.5  # The network is surer of its training data than of new text.
_RIVAL_HEADS = 6
_RIVAL_THRESHOLD = 0.005
_TREE_POSITIONS = 2000  # The charts run on the CPU, so only this much of a large batch goes through them.
_NEVER = -1e9  # Finite, since a choice without weight may point at it.


class Loss:
    """Summed over a batch's words. `agreeing[partly known tag, tag]` is from `corpus.Numbering`."""

    def __init__(self, network: Network, recipe: FastRecipe, agreeing: list[list[bool]], device: torch.device) -> None:
        self._network, self._recipe, self._device = network, recipe, device
        self._agreeing = torch.tensor(agreeing, device=device)

    def _tensor(self, array: Array) -> Tensor:
        tensor = torch.as_tensor(array).to(self._device, non_blocking=True)
        return tensor.long() if tensor.dtype == torch.int32 else tensor

    def __call__(self, example: Example, order: str) -> Tensor:
        network, size = self._network, example.features.shape[1]
        words, lengths, choices = map(self._tensor, (example.positions, example.lengths, example.choices))
        untagged, tag_scores = network["encode"](self._tensor(example.features), *self._pieces(example))
        tags, heads = choices[:, corpus.TAG, 0], choices[:, corpus.HEAD, 0]
        shown = tag_scores.detach().argmax(1)
        is_whole = (tags != UNKNOWN) & (tags < tag_scores.shape[1])
        sees_gold = (torch.rand(len(lengths), device=self._device) < _GOLD_TAG_SHARE)[words // size] & is_whole
        shown[words] = torch.where(sees_gold, tags, shown[words])
        states, arcs = network["refine"](untagged, shown.view(-1, size))

        weights = self._weights(choices, self._tensor(example.gaps))
        choices = choices.clamp(min=0)

        def cross_entropy(scores: Tensor, question: int) -> Tensor:
            logs = scores.float().log_softmax(1)
            losses = -(logs.gather(1, choices[:, question].clamp(max=scores.shape[1] - 1)) * weights[:, question]).sum(
                1
            )
            return losses + self._recipe.agreement * _disagreement(logs) if self._recipe.agreement else losses

        tag_scores = tag_scores.index_select(0, words)
        loss: Tensor = (cross_entropy(tag_scores, corpus.TAG) * is_whole).sum() + self._partial_tags(
            example, tag_scores
        )
        loss = self._recipe.tag_weight * loss
        if (example.choices[:, corpus.HEAD, 0] != UNKNOWN).any():
            places = torch.arange(size, device=self._device)
            is_beyond = places > lengths[:, None]
            possible = arcs.masked_fill(is_beyond[:, :, None] | (places[:, None] == places), _NEVER)
            loss = (
                loss + cross_entropy(possible.transpose(1, 2).flatten(0, 1).index_select(0, words), corpus.HEAD).sum()
            )
            label_scores = network["labels"](states, words - words % size + heads.clamp(min=0), words)
            loss = loss + cross_entropy(label_scores, corpus.LABEL).sum()
            if order != "o1":
                loss = loss + self._trees(example, states, arcs, order)
        if "lemmas" in network:
            loss = loss + 0.5 * _cross_entropy(
                network["lemmas"](states.index_select(0, words)), self._tensor(example.edits)
            )
        if "spans" in network and example.has_tree.any():
            loss = loss + self._recipe.span_weight * self._spans(example, states)
        return loss

    def _pieces(self, example: Example) -> list[Tensor]:
        if not example.windows:
            return []
        calls, ends = example.windows
        vectors = torch.cat([self._network["transformer"](*map(self._tensor, call)) for call in calls])
        return [vectors.index_select(0, self._tensor(ends.ravel())).view(*ends.shape, -1)]

    def _weights(self, choices: Tensor, gaps: Tensor) -> Tensor:
        is_known = choices != UNKNOWN
        if not self._recipe.softness:
            return is_known * (torch.arange(choices.shape[2], device=self._device) == 0).float()
        return (gaps / (-STEPS * self._recipe.softness)).masked_fill(~is_known, _NEVER).softmax(2) * is_known

    def _partial_tags(self, example: Example, scores: Tensor) -> Tensor | float:
        """Any tag that agrees with the known values is right."""
        partial = example.choices[:, corpus.TAG, 0] - scores.shape[1]
        if not (partial >= 0).any():
            return 0.0
        numbers = self._tensor(partial)
        agreeing = scores.float().log_softmax(1).masked_fill(~self._agreeing[numbers.clamp(min=0)], _NEVER)
        return -(agreeing.logsumexp(1) * (numbers >= 0)).sum()

    def _spans(self, example: Example, states: Tensor) -> Tensor:
        size, spans = example.features.shape[1], example.spans
        span_states, scores = self._network["spans"](states.view(-1, size, states.shape[1]))
        firsts, lasts = (example.span_rows * size + spans[:, end] for end in (FIRST, LAST))
        odds = spans[:, ODDS] / (STEPS * self._recipe.softness) if self._recipe.softness else SURE * spans[:, ODDS]
        chances = np.where(spans[:, ODDS] == SURE, 1, (1 + np.tanh(odds / 2)) / 2).astype(np.float32)
        targets = scores.new_zeros(scores.numel())
        targets[self._tensor(firsts * size + spans[:, LAST])] = self._tensor(chances)
        counted = self._tensor(possible_spans(example.lengths * example.has_tree, size)).float()
        loss = functional.binary_cross_entropy_with_logits(scores, targets.view_as(scores), counted, reduction="sum")
        label_scores = self._network["span_labels"](span_states, self._tensor(firsts), self._tensor(lasts))
        return loss + _cross_entropy(label_scores, self._tensor(spans[:, CHAIN]))

    def _trees(self, example: Example, states: Tensor, arcs: Tensor, order: str) -> Tensor:
        """-log p(gold tree), among the trees made of gold arcs and each word's strongest rivals."""
        size = arcs.shape[1]
        gold = np.full(arcs.shape[:2], UNKNOWN, np.int32)
        gold.ravel()[example.positions] = example.projective_heads
        rows = max(1, min(_TREE_POSITIONS // size, len(gold) // 2 if self._recipe.agreement else len(gold)))
        lengths = np.where(gold[:, 1] == UNKNOWN, 0, example.lengths)[:rows]
        gold, arcs, states = gold[:rows], arcs[:rows], states[: rows * size]
        allowed = likely_arcs(
            arcs.detach().cpu().numpy(), lengths, gold, _RIVAL_TEMPERATURE, _RIVAL_THRESHOLD, _RIVAL_HEADS, False
        )
        built = projective_forest(allowed, lengths, order, MAX_EDGES)
        if built is None:
            return arcs.new_zeros(())
        forest, parts = built
        arc_places = np.ravel_multi_index((parts[:, SENTENCE], parts[:, HEAD], parts[:, DEPENDENT]), arcs.shape)
        scores = arcs.flatten().index_select(0, self._tensor(arc_places))
        for kind in PART_KINDS[order]:
            positions, contains = distinct_parts(parts, kind, size)
            of_kind = self._network[kind](self._network[f"{kind}_roles"](states), self._tensor(positions))
            scores = scores + of_kind.index_select(0, self._tensor(contains))

        values = scores.detach().cpu().numpy().astype(np.float64)
        log_z, expected = inside_outside.marginals(forest, values)
        is_gold = in_trees(parts, gold, order)
        loss = log_z.sum() - values[is_gold].sum()
        assert not loss < -1e-6, "the gold tree is missing from its forest"
        # The forest's marginals are the gradient, so PyTorch needs no chart of its own.
        surrogate = (scores * self._tensor((expected - is_gold).astype(np.float32))).sum()
        return surrogate - surrogate.detach() + float(loss)


def _disagreement(logs: Tensor) -> Tensor:
    """Each word's share of the symmetric KL divergence between the two halves of a batch (Liang and others, 2021)."""
    first, second = logs.chunk(2)
    return ((first.exp() - second.exp()) * (first - second)).sum(1).repeat(2) / 4


def _cross_entropy(scores: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(scores.float(), targets, ignore_index=UNKNOWN, reduction="sum")
