"""What is wrong with a grammar, or worth knowing about it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from arcspan.grammar.binarised import BinaryGrammar
from arcspan.grammar.graphs import components, reachable
from arcspan.grammar.rules import SUM_TOLERANCE, Rule, Terminal, probability_sums
from arcspan.grammar.text import GrammarText, spell

Level = Literal["error", "warning", "note"]

_LONGEST_COMPARED = 40
_LOOKALIKES = {
    **dict.fromkeys(["λ", "\u025b", "eps", "epsilon", "lambda", "∅"], "an empty rule is ε"),
    **dict.fromkeys(["\u2223", "\uff5c", "│", "¦"], "alternatives are parted by |"),
}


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
    categories = _NearNames(heads)
    for name in (name for name in used if name not in heads):
        advice = _suggestion(categories.nearest(name))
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
    categories = _NearNames(heads)
    in_phrases = {word for rule, own in zip(text.rules, by_rule) if rule.categories for word in own}
    named_after = {word for rule, own in zip(text.rules, by_rule) for word in own if rule.lhs.lower() == word}
    for word, line in words.items():
        near = categories.nearest(word)
        if advice := _advice_on_notation(word, heads):
            yield Finding("warning", "mistyped", f"{word} is read as a word; {advice}", line)
        elif word not in named_after and _looks_like_category(word, near, word in in_phrases):
            message = f"{word} heads no rule, so it is read as a word, but it looks like a category"
            yield Finding("warning", "mistyped", message + _suggestion(near), line)
    yield Finding("note", "words", f"read as words, since they head no rule: {' '.join(words)}")


def _advice_on_notation(word: str, categories: Collection[str]) -> str | None:
    if word.startswith(("0.", "1.0")):
        return f"a probability is [{word}]"
    capitals = [letter for letter in word if letter.isupper()]
    if any(map(str.isupper, word[1:])) and not word.isupper() and all(name in categories for name in capitals):
        return f"several symbols need spaces between them: {' '.join(word)}"
    return _LOOKALIKES.get(word)


def _looks_like_category(word: str, near: str | None, beside_categories: bool) -> bool:
    if (word.isupper() and word != "I") or word[0] + word[-1] == "<>":
        return True
    if beside_categories and (word[0].isupper() or (len(word) > 1 and word.lower() == (near or "").lower())):
        return True
    return near is not None and len(word) > 3 and near[0].isupper() == word[0].isupper()


class _NearNames:
    """Finds the name that differs from another in case, or by about one letter."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = {form: name for name in names for form in self._forms(name)}
        self._names |= {name.casefold(): name for name in names}

    def nearest(self, typed: str) -> str | None:
        return next(filter(None, map(self._names.get, self._forms(typed))), None)

    @staticmethod
    def _forms(name: str) -> list[str]:
        folded = name.casefold()
        cuts = range(len(folded)) if 2 < len(folded) <= _LONGEST_COMPARED else ()
        return [folded, *(folded[:cut] + folded[cut + 1 :] for cut in cuts)]


def _suggestion(category: str | None) -> str:
    return f"; did you mean {category}?" if category else ""


def _listing(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
