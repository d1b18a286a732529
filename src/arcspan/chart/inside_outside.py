"""Sums over all the derivations of a forest."""

import math

import numpy as np

from arcspan.chart.forest import Forest, Indices, Scores
from arcspan.jit import kernel


def inside(forest: Forest, part_scores: Scores) -> Scores:
    """For each item, the log of the summed weights of its derivations. At a goal this is log Z."""
    return _inside(forest.edges, forest.item_count, part_scores)


def marginals(forest: Forest, part_scores: Scores) -> tuple[Scores, Scores]:
    """Each goal's log Z, and each part's expected count, which is the gradient of log Z."""
    sums = inside(forest, part_scores)
    return sums[forest.goals], _marginals(forest.edges, forest.goals, sums, part_scores)


@kernel
def _inside(edges: Indices, item_count: int, part_scores: Scores) -> Scores:
    sums = np.full(item_count, -np.inf)
    sums[0] = 0.0
    for edge in range(len(edges)):
        item, part = edges[edge, 0], edges[edge, 3]
        score = sums[edges[edge, 1]] + sums[edges[edge, 2]] + (part_scores[part] if part >= 0 else 0.0)
        high, low = max(score, sums[item]), min(score, sums[item])
        sums[item] = high if low == -np.inf else high + math.log1p(math.exp(low - high))
    return sums


@kernel
def _marginals(edges: Indices, goals: Indices, sums: Scores, part_scores: Scores) -> Scores:
    # The outside pass, in probabilities: an item shares its own among its edges by their inside weights.
    of_item = np.zeros(len(sums))
    of_part = np.zeros(len(part_scores))
    for goal in goals:
        if sums[goal] > -np.inf:
            of_item[goal] = 1.0
    for edge in range(len(edges) - 1, -1, -1):
        item, left, right, part = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
        if of_item[item] > 0.0:
            score = sums[left] + sums[right] + (part_scores[part] if part >= 0 else 0.0)
            share = of_item[item] * math.exp(score - sums[item])
            of_item[left] += share
            of_item[right] += share
            if part >= 0:
                of_part[part] += share
    return of_part
