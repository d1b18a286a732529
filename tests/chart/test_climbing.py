import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import spanning_trees, tree_score

from arcspan.chart.climbing import climb
from arcspan.chart.parts import PART_KINDS, PART_ROLES, all_parts


@pytest.mark.parametrize("order", ["o2sib", "o2g", "o3g"])
@given(st.integers(1, 5), st.integers(0, 2**32))
def test_the_climb_ends_where_no_change_of_one_head_helps(order, size, seed):
    random = np.random.default_rng(seed)
    tables = {kind: random.normal(size=(size + 2,) * len(PART_ROLES[kind])) for kind in ("arc", *PART_KINDS[order])}
    trees = spanning_trees(size)
    starts = [trees[number] for number in random.integers(len(trees), size=2)]
    allowed = np.zeros((1, size + 2, size + 2), bool)  # With a place of padding.
    allowed[0, : size + 1, 1 : size + 1] = random.random((size + 1, size)) < 0.7
    allowed[0, range(size + 1), range(size + 1)] = False
    allowed[0, starts, range(1, size + 1)] = True
    parts = all_parts(allowed, order)
    scores = sum(table[tuple(parts[:, role] for role in PART_ROLES[kind])] for kind, table in tables.items())

    summit = climb(parts, scores, order, np.array([[(-1, *start, -1) for start in starts]], np.int32))
    top = tuple(summit.heads[0, 1:-1].tolist())
    assert top in trees
    assert summit.scores[0] == pytest.approx(tree_score(top, tables))
    assert summit.scores[0] >= max(tree_score(start, tables) for start in starts) - 1e-9
    gains = dict(zip(map(tuple, summit.arcs.tolist()), summit.gains))
    for _, head, word in np.argwhere(allowed).tolist():
        changed, gain = (*top[: word - 1], head, *top[word:]), gains.get((0, head, word), -np.inf)
        assert gain == pytest.approx(tree_score(changed, tables) - summit.scores[0] if changed in trees else -np.inf)
        assert gain <= 1e-9
