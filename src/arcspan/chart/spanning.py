"""The best single-root tree when arcs may cross (Chu and Liu, 1965; Edmonds, 1967)."""

import numpy as np

from arcspan.chart.forest import Indices, Scores


def best_spanning_heads(scores: Scores) -> Indices | None:
    """`heads[word]` for `scores[head, dependent]`, with -1 for the root; None if there is no tree.

    Arcs from the root are taken only by a group that has no other way in, which leaves as few as possible.
    """
    size = len(scores)
    entering = np.array(scores.T, np.float64)  # [group, head], relative to the arcs chosen inside the group
    np.fill_diagonal(entering, -np.inf)
    targets = np.repeat(np.arange(size)[:, None], size, axis=1)  # The word that each of those arcs enters.
    group_of = np.arange(size)
    chosen: dict[int, tuple[int, int]] = {}
    cycles = []
    pending = list(range(1, size))
    while pending:
        group = pending.pop()
        head = 1 + int(entering[group, 1:].argmax())
        if entering[group, head] == -np.inf:
            head = 0
        if entering[group, head] == -np.inf:
            return None
        chosen[group] = head, int(targets[group, head])
        entering[group] -= entering[group, head]
        cycle = [group]
        while (above := int(group_of[chosen[cycle[-1]][0]])) in chosen and above != group:
            cycle.append(above)
        if above == group:
            cycles.append((group_of.copy(), {member: chosen.pop(member) for member in cycle}, group))
            best = np.array(cycle)[entering[cycle].argmax(axis=0)], np.arange(size)
            entering[group], targets[group] = entering[best], targets[best]
            group_of[np.isin(group_of, cycle)] = group
            entering[group, group_of == group] = -np.inf
            pending.append(group)
    for earlier_group_of, arcs, group in reversed(cycles):
        arc = chosen[group]
        chosen |= arcs | {int(earlier_group_of[arc[1]]): arc}
    heads = np.array([-1, *(chosen[word][0] for word in range(1, size))], np.int32)
    return heads if np.count_nonzero(heads == 0) == 1 else None
