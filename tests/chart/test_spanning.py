import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import spanning_trees

from arcspan.chart.spanning import best_spanning_heads


@settings(max_examples=300)
@given(st.integers(1, 5), st.integers(0, 2**32), st.sampled_from([0, 0.3, 0.6]), st.booleans())
def test_equals_enumeration(size, seed, masked, ties):
    random = np.random.default_rng(seed)
    arc = random.normal(size=(size + 1, size + 1)).round(0 if ties else 9)
    arc[random.random(arc.shape) < masked] = -np.inf
    scores = {heads: arc[heads, range(1, size + 1)].sum() for heads in spanning_trees(size)}
    found = best_spanning_heads(arc)
    if max(scores.values()) == -np.inf:
        assert found is None
    else:
        assert scores[tuple(found[1:])] == pytest.approx(max(scores.values()))
