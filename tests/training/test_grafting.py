from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from oracles import is_tree
from samples import from_conllu, heads, toy_treebank

from arcspan import Sentence
from arcspan.training.grafting import grafted


def arcs(sentences):
    return Counter((w.upos, w.deprel, w.parent and w.parent.upos, w.head < w.id) for one in sentences for w in one)


@given(st.lists(st.integers(1, 8).flatmap(heads), min_size=1, max_size=4), st.integers(0, 9))
def test_variants_of_any_trees_are_trees_of_known_arcs(trees, seed):
    sentences = [Sentence.from_forms(["w"] * len(tree)) for tree in trees]
    for sentence, tree in zip(sentences, trees):
        sentence.heads, sentence.upos = tree, [f"T{word % 2}" for word in range(len(tree))]
    variants = grafted(sentences, 3, seed)
    assert len(variants) == 3 * len(trees) and arcs(variants).keys() <= arcs(sentences).keys()
    assert all(is_tree(variant.heads) and variant.heads.count(0) == 1 for variant in variants)


def test_variants_are_new_sentences():
    sentences = from_conllu(toy_treebank(20, seed=1)).sentences
    assert len({tuple(one.forms) for one in grafted(sentences, 5, 0)} - {tuple(one.forms) for one in sentences}) > 30
