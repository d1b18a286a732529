"""Exact answers about trees that are scored by their arcs alone, projective or not, for a batch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcspan.chart import eisner, inside_outside, matrix_tree, spanning
from arcspan.chart.forest import Flags, Forest, Indices, Scores
from arcspan.chart.projective import DEPENDENT, HEAD, SENTENCE, projective_forest
from arcspan.chart.tree_lists import TreeLists, arc_scored, forest_trees
from arcspan.errors import LimitError

MAX_EDGES = 20_000_000
_NEGLIGIBLE = 40.0  # A share of e⁻⁴⁰ is lost in rounding.


def whole_forest(allowed: Flags, lengths: Indices, order: str, single_root: bool) -> tuple[Forest, Indices]:
    """`projective_forest`, for callers that cannot prune any further."""
    if built := projective_forest(allowed, lengths, order, MAX_EDGES, single_root):
        return built
    raise LimitError(f"the forest has over {MAX_EDGES:,} edges; set unlikely arcs to -inf")


class FirstOrder(NamedTuple):
    """The trees for `arcs[sentence, head, dependent]`, and the best of each sentence."""

    arcs: NDArray[np.floating]
    lengths: Indices
    projective: bool
    single_root: bool
    heads: Indices  # [sentence, word]; -1 for the root, padding, or no tree

    @classmethod
    def solve(
        cls, arcs: NDArray[np.floating], lengths: Indices, projective: bool, single_root: bool = True
    ) -> "FirstOrder":
        best_heads = eisner.best_heads if projective else spanning.best_heads
        return cls(arcs, lengths, projective, single_root, best_heads(arcs, lengths, single_root))

    def take(self, rows: slice | NDArray[np.intp]) -> "FirstOrder":
        return self._replace(arcs=self.arcs[rows], lengths=self.lengths[rows], heads=self.heads[rows])

    def marginals(self, temperature: float = 1.0) -> tuple[Scores, Scores]:
        """Each sentence's log Z, and the probability of each arc, with the scores divided by `temperature`."""
        arcs = np.divide(self.arcs, temperature, dtype=np.float64)
        if not self.projective:
            return matrix_tree.marginals(arcs, self.lengths, self.single_root, self.heads)
        log_z, of_arc = eisner.marginals(arcs, self.lengths, self.single_root, self.heads)
        for row in np.flatnonzero(log_z == np.inf):  # The scores lie so far apart that few arcs matter.
            one = slice(row, row + 1)
            best = eisner.max_marginals(arcs[one], self.lengths[one], self.single_root)
            matter = best >= best.max() - eisner.LOG_TREES_PER_WORD * self.lengths[row] - _NEGLIGIBLE - _rounding(best)
            forest, parts = whole_forest(matter, self.lengths[one], "o1", self.single_root)
            cells = row, parts[:, HEAD], parts[:, DEPENDENT]
            of_arc[row] = 0.0
            log_z[one], of_arc[cells] = inside_outside.marginals(forest, arcs[cells])
        return log_z, of_arc

    def k_best(self, k: int) -> TreeLists:
        """`heads` comes first."""
        arcs = self.arcs.astype(np.float64)
        if self.projective:
            allowed = _arcs_of_best_trees(eisner.max_marginals(arcs, self.lengths, self.single_root), k)
            forest, parts = whole_forest(allowed, self.lengths, "o1", self.single_root)
            scores = arcs[parts[:, SENTENCE], parts[:, HEAD], parts[:, DEPENDENT]]
            trees = forest_trees(forest, parts, scores, k, arcs.shape[1])
        else:
            trees = arc_scored(spanning.k_best_heads(arcs, self.lengths, self.single_root, k), arcs)
        return arc_scored(self.heads[:, None].copy(), arcs).followed_by(trees, k)


def _rounding(max_marginals: Scores) -> Scores:
    """For each sentence, more than two sums of one tree's scores can differ by."""
    sizes = np.abs(max_marginals).max(axis=(1, 2), where=max_marginals > -np.inf, initial=1.0, keepdims=True)
    rounding: Scores = 1e-11 * sizes
    return rounding


def _arcs_of_best_trees(max_marginals: Scores, k: int) -> Flags:
    """Max-marginals that differ belong to different trees, so the k best trees use no arc below the kth value."""
    margin = _rounding(max_marginals)
    values = np.sort(max_marginals.reshape(len(margin), -1))[:, ::-1]
    steps = (values[:, 1:] < values[:, :-1] - margin[:, 0]).cumsum(axis=1)
    floors = values[np.arange(len(values)), (steps < k).sum(axis=1)]
    allowed: Flags = (max_marginals >= floors[:, None, None]) & (max_marginals > -np.inf)
    return allowed
