import pytest

from arcspan import Grammar


def findings(text):
    return Grammar.from_text(text.replace(" ; ", "\n")).check()


@pytest.mark.parametrize(
    ("text", "level", "kind", "message"),
    [
        ("S -> Nuon | Noun ; Noun -> 'a'", "error", "undefined", "Nuon is undefined: it heads no rule; did you"),
        ("S -> 'a' | owls", "error", "undefined", "write 'owls'"),
        ("S -> 'a' ; T -> 'b'", "warning", "unreachable", "T is unreachable from S"),
        ("S -> 'a' | T ; T -> T 'b'", "warning", "unproductive", "T is unproductive"),
        ("S -> S 'a'", "error", "unproductive", "S is unproductive"),
        ("S -> T | 'a' ; T -> S", "warning", "cycle", "through S, T"),
        ("S -> E S E | 'a' ; E ->", "warning", "cycle", "through S adds"),
        ("S -> S S |", "warning", "cycle", "through S adds"),
        ("S -> 'a' [0.5] | 'b' [0.499]", "warning", "sum", "sum to 0.999"),
        ("S -> 'a' [1] | 'b' [0]", "warning", "zero", "S -> 'b'"),
        ("S -> 'New York'", "warning", "space", "'New York'"),
        ("S -> Alice | I | a S s", "note", "words", "Alice I a s"),
    ],
)
def test_each_fault_is_found_and_nothing_else(text, level, kind, message):
    (finding,) = findings(text)
    assert (finding.level, finding.kind) == (level, kind)
    assert message in finding.message


@pytest.mark.parametrize("typo", ["NPP", "Np Noun", "np Noun", "Nuon", "ADJ", "verb_phrse", "<noun>", "Noun 0.5"])
def test_a_word_that_looks_like_a_category_is_flagged(typo):
    text = f"S -> NP Noun verb_phrase | {typo} ; NP -> Bob ; Noun -> noun | nun ; verb_phrase -> sleeps"
    assert [finding.kind for finding in findings(text)] == ["mistyped", "words"]


@pytest.mark.parametrize(("typed", "advice"), [("aSb", "a S b"), ("λ", "ε"), ("b \u2223 c", "parted by |")])
def test_textbook_notation_that_is_read_as_a_word_is_flagged(typed, advice):
    warning, _ = findings(f"S -> Sam | McCoy | {typed}")
    assert advice in warning.message


def test_left_recursion_is_no_fault():
    assert findings("S -> S 'a' | E 'b' ; E ->") == []
