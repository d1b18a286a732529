import pytest
from bracket_samples import from_ptb
from samples import conllu, from_conllu

import arcspan

RIGHT = conllu("1 Dogs 2 nsubj", "2 chase 0 root", "3 big 4 amod", "4 cats 2 obj")
WRONG = conllu("1 Dogs 2 obj", "2 chase 0 root", "3 big 2 amod", "4 cats 2 obj")


def cells(table):
    return [tuple(row.values()) for row in table]


def test_dependency_tables():
    result = arcspan.evaluate(from_conllu(RIGHT), from_conllu(WRONG), details=True)
    assert [row[:5] for row in cells(result["arcs by label"])] == [
        ("amod", 1, 1, 0, 0),
        ("nsubj", 1, 0, 0, 0),
        ("obj", 1, 2, 50, 100),
        ("root", 1, 1, 100, 100),
    ]
    assert [(row["length"], row["F1"]) for row in result["heads by arc length"]] == [
        ("root", 100),
        ("1", 50),
        ("2", 100),
    ]
    assert result["arcs by sentence length"] == [{"length": "1-10", "sentences": 1, "UAS": 75, "LAS": 50}]
    assert result["arc label confusions"] == [{"gold": "nsubj", "system": "obj", "count": 1}]


def test_bracket_tables():
    gold = "(S (NP (N a)) (VP (V b) (NP (N c))))"
    result = arcspan.evaluate(from_ptb(gold), from_ptb(gold.replace("NP", "PP", 1)), details=True)
    assert cells(result["brackets by label"])[0][:5] == ("NP", 2, 1, 100, 50)
    assert cells(result["brackets by sentence length"]) == [("1-10", 1, 75)]
    assert cells(result["bracket label confusions"]) == [("NP", "PP", 1)]


def bootstrap(system, other, **options):
    gold = from_conllu(RIGHT * 40)
    return arcspan.evaluate(gold, from_conllu(system), against=from_conllu(other), **options)["paired bootstrap"][1]


def test_the_bootstrap_tells_a_steady_lead_from_luck():
    steady = bootstrap(RIGHT * 40, RIGHT * 20 + WRONG * 20)
    assert (steady["metric"], steady["system"], steady["other"], steady["difference"]) == ("LAS", 100, 75, 25)
    assert steady["p"] < 0.01
    # The lead is 50 times a binomial share, whose standard deviation is 0.079.
    assert (steady["low"], steady["high"]) == pytest.approx((25 - 7.75, 25 + 7.75), abs=1.3)
    lucky = (RIGHT * 21 + WRONG * 19, WRONG * 20 + RIGHT * 20)
    assert bootstrap(*lucky)["p"] > 0.5
    assert bootstrap(*lucky, seed=1) == bootstrap(*lucky, seed=1) != bootstrap(*lucky, seed=2)
    assert bootstrap(WRONG * 40, WRONG * 40)["p"] == 1


def test_sentences_split_differently_add_up_to_the_totals():
    split = from_conllu(conllu("1 Dogs 2 nsubj", "2 chase 0 root") + conllu("1 bigcats 0 root"))
    result = arcspan.evaluate(from_conllu(RIGHT), split, against=from_conllu(RIGHT), samples=5)
    assert [row["system"] for row in result["paired bootstrap"]] == [result["UAS"], result["LAS"]]
