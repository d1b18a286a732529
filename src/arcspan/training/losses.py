"""The loss of one batch: a softmax for each head of the network, and a tree CRF for the high-order parts."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from arcspan.chart import inside_outside
from arcspan.chart.forest import Indices
from arcspan.chart.parts import PART_KINDS, distinct_parts, in_trees
from arcspan.chart.projective import DEPENDENT, HEAD, SENTENCE, projective_forest
from arcspan.chart.pruning import likely_arcs
from arcspan.stages.dependencies import MAX_EDGES
from arcspan.training.examples import UNKNOWN, Example
from arcspan.training.network import Network

_GOLD_TAG_SHARE = 0.1  # Sentences shown their gold tags, so that the network learns to heed a given tag.
_RIVAL_TEMPERATURE = 1.5  # The network is surer of its training data than of new text.
_RIVAL_HEADS = 6
_RIVAL_THRESHOLD = 0.005


def batch_loss(network: Network, example: Example, order: str, device: torch.device) -> Tensor:
    """Summed over the words."""
    batch = example.batch
    features, words, tags, edits, labels, heads, lengths = (
        torch.as_tensor(array, dtype=torch.int64, device=device)
        for array in (example.features, batch.positions, *example[2:6], batch.lengths)
    )
    untagged, tag_scores = network["encode"](features)
    shown = tag_scores.detach().argmax(1)
    sees_gold = (torch.rand(len(lengths), device=device) < _GOLD_TAG_SHARE)[words // batch.size] & (tags != UNKNOWN)
    shown[words[sees_gold]] = tags[sees_gold]
    states, arcs = network["refine"](untagged, shown.view(-1, batch.size))

    places = torch.arange(batch.size, device=device)
    impossible = (places[:, None] > lengths[:, None, None]) | (places[:, None] == places)
    by_dependent = arcs.masked_fill(impossible, -torch.inf).transpose(1, 2).flatten(0, 1)
    head_positions = words - words % batch.size + heads.clamp(min=0)
    loss = (
        _cross_entropy(tag_scores.index_select(0, words), tags)
        + _cross_entropy(by_dependent.index_select(0, words), heads)
        + _cross_entropy(network["labels"](states, head_positions, words), labels)
    )
    if "lemmas" in network:
        loss = loss + 0.5 * _cross_entropy(network["lemmas"](states.index_select(0, words)), edits)
    return loss if order == "o1" else loss + _tree_loss(network, example, states, arcs, order)


def _cross_entropy(scores: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(scores.float(), targets, ignore_index=UNKNOWN, reduction="sum")


def _tree_loss(network: Network, example: Example, states: Tensor, arcs: Tensor, order: str) -> Tensor:
    """-log p(gold tree), among the trees made of gold arcs and each word's strongest rivals."""

    def on_device(indices: Indices) -> Tensor:
        return torch.as_tensor(indices, dtype=torch.int64, device=arcs.device)

    batch = example.batch
    gold = np.full(arcs.shape[:2], UNKNOWN, np.int32)
    gold.ravel()[batch.positions] = example.projective_heads
    lengths = np.where(gold[:, 1] == UNKNOWN, 0, batch.lengths)
    allowed = likely_arcs(
        arcs.detach().cpu().numpy(), lengths, gold, _RIVAL_TEMPERATURE, _RIVAL_THRESHOLD, _RIVAL_HEADS, False
    )
    built = projective_forest(allowed, lengths, order, MAX_EDGES)
    if built is None:
        return arcs.new_zeros(())
    forest, parts = built
    arc_places = np.ravel_multi_index((parts[:, SENTENCE], parts[:, HEAD], parts[:, DEPENDENT]), arcs.shape)
    scores = arcs.flatten().index_select(0, on_device(arc_places.astype(np.int32)))
    for kind in PART_KINDS[order]:
        positions, contains = distinct_parts(parts, kind, batch.size)
        of_kind = network[kind](network[f"{kind}_roles"](states), on_device(positions))
        scores = scores + of_kind.index_select(0, on_device(contains))

    values = scores.detach().cpu().numpy().astype(np.float64)
    log_z, expected = inside_outside.marginals(forest, values)
    is_gold = in_trees(parts, gold, order)
    loss = log_z.sum() - values[is_gold].sum()
    assert not loss < -1e-6, "the gold tree is missing from its forest"
    # The forest's marginals are the gradient, so PyTorch needs no chart of its own.
    surrogate = (scores * torch.as_tensor(expected - is_gold, dtype=scores.dtype, device=arcs.device)).sum()
    return surrogate - surrogate.detach() + float(loss)
