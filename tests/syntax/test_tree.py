import copy
import pickle

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcspan import InputError, OptionError, Tree

words = st.text("ab()\\'\" \t\n\u00a0\u2009\u2028<&é", min_size=1, max_size=4)
labels = st.sampled_from(["S", "NP", "PRP$", "-LRB-", "A|<B-C>", "''"])
nodes = st.recursive(words, lambda inner: st.builds(Tree, labels, st.lists(inner, max_size=5)), max_leaves=15)
trees = st.builds(Tree, labels, st.lists(nodes, max_size=5))


@given(trees)
def test_brackets_are_one_line_and_read_back(tree):
    assert len(str(tree).splitlines()) == 1
    assert Tree.from_text(str(tree)) == tree


@given(trees, st.none() | st.integers(0, 2))
def test_binarising_is_reversible(tree, markov_order):
    binary = tree.binarise(markov_order)
    assert max(len(node.children) for node in binary.subtrees()) <= 2
    assert binary.leaves() == tree.leaves()
    assert binary.unbinarise() == tree


def test_added_nodes_are_named_after_what_they_cover():
    tree = Tree.from_text("(NP (D a) (J big) (J red) (N bus))")
    assert str(tree.binarise()) == "(NP (D a) (NP|<J-J-N> (J big) (NP|<J-N> (J red) (N bus))))"
    assert str(tree.binarise(1)) == "(NP (D a) (NP|<J> (J big) (NP|<J> (J red) (N bus))))"
    with pytest.raises(OptionError):
        tree.binarise(-1)


def test_brackets_in_words_stay_words():
    tree = Tree("S", [Tree("W", [word]) for word in ["Attach", "file(s)", ":-)"]])
    assert Tree.from_text(str(tree)).leaves() == ["Attach", "file(s)", ":-)"]
    assert nltk.Tree.fromstring(str(tree)).leaves() == ["Attach", "file-LRB-s-RRB-", ":--RRB-"]


def test_unusual_spaces_indent_between_words_and_stay_inside_them():
    tree = Tree.from_text("( (S\r\n\u00a0\u00a0(NN 5\u2009kg) ) )")
    assert tree == Tree("", [Tree("S", [Tree("NN", ["5\u2009kg"])])])


def test_a_deep_tree_overflows_nothing():
    text = "(X (W la) " * 1500 + "(W la)" + ")" * 1500
    tree = Tree.from_text(text)
    assert str(tree) == text
    assert len(tree.leaves()) == 1501
    assert {tree.binarise().unbinarise(), pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)} == {tree}


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no tree"), ("(S (A a)", "lacks 1"), ("(S a)\n)", "line 2"), ("a", "outside"), ("(S)(S)", "outside")],
)
def test_bad_brackets_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        Tree.from_text(text)
