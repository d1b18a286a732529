from hypothesis import given
from hypothesis import strategies as st

from arcspan import Tree
from arcspan.syntax.spans import spans_of, tree_of

words = st.builds(Tree, st.sampled_from("NV"), st.lists(st.sampled_from("ab"), min_size=1, max_size=1))
phrases = st.recursive(
    words, lambda inner: st.builds(Tree, st.sampled_from("SX"), st.lists(inner, min_size=1, max_size=3))
)


@given(st.lists(phrases, min_size=1, max_size=3))
def test_a_tree_comes_back_from_its_spans(children):
    tree = Tree("ROOT", children)
    tags = [node.label for node in tree.subtrees() if isinstance(node.children[0], str)]
    assert tree_of(tree.leaves(), tags, spans_of(tree)) == tree


def test_a_unary_chain_is_one_span():
    tree = Tree.from_text("(ROOT (S (VP (V Eat) (NP (N figs)))))")
    assert spans_of(tree) == [(0, 2, ("S", "VP")), (1, 2, ("NP",))]
