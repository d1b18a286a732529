"""The kernel's bookkeeping, on grammars too large for the brute force in tests/grammar."""

import math
import subprocess
import sys
from itertools import islice
from unittest import mock

import grammar_oracles as oracle
import pytest
from hypothesis import assume, given

from arcspan import Grammar
from arcspan.chart import cyk
from arcspan.chart.cyk import cell_number


def test_cells_are_numbered_in_the_order_of_filling():
    numbers = [cell_number(start, end) for end in range(1, 6) for start in reversed(range(end))]
    assert numbers == list(range(15))


@pytest.mark.parametrize("size", [2, 31, 32, 33, 100])
def test_a_cycle_may_span_several_blocks_of_symbols(size):
    ring = "\n".join(f"C{n} -> C{(n + 1) % size} [0.9] | 'w{n}' [0.1]" for n in range(size))
    chart = Grammar.from_text(f"S -> C0 C0 [1]\n{ring}").parse(["w1", f"w{size - 1}"])
    best = 0.9**size * 0.01
    assert math.exp(chart.best().log_prob) == pytest.approx(best)
    assert math.exp(chart.log_prob) == pytest.approx(best / (1 - 0.9**size) ** 2)
    assert len(chart.cell(1, 2)) == size
    assert chart.count() == math.inf


def test_a_chart_with_every_symbol_in_every_cell_outgrows_its_first_arrays():
    rules = "\n".join(f"C{n} -> C{n} C{(n + 1) % 40} | 'a'" for n in range(40))
    chart = Grammar.from_text(rules).parse(["a"] * 25)
    assert chart.count() == math.comb(48, 24) // 25
    assert {len(chart.cell(0, end)) for end in (1, 12, 25)} == {40}


def answers(text, sentences, plain_steps):
    with mock.patch.object(cyk, "_plain_steps_left", plain_steps):
        charts = list(map(Grammar.from_text(text).parse, sentences))
        return [(chart.count(), chart.log_prob, list(map(str, islice(chart.trees(), 5)))) for chart in charts]


@given(oracle.grammars())
def test_plain_python_fills_the_same_charts_as_the_kernel(rules):
    assume(oracle.probabilities(rules, 3))
    text, sentences = oracle.as_text(rules), list(oracle.sentences(3))
    assert answers(text, sentences, math.inf) == answers(text, sentences, -1)


def test_plain_python_copes_with_full_blocks_and_huge_counts():
    ring = "\n".join(f"C{n} -> C{(n + 1) % 70} [0.9] | 'a' [0.1]" for n in range(70))
    for text, length in ((f"S -> C0 C0 [1]\n{ring}", 2), ("S -> S S [0.5] | 'a' [0.5]", 33)):
        assert answers(text, [["a"] * length], math.inf) == answers(text, [["a"] * length], -1)


def test_a_small_chart_needs_no_numba():
    script = "import arcspan, sys; assert arcspan.Grammar.from_text('S -> S S | \"a\"').parse(['a'] * 4).count() == 5"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'numba' not in sys.modules"], check=True)
