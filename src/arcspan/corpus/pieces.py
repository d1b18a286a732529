"""Inputs as pieces of raw text, and pieces as tasks. They do not depend on the number of workers."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from arcspan.corpus.cuts import Cut, quick_cut, slow_cut
from arcspan.errors import InputError
from arcspan.files import count_line_ends
from arcspan.formats.text import MAX_LINE_CHARACTERS
from arcspan.parser import Parser
from arcspan.syntax.spacing import SPACES

TASK_CHARACTERS = 80_000  # Of running text: about 16,000 words.
_BULK = {"conllu": 10, "jsonl": 30, "ptb": 4}  # How many times as long as its text a format is.
_PATIENCE = 30_000  # After so many characters with no quick cut, the slow way is tried.
_BLANK_LINE, _LINE = re.compile(r"\n[ \t]*\n\Z"), re.compile(r"\n\Z")
_TYPED_ENDS = {"text": _BLANK_LINE, "conllu": _BLANK_LINE, "lines": _LINE, "tokens": _LINE, "jsonl": _LINE}
_VISIBLE = re.compile(f"[^{SPACES}]")


@dataclass
class Input:
    chunks: Callable[[], Iterable[str]]
    format: str
    source: str | None  # Its name in messages.
    name: str  # Its name in `# newdoc`.
    id_prefix: str = ""
    is_typed: bool = False  # Then each paragraph, or line, is answered as soon as it ends.
    has_warned: bool = False
    has_failed: bool = False  # Then it is read no further.


@dataclass(slots=True)
class Piece:
    number: int  # Of its input.
    format: str
    source: str | None
    id_prefix: str
    document: str | None  # The input's name, if no sentence came before.
    text: str = ""
    offset: int = 0  # Characters before the text.
    lines: int = 0  # Lines before the text.
    start: int = 0  # Its own sentences begin in `text[start:end]`. The rest is context.
    end: int = 0
    opens_paragraph: bool = True
    is_whole: bool = True
    failure: InputError | None = None  # What stopped the reading, after this piece.


def tasks_of(parser: Parser, inputs: Iterable[tuple[int, Input]], size: int) -> Iterator[list[Piece]]:
    """Every input gives at least one piece. Small inputs share a task, so that their sentences share batches."""
    shared: list[Piece] = []
    load = 0
    for number, given in inputs:
        bulk = _BULK.get(given.format, 1)
        for piece in _pieces(parser, number, given, size * bulk):
            if shared and (load >= size or not piece.is_whole or any(piece.source == one.source for one in shared)):
                yield shared
                shared, load = [], 0
            if piece.is_whole:
                shared.append(piece)
                load += len(piece.text) // bulk + size // 256
            else:
                yield [piece]
    if shared:
        yield shared


def _pieces(parser: Parser, number: int, given: Input, size: int) -> Iterator[Piece]:
    piece = Piece(number, given.format, given.source, given.id_prefix, given.name)
    chunks: list[str] = []
    length, wanted = 0, size + _PATIENCE
    typed_end = _TYPED_ENDS.get(given.format) if given.is_typed else None
    try:
        for chunk in given.chunks():
            if given.has_failed:
                return
            chunks.append(chunk)
            length += len(chunk)
            if typed_end and length < wanted and typed_end.search(text := "".join(chunks)):
                yield replace(piece, text=text, end=length, is_whole=False)
                piece, chunks, length = _following(piece, text, Cut(length, length, length)), [], 0
            while length >= wanted:
                text, least = "".join(chunks), piece.start + size
                seen = text[: wanted + text.startswith("\r\n", wanted - 1)]  # However the chunks fell.
                try:
                    cut = quick_cut(parser, seen, least, given.format) or slow_cut(parser, seen, least, given.format)
                except InputError:  # The worker meets the same fault, after the sentences before it.
                    yield replace(piece, text=text, end=length, is_whole=False)
                    return
                if cut is None and given.format in ("lines", "tokens") and len(seen) - least > MAX_LINE_CHARACTERS:
                    yield replace(piece, text=text, end=length, is_whole=False)  # The worker refuses the line.
                    return
                if cut is None:
                    chunks, wanted = [text], 2 * wanted  # Doubling keeps a giant sentence linear.
                else:
                    yield replace(piece, text=text[: cut.end], end=cut.place, is_whole=False)
                    piece, chunks, length = _following(piece, text, cut), [text[cut.start :]], length - cut.start
                    wanted = piece.start + size + _PATIENCE
    except InputError as error:
        yield _before_fault(parser, replace(piece, failure=error), "".join(chunks))
        return
    yield replace(piece, text="".join(chunks), end=length)


def _following(piece: Piece, text: str, cut: Cut) -> Piece:
    return replace(
        piece,
        document=None if _VISIBLE.search(text, 0, cut.place) else piece.document,
        offset=piece.offset + cut.start,
        lines=piece.lines + count_line_ends(text[: cut.start]),
        start=cut.place - cut.start,
        opens_paragraph=cut.opens_paragraph,
        is_whole=False,
    )


def _before_fault(parser: Parser, piece: Piece, text: str) -> Piece:
    """As much as is surely complete, of a text that breaks off."""
    for back in (1 << power for power in range(6, len(text).bit_length() + 2)):
        if cut := quick_cut(parser, text, max(piece.start, len(text) - back), piece.format):
            return replace(piece, text=text[: cut.end], end=cut.place)
    return piece
