"""Reading training data, and checking it before any time is spent."""

import hashlib
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from arcspan.errors import InputError
from arcspan.files import source_name
from arcspan.formats import Sentences, sentences_of
from arcspan.syntax.conllu import format_sentence
from arcspan.syntax.sentence import MAX_WORDS, Sentence

Treebanks = Sentences | Sequence[Sentences]

_log = logging.getLogger("arcspan")


class Treebank(NamedTuple):
    name: str
    sentences: list[Sentence]

    def __str__(self) -> str:
        return f"{self.name} ({len(self.sentences):,} sentences, {sum(map(len, self.sentences)):,} words)"


def all_sentences(treebanks: Iterable[Treebank]) -> list[Sentence]:
    return [sentence for treebank in treebanks for sentence in treebank.sentences]


def as_list(given: Treebanks) -> list[Sentences]:
    """Each file is a treebank, and anything else makes up one."""
    if isinstance(given, str | os.PathLike | Sentence):
        return [given]
    items: list[Any] = list(given)
    return items if any(isinstance(item, str | os.PathLike) for item in items) else [items]


def read_checked(source: Sentences, encoding: str) -> Treebank:
    """A treebank is named by its file alone, so that a shared model tells nothing about its maker's disk."""
    is_file = isinstance(source, str | os.PathLike)
    path = source_name(source) if isinstance(source, str | os.PathLike) else "the given sentences"
    sentences = []
    for sentence in sentences_of(source, encoding):
        sentence.check_tree()
        if 0 < len(sentence) <= MAX_WORDS:
            sentences.append(sentence)
        else:
            _log.warning(sentence.error(f"left out: a sentence has 1 to {MAX_WORDS:,} words"))
    if not any(head is not None for sentence in sentences for head in sentence.heads):
        raise InputError("there are no trees: no word has a HEAD", path)
    return Treebank(Path(path).name if is_file else path, sentences)


def fingerprint(settings: bytes, treebanks: Iterable[Treebank]) -> str:
    digest = hashlib.sha256(settings)
    for treebank in treebanks:
        digest.update("".join([*map(format_sentence, treebank.sentences), "\0"]).encode())
    return digest.hexdigest()
