import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arcspan.chart.forest import Forest
from arcspan.chart.kbest import k_best
from arcspan.chart.viterbi import best_parts


def every_derivation(edges, item):
    if item == 0:
        return [[]]
    return [
        [part] * (part >= 0) + first + second
        for head, left, right, part in edges
        if head == item
        for first, second in itertools.product(every_derivation(edges, left), every_derivation(edges, right))
    ]


@given(st.randoms(use_true_random=True))
def test_k_best_lists_every_derivation_in_order(chance):
    edges = [
        (item, chance.randrange(item), chance.randrange(item), chance.randrange(-1, 6))
        for item in range(1, 5)
        for _ in range(chance.randint(item == 1, 3))
    ]
    scores = np.array(chance.choices([-np.inf, -2.0, -1.0, 0.0, 0.5, 3.0], k=6))
    forest = Forest(np.array(edges, np.int32), np.array([4, 3], np.int32), 5)
    for sentence, goal in enumerate(forest.goals):
        scored = [(scores[parts].sum(), parts) for parts in every_derivation(edges, goal)]
        found = list(k_best(forest, scores, sentence))
        assert sorted(found) == sorted(pair for pair in scored if pair[0] > -np.inf)
        assert [score for score, _ in found] == sorted((score for score, _ in found), reverse=True)
        if found:
            alone = forest._replace(goals=forest.goals[sentence:][:1])
            assert set(found[0][1]) == set(best_parts(alone, scores))


def test_k_best_is_lazy_and_has_no_depth_limit():
    depth = 3000  # Two choices at each level.
    edges = [(item, item - 1, 0, part) for item in range(1, depth + 1) for part in (0, 1)]
    forest = Forest(np.array(edges, np.int32), np.array([depth], np.int32), depth + 1)
    found = list(itertools.islice(k_best(forest, np.array([0.0, -1.0])), 4))
    assert [score for score, _ in found] == [0, -1, -1, -1]
    assert len({tuple(parts) for _, parts in found}) == 4
