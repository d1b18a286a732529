import itertools
import pickle

import nltk
import pytest
from bracket_samples import from_ptb, treebank_trees
from hypothesis import given
from hypothesis import strategies as st
from samples import conllu, from_conllu

import arcspan
from arcspan import InputError, LimitError, Sentence, Tree
from arcspan.formats.jsonl import format_jsonl, read_jsonl
from arcspan.formats.ptb import format_ptb, read_ptb

ONE = "( (S (NP-SBJ (-NONE- *PRO*)) (VP (VB Go) (NP (NN home))) (. !)))"


@given(st.lists(treebank_trees, max_size=3), st.sampled_from(["\n", "", " ", "\r\n\r\n"]), st.sampled_from(" \t\n"))
def test_any_layout_reads_back(trees, between, space):
    text = between.join(str(tree).replace(" ", space + " ") for tree in trees)
    assert [sentence.tree for sentence in from_ptb(text)] == trees


@given(treebank_trees)
def test_trees_go_through_every_format(tree):
    document = from_ptb(str(tree))
    (sentence,) = document
    assert format_ptb(sentence) == f"{tree}\n"
    (through_conllu,) = from_conllu(document.to_conllu())
    (through_both,) = read_jsonl([format_jsonl(through_conllu)])
    assert arcspan.Document([through_both]).to_conllu() == document.to_conllu()
    for back in (through_conllu, *read_jsonl([format_jsonl(sentence)]), pickle.loads(pickle.dumps(sentence.copy()))):
        assert (back.tree, back.forms, back.xpos) == (tree, sentence.forms, sentence.xpos)


def test_words_tags_and_places():
    first, second = from_ptb(f"*x* a header (1995) *x*\n\n{ONE}\n(\nS\n if (C\n hot))")
    assert (first.forms, first.xpos, first.heads) == (["Go", "home", "!"], ["VB", "NN", "."], [None] * 3)
    assert (first.source, first.line, first.id) == ("sample.ptb", 3, "1")
    assert (str(second.tree), second.xpos) == ("(S if (C hot))", ["_", "C"])


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("(ROOT (NN friend-LRB-s-RRB-) (-LSB- -LSB-))", ["friend(s)", "["]),
        ("( (NP\n\u00a0\u00a0(NN Xpd\u200aTTD)\u00a0(NN\u00a0b)) )", ["Xpd\u200aTTD", "b"]),
        ("( (CODE <TURN>))", ["<TURN>"]),
        ("( (S (NP-SBJ *PRO*-1) (SYM *) (NN *-1)))", ["*", "*-1"]),
        ("(())", []),
    ],
)
def test_oddities_of_real_treebanks(text, forms):
    assert [sentence.forms for sentence in from_ptb(text)] == [forms]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{ONE}\n{ONE[:-1]}\n{ONE}\n{ONE})", "line 2: .* lacks 1 .* before the next, on line 3"),
        ("(S (A a))\n(S\n (A a)\n(S (A a))", "line 2: .* lacks 1"),
        ("(S (A a))\n(S\n (A a))\n (B b))", "line 2: .* too many by line 4"),
        (f"{ONE}\nGo home", "line 2: 'Go' stands outside"),
        ("(S (A a-U+0009-b))", "line 1: .* holds a tab"),
    ],
)
def test_faults_name_the_line_where_the_tree_began(text, message):
    with pytest.raises(InputError, match=f"sample.ptb, {message}"):
        from_ptb(text)


def test_a_missing_bracket_does_not_swallow_an_endless_file():
    lines = itertools.chain(["(S (A a))\n", "(S (A a)\n"], itertools.repeat("(S (A a) (B b))\n"))
    with pytest.raises(LimitError, match="line 2"):
        list(read_ptb(lines))


def test_brackets_in_words_are_written_safely(tmp_path):
    sentence = Sentence.from_forms(["Attach", "file(s)", ":-)"])
    with pytest.raises(InputError, match="no constituency tree"):
        arcspan.write(sentence, tmp_path / "out.ptb")
    sentence.tree = Tree("ROOT", [Tree("X", [form]) for form in sentence.forms])
    arcspan.write([sentence, sentence], tmp_path / "out.mrg")
    assert [back.forms for back in arcspan.read(tmp_path / "out.mrg")] == [sentence.forms] * 2
    assert len(nltk.Tree.fromstring((tmp_path / "out.mrg").read_text().splitlines()[0]).leaves()) == 3


def test_the_comment_keeps_its_place_and_follows_the_tree():
    text = conllu("# constituency = ( (VB  Go) )", "# sent_id = 1", "1 Go 0 root")
    document = from_conllu(text)
    (sentence,) = document
    assert document.to_conllu() == text
    sentence.tree = Tree.from_text("(ROOT (NN Go))")
    assert document.to_conllu() == text.replace("( (VB  Go) )", "(ROOT (NN Go))")
    assert "VB" not in format_jsonl(sentence)
    sentence.tree = None
    assert "constituency" not in document.to_conllu() + format_jsonl(sentence)


@pytest.mark.parametrize("value", ["(S (VB Go)", "(S (VB Stay))", "none", ""])
def test_a_comment_that_is_no_tree_of_the_words_is_only_a_comment(value):
    text = conllu(f"# constituency = {value}".strip(), "1 Go 0 root")
    assert from_conllu(text).sentences[0].tree is None
    assert from_conllu(text).to_conllu() == text


def test_a_json_tree_must_fit_its_words():
    with pytest.raises(InputError, match=r"line 1: .*not its words"):
        list(read_jsonl(['{"tree": "(A b)", "words": [{"id": 1, "form": "a"}]}']))
