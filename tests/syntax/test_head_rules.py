import pytest
from bracket_samples import treebank_trees
from hypothesis import given
from hypothesis import strategies as st

from arcspan import InputError, Tree
from arcspan.syntax.head_rules import BUILT_IN, HeadRules, dependencies, load_head_rules
from arcspan.syntax.heads import crossing_words, tree_fault
from arcspan.syntax.transforms import words_and_tags

RULES = {name: load_head_rules(name) for name in BUILT_IN}


@pytest.mark.parametrize(
    ("rule", "collins", "content"),
    [
        ("PP IN NP", 0, 1),
        ("VP MD VP", 0, 1),
        ("VP VBZ NP PP", 0, 0),
        ("SBAR IN S", 0, 1),
        ("S-TPC NP-SBJ-1 VP .", 1, 1),
        ("NP NNP POS", 1, 0),
        ("NP DT NML NNS", 2, 2),
        ("NP NP PP", 0, 0),
        ("NML NN HYPH NN", 2, 2),
        ("NP DT NN , NN , CC NN", 1, 1),
        ("PRN -LRB- NP -RRB-", 1, 1),
        ("CAPTION NP .", 0, 0),
        ("UNHEARD `` A B", 1, 1),
        ("X , .", 1, 1),
    ],
)
def test_head_children(rule, collins, content):
    label, *children = rule.split()
    assert [rules.head_child(label, children) for rules in RULES.values()] == [collins, content]


def test_dependencies_leave_traces_out():
    tree = Tree.from_text("( (S (NP (-NONE- *)) (VP (VB Eat) (PP (IN with) (NP (DT a) (NN fork)))) (. .)))")
    assert dependencies(tree, RULES["collins"]) == [0, 1, 4, 2, 1]
    assert dependencies(tree, RULES["content"]) == [0, 4, 4, 1, 1]


@given(treebank_trees, st.sampled_from(BUILT_IN))
def test_dependencies_are_a_projective_tree(tree, name):
    heads = dependencies(tree, RULES[name])
    assert len(heads) == len(words_and_tags(tree)[0])
    assert (heads.count(0), tree_fault(heads), crossing_words(heads)) == (1, None, [])


def test_rules_as_text(tmp_path):
    assert all(HeadRules.from_text(rules.to_text()) == rules for rules in RULES.values())
    (tmp_path / "mine").write_bytes("\ufeff# Mine\r\n\r\nA,B\tleft Y X\r\nC left-any Y X\r\n* right".encode())
    rules = load_head_rules(tmp_path / "mine")
    assert [rules.head_child(label, ["W", "X", "Y", "Z"]) for label in "ABCD"] == [2, 2, 1, 3]
    with pytest.raises(InputError, match="line 2: a head rule is"):
        HeadRules.from_text("A left\nB up X")
    with pytest.raises(InputError, match="colins: head rules are collins, content"):
        load_head_rules("colins")
