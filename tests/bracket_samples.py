"""Constituency trees for tests."""

import io

from hypothesis import strategies as st

from arcspan import Document, Tree
from arcspan.formats.ptb import read_ptb

TAGS = ["NN", "VBD", "IN", "CC", ",", ".", "''", "-LRB-"]
PHRASES = ["NP", "NP-SBJ-1", "VP", "PP-TMP=3", "S", "ADVP", "PRT", "NML"]


def from_ptb(text):
    return Document(list(read_ptb(io.StringIO(text, newline=""), "sample.ptb")))


@st.composite
def trees_over(draw, words):
    """Any tree over the words, with some traces and under any wrapper."""
    nodes = [Tree(draw(st.sampled_from(TAGS)), [word]) for word in words]
    for _ in range(draw(st.integers(0, 2))):
        nodes.insert(draw(st.integers(0, len(nodes))), Tree("-NONE-", ["*T*-1"]))
    for _ in range(draw(st.integers(0, 8))):
        start = draw(st.integers(0, len(nodes) - 1))
        end = draw(st.integers(start + 1, len(nodes)))
        nodes[start:end] = [Tree(draw(st.sampled_from(PHRASES)), nodes[start:end])]
    return Tree(draw(st.sampled_from(["", "ROOT", "TOP", "S"])), nodes)


words = st.lists(
    st.sampled_from(["a", "bc", "file(s)", ":-)", "5\u2009kg", "12 500", "#", "*"]), min_size=1, max_size=8
)
treebank_trees = words.flatmap(trees_over)
