"""Reading word vectors: GloVe's text, and word2vec's text and binary files."""

import logging
import re
from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from arcspan.errors import InputError
from arcspan.files import BYTE_ORDER_MARK, FilePath, describe, format_suffix, read_chunks, source_name, split_lines

Vector = NDArray[np.float32]

_HEADER = re.compile(r"\s*([0-9]{1,12})\s+([0-9]{1,12})\s*")
_FIELD = re.compile(r"[^ \t\r\n]+")
_LONGEST_WORD = 10_000


def read_vectors(path: FilePath, words: Collection[str], width: int) -> dict[str, Vector]:
    """The vectors of `words`. A word that the file lacks takes that of its lower-case form."""
    wanted = {*words, *map(str.lower, words)}
    read = _read_binary if format_suffix(path) == ".bin" else _read_text
    found: dict[str, Vector] = {}
    for word, vector in read(path, wanted, width):
        found.setdefault(word, vector)
    vectors = {word: found[key] for word in words if (key := word if word in found else word.lower()) in found}
    if not vectors:
        raise InputError("it has a vector for none of the treebank's frequent words", source_name(path))
    logging.getLogger("arcspan").info(f"{len(vectors):,} of {len(words):,} words have an initial vector")
    return vectors


def _check_width(found: int, width: int, source: str, line: int) -> None:
    if found != width:
        cause = f"the vectors have {found} dimensions but embedding_width is {width}; set embedding_width={found}"
        raise InputError(cause, source, line)


def _read_text(path: FilePath, wanted: Collection[str], width: int) -> Iterator[tuple[str, Vector]]:
    source, is_first = source_name(path), True
    for number, line in enumerate(
        split_lines(read_chunks(path, advice="a binary word2vec file's name must end in .bin")), 1
    ):
        line = line.lstrip(BYTE_ORDER_MARK)
        if not (word := _FIELD.search(line)):
            continue
        if is_first:
            header, is_first = _HEADER.fullmatch(line), False
            _check_width(int(header[2]) if header else len(_FIELD.findall(line)) - 1, width, source, number)
            if header:
                continue
        if word[0] in wanted:
            fields = line[word.end() :].split()
            try:
                vector = np.array(fields, np.float32)
            except ValueError:
                if len(fields) > width:  # GloVe has a few entries of several words, such as ". . .".
                    continue
                vector = np.zeros(0, np.float32)
            if len(vector) != width or not np.isfinite(vector).all():
                raise InputError(f"{word[0]!r} is not followed by {width} finite numbers", source, number)
            yield word[0], vector


def _read_binary(path: FilePath, wanted: Collection[str], width: int) -> Iterator[tuple[str, Vector]]:
    source = source_name(path)
    try:
        with xopen(path, "rb", threads=0) as stream:
            header = _HEADER.fullmatch(stream.readline(100).decode("latin-1"))
            if not header:
                raise InputError("a word2vec file begins with its counts of words and dimensions", source, 1)
            _check_width(int(header[2]), width, source, 1)
            for number in range(1, int(header[1]) + 1):
                spelling = bytearray()
                while (byte := stream.read(1)) not in b" " and len(spelling) < _LONGEST_WORD:
                    spelling += byte
                data = stream.read(4 * width)
                if byte != b" " or len(data) < 4 * width or not np.isfinite(vector := np.frombuffer(data, "<f4")).all():
                    raise InputError(f"vector {number:,} of {int(header[1]):,} is cut short or damaged", source)
                if (word := spelling.lstrip(b"\n").decode(errors="replace")) in wanted:
                    yield word, vector.astype(np.float32)
    except InputError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        raise InputError(f"cannot be read: {describe(error)}", source) from None
