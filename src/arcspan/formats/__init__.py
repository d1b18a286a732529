"""Reading and writing files of sentences."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from arcspan.collector import collector_paused
from arcspan.errors import InputError, OptionError
from arcspan.files import FilePath, format_suffix, open_output, read_chunks, source_name, split_lines
from arcspan.formats.conllu import read_conllu
from arcspan.formats.jsonl import format_jsonl, read_jsonl
from arcspan.formats.ptb import format_ptb, read_ptb
from arcspan.formats.text import format_text, format_tokens, read_tokens
from arcspan.syntax.conllu import format_sentence
from arcspan.syntax.document import Document
from arcspan.syntax.sentence import Sentence

Sentences = FilePath | Sentence | Iterable[Sentence | Document]

READERS = {"conllu": read_conllu, "jsonl": read_jsonl, "ptb": read_ptb, "tokens": read_tokens}
RAW_FORMATS = ("text", "lines")  # These need a model's tokenizer.
TREE_FORMATS = ("conllu", "jsonl", "ptb")
PARSE_OUTPUT_FORMATS = ("conllu", "ptb", "jsonl", "drawing")
OUTPUT_FORMATS = (*PARSE_OUTPUT_FORMATS, "text", "tokens")

_SUFFIXES = {".conllu": "conllu", ".conll": "conllu", ".conllx": "conllu", ".jsonl": "jsonl"}
_SUFFIXES |= dict.fromkeys((".ptb", ".mrg", ".penn", ".psd", ".tree", ".trees", ".brackets"), "ptb")
_FORMATTERS: dict[str, Callable[[Sentence], str]] = {
    "drawing": Sentence.draw,
    "jsonl": format_jsonl,
    "ptb": format_ptb,
    "tokens": format_tokens,
}


def format_of(path: FilePath) -> str:
    """The format that a file's name implies; running text, if it implies none."""
    return _SUFFIXES.get(format_suffix(path), "text")


def tree_format_of(path: FilePath) -> str:
    """Likewise for a file that holds trees, whatever it is called."""
    return _SUFFIXES.get(format_suffix(path), "conllu")


def check_format(name: str, choices: Iterable[str]) -> None:
    if name not in choices:
        raise OptionError(f"the format must be one of {', '.join(choices)}, not {name!r}")


def read_sentences(path: FilePath, format: str | None = None, encoding: str = "utf-8") -> Iterator[Sentence]:
    """The sentences of a file, one at a time."""
    name = format or tree_format_of(path)
    check_format(name, READERS)
    reader = _read_by_first_row if not format and name == "conllu" else READERS[name]
    return reader(split_lines(read_chunks(path, encoding)), source_name(path))


def _read_by_first_row(lines: Iterable[str], source: str | None = None) -> Iterator[Sentence]:
    """No row of CoNLL-U starts with a bracket or a brace."""
    lines, opening = iter(lines), []
    for line in lines:
        opening.append(line)
        if line.strip()[:1] not in ("", "#"):
            break
    reader = {"(": read_ptb, "{": read_jsonl}.get("".join(opening[-1:]).lstrip()[:1], read_conllu)
    yield from reader(chain(opening, lines), source)


def sentences_of(source: Sentences, encoding: str = "utf-8") -> Iterator[Sentence]:
    if isinstance(source, str | os.PathLike):
        yield from read_sentences(source, None, encoding)
        return
    for item in source if isinstance(source, Iterable) and not isinstance(source, Sentence) else [source]:
        if not isinstance(item, Sentence | Document):
            raise InputError(f"expected a file, documents or sentences, not {type(item).__name__}")
        yield from item.sentences if isinstance(item, Document) else [item]


def read(path: FilePath, format: str | None = None, encoding: str = "utf-8") -> Document:
    """Read a file in `conllu`, `jsonl`, `ptb` or `tokens` format. The default goes by the suffix and the first row."""
    with collector_paused():
        return Document(list(read_sentences(path, format, encoding)))


def write(sentences: Sentences, path: FilePath, format: str | None = None, offsets: bool = False) -> None:
    """Write any stream of sentences or documents. An existing file is replaced only when all went well."""
    format = format or tree_format_of(path)
    check_format(format, OUTPUT_FORMATS)
    with open_output(path) as stream:
        for number, sentence in enumerate(sentences_of(sentences)):
            stream.write(formatted(sentence, format, offsets, number == 0).encode())


def formatted(sentence: Sentence, format: str, offsets: bool = False, is_first: bool = False) -> str:
    if not sentence.forms and format != "ptb":
        return ""  # Only brackets can hold a sentence with no words.
    if format == "conllu":
        return format_sentence(sentence, offsets)
    return format_text(sentence, is_first) if format == "text" else _FORMATTERS[format](sentence)
