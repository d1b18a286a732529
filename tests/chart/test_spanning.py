"""The first-order decoders, with and without crossing arcs."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import projective_trees, spanning_trees

import arcspan
from arcspan.chart.first_order import FirstOrder

either_decoder = pytest.mark.parametrize("projective", [True, False])


@either_decoder
@settings(max_examples=250)
@given(
    st.integers(1, 5),
    st.integers(0, 2**32),
    st.sampled_from([0, 0.3, 0.6]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([1, 1, 200, 1e6]),
)
def test_equals_enumeration(projective, size, seed, masked, ties, single_root, scale):
    random = np.random.default_rng(seed)
    arc = random.normal(size=(size + 1, size + 1)).round(0 if ties else 9) * scale
    arc[random.random(arc.shape) < masked] = -np.inf
    every = np.array((projective_trees if projective else spanning_trees)(size, single_root))
    scores = arc[every, range(1, size + 1)].sum(axis=1)
    every, scores = every[scores > -np.inf], scores[scores > -np.inf]
    trees = arcspan.decode(arc, projective=projective, single_root=single_root)
    if not len(every):
        assert trees.log_z == -np.inf
        assert trees.k_best(3) == []
        assert not trees.marginals().any()
        with pytest.raises(arcspan.InputError, match="forbidden"):
            trees.best()
        return
    log_z, expected = np.logaddexp.reduce(scores), np.zeros_like(arc)
    np.add.at(expected, (every, range(1, size + 1)), np.exp(scores - log_z)[:, None])
    assert trees.log_z == pytest.approx(log_z, rel=1e-12, abs=1e-9)
    np.testing.assert_allclose(trees.marginals(), expected, atol=1e-7)
    assert sorted(trees.k_best(10**9)) == sorted(every.tolist())
    for k in (1, 4, 10**9):
        listed = trees.k_best(k)
        assert listed[0] == trees.best()
        np.testing.assert_allclose(arc[listed, range(1, size + 1)].sum(axis=1), np.sort(scores)[::-1][:k], atol=1e-7)


@pytest.mark.parametrize("size", [1, 2, 9, 60])
def test_spanning_trees_have_cayleys_count(size):
    arc = np.zeros((size + 1, size + 1))
    assert arcspan.decode(arc, projective=False).log_z == pytest.approx((size - 1) * math.log(size))
    many_roots = arcspan.decode(arc, projective=False, single_root=False)
    assert many_roots.log_z == pytest.approx((size - 1) * math.log(size + 1))


@pytest.mark.parametrize(("single_root", "count"), [(True, 7), (False, 12)])
def test_k_best_stops_when_the_trees_run_out(single_root, count):
    trees = arcspan.decode(np.zeros((4, 4)), single_root=single_root)
    listed = trees.k_best(20)
    assert len(listed) == len(set(map(tuple, listed))) == count
    assert trees.log_z == pytest.approx(math.log(count))
    assert trees.log_prob(listed[-1]) == pytest.approx(-math.log(count))


@either_decoder
@pytest.mark.parametrize("spread", [1, 30, 1e6])
def test_huge_scores_in_a_padded_batch_give_probabilities(projective, spread):
    arcs, lengths = np.random.default_rng(0).normal(1e6, spread, (3, 31, 31)), np.array([5, 30, 1], np.int32)
    batch = FirstOrder.solve(arcs, lengths, projective)
    (log_z, marginals), listed = batch.marginals(), batch.k_best(5)
    for row, length in enumerate(lengths):
        alone = arcspan.decode(arcs[row, : length + 1, : length + 1], projective=projective)
        np.testing.assert_allclose(marginals[row].sum(axis=0)[1 : length + 1], 1, atol=1e-6)
        assert log_z[row] == pytest.approx(alone.log_z, abs=1e-6)
        assert -99 < alone.log_prob(alone.best()) <= 0
        assert listed.heads[row, listed.scores[row] > -np.inf, 1 : length + 1].tolist() == alone.k_best(5)


def test_sums_past_the_range_of_floats():
    size = 400
    count = math.comb(3 * size - 2, size - 1) // size
    assert arcspan.decode(np.zeros((size + 1, size + 1))).log_z == pytest.approx(math.log(count))


def test_only_trees_in_question_have_a_score():
    arc = np.ones((5, 5))
    crossing, cycle, two_roots = [3, 0, 2, 1], [2, 1, 0, 3], [0, 1, 0, 3]
    assert [arcspan.decode(arc).score(heads) for heads in (crossing, cycle, two_roots)] == [-np.inf] * 3
    assert arcspan.decode(arc, projective=False).score(crossing) == 4
    assert arcspan.decode(arc, single_root=False).score(two_roots) == 4
    with pytest.raises(arcspan.InputError, match="4 heads"):
        arcspan.decode(arc).score([0, 1, 9, 2])


def test_bad_calls_are_refused():
    with pytest.raises(arcspan.OptionError, match="NP-hard"):
        arcspan.decode(np.zeros((3, 3)), sibling=np.zeros((3, 3, 3)), projective=False)
    with pytest.raises(arcspan.OptionError):
        arcspan.decode(np.zeros((3, 3))).k_best(0)
    with pytest.raises(arcspan.LimitError):
        arcspan.decode(np.zeros((30, 30))).k_best(10**9)
