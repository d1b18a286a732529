import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcspan.chart import inside_outside
from arcspan.chart.ranking import best_derivations
from arcspan.chart.spans import best_spans, span_sets


def sets_that_do_not_cross(spans):
    subsets = (subset for count in range(len(spans) + 1) for subset in combinations(spans, count))
    return [subset for subset in subsets if not any(a < c <= b < d for a, b in subset for c, d in subset)]


@given(st.lists(st.integers(1, 5), min_size=1, max_size=2), st.integers(0, 2**32), st.booleans())
def test_equals_enumeration(lengths, seed, ties):
    random, lengths = np.random.default_rng(seed), np.array(lengths, np.int32)
    scores = np.full((len(lengths), 7, 7), -np.inf, np.float32)
    for row, length in enumerate(lengths):
        spans = [(first, last) for first in range(1, length + 1) for last in range(first, length + 1)]
        for first, last in random.permutation(spans)[: random.integers(9)]:
            scores[row, first, last] = round(random.normal(), 0 if ties else 5)
    forest, parts = span_sets(scores > -np.inf, lengths)
    part_scores = scores[tuple(parts.T)].astype(np.float64)
    log_z, marginals = inside_outside.marginals(forest, part_scores)
    found, best = best_derivations(forest, part_scores, 10**6), best_spans(scores, lengths)

    for row in range(len(lengths)):
        spans = [tuple(span) for span in parts[parts[:, 0] == row, 1:].tolist()]
        totals = {chosen: sum(float(scores[row, *span]) for span in chosen) for chosen in sets_that_do_not_cross(spans)}
        assert log_z[row] == pytest.approx(np.logaddexp.reduce(list(totals.values())))
        for span, marginal in zip(spans, marginals[parts[:, 0] == row]):
            assert marginal == pytest.approx(sum(math.exp(totals[one] - log_z[row]) for one in totals if span in one))
        listed = [
            [tuple(span) for span in parts[found.parts[(found.goals == row) & (found.ranks == rank)], 1:].tolist()]
            for rank in np.flatnonzero(found.scores[row] > -np.inf)
        ]
        assert all(one == sorted(one, key=lambda span: (span[0], -span[1])) for one in listed)
        assert sorted(tuple(sorted(one)) for one in listed) == sorted(totals)
        assert [totals[tuple(sorted(one))] for one in listed] == pytest.approx(sorted(totals.values(), reverse=True))
        assert totals[tuple(sorted(map(tuple, best[best[:, 0] == row, 1:].tolist())))] == pytest.approx(
            max(totals.values())
        )


@pytest.mark.parametrize("length", [32, 33, 70])
def test_the_best_spans_of_a_long_sentence_equal_those_of_its_forest(length):
    scores, lengths = np.random.default_rng(0).normal(-1, 1, (1, 72, 72)).astype(np.float32), np.int32([length])
    candidates = np.triu(scores > 0)
    candidates[:, 0] = candidates[:, :, length + 1 :] = False
    forest, parts = span_sets(candidates, lengths)
    found = best_derivations(forest, scores[tuple(parts.T)].astype(np.float64), 1)
    np.testing.assert_array_equal(best_spans(scores, lengths), parts[found.parts])
