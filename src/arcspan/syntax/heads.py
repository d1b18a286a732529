"""Dependency trees as lists: `heads[i]` is the head of word i + 1, with 0 for the root."""

from collections.abc import Sequence


def children_of(heads: Sequence[int | None]) -> list[list[int]]:
    """The dependents of the root and of each word, from left to right."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        if head is not None:
            children[head].append(word)
    return children


def tree_fault(heads: Sequence[int | None]) -> str | None:
    """Why the known heads cannot be part of a tree, if they cannot."""
    for word, head in enumerate(heads, 1):
        if head is not None and not 0 <= head <= len(heads):
            return f"word {word} has head {head}, but there are only {len(heads)} words"
    reached_from = [0] * (len(heads) + 1)
    for start in range(1, len(heads) + 1):
        path, word = [], start
        while word and not reached_from[word]:
            reached_from[word] = start
            path.append(word)
            word = heads[word - 1] or 0
        if word and reached_from[word] == start:
            cycle = [*path[path.index(word) :], word]
            return "the heads form a cycle: " + " → ".join(map(str, cycle))
    return None


def crossing_words(heads: Sequence[int]) -> list[int]:
    """The words whose arc passes over a word that their head does not dominate."""
    children = children_of(heads)
    order, pending = [], [0]
    while pending:
        order.append(pending.pop())
        pending += children[order[-1]]
    rank, size = [0] * len(order), [1] * len(order)  # A subtree is a run of ranks.
    for position, word in reversed(list(enumerate(order))):
        rank[word] = position
        if word:
            size[heads[word - 1]] += size[word]
    crossing = []
    for word, head in enumerate(heads, 1):
        between = rank[min(head, word) + 1 : max(head, word)]
        if between and (min(between) < rank[head] or max(between) >= rank[head] + size[head]):
            crossing.append(word)
    return crossing
