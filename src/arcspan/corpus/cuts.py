"""Where raw input can be cut, so that the parts read as the whole does. Finding a cut reads little of the text."""

import re
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from arcspan.errors import InputError
from arcspan.files import BYTE_ORDER_MARK, split_lines
from arcspan.formats import READERS
from arcspan.formats.text import paragraphs
from arcspan.parser import Parser
from arcspan.stages.tokenizer.evidence import TOKEN_REACH
from arcspan.syntax.sentence import MAX_WORDS, Sentence
from arcspan.syntax.spacing import LINE_END

_LINE_END = re.compile(LINE_END)
# After a word's row, and before a comment or the first row of a sentence.
_CONLLU_END = re.compile(rf"[\r\n][0-9]+[\t ][^\r\n]*+(?:[\t ]*+{LINE_END})++(?=#|1[-\t ]|0\.1[\t ])")
_MAY_BE_COMMENT = re.compile(r"(?:#|\*x\*)[^\r\n]*")
_WINDOW = 2 * MAX_WORDS  # In characters. So much text is tokenized to find a sentence's end.
_CONTEXT = 2 * TOKEN_REACH  # In tokens.


class Cut(NamedTuple):
    """The text parts at `place`. To be read alike, the first part goes on to `end` and the second begins at `start`."""

    place: int
    start: int
    end: int
    opens_paragraph: bool = True


def _clean(place: int, opens_paragraph: bool = True) -> Cut:
    return Cut(place, place, place, opens_paragraph)


def split(parser: Parser, text: str, format: str = "text") -> Iterator[Sentence]:
    """For the middle of a file, where a byte-order mark takes up a place."""
    return parser.split(BYTE_ORDER_MARK * text.startswith(BYTE_ORDER_MARK) + text, format)


def quick_cut(parser: Parser, text: str, size: int, format: str) -> Cut | None:
    """A cut soon after `size` characters."""
    if format == "text":
        return _between_paragraphs(text, size) or _between_sentences(parser, text, size)
    if format == "ptb":
        return _between_trees(text, size)
    found = (_CONLLU_END if format == "conllu" else _LINE_END).search(text, size)
    return found and _clean(found.end())


def slow_cut(parser: Parser, text: str, size: int, format: str) -> Cut | None:
    """For a long text with no quick cut. It reads all of the text, and raises if that is malformed."""
    if format == "text":
        return _in_endless_text(parser, text, size)
    if format not in ("conllu", "ptb"):
        return None
    lines, starts = list(split_lines([text]))[:-1], []

    def unfinished() -> Iterator[str]:
        yield from lines
        raise EOFError

    try:
        for sentence in READERS[format](unfinished(), None):
            starts.append(sentence.line or 1)
    except EOFError:
        pass
    if not starts or starts[-1] == 1:
        return None
    try:  # A tree may begin on the line where another ends.
        sum(1 for _ in READERS[format](lines[: starts[-1] - 1], None))
    except InputError:
        return None
    return _clean(sum(map(len, lines[: starts[-1] - 1])))


def _between_paragraphs(text: str, size: int) -> Cut | None:
    passages = list(islice(paragraphs([text[size : size + 2 * _WINDOW]]), 2))
    if len(passages) < 2:
        return None
    return _clean(size + passages[1].offset)


def _between_sentences(parser: Parser, text: str, size: int) -> Cut | None:
    """At an end that the tokenizer decides with all its context in view."""
    for start in range(size, min(len(text) - _WINDOW, size + 3 * _WINDOW), _WINDOW // 2):
        end = start + _WINDOW
        start += text[start:end].find(" ", 0, _WINDOW // 4) + 1  # Half a web address would look like many tokens.
        end -= text[start:end][::-1].find(" ", 0, _WINDOW // 4) + 1
        sentences = list(split(parser, text[start:end]))
        counts = list(accumulate(len(sentence.tokens) for sentence in sentences))
        for before, sentence in zip(counts, sentences[1:]):
            if _CONTEXT <= before <= counts[-1] - _CONTEXT and counts[-1] <= MAX_WORDS:
                return Cut(start + (sentence.starts[0] or 0), start, end, sentence.starts_paragraph)
    return None


def _in_endless_text(parser: Parser, text: str, size: int) -> Cut | None:
    """The tokenizer cuts text with no sentence ends once it has seen MAX_WORDS more, so the first part needs those."""
    after = 0
    for sentence in reversed(list(split(parser, text))):
        after += len(sentence.tokens)
        if (place := sentence.starts[0] or 0) >= size and (sentence.starts_paragraph or after > MAX_WORDS + _CONTEXT):
            return Cut(place, place, len(text), sentence.starts_paragraph)
    return None


def _between_trees(text: str, size: int) -> Cut | None:
    depth = start = 0
    for line_end in _LINE_END.finditer(text, size):
        depth += _depth(text[start : line_end.end()])
        start = line_end.end()
        if not depth:
            for mark in _MAY_BE_COMMENT.finditer(text, 0, start):  # Brackets in a comment would spoil the count.
                before = text[max(0, mark.start() - 200) : mark.start()].rstrip(" \t" + BYTE_ORDER_MARK)
                if before[-1:] in "\r\n" and _depth(mark[0]):
                    return None
            return _clean(start)
    return None


def _depth(text: str) -> int:
    return text.count("(") - text.count(")")
