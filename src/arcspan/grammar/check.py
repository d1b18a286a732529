"""What is wrong with a grammar, or worth knowing about it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple

from arcspan.grammar.binarised import BinaryGrammar
from arcspan.grammar.graphs import components, reachable
from arcspan.grammar.rules import SUM_TOLERANCE, Rule, Terminal, probability_sums
from arcspan.grammar.text import GrammarText, spell

Level = Literal["error", "warning", "note"]

_MOST_SUGGESTIONS = 10  # Each compares a name with every category.


class Finding(NamedTuple):
    level: Level
    kind: str
    message: str
    line: int | None = None

    @property
    def is_error(self) -> bool:
        return self.level == "error"

    def __str__(self) -> str:
        return f"{self.level}: {self.message}"


def check_rules(text: GrammarText) -> list[Finding]:
    """The errors, then the warnings, then the notes."""
    heads = _first_lines(((rule.lhs,) for rule in text.rules), text.lines)
    findings = [
        *sum_faults(text.rules, text.lines),
        *_undefined_categories(text, heads),
        *_useless_categories(text, heads),
        *_doubtful_rules(text),
        *_doubtful_words(text, heads),
    ]
    return sorted(findings, key=lambda finding: ("error", "warning", "note").index(finding.level))


def sum_faults(rules: Sequence[Rule], lines: Sequence[int] = ()) -> Iterator[Finding]:
    """The left sides whose probabilities do not sum to 1. Within the tolerance that is only a warning."""
    if rules[0].probability is None:
        return
    heads = _first_lines(((rule.lhs,) for rule in rules), lines) if lines else {}
    for lhs, total in probability_sums(rules).items():
        if abs(total - 1) > 1e-6:
            level: Level = "error" if abs(total - 1) > SUM_TOLERANCE else "warning"
            advice = "; --normalise scales them" if total else ""
            message = f"the probabilities of {lhs} sum to {total:.7g}, not 1{advice}"
            yield Finding(level, "sum", message, heads.get(lhs))


def _first_lines(names_by_rule: Iterable[Iterable[str]], lines: Sequence[int]) -> dict[str, int | None]:
    first: dict[str, int | None] = {}
    for number, names in enumerate(names_by_rule):
        for name in names:
            first.setdefault(name, lines[number] if lines else None)
    return first


def _undefined_categories(text: GrammarText, heads: dict[str, int | None]) -> Iterator[Finding]:
    used = _first_lines((rule.categories for rule in text.rules), text.lines)
    for count, name in enumerate(name for name in used if name not in heads):
        advice = _suggestion(name, heads) if count < _MOST_SUGGESTIONS else ""
        if not advice and not name.isupper():
            advice = f"; if it is a word, write {spell(Terminal(name))}"
        yield Finding("error", "undefined", f"{name} is undefined: it heads no rule{advice}", used[name])


def _useless_categories(text: GrammarText, heads: dict[str, int | None]) -> Iterator[Finding]:
    binary = BinaryGrammar(text.rules, text.start)
    productive = {binary.labels[symbol] for symbol in binary.nonempty | binary.nullable}
    reached = reachable([text.start], ((rule.lhs, name) for rule in text.rules for name in rule.categories))
    for name, line in heads.items():
        if name not in productive:
            level: Level = "error" if name == text.start else "warning"
            yield Finding(level, "unproductive", f"{name} is unproductive: it derives no sentence", line)
        if name not in reached:
            yield Finding("warning", "unreachable", f"{name} is unreachable from {text.start}", line)

    children: dict[int, list[int]] = {symbol: [] for symbol in range(len(binary.labels))}
    for parent, left, right, _, _ in binary.rules:
        children[parent] += [a for a, b in ((left, right), (right, left)) if b in binary.nullable]
    order = {name: position for position, name in enumerate(heads)}
    for members, is_cycle in components(children):
        if is_cycle:
            names = sorted(filter(None, (binary.labels[member] for member in members)), key=order.__getitem__)
            message = f"a cycle through {_listing(names)} adds no words, so its trees are infinitely many"
            yield Finding("warning", "cycle", message, heads[names[0]])


def _doubtful_rules(text: GrammarText) -> Iterator[Finding]:
    seen: Counter[object] = Counter()
    for number, rule in enumerate(text.rules):
        seen[rule[:2]] += 1
        if seen[rule[:2]] == 2 or rule.probability == 0:
            shown = " ".join([spell(rule.lhs), "->", *map(spell, rule.rhs)])
            line = text.lines[number] if text.lines else None
            if rule.probability == 0:
                yield Finding("warning", "zero", f"{shown} has probability 0, so no tree uses it", line)
            else:
                effect = "it counts once" if rule.probability is None else "its probabilities are added"
                yield Finding("warning", "repeated", f"{shown} is repeated; {effect}", line)


def _doubtful_words(text: GrammarText, heads: dict[str, int | None]) -> Iterator[Finding]:
    by_rule = [[symbol.word for symbol in rule.rhs if isinstance(symbol, Terminal)] for rule in text.rules]
    words = _first_lines(by_rule, text.lines)
    for word, line in words.items():
        if word.split() != [word]:
            message = f"{word!r} holds a space, so it matches no word of a sentence that is split at spaces"
            yield Finding("warning", "space", message, line)
    if not text.unquoted or not words:
        return
    folded = {name.casefold() for name in heads}
    in_phrases = {word for rule, own in zip(text.rules, by_rule) if rule.categories for word in own}
    suggestions = 0
    for word, line in words.items():
        capitals = word.isupper() and word != "I"
        if capitals or (word in in_phrases and (word[0].isupper() or word.casefold() in folded)):
            advice = _suggestion(word, heads) if suggestions < _MOST_SUGGESTIONS else ""
            suggestions += 1
            message = f"{word} heads no rule, so it is read as a word, but it looks like a category{advice}"
            yield Finding("warning", "mistyped", message, line)
        elif word[0] == "<" and word[-1] == ">":
            yield Finding("warning", "mistyped", f"{word} heads no rule, so it is read as a word", line)
        elif word in in_phrases and word.startswith(("0.", "1.0")):
            yield Finding("warning", "mistyped", f"{word} is read as a word; a probability is [{word}]", line)
    yield Finding("note", "words", f"read as words, since they head no rule: {' '.join(words)}")


def _suggestion(name: str, categories: Iterable[str]) -> str:
    by_folded = {category.casefold(): category for category in categories}
    close = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.8)
    return f"; did you mean {by_folded[close[0]]}?" if close else ""


def _listing(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
