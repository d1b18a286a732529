from hypothesis import given
from hypothesis import strategies as st
from oracles import is_projective, is_tree
from samples import conllu, from_conllu, heads

import arcspan
from arcspan.metrics.summary import summarise
from arcspan.syntax.heads import crossing_words, tree_fault


def test_words_are_views_of_the_tree():
    sentence = from_conllu(
        conllu("1 The 2 det", "2 cat 3 nsubj", "3 slept 0 root SpaceAfter=No", "4 . 3 punct")
    ).sentences[0]
    the, cat, slept, stop = sentence.words
    assert (sentence.text, sentence.root, slept.parent, the.parent) == ("The cat slept.", slept, None, cat)
    assert (slept.children, cat.subtree) == ([cat, stop], [the, cat])
    cat.feats = "Number=Sing"
    assert sentence.words[1].features == {"Number": "Sing"}


def test_a_chain_of_1500_words_needs_no_recursion():
    text = conllu(*(f"{word} la {word - 1} dep" for word in range(1, 1501)))
    document = from_conllu(text)
    assert document.to_conllu() == text
    assert len(document.words[0].subtree) == 1500
    assert arcspan.evaluate(document, document)["LAS"] == 100
    assert summarise(document)["non-projective trees"] == 0


@given(st.lists(st.integers(0, 5), min_size=5, max_size=5))
def test_faults_are_found_just_in_non_trees(candidate):
    assert (tree_fault(candidate) is None) == is_tree(candidate)


@given(st.integers(1, 9).flatmap(heads))
def test_crossing_words_are_found_just_in_trees_that_are_not_projective(tree):
    assert is_projective(tree) == (not crossing_words(tree))
