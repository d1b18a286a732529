"""The best derivation of a forest. Of equal edges the earliest wins."""

import numpy as np

from arcspan.chart.forest import Forest, Indices, Scores
from arcspan.jit import kernel


def viterbi(forest: Forest, part_scores: Scores) -> tuple[Scores, Indices]:
    """Each item's best score, and the edge that gives it (-1 for none)."""
    return _viterbi(forest.edges, forest.item_count, part_scores)


def best_parts(forest: Forest, part_scores: Scores) -> Indices:
    """The parts in the best derivations of all the goals."""
    _, best_edge = viterbi(forest, part_scores)
    return _collect_parts(forest.edges, forest.goals, best_edge)


@kernel
def _viterbi(edges: Indices, item_count: int, part_scores: Scores) -> tuple[Scores, Indices]:
    best = np.empty(item_count)
    best_edge = np.empty(item_count, np.int32)
    for item in range(item_count):
        best[item] = -np.inf
        best_edge[item] = -1
    best[0] = 0.0
    for edge in range(len(edges)):
        item, part = edges[edge, 0], edges[edge, 3]
        score = best[edges[edge, 1]] + best[edges[edge, 2]] + (part_scores[part] if part >= 0 else 0.0)
        if score > best[item]:
            best[item] = score
            best_edge[item] = edge
    return best, best_edge


@kernel
def _collect_parts(edges: Indices, goals: Indices, best_edge: Indices) -> Indices:
    parts = np.empty(len(best_edge), np.int32)
    pending = np.empty(len(best_edge) + 1, np.int32)
    count = 0
    for goal in goals:
        pending[0] = goal
        depth = 1
        while depth:
            depth -= 1
            edge = best_edge[pending[depth]]
            if edge >= 0:
                pending[depth], pending[depth + 1] = edges[edge, 1], edges[edge, 2]
                depth += 2
                if edges[edge, 3] >= 0:
                    parts[count] = edges[edge, 3]
                    count += 1
    return parts[:count]
