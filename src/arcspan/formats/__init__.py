"""Reading and writing files of sentences."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from arcspan.errors import InputError, OptionError
from arcspan.files import FilePath, format_suffix, open_output, read_chunks, source_name, split_lines
from arcspan.formats.conllu import read_conllu
from arcspan.formats.jsonl import format_jsonl, read_jsonl
from arcspan.formats.text import format_text, format_tokens, read_tokens
from arcspan.syntax.conllu import format_sentence
from arcspan.syntax.document import Document
from arcspan.syntax.sentence import Sentence

Sentences = FilePath | Sentence | Iterable[Sentence | Document]

READERS = {"conllu": read_conllu, "jsonl": read_jsonl, "tokens": read_tokens}
RAW_FORMATS = ("text", "lines")  # These need a model's tokenizer.
TREE_FORMATS = ("conllu", "jsonl")
OUTPUT_FORMATS = (*TREE_FORMATS, "text", "tokens")

_SUFFIXES = {".conllu": "conllu", ".conll": "conllu", ".conllx": "conllu", ".jsonl": "jsonl"}


def format_of(path: FilePath) -> str:
    """The format that a file's name implies; running text, if it implies none."""
    return _SUFFIXES.get(format_suffix(path), "text")


def tree_format_of(path: FilePath) -> str:
    """Likewise for a file that holds trees, whatever it is called."""
    return "jsonl" if format_of(path) == "jsonl" else "conllu"


def check_format(name: str, choices: Iterable[str]) -> None:
    if name not in choices:
        raise OptionError(f"the format must be one of {', '.join(choices)}, not {name!r}")


def read_sentences(path: FilePath, format: str | None = None, encoding: str = "utf-8") -> Iterator[Sentence]:
    """The sentences of a file, one at a time."""
    format = format or tree_format_of(path)
    check_format(format, READERS)
    return READERS[format](split_lines(read_chunks(path, encoding)), source_name(path))


def sentences_of(source: Sentences, encoding: str = "utf-8") -> Iterator[Sentence]:
    if isinstance(source, str | os.PathLike):
        yield from read_sentences(source, None, encoding)
        return
    for item in source if isinstance(source, Iterable) and not isinstance(source, Sentence) else [source]:
        if not isinstance(item, Sentence | Document):
            raise InputError(f"expected a file, documents or sentences, not {type(item).__name__}")
        yield from item.sentences if isinstance(item, Document) else [item]


def read(path: FilePath, format: str | None = None, encoding: str = "utf-8") -> Document:
    """Read a file in `conllu` (the default), `jsonl` (the default for that suffix) or `tokens` format."""
    return Document(list(read_sentences(path, format, encoding)))


def write(sentences: Sentences, path: FilePath, format: str | None = None, offsets: bool = False) -> None:
    """Write any stream of sentences or documents. An existing file is replaced only when all went well."""
    format = format or tree_format_of(path)
    check_format(format, OUTPUT_FORMATS)
    formatters: dict[str, Callable[[Sentence], str]] = {
        "conllu": partial(format_sentence, offsets=offsets),
        "jsonl": format_jsonl,
        "tokens": format_tokens,
    }
    with open_output(path) as stream:
        for number, sentence in enumerate(sentences_of(sentences)):
            text = format_text(sentence, number == 0) if format == "text" else formatters[format](sentence)
            stream.write(text.encode())
