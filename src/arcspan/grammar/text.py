"""Grammar text: NLTK's format, and the forms that people type besides."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from rich.cells import cell_len

from arcspan.errors import InputError
from arcspan.files import BYTE_ORDER_MARK
from arcspan.grammar.foreign_marks import advice_on_line, misread_line
from arcspan.grammar.rules import Rule, Symbol, Terminal

_DASH = r"[-\u2013\u2014\u2212]"  # Word processors and PDFs change the hyphen.
_ARROW = rf"(?:{_DASH}{{1,2}}>|→|⟶|::=|=>|⇒)"
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_FRACTION = rf"{_NUMBER}(?:\s*/\s*{_NUMBER})?"
_WORD_END = r"(?=[\s|\[(#]|\\\s*$|$)"
# Symbols with no space between them, as in 'a'S'b'. This is narrow, so that N' and don't stay whole.
_GLUED_NAME = r"[A-Z<](?:[\w<>/^]|-(?!-?>))*+"
_GLUED_WORD = rf"""(?:'(?!{_ARROW})[^'\s|]++'|"(?!{_ARROW})[^"\s|]++")"""
_LAST_NAME = r"[\w<](?:[\w<>/^]|-(?!-?>))*+"  # After the last word, any name will do.
_GLUED_SYMBOL = re.compile(f"{_LAST_NAME}|{_GLUED_WORD}")
_TOKEN = re.compile(
    rf"""(?P<arrow>{_ARROW})
    | (?P<word>'[^']*'{_WORD_END} | "[^"]*"{_WORD_END}  # As in NLTK, a backslash is no escape here,
        | '(?:[^'\\]|\\.)*+'{_WORD_END} | "(?:[^"\\]|\\.)*+"{_WORD_END}  # unless the word would not end.
        | '[^']*'(?=['"]) | "[^"]*"(?=['"]) | ‘\S*?’{_WORD_END} | “[^”]*” | ‘[^’]*’)
    | (?P<glued>(?:(?:{_GLUED_NAME})?{_GLUED_WORD})+(?:{_GLUED_NAME})?{_WORD_END}
        | (?:{_GLUED_WORD})+(?!(?:t|s|d|m|ll|re|ve){_WORD_END}){_LAST_NAME}{_WORD_END})  # Not a contraction.
    | (?P<name>(?:[^\s|\[\]()\\'"‘“\#]|\\\S)(?:\w++|\\\S|(?!{_ARROW})[^\s|\[\]()\\])*+)
    | (?P<probability>\[\s*{_FRACTION}\s*\] | \({_FRACTION}\))
    | (?P<bar>\|)
    | (?P<comment>\#.*)
    | (?P<continuation>\\(?=\s+\#|\s*$))
    | (?P<bracket>[\[\]()](?![^\s|]))
    | (?P<stray>\S)""",
    re.VERBOSE,
)
_START = re.compile(r"\s*(?:%\s*start\s+|Grammar with \d+ productions \(start state = (?=.*\)$))")
_ESCAPED = re.compile(r"\\(\W|[εϵ])")
_UNSAFE_IN_NAME = re.compile(
    rf"""[|\[\]()]|\\(?![^\Wεϵ])|^['"‘“#%\ufeff]|^[εϵ]$|^/(?=/)|;$|(?={_ARROW})\S|(?<={_DASH})>|(['"])(?=.+\1)"""
)
_EMPTY = ("ε", "ϵ", "''", '""')  # The empty string, unless the grammar gives it rules as a category.
_STRAY_ADVICE = {
    **dict.fromkeys("'\"‘“", "this quote is not closed, or no space follows the closing one"),
    "[": "expected a probability such as [0.3], [1e-05] or [1/3]; categories cannot have features",
    "(": "expected a probability such as (0.3); write an optional part as a second rule, and quote a bracket",
}


class GrammarText(NamedTuple):
    """What a text says, before any check of the grammar as a whole."""

    rules: list[Rule]
    start: str
    lines: list[int]  # The line of each rule.
    unquoted: bool  # Whether the words were told from the categories by heading no rule.


def read_rules(lines: Iterable[str], source: str | None = None) -> GrammarText:
    reader = _Reader(source)
    for line in lines:
        reader.read_line(line)
    return reader.finish()


def write_rules(rules: Sequence[Rule], start: str) -> str:
    """Text that reads back as the same rules, and that NLTK reads if it can spell the symbols."""
    spellings = {symbol: spell(symbol) for symbol in {s for rule in rules for s in (rule.lhs, *rule.rhs)}}
    # With no quote anywhere, an undefined category would read back as a word.
    heads = {rule.lhs for rule in rules}
    needs_quote = all(isinstance(symbol, str) for symbol in spellings) and spellings.keys() != heads
    lines = [f"%start {spell(start)}"]
    for lhs, rhs, probability in rules:
        pieces = [spellings[lhs], "->", *map(spellings.__getitem__, rhs), *["''"] * needs_quote]
        if probability is not None:
            pieces.append(f"[{Decimal(repr(float(probability))):f}]")  # NLTK reads no exponent.
        lines.append(" ".join(pieces))
    return "\n".join(lines) + "\n"


def spell(symbol: Symbol) -> str:
    """A category or a word as grammar text has it."""
    if isinstance(symbol, str):
        return _UNSAFE_IN_NAME.sub(r"\\\g<0>", symbol)
    for quote in "'\"":
        if quote not in symbol.word:
            return quote + symbol.word + quote
    return "'" + re.sub(r"['\\]|(?<=')[\s|\[(#]", r"\\\g<0>", symbol.word) + "'"


class _Reader:
    def __init__(self, source: str | None) -> None:
        self._source = source
        self._line, self._line_number = "", 0
        self._start: tuple[str, int] | None = None
        self._lhs = ""
        self._rhs: list[str] | None = None  # The open alternative, as typed.
        self._probability: float | None = None
        self._rules: list[tuple[str, list[str], float | None]] = []
        self._lines: list[int] = []
        self._quoted: set[str] = set()

    def read_line(self, line: str) -> None:
        self._line = line = line.rstrip("\r\n").removeprefix(BYTE_ORDER_MARK)  # Joined files have several.
        self._line_number += 1
        bare = line.strip()
        if not bare and self._rhs is not None:
            self._close_alternative(0)
        if not bare or bare[0] == "#":
            return
        if self._rhs is None and (directive := _START.match(line.rstrip())):
            self._read_start(directive)
            return
        tokens = _TOKEN.finditer(line)
        if self._rhs is None:
            self._open_rule(tokens)
        rhs = self._rhs = self._rhs or []
        for token in tokens:
            kind = token.lastgroup
            if kind in ("name", "word", "bracket") and self._probability is None:
                rhs.append(token[0])
                if kind == "word":
                    self._quoted.add(token[0])
            elif kind == "glued" and self._probability is None:
                pieces = _GLUED_SYMBOL.findall(token[0])
                rhs += pieces
                self._quoted.update(piece for piece in pieces if piece[0] in "'\"")
            elif kind == "probability" and self._probability is None:
                self._probability = self._read_probability(token)
            elif kind == "bar":
                self._close_alternative(token.start())
                rhs = self._rhs = []
            elif kind == "continuation":
                return
            elif kind == "arrow":
                raise self._error("a second arrow; put each rule on a line of its own", token.start())
            elif kind == "stray":
                advice = _STRAY_ADVICE.get(token[0], f"unexpected {token[0]}; quote it if it is a word")
                raise self._error(advice, token.start())
            elif kind != "comment":
                raise self._error("expected | or the end of the line after a probability", token.start())
        self._close_alternative(len(line.rstrip()))

    def finish(self) -> GrammarText:
        if self._rhs is not None:
            self._close_alternative(len(self._line))
        if not self._rules:
            raise InputError("the grammar has no rules; a rule looks like S -> NP VP", self._source)
        heads = {typed: _ESCAPED.sub(r"\1", typed) for typed in {lhs for lhs, _, _ in self._rules}}
        categories = set(heads.values())
        unquoted = self._quoted <= heads.keys()
        sides = [rhs for _, rhs, _ in self._rules]
        if misread := misread_line(sides, self._lines, self._quoted.union(heads, categories), unquoted):
            raise InputError(misread[0], self._source, misread[1])
        symbols: dict[str, Symbol] = {**heads}
        for typed in {typed for rhs in sides for typed in rhs}.difference(heads, _EMPTY):
            if typed in self._quoted:
                word = typed[1:-1]
                symbols[typed] = Terminal(re.sub(r"\\(.)", r"\1", word) if typed[0] in word else word)
            else:
                name = _ESCAPED.sub(r"\1", typed)
                symbols[typed] = Terminal(name) if unquoted and name not in categories else name
        rules = [
            Rule(heads[lhs], tuple([symbols[typed] for typed in rhs if typed in symbols]), probability)
            for lhs, rhs, probability in self._rules
        ]
        start, line = self._start or (rules[0].lhs, 0)
        if start not in categories:
            raise InputError(f"the start symbol {start} heads no rule", self._source, line)
        return GrammarText(rules, start, self._lines, unquoted)

    def _read_start(self, directive: re.Match[str]) -> None:
        end = len(self._line) if "%" in directive[0] else self._line.rindex(")")
        tokens = [t for t in _TOKEN.finditer(self._line, directive.end(), end) if t.lastgroup != "comment"]
        if [token.lastgroup for token in tokens] != ["name"]:
            raise self._error("expected one category after %start", directive.end())
        self._start = _ESCAPED.sub(r"\1", tokens[0][0]), self._line_number

    def _open_rule(self, tokens: Iterator[re.Match[str]]) -> None:
        """Read up to the arrow, or a bar that adds to the rule above."""
        first = next(tokens)
        if first.lastgroup == "bar" and self._lhs:
            return
        if first.lastgroup not in ("name", "bracket") and first[0] not in _EMPTY:
            raise self._error("a rule begins with a category, without quotes", first.start())
        arrow = next(tokens, None)
        if not arrow or arrow.lastgroup != "arrow":
            if first[0][0] == "%":
                raise self._error("the only directive is %start CATEGORY", first.start())
            features = "; categories cannot have features" * self._line.startswith("[", first.end())
            column = arrow.start() if arrow else first.end()
            raise self._error(f"expected an arrow (->) after the category{features}", column)
        self._lhs = first[0]

    def _read_probability(self, token: re.Match[str]) -> float:
        numerator, _, denominator = "".join(token[0][1:-1].split()).partition("/")
        value = float(numerator) / (float(denominator or 1) or math.nan)
        if not math.isfinite(value):
            raise self._error("this is not a finite number", token.start())
        if value == 0 and re.match(r"[0.]*[1-9]", numerator):
            raise self._error("a rule's probability must be 0, or at least 1e-308", token.start())
        return value

    def _close_alternative(self, column: int) -> None:
        if self._rules and (self._probability is None) != (self._rules[0][2] is None):
            this, first = ("no", "one") if self._probability is None else ("a", "none")
            cause = f"this rule has {this} probability, but the first, on line {self._lines[0]}, has {first}"
            raise self._error(cause, column if self._probability is None else column - 1)
        self._rules.append((self._lhs, self._rhs or [], self._probability))
        self._lines.append(self._line_number)
        self._rhs = self._probability = None

    def _error(self, cause: str, column: int) -> InputError:
        if advice := advice_on_line(self._line):
            cause += f"; {advice}"
        return GrammarSyntaxError(cause, self._source, self._line_number, column + 1, self._line)


class GrammarSyntaxError(InputError):
    """A line of grammar text that cannot be read. The message points at the place with a caret."""

    def __init__(self, cause: str, source: str | None, line: int, column: int, text: str) -> None:
        super().__init__(cause, source, line)
        self.args = (cause, source, line, column, text)
        self.column = column
        self.text = text

    def __str__(self) -> str:
        shown = "".join(c if c.isprintable() else " " for c in self.text[max(self.column - 61, 0) :][:100])
        indent = " " * cell_len(shown[: min(self.column - 1, 60)])
        place = ", ".join(filter(None, [self.source, f"line {self.line}", f"column {self.column}"]))
        return f"{place}: {self.cause}\n  {shown}\n  {indent}^"
