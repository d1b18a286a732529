"""The running text behind a treebank, for the tokenizer to learn from and be scored on."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from arcspan.syntax.sentence import NO_SPACE_AFTER, Sentence
from arcspan.syntax.spacing import collapse_spaces

_PARAGRAPH_SENTENCES = 8  # For a treebank that marks no paragraphs.
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")


class Paragraph(NamedTuple):
    """Text, and for each token its span, whether it ends a sentence, and its words if it has several."""

    text: str
    starts: list[int]
    ends: list[int]
    ends_sentence: list[bool]
    words: list[list[str]]


def as_typed(sentence: Sentence) -> Sentence:
    """A copy whose forms hold no space or control character that the tokenizer would drop."""
    copy = sentence.copy()
    copy.forms = [collapse_spaces(form) or "_" for form in copy.forms]
    copy.multiwords = [token._replace(form=collapse_spaces(token.form) or "_") for token in copy.multiwords]
    return copy


def paragraphs_of(sentences: Sequence[Sentence]) -> Iterator[Paragraph]:
    marks_spacing = any(NO_SPACE_AFTER in misc for sentence in sentences for misc in sentence.misc)
    firsts = [number for number, sentence in enumerate(sentences) if sentence.starts_paragraph]
    if len(firsts) < 2:
        firsts = list(range(0, len(sentences), _PARAGRAPH_SENTENCES))
    for number, (first, last) in enumerate(pairwise(sorted({0, *firsts, len(sentences)}))):
        pieces: list[str] = []
        paragraph = Paragraph("", [], [], [], [])
        length, previous, is_joined = 0, "", True
        for sentence in map(as_typed, sentences[first:last]):
            for token in sentence.tokens:
                form = token.form
                if previous and not marks_spacing:
                    is_joined = _probably_joined(previous, form, as_typed=number % 2 == 0)
                pieces.append(form if is_joined else f" {form}")
                length += len(pieces[-1])
                paragraph.starts.append(length - len(form))
                paragraph.ends.append(length)
                paragraph.ends_sentence.append(token.last == len(sentence))
                paragraph.words.append(sentence.forms[token.first - 1 : token.last] if token.last > token.first else [])
                previous, is_joined = form, NO_SPACE_AFTER in token.misc
        yield paragraph._replace(text="".join(pieces))


def _probably_joined(left: str, right: str, as_typed: bool) -> bool:
    """For a treebank that does not record spacing. Half of its paragraphs get punctuation as people type it."""
    if _UNSPACED_SCRIPT.match(left[-1]) or _UNSPACED_SCRIPT.match(right[0]):
        return True
    closes = not any(map(str.isalnum, right)) and unicodedata.category(right[0]) in ("Po", "Pe", "Pf")
    return as_typed and (closes or unicodedata.category(left[-1]) in ("Ps", "Pi"))
