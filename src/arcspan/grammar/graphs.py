"""The two questions that are asked of a grammar's rules: what can be derived, and what is circular."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def derivable(clauses: Iterable[tuple[Node, Sequence[Node]]]) -> dict[Node, int]:
    """The heads that follow from `(head, needs)` clauses, each with its clause in a shallowest derivation."""
    heads, missing, ready = [], [], []
    waiting = defaultdict(list)
    for number, (head, needs) in enumerate(clauses):
        heads.append(head)
        missing.append(len(needs))
        for need in needs:
            waiting[need].append(number)
        if not needs:
            ready.append(number)
    found: dict[Node, int] = {}
    for number in ready:
        if heads[number] not in found:
            found[heads[number]] = number
            for clause in waiting.get(heads[number], ()):
                missing[clause] -= 1
                if not missing[clause]:
                    ready.append(clause)
    return found


def reachable(roots: Iterable[Node], arcs: Iterable[tuple[Node, Node]]) -> dict[Node, int]:
    """The roots, and what the `(source, target)` arcs lead to from them, nearest first."""
    return derivable([*((root, ()) for root in roots), *((target, (source,)) for source, target in arcs)])


def components(children: Mapping[Node, Sequence[Node]]) -> Iterator[tuple[list[Node], bool]]:
    """Each strongly connected component, children first, and whether it is a cycle (Tarjan's algorithm)."""
    lowest: dict[Node, int] = {}
    finished = len(children)
    unassigned: list[Node] = []
    for root in children:
        if root in lowest:
            continue
        lowest[root] = 0
        unassigned.append(root)
        path = [(root, 0, iter(children[root]))]
        while path:
            node, position, unvisited = path[-1]
            for child in unvisited:
                if child not in lowest:
                    lowest[child] = len(unassigned)
                    path.append((child, len(unassigned), iter(children[child])))
                    unassigned.append(child)
                    break
                lowest[node] = min(lowest[node], lowest[child])
            else:
                path.pop()
                if lowest[node] < position:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
                    continue
                members = unassigned[position:]
                del unassigned[position:]
                for member in members:
                    lowest[member] = finished
                yield members, len(members) > 1 or node in children[node]
