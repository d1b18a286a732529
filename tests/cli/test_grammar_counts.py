import math
from pathlib import Path

import nltk
import pytest
from click.testing import CliRunner

from arcspan import Grammar
from arcspan.cli import main

MEALS = Path(__file__).parents[2] / "examples/meals.ptb"


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, ["grammar", *map(str, arguments)], stdin, catch_exceptions=False)


def test_the_estimate_is_nltks():
    trees = [nltk.Tree.fromstring(f"(ROOT {line})") for line in MEALS.read_text().splitlines()]
    reference = nltk.induce_pcfg(nltk.Nonterminal("ROOT"), [rule for tree in trees for rule in tree.productions()])
    expected = {(str(rule.lhs()), *map(str, rule.rhs())): rule.prob() for rule in reference.productions()}
    rules = Grammar.from_text(run("estimate", MEALS).stdout).rules
    assert {(r.lhs, *(getattr(s, "word", s) for s in r.rhs)): r.probability for r in rules} == pytest.approx(expected)


def test_the_estimate_of_an_untidy_treebank_parses_its_sentences():
    text = "( (S (NP-SBJ-1 (PRP$ it's) (# #)) (VP (-NONE- *T*-1)) (`` ``) ('' '') (-LRB- -LRB-) (, ,)) )"
    grammar = Grammar.from_text(run("estimate", "-", stdin=text).stdout)
    tree = grammar.parse(["it's", "#", "``", "''", "(", ","]).best()
    assert str(tree) == "(ROOT (S (NP (PRP$ it's) (# #)) (`` ``) ('' '') (-LRB- -LRB-) (, ,)))"
    assert math.exp(tree.log_prob) == 1


def test_rules_by_head_word():
    result = run("rules", MEALS, "--symbol", "VP", "--heads", "EATS, likes/buys,sleeps")
    assert result.stdout.splitlines() == [
        "Rule             EATS  likes/buys  sleeps",
        "VP → VBZ NP     0.500       1.000       -",
        "VP → VBZ NP PP  0.500       0.000       -",
        "Count of VP        10           8       0",
    ]
    assert "no VP has the head word 'sleeps'" in result.stderr


def test_the_head_rules_choose_the_columns():
    assert run("rules", MEALS, "--symbol", "PP").stdout.split()[1] == "with"
    assert run("rules", MEALS, "--symbol", "PP", "--head-rules", "content").stdout.split()[1:3] == ["fork", "ketchup"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["rules", MEALS, "--symbol", "vp"], None, "the treebank has no vp; try VP"),
        (["estimate", "-"], "", "there are no trees in brackets"),
        (["estimate", "-"], "1\tHi\t_\t_\t_\t_\t0\troot\t_\t_\n", "there are no trees in brackets"),
    ],
)
def test_faults_are_named(arguments, stdin, message):
    result = run(*arguments, stdin=stdin)
    assert result.exit_code == 1 and message in result.stderr


def test_a_grammar_trains_from_brackets_and_parses_raw_text(command):
    trained = command(
        "train", MEALS, "--dev", MEALS, "--recipe", "lexicalised", "--set", "head_rules=content", "-o", "m"
    )
    assert trained.returncode == 0, trained.stderr
    tree = command("parse", "-m", "m", "--to", "ptb", "--text", "Carol eats chips with a fork.").stdout
    assert "(VP (VBZ eats) (NP (NNS chips)) (PP (IN with) (NP (DT a) (NN fork))))" in tree
