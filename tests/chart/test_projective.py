import math
from itertools import product

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from oracles import parts_of, projective_trees, tree_score

import arcspan
from arcspan.chart import eisner, inside_outside
from arcspan.chart.parts import PART_KINDS, PART_ROLES, all_parts, distinct_parts, in_trees
from arcspan.chart.projective import ORDERS, projective_forest
from arcspan.chart.pruning import likely_arcs

AXES = {"arc": 2, "sibling": 3, "grandparent": 3, "grand_sibling": 4}
every_order = pytest.mark.parametrize("order", ORDERS)


def tables_for(order, size, draw):
    return {kind: draw((size + 1,) * AXES[kind]) for kind in ("arc", *PART_KINDS[order])}


def lengths_of(*lengths):
    return np.array(lengths, np.int32)


@every_order
@given(st.integers(1, 6), st.integers(0, 2**32), st.booleans(), st.booleans(), st.sampled_from([0, 0.2, 0.5]))
def test_equals_enumeration(order, size, seed, single_root, ties, masked):
    random = np.random.default_rng(seed)
    tables = tables_for(
        order, size, lambda shape: random.integers(0, 2, shape) * 1.0 if ties else random.normal(0, 2, shape)
    )
    for kind, table in tables.items():
        table[random.random(table.shape) < (masked if kind == "arc" else masked / 5)] = -np.inf
    scores = {heads: tree_score(heads, tables) for heads in projective_trees(size, single_root)}
    log_z = np.logaddexp.reduce(list(scores.values()))
    trees = arcspan.decode(**tables, single_root=single_root)
    assert trees.order == order
    assert trees.log_z == pytest.approx(log_z)
    if log_z == -np.inf:
        with pytest.raises(arcspan.InputError, match="forbidden"):
            trees.best()
        return
    assert scores[tuple(trees.best())] == pytest.approx(max(scores.values()))
    listed = trees.k_best(10**6)
    assert listed[0] == trees.best()
    assert sorted(map(tuple, listed)) == sorted(heads for heads, score in scores.items() if score > -np.inf)
    assert [scores[tuple(heads)] for heads in listed] == pytest.approx(sorted(scores.values())[::-1][: len(listed)])
    assert trees.log_prob(listed[-1]) == pytest.approx(scores[tuple(listed[-1])] - log_z)
    for kind, table in tables.items():
        expected = np.zeros_like(table)
        for heads, score in scores.items():
            for index in parts_of(heads)[kind]:
                expected[index] += math.exp(score - log_z)
        np.testing.assert_allclose(trees.marginals(kind), expected, atol=1e-9)


@every_order
@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 9, 17])
def test_counts_have_their_closed_forms(order, size):
    tables = tables_for(order, size, np.zeros)
    one_root = math.comb(3 * size - 2, size - 1) // size
    many_roots = math.comb(3 * size, size) // (2 * size + 1)
    assert math.exp(arcspan.decode(**tables).log_z) == pytest.approx(one_root)
    assert math.exp(arcspan.decode(**tables, single_root=False).log_z) == pytest.approx(many_roots)


@given(st.integers(1, 40), st.integers(0, 2**32), st.booleans())
@example(size=64, seed=0, single_root=False)  # Long sentences are filled in bands.
@example(size=97, seed=0, single_root=True)
def test_dense_eisner_equals_the_forest(size, seed, single_root):
    arc = np.random.default_rng(seed).normal(size=(size + 1, size + 1))
    on_forest = arcspan.decode(arc, sibling=np.zeros((size + 1,) * 3), single_root=single_root)
    dense = arcspan.decode(arc, single_root=single_root)
    assert dense.k_best(8) == on_forest.k_best(8)
    np.testing.assert_allclose(dense.marginals(), on_forest.marginals(), atol=1e-9)


@every_order
def test_a_padded_batch_equals_its_sentences_alone(order):
    random = np.random.default_rng(0)
    scores, lengths = random.normal(0, 3, (4, 9, 9)), lengths_of(8, 1, 5, 7)
    trees = eisner.best_heads(scores, lengths, True)
    allowed = likely_arcs(scores, lengths, trees, 1.0, 0.02, 9, False)
    forest, parts = projective_forest(allowed, lengths, order, 10**6)
    counts = np.exp(inside_outside.inside(forest, np.zeros(len(parts)))[forest.goals])
    for row, length in enumerate(lengths):
        arc = scores[row, : length + 1, : length + 1]
        assert arcspan.decode(arc).best() == trees[row, 1 : length + 1].tolist()
        mask = np.where(allowed[row, : length + 1, : length + 1], 0, -np.inf)
        assert counts[row] == pytest.approx(math.exp(arcspan.decode(mask).log_z))
    assert in_trees(parts, trees, order).sum() == lengths.sum()
    for kind in PART_KINDS[order]:
        positions, contains = distinct_parts(parts, kind, 9)
        np.testing.assert_array_equal(positions.T[contains], parts[:, :1] * 9 + parts[:, PART_ROLES[kind]])
        assert len(np.unique(positions.T, axis=0)) == positions.shape[1]


def test_pruning_keeps_likely_heads_and_the_given_tree():
    scores = np.zeros((1, 4, 4))
    scores[0, :, 1] = np.log([0.7, 1, 0.25, 0.05])
    tree = np.array([[-1, 3, 3, 0]], np.int32)
    assert likely_arcs(scores, lengths_of(3), tree, 1.0, 0.3, 9, False)[0, :, 1].tolist() == [1, 0, 0, 1]
    assert likely_arcs(scores, lengths_of(3), tree, 1.0, 0.2, 9, False)[0, :, 1].tolist() == [1, 0, 1, 1]
    assert likely_arcs(scores, lengths_of(3), tree, 1.0, 0.0, 1, False)[0, :, 1].tolist() == [1, 0, 0, 1]


def test_third_order_forests_follow_the_surviving_arcs():
    def edges(size):
        allowed = np.eye(size + 1, k=1, dtype=bool) | np.eye(size + 1, k=2, dtype=bool)
        built = projective_forest(allowed[None], lengths_of(size), "o3g", 10**7)
        return len(built[0].edges)

    assert edges(400) < 4.5 * edges(200)  # A dense chart would grow sixteenfold.


def test_a_forest_past_its_budget_is_refused():
    assert projective_forest(np.ones((1, 31, 31), bool), lengths_of(30), "o3g", 10_000) is None


@every_order
def test_huge_scores_keep_marginals_normalised(order):
    random = np.random.default_rng(1)
    trees = arcspan.decode(**tables_for(order, 5, lambda shape: 1e6 + random.normal(size=shape)))
    np.testing.assert_allclose(trees.marginals().sum(axis=0)[1:], 1, atol=1e-6)


@pytest.mark.parametrize(
    "arc", [np.zeros((2, 3)), np.zeros((1, 1)), [[0, np.nan], [0, 0]], np.full((4, 4), 1e308), [[10**400]], "a", None]
)
def test_bad_scores_are_refused(arc):
    with pytest.raises(arcspan.InputError):
        arcspan.decode(arc)


def test_independent_arcs_are_pruned_on_their_own_probability():
    scores = np.full((1, 4, 4), -9.0)
    scores[0, :, 1] = [3, 0, -2, -3]  # Probabilities 0.95, itself, 0.12 and 0.047.
    no_tree = np.full((1, 4), -1, np.int32)
    assert likely_arcs(scores, lengths_of(3), no_tree, 1.0, 0.1, 9, True)[0].sum(axis=1).tolist() == [1, 0, 1, 0]


@every_order
@given(st.integers(0, 2**32))
def test_all_parts_are_those_whose_arcs_are_allowed(order, seed):
    allowed = np.random.default_rng(seed).random((1, 6, 6)) < 0.5
    allowed[0, :, 0] = allowed[0, range(6), range(6)] = False
    arcs = allowed[0]
    siblings, grandparents = ORDERS[order]
    expected = {
        (0, g, h, s, m)
        for g, h, s, m in product(range(6), repeat=4)
        if arcs[h, m]
        and (s == h or (siblings and arcs[h, s] and min(h, m) < s < max(h, m)))
        and ((arcs[g, h] and g not in (s, m)) if grandparents and h else g == 0)
    }
    assert sorted(map(tuple, all_parts(allowed, order).tolist())) == sorted(expected)
