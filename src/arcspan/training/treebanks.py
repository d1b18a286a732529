"""Reading training data, and checking it before any time is spent."""

import hashlib
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from arcspan.errors import InputError
from arcspan.files import source_name
from arcspan.formats import Sentences, sentences_of
from arcspan.syntax.conllu import format_sentence
from arcspan.syntax.sentence import MAX_WORDS, Sentence
from arcspan.syntax.transforms import cleaned

Treebanks = Sentences | Sequence[Sentences]

_MOST_HELD_OUT_WORDS = 25_000

_log = logging.getLogger("arcspan")


class Treebank(NamedTuple):
    name: str
    sentences: list[Sentence]

    def __str__(self) -> str:
        return f"{self.name} ({len(self.sentences):,} sentences, {sum(map(len, self.sentences)):,} words)"


def all_sentences(treebanks: Iterable[Treebank]) -> list[Sentence]:
    return [sentence for treebank in treebanks for sentence in treebank.sentences]


def with_only(treebank: Treebank, heads: bool, trees: bool, reason: str) -> Treebank:
    """The treebank with one kind of tree, or both. It must have some."""
    if heads and trees:
        return treebank
    sentences = [
        replace(sentence, tree=None) if heads else replace(sentence, heads=[None] * len(sentence))
        for sentence in treebank.sentences
        if heads or sentence.tree
    ]
    if not any(sentence.has_heads or sentence.tree for sentence in sentences):
        wanted, found = ("dependencies", "brackets")[:: 1 if heads else -1]
        raise InputError(f"{reason} {wanted}, but this has only {found}", treebank.name)
    return Treebank(treebank.name, sentences)


def merged(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Where a corpus comes both as CoNLL-U and as brackets, each sentence once, with both kinds of tree."""
    trees = {tuple(sentence.forms): sentence.tree for sentence in sentences if not sentence.has_heads and sentence.tree}
    headed = {tuple(sentence.forms) for sentence in sentences if sentence.has_heads and not sentence.tree}
    kept = (sentence for sentence in sentences if sentence.has_heads or tuple(sentence.forms) not in headed)
    return [
        sentence if sentence.tree else replace(sentence, tree=trees.get(tuple(sentence.forms))) for sentence in kept
    ]


def held_out(treebanks: Sequence[Treebank]) -> tuple[list[Treebank], list[Treebank]]:
    """Train and dev. Dev is every tenth run of sentences; a sentence that repeats goes where it first went."""
    is_dev: dict[tuple[str, ...], bool] = {}
    train, dev = [], []
    for name, sentences in treebanks:
        run = min(20, 1 + len(sentences) // 100)
        period = max(10, sum(map(len, sentences)) // _MOST_HELD_OUT_WORDS)
        parts: tuple[list[Sentence], list[Sentence]] = [], []
        for number, sentence in enumerate(sentences):
            parts[is_dev.setdefault(tuple(sentence.forms), number // run % period == period - 1)].append(sentence)
        train += [Treebank(name, parts[0])] if parts[0] else []
        dev += [Treebank(f"held out of {name}", parts[1])] if parts[1] else []
    if not any(sentence.has_heads or sentence.tree for sentence in all_sentences(dev)):
        _log.warning("there is no dev file and too little to hold out, so the dev scores are of the training data")
        return list(treebanks), list(treebanks)
    _log.warning("there is no dev file, so dev is %s", " and ".join(map(str, dev)))
    return train, dev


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
        if sentence.tree:
            sentence = replace(sentence, tree=cleaned(sentence.tree))
        if 0 < len(sentence) <= MAX_WORDS:
            sentences.append(sentence)
        else:
            _log.warning(sentence.error(f"left out: a sentence has 1 to {MAX_WORDS:,} words"))
    if not any(sentence.has_heads or sentence.tree for sentence in sentences):
        raise InputError("there are no trees: no word has a HEAD, and there are no brackets", path)
    return Treebank(Path(path).name if is_file else path, sentences)


def fingerprint(settings: bytes, treebanks: Iterable[Treebank]) -> str:
    digest = hashlib.sha256(settings)
    for treebank in treebanks:
        digest.update("".join([*map(format_sentence, treebank.sentences), "\0"]).encode())
    return digest.hexdigest()
