import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len

from arcspan import Grammar, LimitError, OptionError
from arcspan.draw.markup import markup_for, plain_probability
from arcspan.grammar.rules import Rule, Terminal

MARKUP = ["<script>", "&", "50%", "\\input", "$x_1$", "#{~^}", "[*]", "é'\"`"]


@pytest.fixture(scope="module")
def alice():
    return Grammar.load(Path(__file__).parents[2] / "examples/alice.pcfg").parse("Alice called Bob from Cardiff")


@pytest.fixture(scope="module")
def marked_up():
    rules = [Rule("S", tuple(MARKUP), 1.0), *(Rule(text, (Terminal(text),), 1.0) for text in MARKUP)]
    return Grammar(rules).parse(MARKUP)


def html_rows(text):
    rows = list(ElementTree.fromstring(text).iter("tr"))[1:]
    return [["".join(cell.itertext()) for cell in row.iter("td")] for row in rows]


def test_the_terminal_chart_is_a_staircase():
    chart = Grammar.from_text("S -> N V\nN -> owls\nV -> hoot").parse("owls hoot")
    assert str(chart).splitlines()[:8] == [
        "  0          1",
        "  ┌──────────┬──────┐",
        "2 │ S        │ V    │",
        "  │  → N ₁ V │      │",
        "  ├──────────┼──────┘",
        "1 │ N        │ hoot",
        "  └──────────┘",
        "    owls",
    ]


def test_a_cell_has_probability_factors_and_every_split(alice):
    rows = html_rows(alice._repr_html_())
    assert rows[0][1] == "VP 0.0126 ln -4.374 p4p3p9p7p5p10p8 → VP 3 PP → V 2 NP"
    assert [row[-1] for row in rows[1:]] == ["Cardiff", "from", "Bob", "called", "Alice"]
    assert html_rows(alice.draw("html", factors=False, splits=False))[0][1] == "VP 0.0126 ln -4.374"


def test_long_rules_and_empty_children_show_as_the_user_wrote_them():
    chart = Grammar.from_text("S -> A 'x' A A\nA -> 'a' |").parse("a x a")
    assert sorted(html_rows(chart.draw("html"))[0][0].split(" → ")) == ["A 1 'x' 2 A 2 A", "A 1 'x' 2 A 3 A", "S"]


@pytest.mark.parametrize("style", ["text", "html", "latex"])
def test_a_blank_chart_gives_nothing_away(alice, style):
    blank = alice.draw(style, blank=True)
    assert all(word in blank for word in alice.words)
    assert not re.search(r"\b(NP|VP|X)\b", blank)


def test_wide_characters_keep_the_columns_straight():
    lines = str(Grammar.from_text("句 -> 名词 动词\n名词 -> 猫头鹰\n动词 -> 叫").parse("猫头鹰 叫")).splitlines()
    assert len({cell_len(line) for line in lines[1:5]}) == 1


def test_markup_stays_text_in_html(marked_up):
    assert [row[-1] for row in html_rows(marked_up.draw("html"))[:0:-1]] == MARKUP


def test_markup_stays_text_in_latex(marked_up):
    latex = marked_up.draw("latex")
    assert all(text in latex for text in [r"\textit{\&}", r"50\%", r"\textbackslash{}input", r"\$x\_1\$"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(alice, marked_up, tmp_path):
    body = alice.draw("latex") + alice.draw("latex", blank=True) + marked_up.draw("latex")
    (tmp_path / "chart.tex").write_text(body.join(markup_for("latex").page), encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "chart.tex"], cwd=tmp_path, input=b"", capture_output=True)
    assert done.returncode == 0, done.stdout


def test_tiny_probabilities_are_not_printed_as_zero():
    assert plain_probability(-849.725, 3) == "9.31e-370"


def test_what_cannot_be_drawn_is_refused(alice):
    with pytest.raises(OptionError):
        alice.draw("svg")
    chart = alice.grammar.parse(["Bob"] * 61)
    assert chart._repr_html_() is None
    with pytest.raises(LimitError):
        chart.draw()
