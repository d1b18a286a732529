"""The best trees when arcs may cross.

The best is found in O(n²) by contracting cycles (Chu and Liu, 1965; Edmonds, 1967; Tarjan, 1977), and the next ones
as in Camerini, Fratta and Maffioli (1980). For a single root, an arc from the root is taken only by a group of words
that has no other way in, which leaves as few as possible, with no penalty to tune.
"""

import numpy as np
from numpy.typing import NDArray

from arcspan.chart.forest import Indices, Scores
from arcspan.jit import inner_kernel, kernel

# What is recorded of each group. Groups 1 to n are the words, and later ones are cycles of groups.
# HEAD and TARGET are its best arc in, and FINAL is the word at which the tree enters it.
_HEAD, _TARGET, _CYCLE, _FINAL, _PATH, _GROUP_OF_WORD = range(6)
_PAID, _SAME_HEAD_LOSS = range(2)

Work = tuple[Scores, Indices, Scores]


@kernel
def best_heads(scores: NDArray[np.floating], lengths: Indices, single_root: bool) -> Indices:
    """`heads[sentence, word]` for `scores[sentence, head, dependent]`; -1 for the root, padding, or no tree."""
    size = scores.shape[1]
    heads, work = np.full((len(lengths), size), -1, np.int32), _workspace(size)
    arc = np.empty((size, size))
    for sentence in range(len(lengths)):
        _transpose(scores[sentence], arc)
        _solve(arc, int(np.int64(lengths[sentence])), single_root, work, heads[sentence])
    return heads


@kernel
def k_best_heads(scores: Scores, lengths: Indices, single_root: bool, k: int) -> Indices:
    """`heads[sentence, rank, word]`, best first; -1 past the last tree.

    Each tree found is the best of a set, marked out by arcs that are required or banned. The next tree is the best
    runner-up of any set, and splits that set by an arc that only the set's best tree has.
    """
    size = scores.shape[1]
    trees, work = np.full((len(lengths), k, size), -1, np.int32), _workspace(size)
    arc, rival = np.empty((size, size)), np.empty(size, np.int32)
    rules = np.empty((2 * k, 4), np.int64)  # The rule before, head, word, and whether the arc is required.
    last_rule, words = np.empty(k, np.int64), np.empty(k, np.int64)
    runner_up = np.empty(k)
    for sentence in range(len(lengths)):
        last, found = int(np.int64(lengths[sentence])), trees[sentence]
        for rank in range(k):
            split = runner_up[:rank].argmax() if rank else 0
            if rank and runner_up[split] == -np.inf:
                break
            before = last_rule[split]
            for required in range(2 if rank else 1):
                tree = split if required else rank
                rule = last_rule[tree] = 2 * rank + required if rank else -1
                if rank:
                    rules[rule, 0], rules[rule, 1] = before, found[split, words[split]]
                    rules[rule, 2], rules[rule, 3] = words[split], required
                _transpose(scores[sentence], arc)
                while rule >= 0:
                    for head in range(last + 1):
                        if (head == rules[rule, 1]) != rules[rule, 3]:
                            arc[rules[rule, 2], head] = -np.inf
                    rule = rules[rule, 0]
                groups = _solve(arc, last, single_root, work, rival if required else found[tree])
                loss, word = _cheapest_change(last, groups, single_root, work, rival if required else found[tree])
                runner_up[tree] = -loss
                for other in range(1, last + 1 if groups else 0):
                    if required and rival[other] != found[tree, other]:  # A tie, broken the other way this time.
                        runner_up[tree], word = 0.0, other
                for other in range(1, last + 1 if groups else 0):
                    runner_up[tree] += arc[other, found[tree, other]]
                words[tree] = word
    return trees


@kernel
def _workspace(size: int) -> Work:
    return np.empty((2 * size, size)), np.empty((6, 2 * size), np.int32), np.empty((2, 2 * size))


@inner_kernel
def _transpose(scores: NDArray[np.floating], arc: Scores) -> None:
    for word in range(len(arc)):
        for head in range(len(arc)):
            arc[word, head] = -np.inf if head == word else scores[head, word]


@kernel
def _solve(arc: Scores, last: int, single_root: bool, work: Work, heads: Indices) -> int:
    """Fill `heads` from `arc[dependent, head]`. Returns the number of groups, or 0 if there is no tree.

    `entering[group, head]` is left as what is lost, as a negative number, by entering the group from that head.
    """
    entering, groups, values = work
    group_of, path, paid = groups[_GROUP_OF_WORD], groups[_PATH], values[_PAID]
    for word in range(last + 1):
        group_of[word], paid[word], groups[_HEAD, word], groups[_FINAL, word] = word, 0.0, -1, -1
        for head in range(last + 1):
            entering[word, head] = arc[word, head]
    groups[_FINAL, 0] = 0  # For now FINAL marks the groups that lead to the root.
    count, roots = last + 1, 0
    for start in range(1, last + 1):
        depth, group = 0, group_of[start]
        while groups[_FINAL, group] < 0:
            if groups[_HEAD, group] >= 0:  # The path has met itself.
                for head in range(last + 1):
                    entering[count, head] = -np.inf
                member = -1
                while member != group:
                    depth -= 1
                    member = path[depth]
                    groups[_CYCLE, member] = count
                    for head in range(last + 1):
                        entering[count, head] = max(entering[count, head], entering[member, head])
                for word in range(1, last + 1):
                    if groups[_HEAD, group_of[word]] >= 0 and groups[_CYCLE, group_of[word]] == count:
                        group_of[word], entering[count, word] = count, -np.inf
                group, count = count, count + 1
            head = 1 if single_root else 0
            for other in range(1, last + 1):
                if entering[group, other] > entering[group, head]:
                    head = other
            if entering[group, head] == -np.inf:
                head = 0
            top, roots = entering[group, head], roots + (head == 0)
            if top == -np.inf or (single_root and roots > 1):
                return 0
            best, second = -np.inf, -np.inf
            for word in range(last + 1):
                entering[group, word] -= top
                if group_of[word] == group:
                    score = arc[word, head] - paid[word]
                    paid[word] += top
                    second = max(second, min(score, best))
                    if score > best:
                        best, groups[_TARGET, group] = score, word
            groups[_HEAD, group], groups[_CYCLE, group], groups[_FINAL, group] = head, 0, -1
            values[_SAME_HEAD_LOSS, group] = best - second
            path[depth], depth, group = group, depth + 1, group_of[head]
        for step in range(depth):
            groups[_FINAL, path[step]] = 0

    for group in range(count - 1, 0, -1):  # Unless an arc from further out enters it, a group keeps its own.
        if groups[_FINAL, group] <= 0:
            inner = word = groups[_TARGET, group]
            heads[word] = groups[_HEAD, group]
            while inner != group:
                groups[_FINAL, inner], inner = word, groups[_CYCLE, inner]
    return count


@kernel
def _cheapest_change(last: int, count: int, single_root: bool, work: Work, heads: Indices) -> tuple[float, int]:
    """After `_solve`: by how much the second best tree loses, and a word whose arc it drops."""
    entering, groups, values = work
    below = np.zeros((last + 1, last + 1), np.bool_)
    for word in range(1, last + 1 if count else 0):
        above = word
        while above:
            below[above, word], above = True, heads[above]
    least, changed = np.inf, 0
    for group in range(1, count):
        if groups[_FINAL, group] <= 0:
            word, loss = groups[_TARGET, group], values[_SAME_HEAD_LOSS, group]
            for head in range(1 if single_root else 0, last + 1):
                if head != heads[word] and not below[word, head]:
                    loss = min(loss, -entering[group, head])
            if loss < least:
                least, changed = loss, word
    return least, changed
