"""Plain text: paragraphs, a sentence a line, and words parted by spaces."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from arcspan.errors import InputError, LimitError
from arcspan.syntax.sentence import Sentence
from arcspan.syntax.spacing import LINE_END, SPACES, collapse_spaces

MAX_LINE_CHARACTERS = 1_000_000  # Where a line is a sentence, whose words are all held at once.

_FRAGMENT = 1 << 16  # A longer paragraph comes in pieces of this many characters, so memory stays flat.
_INLINE_SPACE = f"(?:(?![\r\n])[{SPACES}])"
_PARAGRAPH_END = re.compile(f"(?:{LINE_END}{_INLINE_SPACE}*+{LINE_END}|\u2029)")

_WORD = re.compile(f"[^{SPACES}]+")


class Passage(NamedTuple):
    """A paragraph or line, or a piece of a long paragraph, which the next passage then continues."""

    text: str
    offset: int  # In code points from the start of the input.
    line: int = 1
    is_complete: bool = True


def paragraphs(chunks: Iterable[str]) -> Iterator[Passage]:
    """Cut at blank lines. The cuts do not depend on how the text was chunked."""
    buffer, offset = "", 0
    for chunk in _then_none(chunks):
        buffer += chunk or ""
        start = 0
        while start < len(buffer):
            if blank := _PARAGRAPH_END.search(buffer, start, start + 2 * _FRAGMENT):
                end, is_complete = blank.start(), True
                following = blank.end()
            elif len(buffer) - start >= 2 * _FRAGMENT:
                end, is_complete = start + _FRAGMENT, False
                following = end
            elif chunk is None:
                end = following = len(buffer)
                is_complete = True
            else:
                break
            yield Passage(buffer[start:end], offset + start, is_complete=is_complete)
            start = following
        buffer, offset = buffer[start:], offset + start


def _then_none(chunks: Iterable[str]) -> Iterator[str | None]:
    yield from chunks
    yield None


def numbered_lines(lines: Iterable[str], source: str | None = None) -> Iterator[Passage]:
    offset = 0
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS and len(line.rstrip("\r\n")) > MAX_LINE_CHARACTERS:
            cause = f"a line of over {MAX_LINE_CHARACTERS:,} characters is no sentence; read it with --from text"
            raise LimitError(cause, source, number)
        yield Passage(line, offset, number)
        offset += len(line)


def read_tokens(lines: Iterable[str], source: str | None = None) -> Iterator[Sentence]:
    """A sentence a line, split at spaces. A sentence's id is its line number."""
    for text, offset, number, _ in numbered_lines(lines, source):
        if words := list(_WORD.finditer(text)):
            sentence = numbered([word[0] for word in words], number)
            sentence.starts = [offset + word.start() for word in words]
            sentence.ends = [offset + word.end() for word in words]
            sentence.source, sentence.line = source, number
            yield sentence


def sentence_from_words(words: Iterable[str], number: int) -> Sentence:
    """The words stay as they are, so each must be one that CoNLL-U can hold."""
    if isinstance(words, str) or not isinstance(words, Iterable):
        raise InputError(f"sentence {number} is not a list of words; pass [['Two', 'words']], or texts to pipe()")
    forms = list(words)
    for place, form in enumerate(forms, 1):
        if not (isinstance(form, str) and form and form == form.strip() and (form.isprintable() or _fits_a_row(form))):
            cause = "a word is a string with no tab or line break, and no space at its ends"
            raise InputError(f"sentence {number}, word {place} is {form!r:.40}; {cause}")
    return numbered(forms, number)


def _fits_a_row(form: str) -> bool:
    return not any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in form)


def numbered(forms: list[str], number: int) -> Sentence:
    sentence = Sentence.from_forms(forms)
    sentence.comments = [f"# sent_id = {number}", f"# text = {' '.join(forms)}"]
    return sentence


def format_text(sentence: Sentence, is_first: bool) -> str:
    """A sentence a line, with a blank line between paragraphs."""
    return f"\n{sentence.text}\n" if sentence.starts_paragraph and not is_first else f"{sentence.text}\n"


def format_tokens(sentence: Sentence) -> str:
    """The words, parted by spaces. A space inside a word becomes `_`."""
    return " ".join([collapse_spaces(form).replace(" ", "_") or "_" for form in sentence.forms]) + "\n"
