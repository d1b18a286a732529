import pickle

import pytest
from bracket_samples import treebank_trees
from hypothesis import given
from hypothesis import strategies as st

from arcspan import Tree
from arcspan.syntax.transforms import cleaned, words_and_tags

labels = st.sampled_from(["S", "NP", "NP^S", "S+VP", "A|<B>"])
nodes = st.recursive(st.just("w"), lambda inner: st.builds(Tree, labels, st.lists(inner, max_size=3)), max_leaves=12)
trees = st.builds(Tree, labels, st.lists(nodes, max_size=4)) | treebank_trees
TRANSFORMS = [
    (Tree.annotate_parents, Tree.unannotate_parents),
    (lambda tree: tree.annotate_parents(tags=True), Tree.unannotate_parents),
    (Tree.collapse_unary, Tree.expand_unary),
    (lambda tree: tree.binarise(1), Tree.unbinarise),
]


@given(trees, st.permutations([0, 2, 3]) | st.permutations([1, 2, 3]))
def test_transforms_are_undone_in_reverse_order(tree, order):
    stages = [tree]
    for step in order:
        stages.append(TRANSFORMS[step][0](stages[-1]))
    changed = pickle.loads(pickle.dumps(stages.pop()))
    for step in reversed(order):
        changed = TRANSFORMS[step][1](changed)
        assert changed == stages.pop()


def test_the_names_of_changed_nodes():
    tree = Tree.from_text("(ROOT (S (VP (VB Go) (NP (NN home)))))")
    assert str(tree.annotate_parents()) == "(ROOT (S^ROOT (VP^S (VB Go) (NP^VP (NN home)))))"
    assert "(NN^NP home)" in str(tree.annotate_parents(tags=True))
    assert str(tree.collapse_unary()) == "(ROOT (S+VP (VB Go) (NP (NN home))))"


@pytest.mark.parametrize("top", ["( {} )", "(TOP {})", "(ROOT {})", "( (ROOT {}))", "{}"])
def test_cleaning(top):
    tree = "(S-TPC=2 (NP-SBJ (-NONE- *)) (NP-1 (NP (-LRB- -LRB-) (PRP$ my)) (SBAR (S (-NONE- *T*-1)))) go)"
    assert str(cleaned(Tree.from_text(top.format(tree)))) == "(ROOT (S (NP (NP (-LRB- -LRB-) (PRP$ my))) (_ go)))"


@given(treebank_trees)
def test_cleaning_keeps_the_words_and_tags_and_settles(tree):
    clean = cleaned(tree)
    assert words_and_tags(clean) == words_and_tags(tree)
    assert clean.leaves() == words_and_tags(tree)[0]
    assert cleaned(clean) == clean


def test_deep_trees():
    for text in ("(X (W la) " * 1500 + "(W la)" + ")" * 1500, "(X " * 1500 + "(W la)" + ")" * 1500):
        tree = cleaned(Tree.from_text(text))
        assert str(tree) == f"(ROOT {text})"
        assert tree.annotate_parents().collapse_unary().expand_unary().unannotate_parents() == tree
