"""Dependency trees by brute force. Nothing here is shared with the charts."""

from functools import cache
from itertools import product


def is_tree(heads):
    for word in range(1, len(heads) + 1):
        for _ in heads:
            word = word and heads[word - 1]
        if word:
            return False
    return True


def is_projective(heads):
    spans = [sorted(arc) for arc in enumerate(heads, 1)]
    return not any(a < c < b < d for a, b in spans for c, d in spans)


@cache
def spanning_trees(size, single_root=True):
    candidates = product(range(size + 1), repeat=size)
    return [heads for heads in candidates if is_tree(heads) and (not single_root or heads.count(0) == 1)]


@cache
def projective_trees(size, single_root=True):
    return [heads for heads in spanning_trees(size, single_root) if is_projective(heads)]


def parts_of(heads):
    """For each kind of part, the indices of those in the tree."""
    parts = {"arc": [], "sibling": [], "grandparent": [], "grand_sibling": []}
    for m, h in enumerate(heads, 1):
        inner = [s for s in range(min(h, m) + 1, max(h, m)) if heads[s - 1] == h]
        s = min(inner, key=lambda s, m=m: abs(s - m), default=h)
        g = heads[h - 1] if h else 0
        parts["arc"].append((h, m))
        parts["sibling"].append((h, s, m))
        parts["grandparent"].append((g, h, m))
        parts["grand_sibling"].append((g, h, s, m))
    return parts


def tree_score(heads, tables):
    parts = parts_of(heads)
    return sum(table[index] for kind, table in tables.items() for index in parts[kind])
