"""Head rules: which child of a phrase holds its head word."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from xopen import xopen

from arcspan.errors import InputError
from arcspan.syntax.transforms import category, cleaned, is_preterminal
from arcspan.syntax.tree import Tree

BUILT_IN = ("collins", "content")
_DIRECTIONS = ("left", "right", "left-any", "right-any")
_SETTINGS = ("%punctuation", "%conjunctions")
_ANY_LABEL = "*"


class Search(NamedTuple):
    direction: str
    labels: tuple[str, ...]


@dataclass
class HeadRules:
    """For each phrase label, the searches to try in turn. docs/formats.md describes the text form."""

    searches: dict[str, list[Search]] = field(default_factory=dict)
    punctuation: list[str] = field(default_factory=list)
    conjunctions: list[str] = field(default_factory=list)

    @classmethod
    def from_text(cls, text: str, source: str | None = None) -> "HeadRules":
        rules = cls()
        for number, line in enumerate(text.splitlines(), 1):
            name, *rest = line.replace("\ufeff", "").split() or ["#"]
            if name in _SETTINGS:
                getattr(rules, name[1:]).extend(rest)
            elif rest and rest[0].lower() in _DIRECTIONS and name[0] not in "#%":
                for label in name.split(","):
                    rules.searches.setdefault(label, []).append(Search(rest[0].lower(), tuple(rest[1:])))
            elif name[0] != "#":
                form = f"a label, a direction ({', '.join(_DIRECTIONS)}) and the children to look for"
                raise InputError(f"a head rule is {form}, not {line.strip()[:60]!r}", source, number)
        if not rules.searches:
            raise InputError("there are no head rules in it", source)
        return rules

    def to_text(self) -> str:
        lines = [[name, *labels] for name in _SETTINGS if (labels := getattr(self, name[1:]))]
        for label, searches in self.searches.items():
            lines += [[label, direction, *labels] for direction, labels in searches]
        return "".join(" ".join(line) + "\n" for line in lines)

    def head_child(self, label: str, child_labels: Sequence[str]) -> int:
        """The index of the head among a phrase's children. Function tags and indices play no part."""
        if len(child_labels) == 1:
            return 0
        searches = self.searches.get(category(label)) or self.searches.get(_ANY_LABEL) or [Search("left", ())]
        children = list(map(category, child_labels))
        return self._first_conjunct(children, self._search(searches, children))

    def _search(self, searches: list[Search], children: list[str]) -> int:
        for direction, labels in [*searches, Search(searches[0].direction, ())]:
            places = range(len(children))[:: 1 if direction.startswith("left") else -1]
            if not labels:
                return next((place for place in places if children[place] not in self.punctuation), places[0])
            if direction.endswith("-any"):
                wanted: Sequence[str] = [label for label in labels if label in children]
            else:
                wanted = next(([label] for label in labels if label in children), [])
            if wanted:
                return next(place for place in places if children[place] in wanted)
        raise AssertionError("the last search always finds a child")

    def _first_conjunct(self, children: list[str], head: int) -> int:
        """In `A, B and C` the head moves from C to A."""
        before = [place for place in range(head) if children[place] not in self.punctuation]
        if len(before) < 2 or children[before.pop()] not in self.conjunctions:
            return head
        head = before.pop()
        while before and children[before[-1]] == children[head] and children[head - 1] == ",":
            head = before.pop()
        return head


def load_head_rules(name_or_path: str | os.PathLike[str] = "collins") -> HeadRules:
    """The built-in rules `collins` or `content`, or those in a file."""
    path = Path(__file__).with_name("rule_sets") / f"{name_or_path}.txt" if name_or_path in BUILT_IN else name_or_path
    try:
        with xopen(path, "rt", encoding="utf-8", threads=0) as stream:
            text = stream.read()
    except Exception as error:  # Each decompressor has errors of its own.
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"head rules are {', '.join(BUILT_IN)} or a UTF-8 file: {cause}", os.fspath(path)) from None
    return HeadRules.from_text(text, os.fspath(path))


def dependencies(tree: Tree, rules: HeadRules) -> list[int]:
    """The head of each word, counted from 1 with 0 for the root. Traces are not words."""
    nodes = list(cleaned(tree).subtrees())
    word = sum(map(is_preterminal, nodes))
    heads = [0] * word
    found: list[int] = []  # The head words of the finished nodes, the leftmost last.
    for node in reversed(nodes):
        if is_preterminal(node):
            found.append(word)
            word -= 1
        elif node.children:
            words = [found.pop() for _ in node.children]
            labels = [child.label for child in node.children if isinstance(child, Tree)]
            found.append(words.pop(rules.head_child(node.label, labels)))
            for dependent in words:
                heads[dependent - 1] = found[-1]
    return heads
