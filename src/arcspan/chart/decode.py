"""`arcspan.decode`: the exact decoders, for scores that the caller brings."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from arcspan.chart import inside_outside, viterbi
from arcspan.chart.first_order import FirstOrder, whole_forest
from arcspan.chart.forest import Forest, Indices, Scores
from arcspan.chart.parts import PART_ROLES, heads_of, parts_of
from arcspan.chart.projective import ORDERS
from arcspan.chart.tree_lists import forest_trees
from arcspan.errors import InputError, LimitError, OptionError

MAX_LISTED_HEADS = 10_000_000  # k times the number of words.
_MAX_SCORE = 1e300  # So that no sum overflows.


class Trees:
    """The distribution in which a tree's weight is the exponential of its score.

    A tree is a list: the heads of words 1 to n.
    """

    def __init__(self, tables: dict[str, Scores], projective: bool, single_root: bool) -> None:
        self._tables = tables
        self._projective, self._single_root = projective, single_root
        self._size = len(tables["arc"])
        self._lengths = np.array([self._size - 1], np.int32)
        uses = tuple(kind in tables or "grand_sibling" in tables for kind in ("sibling", "grandparent"))
        self.order = next(order for order, roles in ORDERS.items() if roles == uses)

    def best(self) -> list[int]:
        """The tree with the highest score."""
        if self.order == "o1":
            heads = self._first_order.heads
        else:
            forest, parts, scores = self._scored_forest
            heads = heads_of(parts[viterbi.best_parts(forest, scores)], (1, self._size))
        if heads[0, 1] < 0:
            raise InputError(f"every {'projective ' * self._projective}tree has a forbidden part")
        tree: list[int] = heads[0, 1:].tolist()
        return tree

    def k_best(self, k: int) -> list[list[int]]:
        """The `k` best trees, or all if there are fewer, best first."""
        if not isinstance(k, Integral) or k < 1:
            raise OptionError(f"k must be a whole number from 1 up, not {k!r}")
        k = min(int(k), self._size ** (self._size - 2))  # Cayley's count of all trees.
        if k * self._size > MAX_LISTED_HEADS:
            raise LimitError(f"at most {MAX_LISTED_HEADS // self._size:,} trees of this length can be listed")
        if self.order == "o1":
            heads, scores = self._first_order.k_best(k)
        else:
            heads, scores = forest_trees(*self._scored_forest, k, self._size)
        trees: list[list[int]] = heads[0, scores[0] > -np.inf, 1:].tolist()
        return trees

    @cached_property
    def log_z(self) -> float:
        """The log of the summed weights of all trees; -inf if there is none."""
        if self.order == "o1":
            return float(self._first_order_sums[0][0])
        forest, _, scores = self._scored_forest
        return float(inside_outside.inside(forest, scores)[forest.goals[0]])

    def marginals(self, kind: str = "arc") -> Scores:
        """The probability of each arc, or of each part of another kind that was scored, shaped like its scores."""
        if kind not in self._tables:
            raise InputError(f"no scores were given for {kind!r}, only for {', '.join(self._tables)}")
        if self.order == "o1":
            table: Scores = self._first_order_sums[1][0]
        else:
            forest, parts, scores = self._scored_forest
            table = np.zeros_like(self._tables[kind])
            np.add.at(table, _cells(parts, kind), inside_outside.marginals(forest, scores)[1])
        return np.minimum(table, 1.0)

    def score(self, heads: Sequence[int]) -> float:
        """The sum of a tree's parts; -inf if the heads are not one of the trees in question."""
        tree = np.asarray(heads)
        if (
            tree.shape != (self._size - 1,)
            or tree.dtype.kind not in "iu"
            or not 0 <= tree.min() <= tree.max() < self._size
        ):
            raise InputError(f"a tree is a list of {self._size - 1} heads, each from 0 to {self._size - 1}")
        only_these = np.full((1, self._size, self._size), -np.inf)
        only_these[0, tree, np.arange(1, self._size)] = 0.0
        if FirstOrder.solve(only_these, self._lengths, self._projective, self._single_root).heads[0, 1] < 0:
            return -np.inf
        return float(self._part_scores(parts_of(tree.tolist())).sum())

    def log_prob(self, heads: Sequence[int]) -> float:
        """The log of a tree's probability."""
        score = self.score(heads)
        return min(score - self.log_z, 0.0) if score > -np.inf else score

    @cached_property
    def _first_order(self) -> FirstOrder:
        return FirstOrder.solve(self._tables["arc"][None], self._lengths, self._projective, self._single_root)

    @cached_property
    def _first_order_sums(self) -> tuple[Scores, Scores]:
        return self._first_order.marginals()

    @cached_property
    def _scored_forest(self) -> tuple[Forest, Indices, Scores]:
        forest, parts = whole_forest(self._tables["arc"][None] > -np.inf, self._lengths, self.order, self._single_root)
        return forest, parts, self._part_scores(parts)

    def _part_scores(self, parts: Indices) -> Scores:
        scores = np.zeros(len(parts))
        for kind, table in self._tables.items():
            scores += table[_cells(parts, kind)]
        return scores


def _cells(parts: Indices, kind: str) -> tuple[Indices, ...]:
    return tuple(parts[:, role] for role in PART_ROLES[kind])


def decode(
    arc: ArrayLike,
    sibling: ArrayLike | None = None,
    grandparent: ArrayLike | None = None,
    grand_sibling: ArrayLike | None = None,
    projective: bool = True,
    single_root: bool = True,
) -> Trees:
    """The trees for `arc[h, m]`, `sibling[h, s, m]`, `grandparent[g, h, m]`, `grand_sibling[g, h, s, m]`.

    The root is 0, a first child has s = h, the root's children have g = 0, and -inf forbids a part.
    """
    if not projective and any(scores is not None for scores in (sibling, grandparent, grand_sibling)):
        raise OptionError("high-order scores need projective=True: with crossing arcs the problem is NP-hard")
    tables: dict[str, Scores] = {}
    for kind, scores in zip(PART_ROLES, (arc, sibling, grandparent, grand_sibling)):
        if scores is None and kind != "arc":
            continue
        try:
            table = tables[kind] = np.array(scores, np.float64, order="C", ndmin=1)
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise InputError(f"{kind} is not an array of numbers: {error}") from None
        size, axes = len(tables["arc"]), len(PART_ROLES[kind])
        if size < 2 or table.shape != (size,) * axes:
            raise InputError(f"{kind} needs {axes} axes of n + 1, for the root and n ≥ 1 words, not {table.shape}")
        if not (table <= _MAX_SCORE).all():
            raise InputError(f"{kind} holds NaN or +inf, or a score above {_MAX_SCORE}")
    return Trees(tables, bool(projective), bool(single_root))
