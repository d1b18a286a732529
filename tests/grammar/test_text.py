import pickle

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcspan import Grammar, InputError
from arcspan.grammar.rules import Rule, Terminal

CLEAN = "S -> N V [1.0]\nN -> 'owls' [0.25] | 'bats' [0.75]\nV -> 'hoot' [1.0]\n"

spellings = st.lists(
    st.sampled_from([*"aB'\"\\|[]()#%$ \t-=>:1εϵ→‘’“”\u00a0\u2013\ufeff", "'a'", "->", "::=", "%start", ";", "//"]),
    min_size=1,
    max_size=4,
).map("".join)
categories = spellings.map(lambda text: "_".join(text.split()) or "S")


@given(st.data())
@pytest.mark.parametrize("probabilistic", [False, True])
def test_any_grammar_reads_back(probabilistic, data):
    names = st.sampled_from(data.draw(st.lists(categories, min_size=1, max_size=5)))
    sides = st.lists(names | st.builds(Terminal, spellings), max_size=4).map(tuple)
    weights = st.floats(1e-30, 1) if probabilistic else st.none()
    rules = data.draw(st.lists(st.builds(Rule, names, sides, weights), min_size=1, max_size=6))
    grammar = Grammar(rules, rules[-1].lhs, normalise=probabilistic)
    again = Grammar.from_text(grammar.to_text())
    assert (again.start, again.rules) == (grammar.start, grammar.rules)


def test_a_learned_grammar_survives_saving(tmp_path):
    rules = [
        Rule("PRP$", (Terminal('it\'s "so"'),), 1e-05),
        Rule("PRP$", (Terminal("her"),), 1 - 1e-05),
        Rule("''", (Terminal("''"),), 1.0),
        Rule("TOP", ("PRP$", "''", ",", "#", "ADVP|PRT"), 1.0),
    ]
    grammar = Grammar(rules, "TOP")
    grammar.save(tmp_path / "learned.pcfg.gz")
    assert Grammar.load(tmp_path / "learned.pcfg.gz") == grammar == pickle.loads(pickle.dumps(grammar))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("->", "→"),
        CLEAN.replace("->", "\u2013>"),
        CLEAN.replace("\n", "\n\ufeff"),
        CLEAN.replace("\n", " \\\n\n"),
        CLEAN.replace(" -> ", "::="),
        CLEAN.replace(" -> ", "->").replace(" [", "[").replace(" | ", "|"),
        CLEAN.replace("\n", "  # it's a -> b | [c\n"),
        CLEAN.replace("'", '"'),
        CLEAN.replace("'", ""),
        CLEAN.replace(" '", " ‘").replace("' ", "’ "),
        CLEAN.replace("[", "(").replace("]", ")"),
        CLEAN.replace("0.25", " 1/4 ").replace("0.75", "7.5e-01").replace("1.0", "1"),
        CLEAN.replace("]", "\x1c]"),
        CLEAN.replace("|", "\n   |"),
        CLEAN.replace("|", "| \\  \n"),
        CLEAN.replace("| 'bats' [0.75]", "| 'bats' [0.5] | 'bats' [0.25]"),
        "V -> 'hoot' [1.0]\n% start S # here\n" + CLEAN.replace("V -> 'hoot' [1.0]\n", ""),
    ],
)
def test_the_ways_that_people_type_a_grammar_agree(text):
    assert Grammar.from_text(text) == Grammar.from_text(CLEAN)


@pytest.mark.parametrize(
    ("text", "rhs"),
    [
        ("S -> ε", ()),
        ("S -> ϵ", ()),
        ("S -> '('S')'", (Terminal("("), "S", Terminal(")"))),
        ('<e> ::= <e>"+"<e>', ("<e>", Terminal("+"), "<e>")),
        ("N'->N'|V'\nV'->a", ("N'",)),
        ("S -> O'Brien's", (Terminal("O'Brien's"),)),
        ("S -> ''", ()),
        ("S ->", ()),
        ("S -> N' don't\nN' -> a", ("N'", Terminal("don't"))),
        ("S -> ( S )", (Terminal("("), "S", Terminal(")"))),
        (r"S -> 'don\'t' '\' '1\/2' '#' '|'", tuple(map(Terminal, ["don't", "\\", r"1\/2", "#", "|"]))),
        ("S -> 'a''b' S\\NP", (Terminal("a"), Terminal("b"), "S\\NP")),
        ("<s> ::= <s> 'a'", ("<s>", Terminal("a"))),
        ("np -> 'a'np", (Terminal("a"), "np")),
        ("S -> S // S ; | x", ("S", Terminal("//"), "S", Terminal(";"))),
        ("S -> ; //\n; -> ';'\n// -> '//'", (";", "//")),
    ],
)
def test_right_sides(text, rhs):
    assert Grammar.from_text(text).rules[0].rhs == rhs


def test_a_category_that_looks_like_several_symbols_reads_back():
    grammar = Grammar([Rule("A'b'", ("A'b'", 'B"c"D', "N''"))])
    assert Grammar.from_text(grammar.to_text()) == grammar


def test_nltk_reads_our_text_and_we_read_what_it_prints():
    grammar = Grammar.from_text("A -> 'x' [1e-05] | \"it's\" A B [0.5] | [0.49999]\nB -> A [1]\n%start B")
    for ours in (grammar, grammar.to_cnf()):
        theirs = nltk.PCFG.fromstring(ours.to_text())
        assert [rule.prob() for rule in theirs.productions()] == [rule.probability for rule in ours.rules]
    assert Grammar.from_text(str(nltk.PCFG.fromstring(grammar.to_text()))) == grammar


@pytest.mark.parametrize(
    ("line", "column", "cause"),
    [
        ("N 'owls'", 3, "expected an arrow"),
        ("N -> 'owls", 6, "quote is not closed"),
        ("N -> 'O'Brien' [1]", 6, "quote is not closed"),
        ("N -> 'owls' [0,5]", 13, "expected a probability"),
        ("N -> 'owls' [-1]", 13, "expected a probability"),
        ("N -> 'owls' [1/0]", 13, "not a finite number"),
        ("N -> 'owls' [1e-999]", 13, "at least 1e-308"),
        ("N -> 'owls' [1] N", 17, "after a probability"),
        ("N -> 'owls' | 'bats' [1]", 13, "no probability"),
        ("N -> (Det) N [1]", 6, "optional"),
        ("N[num=pl] -> 'owls' [1]", 2, "features"),
        ("N -> A ; A -> 'a' [1]", 12, "second arrow"),
        ("'N' -> 'owls' [1]", 1, "begins with a category"),
        ("%begin N", 1, "only directive"),
        ("N -> 'owls' [1];", 16, "leave out the ;"),
        ("N -> 'owls' [1] // birds", 17, "a comment begins with #"),
        ("// The birds", 4, "a comment begins with #"),
    ],
)
def test_an_error_gives_line_column_and_caret(line, column, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Grammar.from_text(f"S -> N [1]\n\n{line}")
    first, shown, caret = str(pickle.loads(pickle.dumps(caught.value))).splitlines()
    assert first.startswith(f"line 3, column {column}:")
    assert (shown, caret) == (f"  {line}", " " * (column + 1) + "^")


@pytest.mark.parametrize("quote", ["'", ""])
@pytest.mark.parametrize("ending", [";", " ;", " // birds", " //birds", "; // birds"])
def test_the_line_ends_of_other_notations_are_not_read_as_symbols(quote, ending):
    with pytest.raises(InputError, match=r"line 1.*(leave out the ;|comment begins with #)"):
        Grammar.from_text(f"S -> {quote}the{quote} N{ending}\nN -> {quote}old{quote} N{ending}")


@pytest.mark.parametrize(("text", "cause"), [("# nothing", "no rules"), ("%start T\nS -> 'a'", "line 1: .* T")])
def test_a_grammar_needs_rules_for_its_start(text, cause):
    with pytest.raises(InputError, match=cause):
        Grammar.from_text(text)


@pytest.mark.parametrize(
    "rules",
    [
        [],
        [Rule("noun phrase", ())],
        [Rule("S", (Terminal("two\nlines"),))],
        [Rule("S", (), 1.0), Rule("T", ())],
        [Rule("S", (), 1.5), Rule("S", ("S",), -0.5)],
    ],
)
def test_rules_that_no_text_could_hold_are_refused(rules):
    with pytest.raises(InputError):
        Grammar(rules)


def test_an_unclosed_quote_on_a_contraction_is_not_read_as_two_symbols():
    with pytest.raises(InputError, match="not closed"):
        Grammar.from_text("V -> 'don't")
