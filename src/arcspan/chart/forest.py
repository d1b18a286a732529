"""The packed form of a set of trees, which recurrences build and generic passes read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int32]
Scores = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Forest(NamedTuple):
    """Every derivation of one or more goal items.

    An edge `(item, left, right, part)` derives `item` from two other items, and adds the score of `part`.
    Item 0 stands for no child and scores 0; part -1 stands for no score.
    Edges are in bottom-up order: all the edges of an item come before any edge that uses it.
    """

    edges: Indices  # [edge, 4]
    goals: Indices  # [sentence]; a goal that no edge derives has no tree
    item_count: int
