import unicodedata
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arcspan.neural.features import FEATURE_COUNT, FEATURES, FIRST_KNOWN_ROW, Vocabulary, feature_hashes


def spelled_out(word):
    word = word.lower()
    affixes = {f"suffix{size}": word[-size:] for size in range(1, 5)} | {
        f"prefix{size}": word[:size] for size in range(1, 5)
    }
    return {"word": word, **affixes}


@given(st.lists(st.text("abAé-", min_size=1, max_size=6), min_size=2, max_size=6))
def test_hashes_are_equal_just_where_the_features_are(words):
    values = [
        ((name, spelled_out(word)[name]), value)
        for word, row in zip(words, feature_hashes(words))
        for name, value in zip(FEATURES, row)
        if name != "shape"
    ]
    assert all((a[0] == b[0]) == (a[1] == b[1]) for a, b in combinations(values, 2))


def test_shapes_keep_case_and_punctuation():
    shapes = feature_hashes(["Paris", "London", "paris", "PARIS", "12:30", "11:45", "11.45"])[
        :, FEATURES.index("shape")
    ]
    assert shapes[0] == shapes[1] and shapes[4] == shapes[5] and len(set(shapes)) == 5


def test_typography_makes_no_difference():
    typed = [unicodedata.normalize("NFD", "café"), "n’t", "“", "1999"]
    np.testing.assert_array_equal(feature_hashes(typed), feature_hashes(["café", "n't", '"', "2024"]))


def test_a_new_word_has_rows_for_the_features_that_it_shares():
    known, new = Vocabulary(np.unique(feature_hashes(["walking"]))).rows(["walking", "singing"])
    assert sorted(known) == list(range(FIRST_KNOWN_ROW, FIRST_KNOWN_ROW + FEATURE_COUNT))
    assert [name for name, a, b in zip(FEATURES, known, new) if a == b] == ["shape", "suffix1", "suffix2", "suffix3"]
