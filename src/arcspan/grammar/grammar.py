"""A context-free grammar, with or without probabilities."""

import math
import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

from arcspan.errors import InputError, LimitError, OptionError
from arcspan.files import FilePath, open_output, read_chunks, source_name, split_lines
from arcspan.grammar.check import Finding, check_rules, sum_faults
from arcspan.grammar.generate import Generator
from arcspan.grammar.rules import Rule, Terminal, merged, normalised
from arcspan.grammar.text import GrammarText, read_rules, write_rules
from arcspan.syntax.tree import Tree, as_read_back

if TYPE_CHECKING:
    from arcspan.grammar.chart import Chart
    from arcspan.grammar.compiled import CompiledGrammar


class Grammar:
    """Rules and a start symbol. Either every rule has a probability or none has.

    The probabilities of each left side must sum to 1, within 0.01. `normalise` scales them so that they
    do, and gives equal probabilities to rules that have none.
    """

    def __init__(self, rules: Iterable[Rule], start: str | None = None, *, normalise: bool = False) -> None:
        if isinstance(rules, str):
            raise OptionError("Grammar takes rules; use Grammar.from_text for text, or Grammar.load for a file")
        distinct = merged(rules)
        _check_values(distinct, start)
        self.rules = tuple(normalised(distinct) if normalise else distinct)
        self.start = start or self.rules[0].lhs
        self._unquoted = False
        for fault in sum_faults(self.rules):
            if fault.is_error:
                raise InputError(fault.message)

    @classmethod
    def from_text(cls, text: str, *, normalise: bool = False) -> "Grammar":
        return cls._from_reading(read_rules(split_lines([text])), None, normalise)

    @classmethod
    def load(cls, path: FilePath, *, normalise: bool = False, encoding: str = "utf-8") -> "Grammar":
        source = source_name(path)
        return cls._from_reading(read_rules(split_lines(read_chunks(path, encoding)), source), source, normalise)

    @classmethod
    def _from_reading(cls, text: GrammarText, source: str | None, normalise: bool) -> "Grammar":
        try:
            grammar = cls(text.rules, text.start, normalise=normalise)
        except InputError as error:
            faults = sum_faults(text.rules, text.lines)
            line = next((fault.line for fault in faults if fault.message == error.cause), None)
            raise InputError(error.cause, source, line) from None
        grammar._unquoted = text.unquoted
        return grammar

    def to_text(self) -> str:
        return write_rules(self.rules, self.start)

    def save(self, path: FilePath) -> None:
        with open_output(path) as stream:
            stream.write(self.to_text().encode())

    @property
    def probabilistic(self) -> bool:
        return self.rules[0].probability is not None

    @property
    def max_words(self) -> int:
        """The length of the longest sentence that `parse` takes with this grammar."""
        return self.compiled.max_words

    @cached_property
    def compiled(self) -> "CompiledGrammar":
        """The form that charts are filled from. It is made on first use."""
        from arcspan.grammar.compiled import CompiledGrammar

        return CompiledGrammar(self.rules, self.start)

    def parse(self, words: Sequence[str] | str) -> "Chart":
        """The chart of a sentence. A string is split at spaces."""
        from arcspan.grammar.chart import Chart

        words = words.split() if isinstance(words, str) else list(words)
        if not all(isinstance(word, str) for word in words):
            raise OptionError("parse takes one sentence, as a list of strings")
        if len(words) > self.max_words:
            raise LimitError(f"{len(words):,} words are past this grammar's limit of {self.max_words:,}")
        return Chart(self, words)

    def log_prob(self, tree: Tree | str) -> float:
        """The natural log of the product of the tree's rules; -inf if the grammar lacks one of them."""
        self.require_probabilities()
        if not isinstance(tree, Tree | str):
            raise OptionError(f"log_prob takes an arcspan.Tree or its brackets, not {type(tree).__name__}")
        nodes = (Tree.from_text(tree) if isinstance(tree, str) else tree).subtrees()
        used = (
            (node.label, tuple(Terminal(c) if isinstance(c, str) else c.label for c in node.children)) for node in nodes
        )
        return math.fsum(self._log_probs.get(rule, -math.inf) for rule in used)

    def generate(self, seed: int | random.Random | None = None, max_words: int = 100) -> list[str]:
        """A random sentence."""
        return self.generate_tree(seed, max_words).leaves()

    def generate_tree(self, seed: int | random.Random | None = None, max_words: int = 100) -> Tree:
        """A random tree, drawn by the rules' probabilities from those of at most `max_words` words."""
        if not isinstance(seed, random.Random):
            seed = random.Random(int(seed) if isinstance(seed, Integral) else seed)
        return self._generator.tree(seed, max_words)

    def to_cnf(self) -> "Grammar":
        """A grammar in Chomsky normal form with the same sentences, each as probable as before."""
        from arcspan.grammar.cnf import chomsky_normal_form

        return Grammar(*chomsky_normal_form(self.rules, self.start))

    def check(self) -> list[Finding]:
        """What is wrong with the grammar, or worth knowing about it."""
        return check_rules(GrammarText(list(self.rules), self.start, [], self._unquoted))

    def require_probabilities(self) -> None:
        if not self.probabilistic:
            raise InputError("the grammar has no probabilities; --normalise gives its rules equal ones")

    @cached_property
    def _log_probs(self) -> dict[object, float]:
        """By each rule's two sides, and also as they come back from a tree's brackets."""
        log_probs: dict[object, float] = {rule[:2]: rule.log_prob for rule in self.rules}
        for rule in self.rules:
            lhs, *rhs = (
                as_read_back(s, is_label=True) if isinstance(s, str) else Terminal(as_read_back(s.word))
                for s in (rule.lhs, *rule.rhs)
            )
            log_probs.setdefault((lhs, tuple(rhs)), rule.log_prob)
        return log_probs

    @cached_property
    def _generator(self) -> Generator:
        return Generator(self.rules, self.start)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Grammar):
            return NotImplemented
        return self.start == other.start and set(self.rules) == set(other.rules)

    def __hash__(self) -> int:
        return hash((self.start, frozenset(self.rules)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar, (self.rules, self.start)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Grammar of {len(self.rules):,} rules, from {self.start}>"


def _check_values(rules: list[Rule], start: str | None) -> None:
    """Refuse what grammar text could not hold."""
    if not any(start in (None, rule.lhs) for rule in rules):
        raise InputError(f"the start symbol {start} heads no rule" if rules else "the grammar has no rules")
    probabilities = {rule.probability for rule in rules}
    if probabilities != {None} and not all(p is not None and 0 <= p < math.inf for p in probabilities):
        raise InputError("either every rule has a probability, from 0 up, or none has")
    for symbol in {rule.lhs for rule in rules}.union(*(rule.rhs for rule in rules)):
        if isinstance(symbol, str):
            if symbol.split() != [symbol]:
                raise InputError(f"the category {symbol!r} is empty or holds a space")
        elif not symbol.word or "\n" in symbol.word or "\r" in symbol.word:
            raise InputError(f"the word {symbol.word!r} is empty or holds a line break")
