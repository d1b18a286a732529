"""`arcspan.decode`: the exact projective decoders, for scores that the caller brings."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from arcspan.chart import eisner, inside_outside, viterbi
from arcspan.chart.forest import Forest, Indices, Scores
from arcspan.chart.parts import PART_ROLES, heads_of
from arcspan.chart.projective import ORDERS, projective_forest
from arcspan.errors import InputError, LimitError, OptionError

MAX_EDGES = 20_000_000


class Trees:
    """The distribution over projective trees in which a tree's weight is the exponential of its score."""

    def __init__(self, tables: dict[str, Scores], single_root: bool) -> None:
        self._tables = tables
        self._single_root = single_root
        self._lengths = np.array([len(tables["arc"]) - 1], np.int32)
        uses = tuple(kind in tables or "grand_sibling" in tables for kind in ("sibling", "grandparent"))
        self.order = next(order for order, roles in ORDERS.items() if roles == uses)

    @cached_property
    def _scored_forest(self) -> tuple[Forest, Indices, Scores]:
        allowed = self._tables["arc"][None] > -np.inf
        built = projective_forest(allowed, self._lengths, self.order, MAX_EDGES, self._single_root)
        if built is None:
            raise LimitError(f"the forest has over {MAX_EDGES:,} edges; set unlikely arcs to -inf")
        forest, parts = built
        scores = np.zeros(len(parts))
        for kind, table in self._tables.items():
            scores += table[tuple(parts[:, role] for role in PART_ROLES[kind])]
        return forest, parts, scores

    def best(self) -> list[int]:
        """The heads of words 1 to n in the best tree."""
        if self.order == "o1":
            heads = eisner.best_heads(self._tables["arc"][None], self._lengths, self._single_root)
        else:
            forest, parts, scores = self._scored_forest
            heads = heads_of(parts[viterbi.best_parts(forest, scores)], (1, self._lengths[0] + 1))
        if heads[0, 1] < 0:
            raise InputError("every projective tree has a forbidden part")
        return list(map(int, heads[0, 1:]))

    @cached_property
    def log_z(self) -> float:
        """The log of the summed weights of all trees; -inf if there is none."""
        forest, _, scores = self._scored_forest
        return float(inside_outside.inside(forest, scores)[forest.goals[0]])

    def marginals(self, kind: str = "arc") -> Scores:
        """The probability of each arc, or of each part of another kind that was scored, shaped like its scores."""
        if kind not in self._tables:
            raise InputError(f"no scores were given for {kind!r}, only for {', '.join(self._tables)}")
        forest, parts, scores = self._scored_forest
        table = np.zeros_like(self._tables[kind])
        _, of_part = inside_outside.marginals(forest, scores)
        np.add.at(table, tuple(parts[:, role] for role in PART_ROLES[kind]), of_part)
        return table


def decode(
    arc: ArrayLike,
    sibling: ArrayLike | None = None,
    grandparent: ArrayLike | None = None,
    grand_sibling: ArrayLike | None = None,
    projective: bool = True,
    single_root: bool = True,
) -> Trees:
    """The projective trees for `arc[h, m]`, `sibling[h, s, m]`, `grandparent[g, h, m]`, `grand_sibling[g, h, s, m]`.

    The root is 0, a first child has s = h, the root's children have g = 0, and -inf forbids a part.
    """
    if not projective:
        raise OptionError("only projective trees can be decoded")
    tables: dict[str, Scores] = {}
    for kind, scores in zip(PART_ROLES, (arc, sibling, grandparent, grand_sibling)):
        if scores is None and kind != "arc":
            continue
        try:
            table = tables[kind] = np.array(scores, np.float64, order="C", ndmin=1)
        except (TypeError, ValueError) as error:
            raise InputError(f"{kind} is not an array of numbers: {error}") from None
        size, axes = len(tables["arc"]), len(PART_ROLES[kind])
        if size < 2 or table.shape != (size,) * axes:
            raise InputError(f"{kind} needs {axes} axes of n + 1, for the root and n ≥ 1 words, not {table.shape}")
        if not (table < np.inf).all():
            raise InputError(f"{kind} holds NaN or +inf")
    return Trees(tables, single_root)
