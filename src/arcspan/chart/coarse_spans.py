"""Dense inside and outside sums of a grammar so small that a split costs two short vector products.

The grammar draws each child from its parent's label and its role alone. Symbols are the labels, in an order that
puts a unary rule's child before its parent, and then the tags. A span's cell has one block of labels for each role:

    only[A]   A covers the span            = Σ first[A](i, k) · last[A](k, j) + Σ P(C as the only child | A) · only[C]
    first[A]  A's first children cover it  = Σ first[A](i, k) · middle[A](k, j) + Σ P(C as the first | A) · only[C]
    middle[A], last[A]  one such child covers it = Σ P(C in that role | A) · only[C]

Sums are plain probabilities. Scaling a word's weights changes no posterior, and keeps them in range.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from arcspan.chart.forest import Indices, Scores
from arcspan.jit import vector_kernel

ONLY, FIRST, MIDDLE, LAST = ROLES = range(4)


class Limits(NamedTuple):
    """Known brackets. In a span, a source may add to a cell's places below `reach[kind[start, end], source]`.

    A source is a label, or `label_count` for a tag or a split.
    """

    kind: Indices
    reach: Indices


class CoarseChart(NamedTuple):
    """Spans are numbered `end * (end - 1) // 2 + start`. Inside times outside is a posterior."""

    inside: Scores  # [span, role * block + label]
    outside: Scores
    mass: Scores  # [span]; at least the posterior of anything in the span
    emissions: Scores  # [word, tag under a parent], scaled like `inside`


def block_size(label_count: int) -> int:
    """Rounded up, so that loops over a block vectorise with no remainder."""
    return -(-label_count // 16) * 16


def bracket_limits(length: int, label_count: int, brackets: Iterable[tuple[int, int, int]]) -> Limits:
    """Limits that admit only the trees with each `(start, end, label)`. The label -1 is any but the root."""
    labels_of: dict[tuple[int, int], set[int]] = {}
    for start, end, label in brackets:
        labels_of.setdefault((start, end), set()).add(label)
    kind = np.zeros((length, length + 1), np.int32)
    reach = np.full((len(labels_of) + 2, label_count + 1), len(ROLES) * block_size(label_count), np.int32)
    reach[1] = 0  # For spans that cross a bracket.
    for row, ((start, end), labels) in enumerate(labels_of.items(), 2):
        kind[:start, start + 1 : end] = kind[start + 1 : end, end + 1 :] = 1
        kind[start, end] = row
        reach[row, label_count] = label_count - 1
        for label in sorted(labels - {-1}, reverse=True):  # A unary chain may not leap over it.
            reach[row, :label] = reach[row, label_count] = label + 1
    return Limits(kind, reach)


def coarse_chart(weights: Scores, tags: Indices, emissions: Scores, limits: Limits, least_mass: float) -> CoarseChart:
    """`weights[symbol, role * block + parent]` is the grammar, and its last label the root.

    `tags` has a symbol and a parent for each column of `emissions`. Spans less likely than `least_mass` pass nothing
    down.
    """
    emissions = emissions / np.maximum(emissions.max(axis=1, keepdims=True), 1e-300)
    inside = _inside(weights, tags, emissions, *limits)
    return CoarseChart(inside, *_outside(weights, inside, *limits, least_mass), emissions)


@vector_kernel
def _inside(weights: Scores, tags: Indices, emissions: Scores, kind: Indices, reach: Indices) -> Scores:
    length, label_count, block = len(emissions), reach.shape[1] - 1, weights.shape[1] // 4
    inside = np.zeros((length * (length + 1) // 2, 4 * block))
    size = np.uint64(block)  # Unsigned, so that numba need not allow for negative indices.
    for width in range(1, length + 1):
        largest = 0.0
        for start in range(length - width + 1):
            end = start + width
            span, limit = end * (end - 1) // 2 + start, kind[start, end]
            for split in range(start + 1, end):
                left, right = split * (split - 1) // 2 + start, span + split - start
                for label in range(size):
                    begun = inside[left, size + label]
                    inside[span, size + label] += begun * inside[right, size + size + label]
                    inside[span, label] += begun * inside[right, size + size + size + label]
            for tag in range(emissions.shape[1] if width == 1 else 0):
                weight = emissions[start, tag]
                if weight > 0.0:
                    for place in range(tags[tag, 1], 4 * block, block):
                        inside[span, place] += weight * weights[tags[tag, 0], place]
            for place in range(reach[limit, label_count], 4 * block):
                inside[span, place] = 0.0
            for child in range(label_count - 1):
                weight = inside[span, child]
                if weight > 0.0:
                    largest = max(largest, weight)
                    for place in range(reach[limit, child]):
                        inside[span, place] += weight * weights[child, place]
        if largest > 0.0 and not 1e-80 < largest < 1e80:
            _rescale(inside, emissions, width, largest ** (-1 / width))
    return inside


@vector_kernel
def _rescale(inside: Scores, emissions: Scores, widest: int, factor: float) -> None:
    for word in range(len(emissions)):
        for tag in range(emissions.shape[1]):
            emissions[word, tag] *= factor
        for start in range(max(word + 1 - widest, 0), word + 1):
            scale = factor ** float(word + 1 - start)
            for place in range(inside.shape[1]):
                inside[word * (word + 1) // 2 + start, place] *= scale


@vector_kernel
def _outside(weights: Scores, inside: Scores, kind: Indices, reach: Indices, least: float) -> tuple[Scores, Scores]:
    length, label_count, block = len(kind), reach.shape[1] - 1, weights.shape[1] // 4
    outside, mass = np.zeros(inside.shape), np.zeros(len(inside))
    total = inside[len(inside) - length, label_count - 1]
    if total > 1e-300:
        outside[len(inside) - length, label_count - 1] = 1.0 / total
    size = np.uint64(block)
    for width in range(length, 0, -1):
        for start in range(length - width + 1):
            end = start + width
            span, limit = end * (end - 1) // 2 + start, kind[start, end]
            total = 0.0
            for place in range(4 * block):
                total += inside[span, place] * outside[span, place]
            if total <= least:
                continue
            mass[span] = total
            for child in range(label_count - 2, -1, -1):
                total = 0.0
                for place in range(reach[limit, child]):
                    total += weights[child, place] * outside[span, place]
                outside[span, child] = total
            for split in range(start + 1, end):
                left, right = split * (split - 1) // 2 + start, span + split - start
                for label in range(min(size, np.uint64(reach[limit, label_count]))):
                    outside[left, size + label] += outside[span, label] * inside[right, size + size + size + label]
                    outside[right, size + size + size + label] += outside[span, label] * inside[left, size + label]
                for label in range(size if limit == 0 else np.uint64(0)):
                    outside[left, size + label] += outside[span, size + label] * inside[right, size + size + label]
                    outside[right, size + size + label] += outside[span, size + label] * inside[left, size + label]
    return outside, mass
