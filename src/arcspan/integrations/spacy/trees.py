"""Constituency trees in a Doc. They are stored as brackets, so that DocBin and worker processes can carry them."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache

from spacy.tokens import Doc, Span

from arcspan.integrations.spacy.tokens import Words, token_key
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.spacing import collapse_spaces
from arcspan.syntax.tree import Tree

_NAME = "arcspan_tree"


def store_trees(doc: Doc, words: Words, parsed: Sequence[Sentence]) -> None:
    """Under each sentence's first word: the tree, and how far after that word each leaf starts."""
    first = 0
    for sentence in parsed:
        places = [words.characters[token] for token in words.tokens[first : first + len(sentence)]]
        brackets = str(sentence.tree) if sentence.tree else ""
        doc.user_data[token_key(_NAME, places[0])] = brackets, tuple(place - places[0] for place in places)
        first += len(sentence)


def forget_trees(doc: Doc) -> None:
    for key in [key for key in doc.user_data if isinstance(key, tuple) and key[:2] == ("._.", _NAME)]:
        del doc.user_data[key]


def stored_tree(span: Span) -> Tree | None:
    """The highest node over just the span's words. A KeyError says that its sentence's tree is not stored."""
    origin = next((token.idx for token in span.sent if collapse_spaces(token.text)), None) if len(span) else None
    if origin is None:
        return None
    brackets, places = span.doc.user_data[token_key(_NAME, origin)]
    if not brackets or collapse_spaces(span.doc[span.sent.end : span.end].text):
        return None
    start, end = (bisect_left(places, character - origin) for character in (span.start_char, span.end_char))
    node = _nodes(brackets).get((start, end))
    return None if node is None else Tree.from_text(str(node))


@lru_cache(maxsize=16)
def _nodes(brackets: str) -> dict[tuple[int, int], Tree]:
    nodes: dict[tuple[int, int], Tree] = {}
    pending: list[Tree | str | tuple[Tree, int]] = [Tree.from_text(brackets)]
    position = 0
    while pending:
        item = pending.pop()
        if isinstance(item, Tree):
            pending += [(item, position), *reversed(item.children)]
        elif isinstance(item, str):
            position += 1
        else:  # A node closes after those below it, and so replaces them.
            nodes[item[1], position] = item[0]
    return nodes
