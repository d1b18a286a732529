import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arcspan.chart.forest import Forest
from arcspan.chart.ranking import best_derivations
from arcspan.chart.span_forest import SpanForest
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
    ranked = best_derivations(forest, scores, 10**6)
    for sentence, goal in enumerate(forest.goals):
        scored = [(scores[parts].sum(), parts) for parts in every_derivation(edges, goal)]
        found = [
            (score, ranked.parts[(ranked.goals == sentence) & (ranked.ranks == rank)].tolist())
            for rank, score in enumerate(ranked.scores[sentence])
            if score > -np.inf
        ]
        assert sorted(found) == sorted(pair for pair in scored if pair[0] > -np.inf)
        assert [score for score, _ in found] == sorted((score for score, _ in found), reverse=True)
        if found:
            alone = forest._replace(goals=forest.goals[sentence:][:1])
            assert set(found[0][1]) == set(best_parts(alone, scores))


def chain(depth):
    """Two choices at each level, of which the second costs 1."""
    edges = np.array([(edge // 2 + 1, edge // 2, 0, edge) for edge in range(2 * depth)], np.int32)
    forest = Forest(edges, np.array([depth], np.int32), depth + 1)
    return SpanForest(forest, np.tile([0.0, -1.0], depth), np.zeros((depth + 1, 4), np.int32))


def test_ranked_trees_are_lazy_and_have_no_depth_limit():
    found = list(itertools.islice(chain(3000).ranked(), 4))
    assert [(score, len(nodes)) for score, nodes in found] == [(0, 3000), (-1, 3000), (-1, 3000), (-1, 3000)]


def test_ranked_trees_go_on_to_the_last():
    expected = sorted(map(sum, itertools.product([0, -1], repeat=6)), reverse=True)
    assert [score for score, _ in chain(6).ranked()] == expected
