import math
import subprocess
import sys
from pathlib import Path

import nltk
import pytest
from bracket_samples import treebank_trees
from hypothesis import given

from arcspan import Grammar, InputError, OptionError, Tree
from arcspan.integrations.nltk import from_nltk, to_nltk

ALICE = Grammar.load(Path(__file__).parents[2] / "examples/alice.pcfg")


@given(treebank_trees)
def test_trees_go_there_and_back(tree):
    assert to_nltk(tree).leaves() == tree.leaves()
    assert from_nltk(to_nltk(tree)) == tree


def test_a_deep_tree():
    tree = Tree.from_text("(X (W la) " * 1500 + "(W la)" + ")" * 1500)
    assert from_nltk(to_nltk(tree)) == tree


def test_a_chunk_tree():
    chunked = nltk.Tree("S", [nltk.Tree("NP", [("owls", "NNS")]), ("hoot", "VBP")])
    assert str(from_nltk(chunked)) == "(S (NP (NNS owls)) (VBP hoot))"


def test_nltk_parses_as_we_do_with_our_grammar():
    words = ["Alice", "called", "Bob", "from", "Cardiff"]
    (theirs,) = nltk.ViterbiParser(to_nltk(ALICE)).parse(words)
    ours = ALICE.parse(words).best()
    assert from_nltk(theirs) == ours
    assert from_nltk(theirs).log_prob == pytest.approx(ours.log_prob)
    assert to_nltk(ours).prob() == pytest.approx(theirs.prob())


@pytest.mark.parametrize("log_prob", [-2000.0, -math.inf, 0.0])
def test_extreme_probabilities(log_prob):
    assert from_nltk(to_nltk(Tree("S", ["a"], log_prob))).log_prob == pytest.approx(log_prob)


def test_grammars_go_there_and_back():
    plain = nltk.CFG.fromstring("%start S\nD -> 'the' |\nS -> D 'S' S | 'x'")
    assert set(to_nltk(from_nltk(plain)).productions()) == set(plain.productions())
    assert from_nltk(plain).parse("S x").count() == 1
    assert from_nltk(to_nltk(ALICE)) == ALICE
    with pytest.raises(InputError, match="feature grammars"):
        from_nltk(nltk.grammar.FeatureGrammar.fromstring("S -> NP[NUM=sg]\nNP[NUM=sg] -> 'it'"))


def test_dependency_graphs_go_there_and_back(parser):
    (sentence,) = parser([["Carol", "pays", "12 500", "crowns"]])
    graph = to_nltk(sentence)
    assert (("pays", "VERB"), "nsubj", ("Carol", "PROPN")) in graph.triples()
    assert graph.tree().label() == "pays"
    back = from_nltk(graph)
    for column in ("forms", "lemmas", "upos", "xpos", "feats", "heads", "deprels"):
        assert getattr(back, column) == getattr(sentence, column)
    assert from_nltk(nltk.DependencyGraph("Owls N 2 SUB\nhoot V 0 ROOT")).heads == [2, 0]


def test_other_values_are_refused():
    for convert in (to_nltk, from_nltk):
        with pytest.raises(OptionError, match="not str"):
            convert("(S a)")


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        ("nltk", "import arcspan.integrations.nltk"),
        ("spacy", "import arcspan.integrations.spacy"),
        ("pandas", "import arcspan; arcspan.Document().to_pandas()"),
    ],
)
def test_a_missing_extra_is_named(extra, code):
    hidden = f"import sys; sys.modules[{extra!r}] = None; "
    done = subprocess.run([sys.executable, "-c", hidden + code], capture_output=True, text=True)
    assert f'pip install ".[{extra}]"' in done.stderr
