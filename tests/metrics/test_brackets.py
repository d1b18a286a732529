import gc

import nltk
import pytest
from bracket_samples import from_ptb, trees_over, words
from hypothesis import given
from hypothesis import strategies as st
from samples import conllu, from_conllu

import arcspan
from arcspan import InputError, Sentence, Tree
from arcspan.metrics.brackets import match_brackets
from arcspan.parser import Report
from arcspan.syntax.transforms import cleaned, is_preterminal, words_and_tags

GOLD = "( (S (NP (DT The) (NN dog)) (VP (VBD gave) (PRT (RP up))) (. .)))\n"


def scores(gold, system, **options):
    return arcspan.evaluate(from_ptb(gold), from_ptb(system), **options)


def plain_brackets(tree, gold):
    """The conventions, word by word, on NLTK's trees."""
    tree, gold = nltk.Tree.fromstring(str(tree)), nltk.Tree.fromstring(str(gold))
    leaves = [place for place, (_, tag) in zip(tree.treepositions("leaves"), tree.pos()) if tag != "-NONE-"]
    tags = [tag for _, tag in gold.pos() if tag != "-NONE-"]
    kept = [place for place, tag in zip(leaves, tags) if tag not in (",", ".", "''")]
    found = []
    for place in tree.treepositions():
        inside = [
            number for number, leaf in enumerate(kept) if leaf[: len(place)] == place and len(leaf) > len(place) + 1
        ]
        if inside and tree[place].label() not in ("", "ROOT", "TOP"):
            found.append((inside[0], inside[-1] + 1, tree[place].label().split("-")[0].replace("PRT", "ADVP")))
    return found


@given(st.lists(words.flatmap(lambda forms: st.tuples(trees_over(forms), trees_over(forms))), min_size=1, max_size=3))
def test_scores_equal_a_plain_count(pairs):
    right = in_gold = in_system = complete = crossing = 0
    for gold, system in pairs:
        true, found = plain_brackets(gold, gold), plain_brackets(system, gold)
        right += sum(min(true.count(bracket), found.count(bracket)) for bracket in set(true))
        in_gold, in_system = in_gold + len(true), in_system + len(found)
        complete += sorted(true) == sorted(found)
        crossing += sum(any(a < c < b < d or c < a < d < b for c, d, _ in true) for a, b, _ in found)
    result = scores(*("\n".join(map(str, side)) for side in zip(*pairs)))
    assert [result[name] for name in ("Precision", "Recall", "CompleteMatch", "AverageCrossing")] == pytest.approx(
        [
            100 * right / (in_system or 1),
            100 * right / (in_gold or 1),
            100 * complete / len(pairs),
            crossing / len(pairs),
        ]
    )


def test_punctuation_goes_by_the_gold_tags():
    gold = "(TOP (NP (NP (NNS bakers) (POS ')) (NNS ovens)))"
    result = scores(gold, gold.replace("POS", "''"))
    assert (result["F1"], result["TagAccuracy"]) == (100, pytest.approx(200 / 3))
    assert "UAS" not in result


def test_a_failed_parse_is_all_missed():
    result = scores(GOLD * 2, "(())\n" + GOLD)
    names = ("Precision", "Recall", "CompleteMatch", "NoCrossing", "TagAccuracy")
    assert [result[name] for name in names] == [100, 50, 50, 50, 50]


def test_short_sentences_count_their_punctuation():
    long = "(S" + " (A a)" * 40 + " (. .))"
    result = scores(GOLD + long, GOLD + long.replace("S", "X"))
    assert (result["F1"], result["F1<=40"]) == (80, 100)


def test_other_words_and_sentences_are_scored_by_characters():
    result = scores(GOLD, "(ROOT (NP (NN Thedog))) (ROOT (VP (VBD gave) (ADVP (RP up) (. .))))")
    assert (result["Precision"], result["Recall"], result["TagAccuracy"]) == (100, 75, 50)
    with pytest.raises(InputError, match="the texts differ"):
        scores(GOLD, GOLD.replace("dog", "cat"))


def test_each_kind_is_scored_when_both_sides_have_it():
    rows = ("1 Dogs 2 nsubj", "2 bark 0 root")
    tree = "(S (NP (NNS Dogs)) (VP (VBP bark)))"
    both, heads = from_conllu(conllu(f"# constituency = {tree}", *rows)), from_conllu(conllu(*rows))
    sides = [(both, both), (both, heads), (heads, both), (both, from_ptb(tree)), (from_ptb(tree), both)]
    kinds = [{"LAS", "F1"} & arcspan.evaluate(*pair).keys() for pair in sides]
    assert kinds == [{"LAS", "F1"}, {"LAS"}, {"LAS"}, {"F1"}, {"F1"}]
    with pytest.raises(InputError, match="the gold has brackets"):
        arcspan.evaluate(from_ptb(tree), heads)
    with pytest.raises(InputError, match="only brackets"):
        arcspan.evaluate(heads, from_ptb(tree))


def test_trees_that_a_parse_only_copied_are_counted_and_never_scored(parser):
    gold, report = from_ptb(GOLD.replace("NN", "NOUN")), Report()
    system = list(parser.stream(gold, report))
    assert report.trees_copied == 1
    with pytest.raises(InputError, match="copied from the input"):
        arcspan.evaluate(gold, system)
    gold.sentences[0].heads = system[0].heads
    assert {"UAS", "F1"} & arcspan.evaluate(gold, system).keys() == {"UAS"}
    assert arcspan.evaluate(system, system)["F1"] == 100


odd_trees = st.recursive(
    st.sampled_from(["a", "*", "*PRO*-1"]),
    lambda below: st.builds(
        Tree, st.sampled_from(["", "ROOT", "TOP", "NP", "NP-SBJ", "-NONE-", "."]), st.lists(below, max_size=3)
    ),
    max_leaves=8,
)


@given(st.lists(odd_trees, max_size=3), st.sampled_from(["", "TOP", "S"]))
def test_the_brackets_are_those_of_the_cleaned_tree(children, label):
    tree = Tree(label, [*children, Tree("NN", ["end"])])
    sentence = Sentence.from_forms(words_and_tags(tree)[0])
    sentence.tree, clean = tree, sentence.copy()
    clean.tree = cleaned(tree)
    (match,) = match_brackets([sentence], [clean])
    phrases = [node for node in clean.tree.subtrees() if not is_preterminal(node)][1:]
    counted = [node.label for node in phrases if set(words_and_tags(node)[1]) != {"."}]
    assert match.gold == match.system and [label for _, _, label in match.gold] == counted
    assert match.right_tags == match.tags


@pytest.mark.parametrize("was_enabled", [False, True])
def test_the_collector_is_left_as_it_was(was_enabled):
    (gc.enable if was_enabled else gc.disable)()
    try:
        with pytest.raises(InputError, match="the texts differ"):
            scores(GOLD, GOLD.replace("dog", "cat"))
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()
