import math
from itertools import islice, takewhile

import grammar_oracles as oracle
import pytest
from hypothesis import assume, given

from arcspan import Grammar
from arcspan.grammar.rules import Terminal

LONGEST = 3
MOST_NODES = 6


def size(tree):
    return len(list(tree.subtrees()))


@given(oracle.grammars())
def test_counts_recognition_and_cells(rules):
    grammar, expected = Grammar.from_text(oracle.as_text(rules, False)), oracle.counts(rules, LONGEST)
    for words in oracle.sentences(LONGEST):
        chart = grammar.parse(words)
        assert chart.count() == expected["S", words]
        assert bool(chart) == (chart.explain() is None) == (expected["S", words] > 0)
        if chart.count() < 100:
            assert len(set(chart.trees())) == chart.count()
        if words:
            covering = {category for (category, run), count in expected.items() if run == words and count}
            assert set(chart.cell(0, len(words))) == covering


@given(oracle.grammars())
def test_sentence_probabilities(rules):
    expected = oracle.probabilities(rules, LONGEST)
    assume(expected)
    grammar = Grammar.from_text(oracle.as_text(rules))
    for words in oracle.sentences(LONGEST):
        assert math.exp(grammar.parse(words).log_prob) == pytest.approx(expected["S", words], rel=1e-8, abs=0)


@given(oracle.grammars())
def test_plain_trees_come_once_each_and_smallest_first(rules):
    grammar = Grammar.from_text(oracle.as_text(rules, False))
    for words in oracle.sentences(LONGEST):
        found = list(takewhile(lambda tree: size(tree) <= MOST_NODES, grammar.parse(words).trees()))
        expected = oracle.trees(rules, "S", words, MOST_NODES)
        assert sorted(map(str, found)) == sorted(text for text, _, _ in expected)
        assert list(map(size, found)) == sorted(nodes for _, nodes, _ in expected)


@given(oracle.grammars())
def test_trees_come_most_probable_first(rules):
    grammar = Grammar.from_text(oracle.as_text(rules))
    for words in oracle.sentences(LONGEST):
        trees = list(islice(grammar.parse(words).trees(), 15))
        found = {str(tree): tree.log_prob for tree in trees}
        assert len(found) == len(trees)
        assert list(found.values()) == pytest.approx(sorted(found.values(), reverse=True))
        for tree in trees:
            assert (tree.label, tuple(tree.leaves())) == ("S", words)
            assert grammar.log_prob(tree) == pytest.approx(tree.log_prob)
        for text, _, probability in oracle.trees(rules, "S", words, MOST_NODES):
            if len(trees) < 15 or math.log(probability) > trees[-1].log_prob + 1e-9:
                assert found[text] == pytest.approx(math.log(probability))


@given(oracle.grammars())
def test_the_normal_form_keeps_the_language_and_the_probabilities(rules):
    expected = oracle.probabilities(rules, LONGEST)
    assume(expected)
    for probabilistic in (True, False):
        converted = Grammar.from_text(oracle.as_text(rules, probabilistic)).to_cnf()
        assert Grammar.from_text(converted.to_text()) == converted
        for lhs, rhs, _ in converted.rules:
            assert [type(symbol) for symbol in rhs] in ([str, str], [Terminal], [])
            assert rhs or (lhs == converted.start and all(lhs not in rule.rhs for rule in converted.rules))
        for words in oracle.sentences(LONGEST):
            chart = converted.parse(words)
            assert bool(chart) == (expected["S", words] > 0)
            if probabilistic:
                assert math.exp(chart.log_prob) == pytest.approx(expected["S", words], rel=1e-8, abs=0)


def test_the_random_grammars_reach_the_hard_cases():
    seen = set()

    @given(oracle.grammars())
    def note(rules):
        for (_, words), count in oracle.counts(rules, 2).items():
            seen.add((bool(words), count if count == math.inf else min(count, 2)))

    note()
    assert seen == {(nonempty, count) for nonempty in (False, True) for count in (0, 1, 2, math.inf)}
