import math
import os
import random
import subprocess
import sys
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from grammar_oracles import catalan

from arcspan import Grammar, InputError, LimitError, OptionError, Tree
from arcspan.grammar.rules import Rule

EXAMPLES = Path(__file__).parents[2] / "examples"
ALICE = ["Alice", "called", "Bob", "from", "Cardiff"]
T1 = "(S (NP Alice) (VP (VP (V called) (NP Bob)) (PP (P from) (NP Cardiff))))"
T2 = "(S (NP Alice) (VP (V called) (NP (NP Bob) (PP (P from) (NP Cardiff)))))"


def grammar(text, **options):
    return Grammar.from_text(text.replace(" ; ", "\n"), **options)


def test_the_lecture_example_cell_for_cell():
    chart = Grammar.load(EXAMPLES / "alice.cfg").parse(ALICE)
    rows = [" ".join("/".join(chart.cell(i, j)) or "X" for i in range(j)) for j in range(5, 0, -1)]
    assert rows == ["S VP NP PP NP", "X X X P", "S VP NP", "X V", "NP"]
    assert sorted(map(str, chart.trees())) == sorted([T1, T2])
    assert chart.count() == 2


@pytest.mark.parametrize("seed", range(10))
def test_the_odds_of_its_two_trees_are_p4_to_p2(seed):
    chance, plain = random.Random(seed), Grammar.load(EXAMPLES / "alice.cfg")
    weighted = Grammar([Rule(lhs, rhs, chance.random()) for lhs, rhs, _ in plain.rules], normalise=True)
    p2, p4 = weighted.rules[1].probability, weighted.rules[3].probability
    chart = weighted.parse(ALICE)
    log_probs = {str(tree): tree.log_prob for tree in chart.trees()}
    assert math.exp(log_probs[T1] - log_probs[T2]) == pytest.approx(p4 / p2)
    assert str(chart.best()) == (T1 if p4 > p2 else T2)


def test_probabilities_do_not_underflow():
    ticks = grammar("S -> W S [0.5] | W [0.5] ; W -> 'tick' [0.000000000001] | 'tock' [0.999999999999]")
    for chart in (ticks.parse(["tick"] * 30), ticks.to_cnf().parse(["tick"] * 30)):
        assert (chart.log_prob, chart.best().log_prob) == pytest.approx((-849.725, -849.725), abs=1e-3)


def test_a_rare_category_is_not_lost_beside_a_likely_one():
    text = "S -> R 'z' [1] ; R -> R 'a' [1e-200] | 'a' [1] ; L -> L 'a' [0.5] | 'a' [0.5]"
    assert grammar(text).parse("a a a a z").log_prob == pytest.approx(3 * math.log(1e-200))


def test_a_unary_cycle():
    chart = grammar("S -> X [1.0] ; X -> Y [0.5] | 'rain' [0.5] ; Y -> X [0.4] | 'snow' [0.6]").parse("snow")
    assert [math.exp(tree.log_prob) for tree in islice(chart.trees(), 3)] == pytest.approx([0.3, 0.06, 0.012])
    assert math.exp(chart.log_prob) == pytest.approx(0.375)
    assert chart.count() == math.inf


def test_a_cycle_of_probability_one_has_trees_but_no_sum():
    chart = grammar("S -> S [1.0] | 'a' [0.005]").parse("a")
    assert [str(tree) for tree in islice(chart.trees(), 2)] == ["(S a)", "(S (S a))"]
    with pytest.raises(InputError, match="cycle through S"):
        _ = chart.log_prob


def test_an_empty_rule():
    chart = grammar("S -> D N [1.0] ; D -> 'the' [0.7] | [0.3] ; N -> 'owls' [1.0]").parse("owls")
    assert [str(tree) for tree in chart.trees()] == ["(S (D) (N owls))"]
    assert math.exp(chart.log_prob) == pytest.approx(0.3)


@pytest.mark.parametrize(("branching", "expected"), [(0.3, 1), (0.5, 1), (0.8, 0.25)])
def test_the_empty_sentence_has_the_least_fixed_point(branching, expected):
    chart = grammar(f"S -> S S [{branching}] | [{1 - branching}]").parse([])
    assert math.exp(chart.log_prob) == pytest.approx(expected, abs=1e-6)


def test_words_among_categories():
    mixed = grammar("S -> 'if' C 'then' C ; C -> 'hot' | 'cold'")
    assert str(mixed.parse("if hot then cold").best()) == "(S if (C hot) then (C cold))"


def test_the_normal_form_keeps_probabilities_and_clashes_with_no_name():
    text = "S -> A B A_B [0.25] | A [0.75] ; A -> 'x' [1.0] ; B -> 'y' [1.0] ; A_B -> 'z' [1.0]"
    converted = Grammar.from_text(grammar(text).to_cnf().to_text())
    found = [math.exp(converted.parse(words).log_prob) for words in ("x y z", "x", "z z")]
    assert found == pytest.approx([0.25, 0.75, 0])


@pytest.mark.parametrize("top", ["A 'b' [1.0]", "A S [0.5] | 'b' [0.5]", "A S [0.3] | [0.7]"])
def test_the_normal_form_takes_sums_just_above_one(top):
    original = grammar(f"S -> {top} ; A -> 'a' [0.34] | [0.67]")
    converted = original.to_cnf()
    assert max(rule.probability for rule in converted.rules) <= 1
    for words in ("", "b", "a", "a b", "a a", "a a a b"):
        assert converted.parse(words).log_prob == pytest.approx(original.parse(words).log_prob)


def test_the_normal_form_refuses_a_sentence_that_weighs_over_one():
    with pytest.raises(InputError, match="--normalise"):
        grammar("S -> A A A 'b' [1.0] ; A -> [1.009]").to_cnf()


def test_text_is_not_taken_for_rules():
    with pytest.raises(OptionError, match="from_text"):
        Grammar("S -> 'tea'")


def test_a_numpy_integer_is_a_seed():
    coins = grammar("S -> 'heads' S | 'tails' S | 'stop'")
    assert [coins.generate(seed) for seed in np.arange(5)] == [coins.generate(seed) for seed in range(5)]


def test_probabilities_must_sum_to_one():
    with pytest.raises(InputError, match=r"line 1: .* S sum to 0\.8,"):
        grammar("S -> 'tea' [0.5] | 'milk' [0.3]")
    mended = grammar("S -> 'tea' [0.5] | 'milk' [0.3]", normalise=True)
    assert [rule.probability for rule in mended.rules] == pytest.approx([0.625, 0.375])
    assert grammar("S -> a [0.33] | b [0.33] | c [0.33]").rules[0].probability == 0.33


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("hoot owls", "the largest constituents are [V hoot] [N owls]"),
        ("owls hoot owls", "[S owls hoot] [N owls]"),
        ("owls sleep", "no rule covers 'sleep' (word 2)"),
        ("owls hoot.", "split at spaces only, so try 'hoot'"),
        ("Owls hoot", "the grammar has 'owls'"),
        ("bats hoot", "write 'bats'"),
        ("snowy hoot", "the grammar has 'snowy owls'"),
        ("owls purr", "unproductive"),
        ("", "empty sentence"),
    ],
)
def test_no_parse_says_why(sentence, reason):
    chart = grammar("S -> N V ; N -> 'owls' | bats | 'snowy owls' ; V -> 'hoot' | 'purr' X").parse(sentence)
    assert reason in chart.explain()
    assert (chart.best(), list(chart.trees()), chart.count(), bool(chart)) == (None, [], 0, False)


@pytest.mark.parametrize(
    ("rules", "sentence", "ending"),
    [
        ("S -> A A ; A -> a b ; B -> b c d", "a b c d", "are a [B b c d]"),
        ("S -> A A A ; A -> a ; B -> b b", "a b " * 10 + "b", "[A a] b a b a b a [B b b]"),
        ("S -> if then", "then if", "no category covers any part of it"),
        ("S -> N VP ; N -> 'owls' ; V -> 'hoot'", "owls hoot", "; undefined in the grammar: VP"),
        ("S -> 'the' Nn ; N -> 'owls'", "the owls", "; undefined in the grammar: Nn"),
        ("S -> a | a , S ; , -> ,", "a , a", "as a category; write ','"),
    ],
)
def test_the_reason_for_no_parse_points_at_the_cause(rules, sentence, ending):
    assert grammar(rules).parse(sentence).explain().endswith(ending)


@pytest.mark.parametrize("length", [20, 31, 32, 38, 120])
def test_counts_are_exact_at_any_size(length):
    chart = grammar("N -> N N | 'stone'").parse(["stone"] * length)
    assert chart.count() == catalan(length - 1)
    assert chart.best().leaves() == ["stone"] * length


def test_a_count_past_the_range_of_floats_is_exact_beside_unused_cycles():
    doubling = " ; ".join(f"E{level + 1} -> E{level} E{level}" for level in range(10))
    text = f"S -> 'a' E10 ; E0 -> F | G | ; F -> ; G -> ; {doubling} ; C -> C | 'a' | C C |"
    assert grammar(text).parse("a").count() == 3**1024


@pytest.mark.parametrize(("depth", "message"), [(20, "too many to count"), (1100, "empty rules nest")])
def test_an_astronomical_count_is_refused(depth, message):
    doubling = " ; ".join(f"E{level} -> E{level + 1} E{level + 1} |" for level in range(depth))
    with pytest.raises(LimitError, match=message):
        grammar(f"{doubling} ; E{depth} ->").parse([]).count()


def test_ties_are_broken_alike_under_any_hash_seed():
    script = (
        "from arcspan import Grammar\n"
        "g = Grammar.from_text('N -> N N [0.4] | A [0.3] | B [0.3]\\nA -> stone [1]\\nB -> stone [1]')\n"
        "print(*g.parse(['stone'] * 3).trees(), g.to_cnf(), g.generate(seed=0))"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(outputs) == 1


def test_long_chains_of_rules_overflow_nothing():
    chain = grammar(" ; ".join(f"C{n} -> C{n + 1} [1]" for n in range(3000)) + " ; C3000 -> a [1]")
    tree = chain.parse("a").best()
    assert len(list(tree.subtrees())) == 3001
    assert chain.log_prob(tree) == 0
    assert chain.generate(max_words=100) == ["a"]
    assert chain.to_cnf().to_text() == "%start C0\nC0 -> 'a' [1.0]\n"


def test_the_length_limit_falls_as_the_grammar_grows():
    small = grammar("N -> N N | 'a'")
    large = grammar(" ; ".join(f"S -> C{n} ; C{n} -> 'a'" for n in range(5000)))
    assert (small.max_words, large.max_words) == (2000, 282)
    with pytest.raises(LimitError, match=r"283 words .* 282"):
        large.parse(["a"] * 283)


def test_a_given_tree_has_its_probability():
    alice = Grammar.load(EXAMPLES / "alice.pcfg")
    assert math.exp(alice.log_prob(Tree.from_text(T2))) == pytest.approx(0.00252)
    assert alice.log_prob("(S (NP Carol))") == -math.inf
    with pytest.raises(InputError, match="no probabilities"):
        Grammar.load(EXAMPLES / "alice.cfg").log_prob(T1)


def test_a_tree_has_its_probability_after_a_trip_through_brackets():
    brackets = grammar(r"S -> '-LRB-' \( [0.25] | 'a' [0.75] ; \( -> ')' [1]")
    tree = brackets.parse("-LRB- )").best()
    assert brackets.log_prob(str(tree)) == brackets.log_prob(tree) == math.log(0.25)
    with pytest.raises(OptionError, match="not NoneType"):
        brackets.log_prob(brackets.parse("b").best())


def test_random_sentences_follow_the_probabilities():
    coins, chance = grammar("S -> 'h' S [0.25] | 't' [0.75]"), random.Random(0)
    lengths = Counter(len(coins.generate(chance)) for _ in range(2000))
    assert [lengths[1] / 2000, lengths[2] / 2000] == pytest.approx([0.75, 0.1875], abs=0.03)


def test_random_sentences_end_even_where_equal_choices_would_not():
    bushy = grammar("S -> S S S | S S | S 'and' S | Dead | 'a' ; Dead -> Dead")
    for seed in range(10):
        words = bushy.generate(seed, max_words=12)
        assert len(words) <= 12 and bushy.parse(words)
    with pytest.raises(InputError, match="derives no sentence"):
        grammar("S -> S 'a'").generate()
