"""The running text behind a treebank, for the tokenizer to learn from and be scored on."""

import random
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from arcspan.syntax.sentence import NO_SPACE_AFTER, Sentence
from arcspan.syntax.spacing import collapse_spaces
from arcspan.training import penn_text

_PARAGRAPH_SENTENCES = 8  # For a treebank that marks no paragraphs.
_ENOUGH_SPACED = 0.1  # The least size, beside a treebank without spacing, of those that stand in for it.
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")


class Paragraph(NamedTuple):
    """Text, and for each token its span, whether it ends a sentence, its words if it has several, and its tags."""

    text: str
    starts: list[int]
    ends: list[int]
    ends_sentence: list[bool]
    words: list[list[str]]
    tags: list[tuple[str, str]]


def as_typed(sentence: Sentence) -> Sentence:
    """A copy whose forms hold no space or control character that the tokenizer would drop."""
    copy = sentence.copy()
    copy.forms = [collapse_spaces(form) or "_" for form in copy.forms]
    copy.multiwords = [token._replace(form=collapse_spaces(token.form) or "_") for token in copy.multiwords]
    return copy


def training_paragraphs(treebanks: Sequence[Sequence[Sentence]]) -> Iterator[Paragraph]:
    """Guessed spacing is used only where the treebanks that record theirs are too small, or of another language."""
    spaced = [sentences for sentences in treebanks if _marks_spacing(sentences)]
    spaced_forms = [form for sentences in spaced for sentence in sentences for form in sentence.forms]
    known = set(spaced_forms)
    for sentences in treebanks:
        if not _marks_spacing(sentences):
            is_known = [form in known for sentence in sentences for form in sentence.forms]
            if 2 * sum(is_known) > len(is_known) and len(spaced_forms) > _ENOUGH_SPACED * len(is_known):
                continue
            if penn_text.is_penn_english(sentences):
                sentences = penn_text.with_everyday_text(sentences)
        yield from paragraphs_of(sentences)


def _marks_spacing(sentences: Sequence[Sentence]) -> bool:
    return any(NO_SPACE_AFTER in misc for sentence in sentences for misc in sentence.misc)


def paragraphs_of(sentences: Sequence[Sentence]) -> Iterator[Paragraph]:
    marks_spacing, sentences = _marks_spacing(sentences), list(map(as_typed, sentences))
    firsts = [number for number, sentence in enumerate(sentences) if sentence.starts_paragraph]
    if len(firsts) < 2:
        firsts = list(range(0, len(sentences), _PARAGRAPH_SENTENCES))
    if not marks_spacing and penn_text.is_penn_english(sentences):
        chance, marks_spacing = random.Random(0), True
        sentences = [penn_text.with_spacing(sentence, chance) for sentence in sentences]
        # A heading, with no mark at its end, ends its paragraph.
        firsts += [number for number, sentence in enumerate(sentences, 1) if "".join(sentence.forms)[-1:].isalnum()]
    for number, (first, last) in enumerate(pairwise(sorted({0, *firsts, len(sentences)}))):
        pieces: list[str] = []
        paragraph = Paragraph("", [], [], [], [], [])
        length, previous, is_joined = 0, "", True
        for sentence in sentences[first:last]:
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
                paragraph.tags.append((sentence.upos[token.first - 1], sentence.xpos[token.first - 1]))
                previous, is_joined = form, NO_SPACE_AFTER in token.misc
        yield paragraph._replace(text="".join(pieces))


def _probably_joined(left: str, right: str, as_typed: bool) -> bool:
    """For a treebank that does not record spacing. Half of its paragraphs get punctuation as people type it."""
    if _UNSPACED_SCRIPT.match(left[-1]) or _UNSPACED_SCRIPT.match(right[0]):
        return True
    closes = not any(map(str.isalnum, right)) and unicodedata.category(right[0]) in ("Po", "Pe", "Pf")
    return as_typed and (closes or unicodedata.category(left[-1]) in ("Ps", "Pi"))
